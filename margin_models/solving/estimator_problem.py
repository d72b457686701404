"""The problem that a fitted estimator set out to solve, and how it differs from a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import listing
from ..formulations import Model
from ..formulations.penalty_options import is_from_l1_ratio
from ..problem.kernels import RBF, Linear, Polynomial, Precomputed, as_kernel
from ..results.result import Result

_PLAIN_PENALTY = {"penalty": "an elastic net", "penalty_factor": 1, "penalty_groups": None}
_OF_THE_PENALTY = ("l1_ratio", *_PLAIN_PENALTY)


@dataclass(frozen=True)
class EstimatorProblem(ABC):
    kernel: Any  # ours, or the name of one that we lack
    multiclass: str | None

    @abstractmethod
    def settings(self, model: Model) -> dict[str, Any]:
        """Those that are known, by our names for them. C is infinite where there is no penalty."""

    @abstractmethod
    def likely_causes(self, name: str, model: Model) -> Iterator[str]:
        """Sentences on what else may keep its answer from the model's optimum."""

    def differences(self, model: Model) -> list[str]:
        theirs = self.settings(model) | {"multiclass": self.multiclass}
        ours = _settings_of(model)
        if math.inf in (theirs.get("C"), ours.get("C")):  # Then the kind of penalty is beside the point.
            ours = {key: value for key, value in ours.items() if key not in _OF_THE_PENALTY}
        compared = {key: (theirs[key], meant) for key, meant in ours.items() if key in theirs}
        if type(self.kernel) is type(model.kernel):
            for key, used in vars(self.kernel).items():
                compared[f"the kernel's {key}"] = used, vars(model.kernel)[key]
        else:
            compared["kernel"] = getattr(self.kernel, "name", self.kernel), model.kernel.name
        return [
            f"{key} = {_shown(used)}, not {_shown(meant)}"
            for key, (used, meant) in compared.items()
            if not _same(used, meant)
        ]


def problem_of(fitted: Any, result: Result | None) -> EstimatorProblem:
    """`result` is that of one of our estimators."""
    if result is not None:
        return _OfOurs(result._fitted.kernel, result._fitted.multiclass, result)
    return _OfScikitLearn(_kernel(fitted), _multiclass(fitted), fitted)


def _settings_of(model: Model) -> dict[str, Any]:
    settings: dict[str, Any] = {"multiclass": model.multiclass}
    if model.loss is None:
        return settings | _of_a_function(model.name, model.regularisation.C, model.given_params)
    penalty = model.penalty
    return settings | {
        "loss": model.loss.name,
        "C": model.regularisation.C,
        "l1_ratio": model.l1_ratio,
        "intercept": model.data.intercept,
        "penalty": "an elastic net" if is_from_l1_ratio(penalty) else type(penalty.term).__name__,
        "penalty_factor": 1 if penalty.factors is None else penalty.factors,
        "penalty_groups": list(map(list, penalty.groups)) or None,
    }


def _of_a_function(name: str, C: float, params: dict[str, Any] | None) -> dict[str, Any]:
    """What its C means is the function's own affair, so it is not set against a built-in model's."""
    arguments = {"C": C} | (params or {})
    return {"formulation": name} | {f"the function's {key}": value for key, value in arguments.items()}


@dataclass(frozen=True)
class _OfOurs(EstimatorProblem):
    result: Result

    def settings(self, model: Model) -> dict[str, Any]:
        result = self.result
        C = math.inf if result.C is None else result.C
        if result.loss is None:
            return {"loss": f"that of {result.formulation}"} | _of_a_function(
                result.formulation, C, result.params
            )
        factors, groups = result._factors_and_groups
        settings = _PLAIN_PENALTY | {
            "formulation": result.formulation,
            "loss": result.loss,
            "C": C,
            "l1_ratio": result.l1_ratio or 0.0,
            "penalty_factor": 1 if factors is None else factors,
            "penalty_groups": list(map(list, groups)) or None,
        }
        return settings | ({"intercept": result._problem["intercept"]} if result._problem else {})

    def likely_causes(self, name: str, model: Model) -> Iterator[str]:
        record = self.result._problem
        if record is None:
            return
        used = 1 if record["weights"] is None else record["weights"]
        if not _same(used, model.data.spread(model.data.weights)):
            yield f"{name} was fitted with another class_weight or sample_weight than the model's."


