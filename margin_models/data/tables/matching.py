"""Finding a model's features and its label among the columns of another table."""

from ...errors import listing
from ...problem.labels import as_number, label_key
from ..layout import Feature, Layout
from ..options import DataOptions
from . import cells
from .classes import UNKNOWN_LABEL, sides_of
from .file_rows import Table
from .spellings import unquoted


def match_columns(
    table: Table, layout: Layout, options: DataOptions, needs_label: bool
) -> tuple[list[int], int | None]:
    """The column of each feature, and of the label. By name where both files have names."""
    features = layout.features
    if table.names and features and features[0].name is not None:
        return _by_name(table, layout, options)
    columns = table.columns
    if layout.columns is not None and layout.label_place is not None:
        label = layout.label_place
        if len(columns) == layout.columns:
            return [columns[feature.place] for feature in features], columns[label]
        if len(columns) == layout.columns - 1 and not _could_lack_ignored(table, layout):
            places = [feature.place - 1 if feature.place > label else feature.place for feature in features]
            return [columns[place] for place in places], None
    return _by_count(table, layout, options, needs_label)


def _could_lack_ignored(table: Table, layout: Layout) -> bool:
    """Whether a table that is one column short has kept its labels, and dropped the ignored column."""
    if len(table.columns) != len(layout.features) + 1 or layout.label_place is None:
        return False
    place = sum(feature.place < layout.label_place for feature in layout.features)
    return _holds_labels(table, table.columns[place], layout)


def _holds_labels(table: Table, column: int, layout: Layout) -> bool:
    return bool((sides_of(cells.labels(table, column), layout) != UNKNOWN_LABEL).all())


def columns_named(table: Table, names: list[str | None]) -> list[int | None]:
    exact = {name: column for column, name in table.unique_names.items()}
    loose = {label_key(unquoted(name)): column for name, column in exact.items()}
    return [None if name is None else exact.get(name, loose.get(label_key(unquoted(name)))) for name in names]


def columns_by_name(table: Table, layout: Layout) -> list[int]:
    matches = columns_named(table, [feature.name for feature in layout.features])
    columns = [column for column in matches if column is not None]
    if len(set(columns)) < len(matches):
        lacking = [
            feature.name for feature, column in zip(layout.features, matches, strict=True) if column is None
        ]
        has_numbers_as_names = any(as_number(name) is not None for name in table.unique_names.values())
        advice = " If that is a row of data, set `header: false`." if has_numbers_as_names else ""
        raise table.error(
            "it lacks columns that the model was trained on: "
            f"{listing(lacking) or 'some differ only in case'}. "
            f"Its columns are {listing(table.unique_names.values())}.{advice}"
        )
    return columns


def _by_name(table: Table, layout: Layout, options: DataOptions) -> tuple[list[int], int | None]:
    columns = columns_by_name(table, layout)
    spare = sorted(set(table.columns) - set(columns))
    (label,) = columns_named(table, [layout.label_name])
    if label is None and spare and options.label is not None:
        label = table.find(options.label, "label", spare)[0]
    if label is None:
        # A protected attribute of 0 and 1 would pass for labels of 0 and 1.
        passed = columns_named(table, [feature.name for _, feature in layout.passed])
        candidates = [column for column in reversed(spare) if column not in passed]
        label = next((column for column in candidates if _holds_labels(table, column, layout)), None)
    return columns, label


def _by_count(
    table: Table, layout: Layout, options: DataOptions, needs_label: bool
) -> tuple[list[int], int | None]:
    ignored = set()
    if not layout.columns:
        ignored = {column for name in options.ignore for column in table.find(name, "ignore")}
    columns = [column for column in table.columns if column not in ignored]
    wanted = len(layout.features) or layout.n_features
    # A table made from a LIBSVM file may lack the last features, if they were always zero.
    fits_with_label = (layout.used_features or wanted) <= len(columns) - 1 <= wanted
    if fits_with_label:
        if layout.label_place is not None:
            candidates = [columns[sum(feature.place < layout.label_place for feature in layout.features)]]
        elif options.label is not None:
            candidates = table.find(options.label, "label", columns)[:1]
        else:
            candidates = [columns[-1], columns[0]]
        likely = [column for column in candidates if _holds_labels(table, column, layout)]
        if len(likely) > 1 and layout.used_features is not None:
            raise table.error(
                "both its first and its last column could hold the labels. Say which with `label`."
            )
        if likely or needs_label or len(columns) > wanted:
            label = (likely or candidates)[0]
            return [column for column in columns if column != label], label
    if len(columns) == wanted:
        return columns, None
    raise table.error(
        f"it has {len(columns)} columns, but the model takes {wanted} features, with or without a label. "
        "Give it the same columns as the training file."
    )


def features_for(columns: list[int], layout: Layout) -> tuple[Feature, ...]:
    return layout.features or tuple(Feature(place=place) for place in range(len(columns)))
