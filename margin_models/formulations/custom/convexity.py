"""Why a problem breaks cvxpy's rules (DCP): the smallest term at fault, its place, and the usual rewrite."""

from collections.abc import Iterator, Mapping

import cvxpy as cp
import numpy as np

from ...errors import InputError
from ..expressions import Node

CONVEX, CONCAVE, AFFINE = "convex", "concave", "affine"
_OPPOSITE = {CONVEX: CONCAVE, CONCAVE: CONVEX, AFFINE: AFFINE}
_MOST_FAULTS = 3
# How much of a term is shown.
_DEEPEST = 7
_MOST_ARGUMENTS = 4
_OPERATORS = {"addexpression": "+", "mulexpression": "@", "multiply": "*", "divexpression": "/"}
_BROADCASTS = ("promote", "broadcast_to")
_SQUARES = ("quad_over_lin", "square")
# The advice is a template. These fill it for those who write Python, and for a formula's text.
_IN_PYTHON = {
    "cp": "cp.",
    "maximize": "cp.Maximize",
    "minimize": "cp.Minimize",
    "F_T": "F.T",
    "wrap": "cp.quad_form(x, cp.psd_wrap(K)), or ",
    "sign": "Declare a Parameter with nonneg=True",
    "margins": "cp.multiply(y, scores)",
    "w_w": "w @ w, or w.T @ w,",
}
_IN_TEXT = {
    "cp": "",
    "maximize": "`maximize`",
    "minimize": "`minimize`",
    "F_T": "transpose(F)",
    "wrap": "",
    "sign": "Give it one sign",
    "margins": "y * scores",
    "w_w": "w @ w",
}


def require_dcp(problem: cp.Problem, name: str) -> None:
    """`name` is the subject of the message: a formulation's name, say."""
    if faults := dcp_faults(problem):
        raise InputError(
            f"{name} does not follow cvxpy's rules for convex problems (DCP). {' '.join(faults)}"
        )


def dcp_faults(problem: cp.Problem) -> list[str]:
    """Some sentences on each of the first few parts that break the rules. Empty if the problem is DCP."""
    if problem.is_dcp():
        return []
    parts = [("the objective", problem.objective)]
    parts += [(f"constraints[{number}]", each) for number, each in enumerate(problem.constraints)]
    broken = [(place, part) for place, part in parts if not part.is_dcp()]
    faults = [f"In {place}, {_fault_of(part)}" for place, part in broken[:_MOST_FAULTS]]
    if len(broken) > _MOST_FAULTS:
        faults.append(f"{len(broken) - _MOST_FAULTS:,} more constraints break the rules.")
    return faults


def fault_in_text(part: Node, written: Mapping[int, str]) -> str:
    """Of a part of a formula. `written` has the user's own text of its terms, by their `id`."""
    return _fault_of(part, written)


def _fault_of(part: Node, written: Mapping[int, str] | None = None) -> str:
    """Of an objective or a constraint."""
    needs, rule = _demands(part)
    words = _IN_PYTHON if written is None else _IN_TEXT
    for side, demand in zip(part.args, needs, strict=True):
        if _is(side, demand):
            continue
        term, needed, innermost = _smallest(side, demand, written)
        text = (written or {}).get(id(term)) or quoted(term)
        if not term.is_dcp():
            advice = _rewrite(innermost).format_map(words)
            return f"`{text}` is neither convex nor concave by those rules. {advice}"
        curvature = CONVEX if term.is_convex() else CONCAVE
        return f"`{text}` is {curvature}, where it must be {needed}. {rule.format_map(words)}"
    return f"cvxpy does not accept this {type(part).__name__}."


def _demands(part: Node) -> tuple[list[str], str]:
    """The curvature that each argument must have, and the rule that says so."""
    if isinstance(part, cp.Minimize):
        return [CONVEX], "Only a convex function can be minimised: check its sign, or use {maximize}."
    if isinstance(part, cp.Maximize):
        return [CONCAVE], "Only a concave function can be maximised: check its sign, or use {minimize}."
    if isinstance(part, cp.constraints.Inequality):
        return [CONVEX, CONCAVE], "An inequality must read convex <= concave: check its direction."
    if isinstance(part, cp.constraints.NonNeg):
        return [CONCAVE], "Only a concave function can be bounded from below."
    if isinstance(part, cp.constraints.Equality | cp.constraints.Zero):
        return [AFFINE] * len(part.args), (
            "Both sides of an equality must be affine. Relax it to convex <= concave, as in "
            "{cp}norm(w) <= 1: that is often tight at the optimum."
        )
    return [AFFINE] * len(part.args), "A cone takes affine arguments: bound the term by a new variable."


