"""A user's own formulation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import cvxpy as cp
import numpy as np
import pandas as pd

from ..data import Dataset
from ..errors import InputError
from ..numerics.arrays import Array, Matrix, dense
from ..problem.kernels import KernelLike
from ..problem.regularisation import NO_LAMBDA, regularisation_of
from ..problem.training import RowOptions, TrainingSet, as_column, check_column_name
from ..results.values import frozen
from .arguments import Arguments
from .convexity import require_dcp
from .design import Formulation
from .dual import Dual
from .model import Model
from .parts import InParts
from .reading import AsKernelCoefficients, AsLinearCoefficients, AsWeights, OnTheFactor
from .recognising import Recognised, recognised
from .rotation import kernel_remark, warn_of
from .rows import prepared

UserFunction = Callable[..., Formulation | cp.Problem]


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Model):
    function: UserFunction
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> Arguments:
        return Arguments.of(self.function, [*self.params, *self.data.columns])

    def along_a_path(self) -> "Custom":
        if not self.arguments.for_lambda:
            filled = [name for name in ("lam", "C") if name in self.params]
            cause = f"gets its {filled[0]} from `params`" if filled else "has no argument lam or C"
            raise InputError(f"{self.name} {cause}, so it has no λ, no C and no path.")
        changes: Any = {"regularisation": regularisation_of(weighs_penalty=False)}
        return replace(self, **changes) if self.regularisation.absent else self.with_the_same_text(**changes)

    @cached_property
    def recognised(self) -> Recognised:
        X = self.data.X if self.linear else self.kernel_and_factor[1]
        # With no kernel, a square X may be a kernel matrix that its user wants as features.
        K_for_X = self.arguments.first == "K" and not (self.linear and X.shape[0] == X.shape[1])
        K = self._kernel_argument if K_for_X or self.arguments.takes_the_kernel_matrix else None
        written = self._call(self._kernel_argument() if K_for_X else X)
        return recognised(self.name, written, X, self.data.y, K)

    def write(self) -> Formulation:
        return self.recognised.formulation

    def on_other_factor(self, F: Array) -> Formulation | None:
        try:
            return recognised(self.name, self._call(F), F, self.data.y, K=None).formulation
        except Exception:  # This run is only for a warning, and the function may not bear a second one.
            return None

    @property
    def dual(self) -> Dual | None:
        return self.recognised.dual

    @cached_property
    def given_params(self) -> dict[str, Any]:
        return frozen(dict(self.params))  # One copy serves all the results of a path.

    @cached_property
    def remarks(self) -> str:
        of_the_kernel = kernel_remark(self.written, self.reading, self.on_other_factor)
        return f"{self.recognised.note} {of_the_kernel}".strip()

    def _reading(self) -> AsWeights:
        in_coefficients = self.recognised.in_coefficients
        if self.linear:
            return AsLinearCoefficients(self.data.X) if in_coefficients else AsWeights()
        K, F = self.kernel_and_factor
        return AsKernelCoefficients(K, F) if in_coefficients else OnTheFactor(K, F)

    def _call(self, X: Matrix) -> object:
        bound = self.arguments.bind(
            self.name,
            X,
            self.data,
            self.params,
            with_lambda=not self.regularisation.absent,
            kernel_matrix=self._kernel_argument,
        )
        return self.function(*bound.args, **bound.kwargs)

    def _kernel_argument(self) -> Array:
        """What an argument named K gets. A slightly indefinite matrix gets the diagonal that mends it."""
        K = dense(self.kernel_and_factor[0])
        symmetric = (K + K.T) / 2
        if self.defect.note:
            symmetric[np.diag_indices_from(K)] += self.defect.shift
        return symmetric


def user_model(
    function: UserFunction,
    X: Any,
    y: Any,
    params: Mapping[str, Any] | None,
    kernel: KernelLike,
    rows: RowOptions,
    columns: Mapping[str, Any] | None = None,
) -> Custom:
    """At the function's own λ, or at 1 if it needs one. Nothing is checked that needs the function to run."""
    if not callable(function) or not isinstance(params or {}, Mapping):
        raise InputError(
            "a formulation is a function of (X, y), and `params` maps its further arguments to values."
        )
    name = getattr(function, "__name__", "custom")
    params = dict(params or {})
    data, fitted, defect, multiclass = prepared(name, X, y, kernel, rows, ("ovo", "ovr"))
    if isinstance(X, Dataset):
        arguments = Arguments.of(function, params)
        brought = {key: values for key, values in X.columns.items() if arguments.is_ours_to_fill(key)}
        data = _with_columns(data, brought)
    if columns is not None:
        data = _with_columns(data, columns)
    model = Custom(
        name, data, NO_LAMBDA, function, params, kernel=fitted, defect=defect, multiclass=multiclass
    )
    return replace(model, regularisation=model.arguments.default)


