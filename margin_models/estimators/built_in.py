"""The built-in formulations, in place of SVC and LogisticRegression."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from ..errors import InputError, look_up
from ..formulations import Model
from ..formulations.factories import NEEDS_LINEAR, kernel_dual, logistic, soft_margin
from ..formulations.penalty_options import Columns, PenaltyFactor, PenaltyGroups, by_position
from ..linalg.arrays import Array
from ..problem.kernels import KernelLike, Linear
from ..problem.training_set import ClassWeight
from ..results.result import Status
from ..solvers import SolverLike
from .base import Estimator, paired, read_only
from .support_vectors import support_vectors

# What each `penalty` makes of l1_ratio. None leaves it as it is. "deprecated" is scikit-learn's default.
_L1_RATIOS = {"l2": 0.0, "l1": 1.0, "elasticnet": None, "auto": None, "deprecated": None}
# LogisticRegression's ways to solve the very problem that we do. LIBLINEAR's is another, so it is not here.
_METHODS_OF_SCIKIT_LEARN = ("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")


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
    abs_tol: float = field(default=0.0, kw_only=True)
    time_limit: float | None = None
    max_iter: int | None = None
    cache_size: float = 1000.0
    warm_start: bool = False
    penalty: str | None = "auto"
    penalty_factor: PenaltyFactor = None
    penalty_groups: PenaltyGroups = None
    # These are taken so that calls written for scikit-learn run. None of them is part of the problem.
    random_state: Any = None
    dual: bool | str = False
    verbose: int = 0
    n_jobs: int | None = None
    intercept_scaling: float = 1

    def _model(self, X: Any, y: Array, C: float | None, l1_ratio: float, **options: Any) -> Model:
        raise NotImplementedError

    def _keep(self, model: Model | None) -> None:
        self.support_ = None if model is None else self.result_.support

    @property
    def _solver(self) -> SolverLike:
        if self.solver == "liblinear" and self.fit_intercept and self.intercept_scaling != 1:
            raise InputError(
                "intercept_scaling lessens LIBLINEAR's penalty on the intercept, and cannot be set here. "
                "For no such penalty, write solver='auto'."
            )
        return "auto" if self.solver in _METHODS_OF_SCIKIT_LEARN else self.solver

    def _strength(self) -> tuple[float | None, float]:
        """C and l1_ratio. As in scikit-learn, a `penalty` that is stated overrules them, with a warning."""
        C = 1.0 if self.C is None and self.lam is None else self.C
        if self.penalty is None:
            if self.lam or self.l1_ratio or C not in (None, 1, math.inf):
                warnings.warn("penalty=None is no penalty, so C, lam and l1_ratio are ignored.", stacklevel=3)
            return C, 0.0
        if self.penalty == "none":
            raise InputError("for no penalty write penalty=None, without quotes.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise InputError("penalty='elasticnet' needs the share of L1: write l1_ratio=0.5, for example.")
        l1_ratio = look_up("penalty", self.penalty, _L1_RATIOS)
        if l1_ratio is None:
            return C, self.l1_ratio or 0.0
        if self.l1_ratio and self.l1_ratio != l1_ratio:
            text = f"penalty={self.penalty!r} overrules l1_ratio={self.l1_ratio}. To use that, drop penalty."
            warnings.warn(text, stacklevel=3)
        return C, l1_ratio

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
        """Solve the model on these rows. A fit that is not `optimal` gives a ConvergenceWarning.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            One row for each sample.
        y : array_like
            The label of each row.
        sample_weight : array_like, optional
            A weight for each row, which multiplies its loss.

        Returns
        -------
        self
            With its certified answer in `result_`.
        """
        X, y, sample_weight = paired(X, y, sample_weight)
        C, l1_ratio = self._strength()

        def build(rows: Any, labels: Array, **options: Any) -> Model:
            return self._model(rows, labels, C, l1_ratio, **self._penalty_options(X), **options)

        start = getattr(self, "result_", None) if self.warm_start else None
        model = self._fit(build, X, y, sample_weight, memory_mb=self.cache_size, start=start)
        self._keep(model)
        return self


@dataclass(eq=False, repr=False)
class SVMClassifier(_Classifier):
    """A certified support vector machine that stands in for scikit-learn's SVC.

    Unlike SVC's, its default kernel is linear.

    Parameters
    ----------
    C, lam : float, optional
        The price of slack, as C or as λ = 2C. The default is C = 1, and C=inf is the hard margin.
    loss : {"hinge", "squared_hinge", "hard"}, default "hinge"
        How a row is charged for falling short of the margin.
    penalty : {"auto", "l2", "l1", "elasticnet", None}, default "auto"
        As in scikit-learn. "auto" goes by `l1_ratio`, and None is no penalty.
    l1_ratio, penalty_factor, penalty_groups : optional
        As for `soft_margin`. They need the linear kernel. Features may go by a data frame's names.
    kernel : str, kernel or callable, default "linear"
        As for `kernel_dual`.
    gamma, degree, coef0 : optional
        The parameters of a kernel that is given by name, as in SVC.
    fit_intercept : bool, default True
        False fixes b = 0.
    class_weight : mapping or "balanced", optional
        A weight for each label.
    multiclass : {"ovo", "ovr", "joint"}, optional
        How to take more than two classes. The default is "ovo".
    solver, tol, abs_tol, time_limit, max_iter : optional
        As for `solve`. So `tol` is the proven relative gap.
    cache_size : float, default 1000
        The most memory, in MB, that is used to keep a kernel matrix.
    warm_start : bool, default False
        Start each fit from the one before.
    decision_function_shape, break_ties : optional
        As in SVC.
    random_state, dual, verbose, n_jobs, intercept_scaling, shrinking, probability : optional
        They are taken so that code written for scikit-learn runs, and do nothing. `probability=True` is
        refused: wrap the estimator in CalibratedClassifierCV.

    Attributes
    ----------
    result_ : Result
        The answer, with its certificate.
    classes_, support_, support_vectors_, n_support_, dual_coef_, class_weight_, shape_fit_
        As in SVC. With "ovr" or "joint", `dual_coef_` has a row for each class.
    n_iter_ : ndarray
        Our solver's count, for each problem solved.

    Examples
    --------
    >>> import margin_models as mm
    >>> from sklearn.model_selection import GridSearchCV
    >>> iris = mm.load(builtin="iris")
    >>> search = GridSearchCV(mm.SVMClassifier(kernel="rbf"), {"C": [0.01, 10]}).fit(iris.X, iris.y)
    >>> print(search.best_params_, search.best_estimator_.result_.status)
    {'C': 10} optimal
    """

    _: KW_ONLY
    loss: str = "hinge"
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    shrinking: bool = True
    probability: bool | str = False

    _balances_weights = False

    @property
    def fit_status_(self) -> int:
        """0 if the fit is certified as optimal, and otherwise 1."""
        return int(self.result_ is not None and self.result_.status != Status.OPTIMAL)

    def _model(self, X: Any, y: Array, C: float | None, l1_ratio: float, **options: Any) -> Model:
        look_up("decision_function_shape", self.decision_function_shape, {"ovr": None, "ovo": None})
        if self.probability not in (False, "deprecated"):
            raise InputError(
                "an SVM gives scores, and no probabilities. In place of probability=True, write "
                "CalibratedClassifierCV(SVMClassifier(...), ensemble=False)."
            )
        hard = self.loss == "hard" or math.inf == C
        is_linear = isinstance(options["kernel"], Linear)
        options["lam"] = self.lam
        if self.penalty is None:
            if self.loss == "hard" or not is_linear:
                raise InputError(
                    "penalty=None needs the linear kernel and a soft margin. "
                    "For the hard margin, write C=np.inf and drop penalty."
                )
            # An SVM's C prices the slack, so no value of it takes the penalty away.
            options |= {"lam": None, "penalty_factor": np.zeros(self.n_features_in_)}
            C, hard = 1.0, False
        if not hard and is_linear:
            del options["kernel"]
            return soft_margin(X, y, C=C, loss=self.loss, l1_ratio=l1_ratio, **options)
        if l1_ratio:
            raise InputError(
                "an L1 penalty, by l1_ratio or penalty, needs the linear kernel and a soft margin."
            )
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
        """Score some rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            Rows with the features that `fit` saw.

        Returns
        -------
        ndarray
            With two classes, a score for each row, which is positive for `classes_[1]`. With more, a column
            for each class, or with `decision_function_shape="ovo"` for each pair.
        """
        if self._orientation < 0 and self.decision_function_shape == "ovo":
            return -self._classifier.scores(self._rows(X))
        return super().decision_function(X)

    def predict(self, X: Any) -> Array:
        """Predict the label of some rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            Rows with the features that `fit` saw.

        Returns
        -------
        ndarray
            One of `classes_` for each row. Unless `break_ties` is set, a tied vote goes to the first.
        """
        if self._orientation < 0 and not self.break_ties:
            # The votes alone decide, and a tie goes to the first class.
            votes = np.rint(self._classifier.decision_function(self._rows(X)))
            return self.classes_[votes.argmax(axis=1)]
        return super().predict(X)


class LogisticClassifier(_Classifier):
    """Certified logistic regression that stands in for scikit-learn's LogisticRegression.

    Parameters
    ----------
    C, lam : float, optional
        The regularisation, as C or as λ = 1/(2C). The default is C = 1, and C=inf is no penalty.
    penalty : {"auto", "l2", "l1", "elasticnet", None}, default "auto"
        As in scikit-learn. "auto" goes by `l1_ratio`, and None is no penalty.
    l1_ratio, penalty_factor, penalty_groups : optional
        As for `soft_margin`. They need the linear kernel. Features may go by a data frame's names.
    kernel : str, kernel or callable, default "linear"
        As for `kernel_dual`.
    gamma, degree, coef0 : optional
        The parameters of a kernel that is given by name, as in SVC.
    fit_intercept : bool, default True
        False fixes b = 0.
    class_weight : mapping or "balanced", optional
        A weight for each label.
    multiclass : {"ovo", "ovr", "joint"}, optional
        How to take more than two classes. The default is "joint".
    solver, tol, abs_tol, time_limit, max_iter : optional
        As for `solve`. So `tol` is the proven relative gap.
    cache_size : float, default 1000
        The most memory, in MB, that is used to keep a kernel matrix.
    warm_start : bool, default False
        Start each fit from the one before.
    random_state, dual, verbose, n_jobs, intercept_scaling : optional
        They are taken so that code written for scikit-learn runs, and do nothing.

    Attributes
    ----------
    result_ : Result
        The answer, with its certificate.
    classes_
        As in LogisticRegression.
    n_iter_ : ndarray
        Our solver's count, for each problem solved.
    class_weight_ : ndarray
        The factor on each class.
    coef_, intercept_
        As in LogisticRegression. Where there is no minimiser they are finite, and so far along the receding
        direction that they score the training rows as `decision_function` does. `result_.summary()` shows
        which are infinite.

    Examples
    --------
    >>> import margin_models as mm
    >>> iris = mm.load(builtin="iris")
    >>> classifier = mm.LogisticClassifier(C=1).fit(iris.X, iris.y)
    >>> classifier.predict_proba(iris.X[:1]).round(2)
    array([[0.98, 0.02, 0.  ]])
    """

    _gives_probabilities = True
    _default_multiclass = "joint"

    def _model(self, X: Any, y: Array, C: float | None, l1_ratio: float, **options: Any) -> Model:
        is_unpenalised = self.penalty is None or (math.inf == C and self.lam is None)
        strength: Any = {"lam": 0} if is_unpenalised else {"C": C, "lam": self.lam}
        return logistic(X, y, l1_ratio=l1_ratio, **options | strength)
