"""The formulations as scikit-learn classifiers."""

import warnings
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .errors import InputError
from .formulations import Model, kernel_dual, logistic, soft_margin
from .kernels import KernelLike, Linear, Precomputed, as_kernel, kernel_kind
from .numerics.arrays import Array
from .result import Status
from .solving import solve
from .training import ClassWeight


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        C: float | None = None,
        *,
        lam: float | None = None,
        kernel: KernelLike = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        solver: str = "auto",
        tol: float = 1e-6,
        time_limit: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self.C, self.lam, self.kernel, self.gamma, self.degree, self.coef0 = (
            C,
            lam,
            kernel,
            gamma,
            degree,
            coef0,
        )
        self.fit_intercept, self.class_weight = fit_intercept, class_weight
        self.solver, self.tol, self.time_limit, self.max_iter = solver, tol, time_limit, max_iter

    def _model(self, X: Any, y: Array, **options: Any) -> Model:
        raise NotImplementedError

    def _kernel(self) -> Any:
        if not isinstance(self.kernel, str):
            return as_kernel(self.kernel)
        kind: Any = kernel_kind(self.kernel)
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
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


class SVMClassifier(_Classifier):
    """A support vector machine for two classes. `result_` holds the certified Result.

    Give C (1 by default) or lam = 2C. `loss` is "hinge", "squared_hinge", or "hard", which has no C.
    `kernel` is a name (then gamma, degree and coef0 apply), a kernel such as RBF(0.5), or a function.
    """

    def __init__(
        self,
        C: float | None = None,
        *,
        lam: float | None = None,
        loss: str = "hinge",
        kernel: KernelLike = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        solver: str = "auto",
        tol: float = 1e-6,
        time_limit: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so they must all be spelled out.
        super().__init__(
            C, lam=lam, kernel=kernel, gamma=gamma, degree=degree, coef0=coef0, fit_intercept=fit_intercept,
            class_weight=class_weight, solver=solver, tol=tol, time_limit=time_limit, max_iter=max_iter,
        )  # fmt: skip
        self.loss = loss

    def _model(self, X: Any, y: Array, **options: Any) -> Model:
        if self.loss == "hard":
            options["C"] = self.C
        elif isinstance(options["kernel"], Linear):
            del options["kernel"]
            return soft_margin(X, y, loss=self.loss, **options)
        return kernel_dual(X, y, loss=self.loss, **options)


class LogisticClassifier(_Classifier):
    """L2 logistic regression for two classes. `result_` holds the certified Result.

    Give C (1 by default) or lam = 1/(2C). The other parameters are those of SVMClassifier.
    """

    def _model(self, X: Any, y: Array, **options: Any) -> Model:
        return logistic(X, y, **options)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.result_.predict_proba(rows)
