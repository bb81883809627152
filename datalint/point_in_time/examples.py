"""What an example shows on request: the stored and the expected value, the key, t0 and the offending event."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw

from datalint.dataset.rows import Tally
from datalint.io.sweep import NEVER, TIME, Bound
from datalint.io.table import ROW, Frame, rows_among
from datalint.point_in_time.aggregates import Aggregation, Windows
from datalint.point_in_time.intervals import Bounds, Interval, with_edges


def tally(
    windows: Windows, aggregation: Aggregation, test: nw.Expr, expected: Interval, actual: Interval | None = None
) -> Tally:
    """The rows on which `test` is true. They should be what `expected` gives, and may be what `actual` does."""
    events = windows.events
    found = events.data.tally(test, windows.frame, [aggregation.column, *events.row_names])
    if not (events.data.show_values and found.rows):
        return found
    rows = windows.frame.filter(test).select(ROW).top_k(len(found.examples), by=ROW, reverse=True)
    numbers = events.data.collect(rows)[ROW].sort().to_list()
    few = windows.of_few(rows_among(numbers), [aggregation]).with_intervals([(aggregation, expected)])
    frame = few.frame.with_columns(expected=aggregation.function.value(few.statistics(aggregation, expected)))
    frame, bounds = with_edges(events.data, events.anchor, frame, [expected, actual or expected])
    by_number = {row[ROW]: row for row in events.data.collect(frame).iter_rows(named=True)}
    examples = []
    for number, example in zip(numbers, found.examples, strict=True):
        row = by_number[number]
        own = events.frame.filter(nw.lit(True), *(nw.col(key) == row[key] for key in events.keys))
        shown = dict(example.values or {})
        shown[f"expected {aggregation.column}"] = _spelled(windows, aggregation, own, row["expected"])
        if actual:
            allowed, seen = (_holds(aggregation, one, bounds, row) for one in (expected, actual))
            if event := _offender(windows, aggregation, own.filter(allowed != seen), row):
                shown["offending event"] = event
        examples.append(example._replace(values=shown))
    return found._replace(examples=tuple(examples))


def _spelled(windows: Windows, aggregation: Aggregation, events: Frame, value: float | None) -> str | None:
    data = windows.events.data
    if value is None or aggregation.kind == "number":
        return None if value is None else f"{value:.12g}"
    if aggregation.kind == "time":
        return data.clock.words(round(value))
    assert aggregation.value and aggregation.reads is not None
    cell = windows.events.source.table.col(aggregation.reads)
    return str(data.measure({0: cell.max()}, events.filter(nw.col(aggregation.value) == value))[0])


def _holds(aggregation: Aggregation, interval: Interval, bounds: Bounds, row: Mapping[str, Any]) -> nw.Expr:
    """Whether an event is in one row's interval, before any limit on their number."""
    ask = aggregation.asks(interval, bounds)["count"]

    def at(bound: Bound | None, otherwise: int) -> int:
        return int(row[bound.field] + bound.plus) if bound else otherwise

    test = nw.col(TIME).is_between(at(ask.start, -NEVER), at(ask.end, NEVER), "left")
    if ask.value:
        test &= ~nw.col(ask.value).is_null()
    if ask.arrival:
        test &= nw.col(ask.arrival.field) + ask.arrival.plus <= row[TIME]
    if ask.expiry:
        test &= nw.col(ask.expiry.field) > min(at(ask.expiry.at, NEVER - 1), row[TIME] if ask.arrival else NEVER)
    return test


def _offender(windows: Windows, aggregation: Aggregation, events: Frame, row: Mapping[str, Any]) -> str | None:
    """Of events that should not count, or should, the one that gave the stored value; or else the latest."""
    data, source = windows.events.data, windows.events.source
    stored = row[aggregation.stored]
    gave = (nw.col(aggregation.value) == stored).fill_null(False) if aggregation.value and stored else nw.lit(False)
    names = [
        source.time,
        source.available_at.column if source.available_at else None,
        source.valid_to,
        aggregation.reads,
    ]
    cells = {name: source.table.fields[name] for name in names if name is not None}
    ranked = events.with_columns(gave=gave.cast(nw.Int32)).top_k(1, by=["gave", TIME, ROW])
    for number, *values in data.collect(ranked.select(ROW, *cells.values())).rows():
        example = source.table.example(number)
        said = ", ".join(f"{name} {'null' if cell is None else cell}" for name, cell in zip(cells, values, strict=True))
        return f"{example.file} row {example.row} ({said})"
    return None
