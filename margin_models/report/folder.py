"""Everything that `--out` writes. A folder describes one study."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path

from ..errors import InputError, listing
from ..results.pipeline import can_be_saved
from ..results.result import MODEL, Result, encode
from ..study.config.plan import Plan
from ..study.record import (
    PREDICTIONS_FILE,
    RESULTS_FILE,
    StudyRecord,
    encoded_study,
    read_study,
)
from ..study.record_types import ComparisonRecord, HoldoutRecord
from ..study.rows import fields_of
from ..utils.files import fingerprint, is_same_file, writable_folder
from ..utils.ledger import LEDGER_FILE, UNKNOWN, Ledger, read_ledger
from ..utils.locations import remember_location
from ..utils.memory import collector_paused
from ..utils.staged_writes import locked
from .csv_text import as_csv, frame_as_csv
from .figure_tables import frame_table
from .fit_table import compact_fit_table, metric_title
from .latex import as_latex
from .masking import masked_sources, masked_study
from .methods import methods_of
from .page import Picture, page
from .score_table import score_table
from .significance import significance_table
from .statements import statements

_KINDS = ("svg", "pdf")
_ALWAYS_WRITTEN = (RESULTS_FILE, "results.csv", "table.tex", "methods.txt", "report.html")
# Which of these are written depends on the results.
_PERHAPS_WRITTEN = ("comparison.tex", "selected*.model", "best-*.model", "figures/*.svg", "figures/*.pdf")
_WAY_ON = "Move it away, or choose another folder for the results."


def require_room(folder: Path, plan: Plan, sources: dict[str, bytes]) -> None:
    """Refuse, before anything is solved, a folder where the report would displace what was never ours."""
    sources = masked_sources(sources, plan.inputs)
    with locked(folder):
        read_ledger(folder)  # It may be damaged, or from a later release. So may the results.
        ledger = _ledger(folder, plan)
        if (folder / RESULTS_FILE).is_file() and not ledger.is_input(RESULTS_FILE):
            read_study(folder / RESULTS_FILE)
        names = [*_foreseen_files(plan), *sources, *_inputs_perhaps_in_the_way(ledger)]
        for subfolder in sorted({"figures", *(os.path.dirname(name) for name in names)} - {""}):
            place = folder / subfolder
            if place.is_symlink() or place.is_file():
                raise InputError(f"{place}: the report needs a folder of its own here. {_WAY_ON}")
            if place.is_dir():
                writable_folder(place)
        for name in names:
            if os.path.lexists(folder / name) and (cause := _objection(ledger, name, sources.get(name))):
                raise InputError(f"{folder / name}: {cause}. {_WAY_ON}")


def _objection(ledger: Ledger, name: str, content: bytes | None) -> str | None:
    """To writing a file in place of what has this name."""
    if (ledger.folder / name).is_dir():
        return "this is a folder, where the report needs a file"
    if ledger.is_input(name):
        is_its_own_copy = content is not None and ledger.holds(name, sha256(content).hexdigest())
        return None if is_its_own_copy else "the study reads this file, and the report would replace it"
    if name.casefold() not in map(str.casefold, ledger.files):
        return "we did not write this file, and the report would replace it"
    return None


def _foreseen_files(plan: Plan) -> list[str]:
    is_tested = any(data.y_test is not None for data in plan.datasets.values())
    names = list(_ALWAYS_WRITTEN)
    if plan.evaluate:
        names += ["comparison.csv", PREDICTIONS_FILE]
    if is_tested:
        names += ["holdout.csv", PREDICTIONS_FILE]
    if plan.select and len(plan.variants) == 1:
        names.append("selected.model")
    for figure in plan.inputs.file.figures or ():
        names += [f"tables/{figure.name}.{kind}" for kind in ("csv", "tex")]
        names += [f"figures/{figure.name}.{kind}" for kind in _KINDS]
    return names


def _inputs_perhaps_in_the_way(ledger: Ledger) -> Iterator[str]:
    """Anything else that turns out to be in the way can be set aside, but an input must stay."""
    for file in ledger.inputs:
        for place in (file.resolve(), *file.resolve().parents, file.parent.resolve() / file.name):
            for pattern in _PERHAPS_WRITTEN:
                subfolder, _, names = pattern.rpartition("/")
                is_there = is_same_file(place.parent, ledger.folder / subfolder)
                if is_there and fnmatchcase(place.name.casefold(), names):
                    yield Path(subfolder, place.name).as_posix()


def write_report(study: StudyRecord, folder: Path, plan: Plan, sources: dict[str, bytes]) -> None:
    """All of it, or nothing.

    `sources` are the files from which the study can be run again, by their places in the folder.
    """
    study.warnings.extend(_unsaved_models(study))
    figures = list(_figures(study))
    sources = masked_sources(sources, plan.inputs)
    shared = masked_study(study, plan.inputs, folder, sources)
    files = sources | {name: text.encode() for name, text in _tables(shared).items()}
    files |= {name: MODEL.encoded(encode(model)) for name, model in model_files(study).items()}
    pictures = []
    for name, caption, drawn in figures:
        files |= {f"figures/{name}.{kind}": content for kind, content in drawn.items()}
        pictures.append(Picture(name, caption, drawn["svg"]))
    files["report.html"] = page(shared, pictures).encode()
    files[RESULTS_FILE] = encoded_study(shared, files.get(PREDICTIONS_FILE))  # The last commits the rest.
    with locked(folder):
        set_aside = _ledger(folder, plan).replace_all(files)
    for file in study.about["files"]:
        remember_location(file["location"], plan.inputs.data_files[file["path"]])
    if set_aside:
        place = folder / Path(next(iter(set_aside.values()))).parts[0]
        study.warnings.append(
            f"what we could not tell to be our own and unchanged is moved to {place}: {listing(set_aside)}."
        )


def _tables(study: StudyRecord) -> dict[str, str]:
    texts = {
        "results.csv": as_csv(study.rows, fields_of(study.rows)),
        "table.tex": as_latex([compact_fit_table(study.rows, metric_title(study))], statements(study.rows)),
        "methods.txt": f"{methods_of(study)}\n",
    }
    if study.comparison:
        texts["comparison.csv"] = as_csv(study.comparison, ComparisonRecord.fields())
    if tables := list(filter(None, [score_table(study), significance_table(study)])):
        texts["comparison.tex"] = as_latex(tables)
    if study.holdout:
        texts["holdout.csv"] = as_csv(study.holdout, HoldoutRecord.fields())
    if len(study.predictions):
        texts[PREDICTIONS_FILE] = frame_as_csv(study.predictions)
    for name, table in study.tables.items():
        texts[f"tables/{name}.csv"] = frame_as_csv(table)
        texts[f"tables/{name}.tex"] = as_latex([frame_table(table)])
    return texts


def _ledger(folder: Path, plan: Plan) -> Ledger:
    """A ledger or results that cannot be read count as someone else's, so they cost no finished study."""
    files = None
    with suppress(InputError):
        if (files := read_ledger(folder)) is not None:
            files[LEDGER_FILE] = fingerprint(folder / LEDGER_FILE)
    with suppress(InputError):
        earlier = read_study(folder / RESULTS_FILE)
        if files is None:
            files = dict.fromkeys(_files_of(earlier, folder), UNKNOWN)
        # It has a checksum of its own, so it is ours even if the ledger lacks it.
        files.setdefault(RESULTS_FILE, fingerprint(folder / RESULTS_FILE))
    return Ledger(folder, files or {}, _inputs(folder, plan))


