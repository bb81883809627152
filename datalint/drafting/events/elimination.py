"""Successive elimination of candidates on a few rows. Nearly all fail on the first, so later rounds cost little.

A round is one call of the sweep that `check` uses: each row and selection is an entity of its own, and each distinct
range of its events a row. The tolerance is wider than that of `check`, which has the last word.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.dataset.partitions import either
from datalint.drafting.events.candidates import Candidate, Family, Method, Predicate, Selection, lengths_named
from datalint.drafting.events.histories import NO_END, NO_START, Histories, SoughtColumn
from datalint.io.sweep import ENTITY, TIME, Array, Ask, Bound, Events, Latest, sweep
from datalint.point_in_time.functions import Function, Stored, function_of
from datalint.point_in_time.intervals import Edge
from datalint.point_in_time.sources import KeyedEvents, kind_of
from datalint.point_in_time.tolerance import FLOAT32_SUM_ERROR, is_close, is_cut

GROWTH = 6
"""Each round takes so many times the rows of the one before, so that four rounds cover all that were drawn."""
MOST_CELLS = 500_000
"""Events and windows that a round of more than one row may line up, over all its selections."""
BEST_EVENTS = 30
"""A row with about so many events goes first: fewer tell windows apart less well, and more cost more."""
PERMUTED_ROWS = 72
"""For the permutation test. They measure the refused share to within about 0.05."""
LEAST_REFUSED = 0.25
"""Of the values of other rows, the share that a match must refuse. `last` of many tied flags allows any value."""
LEAST_AGES = 4
"""A whole age may be cut or rounded up, so any column with fewer values than this would pass for one in years."""
_STORED = ("stored", "rounding", "relative", "is_whole", "is_imputed", "is_short")
_ARRIVALS = (None, "by", "before")
_ANY_ARRIVAL, _ARRIVED_BEFORE = _ARRIVALS.index(None), _ARRIVALS.index("before")


class Grid(NamedTuple):
    """A family, and for each of its windows the indices of its edges and of how it treats arrivals."""

    family: Family
    starts: Array
    ends: Array
    arrivals: Array

    @classmethod
    def of(cls, family: Family, edges: dict[Edge, int]) -> "Grid":
        """Adds to `edges`."""

        def index(edge: Edge | None, unlimited: int) -> int:
            return unlimited if edge is None else edges.setdefault(edge, len(edges))

        intervals = (window.interval for window in family.windows)
        indices = [
            (index(one.start, NO_START), index(one.end, NO_END), _ARRIVALS.index(one.arrived)) for one in intervals
        ]
        return cls(family, *np.array(indices).T)


class Survivors(NamedTuple):
    """The candidates of a family that are left: for each method, a mask over these selections and windows."""

    grid: Grid
    selections: Array
    windows: Array
    alive: Mapping[Method, Array]

    @classmethod
    def of(cls, grid: Grid, sought: SoughtColumn, keyed: KeyedEvents) -> "Survivors":
        """All that give the sought column's kind of value."""
        selections, methods, windows = grid.family
        table, alive = keyed.source.table, {}
        kinds = [None if one.of is None else kind_of(table.dtype(one.of)) for one in selections]
        for method in methods:
            function = function_of(method.aggregate, keyed.data.clock)
            if function.is_age and sought.levels < LEAST_AGES:
                continue
            if function.is_age or function.counts:
                needs_column = function.counts == "distinct values"
                takes = [
                    sought.kind == "number" and (not function.is_age if kind else not needs_column) for kind in kinds
                ]
            else:
                takes = [kind == sought.kind and kind in function.kinds for kind in kinds]
            alive[method] = np.broadcast_to(np.array(takes)[:, None], (len(selections), len(windows)))
        return cls(grid, np.arange(len(selections)), np.arange(len(windows)), alive).narrowed(alive)

    def narrowed(self, alive: Mapping[Method, Array]) -> "Survivors":
        alive = {method: mask for method, mask in alive.items() if mask.any()}
        used = np.zeros((len(self.selections), len(self.windows)), bool)
        for mask in alive.values():
            used |= mask
        selections, windows = used.any(axis=1), used.any(axis=0)
        if not (selections.all() and windows.all()):
            alive = {method: mask[selections][:, windows] for method, mask in alive.items()}
        return Survivors(self.grid, self.selections[selections], self.windows[windows], alive)

    def split(self, name: str) -> tuple["Survivors", "Survivors"]:
        """The one to believe for a column of this name, and the others.

        That is one which does not look ahead, then one which leaves out its end, then one whose length the name has.
        """
        family, named = self.grid.family, {-length for length in lengths_named(name)}
        windows = [family.windows[index] for index in self.windows]
        claims = np.array(
            [(one.is_faulty or one.declared.to.longest > 0, one.declared.includes_end) for one in windows]
        )
        unnamed = np.array([one.declared.start not in named for one in windows])
        found = [(np.full(mask.sum(), n), *mask.nonzero()) for n, mask in enumerate(self.alive.values())]
        method, selection, window = map(np.concatenate, zip(*found, strict=True))
        best = np.lexsort((method, window, selection, unnamed[window], *claims[window].T[::-1]))[0]
        chosen = list(self.alive)[method[best]]
        only = np.zeros_like(self.alive[chosen])
        only[selection[best], window[best]] = True
        return self.narrowed({chosen: only}), self.narrowed({**self.alive, chosen: self.alive[chosen] & ~only})

    @property
    def first(self) -> Candidate:
        family = self.grid.family
        return Candidate(family.selections[self.selections[0]], next(iter(self.alive)), family.windows[self.windows[0]])


