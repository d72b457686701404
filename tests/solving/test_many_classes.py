import itertools
import pickle
import tracemalloc
from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from literature import FORMULATIONS
from samples import as_csv, solved
from scipy import sparse
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

import margin_models as mm

X, places = make_blobs(80, 3, centers=4, cluster_std=5, random_state=0)
X, y = X / 5, np.array(["d", "a", "c", "b"])[places]


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_one_against_one_is_svc(kernel):
    options = {"C": 2, "kernel": kernel, "class_weight": {"a": 3}}
    result, peer = solved(mm.kernel_dual(X, y, **options), "auto"), SVC(tol=1e-10, **options).fit(X, y)
    assert result.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-3)
    assert [part.labels.tolist() for part in result.parts[2:4]] == [["a", "d"], ["b", "c"]]
    assert result.objective == pytest.approx(sum(part.objective for part in result.parts), rel=1e-15)
    assert result.support.tolist() == sorted(peer.support_)


def test_one_against_the_rest_is_scikit_learns_wrapper():
    peer = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky", tol=1e-12)).fit(X, y)
    result = solved(mm.logistic(X, y, C=1, multiclass="ovr"), "auto", tol=1e-10)
    assert result.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-6)


def test_a_precomputed_kernel_and_rows_of_weight_zero_give_the_same_parts():
    weights, K = np.resize([1, 0, 2], 80), mm.RBF(0.5)(X, X)
    for way in ("ovo", "ovr"):
        named, given = (
            solved(mm.kernel_dual(rows, y, C=1, kernel=kernel, sample_weight=weights, multiclass=way), "auto")
            for rows, kernel in ((X, mm.RBF(0.5)), (K, "precomputed"))
        )
        assert given.decision_function(K) == pytest.approx(named.decision_function(X), abs=1e-6)
        assert weights[named.support].all()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["native", "clarabel", "sklearn"])
def test_the_joint_logistic_model_is_the_multinomial(layout, solver):
    peer = LogisticRegression(C=3, solver="newton-cholesky", tol=1e-12, class_weight={"a": 2}).fit(X, y)
    result = solved(mm.logistic(layout(X), y, C=3, class_weight={"a": 2}), solver)
    assert result.w == pytest.approx(peer.coef_, abs=2e-3)
    assert result.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"l1_ratio": 1}, {"l1_ratio": 0.5, "intercept": False}, {"kernel": "rbf"}, {"lam": 0}],
    ids=str,
)
def test_the_native_multinomial_has_the_optimum_of_its_text(options):
    model = mm.logistic(X, y, **{"lam": 2} | options)
    result = solved(model, "native")
    assert result.objective == pytest.approx(model.problem.solve("CLARABEL"), rel=1e-6)
    assert "l1_ratio" not in options or 0 < np.count_nonzero(result.w) < 12
    early = mm.solve(model, "native", max_iter=1)
    assert (early.lower_bound or 0) <= result.lower_bound < early.objective


def test_raw_and_large_sparse_multinomials_are_certified():
    solved(mm.logistic(*load_wine(return_X_y=True), C=100), "native")
    rows = sparse.random_array((3100, 4000), density=0.004, format="csr", rng=0)
    labels = (rows @ np.random.default_rng(0).normal(size=(4000, 3))).argmax(axis=1)
    for ratio in (0, 1):
        solved(mm.logistic(rows, labels, C=2, l1_ratio=ratio), "native")


def test_a_class_that_stands_apart_leaves_no_minimiser_and_one_that_overlaps_no_separator():
    flowers = load_iris(return_X_y=True)
    assert mm.solve(mm.logistic(*flowers, lam=0)).status == "no_minimizer"
    result = mm.solve(mm.hard_margin(*flowers))
    assert [part.status for part in (result, *result.parts)] == [
        "not_separable",
        "optimal",
        "optimal",
        "not_separable",
    ]
    assert "2 against 1" in result.message


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_the_joint_svm_is_crammer_and_singers(solver):
    peer = LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=1e-10, max_iter=10**6).fit(X, y)
    model = mm.soft_margin(X, y, C=1, multiclass="joint", intercept=False)
    assert solved(model, solver).w == pytest.approx(peer.coef_, abs=1e-3)
    assert mm.certify(model, peer).status == "optimal"
    assert solved(mm.soft_margin(X, y, C=1, multiclass="joint"), solver).b.sum() == pytest.approx(0, abs=1e-9)


