"""For each column, the source whose later rows fix it, unless something that is known in time fixes it too."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import numpy as np

from datalint.checks.future_window.combinations import BEYOND_CHANCE, meets, with_partners
from datalint.checks.future_window.correlogram import FAR, Correlogram, Peak
from datalint.checks.future_window.fitting import FIT_ROWS, Model, Pair
from datalint.checks.future_window.histories import PERIODS, Histories
from datalint.checks.future_window.judgement import Limits, Match, Outcome, best_match, extent, is_copy, outcome
from datalint.checks.future_window.originals import copies, is_lag, is_trailing
from datalint.checks.future_window.periods import held_candidates, relative_candidates, scaled, whole_periods
from datalint.checks.future_window.windows import UNITS, Window

MOST_SOURCES, MOST_WITNESSES = 2, 6
"""For each column: the sources whose later rows are searched, and then those whose past may explain it instead."""
MOST_ORIGINALS = 12
"""The sources of which a column is tried as a trailing window."""
MOST_PEAKS = 8
"""Kept for each column, since the best few may turn out to be lags."""
FORWARD: tuple[tuple[int | None, int | None], ...] = ((1, 8), (1, 24), (0, None), (1, None))
"""Where climbs begin besides the peaks, which a wide window blurs. Each leads to any width near its own."""
TRAILING, SPANS = 7, (1, 3, 12)
"""The same in rows for a window that ends in the past, and in usual waits for one in time."""
ROWS_PER_UNIT = 8
"""A span is whole days, hours and so on: the longest unit that usually holds no more rows than this."""
LEAST_SHARE_OF_BEST = 0.4
"""A source is passed over whose correlation is under this share of the best."""
TELLING_WEIGHT = 0.1
"""Of a filter's largest. Fitted to a coarse column, it has smaller weights on rows that it does not need."""
OWN_LABEL = 0.25
"""The correlation with the row's own label from which a column is tried as a statistic of young labels."""


@dataclass
class Originals:
    """What each column comes from, or may. Any layout's evidence holds in all."""

    of_lags: dict[int, int] = field(default_factory=dict)
    of_windows: dict[int, int] = field(default_factory=dict)

    def of(self, column: int) -> int | None:
        return self.of_lags.get(column, self.of_windows.get(column))


