"""The formulations as scikit-learn classifiers."""

import warnings
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .errors import InputError
from .formulations import Model
from .formulations.factories import kernel_dual, logistic, soft_margin
from .numerics.arrays import Array, conversion_error
from .problem.kernels import KernelLike, Linear, Precomputed, as_kernel, kernel_kind
from .problem.training import ClassWeight
from .results.result import Status
from .solving.solve import solve


@dataclass(eq=False, repr=False)
class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn reads the parameters from the `__init__` that the dataclass writes."""

    C: float | None = None
    _: KW_ONLY
    lam: float | None = None
    kernel: KernelLike = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    fit_intercept: bool = True
    class_weight: ClassWeight = None
    solver: str = "auto"
    tol: float = 1e-6
    time_limit: float | None = None
    max_iter: int | None = None
    l1_ratio: float = 0.0  # An estimator pickled without a parameter finds its default on the class.

    def _model(self, X: Any, y: Array, **options: Any) -> Model:
        raise NotImplementedError

    def _kernel(self) -> Any:
        if not isinstance(self.kernel, str):
            return as_kernel(self.kernel)
        kind: Any = kernel_kind(self.kernel)
        return kind(**{own.name: getattr(self, own.name) for own in fields(kind)})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        given, (X, y) = X, validate_data(self, X, y, accept_sparse="csr", dtype=float)
        if conversion_error(given, X).any():  # The model must see what the doubles leave out.
            X = given
        check_classification_targets(y)
        if (count := len(np.unique(y))) > 2:
            raise InputError(
                f"Only binary classification is supported, and y has {count} classes. "
                "Use OneVsRestClassifier."
            )
        model = self._model(
            X,
            y,
            C=1.0 if self.C is None and self.lam is None else self.C,
            lam=self.lam,
            kernel=self._kernel(),
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            intercept=self.fit_intercept,
            positive=np.unique(y)[-1],  # scikit-learn's order, in which "10" comes before "9"
        )
        result = solve(model, self.solver, tol=self.tol, time_limit=self.time_limit, max_iter=self.max_iter)
        if result.b is None:
            raise InputError(f"the fit gave no classifier: its status is {result.status}. {result.message}")
        if result.status != Status.OPTIMAL:
            text = f"This fit is not certified as optimal: its status is {result.status}. {result.message}"
            warnings.warn(text, ConvergenceWarning, stacklevel=2)
        self.result_, self.classes_, self.n_iter_ = result, np.unique(y), max(result.iterations, 1)
        self.intercept_, self.support_ = np.array([result.b]), result.support
        return self

    @property
    def coef_(self) -> Array:
        if self.result_.w is None:
            raise AttributeError("coef_ exists only for the linear kernel.")
        return self.result_.w[None].copy()

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)

    def decision_function(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.result_.decision_function(rows)

    def predict(self, X: Any) -> Array:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.sparse = False, True
        tags.input_tags.pairwise = self.kernel in (Precomputed.name, Precomputed())
        return tags


@dataclass(eq=False, repr=False)
class SVMClassifier(_Classifier):
    """A support vector machine for two classes. `result_` holds the certified Result.

    Give C (1 by default) or lam = 2C. `loss` is "hinge", "squared_hinge", or "hard", which has no C.
    `kernel` is a name (then gamma, degree and coef0 apply), a kernel such as RBF(0.5), or a function.
    """

    loss: str = field(default="hinge", kw_only=True)

    def _model(self, X: Any, y: Array, **options: Any) -> Model:
        if self.loss == "hard":
            options["C"] = self.C
        elif isinstance(options["kernel"], Linear):
            del options["kernel"]
            return soft_margin(X, y, loss=self.loss, l1_ratio=self.l1_ratio, **options)
        if self.l1_ratio:
            raise InputError("l1_ratio needs the linear kernel and a soft margin.")
        return kernel_dual(X, y, loss=self.loss, **options)


class LogisticClassifier(_Classifier):
    """Logistic regression for two classes. `result_` holds the certified Result.

    Give C (1 by default) or lam = 1/(2C). The other parameters are those of SVMClassifier.
    """

    def _model(self, X: Any, y: Array, **options: Any) -> Model:
        return logistic(X, y, l1_ratio=self.l1_ratio, **options)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.result_.predict_proba(rows)
