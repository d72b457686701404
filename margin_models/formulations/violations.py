"""Whether the values of some variables satisfy the constraints as they were written.

No fixed number suits every scale. So a violation is compared with how much the constraint changes when the
values are moved by a small share of their sizes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.power import Power
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero

from ..linalg.arrays import EPS, Array, dense
from .expressions import Evaluation, Node, Values, kind, nodes_of

# A constraint may be broken by as much as it changes when the answer changes by this share.
_JITTER = 1e-11
_RANDOM_MOVES = 6
_LONGEST_TEXT = 80


def holds_to_rounding(constraints: list[cp.Constraint], at_answer: Evaluation) -> bool:
    """The cones' own constraints have affine arguments, so the standard form has already tested them."""
    nearby: list[Evaluation] = []
    for constraint in constraints:
        if not isinstance(constraint, Equality | Inequality | NonNeg | NonPos | Zero) or constraint.size == 0:
            continue
        violation = _excess(constraint, at_answer).max()
        if violation <= 0:
            continue
        excess = dense(at_answer(constraint.expr))
        nearby = nearby or [Evaluation(_jittered(at_answer.values, seed)) for seed in range(2)]
        with np.errstate(invalid="ignore"):
            changes = [np.abs(dense(other(constraint.expr)) - excess) for other in nearby]
        if not violation <= 16 * np.nan_to_num(changes).max():
            return False
    return True


def _jittered(values: Values, seed: int) -> Values:
    random = np.random.default_rng(seed)
    largest = _largest(values)

    def jittered(value: Array) -> Array:
        return value + random.normal(size=value.shape) * _JITTER * (np.abs(value) + 1e-4 * largest)

    return {key: jittered(dense(value)) for key, value in values.items()}


def _largest(values: Values) -> float:
    return max((float(np.abs(dense(value)).max(initial=0)) for value in values.values()), default=0.0)


class _Requirement(NamedTuple):
    name: str
    constraint: cp.Constraint
    is_strict: bool = False


def worst_breach(problem: cp.Problem, at_answer: Evaluation, tol: float) -> str:
    """A sentence on the constraint that is broken most; empty if each holds within `tol`.

    That is both absolutely, and relatively to the size of its terms. An entry with no constant term, such as
    x ≥ 0, has no size of its own, and so takes that of the whole answer.
    """
    requirements = list(_requirements(problem))
    at_zero = Evaluation({})
    size = min(_largest(at_answer.values), 1.0)
    if size <= tol and all(np.all(_excess(each.constraint, at_zero) <= 0) for each in requirements):
        size = 1.0  # The answer stands for 0, which gives no scale.
    by_own_size = _moved(at_answer.values, tol, least_size=0.0)
    by_common_size = _moved(at_answer.values, tol, least_size=size)
    breaches = []
    for requirement in requirements:
        constraint = requirement.constraint
        excess = _excess(constraint, at_answer)
        if np.all(excess <= 0):
            continue
        own, common = (
            np.max([_change(excess, _excess(constraint, moved)) for moved in moves], axis=0)
            for moves in (by_own_size, by_common_size)
        )
        allowed = np.minimum(np.where(_excess(constraint, at_zero) == 0, common, own), tol)
        is_broken = ~(excess <= (0 if requirement.is_strict else allowed))
        if is_broken.any():
            amount = float(np.where(np.isnan(excess), np.inf, excess)[is_broken].max())
            breaches.append((amount, requirement))
    if not breaches:
        return ""
    # Outside a domain, the values of the other constraints mean nothing.
    amount, (name, constraint, is_strict) = max(breaches, key=lambda breach: (breach[1].is_strict, breach[0]))
    sentence = f"The answer breaks {name}, {_text_of(constraint)}, by {amount:.1e}"
    if not is_strict:
        relatively = "" if amount > tol else " of the size of its terms"
        sentence += f", which is more than tol = {tol:g}{relatively}"
    return f"{sentence}." if len(breaches) == 1 else f"{sentence}. It breaks {len(breaches) - 1:,} more."


def rounding_of(expression: cp.Expression, at_answer: Evaluation) -> float:
    """An estimate of the error in its value, which is large where its terms cancel."""
    value = dense(at_answer(expression))
    moves = _moved(at_answer.values, 4 * EPS, least_size=0.0)
    return float(np.max([_change(value, dense(moved(expression))) for moved in moves]))


