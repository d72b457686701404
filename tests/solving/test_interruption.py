"""Ctrl-C and the time limit reach every long step. No test here depends on how long anything takes."""

import ctypes
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from functools import partial

import clarabel
import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import margin_models as mm
from margin_models.conic import clarabel as our_clarabel
from margin_models.conic.ipm.predictor_corrector import PredictorCorrector
from margin_models.formulations.plain_problem import PlainProblem
from margin_models.linalg import exact_integers, gram_factor
from margin_models.problem.kernels import Polynomial
from margin_models.solvers.monitor import Budget, OutOfBudget
from margin_models.utils.long_steps import abandonable, each_within_limits, in_another_process, within_limits
from margin_models.utils.memory import collector_paused
from margin_models.utils.polling import polling

ROBUST_SVM = "sum_squares(w) / 2 + sum(pos(1 - margins + 0.1 * norm(w)))"


def rows(count=60):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(count, 3))
    return X, np.sign(X[:, 0] + generator.normal(size=count))


def plain_problem():
    X, y = rows()
    w = cp.Variable(3)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - (y[:, None] * X) @ w))))


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def let_an_hour_pass(monkeypatch):
    real = time.perf_counter
    hours = []
    monkeypatch.setattr(time, "perf_counter", lambda: real() + 3600 * len(hours))
    return lambda: hours.append(1)


class EndlessStep:
    def __init__(self, at_first):
        self.at_first = at_first
        self.was_ended = threading.Event()

    def __call__(self, *_, **__):
        try:
            self.at_first()
            for _ in range(3000):
                time.sleep(0.01)
        except BaseException:
            self.was_ended.set()
            raise
        raise AssertionError("The step was never abandoned.")


@pytest.mark.parametrize(
    "make", [plain_problem, lambda: mm.custom(ROBUST_SVM, *rows())], ids=["plain", "formula"]
)
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (cp.Problem, "get_problem_data"),
        (PredictorCorrector, "of"),
        (np.linalg, "cholesky"),
    ],
    ids=["reduction", "layout", "dense factor"],
)
def test_the_time_limit_ends_a_step_that_cannot_poll(monkeypatch, let_an_hour_pass, make, owner, name):
    model = make()
    step = EndlessStep(let_an_hour_pass)
    monkeypatch.setattr(owner, name, step)
    result = mm.solve(model, time_limit=100)
    assert (result.status, result.lower_bound) == ("limit", None)
    assert step.was_ended.wait(30)


def test_the_time_limit_ends_the_sparse_factorisation_of_a_proof(monkeypatch, let_an_hour_pass):
    monkeypatch.setattr(gram_factor, "_sparse_factors", EndlessStep(let_an_hour_pass))
    with Budget(time_limit=100).enforced(), pytest.raises(OutOfBudget):
        gram_factor.GramFactor(sparse.eye_array(2, format="csr")).solve(np.ones(2))


def test_the_time_limit_ends_a_step_in_another_process(let_an_hour_pass):
    with Budget(time_limit=100).enforced(), pytest.raises(OutOfBudget):
        in_another_process(partial(time.sleep, 60), poll=let_an_hour_pass)


def test_under_a_limit_a_large_exact_rank_is_found_in_a_process_that_can_be_ended(monkeypatch):
    monkeypatch.setattr(exact_integers, "_MOST_OPERATIONS", 2**4 * 3)
    monkeypatch.delattr("flint.fmpz_mat")
    with Budget(time_limit=1000).enforced():
        assert exact_integers.exact_rank(np.array([[1, 2], [2, 4], [3, 6]], dtype=object)) == 1


def test_a_model_is_solved_as_usual_after_its_reduction_was_abandoned(monkeypatch, let_an_hour_pass):
    model = mm.custom(ROBUST_SVM, *rows())
    with monkeypatch.context() as patch:
        patch.setattr(cp.Problem, "get_problem_data", EndlessStep(let_an_hour_pass))
        assert mm.solve(model, time_limit=100).status == "limit"
    result = mm.solve(model, time_limit=100)
    assert result.certified
    assert result.objective == pytest.approx(mm.solve(mm.custom(ROBUST_SVM, *rows())).objective)


