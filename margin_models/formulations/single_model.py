"""A model that is solved as one problem: its cvxpy text, and the certifier of that text."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import cvxpy as cp

from ..certificate.assessment import Certifier
from ..certificate.classifier_proof import ClassifierProof
from ..certificate.prover import Prover
from ..errors import InputError
from ..linalg.arrays import Array, dense
from ..problem.features import Features
from ..problem.kernel_matrix import factor_of
from ..problem.regularisation import Regularisation
from ..utils.limits import dense_excess
from .classifier_reduction import ClassifierReduction
from .design import DualForm, Formulation, claim_parameters, set_lambda
from .model import Constraints, Model
from .parametrisation import AsWeights

# cvxpy and a solver hold about this many copies of a dense matrix between them, indices included.
_CVXPY_COPIES = 12
# The cached properties that make up a model's cvxpy problem.
_TEXT = ("written", "classifier_reading", "parametrisation", "kernel_and_factor")


def cvxpy_kernel_excess(rows: int) -> str | None:
    """Why a kernel matrix is too large for a cvxpy problem; None if it fits."""
    return dense_excess("Through cvxpy, the kernel matrix", rows, rows, _CVXPY_COPIES)


@dataclass(frozen=True, eq=False, repr=False)
class SingleModel(Model):
    """Every model but a `BinaryReduction`, whose parts are these."""

    @abstractmethod
    def subject_to(self, constraints: Constraints) -> "SingleModel": ...

    def with_the_same_text(self, **changes: Any) -> Self:
        """A copy that shares the cvxpy problem, since a user's function need not write the same one twice.

        It does not share the reduction, which holds for the values that the parameters had then.
        """
        twin = replace(self, **changes)
        vars(twin).update({name: vars(self)[name] for name in _TEXT if name in vars(self)})
        return twin

    @property
    def problem(self) -> cp.Problem:
        return self.written.problem

    @cached_property
    def written(self) -> Formulation:
        formulation = self.write()
        if not self.is_conic:
            claim_parameters(formulation.problem)
        set_lambda(formulation.problem, self.regularisation.lam)
        return formulation

    @abstractmethod
    def write(self) -> Formulation:
        """A fresh copy of the cvxpy problem, with λ not yet set. Only `written` runs a user's function."""

    @property
    def dual(self) -> DualForm | None:
        """How to read it, if it is a user's dual."""
        return None

    @property
    def remarks(self) -> str:
        """What its user should know of how it was read."""
        return ""

    def certifier(self, features: Features, regularisation: Regularisation) -> Certifier:
        reduce = partial(self.reduction.at, regularisation.lam)
        return ClassifierProof(
            reduce,
            self._reported,
            parametrisation=self.parametrisation,
            b_is_a_multiplier=self.dual is not None,
        )

    def prover_at(self, regularisation: Regularisation) -> Prover | None:
        return self.reduction.at(regularisation.lam).prover

    @property
    def variables_to_report(self) -> dict[str, cp.Variable]:
        """Those that were given a name."""
        return {
            variable.name(): variable
            for variable in self.reduction.with_classifier.variables()
            if variable.name() != f"{cp.settings.VAR_PREFIX}{variable.id}"
        }

    @property
    def unit_norm(self) -> bool:
        """Whether it maximises the margin under ‖w‖ ≤ 1."""
        return False

    def _reported(self, minimum: float) -> float:
        return float(minimum)

    def centred_intercept(self, u: Array, b: Any) -> Any:
        """The caller's b, as a candidate must give it."""
        return b

    @cached_property
    def reduction(self) -> ClassifierReduction:
        return ClassifierReduction(self.written, self.parametrisation, self.data, self.dual)

    @cached_property
    def parametrisation(self) -> AsWeights:
        return self._parametrisation()

    @abstractmethod
    def _parametrisation(self) -> AsWeights: ...

    @cached_property
    def kernel_and_factor(self) -> tuple[Array, Array]:
        if excess := cvxpy_kernel_excess(len(self.data.y)):
            advice = " solver='native' does not need it." if self.loss else ""
            raise InputError(excess + advice)
        if self.linear:
            return dense(self.data.X @ self.data.X.T), self.data.X
        K = self.kernel_matrix()
        return K, factor_of(K, self.defect)
