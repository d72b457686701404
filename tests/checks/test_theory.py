import json
from dataclasses import replace

import numpy as np
import pytest
from samples import iris, overlapping, separable

import margin_models as mm
from margin_models.checks.theory import CLAIMS, evidence, geometry, limit_theorems
from margin_models.solvers.monitor import Monitor

IRIS_PATH = {
    -2: (5.48040632, 0.5707442),
    -10: (24.6117087, 0.3326172),
    -100: (274.789372, 0.05686583),
    -1000: (2806.67054, 3.565777e-3),
    -1e6: (2816407.51, 3.558445e-6),
}


def evidence_of(X, y, weights=None):
    return evidence.Evidence(
        np.asarray(X, float),
        np.where(np.asarray(y) > 0, 1, -1),
        np.ones(len(y)) if weights is None else weights,
    )


@pytest.fixture(scope="module")
def on_iris():
    return mm.check_theory(*iris())


@pytest.mark.parametrize("number", range(7))
def test_each_claim_holds_on_iris(on_iris, number):
    assert on_iris[number].verdict == "holds", on_iris[number]


def test_iris_has_its_known_margin_and_threshold(on_iris):
    assert on_iris[1].measured["margin"] == pytest.approx(0.817555769288821, rel=1e-10)
    assert on_iris[2].measured["support_vectors"] == 3
    assert on_iris[4].measured["threshold"] == pytest.approx(1.4961159, rel=1e-7)


def test_claims_about_a_separator_do_not_apply_to_overlapping_classes(cli):
    checks = json.loads(cli("theory", "overlapping", "--json").out)
    assert [check["number"] for check in checks if check["verdict"] == "does not apply"] == [2, 5, 6, 7]
    assert [check["number"] for check in checks if check["verdict"] == "holds"] == [1, 3, 4]
    assert len(checks[0]["measured"]["common_point"]) == 2
    assert "does not apply: The classes" in cli("theory", "overlapping").out


@pytest.mark.parametrize("number", range(7))
def test_each_check_fails_on_wrong_answers(monkeypatch, number):
    random = np.random.default_rng(0)

    def turned(result):
        if result.w is None:
            return result
        w = result.w + np.linalg.norm(result.w) * random.normal(size=len(result.w))
        return replace(result, w=w, _classifier=replace(result._classifier, weights=w))

    for module in (evidence, geometry):
        monkeypatch.setattr(module, "solve", lambda *given, **named: turned(mm.solve(*given, **named)))
    monkeypatch.setattr(
        limit_theorems,
        "solve_path",
        lambda *given, **named: list(map(turned, mm.solve_path(*given, **named))),
    )
    assert CLAIMS[number](evidence_of(*iris())).verdict == "fails"


def test_a_b_that_solvers_do_not_put_midway_fails_its_claim(monkeypatch):
    offer = Monitor.offer
    monkeypatch.setattr(Monitor, "offer", lambda self, own: offer(self, own and replace(own, b=own.b + 0.01)))
    check = geometry.unique_hyperplane(evidence_of(*iris()))
    assert (check.verdict, check.measured["intercept_error"]) == ("fails", pytest.approx(0.01, rel=0.25))


def test_w_lies_in_the_span_of_wide_data():
    check = geometry.inner_products_alone(evidence_of(*overlapping(10, 50)))
    assert check.verdict == "holds"
    assert check.measured["outside_span"] < 1e-6


def test_repeated_or_heavier_rows_share_the_threshold():
    X, y = separable()
    once = limit_theorems.exact_from(evidence_of(X, y))
    assert limit_theorems.exact_from(evidence_of(np.r_[X, X], np.r_[y, y])) == pytest.approx(once / 2)
    assert limit_theorems.exact_from(
        evidence_of(np.r_[X, X], np.r_[y, y], np.repeat([1.0, 3.0], 40))
    ) == pytest.approx(once / 4)


@pytest.mark.parametrize("solver", ["native", "clarabel"])
def test_there_is_no_minimiser_even_where_rows_lie_on_the_separator(solver):
    X, y = np.array([[-1, 0], [1, 0], [0, 1], [0, 1], [0, 2], [0, 2.0]]), np.array([-1, 1, 1, -1, 1, -1])
    result = mm.solve(mm.logistic(X, y, lam=0), solver)
    assert (result.status, [*result.w, result.b]) == ("no_minimizer", pytest.approx([1, 0, 0]))
    assert mm.solve(mm.logistic(*overlapping(), lam=0), solver).status == "optimal"


@pytest.mark.parametrize("cold", [False, True])
def test_the_logistic_path_on_iris_matches_sixty_digit_arithmetic(cold):
    plan = {
        "data": {"builtin": "iris", "classes": [0, 1]},
        "formulation": "logistic",
        "compare_to": "hard_margin",
    }
    rows = mm.run(plan | {"log10_lambda": list(IRIS_PATH), "warm_start": not cold}).rows
    for row, (norm, distance) in zip(rows, IRIS_PATH.values(), strict=True):
        assert (row.status, 1 / row.margin) == ("optimal", pytest.approx(norm, rel=1e-7))
        assert row.distance == pytest.approx(distance, rel=1e-4)
    deepest = rows[-1]
    assert (deepest["lambda"], deepest.C, deepest.objective, deepest.log10_lambda) == (None, None, None, -1e6)
    assert deepest.log10_objective == pytest.approx(-1e6 + np.log10(2816407.51**2), abs=1e-4)
    assert deepest.margin_ratio == pytest.approx(1, abs=1e-5)


def test_digits_reach_the_depths():
    data = mm.load(builtin="digits", classes=[3, 8])
    check = limit_theorems.logistic_tends_to_svm(evidence_of(data.X, data.y == 8))
    assert (check.verdict, check.measured["distance"][-1] < 1e-5) == ("holds", True)


def test_the_command_refuses_a_tolerance_that_it_would_ignore(cli):
    assert cli("theory", "overlapping", "--abs-tol", "1").status == 2