class Search:
    """`features` are the columns whose value in a row is meant to be known at its prediction.

    Making one finds whole periods, shifts and `originals`. The search among windows waits for the `verdicts`.
    The columns that are `proven` to look ahead need no search, but may be sources.
    """

    def __init__(
        self, sample: Histories, features: Collection[int], proven: set[int], limits: Limits, originals: Originals
    ) -> None:
        self.sample, self.features, self.limits, self.originals = sample, features, limits, originals
        self.proven = proven
        self.labels = [index for index, one in enumerate(sample.inputs) if one.is_label]
        self.found: dict[int, tuple[Match, Outcome]] = {}
        self.unclear: dict[int, tuple[Match, Outcome]] = {}
        self.scaled: dict[int, tuple[str, str]] = {}
        """The period, and the statistic that is the same in each."""
        columns = {index for index, one in enumerate(sample.inputs) if one.stands_for_column and not one.is_label}
        for period in {int((sample.period(one)[0] == sample.rows).sum()): one for one in PERIODS[::-1]}.values():
            if cells := whole_periods(sample, period):
                self.scaled |= {column: (period, name) for column, name in scaled(sample, cells, columns, limits)}
                for column, source in chain(held_candidates(cells, columns), relative_candidates(cells, columns)):
                    self._try(pair := Pair(sample, column, source, period), pair.of_statistic(Window(period)))
        lags, shifted = {}, set()
        for column, source, ahead in copies(sample):
            if {column, source} <= columns and is_lag(sample, source, column, ahead):
                lags[source] = column
            elif column in columns and not (sample.is_scheduled(column) or sample.is_scheduled(source)):
                self._try(pair := Pair(sample, column, source), pair.of_statistic(Window("rows", ahead, ahead)))
                if column in self.unclear:
                    shifted.add(source)
        originals.of_lags |= lags
        self.columns, self.correlogram = columns - proven, Correlogram(sample, {*lags, *shifted})
        self.ahead = cache(self._ahead)
        for column in sorted(self.columns - lags.keys() - shifted):
            if self.ahead(column) and not self._follows(column):
                self._shift(column)

    def _follows(self, column: int) -> bool:
        """Whether it is a trailing window of a feature."""
        windows = self.originals.of_windows
        peaks = [] if column in windows else self.correlogram.peaks(column, -FAR, 0)
        for source, _, _, behind in peaks[:MOST_ORIGINALS]:
            is_open = source in self.features and self.originals.of(source) != column
            if is_open and any(is_trailing(self.sample, column, source, end) for end in {0, -1, behind[0]}):
                windows[column] = source
                break
        return column in windows

    def _shift(self, column: int) -> None:
        lags = self.originals.of_lags
        for source, _, (end, *_), _ in self.ahead(column)[: 2 * MOST_SOURCES]:
            # One lag passes the chain on to the next.
            if column not in lags or column not in lags.values():
                self._try(pair := Pair(self.sample, column, source), pair.of_statistic(Window("rows", end, end)))

    def _search(self, suspects: Collection[int]) -> None:
        """The other columns matter only to judge a suspect's match, so without one they are not searched."""
        # The later rows of a lag are the original's present and past, and the original can stand in for it.
        past = {*self.originals.of_lags, *(one.pair.source for one, said in self.found.values() if said != "future")}
        self.found = {c: one for c, one in self.found.items() if one[0].pair.source not in past or is_copy(one[0])}
        moving, lineage = {column for column in self.columns if self.correlogram.moves[column]}, set(suspects)
        while earlier := {one for one in map(self.originals.of, lineage) if one is not None} - lineage:
            lineage |= earlier
        left = self._search_among(moving & lineage, past)
        if any(column in self.found or column in self.unclear for column in suspects):
            self._search_among(left | (moving - lineage), past)

    def _search_among(self, left: set[int], past: Collection[int]) -> set[int]:
        """What comes from another column looks ahead only if that does, so it waits until then. Returns those."""
        sample, origin = self.sample, self.originals.of
        while due := sorted(c for c in left if (source := origin(c)) is None or self._is_ahead(source)):
            for column in due:
                if origin(column) is not None:
                    self._shift(column)
                peaks = [one for one in self.ahead(column) if one.source not in past and origin(one.source) != column]
                if column not in self.found:
                    self._slide(column, peaks[:MOST_SOURCES], past)
                for peak in peaks[:MOST_SOURCES]:
                    if peak.correlation >= BEYOND_CHANCE * self.correlogram.by_chance and column not in self.found:
                        for pair in with_partners(Pair(sample, column, peak.source), end := peak.ahead[0], past):
                            self._try(pair, pair.of_statistic(Window("rows", end, end)))
                if np.isnan(sample.recorded(column)).sum() > np.isnan(sample.values[column]).sum():
                    self._try(pair := Pair(sample, column, column), pair.of_statistic(Window("gap")))
            left = left - {*due}
        return left

    def _is_ahead(self, column: int) -> bool:
        return column in self.proven or (column in self.found and self.found[column][1] == "future")

    def _source_of(self, column: int) -> int | None:
        return self.found[column][0].pair.source if column in self.found else None

    def _ahead(self, column: int) -> list[Peak]:
        peaks = self.correlogram.peaks(column, 1, FAR)
        peaks = [one for one in peaks[:MOST_PEAKS] if one.correlation > LEAST_SHARE_OF_BEST * peaks[0].correlation]
        return [one for one in peaks if not any(map(self.sample.is_scheduled, (column, one.source)))]

    def _try(self, pair: Pair, models: Iterator[Model]) -> None:
        column, source = (self.sample.inputs[index] for index in (pair.column, pair.source))
        is_open = not (pair.column in self.found or pair.column in self.proven) and (
            source.stands_for_column or not column.summary
        )
        if not (is_open and (match := best_match(pair, models, self.limits))):
            return
        if (verdict := outcome(match)) == "future" or source.is_label or not is_copy(match):
            self.found[pair.column] = match, verdict
        else:
            # That a column has a lag does not clear it.
            if not pair.partner:
                self.originals.of_lags.setdefault(pair.source, pair.column)
            if verdict == "unclear":
                self.unclear.setdefault(pair.column, (match, verdict))

    def _slide(self, column: int, peaks: list[Peak], past: Collection[int]) -> None:
        sample, correlogram, young = self.sample, self.correlogram, self.sample.young
        for peak in correlogram.peaks(column, -young, 0, among=self.labels)[:MOST_SOURCES] if self.labels else ():
            if peak.behind[0] < 0 or peak.correlation >= OWN_LABEL:
                ends = sorted({end for end in (*peak.behind, -1) if end >= -young})
                self._try(pair := Pair(sample, column, peak.source), self._models(pair, peak, ends, 0))
        if any(sample.inputs[peak.source].kind == "time" for peak in peaks):
            # A total over a span of time shows the number of its rows far more than their values.
            nearest = [one for one in correlogram.peaks(column, 0, 2, least=0.0) if one.source not in past]
            peaks += nearest[: 2 * MOST_SOURCES]
        for peak in peaks:
            self._try(pair := Pair(sample, column, peak.source), self._models(pair, peak, peak.ahead))
        if correlogram.counts_down[column]:
            # A total of the remaining rows changes by the row that it leaves behind, so no later row correlates.
            left_behind = [peak.source for peak in correlogram.peaks(column, -1, 0)[:MOST_SOURCES]]
            for source in (*left_behind, *self.labels[:1]):
                pair = Pair(sample, column, source)
                self._try(pair, chain(*(pair.of_statistic(Window("rows", first)) for first in (0, 1))))

    def _models(self, pair: Pair, peak: Peak, ends: list[int], last: float = np.inf) -> Iterator[Model]:
        """A row correlates as it enters a window, at one of the `ends`, and again once it has left."""
        yield from chain(*(pair.of_statistic(Window("rows", end, end)) for end in ends))
        edges = [*FORWARD] if last > 0 else []
        for end in ends:
            firsts = [0, 1, -end] if end > 0 else [None, end + 1 - TRAILING]
            edges += [(a, end) for a in (*firsts, peak.behind[0] + 1, min(ends) + 1) if a is None or a < end]
        starts = [Window("rows", *one) for one in dict.fromkeys(edges)] + [Window("gap"), Window("event")] * (last > 0)
        if np.ptp(waits := self.sample.waits):
            usual = float(np.median(waits))
            unit = next((unit for unit in UNITS.values() if unit <= ROWS_PER_UNIT * usual), 1)
            for span in sorted({max(round(usual * rows / unit), 1) * unit for rows in SPANS}):
                edges = [(0, span), (1, span), (-span, span)] if last > 0 else [(-span, -1), (-span, 0), (None, -span)]
                starts += [Window("time", *one) for one in edges if (one[1] or 0) <= last]
        yield from pair.models(starts, max(map(abs, ends), default=0) + 1, last)

    def verdicts(self, suspects: Collection[int]) -> Iterator[tuple[Match, Outcome]]:
        self._search(suspects)
        ahead = {column: match for column, (match, verdict) in self.found.items() if verdict == "future"}
        # A smoothing filter can be undone, so that the original needs its later rows too.
        undone = {c for c, match in ahead.items() if self._is_ahead(match.pair.source) and match.model.sharpens}
        accused = (ahead.keys() - undone) | self.proven
        for column, (match, verdict) in sorted((self.unclear | self.found).items()):
            is_open = column in suspects and column not in undone and verdict != "honest"
            if is_open and not (
                self._is_known(match, accused) if column in ahead else accused.intersection(match.pair.sources)
            ):
                yield match, verdict

    def _lags_a_formula(self, match: Match, leaders: Collection[int], accused: set[int]) -> bool:
        """Whether the source's later row is made from two columns of this one. A coarse term can be read off it."""
        source, ahead = match.pair.source, extent(match)[1]
        if not match.model.window.last or match.pair.partner or source in self.labels:
            return False
        if (weights := match.model.weights) is not None:
            ahead -= int((np.abs(weights) > TELLING_WEIGHT * np.abs(weights).max())[::-1].argmax())
        pairs = (Pair(self.sample, source, leader) for leader in leaders if leader not in accused)
        formulas = (one for pair in pairs for one in with_partners(pair, -ahead, accused))
        return any(meets(one, -ahead) >= self.limits.fine_share for one in formulas)

    def _is_known(self, match: Match, accused: Collection[int]) -> bool:
        """Whether the present and past of a third column give the values that seemed to need the future."""
        column, source = match.pair.column, match.pair.source
        # First come those that the source follows, as it may be a lag.
        leaders = [peak.source for peak in self.correlogram.peaks(source, -FAR, -1)[:MOST_SOURCES]]
        if self._lags_a_formula(match, leaders, {one for one in accused if self._source_of(one) != source}):
            return True
        peaks = [peak for peak in self.correlogram.peaks(column, -FAR, 0) if peak.source not in (source, *accused)]
        for peak in sorted(peaks, key=lambda peak: peak.source not in leaders)[:MOST_WITNESSES]:
            last = 0 if peak.source in self.features else -1 - self.sample.young * (peak.source in self.labels)
            pair = Pair(self.sample, column, peak.source)
            ends = sorted({min(end, last) for end in (*peak.behind, 0, -1)})
            for model in () if last and source in self.labels else self._models(pair, peak, ends, last):
                rows = pair.usable(model.window, match.needy, FIT_ROWS)
                met = np.abs(model.predict(rows) - pair.stored[rows]) <= match.slack
                # A bare count of rows gives part of many columns, such as a rate after one event, so it must give all.
                least = match.least_share if model.reads_source else self.limits.least_share
                if len(rows) and met.mean() >= least * match.share:
                    return True
        return False
