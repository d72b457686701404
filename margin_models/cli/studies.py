"""The commands that deal in problem files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import counted, printable
from ..utils.worker import start_ahead
from .data_flags import DATA_HELP, source_of, with_data_flags
from .output import console, print_json, progress_bar, say, say_what_was_read, warn

if TYPE_CHECKING:
    from ..study.config.plan import Plan
    from ..study.rows import Row

File = Annotated[Path, typer.Argument(metavar="FILE", help="A problem file.")]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Run code of your own that the file names (file.py:function).")
]
Jobs = Annotated[int, typer.Option(metavar="N", help="Worker processes; -1 is one on each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def run(
    file: File,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the report here, and resume from it.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the rows as JSON.")] = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help="Exit with 1 if a row that ran is not certified. An estimator is judged by its solves.",
        ),
    ] = False,
    allow_code: AllowCode = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Discard the solves stored in --out, and solve everything again.")
    ] = False,
) -> None:
    """Solve every row of a problem file, and compare them."""
    if jobs == 1 and scheduler is None:
        start_ahead("margin_models.study.run.remote")

    from ..report.statuses import passes_strict
    from ..report.terminal import show_study
    from ..running import run_plan
    from ..study.config.plan import make_plan
    from ..study.config.source import read_source

    plan = make_plan(read_source(file), allow_code)
    _say_what_was_read(plan)
    try:
        with progress_bar() as progress:
            study = run_plan(plan, out, jobs, scheduler, progress, fresh=fresh)
    except KeyboardInterrupt:
        command = "The same command without --fresh" if fresh else "The same command"
        advice = f"{command} resumes." if out else "With --out, finished solves are kept."
        say(f"Interrupted. {advice}")
        raise typer.Exit(130) from None
    if json:
        print_json(study.rows)
    else:
        show_study(study, console())
    warn(study.warnings)
    if out is not None:
        from ..report.folder import model_files

        selected = [name for name in model_files(study) if name.startswith("selected")]
        models = f", {out / selected[0]}" if selected else ""
        if len(selected) > 1:
            models = f", and {len(selected):,} selected models as {out / 'selected-*.model'}"
        say(f"Wrote {out / 'report.html'}{models}")
        if sources := study.about["copies"]["sources"]:
            say(f"The folder has copies of your code: {', '.join(sources)}")
    if strict and not all(map(passes_strict, study.rows)):
        raise typer.Exit(1)


def reproduce(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The --out of an earlier run.")],
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the data files are, if they have moved.")
    ] = None,
    problem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Solve this in place of the folder's own copy.")
    ] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
) -> None:
    """Solve a results folder again, and say what differs. Exit with 1 unless it agrees."""
    from ..reproducing import reproduction_of

    with progress_bar() as progress:
        reproduction = reproduction_of(folder, problem, data, jobs, scheduler, allow_code, progress)
    print(reproduction)
    raise typer.Exit(0 if reproduction.agrees else 1)


def check(file: File) -> None:
    """Validate a problem file, read its data and show the plan. Nothing is solved, and no code is run."""
    from ..report.terminal import show_rows
    from ..study.config.plan import make_plan
    from ..study.config.size_checks import foreseen_refusals
    from ..study.config.source import read_source

    plan = make_plan(read_source(file), allow_code=True, runs_code=False)
    _say_what_was_read(plan)
    refusals = foreseen_refusals(plan)
    rows: list[Row] = []
    for step in plan.steps:
        values = [None] if step.has_auto_grid else step.task.values
        rows += map(step.row, values)
    show_rows(rows, console(), by_C=any(step.task.grid == "C" for step in plan.steps))
    if sizes := [len(step.task.values) for step in plan.steps if step.has_auto_grid]:
        print(f"With `C: auto`, a line stands for {sizes[0]} rows. Their C is fitted to the data by `run`.")
    count = sum(len(step.task.values) for step in plan.steps)
    summary = f"{file} is valid: {counted(count, 'row')}{_folds_of(plan)}."
    if plan.inputs.code_files:
        summary += " Running it needs --allow-code."
    print(printable(summary))
    warn([*plan.warnings, *refusals])


def _say_what_was_read(plan: "Plan") -> None:
    """One line for each data set, however many seeds and noise levels it has."""
    from ..study.rows import grouped

    for first, *others in grouped(plan.variants.values(), lambda variant: variant.source).values():
        say_what_was_read([first.data])
        if others:
            say(f"{first.source} has {len(others) + 1:,} such variants.", "dim")


def _folds_of(plan: "Plan") -> str:
    datasets = plan.datasets.values()
    text = ""
    if plan.select:
        text += f", each also on {max(map(plan.select.loop.count, datasets))} folds"
    if plan.evaluate:
        outer_folds = max(plan.evaluate.loop.count(data._clean) for data in datasets)
        text += f", and within {outer_folds} outer folds"
    if text:
        text += f": {plan.solves:,} solves"
    if plan.parts > plan.solves:
        text += f", in {plan.parts:,} problems of two classes"
    return text


@with_data_flags()
def init(
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=DATA_HELP)] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path("problem.yaml"),
    *,
    flags: dict[str, Any],
) -> None:
    """Write a commented problem file to start from, for your data if you name it."""
    from ..study.config.template import write_starter

    dataset = write_starter(out, source_of(data or "breast_cancer") | flags)
    say_what_was_read([dataset])
    warn(dataset.notes)
    print(printable(f"Wrote {out}. Next: margin-models run {out} --out results"))


def solvers() -> None:
    """Show what is installed, and what each solver can take."""
    from rich.table import Table

    from ..solvers import AUTO, BACKENDS
    from ..solvers.cvxpy import other_solvers
    from ..study.run.store import versions

    table = Table("solver", "installed", "what it is, and what it solves", box=None, pad_edge=False)
    table.add_row(AUTO, "yes", "native, then a cvxpy solver if that falls short")
    for name, backend in BACKENDS.items():
        if backend.installed:
            table.add_row(name, versions().get(backend.module or "", "yes"), backend.summary)
        else:
            table.add_row(name, "no", f"{backend.summary} (pip install {backend.module})")
    for name, solver in other_solvers().items():
        if solver.installed:
            table.add_row(name, "yes", "another solver that cvxpy finds; the formulations whose cones it has")
    console().print(table)
