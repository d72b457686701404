"""Rows and frames as CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..study.record import LIKE_A_FORMULA
from ..study.rows import as_pairs


def as_csv(rows: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list):
            value = json.dumps(value)
        elif isinstance(value, dict):
            value = as_pairs(value)
        if isinstance(value, str) and re.match(LIKE_A_FORMULA, value):
            return f"'{value}"
        return value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(fields)
    writer.writerows([cell(row[name]) for name in fields] for row in rows)
    return text.getvalue()


def records_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def frame_as_csv(frame: pd.DataFrame) -> str:
    return as_csv(records_of(frame), list(frame))
