"""Values that stand out as if they had been put into gaps, and which statistic of the other values they are."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from datalint.screens.precision import Flags, Floats, Numbers, on_grid, step_of, tolerance

NEIGHBOURS = 3
"""On each side of a value, the levels that say how often it would occur by nature."""
SPIKE_RATIO = 2.5
DOMINANCE = 2
RARE_REPEATS = 0.1
NOISES = 4


class Oddities(NamedTuple):
    """For each level of a column, whether it is finer than the column's grid, and whether it is a spike."""

    finer: Flags
    spike: Flags


def oddities(numbers: Numbers) -> Oddities:
    """No average lies at either end of a column, and a spike at zero is nature's."""
    levels, counts, step = numbers.levels, numbers.counts, numbers.usual_step
    inner = np.arange(len(levels)) % (len(levels) - 1) > 0
    finer = inner & ~on_grid(levels, step) if step else np.zeros_like(inner)
    spike = inner & (levels != 0) & (counts > (2 if step else 1))
    if step and spike.any():
        around = sliding_window_view(np.pad(counts, NEIGHBOURS, mode="reflect"), 2 * NEIGHBOURS + 1)[spike]
        # The second highest neighbour, since another group's filler may be among them.
        usual = np.sort(np.delete(around, NEIGHBOURS, axis=1), axis=1)[:, -2]
        # Where hardly any value repeats, a few copies are enough.
        noise = np.sqrt(usual - (np.mean(counts > 1) < RARE_REPEATS))
        spike[spike] = counts[spike] > SPIKE_RATIO * usual + NOISES * noise
    return Oddities(finer, spike)


def is_dominant(numbers: Numbers, place: int) -> bool:
    """Whether a level is far commoner than any other inner one. People who round make many heaps, a filler one."""
    others = np.delete(np.where(numbers.levels == 0, 0, numbers.counts), [0, place, -1])
    return bool(numbers.counts[place] > DOMINANCE * others.max(initial=1))


def is_central(numbers: Numbers, value: float) -> bool:
    """Whether a value is near enough to the sample's mean or median to be the table's."""
    slack, copies = 0.05 + NOISES * numbers.noise, numbers.values == value
    near_mean = abs(value - numbers.mean) <= slack * numbers.deviation + step_of(np.array([value])) / 2
    return near_mean or abs(numbers.share_below(value) - numbers.share_above(value)) <= slack + copies.mean() / 2


class Rest(NamedTuple):
    """For each group, the values other than its filler, among the rows that the filler may have been fitted on."""

    mean: Floats
    median: Floats
    below: Floats
    above: Floats
    ties: Floats
    """How many of the filler's copies are likely to be true values, to judge by the neighbouring levels."""


def _is_mean(filler: Floats, rest: Rest, step: float, grid: float) -> Flags:
    return np.asarray(np.abs(rest.mean - filler) <= tolerance(filler, step))


def _is_median(filler: Floats, rest: Rest, step: float, grid: float) -> Flags:
    """A median is often a true value too, and such values cannot be told from the filler's copies."""
    may_be_true = on_grid(filler, grid) if grid else True
    balanced = np.abs(rest.below - rest.above) <= 1 + rest.ties + (NOISES - 1) * np.sqrt(rest.ties)
    rounded = np.abs(rest.median - filler) <= tolerance(filler, step)
    return np.asarray(rounded | (may_be_true & balanced & (rest.below > 0) & (rest.above > 0)))


FILLERS: dict[str, Callable[[Floats, Rest, float, float], Flags]] = {"mean": _is_mean, "median": _is_median}
"""Whether each group's filler, which is rounded to `step`, is that statistic of a column recorded on `grid`."""


def log_chance(statistic: str, filler: Floats, rest: Rest, step: float, deviation: float) -> Floats:
    """For each group, that an unrelated spike would pass for the statistic."""
    chance = 2 * tolerance(filler, step) / (math.sqrt(2 * math.pi) * deviation)
    if statistic == "median":
        chance = np.fmax(chance, (3 + 2 * rest.ties) / (rest.below + rest.above + 1))
    return np.asarray(np.log(np.fmin(chance, 1)))
