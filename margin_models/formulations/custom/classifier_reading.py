"""Which classifier a user's function of X and y defines. It is stated, or read on exact evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp

from ...errors import InputError
from ...linalg.arrays import Array, Matrix
from ...utils.memory import collector_paused
from ..design import Formulation
from ..exact_atoms import admit_semidefinite_matrices
from ..expressions import Unreadable
from ..scorer import Scorer
from .affine_coefficients import Coefficients
from .dual import UserDual
from .intercept import InterceptReader
from .row_matching import RowMatcher

_FORMULA = "def f(w, margins, C): return cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - margins))"
_HOW_TO_STATE_IT = (
    f"Write it as a formula in `margins` or `scores`, such as `{_FORMULA}`. "
    "Or return mm.Formulation(problem, w, b), with the w and b for which a new row x scores x·w + b. "
    "Each may be an expression, and b may be 0."
)


@dataclass(frozen=True, eq=False)
class ClassifierReading:
    formulation: Formulation  # with its w and b; in a dual, w is α
    in_coefficients: bool = False  # its scores are K @ w + b
    dual: UserDual | None = None
    note: str = ""
    scorer: Scorer | None = None  # a formula's


@dataclass(frozen=True, eq=False)
class _Candidate:
    """One thing that w may mean: the scores are rows @ w + b."""

    problem: cp.Problem
    w: cp.Expression
    rows: Matrix
    y: Array
    in_coefficients: bool

    @cached_property
    def matcher(self) -> RowMatcher:
        return RowMatcher(Coefficients(self.problem, cp.vec(self.w, order="F")), self.rows, self.y)


@collector_paused()
def read_classifier(
    name: str, written: object, X: Matrix, y: Array, K: Callable[[], Array] | None
) -> ClassifierReading:
    """X is what the function was given, and so is K, if it takes one."""
    written = Formulation(written) if isinstance(written, cp.Problem) else written
    if not isinstance(written, Formulation):
        raise InputError(f"{name} must return a cvxpy.Problem or a Formulation, not {written!r}.")
    admit_semidefinite_matrices(written.problem)
    if not written.problem.is_dcp():  # That is the fault to report, and it leaves nothing to read.
        return ClassifierReading(written)
    named = written.problem.var_dict
    w = named.get("w") if written.w is None else written.w
    if w is None and "alpha" in named and named["alpha"].size == len(y):
        return _as_a_dual(name, written, UserDual(named["alpha"], y, X, K))
    if not isinstance(w, cp.Expression) or w.size not in (X.shape[1], len(y) if K else None):
        raise InputError(
            f"{name} must give w, with one entry for each of the {X.shape[1]} features: name that variable "
            f"'w'. A dual has a variable 'alpha', with one entry for each row. {_HOW_TO_STATE_IT}"
        )
    b = written.b if written.b is None or isinstance(written.b, cp.Expression) else cp.Constant(written.b)
    if b is not None and b.size != 1:
        raise InputError(f"{name} must have one scalar intercept. {_HOW_TO_STATE_IT}")
    try:
        return _as_a_primal(replace(written, b=b), _meaning_of(w, written.problem, X, y, K))
    except Unreadable as cause:
        raise InputError(f"the classifier of {name} cannot be read: {cause}. {_HOW_TO_STATE_IT}") from None


def _meaning_of(
    w: cp.Expression, problem: cp.Problem, X: Matrix, y: Array, K: Callable[[], Array] | None
) -> _Candidate:
    """Where its shape leaves a choice, the rows that it is multiplied by decide."""
    is_matrix = max(w.shape, default=1) < w.size
    may_be_coefficients = w.size == len(y) and (K is not None or X.shape[1] == len(y))

    def candidates() -> Iterator[_Candidate]:
        for flat in (w, cp.vec(w, order="C")) if is_matrix else (w,):
            if may_be_coefficients and K:
                yield _Candidate(problem, flat, K(), y, in_coefficients=True)
            if w.size == X.shape[1]:
                yield _Candidate(problem, flat, X, y, in_coefficients=False)
            if may_be_coefficients and not K:  # The function may have made the kernel matrix itself.
                yield _Candidate(problem, flat, X @ X.T, y, in_coefficients=True)

    if may_be_coefficients or is_matrix:
        for candidate in candidates():
            if candidate.matcher.meets_every_row:
                return candidate
    if may_be_coefficients and K:
        raise Unreadable(
            "its weights multiply the rows of neither K nor X as they were given. "
            "Add nothing to K in the scores K @ c + b; cp.quad_form accepts it as it is"
        )
    if is_matrix:
        raise Unreadable("its w is a matrix, and the order of its entries is not seen. Give it as a vector")
    return _Candidate(problem, w, X, y, in_coefficients=False)


def _as_a_primal(written: Formulation, meaning: _Candidate) -> ClassifierReading:
    stated = b = written.b
    if stated is None:
        if not meaning.w.is_affine():
            raise Unreadable("its w is not affine in the variables")
        b = InterceptReader(meaning.matcher).intercept()
    elif isinstance(stated, cp.Variable) and meaning.w.is_affine():
        # An expression says what its author means, but a bare variable may only be the one that was called b.
        b = _as_the_scores_hold(stated, InterceptReader(meaning.matcher))
    note = (
        "The intercept is what the formulation adds to its scores, which is not quite the b that it returns."
    )
    is_as_stated = stated is None or b is stated
    formulation = replace(written, w=meaning.w, b=b)
    return ClassifierReading(formulation, meaning.in_coefficients, note="" if is_as_stated else note)


def _as_the_scores_hold(stated: cp.Variable, scores: InterceptReader) -> cp.Expression:
    try:
        b = scores.intercept()
    except Unreadable:
        return scores.multiple_of(stated)
    return b if b is not None and any(variable is stated for variable in b.variables()) else stated


def _as_a_dual(name: str, written: Formulation, dual: UserDual) -> ClassifierReading:
    if written.b is not None:
        raise InputError(f"{name} is a dual, whose b is a multiplier. Return its problem alone.")
    try:
        dual.curvature(written.problem)
    except Unreadable as cause:
        raise InputError(
            f"{name} has alpha and no w, so it is taken for a dual with w = Σ αyx, but {cause}. "
            "A dual maximises cp.sum(alpha) - cp.quad_form(cp.multiply(alpha, y), K) / 2, with an argument "
            "K, under bounds on alpha and y @ alpha == 0. "
            "If this is a primal whose scores are K @ c + b, return mm.Formulation(problem, c, b). "
            f"For any other dual, write its primal as a formula, such as `{_FORMULA}`."
        ) from None
    return ClassifierReading(replace(written, w=dual.alpha), in_coefficients=True, dual=dual)
