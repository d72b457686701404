"""An array that is not in memory meets the dense limit before it is read."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import overlapping

import margin_models as mm
from margin_models.utils.limits import DENSE_VARIABLE

X, y = overlapping()


class OnDisk:
    shape = (10**9, 50)

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("It was read.")


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed", lambda A, B: A @ B.T])
def test_a_factory_does_not_read_a_lazy_array_past_the_limit(kernel):
    with pytest.raises(mm.InputError, match=r"this OnDisk .* \(1,000,000,000 × 50\) needs 400\.0 GB"):
        mm.kernel_dual(OnDisk(), y, kernel=kernel)


@pytest.fixture(params=["an array", "an array of unknown length", "a data frame"])
def in_dask(request):
    if request.param == "a data frame":
        return pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(X), npartitions=3)
    array = pytest.importorskip("dask.array").from_array(X, chunks=(10, -1))
    return array if request.param == "an array" else array[array[:, 0] < np.inf]


def test_dask_within_the_limit_gives_what_numpy_gives(in_dask):
    assert mm.solve(mm.soft_margin(in_dask, y)).w == pytest.approx(mm.solve(mm.soft_margin(X, y)).w)


def test_the_limit_is_for_dask_and_not_for_what_is_held_already(in_dask, monkeypatch):
    monkeypatch.setenv(DENSE_VARIABLE, "1e-8")
    with pytest.raises(mm.InputError, match=rf"from dask \({len(X)} × {X.shape[1]}\)"):
        mm.soft_margin(in_dask, y)
    assert mm.solve(mm.soft_margin(pd.DataFrame(X), y)).status == "optimal"


@pytest.mark.parametrize("kernel", ["linear", "rbf", lambda A, B: A @ B.T])
def test_no_fit_or_prediction_reads_a_lazy_array_past_the_limit(kernel):
    estimator = mm.SVMClassifier(kernel=kernel).fit(X, y)
    for use in (
        lambda rows: mm.SVMClassifier(kernel=kernel).fit(rows, y),
        lambda rows: mm.LogisticClassifier(kernel=kernel).fit(rows, y),
        lambda rows: mm.load(X=rows, y=y),
        lambda rows: mm.run({"data": {"X": rows, "y": y}}),
        estimator.predict,
        estimator.decision_function,
        estimator.result_.predict,
    ):
        with pytest.raises(mm.InputError, match=r"this OnDisk .* needs 400\.0 GB"):
            use(OnDisk())


def test_a_plot_does_not_read_a_lazy_array_past_the_limit():
    result = mm.solve(mm.soft_margin(X[:, :2], y))
    with pytest.raises(mm.InputError, match="this OnDisk"):
        result.plot(OnDisk(), y, ax=Figure().subplots())


def test_an_estimator_takes_dask_within_the_limit(in_dask):
    predicted = mm.SVMClassifier().fit(in_dask, y).predict(in_dask)
    assert np.array_equal(predicted, mm.SVMClassifier().fit(X, y).predict(X))
