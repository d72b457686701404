"""From a solver's name to a backend, with the two that combine others: `auto` and polishing."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from ..errors import InputError, UnsupportedError, canonical
from ..formulations import BuiltIn, Model
from ..numerics.arrays import stored
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from .base import Backend, Claim, Settings, Solver
from .monitor import Monitor
from .native import Native, NativeSolver
from .registry import AUTO, BACKENDS, backend_for

_FALLBACKS = ("clarabel", "ecos", "piqp", "scs")
_MOST_FALLBACKS = 2
# Past this many entries a general solver takes minutes and gigabytes, which nobody expects of a fallback.
_FALLBACK_ENTRIES = 4e6
_POLISH_ITERATIONS = 20


def choose(model: Model, solver: str, settings: Settings) -> Backend:
    backend = Automatic() if canonical(solver) == AUTO else backend_for(model, solver)
    if settings.options and not backend.takes_options:
        takers = ", ".join(name for name, other in BACKENDS.items() if other.takes_options)
        raise InputError(f"solver '{solver}' has no options of its own. These do: {takers}.")
    if isinstance(backend, Automatic) and (reason := backend.objection(model)):
        raise UnsupportedError(reason)
    return Polished(backend) if settings.polish and not isinstance(backend, Automatic) else backend


class Automatic(Backend):
    """The native solver, and then general ones until the certificate is satisfied."""

    def order(self, model: Model) -> Iterator[str]:
        def able(name: str) -> bool:
            return BACKENDS[name].installed and not BACKENDS[name].objection(model)

        if able("native"):
            yield "native"
            if (stored(model.data.X).size if model.linear else len(model.data.y) ** 2) > _FALLBACK_ENTRIES:
                return
        yield from itertools.islice(filter(able, _FALLBACKS), _MOST_FALLBACKS)

    def objection(self, model: Model) -> str | None:
        return None if any(self.order(model)) else f"No installed backend can take {model.name}."

    def prepare(self, model: Model, features: Features, settings: Settings) -> Solver:
        prepared = cache(lambda name: Polished(BACKENDS[name]).prepare(model, features, settings))

        def solve(regularisation: Regularisation, monitor: Monitor) -> Claim:
            claims = {}
            for name in self.order(model):
                claim = claims[name] = prepared(name)(regularisation, monitor)
                no_gap_to_close = (
                    claim.status == "optimal" and monitor.feasible and monitor.feasible.gap is None
                )
                if monitor.done or no_gap_to_close or monitor.budget.spent:
                    break
            fell_back = f"{next(iter(claims))} fell short, so auto went on to {name}. " * (len(claims) > 1)
            algorithm = ", then ".join(claim.algorithm for claim in claims.values())
            return replace(claim, algorithm=algorithm, note=(fell_back + claim.note).strip())

        return solve


@dataclass
class Polished(Backend):
    """A solver, followed by a few native steps from its answer."""

    backend: Backend

    def objection(self, model: Model) -> str | None:
        return self.backend.objection(model)

    def prepare(self, model: Model, features: Features, settings: Settings) -> Solver:
        solver = self.backend.prepare(model, features, settings)
        if not isinstance(model, BuiltIn) or isinstance(self.backend, Native):
            return solver

        def solve(regularisation: Regularisation, monitor: Monitor) -> Claim:
            claim, budget = solver(regularisation, monitor), monitor.budget
            if monitor.feasible is None or budget.seconds_left <= 0:
                return claim
            native = NativeSolver(model, features, settings.memory)
            native.remember(regularisation, monitor)
            own_limit, own_count = budget.max_iter, budget.iterations
            budget.max_iter = own_count + _POLISH_ITERATIONS
            native(regularisation, monitor)
            budget.max_iter, budget.iterations = own_limit, own_count
            return replace(claim, algorithm=f"{claim.algorithm} + polish")

        return solve
