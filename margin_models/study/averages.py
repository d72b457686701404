"""The average of a number over a study's seeds, as every table and figure shows it."""

from collections.abc import Iterable
from statistics import fmean, median, quantiles, stdev
from typing import NamedTuple


class Average(NamedTuple):
    """Of the seeds that have a value. With fewer than two there is no band."""

    value: float | None
    seeds: int
    low: float | None = None
    high: float | None = None
    deviation: float | None = None  # of a mean


def mean_over_seeds(values: Iterable[float | None]) -> Average:
    """The mean, with a band of one standard deviation to either side."""
    numbers = [float(value) for value in values if value is not None]
    if len(numbers) < 2:
        return Average(numbers[0] if numbers else None, len(numbers))
    mean = fmean(numbers)
    deviation = stdev(numbers)
    return Average(mean, len(numbers), mean - deviation, mean + deviation, deviation)


def median_over_seeds(values: Iterable[float | None]) -> Average:
    """The median, with the quartiles as its band."""
    numbers = [float(value) for value in values if value is not None]
    if len(numbers) < 2:
        return Average(numbers[0] if numbers else None, len(numbers))
    low, _, high = quantiles(numbers, method="inclusive")
    return Average(median(numbers), len(numbers), low, high)


AVERAGES = {"mean": mean_over_seeds, "median": median_over_seeds}  # by a declared figure's `average`
