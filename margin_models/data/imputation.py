"""Values for missing cells, fitted on training rows and carried by the classifier."""

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix, stored
from .layout import Layout


def fit_fill(method: str, X: Matrix, layout: Layout) -> Array:
    """The median or the mean of each column, and for a text column its commonest category."""
    from sklearn.impute import SimpleImputer

    fill = SimpleImputer(strategy=method, keep_empty_features=True).fit(X).statistics_
    for columns in layout.encoded_columns:
        counts = np.nansum(X[:, columns], axis=0)
        fill[columns] = np.arange(len(counts)) == counts.argmax()
    return fill


def filled(X: Matrix, fill: Array | None) -> Matrix:
    if fill is None:
        return X
    gaps = np.isnan(stored(X))
    if not gaps.any():
        return X
    if not sparse.issparse(X):
        return np.where(gaps, fill, X)
    return sparse.csr_array((np.where(gaps, fill[X.indices], X.data), X.indices, X.indptr), X.shape)
