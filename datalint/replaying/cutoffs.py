"""Where to cut. A short look ahead shows only just before a cut, and some only on rare rows, so cuts aim at those."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags
from datalint.replaying.baseline import ALWAYS, NEVER, Baseline
from datalint.replaying.inputs import Input
from datalint.replaying.sources import Instants, Rows

RARE = 0.3
"""Rows that are a larger share than this are met by chance."""
EDGE = 0.02
"""The share of rows that count as a rare category, or as followed soonest, or latest, by another event."""
MOST_LEVELS, RAREST_LEVELS = 20, 3
"""Code branches on a status or a flag, which has few levels. Aiming at more of them would thin out the cuts."""
MOST_ROWS_PER_TARGET = 2_000
"""So many still show a category at the EDGE share dozens of times, and bound the cost of choosing a cut."""
MOST_EVENTS_PER_TARGET = 10 * MOST_ROWS_PER_TARGET
"""Several events may lead to one row."""
OUTLIERS = EDGE / 4
"""The share of amounts at either end that count as unusual."""
USUAL_WEIGHT = 1e-3
"""Of all rows together, where each target weighs 1. It decides only for an entity that is not cut at a rare row."""
AIMED = 0.5
"""The share of entities that are cut at a rare row. The others keep the usual rows covered."""
UNCUT = 0.1
"""The share of entities that keep their future, so that a pipeline which picks rows by it still gives a table."""
AT_MATURITY = 0.3
"""Of the entities that are not aimed at a rare row, the share cut where a label matures. Features need the rest."""
MET = 0.3
"""What a target still weighs once a cut has met it, since its leak may show on only some of its rows."""
_TIED = 1e-9
"""Equal sums of floats differ by less."""


class Cutoffs:
    """Chooses cuts by greedy set cover over targets, which are sets of rare rows."""

    def __init__(self, base: Baseline, timed: Sequence[Input], rng: np.random.Generator) -> None:
        assert base.t0 is not None
        self.base, self.t0, self.rng = base, base.t0, rng
        self.end = max((int(one.when(name).max()) for one in timed for name in (None, *one.late)), default=ALWAYS)
        self.moments = np.unique(self.t0[self.t0 < self.end])
        """The prediction points after which there is something to hide."""
        self.used: list[int] = []
        found = (rows[self.t0[rows] < self.end] for rows in self._rare_rows(timed))
        self._targets = [
            rng.choice(rows, min(len(rows), MOST_ROWS_PER_TARGET), replace=False) for rows in found if len(rows)
        ]
        self._target_moments = [np.unique(np.searchsorted(self.moments, self.t0[rows])) for rows in self._targets]

    def share(self, share: float, start: int | None = None) -> int:
        """The moment so far through all of them, or through those from `start` on."""
        later = self.moments[self.moments >= (ALWAYS if start is None else start)]
        moments = later if len(later) else self.moments
        return int(moments[int(share * (len(moments) - 1))])

    def maturity(self, share: float) -> int | None:
        """A moment at which some label has just matured, so that a label which reads a little further shows."""
        known = self.base.label_known
        moments = np.unique(known[known < self.end]) if known is not None else ()
        return int(moments[int(share * (len(moments) - 1))]) if len(moments) else None

    def aimed(self) -> int:
        """The moment with most targets not yet met; among equals, the farthest from any cut so far."""
        used = np.unique(np.searchsorted(self.moments, self.used).clip(max=len(self.moments) - 1))
        is_used, scores = np.zeros(len(self.moments), bool), np.zeros(len(self.moments))
        is_used[used] = True
        for moments in self._target_moments:
            scores[moments] += MET ** is_used[moments].sum()
        scores[is_used] = -1
        best = np.flatnonzero(scores >= scores.max() - _TIED)
        distances = np.abs(best[:, None] - np.r_[used, len(self.moments)]).min(axis=1)
        return int(self.moments[best[distances.argmax()]])

    def for_each_entity(self) -> Instants:
        """Some are cut at a rare row where they have one, and the others at any row or where its label matures."""
        base, rng, entity = self.base, self.rng, self.base.entity
        assert entity is not None
        count, weights = len(base.entities[0]), np.zeros(base.height)
        for rows in self._targets:
            weights[rows] += 1 / len(rows)
        is_aimed = rng.random(count) < AIMED
        weights = np.where(is_aimed[entity], weights, 0) + USUAL_WEIGHT / base.height
        # Weighted sampling of one row for each entity, by Efraimidis and Spirakis's exponential keys.
        draws = np.where(self.t0 < self.end, rng.exponential(size=base.height) / weights, np.inf)
        best = np.full(count, np.inf)
        np.minimum.at(best, entity, draws)
        chosen = np.flatnonzero(draws == best[entity])
        moments = self.t0[chosen]
        if base.label_known is not None:
            known = base.label_known[chosen]
            moments = np.where(
                ~is_aimed[entity[chosen]] & (rng.random(len(chosen)) < AT_MATURITY) & (known < self.end), known, moments
            )
        cuts = np.full(count, NEVER)
        cuts[entity[chosen]] = moments
        cuts[rng.permutation(count)[: int(np.ceil(UNCUT * count))]] = NEVER
        return cuts

    def _rare_rows(self, timed: Sequence[Input]) -> Iterator[Rows]:
        for one in timed:
            if one.time is not None:
                yield from self._near_rare_events(one, one.time)
        for name in self.base.data.features:
            column = self.base.built.columns[name]
            if not column.dtype.is_nested():
                usual = column.gather_every(len(column) // MOST_ROWS_PER_TARGET + 1).mode().sort().head(1)
                for is_special in (column.is_null(), column.ne_missing(usual)):
                    if len(rows := _rarer(is_special.to_numpy())):
                        yield rows

    def _near_rare_events(self, one: Input, time: Instants) -> Iterator[Rows]:
        """The rows on a missing or unusual value, waiting for a late event, or just before an event or a long pause."""
        base = self.base
        by_entity = base.entity is not None and one.entity is not None
        rows = pl.DataFrame({"at": self.t0, "entity": base.entity if by_entity else 0}).with_row_index("row")
        rows = rows.with_columns(pl.col("entity").cast(pl.Int64)).sort("at")
        entity = one.entity if by_entity and one.entity is not None else np.zeros(len(time), np.int64)

        def next_rows(chosen: Flags) -> tuple[Rows, Rows]:
            """Some of these events, each with its entity's first row from then on."""
            events = np.flatnonzero(chosen)
            events = events[:: len(events) // MOST_EVENTS_PER_TARGET + 1]
            frame = pl.DataFrame({"event": events, "at": time[events], "entity": entity[events]}).sort("at")
            found = frame.join_asof(rows, on="at", by="entity", strategy="forward", check_sortedness=False).drop_nulls()
            return found["event"].to_numpy(), found["row"].cast(pl.Int64).to_numpy()

        for column in one.source.columns.values():
            if 0 < column.null_count() < len(column):
                yield np.unique(next_rows(column.is_null().to_numpy())[1])
            if column.name not in (*one.time_columns, *one.entity_keys):
                yield from (np.unique(next_rows(unusual)[1]) for unusual in _unusual(column) if unusual.any())
        for name in (None, *one.late):
            if (available := one.when(name)) is not time:
                events, waiting = next_rows(available > time)
                yield np.unique(waiting[self.t0[waiting] < available[events]])
        events_by_time = pl.DataFrame({"next": time, "entity": entity}).sort("next")
        ahead = rows.join_asof(
            events_by_time,
            left_on="at",
            right_on="next",
            by="entity",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        ).drop_nulls()
        if len(ahead):
            waits, before = (ahead["next"] - ahead["at"]).to_numpy(), ahead["row"].cast(pl.Int64).to_numpy()
            soonest, usual, latest = np.quantile(waits, [EDGE, 0.5, 1 - EDGE])
            yield before[(waits <= soonest) & (waits < usual)]
            yield before[(waits >= latest) & (waits > usual)]


def _unusual(column: pl.Series) -> Iterator[Flags]:
    """The cells of a rare category, such as a refund; or the outliers among amounts."""
    if column.dtype.is_nested() or column.dtype.is_temporal() or column.null_count() == len(column):
        return
    sample = column.drop_nulls().gather_every(len(column) // MOST_ROWS_PER_TARGET + 1)
    if sample.n_unique() <= MOST_LEVELS:
        counts = column.drop_nulls().value_counts(name="\0").sort("\0", pl.nth(0))
        for level in counts.filter(pl.col("\0") <= EDGE * len(column)).to_series().head(RAREST_LEVELS):
            yield column.eq_missing(level).to_numpy()
    elif column.dtype.is_numeric() and not sample.is_sorted():
        low, high = (sample.quantile(share) for share in (OUTLIERS, 1 - OUTLIERS))
        yield ((column < low) | (column > high)).fill_null(False).to_numpy()


def _rarer(mask: Flags) -> Rows:
    """The rows with the rare result of a test, if either result is rare."""
    return np.flatnonzero(mask if mask.mean() <= RARE else ~mask if mask.mean() >= 1 - RARE else [])
