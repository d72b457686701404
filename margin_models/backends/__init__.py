"""The backends, by name."""

from ..errors import UnsupportedError, look_up
from ..formulations import Model
from .base import Backend, Claim, Prepared, Settings
from .cvxpy_solvers import SOLVERS
from .native import Native

BACKENDS: dict[str, Backend] = {backend.name: backend for backend in (Native(), *SOLVERS)}

__all__ = ["BACKENDS", "Backend", "Claim", "Prepared", "Settings", "backend_for"]


def backend_for(model: Model, name: str) -> Backend:
    backend = look_up("solver", name, BACKENDS)
    reason = backend.objection(model)
    if not backend.installed:
        target = f'".[{backend.extra}]"' if backend.extra else backend.module
        reason = f"{backend.name} is not installed: `pip install {target}` adds it."
    if reason is None:
        return backend
    able = [name for name, other in BACKENDS.items() if other.installed and not other.objection(model)]
    raise UnsupportedError(f"{reason} Use {', '.join(able)}." if able else reason)