def _inputs(folder: Path, plan: Plan) -> list[Path]:
    inputs = plan.inputs
    files = [*inputs.data_files.values(), *inputs.code_files.values(), *filter(None, [inputs.source.file])]
    for file in inputs.code_files.values():
        if file.resolve().is_relative_to(folder.resolve() / "reproduce"):
            files += file.parent.rglob("*.py")  # It may import any of them.
    return files


def _files_of(earlier: StudyRecord, folder: Path) -> list[str]:
    """Those of a report without a ledger, by what its results and its page name."""
    chosen = {row.data: None for row in earlier.rows if row.selected}
    names = [*_ALWAYS_WRITTEN, *model_files(replace(earlier, selected=chosen))]  # type: ignore[arg-type]
    if chosen:
        names += [file.name for file in folder.glob("best-[0-9]*.model")]
    if earlier.comparison:
        names += ["comparison.csv", "comparison.tex", PREDICTIONS_FILE]
    if earlier.holdout:
        names += ["holdout.csv", "comparison.tex", PREDICTIONS_FILE]
    names += earlier.about.get("copies", {}).get("sha256", ())
    for figure in earlier.about["figures"]:
        names += [f"tables/{figure['name']}.{kind}" for kind in ("csv", "tex")]
    with suppress(OSError, UnicodeError):
        text = (folder / "report.html").read_text(encoding="utf-8")
        names += [f"{name}.{kind}" for name in re.findall(r"(figures/[\w -]+)\.pdf", text) for kind in _KINDS]
    return names


def model_files(study: StudyRecord) -> dict[str, Result]:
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


def _unsaved_models(study: StudyRecord) -> list[str]:
    unsaved = dict.fromkeys(
        name for best in study.best.values() for name, result in best.items() if not can_be_saved(result)
    )
    return [
        f"{name} is not saved, since JSON cannot hold scikit-learn's objects. In Python, study.best has it."
        for name in unsaved
    ]


def _figures(study: StudyRecord) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each one's name, caption and files. One that cannot be drawn costs a warning, not the report."""
    try:
        from ..utils.plotting import house_style
        from .figures import figures_of
    except (ImportError, ValueError) as error:  # Matplotlib refuses to load under an unknown MPLBACKEND.
        study.warnings.append(f"there are no figures, since Matplotlib did not load: {error!s:.200}")
        return
    for name, draw in figures_of(study).items():
        try:
            with house_style(), collector_paused():
                plot = draw(study)
                files = {kind: plot.rendered(kind) for kind in _KINDS} if plot else {}
        except Exception as error:
            study.warnings.append(f"the figure {name} could not be drawn: {error!r:.200}")
        else:
            if plot:
                yield name, plot.caption, files
