"""A second opinion on a certificate, in rational and ball arithmetic. It imports nothing from this package.

The problem is to minimise  P = Σ f ((1 − r)‖w‖² + 2r √size ‖w‖) + 2 Σ Cᵢ loss(mᵢ),  with margins
mᵢ = yᵢ(w·xᵢ + b). The first sum is over blocks of features, each with its factor f. A block is a group, or
a feature that is in none.

Take any α in the domain of the loss's conjugate, with Σ αy = 0, and with v = Σ α y x zero where f = 0. Then
D = 2 Σ Cᵢ gain(αᵢ/Cᵢ) − Σ (‖v‖ − rf √size)₊² / (1 − r)f  is a lower bound on P, where gain(a) is the least
value of loss(m) + am.

A comparison of two balls is true only if it holds for all their points, so it is a proof. A claim is refuted
only where its opposite is proven. Where neither is, it is out of reach.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from scipy import linalg, sparse, special

Numbers = Any  # a NumPy array of doubles, of balls or of fractions
# In bits. The second is tried where the first leaves a comparison open, as a C near 1e300 can.
PRECISIONS = (300, 2400)
# An equation that is missed by a greater fraction than this is not missed by rounding alone.
_BEYOND_ROUNDING = 1e-6
_MOST_ENTRIES = 4e6
_MOST_RANK = 320
# A class that stands apart recedes by about 1 in each step, until its probabilities are lost to rounding.
_MOST_NEWTON_STEPS = 40

ball: Any = np.frompyfunc(arb, 1, 1)
fraction: Any = np.frompyfunc(lambda x: fmpq(*float(x).as_integer_ratio()), 1, 1)
smaller: Any = np.frompyfunc(arb.min, 2, 1)
positive_part: Any = np.frompyfunc(lambda x: x.max(0), 1, 1)


class Refuted(Exception):
    pass


class OutOfReach(Exception):
    pass


class Imprecise(OutOfReach):
    pass


def require(holds: object, otherwise: str) -> None:
    """For what is decided exactly. Two balls may overlap, so they go to `require_at_most`."""
    if not holds:
        raise Refuted(otherwise)


def require_at_most(small: arb, large: arb, otherwise: str) -> None:
    require(not small > large, otherwise)
    if not small <= large:
        raise Imprecise("The numbers are too extreme for ball arithmetic to decide.")


def least(balls: Numbers) -> arb:
    return smaller.reduce(balls)


def greatest_of(balls: Numbers) -> arb:
    return -least(-balls)


def _affordable(entries: float, what: str) -> None:
    if entries > _MOST_ENTRIES:
        raise OutOfReach(
            f"It would take too long: {what} has {entries:,.0f} entries, past {_MOST_ENTRIES:,.0f}."
        )


def _require_a_small_solve(equations: int) -> None:
    if equations > _MOST_RANK:
        raise OutOfReach(
            f"It would take too long: an exact solve of {equations:,} equations, past {_MOST_RANK}."
        )


def _entropy(a: arb) -> arb:
    """Of a ball that touches 0 or 1, all that is used is that the entropy is not negative."""
    return -a * a.log() - (1 - a) * (-a).log1p() if a > 0 and a < 1 else arb(0)


# For each loss: its value, its gain, and the greatest a that has one.
LOSSES: dict[str, tuple[Any, Any, int | None]] = {
    "hard": (None, lambda a: a, None),
    "hinge": (lambda m: (1 - m).max(0), lambda a: a, 1),
    "squared_hinge": (lambda m: (1 - m).max(0) * (1 - m).max(0), lambda a: a - a * a / 4, None),
    "logistic": (lambda m: (-m).max(0) + (-abs(m)).exp().log1p(), _entropy, 1),
}


@dataclass(frozen=True)
class Data:
    """The training rows, and their kernel: "linear", "rbf", "polynomial" or "matrix".

    With "matrix", X is the kernel matrix, which is taken to be positive semidefinite.
    """

    X: Any
    y: Numbers
    weights: Numbers
    intercept: bool
    kernel: str = "linear"
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    def times(self, u: Numbers, transposed: bool = False, number: Any = ball) -> Numbers:
        """Xu or Xᵀu; with a kernel, Ku."""
        if self.kernel != "linear":
            used = np.flatnonzero([entry != 0 for entry in u])
            return self.columns(used, number) @ u[used] + number(0)
        X = sparse.coo_array(self.X.T if transposed else self.X)
        _affordable(X.nnz, "X")
        sums = number(np.zeros(X.shape[0]))
        np.add.at(sums, X.row, number(X.data) * u[X.col])
        return sums

    def columns(self, used: Numbers, number: Any) -> Numbers:
        """Some columns of the kernel matrix."""
        work_per_entry = 2 if self.kernel == "matrix" else 2 + self.X.shape[1] / 30
        _affordable(len(self.y) * len(used) * work_per_entry, "the work on K")
        X = self.X.toarray() if sparse.issparse(self.X) else self.X
        if self.kernel == "matrix" or len(used) == 0:
            return number(X[:, used])
        X = number(X)
        matrix = arb_mat if number is ball else fmpq_mat
        products = np.array((matrix(X.tolist()) * matrix(X[used].T.tolist())).tolist(), dtype=object)
        if self.kernel == "polynomial":
            base = products * number(self.gamma) + number(self.coef0)
            return np.prod([base] * self.degree, axis=0)
        squares = (X * X).sum(axis=1)
        distances = squares[:, None] + squares[used] - 2 * products
        # RBF features of distinct points are independent, so for a witness only equality matters.
        return np.exp(distances * ball(-self.gamma)) if number is ball else fraction(distances == 0)

    def margins(self, u: Numbers, b: Any, number: Any = ball) -> Numbers:
        return number(self.y) * (self.times(u, number=number) + b)

    def signed(self, rows: Numbers) -> Numbers:
        """Some of the rows y[x, 1] as fractions, where a kernel's x is a column of K."""
        if self.kernel == "linear":
            _affordable(4 * len(rows) * self.X.shape[1], "the work on X")
            X = fraction(sparse.csr_array(self.X)[rows].toarray())
        else:
            X = self.columns(rows, fraction).T
        if self.intercept:
            X = np.hstack([X, fraction(np.ones((len(rows), 1)))])
        return fraction(self.y[rows, None]) * X


