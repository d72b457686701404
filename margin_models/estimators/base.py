"""What the estimators share: checking the rows, solving, and predicting."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..data.provenance import unmarked
from ..errors import InputError, canonical
from ..formulations import Model
from ..linalg.arrays import Array, conversion_error
from ..migrations import PickledByPublicName, Stored, upgraded_estimator
from ..problem.kernels import Function, Kernel, KernelLike, Precomputed, as_kernel, kernel_kind
from ..problem.labels import in_order, refuse_dates
from ..problem.training_set import ClassWeight, as_weights
from ..results.classifier import Classifier, row_as_frame
from ..results.result import Result, Status
from ..solvers import Settings, SolverLike
from ..solving.solve import results_along
from ..solving.solve_count import counted_as_solves
from ..utils.data_frames import in_pandas, require_same_order
from .absent_classes import constant_classifier, for_all_classes
from .class_weights import factors_in_a_fold


def read_only(values: Array) -> Array:
    """A change to it would be lost, so it is refused."""
    values = np.array(values, ndmin=1)
    values.setflags(write=False)
    return values


def paired(X: Any, y: Any, sample_weight: Any, columns: Mapping[str, Any] | None = None) -> list[Any]:
    """The first three, in pandas if they are another library's. No two indexes may disagree on the order."""
    X, y, sample_weight = map(in_pandas, (X, y, sample_weight))
    require_same_order({"X": X, "y": y, "sample_weight": sample_weight, **(columns or {})})
    refuse_dates(y)
    return [X, y, sample_weight]


def _without_origin(classifier: Classifier) -> Classifier:
    return replace(classifier, loaded=None, layout=None)


@counted_as_solves
def _solve(model: Model, solver: SolverLike, settings: Settings) -> Result:
    return next(results_along(model, [model.regularisation], solver, settings)).result


