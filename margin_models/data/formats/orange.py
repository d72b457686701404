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
    rows: int  # that this takes up


def declared(rows: list[list[str]]) -> Declared | None:
    """None for any other table."""
    names, types, flags = [*rows, [], []][:3]
    if 2 * sum(bool(_PREFIXED.fullmatch(name)) for name in names) > len(names) or any(
        re.match(r"[cmiw][CDST]#.", name) for name in names
    ):
        parts = [
            match.groups() if (match := _PREFIXED.fullmatch(name)) else ("", "", "", name) for name in names
        ]
        roles = {at: _ROLES[part[0] or part[2]] for at, part in enumerate(parts) if part[0] or part[2]}
        return Declared(
            [part[3] for part in parts], roles, [at for at, part in enumerate(parts) if part[1] == "D"], 1
        )
    words = [[word for word in cell.split() if "=" not in word] for cell in flags]
    # A discrete column may list its values in place of its type.
    typed = set(types) & (_TYPES - {""}) and all(kind in _TYPES or " " in kind for kind in types)
    flagged = any(words) and all(word in _ROLES for own in words for word in own)
    # Rows of data such as "c,d,s" and "c,m,i" are no declaration: some feature has no flag.
    flagged = flagged and sum(map(bool, words)) < len(names)
    spelt_out = bool(set(types) & {"continuous", "discrete"})
    if not (typed and (flagged or spelt_out)):
        return None
    roles = {at: _ROLES[own[0]] for at, own in enumerate(words) if own} if flagged else {}
    discrete = [at for at, kind in enumerate(types) if kind in ("d", "discrete", "nominal") or " " in kind]
    return Declared(names, roles, discrete, 2 + flagged)
