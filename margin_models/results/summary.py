"""A linear classifier's weights, in the units of its training file."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from ..errors import InputError, listing
from ..numerics.arrays import Array
from .classifier import Classifier
from .standard_errors import MOST_FEATURES
from .standard_errors import covariance as covariance

_PENALISED = "Standard errors and p-values are given at λ = 0 only: a penalty biases the weights."
_NO_COVARIANCE = (
    "Standard errors need an optimal fit to two classes, with no constraints, "
    f"and at most {MOST_FEATURES:,} columns, of which none is very nearly a combination of the others."
)
_WALD = "Wald's standard errors and two-sided p-values. Weights count as frequencies."


def as_html(content: str) -> str:
    """These classes keep a notebook from reading users' dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


class Summary(pd.DataFrame):  # type: ignore[misc]
    """A data frame that shows its notes beneath it. What is derived from it is a plain one."""

    def _notes(self) -> list[str]:
        return [self.attrs[key] for key in ("note", "decision") if self.attrs.get(key)]

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self._notes()])

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        if table is None:  # The user has turned pandas' HTML off.
            return None
        return as_html(table + "".join(f"<p>{escape(note)}</p>" for note in self._notes()))


def summary(classifier: Classifier, is_logistic: bool, penalised: bool) -> pd.DataFrame:
    if classifier.support_points is not None:
        raise InputError(f"the {classifier.kernel.name} kernel has no weight for each feature.")
    spread = classifier.covariance
    fitted = estimates(classifier)
    to_file = _to_file_units(classifier)
    index: Any = pd.Index([*feature_names(classifier), "intercept"], name="feature")
    if classifier.multiclass:
        index = pd.MultiIndex.from_product([row_names(classifier), index], names=["class", "feature"])
    frame = Summary({"w": (to_file @ fitted.T).T.ravel()}, index)
    if is_logistic:
        with np.errstate(over="ignore"):
            frame["odds_ratio"] = np.exp(frame["w"])

    if spread is not None:
        variances = np.diag(to_file @ (to_file @ spread.matrix).T)
        frame["se"] = np.sqrt(np.where(variances > 0, variances, np.nan))
        frame["p"] = 2 * special.ndtr(-(frame["w"] / frame["se"]).abs())
        note = _WALD + _held_at_zero(index[:-1][variances[:-1] == 0].tolist())
    elif not is_logistic:
        note = "Only logistic regression has standard errors."
    else:
        note = _PENALISED if penalised else _NO_COVARIANCE
    frame.attrs["note"] = note
    if not classifier.multiclass:
        frame.attrs |= {
            "threshold": classifier.threshold,
            "threshold_probability": classifier.threshold_probability,
            "decision": classifier.decision_rule,
        }
    return frame


def estimates(classifier: Classifier) -> Array:
    """Rows of (w, b) for the scaled features, against the reference levels where there are any."""
    spread = classifier.covariance
    if spread is not None and spread.estimates is not None:
        return spread.estimates[None]
    return np.column_stack([np.atleast_2d(classifier.weights), np.atleast_1d(classifier.b)])


def _to_file_units(classifier: Classifier) -> Any:
    """The matrix that takes (w, b) of the scaled features to those of the raw ones."""
    scaling = classifier.scaling
    factor = scaling.factor if scaling else np.ones(classifier.n_features)
    centre = scaling.centre if scaling else np.zeros(classifier.n_features)
    return sparse.block_array([[sparse.diags_array(factor), None], [[-centre * factor], [[1.0]]]]).tocsr()


def _held_at_zero(names: list[str]) -> str:
    if not names:
        return ""
    return (
        " A column that the others determine is held at 0, so a text column's levels are measured against "
        f"its first, the reference level. Held at 0: {listing(names, most=20)}."
    )


def feature_names(classifier: Classifier) -> list[str]:
    return list(classifier.feature_names or (f"feature {j + 1}" for j in range(classifier.n_features)))


def row_names(classifier: Classifier) -> list[Any]:
    """With many classes, what each row of the weights scores."""
    labels = classifier.labels.tolist()
    if classifier.multiclass != "ovo":
        return labels
    return [f"{labels[j]} against {labels[i]}" for i, j in zip(*np.triu_indices(len(labels), 1), strict=True)]
