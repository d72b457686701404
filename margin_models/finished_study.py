"""The public `Study`: a study's record, with the views that the report draws from it."""

from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from .migrations import PickledByPublicName, upgraded_when_unpickled
from .report.methods import methods_of
from .report.study_repr import study_as_html, study_as_text
from .study.record import StudyRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@upgraded_when_unpickled
class Study(PickledByPublicName, StudyRecord):
    """What `run` found. It shows itself as a table, in a terminal and in a notebook.

    A record is a dictionary whose keys can also be read as attributes, so `pandas.DataFrame` takes any of
    the lists below. A data set's name includes its seed and its noise, where those are axes.

    Attributes
    ----------
    rows : list of records
        One for each data set, model, solver and value of λ, with its status, bounds, scores and times.
    selected : dict
        With `select`: the chosen Result for each data set's name.
    best : dict
        With `select`: `best[data][model]` is that model's Result at its own best setting.
    comparison : list of records
        With `evaluate`: each model's scores on the outer folds, for each data set and metric.
    tests : list of dict
        The ranks and p-values of that comparison.
    holdout : list of records
        With `test`: each model's `score` on the test rows, and its 95% interval from `low` to `high`.
        `interval` names the method.
    baselines : list of records
        What the best constant prediction for each metric would score.
    stability : list of records
        For sparse models under `evaluate`: the `share` of outer folds that keep each `feature`.
    predictions : pandas.DataFrame
        Each held-out row's `label`, `predicted` label and `score`: of `evaluate`, or else of `test`.
    warnings : list of str
        What a reader of the results should know.
    methods : str
        A paragraph for a paper, on what the study did.
    about : dict
        Every setting, the data's hashes, the packages' versions and the hardware.

    Examples
    --------
    >>> import margin_models as mm
    >>> study = mm.run({"data": {"generate": "moons", "test": 0.25}, "C": [0.01, 1], "select": {"folds": 3}})
    >>> study.selected["moons"].status
    'optimal'
    >>> [(record.name, record.metric) for record in study.holdout]
    [('soft_margin', 'accuracy')]
    """

    @classmethod
    def _of(cls, record: StudyRecord) -> Self:
        return cls(**{item.name: getattr(record, item.name) for item in fields(record)})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "figures"}

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's Matplotlib figures, by name. A loaded study has those that its file can give."""
        from .report.figures import plots_of

        return {name: plot.figure for name, plot in plots_of(self).items()}

    @property
    def methods(self) -> str:
        """A paragraph for a paper, on what this study did: its data, models, folds, tests and versions."""
        return methods_of(self)

    def __repr__(self) -> str:
        return study_as_text(self)

    def _repr_html_(self) -> str:
        return study_as_html(self)
