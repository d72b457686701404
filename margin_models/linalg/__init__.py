"""Matrices, factorisations and their rounding. Nothing here knows of classifiers."""
