"""Everything that `--out` writes. A folder describes one study."""

import base64
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ..errors import printable
from ..plumbing.files import replace_file, writable_folder
from ..results.result import Result
from ..study.rows import FIELDS, grouped
from ..study.scoring.comparison import COMPARISON_FIELDS
from ..study.study import Study, save_study
from .columns import columns_for, legend, metric_title, tone
from .comparison import comparison_grids, weight_grids
from .findings import findings, remarks
from .labels import Labels
from .tables import as_csv, as_latex, grids_as_latex

_MOST_PAGE_ROWS = 2000


def write_report(study: Study, folder: Path) -> None:
    """The rows go first, before Matplotlib is even loaded, so that nothing which follows can lose them."""
    save_study(study, folder / "results.json")
    replace_file(folder / "results.csv", as_csv(study.rows, FIELDS))
    replace_file(folder / "table.tex", as_latex(study.rows, metric_title(study)))
    if study.comparison:
        replace_file(folder / "comparison.csv", as_csv(study.comparison, COMPARISON_FIELDS))
        replace_file(folder / "comparison.tex", grids_as_latex(comparison_grids(study)))
    for file, model in model_files(study).items():
        model.save(folder / file)
    replace_file(
        folder / "report.html", _page(study, _write_figures(study, writable_folder(folder / "figures")))
    )


def model_files(study: Study) -> dict[str, Result]:
    """The selected models, and each model's best if there are several.

    The numbers keep apart names that differ only in signs.
    """

    def stem(place: int, name: str) -> str:
        return f"-{place}-" + re.sub(r"\W+", "_", name)[:40]

    files = {}
    for place, name in enumerate((data["name"] for data in study.about["data"]), 1):
        data, best = stem(place, name) * (len(study.about["data"]) > 1), study.best.get(name, {})
        if name in study.selected:
            files[f"selected{data}.model"] = study.selected[name]
        if len(best) > 1:
            files |= {f"best{data}{stem(number, own)}.model": best[own] for number, own in enumerate(best, 1)}
    return files


def _write_figures(study: Study, folder: Path) -> list[dict[str, str]]:
    from ..plumbing.canvas import house_style
    from .figures import plots_of

    written = []
    with house_style():
        for name, plot in plots_of(study).items():
            svg = plot.rendered("svg")
            replace_file(folder / f"{name}.svg", svg)
            replace_file(folder / f"{name}.pdf", plot.rendered("pdf"))
            written.append({"name": name, "caption": plot.caption, "svg": base64.b64encode(svg).decode()})
    return written


def _page(study: Study, figures: list[dict[str, str]]) -> str:
    rows, labels = study.rows[:_MOST_PAGE_ROWS], Labels(study.rows)
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return templates.get_template("report.html").render(
        study=study,
        findings=findings(study),
        figures=figures,
        columns=columns_for(rows, labels, metric_title(study)),
        comparison=comparison_grids(study),
        weights=weight_grids(study),
        sections=grouped(rows, labels.section),
        notes=[*legend(rows), *remarks(rows)],
        left_out=len(study.rows) - len(rows),
        tone=tone,
    )
