"""The commands that take a data file."""

import sys
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, replace
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError, UnsupportedError, printable
from ..utils.worker import start_ahead
from .data_flags import DATA_HELP, OF_TRAINING, source_of, with_data_flags
from .output import console, print_json, progress_bar, say, say_what_was_read, warn
from .studies import AllowCode

if TYPE_CHECKING:
    from ..study.rows import Row

Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


@with_data_flags()
def solve(
    data: Data,
    formulation: Annotated[
        str | None,
        _option(
            "--formulation",
            "F",
            "A built-in one, file.py:function, or a formula, such as 'norm1(w) + C * sum(pos(1 - margins))' "
            "or a mapping in braces. The default is soft_margin, or with --kernel its dual.",
        ),
    ] = None,
    lam: Annotated[float | None, _option("--lambda", "L", "λ, which is 1 by default.")] = None,
    C: Annotated[
        str | None, _option("--C", "C", "C, in place of λ; or auto, for 20 that suit the data.")
    ] = None,
    log10_lam: Annotated[float | None, _option("--log10-lambda", "E", "log10 λ, in place of λ.")] = None,
    loss: Annotated[str | None, _option("--loss", "LOSS", "hinge, squared_hinge or hard.")] = None,
    l1_ratio: Annotated[
        float | None, _option("--l1-ratio", "R", "The L1 share of the penalty, from 0 to 1.")
    ] = None,
    penalty_factor: Annotated[
        list[str] | None,
        _option("--penalty-factor", "NAME=FACTOR", "Weigh features' penalties: age=0,sex=0 frees those two."),
    ] = None,
    penalty_groups: Annotated[
        list[str] | None,
        _option(
            "--penalty-groups",
            "A,B",
            "Features that are kept or dropped together, once for each group; or categorical.",
        ),
    ] = None,
    # This is here only so that its error can give advice.
    penalty: Annotated[str | None, typer.Option(hidden=True)] = None,
    params: Annotated[
        list[str] | None, _option("--param", "NAME=VALUE", "A value that your formulation names.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Say that your formulation's scores are log odds.")
    ] = False,
    kernel: Annotated[
        str | None, _option("--kernel", "NAME", "linear, rbf, polynomial or precomputed.")
    ] = None,
    gamma: Annotated[str | None, _option("--gamma", "G", "The kernel's γ: a number, scale or auto.")] = None,
    degree: Annotated[int | None, _option("--degree", "N", "The polynomial kernel's degree.")] = None,
    coef0: Annotated[float | None, _option("--coef0", "X", "The polynomial kernel's constant.")] = None,
    multiclass: Annotated[
        str | None, _option("--multiclass", "ovo|ovr|joint", "How to take many classes.")
    ] = None,
    intercept: Annotated[bool, typer.Option(help="Whether b is free, or fixed at 0.")] = True,
    class_weight: Annotated[
        str | None, _option("--class-weight", "balanced", "Give each class the same total weight.")
    ] = None,
    solver: Annotated[
        str, _option("--solver", "S", "auto unless given. See `margin-models solvers`.")
    ] = "auto",
    tol: Annotated[float, _option("--tol", "GAP", "The relative gap to reach: 1e-6 unless given.")] = 1e-6,
    abs_tol: Annotated[
        float | None, _option("--abs-tol", "GAP", "Or the absolute gap, for an optimum of 0.")
    ] = None,
    time_limit: Annotated[float | None, _option("--time-limit", "SECONDS", "Stop after this long.")] = None,
    max_iter: Annotated[int | None, _option("--max-iter", "N", "Stop after this many iterations.")] = None,
    save: Annotated[
        Path | None, _option("--save", "MODEL", "Keep the model in this file. Only a model is replaced.")
    ] = None,
    json: Json = False,
    allow_code: AllowCode = False,
    *,
    flags: dict[str, Any],
) -> None:
    """Solve one model on a data file."""
    start_ahead("margin_models.study.run.remote")

    from ..report.terminal import show_rows
    from ..results.result import MODEL, Status
    from ..running import run_plan
    from ..study.config.plan import make_plan
    from ..study.config.source import Source
    from ..study.run.kept_results import trained_model
    from ..utils.files import writable_folder

    keys = {
        "data": source_of(data) | flags, "formulation": _formulation(formulation), "loss": loss,
        "l1_ratio": l1_ratio, "penalty": penalty, "params": dict(map(_param, params or ())),
        "penalty_factor": _factors(penalty_factor), "penalty_groups": _groups(penalty_groups),
        "lambda": lam, "C": C, "log10_lambda": log10_lam,
        "multiclass": multiclass, "intercept": intercept, "class_weight": class_weight,
        "probabilities": probabilities,
        "solver": solver, "tol": tol, "abs_tol": abs_tol, "time_limit": time_limit, "max_iter": max_iter,
    }  # fmt: skip
    parameters = _given({"gamma": gamma, "degree": degree, "coef0": coef0})
    if kernel or parameters:
        keys["kernel"] = {"name": kernel or "linear", **parameters}
        needs_w = (l1_ratio or penalty_factor or penalty_groups) and kernel in (None, "linear")
        if formulation is None and not needs_w:  # The soft margin with a kernel is its dual.
            keys |= {"formulation": "kernel_dual", "loss": loss or "hinge"}
    plan = make_plan(Source(_given(keys)), allow_code)
    if plan.notes:
        raise InputError(plan.notes[0])
    (step,) = plan.steps
    if save is not None:
        if step.has_auto_grid:
            raise InputError(
                "--C auto gives a model for each of its values, and --save keeps one. Give one C, "
                "or let cross-validation choose: `margin-models init DATA` writes a problem file that does."
            )
        MODEL.require_replaceable(save)
        writable_folder(save.expanduser().parent)
    say_what_was_read([step.data])
    keeping = replace(step, task=replace(step.task, keep_model=save is not None))
    # In a worker process, a solver can neither crash this one nor print into its JSON.
    study = run_plan(replace(plan, steps=[keeping]), out=None, jobs=1, scheduler=None)
    row = study.rows[0]
    outcome = study._outcomes[0]
    if all(map(_did_not_run, study.rows)):
        kind = UnsupportedError if row.status == Status.UNSUPPORTED else InputError
        raise kind(row.message)
    if save is not None and row.train_accuracy is not None:  # First, since a closed pipe ends the command.
        trained_model(outcome, step.data).save(save)
    if json:
        print_json(study.rows if step.has_auto_grid else row)
    else:
        show_rows(study.rows, console(), by_C=study.about["axis"] == "C")
        for account in dict.fromkeys(f"By {row.algorithm}. {row.message}" for row in study.rows):
            console().print(printable(account.strip()))
    warn(study.warnings)
    if save is not None:
        if row.train_accuracy is None:
            raise InputError(f"nothing is saved, since there is no classifier: the status is {row.status}.")
        say(f"Wrote {save}")


