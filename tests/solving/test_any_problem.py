"""A plain cvxpy problem is solved, proven, and left as `problem.solve()` leaves it."""

import inspect
import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import margin_models as mm

pytestmark = pytest.mark.filterwarnings("ignore:.*sparse CVXPY expression")

TARGET = np.array([[1.0, -2.0, 0.5], [0.3, 2.0, -1.0], [4.0, 0.0, -3.0]])


def nearest(**attributes):
    X = cp.Variable((3, 3), **attributes)
    target = TARGET + 1j * TARGET.T if X.is_complex() else TARGET
    return cp.Problem(
        cp.Minimize(cp.sum_squares(X - target) + 1),
        [cp.real(X[0, 0]) <= 0.5 if X.is_complex() else X[0, 0] <= 0.5],
    )


def constrained(constraints_of):
    X = cp.Variable((3, 3))
    return cp.Problem(cp.Minimize(cp.sum_squares(X - TARGET)), constraints_of(X))


def linear_program():
    x = cp.Variable(2, name="x")
    return cp.Problem(cp.Maximize(3 * x[0] + 2 * x[1]), [x[0] + x[1] <= 4, x[0] <= 3, x >= 0])


PROBLEMS = {
    **{
        name: lambda name=name: nearest(**{name: True})
        for name in ("nonneg", "nonpos", "symmetric", "PSD", "complex", "hermitian", "diag")
    },
    "bounds": lambda: nearest(bounds=[-1, 1.5]),
    "sparsity": lambda: nearest(sparsity=([0, 1, 2], [0, 2, 0])),
    "maximum": linear_program,
    "no constraints": lambda: cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(3) - 2) + 1)),
    "equality": lambda: constrained(lambda X: [X[:2] == 1, cp.sum(X) == 2]),
    "inequality": lambda: constrained(lambda X: [X[:, :2] <= 0.1, cp.norm(X[:, 2]) <= 1]),
    "one entry": lambda: constrained(lambda X: [X[:1, 0] <= 0.1, X[1:2, 1:2] == 0]),
    "NonNeg and Zero": lambda: constrained(lambda X: [cp.NonNeg(X[:2] - 0.1), cp.Zero(X[2] - 1)]),
    "quad_form": lambda: constrained(lambda X: [cp.quad_form(X[0], np.eye(3) + 1) <= 1]),
    "SOC": lambda: constrained(lambda X: [cp.SOC(X[0, 0], X[1:, 0])]),
    "SOC by rows": lambda: constrained(lambda X: [cp.SOC(X[:, 0], X[:, 1:], axis=1)]),
    "RSOC": lambda: constrained(lambda X: [cp.RSOC(X[0, 0], X[1, 1], X[2])]),
    "semidefinite": lambda: constrained(lambda X: [X >> 0]),
    "ExpCone": lambda: constrained(lambda X: [cp.ExpCone(X[0], X[1] + 2, X[2])]),
    "PowCone3D": lambda: constrained(lambda X: [cp.PowCone3D(X[0] + 2, X[1] + 1, X[2], [0.3, 0.5, 0.6])]),
    "PowConeND": lambda: constrained(lambda X: [cp.PowConeND(X[1] + 1, X[2, 0], np.array([0.2, 0.3, 0.5]))]),
}


def assert_alike(ours, theirs):
    if isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
        return
    assert sparse.issparse(ours) == sparse.issparse(theirs)
    assert np.shape(ours) == np.shape(theirs)
    if sparse.issparse(ours):
        ours, theirs = ours.toarray(), theirs.toarray()
    np.testing.assert_allclose(ours, theirs, atol=3e-3)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_problem_reads_as_it_does_after_cvxpys_own_solve(name, solver):
    ours, theirs = PROBLEMS[name](), PROBLEMS[name]()
    theirs.solve(cp.CLARABEL)
    result = mm.solve(ours, solver)
    assert result.status == ours.status == "optimal", result.message
    assert ours.value == pytest.approx(theirs.value, rel=2e-6)
    assert result.objective == pytest.approx(ours.value, rel=1e-6)
    assert result.lower_bound <= result.objective <= result.upper_bound
    assert_alike([each.value for each in ours.variables()], [each.value for each in theirs.variables()])
    assert_alike(*([each.dual_value for each in problem.constraints] for problem in (ours, theirs)))
    assert mm.certify(ours).status == "optimal"


@pytest.mark.parametrize("name", [name for name in PROBLEMS if name not in ("maximum", "no constraints")])
def test_the_unconstrained_minimum_breaks_each_kind_of_constraint(name):
    problem = PROBLEMS[name]()
    (X,) = problem.variables()
    X.save_value(TARGET)
    result = mm.certify(problem)
    assert result.status == "inaccurate"
    assert result.message.startswith("The answer breaks")


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs", "osqp", "highs"])
def test_each_general_solver_is_certified_and_traced(solver):
    problem = linear_program()
    result = mm.solve(problem, solver, trace=True, time_limit=60)
    assert result.status == "optimal"
    assert result.lower_bound <= 11 <= result.upper_bound
    assert result.trace[-1].objective == result.objective
    np.testing.assert_allclose(result.variables["x"], [3, 1], atol=1e-4)
    np.testing.assert_allclose(result.duals[:2], [2, 1], atol=1e-4)


