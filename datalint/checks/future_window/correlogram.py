"""Which columns are worth a fit, from which sources and how far ahead: the cross-correlation of prewhitened series.

A column that is made from the past does not correlate with what is new in another column's later rows.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from datalint.analysis.arrays import Flags, Floats, Ints, batches, spaced
from datalint.analysis.significance import z_limit
from datalint.checks.future_window.histories import Histories

MOST_ROWS = 6_000
"""Enough to see a correlation of LEAST_CORRELATION."""
LEAST_CORRELATION = 0.08
"""The weakest look-ahead that can still be fitted, the maximum of a wide window, has about twice this."""
PLAIN_CORRELATION = 0.5
"""What the mean of the next four rows has."""
FIT_BY_CHANCE = 0.1
"""The share of unrelated columns that may get a fit, which costs only time."""
NEAR, FAR = 16, 512
"""The fewest and most rows in a block of the Fourier transform. Offsets reach three quarters of a block ahead."""
MOST_PRODUCTS, LEAST_POOLS = 2**14, 64
"""Of a column and a series. Past so many, from 90 columns on, the series are added up in pools (group testing), so that
the cost grows only as the width does."""
COUNTDOWN = 10
"""A series that falls so many times as often as it rises counts down to an event."""
RECENT = 8
"""The rows from whose mean a value's distance is taken, beside its distance from the last one."""
RIDGE = 1e-5
"""Keeps the regression on the past solvable where the histories are too short for its lags."""
SEARCHED_POOLS = 4
"""The pools that correlate most are split into their members. A leak shows in those of its source and near copies."""
BATCH = 16
"""The columns that are transformed at once."""
MOST_BANDS, SCORING_ROWS = 20, 600
"""Text with no more levels may name the bands of a number. So many rows give each level dozens to be scored by."""
TIE = 0.85
"""Sources within this share of the best correlation carry the same news, so the earliest and plainest goes first."""


class Peak(NamedTuple):
    """A source, and the offsets at which it correlates most, the strongest first."""

    source: int
    correlation: float
    ahead: list[int]
    behind: list[int]