def _is(term: Node, curvature: str) -> bool:
    return bool(getattr(term, f"is_{curvature}")())


def _smallest(whole: Node, demand: str, written: Mapping[int, str] | None) -> tuple[Node, str, Node]:
    """The term to quote, the curvature that it needs, and the term in it that decides the advice."""
    shown = whole, demand
    for term, needed in _culprits(whole, demand):
        if written is None or id(term) in written:
            shown = term, needed
        elif term.args and not term.is_atom_affine():
            break  # cvxpy builds some atoms from others, which the user never wrote.
    return *shown, term


def _culprits(term: Node, needed: str) -> Iterator[tuple[Node, str]]:
    """The term, and ever smaller ones in it that keep it from having the curvature, with what each needs."""
    yield term, needed
    if not hasattr(term, "is_atom_affine"):
        return
    for number, argument in enumerate(term.args):
        inner = _OPPOSITE[needed] if term.is_decr(number) else needed
        # An affine atom passes its demand on, if it has a direction. Any other is itself at fault.
        passes_on = term.is_atom_affine() and (term.is_incr(number) or term.is_decr(number))
        if not argument.is_dcp() or (passes_on and not _is(argument, inner)):
            yield from _culprits(argument, inner)
            return


def _kind(term: Node) -> str:
    """cvxpy's name for an atom, in one spelling for all its releases."""
    kind = type(term).__name__.lower().removesuffix("approx")
    if kind == "power":
        return {0.5: "sqrt", 2.0: "square"}.get(_exponent(term), kind)
    return kind


def _exponent(term: Node) -> float:
    value = getattr(term.p, "value", term.p)
    return float("nan" if value is None else value)


def _core(term: Node) -> Node:
    """A term without the transposes, broadcasts, signs and constant factors around it."""
    kind = _kind(term)
    varying = [argument for argument in term.args if not argument.is_constant()]
    is_scaled = kind == "multiply" and len(varying) == 1
    if is_scaled or kind in ("transpose", "reshape", "negexpression", *_BROADCASTS):
        return _core(varying[0]) if varying else term
    return term


def _summands(term: Node) -> Iterator[Node]:
    term = _core(term)
    if _kind(term) in ("addexpression", "sum"):
        for argument in term.args:
            yield from _summands(argument)
    elif not term.is_constant():
        yield term


def _rewrite(term: Node) -> str:
    kind = _kind(term)
    if kind in ("mulexpression", "multiply"):
        return _rewrite_of_a_product(term)
    if kind == "divexpression":
        return _rewrite_of_a_quotient(term)
    if kind == "quadform":
        return (
            "cvxpy cannot see that the matrix is positive semidefinite. If it is, write "
            "{wrap}{cp}sum_squares({F_T} @ x) where K = F @ {F_T}."
        )
    summands = [summand for argument in term.args for summand in _summands(argument)]
    inside = {_kind(summand) for summand in summands}
    if kind in ("log", "log1p") and inside == {"exp"}:
        argument = _core(term.args[0])
        addends = argument.args if _kind(argument) == "addexpression" else []
        has_constant = any(addend.is_constant() for addend in addends)
        if len(summands) == 1 and (kind == "log1p" or has_constant):
            return "Write log(1 + exp(x)) as {cp}logistic(x)."
        return "Write log(sum(exp(x))) as {cp}log_sum_exp(x), with {cp}vstack for separate terms."
    if kind == "sqrt" and "quadform" in inside:
        return "Write sqrt(quad_form(x, K)) as {cp}norm({F_T} @ x), where K = F @ {F_T}."
    if kind == "sqrt" and inside and inside <= set(_SQUARES):
        return "Write the root of a sum of squares as {cp}norm(x), with {cp}hstack for separate terms."
    if kind in ("sqrt", "power") and inside == {"power"}:
        return "Write sum(abs(x)**p)**(1/p) as {cp}norm(x, p), which is convex for p ≥ 1."
    if kind in ("minimum", "min") and any(argument.is_convex() for argument in term.args):
        return (
            "The least of convex terms, such as a capped loss, is not convex. {cp}huber tames outliers too."
        )
    is_a_size = kind in (*_SQUARES, "power", "abs", "pnorm", "norm1") and term.is_atom_convex()
    if is_a_size and term.args[0].is_convex() and not term.args[0].is_nonneg():
        return (
            "Its convex argument must be known not to be negative, as in {cp}norm(w)**2, which is fine. "
            "If only its positive part matters, put {cp}pos around it."
        )
    return (
        "A convex function takes a convex argument only where it rises, and a concave one only where it "
        "falls; a concave function the other way round. Look for one atom of cvxpy's that does the whole."
    )


