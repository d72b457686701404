"""Points for the conic certificate to test, from our own interior-point method. Nothing here is a proof."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..results.solver_status import SolverStatus
from ..utils.long_steps import each_within_limits, within_limits
from .program import Proposal, StandardForm

if TYPE_CHECKING:
    from .ipm.predictor_corrector import Iterate, PredictorCorrector

# The share of `tol` at which a point is proposed. Weights are known only to the gap's square root, so a
# further step is worth its cost.
_SHARE = 0.05
# If the proof fails at so many points, it is not for want of steps.
_MOST_PROPOSALS = 3


@dataclass(frozen=True, eq=False)
class IpmStep:
    """It holds only until the next one is taken."""

    method: PredictorCorrector
    iterate: Iterate
    number: int
    is_close: bool  # enough to be worth the test

    def proposal(self) -> Proposal:
        with np.errstate(all="ignore"):
            point = self.method.made_feasible(self.iterate) if self.is_close else self.iterate.point
        x, z = self.method.answer(point)
        status = SolverStatus.OPTIMAL if self.is_close else SolverStatus.STOPPED
        return Proposal(status, x, z, self.number, room=0.0, is_clarabels=False)


def method_for(form: StandardForm, earlier: PredictorCorrector | None = None) -> PredictorCorrector | None:
    """None for the cones and shapes that it does not take."""
    # These load Numba.
    from .ipm.cone_program import Program
    from .ipm.predictor_corrector import PredictorCorrector

    cones = form.cones
    if cones.psd or cones.pnd:
        return None
    # A variable whose rows were all idle is held at 0.
    is_in_no_row = np.bincount(form.A.indices, minlength=len(form.c)) == 0
    is_unused = is_in_no_row & (form.c == 0) & (form.P.diagonal() == 0)
    program = Program(
        form.P + sparse.diags_array(1.0 * is_unused) if is_unused.any() else form.P,
        form.c,
        form.offset,
        form.A,
        form.b,
        softness=np.zeros(cones.zero),
        nonneg=cones.nonneg,
        soc=np.array(cones.soc, dtype=int),
        exp=cones.exp,
        powers=np.array(cones.p3d),
    )
    is_primary = np.zeros(len(form.c), bool)
    is_primary[form.primary] = True
    return within_limits(partial(PredictorCorrector.of, program, is_primary, earlier))


def steps(method: PredictorCorrector, tol: float) -> Iterator[IpmStep]:
    aim = _SHARE * min(tol, 1e-4)
    proposals = 0
    iterates = each_within_limits(method.iterates(aim))
    with suppress(StopIteration, np.linalg.LinAlgError):
        for number in range(1, 1000):
            with np.errstate(all="ignore"):  # A step that breaks down just ends the run.
                iterate = next(iterates)
            wanted = aim * abs(iterate.objective)
            # What is left of the residuals is taken out in making the proposal.
            is_close = iterate.complementarity <= wanted and iterate.gap <= 1 / _SHARE * wanted
            yield IpmStep(method, iterate, number, is_close)
            if is_close:
                proposals += 1
            if proposals == _MOST_PROPOSALS:
                return
