"""A whole study: from a problem file to rows and a report."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import Any

from .errors import InputError
from .finished_study import Study
from .study.config.copies import copies_of
from .study.config.plan import Plan, make_plan
from .study.config.source import Source, read_source
from .study.outcome import Outcome
from .study.record import open_study
from .study.run.cluster import Cluster
from .study.run.executors import Executor, InProcess, LocalWorkers
from .study.run.runner import run_study
from .study.run.solves import Progress, Solves
from .study.run.store import Store
from .utils.files import PathLike, writable_folder
from .utils.user_modules import importing_afresh, search_only


def run(
    problem: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    allow_code: bool | None = None,
    fresh: bool = False,
) -> Study:
    """Run a study: solve every row of a problem file, then select, test and compare its models.

    Parameters
    ----------
    problem : path or dict
        A problem file, or a dictionary with the same keys. A dictionary may also hold arrays, data frames,
        functions and scikit-learn's objects.
    out : path, optional
        A folder for the report. Each solve is stored there as it finishes, and a later run reuses it.
        One that ran code of your own is reused only to resume an unfinished run.
    jobs : int, optional
        Worker processes, or -1 for one on each core. By default everything runs in this process.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    allow_code : bool, optional
        Whether to run code that the problem names, as in `file.py:function`. By default a dictionary may
        name code, and a file may not. Allow it only for a file that you trust.
    fresh : bool, default False
        Discard the solves that are stored in `out`.

    Returns
    -------
    Study
        The rows, the selected models, the comparison and the figures.

    Raises
    ------
    InputError
        If the problem or its data cannot be used. Nothing has been solved by then.

    Examples
    --------
    >>> import margin_models as mm
    >>> study = mm.run({"data": {"generate": "moons"}, "formulation": ["soft_margin", "logistic"], "C": 1})
    >>> [(row.formulation, row.status) for row in study.rows]
    [('soft_margin', 'optimal'), ('logistic', 'optimal')]
    """
    plan = make_plan(source_of(problem), has_consent(problem, allow_code))
    return run_plan(plan, out, jobs, scheduler, fresh=fresh)


def has_consent(problem: PathLike | Mapping[str, Any] | None, allow_code: bool | None) -> bool:
    """A dictionary is the caller's own, and a file may be anyone's."""
    return isinstance(problem, Mapping) if allow_code is None else allow_code


def source_of(problem: PathLike | Mapping[str, Any]) -> Source:
    return Source(dict(problem)) if isinstance(problem, Mapping) else read_source(problem)


def load_study(path: PathLike) -> Study:
    """Read the results of an earlier run. Nothing is solved.

    Parameters
    ----------
    path : path
        The `out` of that run, or the results.json in it.

    Returns
    -------
    Study
        It has the rows, the comparison, the predictions, and the tables and figures that are drawn from
        those. Its models are files of their own, which `load_result` reads.

    Examples
    --------
    >>> import margin_models as mm
    >>> study = mm.run({"data": {"generate": "moons"}, "C": [1, 10]}, out="moons")
    >>> [row.C for row in mm.load_study("moons").rows]
    [1.0, 10.0]
    """
    study = open_study(path)
    return Study._of(replace(study, _outcomes=[Outcome() for _ in study.rows]))


def run_plan(
    plan: Plan,
    out: PathLike | None,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress | None = None,
    fresh: bool = False,
) -> Study:
    folder = None if out is None else writable_folder(out)
    # The copies are taken first, since the user may edit the files while the study runs.
    copies = None if folder is None else copies_of(plan.inputs, folder)
    if folder and copies:
        from .report.folder import require_room

        require_room(folder, plan, copies.files)
    with closing(_executor_for(jobs, scheduler)) as executor, _users_imports(plan):
        store = Store(None if folder is None else writable_folder(folder / "solves"))
        if fresh:
            # Were they merely ignored, a run that resumes this one would replay those not yet replaced.
            store.clear()
        solves = Solves(executor, store, progress or _ignore_progress, total=plan.solves)
        study = Study._of(run_study(plan, solves))
    if folder and copies:
        from .report.folder import write_report

        study.about["copies"] = copies.contents
        write_report(study, folder, plan, copies.files)
    store.finish()
    return study


def _users_imports(plan: Plan) -> AbstractContextManager[None]:
    """For what the files of a user's code import only when their functions are called."""
    folders = [str(file.resolve().parent) for file in plan.inputs.code_files.values()]
    if not folders:
        return nullcontext()
    search_only(folders)
    return importing_afresh()


def _ignore_progress(done: int, total: int) -> None:
    pass


def _executor_for(jobs: int | None, scheduler: str | None) -> Executor:
    if scheduler is not None:
        if jobs not in (None, 1):
            raise InputError(
                "give jobs or a scheduler, not both: a cluster's workers set how much runs at once."
            )
        return Cluster(scheduler)
    if jobs is not None and (not isinstance(jobs, int) or jobs == 0 or jobs < -1):
        raise InputError(f"jobs must be a number of processes, or -1 for one on each core, not {jobs!r}.")
    return InProcess() if jobs is None else LocalWorkers(jobs)
