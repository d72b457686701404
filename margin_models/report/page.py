"""report.html: one document, for a reader who did not run the study."""

import base64
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

from ..errors import printable
from ..study.record import StudyRecord
from ..study.rows import grouped
from .chosen_settings import choice_table, decisions
from .feature_tables import stability_tables, weight_tables
from .figure_tables import declared_table
from .findings import findings
from .fit_table import fit_table, metric_title
from .methods import methods_of
from .methods.unicode_math import in_symbols
from .row_labels import labels_of
from .score_table import score_table
from .significance import significance_table
from .solver_comparison import solver_table
from .statements import statements
from .statuses import failure

_MOST_FITS = 2000
_MOST_TABLES = 30  # of one kind


class Picture(NamedTuple):
    name: str
    caption: str
    svg: bytes

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


def page(study: StudyRecord, pictures: list[Picture]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    rows = study.rows[:_MOST_FITS]
    declared = study._curves
    return templates.get_template("report.html").render(
        study=study,
        sources=grouped(study.about["data"], lambda data: data["source"]),
        found=findings(study),
        warnings=_news(study),
        scores=score_table(study),
        significance=significance_table(study),
        solvers=solver_table(study),
        declared=[
            (picture, declared_table(declared[picture.name]))
            for picture in pictures
            if picture.name in declared
        ],
        statements=statements(study.rows),
        in_symbols=in_symbols,
        methods=methods_of(study),
        decisions=decisions(study),
        choices=choice_table(study),
        stability=stability_tables(study)[:_MOST_TABLES],
        weights=weight_tables(study)[:_MOST_TABLES],
        pictures=[picture for picture in pictures if picture.name not in declared],
        fits=fit_table(rows, labels_of(study), metric_title(study)),
        left_out=len(study.rows) - len(rows),
    )


def _news(study: StudyRecord) -> list[str]:
    """The warnings, but for those that give again the cause with which a failed study's page opens."""
    causes = {row.message for row in study.rows if row.message} if failure(study.rows) else set()
    return [warning for warning in study.warnings if not any(cause in warning for cause in causes)]
