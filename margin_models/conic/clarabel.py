"""Points for the conic certificate to test, from Clarabel. They are proposals: nothing here is a proof.

Both cones are tightened a little, so that what the solver leaves of its residuals still lies inside them.
"""

import clarabel
import numpy as np
from scipy import sparse

from ..problem.features import Poll
from ..results.solver_status import SolverStatus
from ..utils.panics import Panic, panics_as_errors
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
    settings = clarabel.DefaultSettings()
    centre = form.cones.centre
    accuracy = min(tol, 1e-6)
    tolerances = {"tol_feas": 1e-5 * accuracy, "tol_gap_rel": 1e-3 * accuracy, "tol_gap_abs": 1e-5 * accuracy}
    chosen = {"verbose": False, "chordal_decomposition_enable": False} | tolerances | changes
    for name, value in chosen.items():
        setattr(settings, name, value)
    P = sparse.triu(form.P / size, format="csc")
    c = form.c / size + dual_room * (form.A.T @ centre)
    interruptions: list[BaseException] = []

    def interrupted(_: object) -> bool:
        try:
            poll()
        except BaseException as interruption:  # It cannot pass through Clarabel.
            interruptions.append(interruption)
        return bool(interruptions)

    try:
        with panics_as_errors():
            A = sparse.csc_array(form.A)
            b = form.b - room * centre
            solver = clarabel.DefaultSolver(P, c, A, b, _cones(form.cones), settings)
            solver.set_termination_callback(interrupted)
            solution = solver.solve()
    except Panic:
        x = np.full(len(c), np.nan)
        z = np.full(len(centre), np.nan)
        return Proposal(SolverStatus.SOLVER_ERROR, x, z, iterations=0, room=room)
    if interruptions:
        raise interruptions[0]
    status = _STATUSES.get(str(solution.status), SolverStatus.SOLVER_ERROR)
    z = size * (solution.z + dual_room * centre)
    return Proposal(status, np.array(solution.x), z, solution.iterations, room)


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
