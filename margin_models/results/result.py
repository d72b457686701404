"""What a solve returns. docs/results.md describes its saved form."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter
from pydantic_core import PydanticSerializationError
from typing_extensions import TypedDict

from ..data import Dataset
from ..errors import InputError
from ..linalg.arrays import Array, dense
from ..migrations import Stored, unpickled, upgraded_model, upgraded_when_unpickled
from ..problem.labels import as_vector, refuse_dates
from ..utils.data_frames import in_pandas, require_same_order
from ..utils.files import PathLike
from ..utils.json_formats import Floats, Format, Integers
from .asymptote import Asymptote, as_rows
from .classifier import Classifier
from .notebook import result_as_html
from .serialisers import Intercepts, StoredKernel
from .summary import summary
from .values import Listed, Named, frozen, numeric

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MODEL = Format("model", 5, "Restore it, or save the model again.")

# The `formulation` of a cvxpy problem that was solved as it is.
PLAIN_PROBLEM = "cvxpy problem"


class Status(StrEnum):
    OPTIMAL = "optimal"
    NOT_SEPARABLE = "not_separable"
    NO_MINIMIZER = "no_minimizer"
    INACCURATE = "inaccurate"
    LIMIT = "limit"
    UNCERTIFIED = "uncertified"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"


CERTIFIED = frozenset({Status.OPTIMAL, Status.NOT_SEPARABLE, Status.NO_MINIMIZER})
# What a study will plot or select. A user's formulation may have no certificate, and is not held to one.
TRUSTED = frozenset({Status.OPTIMAL, Status.NO_MINIMIZER, Status.UNCERTIFIED})


class TracePoint(NamedTuple):
    seconds: float  # the solver's own time, without the checks
    objective: float | None
    gap: float | None


class ProblemRecord(TypedDict):
    """With a result's own fields, all but the data that is needed to pose its problem again."""

    kernel: StoredKernel
    built_in: bool
    multiclass: str | None
    intercept: bool
    weights: Floats | None  # None where all are 1
    tol: float
    abs_tol: float
    penalty_factor: Floats | None  # None where all are 1, and there are no groups
    penalty_groups: tuple[tuple[int, ...], ...]


