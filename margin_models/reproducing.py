"""A results folder, solved again and compared with what it says."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .errors import InputError, counted, printable
from .report.agreement import Agreement, other_versions
from .running import has_consent, load_study, run_plan, source_of
from .study.config.copies import copied_source, data_files, edited_copies
from .study.config.plan import make_plan
from .study.run.solves import Progress
from .study.run.store import versions
from .utils.files import PathLike, fingerprint

_MOST_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` found. It is true if the results agree, and it prints as a short account.

    Attributes
    ----------
    differences : list of str
        A sentence for each data set, row and other record that differs.
    notes : list of str
        What has changed without being a result: a package's version, or a file's bytes. Also what a
        time limit kept from being compared.
    rows : int
        How many rows were solved again.
    """

    differences: list[str]
    notes: list[str]
    rows: int

    @property
    def agrees(self) -> bool:
        """Whether nothing differs."""
        return not self.differences

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        lines = [*self.notes, *self.differences[:_MOST_SHOWN]]
        if len(self.differences) > _MOST_SHOWN:
            lines.append(f"{len(self.differences) - _MOST_SHOWN:,} more differ.")
        if self.agrees:
            lines.append(
                f"It agrees: the data is the same, and so are the results of {counted(self.rows, 'row')}."
            )
        else:
            lines.append("It does not agree.")
        return "\n".join(map(printable, lines))


def reproduce(
    folder: PathLike,
    problem: PathLike | Mapping[str, Any] | None = None,
    *,
    data: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    allow_code: bool | None = None,
) -> Reproduction:
    """Solve a results folder again, and say what differs.

    No stored solve is used, and the folder is left as it is.

    Parameters
    ----------
    folder : path
        The `out` of an earlier run.
    problem : path or dict, optional
        What to solve, in place of the folder's own copy. It is needed if the data was given in memory.
    data : path, optional
        The folder in which the data files are now, if they have moved.
    jobs : int, optional
        Worker processes, or -1 for one on each core. By default everything runs in this process.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    allow_code : bool, optional
        Whether to run the code that the folder holds, or that `problem` names. By default only a dictionary
        may name code. Allow it only for a folder or a file that you trust.

    Returns
    -------
    Reproduction
        Its `agrees` is true if the data is the same, the proven bounds meet, and all other numbers match.

    Examples
    --------
    >>> import margin_models as mm
    >>> study = mm.run({"data": {"generate": "moons"}, "C": [1, 10]}, out="moons")
    >>> mm.reproduce("moons")
    It agrees: the data is the same, and so are the results of 2 rows.
    """
    return reproduction_of(folder, problem, data, jobs, scheduler, has_consent(problem, allow_code))


def reproduction_of(
    folder: PathLike,
    problem: PathLike | Mapping[str, Any] | None,
    data: PathLike | None,
    jobs: int | None,
    scheduler: str | None,
    allow_code: bool,
    progress: Progress | None = None,
) -> Reproduction:
    results = Path(folder).expanduser()
    if results.is_file():
        results = results.parent
    if not (results / "results.json").is_file():
        raise InputError(f"{results}: there is no results.json here. Name the --out of a finished run.")
    then = load_study(results)
    notes = other_versions(then.about["versions"], versions())
    if problem is None:
        source = copied_source(results, then.about, allow_code)
        notes += [f"{place} has been changed since the run." for place in edited_copies(results, then.about)]
    else:
        source = source_of(problem)
    files = {}
    if problem is None or data is not None:
        files = data_files(results, then.about, None if data is None else Path(data).expanduser())
    changed_files = [
        f"The file {files[file['path']]} has changed: its SHA-256 was {file['sha256'][:12]}…."
        for file in then.about["files"]
        if file["path"] in files and fingerprint(files[file["path"]]) != file["sha256"]
    ]
    try:
        # A stranger's results.json must not lead the caller's own code to another file.
        moved = {written: file for written, file in files.items() if not written.endswith(".py")}
        plan = make_plan(replace(source, moved={**source.moved, **moved}), allow_code)
    except InputError as error:
        if not changed_files:
            raise
        return Reproduction([*changed_files, f"The study cannot be run: {error}"], notes, rows=0)
    now = run_plan(plan, None, jobs, scheduler, progress, fresh=True)
    agreement = Agreement(then, now)
    return Reproduction(agreement.differences(), notes + changed_files + agreement.notes(), len(now.rows))
