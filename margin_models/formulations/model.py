"""A formulation together with its data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import cvxpy as cp
import numpy as np

from ..certificate.assessment import Certifier
from ..certificate.conic_proof import Conic
from ..certificate.fenchel import Fenchel
from ..errors import InputError
from ..linalg.arrays import Array, Matrix, dense, dense_if_small, scale_rows
from ..problem.features import Features, LinearFeatures
from ..problem.kernel_features import KernelFeatures
from ..problem.kernel_matrix import Defect, factor_of
from ..problem.kernels import Kernel, Linear
from ..problem.labels import places_of
from ..problem.losses import LOSSES, Loss
from ..problem.penalty_sum import PenaltySum
from ..problem.problem import Problem
from ..problem.regularisation import Regularisation, regularisation_of
from ..problem.training_set import TrainingSet
from ..utils.limits import dense_excess
from .convexity import require_dcp
from .design import DesignMatrix, Formulation, Variables, Writer, claim_parameters, set_lambda
from .dual import UserDual
from .exact_atoms import admit_semidefinite_matrices
from .expressions import Unreadable
from .notation import latex
from .parametrisation import AsKernelCoefficients, AsLinearCoefficients, AsWeights, OnTheFactor
from .reduction import Reduction
from .rotation import require_kernel_machine

Constraints = Callable[[dict[str, cp.Variable]], Iterable[cp.Constraint] | cp.Constraint]
# cvxpy and a solver hold about this many copies of a dense matrix between them, indices included.
_CVXPY_COPIES = 12
# Sparse data this small is solved as dense, which needs no compiled code.
_SMALL_ENTRIES = 1e6
# Past this many rows, an SVM does better to compute only its support vectors' rows of the kernel matrix.
_HELD_FOR_AN_SVM = 2000
_HELD_FOR_AN_SVM_PATH = 4000
# The cached properties that make up a model's cvxpy problem.
_TEXT = ("written", "recognised", "reading", "kernel_and_factor")


def cvxpy_kernel_excess(rows: int) -> str | None:
    """Why a kernel matrix is too large for a cvxpy problem; None if it fits."""
    return dense_excess("Through cvxpy, the kernel matrix", rows, rows, _CVXPY_COPIES)


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """An optimisation problem together with its data.

    A factory such as `soft_margin` makes one, and so does `custom`. Pass it to `solve`, or take its cvxpy
    `problem` and do as you like. It keeps a reference to X, so do not change X while you use it.

    Examples
    --------
    >>> import margin_models as mm
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> model = mm.hard_margin(X, y)
    >>> optimum = model.problem.solve()  # by cvxpy alone, with no certificate
    >>> model.variables["w"].value.round(3)
    array([0.5])
    """

    name: str
    data: TrainingSet
    regularisation: Regularisation
    kernel: Kernel = field(default_factory=Linear, kw_only=True)
    defect: Defect = field(default_factory=Defect, kw_only=True)
    loss: Loss | None = field(default=None, kw_only=True)
    penalty: PenaltySum = field(
        default_factory=PenaltySum, kw_only=True
    )  # like `loss`, unused by a user's own
    multiclass: str | None = field(default=None, kw_only=True)  # None for two classes
    build_seconds: float = field(default=0.0, kw_only=True)

    @property
    def problem(self) -> cp.Problem:
        """The plain cvxpy problem, in the units of your data. It is built on first use."""
        return self.written.problem

    @property
    def variables(self) -> dict[str, cp.Variable]:
        """The cvxpy variables of `problem` by name, such as "w" and "b"."""
        return dict(self.problem.var_dict)

    def subject_to(self, constraints: Constraints) -> "Model":
        """Add constraints to a copy of this model.

        Parameters
        ----------
        constraints : callable
            It gets the dictionary `variables`, and returns a cvxpy constraint or a list of them.

        Returns
        -------
        Model
            It is solved and certified as a formulation of your own is.

        Examples
        --------
        >>> import margin_models as mm
        >>> data = mm.load(builtin="iris", classes=[1, 2])
        >>> model = mm.soft_margin(data, C=1).subject_to(lambda variables: [variables["w"] >= 0])
        >>> bool(mm.solve(model).w.min() >= 0)
        True
        """
        if not callable(constraints):
            raise InputError("subject_to takes a function of the variables, such as lambda v: [v['w'] >= 0].")
        names = ("kernel", "defect", "loss", "penalty", "multiclass")
        shared = {name: getattr(self, name) for name in names}
        model = Constrained(self.name, self.data, self.regularisation, self, constraints, **shared)
        require_dcp(model.problem, self.name)
        model.require_kernel_machine()
        return model

    @property
    def linear(self) -> bool:
        return isinstance(self.kernel, Linear)

    @property
    def l1_ratio(self) -> float | None:
        """As results report it. None where the penalty is not ours."""
        return None if self.loss is None else self.penalty.term.kink

    @property
    def scores_are_log_odds(self) -> bool:
        return self.loss is not None and self.loss.is_likelihood

    @property
    def is_conic(self) -> bool:
        """Whether it is certified from its cvxpy text, having no dual of ours."""
        return True

    def on(self, data: TrainingSet, defect: Defect, regularisation: Regularisation) -> Self:
        """The same formulation on other rows."""
        return replace(self, data=data, defect=defect, regularisation=regularisation, build_seconds=0.0)

    def with_labels(self, labels: Array) -> Self:
        """With its many classes in another order."""
        y = places_of(self.data.labels, labels.tolist())[self.data.y]
        return replace(self, data=replace(self.data, y=y, labels=labels))

    def with_the_same_text(self, **changes: Any) -> Self:
        """A copy that shares the cvxpy problem, since a user's function need not write the same one twice.

        It does not share the reduction, which holds for the values that the parameters had then.
        """
        twin = replace(self, **changes)
        vars(twin).update({name: vars(self)[name] for name in _TEXT if name in vars(self)})
        return twin

    @abstractmethod
    def write(self) -> Formulation:
        """A fresh copy of the cvxpy problem, with λ not yet set. Only `written` runs a user's function."""

    @property
    def dual(self) -> UserDual | None:
        """How to read it, if it is a user's dual."""
        return None

    @property
    def remarks(self) -> str:
        """What its user should know of how it was read."""
        return ""

    @property
    def given_params(self) -> dict[str, Any] | None:
        return None

    def certifier(self, features: Features, regularisation: Regularisation) -> Certifier:
        reduce = partial(self.reduction.at, regularisation.lam)
        return Conic(reduce, self.reading, self._reported, b_is_a_multiplier=self.dual is not None)

    def _reported(self, minimum: float) -> float:
        return float(minimum)

    @property
    def sign(self) -> int:
        """−1 where the reported objective is maximised."""
        return -1 if isinstance(self.problem.objective, cp.Maximize) else 1

    def centred_intercept(self, u: Array, b: Any) -> Any:
        """The caller's b, as a candidate must give it."""
        return b

    @cached_property
    def reduction(self) -> Reduction:
        return Reduction(self.written, self.reading, self.data, self.dual)

    @cached_property
    def reading(self) -> AsWeights:
        return self._reading()

    @abstractmethod
    def _reading(self) -> AsWeights: ...

    @cached_property
    def kernel_and_factor(self) -> tuple[Array, Array]:
        if excess := cvxpy_kernel_excess(len(self.data.y)):
            advice = " solver='native' does not need it." if self.loss else ""
            raise InputError(excess + advice)
        if self.linear:
            return dense(self.data.X @ self.data.X.T), self.data.X
        K = self.kernel_matrix()
        return K, factor_of(K, self.defect)

    def along_a_path(self) -> Self:
        """This model as it is when λ is given."""
        if self.regularisation.absent:
            raise InputError(f"{self.name} with the hard margin has no λ, so it has no path. Use solve.")
        return self

    @cached_property
    def linear_features(self) -> LinearFeatures:
        return LinearFeatures.of(
            dense_if_small(self.data.X, _SMALL_ENTRIES), self.data.intercept, self.data.uncertainty
        )

    @property
    def support_points(self) -> Matrix:
        return self.kernel.support_points(self.data.X, self.data.own_columns)

    def kernel_features(self, compiled: bool = False) -> KernelFeatures:
        operator = self.kernel.operator(self.data.X, self.support_points)
        if compiled:
            operator = operator.compiled()
        rounding = operator.rounding + self.kernel.sensitivity(self.data.uncertainty)
        return KernelFeatures(replace(operator, rounding=rounding), self.defect)

    def kernel_matrix(self) -> Matrix:
        return self.kernel_features().held().K

    def holds_its_kernel(self, memory: float, for_a_path: bool = False) -> bool:
        """Whether the whole matrix is worth keeping, and fits well within `memory` bytes."""
        if self.is_conic:  # Its cvxpy problem has the factor, and nothing reads its features.
            return False
        size = 8 * len(self.data.y) ** 2
        if self.loss is not None and self.loss.has_quadratic_dual:
            most_rows = _HELD_FOR_AN_SVM_PATH if for_a_path else _HELD_FOR_AN_SVM
            return len(self.data.y) <= most_rows and size <= memory / 4
        return size <= memory / 2

    def features(self, memory: float, for_a_path: bool = False, compiled: bool = False) -> Features:
        if self.linear:
            return self.linear_features
        features = self.kernel_features(compiled)
        return features.held() if self.holds_its_kernel(memory, for_a_path) else features

    @cached_property
    def written(self) -> Formulation:
        formulation = self.write()
        if not self.is_conic:
            claim_parameters(formulation.problem)
        set_lambda(formulation.problem, self.regularisation.lam)
        return formulation

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        n, d = self.data.X.shape
        lam = "" if self.regularisation.absent else f", λ = {self.regularisation.lam:g}"
        return f"<{self.name} on {n} × {d}, {self.kernel}{lam}>"

    def typeset(self) -> str | None:
        """Its mathematics as LaTeX. None where a user's function writes any of it."""
        if self.loss is None:
            return None
        joint = self.multiclass == "joint"
        weighted = bool(np.any(self.data.weights != 1))
        return latex(self.name, self.loss, self.penalty, linear=self.linear, joint=joint, weighted=weighted)

    def _repr_latex_(self) -> str | None:
        if (problem := self.typeset()) is None:
            return None
        parts = [problem]
        if not self.regularisation.absent:
            parts.append(rf"\lambda = {self.regularisation.lam:g}")
        if not self.data.intercept:
            parts.append("b = 0")
        if self.multiclass not in (None, "joint"):
            parts.append(rf"\text{{for each part of {self.multiclass}}}")
        return "$$" + r", \quad ".join(parts) + "$$"


