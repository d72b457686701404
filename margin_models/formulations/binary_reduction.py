"""Many classes as several problems of two: one against one, or one against the rest."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array
from ..problem.kernels import Kernel, Linear, Precomputed
from ..problem.training_set import TrainingSet, columns_at
from ..utils import limits
from .design import set_lambda
from .model import Constraints, Model
from .single_model import SingleModel


def count_parts(classes: int, multiclass: str | None) -> int:
    """How many problems a model of so many classes is solved as. Past the limit, it raises."""
    if classes <= 2 or multiclass not in ("ovo", "ovr"):
        return 1
    count = math.comb(classes, 2) if multiclass == "ovo" else classes
    if count > limits.PARTS:
        way_round = "Merge the rare classes"
        if classes <= limits.PARTS:
            way_round = "Set multiclass to ovr, which has one for each class, or merge the rare classes"
        raise InputError(
            f"{classes:,} classes make {count:,} problems of two classes with multiclass {multiclass}, "
            f"past the limit of {limits.PARTS:,}. {way_round}."
        )
    return count


def weights_excess(parts: int, rows: int, features: int, kernel: Kernel) -> str | None:
    """Why the classifier, which has a row of weights for each part, is too large; None if it fits."""
    if parts == 1:
        return None
    width = features if isinstance(kernel, Linear) else rows
    return limits.dense_excess("A classifier with a row of weights for each part", parts, width)


@dataclass(frozen=True, eq=False, repr=False)
class BinaryReduction(Model):
    """Each part is `template` on its own rows.

    Built-in ones are made one at a time, so that X is held only once. Those that a user's function writes are
    kept, since it need not write the same one twice.
    """

    template: SingleModel

    @classmethod
    def of(cls, template: SingleModel, data: TrainingSet, multiclass: str) -> "BinaryReduction":
        count = count_parts(len(data.labels), multiclass)
        rows, features = data.X.shape
        if excess := weights_excess(count, rows, features, template.kernel):
            raise InputError(excess)
        shared = {
            name: getattr(template, name) for name in ("kernel", "defect", "loss", "penalty", "build_seconds")
        }
        return cls(template.name, data, template.regularisation, template, multiclass=multiclass, **shared)

    @cached_property
    def sides(self) -> list[tuple[int | None, int]]:
        """Each part's negative class (None for the rest) and positive class, in scikit-learn's order."""
        classes = range(len(self.data.labels))
        if self.multiclass == "ovo":
            return list(itertools.combinations(classes, 2))
        return [(None, k) for k in classes]

    @cached_property
    def members(self) -> list[Array]:
        """The rows of each class."""
        y = self.data.y
        return np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y))[:-1])

    def rows(self, number: int) -> Array:
        """Those of a part, among the rows of positive weight."""
        negative, positive = self.sides[number]
        if negative is None:
            return np.arange(len(self.data.y))
        return np.sort(np.concatenate([self.members[negative], self.members[positive]]))

    def given_rows(self, number: int) -> Array:
        """The caller's numbers for the rows that a part's own numbers count."""
        return np.arange(self.data.n_given) if self.multiclass == "ovr" else self.data.kept[self.rows(number)]

    def part(self, number: int) -> SingleModel:
        return self.written_parts[number] if self.is_conic else self._new_part(number)

    @cached_property
    def written_parts(self) -> list[SingleModel]:
        return [self._new_part(number) for number in range(len(self.sides))]

    def _with_parts(self, parts: list[SingleModel]) -> "BinaryReduction":
        whole = BinaryReduction.of(parts[0], self.data, str(self.multiclass))
        vars(whole)["written_parts"] = parts
        return whole

    def _new_part(self, number: int) -> SingleModel:
        negative, positive = self.sides[number]
        data = self.data
        defect = self.defect
        if negative is None:
            labels = np.array([f"not {data.labels[positive]}", data.labels.tolist()[positive]], dtype=object)
            two_classes = replace(data, y=np.where(data.y == positive, 1.0, -1.0), labels=labels)
        else:
            rows = self.rows(number)
            X = data.X[rows]
            if isinstance(self.kernel, Precomputed):
                X = X[:, data.own_columns[rows]]
            y = np.where(data.y[rows] == positive, 1.0, -1.0)
            two_classes = replace(
                data,
                X=X,
                y=y,
                weights=data.weights[rows],
                kept=np.arange(len(y)),
                n_given=len(y),
                kernel_columns=None,
                labels=data.labels[[negative, positive]],
                columns=columns_at(data.columns, rows),
            )
            defect = replace(defect, shift=np.broadcast_to(defect.shift, len(data.y))[rows])
        return self.template.on(two_classes, defect, self.regularisation)

    @property
    def is_conic(self) -> bool:
        return self.template.is_conic

    @property
    def scores_are_log_odds(self) -> bool:
        return self.template.scores_are_log_odds

    def typeset(self) -> str | None:
        return self.template.typeset()

    def along_a_path(self) -> "BinaryReduction":
        if self.is_conic:
            return self._with_parts([part.along_a_path() for part in self.written_parts])
        return BinaryReduction.of(self.template.along_a_path(), self.data, str(self.multiclass))

    def subject_to(self, constraints: Constraints) -> "BinaryReduction":
        return self._with_parts(
            [self.part(number).subject_to(constraints) for number in range(len(self.sides))]
        )

    @cached_property
    def problem(self) -> cp.Problem:
        """The sum of the parts, whose variables have the same names."""
        problems = [self.part(number).problem for number in range(len(self.sides))]
        objective = type(problems[0].objective)(sum(problem.objective.expr for problem in problems))
        whole = cp.Problem(objective, [each for problem in problems for each in problem.constraints])
        set_lambda(whole, self.regularisation.lam)
        return whole


def first_part(model: Model) -> SingleModel:
    """The parts all have one form, so this speaks for them. A model that is not in parts is its own."""
    if isinstance(model, BinaryReduction):
        return model.part(0)
    assert isinstance(model, SingleModel)
    return model
