"""Labelled data, from files as people really have them."""

from .dataset import Dataset
from .layout import Layout
from .loading import load, read_dataset
from .options import DataOptions, data_options

__all__ = ["DataOptions", "Dataset", "Layout", "data_options", "load", "read_dataset"]
