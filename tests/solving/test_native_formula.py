"""A formula that is a built-in model in other units is solved natively, and nothing else is."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import margin_models as mm
from margin_models.solvers.native.native_solver import NativeSolver

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 3)) + 1
Y = np.sign(X @ [1.0, -1.0, 0.5] + RANDOM.normal(size=40))
WEIGHTS = RANDOM.uniform(0.5, 2, 40)
SVM = "sum_squares(w) / 2 + C * sum(pos(1 - margins))"

RIDGES = ["sum_squares(w)", "norm(w) ** 2 / 3", "sum(0.2 * w ** 2) + quad_over_lin(w, 4)"]
LASSOS = ["norm1(w)", "0.3 * sum(abs(w)) + sum_squares(w) / C"]
LOSSES = [
    "sum(pos(1 - margins))",
    "mean(maximum(0, -margins + 1)) * 30",
    "sum(pos(1 - y * scores) ** 2)",
    "sum_squares(pos(1 - margins)) / 7",
    "sum(logistic(-margins))",
    "weights @ logistic(-margins)",
    "sum(weights * pos(1 - margins) / 2)",
    "(C * weights) @ square(pos(1 - margins))",
]
NEAR_MISSES = [
    f"{SVM} + square(b)",
    f"{SVM} + 1",
    f"{SVM} + sum(logistic(-margins))",
    f"{SVM} + sum(pos(1 - margins))",
    f"{SVM} - 0.1 * sum(w)",
    f"{SVM} + norm(w)",
    f"{SVM} + 0 * norm1(w)",
    {"minimize": SVM, "subject_to": ["w >= 0"]},
    *(f"{penalty} + C * sum(pos(1 - margins))" for penalty in ("sum_squares(w[1:])", "sum_squares(w - 1)")),
    *(f"{penalty} + C * sum(pos(1 - margins))" for penalty in ("norm1(w) ** 2", "pnorm(w, 2.0000001) ** 2")),
    "abs(X[0]) @ square(w) + C * sum(pos(1 - margins))",
    "1e-9 * sum_squares(w) + norm1(w) + C * sum(pos(1 - margins))",
    "C * sum(logistic(-margins))",
    *(
        f"sum_squares(w) + C * {loss}"
        for loss in (
            "sum(pos(1.000001 - margins))",
            "sum(pos(1 - 2 * margins))",
            "sum(pos(1 + margins))",
            "sum(pos(1 - scores))",
            "sum(pos(1 - (-y) * scores))",
            "sum(pos(1 - margins[1:]))",
            "sum(pos(1 - margins + b))",
            "sum(maximum(1 - margins, 0.1))",
            "sum(maximum(1 - margins, 0, margins - 3))",
            "sum(pos(1 - margins) ** 3)",
            "sum(pos(1 - margins)) ** 2",
            "sum_squares(1 - margins)",
            "max(pos(1 - margins))",
            "sum(logistic(margins))",
            "sum(logistic(1 - margins))",
            "sum((X[:, 0] > 0) * pos(1 - margins))",
        )
    ),
]


def is_native(result):
    return result.algorithm.startswith("native") and "interior point" not in result.algorithm


@pytest.mark.parametrize("seed", range(24))
def test_the_native_and_the_conic_way_give_one_result(seed):
    random = np.random.default_rng(seed)
    kernel = "rbf" if seed % 3 == 0 else "linear"
    penalty = random.choice(RIDGES if kernel == "rbf" else RIDGES + LASSOS)
    loss = LOSSES[seed % len(LOSSES)]
    formula = f"{10 ** random.uniform(-3, 3)} * ({penalty} + lam * ({loss}))"
    formula = formula.replace("lam", "2") if "C" in formula else formula
    options = {"kernel": kernel, "intercept": bool(seed % 5)}
    if "weights" in loss:
        options["sample_weight"] = np.r_[0, WEIGHTS[1:]]
    rows = sparse.csr_array(X) if seed % 4 == 1 else X
    # Any added constant sends a formula the conic way.
    native_path, conic_path = (
        mm.solve_path(
            mm.custom(text, rows, Y, **options), C=[0.3, 2], tol=1e-8 if kernel == "linear" else 1e-6
        )
        for text in (formula, f"{formula} + 1e-300")
    )
    for native, conic in zip(native_path, conic_path, strict=True):
        assert is_native(native)
        assert not is_native(conic)
        assert native.status == conic.status == "optimal"
        assert native.lower_bound <= conic.upper_bound
        assert conic.lower_bound <= native.upper_bound
        assert native.variables.keys() == conic.variables.keys()
        assert native.variables["w"] == pytest.approx(conic.variables["w"], abs=5e-3)
        for name in ("formulation", "loss", "params", "lam", "C", "duals", "alpha", "support", "b_interval"):
            assert getattr(native, name) == getattr(conic, name), name
        model = mm.custom(formula, rows, Y, C=native.C, **options)
        for name, value in native.variables.items():
            model.variables[name].value = value
        assert model.problem.objective.value == pytest.approx(native.objective, rel=1e-9)


@pytest.mark.parametrize("formula", NEAR_MISSES, ids=str)
def test_a_formula_that_is_nearly_a_built_in_model_is_solved_as_written(formula):
    result = mm.solve(mm.custom(formula, X, Y, C=1))
    assert result.algorithm.startswith("native interior point")


def test_a_function_is_read_with_the_values_that_its_parameters_have_now():
    level = cp.Parameter(value=1.0)
    strength = cp.Parameter(nonneg=True, value=1.0)
    model = mm.custom(lambda w, margins: cp.sum_squares(w) + strength * cp.sum(cp.pos(level - margins)), X, Y)
    for level.value, strength.value in ((1, 1), (1, 5), (2, 5)):
        result = mm.solve(model)
        assert is_native(result) == (level.value == 1)
        assert result.objective == pytest.approx(model.problem.solve("CLARABEL", ignore_dpp=True), rel=2e-6)


def test_a_parameter_without_a_value_is_refused():
    strength = cp.Parameter(nonneg=True, name="strength")
    model = mm.custom(lambda w, margins: cp.sum_squares(w) + strength * cp.sum(cp.pos(1 - margins)), X, Y)
    with pytest.raises(mm.InputError, match="strength has no value"):
        mm.solve(model)


def test_a_label_does_not_make_an_expression_the_margins():
    def doubled(w, margins):
        return cp.sum_squares(w) + cp.sum(cp.pos(1 - (2 * margins).set_label("margins")))

    assert not is_native(mm.solve(mm.custom(doubled, X, Y)))


def test_a_named_solver_gets_the_formula_as_written():
    model = mm.custom(SVM, X, Y)
    assert "native" not in mm.solve(model, "clarabel").algorithm
    assert "native" not in mm.solve(model, condition=False).algorithm


@pytest.mark.parametrize("stated", [False, True])
def test_a_logistic_formula_has_probabilities_only_if_they_are_stated(stated):
    result = mm.solve(mm.custom("sum_squares(w) + sum(logistic(-margins))", X, Y, probabilities=stated))
    assert is_native(result)
    assert result._fitted.gives_probabilities == stated


def test_the_trace_and_abs_tol_are_in_the_units_of_the_formula():
    model = mm.custom("1e4 * sum_squares(w) + 1e6 * sum(logistic(-margins))", X, Y)
    result = mm.solve(model, tol=1e-15, abs_tol=1.0, trace=True)
    assert is_native(result)
    assert result.status == "optimal"
    assert result.upper_bound - result.lower_bound <= 1
    assert result.trace[-1].objective == result.objective


def test_the_conic_way_finishes_what_the_native_solver_does_not(monkeypatch):
    monkeypatch.setattr(NativeSolver, "_run", lambda *arguments: None)
    result = mm.solve(mm.custom(SVM, X, Y))
    assert result.status == "optimal"
    assert result.algorithm == "native semismooth Newton, then native interior point"
