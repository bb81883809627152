"""Statistics of a whole history or calendar period: columns that hold one, or were set against or scaled by one."""

from collections.abc import Collection, Iterator

import numpy as np

from datalint.analysis.arrays import Floats, spaced
from datalint.analysis.rounding import FLOAT32_ERROR
from datalint.analysis.significance import log_binomial_tail
from datalint.checks.future_window.histories import Histories
from datalint.checks.future_window.judgement import LEAST_P, Limits
from datalint.checks.future_window.windows import LEVELS, Cells

LEAST_PERIODS, MOST_PERIODS, MOST_ROWS = 8, 64, 4_000
"""On which candidates are looked for."""
NEIGHBOURS = 256
"""A column is compared with so many statistics, the nearest on a random projection, however wide the table."""
LEAST_CORRELATION = 0.8
"""Of ranks, for a statistic to be worth a fit."""
PERIODS_PER_BAND = 4
"""With fewer, the levels of any column would explain much of a statistic by chance."""
LEAST_SOURCES = 3
"""Fitted for each column, as its source's near copies rank alike."""
LEAST_LEVELS = 13
"""A column with fewer values may be a design, in which every entity gets each treatment once."""
RUNS, RUN_STEPS, LEAST_EACH_WAY = 4, 24, 6
"""Two series go together if one of these runs of steps agrees, so a blank or a rounded tie spoils only its own."""
RUNNERS_UP = 3
"""The values next to an extreme that show whether periods simply repeat each other's values."""
NEARLY_SAME = 0.01
"""In standard deviations within a period. A statistic that varies more between periods was not scaled to a value."""
SCALED_TO = ("mean", "total", "minimum", "maximum")
_EXTREMES = {SCALED_TO.index("minimum"): 1, SCALED_TO.index("maximum"): -1}
USUAL_TARGETS = (0, 1, -1, 100)
"""What people scale a statistic to."""


