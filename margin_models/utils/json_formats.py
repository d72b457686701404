"""The JSON files that users keep. Each names its kind and format version, and carries a checksum."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from ..errors import InputError
from .files import PathLike, existing_file, replace_file


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=repr).encode()).hexdigest()


@dataclass(frozen=True)
class Format:
    kind: str
    version: int
    remedy: str
    indent: int | None = None

    def encoded(self, content: dict[str, Any]) -> bytes:
        head = {"format": f"margin_models {self.kind}", "format_version": self.version}
        document = head | content | {"sha256": digest(content)}
        return f"{json.dumps(document, indent=self.indent)}\n".encode()

    def write(self, path: PathLike, content: dict[str, Any]) -> None:
        replace_file(path, self.encoded(content))

    def require_replaceable(self, path: PathLike) -> None:
        """Whoever names a file of this kind means to replace it. Any other was named by mistake."""
        file = Path(path).expanduser()
        if file.is_dir():
            raise InputError(f"{file}: this is a folder. Save the {self.kind} under another name.")
        if file.is_file():
            with existing_file(file).open("rb") as stream:
                head = stream.read(100)
            if head and not re.match(rf'\s*{{\s*"format":\s*"margin_models {self.kind}"'.encode(), head):
                raise InputError(
                    f"{file}: this is not a {self.kind} file, so it is left as it is. "
                    f"Save the {self.kind} under another name."
                )

    def require_readable(self, source: object, version: int) -> None:
        if version > self.version:
            raise InputError(
                f"{source}: this {self.kind} file has format version {version}, which is newer than the "
                f"{self.version} that this release reads. Upgrade margin-models."
            )

    @contextmanager
    def read(self, path: PathLike) -> Iterator[dict[str, Any]]:
        """The content. If the caller cannot make sense of it, that is reported as damage too."""
        file = existing_file(path)
        try:
            content = json.loads(file.read_bytes())
            if content.pop("format") != f"margin_models {self.kind}":
                raise ValueError("another kind of file")
            version = content.pop("format_version")
            self.require_readable(file, version)
            if content.pop("sha256") != digest(content):
                raise ValueError("wrong checksum")
            yield content
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f"{file}: this is damaged, or is not a {self.kind} file. {self.remedy}"
            ) from None


_AS_LIST = PlainSerializer(np.ndarray.tolist, when_used="json")
Floats = Annotated[NDArray[Any], PlainValidator(lambda values: np.asarray(values, float)), _AS_LIST]
Integers = Annotated[NDArray[Any], PlainValidator(lambda values: np.asarray(values, int)), _AS_LIST]
