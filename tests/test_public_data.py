"""Published figures, on the files in MARGIN_MODELS_DATA."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import CVXPY_SOLVERS, ROOT, overlapping, pairs, solved

import margin_models as mm

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("factory", "solver"),
    pairs(
        [mm.soft_margin, mm.logistic, partial(mm.kernel_dual, kernel="rbf")],
        ["native", *CVXPY_SOLVERS, "libsvm", "sklearn"],
        lambda factory: factory(*overlapping(), lam=1),
    ),
)
def test_heart_scale_is_certified_on_every_backend_that_takes_it(public, factory, solver):
    data = mm.load(public / "libsvm/heart_scale")
    for lam in (0.1, 1, 10):
        solved(factory(data.X, data.y, lam=lam), solver)


def test_the_libsvm_faqs_figures(public):
    data = mm.load(public / "libsvm/heart_scale")
    result = mm.solve(mm.kernel_dual(data.X, data.y, C=1, kernel=mm.RBF(1 / 13)))
    assert result.objective == pytest.approx(2 * 100.877286, rel=1e-6)
    assert (len(result.support), np.sum(result.alpha > 1 - 1e-9)) == (132, 107)


@pytest.mark.parametrize("solver", ["native", "clarabel"])
@pytest.mark.parametrize(
    ("file", "options", "margin", "support"),
    [
        ("sonar.csv", {}, 1.08045313530046e-3, 59),
        ("wdbc.data", {"label": 2, "ignore": 1}, 4.13713684254525e-5, 31),
    ],
)
def test_the_hard_margins(public, file, options, margin, support, solver):
    data = mm.load(public / "uci" / file, **options)
    result = solved(mm.hard_margin(data.X, data.y), solver)
    assert (result.margin, len(result.support)) == (pytest.approx(margin, rel=1e-6), support)


@pytest.mark.parametrize(
    ("file", "objective"),
    [
        ("libsvm/heart_scale", 184.946749), ("libsvm/a1a", 1081.150135), ("libsvm/australian", 401.286934),
        ("uci/spambase.data", 1765.296691), ("uci/magic04.data", 18251.37428), ("libsvm/a9a", 22866.77447),
        ("libsvm/w8a", 2973.64119),
    ],
)  # fmt: skip
def test_the_hinge_objectives(public, file, objective):
    data = mm.load(public / file)
    assert solved(mm.soft_margin(data.X, data.y, 2), "native", tol=1e-9).objective == pytest.approx(
        objective, rel=1e-8
    )


@pytest.mark.parametrize(
    ("name", "test", "scale", "C", "gamma", "right", "rows"),
    [
        ("svmguide1", "svmguide1.t", None, 1, 0.25, 2677, 4000),
        ("svmguide1", "svmguide1.t", "minmax", 1, 0.25, 3846, 4000),
        ("svmguide1", "svmguide1.t", "minmax", 2, 2, 3875, 4000),
        ("svmguide3", "svmguide3.t.csv", "minmax", 128, 0.125, 36, 41),
    ],
)
def test_the_practical_guides_accuracies(public, name, test, scale, C, gamma, right, rows):
    data = {"path": public / "libsvm" / name, "test": public / "libsvm" / test, "scale": scale}
    (row,) = mm.run(
        {"data": data, "formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": gamma}, "C": C}
    ).rows
    assert rows * row.test_accuracy == pytest.approx(right, abs=1.001)


@pytest.mark.parametrize(
    ("options", "train", "test"), [({"C": 1e4}, 0.27, 0.288), ({"C": 1, "kernel": mm.RBF(1)}, 0.16, 0.218)]
)
def test_the_mixtures_error_rates(public, options, train, test):
    data, grid = mm.load(public / "esl/mixture.txt"), pd.read_csv(public / "esl/mixture_grid.csv")
    result = mm.solve(mm.kernel_dual(data.X, data.y, **options))
    error = grid.marginal @ np.where(result.predict(grid[["x1", "x2"]]) == 1, 1 - grid.prob, grid.prob)
    assert [np.mean(result.predict(data.X) != data.y), error] == pytest.approx([train, test], abs=0.002)


def test_sonar_reaches_the_depths_and_its_threshold(public):
    from margin_models.checks.theory.evidence import Evidence
    from margin_models.checks.theory.limit_theorems import logistic_tends_to_svm, soft_becomes_hard

    data = mm.load(public / "uci/sonar.csv")
    evidence = Evidence(data.X, np.where(data.y == "R", 1, -1), np.ones(208))
    assert soft_becomes_hard(evidence).measured["threshold"] == pytest.approx(121115.16, rel=1e-7)
    assert logistic_tends_to_svm(evidence).verdict == "holds"


def test_wide_data_and_text_data_are_certified(public):
    golub = mm.load(public / "wide/golub_leukemia.csv")
    news = mm.load(public / "libsvm/news20.bz2", classes=[list(range(1, 11)), list(range(11, 21))])
    for data in (golub, news):
        solved(mm.soft_margin(data.X, data.y, C=1), "native")
        assert 0 < np.count_nonzero(solved(mm.logistic(data.X, data.y, C=0.1, l1_ratio=1), "native").w) < 1000


def test_a9a_is_verified_exactly(public):
    data = mm.load(public / "libsvm/a9a")
    model = mm.soft_margin(data.X, data.y, C=1)
    assert mm.verify(model, mm.solve(model)).verdict == "holds"


@pytest.mark.parametrize(
    ("file", "options", "shape"),
    [
        ("libsvm/w1a", {}, (2477, 300)),
        ("libsvm/breast-cancer", {}, (683, 10)),
        ("uci/sonar.csv", {}, (208, 60)),
        ("uci/banknote_authentication.csv", {}, (1372, 4)),
        ("uci/breast-cancer-wisconsin.data", {"ignore": 1, "missing": "drop"}, (683, 9)),
        ("uci/iris_uci.csv", {"classes": ["Iris-setosa", "iris-virginica"]}, (100, 4)),
        ("arff/diabetes.arff", {}, (768, 8)),
        ("arff/credit-g.arff", {"categorical": "onehot"}, (1000, 61)),
        ("arff/vote.arff", {"categorical": "onehot", "missing": "drop"}, (232, 32)),
        ("wide/colon-cancer.txt", {"label": "first"}, (62, 2000)),
        ("wide/mnist_5k.csv.gz", {"classes": [3, 8]}, (1000, 784)),
        ("damaged/wdbc.dup_header.data", {"label": "target", "ignore": "id"}, (569, 30)),
    ],
)
def test_real_files_load(public, file, options, shape):
    assert mm.load(public / file, **options).X.shape == shape


def test_damaged_files_are_refused(public):
    for file, cause in (
        ("magic04.data.lfs-pointer", "Git LFS"),
        ("sonar.all-data.truncated", "line 175.*cut short"),
    ):
        with pytest.raises(mm.InputError, match=cause):
            mm.load(public / "damaged" / file)
    with pytest.raises(mm.InputError, match="label 0 is not among"):
        mm.load(public / "libsvm/a1a", test=public / "damaged/a9a.t.relabelled01")


@pytest.mark.parametrize("name", ["hinge", "logistic", "rbf", "path", "search"])
def test_the_benchmark_files_are_valid(public, cli, monkeypatch, name):
    monkeypatch.setenv("MARGIN_MODELS_DATA", str(public))
    assert "is valid" in cli("check", ROOT / f"problems/benchmarks/{name}.yaml").out


def test_a_formulas_own_answer_is_certified_again_on_unscaled_rows(public):
    data = mm.load(public / "libsvm/australian", dense=True)
    model = mm.custom("sum_squares(w) + sum(logistic(-margins))", data.X[::3], data.y[::3])
    answer = mm.solve(model)
    assert mm.certify(model, w=answer.w, b=answer.b).status == "optimal"
