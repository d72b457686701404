"""The units of work. They are plain data, so that they can travel to another machine and key a store."""

from dataclasses import dataclass, replace

from ..solvers import Settings, backend_of
from ..solvers.backend import Backend
from .code import Code
from .model_spec import ModelSpec


@dataclass(frozen=True)
class Reference:
    """The model that `compare_to` names. With several values on its grid, it follows each row's C."""

    model: ModelSpec
    grid: str
    value: float | None
    follows: bool


@dataclass(frozen=True)
class Fold:
    folds: int | str  # or "loo"
    seed: int
    number: int  # counts on through the repeats
    metrics: tuple[str | Code, ...] = ()  # ours by their names

    @property
    def code(self) -> list[Code]:
        """Its metrics that are the user's own."""
        return [metric for metric in self.metrics if isinstance(metric, Code)]

    @property
    def unscored(self) -> "Fold":
        return replace(self, metrics=())


@dataclass(frozen=True)
class Task:
    """One path: a model and a solver along some values of λ. Its rows depend on nothing but these fields."""

    data: str  # the hash of the data's content
    scale: str | None
    model: ModelSpec
    solver: str
    settings: Settings
    grid: str  # what the values are: lam, C or log10_lam
    values: tuple[float | None, ...]
    warm_start: bool = True
    repeats: int | None = None
    reference: Reference | None = None
    fold: Fold | None = None
    keep_model: bool = False
    solver_code: Code | None = None
    outer: Fold | None = None  # `fold` then divides this one's training rows
    keep_scores: bool = False  # of the held-out rows
    keep_features: bool = False  # those whose weight is not zero
    test_metrics: tuple[str | Code, ...] = ()
    standard_threshold: float | None = None  # on the fit's own ScoreScale, if it has one. None moves nothing

    @property
    def backend(self) -> Backend:
        return backend_of(self.solver_code.load() if self.solver_code else self.solver)
