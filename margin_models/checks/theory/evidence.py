"""The data that the claims are tested on, with the solves that they share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...formulations import Model
from ...formulations.factories import hard_margin, separability, soft_margin
from ...linalg.arrays import Array, Matrix
from ...results.check import DoesNotApply
from ...results.hyperplane import Hyperplane
from ...results.result import Result, Status
from ...solving.solve import solve

_ROUNDING = 1e-12


def sharp(model: Model) -> Result:
    """As exact an answer as can be had. An uncertified one is no evidence for or against a claim."""
    result = solve(model, "native", tol=1e-10)
    if result.certified or (result.gap is not None and result.gap <= 1e-6):
        return result
    result = solve(model)
    if not result.certified:
        raise DoesNotApply(f"It cannot be decided: {model.name} is {result.status}. {result.message}")
    return result


def radius(result: Result) -> float:
    """The furthest that w can be from the optimum: the objective exceeds its least by ‖w − w*‖² or more."""
    assert result.gap is not None and result.objective is not None  # noqa: PT018
    return math.sqrt(max(result.gap, _ROUNDING) * result.objective)


@dataclass(frozen=True, eq=False)
class Evidence:
    X: Matrix
    y: Array  # ±1
    weights: Array

    def model(self, factory: Callable[..., Model], **options: Any) -> Model:
        return factory(self.X, self.y, sample_weight=self.weights, **options)

    def take(self, rows: Array) -> "Evidence":
        return Evidence(self.X[rows], self.y[rows], self.weights[rows])

    def sample(self, most: int) -> "Evidence":
        """About this many rows at most, with both classes."""
        stride = math.ceil(len(self.y) / max(most, 2))
        return self.take(np.concatenate([np.flatnonzero(self.y == side)[::stride] for side in (-1, 1)]))

    def margins(self, result: Result) -> Array:
        return self.y * result.decision_function(self.X)

    def hyperplane(self, result: Result) -> Hyperplane:
        if (plane := Hyperplane.of(result, self.X, self.y)) is None:
            raise DoesNotApply(f"{result.formulation} gives w = 0, which is no hyperplane.")
        return plane

    @cached_property
    def separation(self) -> Result:
        return sharp(self.model(separability))

    @property
    def separable(self) -> bool:
        return self.separation.status == Status.OPTIMAL

    @cached_property
    def hard(self) -> Result:
        if not self.separable:
            raise DoesNotApply(
                "The classes are not linearly separable, so there is no maximum-margin hyperplane."
            )
        return sharp(self.model(hard_margin))

    @property
    def svm(self) -> Callable[..., Model]:
        """The hard margin where it exists, and otherwise the hinge at λ = 1."""
        return hard_margin if self.separable else soft_margin