def test_users_formulations_and_constraints_apply_to_each_part():
    assert (
        len(solved(mm.custom(FORMULATIONS["huber"], X, y, kernel="rbf", multiclass="ovr"), "auto").parts) == 4
    )
    for model in (mm.soft_margin(X, y), mm.logistic(X, y)):
        assert solved(model.subject_to(lambda v: cp.vec(v["w"], order="F") >= 0), "auto").w.min() >= 0


@pytest.mark.parametrize(
    ("fitted", "factory"),
    [(SVC(tol=1e-10), partial(mm.kernel_dual, kernel="rbf")), (LogisticRegression(tol=1e-10), mm.logistic)],
)
def test_a_fitted_model_is_certified(fitted, factory):
    assert mm.certify(factory(X, y, C=1), fitted.fit(X, y)).status == "optimal"
    assert mm.certify(factory(X, y, C=3), fitted).status == "inaccurate"


@pytest.mark.parametrize("factory", [mm.soft_margin, partial(mm.kernel_dual, kernel="rbf"), mm.logistic])
def test_a_result_is_saved_pickled_and_verified_and_tampering_shows(factory, tmp_path):
    model = factory(X, y, C=1)
    result = mm.solve_path(model, C=[1, 0.1])[0]
    result.save(tmp_path / "m")
    for again in (mm.load_result(tmp_path / "m"), pickle.loads(pickle.dumps(result))):
        assert again.decision_function(X).tolist() == result.decision_function(X).tolist()
        assert [part.predict(X).tolist() for part in again.parts] == [
            part.predict(X).tolist() for part in result.parts
        ]
        assert mm.verify(model, again).verdict == "holds"
    assert mm.verify(model, replace(result, objective=0.99 * result.objective)).verdict == "fails"
    assert mm.verify(factory(X + X**2 / 99, y, C=1), result).verdict == "fails"


def test_the_parts_do_not_copy_x():
    rows, labels = make_blobs(800, 600, centers=4, cluster_std=30, random_state=0)
    tracemalloc.start()
    result = mm.solve(mm.kernel_dual(rows, labels, C=1, kernel="rbf"))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (result.status, held < 1.6 * rows.nbytes) == ("optimal", True)


def test_every_command_takes_iris(cli, write, tmp_path):
    file, model = write("rows.csv", as_csv(X[:, :2], y)), tmp_path / "out/selected.model"
    assert cli("init", file, "--out", tmp_path / "p.yaml").status == 0
    problem = write(
        "p.yaml", "data: rows.csv\nformulation: logistic\nmulticlass: [joint, ovr]\nselect: {metric: roc_auc}"
    )
    assert "joint" in cli("run", problem, "--out", tmp_path / "out").out
    lines = cli("predict", model, file, "--probabilities").out.splitlines()
    assert [sum(map(float, line.split()[1:])) for line in lines] == pytest.approx([1] * 80)
    assert (cli("verify", model, file).status, cli("solve", "iris", "--kernel", "rbf").status) == (0, 0)
    assert "--classes" in cli("theory", "iris").err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"{k % 3},{k},{k * 1.37 % 9:.2f}\n" for k in range(60)), "a measurement.*column 1"),
        ("".join(f"{'abc'[k % 3]},{k % 7},{1000 + k}\n" for k in range(60)), "an id.*column 1"),
        ("".join(f"{'xy'[k % 2]},{k},{k % 10}\n" for k in range(60)), "a count or a grade.*column 1"),
        ("".join(f"{k % 5},{k},{k * k % 97}\n" for k in range(200)), "a measurement"),
    ],
)
def test_a_column_that_is_no_label_is_refused(write, text, message):
    with pytest.raises(mm.InputError, match=message):
        mm.load(write("rows.csv", text))


def test_a_class_too_small_for_the_folds_is_named(write):
    file = write("rows.csv", as_csv(X, np.r_[["rare"] * 3, y[3:]]))
    with pytest.raises(mm.InputError, match=r"'rare'.*3 rows, too few for 5 folds"):
        mm.run({"data": file, "select": {}})


def test_a_dataset_carries_its_positive_label():
    data = mm.load(builtin="iris", classes=[0, 1], positive=0)
    assert mm.solve(mm.soft_margin(data, C=1)).labels.tolist() == [1, 0]


@pytest.mark.parametrize("classes", [3, 4, 9])
def test_each_part_has_the_labels_of_its_pair(classes):
    labels = np.repeat(np.arange(classes), 2)
    result = mm.solve(mm.soft_margin(np.arange(2.0 * classes)[:, None], labels))
    assert [tuple(part.labels) for part in result.parts] == list(itertools.combinations(range(classes), 2))
