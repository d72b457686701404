"""However a model is spelt, it predicts as cvxpy's own value of its scores does, or it is refused."""

from dataclasses import dataclass, fields, replace

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping
from scipy import sparse

import margin_models as mm

PLAIN, LABELS = overlapping(24, 3)
ROWS = {
    "plain": PLAIN + 2,
    "sparse": sparse.csr_array(PLAIN * (np.abs(PLAIN) > 0.6)),
    "one feature": PLAIN.sum(axis=1, keepdims=True) + 1,
    "repeated": 1.0 * (PLAIN > 0.3),
}
KERNELS = {"linear": "linear", "rbf": mm.RBF(0.5)}


def seeds(count):
    """Each draws another spelling. The first ten are enough for a quick run."""
    return [seed if seed < 10 else pytest.param(seed, marks=pytest.mark.slow) for seed in range(count)]


def drawn(spelling, seed, **choices):
    """One of the manual's forms, and then the same with one or two choices from beyond it."""
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    shown = spelling(**{field.name: pick(choices[field.name][0]) for field in fields(spelling)})
    open_to_more = [name for name, (_, others) in choices.items() if others]
    changed = random.choice(open_to_more, random.integers(1, 3), replace=False)
    return shown, replace(shown, **{name: pick(choices[name][1]) for name in changed})


def solved_unless_refused(function, X, settings):
    try:
        model = mm.custom(function, X, LABELS, **settings)
    except mm.InputError as error:
        refusal = str(error)
    else:
        return model, mm.solve(model)
    assert "def f(w, margins, C)" in refusal, refusal
    return None, None


def assert_proportional(scores, truth):
    assert scores / np.abs(scores).max() == pytest.approx(truth / np.abs(truth).max(), abs=5e-3)


@dataclass(frozen=True)
class Primal:
    rows: str
    kernel: str
    name: str | None
    factor: float  # of the intercept
    sign: float  # of X @ w
    shape: str
    layout: str
    loss: str
    offset: str
    extra: str
    features: str

    def write(self, X, y, lam):
        """The problem, and its scores."""
        X = X.toarray() if sparse.issparse(X) and (self.features != "given" or self.layout == "rows") else X
        d = X.shape[1]
        variable = cp.Variable({"flat": d, "column": (d, 1), "row": (1, d)}[self.shape], name="w")
        w = self.sign * cp.vec(variable, order="C")
        b = self.factor * cp.Variable(name=self.name)
        penalty = cp.sum_squares(variable) + cp.square(b) / 100
        if self.extra == "more weights":
            more = cp.Variable(d)
            w, penalty = w + more, penalty + cp.sum_squares(more)
        w = w + X.T @ y / 10 if self.extra == "earlier weights" else w
        w = w / lam if self.extra == "divided" else w
        b = lam * b if self.extra == "multiplied" else b
        b = b - X.mean(axis=0) @ w if self.features == "mean score" else b
        X = X - X.mean(axis=0) if self.features == "centred" else X
        X = (X - X.mean(axis=0)) / X.std(axis=0) if self.features == "standardised" else X
        b = b + {"none": 0, "number": 0.7, "parameter": lam}[self.offset]
        losses, constraints = self.losses(X, y, w, b, cp.norm(variable))
        return cp.Problem(cp.Minimize(penalty + lam * losses), constraints), X @ w + b

    def losses(self, X, y, w, b, norm):
        constraints = []
        match self.layout:
            case "vector":
                parts = [cp.multiply(y, X @ w + b)]
            case "distributed":
                parts = [sparse.diags_array(y) @ X @ w + y * b]
            case "rows":
                parts = [label * (row @ w + b) for row, label in zip(X, y, strict=True)]
            case "classes":
                parts = [-(X[y < 0] @ w + b), X[y > 0] @ w + b]
            case "named":
                scores = cp.Variable(len(y))
                parts, constraints = [cp.multiply(y, scores + b)], [scores == X @ w]
            case "bounded":
                margins = cp.Variable(len(y))
                parts, constraints = [margins + y * b], [margins <= cp.multiply(y, X @ w)]
            case "zero and one":
                scores = X @ w + b
                return cp.sum(cp.logistic(scores) - cp.multiply((y + 1) / 2, scores)), []
        if self.loss == "slack":
            slacks = [cp.Variable(part.shape, nonneg=True) for part in parts]
            constraints += [part >= 1 - slack for part, slack in zip(parts, slacks, strict=True)]
            return sum(map(cp.sum_squares, slacks)), constraints
        loss = {
            "hinge": lambda m: cp.pos(1 - m),
            "robust": lambda m: cp.pos(1 - m + 0.1 * norm),
            "squares": lambda m: cp.square(m - 1),
            "logistic": lambda m: cp.logistic(-m),
        }[self.loss]
        return sum(cp.sum(loss(part)) for part in parts), constraints


