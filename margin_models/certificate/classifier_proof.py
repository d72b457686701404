"""The conic certificate of a formulation, whose claim includes the classifier (w, b)."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from ..conic.auxiliary_programs import completed, nearest_feasible
from ..conic.program import Proposal
from ..linalg.arrays import Array, Intercept
from ..problem.features import Poll
from .assessment import Assessment, Candidate, Solution
from .conic_proof import Conic, ReducedProblem
from .prover import Prover

# The effect of a kernel matrix's rounding is charged for to first order, which holds only while it is small.
# Up to this share of the objective, the next order is covered ten times over by the factor below.
_FIRST_ORDER = 1e-3
_NEXT_ORDER = 1.01
_TOO_SINGULAR = (
    "The kernel matrix is so nearly singular that its rounding changes the objective. "
    "A stronger penalty or a narrower kernel would help."
)
# The room that a search can afford shrinks with the optimum. Near an optimum of 0 it holds no residual.
_LEAST_ROOM = 1e-11
# The primary variables that stand for a classifier are computed from it, as by a kernel's factor.
_ROUNDING_OF_COLUMNS = 1e-10
_ANOTHER_B = "The formulation gives these weights another b than the one that came with them."
_NO_INTERCEPT = "Its b is NaN or infinite at the answer."


class Parametrised(Protocol):
    """How a formulation's own variables stand for a classifier."""

    def entries(self, u: Array, b: Intercept) -> Array: ...

    def norm(self, u: Array) -> float: ...

    def with_true_scores(self, u: Array, b: Intercept) -> Array | None: ...

    def norm_doubt(self, u: Array) -> float: ...

    def stray(self, u: Array) -> float: ...

    def excludes(self, u: Array) -> bool: ...

    def is_one_to_one(self) -> bool: ...


class ReducedFormulation(ReducedProblem, Protocol):
    """A formulation at one λ."""

    @property
    def finds_b_afterwards(self) -> bool: ...

    @property
    def note(self) -> str: ...

    def columns(self, entries: Array) -> Array: ...

    def classifier(self, x: Array, z: Array, given_b: Intercept | None = None) -> tuple[Array, Intercept]: ...

    def chosen_b(self, u: Array, b: Intercept) -> Any: ...

    def scores(self, u: Array) -> Array: ...

    def with_b(self, x: Array, b: Intercept) -> Array: ...

    def shifted(self, solution: Solution, change: Intercept) -> Solution: ...


