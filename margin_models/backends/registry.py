"""The backends, by name."""

from ..errors import UnsupportedError, look_up
from ..formulations import Model
from .base import Backend
from .cvxpy_solvers import SOLVERS
from .native import Native
from .peers import Liblinear, Libsvm, Sklearn
from .textbook import Coordinate, Subgradient

AUTO = "auto"
BACKENDS: dict[str, Backend] = {
    backend.name: backend
    for backend in (Native(), *SOLVERS, Libsvm(), Liblinear(), Sklearn(), Subgradient(), Coordinate())
}


def able_backends(model: Model) -> list[str]:
    return [name for name, backend in BACKENDS.items() if backend.installed and not backend.objection(model)]


def backend_for(model: Model, name: str) -> Backend:
    backend = look_up("solver", name, {AUTO: BACKENDS["native"]} | BACKENDS)
    reason = backend.objection(model)
    if reason is None and not backend.installed:
        reason = f"{backend.name} is not installed: `pip install {backend.module}` adds it."
    if reason is None:
        return backend
    able = able_backends(model)
    raise UnsupportedError(f"{reason} Use {', '.join(able)}." if able else reason)