def test_limits_and_options_reach_the_solver():
    for arguments in ({"max_iter": 1}, {"time_limit": 1e-9}, {"solver": "scs", "options": {"max_iters": 2}}):
        problem = linear_program()
        assert (mm.solve(problem, **arguments).status, problem.status) == ("limit", "user_limit")


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_constant_objectives_and_problems_without_variables_are_solved(solver):
    x = cp.Variable(2)
    for objective in (0, 3):
        for constraints in ([x >= 1, cp.sum(x) == 5], []):
            problem = cp.Problem(cp.Minimize(objective), constraints)
            assert mm.solve(problem, solver).status == "optimal"
            assert problem.value == objective
    assert x.value.sum() == pytest.approx(5)
    impossible = cp.Problem(cp.Minimize(1), [cp.Constant(2) <= 1])
    assert (mm.solve(impossible, solver).status, impossible.status) == ("failed", "infeasible")


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("sense", [1, -1])
def test_a_problem_without_an_optimum_keeps_nothing_of_an_earlier_solve(solver, sense):
    x, most, cost = cp.Variable(), cp.Parameter(value=2.0), cp.Parameter(value=1.0)
    y = cp.Variable(nonneg=True)
    objective = cp.Minimize(x + cost * y) if sense > 0 else cp.Maximize(-x - cost * y)
    problem = cp.Problem(objective, [x >= 1, x <= most])
    for values, status, minimum in (((0.0, 1.0), "infeasible", np.inf), ((2.0, -1.0), "unbounded", -np.inf)):
        most.value, cost.value = 2.0, 1.0
        assert mm.solve(problem, solver).status == "optimal"
        most.value, cost.value = values
        result = mm.solve(problem, solver)
        assert (result.status, result.variables) == ("failed", None)
        assert f"The problem is {status}" in result.message
        assert (problem.status, problem.value) == (status, sense * minimum)
        assert x.value is None
        assert problem.constraints[0].dual_value is None


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_parameters_keep_their_values_whatever_their_names(solver):
    x = cp.Variable()
    lam, C = cp.Parameter(name="lam", nonneg=True), cp.Parameter(name="C", value=3.0)
    problem = cp.Problem(cp.Minimize(lam * cp.square(x) - C * x))
    with pytest.raises(mm.InputError, match="parameter lam has no value"):
        mm.solve(problem, solver)
    for lam.value in (1.0, 5.0):
        assert mm.solve(problem, solver).status == "optimal"
        assert x.value == pytest.approx(1.5 / lam.value, rel=1e-3)
    assert (lam.value, C.value) == (5, 3)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_a_models_own_problem_has_the_models_optimum(solver):
    model = mm.soft_margin(mm.load(builtin="iris", classes=[1, 2]), C=3)
    assert mm.solve(model.problem, solver).objective == pytest.approx(mm.solve(model).objective, rel=2e-6)


def test_variables_that_share_a_name_or_have_none_are_all_reported():
    first, second, unnamed = cp.Variable(name="x"), cp.Variable(name="x"), cp.Variable()
    result = mm.solve(
        cp.Problem(cp.Minimize(second + first + unnamed), [first >= 1, second >= 2, unnamed >= 3])
    )
    assert result.variables == pytest.approx({"x": 1, "x (2)": 2, unnamed.name(): 3}, abs=1e-5)
    assert [first.value, second.value, unnamed.value] == list(result.variables.values())


def test_what_cannot_be_solved_is_refused_with_the_cause():
    x = cp.Variable()
    for call in (mm.solve, mm.certify):
        with pytest.raises(mm.InputError, match="DCP"):
            call(cp.Problem(cp.Maximize(cp.square(x))))
        with pytest.raises(mm.UnsupportedError, match="integer variables"):
            call(cp.Problem(cp.Minimize(cp.Variable(boolean=True))))
    with pytest.raises(mm.UnsupportedError, match=r"second-order cones.*Use clarabel"):
        mm.solve(PROBLEMS["SOC"](), "osqp")
    for solver in ("native", "libsvm", lambda X, y: None):
        with pytest.raises(mm.UnsupportedError, match="does not take a plain cvxpy problem"):
            mm.solve(linear_program(), solver)
    with pytest.raises(mm.InputError, match="no λ"):
        mm.solve_path(linear_program(), C=[1])
    with pytest.raises(mm.InputError, match="there is none in x"):
        mm.certify(linear_program())
    with pytest.raises(mm.InputError, match="takes no answer"):
        mm.certify(linear_program(), w=[3, 1])


def test_a_result_without_a_classifier_is_shown_and_kept(tmp_path):
    problem = linear_program()
    result = mm.solve(problem)
    assert "status=optimal" in repr(result)
    assert "cvxpy problem: optimal" in result._repr_html_()
    result.save(tmp_path / "lp.model")
    for again in (mm.load_result(tmp_path / "lp.model"), pickle.loads(pickle.dumps(result))):
        assert (again.lower_bound, again.duals[0]) == (result.lower_bound, result.duals[0])
        assert np.array_equal(again.variables["x"], problem.var_dict["x"].value)
        for call in (lambda again=again: again.predict([[1.0]]), again.summary, again.plot):
            with pytest.raises(mm.InputError, match="no classifier: it is that of a plain cvxpy problem"):
                call()
        assert "has no classifier" in mm.verify(problem, again).explanation


