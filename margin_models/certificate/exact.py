"""A second opinion on a certificate, in rational and ball arithmetic. It imports nothing from this package.

The problem is to minimise  P = (1 − r)‖w‖² + 2r‖w‖₁ + 2 Σ Cᵢ loss(mᵢ),  with margins mᵢ = yᵢ(w·xᵢ + b).
Any α in the domain of the loss's conjugate, with Σ αy = 0 and v = Σ α y x, gives a lower bound on P:
D = 2 Σ Cᵢ gain(αᵢ/Cᵢ) − Σ (|vⱼ| − r)₊²/(1 − r),  where gain(a) is the least value of loss(m) + am.

A comparison of two balls is true only if it holds for all their points, so every `require` is a proof.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from scipy import sparse

Numbers = Any  # a NumPy array of doubles, of balls or of fractions
PRECISION = 300  # bits
_MOST_ENTRIES, _MOST_RANK = 4e6, 320

ball: Any = np.frompyfunc(arb, 1, 1)
fraction: Any = np.frompyfunc(lambda x: fmpq(*float(x).as_integer_ratio()), 1, 1)
smaller: Any = np.frompyfunc(arb.min, 2, 1)
positive_part: Any = np.frompyfunc(lambda x: x.max(0), 1, 1)


class Refuted(Exception):
    pass


class OutOfReach(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refuted(otherwise)


def _affordable(entries: float, what: str) -> None:
    if entries > _MOST_ENTRIES:
        raise OutOfReach(
            f"It would take too long: {what} has {entries:,.0f} entries, past {_MOST_ENTRIES:,.0f}."
        )


def _entropy(a: arb) -> arb:
    """Of a ball that touches 0 or 1, all that is used is that the entropy is not negative."""
    return -a * a.log() - (1 - a) * (-a).log1p() if a > 0 and a < 1 else arb(0)


# For each loss: its value, its gain, and the greatest a that has one.
LOSSES: dict[str, tuple[Any, Any, int | None]] = {
    "hard": (None, lambda a: a, None),
    "hinge": (lambda m: (1 - m).max(0), lambda a: a, 1),
    "squared_hinge": (lambda m: (1 - m).max(0) * (1 - m).max(0), lambda a: a - a * a / 4, None),
    "logistic": (lambda m: (-m).exp().log1p(), _entropy, 1),
}


@dataclass(frozen=True)
class Data:
    """The kernel is "linear", "rbf", "polynomial", or "matrix": then X is K, taken to be positive
    semidefinite.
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
        _affordable(
            len(self.y) * len(used) * (2 + self.X.shape[1] * (self.kernel != "matrix") / 30), "the work on K"
        )
        X = self.X.toarray() if sparse.issparse(self.X) else self.X
        if self.kernel == "matrix" or len(used) == 0:
            return number(X[:, used])
        X, matrix = number(X), arb_mat if number is ball else fmpq_mat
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
        X = (
            fraction(sparse.csr_array(self.X)[rows].toarray())
            if self.kernel == "linear"
            else self.columns(rows, fraction).T
        )
        return fraction(self.y[rows, None]) * np.hstack(
            [X, fraction(np.ones((len(rows), int(self.intercept))))]
        )


def primal(data: Data, loss: str, r: float, C: arb, u: Numbers, b: float) -> tuple[arb, arb]:
    """The penalty of a classifier, and its 2 Σ Cᵢ loss.

    For the hard margin, those of its multiple with margin 1.
    """
    require(data.intercept or b == 0, "b is not 0, though the model has no intercept.")
    u, y = ball(u), ball(data.y)
    margins = data.margins(u, b)
    square = u @ u if data.kernel == "linear" else u @ (y * margins - b)
    if loss == "hard":
        least = min(margins, key=lambda margin: margin.lower()).lower()
        require(least > 0, "The classifier does not separate the rows.")
        return square / least**2, arb(0)
    losses = np.frompyfunc(LOSSES[loss][0], 1, 1)(margins)
    return (1 - arb(r)) * square + 2 * arb(r) * np.abs(u).sum(), 2 * C * (ball(data.weights) @ losses)


