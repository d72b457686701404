"""A user's own modules, which may have been edited since this process imported them."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType

_FIXED_FOLDERS = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(sysconfig.get_path('stdlib'))}{os.sep}")
_SCRIPTS = ("__main__", "__mp_main__")
_appended: set[str] = set()  # the folders that we have added to sys.path


def is_users_file(file: str) -> bool:
    """Whether a module is of the kind that is edited, and not installed. Thousands are asked about."""
    installed = any(f"{os.sep}{folder}{os.sep}" in file for folder in ("site-packages", "dist-packages"))
    return not (installed or file.startswith(_FIXED_FOLDERS))


def users_modules() -> dict[str, ModuleType]:
    """Those that are loaded. A package with a compiled part is left out, since it cannot be loaded twice."""
    found = {}
    left_out = set(_SCRIPTS)
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if isinstance(file, str) and is_users_file(file):
            found[name] = module
            if not file.endswith(".py"):
                left_out.add(name.partition(".")[0])
    return {name: module for name, module in found.items() if name.partition(".")[0] not in left_out}


def forget_users_modules() -> dict[str, ModuleType]:
    """Have each executed again at its next import, and return them."""
    forgotten = users_modules()
    packages = {name.rpartition(".")[0] for name in forgotten}
    for name, module in list(sys.modules.items()):
        # A folder without an __init__.py has no file, but holds its modules as attributes.
        is_above = any(f"{package}.".startswith(f"{name}.") for package in packages)
        if is_above and getattr(module, "__file__", None) is None:
            forgotten[name] = module
    for name, module in forgotten.items():
        sys.modules.pop(name, None)
        _drop_outdated_bytecode(module)
    invalidate_caches()
    return forgotten


def _drop_outdated_bytecode(module: ModuleType) -> None:
    """Python takes it for current after an edit within the same second."""
    with suppress(OSError, KeyError, TypeError):
        bytecode = Path(vars(module)["__cached__"])
        if Path(vars(module)["__file__"]).stat().st_mtime_ns >= bytecode.stat().st_mtime_ns:
            bytecode.unlink()


@contextmanager
def importing_afresh() -> Iterator[None]:
    """Within this, a user's modules are executed again. Afterwards the caller has back those that it had."""
    set_aside = forget_users_modules()
    wrote_none = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_none
        sys.modules.update(set_aside)


def search_last(folder: str) -> None:
    """For what is imported later: in a function's body, or in a worker."""
    if folder not in sys.path:
        sys.path.append(folder)
        _appended.add(folder)


def search_only(folders: Iterable[str]) -> None:
    """In place of an earlier study's folders, which may have modules of the same names."""
    sys.path[:] = [folder for folder in sys.path if folder not in _appended]
    _appended.clear()
    for folder in folders:
        search_last(folder)
