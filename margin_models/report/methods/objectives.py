"""What each formulation minimises, in the terms in which its grid was given."""

from ...formulations import FACTORIES
from ...formulations.custom.formula import Formula
from ...study.rows import Row
from ..wording import joined
from .unicode_math import in_symbols

NOTATION = "A row's score is f(x) = w·x + b, and its margin is m = y f(x), with y = ±1."
_LOSSES = {
    "hinge": "max(0, 1 − m)",
    "squared_hinge": "max(0, 1 − m)²",
    "logistic": "log(1 + exp(−m))",
}
_JOINT_LOSSES = {
    "hinge": "max(0, 1 − m′)",
    "squared_hinge": "max(0, 1 − m′)²",
    "logistic": "−log softmax(f(x))_y",
}
_FORMS = {
    "kernel_dual": ", solved through its dual",
    "representer": ", solved in its representer coefficients",
}


def described_objective(row: Row, by_C: bool, l1_ratios: set[float]) -> str:
    """Of the rows that share this one's formulation and loss, and whether they take many classes jointly."""
    if row.formula:
        return _described_formula(Formula.parse(row.formula))
    if row.formulation not in FACTORIES:
        return f"the custom formulation {row.formulation}, written in CVXPY"
    if row.formulation == "separability":
        return "a linear program that seeks w and b with m ≥ 1 on every row"
    if row.formulation == "max_margin":
        return "the maximum-margin classifier, which maximises t subject to m ≥ t on every row and ‖w‖ ≤ 1"
    form = _FORMS.get(row.formulation, "")
    if row.loss == "hard":
        return f"a hard-margin SVM{form}, which minimises ‖w‖² subject to m ≥ 1 on every row"

    is_joint = row.multiclass == "joint"
    loss = (_JOINT_LOSSES if is_joint else _LOSSES)[row.loss]
    total = f"Σ ({loss})" if loss.startswith("−") else f"Σ {loss}"
    penalty = _penalty(l1_ratios, by_C)
    if by_C:
        objective = f"{penalty} + C {total}"
    elif FACTORIES[row.formulation].weighs_penalty:
        objective = f"{total} + λ{penalty}" if l1_ratios == {0} else f"{total} + λ ({penalty})"
    else:
        objective = f"{penalty} + λ {total}"
    if row.loss == "logistic":
        return f"{'multinomial ' if is_joint else ''}logistic regression, which minimises {objective}"
    if is_joint:
        rival = "where m′ is the true class's score less the greatest of the others"
        return f"Crammer and Singer's SVM, which minimises {objective}, {rival}"
    return f"a soft-margin SVM{form}, which minimises {objective}"


def _described_formula(formula: Formula) -> str:
    """Its text follows, from which a reader can pose it again."""
    own = [name if size == "1" else f"{name} of size {size}" for name, size in formula.variables]
    over = f" over {joined(['w', 'b', *own], most=len(own) + 2)}" if own else ""
    constraints = joined(map(in_symbols, formula.constraints), most=len(formula.constraints))
    subject = f" subject to {constraints}" if constraints else ""
    verb = "maximises" if formula.maximizes else "minimises"
    return (
        f"the classifier that {verb} {in_symbols(formula.objective)}{over}{subject} (as written: {formula})"
    )


def _penalty(l1_ratios: set[float], by_C: bool) -> str:
    """Beside C it is half what it is beside λ."""
    if l1_ratios == {0}:
        return "½‖w‖²" if by_C else "‖w‖²"
    if l1_ratios == {1}:
        return "‖w‖₁" if by_C else "2‖w‖₁"
    return "½(1 − r)‖w‖² + r‖w‖₁" if by_C else "(1 − r)‖w‖² + 2r‖w‖₁"
