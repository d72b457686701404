"""The built-in formulations as LaTeX, for notebooks."""

_SCORE = r"y_i (w \cdot x_i + b)"
_SUBJECT = r" \quad \text{subject to} \quad "
_LOSSES = {
    "hinge": r"\max(0, 1 - {margin})",
    "squared_hinge": r"\max(0, 1 - {margin})^2",
    "logistic": r"\log(1 + e^{{-{margin}}})",
}
_JOINT_LOSSES = {
    "logistic": r"\bigl(\log \sum_k e^{f_k(x_i)} - f_{y_i}(x_i)\bigr)",
    "hinge": r"\max_k \bigl([k \ne y_i] + f_k(x_i) - f_{y_i}(x_i)\bigr)",
}


def latex(name: str, loss: str, l1_ratio: float, linear: bool, joint: bool, weighted: bool) -> str:
    if name == "separability":
        return rf"\text{{find}} \; w, b {_SUBJECT} {_SCORE} \ge 1"
    if name == "max_margin":
        return rf"\max \; t {_SUBJECT} {_SCORE} \ge t, \; \|w\| \le 1"
    weight = " s_i" * weighted
    if name == "kernel_dual":
        squares = rf" - \sum_i \alpha_i^2 / (\lambda{weight})" * (loss == "squared_hinge")
        bound = rf" \le \lambda{weight} / 2" * (loss == "hinge")
        quadratic = r"\sum_{i,j} \alpha_i \alpha_j y_i y_j k(x_i, x_j)"
        constraints = rf"\sum_i \alpha_i y_i = 0, \; 0 \le \alpha_i{bound}"
        return rf"\max \; 2 \sum_i \alpha_i - {quadratic}{squares} {_SUBJECT} {constraints}"
    in_w = linear and name != "representer"
    margin, penalty = (_SCORE, r"\|w\|^2") if in_w else (r"y_i ((Kc)_i + b)", r"c^\top K c")
    if l1_ratio:
        penalty = rf"({1 - l1_ratio:g} \|w\|^2 + {2 * l1_ratio:g} \|w\|_1)".replace(r"(0 \|w\|^2 + ", "(")
    if loss == "hard":
        return rf"\min \; {penalty} {_SUBJECT} {margin} \ge 1"
    total = rf"\sum_i{weight} {_JOINT_LOSSES[loss] if joint else _LOSSES[loss].format(margin=margin)}"
    if loss == "logistic":
        return rf"\min \; {total} + \lambda {penalty}"
    return rf"\min \; {penalty} + \lambda {total}"
