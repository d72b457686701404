"""What MkDocs needs to make a site of pages that are written to be read in the repository."""

import json
import os
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

DOCS = Path(__file__).parents[1]
ROOT = DOCS.parent
README = ROOT / "README.md"

_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#) ])")
_SECTION = re.compile(r"^(?=## )", re.MULTILINE)
_LISTED_NAME = re.compile(r"^\| \[`(\w+)`\]\(\S+\)", re.MULTILINE)
# These classes have members that only the package uses, or inherit some that users need.
_OPTIONS = {
    "Model": {"members": ["problem", "variables", "subject_to"]},
    **{name: {"members": False} for name in ("Linear", "RBF", "Polynomial", "Precomputed")},
    "Study": {"inherited_members": True},
    **{f"{kind}Classifier": {"inherited_members": True} for kind in ("SVM", "Logistic", "Custom")},
}


def on_config(config: MkDocsConfig) -> None:
    """A `math` block becomes MathML, which a browser draws with no script and no network."""

    def as_mathml(source: str, *_: Any, **__: Any) -> str:
        return f'<div class="formula">{convert(source, display="block")}</div>'

    fence = {"name": "math", "class": "formula", "format": as_mathml}
    config.mdx_configs["pymdownx.superfences"] = {"custom_fences": [fence]}


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the README as the home page, and a page for each file outside docs/ that a page links to."""
    sources = {DOCS / file.src_uri: file for file in files.documentation_pages()}
    sources[README] = File.generated(config, "index.md", content=README.read_text(encoding="utf-8"))
    files.append(sources[README])

    outside = set()
    for source, file in sources.items():
        text = _with_docstrings(file.content_string) if source.name == "api.md" else file.content_string
        outside |= {(source.parent / link).resolve() for link in _LINK.findall(text)}
        file.content_string = _relinked(text, source)
    for path in sorted(outside):
        if path.exists() and path != README and not path.is_relative_to(DOCS):
            address = _place(path).relative_to(DOCS).as_posix()
            files.append(File.generated(config, address, content=_listing(path)))


def _with_docstrings(text: str) -> str:
    """Each section of the API page is followed by the docstrings of the names in its table."""
    sections = []
    for section in _SECTION.split(text):
        names = _LISTED_NAME.findall(section)
        sections.append(_LISTED_NAME.sub(r"| [`\1`](#margin_models.\1)", section))
        sections += [_directive(name) for name in names]
    return "".join(sections)


def _directive(name: str) -> str:
    options = json.dumps({"options": _OPTIONS.get(name, {})})
    return f"\n::: margin_models.{name}\n    {options}\n\n"


def _place(path: Path) -> Path:
    """Where the site has a file of the repository."""
    if path.is_relative_to(DOCS):
        return path
    if path == README:
        return DOCS / "index.md"
    return DOCS / "files" / f"{path.relative_to(ROOT)}.md"


def _relinked(text: str, source: Path) -> str:
    def on_the_site(link: re.Match[str]) -> str:
        target = _place((source.parent / link[0]).resolve())
        return Path(os.path.relpath(target, _place(source).parent)).as_posix()

    return _LINK.sub(on_the_site, text)


def _listing(path: Path) -> str:
    """A file, or the files of a folder, as a page."""
    parts = [f"# {path.relative_to(ROOT).as_posix()}"]
    for file in sorted(path.glob("*.*")) if path.is_dir() else [path]:
        if path.is_dir():
            parts.append(f"## {file.name}")
        parts.append(f"````{file.suffix.lstrip('.')}\n{file.read_text(encoding='utf-8')}````")
    return "\n\n".join(parts)