def whole_periods(sample: Histories, period: str) -> Cells | None:
    """Every series in some periods of several rows, if there are a few."""
    low, high = sample.period(period)
    whole = (sample.opens | (low > sample.start)) & (sample.closes | (high < sample.stop))
    low = np.flatnonzero((low == sample.rows) & whole & (high - low > 1))
    low = low[spaced(len(low), MOST_PERIODS)]
    low = low[spaced(len(low), max(MOST_ROWS // (high[low] - low).max(initial=1), LEAST_PERIODS))]
    return Cells(sample.values, sample.times, low, low, high[low]) if len(low) > 2 else None


def held_candidates(cells: Cells, columns: Collection[int]) -> Iterator[tuple[int, int]]:
    """Columns that keep one value in each period, with the sources whose statistics go with that value."""
    low = cells.least
    lasts = ~np.asarray((low < cells.most).any(axis=1))
    held = [column for column in columns if lasts[column] and np.fmin.reduce(low[column]) < np.fmax.reduce(low[column])]
    if not held:
        return
    lines = [line[~lasts] for line in (*(one(cells) for one in LEVELS.values()), cells.count)]
    sources, offered = np.tile(np.flatnonzero(~lasts), len(lines)), unit_ranks(np.concatenate(lines))
    axis = np.random.default_rng(0).normal(size=len(cells.rows))
    order = np.argsort(positions := np.abs(offered @ axis))
    for column, ranks in zip(held, unit_ranks(low[held]), strict=True):
        first = np.searchsorted(positions[order], abs(ranks @ axis)) - NEIGHBOURS // 2
        near = order[max(min(first, len(order) - NEIGHBOURS), 0) :][:NEIGHBOURS]
        # The correlation ratio does not depend on the order of a few levels, which text does not have.
        members = ranks == np.unique(ranks)[:, None]
        is_banded = PERIODS_PER_BAND * len(members) <= len(ranks)
        basis = members / np.sqrt(members.sum(axis=1, keepdims=True)) if is_banded else ranks[None]
        strengths = np.linalg.norm(offered[near] @ basis.T, axis=1)
        best = dict.fromkeys(sources[near[at]] for at in np.argsort(-strengths) if strengths[at] >= LEAST_CORRELATION)
        # Among few periods, many statistics rank alike.
        yield from ((column, int(source)) for source in list(best)[: max(MOST_PERIODS // len(axis), LEAST_SOURCES)])


def relative_candidates(cells: Cells, columns: Collection[int]) -> list[tuple[int, int]]:
    """Columns that rise and fall with a source within each period, as any that sets it against a statistic does."""
    inner = np.arange(1, cells.values.shape[-1]) < (cells.high - cells.low)[:, None]
    period, at = np.argwhere(inner)[: RUNS * RUN_STEPS].T
    steps = np.sign(np.nan_to_num(cells.values[:, period, at + 1] - cells.values[:, period, at])).astype(np.int8)
    pairs = set[tuple[int, int]]()
    for run in np.array_split(steps, max(len(at) // RUN_STEPS, 1), axis=1):
        firsts: dict[bytes, int] = {}
        for index in np.flatnonzero(
            np.minimum((run > 0).sum(axis=1), (run < 0).sum(axis=1)) >= LEAST_EACH_WAY
        ).tolist():
            first = firsts.setdefault(min(run[index].tobytes(), (-run[index]).tobytes()), index)
            pairs |= {(index, first), (first, index)}
    return sorted((column, source) for column, source in pairs if column in columns and column != source)


def unit_ranks(lines: Floats) -> Floats:
    """Centred and of unit length, with ties sharing a rank, and a null in the middle."""
    ranks = np.zeros(lines.shape, dtype=np.int16)
    for other in lines.T[:, :, None]:
        ranks += (lines > other).view(np.int8) - (lines < other).view(np.int8)
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1))


def scaled(sample: Histories, cells: Cells, columns: Collection[int], limits: Limits) -> Iterator[tuple[int, str]]:
    """Columns with a statistic that is the same in every period, which its first rows alone could not arrange."""
    size = len(cells.rows)
    whole = np.array([cells.total / cells.count, cells.total, cells.least, cells.most])
    targets = np.sort(whole)[..., [size // 2]]
    misses, near = np.abs(whole - targets), NEARLY_SAME * np.sort(np.nan_to_num(cells.spread))[:, [size // 2]]
    is_close = ((misses < near).mean(axis=2) >= limits.fine_share).any(axis=0)
    close = [column for column in columns if is_close[column] and sample.inputs[column].kind == "number"]
    if not close:
        return
    values, count, steps = cells.values[close], cells.count[close], np.array([*map(sample.step, close)])
    slack = steps + FLOAT32_ERROR * np.fmax.reduce(np.abs(whole[2:, close]), axis=(0, 2))
    within = np.array([slack, slack * np.sqrt(np.median(count, axis=1)), slack, slack])
    # The room is how far the statistic would be off by chance: that of a period's first half, or the runner-up.
    half = np.nansum(values * (np.arange(values.shape[2]) < count[..., None] // 2), axis=2)
    rooms = [np.abs(part - np.nanmedian(part, axis=1, keepdims=True)) for part in (half / (count // 2), half)]
    # Periods that keep one value throughout, as at a legal limit, agree without any scaling.
    met = (misses[:, close] <= within[..., None]) & (cells.least[close] < cells.most[close])
    for index, sign in _EXTREMES.items():
        # Unlike a floor or a cap, such an extreme is met once, and at neither end.
        at = np.where(cells.known[close], sign * values, np.inf).argmin(axis=2)
        rooms.append(np.diff(np.sort(sign * values)[..., :2])[..., 0])
        met[index] &= (at > cells.early[close]) & (at < cells.late[close]) & (rooms[-1] > slack[:, None])
    chances = within / np.median(np.nan_to_num(rooms), axis=2)
    is_telling = (met.mean(axis=2) >= limits.fine_share) & (chances < 1)
    for line in np.flatnonzero(is_telling.any(axis=0)):
        column, evidence = close[line], np.zeros(len(SCALED_TO))
        for index in np.flatnonzero(is_telling[:, line]).tolist():
            recurring = 0.0
            if index in _EXTREMES:
                recurring = _recurring(np.sort(_EXTREMES[index] * values[line]))
                is_met = (misses[index, column] <= slack[line]).mean() >= limits.least_share
                if not is_met or recurring >= limits.least_share:
                    continue
            # A value other than these is learned from one of the periods.
            free = np.abs(targets[index, column] - USUAL_TARGETS).min() > within[index, line]
            # It may be the lowest reading of a coarse instrument, which recurs about as often as the next ones.
            chance = max(chances[index, line], LEAST_P, free * (recurring - 1 / size))
            evidence[index] = log_binomial_tail(met[index, line].sum() - free, size - free, chance)
        # The mean and the total tell the same.
        is_sure = evidence.sum() - evidence[:2].max() <= limits.log_p and len(np.unique(values[line])) >= LEAST_LEVELS
        if is_sure and not sample.is_scheduled(column, or_shared=True):
            yield column, SCALED_TO[evidence.argmin()]


def _recurring(ordered: Floats) -> float:
    """The share of the periods with the commonest runner-up. In a timetable those recur just as the extreme does."""
    near = ordered[:, 1 : RUNNERS_UP + 1]
    return float((near[..., None] == near.ravel()).any(axis=1).mean(axis=0).max())
