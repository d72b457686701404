"""The classifier that we hand to a formula: w and b, and the scores and margins that they give the rows."""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array, Matrix, scale_rows
from .design import Formulation
from .exact_atoms import admit_semidefinite_matrices


@dataclass(frozen=True, eq=False)
class Scorer:
    """With two classes, y is ±1. A joint model of k classes has a row of w and an entry of b for each."""

    X: Matrix
    y: Array
    intercept: bool
    classes: int = 0  # k, in a joint model

    @cached_property
    def w(self) -> cp.Variable:
        return cp.Variable((*self._shape_of_b, self.X.shape[1]), name="w")

    @cached_property
    def b(self) -> cp.Expression:
        if self.intercept:
            return cp.Variable(self._shape_of_b, name="b")
        return cp.Constant(np.zeros(self._shape_of_b))

    @cached_property
    def scores(self) -> cp.Expression:
        if not self.classes:
            return (_product(self.X, self.w) + self.b).set_label("scores")
        intercepts = np.ones((len(self.y), 1)) @ cp.reshape(self.b, (1, self.classes), order="C")
        return (_product(self.X, self.w.T) + intercepts).set_label("scores")

    @cached_property
    def margins(self) -> cp.Expression:
        """In a joint model, each row's own score less each other's, in the order of the classes."""
        if not self.classes:
            return (_product(scale_rows(self.y, self.X), self.w) + self.y * self.b).set_label("margins")
        others = np.arange(self.classes - 1)
        rivals = others + (others >= self.y[:, None])
        rows, own = (
            np.broadcast_to(each[:, None], rivals.shape) for each in (np.arange(len(self.y)), self.y)
        )
        return (self.scores[rows, own] - self.scores[rows, rivals]).set_label("margins")

    @property
    def _shape_of_b(self) -> tuple[int, ...]:
        return (self.classes,) if self.classes else ()

    def formulation(self, name: str, returned: object) -> Formulation:
        """What a formula returned, as a problem whose classifier is this one."""
        problem = _as_problem(name, returned)
        variables = problem.variables()
        for variable in variables:
            if variable.name() in ("w", "b") and variable is not self.w and variable is not self.b:
                raise InputError(
                    f"{name} makes a variable {variable.name()} of its own, but its `margins` and `scores` "
                    f"are those of the w and b that we make. Add the argument {variable.name()} instead."
                )
        if not any(variable is self.w for variable in variables):
            raise InputError(f"{name} does not depend on w, so it defines no classifier.")
        admit_semidefinite_matrices(problem)
        return Formulation(problem, self.w, self.b)


def _product(X: Matrix, w: cp.Expression) -> cp.Expression:
    """X @ w. The conjugate changes no entry, but hides from cvxpy the bounds that it gets wrong.

    `solvers/inferred_bounds.py` describes that bug. A sparse X would avoid it too, but is slower to reduce.
    """
    return cp.conj(X @ w)


def _as_problem(name: str, returned: object) -> cp.Problem:
    if isinstance(returned, cp.Problem):
        return returned
    if isinstance(returned, cp.Minimize | cp.Maximize):
        return cp.Problem(returned)
    if not isinstance(returned, cp.Expression):
        raise InputError(
            f"{name} is a formula, so it must return a cvxpy.Problem or an expression to minimise, "
            f"not {type(returned).__name__}."
        )
    if returned.size != 1:
        raise InputError(f"{name} returns {returned.size:,} values, and only one can be minimised. Sum them.")
    return cp.Problem(cp.Minimize(returned))
