"""A solver of one's own."""

import itertools

import numpy as np


def pegasos(X, y, C, batch=32, seed=0):
    """Shalev-Shwartz, Singer and Srebro (2007): stochastic sub-gradient steps of 1/t on ½‖w‖² + C Σ hinge."""
    random, w, b = np.random.default_rng(seed), np.zeros(X.shape[1]), 0.0
    for t in itertools.count(1):
        rows = random.integers(len(y), size=batch)
        pull = C * len(y) / batch * y[rows] * (y[rows] * (X[rows] @ w + b) < 1)
        w, b = w + (pull @ X[rows] - w) / t, b + pull.sum() / t
        yield w, b
