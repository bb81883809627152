"""A seeded few of the cases, for searches and edges that do not need them all."""

import numpy as np

from datalint.modelling.target import Array

GLIMPSE = 20_000


def evenly(size: int, most: int = GLIMPSE) -> Array:
    """A seeded choice of places, in order: one from each of `most` equal stretches."""
    if size <= most:
        return np.arange(size)
    return ((np.arange(most) + np.random.default_rng(0).random(most)) * (size / most)).astype(np.int64)


def glimpse(numbers: Array) -> Array:
    some: Array = numbers[evenly(len(numbers))]
    return np.asarray(some[np.isfinite(some)])
