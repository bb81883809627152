"""Values that stand out in the sample as if they had been imputed, overall or within groups."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import narwhals as nw
import numpy as np

from datalint.analysis.arrays import Flags
from datalint.analysis.columns import Column
from datalint.analysis.keys import Codes, Grouping, equal_pairs
from datalint.analysis.rounding import FLOAT64_ERROR, on_grid, step_of
from datalint.analysis.sampling import SAMPLING_Z, sampled
from datalint.checks.recomputed import is_verified
from datalint.dataset.rows import Dataset

NEIGHBOURS = 3
"""On each side of a value, the levels that say how often it would occur by nature."""
SPIKE_RATIO = 2.5
"""How much commoner than its neighbours a spike is. The mode of a smooth distribution stays below it."""
LEEWAY = 0.05
"""In standard deviations, how far the centre of the fitted rows may be from that of all, besides sampling error."""
DOMINANCE = 2
"""How much commoner than any other level one imputed value is. People who round make many heaps of like size."""
PEER_RATIO = 3
"""A value with a third as many copies would have been tried as well, so it counts among the tests."""
RARE_REPEATS = 0.1
"""Where fewer of a column's levels repeat, a few copies are enough for a spike."""
MOST_VALUES = 2
"""The commonest odd values that are tried: a sentinel may outnumber the imputed one."""
MOST_GROUPINGS = 3
"""For one column. Each costs a pass."""
LEAST_AGREEMENT = 0.6
"""Of the pairs of odd values in one group, the share that are equal. True values that equal another group's imputed
one keep it below 1."""
COMPARED_COLUMNS, COPY_SIMILARITY = 20, 0.9
"""Rows that are equal in that share of so many other columns are duplicates, whose values repeat without imputation."""
VALUE = "value"
_AROUND = np.delete(np.arange(2 * NEIGHBOURS + 1), NEIGHBOURS)


class Oddities(NamedTuple):
    """For each level of a column, whether it is finer than the column's grid, and whether it is a spike."""

    finer: Flags
    spike: Flags


class Candidate(NamedTuple):
    name: str
    keys: Grouping
    odd: nw.Expr | None
    """True on the values that may be imputed; None for any that repeats within its group."""
    tests: int
    """How many values of a group stood out as much, for the Bonferroni correction."""
    is_lone_fraction: bool = False
    value: float | None = None
    """The one value, where there are no groups."""


def oddities(numbers: Column) -> Oddities:
    """No average lies at either end of a column, and a spike at zero is nature's."""
    levels, counts, step = numbers.levels, numbers.counts, numbers.usual_step
    inner = np.arange(len(levels)) % (len(levels) - 1) > 0
    finer = inner & ~on_grid(levels, step) if step else np.zeros_like(inner)
    spike = inner & (levels != 0) & (counts > (2 if step else 1))
    if step and spike.any():
        around = np.pad(counts, NEIGHBOURS, mode="reflect")[np.flatnonzero(spike)[:, None] + _AROUND]
        # The second highest neighbour, since another group's imputed value may be among them.
        usual = np.sort(around, axis=1)[:, -2]
        # Counts are Poisson.
        error = np.sqrt(usual - (np.mean(counts > 1) < RARE_REPEATS))
        spike[spike] = counts[spike] > SPIKE_RATIO * usual + SAMPLING_Z * error
    return Oddities(finer, spike)


def _is_dominant(numbers: Column, index: int) -> bool:
    """Whether a level is far commoner than any other inner one."""
    others = np.delete(np.where(numbers.levels == 0, 0, numbers.counts), [0, index, -1])
    return bool(numbers.counts[index] > DOMINANCE * others.max(initial=1))


def _is_central(numbers: Column, value: float) -> bool:
    """Whether a value is near enough to the sample's mean or median to be the table's."""
    slack, copies = LEEWAY + SAMPLING_Z * numbers.standard_error, numbers.values == value
    near_mean = abs(value - numbers.mean) <= slack * numbers.deviation + step_of(np.array([value])) / 2
    return near_mean or abs(numbers.share_below(value) - numbers.share_above(value)) <= slack + copies.mean() / 2