def test_certify_gives_the_true_gap_and_changes_nothing():
    problem = linear_program()
    x = problem.var_dict["x"]
    x.value = [2.0, 2.0]
    result = mm.certify(problem)
    assert (result.status, result.objective) == ("inaccurate", 10)
    assert result.gap == pytest.approx(0.1, rel=1e-5)
    assert (x.value.tolist(), problem.status, problem.constraints[0].dual_value) == ([2, 2], None, None)
    assert mm.certify(problem, tol=0.11).status == mm.certify(problem, abs_tol=1.1).status == "optimal"
    x.value = [3.0, 1.0]
    assert mm.certify(problem).status == "optimal"


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("factor", [1e-12, 1.0, 1e6])
def test_a_broken_constraint_is_named_at_every_scale(unit, factor):
    x = cp.Variable(3, name="x")
    constraints = [x[0] >= unit, factor * x[1] >= factor * unit, factor * x[2] >= 0]
    problem = cp.Problem(cp.Minimize(x[0] / unit), constraints)
    for broken, values in ((1, [1, 0.99, 1]), (2, [1, 1, -0.01])):
        x.value = unit * np.array(values)
        result = mm.certify(problem)
        assert result.status == "inaccurate"
        assert f"breaks constraints[{broken}]" in result.message


def test_a_small_breach_that_gains_much_is_not_optimal():
    x = cp.Variable(2)
    x.value = [1 - 1e-7, 1]
    result = mm.certify(cp.Problem(cp.Minimize(1e6 * (x[0] - 1) + x[1]), [x >= 1]), tol=1e-4)
    assert result.status == "inaccurate"
    assert "better than the optimum" in result.message


def test_a_nearly_feasible_answer_to_an_infeasible_problem_is_not_optimal():
    x = cp.Variable(value=1.0)
    assert not mm.certify(cp.Problem(cp.Minimize(x), [x >= 1, x <= 1 - 1e-8])).certified


def test_a_value_just_outside_an_atoms_domain_is_not_feasible():
    x = cp.Variable(2, value=[1, -1e-9])
    result = mm.certify(cp.Problem(cp.Minimize(x[0]), [x[0] >= 1, cp.inv_pos(x[1]) <= 5]))
    assert result.status == "inaccurate"
    assert "the domain of" in result.message


def test_values_that_cvxpy_could_not_compile_with_are_judged_and_replaced():
    x = cp.Variable(value=-1.0)
    problem = cp.Problem(cp.Minimize(cp.maximum(-cp.log(x), x)))
    assert mm.certify(problem).status == "inaccurate"
    for solver in ("auto", "clarabel"):
        x.value = -1.0
        assert mm.solve(problem, solver).status == "optimal"


def test_an_answer_that_cannot_be_evaluated_is_neither_accepted_nor_accused():
    x, s = cp.Variable(), cp.Variable(nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.perspective(cp.square(x), s) + s), [x >= 1])
    assert mm.solve(problem).status == "optimal"
    assert problem.value == pytest.approx(2)
    assert mm.certify(problem).status == "uncertified"


@pytest.mark.parametrize("atom", [cp.exp, cp.inv_pos])
def test_a_least_value_that_is_not_attained_is_not_called_unbounded(atom):
    problem = cp.Problem(cp.Minimize(atom(cp.Variable()) - 1))
    mm.solve(problem)
    assert problem.status in ("optimal", "optimal_inaccurate")
    assert problem.value == pytest.approx(-1, abs=1e-3)


def cvxpys_own_problems():
    helpers = pytest.importorskip("cvxpy.tests.solver_test_helpers")
    arguments = {"sdp_1": ["min", "max"], "socp_3": [0, 1], "socp_4": [0, 1]}
    for name, make in inspect.getmembers(helpers, inspect.isfunction):
        if make.__module__ == helpers.__name__ and not name.startswith("mi_"):
            takes_one = name in arguments and inspect.signature(make).parameters
            for made in map(make, arguments[name]) if takes_one else [make()]:
                yield name, made


def test_cvxpys_own_test_problems_are_certified_and_none_is_contradicted():
    unproven = set()
    for name, known in cvxpys_own_problems():
        result = mm.solve(known.prob, abs_tol=1e-7)
        optimum = known.expect_val
        if np.isinf(optimum):
            assert known.prob.value == optimum, name
        elif result.status == "optimal":
            # The optima are given to only so many digits.
            digits = 5e-3 if name == "sdp_1" else 1e-6 * max(abs(optimum), 1)
            assert result.lower_bound - digits <= optimum <= result.upper_bound + digits, name
        else:
            unproven.add(name)
    # Its equalities are dependent but for rounding, so as doubles they may have no solution.
    assert unproven <= {"lp_5"}
