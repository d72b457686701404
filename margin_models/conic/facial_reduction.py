"""Constraints that leave no room for a proof, and the problems that are left without them.

Each bound needs a point strictly inside its cones, and some ordinary problems have none. With a radius of 0,
the bound on ‖w‖ costs nothing, so its multiplier must be exactly 0: such rows are *idle*. With a limit of 0,
|a·w| ≤ 0 can only hold as an equality: such rows are *tight*. Finding both is facial reduction
(Borwein and Wolkowicz, 1981).

Nothing here needs to be right. Dropping rows can only lower a minimum, and making equalities of them can only
raise it, so the bounds hold whichever rows are chosen. The one exception is a pair of opposite rows, as in
l ≤ a·x ≤ u with l = u. They become one equality for both bounds, so they are compared exactly.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix, with_entries
from ..problem.features import Poll
from .auxiliary_programs import steps_inside
from .program import Proposal, StandardForm
from .rays import widest_ray

# Each level of atoms that nothing pays for takes one round.
_MOST_ROUNDS = 12
# Many write 1e20 for no bound. Such a limit must also be far beyond the row's own entries.
_NO_BOUND = 9e19
_FAR = 1e10


@dataclass(frozen=True, eq=False)
class Faces:
    whole: StandardForm
    idle: Array  # a mask of rows
    forcing: Array  # multipliers whose rows sum to 0 ≤ 0, which makes those rows tight
    pairs: Array  # two rows of indices: inequalities that stand for equalities, and their opposites
    directions: tuple[Array, ...] = ()  # along which x leads into idle rows at no cost

    @classmethod
    def evident_in(cls, form: StandardForm, earlier: "Faces | None" = None) -> "Faces":
        """Those rows are idle which one variable can satisfy alone and for free, or which have none.

        So are those whose limit stands for infinity. `earlier` is what was evident at the last λ.
        """
        if earlier is not None and _differ_only_in_costs(form, earlier.whole):
            return replace(earlier, whole=form)
        costless = _costless_variables(form)
        cones = form.cones
        idle = _is_inequality(form) & (np.diff(form.A.indptr) == 0) & (form.b >= 0) | _is_far(form)
        loose = np.zeros(len(costless), bool)
        if len(costless):
            facets, fixed = cones.inner
            effects = form.A[:, costless].T
            touches = with_entries(effects, np.ones(effects.nnz))
            losses = effects @ facets.T
            against_rising = with_entries(losses, 1.0 * (losses.data > 0))
            against_falling = with_entries(losses, 1.0 * (losses.data < 0))
            for _ in range(_MOST_ROUNDS):
                one_way = (against_rising @ ~idle == 0) | (against_falling @ ~idle == 0)
                free = one_way & (touches @ (fixed & ~idle) == 0)
                if np.array_equal(free, loose):
                    break
                loose = free
                idle |= cones.whole(loose @ touches > 0)
        return cls(form, idle, np.zeros(len(idle)), pairs=np.zeros((2, 0), int))

    def searched(self, poll: Poll) -> "Faces | None":
        """With the next that a linear program finds; None if there are no more."""
        poll()
        if not self.pairs.size and (pairs := _opposite_rows(self.whole, ~self.idle)).size:
            return replace(self, pairs=pairs)
        form, rows = self._relaxed
        if not self.forcing.any() and (forcing := _forcing_multipliers(form)).any():
            return replace(self, forcing=np.bincount(rows, forcing, len(self.idle)))
        faces = self
        for _ in range(_MOST_ROUNDS):
            poll()
            form, rows = faces._relaxed
            if not (direction := _free_direction(form)).any():
                break
            idle = faces.idle.copy()
            idle[rows] = form.cones.whole(form.cones.inner[0] @ (form.A @ direction) < -0.5)
            faces = replace(faces, idle=idle, directions=(*faces.directions, direction))
        return None if faces is self else faces

    @cached_property
    def tight(self) -> Array:
        cones = self.whole.cones
        tight = cones.whole(self.forcing * cones.centre > 0) if self.forcing.any() else self.forcing > 0
        tight[self.pairs] = False
        return tight

    @property
    def tight_inequalities(self) -> Array:
        """A mask of the rows of `restricted`: those equalities that were linear inequalities."""
        return _is_inequality(self.whole)[self._restricted[1]] & self.tight[self._restricted[1]]

    @cached_property
    def _relaxed(self) -> tuple[StandardForm, Array]:
        return self._with_rows(~self.idle, np.zeros_like(self.idle))

    def _with_rows(self, kept: Array, equalities: Array) -> tuple[StandardForm, Array]:
        kept = kept.copy()
        equalities = equalities.copy()
        equalities[self.pairs[0]] = True
        kept[self.pairs[1]] = False
        return self.whole.with_rows(kept, equalities)

    @cached_property
    def _inner(self) -> tuple[StandardForm, Array]:
        return self._with_rows(~self.idle, self.tight) if self.tight.any() else self._relaxed

    @cached_property
    def inner(self) -> StandardForm:
        """For solvers: without the idle rows, and with the tight ones as equalities."""
        return self._in_good_units(self._inner[0])

    def _in_good_units(self, form: StandardForm) -> StandardForm:
        """The multipliers of tight rows may be very large, which leaves no digits to lose to bad scaling."""
        return form.balanced() if self.tight.any() else form

    @cached_property
    def _restricted(self) -> tuple[StandardForm, Array]:
        return self._with_rows(np.ones_like(self.idle), self.tight)

    @property
    def restricted(self) -> StandardForm:
        """For upper bounds: with the tight rows as equalities."""
        return self._restricted[0]

    @cached_property
    def relaxed(self) -> StandardForm:
        """For lower bounds: without the idle rows."""
        return self._in_good_units(self._relaxed[0])

    def relaxed_point(self, point: Proposal) -> Proposal:
        form, rows = self._relaxed
        z = point.z.copy()
        z[self.pairs[0]] -= z[self.pairs[1]]
        return replace(point, z=z[rows]).rescaled(form, self.relaxed)

    def lifted(self, proposal: Proposal, poll: Poll) -> Proposal:
        """An answer to the inner problem, as one to the whole."""
        proposal = proposal.rescaled(self.inner, self._inner[0])
        x = proposal.x
        z = np.zeros(len(self.idle))
        z[self._inner[1]] = proposal.z
        if proposal.usable:
            x = self.inside_idle_rows(x, poll)
        if proposal.usable and self.tight.any():
            z += self._shortfall(z) * self.forcing
        z[self.pairs] = np.maximum([z[self.pairs[0]], -z[self.pairs[0]]], 0)
        return replace(proposal, x=x, z=z)

    def inside_idle_rows(self, x: Array, poll: Poll) -> Array:
        """x, moved at no cost until it satisfies them."""
        if not (self.idle.any() and (moves := self._free_moves()).nnz):
            return x
        moved = self.whole.cones.whole(abs(self.whole.A @ moves).sum(axis=1) > 0)
        moved &= self.idle & ~_is_far(self.whole)
        if not moved.any():
            return x
        return steps_inside(self.whole.with_rows(moved, np.zeros_like(moved))[0], x, moves, poll)

    def _free_moves(self) -> Matrix:
        """As columns: the directions, and each costless variable that is in idle rows alone."""
        form = self.whole
        size = len(self.whole.c)
        in_rows = np.bincount(form.A.indices, minlength=size)
        in_kept_rows = np.bincount(self.inner.A.indices, minlength=size)
        loose = _costless_variables(form)
        loose = loose[(in_rows[loose] > 0) & (in_kept_rows[loose] == 0)]
        directions = sparse.csc_array(np.reshape(self.directions, (-1, size)).T)
        return sparse.hstack([sparse.eye_array(size, format="csc")[:, loose], directions], format="csc")

    def _shortfall(self, z: Array) -> float:
        """How much of `forcing` brings the tight rows' multipliers back inside their cones, at no cost."""
        cones = self.whole.cones
        heads = cones.starts[self.tight[cones.starts]]
        tails = np.sqrt(np.add.reduceat(np.where(cones.centre == 0, z, 0) ** 2, cones.starts))
        wanted = tails[self.tight[cones.starts]] - z[heads] + 1e-7 * (np.abs(z).max() or 1)
        return float((wanted / self.forcing[heads]).max())


