"""Cells in single quotes, as conversions from ARFF and some databases write them."""

import re

from .text import Text


def with_double_quotes(text: Text, delimiter: str) -> Text:
    """An apostrophe is a quotation mark only where it opens a cell, and another closes that cell."""
    if b"'" not in text.content:
        return text
    edge = r" \t" if delimiter == " " else re.escape(delimiter)
    padding = "" if delimiter == " " else " *"
    in_double = r'"(?:[^"]|"")*+"'
    in_single = rf"'(?P<inside>(?:\\.|''|[^'\\\n])*+)'{padding}(?![^{edge}\n])"
    quoted_cell = re.compile(rf"(?<![^{edge}\n]){padding}(?:{in_double}|{in_single})")

    def requoted(match: re.Match[str]) -> str:
        if match["inside"] is None:
            return match[0]
        cell = re.sub(r"""[\\'](')|\\(["%\\])""", r"\1\2", match["inside"])
        return '"' + cell.replace('"', '""') + '"'

    whole = text.whole()
    changed = quoted_cell.sub(requoted, whole)
    return text if changed == whole else Text(changed.encode())
