"""report.html: one document, for a reader who did not run the study."""

import base64
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

from ..errors import printable
from ..study.record import StudyRecord
from ..study.rows import grouped
from .columns import columns_for, legend, metric_title, tone
from .feature_tables import stability_grids, weight_grids
from .figure_tables import declared_grid
from .findings import findings
from .methods import methods_of
from .methods.unicode_math import in_symbols
from .overview.cases import source_of
from .overview.choices import choice_grid, decisions
from .overview.fits import failure
from .overview.score_table import score_grid
from .overview.significance import significance_grid
from .overview.statements import statements
from .row_labels import labels_of
from .solver_comparison import solver_grid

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
    labels = labels_of(study)
    declared = study._curves
    return templates.get_template("report.html").render(
        study=study,
        sources=grouped(study.about["data"], source_of),
        found=findings(study),
        warnings=_news(study),
        scores=score_grid(study),
        significance=significance_grid(study),
        solvers=solver_grid(study),
        declared=[
            (picture, declared_grid(declared[picture.name]))
            for picture in pictures
            if picture.name in declared
        ],
        statements=statements(study.rows),
        in_symbols=in_symbols,
        methods=methods_of(study),
        decisions=decisions(study),
        choices=choice_grid(study),
        stability=stability_grids(study)[:_MOST_TABLES],
        weights=weight_grids(study)[:_MOST_TABLES],
        pictures=[picture for picture in pictures if picture.name not in declared],
        columns=columns_for(rows, labels, metric_title(study)),
        sections=grouped(rows, labels.section),
        legend=legend(rows),
        left_out=len(study.rows) - len(rows),
        tone=tone,
    )


def _news(study: StudyRecord) -> list[str]:
    """The warnings, but for those that give again the cause with which a failed study's page opens."""
    causes = {row.message for row in study.rows if row.message} if failure(study.rows) else set()
    return [warning for warning in study.warnings if not any(cause in warning for cause in causes)]
