import numpy as np
import pytest
from flint import arb, ctx

from margin_models.linalg.exponential import exp_in_place


def exponents(floor):
    """Of every size, and on both sides of the places where the power of two changes."""
    changes = np.log(2) * (np.arange(-80, 0) + 0.5)
    spread = floor * np.random.default_rng(0).random(5000) ** 6
    return np.r_[0, floor, -1e-300, spread, np.nextafter(changes, 0), np.nextafter(changes, -np.inf)]


def test_doubles_are_right_to_two_units_in_the_last_place():
    x = exponents(-300)
    with ctx.workprec(200):
        errors = [
            float(abs(arb(own) - arb(z).exp()))
            for z, own in zip(x, exp_in_place(x.copy(), -300), strict=True)
        ]
    assert np.all(errors <= 2 * np.spacing(np.exp(x)))


def test_singles_are_as_right_as_their_exponents():
    x = exponents(-60).astype(np.float32)
    true = np.exp(x.astype(float))
    assert np.all(abs(exp_in_place(x.copy(), -60) - true) <= 2.0**-23 * (2 - x) * true)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_ends_of_the_range(dtype):
    x = np.array([[-np.inf, -1e30, -60], [1e-5, np.inf, np.nan]], dtype).T
    expected = np.array([[np.exp(-60)] * 3, [1, 1, np.nan]]).T
    np.testing.assert_allclose(exp_in_place(x, -60), expected, rtol=1e-5)
