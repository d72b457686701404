"""`auto` gives a formula that is a built-in model in other units to that model's solver and certificate."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..certificate.assessment import Assessment, Candidate, Solution
from ..formulations import BuiltIn
from ..formulations.custom.custom_model import Custom
from ..formulations.known_form import KnownForm, KnownForms
from ..problem.features import Features
from ..problem.kernel_features import HeldKernel
from ..problem.regularisation import Regularisation
from ..solvers import Claim, Settings
from ..solvers.backend import Solver
from ..solvers.monitor import Monitor, OutOfBudget
from ..solvers.native.native_solver import NativeSolver
from .zero_weights import zero_weights_of


class OfTheKnownForm(Assessment):
    """In the formula's units. Whether the optimum has w = 0 has been looked into."""


@dataclass(eq=False)
class NativeFirst:
    """A formula's solver along a path. What the native one cannot take or finish goes to `general`."""

    model: Custom
    features: Features
    settings: Settings
    general: Solver
    native: NativeSolver | None = None

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        with monitor.budget.building():
            form = self._forms.at(regularisation.lam)
        if form is None:
            return self.general(regularisation, monitor)
        first = self._solve_natively(form, monitor)
        if monitor.done or first.limit or monitor.budget.spent:
            return first
        then = self.general(regularisation, monitor)
        note = f"Since native fell short, auto went on to the formula as written. {then.note}".strip()
        return replace(then, algorithm=f"{first.algorithm}, then {then.algorithm}", note=note)

    @cached_property
    def _forms(self) -> KnownForms:
        return KnownForms(self.model)

    def _solve_natively(self, form: KnownForm, monitor: Monitor) -> Claim:
        built_in = form.model
        regularisation = built_in.regularisation
        budget = monitor.budget
        with budget.building():
            native = self._solver_of(built_in)
        certifier = built_in.certifier(native.features, regularisation)
        certifier.abs_tol = monitor.certifier.abs_tol / form.unit
        inner = Monitor(certifier, monitor.tol, budget, monitor.tracing, regularisation.lam)
        claim = native(regularisation, inner)
        with suppress(OutOfBudget), budget.checking():
            zero_weights_of(built_in, native.features).put_in_place(regularisation, inner)
        monitor.trace += [point._replace(best=_rescaled(point.best, form)) for point in inner.trace]
        if (best := inner.feasible) is not None:
            monitor.best = replace(_rescaled(best, form), solution=self._solution(best))
        return claim

    def _solver_of(self, built_in: BuiltIn) -> NativeSolver:
        """One for the whole path, so that each solve starts from the one before."""
        if self.native is None:
            features = self.features
            if not built_in.linear:  # The matrix is at hand, since the formula was written on its factor.
                K = self.model.kernel_and_factor[0]
                features = HeldKernel(K, built_in.kernel_features().operator, built_in.defect)
            self.native = NativeSolver(built_in, features, self.settings)
        self.native.model = built_in
        return self.native

    def _solution(self, best: Assessment) -> Solution:
        scorer = self.model.classifier_reading.scorer
        assert scorer is not None
        values = {scorer.w.id: self.model.parametrisation.variable(best.u).copy()}
        return Solution(values | {b.id: np.array(best.b) for b in scorer.b.variables()}, duals=())


def _rescaled(best: Assessment, form: KnownForm) -> OfTheKnownForm:
    """It has only what the conic proof would give, so that a result does not depend on the way to it."""
    unit = form.unit * (form.model.regularisation.lam if best.per_lambda else 1.0)
    upper = unit * best.upper * (1 + form.doubt)
    lower = None if best.lower is None else unit * (best.lower - form.doubt * abs(best.lower))
    return OfTheKnownForm(
        Candidate(best.u, best.b),
        best.u,
        best.b,
        best.norm,
        upper,
        lower,
        find_allowance=lambda: unit * best.allowance + 4 * form.doubt * upper,
        is_nonnegative=True,
    )
