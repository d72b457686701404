"""The modules that pickles of release 0.1.0 name, and where their classes are now."""

import sys
from importlib import abc, import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "margin_models.classifier": "margin_models.results.classifier",
    "margin_models.kernels": "margin_models.problem.kernels",
    "margin_models.result": "margin_models.results.result",
    "margin_models.scaling": "margin_models.data.scaling",
    "margin_models.study.checks": "margin_models.results.check",
}


class _Redirect(abc.MetaPathFinder, abc.Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def keep_importable() -> None:
    sys.meta_path.append(_Redirect())
