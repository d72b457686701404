"""The proximal Newton step of a penalty with an L1 part (Lee, Sun and Saunders, 2014), on a working set."""

import numpy as np
from scipy import sparse

from ..numerics.arrays import Array, largest, scale_rows
from ..numerics.newton_systems import scatter
from .features import LinearFeatures, Poll

# The working set is the weights that are not zero, and as many again, or this many, of the worst violators.
_FEWEST_ENTERING = 60
# With so few features, taking a set of them apart costs more than it saves.
_NARROW = 150
_LARGEST_DENSE_HESSIAN = 1000
_STRIDE = 100.0


def proximal_step(
    features: LinearFeatures, l1_ratio: float, w: Array, residual: tuple[Array, float], curvature: Array,
    intercept: bool, damping: float, accuracy: float, poll: Poll,
) -> tuple[Array, float]:  # fmt: skip
    """The change of (w, b) that minimises the penalty plus the risk's quadratic model.

    `residual` is Σ α y x and Σ α y. `damping` is added to every row's curvature, on the diagonal alone: the
    risk may have no curvature at all along a direction, and the penalty then has none either.
    """
    from ..numerics import lasso

    slope = residual[0] - (1 - l1_ratio) * w
    excess = np.where(w == 0, np.abs(slope) - l1_ratio, np.inf)
    columns = np.flatnonzero(excess > 0)
    support = int(np.count_nonzero(w))
    columns = np.sort(columns[largest(excess[columns], support + max(support, _FEWEST_ENTERING))])
    if whole := features.size <= _NARROW:
        columns = np.arange(features.size)
    total, change = float(curvature.sum()) + damping * features.n, np.zeros(features.size)
    if len(columns) == 0:
        return change, residual[1] / total * intercept
    X = features.X if whole else features.by_column[:, columns]
    rows = np.flatnonzero(curvature > 1e-18 * curvature.max())
    # This much curvature keeps a weight from more than doubling, or moving a margin by more than the stride.
    start, reach, ratios = w[columns], features.reach[columns], np.full(len(columns), l1_ratio)
    restraint = lasso.violations(start, slope[columns], ratios) * reach / (_STRIDE + reach * np.abs(start))
    ridge = 1 - l1_ratio + damping * features.column_squares[columns] + restraint
    # Eliminating the intercept centres the rows on their weighted mean.
    H: lasso.Hessian
    if len(columns) <= max(_LARGEST_DENSE_HESSIAN, 0 if sparse.issparse(X) else min(len(rows), 4000)):
        upper, sums = scatter(sparse.csr_array(X) if sparse.issparse(X) else X, rows, curvature[rows])
        mean = sums * (intercept / total)
        H = lasso.DenseHessian(np.triu(upper) + np.triu(upper, 1).T - np.outer(sums, mean) + np.diag(ridge))
    else:
        mean = X.T @ curvature * (intercept / total)
        H = lasso.SparseHessian(scale_rows(np.sqrt(curvature[rows]), X[rows]), mean * np.sqrt(total), ridge)
        accuracy = max(100 * accuracy, 1e-4)
    step = lasso.minimise(H, start, slope[columns] - mean * residual[1], ratios, accuracy, poll) - start
    change[columns] = step
    return change, (residual[1] / total - float(mean @ step)) * intercept
