"""The data, its test rows, its samples and noise, and how it was prepared."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...data.options import Grouping, Leak
from ...errors import counted
from ...study.config.settings import IN_MEMORY
from ...study.record import StudyRecord
from ...study.record_types import AboutData
from ...study.rows import grouped
from ..wording import joined, sentence, written

_MOST_NAMED_CLASSES = 10
_MOST_LEVELS = 30
_SCALINGS = {
    "standard": "features were standardised to mean 0 and variance 1",
    "minmax": "features were scaled to [−1, 1]",
}
_ALLOWED = {
    Leak.SUBJECTS: "rows of one subject were allowed on both sides of a split",
    Leak.OVERLAP: "the test file was allowed to share rows or subjects with the training file",
    Leak.COPIES: "copies of a row were allowed on both sides of a split",
    Leak.COUNTER: "a feature was allowed to count the rows",
}


def on_the_data(study: StudyRecord) -> Iterator[str]:
    sources = grouped(study.about["data"], lambda data: data["source"])
    described = [_described(name, variants) for name, variants in sources.items()]
    if len(sources) == 1:
        yield f"The data set was {described[0]}."
    else:
        yield f"There were {len(sources)} data sets: {'; '.join(described)}."

    # What was done to several data sets is said once.
    treated = [
        (name, clause) for name, variants in sources.items() for clause in _treatments(study, variants)
    ]
    for clause, pairs in grouped(treated, lambda pair: pair[1]).items():
        names = [name for name, _ in pairs]
        yield sentence(
            clause if len(names) == len(sources) else f"for {joined(names, most=len(names))}, {clause}"
        )


def _range(counts: list[int], noun: str) -> str:
    if min(counts) == max(counts):
        return counted(counts[0], noun)
    return f"{min(counts):,} to {max(counts):,} {noun}s"


def _described(name: str, variants: list[AboutData]) -> str:
    first = variants[0]
    if not first["classes"]:
        return f"{name} ({first['summary'].removeprefix(f'{name}: ')})"
    sizes = [data["training_rows"] + data["test_rows"] for data in variants]
    facts = [_range(sizes, "row"), _range([data["features"] for data in variants], "feature")]
    options = first["options"]
    if recipe := options["generate"]:
        facts.insert(0, f"synthetic, from the generator {recipe['name']}{_parameters(variants)}")
    elif options["builtin"]:
        facts.insert(0, f"scikit-learn's {options['builtin']}")
    elif options["path"]:
        facts.insert(0, f"from {options['path']}")
    return f"{name} ({', '.join(facts)}; {_classes(first['classes'], with_sizes=len(set(sizes)) == 1)})"


def _parameters(variants: list[AboutData]) -> str:
    recipes = [data["options"]["generate"] for data in variants]
    parameter = "margin" if recipes[0]["name"] == "separable" else "noise"
    values = [recipe[parameter] for recipe in recipes if recipe[parameter] is not None]
    return f" with {parameter} {_levels(map(written, values))}" if values else ""


def _levels(texts: Iterable[str]) -> str:
    return joined(texts, "or", _MOST_LEVELS)


def _classes(classes: list[list[Any]], with_sizes: bool) -> str:
    if len(classes) > _MOST_NAMED_CLASSES:
        return f"{len(classes)} classes"
    named = [
        f"'{label}' with {counted(size, 'row')}" if with_sizes else f"'{label}'" for label, size in classes
    ]
    if len(classes) == 2:
        return f"the positive class {named[1]}, and the negative class {named[0]}"
    return f"the classes {joined(named, most=len(named))}"


def _treatments(study: StudyRecord, variants: list[AboutData]) -> Iterator[str]:
    first = variants[0]
    if not first["classes"]:
        if first["scale"]:
            yield f"{_SCALINGS[first['scale']]}, by statistics of the training rows alone"
        return
    yield from _reading(first["options"])
    yield from _rows_kept(first)
    yield from _columns(first)
    yield from _grouping(first)
    if first["test_rows"]:
        yield _test_rows(variants)
    yield from _perturbations(variants)
    yield from _seeds(study, variants)
    yield from _preparation(study, first)


def _reading(options: dict[str, Any]) -> Iterator[str]:
    if options["sheet"]:
        yield f"the table was the sheet '{options['sheet']}'"
    if options["transposed"]:
        yield "the table was transposed, since it had a column for each sample"
    if options["header"] is not None:
        yield f"the table's first row was read as {'names' if options['header'] else 'data'}"
    if options["decimal"]:
        yield f"numbers were read with a decimal {'comma' if options['decimal'] == ',' else 'point'}"


def _quoted(labels: list[str]) -> str:
    return _named([f"'{label}'" for label in labels])


def _named(names: Sequence[object]) -> str:
    return joined(names, most=_MOST_LEVELS)


def _the_columns(names: Sequence[object]) -> str:
    return f"the {'column' if len(names) == 1 else 'columns'} {_named(names)}"


def _rows_kept(data: AboutData) -> Iterator[str]:
    if others := data["other_labels"]:
        yield f"the rows labelled {_quoted(others)} were left out, and are not counted"
    for members in data["merged_labels"]:
        yield f"the labels {_quoted(members)} were merged into one class"
    if dropped := data["dropped_rows"]:
        yield f"any row with a missing cell was dropped ({dropped:,} in all), and is not counted"
    elif data["options"]["missing"] == "drop":
        yield "any row with a missing cell was dropped, and is not counted"


def _columns(data: AboutData) -> Iterator[str]:
    options = data["options"]
    if options["label"] is not None:
        yield f"the label was the column {data['label_column'] or options['label']}"
    if options["ignore"]:
        yield f"{_the_columns(options['ignore'])} took no part"
    passed = {argument: [column] for argument, column in options["columns"].items()} | data["passed"]
    for argument, columns in passed.items():
        values = "values for each row" if columns == [IN_MEMORY] else _the_columns(columns)
        yield f"the argument {argument} took {values}, apart from the features"
    if data["has_weights"]:
        source = "" if options["weights"] in (None, IN_MEMORY) else f" from the column {options['weights']}"
        unweighted = (
            ", but not in the test scores" if data["test_rows"] and not data["has_test_weights"] else ""
        )
        yield f"each row had a weight{source}, which counted in the fits and the scores{unweighted}"


def _grouping(data: AboutData) -> Iterator[str]:
    column = data["options"]["groups"]
    if column == Grouping.NONE and not data["groups"]:
        yield "the rows were taken to be independent"
    elif column == Grouping.DUPLICATES:
        yield "rows with equal features formed a group"
    elif data["groups"] and column not in (None, IN_MEMORY):
        yield f"rows with the same value in the column {column} formed a group"
    elif data["groups"]:
        yield "the rows were given in groups"
    yield from (_ALLOWED[leak] for leak in data["options"]["allow"])


def _test_rows(variants: list[AboutData]) -> str:
    first = variants[0]
    share = first["options"]["test"]
    size = _range([data["test_rows"] for data in variants], "row")
    if not isinstance(share, float):
        source = f", from {share}," if share else ""
        return f"a fixed test set{source} held {size} of those"
    if first["groups"]:
        return f"a random {_percent(share)} of the groups ({size}) was held out as a test set"
    return f"a stratified random {_percent(share)} of the rows ({size}) was held out as a test set"


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _perturbations(variants: list[AboutData]) -> Iterator[str]:
    def levels(key: str) -> list[Any]:
        values = [data["perturbation"][key] for data in variants]
        return values if any(values) else []

    if sizes := levels("train_size"):
        amounts = (f"{size:,.0f}" if size > 1 else _percent(size) for size in (size or 1 for size in sizes))
        yield f"models were trained on a stratified sample of {_levels(amounts)} of the training rows"
    if shares := levels("label_noise"):
        yield f"a random {_levels(map(_percent, shares))} of the training labels was changed to another class"
    for key, rows in (("feature_noise", "training"), ("test_noise", "held-out")):
        if spreads := levels(key):
            yield (
                f"Gaussian noise of {_levels(map(written, spreads))} times each numeric feature's "
                f"standard deviation was added to the {rows} rows"
            )


def _seeds(study: StudyRecord, variants: list[AboutData]) -> Iterator[str]:
    options = [data["options"] for data in variants]
    draws = [entry["generate"]["seed"] for entry in options if entry["generate"]]
    if len(set(draws)) > 1:
        yield f"the data was generated {len(set(draws))} times, with the seeds {_numbered(draws)}"
    elif draws:
        yield f"the generator's seed was {draws[0]}"
    seeds = [entry["seed"] for entry in options]
    if len(set(seeds)) > 1:
        yield f"the experiment was run with each of the {len(set(seeds))} seeds {_numbered(seeds)}"
    elif isinstance(options[0]["test"], float) or any(_perturbations(variants)):
        yield f"the data's seed was {variants[0]['perturbation']['seed'] or seeds[0]}"
    names = {data["name"] for data in variants}
    if any(row.data in names and (row.estimator or row.steps) for row in study.rows):
        seed = "the experiment's seed" if len(set(seeds)) > 1 else seeds[0]
        yield f"any random_state that an estimator or a transformer left open was set to {seed}"


def _numbered(seeds: list[int]) -> str:
    distinct = sorted(set(seeds))
    if len(distinct) > 2 and distinct[-1] - distinct[0] == len(distinct) - 1:
        return f"{distinct[0]} to {distinct[-1]}"
    return joined(distinct, most=_MOST_LEVELS)


def _fill(data: AboutData, method: str) -> str:
    return f"the column's {method}{' or commonest level' if data['text_columns'] else ''}"


def _preparation(study: StudyRecord, data: AboutData) -> Iterator[str]:
    if data["text_columns"]:
        which = f" ({_named(data['encoded'])})" if data["encoded"] else ""
        yield f"each categorical column{which} was one-hot encoded, with a feature for each level"
    if method := data["imputed_beforehand"]:
        yield f"missing cells had been filled beforehand with {_fill(data, method)}, outside any folds"
    if data["scaled_beforehand"]:
        yield "the features had been scaled beforehand, outside any folds"
    fitted = []
    if data["imputed"]:
        fitted.append(f"missing cells were filled with {_fill(data, data['imputed'])}")
    if data["scale"]:
        fitted.append(_SCALINGS[data["scale"]])
    if fitted:
        in_folds = ", afresh in each fold" if study.about["select"] or study.about["evaluate"] else ""
        yield f"{', and '.join(fitted)}, by statistics of the training rows alone{in_folds}"
