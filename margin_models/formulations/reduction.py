"""From a formulation to the standard form that the conic certificate reads.

This is cvxpy's work, and is trusted.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..certificate.cones import Cones
from ..certificate.standard_form import StandardForm
from ..plumbing.warnings import overheard
from .design import Formulation, set_lambda


class Reduction:
    """It keeps the compiled problem along a path."""

    def __init__(self, written: Formulation) -> None:
        self.affine = all(part is None or part.is_affine() for part in (written.w, written.b))
        self.variables, links = [], []
        for part in (written.w, written.b) if self.affine else ():
            part = cp.Constant(0.0) if part is None else part
            # cvxpy replaces a variable that has attributes, and may never have met one that nothing uses.
            plain = isinstance(part, cp.Variable) and not any(map(_is_set, part.attributes.values()))
            plain = plain and any(part is used for used in written.problem.variables())
            self.variables.append(part if plain else cp.Variable(part.size))
            links += [] if plain else [self.variables[-1] == cp.vec(part, order="F")]
        self.problem = cp.Problem(written.problem.objective, [*written.problem.constraints, *links])
        self.written = replace(written, problem=self.problem)
        self.latest: tuple[float, StandardForm] | None = None

    def at(self, lam: float) -> StandardForm | None:
        if not self.affine:
            return None
        if self.latest is None or self.latest[0] != lam:
            set_lambda(self.problem, lam)
            self.latest = lam, self._reduced().equilibrated()
        return self.latest[1]

    def _reduced(self) -> StandardForm:
        with overheard():
            data, _, inverse = self.problem.get_problem_data(cp.CLARABEL, solver_opts={})
        dims, starts, n = data["dims"], data[cp.settings.PARAM_PROB].var_id_to_col, len(data["c"])
        powers = (
            tuple(map(float, dims.p3d)),
            tuple(tuple(map(float, own)) for own in getattr(dims, "pnd", ())),
        )
        cones = Cones(
            dims.zero, dims.nonneg, tuple(map(int, dims.soc)), tuple(map(int, dims.psd)), dims.exp, *powers
        )
        classifier = np.concatenate(
            [starts[variable.id] + np.arange(variable.size) for variable in self.variables]
        )
        P, A = sparse.csr_array(data.get("P", (n, n)), dtype=float), sparse.csr_array(data["A"])
        A.eliminate_zeros()
        offset = float(np.sum(inverse[-1][cp.settings.OFFSET]))
        b = data["b"]
        if len(b) == 0:  # SciPy cannot reduce a matrix without rows, so it gets 0 = 0.
            A, b, cones = sparse.csr_array((1, n)), np.zeros(1), Cones(1, 0)
        return StandardForm((P + P.T) / 2, data["c"], offset, A, b, cones, classifier, np.ones(n))


def _is_set(attribute: object) -> bool:
    return attribute is not None and attribute is not False
