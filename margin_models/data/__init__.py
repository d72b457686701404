"""Labelled data, from files as people really have them."""

from .dataset import Dataset, load, read_dataset
from .layout import Layout
from .options import DataOptions, data_options

__all__ = ["DataOptions", "Dataset", "Layout", "data_options", "load", "read_dataset"]
