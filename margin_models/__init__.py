"""Margin classifiers as cvxpy problems, with every answer certified from the data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names are imported on first use, so that the command line answers --help without loading cvxpy.
_HOMES = {
    "data": ("Dataset", "load"),
    "errors": ("InputError", "UnsupportedError"),
    "estimators": ("LogisticClassifier", "SVMClassifier"),
    "formulations": (
        "Formulation", "Model", "custom", "hard_margin", "kernel_dual", "logistic", "max_margin", "representer",
        "separability", "soft_margin",
    ),
    "kernels": ("RBF", "Linear", "Polynomial", "Precomputed"),
    "result": ("Result",),
    "saved": ("load_result",),
    "solving": ("solve", "solve_path"),
}  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