class Estimator(PickledByPublicName, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What the classifiers share. scikit-learn reads their parameters from the `__init__` of a dataclass."""

    kernel: KernelLike
    fit_intercept: bool
    class_weight: ClassWeight
    multiclass: str | None
    solver: SolverLike
    tol: float
    abs_tol: float
    time_limit: float | None
    max_iter: int | None

    _default_multiclass = "ovo"
    _balances_weights = True  # If not, "balanced" goes by the numbers of rows, whatever their weights.
    _with_absent_classes: Classifier | None = None  # where some classes had no weight

    def __setstate__(self, state: Stored) -> None:
        super().__setstate__(upgraded_estimator(state))

    @property
    def _solver(self) -> SolverLike:
        return self.solver

    @property
    def _gives_probabilities(self) -> bool:
        return False

    def _kernel(self) -> Kernel:
        if not isinstance(self.kernel, str):
            return as_kernel(self.kernel)
        kind: Any = kernel_kind(self.kernel)
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def _takes_objects(self, X: Any) -> bool:
        kernel = self._kernel()
        return isinstance(kernel, Function) and kernel.objects_in(X) is not None

    def _training_rows(self, X: Any, y: Any) -> tuple[Any, Array]:
        """Checked as scikit-learn does, but with all that the model must know of X."""
        if self._takes_objects(X):
            return X, column_or_1d(y)
        doubles, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
        is_marked = not isinstance(X, pd.DataFrame) and unmarked(X) is not X
        if is_marked or conversion_error(X, doubles).any():  # Doubles would leave out its origin, or digits.
            return X, y
        if hasattr(self, "feature_names_in_") and not sparse.issparse(doubles):
            return pd.DataFrame(doubles, columns=self.feature_names_in_, copy=False), y
        return doubles, y

    def _fit(
        self, build: Callable[..., Model], X: Any, y: Any, sample_weight: Any, **settings: Any
    ) -> Model | None:
        """Solve the model that `build` makes of the `paired` X and y, and a factory's keywords.

        None where only one class has any weight, which leaves nothing to solve.
        """
        X, y = self._training_rows(X, y)
        check_classification_targets(y)
        self.shape_fit_ = (len(y), self.n_features_in_) if hasattr(self, "n_features_in_") else (len(y),)
        classes, places = np.unique(y, return_inverse=True)
        weights = None if sample_weight is None else as_weights(sample_weight, "sample_weight", len(y))
        totals = np.bincount(places, weights)
        sizes = totals if self._balances_weights else np.bincount(places)
        self.class_weight_ = factors_in_a_fold(self.class_weight, classes, sizes)
        is_present = (totals > 0) | (not totals.any())  # The model refuses rows that have no weight at all.
        present = classes[is_present]
        factors = dict(zip(present.tolist(), self.class_weight_[is_present], strict=True))
        if len(present) == 1 < len(classes):
            self._keep_the_only_class(present, classes)
            return None
        # A row of weight 0 takes no part, so it may bear any label that does.
        y = np.where(np.isin(y, present), y, present[:1]) if len(present) < len(classes) else y
        model = build(
            X,
            y,
            kernel=self._kernel(),
            sample_weight=weights,
            class_weight=None if self.class_weight is None else factors,
            intercept=self.fit_intercept,
            multiclass=self.multiclass,
            # scikit-learn's order, in which "10" comes before "9"
            positive=present[-1] if len(present) == 2 else None,
        )
        if len(present) > 2 and in_order(present.tolist()) != present.tolist():
            model = model.with_labels(present)
        max_iter = None if self.max_iter == -1 else self.max_iter
        limits = Settings(self.tol, self.time_limit, max_iter, abs_tol=self.abs_tol, **settings)
        result = _solve(model, self._solver, limits)
        if result.b is None:
            raise InputError(f"the fit gave no classifier: its status is {result.status}. {result.message}")
        if result.status != Status.OPTIMAL:
            text = f"This fit is not certified as optimal: its status is {result.status}. {result.message}"
            warnings.warn(text, ConvergenceWarning, stacklevel=3)
        self._keep_answer(result, result._fitted, present, classes)
        return model

    def _keep_the_only_class(self, present: Array, classes: Array) -> None:
        text = f"Only the class {present.tolist()[0]!r} has any weight, so it is predicted for every row."
        warnings.warn(text, stacklevel=4)
        n_features = getattr(self, "n_features_in_", 0)
        constant = constant_classifier(present, self._kernel(), n_features, self._gives_probabilities)
        self._keep_answer(None, constant, present, classes)

    def _keep_answer(
        self, result: Result | None, classifier: Classifier, present: Array, classes: Array
    ) -> None:
        self.result_: Any = result
        self.classes_ = classes
        iterations = [0] if result is None else [part.iterations for part in result.parts or (result,)]
        self.n_iter_ = np.maximum(iterations, 1).astype(np.int32)
        self._with_absent_classes = None
        if len(present) < len(classes):
            multiclass = canonical(self.multiclass or self._default_multiclass)
            self._with_absent_classes = for_all_classes(classifier, present, classes, multiclass)

    @property
    def _classifier(self) -> Classifier:
        """It scores every one of `classes_`, and takes rows as `fit` did: it prepares no raw ones."""
        check_is_fitted(self)
        return _without_origin(self._with_absent_classes or self.result_._fitted)

    @property
    def _orientation(self) -> int:
        """In each pair of many classes, SVC scores the first above zero."""
        return -1 if self._classifier.multiclass == "ovo" else 1

    @property
    def coef_(self) -> Array:
        """The weights, in scikit-learn's layout. They exist only for the linear kernel, and are read-only."""
        if self._classifier.support_points is not None:
            raise AttributeError("coef_ exists only for the linear kernel.")
        return read_only(self._orientation * np.atleast_2d(self._classifier.weights))

    @property
    def intercept_(self) -> Array:
        """The intercepts, in scikit-learn's layout. They are read-only."""
        return read_only(self._orientation * np.asarray(self._classifier.b))

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        X = in_pandas(X)
        if self._takes_objects(X):
            return X
        rows = row_as_frame(X, self.n_features_in_)
        return validate_data(self, rows, accept_sparse="csr", dtype=float, reset=False)

    def decision_function(self, X: Any) -> Array:
        """Score some rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            Rows with the features that `fit` saw.

        Returns
        -------
        ndarray
            With two classes, a score for each row, which is positive for `classes_[1]`. With more, a column
            for each class.
        """
        return self._classifier.decision_function(self._rows(X))

    def predict(self, X: Any) -> Array:
        """Predict the label of some rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            Rows with the features that `fit` saw.

        Returns
        -------
        ndarray
            One of `classes_` for each row.
        """
        rows = self._rows(X)
        # The result knows no absent class, so none can win, however low the others' scores are.
        classifier = self._classifier if self.result_ is None else _without_origin(self.result_._fitted)
        places = np.searchsorted(self.classes_, classifier.labels)
        return self.classes_[places[classifier.classes_of(classifier.decision_function(rows))]]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of these rows, by weight, whose label is predicted."""
        return super().score(*paired(X, y, sample_weight))

    @available_if(attrgetter("_gives_probabilities"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            Rows with the features that `fit` saw.

        Returns
        -------
        ndarray
            A row for each row of X, and a column for each of `classes_`.
        """
        return self._classifier.predict_proba(self._rows(X))

    @available_if(attrgetter("_gives_probabilities"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The natural logarithms of `predict_proba(X)`. They stay finite where a probability rounds to 0."""
        return self._classifier.log_probabilities(self.decision_function(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel in (Precomputed.name, Precomputed())
        return tags
