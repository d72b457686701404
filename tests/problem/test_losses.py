"""Each loss against its conjugate, its derivatives and its cvxpy expression."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping, solved
from scipy.optimize import minimize

import margin_models as mm
from margin_models.problem.losses import LOSSES, Loss
from margin_models.problem.regularisation import regularisation_of
from margin_models.problem.risk import Risk

MARGINS = np.array([-7.5, -1, -0.2, 0, 0.4, 0.99, 1.01, 2, 9])
FINITE = pytest.mark.parametrize("name", ["hinge", "squared_hinge", "logistic"])


def test_these_are_the_losses():
    assert list(LOSSES) == ["hard", "hinge", "squared_hinge", "logistic"]


@pytest.mark.parametrize("name", LOSSES)
def test_the_conjugate_is_the_supremum_that_defines_it(name):
    loss, grid = LOSSES[name], np.linspace(-40, 40, 160_001)
    alpha = np.linspace(0, min(loss.domain[1], 3), 7)
    supremum = (-alpha[:, None] * grid - loss.value(grid)).max(axis=1)
    assert loss.conjugate(alpha) == pytest.approx(supremum, abs=1e-7)


@FINITE
def test_beyond_its_domain_the_supremum_is_infinite(name):
    loss, far = LOSSES[name], np.array([-1e6, 1e6])
    for alpha in (loss.domain[0] - 0.01, min(loss.domain[1] + 0.01, 1e9)):
        assert (-alpha * far - loss.value(far)).max() > 1e3


@FINITE
def test_the_derivatives_are_those_of_the_value_and_close_fenchels_inequality(name):
    loss, h = LOSSES[name], 1e-4
    below, here, above = (loss.value(MARGINS + step) for step in (-h, 0, h))
    slope, curvature = loss.derivatives(MARGINS)
    assert slope == pytest.approx((above - below) / (2 * h), abs=1e-7)
    assert curvature == pytest.approx((above - 2 * here + below) / h**2, abs=1e-5)
    assert here + loss.conjugate(-slope) == pytest.approx(slope * MARGINS, abs=1e-12)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("margins", [MARGINS, MARGINS[MARGINS > 1]])
def test_the_cvxpy_expression_has_the_same_value(name, margins):
    m = cp.Variable(len(margins))
    values, constraints = LOSSES[name].expression(m)
    least = cp.Problem(cp.Minimize(cp.sum(values)), [*constraints, m == margins]).solve("CLARABEL")
    assert least == pytest.approx(LOSSES[name].value(margins).sum(), abs=1e-6)


def test_the_logistic_loss_is_continued_smoothly_past_the_range_of_a_double():
    regularisation, margins = regularisation_of(True, log10_lam=-100), np.array([225.0, 231, 240])
    tail = Risk(*LOSSES["logistic"].scaled(regularisation), np.ones(3))
    plain = Risk(LOSSES["logistic"], regularisation.C, np.ones(3))
    alpha = plain.multipliers(margins)[0]
    assert tail.C == 1
    assert tail.values(margins) == pytest.approx(plain.values(margins), rel=1e-12)
    assert tail.multipliers(margins)[0] == pytest.approx(alpha, rel=1e-12)
    assert tail.conjugates(alpha) == pytest.approx(plain.conjugates(alpha), rel=1e-12)


@pytest.fixture
def _exponential_loss():
    class Exponential(Loss):
        """exp(−m), whose conjugate at −α is α ln α − α."""

        name = "exponential"

        def value(self, m):
            return np.exp(-m)

        def conjugate(self, alpha):
            return alpha * np.log(np.maximum(alpha, 1e-300)) - alpha

        def derivatives(self, m):
            return -np.exp(-m), np.exp(-m)

        def expression(self, m):
            return cp.exp(-m), []

    yield
    del LOSSES[Exponential.name]


@pytest.mark.usefixtures("_exponential_loss")
def test_a_new_smooth_loss_is_one_class_and_every_backend_that_can_takes_it():
    X, y = overlapping()
    oracle = minimize(
        lambda v: v[1:] @ v[1:] + 3 * np.exp(-y * (X @ v[1:] + v[0])).sum(), np.zeros(5), tol=1e-9
    )
    model = mm.soft_margin(X, y, 3, loss="exponential")
    for solver in ("native", "clarabel", "scs"):
        result = solved(model, solver)
        assert result.lower_bound <= oracle.fun == pytest.approx(result.objective, rel=1e-6)
    assert mm.solve(model, "native", max_iter=1).status == "limit"
    with pytest.raises(mm.UnsupportedError, match="exponential cones"):
        mm.solve(model, "osqp")
    for other in (
        mm.soft_margin(X, y, 0.1, loss="exponential", l1_ratio=1),
        mm.representer(X, y, 3, loss="exponential", kernel="rbf"),
    ):
        assert solved(other, "native").objective == pytest.approx(other.problem.solve("CLARABEL"), rel=1e-6)


@pytest.fixture
def _bent_hinge():
    class BentHinge(Loss):
        """max(0, 1 − m, 1 − 3m), whose conjugate at −α is −min(α, 1) for 0 ≤ α ≤ 3."""

        name = "bent_hinge"
        smooth = False
        domain = (0.0, 3.0)

        def value(self, m):
            return np.maximum(np.maximum(1 - m, 1 - 3 * m), 0)

        def conjugate(self, alpha):
            return -np.minimum(alpha, 1)

        def derivatives(self, m):
            return -1.0 * (m < 1) - 2.0 * (m < 0), np.zeros(len(m))

        def expression(self, m):
            return cp.maximum(0, 1 - m, 1 - 3 * m), []

    yield
    del LOSSES[BentHinge.name]


@pytest.mark.usefixtures("_bent_hinge")
@pytest.mark.parametrize("solver", ["native", "clarabel"])
@pytest.mark.parametrize(
    ("factory", "options"),
    [
        (mm.soft_margin, {}),
        (mm.soft_margin, {"l1_ratio": 1}),
        (mm.soft_margin, {"l1_ratio": 1, "penalty_factor": {0: 0}, "penalty_groups": [[1, 2]]}),
        (mm.representer, {"kernel": "rbf"}),
    ],
)
def test_a_new_loss_with_kinks_is_one_class_too(factory, options, solver):
    model = factory(*overlapping(), 3, loss="bent_hinge", **options)
    assert solved(model, solver).objective == pytest.approx(model.problem.solve("CLARABEL"), rel=1e-6)
    assert r"\operatorname{bent\_hinge}(y_i" in model._repr_latex_()
