"""Finding and replacing files, with errors that name them."""

import hashlib
import os
import shutil
import tempfile
import uuid
from pathlib import Path

from ..errors import InputError

PathLike = str | os.PathLike[str]


def existing_file(path: PathLike) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        cause = "this is a folder, not a file" if file.is_dir() else "no such file"
        raise InputError(f"{file}: {cause}. Check the name and the folder.")
    if not os.access(file, os.R_OK):
        raise InputError(f"{file}: no permission to read this file.")
    return file


def fingerprint(file: Path) -> str:
    """What `sha256sum` prints."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_same_file(one: Path, other: Path) -> bool:
    """Under whatever link or spelling."""
    try:
        return one.samefile(other)
    except OSError:
        return False


def writable_folder(path: PathLike) -> Path:
    """Create the folder, and prove that it takes files."""
    folder = Path(path).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write to this folder ({error.strerror}). Choose another."
        ) from None
    return folder


def write_durably(file: Path, content: bytes, like: Path) -> None:
    """With the permissions of the file `like`, if there is one."""
    with file.open("wb") as stream:
        if like.is_file():
            shutil.copymode(like, file)
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def replace_file(path: PathLike, content: str | bytes) -> None:
    """Write `content` so that a full disk or a kill leaves either the old file or the new one."""
    content = content.encode() if isinstance(content, str) else content
    target = Path(path).expanduser()
    real = Path(os.path.realpath(target))  # A link stays a link.
    draft = real.parent / f".{uuid.uuid4().hex}.part"
    try:
        if real.exists() and not real.is_file():  # A device or a pipe must not be replaced.
            real.write_bytes(content)
            return
        write_durably(draft, content, like=real)
        draft.replace(real)
    except OSError as error:
        raise InputError(
            f"{target}: cannot write this file ({error.strerror}). It is left as it was."
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
