"""A linear classifier's weights, in the units of its training file."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from ..data.layout import Label
from ..errors import InputError, listing
from ..linalg.arrays import Array, Matrix
from .asymptote import as_rows
from .classifier import Classifier
from .standard_errors import MOST_FEATURES

_PENALISED = "Standard errors and p-values are given at λ = 0 only: a penalty biases the weights."
_NO_COVARIANCE = (
    "Standard errors need an optimal fit to two classes, with no constraints, "
    f"and at most {MOST_FEATURES:,} columns, of which none is very nearly a combination of the others."
)
_RAW_UNITS = "These weights are for the raw features. Those in `result.w` are for the scaled ones."
_WALD = "Wald's standard errors and two-sided p-values."
_WEIGHTED = (
    "Standard errors are not given under the rows' own weights, since they depend on what those stand for. "
    "If the weights are counts, repeat each row that often."
)
_INFINITE = (
    "There is no minimiser: a weight of ±inf grows without limit, and one that is missing is not determined. "
    "The finite ones are those of the rows that are not separated. "
)
# A sum that is below this share of its terms is 0 but for their rounding.
_CANCELLED = 1e-9


def as_html(content: str) -> str:
    """These classes keep a notebook from reading users' dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


class Summary(pd.DataFrame):  # type: ignore[misc]
    """A data frame that shows its notes beneath it. What is derived from it is a plain one."""

    def _notes(self) -> list[str]:
        return [self.attrs[key] for key in ("units", "note", "decision") if self.attrs.get(key)]

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self._notes()])

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        if table is None:  # The user has turned pandas' HTML off.
            return None
        return as_html(table + "".join(f"<p>{escape(note)}</p>" for note in self._notes()))


def summary(classifier: Classifier, is_logistic: bool, penalised: bool, weighted: bool) -> pd.DataFrame:
    if classifier.support_points is not None:
        raise InputError(f"the {classifier.kernel.name} kernel has no weight for each feature.")
    spread = classifier.covariance
    to_file = _to_file_units(classifier)
    index: Any = pd.Index([*feature_names(classifier), "intercept"], name="feature")
    if classifier.multiclass:
        index = pd.MultiIndex.from_product([row_names(classifier), index], names=["class", "feature"])
    frame = Summary({"w": estimates(classifier, to_file).ravel()}, index)
    if is_logistic:
        with np.errstate(over="ignore"):
            frame["odds_ratio"] = np.exp(frame["w"])

    if spread is not None:
        variances = np.diag(to_file @ (to_file @ spread.matrix).T)
        is_finite = np.isfinite(frame["w"].to_numpy())
        note = _WEIGHTED
        if spread.allows_for_weights or not weighted:
            frame["se"] = np.sqrt(np.where(is_finite & (variances > 0), variances, np.nan))
            frame["p"] = 2 * special.ndtr(-(frame["w"] / frame["se"]).abs())
            note = _WALD
        note += _held_at_zero(index[:-1][(is_finite & (variances == 0))[:-1]].tolist())
    elif not is_logistic:
        note = "Only logistic regression has standard errors."
    else:
        note = _PENALISED if penalised else _NO_COVARIANCE
    frame.attrs["note"] = note if classifier.asymptote is None else _INFINITE + note
    if classifier.scaling:
        frame.attrs["units"] = _RAW_UNITS
    if not classifier.multiclass:
        frame.attrs |= {
            "threshold": classifier.threshold,
            "threshold_probability": classifier.threshold_probability,
            "decision": classifier.decision_rule,
        }
    return frame


def estimates(classifier: Classifier, to_units: Matrix | None = None) -> Array:
    """Rows of (w, b), against the reference levels where there are any. Some may be infinite, or NaN.

    They are for the scaled features, unless the matrix `to_units` takes them to others.
    """
    spread = classifier.covariance
    asymptote = classifier.asymptote
    if to_units is None:
        to_units = sparse.eye_array(classifier.weights.shape[-1] + 1)
    rows = as_rows(classifier.weights, classifier.b) if asymptote is None else asymptote.finite
    if spread is not None and spread.estimates is not None:
        rows = spread.estimates[None]
    rows = rows @ to_units.T
    if asymptote is None:
        return rows
    growth = asymptote.growth @ to_units.T
    grows = np.abs(growth) > _CANCELLED * (np.abs(asymptote.growth) @ abs(to_units).T)
    return np.where(grows, np.copysign(np.inf, growth), np.where(asymptote.undetermined, np.nan, rows))


def weight_sizes(classifier: Classifier) -> Array:
    """What the features are ranked by. A weight that is not determined counts as all but 0."""
    sizes = np.abs(estimates(classifier)[:, :-1])
    return np.where(np.isnan(sizes), np.finfo(float).tiny, sizes).max(axis=0)


def _to_file_units(classifier: Classifier) -> Matrix:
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


def row_names(classifier: Classifier) -> list[Label]:
    """With many classes, what each row of the weights scores."""
    labels = classifier.labels.tolist()
    if classifier.multiclass != "ovo":
        return labels
    return [f"{labels[j]} against {labels[i]}" for i, j in zip(*np.triu_indices(len(labels), 1), strict=True)]