class Correlogram:
    def __init__(self, sample: Histories, left_out: Collection[int]) -> None:
        """What is `left_out` is no source."""
        values, behind = sample.values[:, :MOST_ROWS], (sample.rows - sample.start)[:MOST_ROWS]
        self.width, longest = len(values), int(behind.max())
        self.block = int(np.clip(2 ** (3 * longest // 2).bit_length(), NEAR, FAR))
        self.offsets = np.arange(self.block) - self.block // 4
        self.possible, is_time = (
            np.abs(self.offsets) <= longest,
            np.array([one.kind == "time" for one in sample.inputs]),
        )
        series, rises, falls = np.empty((2, *values.shape), np.float32), *np.empty((2, self.width), np.intp)
        for part in batches(*values.shape):
            steps = np.diff(values[part]) * (behind[1:] > 0)
            rises[part], falls[part] = (np.count_nonzero(one, axis=1) for one in (steps > 0, steps < 0))
            series[:, part] = _prewhitened(values[part], behind, is_time[part], rises[part] + falls[part] > 0)
        self.moves, self.counts_down = rises + falls > 0, falls > COUNTDOWN * rises
        self.series: NDArray[Any] = series.reshape(2 * self.width, -1)
        self._ahead = self.series[: self.width]
        if bands := _scored(values, behind, [at for at, one in enumerate(sample.inputs) if one.kind == "text"]):
            self._ahead, at = self._ahead.copy(), list(bands)
            self._ahead[at] = _prewhitened(np.array([*bands.values()]), behind, is_time[at], self.moves[at])[0]
        self.offered = np.flatnonzero(~np.isin(np.arange(len(self.series)) % self.width, list(left_out)))
        self.pools, self.step = min(max(MOST_PRODUCTS // self.width, LEAST_POOLS), len(self.offered)), sample.step
        self.by_chance = z_limit(FIT_BY_CHANCE, 2 * self.pools * self.possible.sum()) / np.sqrt(len(behind))
        self.pooled_by_chance = self.by_chance * np.sqrt(len(self.offered) / max(self.pools, 1))
        self._pools = [self.offered[at :: self.pools] for at in range(self.pools)]
        self._pooled = self._spectra(np.array([self.series[pool].sum(axis=0) for pool in self._pools]))
        self._of_members = cache(lambda *members: self._spectra(self.series[list(members)]))
        self._strongest = cache(self._strongest_of_batch)

    @property
    def is_swamped(self) -> bool:
        """Whether the pools hide even a plain look-ahead."""
        return bool(self.pools < len(self.offered) and self.pooled_by_chance > PLAIN_CORRELATION)

    def _own(self, first: int) -> NDArray[Any]:
        return self._ahead if first > 0 else self.series[: self.width]

    def _spectra(self, series: Floats) -> Floats:
        """Of each block with the rows that its offsets reach (overlap-save), as frequency by block by series."""
        block, blocks = self.block, -(-series.shape[1] // self.block)
        padded = np.pad(series, ((0, 0), (block // 4, (blocks + 1) * block - series.shape[1] - block // 4)))
        spans = np.lib.stride_tricks.sliding_window_view(padded, 2 * block, axis=1)[:, ::block]
        return np.ascontiguousarray(np.fft.rfft(spans).T)

    def _correlations(self, own: Floats, spectra: Floats) -> Floats:
        """As offset by column by series."""
        rows = own.shape[1]
        blocks = np.pad(own, ((0, 0), (0, -rows % self.block))).reshape(len(own), -1, self.block)
        crossed = np.ascontiguousarray(np.fft.rfft(blocks, 2 * self.block).transpose(2, 0, 1).conj()) @ spectra
        return np.asarray(np.abs(np.fft.irfft(crossed, axis=0)[: self.block]) * (self.possible / rows)[:, None, None])

    def _strongest_of_batch(self, start: int, first: int, last: int, *members: int) -> tuple[Floats, Ints]:
        """As column by series, or by pool: the best correlation from `first` to `last`, and its offset."""
        spectra = self._of_members(*members) if members else self._pooled
        found = self._correlations(self._own(first)[start : start + BATCH], spectra)
        found[(self.offsets < first) | (self.offsets > last)] = 0
        return found.max(axis=0), self.offsets[found.argmax(axis=0)]

    def _searched(self, column: int, first: int, last: int, among: Sequence[int], least: float) -> list[int]:
        """The series that may have a peak. Most columns of a wide table have none, which many are told at once."""
        members = [*among, *(one + self.width for one in among)]
        batch = self._strongest(column - column % BATCH, first, last, *members)
        best, offsets = (part[column % BATCH] for part in batch)
        if among:
            return members if best.max() > least else []
        own, kept = self._own(first)[column], list[int]()
        for pool in np.argsort(-best)[:SEARCHED_POOLS]:
            if best[pool] >= self.pooled_by_chance:
                crossed = self.series[self._pools[pool]] @ np.roll(own, offsets[pool])
                kept += list(self._pools[pool][np.abs(crossed) >= least * len(own)])
        return kept

    def peaks(self, column: int, first: int, last: int, among: Sequence[int] = (), least: float = 1) -> list[Peak]:
        """The sources that correlate at some offset from `first` to `last`, the likeliest first."""
        wanted = (self.offsets >= first) & (self.offsets <= last)
        least = min(least, max(self.by_chance, LEAST_CORRELATION))
        members, spectra = self.offered, self._pooled
        if among or self.pools < len(self.offered):
            if not len(members := np.array(self._searched(column, first, last, among, least))):
                return []
            spectra = self._of_members(*members) if among else self._spectra(self.series[members])
        found = self._correlations(self._own(first)[column : column + 1], spectra)[:, 0]
        sources, peaks = members % self.width, []
        for source in sorted(set(sources[found[wanted].max(axis=0, initial=0) > least].tolist()) - {column}):
            profile = found[:, sources == source].max(axis=1)
            order = self.offsets[np.argsort(-profile, kind="stable")]
            ahead, behind = order[order > 0][:2].tolist(), order[order <= 0][:2].tolist()
            peaks.append(Peak(source, float(profile[wanted].max()), ahead, behind))
        tie = TIE * max((peak.correlation for peak in peaks), default=0)
        return sorted(peaks, key=lambda p: (-min(p.correlation, tie), p.ahead[0] * (last > 0), not self.step(p.source)))


def _scored(values: Floats, behind: Ints, texts: Sequence[int]) -> dict[int, Floats]:
    """Text with each level replaced by its mean in the next row of the series that the levels tell most of.

    This is optimal scaling. Hashes put bands in any order, in which their steps up and down may cancel.
    """
    rows = np.flatnonzero(behind[1:] > 0)
    if not (texts and len(rows := rows[spaced(len(rows), SCORING_ROWS)])):
        return {}
    later, found = _standardised(values[:, rows + 1]), {}
    for column in texts:
        seen = values[column, rows]
        levels = np.unique(seen[~np.isnan(seen)])
        if 2 < len(levels) <= MOST_BANDS:
            members = (seen == levels[:, None]).astype("f4")
            means = members @ later.T / (sizes := members.sum(axis=1))[:, None]
            means[:, column] = 0
            best = means[:, (sizes @ means**2).argmax()]
            found[column] = np.where(np.isin(values[column], levels), np.interp(values[column], levels, best), np.nan)
    return found


def _prewhitened(values: Floats, behind: Ints, is_time: Flags, moves: Flags) -> Floats:
    """What is new in each series, and in its distance from recent values, which moves the spread of a window."""
    known, level = ~np.isnan(values), values.copy()
    # A null takes its entity's latest value, so that the next row's return to that level is no news.
    gappy = ~known.all(axis=1)
    latest = np.maximum.accumulate(np.arange(len(behind)) * (known[gappy] | (behind == 0)), axis=1)
    level[gappy] = np.take_along_axis(values[gappy], latest, axis=1)
    level[is_time] = np.where(behind, np.diff(values[is_time], prepend=np.nan), np.nan)
    level, known = _standardised(level), known & (moves | gappy)[:, None]
    last, recent = _lagged(level, 1, behind), _trailing_mean(level, np.minimum(behind, RECENT))
    distance = _standardised(2 * np.abs(level - last) + np.abs(level - recent))
    return np.array([_innovations(series, behind, known) for series in (level, distance)])


def _standardised(series: Floats) -> Floats:
    """With 0 for null."""
    centred = series - series.mean(axis=1, keepdims=True)
    for index in np.flatnonzero(np.isnan(centred[:, 0])):
        known = ~np.isnan(line := series[index])
        centred[index] = np.where(known, line - line[known].sum() / max(known.sum(), 1), 0)
    spread = np.sqrt(np.einsum("ij,ij->i", centred, centred) / series.shape[1])
    centred /= np.where(spread > 0, spread, 1)[:, None]
    return np.asarray(centred, np.float32)


def _lagged(series: Floats, lag: int, behind: Ints) -> Floats:
    return np.asarray(np.roll(series, lag, axis=1) * (behind >= lag).astype("f4"))


def _trailing_mean(series: Floats, rows: Ints) -> Floats:
    totals = np.cumsum(series, axis=1) - series
    return np.asarray((totals - totals.take(np.arange(len(rows)) - rows, axis=1)) / np.maximum(rows, 1).astype("f4"))


def _innovations(series: Floats, behind: Ints, known: Flags) -> Floats:
    """What two lags and the entity's mean so far do not predict. The square root keeps outliers from deciding."""
    terms = np.stack(
        [*(_lagged(series, lag, behind) for lag in (1, 2)), _trailing_mean(series, behind), series], axis=1
    )
    terms *= 1 if known.all() else known[:, None].astype("f4")
    products, past = terms[:, :-1] @ terms.transpose(0, 2, 1), terms[:, :-1]
    weights = np.linalg.solve(products[..., :-1] + np.eye(3, dtype="f4") * RIDGE * len(behind), products[..., -1:])
    left = terms[:, -1] - (weights.transpose(0, 2, 1) @ past)[:, 0]
    return _standardised(np.copysign(np.sqrt(np.abs(left)), left))
