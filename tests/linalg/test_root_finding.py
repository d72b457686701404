import math

import pytest

from margin_models.linalg.root_finding import increasing_root


def ramp(root):
    """The slope of a hinge loss along a step: it rises over a short stretch, and is level after that."""
    return lambda x: (min(x / root - 1, 30), 1 / root if x < 31 * root else 0.0)


@pytest.mark.parametrize(
    ("function", "root", "most"),
    [
        (ramp(1e-7), 1e-7, 7),
        (ramp(0.3), 0.3, 3),
        (lambda x: (math.exp(40 * x) - 2, 40 * math.exp(40 * x)), math.log(2) / 40, 10),
        (lambda x: (math.inf, math.nan) if x > 0.9 else (2 * x - 1, 2.0), 0.5, 10),
    ],
)
def test_a_line_search_finds_a_short_step_in_few_trials(function, root, most):
    trials = []
    found = increasing_root(
        lambda x: trials.append(x) or function(x), 1.0, 1.0, 1e-16, known=(0.0, -1.0), enough=1e-9
    )
    assert found == pytest.approx(root)
    assert len(trials) <= most