def _are_central(numbers: Column, codes: Codes, odd: Flags, fitted: Sequence[Flags]) -> bool:
    """Whether most copies of each group's commonest odd value may be its mean or median, on one set of fitted rows."""
    values, groups = numbers.values, np.unique(codes, return_inverse=True)[1]
    (owners, levels), counts = np.unique(np.stack([groups[odd], values[odd]]), axis=1, return_counts=True)
    order = np.argsort(counts, kind="stable")
    imputed, repeats = np.zeros((2, groups.max() + 1))
    imputed[owners[order].astype(int)], repeats[owners[order].astype(int)] = levels[order], counts[order] - 1
    distance, rounding = np.where(numbers.known, values - imputed[groups], 0), step_of(levels) / 2

    def central(rows: Flags) -> Flags:
        weights = numbers.weights * (rows & numbers.known)
        parts = (weights, distance, distance**2, np.sign(distance), abs(distance) <= rounding)
        size = np.bincount(groups, weights)
        weight, shift, square, tilt, ties = (np.bincount(groups, weights * part) / size for part in parts)
        slack = LEEWAY + SAMPLING_Z * np.sqrt(weight / size)
        deviation = np.fmax(numbers.deviation, np.sqrt(square - shift**2))
        # A group without fitted rows in the sample has NaN here, and gets the benefit of the doubt.
        return np.asarray(~((abs(shift) > slack * deviation + rounding) & (abs(tilt) > slack + ties)))

    return any(2 * repeats[central(rows)].sum() >= repeats.sum() for rows in fitted)


def off_grid(step: float) -> nw.Expr:
    """The opposite of `on_grid`, for the engine."""
    value = nw.col(VALUE)
    nearest = (value / step).round() * step
    return ((value - nearest).abs() > value.abs() * FLOAT64_ERROR) & (
        nearest.cast(nw.Float32).cast(nw.Float64) != value
    )


def candidates(data: Dataset, name: str, fitted: Sequence[Flags]) -> Iterator[Candidate]:
    view = sampled(data)
    numbers = view.numbers[name]
    levels, step = numbers.levels, numbers.usual_step
    finer, spike = oddities(numbers)
    odd = np.flatnonzero(finer | spike)
    for index in odd[np.argsort(-numbers.counts[odd], kind="stable")[:MOST_VALUES]]:
        value, copies = float(levels[index]), numbers.counts[index]
        lone = bool(finer[index] and finer.sum() == 1 and step == 1)
        peers = int(((finer if finer[index] else spike) & (PEER_RATIO * numbers.counts > copies)).sum())
        stands_out = (finer[index] and peers == 1) or _is_dominant(numbers, index)
        if not stands_out or (copies == 1 and not view.is_whole):
            continue
        if _is_central(numbers, value) or (lone and abs(value - numbers.mean) < numbers.deviation / 2):
            yield Candidate(name, (), nw.col(VALUE) == value, peers, lone, value)
    # Recomputation lets one imputed value pass in empty windows, but not one for each group.
    if is_verified(data, name):
        return
    if finer.sum() > 1:
        yield from (Candidate(name, keys, off_grid(step), 1) for keys in _groupings(data, name, numbers, finer))
    if spike.any() and len(odd) > 1:
        test = nw.col(VALUE).is_in(levels[spike].tolist()) | off_grid(step) if step else None
        for keys in _groupings(data, name, numbers, finer | spike):
            # A few spikes arise by chance, and some key then seems to fix them. They are not worth a pass.
            if view.is_whole or _are_central(numbers, view.keys.of(keys), np.isin(numbers.values, levels[odd]), fitted):
                yield Candidate(name, keys, test, 2)


def _groupings(data: Dataset, name: str, numbers: Column, odd: Flags) -> list[Grouping]:
    """The keys that fix the odd values, but not all values."""
    keys, is_odd = sampled(data).keys, np.isin(numbers.values, numbers.levels[odd])
    rows, known = np.flatnonzero(is_odd), np.flatnonzero(numbers.known)
    first, second = (rows[indices] for indices in equal_pairs(numbers.values[rows]))
    others = islice((x.values for other, x in sampled(data).numbers.items() if other != name), COMPARED_COLUMNS)
    if not len(first) or np.mean([values[first] == values[second] for values in others] or 0) > COPY_SIMILARITY:
        return []

    def agreement(grouping: Grouping, among: np.ndarray) -> float:
        first, second = equal_pairs(keys.of(grouping, among))
        return float((numbers.values[among[first]] == numbers.values[among[second]]).sum() / (len(first) + 0.5))

    # Coarse keys win ties, since a finer one fixes the values too.
    scores = {one: round(agreement(one, rows), 1) for one in keys.leads(numbers.values, rows, but=name)}
    best = sorted((one for one in scores if scores[one] >= LEAST_AGREEMENT), key=lambda one: -scores[one])
    return [one for one in best[:MOST_GROUPINGS] if agreement(one, known) < LEAST_AGREEMENT]
