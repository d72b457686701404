"""A formulation together with its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp

from ..errors import InputError
from ..linalg.arrays import Array, Matrix, dense_if_small
from ..problem.features import LinearFeatures
from ..problem.kernel_features import KernelFeatures
from ..problem.kernel_matrix import Defect
from ..problem.kernels import Kernel, Linear
from ..problem.labels import places_of
from ..problem.losses import Loss
from ..problem.penalty_sum import PenaltySum
from ..problem.regularisation import Regularisation
from ..problem.training_set import TrainingSet
from .notation import displayed

Constraints = Callable[[dict[str, cp.Variable]], Iterable[cp.Constraint] | cp.Constraint]
# Sparse data this small is solved as dense, which needs no compiled code.
_SMALL_ENTRIES = 1e6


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
    # Like `loss`, it plays no part in a user's own formulation.
    penalty: PenaltySum = field(default_factory=PenaltySum, kw_only=True)
    multiclass: str | None = field(default=None, kw_only=True)  # None for two classes
    build_seconds: float = field(default=0.0, kw_only=True)

    @property
    @abstractmethod
    def problem(self) -> cp.Problem:
        """The plain cvxpy problem, in the units of your data. It is built on first use."""

    @property
    def variables(self) -> dict[str, cp.Variable]:
        """The cvxpy variables of `problem` by name, such as "w" and "b"."""
        return dict(self.problem.var_dict)

    @abstractmethod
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

    @property
    def given_params(self) -> dict[str, Any] | None:
        """The `params` of a user's own formulation."""
        return None

    @property
    def sign(self) -> int:
        """−1 where the reported objective is maximised."""
        return -1 if isinstance(self.problem.objective, cp.Maximize) else 1

    def on(self, data: TrainingSet, defect: Defect, regularisation: Regularisation) -> Self:
        """The same formulation on other rows."""
        return replace(self, data=data, defect=defect, regularisation=regularisation, build_seconds=0.0)

    def with_labels(self, labels: Array) -> Self:
        """With its many classes in another order."""
        y = places_of(self.data.labels, labels.tolist())[self.data.y]
        return replace(self, data=replace(self.data, y=y, labels=labels))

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

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        n, d = self.data.X.shape
        lam = "" if self.regularisation.absent else f", λ = {self.regularisation.lam:g}"
        return f"<{self.name} on {n} × {d}, {self.kernel}{lam}>"

    def typeset(self) -> str | None:
        """Its mathematics as LaTeX. None where a user's function writes any of it."""
        return None

    def _repr_latex_(self) -> str | None:
        problem = self.typeset()
        return problem and displayed(problem, self.regularisation, self.data.intercept, self.multiclass)