class Eliminator:
    def __init__(self, histories: Histories, edges: Sequence[Edge]) -> None:
        self.histories = histories
        self.instants, self.positions = histories.edges(edges)
        self._tests: dict[Method, Callable[[pl.DataFrame], Array]] = {}

    def rows_for(self, sought: SoughtColumn, random: Sequence[int]) -> list[int]:
        """In the order in which they are likely to eliminate the most."""
        own = self.histories
        stored, sizes = own.rows[sought.field].to_numpy(), own.stop - own.first

        def is_vague(row: int) -> tuple[bool, float]:
            value = np.nan_to_num(stored[own.index[row]])
            return value in (0, *sought.imputed), abs(np.log((sizes[own.index[row]] + 1) / BEST_EVENTS))

        in_turn = chain.from_iterable(zip_longest(sorted(sought.informative, key=is_vague), random))
        return [row for row in dict.fromkeys(in_turn) if row is not None]

    def eliminate(self, left: Survivors, sought: SoughtColumn, rows: Sequence[int]) -> Survivors:
        own, size = self.histories, 1
        waiting = np.array([own.index[row] for row in rows], np.int64)
        while len(waiting) and left.alive:
            cells = np.cumsum((own.stop - own.first)[waiting[:size]] + len(left.windows)) * len(left.selections)
            some, waiting = np.split(waiting, [max((cells <= MOST_CELLS).sum(), 1)])
            alive = {}
            for method, fits, ranges in self._fits(left, sought, some, own.rows[sought.field].to_numpy()[some]):
                if fits.any():
                    alive[method] = left.alive[method] & fits[:, ranges].all(axis=1)
            left, size = left.narrowed(alive), size * GROWTH
        return left

    def is_informative(self, one: Survivors, sought: SoughtColumn, rows: Sequence[int]) -> bool:
        """Whether a candidate refuses the values of other rows: a permutation test."""
        some = np.array([self.histories.index[row] for row in rows[:PERMUTED_ROWS]])
        stored = self.histories.rows[sought.field].to_numpy()[some]
        moved = np.roll(stored, 1)
        ((_, fits, ranges),) = self._fits(one, sought, some, moved)
        differs = ~np.isnan(moved) & (np.nan_to_num(stored) != moved)
        return bool((~fits[0, ranges[:, 0]] & differs).sum() >= LEAST_REFUSED * max(differs.sum(), 1))

    def _fits(
        self, left: Survivors, sought: SoughtColumn, rows: Array, stored: Array
    ) -> Iterator[tuple[Method, Array, Array]]:
        """For each method, whether it fits by selection and range of events; and the range of each row and window."""
        own, grid = self.histories, left.grid
        starts, ends = grid.starts[left.windows], grid.ends[left.windows]
        low, high = self.positions[rows][:, starts], self.positions[rows][:, ends]
        views = np.arange(len(rows))[:, None] * len(_ARRIVALS) + grid.arrivals[left.windows]
        width = len(own.times) + 1
        _, typical, ranges = np.unique((views * width + low) * width + high, return_index=True, return_inverse=True)
        row, window = np.divmod(typical, len(left.windows))
        view, low, high = views[row, window], low[row, window], high[row, window]

        selections = [grid.family.selections[index] for index in left.selections]
        entities = len(rows) * len(_ARRIVALS)
        each = {
            TIME: own.t0[rows[row]],
            "start": self.instants[rows[row], starts[window]],
            "end": self.instants[rows[row], ends[window]],
            "stored": stored[row],
            "is_imputed": np.isin(stored, sought.imputed)[row],
            "is_short": low == own.first[rows[row]],
        }
        lines = {name: np.tile(values, len(selections)) for name, values in each.items()}
        lines[ENTITY] = (np.arange(len(selections))[:, None] * entities + view).ravel()
        functions = {method: function_of(method.aggregate, own.keyed.data.clock) for method in left.alive}
        events = self._lined_up(selections, rows, view, low, high, {one.counts for one in functions.values()})

        asked = {method: _asks(method, function) for method, function in functions.items()}
        names = {
            ask: f"answer{n}" for n, ask in enumerate(dict.fromkeys(a for one in asked.values() for a in one.values()))
        }
        answers = sweep(lines, Events.of(events, entities * len(selections)), {n: ask for ask, n in names.items()})
        relative = FLOAT32_SUM_ERROR * (sought.kind == "number")
        tolerance = {"rounding": float(sought.rounding), "relative": relative, "is_whole": sought.is_whole}
        lines |= {name: np.full(len(lines[ENTITY]), value) for name, value in tolerance.items()}
        frame = pl.DataFrame({name: lines[name] for name in _STORED} | answers, nan_to_null=True)
        for method, asks in asked.items():
            fields = pl.DataFrame([*frame[list(_STORED)], *(frame[names[ask]].alias(n) for n, ask in asks.items())])
            if method not in self._tests:
                self._tests[method] = _compiled(_agrees(method, functions[method]), fields.schema)
            yield method, self._tests[method](fields).reshape(len(selections), -1), ranges.reshape(len(rows), -1)

    def _lined_up(
        self, selections: Sequence[Selection], rows: Array, view: Array, low: Array, high: Array, read: set[str | None]
    ) -> dict[str, Array]:
        """The events in reach of each view of a row, once for each selection that takes them."""
        own = self.histories
        views, firsts = np.unique(view, return_index=True)
        lows = np.minimum.reduceat(low, firsts)
        sizes = np.maximum(np.maximum.reduceat(high, firsts) - lows, 0)
        view = views.repeat(sizes)
        event = np.arange(sizes.sum()) + (lows - sizes.cumsum() + sizes).repeat(sizes)
        row, arrival = np.divmod(view, len(_ARRIVALS))
        is_there = (arrival == _ANY_ARRIVAL) | (own.arrived[event] + (arrival == _ARRIVED_BEFORE) <= own.t0[rows[row]])

        @cache
        def taken(where: tuple[Predicate, ...]) -> Array:
            return np.flatnonzero(np.logical_and.reduce([is_there, *(own.passing(test)[event] for test in where)]))

        parts = []
        for number, (where, of, _) in enumerate(selections):
            some = taken(where)
            fields = {ENTITY: view[some] + number * len(rows) * len(_ARRIVALS), TIME: own.times[event[some]]}
            parts.append(fields | {str(counts): self._read(of, counts, event[some]) for counts in read})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _read(self, name: str | None, counts: str | None, events: Array) -> Array:
        """A column as the functions that count in this way read it."""
        if name is None:
            return np.full(len(events), 0.0 if counts == "distinct values" else 1.0)
        kind = kind_of(self.histories.keyed.source.table.dtype(name))
        assert kind
        numbers = self.histories.numbers(name, "text" if counts == "distinct values" else kind)[events]
        if counts in (None, "distinct values"):
            return np.asarray(numbers)
        return np.where(np.isnan(numbers) | ((numbers == 0) & (counts == "truths")), np.nan, 1.0)


