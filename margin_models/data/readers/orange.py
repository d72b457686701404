"""What Orange's tables say of their columns: in two rows below the names, or in a prefix of each name."""

import re
from typing import NamedTuple

_TYPES = {
    "c",
    "continuous",
    "d",
    "discrete",
    "s",
    "string",
    "text",
    "t",
    "time",
    "n",
    "numeric",
    "nominal",
    "",
}
_ROLES = {
    "c": "label", "class": "label", "m": "ignore", "meta": "ignore", "i": "ignore", "ignore": "ignore",
    "w": "weights", "weight": "weights",
}  # fmt: skip
_PREFIXED = re.compile(r"(?=[^#])([cmiw]?)([CDST]?)([cmiw]?)#(.*)")


class Declared(NamedTuple):
    names: list[str]
    roles: dict[int, str]
    discrete: list[int]
    rows: int  # how many rows of the file the declaration takes up


def declared(rows: list[list[str]]) -> Declared | None:
    """None for any other table."""
    names, types, flags = [*rows, [], []][:3]
    if _has_prefixes(names):
        return _declared_by_prefixes(names)
    return _declared_by_rows(names, types, flags)


def _has_prefixes(names: list[str]) -> bool:
    most_have_one = 2 * sum(bool(_PREFIXED.fullmatch(name)) for name in names) > len(names)
    return most_have_one or any(re.match(r"[cmiw][CDST]#.", name) for name in names)


def _declared_by_prefixes(headings: list[str]) -> Declared:
    names = []
    roles = {}
    discrete = []
    for at, heading in enumerate(headings):
        match = _PREFIXED.fullmatch(heading)
        if match is None:
            names.append(heading)
            continue
        flag_before, kind, flag_after, name = match.groups()
        names.append(name)
        if flag := flag_before or flag_after:
            roles[at] = _ROLES[flag]
        if kind == "D":
            discrete.append(at)
    return Declared(names, roles, discrete, rows=1)


def _declared_by_rows(names: list[str], types: list[str], flags: list[str]) -> Declared | None:
    words = [[word for word in cell.split() if "=" not in word] for cell in flags]
    # A discrete column may list its values in place of its type.
    typed = set(types) & (_TYPES - {""}) and all(kind in _TYPES or " " in kind for kind in types)
    flagged = any(words) and all(word in _ROLES for cell_words in words for word in cell_words)
    # Rows of data such as "c,d,s" and "c,m,i" are no declaration: some feature has no flag.
    flagged = flagged and sum(map(bool, words)) < len(names)
    spelt_out = bool(set(types) & {"continuous", "discrete"})
    if not (typed and (flagged or spelt_out)):
        return None
    roles = (
        {at: _ROLES[cell_words[0]] for at, cell_words in enumerate(words) if cell_words} if flagged else {}
    )
    discrete = [at for at, kind in enumerate(types) if kind in ("d", "discrete", "nominal") or " " in kind]
    return Declared(names, roles, discrete, rows=3 if flagged else 2)
