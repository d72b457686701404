"""The types of what a study reports beside its rows. Each is a dictionary, as results.json holds it."""

from typing import Any, Literal, NotRequired, TypedDict


class Record(dict[str, Any]):
    """A dictionary whose keys can also be read as attributes. A subclass declares them as annotations."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    @classmethod
    def fields(cls) -> tuple[str, ...]:
        return tuple(cls.__annotations__)


class ComparisonRecord(Record):
    """One model's scores on the outer folds of one data set, by one metric."""

    data: str
    name: str
    metric: str
    mean: float | None
    sd: float | None
    rank: float | None
    scores: list[float | None]  # one for each fold, or for each draw if they are pooled
    choices: list[dict[str, Any] | None]  # for each outer fold, some fields of the row that it chose
    certified: bool
    pooled: bool


class HoldoutRecord(Record):
    """One model's score on the test rows, with its 95% interval."""

    data: str
    name: str
    metric: str
    score: float | None
    low: float | None
    high: float | None
    interval: str | None  # the method


class BaselineRecord(Record):
    """What a prediction that ignores the features would score."""

    data: str
    on: Literal["select", "test", "evaluate"]
    metric: str
    score: float | None
    guess: str | None


class StabilityRecord(Record):
    """The share of outer folds in which a sparse model keeps a feature."""

    data: str
    name: str
    feature: str
    share: float


class PairTest(TypedDict):
    names: list[str]
    p: float
    p_holm: float
    differ: bool


class SignificanceTest(TypedDict):
    """Whether the models differ, by one metric and under one condition."""

    metric: str
    ranks: dict[str, float]  # each model's mean rank
    data_sets: int
    test: Literal["wilcoxon", "corrected t", "none"]
    enough: bool  # data sets or folds, for the test to show a difference
    friedman_p: NotRequired[float]
    pairs: list[PairTest]
    condition: str


class RowCounts(TypedDict):
    """Of a data set as it was read and divided, before any sample or noise."""

    training_rows: int
    test_rows: int
    features: int
    classes: list[list[Any]]  # each label as text, and its number of rows
    text_columns: int
    dropped_rows: int
    imputed: str | None
    imputed_beforehand: str | None
    scaled_beforehand: bool
    groups: int | None
    has_test_groups: bool
    has_weights: bool
    has_test_weights: bool


class ColumnRoles(TypedDict):
    """Which labels and columns of a table became what."""

    label_column: str | None
    merged_labels: list[list[str]]
    other_labels: list[str]
    encoded: list[str]
    passed: dict[str, list[str]]  # by the argument that gets them


class AboutData(RowCounts, ColumnRoles):
    name: str
    summary: str
    scale: str | None
    sha256: str  # of the rows as they were read and divided
    source: str  # the name that it shares with its other seeds, sizes and noise levels
    condition: str  # what sets it apart from those, other than seeds
    options: dict[str, Any]
    select_pools: bool
    perturbation: dict[str, Any]


class AboutFile(TypedDict):
    path: str  # as it was written
    sha256: str
    location: str  # the key under which this machine remembers where it was
    found_at: NotRequired[str]  # that place, in a loaded study


class AboutGrid(TypedDict):
    """What a model's rows do not show, since they have the values that were fitted to the data."""

    given_in: str
    kernels: list[str]
    kernel_params: dict[str, dict[str, list[float | str]]]  # by kernel, the values of each parameter
    own_components: list[str]
    repeats: int | None
    polish: bool
    abs_tol: float
    simpler: dict[str, str]
    probabilities: bool


class AboutThreshold(TypedDict):
    metric: str
    target: float | None


class AboutFolds(TypedDict):
    folds: int | Literal["loo"]
    repeats: int
    seed: int


class AboutSelect(AboutFolds):
    metric: str
    rule: str
    threshold: AboutThreshold | None


class AboutEvaluate(AboutFolds):
    metrics: list[str]


class AboutFigure(TypedDict):
    name: str
    x: str
    y: str
    by: str
    title: str | None
    average: str
    x_scale: str
    y_scale: str


class AboutCopies(TypedDict):
    """What a results folder holds so that its study can be run again. Places are within that folder."""

    sha256: dict[str, str]  # by place
    sources: list[str]  # the places of the user's code
    code: dict[str, str]  # the place for each path that the problem names
    data: dict[str, str]  # the way to each data file that it names
    obstacle: str | None  # why these are not enough


class Hardware(TypedDict):
    processor: str
    cores: int | None
    system: str


class About(TypedDict):
    """Every setting of a study, its data's hashes, the packages' versions and the machine."""

    title: str
    data: list[AboutData]
    files: list[AboutFile]
    models: list[dict[str, Any]]  # the entries of the problem file, with the defaults filled in
    grids: dict[str, AboutGrid]  # by model
    select: AboutSelect | None
    evaluate: AboutEvaluate | None
    metrics: list[str]
    figures: list[AboutFigure]
    compare_to: str | None
    axis: Literal["C", "lambda"]
    versions: dict[str, str]
    hardware: Hardware
    # Only a study with a results folder has these.
    copies: NotRequired[AboutCopies]
    prediction_types: NotRequired[dict[str, str] | None]
    predictions_sha256: NotRequired[str]
