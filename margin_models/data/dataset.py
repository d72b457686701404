"""A training set, with its test rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array, Matrix, stored
from ..migrations import upgraded_when_unpickled
from ..problem.labels import places_of
from ..problem.training_set import columns_at
from .layout import Label, Layout, described_classes
from .options import Grouping
from .perturbation import Perturbation
from .preparation import Preparation
from .tables import classes
from .tables.identifiers import Identifier


@upgraded_when_unpickled
@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Labelled rows, as `load` returns them. Printing one says what was read.

    A factory takes a Dataset in place of X and y, and then also uses its `positive` and `weights`. A copy of
    its y may not remember which label is positive.

    Attributes
    ----------
    name : str
        What tables call this data.
    X : ndarray or sparse matrix
        The training rows.
    y : ndarray
        Their labels, as the file spells them.
    X_test, y_test : ndarray, sparse matrix or None
        The test rows and their labels, if the option `test` was given.
    weights : ndarray or None
        The weight of each row of X.
    groups : ndarray or None
        A number for each row of X. Rows with the same number stay together in a fold.
    columns, columns_test : dict
        What the option `columns` set aside, with an entry for each row of X and of X_test.
    notes : tuple of str
        Whatever was assumed or left out in reading.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(builtin="wine", classes=[0, 1], test=0.2)
    >>> data.X.shape, data.X_test.shape, data.feature_names[0]
    ((104, 13), (26, 13), 'alcohol')
    """

    name: str
    X: Matrix
    y: Array
    X_test: Matrix | None = None
    y_test: Array | None = None
    notes: tuple[str, ...] = ()
    weights: Array | None = field(default=None, kw_only=True)  # of each row of X
    groups: Array | None = field(default=None, kw_only=True)  # a number for each row of X
    columns: dict[str, Array] = field(default_factory=dict, kw_only=True)
    columns_test: dict[str, Array] = field(default_factory=dict, kw_only=True)
    _layout: Layout = field(kw_only=True)
    _label_column: str = field(kw_only=True)
    _imputation: str | None = field(default=None, kw_only=True)  # how the NaN in X are yet to be filled
    _imputed: str | None = field(default=None, kw_only=True)  # how `load` filled them, if there were any
    _dropped: int = field(default=0, kw_only=True)  # rows that had a missing cell
    _scaled: bool = field(default=False, kw_only=True)  # by `load`
    _preparation: Preparation | None = field(default=None, kw_only=True)  # what `load` did to the rows
    _test_weights: Array | None = field(default=None, kw_only=True)
    _test_groups: Array | None = field(default=None, kw_only=True)
    _grouping: Grouping | None = field(default=None, kw_only=True)  # what `groups` said, if it was a word
    _column_words: frozenset[Grouping] = field(default=frozenset(), kw_only=True)  # those that it cannot say
    _allowed: frozenset[str] = field(default=frozenset(), kw_only=True)  # the leaks that the user means
    _positive_is_stated: bool = field(default=False, kw_only=True)
    _identifiers: tuple[Identifier, ...] = field(default=(), kw_only=True)  # with the rows as they stood
    # Where each row stood before any were held out. None while all are in their places.
    _numbers: Array | None = field(default=None, kw_only=True)
    _test_numbers: Array | None = field(default=None, kw_only=True)
    # If the source was square, and so may be a kernel matrix: the column of X that stands for each row.
    _own_columns: Array | None = field(default=None, kw_only=True)
    # The rows without their noise, and the noise, which each outer fold puts on its own training rows.
    _origin: tuple["Dataset", Perturbation] | None = field(default=None, kw_only=True)

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        """The name of each column of X, or None if the source has no names."""
        return self._layout.feature_names

    @property
    def positive(self) -> Any:
        """The label that counts as +1; None where there are more than two."""
        return self._labels[1] if len(self._labels) == 2 else None

    @property
    def _labels(self) -> list[Label]:
        return [side.label for side in self._layout.sides]

    @property
    def _has_gaps(self) -> bool:
        return any(np.isnan(stored(X)).any() for X in (self.X, self.X_test) if X is not None)

    def _places(self, y: Array) -> Array:
        """Of each label among the classes. Of two, 1 is the positive."""
        return places_of(y, self._labels)

    @cached_property
    def _test_places(self) -> Array:
        assert self.y_test is not None
        return self._places(self.y_test)

    @property
    def _kernel_columns(self) -> Array | None:
        """If X holds rows of a kernel matrix, the column of each training row. None if it cannot."""
        n, width = self.X.shape
        return np.arange(n) if self._own_columns is None and n == width else self._own_columns

    def _divided(self, train: Array, test: Array) -> "Dataset":
        """Some rows to train on, and others to test on."""
        held_out = self._at(test)
        return replace(
            self._at(train),
            X_test=held_out.X,
            y_test=held_out.y,
            columns_test=held_out.columns,
            _test_weights=held_out.weights,
            _test_groups=held_out.groups,
            _test_numbers=held_out._numbers,
        )

    def _at(self, rows: Array) -> "Dataset":
        """With only these training rows."""
        own_columns = self._kernel_columns
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            columns=columns_at(self.columns, rows),
            _numbers=rows if self._numbers is None else self._numbers[rows],
            _own_columns=None if own_columns is None else own_columns[rows],
            _origin=None,
        )

    def _with_features(self, change: Callable[[Matrix], Matrix], **fields: Any) -> "Dataset":
        """With the same change to every row, wherever it is held."""
        X_test = None if self.X_test is None else change(self.X_test)
        changed = replace(self, X=change(self.X), X_test=X_test, **fields)
        if self._origin is None:
            return changed
        clean, perturbation = self._origin
        return replace(changed, _origin=(clean._with_features(change, **fields), perturbation))

    @property
    def _clean(self) -> "Dataset":
        return self if self._origin is None else self._origin[0]

    def _perturbed(self, perturbation: Perturbation) -> "Dataset":
        if not perturbation.changes_anything:
            return self
        try:
            sample = self._at(perturbation.sample(self._places(self.y))) if perturbation.train_size else self
            X, X_test = perturbation.blurred(sample.X, sample.X_test, self._layout.encoded_columns)
        except InputError as error:
            raise InputError(f"{self.name}: {str(error).rstrip('.')}.") from None
        places = perturbation.relabelled(self._places(sample.y), len(self._labels))
        if len(np.unique(places)) < len(self._labels):
            raise InputError(f"{self.name}: with this train_size and label_noise, a class has no row left.")
        y = classes.as_labels(places, self._layout)
        return replace(sample, X=X, y=y, X_test=X_test, _origin=(self, perturbation))

    def __repr__(self) -> str:
        n, d = self.X.shape
        test = "" if self.y_test is None else f"; {len(self.y_test):,} test rows"
        counts = np.bincount(self._places(self.y), minlength=len(self._labels))
        classes = described_classes(self._labels, counts)
        return f"{self.name}: {n:,} rows, {d:,} features; label: {self._label_column}; {classes}{test}"
