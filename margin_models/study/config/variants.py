"""A data entry's variants: one data set for each seed, sample size, noise and setting of its generator."""

import hashlib
import itertools
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ...data import DataOptions, Dataset
from ...data.loading import read_whole, with_share_held_out
from ...data.perturbation import Perturbation
from ...data.tables.identifiers import Sign
from ...errors import canonical
from ...linalg.arrays import stored
from ...utils.limits import require_dense_fits
from ..rows import as_pairs, is_a_seed
from .axes import DATA_AXES, GENERATE, DataAxes, combinations, size_of


@dataclass(frozen=True)
class Variant:
    data: Dataset
    options: DataOptions
    content: str  # its hash
    source: str  # the name that it shares with its entry's other variants
    family: str  # what the variants of all entries share that read the same rows
    condition: str  # what sets it apart, other than seeds

    @property
    def fields(self) -> dict[str, Any]:
        """Those that it gives a row."""
        recipe = self.options.generate
        n_train, n_features = self.data.X.shape
        return {
            "data": self.data.name,
            "source": self.source,
            **{key: getattr(self.options, key) for key in DATA_AXES},
            "generate": recipe.parameters if recipe else None,
            "n_train": n_train,
            "n_features": n_features,
        }


def variants_of(entry: DataAxes, taken_names: Collection[str]) -> list[Variant]:
    """A file is read once, and variants share whichever arrays they have in common."""
    axes = entry.axes
    varying = [key for key, values in axes.items() if len(values) > 1]
    wholes: dict[object, Dataset] = {}
    splits: dict[object, tuple[Dataset, str]] = {}
    variants: list[Variant] = []
    source = family = ""
    for point in combinations(axes):
        options = entry.at(point)
        if options.generate not in wholes:
            wholes[options.generate] = read_whole(options)
        whole = wholes[options.generate]
        if not variants:
            source = _unused_name(whole.name, taken_names)
            family = content_hash(whole)
            _require_room(whole, size_of(axes))
        split_key = options.generate, options.seed if isinstance(options.test, float) else None
        if split_key not in splits:
            clean = with_share_held_out(whole, options)
            splits[split_key] = clean, family if clean is whole and not variants else content_hash(clean)
        clean, content = splits[split_key]
        name = f"{source} ({_described(point, varying)})" if varying else source
        perturbation = Perturbation.of(options)
        if perturbation.changes_anything:
            content = hashlib.sha256(f"{content} {perturbation}".encode()).hexdigest()
        data = replace(clean, name=name)._perturbed(perturbation)
        conditions = [key for key in axes if not is_a_seed(key) and _sets_apart(key, point[key], varying)]
        options = _with_grouping_of(whole, options)
        variants.append(Variant(data, options, content, source, family, _described(point, conditions)))
    return variants


def _with_grouping_of(data: Dataset, options: DataOptions) -> DataOptions:
    """For the record, which must tell a word from a column of that name, and know what `load` was told."""
    groups = data._grouping.value if data._grouping else options.groups
    if isinstance(groups, str) and not data._grouping and canonical(groups) in data._column_words:
        places = (column.place for column in data._identifiers if column.sign is Sign.GROUPS)
        groups = next((place + 1 for place in places if place is not None), None)
    return options.model_copy(update={"groups": groups, "allow": sorted(data._allowed)})


def _sets_apart(key: str, value: object, varying: list[str]) -> bool:
    """Noise does even where it is no axis, since another entry may have the same rows without it."""
    return key in varying or (key in DATA_AXES and bool(value))


def _described(point: dict[str, Any], keys: list[str]) -> str:
    names = {key: key if is_a_seed(key) else key.removeprefix(GENERATE) for key in keys}
    return as_pairs({name: point[key] for key, name in names.items()})


def _unused_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({count})" for count in itertools.count(2))
    return next(candidate for candidate in itertools.chain([name], numbered) if candidate not in taken)


def _require_room(whole: Dataset, count: int) -> None:
    if count > 1:
        width = stored(whole.X).size // len(whole.y)
        what = f"holding {count:,} variants of {whole.name}"
        require_dense_fits(what, count * len(whole.y), width, "Split the seeds among several runs.")


def content_hash(data: Dataset) -> str:
    content = hashlib.sha256(repr(data.positive).encode())
    for X, y in ((data.X, data.y), (data.X_test, data.y_test)):
        if X is not None and y is not None:
            content.update(repr(X.shape).encode())
            parts = [X]
            if sparse.issparse(X):
                parts = [X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)]
            for part in (*parts, y):
                content.update(np.ascontiguousarray(part).view(np.uint8).data)
    extras = {"weights": data.weights, "groups": data.groups, "test weights": data._test_weights}
    for name, values in extras.items():
        if values is not None:
            content.update(name.encode() + values.tobytes())
    for name, column in [*sorted(data.columns.items()), *sorted(data.columns_test.items())]:
        # The bytes of an array of objects are their addresses.
        entries = repr(column.tolist()).encode() if column.dtype.hasobject else column.tobytes()
        content.update(repr((name, column.dtype.str, column.shape)).encode() + entries)
    if data._imputation:
        content.update(repr((data._imputation, data._layout.encoded_columns)).encode())
    if data._origin:  # `load` has put noise on it.
        clean, perturbation = data._origin
        content.update(f"{content_hash(clean)} {perturbation}".encode())
    return content.hexdigest()
