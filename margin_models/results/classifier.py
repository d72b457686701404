"""A fitted decision function, as plain data."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from scipy.special import expit, log_expit, log_softmax

from ..data.imputation import filled
from ..data.layout import Layout
from ..data.new_rows import read_frame
from ..data.preparation import Preparation
from ..data.provenance import is_from_load, unmarked
from ..data.scaling import Scaling
from ..errors import InputError, finite_number, listing
from ..linalg.arrays import Array, Matrix, as_matrix, column_names, require_finite, widened
from ..linalg.threads import own_threads
from ..migrations import Stored, unpickled, upgraded_classifier, upgraded_when_unpickled
from ..problem.kernel_matrix import kernel_product
from ..problem.kernels import Function
from ..utils.data_frames import in_pandas
from ..utils.json_formats import Floats
from .asymptote import Asymptote
from .serialisers import Intercepts, Labels, Points, StoredKernel
from .standard_errors import Covariance


def row_as_frame(X: Any, n_features: int) -> Any:
    """A Series such as `frame.iloc[0]`, whose index names the features, as one row. Any other X as it is."""
    if not isinstance(X, pd.Series):
        return X
    has_names = len(X) > 0 and all(isinstance(name, str) for name in X.index)
    has_numbers = n_features > 1 and X.index.equals(pd.RangeIndex(n_features))
    return X.to_frame().T.infer_objects() if has_names or has_numbers else X


def _nth_pair(number: int, classes: int) -> tuple[int, int]:
    """In the order of `itertools.combinations`. From the end, the pairs come in runs of 1, 2, 3 and so on."""
    later_pairs = math.comb(classes, 2) - 1 - number
    later_runs = (math.isqrt(8 * later_pairs + 1) - 1) // 2
    later_in_its_run = later_pairs - math.comb(later_runs + 1, 2)
    return classes - 2 - later_runs, classes - 1 - later_in_its_run


def votes_of_pairs(scores: Array, classes: int) -> Array:
    """Each class has its votes, and less than half a vote more by its summed scores, as in scikit-learn.

    A pair's score is positive for its second class.
    """
    sides = np.eye(classes)
    first, second = (sides[places] for places in np.triu_indices(classes, 1))
    summed = scores @ (second - first)
    return (scores > 0) @ second + (scores <= 0) @ first + summed / (3 * (np.abs(summed) + 1))


@upgraded_when_unpickled
@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = weights·x + b, or with `support_points`, f(x) = Σ weightsᵢ k(pointᵢ, x) + b.

    With many classes, `weights` and `b` have a row for each class, or for each pair with "ovo". With an
    `asymptote`, the scores are those at its end, and `weights` and `b` are its far point.

    Every row is filled in by `fill` and scaled by `scaling`. Raw rows go through `loaded` first. An array
    does not, since it is taken to be like the training array.
    """

    weights: Floats
    b: Intercepts
    kernel: StoredKernel
    support_points: Points | None
    labels: Labels  # for two classes, [negative, positive]
    n_features: int
    feature_names: tuple[str, ...] | None
    gives_probabilities: bool
    scaling: Scaling | None = None
    layout: Layout | None = None  # how its training file was read
    multiclass: str | None = None
    fill: Floats | None = None  # for each column's missing cells
    platt: Floats | None = None  # the slopes and the intercepts that take scores to log-odds
    covariance: Covariance | None = None  # for unpenalised logistic regression
    threshold: float = 0.0  # for two classes, the score above which the positive label is predicted
    asymptote: Asymptote | None = None  # for logistic regression that has no minimiser
    loaded: Preparation | None = None  # what `load` had done to the training rows
    knows_units: bool = True  # If not, its training file may have had any, so cells are read as shown.

    def __post_init__(self) -> None:
        vars(self)["threshold"] = finite_number("the threshold", self.threshold)
        if self.threshold and self.multiclass:
            raise InputError(f"a threshold is for two classes, and this model has {len(self.labels)}.")

    def __reduce__(self) -> tuple[object, ...]:
        return unpickled, ("classifier", _adapter().dump_python(self, warnings=False))

    def for_raw_rows(self) -> "Classifier":
        """The same classifier, which takes an array's rows to be raw too."""
        if self.loaded is None:
            return self
        self.loaded.require_known()
        whole = self.loaded.followed_by(self.fill, self.scaling)
        return replace(self, loaded=None, fill=whole.fill, scaling=whole.scaling)

    def widened(self, width: int) -> "Classifier":
        """The same classifier, for rows with further features that were zero throughout training."""
        more = (0, width - self.n_features)
        scaling = None if self.scaling is None else self.scaling.widened(width - self.n_features)
        wider = replace(self, n_features=width, feature_names=None, scaling=scaling)
        if self.fill is not None:
            wider = replace(wider, fill=np.pad(self.fill, more))
        if self.asymptote is not None:
            wider = replace(wider, asymptote=self.asymptote.widened(width - self.n_features))
        if self.support_points is None:
            return replace(wider, weights=np.pad(self.weights, [(0, 0)] * (self.weights.ndim - 1) + [more]))
        return replace(wider, support_points=widened(self.support_points, width))

    def part(self, number: int) -> "Classifier":
        """One of those of two classes. It shares this one's arrays."""
        if self.multiclass == "ovo":
            pair = self.labels[list(_nth_pair(number, len(self.labels)))]
        else:
            label = self.labels.item(number)
            pair = np.array([f"not {label}", label], dtype=object)
        return replace(
            self,
            weights=self.weights[number],
            b=float(self.b[number]),
            labels=pair,
            multiclass=None,
            platt=None,
            asymptote=self.asymptote and self.asymptote.part(number),
        )

    def scores(self, X: Any) -> Array:
        """f(x), with a column for each row of `weights`."""
        rows = self._rows(X)
        if self.asymptote is not None:
            scores = self.asymptote.scores(rows, joint=self.multiclass == "joint")
            return scores if self.multiclass else scores[:, 0]
        weights = self.weights.T
        if self.support_points is None:
            return rows @ weights + self.b
        if len(weights) == 0 or rows.shape[0] == 0:
            return np.zeros((rows.shape[0], *weights.shape[1:])) + self.b
        operator = self.kernel.operator(rows, self.support_points)
        with own_threads():
            return kernel_product(operator, operator.left, operator.right, weights) + self.b

    def decision_function(self, X: Any) -> Array:
        scores = self.scores(X)
        return votes_of_pairs(scores, len(self.labels)) if self.multiclass == "ovo" else scores

    def classes_of(self, decisions: Array) -> Array:
        """The place of each row's label."""
        return (decisions > self.threshold).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)

    @property
    def probability_caveat(self) -> str:
        """Why the probabilities do not rise with the scores, or "" if they do."""
        if self.platt is None or np.all(self.platt[0] > 0):
            return ""
        slopes = self.platt[0]
        if self.multiclass:
            flat = listing(map(repr, self.labels[slopes <= 0].tolist()))
            caveat = (
                f"Held-out scores carried no signal for {flat}, so the probabilities ignore those scores."
            )
        else:
            caveat = "Held-out scores carried no signal, so every row gets the same probability."
        if np.any(slopes < 0):
            caveat += (
                " The model was saved with reversed probabilities, and lacks the classes' true shares: "
                "select it again."
            )
        return caveat

    @property
    def threshold_probability(self) -> float | None:
        """The positive label's probability where the prediction changes, if the probability changes too."""
        has_probabilities = self.gives_probabilities or self.platt is not None
        if self.multiclass or not has_probabilities or self.probability_caveat:
            return None
        return float(expit(self._log_odds(np.array([self.threshold])))[0])

    @property
    def decision_rule(self) -> str:
        """For two classes, a sentence that says where the prediction changes."""
        if self.multiclass:
            return ""
        rule = f"It predicts {self.labels.tolist()[1]!r} where the score is above {self.threshold:.4g}"
        if self.threshold_probability is None:
            return f"{rule}."
        return f"{rule}, which is a probability above {self.threshold_probability:.4g}."

    def _log_odds(self, decisions: Array) -> Array:
        if self.platt is None:
            return decisions
        slopes, intercepts = self.platt
        # A negative slope would reverse the probabilities.
        return decisions * np.maximum(slopes, 0) + intercepts

    def log_probabilities(self, decisions: Array) -> Array:
        if self.platt is None and not self.gives_probabilities:
            cause = "pairs of classes give votes" if self.multiclass == "ovo" else "an SVM gives scores"
            raise InputError(
                f"only logistic regression gives probabilities, and not one against one: {cause}. "
                "A model that a study selects gets them by Platt's scaling."
            )
        log_odds = self._log_odds(decisions)
        if log_odds.ndim == 1:
            return np.c_[log_expit(-log_odds), log_expit(log_odds)]
        joint = self.multiclass == "joint" and self.platt is None
        return log_softmax(log_odds if joint else log_expit(log_odds), axis=1)

    def rules_out(self, X: Any) -> Array | None:
        """By row and class, whether the probability is exactly 0, which its finite logarithm cannot show."""
        if self.asymptote is None or self.platt is not None:
            return None
        return self.asymptote.rules_out(self._rows(X), joint=self.multiclass == "joint")

    def predict(self, X: Any) -> Array:
        return self.labels[self.classes_of(self.decision_function(X))]

    def predict_proba(self, X: Any) -> Array:
        if self.probability_caveat:
            warnings.warn(self.probability_caveat, stacklevel=3)
        return np.exp(self.log_probabilities(self.decision_function(X)))

    def _rows(self, X: Any) -> Matrix:
        X = in_pandas(X)
        is_from_a_table = self.layout is not None and self.layout.features
        if isinstance(self.kernel, Function) and not is_from_a_table:
            objects = self.kernel.objects_in(X)
            if objects is not None:
                return objects
        classifier, rows = self.as_numbers(X)
        if classifier.scaling is None:
            return rows
        if classifier.scaling.seems_applied(rows):
            message = (
                "These rows seem to be scaled already. This model does its own scaling: give it raw rows."
            )
            warnings.warn(message, stacklevel=5)
        return classifier.scaling.apply(rows)

    def as_numbers(self, X: Any) -> tuple["Classifier", Matrix]:
        """The rows as a matrix without gaps, and the classifier that takes such a matrix."""
        X = self._in_training_order(row_as_frame(in_pandas(X), self.n_features))
        if isinstance(X, pd.DataFrame) and not is_from_load(X):
            classifier = self.for_raw_rows()
            return classifier, classifier._checked(classifier._of_frame(X))
        loaded = self.loaded or Preparation()
        if loaded.scaling is None:
            return self, self._checked(X, loaded.fill)
        rows = self._checked(X)
        if loaded.scaling.seems_left_out(rows) and not is_from_load(X):
            message = (
                "These rows seem to be raw. This model was trained on rows that `load` scaled, and takes an "
                "array to be scaled like those. Give it raw rows as a data frame."
            )
            warnings.warn(message, stacklevel=6)
        return self, rows

    def _in_training_order(self, X: Any) -> Any:
        """A data frame's features alone, if it has a column for each."""
        has_all = self.feature_names and set(self.feature_names) <= set(column_names(X) or ())
        return X[list(self.feature_names or ())] if has_all else X

    def _of_frame(self, frame: pd.DataFrame) -> Any:
        names = column_names(frame)
        if self.layout and self.layout.features:
            X, notes = read_frame(frame, self.layout, refuse_gaps=self.fill is None)
            for note in notes:
                warnings.warn(note, stacklevel=7)
            return X
        if names and (missing := sorted(set(self.feature_names or ()) - set(names))):
            raise InputError(f"X lacks columns that the model was trained on: {listing(missing)}.")
        return frame

    def _checked(self, X: Any, fill: Array | None = None) -> Matrix:
        rows = unmarked(as_matrix(X))
        if rows.shape[1] != self.n_features:
            raise InputError(
                f"X has {rows.shape[1]} features, but the model was trained on {self.n_features}."
            )
        rows = filled(filled(rows, fill), self.fill)
        require_finite(rows)
        return rows


@cache
def _adapter() -> TypeAdapter[Classifier]:
    return TypeAdapter(Classifier)


def classifier_of_pickle(saved: Stored) -> Classifier:
    return _adapter().validate_python(upgraded_classifier(saved))
