"""The answer inside one of scikit-learn's fitted classifiers."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, listing
from ..formulations import Model
from ..formulations.penalty_options import is_from_l1_ratio
from ..numerics.arrays import Array, dense
from ..problem.kernels import RBF, Linear, Polynomial, Precomputed, as_kernel


@dataclass(frozen=True)
class Answer:
    kind: str  # w, coefficients or alpha
    values: Any
    b: Any
    source: str = "given"
    note: str = ""


def answer_of(fitted: Any, model: Model) -> Answer:
    name = type(fitted).__name__
    data = model.data
    if not (hasattr(fitted, "classes_") and (hasattr(fitted, "dual_coef_") or hasattr(fitted, "coef_"))):
        raise InputError(
            f"this {name} is not a fitted SVC, LinearSVC, SGDClassifier or LogisticRegression. Fit it, or "
            "give w= and b=."
        )
    classes = fitted.classes_.tolist()
    labels = data.labels.tolist()
    if classes != labels and (len(labels) > 2 or classes != labels[::-1]):
        raise InputError(
            f"{name} was fitted to the classes {listing(classes)}, but the model's are {listing(labels)}."
        )
    if fitted.n_features_in_ != data.X.shape[1]:
        raise InputError(
            f"{name} was fitted to {fitted.n_features_in_} features, but the model has {data.X.shape[1]}."
        )
    names = tuple(getattr(fitted, "feature_names_in_", ()))
    if names and data.feature_names and names != data.feature_names:
        raise InputError(
            f"{name} was fitted to the features {listing(names)}, but the model's are "
            f"{listing(data.feature_names)}."
        )
    pairwise = len(labels) > 2 and hasattr(fitted, "support_")
    if len(labels) > 2 and pairwise != (model.multiclass == "ovo"):
        theirs = "each pair of classes" if pairwise else "each class"
        raise InputError(
            f"{name} has a classifier for {theirs}, and the model has multiclass='{model.multiclass}'."
        )
    # In each pair of many classes, SVC scores the first above zero.
    sign = -1 if pairwise or classes != labels else 1
    kernel = _kernel(fitted)
    differences = listing(_differences(fitted, model, kernel))
    note = f"{name} was fitted to another problem: {differences}." if differences else ""
    if isinstance(kernel, Linear) and (model.linear or not hasattr(fitted, "support_")):
        kind = "w"
        values = sign * dense(fitted.coef_)
    else:
        kind = "coefficients"
        values = sign * _coefficients(fitted, model, note)
    return Answer(kind, values, sign * np.broadcast_to(fitted.intercept_, len(values)), name, note)


def _coefficients(fitted: Any, model: Model, note: str) -> Array:
    """A row for each pair of classes, from LIBSVM's row for each other class."""
    data = model.data
    vectors = fitted.support_vectors_
    duals = dense(fitted.dual_coef_)
    owners = np.repeat(np.arange(len(data.labels)), fitted.n_support_)
    # scikit-learn may number only the rows that are left without those of weight 0.
    for numbering in (data.kept, np.arange(data.n_given)):
        if fitted.shape_fit_[0] == data.n_given and fitted.support_.max() < len(numbering):
            rows = np.minimum(np.searchsorted(data.kept, numbering[fitted.support_]), len(data.kept) - 1)
            if not vectors.shape[0] or np.array_equal(dense(vectors), dense(data.X[rows])):
                pairs = itertools.combinations(range(len(data.labels)), 2)
                by_pair = (
                    (owners == first) * duals[second - 1] + (owners == second) * duals[first]
                    for first, second in pairs
                )
                return np.array([np.bincount(data.kept[rows], values, data.n_given) for values in by_pair])
    raise InputError(
        f"the support vectors of this {type(fitted).__name__} are not the model's rows: "
        f"it was fitted to other data. {note}".strip()
    )


def _kernel(fitted: Any) -> object:
    kernel = getattr(fitted, "kernel", "linear")
    if kernel in ("rbf", "poly"):
        gamma = float(fitted._gamma)  # `gamma` itself may be a word.
        return RBF(gamma) if kernel == "rbf" else Polynomial(gamma, fitted.degree, fitted.coef0)
    if callable(kernel):
        return as_kernel(kernel)
    return {"linear": Linear(), "precomputed": Precomputed()}.get(kernel, kernel)


def _differences(fitted: Any, model: Model, kernel: Any) -> list[str]:
    settings = fitted.get_params()
    if "loss" in settings:
        loss = settings["loss"]
    elif "solver" in settings:
        loss = "logistic"
    else:
        loss = "ν-SVM" if "nu" in settings else "hinge"
    penalty = settings.get("penalty", "l2")
    ratio = settings.get("l1_ratio") or 0
    theirs = {
        "loss": {"log_loss": "logistic"}.get(loss, loss),
        "C": 1 / (fitted.alpha * model.data.n_given) if "alpha" in settings else settings.get("C"),
        "l1_ratio": {"l1": 1, "l2": 0, None: 0}.get(penalty, ratio),
        "intercept": settings.get("fit_intercept", True),
    }
    ours = {
        "loss": model.loss.name if model.loss else None,
        "C": model.regularisation.C,
        "l1_ratio": model.l1_ratio,
        "intercept": model.data.intercept,
    }
    compared = {key: (theirs[key], ours[key]) for key in theirs if model.loss and theirs[key] is not None}
    if not is_from_l1_ratio(model.penalty):
        compared["penalty"] = "an elastic net", type(model.penalty.term).__name__
    if model.penalty.factors is not None and np.any(model.penalty.factors != 1):
        compared["penalty_factor"] = 1, f"[{listing(f'{factor:g}' for factor in model.penalty.factors)}]"
    if model.penalty.groups:
        compared["penalty_groups"] = None, f"[{listing(map(list, model.penalty.groups))}]"
    if model.multiclass in ("ovr", "joint"):
        joint = "solver" in settings or settings.get("multi_class") == "crammer_singer"
        compared["multiclass"] = "joint" if joint else "ovr", model.multiclass
        if settings.get("multi_class") == "crammer_singer":
            compared["loss"] = "hinge", ours["loss"]
    if type(kernel) is type(model.kernel):
        compared |= {
            f"the kernel's {key}": (value, vars(model.kernel)[key]) for key, value in vars(kernel).items()
        }
    else:
        compared["kernel"] = getattr(kernel, "name", kernel), model.kernel.name

    def same(first: Any, second: Any) -> bool:
        return math.isclose(first, second) if isinstance(first, float) else bool(first == second)

    return [
        f"{key} = {used}, not {meant}" for key, (used, meant) in compared.items() if not same(used, meant)
    ]