def test_the_time_limit_ends_the_making_of_a_kernel_matrix(monkeypatch, let_an_hour_pass):
    model = mm.kernel_dual(*rows(1200), kernel="poly")
    evaluate = Polynomial._evaluate
    entries = []

    def slowly(self, A, B):
        let_an_hour_pass()
        entries.append(len(A) * len(B))
        return evaluate(self, A, B)

    monkeypatch.setattr(Polynomial, "_evaluate", slowly)
    monkeypatch.setattr("margin_models.linalg.threads._Pool.threads", 1)
    path = mm.solve_path(model, C=[1, 10], time_limit=100)
    assert [result.status for result in path] == ["limit", "limit"]
    assert sum(entries) < 1200**2 / 2


def test_under_a_limit_a_large_problem_for_clarabel_is_solved_in_a_process_that_can_be_ended(monkeypatch):
    form = PlainProblem.checked(plain_problem()).reduced.form
    here = our_clarabel.propose(form, 1e-6, 0, None, lambda: None)
    monkeypatch.setattr(our_clarabel, "_SLOW_TO_SET_UP", 0)
    monkeypatch.delattr(clarabel, "DefaultSolver")
    with polling("solve", lambda: None):
        apart = our_clarabel.propose(form, 1e-6, 0, None, lambda: None)
    assert apart.x.tolist() == here.x.tolist()


def test_with_no_limit_a_step_is_a_plain_call():
    assert within_limits(threading.current_thread) is threading.current_thread()


def test_only_the_first_of_quick_steps_and_one_after_a_slow_one_get_a_thread(monkeypatch):
    now = [time.perf_counter()]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    caller = threading.current_thread()

    def steps():
        for seconds in (0, 0, 5, 0, 0):
            now[0] += seconds
            yield threading.current_thread() is not caller

    with polling("solve", lambda: None):
        assert list(each_within_limits(steps())) == [True, False, False, True, False]


def test_a_steps_error_reaches_its_caller():
    with pytest.raises(ZeroDivisionError):
        abandonable(lambda: 1 / 0)


def test_a_step_that_swallows_its_abandonment_is_ended_all_the_same(let_an_hour_pass):
    def like_a_destructor():
        with suppress(BaseException):
            EndlessStep(let_an_hour_pass)()

    step = EndlessStep(like_a_destructor)
    with Budget(time_limit=100).enforced(), pytest.raises(OutOfBudget):
        within_limits(step)
    assert step.was_ended.wait(20)


def test_an_abandoned_step_frees_its_memory_as_it_ends(let_an_hour_pass):
    was_freed = threading.Event()

    def step():
        matrix = np.ones((3, 3))
        weakref.finalize(matrix, was_freed.set)
        EndlessStep(let_an_hour_pass)()

    with collector_paused():
        with Budget(time_limit=100).enforced(), pytest.raises(OutOfBudget):
            within_limits(step)
        assert was_freed.wait(10)


def test_python_waits_at_exit_for_the_step_of_a_daemon_thread_too():
    ran_in = []
    caller = threading.Thread(
        target=lambda: ran_in.append(abandonable(threading.current_thread)), daemon=True
    )
    caller.start()
    caller.join()
    assert not ran_in[0].daemon


def test_a_step_has_its_callers_numpy_error_state():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        abandonable(lambda: np.ones(1) / 0)


def test_ctrl_c_stops_our_own_use_of_clarabel(ctrl_c, monkeypatch):
    was_told_to_stop = threading.Event()

    class Solver:
        """Like Clarabel, it forgets what is raised in its callback."""

        def __init__(self, *_):
            pass

        def set_termination_callback(self, callback):
            self.callback = callback

        def solve(self):
            for count in range(3000):
                with suppress(BaseException):
                    if count == 0:
                        press_ctrl_c()
                    time.sleep(0.01)
                    if self.callback(None):
                        was_told_to_stop.set()
                        break

    monkeypatch.setattr(clarabel, "DefaultSolver", Solver)
    matrix = cp.Variable((2, 2), PSD=True)
    with pytest.raises(KeyboardInterrupt):
        mm.solve(cp.Problem(cp.Minimize(cp.trace(matrix)), [matrix[0, 1] == 1]))
    assert was_told_to_stop.wait(30)