def dual(data: Data, loss: str, r: float, C: arb, alpha: Numbers) -> arb:
    """D, after α has been moved onto its constraints. It may miss them only by rounding."""
    require(alpha.min() >= 0, "A multiplier is negative.")
    a, C_per_row, (_, gain, greatest) = ball(alpha), C * ball(data.weights), LOSSES[loss]
    if greatest is not None:
        require(np.all(a <= C_per_row * (greatest + 1e-12)), "A multiplier is above its upper bound.")
        a = smaller(a, C_per_row * greatest)
    if data.intercept and alpha.any():
        totals = [a[data.y == side].sum() + arb(0) for side in (-1, 1)]
        require(abs(totals[0] - totals[1]) <= 1e-12 * totals[0], "The multipliers do not have Σ αy = 0.")
        a = a * np.where(data.y > 0, *(totals[0].min(totals[1]) / total for total in reversed(totals)))
    return 2 * (C_per_row @ np.frompyfunc(gain, 1, 1)(a / C_per_row)) - _conjugate(data, r, a * ball(data.y))


def _conjugate(data: Data, r: float, c: Numbers) -> arb:
    """The last term of D, where v = Σ c x."""
    v = data.times(c, transposed=True)
    if data.kernel != "linear":
        return c @ v
    require(r < 1 or np.all(np.abs(v) <= 1), "The multipliers do not have ‖Σ α y x‖∞ ≤ 1.")
    excess = positive_part(np.abs(v) - r)
    return excess @ excess / (1 - arb(r)) if r < 1 else arb(0)


def multinomial_bounds(
    data: Data, r: float, C: arb, W: Numbers, b: Numbers, flows: Numbers
) -> tuple[arb, arb]:
    """P and D where y is 0, 1, 2 …, and the loss is −log softmax. flows[k, i] is Cᵢ × row i's probability of
    class k.

    D is 2 Σ Cᵢ entropy − the same last term. In place of Σ αy = 0, as much must flow into each class as out
    of it.
    """
    own, C_per_row = np.arange(len(W))[:, None] == data.y, C * ball(data.weights)
    require(
        flows.min() >= 0 and not flows[own].any() and (data.intercept or not b.any()),
        "A flow or b is out of place.",
    )
    U, a = ball(W), ball(flows)
    products = np.array([data.times(u) for u in U])
    scores = products + ball(b)[:, None]
    losses = np.log(np.exp(scores - (scores * own).sum(axis=0)).sum(axis=0))
    square = (U * (U if data.kernel == "linear" else products)).sum()
    if (
        data.intercept and flows.any()
    ):  # Each class's rows are scaled, the first by 1, so that the flows balance.
        between = np.array([a[:, rows].sum(axis=1) for rows in own]).T
        laplacian = np.diag(between.sum(axis=0)) - between
        scales = [
            arb(1),
            *arb_mat(laplacian[1:, 1:].tolist()).solve(arb_mat((-laplacian[1:, :1]).tolist())).entries(),
        ]
        require(
            all(abs(scale - 1) < 1e-7 for scale in scales), "The flows between the classes do not balance."
        )
        a = a * np.array(scales)[data.y] / max(scale.upper() for scale in scales)
    p = (a + own * (C_per_row - a.sum(axis=0))) / C_per_row
    require(np.all(p >= 0), "A row's flows exceed its C.")
    entropies = np.frompyfunc(lambda q: -q * q.log() if q > 0 else arb(0), 1, 1)(p).sum(axis=0)
    conjugate = sum(_conjugate(data, r, c) for c in own * a.sum(axis=0) - a)
    return (1 - arb(r)) * square + 2 * arb(r) * np.abs(
        U
    ).sum() + 2 * C_per_row @ losses, 2 * C_per_row @ entropies - conjugate


