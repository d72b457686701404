"""A formulation together with its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import cvxpy as cp
import numpy as np

from ..errors import InputError
from ..gram import spectrum
from ..kernels import Kernel, Linear
from ..numerics.arrays import Matrix, dense, scale_rows
from ..plumbing.limits import require_dense_fits
from ..spaces import LinearSpace, Space
from ..strength import HARD, Strength
from ..structure import Structure
from ..training import TrainingSet
from .program import Cone, Formulation, Program, Rows, Text, Unknown, set_lambda

Constraints = Callable[[dict[str, cp.Variable]], Iterable[cp.Constraint] | cp.Constraint]
# cvxpy and a solver hold about this many copies of a dense matrix between them, indices included.
CVXPY_COPIES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """What a factory returns. Solve it with `solve`, or take its cvxpy `problem` and do as you like."""

    name: str
    data: TrainingSet
    strength: Strength
    build_seconds: float = field(default=0.0, kw_only=True)

    @property
    def problem(self) -> cp.Problem:
        """The problem as written, in the caller's units. It is built on first use."""
        return self._own.problem

    @property
    def variables(self) -> dict[str, cp.Variable]:
        return dict(self.problem.var_dict)

    def subject_to(self, constraints: Constraints) -> "Model":
        """This model with more constraints: `model.subject_to(lambda v: [v["w"] >= 0])`.

        The function gets the variables by name. The built-in certificate knows nothing of the new
        constraints, so answers are `uncertified`, and only cvxpy solvers take the model.
        """
        if not callable(constraints):
            raise InputError("subject_to takes a function of the variables, such as lambda v: [v['w'] >= 0].")
        model = Constrained(self.name, self.data, self.strength, self, constraints)
        if not model.problem.is_dcp():
            raise InputError("the new constraints do not follow cvxpy's rules for convex problems (DCP).")
        return model

    @property
    def structure(self) -> Structure | None:
        return None

    @property
    def kernel(self) -> Kernel:
        return Linear()

    @property
    def loss_name(self) -> str | None:
        return None

    @property
    def cone(self) -> Cone:
        return Cone.QUADRATIC if self.problem.is_qp() else Cone.GENERAL

    @abstractmethod
    def write(self) -> Formulation:
        """A fresh copy of the cvxpy problem, with λ not yet set."""

    def space(self, memory: float) -> Space:
        return LinearSpace(self.data.X)

    def along_a_path(self) -> Self:
        """This model as it is when λ is given."""
        if self.strength is HARD:
            raise InputError(f"{self.name} with the hard margin has no λ, so it has no path. Use solve.")
        return self

    @cached_property
    def _own(self) -> Formulation:
        formulation = self.write()
        set_lambda(formulation.problem, self.strength.lam)
        return formulation

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_own"}

    def __repr__(self) -> str:
        n, d = self.data.X.shape
        lam = "" if self.strength is HARD else f", λ = {self.strength.lam:g}"
        return f"<{self.name} on {n} × {d}, {self.kernel}{lam}>"


@dataclass(frozen=True, eq=False, repr=False)
class BuiltIn(Model):
    known: Structure
    text: Text
    unknown: Unknown
    given_lambda: Callable[[], "BuiltIn"] | None = None  # set where the hard margin is only a default

    @property
    def structure(self) -> Structure:
        return self.known

    @property
    def kernel(self) -> Kernel:
        return self.known.kernel

    @property
    def loss_name(self) -> str:
        return self.known.loss.name

    @property
    def cone(self) -> Cone:
        return self.text.cone

    def space(self, memory: float) -> Space:
        return self.known.space(memory)

    def along_a_path(self) -> "BuiltIn":
        return self.given_lambda() if self.given_lambda else super().along_a_path()

    def write(self) -> Program:
        data, n = self.data, len(self.data.y)
        matrix: Matrix = data.X
        root = None
        if self.unknown is Unknown.COEFFICIENTS or not self.known.linear:
            advice = "solver='native' does not need it."
            require_dense_fits("the kernel matrix of this cvxpy problem", n, n, advice, CVXPY_COPIES)
            K = dense(data.X @ data.X.T) if self.known.linear else self.known.kernel_matrix()
            factor = data.X if self.known.linear else _factor(K)
            matrix, root = (K, factor.T) if self.unknown is Unknown.COEFFICIENTS else (factor, None)
        rows = Rows(scale_rows(data.y, matrix), data.y, data.weights, data.intercept, self.unknown, root)
        return self.text.write(rows, self.known.loss)


def _factor(K: Matrix) -> Matrix:
    """F with K = FFᵀ. cvxpy's own `quad_form` rejects most valid kernel matrices for their rounding."""
    values, vectors = spectrum(K)
    return vectors * np.sqrt(values)


@dataclass(frozen=True, eq=False, repr=False)
class Constrained(Model):
    base: Model
    constraints: Constraints

    @property
    def kernel(self) -> Kernel:
        return self.base.kernel

    @property
    def loss_name(self) -> str | None:
        return self.base.loss_name

    def space(self, memory: float) -> Space:
        return super().space(memory) if isinstance(self.kernel, Linear) else self.base.space(memory)

    def along_a_path(self) -> "Constrained":
        base = self.base.along_a_path()
        return replace(self, base=base, strength=base.strength)

    def write(self) -> Formulation:
        written = self.base.write()
        if written.w is None:
            raise InputError("a constrained dual defines no classifier. Constrain `representer` instead.")
        variables = dict(written.problem.var_dict)
        try:
            extra = self.constraints(variables)
        except KeyError as error:
            raise InputError(f"{self.name} has no variable {error}. It has {', '.join(variables)}.") from None
        extra = [extra] if isinstance(extra, cp.Constraint) else list(extra)
        problem = cp.Problem(written.problem.objective, [*written.problem.constraints, *extra])
        return Formulation(problem, written.w, written.b)
