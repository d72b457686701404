import ast
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from samples import ROOT, as_csv, overlapping, separable
from scipy import sparse
from sklearn.datasets import load_iris

import margin_models as mm
from margin_models.data.scaling import Scaling

WEIGHTS = np.resize([1, 0, 2.5, 1, 1], 60)
MODELS = {
    "separability": (separable, mm.separability),
    "max_margin": (separable, mm.max_margin),
    "hard": (separable, mm.hard_margin),
    "hinge": (overlapping, partial(mm.soft_margin, sample_weight=WEIGHTS)),
    "squared": (overlapping, partial(mm.soft_margin, loss="squared_hinge", intercept=False)),
    "lasso": (overlapping, lambda X, y: mm.logistic(sparse.csr_array(X), y, l1_ratio=1)),
    "elastic net": (overlapping, partial(mm.soft_margin, l1_ratio=0.5)),
    "rbf": (overlapping, partial(mm.kernel_dual, C=3, kernel=mm.RBF(0.3), sample_weight=WEIGHTS)),
    "cubic": (overlapping, partial(mm.logistic, kernel=mm.Polynomial(0.2, 3, 1))),
    "matrix": (overlapping, lambda X, y: mm.representer(X @ X.T, y, C=1, kernel="precomputed")),
    "no penalty": (overlapping, partial(mm.logistic, lam=0)),
    "vanishing penalty": (overlapping, partial(mm.logistic, log10_lam=-900)),
    "deep": (separable, partial(mm.logistic, log10_lam=-1e6)),
    "witness": (overlapping, mm.hard_margin),
    "direction": (separable, partial(mm.logistic, lam=0)),
}


def solved_model(name, solver="native"):
    sample, factory = MODELS[name]
    model = factory(*sample())
    return model, mm.solve(model, solver)


@pytest.mark.parametrize("name", MODELS)
def test_a_certificate_holds_on_its_own_data_and_fails_on_other_data(name):
    (model, result), (sample, factory) = solved_model(name), MODELS[name]
    assert (result.certified, mm.verify(model, result).verdict) == (True, "holds")
    assert mm.verify(factory(*sample(seed=5)), result).verdict == "fails"


def with_weights(result, change):
    name = "coefficients" if result.w is None else "w"
    classifier = replace(result._classifier, weights=change(result._classifier.weights))
    return replace(result, _classifier=classifier, **{name: change(getattr(result, name))})


def with_bounds(result, factor):
    objective, lower = factor * result.objective, factor * result.lower_bound
    bounds = {"lower_bound": lower, "upper_bound": objective}
    return replace(result, objective=objective, log10_objective=np.log10(objective), **bounds)


def with_scaling(result):
    return result._with_classifier(scaling=Scaling(*np.full((2, result._fitted.n_features), 2.0)))


TAMPERINGS = {
    "objective": lambda result: replace(result, objective=result.objective * 1.001),
    "both bounds up": partial(with_bounds, factor=1 + 1e-5),
    "both bounds down": partial(with_bounds, factor=1 - 1e-5),
    "w": lambda result: with_weights(result, lambda w: w * np.where(w > 0, 1.02, 1)),
    "reported b": lambda result: replace(result, b=result.b + 0.1),
    "more alpha": lambda result: replace(result, alpha=result.alpha * 1.05),
    "less alpha": lambda result: replace(result, alpha=result.alpha * 0.95),
    "no alpha": lambda result: replace(result, alpha=None),
    "upper bound": lambda result: replace(result, upper_bound=result.upper_bound / 2),
    "lower bound": lambda result: replace(result, lower_bound=result.lower_bound * 1.001),
    "bounds of zero": lambda result: replace(result, objective=0.0, lower_bound=0.0, upper_bound=0.0),
    "gap": lambda result: replace(result, gap=result.gap + 1e-9),
    "no gap": lambda result: replace(result, gap=float("nan")),
    "C": lambda result: replace(result, C=7.0),
    "lam": lambda result: replace(result, lam=7.0),
    "margin": lambda result: replace(result, margin=result.margin * 1.001),
    "margin of zero": lambda result: replace(result, margin=0.0),
    "interval": lambda result: replace(result, b_interval=(result.b - 1, result.b + 1)),
    "support": lambda result: replace(
        result, support=np.delete(result.support, result.alpha[result.support].argmax())
    ),
    "coefficients": lambda result: replace(result, coefficients=-result.coefficients),
    "status": lambda result: replace(result, status="no_minimizer"),
    "formulation": lambda result: replace(result, formulation="mine"),
    "parts": lambda result: replace(result, parts=(result,)),
    "witness": lambda result: replace(result, witness=result.alpha),
    "swapped labels": lambda result: result._with_classifier(labels=result.labels[::-1]),
    "other labels": lambda result: result._with_classifier(labels=np.array(["a", "b"])),
}


