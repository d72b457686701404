"""A user's own formulation."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack, cast

import cvxpy as cp
import numpy as np
import pandas as pd

from ...data import Dataset
from ...errors import InputError
from ...linalg.arrays import Array, Matrix, dense
from ...problem.kernels import KernelLike
from ...problem.regularisation import NO_LAMBDA, regularisation_of
from ...problem.training_set import RowOptions, TrainingSet, as_column, check_column_name
from ...results.values import frozen
from ...utils.data_frames import in_pandas, require_same_order
from ..binary_reduction import BinaryReduction
from ..design import Formulation
from ..factory_inputs import checked_inputs
from ..model import Constraints, Model
from ..parametrisation import AsKernelCoefficients, AsLinearCoefficients, AsWeights, OnTheFactor
from ..scorer import Scorer
from ..single_model import SingleModel
from .arguments import FORMULA_NAMES, Arguments
from .classifier_reading import ClassifierReading, read_classifier
from .constrained import Constrained
from .convexity import require_dcp
from .dual import UserDual
from .formula import Formula
from .rotation import require_kernel_machine

UserFunction = Callable[..., Formulation | cp.Problem | cp.Expression]
UserFormulation = UserFunction | Formula | str | Mapping[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Custom(SingleModel):
    function: UserFunction | Formula
    params: Mapping[str, Any] = field(default_factory=dict)
    probabilities: bool = False  # Its user says that the scores are log odds.

    @property
    def arguments(self) -> Arguments:
        return Arguments.of(self.function, [*self.params, *self.data.columns])

    def subject_to(self, constraints: Constraints) -> Constrained:
        return Constrained.of(self, constraints)

    def along_a_path(self) -> "Custom":
        if not self.arguments.for_lambda:
            filled = [name for name in ("lam", "C") if name in self.params]
            cause = f"gets its {filled[0]} from `params`" if filled else "has no argument lam or C"
            raise InputError(f"{self.name} {cause}, so it has no λ, no C and no path.")
        changes: Any = {"regularisation": regularisation_of(weighs_penalty=False)}
        return replace(self, **changes) if self.regularisation.absent else self.with_the_same_text(**changes)

    @cached_property
    def classifier_reading(self) -> ClassifierReading:
        return self._written_on(self.data.X if self.linear else self.kernel_and_factor[1])

    def _written_on(self, X: Matrix) -> ClassifierReading:
        arguments = self.arguments
        if arguments.is_formula:
            scorer = self._scorer(X)
            return ClassifierReading(scorer.formulation(self.name, self._call(scorer)), scorer=scorer)
        # With no kernel, a square X may be a kernel matrix that its user wants as features.
        K_for_X = arguments.first == "K" and not (self.linear and X.shape[0] == X.shape[1])
        K = self._kernel_argument if K_for_X or arguments.asks_for("K") else None
        written = self._call(self._scorer(self._kernel_argument() if K_for_X else X))
        return read_classifier(self.name, written, X, self.data.y, K)

    def write(self) -> Formulation:
        return self.classifier_reading.formulation

    def require_kernel_machine(self) -> None:
        if isinstance(self.function, Formula) or not isinstance(self.parametrisation, OnTheFactor):
            return
        require_kernel_machine(
            self.name, self.written, self.parametrisation.F, rewrite=lambda F: self._written_on(F).formulation
        )

    @property
    def dual(self) -> UserDual | None:
        return self.classifier_reading.dual

    @cached_property
    def given_params(self) -> dict[str, Any]:
        return frozen(dict(self.params))  # One copy serves all the results of a path.

    @property
    def remarks(self) -> str:
        return self.classifier_reading.note

    @property
    def scores_are_log_odds(self) -> bool:
        return self.probabilities

    def typeset(self) -> str | None:
        return self.function.latex() if isinstance(self.function, Formula) else None

    @property
    def _joint_classes(self) -> int:
        return len(self.data.labels) if self.multiclass == "joint" else 0

    def _parametrisation(self) -> AsWeights:
        if self.classifier_reading.in_coefficients:
            return (
                AsLinearCoefficients(self.data.X)
                if self.linear
                else AsKernelCoefficients(*self.kernel_and_factor)
            )
        if self.linear:
            return AsWeights(classes=self._joint_classes)
        return OnTheFactor(*self.kernel_and_factor, classes=self._joint_classes)

    def _scorer(self, X: Matrix) -> Scorer:
        return Scorer(X, self.data.y, self.data.intercept, self._joint_classes)

    def _call(self, scorer: Scorer) -> object:
        bound = self.arguments.bind(
            self.name,
            scorer,
            self.data,
            self.params,
            with_lambda=not self.regularisation.absent,
            kernel_matrix=self._kernel_argument,
        )
        if isinstance(self.function, Formula):
            return self.function.problem(bound.kwargs)
        return self.function(*bound.args, **bound.kwargs)

    def _kernel_argument(self) -> Array:
        """What an argument named K gets. A slightly indefinite matrix gets the diagonal that mends it."""
        K = dense(self.kernel_and_factor[0])
        symmetric = (K + K.T) / 2
        if self.defect.note:
            symmetric[np.diag_indices_from(K)] += self.defect.shift
        return symmetric


def user_model(
    function: UserFormulation,
    X: Any,
    y: Any,
    params: Mapping[str, Any] | None,
    kernel: KernelLike,
    rows: RowOptions,
    columns: Mapping[str, Any] | None = None,
) -> Custom:
    """At the function's own λ, or at 1 if it needs one. Nothing is checked that needs the function to run."""
    if isinstance(function, str | Mapping):
        function = Formula.parse(function)
    if not (callable(function) or isinstance(function, Formula)):
        raise InputError(f"a formulation is a formula in text, or a function, not {type(function).__name__}.")
    if not isinstance(params or {}, Mapping):
        raise InputError("`params` maps the names of a formulation's further arguments to their values.")
    name = "formula" if isinstance(function, Formula) else getattr(function, "__name__", "custom")
    params = dict(params or {})
    X = in_pandas(X)
    passed = _passed_columns(columns)
    require_same_order({"X": X, "y": y, "sample_weight": rows.get("sample_weight")}, passed)
    data, fitted, defect, multiclass = checked_inputs(name, X, y, kernel, rows, ("ovo", "ovr", "joint"))
    if isinstance(X, Dataset):
        arguments = Arguments.of(function, [*params, *X.columns])
        wanted = arguments.named.keys() - params.keys()
        data = _with_columns(data, {key: values for key, values in X.columns.items() if key in wanted})
    data = _with_columns(data, passed)
    model = Custom(
        name, data, NO_LAMBDA, function, params, kernel=fitted, defect=defect, multiclass=multiclass
    )
    _require_a_classifier(model)
    return replace(model, regularisation=model.arguments.default)


