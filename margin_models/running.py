"""A whole study: from a problem file to rows and a report."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from .errors import InputError
from .plumbing.files import PathLike, writable_folder
from .study.code import renewed
from .study.file.plan import Plan, make_plan
from .study.file.source import Source, read_source
from .study.run.cluster import Cluster
from .study.run.executors import Executor, InProcess, LocalWorkers
from .study.run.runner import carry_out
from .study.run.solves import Progress, Solves
from .study.run.store import Store
from .study.study import Study, read_study


def run(
    problem: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    allow_code: bool = True,
    fresh: bool = False,
) -> Study:
    """Run a problem file, or a dictionary with the same keys.

    out: a folder for the report. Solves are stored there as they finish, and a later run reuses them.
    jobs: worker processes, or -1 for one on each core. By default everything runs in this process.
    scheduler: the address of a Dask scheduler to run on.
    allow_code: False refuses a file that names a formulation of its own, which is code.
    fresh: discard the solves stored in `out`, and execute the files of your own code again.
    """
    source = Source(dict(problem)) if isinstance(problem, Mapping) else read_source(problem)
    return run_plan(make_plan(source, allow_code), out, jobs, scheduler, fresh=fresh)


def load_study(path: PathLike) -> Study:
    """Read the results.json of an earlier run. Its selected models are files of their own.

    Its figures are those drawn from the rows and the comparison. The folder's figures/ has the others.
    """
    study = read_study(path)
    study.about.setdefault("axis", "C")  # The earliest files lack it, and C means the same in every model.
    return replace(study, _outcomes=[{} for _ in study.rows], _draw=_figures)


def run_plan(
    plan: Plan,
    out: PathLike | None,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress | None = None,
    fresh: bool = False,
) -> Study:
    folder = None if out is None else _usable_folder(out)
    with closing(_executor_for(jobs, scheduler)) as executor:
        store = Store(None if folder is None else writable_folder(folder / "solves"))
        if fresh:
            # Were they merely ignored, a run that resumes this one would replay those not yet replaced.
            store.clear()
            plan = _with_code_renewed(plan)
        solves = Solves(executor, store, progress or _ignore_progress, total=plan.solves)
        study = carry_out(plan, solves)
    study = replace(study, _draw=_figures)
    if folder is not None:
        from .report.folder import write_report

        write_report(study, folder, {})
    return study


def _with_code_renewed(plan: Plan) -> Plan:
    run_id = uuid4().hex
    steps = [replace(step, task=renewed(step.task, run_id)) for step in plan.steps]
    return replace(
        plan,
        steps=steps,
        select=renewed(plan.select, run_id),
        evaluate=renewed(plan.evaluate, run_id),
        test_metrics=renewed(plan.test_metrics, run_id),
    )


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


def _figures(study: Study) -> dict[str, Any]:
    from .report.figures import plots_of

    return {name: plot.figure for name, plot in plots_of(study).items()}


def _usable_folder(out: PathLike) -> Path:
    folder = writable_folder(out)
    writable_folder(folder / "figures")
    for name in ("results.json", "results.csv", "table.tex", "report.html"):
        if (folder / name).is_dir():
            raise InputError(
                f"{folder / name}: this is a folder, where the report needs a file. Move it away."
            )
    if (folder / "results.json").exists():
        read_study(folder / "results.json")  # What we cannot read, we do not replace.
    return folder