@pytest.mark.parametrize("name", ["hard", "hinge", "squared", "lasso", "elastic net", "rbf", "cubic"])
@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_a_tampered_result_fails(name, tampering):
    model, result = solved_model(name)
    assert mm.verify(model, TAMPERINGS[tampering](result)).verdict == "fails"


@pytest.mark.parametrize("factory", [mm.soft_margin, partial(mm.logistic, kernel="rbf")])
def test_the_other_positive_label_is_right_if_it_predicts_the_same(factory):
    X, y = overlapping()
    model = factory(X, y)
    assert mm.verify(model, mm.solve(factory(X, y, positive=-1))).verdict == "holds"
    assert mm.verify(model, mm.solve(factory(X, -y, positive=-1))).verdict == "fails"


def test_a_result_that_scales_its_rows_holds_only_on_scaled_rows():
    X, y = overlapping()
    (result,) = mm.run({"data": {"X": X, "y": y, "scale": "standard"}, "C": 1}).results
    assert mm.verify(mm.soft_margin(result._fitted.scaling.apply(X), y, C=1), result).verdict == "holds"
    model = mm.soft_margin(X, y, C=1)
    assert "scales its rows" in mm.verify(model, result).explanation
    assert mm.verify(model, with_scaling(mm.solve(model))).verdict == "fails"


MANY_CLASSES = {
    "nothing": lambda result: result,
    "labels": lambda result: result._with_classifier(labels=np.roll(result.labels, 1)),
    "way": lambda result: result._with_classifier(multiclass="ovr"),
    "intercepts": lambda result: result._with_classifier(b=result.b[::-1]),
    "upper bound": TAMPERINGS["upper bound"],
    "both bounds up": TAMPERINGS["both bounds up"],
    "both bounds down": TAMPERINGS["both bounds down"],
    "logarithm": lambda result: replace(result, log10_objective=0.0),
    "C": TAMPERINGS["C"],
    "margin": lambda result: replace(result, margin=1.0),
    "support": lambda result: replace(result, support=np.arange(2)),
    "parts": lambda result: replace(result, parts=result.parts[::-1] or (result,)),
    "scaling": with_scaling,
}


@pytest.mark.parametrize("factory", [mm.soft_margin, mm.logistic], ids=["parts", "multinomial"])
def test_a_tampered_result_of_many_classes_fails(factory):
    X, y = load_iris(return_X_y=True)
    model = factory(X[::5], y[::5])
    result = mm.solve(model)
    verdicts = {name: mm.verify(model, change(result)).verdict for name, change in MANY_CLASSES.items()}
    assert verdicts == dict.fromkeys(MANY_CLASSES, "fails") | {"nothing": "holds"}


@pytest.mark.parametrize("lam", [1e-30, 1e-12, 1e-6, 1e12])
@pytest.mark.parametrize("apart", [0, 1000])
def test_a_true_multinomial_answer_holds_though_a_class_stands_apart(lam, apart):
    X, y = load_iris(return_X_y=True)
    model = mm.logistic(X + apart * (y == 0)[:, None], y, lam=lam)
    assert mm.verify(model, mm.solve(model, max_iter=100)).verdict == "holds"