def _is_inequality(form: StandardForm) -> Array:
    mask = np.zeros(len(form.b), bool)
    mask[form.cones.zero : form.cones.zero + form.cones.nonneg] = True
    return mask


def _is_far(form: StandardForm) -> Array:
    return _is_inequality(form) & (form.b >= np.maximum(_NO_BOUND * form.row_units, _FAR))


def _opposite_rows(form: StandardForm, among: Array) -> Array:
    """Pairs of inequalities whose sum is exactly 0 ≤ 0. No row is in two of them."""
    rows = np.flatnonzero(among & _is_inequality(form))
    M = sparse.hstack([form.A[rows], sparse.csr_array(form.b[rows, None])], format="csr").sorted_indices()
    prints = M @ np.random.default_rng(0).normal(size=M.shape[1])
    _, first, second = np.intersect1d(np.maximum(prints, 0), np.maximum(-prints, 0), return_indices=True)
    are_opposite = (prints[first] > 0) & (abs(M[first] + M[second]).sum(axis=1) == 0)
    return rows[np.array([first, second])[:, are_opposite]]


def _costless_variables(form: StandardForm) -> Array:
    """Those that are not in the objective, and are not primary."""
    is_costless = (form.P.diagonal() == 0) & (form.c == 0)
    is_costless[form.primary] = False
    return np.flatnonzero(is_costless)


def _differ_only_in_costs(form: StandardForm, other: StandardForm) -> bool:
    """And in none that is 0 in one of them."""
    has_the_constraints = form.has_the_matrix_of(other) and np.array_equal(form.b, other.b)
    return has_the_constraints and np.array_equal(_costless_variables(form), _costless_variables(other))


def _free_direction(form: StandardForm) -> Array:
    """One that costs nothing, leaves the primary variables alone, and leads into as many cones as it can."""
    direction = np.zeros(len(form.c))
    # Variables that share their curvature may cancel it.
    is_free = (form.P.diagonal() == 0) | (np.diff(form.P.indptr) > 1)
    is_free[form.primary] = False
    free = np.flatnonzero(is_free)
    if len(free) and len(form.b):
        facets, fixed = form.cones.inner
        effects = -form.A[:, free]
        unchanged = sparse.vstack(
            [effects[fixed], form.P[free][:, free], sparse.csr_array(form.c[None, free])]
        )
        direction[free] = widest_ray(unchanged, (facets @ effects)[~fixed])
    return direction


def _forcing_multipliers(form: StandardForm) -> Array:
    """z with Aᵀz = 0 and bᵀz = 0, which is positive on as many inequalities and norms as it can be."""
    given_units = form.row_units
    form = form.balanced()
    zero, nonneg, heads, *_ = form.cones.starts_by_kind
    rows = np.r_[zero, nonneg, heads]
    z = np.zeros(len(form.b))
    signed = sparse.eye_array(len(rows), format="csr")[len(zero) :]
    z[rows] = widest_ray(sparse.vstack([form.A[rows].T, sparse.csr_array(form.b[None, rows])]), signed)
    return z * (form.row_units / given_units)
