"""What would make held-out rows look easier than new ones: subjects, copies, counters and shared rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import counted
from ..linalg.arrays import Array, Matrix, dense
from .counters import counts_rows, is_named_as_counter
from .dataset import Dataset
from .duplicates import count_copies, count_shared, duplicate_groups, first_of_each
from .options import Grouping, Leak, LeakError
from .subjects import marks_subjects
from .tables.identifiers import Identifier, Sign

_FIRST_LOOK = 256
# An id stands near an end of a wide table. Among thousands of counts, one would look like it by chance.
_MOST_UNNAMED_IDS = 32
_MOST_MEASUREMENTS = 32
# More columns than these that each number the rows are ranks, or a Latin hypercube.
_MOST_COUNTERS = 2
# A test file that is a short excerpt of a long training file is a spot check, as some benchmarks come with.
_MOST_ROWS_OF_AN_EXCERPT = 50
_MOST_SHARE_OF_AN_EXCERPT = 0.05


def require_no_leak(data: Dataset, has_folds: bool) -> list[str]:
    """For a study on this data: raise the first LeakError that the user has not answered, or return notes."""
    data = data._clean
    if not has_folds and data.y_test is None:
        return []
    search = _LeakSearch(data, has_folds)
    for leak in search.leaks():
        raise leak
    return search.notes


class _LeakSearch:
    """Rows that we held out ourselves are put back, after the others. Those of a test file stay apart."""

    def __init__(self, data: Dataset, has_folds: bool) -> None:
        self.data = data
        self.notes: list[str] = []
        self.is_split = data._test_numbers is not None
        self.divides = has_folds or self.is_split
        self.X: Matrix = data.X
        self.classes = data._places(data.y)
        self.groups = data.groups
        self.numbers = np.arange(len(data.y)) if data._numbers is None else data._numbers
        if self.is_split:
            parts: list[Matrix] = [data.X, data.X_test]
            self.X = sparse.vstack(parts, format="csr") if sparse.issparse(data.X) else np.vstack(parts)
            self.classes = np.r_[self.classes, data._test_places]
            self.numbers = np.r_[self.numbers, data._test_numbers]
            # Groups that were given after the split had no part in it.
            self.groups = None if data._test_groups is None else np.r_[data.groups, data._test_groups]
        self.has_stated_groups = self.groups is not None and data._grouping is None

    def leaks(self) -> Iterator[LeakError]:
        if self._looks_for(Leak.SUBJECTS) and self.divides:
            yield from self._divided_subjects()
        if self._looks_for(Leak.OVERLAP) and self.data.y_test is not None and not self.is_split:
            yield from self._shared_rows()
            yield from self._shared_subjects()
        if self._looks_for(Leak.COPIES) and self.divides:
            yield from self._copies()
        if self._looks_for(Leak.COUNTER):
            yield from self._counters()

    def _looks_for(self, leak: Leak) -> bool:
        are_independent = self.data._grouping is Grouping.NONE and leak is not Leak.COUNTER
        return leak not in self.data._allowed and not are_independent

    def _way_on(self, leak: Leak) -> str:
        if self.data.groups is None and Grouping.NONE not in self.data._column_words:
            return "If the rows are independent, say so with `groups: none`."
        return f"If that is as you mean it, add `allow: [{leak}]`."

    @cached_property
    def _equal(self) -> Array:
        return duplicate_groups(self.X)

    @cached_property
    def _numeric(self) -> list[int]:
        """The places in X of the features that were numbers, and are mostly not zero if X is sparse."""
        is_numeric = np.ones(self.X.shape[1], bool)
        for levels in self.data._layout.encoded_columns:
            is_numeric[levels] = False
        if sparse.issparse(self.X):
            is_numeric &= 2 * np.bincount(self.X.indices, minlength=len(is_numeric)) > len(self.classes)
        return np.flatnonzero(is_numeric).tolist()

    @cached_property
    def _first_rows(self) -> Array:
        return dense(self.X[:_FIRST_LOOK][:, self._numeric])

    @cached_property
    def _are_whole(self) -> Array:
        return ~np.any(self._first_rows % 1 > 0, axis=0)

    @cached_property
    def _stops(self) -> Array:
        """Where in X each of the table's columns ends."""
        return np.cumsum([len(feature.categories or [0]) for feature in self.data._layout.features])

    def _feature(self, place: int) -> Identifier:
        layout = self.data._layout
        values = _column(self.X, place)
        if not layout.features:
            index = place + layout.first_index
            return Identifier(f"feature {index}", None, Sign.NONE, values, place=index)
        feature = layout.features[np.searchsorted(self._stops, place, side="right")]
        number, name = feature.place + 1, feature.name
        kind = "row" if layout.reading.transposed else "column"
        description = f"{kind} {number}" + (f" ('{name}')" if name else "")
        option = name if name and name.isidentifier() else str(number)
        return Identifier(description, option, Sign.NONE, values, place=feature.place, name=name)

    @cached_property
    def _identifiers(self) -> list[Identifier]:
        """The surest first, and then the widest, since patients hold their visits."""
        read = [column.at(self.numbers) for column in self.data._identifiers]
        found = [column for column in read if column.sign is not Sign.NONE]
        unnamed = [column for column in read if column.sign is Sign.NONE]
        whole = np.array(self._numeric, int)[self._are_whole].tolist()
        if len(whole) > _MOST_UNNAMED_IDS:
            whole = [*whole[:2], *whole[-2:]]
        for place in whole:
            column = self._feature(place)
            if self.data.X_test is not None and not self.is_split:
                column = replace(column, test_values=_column(self.data.X_test, place))
            unnamed.append(column)
        if unnamed:
            distinct = first_of_each(self._equal)
            measured = np.array(self._numeric, int)[np.argsort(self._are_whole, kind="stable")]
            measurements = dense(self.X[:, measured[:_MOST_MEASUREMENTS]])
            found += [each for each in unnamed if marks_subjects(each, distinct, self.classes, measurements)]
        return sorted(found, key=lambda column: (column.sign, len(pd.unique(column.values))))

    def _divided_subjects(self) -> Iterator[LeakError]:
        for column in self._identifiers:
            # Beside the groups that the user has chosen, only another kind of subject is in doubt.
            if self.has_stated_groups and column.sign is not Sign.SUBJECT_NAME:
                continue
            known = ~np.isnan(column.values)
            if self.groups is not None:
                known &= ~pd.DataFrame({"id": column.values, "group": self.groups}).duplicated().to_numpy()
            if not column.at(known).repeats:
                continue
            count = len(pd.unique(column.values[known]))
            cause = (
                f"{column.description} looks like a subject's id, and has {count:,} values in "
                f"{len(column.values):,} rows, so a model would be tested on subjects that it was trained on."
            )
            remedy = f"set `groups: {column.option}`" if column.option else "give its values as `groups`"
            message = f"{cause} To keep each one's rows together, {remedy}. {self._way_on(Leak.SUBJECTS)}"
            yield LeakError(message, groups=None if self.has_stated_groups else column.option)

    def _shared_subjects(self) -> Iterator[LeakError]:
        for column in self._identifiers:
            if column.test_values is None:
                continue
            if column.sign > Sign.SUBJECT_NAME:
                # Each file may have numbered its own rows.
                restarts = counts_rows(column.values) and column.values.min() == column.test_values.min()
                if restarts or self.has_stated_groups:
                    continue
            in_test = pd.unique(column.test_values[~np.isnan(column.test_values)])
            if shared := int(pd.Series(in_test).isin(column.values).sum()):
                yield LeakError(
                    f"{column.description} has {counted(shared, 'value')} in both the training and the test "
                    "file, so a model would be tested on subjects that it was trained on. Keep each in one "
                    f"file, or join the files and use {_share_by(column)}. {self._way_on(Leak.OVERLAP)}"
                )

    def _shared_rows(self) -> Iterator[LeakError]:
        data = self.data
        if not (shared := count_shared(data.X, self.classes, data.X_test, data._test_places)):
            return
        cause = f"{shared:,} of the test file's {len(data._test_places):,} rows are also training rows"
        if shared <= min(_MOST_ROWS_OF_AN_EXCERPT, _MOST_SHARE_OF_AN_EXCERPT * len(data.y)):
            self.notes.append(f"{cause}, so its scores are not those of new rows")
        else:
            yield LeakError(
                f"{cause}, which is too many to be chance. Take them out of one file, or hold out a share "
                f"with `test: 0.25`. {self._way_on(Leak.OVERLAP)}"
            )

    def _copies(self) -> Iterator[LeakError]:
        X, classes, equal = self.X, self.classes, self._equal
        if self.groups is not None:  # Copies within a group stay together.
            apart = np.flatnonzero(~pd.DataFrame({"row": equal, "group": self.groups}).duplicated())
            X, classes, equal = X[apart], classes[apart], pd.factorize(equal[apart])[0]
        if not (copies := count_copies(X, classes, equal)):
            return
        can_group = self.groups is None and Grouping.DUPLICATES not in self.data._column_words
        where = "" if self.groups is None else " in other groups"
        remedy = "To keep equal rows together, add `groups: duplicates`." if can_group else "Take them out."
        yield LeakError(
            f"{copies:,} of the {len(self.classes):,} rows are copies of rows{where}, which is too many to "
            f"be chance, so a model would be tested on rows that it was trained on. {remedy} "
            f"{self._way_on(Leak.COPIES)}",
            groups=Grouping.DUPLICATES.value if can_group else None,
        )

    def _counters(self) -> Iterator[LeakError]:
        rows, first = np.arange(len(self.classes)), self._first_rows
        if self.data._grouping is Grouping.DUPLICATES:
            rows = first_of_each(self._equal)
            first = first[rows[rows < len(first)]]
        all_differ = ~np.any(np.diff(np.sort(first, axis=0), axis=0) == 0, axis=0)
        names = self.data.feature_names
        # Evenly spaced fractions are a grid of settings, unless the name says otherwise.
        columns = [
            self._feature(place)
            for place, differs, are_whole in zip(self._numeric, all_differ, self._are_whole, strict=True)
            if differs and (are_whole or self.data._scaled or (names and is_named_as_counter(names[place])))
        ]
        counters = [each for each in columns if counts_rows(each.values[rows], each.name)]
        if len(counters) > _MOST_COUNTERS or len(counters) == self.X.shape[1]:
            return
        for column in counters:
            option = column.option
            if column.place is not None and self.data._layout.used_features is not None:
                option = str(column.place)  # In LIBSVM's format, `ignore` takes indices.
            remedy = f"Leave it out with `ignore: [{option}]`." if option else "Take it out of X."
            yield LeakError(
                f"{column.description} only counts the rows, so it gives away whatever they were sorted by, "
                f"and says nothing of a new row. {remedy} If it is a real feature, add `allow: [counter]`.",
                ignore=option,
            )


def _column(X: Matrix, place: int) -> Array:
    return dense(X[:, [place]]).ravel()


def _share_by(column: Identifier) -> str:
    return f"`test: 0.25` with `groups: {column.option}`" if column.option else "`test: 0.25` with `groups`"
