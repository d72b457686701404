"""A study and its problem file without the absolute paths of the machine on which it ran."""

import hashlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.tokens import ScalarToken

from ..study.config.inputs import Inputs
from ..study.record import StudyRecord
from ..study.rows import Row
from ..utils.locations import masked_path, masked_text

_PROBLEM = "reproduce/problem.yaml"
_SCHEMA_LINE = re.compile(r"^# yaml-language-server: \$schema=file:.*\n", re.MULTILINE)


def masked_sources(sources: dict[str, bytes], inputs: Inputs) -> dict[str, bytes]:
    """In the problem file, the paths of data and code, and those in comments. Any other is a setting."""
    text = _SCHEMA_LINE.sub("", sources[_PROBLEM].decode())
    pieces = []
    end = 0
    for token in YAML(typ="safe", pure=True).scan(text):
        if isinstance(token, ScalarToken):
            scalar = text[token.start_mark.index : token.end_mark.index]
            if (value := _masked_inputs(token.value, inputs)) != token.value:
                scalar = json.dumps(value, ensure_ascii=False) + scalar[len(scalar.rstrip()) :]
            pieces += [masked_text(text[end : token.start_mark.index]), scalar]
            end = token.end_mark.index
    return sources | {_PROBLEM: "".join([*pieces, masked_text(text[end:])]).encode()}


def masked_study(study: StudyRecord, inputs: Inputs, folder: Path, sources: dict[str, bytes]) -> StudyRecord:
    """`sources` are the masked ones."""
    copies = study.about["copies"]
    copies = copies | {
        "sha256": {place: hashlib.sha256(content).hexdigest() for place, content in sources.items()},
        "data": {
            written: way
            for written, way in copies["data"].items()
            if _is_near(inputs.data_files[written].resolve(), folder.resolve())
        },
    }
    rows = [Row(row | {"message": row.message and masked_text(row.message)}) for row in study.rows]
    about = _masked_inputs(study.about | {"copies": copies}, inputs)
    return replace(study, about=about, rows=rows, warnings=list(map(masked_text, study.warnings)))


def _is_near(file: Path, folder: Path) -> bool:
    """If not, the way from the one to the other spells out the whole path, or the user's name."""
    shared = Path(os.path.commonpath([file, folder]))
    home = Path(os.path.expanduser("~")).resolve()
    return shared != shared.parent and not (file.is_relative_to(home) and shared in home.parents)


def _masked_inputs(value: Any, inputs: Inputs) -> Any:
    if isinstance(value, dict):
        return {_masked_inputs(key, inputs): _masked_inputs(entry, inputs) for key, entry in value.items()}
    if isinstance(value, list):
        return [_masked_inputs(entry, inputs) for entry in value]
    if isinstance(value, str) and os.path.isabs(value):
        names_code = value in inputs.code_files or value.rpartition(":")[0] in inputs.code_files
        if names_code or str(Path(value)) in inputs.data_files:
            return masked_path(value)
    return value
