"""Candidate windows, tried on a few rows. Each pair of a row and a candidate is one row of a sweep that all share."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from datalint.io.sweep import CASE, Array, Ask, Bound
from datalint.io.table import ROW, rows_among
from datalint.point_in_time.aggregates import SHORT_HISTORY, Aggregation, Windows
from datalint.point_in_time.intervals import Bounds, Candidate, Edge, Interval, with_edges
from datalint.point_in_time.tolerance import Tolerance
from datalint.spec.durations import ONE_DAY, ZERO

LINES_AT_ONCE = 300_000
"""Bounds the memory of one sweep."""
FIELDS_AT_ONCE = 700
"""Each edge that follows a calendar is a field, and Spark runs out of memory on a frame with many thousands."""
FEW_ROWS = 10
"""Late arrivals keep rows in order of time, so on more than these one candidate's windows are best swept alone."""

_LINE, _START, _END, _STORED, _ABSOLUTE = "line", "line_start", "line_end", "line_stored", "line_absolute"
_OWN_START, _OWN_END = Edge(-ONE_DAY), Edge(ONE_DAY)
"""Stand for each line's own edges."""

Rows = Mapping[Tolerance, Sequence[int]]
Candidates = Mapping[Tolerance, Sequence[Candidate]]


def trials(sample: Windows, rows: Rows, candidates: Candidates) -> Iterator[tuple[Tolerance, pl.DataFrame]]:
    """A line for each of a column's rows and each `candidate`, from 0: whether it `fits`, and whether the `declared`
    does. `sample` holds the rows of all the columns."""
    clock = sample.events.data.clock
    batch: dict[Tolerance, Sequence[Candidate]] = {}
    lines, fields = 0, set[Edge]()
    for column, some in candidates.items():
        size = len(rows[column]) * len(some)
        edges = {edge for one in some for edge in one.interval[:2] if edge}
        own = {instant for edge in edges if (instant := edge.uneven_part(clock))}
        if batch and (lines + size > LINES_AT_ONCE or len(fields | own) > FIELDS_AT_ONCE):
            yield from _tried(sample, rows, batch)
            batch, lines, fields = {}, 0, set()
        batch[column], lines, fields = some, lines + size, fields | own
    if batch:
        yield from _tried(sample, rows, batch)


def _tried(sample: Windows, rows: Rows, candidates: Candidates) -> Iterator[tuple[Tolerance, pl.DataFrame]]:
    data, anchor = sample.events.data, sample.events.anchor
    intervals = {c: [c.aggregation.interval, *(one.interval for one in some)] for c, some in candidates.items()}
    chosen = rows_among(sorted({row for column in candidates for row in rows[column]}))
    frame = sample.only(column.aggregation for column in candidates).frame.filter(chosen)
    frame, bounds = with_edges(data, anchor, frame, (one for some in intervals.values() for one in some))
    table = data.collect(frame).sort(ROW)
    own = {column: table.filter(table[ROW].is_in(rows[column])) for column in candidates}

    cases = _Cases(anchor.field)
    lines = pl.concat(
        _lines(own[column], some, bounds, cases.of(column.aggregation, some, apart=len(own[column]) > FEW_ROWS))
        for column, some in intervals.items()
    )
    numbered = data.adapter.lift(lines.with_columns(pl.int_range(pl.len()).alias(_LINE)))
    swept = sample.sweep(sample.only(()).frame.join(numbered, on=ROW), cases.asks)
    answers, first = data.collect(swept.select(_LINE, *cases.asks)).sort(_LINE), 0
    alike: dict[Hashable, dict[Tolerance, pl.DataFrame]] = {}
    for column, some in intervals.items():
        size = len(own[column]) * len(some)
        stacked = _with_stored(sample, column, own[column], answers.slice(first, size))
        alike.setdefault(column.form, {})[column], first = stacked, first + size
    judged = {column: one for group in alike.values() for column, one in _judged(group)}
    return ((column, _outcomes(column, some, judged[column])) for column, some in candidates.items())


def _field(statistic: str) -> str:
    return f"line_{statistic.replace(' ', '_')}"


