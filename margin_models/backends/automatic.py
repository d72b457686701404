"""From a solver's name to a prepared solver, with the two that combine others: `auto` and polishing."""

from dataclasses import dataclass, replace

from ..certificate import Referee
from ..errors import InputError, UnsupportedError, canonical
from ..formulations import Model
from ..numerics.arrays import stored
from .base import Backend, Claim, Prepared, Settings
from .native import NativeSolver
from .registry import AUTO, BACKENDS, able_backends, backend_for

_FALLBACKS = ("clarabel", "ecos", "piqp", "scs")
_MOST_FALLBACKS = 2
# Past this many entries a general solver takes minutes and gigabytes, which nobody expects of a fallback.
_FALLBACK_ENTRIES = 4e6
_POLISH_ITERATIONS = 20


def prepare(model: Model, solver: str, settings: Settings) -> Prepared:
    backend = None if canonical(solver) == AUTO else backend_for(model, solver)
    if settings.options and not (backend and backend.takes_options):
        takers = ", ".join(name for name, other in BACKENDS.items() if other.takes_options)
        raise InputError(f"solver '{solver}' has no options of its own. These do: {takers}.")
    return Automatic(model, settings) if backend is None else _prepared(backend, model, settings)


def _prepared(backend: Backend, model: Model, settings: Settings) -> Prepared:
    prepared = backend.prepare(model, settings)
    if not settings.polish or model.structure is None or isinstance(prepared, NativeSolver):
        return prepared
    return Polished(prepared, NativeSolver(model.structure, settings.memory))


def automatic_order(model: Model) -> list[str]:
    """The backends that `auto` tries, in turn."""
    able = able_backends(model)
    general = [name for name in _FALLBACKS if name in able][:_MOST_FALLBACKS]
    if "native" not in able:
        return general
    entries = stored(model.data.X).size if model.kernel.name == "linear" else len(model.data.y) ** 2
    return ["native", *general] if entries <= _FALLBACK_ENTRIES else ["native"]


class Automatic(Prepared):
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, replace(settings, polish=True)
        self.order = automatic_order(model)
        if not self.order:
            raise UnsupportedError(f"No installed backend can take {model.name}.")
        self.prepared: dict[str, Prepared] = {}

    def _solver(self, name: str) -> Prepared:
        if name not in self.prepared:
            self.prepared[name] = _prepared(BACKENDS[name], self.model, self.settings)
        return self.prepared[name]

    def kernel_memory(self, budget: float) -> float:
        return self._solver(self.order[0]).kernel_memory(budget)

    def solve(self, referee: Referee) -> Claim:
        algorithms = []
        for name in self.order:
            claim = self._solver(name).solve(referee)
            algorithms.append(claim.algorithm)
            no_gap_to_close = claim.status == "optimal" and referee.has_separator and not referee.has_gap
            if referee.satisfied or no_gap_to_close or referee.out_of_budget:
                break
        fell_back = f"{self.order[0]} fell short, so auto went on to {name}. " * (len(algorithms) > 1)
        return replace(claim, algorithm=", then ".join(algorithms), note=(fell_back + claim.note).strip())


@dataclass
class Polished(Prepared):
    """A solver, followed by a few native steps from its answer."""

    solver: Prepared
    native: NativeSolver

    def solve(self, referee: Referee) -> Claim:
        claim = self.solver.solve(referee)
        if not referee.has_separator or referee.seconds_left <= 0:
            return claim
        self.native.remember(referee)
        own_limit, own_count = referee.max_iter, referee.iterations
        referee.max_iter = own_count + _POLISH_ITERATIONS
        self.native.solve(referee)
        referee.max_iter, referee.iterations = own_limit, own_count
        return replace(claim, algorithm=f"{claim.algorithm} + polish")