def _require_a_classifier(model: Custom) -> None:
    """What the names that a formulation takes show to be wrong."""
    arguments = model.arguments
    if arguments.is_formula and (taken := sorted(arguments.filled & arguments.named.keys() & {"w", "b"})):
        raise InputError(
            f"in a formula, `{taken[0]}` is the classifier's own, but `params` or `columns` has that name. "
            "Give that entry another name."
        )
    if isinstance(model.function, Formula):
        model.function.require_known([*FORMULA_NAMES, *sorted(arguments.filled)])
        if not any(map(arguments.is_ours_to_fill, ("margins", "scores", "X"))):
            raise InputError("the formula uses neither `margins` nor `scores`, so it learns nothing from X.")
        if not model.linear:
            model.function.require_kernel_machine(joint=model.multiclass == "joint")
    elif not arguments.is_formula:
        remedy = "Write it as a formula, with an argument `margins` or `scores`."
        if arguments.first == "w":
            raise InputError(f"{model.name} would get X as its first argument, w. {remedy}")
        if model.multiclass == "joint":
            raise InputError(f"{model.name} is a function of X and y, so it takes only ovo and ovr. {remedy}")


def _passed_columns(columns: Any) -> dict[str, Any]:
    columns = {} if columns is None else in_pandas(columns)
    if not isinstance(columns, Mapping | pd.DataFrame):
        raise InputError("`columns` maps names of arguments to their values, as in columns={'z': values}.")
    return {name: in_pandas(values) for name, values in columns.items()}