@dataclass(frozen=True)
class _OfScikitLearn(EstimatorProblem):
    fitted: Any

    def settings(self, model: Model) -> dict[str, Any]:
        objective = _objective(self.fitted, model.data.n_given)
        if not objective:
            return {}
        return _PLAIN_PENALTY | objective | {"intercept": getattr(self.fitted, "fit_intercept", True)}

    def likely_causes(self, name: str, model: Model) -> Iterator[str]:
        fitted = self.fitted
        if not self.settings(model):
            yield f"{name} has an objective of its own, which is not compared with the model's."
            return
        yield from self._of_the_weights(name, model)
        uses_liblinear = (
            hasattr(fitted, "intercept_scaling") and getattr(fitted, "solver", "liblinear") == "liblinear"
        )
        if uses_liblinear and fitted.fit_intercept and model.data.intercept:
            yield (
                f"{name} uses LIBLINEAR, which penalises the intercept, and the model does not. "
                "A larger intercept_scaling lessens that."
            )

    def _of_the_weights(self, name: str, model: Model) -> Iterator[str]:
        """An estimator does not record its `sample_weight`, so nothing here is certain."""
        from sklearn.utils import compute_class_weight

        data = model.data
        classes = np.maximum(data.y, 0).astype(int)
        class_weight = self.fitted.class_weight
        used = compute_class_weight(class_weight, classes=data.labels, y=data.labels[classes])
        meant = data.weights[np.unique(classes, return_index=True)[1]]
        if len(classes) < data.n_given or not _same(meant[classes], data.weights):
            yield (
                f"The model weighs its rows. Check that {name}, with class_weight = {class_weight}, "
                "was given a sample_weight that makes the same weights."
            )
        elif not _same(used, meant):
            yield (
                f"{name} has class_weight = {class_weight}, which weighs the classes "
                f"{listing(data.labels.tolist())} by {_shown(used)}, and the model by {_shown(meant)}."
            )
        elif self.multiclass == "ovr" and class_weight is not None and np.any(used != 1):
            yield f"Against the rest, {name} gives class_weight to the one class, and the model to all."


def _objective(fitted: Any, rows: int) -> dict[str, Any]:
    """The loss, C and l1_ratio. Nothing for an estimator that we do not know."""
    from sklearn.linear_model import LogisticRegression, SGDClassifier
    from sklearn.svm import SVC, LinearSVC, NuSVC

    if isinstance(fitted, NuSVC):
        return {"loss": "ν-SVM", "l1_ratio": 0}
    if isinstance(fitted, SVC):
        return {"loss": "hard" if math.inf == fitted.C else "hinge", "C": fitted.C, "l1_ratio": 0}
    if isinstance(fitted, LinearSVC) and fitted.multi_class == "crammer_singer":
        # Two classes get w/2 and −w/2, which halves the penalty.
        return {"loss": "hinge", "C": fitted.C * (2 if len(fitted.classes_) == 2 else 1), "l1_ratio": 0}
    if isinstance(fitted, LinearSVC):
        return _penalised(fitted.loss, fitted.C, fitted.penalty, 0)
    if isinstance(fitted, SGDClassifier):
        C = 1 / (fitted.alpha * rows) if fitted.alpha else math.inf
        loss = "logistic" if fitted.loss == "log_loss" else fitted.loss
        return _penalised(loss, C, fitted.penalty, fitted.l1_ratio)
    if isinstance(fitted, LogisticRegression):
        # LogisticRegressionCV holds what it chose.
        is_tuned = hasattr(fitted, "C_")
        C = float(np.ravel(fitted.C_)[0]) if is_tuned else fitted.C
        l1_ratio = np.ravel(fitted.l1_ratio_)[0] if is_tuned else fitted.l1_ratio
        # scikit-learn is retiring `penalty` in favour of `l1_ratio`.
        return _penalised("logistic", C, getattr(fitted, "penalty", "elasticnet"), l1_ratio)
    return {}


def _penalised(loss: str, C: float, penalty: str | None, l1_ratio: float | None) -> dict[str, Any]:
    if penalty is None:
        return {"loss": loss, "C": math.inf}
    return {"loss": loss, "C": C, "l1_ratio": {"l1": 1, "l2": 0}.get(penalty, l1_ratio or 0)}


def _multiclass(fitted: Any) -> str | None:
    if len(fitted.classes_) == 2:
        return None
    if hasattr(fitted, "support_"):
        return "ovo"
    is_joint = hasattr(fitted, "solver") or getattr(fitted, "multi_class", None) == "crammer_singer"
    return "joint" if is_joint else "ovr"


def _kernel(fitted: Any) -> object:
    kernel = getattr(fitted, "kernel", "linear")
    if kernel in ("rbf", "poly"):
        gamma = float(fitted._gamma)  # `gamma` itself may be a word.
        return RBF(gamma) if kernel == "rbf" else Polynomial(gamma, fitted.degree, fitted.coef0)
    if callable(kernel):
        return as_kernel(kernel)
    return {"linear": Linear(), "precomputed": Precomputed()}.get(kernel, kernel)


def _same(first: Any, second: Any) -> bool:
    """Numbers may differ by rounding, and one number stands for an array that is full of it."""
    if first is second:
        return True
    try:
        return bool(np.allclose(first, second, rtol=1e-9, atol=0))
    except (TypeError, ValueError):  # These are not numbers, or their shapes differ.
        return repr(first) == repr(second)


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return f"[{listing(f'{entry:g}' for entry in value.ravel())}]"
    return f"[{listing(value)}]" if isinstance(value, list) else str(value)
