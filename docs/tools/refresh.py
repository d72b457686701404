"""Draws the manual's pictures again, and rewrites each shown output that is no longer right.

Usage: python docs/tools/refresh.py [PAGE ...]
"""

import re
import sys
import tempfile
from pathlib import Path

from examples import PAGES, Output, Picture, follow


def refresh(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        shown = follow(page, Path(folder))
    for item in reversed(shown):  # From the end, so that the earlier positions stay right.
        if isinstance(item, Picture):
            item.path.write_text(smaller(item.content.decode()), encoding="utf-8")
        elif not item.agrees:
            text = with_what_was_printed(text, item)
    page.write_text(text, encoding="utf-8")


def smaller(svg: str) -> str:
    """Positions are in points, so a hundredth of one cannot be seen."""

    def rounded(attribute: re.Match[str]) -> str:
        return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(attribute[0].split()))

    return re.sub(r'(?<= )[dxy]="[^"]*"', rounded, svg)


def with_what_was_printed(text: str, output: Output) -> str:
    lines = [line.rstrip() + "\n" for line in output.printed.splitlines()]
    return text[: output.start] + "".join(lines) + text[output.start + len(output.shown) :]


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        print(page.name)
        refresh(page)
