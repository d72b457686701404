"""The formulations as scikit-learn classifiers, in place of SVC and LogisticRegression."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .backends import Settings, SolverLike
from .errors import InputError, look_up
from .formulations import Model
from .formulations.factories import NEEDS_LINEAR, kernel_dual, logistic, soft_margin
from .formulations.parts import InParts
from .formulations.penalty_options import Columns, PenaltyFactor, PenaltyGroups, by_position
from .formulations.rows import PENALTY_ADVICE
from .formulations.user import UserFunction, custom
from .numerics.arrays import Array, conversion_error
from .problem.kernels import Function, Kernel, KernelLike, Linear, Precomputed, as_kernel, kernel_kind
from .problem.labels import in_order
from .problem.training import ClassWeight
from .results.classifier import row_as_frame
from .results.result import Result, Status
from .solving.solve import results_along


def _read_only(values: Array) -> Array:
    """A change to it would be lost, so it is refused."""
    values = np.array(values, ndmin=1)
    values.setflags(write=False)
    return values


class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What the classifiers share. scikit-learn reads their parameters from the `__init__` of a dataclass."""

    kernel: KernelLike
    fit_intercept: bool
    class_weight: ClassWeight
    multiclass: str | None
    solver: SolverLike
    tol: float
    time_limit: float | None
    max_iter: int | None

    def _kernel(self) -> Kernel:
        if not isinstance(self.kernel, str):
            return as_kernel(self.kernel)
        kind: Any = kernel_kind(self.kernel)
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def _takes_objects(self, X: Any) -> bool:
        kernel = self._kernel()
        return isinstance(kernel, Function) and kernel.objects_in(X) is not None

    def _fit(self, build: Callable[..., Model], X: Any, y: Any, sample_weight: Any, **settings: Any) -> Model:
        """Solve the model that `build` makes of X, y and a factory's keywords."""
        if self._takes_objects(X):
            y = column_or_1d(y)
        else:
            doubles, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
            if not conversion_error(X, doubles).any():  # Otherwise the model must see what doubles leave out.
                X = doubles
        check_classification_targets(y)
        classes = np.unique(y)
        model = build(
            X,
            y,
            kernel=self._kernel(),
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            intercept=self.fit_intercept,
            multiclass=self.multiclass,
            # scikit-learn's order, in which "10" comes before "9"
            positive=classes[-1] if len(classes) == 2 else None,
        )
        if len(classes) > 2 and in_order(classes.tolist()) != classes.tolist():
            model = model.with_labels(classes)
        max_iter = None if self.max_iter == -1 else self.max_iter
        limits = Settings(self.tol, self.time_limit, max_iter, **settings)
        result = next(results_along(model, [model.regularisation], self.solver, limits)).result
        if result.b is None:
            raise InputError(f"the fit gave no classifier: its status is {result.status}. {result.message}")
        if result.status != Status.OPTIMAL:
            text = f"This fit is not certified as optimal: its status is {result.status}. {result.message}"
            warnings.warn(text, ConvergenceWarning, stacklevel=3)
        self.result_ = result
        self.classes_ = classes
        self.n_iter_ = max(result.iterations, 1)
        return model

    @property
    def _orientation(self) -> int:
        """In each pair of many classes, SVC scores the first above zero."""
        check_is_fitted(self)
        return -1 if self.result_._fitted.multiclass == "ovo" else 1

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        if self.result_.w is None:
            raise AttributeError("coef_ exists only for the linear kernel.")
        return _read_only(self._orientation * np.atleast_2d(np.asarray(self.result_.w)))

    @property
    def intercept_(self) -> Array:
        return _read_only(self._orientation * np.asarray(self.result_.b))

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._takes_objects(X):
            return X
        rows = row_as_frame(X, self.n_features_in_)
        return validate_data(self, rows, accept_sparse="csr", dtype=float, reset=False)

    def decision_function(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.result_.decision_function(rows)

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.classes_[self.result_._fitted.classes_of(self.result_.decision_function(rows))]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel in (Precomputed.name, Precomputed())
        return tags


@dataclass(eq=False, repr=False)
class _Classifier(_Estimator):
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

    def _keep(self, model: Model, result: Result) -> None:
        self.support_ = result.support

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
        self._keep(model, self.result_)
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

    def _keep(self, model: Model, result: Result) -> None:
        """As LIBSVM lays them out: by class, and with a row of coefficients for each other class."""
        data = model.data
        count = len(data.labels)
        classes = data.spread(data.y > 0 if count == 2 else data.y).astype(int)
        support = np.zeros(0, int) if result.support is None else result.support
        self.support_ = support[np.argsort(classes[support], kind="stable")].astype(np.int32)
        self.n_support_ = np.bincount(classes[support], minlength=count).astype(np.int32)
        vectors = data.X[np.searchsorted(data.kept, self.support_)]
        self.support_vectors_ = np.empty((0, 0)) if isinstance(model.kernel, Precomputed) else vectors
        coefficients = np.zeros((count if model.multiclass == "ovr" else count - 1, data.n_given))
        if not isinstance(model, InParts):
            coefficients[0] = 0 if result.coefficients is None or count > 2 else result.coefficients
        for number, part in enumerate(result.parts):
            assert isinstance(model, InParts)
            first, second = model.sides[number]
            rows = model.given_rows(number)
            places = second if first is None else np.where(classes[rows] == first, second - 1, first)
            if part.coefficients is not None:
                coefficients[places, rows] = self._orientation * part.coefficients
        self.dual_coef_ = _read_only(coefficients[:, self.support_])

    def decision_function(self, X: Any) -> Array:
        if self._orientation < 0 and self.decision_function_shape == "ovo":
            return -self.result_._fitted.scores(self._rows(X))
        return super().decision_function(X)

    def predict(self, X: Any) -> Array:
        if self._orientation < 0 and not self.break_ties:
            # The votes alone decide, and a tie goes to the first class.
            votes = np.rint(self.result_.decision_function(self._rows(X)))
            return self.classes_[votes.argmax(axis=1)]
        return super().predict(X)


class LogisticClassifier(_Classifier):
    """Logistic regression, multinomial for many classes. `result_` holds the certified Result.

    Give C (1 by default; inf for no penalty) or lam = 1/(2C).
    The other parameters are those of SVMClassifier.
    """

    def _model(self, X: Any, y: Array, C: float | None, **options: Any) -> Model:
        strength: Any = {"lam": 0} if math.inf == C and self.lam is None else {"C": C}
        return logistic(X, y, l1_ratio=self.l1_ratio or 0.0, **options | strength)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.result_.predict_proba(rows)

    def predict_log_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.result_._fitted.log_probabilities(self.result_.decision_function(rows))


@dataclass(eq=False, repr=False)
class CustomClassifier(_Estimator):
    """Your own formulation as a scikit-learn classifier.

    Parameters
    ----------
    function : callable
        A formulation, as `custom` takes it. To be pickled, it must be defined at the top of a module.
    C, lam : float, optional
        One of the two, where λ = 2C. The default is the function's own, or else λ = 1.
    params : mapping, optional
        The function's other arguments. A search may vary them together, or one as `params__NAME`.
    kernel : str, Kernel or callable, default "linear"
        With a name, `gamma`, `degree` and `coef0` apply as they do in SVC.
    fit_intercept : bool, default True
        False needs a function with the argument `intercept`.
    class_weight : mapping or "balanced", optional
        It needs a function with the argument `weights`.
    multiclass : {"ovo", "ovr"}, optional
        How to take many classes. The default is "ovo".
    solver, tol, time_limit, max_iter
        As for `solve`.

    Attributes
    ----------
    result_ : Result
        The certified answer.
    classes_, coef_, intercept_, n_iter_
        As in SVC. `coef_` exists only for the linear kernel.

    Examples
    --------
    >>> classifier = CustomClassifier(nu_svm, kernel="rbf", gamma=0.1)
    >>> search = GridSearchCV(classifier, {"params__nu": [0.1, 0.3]}).fit(X, y)
    """

    function: UserFunction
    _: KW_ONLY
    C: float | None = None
    lam: float | None = None
    params: Mapping[str, Any] | None = None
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, columns: Any = None, **named: Any) -> Self:
        """Solve the formulation on these rows.

        Parameters
        ----------
        X, y : array-like
            The rows and their labels.
        sample_weight : array-like, optional
            It needs a function with the argument `weights`.
        columns : DataFrame or mapping, optional
            The function's arguments that have an entry for each row. In cross-validation, scikit-learn
            divides a data frame among the folds, but not a mapping.
        **named : array-like
            More such arguments, as in `fit(X, y, z=sex)`. scikit-learn divides these too.

        Returns
        -------
        self
        """
        if not isinstance(columns, Mapping | pd.DataFrame | None):
            raise InputError("`columns` is a data frame, or maps names of arguments to their values.")
        passed = {} if columns is None else dict(columns.items())
        if twice := sorted(passed.keys() & named.keys()):
            raise InputError(f"'{twice[0]}' is given both in `columns` and as a keyword.")

        def build(X: Any, y: Array, **options: Any) -> Model:
            if isinstance(columns, Mapping):
                _require_divided(columns, len(y))
            arguments: Any = {"C": self.C, "params": self.params, "columns": passed | named}
            return custom(self.function, X, y, self.lam, **arguments, **options)

        self._fit(build, X, y, sample_weight)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, each entry of `params` is there as `params__NAME` too."""
        entries = self.params if deep and isinstance(self.params, Mapping) else {}
        return super().get_params(deep) | {f"params__{name}": value for name, value in entries.items()}

    def set_params(self, **parameters: Any) -> Self:
        """`params__NAME` sets one entry of `params`, and leaves the mapping that was given as it is."""
        nested = [key for key in parameters if key.startswith("params__")]
        entries = {key.removeprefix("params__"): parameters.pop(key) for key in nested}
        super().set_params(**parameters)
        if entries:
            self.params = {**(self.params or {}), **entries}
        return self


def _require_divided(columns: Mapping[str, Any], rows: int) -> None:
    for name, values in columns.items():
        if hasattr(values, "__len__") and len(values) > rows:
            raise InputError(
                f"the column '{name}' has {len(values):,} entries, for {rows:,} rows. scikit-learn does not "
                f"divide a mapping among folds: write fit(X, y, {name}=values), or give a data frame."
            )