def is_read_rightly(spelling):
    """False if it is refused. A misreading fails the test."""
    written = []

    def function(X, y, lam):
        written.append(spelling.write(X, y, lam))
        return written[-1][0]

    X = ROWS[spelling.rows]
    model, result = solved_unless_refused(function, X, {"lam": 3, "kernel": KERNELS[spelling.kernel]})
    if model:
        model.problem.solve("CLARABEL", ignore_dpp=True)
        assert_proportional(result.decision_function(X), written[0][1].value)
    return bool(model)


@pytest.mark.parametrize("seed", seeds(50))
def test_a_primal_predicts_by_its_own_scores_or_is_refused(seed):
    shown, other = drawn(
        Primal,
        seed,
        rows=(list(ROWS), []),
        kernel=(["linear", "linear", "rbf"], []),
        name=(["b", "bias", "rho", None], []),
        factor=([1, -1, 2.5], [0]),
        sign=([1], [-1, 3]),
        shape=(["flat"], ["column", "row"]),
        layout=(["vector", "distributed", "rows", "classes"], ["named", "bounded", "zero and one"]),
        loss=(["hinge", "slack", "robust", "squares", "logistic"], []),
        offset=(["none"], ["number", "parameter"]),
        extra=(["none"], ["more weights", "earlier weights", "divided", "multiplied"]),
        features=(["given"], ["centred", "standardised", "mean score"]),
    )
    assert is_read_rightly(shown), shown
    is_read_rightly(other)


@dataclass(frozen=True)
class Dual:
    rows: str
    kernel: str
    scale: float
    quadratic: str
    balance: str
    loss: str
    primal: str  # what its primal has that the SVM has not

    def write(self, X, y, C, K):
        alpha = cp.Variable(len(y), name="alpha")
        signed = cp.multiply(alpha, y)
        v = X.T @ signed
        quadratic = {
            "K": lambda: cp.quad_form(signed, K),
            "Q": lambda: cp.quad_form(alpha, 4 * np.outer(y, y) * K) / 4,
            "X": lambda: cp.sum_squares(v),
            "norm": lambda: cp.norm(signed @ X) ** 2,
            "squares": lambda: cp.sum(cp.square(2 * v)) / 4,
            "root": lambda: cp.sum_squares(np.linalg.cholesky(K + 1e-9 * np.eye(len(y))).T @ signed),
        }[self.quadratic]()
        gain = cp.sum(alpha) - quadratic / 2
        constraints = [alpha >= 0]
        if self.loss == "hinge":
            constraints.append(alpha <= C)
        else:
            gain -= cp.sum_squares(alpha) / (4 * C)
        balance = {
            "product": [y @ alpha == 0],
            "sum": [cp.Constant(0) == -2 * cp.sum(signed)],
            "classes": [cp.sum(alpha[y < 0]) == cp.sum(alpha[y > 0])],
            "loop": [sum(label * alpha[i] for i, label in enumerate(y)) == 0],
        }[self.balance]
        match self.primal:
            case "penalised b":
                gain -= cp.square(y @ alpha) / 2
            case "fixed b":
                gain -= 0.5 * y @ alpha
            case "earlier weights":
                gain -= v @ (X.T @ y / 10)
            case "free direction":
                constraints += [*balance, v @ (X.T @ y) == 0]
            case "nothing":
                constraints += balance
        objective = cp.Maximize if self.scale > 0 else cp.Minimize
        return cp.Problem(objective(self.scale * gain), constraints)

    def primal_scores(self, X, y, C):
        w, free = cp.Variable(X.shape[1]), cp.Variable()
        b = {"fixed b": 0.5, "earlier weights": 0, "no b": 0}.get(self.primal, cp.Variable())
        further = {"earlier weights": 0.1, "free direction": free}.get(self.primal, 0)
        scores = X @ (w + further * (X.T @ y)) + b
        losses = cp.pos(1 - cp.multiply(y, scores))
        penalty = cp.sum_squares(w) + (b**2 if self.primal == "penalised b" else 0)
        loss = cp.sum(losses) if self.loss == "hinge" else cp.sum_squares(losses)
        cp.Problem(cp.Minimize(penalty / 2 + C * loss)).solve("CLARABEL")
        return scores.value


@pytest.mark.parametrize("seed", seeds(25))
def test_a_dual_predicts_as_its_primal_does_or_is_refused(seed):
    shown, other = drawn(
        Dual,
        seed,
        rows=(["plain", "sparse", "one feature"], []),
        kernel=(list(KERNELS), []),
        scale=([1, -1, 0.01, -30], []),
        quadratic=(["K", "Q", "X"], ["norm", "squares", "root"]),
        balance=(["product", "sum", "classes", "loop"], []),
        loss=(["hinge", "squared hinge"], []),
        primal=(["nothing"], ["no b", "penalised b", "fixed b", "earlier weights", "free direction"]),
    )
    for spelling in (shown, other):
        X = ROWS[spelling.rows]
        model, result = solved_unless_refused(spelling.write, X, {"C": 2, "kernel": KERNELS[spelling.kernel]})
        assert bool(model) == (spelling.primal in ("nothing", "no b")), spelling
        if model:
            features = X if model.linear else model.kernel_and_factor[1]
            truth = spelling.primal_scores(features, model.data.y, C=2)
            assert_proportional(result.decision_function(X), truth)
