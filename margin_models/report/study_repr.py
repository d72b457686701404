"""How a study shows itself at Python's prompt and in a notebook."""

from html import escape
from typing import NamedTuple

import pandas as pd

from ..errors import counted, printable
from ..results.summary import as_html
from ..study.record import StudyRecord
from ..study.rows import fields_of
from .best_model import answer_on_models
from .cases import is_given_in_C
from .chosen_settings import decisions
from .score_table import score_table
from .statements import statements
from .statuses import failure, tally

_MOST_LINES = 60
_ALWAYS_SHOWN = ("formulation", "solver", "status", "solver_status", "objective", "gap", "seconds")
_NEVER_SHOWN = (
    "message", "algorithm", "gamma", "log10_C", "log10_objective", "lower_bound", "upper_bound", "iterations",
    "build_seconds", "solve_seconds", "check_seconds", "source", "model", "estimator", "solver_options",
    "generate", "n_train", "n_features", "formula", "kernel_name", "kernel_params", "auto_packages",
)  # fmt: skip


class _View(NamedTuple):
    title: str
    answer: str
    table: pd.DataFrame
    notes: list[str]


def study_as_text(study: StudyRecord) -> str:
    view = _view(study)
    table = view.table.to_string(max_rows=_MOST_LINES, na_rep="")
    lines = [view.title, view.answer, "", *table.split("\n"), *view.notes]
    for statement in statements(study.rows):
        lines += ["", *str(statement).split("\n")]
    return "\n".join(printable(line).rstrip() for line in lines)


def study_as_html(study: StudyRecord) -> str:
    view = _view(study)
    table = view.table.to_html(max_rows=_MOST_LINES, na_rep="", border=0)
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in view.notes)
    parts = [as_html(f"<h4>{escape(view.title)}</h4><p>{escape(view.answer)}</p>{table}{notes}")]
    for title, formula in statements(study.rows):
        # Only the LaTeX, which is ours, stands where a notebook looks for mathematics.
        parts.append(as_html(f"<p>{escape(title)}</p>"))
        parts.append(f'<p title="{escape(str(formula))}">$${escape(formula.latex())}$$</p>')
    return "".join(parts)


def _view(study: StudyRecord) -> _View:
    title = f"{study.about['title']}: {counted(len(study.rows), 'fit')}"
    answer = failure(study.rows) or [*answer_on_models(study), tally(study.rows)]
    notes = [" ".join(decisions(study)), *(f"Warning: {warning}" for warning in study.warnings)]
    if scores := score_table(study):
        table = scores.to_frame()
        notes.insert(0, " ".join(scores.notes_with("*")))
    else:
        table = _telling_columns(study)
    return _View(title, " ".join(answer), table, list(filter(None, notes)))


def _telling_columns(study: StudyRecord) -> pd.DataFrame:
    """The fits, with the fields that tell them apart."""
    frame = pd.DataFrame(study.rows, columns=fields_of(study.rows)).drop(columns=list(_NEVER_SHOWN))
    if frame["lambda"].count() == frame["log10_lambda"].count():
        frame = frame.drop(columns=["log10_lambda", "lambda" if is_given_in_C(study) else "C"])
    # An even penalty differs from any other, whereas most fields are absent where they do not apply.
    frame = frame.fillna({"penalty_factor": "", "penalty_groups": ""})
    shown = [
        name for name in frame if name in _ALWAYS_SHOWN or frame[name].dropna().astype(str).nunique() > 1
    ]
    return frame[shown].fillna(float("nan"))
