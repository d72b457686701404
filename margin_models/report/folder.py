"""Everything that `--out` writes."""

import base64
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ..errors import printable
from ..plumbing.files import replace_file, writable_folder
from ..study.rows import grouped
from ..study.study import Study, save_study
from .columns import columns_for, legend, tone
from .figures.boundaries import boundaries
from .figures.canvas import house_style
from .figures.convergence import convergence
from .figures.paths import coefficients, distances, margins, selection
from .figures.solvers import profile, solvers
from .findings import findings, remarks
from .labels import Labels
from .tables import as_csv, as_latex

FIGURES = (selection, distances, convergence, solvers, profile, boundaries, margins, coefficients)
_MOST_PAGE_ROWS = 2000


def write_report(study: Study, folder: Path) -> None:
    """The rows go first, so that nothing which follows can lose them."""
    save_study(study, folder / "results.json")
    replace_file(folder / "results.csv", as_csv(study.rows))
    replace_file(folder / "table.tex", as_latex(study.rows))
    for name, file in model_files(study).items():
        study.selected[name].save(folder / file)
    replace_file(
        folder / "report.html", _page(study, _write_figures(study, writable_folder(folder / "figures")))
    )


def model_files(study: Study) -> dict[str, str]:
    """The file of each data set's selected model. The number keeps apart names that differ only in signs."""
    if len(study.about["data"]) == 1:
        return dict.fromkeys(study.selected, "selected.model")
    stems = {data["name"]: re.sub(r"\W+", "_", data["name"])[:40] for data in study.about["data"]}
    return {
        name: f"selected-{place}-{stem}.model"
        for place, (name, stem) in enumerate(stems.items(), 1)
        if name in study.selected
    }


def _write_figures(study: Study, folder: Path) -> list[dict[str, str]]:
    labels, written = Labels(study.rows), []
    with house_style():
        for draw in FIGURES:
            plot, files = (
                draw(study, labels),
                {kind: folder / f"{draw.__name__}.{kind}" for kind in ("svg", "pdf")},
            )
            if plot is None:  # An earlier run's figure would pass for this one's.
                for file in files.values():
                    file.unlink(missing_ok=True)
                continue
            svg = plot.rendered("svg")
            replace_file(files["svg"], svg)
            replace_file(files["pdf"], plot.rendered("pdf"))
            written.append(
                {"name": draw.__name__, "caption": plot.caption, "svg": base64.b64encode(svg).decode()}
            )
    return written


def _page(study: Study, figures: list[dict[str, str]]) -> str:
    rows, labels = study.rows[:_MOST_PAGE_ROWS], Labels(study.rows)
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
    )
    return templates.get_template("report.html").render(
        study=study,
        findings=findings(study),
        figures=figures,
        columns=columns_for(rows, labels),
        sections=grouped(rows, labels.section),
        notes=[*legend(rows), *remarks(rows)],
        left_out=len(study.rows) - len(rows),
        tone=tone,
    )
