"""Programs that are derived from another, to complete or repair a point, or to show that there is none."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix
from ..problem.features import Poll
from ..results.solver_status import SolverStatus
from . import clarabel
from .cones import Cones
from .program import StandardForm

# Completing a point is easy. But if it is infeasible by a hair, Clarabel goes on and on.
_COMPLETION_STEPS = 45
# Full steps can stall at the edge of an exponential cone, and a feasible answer would then pass for none.
_COMPLETIONS: tuple[dict[str, float], ...] = (
    {"max_iter": _COMPLETION_STEPS},
    {"max_iter": 2 * _COMPLETION_STEPS, "max_step_fraction": 0.8},
)


def completed(form: StandardForm, primary: Array, room: float, tol: float, poll: Poll) -> Array | None:
    """The best x whose primary variables have these values."""
    rest, x, free = form.with_primary_fixed(primary)
    if len(free) == 0:
        return x
    cones = form.cones
    # An equality or inequality of the primary variables alone is left to the certificate.
    rows = (np.diff(rest.A.indptr) > 0) | (np.arange(len(form.b)) >= cones.zero + cones.nonneg)
    slack = rest.b
    if np.any(np.where(np.arange(len(rows)) < cones.zero, 1e-12 - np.abs(slack), slack)[~rows] < 0):
        return None
    zero = int(rows[: cones.zero].sum())
    linear = int(rows[: cones.zero + cones.nonneg].sum())
    cones = replace(cones, zero=zero, nonneg=linear - zero)
    rest = replace(rest, A=rest.A[np.flatnonzero(rows)], b=slack[rows], cones=cones)
    for changes in _COMPLETIONS:
        proposal = clarabel.solve(
            rest, rest.objective_size, room, dual_room=0.0, changes=changes, tol=tol, poll=poll
        )
        if proposal.status is not SolverStatus.SOLVER_ERROR:
            break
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
    proposal = clarabel.solve(steps, size=1.0, room=1e-6, dual_room=0.0, changes=changes, tol=1e-6, poll=poll)
    return x + directions @ proposal.x if proposal.usable else x


def nearest_feasible(form: StandardForm, primary: Array, room: float, tol: float, poll: Poll) -> Array | None:
    """An x whose primary variables are as near as can be to these values, in the 1-norm.

    Its other entries are not the best.
    """
    k = len(primary)
    m, n = form.A.shape
    cones = form.cones
    pick = sparse.csr_array((np.ones(k), (np.arange(k), form.primary)), (k, n))
    eye = sparse.eye_array(k)
    A = sparse.block_array([[form.A, None], [pick, -eye], [-pick, -eye]], format="csr")
    order = np.r_[: cones.zero, m : m + 2 * k, cones.zero : m]
    # A trace of the objective keeps the other entries from running off.
    trace = 1e-8 / form.objective_size
    distance = replace(
        form,
        P=sparse.block_diag([trace * form.P, 0 * eye], format="csr"),
        c=np.r_[trace * form.c, np.ones(k)],
        A=A[order],
        b=np.r_[form.b, primary, -primary][order],
        cones=replace(cones, nonneg=cones.nonneg + 2 * k),
    )
    proposal = clarabel.solve(distance, size=1.0, room=room, dual_room=0.0, changes={}, tol=tol, poll=poll)
    return proposal.x[:n] if proposal.usable else None


def without_objective(form: StandardForm) -> StandardForm:
    return replace(form, P=sparse.csr_array(form.P.shape), c=np.zeros(len(form.c)), offset=0.0)


def with_primary_pinned(form: StandardForm, primary: Array) -> StandardForm:
    """With equalities that give the primary variables these values. No number of the form is rounded."""
    count = len(primary)
    pick = sparse.csr_array((np.ones(count), (np.arange(count), form.primary)), (count, len(form.c)))
    return replace(
        form,
        A=sparse.vstack([pick, form.A], format="csr"),
        b=np.r_[primary, form.b],
        cones=replace(form.cones, zero=form.cones.zero + count),
        row_units=np.r_[np.ones(count), form.row_units],
    )


def least_shortfall(form: StandardForm) -> StandardForm:
    """minimise t ≥ −1, where every cone is widened by t. If that is positive, nothing is feasible."""
    zero = form.cones.zero
    size = len(form.c) + 1
    cones: Cones = replace(form.cones, zero=0, nonneg=form.cones.nonneg + 2 * zero + 1)
    A = sparse.vstack([sparse.csr_array((1, size - 1)), -form.A[:zero], form.A])
    return StandardForm(
        P=sparse.csr_array((size, size)),
        c=np.eye(1, size, size - 1)[0],
        offset=0.0,
        A=sparse.hstack([A, sparse.csr_array(-cones.centre[:, None])], format="csr"),
        b=np.r_[1, -form.b[:zero], form.b],
        cones=cones,
        primary=np.array([size - 1]),
        units=np.ones(size),
        row_units=np.ones(len(cones.centre)),
    )


def descent_without_end(form: StandardForm) -> StandardForm:
    """Find a direction that stays in the cones, has no curvature, and lowers the objective by 1."""
    curved = form.P[np.flatnonzero(form.P.diagonal())]
    A = sparse.vstack([sparse.csr_array(form.c[None]), curved, form.A], format="csr")
    b = -np.eye(1, A.shape[0])[0]
    cones = replace(form.cones, zero=form.cones.zero + 1 + curved.shape[0])
    return replace(without_objective(form), A=A, b=b, cones=cones, row_units=np.ones(len(b))).equilibrated()