@dataclass(eq=False)
class ClassifierProof(Conic):
    reduce: Callable[[], ReducedFormulation]
    _: KW_ONLY
    parametrisation: Parametrised
    b_is_a_multiplier: bool = False

    @cached_property
    def reduced(self) -> ReducedFormulation:
        return cast(ReducedFormulation, super().reduced)

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        assessment = super().assess(candidate, tol, poll)
        if np.isfinite(assessment.b).all():
            return assessment
        self.obstacle = _NO_INTERCEPT
        return replace(assessment, upper=math.nan)  # An assessment with a NaN is not kept.

    def _of_an_answer(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        claimed = self._as_claimed(candidate)
        if not np.isfinite(claimed.b).all():
            return claimed
        prover = self.reduced.prover if tol < 1 else None
        if prover is not None:
            prover.bound_from_below(tol, poll)
        if prover is None or prover.bounding is None:
            # Without its multiplier a dual has no classifier.
            upper = math.nan if self.b_is_a_multiplier else self.reported(claimed.upper)
            return replace(self._with_a_chosen_b(claimed), upper=upper)
        best = self._completed(prover, claimed, tol, poll)
        while best is None and prover.search.look_for_faces(poll):
            best = self._completed(prover, claimed, tol, poll)
        if best is not None:
            return best
        if self.b_is_a_multiplier:
            claimed = replace(claimed, b=self.reduced.classifier(prover.bounding.x, prover.bounding.z)[1])
        upper = self.reported(claimed.upper) if self.improve else math.inf
        is_infeasible = upper == math.inf and self._is_ruled_out(prover, claimed, poll)
        return replace(self._with_a_chosen_b(claimed), upper=upper, is_infeasible=is_infeasible)

    def _is_ruled_out(self, prover: Prover, claimed: Assessment, poll: Poll) -> bool:
        """That Clarabel cannot complete a classifier does not show that nothing can."""
        given, stray = self._columns_of(claimed)
        if stray and self.parametrisation.excludes(claimed.u):
            return True
        if self.reduced.obstacle:  # The standard form is not quite the problem.
            return False
        if claimed.candidate.entries is None and not self.parametrisation.is_one_to_one():
            return False  # Other values of the primary variables stand for it too.
        return prover.rules_out(given, max(stray, _ROUNDING_OF_COLUMNS) * np.abs(given).max(), poll)

    def _columns_of(self, claimed: Assessment) -> tuple[Array, float]:
        """Its values of the primary variables, and the share of it that they do not stand for."""
        if claimed.candidate.entries is not None:
            return self.reduced.columns(claimed.candidate.entries), 0.0
        entries = self.parametrisation.entries(claimed.u, claimed.b)
        return self.reduced.columns(entries), self.parametrisation.stray(claimed.u)

    def _with_a_chosen_b(self, claimed: Assessment) -> Assessment:
        """For an answer that has no proof. Once time has run out, the problem is not reduced for this."""
        if not (self.improve and "reduced" in vars(self)):
            return claimed
        b = self.reduced.chosen_b(claimed.u, claimed.b)
        solution = claimed.solution and self.reduced.shifted(claimed.solution, b - claimed.b)
        return replace(claimed, b=b, solution=solution, note=self.reduced.note)

    def _as_claimed(self, candidate: Candidate) -> Assessment:
        upper = math.inf if candidate.upper is None else candidate.upper
        norm = self.parametrisation.norm(candidate.u)
        return Assessment(candidate, candidate.u, candidate.b, norm, upper, solution=candidate.solution)

    def _unproven(self, prover: Prover, candidate: Candidate, x: Array, point: Proposal) -> Assessment:
        u, b = self.reduced.classifier(x, point.z)
        unproven = super()._unproven(prover, candidate, self.reduced.with_b(x, b), point)
        return replace(unproven, u=u, b=b, norm=self.parametrisation.norm(u), note=self.reduced.note)

    def _completed(self, prover: Prover, claimed: Assessment, tol: float, poll: Poll) -> Assessment | None:
        """The objective of a classifier, with the best values of the formulation's other variables."""
        form = prover.faces.restricted
        candidate = claimed.candidate
        point = prover.bounding
        assert point is not None
        given, stray = self._columns_of(claimed)
        if stray > 10 * tol:
            return None
        room = point.room or tol / 1000

        def bounded(classifier: Array, room: float) -> Assessment | None:
            if (x := completed(form, classifier, room, tol, poll)) is None:
                return None
            x, upper = prover.upper_bound(x, keep_primary=True, poll=poll)
            best = self._proven(prover, candidate, x, upper, point, tol, poll)
            if best is not None and self._contradicts(claimed, best, tol):
                return replace(claimed, upper=math.inf, breach=_ANOTHER_B)
            return best

        best = bounded(given, room)
        if best is None and room < _LEAST_ROOM:
            best = bounded(given, _LEAST_ROOM)
        if best is not None:
            if stray or self.b_is_a_multiplier:
                return replace(best, moved=stray)
            # It stays as it was given, to the last bit.
            is_found = self.improve and (self.reduced.finds_b_afterwards or best.note)
            return replace(best, u=claimed.u, b=best.b if is_found else claimed.b)
        # Far from the optimum the numbers are larger, and so are the residuals that the room must hold.
        for wider in (room, 100 * room, 1e4 * room):
            near = nearest_feasible(form, given, 2 * wider, tol, poll)
            if near is None:
                break
            near = prover.upper_bound(near, poll=poll)[0][form.primary]
            moved = float(np.abs(near - given).max() / (np.abs(near).max() or 1))
            if not self.improve and moved > 10 * tol:
                break
            if (best := bounded(near, wider)) is not None:
                return replace(best, moved=moved)
        return None

    def _contradicts(self, claimed: Assessment, proven: Assessment, tol: float) -> bool:
        """Whether a b that must be kept is not the one that the formulation gives to its w."""
        if self.improve or not self.reduced.finds_b_afterwards or not np.isfinite(proven.b).all():
            return False
        size = max(np.abs(proven.b).max(), np.abs(self.reduced.scores(proven.u)).max())
        return bool(np.abs(proven.b - claimed.b).max() > 10 * tol * size)

    def _proven(
        self,
        prover: Prover,
        candidate: Candidate,
        x: Array,
        upper: float,
        point: Proposal,
        tol: float,
        poll: Poll,
    ) -> Assessment | None:
        if upper == math.inf:
            return None
        u, b = self.reduced.classifier(x, point.z, given_b=None if self.improve else candidate.b)
        on_the_factor = with_true_scores = upper
        if (entries := self.parametrisation.with_true_scores(u, b)) is not None:
            room = point.room or tol / 1000
            with_true_scores = _objective_with(prover, x, self.reduced.columns(entries), room, tol, poll)
        doubt = self.parametrisation.norm_doubt(u)
        weight = _weight_of_the_norm(prover, x, point.z) if doubt else 0.0
        charge = _NEXT_ORDER * doubt * weight
        size = max(abs(on_the_factor - prover.form.offset), weight)
        is_small = charge + abs(with_true_scores - on_the_factor) <= _FIRST_ORDER * size
        upper = max(on_the_factor, with_true_scores)
        bounded = self._bounded(prover, candidate, self.reduced.with_b(x, b), upper, point, charge)
        if bounded is None:
            return None
        follows_the_rule = self.improve or np.array_equal(b, self.reduced.chosen_b(u, b))
        return replace(
            bounded,
            u=u,
            b=b,
            norm=self.parametrisation.norm(u),
            lower=bounded.lower if is_small else None,
            note=self.reduced.note if follows_the_rule else "",
            obstacle="" if is_small else _TOO_SINGULAR,
        )


def _objective_with(prover: Prover, x: Array, columns: Array, room: float, tol: float, poll: Poll) -> float:
    """A bound for a classifier that is very near that of x. The other variables move only if they must.

    An equality on the scores holds only to the rounding of the kernel's factor.
    """
    form = prover.faces.restricted
    x = x.copy()
    x[form.primary] = columns
    _, upper = prover.upper_bound(x, keep_primary=True, poll=poll, roughly=True)
    if upper == math.inf:
        best = completed(form, x[form.primary], room, tol, poll)
        if best is not None:
            _, upper = prover.upper_bound(best, keep_primary=True, poll=poll, roughly=True)
    return upper


def _weight_of_the_norm(prover: Prover, x: Array, z: Array) -> float:
    """To first order, the most that the optimum changes for each share by which ‖w‖² is misjudged.

    At the optimum, the terms that pull the classifier towards 0 balance those that push it out. The norm is
    in the objective or in cones of one kind, so its term is among those that are summed here.
    """
    form = prover.form
    classifier = np.zeros(len(x))
    classifier[form.primary] = x[form.primary]
    first_rows = [starts[0] for starts in form.cones.starts_by_kind if len(starts)]
    by_kind = np.add.reduceat(z * (form.A @ classifier), first_rows) if first_rows else 0
    return float(abs(classifier @ (form.P @ x)) + np.abs(by_kind).sum()) / 2