def test_ctrl_c_does_not_wait_for_a_solver_that_cannot_hear_it(ctrl_c, monkeypatch):
    step = EndlessStep(press_ctrl_c)
    monkeypatch.setattr(clarabel, "DefaultSolver", step)
    with pytest.raises(KeyboardInterrupt):
        mm.solve(mm.soft_margin(*rows()), "clarabel")
    assert step.was_ended.wait(30)


def test_ctrl_c_ends_a_solve_even_if_something_swallows_it(ctrl_c, monkeypatch):
    evaluate = Polynomial._evaluate

    def swallowing(self, A, B):
        with suppress(KeyboardInterrupt):
            press_ctrl_c()
        return evaluate(self, A, B)

    model = mm.kernel_dual(*rows(), kernel="poly")
    with monkeypatch.context() as patch:
        patch.setattr(Polynomial, "_evaluate", swallowing)
        with pytest.raises(KeyboardInterrupt):
            mm.solve(model)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert mm.solve(model).certified


def _handler_in_c():
    return ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))(signal.SIGINT)


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("scs", {"eps_abs": 1e-300, "eps_rel": 1e-300, "max_iters": 10**7}),
        ("osqp", {"eps_abs": 1e-300, "eps_rel": 1e-300, "max_iter": 10**7}),
    ],
)
def test_ctrl_c_stops_a_solver_that_catches_it(ctrl_c, solver, options):
    model = mm.soft_margin(mm.load(builtin="breast_cancer"))
    threading.Timer(0.7, press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        mm.solve(model, solver, options=options, condition=False)


def test_ctrl_c_stops_ecos(ctrl_c, monkeypatch):
    ecos = pytest.importorskip("ecos")
    solve = ecos.solve
    pythons = _handler_in_c()
    has_returned = threading.Event()

    def press_once_ecos_listens():
        while _handler_in_c() == pythons and not has_returned.wait(0.001):
            pass
        press_ctrl_c()

    def interrupted(*given, **options):
        user = threading.Thread(target=press_once_ecos_listens)
        user.start()
        try:
            return solve(*given, **options)
        finally:
            has_returned.set()
            user.join()

    monkeypatch.setattr(ecos, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mm.solve(mm.soft_margin(*rows(3000)), "ecos", condition=False)


@pytest.mark.skipif(sys.platform != "linux", reason="Other builds may not export the handler.")
def test_ctrl_c_is_heard_when_ecos_takes_it_and_still_reports_success(monkeypatch):
    ecos = pytest.importorskip("ecos")
    solve = ecos.solve

    def interrupted_in_its_last_step(*given, **options):
        answer = solve(*given, **options)
        ctypes.CDLL(sys.modules["_ecos"].__file__).handle_ctrlc(signal.SIGINT.value)
        return answer

    model = mm.soft_margin(*rows())
    with monkeypatch.context() as patch:
        patch.setattr(ecos, "solve", interrupted_in_its_last_step)
        with pytest.raises(KeyboardInterrupt):
            mm.solve(model, "ecos")
    assert mm.solve(model, "ecos").certified


def test_compiling_is_no_part_of_a_solves_time(monkeypatch, let_an_hour_pass):
    from margin_models.linalg.compiled import compiled

    monkeypatch.setattr("numba.core.caching.Cache.load_overload", lambda *_: let_an_hour_pass())
    budget = Budget(time_limit=1000)
    started = time.perf_counter()
    assert compiled(lambda x: x + 1)(1) == 2
    assert time.perf_counter() - started > 3600
    assert not budget.spent
    let_an_hour_pass()
    assert budget.spent


def test_loading_numba_is_no_part_of_a_solves_time():
    script = """
import sys
from margin_models.utils import clock

def watch(event, details):
    if event == "import" and details[0] == "numba":
        print(clock.now() == clock.now())

sys.addaudithook(watch)
import margin_models.solvers.native.decomposition
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True"]
