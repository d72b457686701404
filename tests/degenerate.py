"""Seeded LPs and QPs whose constraints leave no room: minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from scipy import io, sparse

NO_BOUND = 1e20
SPELLINGS = ("split", "two-sided", "left in")


@dataclass(frozen=True)
class QP:
    P: sparse.csr_array
    q: np.ndarray
    A: sparse.csr_array
    lower: np.ndarray
    upper: np.ndarray
    constant: float = 0.0

    @classmethod
    def read(cls, path):
        stored = io.loadmat(path)
        P, A = (sparse.csr_array(stored[name]).astype(float) for name in "PA")
        q, lower, upper, constant = (stored[name].ravel().astype(float) for name in "qlur")
        return cls(P, q, A, lower, upper, constant[0])

    def written(self, spelling):
        """With l = u as equalities or as two inequalities, and with ±1e20 left out or left in."""
        x = cp.Variable(len(self.q), name="x")
        equal = (self.lower == self.upper) & (spelling == "split")
        below = ~equal & ((self.lower > -NO_BOUND) | (spelling == "left in"))
        above = ~equal & ((self.upper < NO_BOUND) | (spelling == "left in"))
        constraints = [
            self.A[equal] @ x == self.upper[equal] if equal.any() else None,
            self.A[below] @ x >= self.lower[below] if below.any() else None,
            self.A[above] @ x <= self.upper[above] if above.any() else None,
        ]
        curved = cp.quad_form(x, cp.psd_wrap(self.P)) / 2 if self.P.nnz else 0
        objective = cp.Minimize(curved + self.q @ x + self.constant)
        return cp.Problem(objective, [each for each in constraints if each is not None])

    def with_rows(self, rows, lower, upper):
        A = sparse.vstack([self.A, sparse.csr_array(rows)], format="csr")
        return replace(self, A=A, lower=np.r_[self.lower, lower], upper=np.r_[self.upper, upper])


def _nonnegative(random, size, curved):
    """Positive costs on x ≥ 0, and a singular P on the first tenth of x."""
    count = max(size // 10, 2)
    factor = sparse.random_array((count // 2, count), density=min(3 / count, 1), rng=random).ceil()
    P = sparse.block_diag([curved * factor.T @ factor, sparse.csr_array((size - count,) * 2)], format="csr")
    P.eliminate_zeros()
    costs = random.uniform(0.1, 20, size).round(2)
    return QP(P, costs, sparse.eye_array(size, format="csr"), np.zeros(size), np.full(size, NO_BOUND))


def _decimals(random, count, size):
    A = sparse.random_array((count, size), density=min(5 / size, 0.6), rng=random, format="csr")
    A.data = (random.choice([-1, 1], A.nnz) * 10 ** random.uniform(-1.5, 1.5, A.nnz)).round(3)
    return A


def network(random, size, curved):
    """The nodes' balances are dependent, and some arcs can carry nothing."""
    nodes = size // 3
    tails = random.integers(nodes, size=size)
    heads = (tails + random.integers(1, min(nodes, 12), size)) % nodes
    arcs = np.arange(size)
    A = sparse.csr_array((np.repeat([1.0, -1.0], size), (np.r_[tails, heads], np.r_[arcs, arcs])))
    balance = A @ (random.integers(40, size=size) * (random.random(size) < 0.4) / 4)
    return _nonnegative(random, size, curved).with_rows(A, balance, balance)


def transport(random, size, curved):
    """The decimal supplies cover the demands, with nothing but a rounding to spare."""
    side = int(size**0.5)
    plan = random.uniform(0, 9, (side, side)).round(1)
    supplies = np.nextafter(plan.sum(axis=1).round(1), np.inf)
    demands = np.nextafter(plan.sum(axis=0).round(1), -np.inf)
    qp = _nonnegative(random, side**2, curved)
    qp = qp.with_rows(np.kron(np.eye(side), np.ones(side)), np.full(side, -NO_BOUND), supplies)
    return qp.with_rows(np.kron(np.ones(side), np.eye(side)), demands, np.full(side, NO_BOUND))


def forcing(random, size, curved):
    """Decimal rows, of which some hold variables at 0 in a chain, and some are there twice."""
    held = random.permutation(size)[: size // 4]
    x = random.uniform(0.5, 50, size)
    x[held] = 0
    # A variable to lead each row keeps them independent, so that the rounding of A @ x does no harm.
    leaders = sparse.eye_array(size, format="csr")[np.flatnonzero(x)[: size // 3]]
    A = _decimals(random, size // 3, size) + 0.7 * leaders
    A = sparse.vstack([A, 2 * A[: size // 20 + 1]], format="csr")
    qp = _nonnegative(random, size, curved).with_rows(A, A @ x, A @ x)
    chain = sparse.lil_array((len(held), size))
    for place, variable in enumerate(held):
        chain[place, variable] = round(random.uniform(0.01, 3), 2)
        if place % 8:
            chain[place, held[place - 1]] = -round(random.uniform(0.5, 9), 2)
    qp = qp.with_rows(chain, np.full(len(held), -NO_BOUND), np.zeros(len(held)))
    ranges = _decimals(random, size // 5, size)
    return qp.with_rows(ranges, np.floor(ranges @ x - 1), np.ceil(ranges @ x + 1))


def badly_scaled(random, size, curved):
    qp = forcing(random, size, curved)
    rows = 2.0 ** random.integers(-10, 10, len(qp.lower))
    columns = sparse.diags_array(2.0 ** random.integers(-7, 7, size))
    lower, upper = (np.where(abs(side) < NO_BOUND, rows * side, side) for side in (qp.lower, qp.upper))
    A = sparse.csr_array(sparse.diags_array(rows) @ qp.A @ columns)
    return QP(sparse.csr_array(columns @ qp.P @ columns), columns @ qp.q, A, lower, upper)


def unbounded_optima(random, size, curved):
    """Some variables, curved ones too, are written as differences of two, with or without a sign."""
    qp = forcing(random, size, curved)
    split = np.r_[0, 1 + random.permutation(size - 1)[: size // 10 + 1]]
    T = sparse.hstack([sparse.eye_array(size), -sparse.eye_array(size, format="csc")[:, split]], format="csr")
    qp = QP(sparse.csr_array(T.T @ qp.P @ T), T.T @ qp.q, qp.A @ T, qp.lower, qp.upper)
    signed = sparse.eye_array(T.shape[1], format="csr")[size::2]
    return qp.with_rows(signed, np.zeros(signed.shape[0]), np.full(signed.shape[0], NO_BOUND))


KINDS = (network, transport, forcing, badly_scaled, unbounded_optima)


def generated(kind, size, seed):
    """An LP for an even seed, and a QP for an odd one."""
    return kind(np.random.default_rng(seed), size, curved=seed % 2)
