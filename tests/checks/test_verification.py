import ast
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from samples import ROOT, as_csv, overlapping, separable
from scipy import sparse

import margin_models as mm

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
    return replace(result, objective=objective, lower_bound=lower, log10_objective=np.log10(objective))


TAMPERINGS = {
    "objective": lambda result: replace(result, objective=result.objective * 1.001),
    "both bounds up": partial(with_bounds, factor=1 + 1e-5),
    "both bounds down": partial(with_bounds, factor=1 - 1e-5),
    "w": lambda result: with_weights(result, lambda w: w * np.where(w > 0, 1.02, 1)),
    "reported b": lambda result: replace(result, b=result.b + 0.1),
    "more alpha": lambda result: replace(result, alpha=result.alpha * 1.05),
    "less alpha": lambda result: replace(result, alpha=result.alpha * 0.95),
    "no alpha": lambda result: replace(result, alpha=None),
}


@pytest.mark.parametrize("name", ["hard", "hinge", "squared", "lasso", "elastic net", "rbf", "cubic"])
@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_a_tampered_result_fails(name, tampering):
    model, result = solved_model(name)
    assert mm.verify(model, TAMPERINGS[tampering](result)).verdict == "fails"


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
    tree = ast.parse((ROOT / "margin_models/certificate/exact.py").read_text(encoding="utf-8"))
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
