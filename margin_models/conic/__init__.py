"""All that solves a cone program: its standard form, its faces, Clarabel, and our interior-point method."""