@dataclass(frozen=True)
class PlainPenalty:
    """A factor for each feature, equal within a group. With a kernel, it is ‖w‖² and has none."""

    r: float = 0.0
    factors: Numbers = None
    groups: tuple[tuple[int, ...], ...] = ()

    @property
    def free(self) -> Numbers:
        return np.zeros(0, int) if self.factors is None else np.flatnonzero(self.factors == 0)

    def blocks(self, vectors: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """The norm, f and √size of each penalised block, in each of these vectors of balls."""
        width = len(vectors[0])
        factors = np.ones(width) if self.factors is None else self.factors
        grouped = [feature for group in self.groups for feature in group]
        singles = np.setdiff1d(np.flatnonzero(factors), grouped)
        groups = [list(group) for group in self.groups if factors[group[0]] > 0]
        norms = []
        for vector in vectors:
            norms += [abs(entry) for entry in vector[singles]]
            norms += [(vector[group] @ vector[group]).nonnegative_part().sqrt() for group in groups]
        block_factors = [arb(factors[feature]) for feature in (*singles, *(group[0] for group in groups))]
        roots = [arb(1)] * len(singles) + [arb(len(group)).sqrt() for group in groups]
        return (
            np.array(norms, dtype=object),
            np.array(block_factors * len(vectors), dtype=object),
            np.array(roots * len(vectors), dtype=object),
        )


class Bound(NamedTuple):
    value: arb
    moved: float = 0.0  # the share of the multipliers that was moved, to cancel on the unpenalised features


def squared_norm(data: Data, u: Numbers, products: Numbers) -> arb:
    """‖w‖², where `products` is `data.times(u)`. With many classes, both have a row for each."""
    return (ball(u) * (ball(u) if data.kernel == "linear" else products)).sum()


def penalty_value(data: Data, penalty: PlainPenalty, u: Numbers, products: Numbers) -> arb:
    if data.kernel != "linear":
        return squared_norm(data, u, products)
    norms, factors, roots = penalty.blocks(ball(np.atleast_2d(u)))
    r = arb(penalty.r)
    return arb(0) + (factors * norms * (norms * (1 - r) + roots * (2 * r))).sum()


def risk(data: Data, loss: str, C: arb, margins: Numbers) -> arb:
    """2 Σ Cᵢ loss(mᵢ)"""
    value, _, _ = LOSSES[loss]
    return 2 * C * (ball(data.weights) @ np.frompyfunc(value, 1, 1)(margins))


def separating_margin(margins: Numbers) -> arb:
    margin = least(margins)
    require(not margin <= 0, "The classifier does not separate the rows.")
    if not margin > 0:
        raise Imprecise("A row is too near the boundary for ball arithmetic to tell its side.")
    return margin


def dual(data: Data, loss: str, penalty: PlainPenalty, C: arb, alpha: Numbers) -> Bound:
    """D, after α has been moved onto its constraints. It may miss them only by rounding."""
    require(alpha.min() >= 0, "A multiplier is negative.")
    _, gain, greatest = LOSSES[loss]
    C_per_row = C * ball(data.weights)
    a = ball(alpha)
    moved = 0.0
    # The least doubles have few digits, so their rounding is no fraction of their size.
    underflow = len(alpha) * arb(5e-324)
    if greatest is not None:
        ceiling = C_per_row * greatest
        require(not np.any(a > ceiling * (1 + 1e-12) + underflow), "A multiplier is above its upper bound.")
        a = smaller(a, ceiling)
    if len(penalty.free):
        a, moved = _cancelling(_on_features(data, penalty.free), alpha)
        if greatest is not None:  # Only a common factor keeps the equations.
            a = a / greatest_of(a / ceiling).max(1)
    elif data.intercept:
        negatives = a[data.y < 0].sum() + arb(0)
        positives = a[data.y > 0].sum() + arb(0)
        imbalance = abs(negatives - positives)
        require(not imbalance > 1e-12 * negatives + underflow, "The multipliers do not have Σ αy = 0.")
        common = negatives.min(positives)
        if not common > 0:
            return Bound(arb(0))
        a = a * np.where(data.y > 0, common / positives, common / negatives)
    scale, conjugate = _conjugate(data, penalty, [a * ball(data.y)])
    gains = np.frompyfunc(gain, 1, 1)(scale * a / C_per_row)
    return Bound(2 * (C_per_row @ gains) - conjugate, moved)


def _on_features(data: Data, features: Numbers) -> Data:
    return replace(data, X=data.X[:, features])


def _cancelling(data: Data, alpha: Numbers) -> tuple[Numbers, float]:
    """Multipliers near α, none negative, with Σ α y [x, 1] = 0 exactly; and the share of α that was moved."""
    if not alpha.any():
        return ball(alpha), 0.0
    given = fraction(alpha)
    corrected = _nearest_cancelling(data, given)
    moved = float(abs(corrected - given).sum() / given.sum())
    require(moved <= _BEYOND_ROUNDING, "The multipliers do not have Σ α y x = 0 on the unpenalised features.")
    return ball(corrected), moved


def _nearest_cancelling(data: Data, alpha: Numbers) -> Numbers:
    """In fractions. A multiplier that would have to be negative becomes 0."""
    corrected = fraction(np.zeros(len(alpha)))
    rows = np.flatnonzero(alpha > 0)
    while len(rows):
        nearest = _projected(data.signed(rows), alpha[rows], room=alpha[rows])
        if np.all(nearest >= 0):
            corrected[rows] = nearest
            break
        rows = rows[nearest > 0]
    return corrected


def _conjugate(data: Data, penalty: PlainPenalty, coefficients: Numbers) -> tuple[arb, arb]:
    """A factor that takes the multipliers into their domain, and then the last term of D.

    `coefficients` has a row c for each class that has weights, and v = Σ c x.
    """
    v = [data.times(c, transposed=True) for c in coefficients]
    if data.kernel != "linear":
        return arb(1), np.concatenate(coefficients) @ np.concatenate(v)
    norms, factors, roots = penalty.blocks(v)
    if len(norms) == 0:
        return arb(1), arb(0)
    r = arb(penalty.r)
    if penalty.r < 1:
        excess = positive_part(norms - factors * roots * r)
        return arb(1), (excess / factors) @ excess / (1 - r)
    largest = greatest_of(norms / (factors * roots))
    require(
        not largest > 1 + _BEYOND_ROUNDING, "The multipliers make Σ α y x larger than the L1 penalty allows."
    )
    return 1 / largest.max(1), arb(0)


def multinomial_risk(data: Data, C: arb, scores: Numbers) -> arb:
    """2 Σ Cᵢ loss where y is 0, 1, 2 …, the loss is −log softmax, and `scores` has a row for each class."""
    is_rival = np.arange(len(scores))[:, None] != data.y
    leads = scores[data.y, np.arange(len(data.y))] - scores
    odds = (np.exp(-leads) * is_rival).sum(axis=0)
    return 2 * C * (ball(data.weights) @ np.frompyfunc(arb.log1p, 1, 1)(odds))


def against_each_rival(data: Data, classes: int) -> Data:
    """Many classes as one: a row for each class k and each row of another class, in that order.

    Its product with the flattened [W, b] is the lead of the row's class over k (Kesler's construction).
    """
    X = sparse.csr_array(data.X)
    _affordable(2 * classes * (X.nnz + len(data.y)), "the work on X")
    if data.intercept:
        X = sparse.hstack([X, np.ones((len(data.y), 1))], format="csr")
    rivals, rows = np.nonzero(np.arange(classes)[:, None] != data.y)
    signs = np.eye(classes)[data.y[rows]] - np.eye(classes)[rivals]
    leads = sparse.hstack([sparse.diags_array(signs[:, k]) @ X[rows] for k in range(classes)], format="csr")
    return Data(leads, np.ones(len(rows)), data.weights[rows], intercept=False)


def multinomial_dual(data: Data, penalty: PlainPenalty, C: arb, flows: Numbers) -> Bound:
    """D = 2 Σ Cᵢ entropy − the same last term, where flows[k, i] is Cᵢ × row i's probability of class k.

    In place of Σ αy = 0, as much must flow into each class as out of it.
    """
    is_member = np.arange(len(flows))[:, None] == data.y
    C_per_row = C * ball(data.weights)
    require(flows.min() >= 0 and not flows[is_member].any(), "A flow is negative, or to a row's own class.")
    a = ball(flows)
    require(np.all(a.sum(axis=0) < C_per_row), "A row's flows exceed its C.")
    moved = 0.0
    if len(penalty.free):
        leads = against_each_rival(_on_features(data, penalty.free), len(flows))
        a[~is_member], moved = _cancelling(leads, flows[~is_member])
        # A common factor keeps the equations, and leaves each row some probability of its own class.
        a = a / (greatest_of(a.sum(axis=0) / C_per_row) + 1e-60).max(1)
    elif data.intercept:
        between = np.array([fraction(flows[:, rows]).sum(axis=1) for rows in is_member])
        kept = _circulation(between) / np.where(between > 0, between, 1)
        a = a * ball(kept)[data.y].T
    scale, conjugate = _conjugate(data, penalty, is_member * a.sum(axis=0) - a)
    return Bound(2 * C_per_row @ _entropies(scale * a / C_per_row) - conjugate, moved)


def _entropies(p: Numbers) -> Numbers:
    """Of each column, which holds a row's probabilities of the classes that are not its own."""
    # A row's own probability is 1 − Σ p, whose logarithm needs log1p where the others are tiny.
    rest = p.sum(axis=0)
    entropies = np.frompyfunc(lambda q: -q * q.log() if q > 0 else arb(0), 1, 1)(p).sum(axis=0)
    return entropies - (1 - rest) * np.frompyfunc(arb.log1p, 1, 1)(-rest)


def _circulation(flows: Numbers) -> Numbers:
    """Flows between classes, as fractions, less some paths, so that as much enters each class as leaves it.

    Scaling whole classes will not do: one that stands apart has flows too small to be balanced that way.
    """
    flows = flows.copy()
    while np.any((excess := flows.sum(axis=1) - flows.sum(axis=0)) > 0):
        source = int(np.argmax(excess > 0))
        # What leaves the source in excess must arrive somewhere, so this search always ends at a deficit.
        path = [source]
        waiting: list[list[int]] = []
        reached = {source}
        while excess[path[-1]] >= 0:
            onward = [k for k in range(len(flows)) if flows[path[-1], k] > 0 and k not in reached]
            waiting += [[*path, k] for k in onward]
            reached.update(onward)
            path = waiting.pop(0)
        flows[path[:-1], path[1:]] -= min(excess[source], -excess[path[-1]], *flows[path[:-1], path[1:]])
    return flows


def least_logistic_loss(data: Data, w: Numbers, b: float, claimed: arb, every_row: bool) -> arb:
    """A lower bound on Σ weight × loss, from multipliers with Σ α y [x, 1] = 0 exactly.

    Each round is a Newton step. If the multipliers are positive on `every_row`, a minimiser exists too, by
    Stiemke's theorem of the alternative.
    """
    margins = np.array(data.margins(ball(w), b), dtype=float)
    bound = arb(0)
    rows = np.flatnonzero(every_row | (margins < 25))
    if len(rows) == 0:
        return bound
    V = data.signed(rows)
    weights = fraction(data.weights[rows])
    margins = margins[rows]
    for _ in range(3):
        p = np.clip(np.exp(-np.logaddexp(0, margins)), 1e-30, 1 - 1e-15)
        room = fraction(p * (1 - p) * np.minimum(1e9 * p * (1 - p), 1))
        p = fraction(p)
        moved = _projected(V, weights * p, weights * room) / weights
        if np.all(moved > 0) and np.all(moved < 1):
            bound = ball(weights) @ np.frompyfunc(_entropy, 1, 1)(ball(moved))
        if bound >= claimed:
            break
        margins = margins + np.clip(np.array((p - moved) / room, dtype=float), -1, 1)
    return bound


def least_multinomial_loss(data: Data, scores: Numbers, every_row: bool) -> arb:
    """As `least_logistic_loss`, from scores near the best ones, which have a row for each class."""
    is_rival = np.arange(len(scores))[:, None] != data.y
    leads = against_each_rival(data, len(scores))
    _affordable(4 * leads.X.shape[0] * leads.X.shape[1], "the work on X")
    _require_a_small_solve(min(leads.X.shape))
    p = _best_probabilities(data, leads, np.array(scores, dtype=float))[is_rival]
    p = np.maximum(p, 1e-30) if every_row else np.where(p > 1e-30, p, 0)
    flows = _nearest_cancelling(leads, fraction(leads.weights * p))
    exact = fraction(np.zeros(is_rival.shape))
    exact[is_rival] = flows / fraction(leads.weights)
    if not np.all(exact.sum(axis=0) < 1) or (every_row and not np.all(flows > 0)):
        return arb(0)
    return ball(data.weights) @ _entropies(ball(exact))


def _best_probabilities(data: Data, leads: Data, scores: Numbers) -> Numbers:
    """Newton's method on the loss alone, in doubles. It only proposes, so nothing rests on its accuracy."""
    rivals, rows = np.nonzero(np.arange(len(scores))[:, None] != data.y)
    columns = leads.X.toarray()
    basis = linalg.orth(columns / np.maximum(np.abs(columns).max(axis=0), 1e-300))
    for _ in range(_MOST_NEWTON_STEPS):
        p = special.softmax(scores, axis=0)[rivals, rows]
        expected = np.zeros((len(data.y), basis.shape[1]))
        np.add.at(expected, rows, p[:, None] * basis)
        hessian = (basis.T * (leads.weights * p)) @ basis - (expected.T * data.weights) @ expected
        step = basis @ linalg.lstsq(hessian, data.weights @ expected, cond=1e-14)[0]
        # Only the rivals that are likely enough to matter limit the step.
        longest = np.abs(step[p > 1e-30]).max(initial=0)
        scores[rivals, rows] -= step / max(longest, 1)
        if longest < 1e-9:
            break
    return special.softmax(scores, axis=0)


def check_witness(data: Data, witness: Numbers) -> None:
    """Weights p ≥ 0 with Σ p y [x, 1] = 0 allow no classifier to have all its margins positive."""
    require(witness.min() >= 0 and witness.any(), "The witness has a negative weight, or none at all.")
    rows = np.flatnonzero(witness)
    p = fraction(witness[rows])
    V = data.signed(rows)
    exact = _projected(V, p, p * p)
    if np.all(abs(exact - p) <= p / 2) and abs(exact - p).sum() <= p.sum() / 10**6:
        return
    is_small = np.all(abs(p @ V) <= p @ abs(V) * fraction(_BEYOND_ROUNDING))
    require(is_small and np.any(exact != 0), "No exact witness lies near it.")
    raise OutOfReach("The witness holds to rounding, but no exact one was found near it.")


def check_direction(data: Data, w: Numbers, b: float) -> Numbers:
    """The loss falls for ever along a hyperplane with no row on its wrong side. Returns which are off it."""
    u = fraction(np.r_[w, b])
    margins = data.margins(u[:-1], u[-1], fraction)
    require(np.any(margins > 0), "No row lies on the right side of the direction.")
    if np.all(margins >= 0):
        return margins > 0
    rounded = np.array(margins, dtype=float)
    sizes = abs(data.X) @ np.abs(w) + abs(b)
    require(np.all(rounded >= -_BEYOND_ROUNDING * sizes), "Some rows lie on the wrong side of the direction.")
    # Doubles may be unable to hold it, so it is turned through the rows that it grazes.
    grazed = np.flatnonzero(rounded <= 1e-10 * sizes)
    used = np.flatnonzero(np.r_[w, b])
    u[used] = _projected(data.signed(grazed)[:, used].T, u[used], u[used] ** 2)
    margins = data.margins(u[:-1], u[-1], fraction)
    if not (np.all(margins >= 0) and np.any(margins > 0)):
        raise OutOfReach("The direction holds to rounding, but no exact one was found near it.")
    return margins > 0


def _projected(A: Numbers, x: Numbers, room: Numbers) -> Numbers:
    """The point with Aᵀx = 0 that is nearest to x, where each entry's move is measured against its room."""
    _require_a_small_solve(min(A.shape))
    echelon, rank = fmpq_mat(A.tolist()).rref()
    pivots = [next(j for j in range(A.shape[1]) if echelon[i, j] != 0) for i in range(rank)]
    if not pivots:
        return x
    equations = fmpq_mat(A[:, pivots].T.tolist())
    moves = fmpq_mat((room[:, None] * A[:, pivots]).tolist())
    residual = equations * fmpq_mat(len(x), 1, x.tolist())
    correction = moves * (equations * moves).solve(residual)
    return x - np.array(correction.entries(), dtype=object)
