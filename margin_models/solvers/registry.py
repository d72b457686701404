"""The backends, by name."""

from ..errors import InputError, UnsupportedError, canonical, suggestion
from ..formulations import Model, SingleModel
from ..formulations.binary_reduction import first_part
from ..formulations.plain_problem import PlainProblem, Solvable
from .backend import Backend, General
from .cvxpy import SOLVERS, other_solvers
from .native.native_solver import Native
from .sklearn import Liblinear, Libsvm, Sklearn
from .textbook import Coordinate, Subgradient

AUTO = "auto"
BACKENDS: dict[str, Backend] = {
    backend.name: backend
    for backend in (Native(), *SOLVERS, Libsvm(), Liblinear(), Sklearn(), Subgradient(), Coordinate())
}


def backend_named(name: object) -> Backend:
    key = canonical(name)
    if key in BACKENDS:
        return BACKENDS[key]
    others = other_solvers()
    if key in others:
        return others[key]
    known = [AUTO, *BACKENDS, *(other for other, backend in others.items() if backend.installed)]
    raise InputError(f"unknown solver '{name}'. {suggestion(name, known)}")


def objection_of(backend: Backend, model: Solvable) -> str | None:
    if isinstance(model, SingleModel):
        return backend.objection(model)
    if isinstance(backend, General):
        return backend.objection(model)
    return f"{backend.name} trains classifiers, so it does not take a plain cvxpy problem."


def able_backends(model: Model | PlainProblem) -> list[str]:
    part = model if isinstance(model, PlainProblem) else first_part(model)
    return [
        name for name, backend in BACKENDS.items() if backend.installed and not objection_of(backend, part)
    ]


def require_able(backend: Backend, model: Solvable) -> None:
    reason = objection_of(backend, model)
    if reason is None and not backend.installed:
        advice = f": `pip install {backend.module}` adds it" if backend.module else ""
        reason = f"{backend.name} is not installed{advice}."
    if reason is not None:
        able = able_backends(model)
        raise UnsupportedError(f"{reason} Use {', '.join(able)}." if able else reason)
