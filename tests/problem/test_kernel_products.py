import numpy as np
import pytest
from scipy import sparse

import margin_models as mm
from margin_models.problem.kernel_features import KernelFeatures

X = np.random.default_rng(0).normal(size=(1700, 3))
LONG = X.astype(np.longdouble)
SQUARES = sum((column[:, None] - column) ** 2 for column in LONG.T)


@pytest.mark.parametrize("used", [40, 1025, 1536, 1700])
@pytest.mark.parametrize(
    ("kernel", "rows", "K"),
    [
        (mm.RBF(0.5), X, np.exp(-SQUARES / 2)),
        (mm.RBF(0.5), sparse.csr_array(X), np.exp(-SQUARES / 2)),
        (mm.RBF(512), X, np.exp(-512 * SQUARES)),
        (mm.Polynomial(0.5, 3, 1), X, (LONG @ LONG.T / 2 + 1) ** 3),
    ],
)
def test_a_product_in_tiles_is_within_its_bound(kernel, rows, K, used):
    random = np.random.default_rng(used)
    u = random.normal(size=len(X)) * (random.permutation(len(X)) < used)
    scores, error = KernelFeatures(kernel.operator(rows, rows)).bounded_scores(u)
    assert np.all(abs(scores - K @ u) <= error)
    assert error.max() < 1e-9 * abs(K).max() * abs(u).sum()
