"""Which variables are 0 at the optimum of a cone program, from the end of its central path.

No gap can tell: under a strong ridge on w, w = 0 is within any `tol` of the optimum, and is not optimal.
But the central path ends at an optimum and its multipliers. If they are strictly complementary, a variable
that is 0 there falls in proportion to the gap, and any other settles, however small it is (El-Bakry, Tapia
and Zhang, 1994). Every test here is of a ratio, so no units come into it.

This only chooses a point. Its bounds are then proven as any other's are.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..linalg.arrays import EPS, Array
from ..problem.features import Poll
from ..results.solver_status import SolverStatus
from . import clarabel, ipm_proposals
from .program import Proposal, StandardForm

# The relative gap to which the path is followed. Much further on, w is lost in rounding.
_AIM = 1e-11
_LEAST_DEPTH = 1e-9  # for a method that stalls
# Where the optimum is 0 no relative gap closes, and the gap is to fall to this share of the first.
_FALL = 1e-14
# The end is compared with the points whose gaps are from this to that many times its own.
_STRETCH = (1e3, 1e8)
# Just past the threshold of a norm penalty, w falls as the root of the gap. This power lies between.
_LEAST_RATE = 0.75
# An entry that is this far below the others is their rounding.
_BESIDE_THE_OTHERS = 1e-8
# A multiplier that keeps less than this share over the stretch is on its way to 0.
_SETTLED = 0.5
# If w is held by a force that vanishes with it, the rest miss their balance by far more than this share.
# Less may be a small multiplier that has yet to settle.
_BALANCED = 1e-2
# Two ends of paths are equally good if they differ by no more than this many times the gap.
_TIED = 10


@dataclass(frozen=True, eq=False)
class PathPoint:
    proposal: Proposal
    gap: float
    objective: float


@dataclass(frozen=True, eq=False)
class PathEnd:
    form: StandardForm
    last: PathPoint
    earlier: list[PathPoint]  # those of the stretch, in order
    may_be_zero: bool  # the optimal value

    @property
    def doubt(self) -> float:
        """A point is as good as the end if its objective is greater by no more than this."""
        return _TIED * max(self.last.gap, _AIM * abs(self.last.objective))

    def vanishing(self, measure: Callable[[Proposal], Array]) -> Array:
        """For each entry of a measure, whether it falls with the gap."""
        expected = [
            np.abs(measure(point.proposal)) * (self.last.gap / point.gap) ** _LEAST_RATE
            for point in self.earlier
        ]
        most = np.max(expected, axis=0)
        return np.abs(measure(self.last.proposal)) <= most + _BESIDE_THE_OTHERS * most.max()

    def is_rounding(self, columns: Array) -> bool:
        """Under a ridge, w is a sum of forces. On symmetric data they cancel all along the path."""
        proposal = self.last.proposal
        curvatures = self.form.P.diagonal()[columns]
        sums = curvatures * np.abs(proposal.x[columns])
        return bool(curvatures.all() and np.all(sums <= 16 * EPS * self._forces(proposal.z)[columns]))

    def is_stationary_at_zero(self, columns: Array, as_one: bool) -> bool:
        """Whether the multipliers that last will balance once these variables are 0, as optimality asks.

        ‖w‖₁² and Σ |w|^1.1 have no kink, though their cones have. They hold w by forces that vanish with it,
        and so are left out here. `as_one` measures each of the variables against the greatest force on any.
        """
        form = self.form
        cones = form.cones
        before, after = (
            np.maximum.reduceat(np.abs(point.proposal.z), cones.starts)
            for point in (self.earlier[-1], self.last)
        )
        z = self.last.proposal.z * np.repeat(after >= _SETTLED * before, cones.sizes)
        is_zero = self.vanishing(lambda proposal: proposal.x) & (form.P.diagonal() > 0)
        is_zero[columns] = True
        residuals = form.P @ (self.last.proposal.x * ~is_zero) + form.c + form.A.T @ z
        forces = self._forces(z)
        if as_one:
            forces = (forces / form.units)[columns].max() * form.units
        allowed = _BALANCED * (forces + _BESIDE_THE_OTHERS * forces[columns].max())
        return bool(np.all((np.abs(residuals) <= allowed)[is_zero]))

    def _forces(self, z: Array) -> Array:
        """On each variable, the sum of their sizes."""
        return abs(self.form.A).T @ np.abs(z) + np.abs(self.form.c)


def end_of_path(form: StandardForm, may_be_zero: bool, poll: Poll) -> PathEnd | None:
    """None if the path cannot be followed far enough. `may_be_zero` is said of the optimal value.

    It starts cold, so the end depends on the problem alone.
    """
    if not (points := _path(form, may_be_zero, poll)):
        return None
    last = points[-1]
    nearest, furthest = (times * last.gap for times in _STRETCH)
    earlier = [point for point in points if nearest <= point.gap <= furthest]
    return PathEnd(form, last, earlier, may_be_zero) if earlier else None


def optimum_with(end: PathEnd, primary: Array, poll: Poll) -> Proposal | None:
    """A point with exactly these primary variables, if there is one that is as good as the end."""
    form = end.form
    last = end.last
    if end.may_be_zero and not (form.b.any() or primary.any()):
        # With no constants, as in the ν-SVM, every variable can be 0.
        return replace(last.proposal, x=np.zeros(len(form.c)))
    x = _best_with(form, primary, end.may_be_zero, poll)
    return None if x is None or form.value(x) > last.objective + end.doubt else replace(last.proposal, x=x)


def _best_with(form: StandardForm, primary: Array, may_be_zero: bool, poll: Poll) -> Array | None:
    rest, x, free = form.with_primary_fixed(primary)
    if len(free) == 0:
        return x
    # A constraint of the primary variables alone may leave no inside. It is left to the certificate.
    has_a_variable = form.cones.whole(np.diff(rest.A.indptr) > 0)
    rest = rest.with_rows(has_a_variable, np.zeros_like(has_a_variable))[0]
    if not (points := _path(rest, may_be_zero, poll)):
        return None
    x[free] = points[-1].proposal.x
    return x


def _path(form: StandardForm, may_be_zero: bool, poll: Poll) -> list[PathPoint]:
    """Its points, with ever smaller gaps; none if both methods stall too soon."""
    for follow in (_natively, _by_clarabel):
        points: list[PathPoint] = []
        for point in follow(form, poll):
            points = [*(each for each in points if each.gap > point.gap), point]
            has_vanished = may_be_zero and point.gap <= _FALL * points[0].gap
            if has_vanished or point.gap <= _AIM * abs(point.objective):
                return points
        if points and points[-1].gap <= _LEAST_DEPTH * abs(points[-1].objective):
            return points
    return []


def _natively(form: StandardForm, poll: Poll) -> Iterator[PathPoint]:
    if (method := ipm_proposals.method_for(form)) is None:
        return
    with suppress(np.linalg.LinAlgError):
        for number, iterate in enumerate(method.iterates(_AIM / 10)):
            poll()
            x, z = method.answer(iterate.point)
            proposal = Proposal(SolverStatus.OPTIMAL, x, z, number, room=0.0, is_clarabels=False)
            yield PathPoint(proposal, iterate.gap, iterate.objective)


def _by_clarabel(form: StandardForm, poll: Poll) -> Iterator[PathPoint]:
    """It shows no iterates, so it is stopped ever sooner, until the stretch is reached."""
    points: list[PathPoint] = []
    steps = None
    while steps != 0 and not (points and points[-1].gap >= _STRETCH[0] * points[0].gap):
        proposal = clarabel.propose(form, _AIM, 0, None, poll, max_iter=steps)
        if not (proposal.usable and proposal.iterations):
            break
        gap = float(np.abs((form.b - form.A @ proposal.x) @ proposal.z))
        points.append(PathPoint(proposal, gap, form.value(proposal.x)))
        steps = min(proposal.iterations, steps or proposal.iterations) - 1
    return reversed(points)