@upgraded_when_unpickled
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A classifier, its certificate and our verdict on it.

    A Result cannot be changed, holds no cvxpy object, and can be pickled. An attribute that does not exist
    for an answer is None.

    Attributes
    ----------
    status : str
        Our verdict. "optimal", "not_separable" and "no_minimizer" are proven. The others are "inaccurate",
        "limit", "uncertified" and "failed".
    solver_status : str
        What the solver itself claimed. No verdict rests on it.
    message : str
        The reason for the status, and often what to try next.
    objective, log10_objective : float
        The objective of this classifier. The logarithm remains where the value is too small for a double.
    lower_bound, upper_bound : float
        The optimum is proven to lie between them. `objective` is the upper, or for a maximum the lower.
    gap : float
        (upper_bound − lower_bound) / |objective|. The status is "optimal" if it is at most `tol`.
    w : ndarray
        The weight of each feature, if the kernel is linear. With many classes it has a row for each class,
        or for each pair. With "no_minimizer", (w, b) is the direction along which the loss falls for ever.
    b : float or ndarray
        The intercept.
    b_interval : tuple of float
        The range of intercepts that are equally good with this w.
    alpha : ndarray
        The multiplier of each of your rows.
    coefficients : ndarray
        A number for each of your rows, such that f(x) = Σ coefficientsᵢ k(xᵢ, x) + b.
    support : ndarray
        The positions of the support vectors among your rows, for a built-in model.
    margin : float
        1/‖w‖, or t for `max_margin`.
    witness : ndarray
        With "not_separable", a weight for each row. The weighted means of the two classes are equal.
    finite_fit : Result
        With "no_minimizer", the certified fit to the rows that the direction does not separate, if there are
        any. It scores each new row on which the direction is zero.
    variables : dict
        For a formulation of your own, the value of each variable that has a name. A scalar is a float, and
        any other is a read-only array.
    duals : tuple
        For a formulation of your own, the multiplier of each of `problem.constraints`, in order. A cone
        constraint has a list of arrays, as in cvxpy.
    params : dict
        The `params` that a formulation of your own was given.
    parts : tuple of Result
        With "ovo" or "ovr", the results for two classes. Each has its own `variables` and `duals`.
    formulation, loss : str
        The problem that was solved.
    lam, C, log10_lam, l1_ratio : float
        Its regularisation.
    solver, algorithm : str
        The solver that was asked for, and what ran.
    iterations : int
        The solver's own count.
    build_seconds, solve_seconds, check_seconds : float
        The time taken to build the problem, to solve it, and to certify the answer.
    trace : tuple
        With `trace=True`, the (seconds, objective, gap) of the best answer so far, at each check.

    Examples
    --------
    >>> import margin_models as mm
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> result = mm.solve(mm.hard_margin(X, y))
    >>> print(result.status, round(result.margin, 3), result.predict([[2.0], [4.0]]))
    optimal 2.0 ['no' 'yes']
    """

    status: str
    solver_status: str
    message: str
    formulation: str
    loss: str | None
    solver: str
    algorithm: str

    lam: float | None = None
    C: float | None = None
    log10_lam: float | None = None
    l1_ratio: float | None = None
    objective: float | None = None
    log10_objective: float | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None
    gap: float | None = None

    w: Floats | None = None
    b: Intercepts = None
    b_interval: tuple[float, float] | None = None
    alpha: Floats | None = None
    coefficients: Floats | None = None
    support: Integers | None = None
    margin: float | None = None
    witness: Floats | None = None
    finite_fit: "Result | None" = None

    variables: Named = None  # the value of each variable that has a name
    duals: Listed = None  # a value for each of the problem's constraints, in order
    params: Named = None  # the formulation's own arguments

    iterations: int = 0
    build_seconds: float = 0.0
    solve_seconds: float = 0.0
    check_seconds: float = 0.0
    trace: tuple[TracePoint, ...] = ()
    parts: tuple["Result", ...] = ()  # with many classes, those of two
    _problem: ProblemRecord | None = None
    _asymptote: Asymptote | None = None  # the classifier's, which a part keeps while it has none
    _auto_packages: Annotated[tuple[str, ...], Field(exclude=True)] = ()  # for a study's row; never saved
    _classifier: Classifier | None = field(default=None)

    def __post_init__(self) -> None:
        for holder in filter(None, (self, self._classifier)):
            for value in vars(holder).values():
                if isinstance(value, np.ndarray):
                    value.setflags(write=False)
        # These are copied, since cvxpy and the caller go on using their arrays.
        if self.variables is not None:
            vars(self)["variables"] = {name: numeric(value) for name, value in self.variables.items()}
        if self.duals is not None:
            vars(self)["duals"] = tuple(map(numeric, self.duals))
        if self.params is not None:
            vars(self)["params"] = frozen(dict(self.params))

    def __reduce__(self) -> tuple[object, ...]:
        return unpickled, ("result", MODEL.version, encode(self, "python"))

    @property
    def certified(self) -> bool:
        """Whether the status is proven: "optimal", "not_separable" or "no_minimizer"."""
        return self.status in CERTIFIED

    @property
    def seconds(self) -> float:
        """The sum of `build_seconds`, `solve_seconds` and `check_seconds`."""
        return self.build_seconds + self.solve_seconds + self.check_seconds

    @property
    def labels(self) -> Array:
        """Your labels. Of two, the negative one comes first. Three or more are in sorted order."""
        return self._fitted.labels

    @property
    def threshold(self) -> float | None:
        """The score above which `predict` gives the positive label. None unless there are two classes.

        It is 0 unless a study chose it. It changes neither the scores nor the certificate.
        """
        if self._classifier is None or self._classifier.multiclass:
            return None
        return self._classifier.threshold

    @property
    def threshold_probability(self) -> float | None:
        """The positive label's probability at `threshold`, above which `predict` gives that label.

        None for many classes, and for a model whose probabilities are absent or the same for every row.
        """
        return None if self._classifier is None else self._classifier.threshold_probability

    def decision_function(self, X: Any) -> Array:
        """Score some rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            An array is like the one that the model was trained on, such as `data.X`. A data frame has raw
            rows, and its columns are matched by name. A Series is one row.

        Returns
        -------
        ndarray
            The score f(x) of each row. With many classes, there is a column for each of `labels`.

        Examples
        --------
        >>> import margin_models as mm
        >>> result = mm.solve(mm.hard_margin([[1.0], [5.0]], ["no", "yes"]))
        >>> result.decision_function([[1.0], [4.0]]).round(3)
        array([-1. ,  0.5])
        """
        return self._fitted.decision_function(X)

    def predict(self, X: Any) -> Array:
        """Predict the label of some rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            An array is like the one that the model was trained on, such as `data.X`. A data frame has raw
            rows, and its columns are matched by name. A Series is one row.

        Returns
        -------
        ndarray
            One of `labels` for each row.

        Examples
        --------
        >>> import margin_models as mm
        >>> result = mm.solve(mm.hard_margin([[1.0], [5.0]], ["no", "yes"]))
        >>> print(result.predict([[1.0], [4.0]]))
        ['no' 'yes']
        """
        return self._fitted.predict(X)

    def predict_proba(self, X: Any) -> Array:
        """Give each row's probability of each label.

        Logistic regression has probabilities of its own, and a model that a study selected gets them by
        Platt's scaling. For any other model this is an error.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame
            An array is like the one that the model was trained on, such as `data.X`. A data frame has raw
            rows, and its columns are matched by name. A Series is one row.

        Returns
        -------
        ndarray
            A row for each row of X, and a column for each of `labels`.

        Examples
        --------
        >>> import margin_models as mm
        >>> result = mm.solve(mm.logistic([[1.0], [5.0]], ["no", "yes"]))
        >>> result.predict_proba([[3.0]]).round(2)
        array([[0.5, 0.5]])
        """
        return self._fitted.predict_proba(X)

    def summary(self) -> pd.DataFrame:
        """Tabulate the weights of a linear model, in the units of your data.

        Returns
        -------
        DataFrame
            A row for each feature and the intercept, with the column `w`. Logistic regression adds
            `odds_ratio`, and at λ = 0 Wald's standard error `se` and p-value `p`. `attrs["note"]` explains
            those two, or their absence. With two classes, `attrs["decision"]` says where the prediction
            changes. Both are shown beneath the table. Where there is no minimiser, a weight that grows
            without limit is ±inf, and one that the rows do not determine is NaN.

        Examples
        --------
        >>> import margin_models as mm
        >>> result = mm.solve(mm.logistic(mm.load(builtin="iris", classes=[1, 2]), lam=0))
        >>> result.summary().loc["petal length (cm)", ["w", "se"]].round(1).to_dict()
        {'w': 9.4, 'se': 4.7}
        """
        weighted = self._problem is not None and self._problem["weights"] is not None
        return summary(self._shown, self.loss == "logistic", penalised=self.lam != 0, weighted=weighted)

    def plot(self, X: Any = None, y: Any = None, *, ax: Any = None) -> Any:
        """Draw the boundary, or the weights.

        Given rows of two features, it draws them with the boundary, the dashed lines f = ±1, and a circle
        around each support vector. If logistic regression has every row beyond those lines, they are drawn
        at the nearest row. The axes are equal unless one feature's range is over 10 times the other's.

        Otherwise it draws the 20 largest weights, or a kernel model's coefficients.

        Parameters
        ----------
        X : array_like, DataFrame or Dataset, optional
            The training rows.
        y : array_like, optional
            Their labels. By default, rows are coloured by their predicted label.
        ax : matplotlib.axes.Axes, optional
            Where to draw. A boundary drawn there has no legend until you call `ax.legend()`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import margin_models as mm
        >>> data = mm.load(generate="moons")
        >>> axes = mm.solve(mm.kernel_dual(data, C=10, kernel="rbf")).plot(data)
        >>> axes.figure.savefig("moons.png")
        """
        from matplotlib import pyplot

        from .plots import draw_coefficients, draw_weights

        classifier = self._fitted
        if isinstance(X, Dataset):
            y = X.y
            X = X.X
        X, y = in_pandas(X), in_pandas(y)
        require_same_order({"X": X, "y": y})
        refuse_dates(y)
        axes = ax or pyplot.subplots(layout="constrained")[1]
        if X is not None and classifier.n_features == 2:
            self._draw_boundary(axes, X, self.predict(X) if y is None else y)
            if ax is None:  # A panel in the caller's figure may have no room above it.
                axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
        elif classifier.support_points is None:
            draw_weights(axes, self._shown)
        else:
            draw_coefficients(axes, classifier)
        return axes

    def _draw_boundary(self, axes: "Axes", X: Any, y: Any) -> "dict[str, Artist]":
        from .plots import draw_boundary, least_margin

        classifier, rows = self._fitted.as_numbers(X)
        X = dense(rows)
        y = as_vector(y, "y", len(X))
        are_training_rows = (
            self.loss != "logistic" and self.alpha is not None and self.alpha.shape[-1] == len(X)
        )
        unit = self.margin if self.formulation == "max_margin" and self.margin else 1.0
        # An asymptote's scores jump at its boundary, so its far point is drawn.
        classifier = replace(classifier, asymptote=None, loaded=None)
        if self.loss == "logistic" and not classifier.multiclass:
            # Its w grows without bound as λ falls, so the lines f = ±1 would close on the boundary.
            unit = max(unit, least_margin(classifier, X, y))
        return draw_boundary(axes, classifier, X, y, self.support if are_training_rows else None, unit)

    def save(self, path: PathLike) -> None:
        """Write the classifier and its certificate to a file that `load_result` reads.

        The file is JSON, so a kernel that is a function cannot be saved. A kernel model's file contains its
        support vectors, which are rows of your training data.

        Parameters
        ----------
        path : str or Path
            An earlier model there is replaced. Any other file is refused.

        Examples
        --------
        >>> import margin_models as mm
        >>> result = mm.solve(mm.hard_margin([[1.0], [5.0]], ["no", "yes"]))
        >>> result.save("line.model")
        >>> print(mm.load_result("line.model").predict([[4.0]]))
        ['yes']
        """
        MODEL.require_replaceable(path)
        MODEL.write(path, encode(self))

    @property
    def _fitted(self) -> Classifier:
        if self._classifier is None and self.formulation == PLAIN_PROBLEM:
            raise InputError(
                "this result has no classifier: it is that of a plain cvxpy problem, whose answer is in "
                "`variables`. For a classifier, write the problem as a formula for mm.custom."
            )
        if self._classifier is None:
            raise InputError(f"this result has no classifier: its status is {self.status}. {self.message}")
        return self._classifier

    @property
    def _shown(self) -> Classifier:
        """The classifier whose weights are tabulated and drawn, which knows the raw features' units.

        Where it has only a direction along which the loss falls, its weights are no estimates.
        """
        classifier = self._fitted
        if classifier.loaded is not None and classifier.loaded.is_known:
            classifier = classifier.for_raw_rows()
        recedes = np.array([[part.status == Status.NO_MINIMIZER] for part in self.parts or (self,)])
        if classifier.asymptote is not None or not recedes.any():
            return classifier
        return replace(classifier, asymptote=Asymptote.of_directions(as_rows(self.w, self.b), recedes))

    @property
    def _factors_and_groups(self) -> tuple[Array | None, tuple[tuple[int, ...], ...]]:
        """Those of the penalty that it was solved with."""
        if self._problem is None:
            return None, ()
        return self._problem["penalty_factor"], self._problem["penalty_groups"]

    def _sharing(self) -> "Result":
        """With each part given `params` and its row of the classifier, which are held and saved once."""
        if not self.parts:
            return self
        parts = []
        for number, part in enumerate(self.parts):
            shared: dict[str, Any] = {} if self.params is None else {"params": self.params}
            if self._classifier is not None:
                row = self._classifier.part(number)
                shared |= {"_classifier": row, "w": None if self.w is None else self.w[number]}
            parts.append(replace(part, **shared))
        return replace(self, parts=tuple(parts))

    def _with_classifier(self, **changes: Any) -> "Result":
        return replace(self, _classifier=replace(self._fitted, **changes))._sharing()

    def __repr__(self) -> str:
        names = ("status", "solver_status", "formulation", "solver", "lam", "objective", "gap", "margin")
        values = {name: getattr(self, name) for name in names} | {"threshold": self.threshold or None}
        shown = [
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in values.items()
            if value is not None
        ]
        return f"Result({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return result_as_html(self)


@cache
def _adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def encode(result: Result, mode: Literal["json", "python"] = "json") -> Stored:
    shared: dict[str, Any] = {} if result.params is None else {"params": None}
    if result._classifier is not None:
        shared |= {"_classifier": None, "w": None}
    if result.parts:
        result = replace(result, parts=tuple(replace(part, **shared) for part in result.parts))
    try:
        values = _adapter().dump_python(result, mode=mode, warnings=False)
    except PydanticSerializationError as error:
        raise error.__cause__ or error from None
    return {"classifier": values.pop("_classifier"), "problem": values.pop("_problem"), "result": values}


def decode(content: Stored) -> Result:
    saved = upgraded_model(content)
    values = saved["result"] | {"_classifier": saved["classifier"], "_problem": saved["problem"]}
    return _adapter().validate_python(values)._sharing()


def load_result(path: PathLike) -> Result:
    """Read a saved model. No code in the file is run.

    Parameters
    ----------
    path : str or Path
        A file from `Result.save`, from `margin-models solve --save`, or from a study's folder.

    Returns
    -------
    Result
        The classifier and its certificate, as they were saved.

    Examples
    --------
    >>> import margin_models as mm
    >>> result = mm.solve(mm.hard_margin([[1.0], [5.0]], ["no", "yes"]))
    >>> result.save("line.model")
    >>> print(mm.load_result("line.model").predict([[4.0]]))
    ['yes']
    """
    with MODEL.read(path) as content:
        return decode(content)


def result_of_pickle(version: int, content: Stored) -> Result:
    MODEL.require_readable("this pickle", version)
    return decode(content)
