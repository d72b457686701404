"""A built-in formulation of two classes with its data. Fenchel's bounds certify it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..certificate.fenchel import Fenchel
from ..linalg.arrays import Array, scale_rows
from ..problem.features import Features
from ..problem.losses import LOSSES, Loss
from ..problem.problem import Problem
from ..problem.regularisation import Regularisation, regularisation_of
from .custom.constrained import Constrained
from .design import DesignMatrix, Formulation, Variables, Writer
from .model import Constraints
from .notation import latex
from .parametrisation import AsKernelCoefficients, AsLinearCoefficients, AsWeights
from .single_model import SingleModel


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
class BuiltIn(SingleModel):
    factory: Factory
    hard_by_default: bool  # a λ would make it the hinge
    loss: Loss = field(kw_only=True)

    @property
    def is_conic(self) -> bool:
        return False

    @property
    def unit_norm(self) -> bool:
        return self.factory.unit_norm

    @property
    def solves_for(self) -> Variables:
        with_kernel = self.factory.variables is Variables.W and not self.linear
        return Variables.COEFFICIENTS if with_kernel else self.factory.variables

    def subject_to(self, constraints: Constraints) -> Constrained:
        return Constrained.of(self, constraints)

    def typeset(self) -> str:
        return latex(self.name, self.loss, self.penalty, self.data.weights, linear=self.linear, joint=False)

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

    def _parametrisation(self) -> AsWeights:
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
