"""A smooth loss with a large kernel, as a linear model in a subspace that grows until it holds the answer.

The subspace starts from some of the rows. Its optimum has multipliers c, and the one product Kc both
certifies them and gives the direction Σ cᵢ φ(xᵢ) that the subspace lacks most. Every direction is kept, so
on a quadratic this does no worse than conjugate gradients with Nyström's preconditioner.
"""

import math
from functools import cached_property

import numpy as np

from ...certificate.assessment import Candidate
from ...certificate.fenchel_bounds import feasible
from ...linalg.arrays import Array, longest_row
from ...problem.features import LARGEST_FACTOR
from ...problem.kernel_features import HeldKernel, KernelFeatures
from ...problem.kernel_span import Span
from ...problem.problem import Problem
from ..monitor import Monitor, OutOfBudget
from .newton import Descent, Subproblem

_FIRST_RANK = 64
_MOST_PRODUCTS = 200
_MOST_STEPS = 100
_STILL_FAST = 4  # the factor by which a step with an old factorisation must cut the decrease
_ROUNDING = 1e-24  # a relative decrease that is noise
# A product should cut the gap by this factor, or the subspace needs more rows.
_BRISK = 30
# The work is given up when this many products together have not halved the gap.
_PATIENCE = 8
# Up to this many rows, Newton's method factors the whole matrix sooner.
_FEW_ROWS = 400
# Past this C × K[i, i] the multipliers magnify rounding too much to serve as the classifier.
_STIFFEST = 1e12
# With more curvature than this left outside, on a typical row, the matrix is so near diagonal that SMO wins.
_MOST_LEFT_OVER = 2.0


def suits_a_subspace(problem: Problem) -> bool:
    features = problem.features
    loss = problem.loss
    if not (isinstance(features, KernelFeatures) and loss.smooth):
        return False
    if features.n <= (LARGEST_FACTOR if loss.has_quadratic_dual else _FEW_ROWS):
        return False
    largest = float((problem.data.weights * features.diagonal).max())
    return largest > 0 and problem.regularisation.log_C + math.log(largest) <= math.log(_STIFFEST)


class Subspace:
    """The span is kept, so each value on a path starts from all that the others have found."""

    def __init__(self, kernel: KernelFeatures, memory: float) -> None:
        self.kernel = kernel
        self.w = np.zeros(0)
        self.b = 0.0
        self.alpha = np.zeros(kernel.n)
        # The coordinates are held twice over while they grow.
        self.most_rank = int(min(memory / (20 * kernel.n), kernel.n / 2, LARGEST_FACTOR))

    @cached_property
    def span(self) -> Span:
        return Span(self.kernel)

    def solve(self, problem: Problem, monitor: Monitor) -> None:
        """It leaves the problem unsolved as soon as another method looks better."""
        if self.most_rank < _FIRST_RANK:
            return
        span = self.span
        y = problem.data.y
        rank = self._rank_worth(products=1)
        curvature = problem.data.weights
        gaps = [math.inf]  # With a large C the first ones are far above 1, and their fall is progress too.
        span.reserve(rank)
        try:
            # Small subspaces find the rows that matter, and take Newton's first steps cheaply.
            small_ranks = [] if span.rank else [min(_FIRST_RANK, rank // 4), rank // 2]
            for small in small_ranks:
                span.take_in_rows(small, curvature, monitor.poll)
                curvature = self._minimise(problem, monitor, gap=math.inf)
                if self._suits_smo(problem, curvature, growth=rank / small):
                    return
            for products in range(1, _MOST_PRODUCTS):
                if span.rank < 0.9 * rank:
                    span.take_in_rows(rank, curvature, monitor.poll)
                accuracy = max(min(gaps[-1], 1) / 1000, monitor.tol / 10)
                curvature = self._minimise(problem, monitor, accuracy)
                if self._suits_smo(problem, curvature, growth=1) or monitor.offer(self._candidate(problem)):
                    return
                c = self.alpha * y
                # The squared length of what was missing is twice the gap between the two optima.
                missing = span.take_in_sum(c, self.kernel.scores(c))
                gaps.append(min(gaps[-1], missing / self.alpha.sum()))
                if not gaps[-2] or (len(gaps) > _PATIENCE and gaps[-1] > gaps[-1 - _PATIENCE] / 2):
                    return
                if gaps[-1] > gaps[-2] / _BRISK and self._rank_worth(products) > 1.4 * rank:
                    rank = self._rank_worth(products)
        except OutOfBudget:
            monitor.offer(self._candidate(problem))
            raise

    def _candidate(self, problem: Problem) -> Candidate:
        return Candidate(self.alpha * problem.data.y, self.b, self.alpha)

    def _rank_worth(self, products: int) -> int:
        """The rank whose factorisations cost as much as this many products."""
        kernel = self.kernel
        # One entry of a product, in multiplications. An exponential takes as long as 25.
        entry = 5 if isinstance(kernel, HeldKernel) else 25 + longest_row(kernel.operator.left)
        return min(int(math.sqrt(products * kernel.n * entry / 2)), self.most_rank)

    def _suits_smo(self, problem: Problem, curvature: Array, growth: float) -> bool:
        """`growth` is the factor by which the rank is about to grow."""
        if not problem.loss.has_quadratic_dual:
            return False
        support = np.count_nonzero(curvature)
        if support <= LARGEST_FACTOR:
            return True
        return bool(curvature @ self.span.outside > _MOST_LEFT_OVER * growth * support)

    def _minimise(self, whole: Problem, monitor: Monitor, gap: float) -> Array:
        """Newton's method, which keeps a factor for as long as it converges fast. Returns the curvature."""
        features = self.span.features
        problem = Subproblem(features, whole.labelling, whole.data.intercept)
        start = problem.point(np.pad(self.w, (0, features.size - len(self.w))), self.b)
        descent = Descent(problem, whole.risk, start)
        system = None
        previous = math.inf
        residual = problem.residual(start, descent.alpha)
        for _ in range(_MOST_STEPS):
            monitor.iterate()
            system = system or descent.newton_system(monitor.poll)
            decrease = descent.search(problem.point(*system(*residual)), residual)
            self.w = descent.point.u
            self.b = descent.point.b
            self.alpha = feasible(whole, descent.alpha)
            residual = problem.residual(descent.point, descent.alpha)
            mass = descent.alpha.sum()
            if decrease <= _ROUNDING * mass:
                break
            # The classifier that is offered is made from the multipliers, so it is off by the residual.
            is_settled = decrease <= min(gap, 1e-2) * mass
            if is_settled and descent.curvature @ features.scores(residual[0]) ** 2 <= gap * mass:
                break
            if decrease < previous / _STILL_FAST:
                previous = decrease
            else:
                system = None
                previous = math.inf
        return descent.curvature