@dataclass(frozen=True)
class Factory:
    """A row of the table of built-in formulations."""

    text: Writer
    variables: Variables
    default_loss: str
    arguments: tuple[str, ...] = ()
    takes_loss: Callable[[Loss], bool] | None = None  # None: the user has no choice
    weighs_penalty: bool = False  # λ multiplies the penalty, and not the loss
    unit_norm: bool = False
    any_separator: bool = False
    multiclass: tuple[str, ...] = ("ovo", "ovr")  # the ways that it takes many classes, the default first


@dataclass(frozen=True, eq=False, repr=False)
class BuiltIn(Model):
    factory: Factory
    hard_by_default: bool  # a λ would make it the hinge
    loss: Loss = field(kw_only=True)

    @property
    def is_conic(self) -> bool:
        return False

    @property
    def solves_for(self) -> Variables:
        with_kernel = self.factory.variables is Variables.W and not self.linear
        return Variables.COEFFICIENTS if with_kernel else self.factory.variables

    def core(self, features: Features, regularisation: Regularisation) -> Problem:
        return Problem(features, self.loss, self.penalty, self.data, regularisation)

    def certifier(self, features: Features, regularisation: Regularisation) -> Fenchel:
        factory = self.factory
        return Fenchel(
            self.core(features, regularisation), self.kernel, factory.unit_norm, factory.any_separator
        )

    def along_a_path(self) -> "BuiltIn":
        if self.hard_by_default:
            return replace(
                self, loss=LOSSES["hinge"], regularisation=regularisation_of(False), hard_by_default=False
            )
        return super().along_a_path()

    @property
    def sign(self) -> int:
        return 1

    def centred_intercept(self, u: Array, b: float) -> float:
        return self.linear_features.offset(u, b, 1) if self.linear else b

    def _reading(self) -> AsWeights:
        if not self.linear:
            return AsKernelCoefficients(*self.kernel_and_factor)
        return AsLinearCoefficients(self.data.X) if self.solves_for is Variables.COEFFICIENTS else AsWeights()

    def write(self) -> Formulation:
        data = self.data
        if self.solves_for is Variables.COEFFICIENTS:
            matrix, factor = self.kernel_and_factor
            to_w = factor.T
        else:
            matrix = data.X if self.linear else self.kernel_and_factor[1]
            to_w = None
        design = DesignMatrix(
            scale_rows(data.y, matrix), data.y, data.weights, data.intercept, self.solves_for, to_w
        )
        return self.factory.text(design, self.loss, self.penalty)


