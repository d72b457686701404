"""What a solve returns. docs/api.md describes its saved form."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any, Literal, NamedTuple, NotRequired

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError
from typing_extensions import TypedDict

from ..data import Dataset
from ..data.imputation import filled
from ..errors import InputError
from ..numerics.arrays import Array, as_matrix, dense
from ..plumbing.documents import Floats, Format, Integers
from ..plumbing.files import PathLike
from ..plumbing.lazy import require_lazy_fits
from .classifier import Classifier, from_version_1
from .notebook import result_as_html
from .stored import Intercepts, StoredKernel
from .summary import summary
from .values import Listed, Named, frozen, numeric

MODEL = Format("model", 4, "Restore it, or save the model again.")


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
TRUSTED = frozenset({Status.OPTIMAL, Status.UNCERTIFIED})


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
    # Versions 1 and 2 of the format lack these.
    penalty_factor: NotRequired[Floats | None]  # None where all are 1, and there are no groups
    penalty_groups: NotRequired[tuple[tuple[int, ...], ...]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A classifier, its certificate and our verdict. What does not exist for an answer is None."""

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

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (MODEL.version, encode(self, "python"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 pickled the fields themselves."""
        vars(self).update(state)
        self.__post_init__()

    @property
    def certified(self) -> bool:
        return self.status in CERTIFIED

    @property
    def seconds(self) -> float:
        return self.build_seconds + self.solve_seconds + self.check_seconds

    @property
    def labels(self) -> Array:
        """The caller's labels. Of two, the one scored below zero comes first; more are in sorted order."""
        return self._fitted.labels

    @property
    def threshold(self) -> float | None:
        """The score above which `predict` gives the positive label. None unless there are two classes."""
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
        """The score f(x) of each row; with many classes, a column for each."""
        return self._fitted.decision_function(X)

    def predict(self, X: Any) -> Array:
        return self._fitted.predict(X)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each of `labels`: for logistic regression, or a selected model."""
        return self._fitted.predict_proba(X)

    def summary(self) -> pd.DataFrame:
        """By feature: w in the data's units, a logistic model's `odds_ratio`, and at λ = 0 `se`, `p`.

        `attrs["note"]` says what the last two are, or why they are absent. With two classes,
        `attrs["decision"]` says where the prediction changes. Both are shown beneath the table.
        """
        return summary(self._fitted, self.loss == "logistic", penalised=self.lam != 0)

    def plot(self, X: Any = None, y: Any = None, *, ax: Any = None) -> Any:
        """The largest weights, or a kernel's coefficients. With training rows of two features, the boundary.

        X may be a Dataset. Returns the Matplotlib axes.
        """
        from matplotlib import pyplot

        from .drawing import draw_coefficients, draw_weights

        classifier = self._fitted
        if isinstance(X, Dataset):
            y = X.y
            X = X.X
        axes = ax or pyplot.subplots(layout="constrained")[1]
        if X is not None and classifier.n_features == 2:
            self._draw_boundary(axes, X, self.predict(X) if y is None else np.asarray(y))
            if ax is None:  # A panel in the caller's figure may have no room above it.
                axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
        elif classifier.support_points is None:
            draw_weights(axes, classifier)
        else:
            draw_coefficients(axes, classifier)
        return axes

    def _draw_boundary(self, axes: Any, X: Any, y: Array) -> dict[str, Any]:
        from .drawing import draw_boundary, least_margin

        require_lazy_fits(X)
        X = dense(filled(as_matrix(X), self._fitted.fill))
        are_training_rows = (
            self.loss != "logistic" and self.alpha is not None and self.alpha.shape[-1] == len(X)
        )
        unit = self.margin if self.formulation == "max_margin" and self.margin else 1.0
        if self.loss == "logistic" and not self._fitted.multiclass:
            # Its w grows without bound as λ falls, so the lines f = ±1 would close on the boundary.
            unit = max(unit, least_margin(self._fitted, X, y))
        return draw_boundary(axes, self._fitted, X, y, self.support if are_training_rows else None, unit)

    def save(self, path: PathLike) -> None:
        """Write the classifier and its certificate to a file that `load_result` reads."""
        MODEL.write(path, encode(self))

    @property
    def _fitted(self) -> Classifier:
        if self._classifier is None:
            raise InputError(f"this result has no classifier: its status is {self.status}. {self.message}")
        return self._classifier

    @property
    def _factors_and_groups(self) -> tuple[Array | None, tuple[tuple[int, ...], ...]]:
        """Those of the penalty that it was solved with."""
        if self._problem is None:
            return None, ()
        return self._problem.get("penalty_factor"), self._problem.get("penalty_groups", ())

    def _sharing(self) -> "Result":
        """With each part given `params` and its row of the classifier, which are held and saved once."""
        if not self.parts:
            return self
        parts = []
        for number, part in enumerate(self.parts):
            shared: dict[str, Any] = {} if self.params is None else {"params": self.params}
            if self._classifier is not None:
                row = self._classifier.part(number)
                shared |= {"_classifier": row, "w": None if self.w is None else row.weights}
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


def encode(result: Result, mode: Literal["json", "python"] = "json") -> dict[str, Any]:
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


def decode(content: dict[str, Any]) -> Result:
    classifier = from_version_1(content["classifier"]) if content["classifier"] else None
    values = content["result"] | {"_classifier": classifier, "_problem": content.get("problem")}
    return _adapter().validate_python(values)._sharing()


def load_result(path: PathLike) -> Result:
    """Read what `Result.save`, `solve --save` or a study's selection wrote. No code is run."""
    with MODEL.read(path) as content:
        return decode(content)


def _unpickled(version: int, content: dict[str, Any]) -> Result:
    """Pickles name this function, so it must stay importable from here."""
    MODEL.require_readable("this pickle", version)
    return decode(content)