def least_logistic_loss(data: Data, w: Numbers, b: float, claimed: arb, every_row: bool) -> arb:
    """A lower bound on Σ weight × loss, from multipliers with Σ α y [x, 1] = 0 exactly. Each round is a
    Newton step.

    If they are positive on `every_row`, a minimiser exists too, by Stiemke's theorem.
    """
    margins, bound = np.array(data.margins(ball(w), b), dtype=float), arb(0)
    rows = np.flatnonzero(every_row | (margins < 25))
    V, weights, margins = data.signed(rows), fraction(data.weights[rows]), margins[rows]
    for _ in range(3):
        p = np.clip(np.exp(-np.logaddexp(0, margins)), 1e-30, 1 - 1e-15)
        p, room = fraction(p), fraction(p * (1 - p) * np.minimum(1e9 * p * (1 - p), 1))
        moved = _projected(V, weights * p, weights * room) / weights
        if np.all(moved > 0) and np.all(moved < 1):
            bound = ball(weights) @ np.frompyfunc(_entropy, 1, 1)(ball(moved))
        if bound >= claimed:
            break
        margins = margins + np.clip(np.array((p - moved) / room, dtype=float), -1, 1)
    return bound


def check_witness(data: Data, witness: Numbers) -> None:
    """Weights p ≥ 0 with Σ p y [x, 1] = 0 allow no classifier to have all its margins positive."""
    require(witness.min() >= 0 and witness.any(), "The witness has a negative weight, or none at all.")
    rows = np.flatnonzero(witness)
    p = fraction(witness[rows])
    exact = _projected(data.signed(rows), p, p * p)
    require(
        np.all(abs(exact - p) <= p / 2) and abs(exact - p).sum() <= p.sum() / 10**6,
        "No exact witness lies near it.",
    )


def check_direction(data: Data, w: Numbers, b: float) -> None:
    """The loss falls for ever along a hyperplane with no row on its wrong side, and some off it."""
    require(data.intercept or b == 0, "b is not 0, though the model has no intercept.")
    u = fraction(np.r_[w, b])
    margins = data.margins(u[:-1], u[-1], fraction)
    if not np.all(
        margins >= 0
    ):  # Doubles may be unable to hold it, so it is turned through the rows that it grazes.
        grazed = np.abs(np.array(margins, dtype=float)) <= 1e-10 * (abs(data.X) @ np.abs(w) + abs(b))
        require(grazed.any(), "Some rows lie on the wrong side of the direction.")
        used = np.flatnonzero(np.r_[w, b])
        u[used] = _projected(data.signed(np.flatnonzero(grazed))[:, used].T, u[used], u[used] ** 2)
        margins = data.margins(u[:-1], u[-1], fraction)
    require(
        np.all(margins >= 0) and np.any(margins > 0),
        "Some rows lie on the wrong side of the direction, or all on it.",
    )


def _projected(A: Numbers, x: Numbers, room: Numbers) -> Numbers:
    """The point with Aᵀx = 0 that is nearest to x, where each entry's move is measured against its room."""
    if min(A.shape) > _MOST_RANK:
        raise OutOfReach(
            f"It would take too long: an exact solve of {min(A.shape):,} equations, past {_MOST_RANK}."
        )
    echelon, rank = fmpq_mat(A.tolist()).rref()
    pivots = [next(j for j in range(A.shape[1]) if echelon[i, j] != 0) for i in range(rank)]
    if not pivots:
        return x
    basis, moves = fmpq_mat(A[:, pivots].T.tolist()), fmpq_mat((room[:, None] * A[:, pivots]).tolist())
    return x - np.array(
        (moves * (basis * moves).solve(basis * fmpq_mat(len(x), 1, x.tolist()))).entries(), dtype=object
    )
