"""What YAML does to a formula that its writer did not mean. Only the file's own lines can show it."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import nodes

from ...errors import canonical

LIKE_MATHEMATICS = re.compile(r"\w[(\[]|[<>=]=|\b(margins|scores|m..imi[sz]e|subject.to)\b")
QUOTING_ADVICE = "Put a formula in quotes if it is inside [ ] or { }, starts with a sign, or has ': ' or '#'."
_CUTS = {
    ",": "split this formula at the comma",
    ":": "split this formula at the colon",
    "#": "took the rest for a comment",
}
_BRACKETS_OR_COMMENT = re.compile(r"\([^()]*\)|\[[^][]*\]|#.*")


def misread_formulas(text: str, root: Any) -> Iterator[tuple[int, str]]:
    """The line of each, and what to tell its writer."""
    for key, node in _formula_scalars(root):
        if message := _cut(text, node) or _not_a_list(text, key, node):
            yield node.start_mark.line + 1, message


def _formula_scalars(node: Any, key: Any = None, in_formulation: bool = False) -> Iterator[tuple[Any, Any]]:
    """Each scalar under a key `formulation`, after the key whose value it is, if any."""
    if isinstance(node, nodes.SequenceNode):
        for item in node.value:
            yield from _formula_scalars(item, None, in_formulation)
    elif isinstance(node, nodes.MappingNode):
        for name, value in node.value:
            yield from _formula_scalars(name, None, in_formulation)
            yield from _formula_scalars(value, name, in_formulation or canonical(name.value) == "formulation")
    elif in_formulation:
        yield key, node


def _cut(text: str, node: Any) -> str | None:
    """It ends, with a bracket still open, at a sign that means something to YAML."""
    is_open = sum(map(node.value.count, "([")) > sum(map(node.value.count, ")]"))
    if is_open and node.style is None and (cut := _CUTS.get(text[node.end_mark.index :].lstrip(" ")[:1])):
        return f"YAML {cut}, after `{node.value}`. Put the formula in quotes."
    return None


def _not_a_list(text: str, key: Any, node: Any) -> str | None:
    """A dash without its space is a minus, and lines without dashes are joined. Both may still parse."""
    written = text[node.start_mark.index : node.end_mark.index]
    lines = _BRACKETS_OR_COMMENT.sub("", written).splitlines()
    if sum(bool(re.search(r"\S\s*[<>=]=", line)) for line in lines) > 1:
        return f"YAML joined several constraints into `{node.value.strip()}`. Start each with `- `."
    opens_a_line = key is not None and node.start_mark.line > key.start_mark.line
    if opens_a_line and canonical(key.value) == "subject_to" and written.startswith("-"):
        return (
            f"the dash in `{node.value}` may begin a list, or be a minus. "
            f"Write `- {node.value[1:]}` or `- {node.value}`."
        )
    return None