def _did_not_run(row: "Row") -> bool:
    return row.solver_status == "not run" and row.status in ("unsupported", "failed")


def _formulation(text: str | None) -> Any:
    """In braces, it is a formula's mapping as a problem file has it."""
    from ..study.config.source import parsed_source

    if text is None or not text.lstrip().startswith("{"):
        return text
    return parsed_source(f"formulation: {text}", Path("--formulation")).content["formulation"]


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.strip("[]").split(",")]


def _factors(texts: list[str] | None) -> dict[str, str] | list[str] | None:
    """NAME=FACTOR for some features, or a number for each."""
    if not texts:
        return None
    items = [item for text in texts for item in _items(text)]
    if not any("=" in item for item in items):
        return items
    factors: dict[str, str] = {}
    for item in items:
        name, equals, factor = (part.strip() for part in item.rpartition("="))  # A level is named hue=red.
        if not equals:
            raise InputError(f"--penalty-factor takes NAME=FACTOR, as in age=0, not '{item}'.")
        if name in factors:
            raise InputError(f"--penalty-factor names '{name}' twice.")
        factors[name] = factor
    return factors


def _groups(texts: list[str] | None) -> list[list[str]] | str | None:
    if not texts:
        return None
    return "categorical" if texts == ["categorical"] else list(map(_items, texts))


