"""Margin classifiers as cvxpy problems, with every answer certified from the data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that the command line answers --help without loading cvxpy.
_HOMES = {
    "data": ("Dataset", "load"),
    "errors": ("InputError", "UnsupportedError"),
    "estimators": ("LogisticClassifier", "SVMClassifier"),
    "formulations": (
        "Formulation", "Model", "custom", "hard_margin", "kernel_dual", "logistic", "max_margin",
        "representer", "separability", "soft_margin",
    ),
    "kernels": ("RBF", "Linear", "Polynomial", "Precomputed"),
    "result": ("Result",),
    "running": ("run",),
    "saved": ("load_result",),
    "solving": ("solve", "solve_path"),
    "study.checks": ("Check",),
    "study.formulation_checks": ("check_formulation",),
    "study.study": ("Study", "load_study"),
    "study.theory": ("check_theory",),
}  # fmt: skip

if TYPE_CHECKING:
    from .data import Dataset, load
    from .errors import InputError, UnsupportedError
    from .estimators import LogisticClassifier, SVMClassifier
    from .formulations import (
        Formulation,
        Model,
        custom,
        hard_margin,
        kernel_dual,
        logistic,
        max_margin,
        representer,
        separability,
        soft_margin,
    )
    from .kernels import RBF, Linear, Polynomial, Precomputed
    from .result import Result
    from .running import run
    from .saved import load_result
    from .solving import solve, solve_path
    from .study.checks import Check
    from .study.formulation_checks import check_formulation
    from .study.study import Study, load_study
    from .study.theory import check_theory
else:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "RBF", "Check", "Dataset", "Formulation", "InputError", "Linear", "LogisticClassifier", "Model",
    "Polynomial", "Precomputed", "Result", "SVMClassifier", "Study", "UnsupportedError", "check_formulation",
    "check_theory", "custom", "hard_margin", "kernel_dual", "load", "load_result", "load_study", "logistic",
    "max_margin", "representer", "run", "separability", "soft_margin", "solve", "solve_path",
]  # fmt: skip
