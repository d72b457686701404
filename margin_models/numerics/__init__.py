"""Matrices, roots and threads. Nothing here knows of classifiers."""
