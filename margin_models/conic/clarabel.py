"""Points for the conic certificate to test, from Clarabel. They are proposals: nothing here is a proof.

Both cones are tightened a little, so that what the solver leaves of its residuals still lies inside them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import clarabel
import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix
from ..problem.features import Poll
from ..results.solver_status import SolverStatus
from ..utils.long_steps import abandonable, in_another_process
from ..utils.panics import Panic, panics_as_errors
from ..utils.polling import is_limited
from ..utils.worker import WorkerDied
from .cones import Cones
from .program import Proposal, StandardForm

# For each try: the share of `tol` that the tightening of either side may cost, and what else is changed.
TRIES: tuple[tuple[float, dict[str, float]], ...] = (
    (0.05, {}),
    (0.2, {}),
    (0.3, {"equilibrate_enable": False, "max_step_fraction": 0.9}),
    (
        0.3,
        {"static_regularization_constant": 1e-11, "max_step_fraction": 0.8, "min_switch_step_length": 1e-3},
    ),
)
# With more entries its set-up can take seconds, in which it lets no other thread run.
_SLOW_TO_SET_UP = 200_000
_STATUSES = {
    "Solved": SolverStatus.OPTIMAL,
    "AlmostSolved": SolverStatus.OPTIMAL_INACCURATE,
    "PrimalInfeasible": SolverStatus.INFEASIBLE,
    "DualInfeasible": SolverStatus.UNBOUNDED,
    "AlmostPrimalInfeasible": SolverStatus.INFEASIBLE_INACCURATE,
    "AlmostDualInfeasible": SolverStatus.UNBOUNDED_INACCURATE,
    "MaxIterations": SolverStatus.USER_LIMIT,
}


def propose(
    form: StandardForm,
    tol: float,
    number: int,
    earlier: Proposal | None,
    poll: Poll,
    max_iter: int | None = None,
) -> Proposal:
    """The try with this number.

    An earlier one shows the problem's scale, and so how much room it can afford. The tries between the first
    and the last are in better units, if there are any.
    """
    given = form
    if 0 < number < len(TRIES) - 1:
        form = given.balanced()
        earlier = earlier and earlier.rescaled(given, form)
    share, settings = TRIES[number % len(TRIES)]
    centre = form.cones.centre
    size = form.objective_size
    room = min(share * tol, 1e-6) / 20
    dual_room = room
    if earlier is not None and not earlier.usable:  # One of the cones may have no inside at all.
        room = room if number == 1 else 0.0
        dual_room = 0.0
    elif earlier is not None and (optimum := abs(form.value(earlier.x))):
        weight = abs(float(centre @ earlier.z))
        slack = abs(float(centre @ (form.b - form.A @ earlier.x)))
        size = float(np.abs(earlier.z).max(initial=0)) or size
        affordable = share * tol * optimum
        room = min(affordable / (weight or optimum), 1e-5)
        dual_room = min(affordable / (slack * size or optimum), 1e-5)
    changes = settings | {"max_iter": max_iter or 60 * (number + 1)}
    return solve(form, size, room, dual_room, changes, tol, poll).rescaled(form, given)


def solve(
    form: StandardForm,
    size: float,
    room: float,
    dual_room: float,
    changes: dict[str, float],
    tol: float,
    poll: Poll,
) -> Proposal:
    """The objective is divided by `size`.

    With z = z′ + dual_room × centre, z′ solves a problem with another c.
    """
    centre = form.cones.centre
    accuracy = min(tol, 1e-6)
    tolerances = {"tol_feas": 1e-5 * accuracy, "tol_gap_rel": 1e-3 * accuracy, "tol_gap_abs": 1e-5 * accuracy}
    settings = {"verbose": False, "chordal_decomposition_enable": False} | tolerances | changes
    P = sparse.triu(form.P / size, format="csc")
    c = form.c / size + dual_room * (form.A.T @ centre)
    poll()
    run = _ClarabelCall(P, c, sparse.csc_array(form.A), form.b - room * centre, form.cones, settings)
    try:
        if is_limited() and P.nnz + form.A.nnz > _SLOW_TO_SET_UP:
            answer = in_another_process(run.solve, poll)
        else:
            answer = run.solve(poll)
    except (Panic, WorkerDied):
        x = np.full(len(c), np.nan)
        z = np.full(len(centre), np.nan)
        return Proposal(SolverStatus.SOLVER_ERROR, x, z, iterations=0, room=room)
    return replace(answer, z=size * (answer.z + dual_room * centre), room=room)


@dataclass(frozen=True, eq=False)
class _ClarabelCall:
    """Clarabel's own arguments, as data that can go to another process."""

    P: Matrix
    c: Array
    A: Matrix
    b: Array
    cones: Cones
    settings: dict[str, float]

    def solve(self, poll: Poll | None = None) -> Proposal:
        stop = SimpleNamespace(now=False)
        try:
            # Clarabel swallows whatever is raised in its callback, so that must run no line of Python.
            return abandonable(partial(self._until, partial(getattr, stop, "now")), poll)
        finally:
            stop.now = True

    def _until(self, should_stop: Callable[[object], bool]) -> Proposal:
        settings = clarabel.DefaultSettings()
        for name, value in self.settings.items():
            setattr(settings, name, value)
        with panics_as_errors():
            solver = clarabel.DefaultSolver(self.P, self.c, self.A, self.b, _cones(self.cones), settings)
            solver.set_termination_callback(should_stop)
            solution = solver.solve()
        status = _STATUSES.get(str(solution.status), SolverStatus.SOLVER_ERROR)
        return Proposal(status, np.array(solution.x), np.array(solution.z), solution.iterations, room=0.0)


def _cones(cones: Cones) -> list[object]:
    return [
        clarabel.ZeroConeT(cones.zero),
        clarabel.NonnegativeConeT(cones.nonneg),
        *map(clarabel.SecondOrderConeT, cones.soc),
        *map(clarabel.PSDTriangleConeT, cones.psd),
        *[clarabel.ExponentialConeT()] * cones.exp,
        *map(clarabel.PowerConeT, cones.p3d),
        *(clarabel.GenPowerConeT(list(exponents), 1) for exponents in cones.pnd),
    ]
