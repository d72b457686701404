"""Points for the conic certificate to test, from Clarabel. They are proposals: nothing here is a proof.

Both cones are tightened a little, so that what the solver leaves of its residuals still lies inside them.
"""

from dataclasses import dataclass, replace

import clarabel
import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix
from ..problem.features import Poll
from ..utils.panics import Panic, panics_as_errors
from .cones import Cones
from .program import StandardForm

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
# With the classifier fixed the rest is easy. But if it is infeasible by a hair, Clarabel goes on and on.
_COMPLETION_STEPS = 45
_STATUSES = {
    "Solved": "optimal",
    "AlmostSolved": "optimal_inaccurate",
    "PrimalInfeasible": "infeasible",
    "DualInfeasible": "unbounded",
    "AlmostPrimalInfeasible": "infeasible_inaccurate",
    "AlmostDualInfeasible": "unbounded_inaccurate",
    "MaxIterations": "user_limit",
}


@dataclass(frozen=True, eq=False)
class Proposal:
    status: str  # in cvxpy's words
    x: Array
    z: Array
    iterations: int
    room: float  # by which the primal cones were tightened
    is_clarabels: bool = True

    @property
    def usable(self) -> bool:
        ray = "infeasible" in self.status or "unbounded" in self.status
        return not ray and bool(np.isfinite(self.x).all() and np.isfinite(self.z).all())


def objective_size(form: StandardForm) -> float:
    return float(max(np.abs(form.c).max(), np.abs(form.P.data).max(initial=0))) or 1.0


def propose(
    form: StandardForm,
    tol: float,
    number: int,
    earlier: Proposal | None,
    poll: Poll,
    max_iter: int | None = None,
) -> Proposal:
    """The try with this number.

    An earlier one shows the problem's scale, and so how much room it can afford.
    """
    share, settings = TRIES[number % len(TRIES)]
    centre = form.cones.centre
    size = objective_size(form)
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
    return _solved(form, size, room, dual_room, changes, tol, poll)


def completed(form: StandardForm, classifier: Array, room: float, tol: float, poll: Poll) -> Array | None:
    """The best x with this classifier."""
    free = np.delete(np.arange(len(form.c)), form.primary)
    x = np.zeros(len(form.c))
    x[form.primary] = classifier
    if len(free) == 0:
        return x
    A = form.A[:, free]
    cones = form.cones
    # An equality or inequality of the classifier alone is left to the certificate.
    rows = (np.diff(A.indptr) > 0) | (np.arange(len(form.b)) >= cones.zero + cones.nonneg)
    slack = form.b - form.A @ x
    if np.any(np.where(np.arange(len(rows)) < cones.zero, 1e-12 - np.abs(slack), slack)[~rows] < 0):
        return None
    zero = int(rows[: cones.zero].sum())
    linear = int(rows[: cones.zero + cones.nonneg].sum())
    rest = replace(
        form,
        P=form.P[free][:, free],
        c=(form.c + form.P @ x)[free],
        A=A[np.flatnonzero(rows)],
        b=slack[rows],
        cones=replace(cones, zero=zero, nonneg=linear - zero),
    )
    changes: dict[str, float] = {"max_iter": _COMPLETION_STEPS}
    proposal = _solved(rest, objective_size(rest), room, dual_room=0.0, changes=changes, tol=tol, poll=poll)
    x[free] = proposal.x
    return x if proposal.usable else None


def steps_inside(form: StandardForm, x: Array, directions: Matrix, poll: Poll) -> Array:
    """x, moved along some directions by the shortest steps that bring it inside the cones."""
    count = directions.shape[1]
    steps = replace(
        form,
        P=sparse.eye_array(count, format="csr"),
        c=np.zeros(count),
        A=form.A @ directions,
        b=form.b - form.A @ x,
    )
    changes: dict[str, float] = {"max_iter": _COMPLETION_STEPS}
    proposal = _solved(steps, size=1.0, room=1e-6, dual_room=0.0, changes=changes, tol=1e-6, poll=poll)
    return x + directions @ proposal.x if proposal.usable else x


def nearest_feasible(
    form: StandardForm, classifier: Array, room: float, tol: float, poll: Poll
) -> Array | None:
    """An x whose classifier is as near as can be to this one, in the 1-norm.

    Its other entries are not the best.
    """
    k = len(classifier)
    m, n = form.A.shape
    cones = form.cones
    pick = sparse.csr_array((np.ones(k), (np.arange(k), form.primary)), (k, n))
    eye = sparse.eye_array(k)
    A = sparse.block_array([[form.A, None], [pick, -eye], [-pick, -eye]], format="csr")
    order = np.r_[: cones.zero, m : m + 2 * k, cones.zero : m]
    # A trace of the objective keeps the other entries from running off.
    trace = 1e-8 / objective_size(form)
    distance = replace(
        form,
        P=sparse.block_diag([trace * form.P, 0 * eye], format="csr"),
        c=np.r_[trace * form.c, np.ones(k)],
        A=A[order],
        b=np.r_[form.b, classifier, -classifier][order],
        cones=replace(cones, nonneg=cones.nonneg + 2 * k),
    )
    proposal = _solved(distance, size=1.0, room=room, dual_room=0.0, changes={}, tol=tol, poll=poll)
    return proposal.x[:n] if proposal.usable else None


def _solved(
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
        return Proposal("solver_error", x, z, iterations=0, room=room)
    if interruptions:
        raise interruptions[0]
    status = _STATUSES.get(str(solution.status), "solver_error")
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
