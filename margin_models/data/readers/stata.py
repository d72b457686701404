"""Stata's .dta files. Its missing codes, . and .a to .z, are gaps."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...utils.library_warnings import recorded_warnings
from ..tables.file_rows import Table
from .library_errors import reading

# Before Stata 13, a file starts with its format's number, its byte order and a 1.
STATA_START = re.compile(rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01")


def read_stata(file: Path) -> Table:
    with reading(file, "Stata's format"), recorded_warnings():  # pandas warns of text in Latin-1.
        try:
            frame = pd.read_stata(file)
        except ValueError:
            frame = pd.read_stata(file, convert_categoricals=False)
            frame = frame.apply(lambda codes: _labelled(file, codes))
    levels = {}
    for column, name in enumerate(frame):
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            values = tuple(frame[name].cat.categories)
            if all(isinstance(value, str) for value in values):
                levels[column] = values
            else:  # A measurement, with a label for a code such as 99.
                frame[name] = frame[name].astype(object)
    table = replace(Table.of_frame(str(file), frame), levels=levels)
    if frame.columns[0] != "index" or not frame["index"].is_unique or frame["index"].dtype.kind != "i":
        return table
    note = "the column 'index', in which pandas numbers the rows, is left out"
    return replace(table, roles={0: "ignore"}, notes=(note,))


def _labelled(file: Path, codes: pd.Series) -> pd.Series:
    """pandas refuses a column in which two codes have one label. Its codes are then its categories."""
    try:
        return pd.read_stata(file, columns=[codes.name])[codes.name]
    except ValueError:
        return codes.map("{:g}".format, na_action="ignore").astype("category")