def _param(text: str) -> tuple[str, float | str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--param takes NAME=VALUE, not '{text}'.")
    with suppress(ValueError):
        if isinstance(number := loads(value), int | float):
            return name, number
    return name, value


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


@with_data_flags(*OF_TRAINING)
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A data file, with or without labels.")],
    scores: Annotated[bool, typer.Option("--scores", help="Add each row's score f(x), after a tab.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add the probability of the +1 label, or of each of many.")
    ] = False,
    id: Annotated[str | None, _option("--id", "COLUMN", "Start each line with this column's cell.")] = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Print one label a line. If DATA has labels, the accuracy goes to stderr."""
    from ..data import data_options
    from ..results.prediction import layout_of, predict_file
    from ..results.result import load_result

    result = load_result(model)
    if not result.certified:
        warn([f"this model's status is {result.status}. {result.message}"])
    options = data_options({"path": data, **flags}).for_model(layout_of(result._fitted))
    prediction = predict_file(result, data, options, scores, probabilities, id)
    say(prediction.summary, "dim")
    warn(prediction.notes)
    print("\n".join("\t".join(map(printable, cells)) for cells in prediction.lines))
    if prediction.labelled:
        accuracy = prediction.right / prediction.labelled
        say(f"accuracy: {accuracy:.4f} ({prediction.right} of {prediction.labelled})")


@with_data_flags()
def verify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    data: Data,
    class_weight: Annotated[
        str | None, _option("--class-weight", "balanced", "For a model that does not record its weights.")
    ] = None,
    json: Json = False,
    *,
    flags: dict[str, Any],
) -> None:
    """Check a saved model's certificate on its training data, in exact arithmetic.

    Exit with 1 unless it holds.
    """
    from ..checks.saved_model import training_data, verify_on
    from ..data import data_options
    from ..results.check import HOLDS
    from ..results.result import load_result

    result = load_result(model)
    dataset = training_data(result, data_options(source_of(data) | flags))
    say_what_was_read([dataset])
    check = verify_on(result, dataset, class_weight)
    if json:
        print_json(asdict(check))
    else:
        print(printable(f"{check.verdict}: {check.explanation}"))
    raise typer.Exit(0 if check.verdict == HOLDS else 1)


@with_data_flags("test", "seed", "groups", "allow", "columns")
def theory(
    data: Data,
    json: Json = False,
    time_limit: Annotated[
        float | None, _option("--time-limit", "SECONDS", "For all the claims together.")
    ] = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Check the classical claims about margins on your data."""
    from rich.padding import Padding
    from rich.text import Text

    from ..checks.theory import each_check
    from ..data import load
    from ..results.check import FAILS, HOLDS

    dataset = load(**source_of(data), **flags)
    say_what_was_read([dataset])
    warn(dataset.notes)
    # SCS prints its warnings on stdout.
    with progress_bar("checking") as progress, redirect_stdout(sys.stderr):
        checks = list(
            each_check(
                dataset.X,
                dataset.y,
                dataset.weights,
                class_weight=None,
                positive=None,
                time_limit=time_limit,
                progress=progress,
            )
        )
    if json:
        print_json([{"number": number, **asdict(check)} for number, check in enumerate(checks, 1)])
        return
    for number, check in enumerate(checks, 1):
        colour = {HOLDS: "green", FAILS: "red"}.get(check.verdict, "yellow")
        verdict = Text(f"{check.verdict}: ", colour)
        console().print(f"\n{number}. {check.claim}.", style="bold")
        console().print(Padding.indent(Text.assemble(verdict, check.explanation), level=3))