def _rewrite_of_a_product(term: Node) -> str:
    if any(argument.is_constant() for argument in term.args):
        return (
            "Its constant factor has both signs, or an unknown one. {sign}, "
            "and put y inside the loss, as in {cp}pos(1 - {margins})."
        )
    left, right = map(_core, term.args)
    if {"log", "log1p"} & {_kind(left), _kind(right)}:
        return "Write x * log(x) as -{cp}entr(x), and x * log(x / y) as {cp}rel_entr(x, y)."
    if _same(left, right):
        if not left.is_affine():
            return "Write it as a square: {cp}norm(w)**2 is fine, and so is {cp}sum_squares(w)."
        if _kind(term) == "multiply":
            return "Write x * x as {cp}square(x), and its sum as {cp}sum_squares(x)."
        return "Write {w_w} as {cp}sum_squares(w)."
    if {variable.id for variable in left.variables()} == {variable.id for variable in right.variables()}:
        return "Write x @ K @ x as {cp}quad_form(x, K), and (A @ x) @ (A @ x) as {cp}sum_squares(A @ x)."
    return "A product of two variables is not convex. Fix one, or make the product a variable of its own."


def _same(first: Node, second: Node) -> bool:
    """Whether two terms read alike, which is enough to choose the advice."""
    return first is second or quoted(first) == quoted(second)


def _rewrite_of_a_quotient(term: Node) -> str:
    above, below = ({_kind(summand) for summand in _summands(argument)} for argument in term.args)
    if term.args[1].is_constant():
        return "Its divisor has both signs, or an unknown one. {sign}."
    if below == {"exp"}:
        return (
            "A probability is not convex, but minus its logarithm is: write -log(1 / (1 + exp(-x))) as "
            "{cp}logistic(-x), and use {cp}log_sum_exp for a softmax."
        )
    if not term.args[1].is_concave():
        return "To maximise a margin 1 / norm(w), minimise {cp}norm(w), or bound it by {cp}norm(w) <= 1."
    if not above:
        return "Write 1 / x as {cp}inv_pos(x), which takes x > 0."
    if above <= set(_SQUARES):
        return "Write sum_squares(x) / t as {cp}quad_over_lin(x, t)."
    return "A ratio of variables is not convex. In a constraint, multiply both sides by a positive divisor."


def quoted(term: Node, depth: int = 0) -> str:
    """As it was written, but with the shape of an array in place of its entries."""
    kind = _kind(term)
    if term.label:
        return str(term.label)
    if isinstance(term, cp.Variable | cp.Parameter):
        return str(term.name())
    if isinstance(term, cp.Constant):
        if term.shape == ():
            return f"{np.asarray(term.value).item():g}"
        return f"<{' × '.join(map(str, term.shape))} array>"
    if depth > _DEEPEST:
        return "…"
    if kind in _BROADCASTS:
        return quoted(term.args[0], depth)
    shown = term.args[:_MOST_ARGUMENTS]
    more = ["…"] if len(term.args) > len(shown) else []
    arguments = [quoted(argument, depth + 1) for argument in shown]
    operands = [
        f"({text})" if _kind(argument) in _OPERATORS and not argument.label else text
        for argument, text in zip(shown, arguments, strict=True)
    ]
    if kind == "addexpression":
        return " + ".join(arguments + more).replace("+ -", "- ")
    if kind in _OPERATORS:
        return f" {_OPERATORS[kind]} ".join(operands)
    if kind == "negexpression":
        return f"-{operands[0]}"
    if kind == "transpose":
        return f"{operands[0]}.T"
    if kind in ("index", "special_index"):
        return f"{operands[0]}[…]"
    if kind == "power":
        return f"power({arguments[0]}, {_exponent(term):g})"
    if kind == "pnorm":
        return f"norm({arguments[0]}, {_exponent(term):g})"
    if kind == "quad_over_lin" and arguments[1] == "1":
        return f"sum_squares({arguments[0]})"
    if kind == "maximum" and arguments[1:] == ["0"]:
        return f"pos({arguments[0]})"
    name = "quad_form" if kind == "quadform" else kind
    return f"{name}({', '.join(arguments + more)})"
