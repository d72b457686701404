"""The built-in formulations, in place of SVC and LogisticRegression."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from ..backends import SolverLike
from ..errors import InputError, look_up
from ..formulations import Model
from ..formulations.factories import NEEDS_LINEAR, kernel_dual, logistic, soft_margin
from ..formulations.penalty_options import Columns, PenaltyFactor, PenaltyGroups, by_position
from ..formulations.rows import PENALTY_ADVICE
from ..numerics.arrays import Array
from ..problem.kernels import KernelLike, Linear
from ..problem.training import ClassWeight
from .base import Estimator, read_only
from .support_vectors import support_vectors


@dataclass(eq=False, repr=False)
class _Classifier(Estimator):
    """A built-in formulation.

    An estimator that was pickled before a parameter existed finds its default on the class.
    """

    C: float | None = None
    _: KW_ONLY
    lam: float | None = None
    l1_ratio: float | None = 0.0
    kernel: KernelLike = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    fit_intercept: bool = True
    class_weight: ClassWeight = None
    multiclass: str | None = None
    solver: SolverLike = "auto"
    tol: float = 1e-6
    time_limit: float | None = None
    max_iter: int | None = None
    cache_size: float = 1000.0
    warm_start: bool = False
    # These two are taken so that calls written for scikit-learn run. No fit is random.
    penalty: str = "l2"
    random_state: Any = None
    penalty_factor: PenaltyFactor = None
    penalty_groups: PenaltyGroups = None

    def _model(self, X: Any, y: Array, C: float | None, **options: Any) -> Model:
        raise NotImplementedError

    def _keep(self, model: Model | None) -> None:
        self.support_ = None if model is None else self.result_.support

    def _penalty_options(self, X: Any) -> dict[str, Any]:
        """Those that are set, by position, since scikit-learn's validation drops a data frame's names."""
        given = [name for name in ("penalty_factor", "penalty_groups") if getattr(self, name) is not None]
        if not given:
            return {}
        if not isinstance(self._kernel(), Linear):
            raise InputError(NEEDS_LINEAR.format(given[0]))
        columns = Columns.of(X, self.n_features_in_)
        factors, groups = by_position(self.penalty_factor, self.penalty_groups, columns)
        options = {"penalty_factor": factors, "penalty_groups": groups}
        return {name: options[name] for name in given}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.penalty != "l2":
            raise InputError(f"{PENALTY_ADVICE} For none, set C=inf.")
        C = 1.0 if self.C is None and self.lam is None else self.C

        def build(rows: Any, labels: Array, **options: Any) -> Model:
            return self._model(rows, labels, C, lam=self.lam, **self._penalty_options(X), **options)

        start = getattr(self, "result_", None) if self.warm_start else None
        model = self._fit(build, X, y, sample_weight, memory_mb=self.cache_size, start=start)
        self._keep(model)
        return self


@dataclass(eq=False, repr=False)
class SVMClassifier(_Classifier):
    """A support vector machine, with SVC's attributes. `result_` holds the certified Result.

    Give C (1 by default) or lam = 2C. `loss` is "hinge", "squared_hinge", or "hard", which C=inf means too.
    `kernel` is a name (then gamma, degree and coef0 apply), a kernel such as RBF(0.5), or a function.
    `l1_ratio`, `penalty_factor` and `penalty_groups` are as in `soft_margin`, with a data frame's names.
    """

    _: KW_ONLY
    loss: str = "hinge"
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    def _model(self, X: Any, y: Array, C: float | None, **options: Any) -> Model:
        look_up("decision_function_shape", self.decision_function_shape, {"ovr": None, "ovo": None})
        hard = self.loss == "hard" or math.inf == C
        if not hard and isinstance(options["kernel"], Linear):
            del options["kernel"]
            return soft_margin(X, y, C=C, loss=self.loss, l1_ratio=self.l1_ratio or 0.0, **options)
        if self.l1_ratio:
            raise InputError("l1_ratio needs the linear kernel and a soft margin.")
        for name in ("penalty_factor", "penalty_groups"):
            if name in options:
                raise InputError(f"{name} needs a soft margin.")
        if math.inf == C:
            C = None
        elif hard:
            C = self.C  # Only a C that the user gave is a mistake, and not the default.
        return kernel_dual(X, y, C=C, loss="hard" if hard else self.loss, **options)

    def _keep(self, model: Model | None) -> None:
        found = support_vectors(model, self.result_, self._classifier)
        self.support_ = found.rows.astype(np.int32)
        self.n_support_ = found.counts.astype(np.int32)
        self.support_vectors_ = found.vectors
        self.dual_coef_ = read_only(self._orientation * found.coefficients)

    def decision_function(self, X: Any) -> Array:
        if self._orientation < 0 and self.decision_function_shape == "ovo":
            return -self._classifier.scores(self._rows(X))
        return super().decision_function(X)

    def predict(self, X: Any) -> Array:
        if self._orientation < 0 and not self.break_ties:
            # The votes alone decide, and a tie goes to the first class.
            votes = np.rint(self._classifier.decision_function(self._rows(X)))
            return self.classes_[votes.argmax(axis=1)]
        return super().predict(X)


class LogisticClassifier(_Classifier):
    """Logistic regression, multinomial for many classes. `result_` holds the certified Result.

    Give C (1 by default; inf for no penalty) or lam = 1/(2C).
    The other parameters are those of SVMClassifier.
    """

    _gives_probabilities = True

    def _model(self, X: Any, y: Array, C: float | None, **options: Any) -> Model:
        strength: Any = {"lam": 0} if math.inf == C and self.lam is None else {"C": C}
        return logistic(X, y, l1_ratio=self.l1_ratio or 0.0, **options | strength)

    def predict_proba(self, X: Any) -> Array:
        return self._classifier.predict_proba(self._rows(X))

    def predict_log_proba(self, X: Any) -> Array:
        return self._classifier.log_probabilities(self.decision_function(X))
