"""Labelled data, from files as people really have them."""

from .dataset import Dataset, NewRows, load, read_dataset, read_new_rows
from .layout import Layout
from .options import DataOptions, data_options

__all__ = [
    "DataOptions",
    "Dataset",
    "Layout",
    "NewRows",
    "data_options",
    "load",
    "read_dataset",
    "read_new_rows",
]
