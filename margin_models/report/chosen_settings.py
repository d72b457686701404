"""What `select` chose: each model's setting, and where its prediction changes."""

from collections import Counter

from ..results.result import Result
from ..study.curves import flattened
from ..study.record import StudyRecord
from ..study.rows import Row, grouped, kernel_label
from .cases import Case, cases_by_variant, cases_of, is_given_in_C, short_titles
from .table import Cell, Heading, Line, TextTable
from .wording import joined, number, span

_TUNABLE = ("formulation", "loss", "multiclass", "l1_ratio", "gamma", "kernel", "params")
_NAMES = {"gamma": "γ"}


def setting_of(study: StudyRecord, chosen: list[Row], candidates: list[Row]) -> str:
    """What sets the chosen rows apart from their model's other rows. Of several, the range."""
    by_data = grouped(candidates, lambda row: row.data)
    settings = [_tuned_values(row, by_data[row.data]) | _regularisation(study, row) for row in chosen]
    names = dict.fromkeys(name for setting in settings for name in setting)
    return ", ".join(
        f"{name} = {span(setting[name] for setting in settings if name in setting)}" for name in names
    )


def _tuned_values(chosen: Row, rivals: list[Row]) -> dict[str, object]:
    def values(row: Row) -> dict[str, object]:
        fields = flattened(row)
        if row.kernel:  # Its γ has a field of its own.
            fields["kernel"] = kernel_label(row.kernel_name, row.kernel_params)
        return {
            name: value
            for name, value in fields.items()
            if name.partition(".")[0] in _TUNABLE and name != "params" and value is not None
        }

    others = list(map(values, rivals))
    return {
        _NAMES.get(name, name.removeprefix("params.")): value
        for name, value in values(chosen).items()
        if any(other.get(name, value) != value for other in others)
    }


def _regularisation(study: StudyRecord, row: Row) -> dict[str, object]:
    name, value, log10 = regularisation(row, is_given_in_C(study))
    if value is None and log10 is None:
        return {}
    return {name: number(None, digits=3, log10=log10) if value is None else value}


def regularisation(row: Row, by_C: bool) -> tuple[str, float | None, float | None]:
    """The name, value and log10 of a row's C or λ. One beyond the range of a double has only the last."""
    if by_C and row.log10_C is not None:
        return "C", row.C, row.log10_C
    return "λ", row["lambda"], row.log10_lambda


def choice_table(study: StudyRecord) -> TextTable | None:
    cases = cases_of(study)
    titles = short_titles(cases)
    case_of = cases_by_variant(study)
    contenders = grouped(study.rows, lambda row: (case_of[row.data], row.model))
    entries = {key: _choice(study, *key, rows) for key, rows in contenders.items()}
    entries = {key: texts for key, texts in entries.items() if texts}
    columns = ("setting", "selected", "threshold", "probability")
    headings = [heading for heading in columns if any(texts[heading] for texts in entries.values())]
    if not headings:
        return None
    lines = [
        Line(name, [Cell(texts[heading]) for heading in headings], titles[case] if len(cases) > 1 else "")
        for (case, name), texts in entries.items()
    ]
    notes = []
    if "threshold" in headings:
        notes.append("threshold: the score above which the positive label is predicted.")
    if "probability" in headings:
        notes.append("probability: that of the positive label, at the score where the prediction changes.")
    if any(case.seeds > 1 for case in cases):
        notes.append("A range is over the seeds.")
    return TextTable("Each model's best setting", "model", list(map(Heading, headings)), lines, notes)


def _choice(study: StudyRecord, case: Case, name: str, rows: list[Row]) -> dict[str, str]:
    """One model's cells, by their headings."""
    chosen = [row for row in rows if row.best]
    if not chosen:
        return {}
    results = [study.best[row.data][name] for row in chosen if name in study.best.get(row.data, {})]
    thresholds = [row.threshold for row in chosen if row.threshold is not None]
    probabilities = [
        result.threshold_probability for result in results if result.threshold_probability is not None
    ]
    wins = sum(bool(row.selected) for row in chosen)
    is_contested = case.seeds > 1 and len(study.best.get(case.variants[0], {})) > 1
    return {
        "setting": setting_of(study, chosen, rows),
        "selected": f"{wins} of {case.seeds} seeds" if is_contested else "",
        "threshold": span(thresholds) if thresholds else "",
        "probability": span(probabilities) if probabilities else "",
    }


def decisions(study: StudyRecord) -> list[str]:
    """Where the one selected model's prediction changes, and which models' probabilities say nothing."""
    selected = [row for row in study.rows if row.selected and row.model in study.best.get(row.data, {})]
    sentences = []
    if len(study.about["data"]) == 1 and selected:
        (row,) = selected
        if rule := study.best[row.data][row.model]._fitted.decision_rule:
            sentences.append(f"The selected model {rule.removeprefix('It ')}")
    if aim := threshold_aim(study):
        sentences.append(f"Each threshold was chosen {aim}, from out-of-fold scores.")
    return sentences + _caveats(study.best)


def threshold_aim(study: StudyRecord) -> str:
    select = study.about["select"]
    rule = select["threshold"] if select else None
    if not rule or all(row.threshold is None for row in study.rows):
        return ""
    metric = rule["metric"].replace("_", " ")
    if rule["target"] is None:
        return f"for the best {metric}"
    return f"for a {metric} of at least {rule['target']:g}"


def _caveats(best: dict[str, dict[str, Result]]) -> list[str]:
    counts = Counter(
        (result._fitted.probability_caveat, name)
        for models in best.values()
        for name, result in models.items()
    )
    sentences = []
    for caveat, keys in grouped(counts, lambda key: key[0]).items():
        names = (
            f"{key[1]} (on {counts[key]} of {len(best)} training sets)" if len(best) > 1 else key[1]
            for key in keys
        )
        if caveat:
            sentences.append(f"For {joined(names)}, {caveat[0].lower()}{caveat[1:]}")
    return sentences