@dataclass(frozen=True, eq=False, repr=False)
class Constrained(Model):
    base: Model
    constraints: Constraints

    @property
    def unit_norm(self) -> bool:
        if isinstance(self.base, Constrained):
            return self.base.unit_norm
        return isinstance(self.base, BuiltIn) and self.base.factory.unit_norm

    @property
    def sign(self) -> int:
        return 1 if self.unit_norm else super().sign

    @property
    def dual(self) -> UserDual | None:
        return self.base.dual

    @property
    def given_params(self) -> dict[str, Any] | None:
        return self.base.given_params

    @property
    def remarks(self) -> str:
        return self.base.remarks

    @property
    def scores_are_log_odds(self) -> bool:
        return self.base.scores_are_log_odds

    def typeset(self) -> None:
        return None

    def require_kernel_machine(self) -> None:
        """The added constraints see no rows, so they are the same on any factor."""
        if isinstance(self.reading, OnTheFactor):
            added = self.problem.constraints[len(self.base.problem.constraints) :]
            alone = replace(self.written, problem=cp.Problem(cp.Minimize(0), added))
            require_kernel_machine(self.name, alone, self.reading.F, rewrite=lambda F: alone)

    def _reported(self, minimum: float) -> float:
        """`max_margin` reports 1/t². The bounds on t have room enough for this rounding."""
        if not self.unit_norm:
            return float(minimum)
        return 1 / minimum**2 if minimum < -1e-150 else math.inf

    def on(self, data: TrainingSet, defect: Defect, regularisation: Regularisation) -> Self:
        base = self.base.on(data, defect, regularisation)
        return replace(super().on(data, defect, regularisation), base=base)

    def _reading(self) -> AsWeights:
        return self.base.reading

    def along_a_path(self) -> "Constrained":
        base = self.base.along_a_path()
        changes: Any = {"base": base, "regularisation": base.regularisation, "loss": base.loss}
        return replace(self, **changes) if self.regularisation.absent else self.with_the_same_text(**changes)

    def write(self) -> Formulation:
        if self.base.is_conic:
            return self._added_to(self.base.written)
        written = self.base.write()
        claim_parameters(written.problem)
        return self._added_to(written)

    def _added_to(self, written: Formulation) -> Formulation:
        if written.w is None:
            raise InputError("a constrained dual defines no classifier. Constrain `representer` instead.")
        variables = dict(written.problem.var_dict)
        try:
            extra = self.constraints(variables)
        except KeyError as error:
            raise InputError(f"{self.name} has no variable {error}. It has {', '.join(variables)}.") from None
        extra = [extra] if isinstance(extra, cp.Constraint) else list(extra)
        if not all(isinstance(constraint, cp.Constraint) for constraint in extra):
            raise InputError("the function of subject_to must return cvxpy constraints.")
        problem = cp.Problem(written.problem.objective, [*written.problem.constraints, *extra])
        admit_semidefinite_matrices(problem)
        if self.dual and problem.is_dcp():
            try:
                self.dual.curvature(problem)
            except Unreadable as cause:
                raise InputError(f"with these constraints, {self.name} has no w = Σ αyx: {cause}.") from None
        return Formulation(problem, written.w, written.b)
