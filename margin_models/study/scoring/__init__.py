"""Scoring classifiers on held-out rows, and choosing among them."""
