"""A user's own formulation: a formula, or a function of X and y."""
