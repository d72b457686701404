"""Seeded synthetic data, with labels ±1 in equal numbers."""

from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..linalg.arrays import Array
from ..utils.limits import require_dense_fits
from ..utils.validation import Count, Number, Positive, Section, Seed, key_error, one_of

Random = np.random.Generator


def _separable(y: Array, random: Random, recipe: "Recipe") -> Array:
    """The first two rows face each other across the gap, so the widest margin is the one asked for."""
    X = random.normal(size=(len(y), recipe.features))
    X[0, 0] = 0
    X[1] = X[0]
    X[:, 0] = y * (recipe.margin + np.abs(X[:, 0]))
    direction = random.normal(size=recipe.features)
    return X - np.outer(X @ direction, 2 * direction / (direction @ direction))


def _overlapping(y: Array, random: Random, recipe: "Recipe") -> Array:
    """Two Gaussians whose means are 2 apart."""
    spread = 1.0 if recipe.noise is None else recipe.noise
    return y[:, None] / np.sqrt(recipe.features) + random.normal(0, spread, (len(y), recipe.features))


def _biased(y: Array, random: Random, recipe: "Recipe") -> Array:
    """A group of 0 or 1 that matches 3 labels in 4, a clue to the label, and then clues to the group."""
    group = (y > 0) == (random.uniform(size=len(y)) < 0.75)
    spread = 1.0 if recipe.noise is None else recipe.noise
    X = random.normal(0, spread, (len(y), recipe.features))
    X[:, 0] = group
    X[:, 1] += y
    X[:, 2:] += np.where(group, 1, -1)[:, None]
    return X


def _moons(y: Array, random: Random, recipe: "Recipe") -> Array:
    angle = random.uniform(0, np.pi, len(y))
    return _blurred(y[:, None] * np.c_[np.cos(angle) - 0.5, np.sin(angle) - 0.25], random, recipe)


def _circles(y: Array, random: Random, recipe: "Recipe") -> Array:
    angle = random.uniform(0, 2 * np.pi, len(y))
    return _blurred((0.75 - y[:, None] / 4) * np.c_[np.cos(angle), np.sin(angle)], random, recipe)


def _xor(y: Array, random: Random, recipe: "Recipe") -> Array:
    side = random.choice([-1, 1], len(y))
    return _blurred(np.c_[side, side * y] * random.uniform(0.2, 1, (len(y), 2)), random, recipe)


def _blurred(plane: Array, random: Random, recipe: "Recipe") -> Array:
    """Features beyond the first two are noise alone."""
    spread = 0.1 if recipe.noise is None else recipe.noise
    X = random.normal(0, spread, (len(plane), recipe.features))
    X[:, :2] += plane
    return X


GENERATORS: dict[str, Callable[[Array, Random, "Recipe"], Array]] = {
    "separable": _separable,
    "overlapping": _overlapping,
    "moons": _moons,
    "circles": _circles,
    "xor": _xor,
    "biased": _biased,
}


class Recipe(Section):
    shorthand = "name"

    name: Annotated[str, *one_of("generator", GENERATORS)]
    rows: Annotated[Count, Field(ge=2)] = 200
    features: Annotated[Count, Field(ge=2)] = 2
    seed: Seed = 0
    margin: Positive = 0.5
    """For separable: the widest margin."""
    noise: Annotated[Number, Field(ge=0)] | None = None
    """For the others: the standard deviation. It is 1 for overlapping and biased, and otherwise 0.1."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        unused = "noise" if self.name == "separable" else "margin"
        if unused in self.model_fields_set:
            raise key_error(unused, f"the generator {self.name} has no {unused}.")
        require_dense_fits("this generated data", self.rows, self.features, "Ask for fewer rows.")
        return self

    @property
    def parameters(self) -> dict[str, float]:
        unused = "noise" if self.name == "separable" else "margin"
        return {key: value for key, value in self if key not in ("name", unused) and value is not None}

    def draw(self) -> tuple[Array, Array]:
        y = np.resize([1, -1], self.rows)
        return GENERATORS[self.name](y, np.random.default_rng(self.seed), self), y
