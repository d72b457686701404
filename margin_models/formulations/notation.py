"""The built-in formulations as LaTeX, for notebooks."""

from ..linalg.arrays import Array
from ..problem.losses import Loss
from ..problem.penalty_sum import PenaltySum
from ..problem.regularisation import Regularisation

_MARGIN = r"y_i (w \cdot x_i + b)"
_SUBJECT = r" \quad \text{subject to} \quad "
_MULTINOMIAL = r"\bigl(\log \sum_k e^{f_k(x_i)} - f_{y_i}(x_i)\bigr)"
_LEAD = r"(f_{y_i}(x_i) - \max_{k \ne y_i} f_k(x_i))"


def displayed(problem: str, regularisation: Regularisation, intercept: bool, multiclass: str | None) -> str:
    """A typeset problem with its settings, as a notebook shows it."""
    parts = [problem]
    if not regularisation.absent:
        parts.append(rf"\lambda = {regularisation.lam:g}")
    if not intercept:
        parts.append("b = 0")
    if multiclass not in (None, "joint"):
        parts.append(rf"\text{{for each part of {multiclass}}}")
    return "$$" + r", \quad ".join(parts) + "$$"


def latex(name: str, loss: Loss, penalty: PenaltySum, weights: Array, *, linear: bool, joint: bool) -> str:
    if name == "separability":
        return rf"\text{{find}} \; w, b {_SUBJECT} {_MARGIN} \ge 1"
    if name == "max_margin":
        return rf"\max \; t {_SUBJECT} {_MARGIN} \ge t, \; \|w\| \le 1"
    weight = " s_i" if (weights != 1).any() else ""
    if name == "kernel_dual":
        return _dual(loss, weight)

    in_w = linear and name != "representer"
    margin = _MARGIN if in_w else r"y_i ((Kc)_i + b)"
    size = _penalty(penalty) if in_w else r"c^\top K c"
    if loss.is_constraint:
        return rf"\min \; {size} {_SUBJECT} {margin} \ge 1"
    of_a_row = loss.latex(_LEAD if joint else margin)
    if joint and loss.is_likelihood:
        of_a_row = _MULTINOMIAL
    risk = rf"\sum_i{weight} {of_a_row}"
    if loss.is_likelihood:
        return rf"\min \; {risk} + \lambda {size}"
    return rf"\min \; {size} + \lambda {risk}"


def _dual(loss: Loss, weight: str) -> str:
    objective = r"2 \sum_i \alpha_i - \sum_{i,j} \alpha_i \alpha_j y_i y_j k(x_i, x_j)"
    constraints = r"\sum_i \alpha_i y_i = 0, \; 0 \le \alpha_i"
    if loss.dual_curvature:
        objective += rf" - \sum_i \alpha_i^2 / (\lambda{weight})"
    elif not loss.is_constraint:
        constraints += rf" \le \lambda{weight} / 2"
    return rf"\max \; {objective} {_SUBJECT} {constraints}"


def _penalty(penalty: PenaltySum) -> str:
    if penalty.is_ridge:
        return r"\|w\|^2"
    if penalty.groups:
        return r"\sum_g f_g |g| \, " + penalty.term.latex(r"(\|w_g\| / \sqrt{|g|})")
    factor = "" if penalty.is_uniform else " f_j"
    return rf"\sum_j{factor} " + penalty.term.latex("|w_j|")