class _Cases:
    """Intervals that differ only in their edges are one case of the sweep, whichever columns they belong to."""

    def __init__(self, anchor: str) -> None:
        self.asks: dict[str, dict[int, Ask]] = {}
        self._numbers: dict[Hashable, int] = {}
        self._bounds = {Edge(ZERO): Bound(anchor), _OWN_START: Bound(_START)}
        self._bounds |= {_OWN_END._replace(past=past): Bound(_END) for past in (False, True)}

    def of(self, aggregation: Aggregation, intervals: Sequence[Interval], *, apart: bool) -> list[int]:
        numbers: dict[Hashable, int] = {}

        def number(start: Edge | None, end: Edge | None, *rest: Any) -> int:
            key = start is None, end and end.past, rest, (start, end) if apart and rest[0] else None
            if key not in numbers:
                shape = Interval(start and _OWN_START, end and _OWN_END._replace(past=end.past), *rest)
                asks = aggregation.asks(shape, self._bounds)
                numbers[key] = self._numbers.setdefault((*asks.items(), key[-1]), len(self._numbers))
                for statistic, ask in asks.items():
                    self.asks.setdefault(_field(statistic), {})[numbers[key]] = ask
            return numbers[key]

        return list(starmap(number, intervals))


def _lines(rows: pl.DataFrame, intervals: Sequence[Interval], bounds: Bounds, cases: Sequence[int]) -> pl.DataFrame:
    """All the rows for each interval in turn."""

    def instants(edges: Sequence[Edge | None]) -> Array:
        found = [bounds[edge or Edge(ZERO)] for edge in edges]
        fields = {field: index for index, field in enumerate({bound.field for bound in found})}
        starts = np.array([rows[field].to_numpy() for field in fields])[[fields[bound.field] for bound in found]]
        return np.asarray(starts + np.array([bound.plus for bound in found])[:, None]).ravel()

    return pl.DataFrame(
        {
            ROW: np.tile(rows[ROW].to_numpy(), len(intervals)),
            CASE: np.repeat(cases, len(rows)),
            _START: instants([one.start for one in intervals]),
            _END: instants([one.end for one in intervals]),
        }
    )


def _with_stored(sample: Windows, column: Tolerance, rows: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Under the same names for every column."""
    aggregation = column.aggregation
    short = sample.fields[aggregation.column, aggregation.interval][SHORT_HISTORY]
    names = {ROW: ROW, aggregation.stored: _STORED, short: _field(SHORT_HISTORY)}
    own = pl.DataFrame([rows[field].alias(name) for field, name in names.items()])
    own = own.hstack([pl.Series(_ABSOLUTE, np.full(len(rows), column.absolute, float))])
    return answers.hstack(own[np.arange(len(answers)) % len(rows)])


def _judged(alike: Mapping[Tolerance, pl.DataFrame]) -> Iterator[tuple[Tolerance, pl.DataFrame]]:
    """One test for all the columns of a `form`: to translate it for the engine costs more than to run it."""
    column, first = next(iter(alike)), 0
    column = column._replace(aggregation=column.aggregation._replace(stored=_STORED), absolute_field=_ABSOLUTE)
    fits, empty = column.agrees(lambda name: nw.col(_field(name))), nw.col(_field("count")) == 0
    judged = nw.from_native(pl.concat(alike.values())).select(ROW, fits=fits, empty=empty).to_native()
    for column, lines in alike.items():
        yield column, judged.slice(first, len(lines))
        first += len(lines)


def _outcomes(column: Tolerance, candidates: Sequence[Candidate], judged: pl.DataFrame) -> pl.DataFrame:
    """The first lines are those of the declared window."""
    rows = len(judged) // (len(candidates) + 1)
    candidate, row = np.divmod(np.arange(len(judged)), rows)
    fits, empty = judged["fits"].to_numpy(), judged["empty"].to_numpy() & (column.aggregation.function.counts is None)
    found = {
        ROW: judged[ROW],
        "candidate": candidate - 1,
        "later": np.array([False, *(one.later for one in candidates)])[candidate],
        "fits": fits,
        "declared": fits[row],
        "both_empty": empty & empty[row],
    }
    return pl.DataFrame(found)[rows:]
