"""Carrying out a plan: solve what is not stored, then gather rows and select."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

from ...data import Dataset
from ...results.result import Result, decode
from ..file.plan import Plan, Step
from ..rows import Row, add_excess, planned_fields
from ..scoring.metrics import Undefined, metric_named
from ..scoring.selection import add_scores, choose, edge_warnings, fold_tasks
from ..study import Study
from ..tasks import Outcome
from .executors import CRASHED, Executor, Job
from .store import Store, hardware, versions

Progress = Callable[[int, int], None]  # solves done, and in all


def planned_rows(plan: Plan) -> list[tuple[Step, float | None, Row]]:
    return [
        (step, value, Row({"data": step.data.name, "name": step.name, **planned_fields(step.task, value)}))
        for step in plan.steps
        for value in step.task.values
    ]


def trained_model(outcome: Outcome, data: Dataset) -> Result:
    """The model that an outcome kept, with what it must know to read files like its training file."""
    return decode(outcome["model"])._with_classifier(layout=data._layout, feature_names=data.feature_names)


@dataclass
class Runner:
    executor: Executor
    store: Store
    progress: Progress = lambda done, total: None

    def run(self, plan: Plan) -> Study:
        jobs = [(step.task, step.data) for step in plan.steps]
        folds = [
            [(task, step.data) for task in fold_tasks(step.task, plan.select)] if plan.select else []
            for step in plan.steps
        ]
        # Each step's folds follow it, so that a worker changes data sets as seldom as it can.
        solved = iter(
            self._solve([job for full, own in zip(jobs, folds, strict=True) for job in (full, *own)])
        )
        fits = [
            fit for own in folds for fit in zip(*(next(solved) for _ in range(1 + len(own))), strict=True)
        ]

        planned, warnings = planned_rows(plan), plan.warnings
        # Only its run can show that a function of X and y has no λ, and so needs but one row.
        needed = [
            value == step.task.values[0] or fit[0]["row"].get("log10_C", 0) is not None
            for (step, value, _), fit in zip(planned, fits, strict=True)
        ]
        planned, fits = list(compress(planned, needed)), list(compress(fits, needed))
        rows = [Row(row | fit[0]["row"]) for (*_, row), fit in zip(planned, fits, strict=True)]
        add_excess(rows)
        warnings += [
            f"{row.data}: {fit[0]['remark']}"
            for row, fit in zip(rows, fits, strict=True)
            if "remark" in fit[0]
        ]

        selected: dict[str, Result] = {}
        if plan.select is not None:
            candidates = defaultdict(list)
            for (step, value, _), row, (_, *held_out) in zip(planned, rows, fits, strict=True):
                row["selected"] = False
                candidates[row.data].append((add_scores(row, held_out, plan.select), row, step, value))
            for name, entries in candidates.items():
                model, remarks = self._select(plan, entries)
                selected |= {} if model is None else {name: model}
                warnings += [f"{name}: {remark}" for remark in remarks]
        about = _about(plan)
        return Study(
            rows, list(dict.fromkeys(warnings)), about, selected, plan.datasets, [fit[0] for fit in fits]
        )

    def _select(
        self, plan: Plan, entries: list[tuple[bool, Row, Step, float | None]]
    ) -> tuple[Result | None, list[str]]:
        assert plan.select is not None
        scored = [row for _, row, *_ in entries if row.cv_score is not None]
        if not scored:
            return None, ["no model is selected, since none gave a classifier on every fold"]
        trusted = [row for sound, row, *_ in entries if sound]
        remarks = edge_warnings(trusted or scored, plan.select)
        if not trusted:
            remarks.append("the selection rests on fits that are not certified")
        elif len(trusted) < len(scored):
            remarks.append(
                f"{len(scored) - len(trusted)} rows with a fit that is not certified could not be selected"
            )
        chosen = choose(trusted or scored, plan.select)
        step, value = next((step, value) for _, row, step, value in entries if row is chosen)
        refit = replace(step.task, values=(value,), repeats=None, reference=None, keep_model=True)
        [[outcome]] = self._solve([(refit, step.data)])
        if "model" not in outcome:
            return None, [*remarks, f"the refit gave no model. {outcome['row']['message']}"]
        model, data = trained_model(outcome, step.data), step.data
        chosen["selected"] = True
        if data.y_test is not None:
            with suppress(Undefined):  # The data's own warning says that the test set has one class.
                scores, truth = model.decision_function(data.X_test), data._places(data.y_test)
                chosen["test_score"] = metric_named(plan.select.metric)(model._fitted, scores, truth)
        return model, remarks

    def _solve(self, jobs: list[Job]) -> list[list[Outcome]]:
        found: list[dict[int, Outcome]] = [{} for _ in jobs]
        pending: list[tuple[int, list[int]]] = []
        for number, (task, _) in enumerate(jobs):
            for position, value in enumerate(task.values):
                if (outcome := self.store.get(task, value)) is not None:
                    found[number][position] = _marked(outcome, "stored")
            if missing := [position for position in range(len(task.values)) if position not in found[number]]:
                pending.append((number, missing))
        done, total = sum(map(len, found)), sum(len(task.values) for task, _ in jobs)
        self.progress(done, total)

        def deliver(job: int, index: int, outcome: Outcome) -> None:
            nonlocal done
            number, position = pending[job][0], pending[job][1][index]
            task = jobs[number][0]
            timing = [f"median of {task.repeats}" if task.repeats else "single"] + [
                "parallel"
            ] * self.executor.parallel
            found[number][position] = outcome = _marked(outcome, ", ".join(timing))
            if outcome["row"].get("solver_status") != CRASHED:  # A crash may be the machine's fault.
                self.store.put(task, task.values[position], outcome)
            done += 1
            self.progress(done, total)

        remaining = [
            (
                replace(jobs[number][0], values=tuple(jobs[number][0].values[at] for at in missing)),
                jobs[number][1],
            )
            for number, missing in pending
        ]
        self.executor.run(remaining, deliver)
        return [[outcomes[position] for position in range(len(outcomes))] for outcomes in found]


def _marked(outcome: Outcome, mark: str) -> Outcome:
    row = outcome["row"]
    if "seconds" not in row:
        return outcome
    return outcome | {"row": row | {"timing": ", ".join(filter(None, (row.get("timing"), mark)))}}


def _about(plan: Plan) -> dict[str, object]:
    steps = {step.data.name: step for step in plan.steps}
    return {
        "title": plan.title,
        "data": [
            {"name": name, "summary": repr(step.data), "scale": step.task.scale, "sha256": step.task.data}
            for name, step in steps.items()
        ],
        "select": plan.select and plan.select.model_dump(),
        "compare_to": plan.compare_to,
        "versions": versions(),
        "hardware": hardware(),
    }