def _asks(method: Method, function: Function) -> dict[str, Ask]:
    latest = Latest(method.rows) if method.rows else None
    count = Ask("count", str(function.counts), Bound("start"), Bound("end"), latest=latest)
    asks = {"count": count, **({"split_tie": count._replace(statistic="split_tie", value=None)} if latest else {})}
    return asks | function.asks(count._replace(period=function.period or 1), None)


def _agrees(method: Method, function: Function) -> nw.Expr:
    """Over the fields in _STORED, and the statistics by their names."""
    stored = nw.col("stored")

    def is_near(value: nw.Expr, extra: nw.Expr | float) -> nw.Expr:
        close = is_close(stored, value, nw.col("relative"), nw.col("rounding") + extra)
        return close | (nw.col("is_whole") & is_cut(stored, value))

    blank = stored.is_null() | (stored == 0) | (nw.col("is_imputed") & (not function.counts))
    tests = [
        *function.conventions(Stored(stored, blank, is_near), nw.col),
        blank & (nw.col("count") < function.least_events),
        stored.is_null() & (nw.col("is_short") | (nw.col("count") < (method.rows or 0))),
        *([nw.col("split_tie") > 0] if method.rows else []),
    ]
    return either(tests).fill_null(False)


def _compiled(test: nw.Expr, schema: pl.Schema) -> Callable[[pl.DataFrame], Array]:
    """One query for many small frames: Narwhals takes longer to translate it than Polars takes to run it."""
    waiting: list[pl.DataFrame] = []
    query = nw.from_native(pl.defer(waiting.pop, schema=schema)).select(test).to_native()

    def run(frame: pl.DataFrame) -> Array:
        waiting.append(frame)
        return query.collect(engine="in-memory").to_series().to_numpy()

    return run
