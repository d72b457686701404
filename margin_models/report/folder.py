"""Everything that `--out` writes. A folder describes one study."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..plumbing.files import replace_file, writable_folder
from ..results.pipeline import can_be_saved
from ..results.result import Result
from ..study.file.plan import Plan
from ..study.overview.table import score_grid
from ..study.overview.verdicts import significance_grid
from ..study.rows import fields_of
from ..study.scoring.comparison import COMPARISON_FIELDS
from ..study.study import HOLDOUT_FIELDS, PREDICTIONS_FILE, Study, read_study, save_study
from .columns import metric_title
from .labels import labels_of
from .ledger import Ledger
from .page import Picture, page
from .tables import as_csv, as_latex, frame_as_csv, frame_as_latex, grids_as_latex

_KINDS = ("svg", "pdf")


def require_room(folder: Path, plan: Plan, sources: dict[str, bytes]) -> None:
    """Refuse, before anything is solved, a folder that cannot take the report."""
    writable_folder(folder / "figures")
    for name in ("results.json", "results.csv", "table.tex", "report.html"):
        if (folder / name).is_dir():
            raise InputError(
                f"{folder / name}: this is a folder, where the report needs a file. Move it away."
            )
    if (folder / "results.json").exists():
        read_study(folder / "results.json")  # What we cannot read, we do not replace.


def write_report(study: Study, folder: Path, plan: Plan, sources: dict[str, bytes]) -> None:
    """The rows go first, before Matplotlib is even loaded, so that nothing which follows can lose them.

    `sources` are the files from which the study can be run again, by their places in the folder.
    """
    ledger = Ledger(folder, _earlier_files(folder))
    study.warnings.extend(_unsaved_models(study))
    save_study(study, folder / "results.json")

    def write(name: str, content: str | bytes) -> None:
        writable_folder((folder / name).parent)
        replace_file(folder / name, content)
        ledger.enter(name)

    texts: dict[str, str | bytes] = {
        "results.csv": as_csv(study.rows, fields_of(study.rows)),
        "table.tex": as_latex(study.rows, metric_title(study)),
        "methods.txt": f"{study.methods}\n",
    }
    if study.comparison:
        texts["comparison.csv"] = as_csv(study.comparison, COMPARISON_FIELDS)
    if grids := list(filter(None, [score_grid(study), significance_grid(study)])):
        texts["comparison.tex"] = grids_as_latex(grids)
    if study.holdout:
        texts["holdout.csv"] = as_csv(study.holdout, HOLDOUT_FIELDS)
    if len(study.predictions):
        texts[PREDICTIONS_FILE] = frame_as_csv(study.predictions)
    for name, table in study.tables.items():
        texts[f"tables/{name}.csv"] = frame_as_csv(table)
        texts[f"tables/{name}.tex"] = frame_as_latex(table)
    try:
        for name, content in (sources | texts).items():
            write(name, content)
        for name, model in model_files(study).items():
            model.save(folder / name)
            ledger.enter(name)
        pictures = []
        for name, caption, files in _figures(study):
            for kind, content in files.items():
                write(f"figures/{name}.{kind}", content)
            pictures.append(Picture(name, caption, files["svg"]))
        write("report.html", page(study, pictures))
    finally:  # What is left of the earlier study would pass for this one's.
        ledger.clear_earlier()


def _earlier_files(folder: Path) -> list[str]:
    """Those of a report without a ledger, by what its results and its page name."""
    with suppress(InputError, OSError):
        earlier = read_study(folder / "results.json")
        chosen = {row.data: None for row in earlier.rows if row.selected}
        figures = re.findall(r"\((figures/\w+)\.pdf\)", (folder / "report.html").read_text(encoding="utf-8"))
        models = model_files(replace(earlier, selected=chosen))  # type: ignore[arg-type]
        return ["report.html", *models, *(f"{name}.{kind}" for name in figures for kind in _KINDS)]
    return []


def model_files(study: Study) -> dict[str, Result]:
    """The selected models, and each model's best if there are several.

    The numbers keep apart names that differ only in signs.
    """

    def stem(place: int, name: str) -> str:
        return f"-{place}-" + re.sub(r"\W+", "_", name)[:40]

    files = {}
    for place, name in enumerate((data["name"] for data in study.about["data"]), 1):
        data = stem(place, name) if len(study.about["data"]) > 1 else ""
        best = study.best.get(name, {})
        if name in study.selected:
            files[f"selected{data}.model"] = study.selected[name]
        if len(best) > 1:
            for number, (model, result) in enumerate(best.items(), 1):
                files[f"best{data}{stem(number, model)}.model"] = result
    return {name: result for name, result in files.items() if can_be_saved(result)}


def _unsaved_models(study: Study) -> list[str]:
    unsaved = dict.fromkeys(
        name for best in study.best.values() for name, result in best.items() if not can_be_saved(result)
    )
    return [
        f"{name} is not saved, since JSON cannot hold scikit-learn's objects. In Python, `study.best` has it."
        for name in unsaved
    ]


def _figures(study: Study) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each one's name, caption and files. One that cannot be drawn costs a warning, not the report."""
    try:
        from ..plumbing.canvas import house_style
        from .figures import figures_of
    except (ImportError, ValueError) as error:  # Matplotlib refuses to load under an unknown MPLBACKEND.
        study.warnings.append(f"there are no figures, since Matplotlib did not load: {error!s:.200}")
        return
    labels = labels_of(study)
    for name, draw in figures_of(study).items():
        try:
            with house_style():
                plot = draw(study, labels)
                files = {kind: plot.rendered(kind) for kind in _KINDS} if plot else {}
        except Exception as error:
            study.warnings.append(f"the figure {name} could not be drawn: {error!r:.200}")
        else:
            if plot:
                yield name, plot.caption, files
