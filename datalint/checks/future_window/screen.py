"""Which columns are worth a fit, from which sources and how far ahead: the cross-correlation of prewhitened series.

A column that is made from the past does not correlate with what is new in another column's later rows.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from datalint.analysis.arrays import Floats, Ints
from datalint.analysis.significance import z_limit
from datalint.checks.future_window.histories import Histories

MOST_ROWS = 6_000
"""Enough to see a correlation of LEAST_CORRELATION."""
LEAST_CORRELATION = 0.08
"""The weakest look-ahead that can still be fitted, the maximum of a wide window, has about twice this."""
PLAIN_CORRELATION = 0.5
"""What the mean of the next four rows has."""
SCREEN_CHANCE = 0.1
"""The share of unrelated columns that may get a fit, which costs only time."""
FAR = 512
"""The most rows in a block of the Fourier transform. Offsets reach three quarters of a block ahead."""
MOST_PRODUCTS, LEAST_POOLS = 2**14, 64
"""Of a column and a series. Past so many, from 90 columns on, the series are added up in pools (group testing), so that
the cost grows only as the width does."""
COUNTDOWN = 10
"""A series that falls so many times as often as it rises counts down to an event."""
TIE = 0.85
"""Sources within this share of the best correlation carry the same news, so the earliest and plainest goes first."""


class Peak(NamedTuple):
    """A source, and the offsets at which it correlates most, the strongest first."""

    source: int
    correlation: float
    ahead: list[int]
    behind: list[int]


class Screen:
    def __init__(self, sample: Histories, left_out: Collection[int]) -> None:
        """What is `left_out` is no source."""
        values, behind = sample.values[:, :MOST_ROWS], (sample.rows - sample.start)[:MOST_ROWS]
        self.width, longest = len(values), int(behind.max())
        self.block = int(np.clip(2 ** (3 * longest // 2).bit_length(), 16, FAR))
        self.offsets = np.arange(self.block) - self.block // 4
        self.possible, level = np.abs(self.offsets) <= longest, _standardised(_carried(values, behind))
        for index in (index for index, one in enumerate(sample.inputs) if one.kind == "time"):
            level[index] = _standardised(np.where(behind, np.diff(values[[index]], prepend=np.nan), np.nan))
        steps = np.diff(values) * (behind[1:] > 0)
        rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        self.moves, self.counts_down = rises + falls > 0, falls > COUNTDOWN * rises
        # How far a value lies from recent ones is what moves the spread of a window.
        distance = np.sum([abs(level - _trailing_mean(level, np.minimum(behind, rows))) for rows in (1, 1, 8)], axis=0)
        known = np.tile(~np.isnan(values) & (self.moves | np.isnan(values).any(axis=1))[:, None], (2, 1))
        self.series = _innovations(np.concatenate([level, _standardised(distance)]), behind, known)
        self.offered = np.flatnonzero(~np.isin(np.arange(len(self.series)) % self.width, list(left_out)))
        self.pools, self.step = min(max(MOST_PRODUCTS // self.width, LEAST_POOLS), len(self.offered)), sample.step
        self.by_chance = z_limit(SCREEN_CHANCE, 2 * self.pools * self.possible.sum()) / np.sqrt(len(behind))
        self.pooled_by_chance = self.by_chance * np.sqrt(len(self.offered) / max(self.pools, 1))
        self._pools = [self.offered[at :: self.pools] for at in range(self.pools)]
        self._pooled = self._spectra(np.array([self.series[pool].sum(axis=0) for pool in self._pools]))
        self._of_members = cache(lambda *members: self._spectra(self.series[list(members)]))

    @property
    def is_swamped(self) -> bool:
        """Whether the pools hide even a plain look-ahead."""
        return bool(self.pools < len(self.offered) and self.pooled_by_chance > PLAIN_CORRELATION)

    def _spectra(self, series: Floats) -> Floats:
        """Of each block with the rows that its offsets reach (overlap-save), as frequency by block by series."""
        block, blocks = self.block, -(-series.shape[1] // self.block)
        padded = np.pad(series, ((0, 0), (block // 4, (blocks + 1) * block - series.shape[1] - block // 4)))
        spans = np.lib.stride_tricks.sliding_window_view(padded, 2 * block, axis=1)[:, ::block]
        return np.ascontiguousarray(np.fft.rfft(spans).T)

    def _correlations(self, column: int, spectra: Floats) -> Floats:
        """As offset by series."""
        blocks = np.pad(own := self.series[column], (0, -len(own) % self.block)).reshape(-1, self.block)
        crossed = np.fft.rfft(blocks, 2 * self.block).T.conj()[:, None] @ spectra
        return np.asarray(np.abs(np.fft.irfft(crossed[:, 0], axis=0)[: self.block]) * self.possible[:, None] / len(own))

    def peaks(self, column: int, first: int, last: int, among: Sequence[int] = (), least: float = 1) -> list[Peak]:
        """The sources that correlate at some offset from `first` to `last`, the likeliest first."""
        wanted, least = (
            (self.offsets >= first) & (self.offsets <= last),
            min(least, max(self.by_chance, LEAST_CORRELATION)),
        )
        members = np.array([*among, *np.add(among, self.width)], int) if among else self.offered
        found = self._correlations(column, self._of_members(*members) if among else self._pooled)
        if not among and self.pools < len(self.offered):
            own, found, kept = self.series[column], found * wanted[:, None], list[int]()
            for pool in np.argsort(-found.max(axis=0))[:4]:
                if found[:, pool].max() >= self.pooled_by_chance:
                    crossed = self.series[self._pools[pool]] @ np.roll(own, self.offsets[found[:, pool].argmax()])
                    kept += list(self._pools[pool][np.abs(crossed) >= least * len(own)])
            members = np.array(kept, int)
            found = self._correlations(column, self._spectra(self.series[members])) if kept else found[:, :0]
        sources, peaks = members % self.width, []
        for source in sorted(set(sources[found[wanted].max(axis=0, initial=0) > least].tolist()) - {column}):
            profile = found[:, sources == source].max(axis=1)
            order = self.offsets[np.argsort(-profile, kind="stable")]
            ahead, behind = order[order > 0][:2].tolist(), order[order <= 0][:2].tolist()
            peaks.append(Peak(source, float(profile[wanted].max()), ahead, behind))
        tie = TIE * max((peak.correlation for peak in peaks), default=0)
        return sorted(peaks, key=lambda p: (-min(p.correlation, tie), p.ahead[0] * (last > 0), not self.step(p.source)))


def _carried(values: Floats, behind: Ints) -> Floats:
    """A null takes its entity's latest value, so that the next row's return to that level is no news."""
    if not len(gappy := np.flatnonzero(np.isnan(values).any(axis=1))):
        return values
    latest = np.maximum.accumulate(np.arange(len(behind)) * (~np.isnan(values[gappy]) | (behind == 0)), axis=1)
    filled = values.copy()
    filled[gappy] = np.take_along_axis(values[gappy], latest, axis=1)
    return filled


def _standardised(series: Floats) -> Floats:
    """With 0 for null."""
    count = np.maximum((known := ~np.isnan(series)).sum(axis=1, keepdims=True), 1)
    centred = np.where(known, series - np.where(known, series, 0).sum(axis=1, keepdims=True) / count, 0)
    return np.asarray(centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-30), np.float32)


def _trailing_mean(series: Floats, rows: Ints) -> Floats:
    totals = np.cumsum(series, axis=1) - series
    return np.asarray((totals - totals.take(np.arange(len(rows)) - rows, axis=1)) / np.maximum(rows, 1).astype("f4"))


def _innovations(series: Floats, behind: Ints, known: Floats) -> Floats:
    """What two lags and the entity's mean so far do not predict. The square root keeps outliers from deciding."""
    lags = [np.roll(series, lag, axis=1) * (behind >= lag) for lag in (1, 2)]
    past = np.stack([*lags, _trailing_mean(series, behind)], axis=1) * known[:, None]
    gram = past @ past.transpose(0, 2, 1) + np.eye(3, dtype="f4") * 1e-5 * len(behind)
    series = series * known
    left = series - (np.linalg.solve(gram, past @ series[..., None]).transpose(0, 2, 1) @ past)[:, 0]
    return _standardised(np.copysign(np.sqrt(np.abs(left)), left))
