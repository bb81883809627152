"""Gaps that hold a statistic of all rows, or of the row's own class."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.checks.context import Context
from datalint.checks.fits import Fit, Fits, fits
from datalint.checks.sampled import at_hand, finite, sampled
from datalint.checks.undeclared.preprocessing_before_split.step import Seen
from datalint.dataset.rows import Dataset
from datalint.dataset.table import ROW, Frame
from datalint.screens.fillers import FILLERS, NEIGHBOURS, Rest, is_central, is_dominant, log_chance, oddities
from datalint.screens.groupings import Grouping, equal_pairs
from datalint.screens.precision import EXACT, Flags, Numbers, on_grid, step_of

MOST_VALUES = 2
MOST_GROUPINGS = 3
MOST_GROUPS = 2_000
LEAST_AGREEMENT = 0.6
"""Of the pairs of odd values in one group, the share that are equal. True values that equal another group's filler
keep it below 1."""
MOST_COMPARED = 20
MOST_ALIKE = 0.9
LEAST_EXPLAINED = 0.8
_VALUE, _ODD, _GAP, _FILLER, _GROUP = "value", "odd", "gap", "filler", "group"


class _Candidate(NamedTuple):
    name: str
    keys: Grouping
    odd: nw.Expr | None
    """True on the values that may be fillers; None for any that repeats within its group."""
    tries: int
    """How many values of a group stood out as much."""
    is_lone_fraction: bool = False


def fillers(context: Context, names: Sequence[str]) -> Iterator[Seen]:
    data, split = context.data, fits(context.data)
    for name in names:
        tried = (one for one in _candidates(data, name) if split.allowed or data.label in one.keys)
        if seen := next(filter(None, (_judged(context, split, one) for one in tried)), None):
            yield seen


def _off_grid(step: float) -> nw.Expr:
    """The opposite of `on_grid`, for the engine."""
    value = nw.col(_VALUE)
    nearest = (value / step).round() * step
    return ((value - nearest).abs() > value.abs() * EXACT) & (nearest.cast(nw.Float32).cast(nw.Float64) != value)


def _candidates(data: Dataset, name: str) -> Iterator[_Candidate]:
    numbers = sampled(data).numbers[name]
    levels, step = numbers.levels, numbers.usual_step
    finer, spike = oddities(numbers)
    odd = np.flatnonzero(finer | spike)
    for place in odd[np.argsort(-numbers.counts[odd], kind="stable")[:MOST_VALUES]]:
        value, copies = float(levels[place]), numbers.counts[place]
        lone = bool(finer[place] and finer.sum() == 1 and step == 1)
        peers = int(((finer if finer[place] else spike) & (3 * numbers.counts > copies)).sum())
        stands_out = (finer[place] and peers == 1) or is_dominant(numbers, place)
        if not stands_out or (copies == 1 and not sampled(data).is_whole):
            continue
        if is_central(numbers, value) or (lone and abs(value - numbers.mean) < numbers.deviation / 2):
            yield _Candidate(name, (), nw.col(_VALUE) == value, peers, lone)
    if finer.sum() > 1:
        yield from (_Candidate(name, keys, _off_grid(step), 1) for keys in _groupings(data, name, numbers, finer))
    if spike.any() and len(odd) > 1:
        test = nw.col(_VALUE).is_in(levels[spike].tolist()) | _off_grid(step) if step else None
        yield from (_Candidate(name, keys, test, 2) for keys in _groupings(data, name, numbers, finer | spike))


def _groupings(data: Dataset, name: str, numbers: Numbers, odd: Flags) -> list[Grouping]:
    """The keys that fix the odd values, but not all values."""
    keys, is_odd = sampled(data).keys, np.isin(numbers.values, numbers.levels[odd])
    rows, known = np.flatnonzero(is_odd), np.flatnonzero(numbers.known)
    first, second = (rows[places] for places in equal_pairs(numbers.values[rows]))
    others = islice((x.values for other, x in sampled(data).numbers.items() if other != name), MOST_COMPARED)
    # The values of rows that were copied repeat too.
    if not len(first) or np.mean([values[first] == values[second] for values in others] or 0) > MOST_ALIKE:
        return []

    def agreement(grouping: Grouping, among: np.ndarray) -> float:
        first, second = equal_pairs(keys.of(grouping, among))
        return float((numbers.values[among[first]] == numbers.values[among[second]]).sum() / (len(first) + 0.5))

    # Coarse keys win ties, since a finer one fixes the values too.
    scores = {one: round(agreement(one, rows), 1) for one in keys.leads(numbers.values, rows, but=name)}
    best = sorted((one for one in scores if scores[one] >= LEAST_AGREEMENT), key=lambda one: -scores[one])
    return [one for one in best[:MOST_GROUPINGS] if agreement(one, known) < LEAST_AGREEMENT]


def _with_gaps(data: Dataset, candidate: _Candidate) -> Frame:
    """Each row with its group's filler, which is the group's commonest odd value, and whether it holds that."""
    value, odd = nw.col(_VALUE), nw.col(_ODD)
    frame = data.frame.with_columns(finite(data, candidate.name).alias(_VALUE)).drop_nulls(_VALUE)
    if not candidate.keys:
        assert candidate.odd is not None
        return frame.with_columns(candidate.odd.alias(_ODD), candidate.odd.alias(_GAP), nw.lit(0.0).alias(_GROUP))
    frame = data.adapter.with_draw(frame, _GROUP, data.fields(candidate.keys))
    frame = frame.with_columns(copies=nw.len().over(_GROUP, _VALUE))
    frame = frame.with_columns((nw.col("copies") > 1 if candidate.odd is None else candidate.odd).alias(_ODD))
    frame = frame.with_columns(copies=nw.col("copies") * odd.cast(nw.Int64))
    frame = frame.with_columns(commonest=odd & (nw.col("copies") == nw.col("copies").max().over(_GROUP)))
    frame = frame.with_columns(nw.when("commonest").then(value).max().over(_GROUP).alias(_FILLER))
    return frame.drop_nulls(_FILLER).with_columns((value == nw.col(_FILLER)).alias(_GAP))


def _groups(data: Dataset, frame: Frame, grid: float, every: Sequence[Fit], scored: Fit) -> pl.DataFrame:
    value, gap = nw.col(_VALUE), nw.col(_GAP)
    distance = value - nw.col(_FILLER)
    parts = {"gaps": gap, "odds": nw.col(_ODD), "scored": gap & scored.member}
    parts |= {"fractions": _off_grid(1), **{f"in{f}": fit.member & ~gap for f, fit in enumerate(every)}}
    for f in range(len(every)):
        rest = parts[f"in{f}"]
        near = distance.abs() < (NEIGHBOURS + 0.25) * grid
        parts |= {f"below{f}": rest & (distance < 0), f"above{f}": rest & (distance > 0), f"ties{f}": rest & near}
    frame = frame.select(
        _GROUP,
        _FILLER,
        *(test.cast(nw.Int64).alias(name) for name, test in parts.items()),
        *(nw.when(parts[f"in{f}"]).then(value).alias(f"rest{f}") for f in range(len(every))),
    )
    grouped = frame.group_by(_GROUP).agg(
        nw.col(_FILLER).max(),
        nw.col(*parts).sum(),
        *(nw.col(f"rest{f}").mean().alias(f"mean{f}") for f in range(len(every))),
        *(nw.col(f"rest{f}").median().alias(f"median{f}") for f in range(len(every))),
    )
    return data.collect(grouped.top_k(MOST_GROUPS, by=_GROUP)).sort(_GROUP)


def _rest(groups: pl.DataFrame, f: int) -> Rest:
    rest = Rest(*(groups[f"{part}{f}"].cast(pl.Float64).to_numpy() for part in Rest._fields))
    return rest._replace(ties=rest.ties / (2 * NEIGHBOURS))


def _judged(context: Context, split: Fits, candidate: _Candidate) -> Seen | None:
    data, name, keys = at_hand(context.data), candidate.name, candidate.keys
    numbers, every = sampled(context.data).numbers[name], (*split.forbidden, *split.allowed)
    frame = _with_gaps(data, candidate)
    if not keys:
        frame = frame.with_columns(nw.when(_GAP).then(nw.col(_VALUE)).max().alias(_FILLER))
    groups = _groups(data, frame, numbers.usual_step, every, split.scored)
    filler, gaps = groups[_FILLER].to_numpy(), groups["gaps"].to_numpy()
    if gaps.sum() < groups["odds"].sum() / 2 or not len(gaps):
        return None
    step, rests = step_of(filler), [_rest(groups, f) for f in range(len(every))]
    hits = {
        (statistic, f): test(filler, rest, step, numbers.usual_step)
        for f, rest in enumerate(rests)
        for statistic, test in FILLERS.items()
    }
    # A held-out row's own class is forbidden, whichever rows gave the statistic.
    by_class = data.label in keys
    suspected = len(every) if by_class else len(split.forbidden)
    explained = {key: int(gaps[hit].sum()) for key, hit in hits.items()}
    statistic, f = max((key for key in hits if key[1] < suspected), key=explained.__getitem__)
    hit, rival = hits[statistic, f], max((n for key, n in explained.items() if key[1] >= suspected), default=0)
    lone = candidate.is_lone_fraction and gaps[0] > 1 and groups["fractions"][0] == gaps[0]
    chance = np.fmin(log_chance(statistic, filler, rests[f], step, numbers.deviation) + math.log(candidate.tries), 0)
    beyond_chance = lone or chance[hit].sum() < math.log(context.threshold("significance"))
    if explained[statistic, f] > max(rival, LEAST_EXPLAINED * gaps.sum()) and beyond_chance:
        if by_class and (len(set(filler[hit])) < 2 or not groups["scored"].to_numpy()[hit].any()):
            return None
        made = f"the {statistic}{f' by {prose.named(keys)}' if keys else ''} over {every[f].title}"
    elif lone and not rival and _is_unexplained(filler, step, rests[suspected:]):
        made = "a fraction, among whole numbers, that is neither the training mean nor the training median"
    else:
        return None
    rows, examples = data.tally(nw.col(_GAP), frame.select(ROW, _GAP))
    words = prose.counted(rows, "row holds it", "rows hold it")
    if not by_class:
        words += f", and {split.allowed[0].title} alone gives another value"
    return Seen(name, f"filled with {made}", words, rows, examples, by_class)


def _is_unexplained(filler: np.ndarray, step: float, allowed: Sequence[Rest]) -> bool:
    """Halves and quarters occur by nature, and a training mean may have been cut short rather than rounded."""
    return not on_grid(filler, 0.25).all() and all(abs(filler - rest.mean) >= step for rest in allowed)
