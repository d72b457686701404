"""The parts of many classes get their kernel matrices from blocks that they share."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import margin_models as mm
from margin_models.formulations.kernel_memory import SharedFeatures
from margin_models.problem import kernels


@pytest.mark.parametrize("order", ["ascending", "descending", "shuffled"])
@pytest.mark.parametrize("skips_zeros", [False, True])
def test_each_pair_gets_the_kernel_matrix_of_its_own_rows(monkeypatch, order, skips_zeros):
    random = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [70, 1, 40])
    X = random.random((len(y), 30)) * (random.random((len(y), 30)) < 0.3 / (1 + y[:, None]) ** 2)
    rows = {
        "ascending": slice(None),
        "descending": slice(None, None, -1),
        "shuffled": random.permutation(111),
    }
    if skips_zeros:
        monkeypatch.setattr(kernels, "_DENSE_ENTRIES", 5000)
    model = mm.kernel_dual(X[rows[order]], y[rows[order]], C=1, kernel=mm.RBF(0.5))
    shared = SharedFeatures(model, memory=1e9)
    for number in range(3):
        part = model.part(number)
        expected = np.exp(-0.5 * cdist(part.data.X, part.data.X, "sqeuclidean"))
        np.testing.assert_allclose(shared.of(number, part, memory=1e9).K, expected, rtol=1e-13)