def _with_columns(data: TrainingSet, columns: Mapping[str, Any]) -> TrainingSet:
    kept = dict(data.columns)
    for name, values in columns.items():
        check_column_name(name)
        kept[name] = as_column(values, name, data.n_given)[data.kept]
    return replace(data, columns=kept)


def custom(
    function: UserFormulation,
    X: Any,
    y: Any = None,
    lam: float | None = None,
    *,
    C: float | None = None,
    params: Mapping[str, Any] | None = None,
    columns: Mapping[str, Any] | None = None,
    kernel: KernelLike = None,
    probabilities: bool = False,
    **rows: Unpack[RowOptions],
) -> Model:
    """A model of your own formulation, written as text or in cvxpy.

    Parameters
    ----------
    function : str, mapping or callable
        A formula in `w`, `b`, `scores` (X w + b) and `margins` (y times that), which may also name `C`,
        `lam`, `X`, `y` (as ±1), `weights`, `n` and `d`. As text, it is an expression to minimise, or a
        mapping with `minimize` or `maximize`, and optionally `subject_to` and `variables`. As a function,
        it has an argument `margins` or `scores`, gets what it names, and returns a cvxpy problem or an
        expression to minimise. Weights are refused unless it names them.

        A function without either argument gets X and y, and makes its own variables. It returns a cvxpy
        problem with a variable named "w", or one named "alpha" for a dual, or else a `Formulation`.
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    lam, C : float, optional
        Give at most one, where λ = 2C. The default is the function's own, or else λ = 1.
    params : mapping, optional
        Values for the formulation's other names.
    columns : mapping, optional
        Values for arguments that have an entry for each row. Their entries follow the rows into pairs of
        classes. A `Dataset` brings those of its `columns` that the function names.
    kernel : str, kernel or callable, default "linear"
        As for `kernel_dual`. With a kernel, X is a factor F of K = FFᵀ, and w may count only through the
        scores and its Euclidean norm.
    probabilities : bool, default False
        True says that the scores are log odds, as under the logistic loss. The result then has
        `predict_proba`, unless it takes many classes one against one.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr", "joint"}, default "ovo"
        With k > 2 classes: one model for each pair, one for each class against the rest, or a single formula
        in which w is k × d, `scores` is n × k, and `margins` has a row's own score less each other's.

    Examples
    --------
    >>> import margin_models as mm
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> result = mm.solve(mm.custom("norm1(w) + C * sum(pos(1 - margins))", X, y, C=1))
    >>> print(result.status, round(result.objective, 3))
    optimal 0.5

    The same, as a function:

    >>> import cvxpy as cp
    >>> def l1_svm(w, margins, C):
    ...     return cp.norm1(w) + C * cp.sum(cp.pos(1 - margins))
    >>> round(mm.solve(mm.custom(l1_svm, X, y, C=1)).objective, 3)
    0.5
    """
    if not isinstance(probabilities, bool | np.bool_):
        raise InputError(f"probabilities must be True or False, not {probabilities!r}.")
    model = replace(
        user_model(function, X, y, params, kernel, rows, columns), probabilities=bool(probabilities)
    )
    if lam is not None or C is not None:
        model = model.along_a_path()
        model = replace(model, regularisation=regularisation_of(weighs_penalty=False, lam=lam, C=C))
    whole: Model = model
    parts = [model]
    if model.multiclass in ("ovo", "ovr"):
        whole = BinaryReduction.of(replace(model, multiclass=None), model.data, model.multiclass)
        parts = cast(list[Custom], whole.written_parts)
    for part in parts:
        require_dcp(part.problem, model.name)
    parts[0].require_kernel_machine()
    if parts[0].remarks:
        warnings.warn(parts[0].remarks, stacklevel=2)
    return whole