def _with_columns(data: TrainingSet, columns: Mapping[str, Any]) -> TrainingSet:
    if not isinstance(columns, Mapping | pd.DataFrame):
        raise InputError("`columns` maps names of arguments to their values, as in columns={'z': values}.")
    kept = dict(data.columns)
    for name, values in columns.items():
        check_column_name(name)
        kept[name] = as_column(values, name, data.n_given)[data.kept]
    return replace(data, columns=kept)


def custom(
    function: UserFunction,
    X: Any,
    y: Any = None,
    lam: float | None = None,
    *,
    C: float | None = None,
    params: Mapping[str, Any] | None = None,
    columns: Mapping[str, Any] | None = None,
    kernel: KernelLike = None,
    **rows: Unpack[RowOptions],
) -> Model:
    """A model of your own formulation, written in cvxpy.

    Parameters
    ----------
    function : callable
        `function(X, y, ...)` gets the labels as ±1. It returns a cvxpy problem with a variable named "w",
        or one named "alpha" for a dual, or else a `Formulation`. If it has arguments of these names, it
        also gets `lam` and `C` (as cvxpy Parameters), `K` (the kernel matrix), `weights` and `intercept`.
        Weights, and `intercept=False`, are refused unless it has the argument for them.
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    lam, C : float, optional
        Give at most one, where λ = 2C. The default is the function's own, or else λ = 1.
    params : mapping, optional
        Values for the function's other arguments, by name.
    columns : mapping, optional
        Values for arguments that have an entry for each row. Their entries follow the rows into pairs of
        classes. A `Dataset` brings those of its `columns` that the function names.
    kernel : str, kernel or callable, default "linear"
        As for `kernel_dual`. With a kernel, the function gets a factor F of K = FFᵀ as its X.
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
    multiclass : {"ovo", "ovr"}, default "ovo"
        With more than two classes: one model for each pair, or for each class against the rest.

    Examples
    --------
    >>> import margin_models as mm
    >>> import cvxpy as cp
    >>> def l1_svm(X, y, C):
    ...     w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    ...     slack = cp.Variable(len(y), nonneg=True)
    ...     margins = cp.multiply(y, X @ w + b)
    ...     return cp.Problem(cp.Minimize(cp.norm1(w) + C * cp.sum(slack)), [margins >= 1 - slack])
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> result = mm.solve(mm.custom(l1_svm, X, y, C=1))
    >>> print(result.status, round(result.objective, 3))
    optimal 0.5
    """
    model = user_model(function, X, y, params, kernel, rows, columns)
    if lam is not None or C is not None:
        model = model.along_a_path()
        model = replace(model, regularisation=regularisation_of(weighs_penalty=False, lam=lam, C=C))
    whole: Model = model
    of_two_classes: list[Model] = [model]
    if model.multiclass:
        whole = InParts.of(replace(model, multiclass=None), model.data, model.multiclass)
        of_two_classes = whole.written_parts
    for each in of_two_classes:
        require_dcp(each.problem, model.name)
    warn_of(of_two_classes[0].remarks)
    return whole
