"""A user's dual in α: the coefficients are αy, and b is the multiplier of Σ αy = 0.

With the objective as a minimum, κ/2 (αy)ᵀK(αy) + …, stationarity in αᵢ reads κ yᵢ (K(αy))ᵢ + ν yᵢ + … = 0. So
the score of row i is (K(αy))ᵢ + ν/κ. Both κ and ν are measured, so that any scale, sign or spelling will do.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from ..certificate.standard_form import StandardForm
from ..numerics.arrays import Array, Matrix, dense, squared_norms
from .expressions import Evaluation


@dataclass(frozen=True, eq=False)
class Dual:
    alpha: cp.Variable
    y: Array
    X: Matrix  # with a kernel, its factor

    def curvature(self, problem: cp.Problem) -> float | None:
        """κ, at the parameters' present values; None if the objective has no such term.

        It is a mixed difference along two sets of rows, which no term of a single α takes part in.
        """
        random = np.random.default_rng(0)
        size = 1e3 / np.sqrt(squared_norms(self.X).mean() or 1)
        estimates = []
        for _ in range(2):
            probe = size * random.uniform(0.5, 1.5, len(self.y))
            in_first = random.permutation(len(self.y)) % 2 == 0
            first = probe * in_first
            second = probe * ~in_first
            normals = [(part * self.y) @ self.X for part in (first, second)]
            if abs(normals[0] @ normals[1]) <= 1e-7 * (normals[0] @ normals[0]):
                # The kernel matrix is as good as diagonal.
                second = first
                normals[1] = normals[0]
            at_sum, at_first, at_second, at_zero = (
                self._objective(problem, point) for point in (first + second, first, second, 0 * first)
            )
            mixed_difference = at_sum - at_first - at_second + at_zero
            estimates.append(mixed_difference / (normals[0] @ normals[1] or 1))
        agree = estimates[0] > 0 and np.isclose(estimates[0], estimates[1], rtol=1e-5, atol=0)
        return float(estimates[0]) if agree else None

    def _objective(self, problem: cp.Problem, alpha: Array) -> float:
        evaluation = Evaluation({self.alpha.id: alpha.reshape(self.alpha.shape)}, tolerant=True)
        sign = -1 if isinstance(problem.objective, cp.Maximize) else 1
        return sign * float(np.sum(evaluation(problem.objective.expr)))

    def balancing_rows(self, form: StandardForm) -> Array:
        """For each row of the standard form, its coefficient of Σ αy.

        A row has one if it treats all of a class alike. So the sums of each class may be fixed apart, too.
        """
        columns = form.classifier[: len(self.y)]
        linear = form.cones.zero + form.cones.nonneg
        smaller_class = max(min(np.bincount(self.y > 0)), 1)
        rows = np.flatnonzero(np.diff(form.A.indptr)[:linear] >= smaller_class)
        curved = form.P.diagonal() != 0
        curved[columns] = False
        # The others define the argument of the quadratic term, in which a column of X may be constant.
        rows = rows[abs(form.A[rows]) @ curved == 0]
        rows = rows[(np.diff(form.A[rows][:, columns].indptr) > 1) | (rows < form.cones.zero)]
        entries = dense(form.A[rows][:, columns]) / form.units[columns]
        positive = entries[:, self.y > 0]
        negative = entries[:, self.y < 0]
        alike = (np.ptp(positive, axis=1) == 0) & (np.ptp(negative, axis=1) == 0)
        coefficients = alike * (positive[:, 0] - negative[:, 0]) / 2
        return np.bincount(rows, weights=coefficients, minlength=len(form.b))