@pytest.mark.parametrize(
    ("factory", "multiclass", "cause"),
    [
        (partial(mm.custom, "sum_squares(w) + sum(pos(1 - margins))"), "ovo", "of your own"),
        (partial(mm.custom, "sum_squares(w) + sum(pos(1 - margins))"), "joint", "of your own"),
        (mm.soft_margin, "joint", "Crammer and Singer"),
    ],
)
def test_the_verifier_names_what_it_does_not_know(factory, multiclass, cause, cli, tmp_path):
    model = factory(mm.load(builtin="iris"), multiclass=multiclass)
    result = mm.solve(model)
    result.save(tmp_path / "m")
    for said in (mm.verify(model, result).explanation, cli("verify", tmp_path / "m", "iris").out):
        assert [each for each in ("of your own", "Crammer and Singer") if each in said] == [cause]


def test_what_cannot_be_decided_does_not_apply(monkeypatch):
    model, result = solved_model("no penalty")
    monkeypatch.setattr("margin_models.certificate.exact_check.least_logistic_loss", lambda *_: 0)
    assert mm.verify(model, result).verdict == "does not apply"
    assert mm.verify(model, replace(result, margin="wide")).verdict == "does not apply"
    model = mm.soft_margin(*overlapping())
    constrained = mm.solve(model.subject_to(lambda v: v["b"] <= 100))
    assert mm.verify(model, constrained).verdict == "does not apply"


def test_a_tampered_witness_direction_or_status_fails():
    model, result = solved_model("witness")
    assert mm.verify(model, replace(result, witness=np.roll(result.witness, 3))).verdict == "fails"
    model, result = solved_model("direction")
    assert mm.verify(model, with_weights(result, np.negative)).verdict == "fails"
    model = mm.soft_margin(*overlapping())
    early = mm.solve(model, max_iter=1)
    verdicts = [mm.verify(model, result).verdict for result in (early, replace(early, status="optimal"))]
    assert verdicts == ["holds", "fails"]


def test_it_says_why_it_does_not_apply():
    model = mm.kernel_dual(*overlapping(4000), C=1, kernel="rbf")
    check = mm.verify(model, mm.solve(model, tol=0.1))
    assert (check.verdict, "too long" in check.explanation) == ("does not apply", True)
    model = mm.soft_margin(*overlapping()).subject_to(lambda v: v["w"] >= 0)
    assert mm.verify(model, mm.solve(model)).verdict == "does not apply"


def test_the_verifier_imports_nothing_of_ours():
    tree = ast.parse((ROOT / "margin_models/certificate/exact_check.py").read_text(encoding="utf-8"))
    sources = {(node.level, node.module) for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert sources == {(0, name) for name in ("dataclasses", "typing", "flint", "scipy")}


@pytest.mark.parametrize(
    "flags",
    [
        ["--scale=standard", "--class-weight=balanced", "--no-intercept"],
        ["--kernel=rbf", "--test=0.3"],
        ["--formulation=logistic", "--l1-ratio=1", "--C=0.3"],
    ],
)
def test_the_command_checks_a_saved_model_on_its_file(cli, write, tmp_path, flags):
    data, other = (write(f"{seed}.csv", as_csv(*overlapping(seed=seed))) for seed in (0, 1))
    cli("solve", data, "--save", tmp_path / "m", *flags)
    runs = [cli("verify", tmp_path / "m", file, *[f for f in flags if "test" in f]) for file in (data, other)]
    assert [(run.status, run.out.split(":")[0]) for run in runs] == [(0, "holds"), (1, "fails")]


def test_the_command_checks_a_version_1_model(cli):
    assert (
        cli("verify", ROOT / "tests/fixtures/version1.model", ROOT / "tests/fixtures/plums.csv").status == 0
    )