def _requirements(problem: cp.Problem) -> Iterator[_Requirement]:
    for number, constraint in enumerate(problem.constraints):
        yield _Requirement(f"constraints[{number}]", constraint)
    for node in nodes_of(problem):
        if isinstance(node, cp.Variable):
            yield from (_Requirement(f"the declaration of {node.name()}", each) for each in node.domain)
        elif isinstance(node, cp.atoms.atom.Atom) and not node.is_constant():
            # Just outside its domain, an atom such as 1/x has a value that is far too good.
            has_no_pole = isinstance(node, Power) and node.p.value > 0
            for each in node._domain():
                is_strict = not (has_no_pole or isinstance(each, Equality))
                yield _Requirement(f"the domain of {_text_of(node)}", each, is_strict)


def _text_of(node: Node) -> str:
    text = " ".join(str(getattr(node, "label", None) or node).split())
    return (
        text
        if len(text) <= _LONGEST_TEXT
        else f"{text[: _LONGEST_TEXT // 2]} … {text[-_LONGEST_TEXT // 2 :]}"
    )


def _moved(values: Values, share: float, least_size: float) -> list[Evaluation]:
    """Points at which each entry has moved by that share of its size: all upwards, and then at random."""
    random = np.random.default_rng(0)
    steps = {key: share * np.maximum(np.abs(dense(value)), least_size) for key, value in values.items()}

    def point(is_random: bool) -> Evaluation:
        return Evaluation({
            key: dense(values[key]) + step * (random.uniform(-1, 1, step.shape) if is_random else 1)
            for key, step in steps.items()
        })  # fmt: skip

    return [point(is_random=number > 0) for number in range(1 + _RANDOM_MOVES)]


def _change(before: Array, after: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.abs(after - before), posinf=0.0)


def _excess(constraint: cp.Constraint, at: Evaluation) -> Array:
    """For each of its entries or cones, an amount that is positive where it is broken."""
    if any(argument.size == 0 for argument in constraint.args):
        return np.zeros(0)
    with np.errstate(all="ignore"):
        if isinstance(constraint, Equality | Zero):
            return np.abs(np.ravel(dense(at(constraint.expr))))
        if isinstance(constraint, Inequality | NonPos | NonNeg):
            return np.ravel(dense(at(constraint.expr))) * (-1 if isinstance(constraint, NonNeg) else 1)
        return np.ravel(_cone_excess(constraint, [dense(at(each)) for each in constraint.args]))


def _cone_excess(constraint: cp.Constraint, arguments: list[Array]) -> Array:
    def as_columns(matrix: Array) -> Array:
        return matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix.T if constraint.axis == 1 else matrix

    match kind(constraint), arguments:
        case "PSD", [matrix]:
            if not np.isfinite(matrix).all():
                return np.array(np.inf)
            return -np.linalg.eigvalsh((matrix + matrix.conj().swapaxes(-1, -2)) / 2)[..., 0]
        case "SOC", [t, X]:
            return np.linalg.norm(as_columns(X), axis=0) - np.ravel(t)
        case "RSOC", [t, u, X]:
            t, u = np.ravel(t) / np.sqrt(2), np.ravel(u) / np.sqrt(2)
            return np.hypot(np.linalg.norm(as_columns(X), axis=0), t - u) - (t + u)
        case "ExpCone", [x, y, z]:
            beyond_the_edge = np.max([x, np.abs(y), -z], axis=0)
            beyond_the_curve = np.fmin(y * np.exp(x / y) - z, x - y * np.log(z / y))
            return np.fmin(np.where(y > 0, beyond_the_curve, np.inf), beyond_the_edge)
        case "PowCone3D", [x, y, z]:
            alpha = np.ravel(constraint.alpha.value)
            return _power_excess(np.array([np.ravel(x), np.ravel(y)]), np.array([alpha, 1 - alpha]), z)
        case "PowConeND", [W, z]:
            return _power_excess(as_columns(W), as_columns(constraint.alpha.value), z)
    return np.atleast_1d(np.inf)


def _power_excess(bases: Array, exponents: Array, z: Array) -> Array:
    mean = np.prod(np.maximum(bases, 0) ** exponents, axis=0)
    return np.maximum(np.abs(np.ravel(z)) - mean, -bases.min(axis=0))
