"""The exact answer of a quadratic dual, once the rounds have found which multipliers and weights are free."""

from typing import Any, NamedTuple

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array
from ...linalg.newton_systems import System
from ...problem.features import LinearFeatures
from ...problem.risk import Risk
from ..monitor import Monitor
from .moreau_envelope import envelope_of
from .newton import Subproblem
from .primal_dual import State

_REFINEMENTS = 4
# A weight with no curvature from the penalty gets this share of the risk's.
_LEAST_RIDGE = 1e-13


class _Face(NamedTuple):
    """The weights that may move, in units that give the penalty about the curvature of ½‖w‖²."""

    columns: Any
    scales: Array | float
    curvature: Array | float  # the penalty's
    residual: Array  # minus the gradient
    part: LinearFeatures | None  # the free rows on those columns; None with a kernel
    system: System


def crossover(problem: Subproblem, risk: Risk, state: State, monitor: Monitor) -> Candidate:
    """Solve the optimality conditions exactly, supposing that the multipliers at their bounds stay there.

    Weights at a kink stay there too. The free rows may outnumber the features, so this refines the
    regularised system to convergence, which makes the least change to the multipliers.
    """
    if not risk.loss.has_quadratic_dual or problem.penalty.groups:  # The conditions are not linear.
        return state.candidate
    point = state.point
    rows = np.flatnonzero(state.free(risk.upper_bound))
    residual, residual_b = problem.residual(point, state.alpha)
    if len(rows) == 0 and problem.penalty.is_ridge:
        return Candidate(point.u + residual, point.b, state.alpha)
    if len(rows) == 0 or not (problem.penalty.is_ridge or point.u.any()):
        return state.candidate

    alpha = state.alpha.copy()
    y = problem.y[rows]
    diagonal_shift = risk.diagonal_shift[rows]
    steepness = envelope_of(risk.take(rows), alpha[rows], 1e3 * state.sigma).steepness
    face = _face(problem, point.u, residual, rows, steepness, monitor)
    residual = face.residual
    shortfall = 1 - point.margins[rows] - diagonal_shift * alpha[rows]
    u = np.zeros_like(point.u)
    b = 0.0

    def combine(values: Array) -> Array:
        return face.part.combine(values * y) if face.part else np.bincount(rows, values * y, len(alpha))

    def scores(d: Array) -> Array:
        return face.part.scores(d) if face.part else problem.features.scores(d)[rows]

    for _ in range(_REFINEMENTS):
        push = steepness * shortfall
        d, d_b = face.system(residual + combine(push), residual_b + float(push @ y))
        moved = y * (scores(d) + d_b)
        change = steepness * (shortfall - moved)
        u[face.columns] += face.scales * d
        b += d_b
        alpha[rows] += change
        shortfall = shortfall - moved - diagonal_shift * change
        residual = residual + combine(change) - face.curvature * d
        residual_b += float(change @ y)
    return Candidate(point.u + u, point.b + b, alpha)


def _face(
    problem: Subproblem, u: Array, residual: Array, rows: Array, steepness: Array, monitor: Monitor
) -> _Face:
    features = problem.features
    penalty = problem.penalty
    if penalty.is_ridge:
        part = features.take(rows) if isinstance(features, LinearFeatures) else None
        system = features.newton_system(rows, steepness, problem.intercept, monitor.poll)
        return _Face(slice(None), 1.0, 1.0, residual, part, system)
    assert isinstance(features, LinearFeatures)
    kinks = penalty.kinks(u.shape)[1]
    columns = np.flatnonzero((u != 0) | (kinks.heights == 0))
    curvature = penalty.smooth_derivatives(u)[1][columns]
    squares = features.column_squares[columns]
    scales = 1 / np.sqrt(
        curvature + _LEAST_RIDGE * steepness.max() * squares.min(where=squares > 0, initial=squares.max())
    )
    part = features.take(rows).take_columns(columns).scaled(scales)
    system = part.newton_system(np.arange(len(rows)), steepness, problem.intercept, monitor.poll)
    residual = scales * (residual - kinks.gradient(u))[columns]
    return _Face(columns, scales, curvature * scales**2, residual, part, system)
