"""What a query may have computed from a source: families of events to select, functions to apply, and windows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from datalint.dataset.disclosure import Disclosure
from datalint.dataset.times import Clock
from datalint.point_in_time.functions import FUNCTIONS
from datalint.point_in_time.intervals import AXIS_STEPS, Edge, Interval
from datalint.point_in_time.sources import EventSource, kind_of
from datalint.spec.aggregates import AGES, DECAYING, Aggregate
from datalint.spec.durations import DAY, ONE_DAY, ZERO, Duration, parse_duration
from datalint.spec.models import Closed, Window

MOST_LEVELS = 30
"""A column with more values is no category that a query filters on one by one."""
FLAG_LEVELS = 2
"""Numbers with no more values are a flag: filters test it for equality, and neither value is an imputed one."""
LEAST_LEVELS_PAIRED, MOST_LEVELS_PAIRED = 4, 8
"""Of a column whose values are also tried two at a time. Among three, a pair is the `ne` of the third."""
LIMITS_BELOW = 10
"""A round number more than so many times below a column's usual size would pass nearly every event."""
MOST_PAIRS = 150
"""Pairs of filters grow with the square of the levels. Those of the columns with the fewest levels are tried."""
SELECTIONS_AT_ONCE = 256
"""A larger family is tried in parts, which bounds the memory."""


def _durations(text: str) -> tuple[Duration, ...]:
    return tuple(map(parse_duration, text.split()))


# These lists hold what queries commonly use. A number in a column's name is tried too.
_USUAL_LENGTHS = _durations("7d 30d 90d 14d 28d 60d 180d 365d 1d 3d 10d 21d 45d 120d 1h 6h 12h 1mo 3mo 6mo 1y")
_OTHER_LENGTHS = (
    *_durations(" ".join(f"{days}d" for days in (*range(2, 32), 35, 42, 45, 56, 84, 91, 100, 120, 182, 270, 360, 730))),
    *_durations("2h 3h 4h 8h 18h 24h 36h 48h 72h 1min 5min 10min 15min 30min 2mo 9mo 2y"),
)
_ENDS = _durations("1d 7d 30d 14d 2d 3d 4d 5d 6d 10d 21d 28d 45d 60d 90d 180d 365d 1mo 3mo 1y 1h 2h 3h 6h 12h")
_CLOSINGS: tuple[Closed, ...] = ("left", "none", "right", "both")
_UNITS = _durations("1d 1h 1min 1s 7d 1mo 1y")
_HALF_LIVES = _durations("1d 3d 7d 14d 28d 30d 60d 90d 180d 365d")
_ROW_COUNTS = (2, 3, 4, 5, 7, 10, 20, 30, 50, 100)
_ROUND_LIMITS = tuple(float(f"{digit}e{power}") for power in range(-2, 7) for digit in (1, 2, 5))
_NAMED_LENGTH = re.compile(r"(?<![\d.])([1-9]\d{0,2})_?(mo|min|d|h|w|y)(?:nth|ay|our|r|eek|k|ear)?s?(?![a-z])")
_NAMED_LIMIT = re.compile(r"(?:over|above|under|below|gte?|lte?|ge|le)_?(\d{1,6})")
_NAMED_ROWS = re.compile(r"(?:last|latest|prev)_?([1-9]\d{0,2})(?!\d)")


class Predicate(NamedTuple):
    """One entry of `where`. `sign` is a comparison, or None for one of the `cells`."""

    column: str
    cells: tuple[Any, ...]
    sign: str | None = None
    passes_nulls: bool = False
    """As `!=` does in pandas. `check` allows `ne` to mean either."""

    @property
    def written(self) -> Any:
        cells = list(self.cells) if self.cells[1:] else self.cells[0]
        return {self.sign: cells} if self.sign else cells


class Selection(NamedTuple):
    """The events that an aggregate takes, and their column that it reads."""

    where: tuple[Predicate, ...]
    of: str | None
    is_attribute: bool = False
    """Whether all of an entity's events repeat the value, which then proves no look-ahead."""


class Method(NamedTuple):
    function: str
    unit: Duration | None = None
    half_life: Duration | None = None
    rows: int | None = None

    @property
    def aggregate(self) -> Aggregate:
        return Aggregate.model_construct(function=self.function, unit=self.unit, half_life=self.half_life)


class CandidateWindow(NamedTuple):
    """The events that a query took, and the window to declare for it."""

    interval: Interval
    declared: Window
    is_faulty: bool = False
    """No key says what the query did, which looks ahead. `declared` is what it should have done, so `check` fails."""


class Family(NamedTuple):
    """Every combination is a candidate. Of those that fit equally, the first is believed."""

    selections: Sequence[Selection]
    methods: Sequence[Method]
    windows: Sequence[CandidateWindow]


class Candidate(NamedTuple):
    selection: Selection
    method: Method
    window: CandidateWindow

    def keys(self, source: str, by: Mapping[str, str]) -> dict[str, Any]:
        """Its entry under `columns`."""
        (where, of, _), (function, unit, half_life, rows), window = self.selection, self.method, self.window.declared
        same = [mine for mine, theirs in by.items() if mine == theirs]
        aggregate = {
            "function": function,
            "of": of,
            "unit": unit and str(unit),
            "half_life": half_life and str(half_life),
            "where": {test.column: test.written for test in where} or None,
            "source": source,
            "by": dict(by) if len(same) < len(by) else same if same[1:] else same[0],
        }
        limits = {
            "from": None if window.start is None else str(window.start),
            "to": str(window.to),
            "closed": None if window.closed == "left" else window.closed,
            "rows": rows,
            "as_of": window.as_of or None,
        }
        parts: dict[str, dict[str, Any]] = {"aggregate": aggregate, "window": limits}
        return {key: {k: value for k, value in part.items() if value is not None} for key, part in parts.items()}


def lengths_named(name: str) -> list[Duration]:
    """45 days for `spend_45d`."""
    return [parse_duration(number + unit) for number, unit in _NAMED_LENGTH.findall(name.lower())]


def families(
    source: EventSource,
    events: pl.DataFrame,
    keys: Sequence[str],
    disclosure: Disclosure,
    clock: Clock,
    names: Sequence[str],
) -> list[Family]:
    """The likeliest first, and those that look ahead last. `events` are a sample, and `names` the columns sought."""
    table = source.table
    unread = {*keys, *table.index_columns, *([source.available_at.column] if source.available_at else [])}
    values = [name for name in table.fields if name not in unread and kind_of(table.dtype(name))]
    cells = {name: events[table.fields[name]] for name in values}
    # What an entity's events all repeat, such as its region, is as well known before them: it proves no look-ahead.
    repeated = _repeated(events, [table.fields[key] for key in keys], cells)
    varying = [name for name in values if name not in repeated]
    numbers = [name for name in varying if kind_of(table.dtype(name)) == "number"]
    levels = _levels({name: cells[name] for name in values if name != source.time}, disclosure)
    categories = {
        name: some for name, some in levels.items() if cells[name].dtype == pl.String or len(some) <= FLAG_LEVELS
    }
    named_limits = {int(number) for name in names for number in _NAMED_LIMIT.findall(name.lower())}

    simple = [(), *((test,) for name, some in categories.items() for test in _level_filters(cells[name], name, some))]
    compared = [
        *(
            (test,)
            for name in levels
            if name not in categories
            for test in _level_filters(cells[name], name, levels[name])
        ),
        *((Predicate(name, (None,)),) for name in values if cells[name].has_nulls()),
        *((test,) for name in numbers if name not in categories for test in _limits(name, cells[name], named_limits)),
    ]
    usual, limited = _selections(simple, varying), _selections(compared, numbers)
    paired = _selections(list(_pairs(categories))[:MOST_PAIRS], numbers)

    named = [length for name in names for length in lengths_named(name)]
    steps = [clock.unit.times(steps) for steps in AXIS_STEPS] if clock.unit else []
    common, ends = list(dict.fromkeys((*(steps or _USUAL_LENGTHS), *named))), steps or _ENDS
    lengths = list(dict.fromkeys((*common, *(() if steps else _OTHER_LENGTHS))))
    near = _windows(source, clock, [(None, ZERO), *((-length, ZERO) for length in lengths)])
    unending = _looking_ahead([None], clock)
    few = [*_windows(source, clock, [(None, ZERO), *((-length, ZERO) for length in common)]), *unending]
    earlier = _windows(source, clock, _ending([-end for end in ends], common))
    later = [*_looking_ahead([None, *(-one for one in common)], clock), *_windows(source, clock, _ending(ends, common))]

    units = [clock.unit] if clock.unit else _UNITS
    plain = [Method(name, unit) for name in FUNCTIONS for unit in (units if name in AGES else [None])]
    counts = dict.fromkeys((*_ROW_COUNTS, *(int(n) for name in names for n in _NAMED_ROWS.findall(name.lower()))))
    latest = [Method(name, rows=rows) for rows in counts for name in FUNCTIONS if name not in (*AGES, "last", "none")]
    lives = dict.fromkeys((*(steps or _HALF_LIVES), *named))
    decayed = [Method(name, half_life=life) for life in lives for name in DECAYING]
    whole = [
        Family(usual, plain, near),
        Family(
            [Selection((), name, is_attribute=True) for name in repeated],
            plain,
            [one for one in near if not one.is_faulty],
        ),
        Family(_selections([()], varying), latest, few),
        Family(_selections(simple, numbers), decayed, few),
        Family([*limited, *paired], plain, near),
        Family(usual, plain, earlier),
        Family(_selections(simple[1:], numbers), latest, _windows(source, clock, [(None, ZERO)])),
        Family(usual, plain, later),
    ]
    return [
        family._replace(selections=family.selections[start : start + SELECTIONS_AT_ONCE])
        for family in whole
        for start in range(0, len(family.selections), SELECTIONS_AT_ONCE)
    ]


def _repeated(events: pl.DataFrame, keys: Sequence[str], cells: Mapping[str, pl.Series]) -> list[str]:
    """The columns with one value for each entity, where entities have several events."""
    entities = events.n_unique(keys)
    same = (name for name, values in cells.items() if events.n_unique([*keys, values.name]) == entities)
    return list(same) if entities < len(events) else []


def _selections(filters: Iterable[tuple[Predicate, ...]], values: Sequence[str]) -> list[Selection]:
    return [Selection(where, of) for where in filters for of in (None, *values)]


def _levels(cells: Mapping[str, pl.Series], disclosure: Disclosure) -> dict[str, list[Any]]:
    """Of each category, the values that a draft may hold, the commonest first."""
    found = {}
    for name, values in cells.items():
        if values.dtype.is_float() and (values == values.round()).all() and values.is_finite().all():
            values = values.cast(pl.Int64, strict=False)
        if (values.dtype.is_integer() or values.dtype in (pl.String, pl.Boolean)) and values.n_unique() <= MOST_LEVELS:
            counts = values.rename("level").drop_nulls().value_counts()
            found[name] = counts.sort("count", "level", descending=[True, False])["level"].to_list()
    is_float = {name: disclosure.table.dtype(name) in (nw.Float32, nw.Float64) for name in found}
    shown = disclosure.shown_levels(
        {name: list(map(float, some)) if is_float[name] else some for name, some in found.items()}
    )
    return {name: [level for level in some if level in shown[name]] for name, some in found.items()}


def _level_filters(cells: pl.Series, name: str, levels: Sequence[Any]) -> Iterator[Predicate]:
    yield from (Predicate(name, (level,)) for level in levels)
    if not any(isinstance(level, bool) for level in levels):
        yield from (Predicate(name, (level,), "ne", nulls) for nulls in {False, cells.has_nulls()} for level in levels)


def _pairs(categories: Mapping[str, Sequence[Any]]) -> Iterator[tuple[Predicate, ...]]:
    """Two values of one column, and a test on each of two."""
    columns = sorted(categories.items(), key=lambda item: len(item[1]))
    for index, (name, levels) in enumerate(columns):
        if LEAST_LEVELS_PAIRED <= len(levels) <= MOST_LEVELS_PAIRED:
            yield from ((Predicate(name, two),) for two in combinations(levels, 2))
        for other, others in columns[:index]:
            yield from ((Predicate(other, (one,)), Predicate(name, (two,))) for one, two in product(others, levels))


def _limits(name: str, cells: pl.Series, named: Iterable[int]) -> Iterator[Predicate]:
    """Round numbers within the column's range, and those in the names of the columns sought: none is from a cell."""
    values = cells.cast(pl.Float64).drop_nulls()
    if values.is_empty():
        return
    low, high, size = (values.min(), values.max(), values.abs().median())
    assert isinstance(low, float) and isinstance(high, float) and isinstance(size, float)
    for limit in dict.fromkeys((0, *named, *(limit for limit in _ROUND_LIMITS if size / LIMITS_BELOW <= limit))):
        if low <= limit <= high:
            written = int(limit) if limit == int(limit) else limit
            yield from (Predicate(name, (written,), sign) for sign in ("gt", "ge", "lt", "le"))


def _ending(ends: Iterable[Duration], lengths: Sequence[Duration]) -> list[tuple[Duration | None, Duration]]:
    """For each end, the starts that count from the prediction point, and those that count from that end."""
    spans: dict[tuple[Duration | None, Duration], None] = {}
    for end in ends:
        spans[None, end] = None
        for start in (ZERO, *(-length for length in lengths), *(end.minus(length) for length in lengths)):
            # A spec has no spelling for months against days.
            if start.is_shorter_than(end) and parse_duration(str(start)) == start:
                spans[start, end] = None
    return list(spans)


def _windows(
    source: EventSource, clock: Clock, spans: Sequence[tuple[Duration | None, Duration]]
) -> list[CandidateWindow]:
    """Each span with every choice of ends. Those that leave out their right end, or wait for arrivals, claim less."""
    windows = []
    waits = source.available_at is not None or bool(source.delay)
    if not clock.is_even(ONE_DAY):
        spans = list(dict.fromkeys([*spans, *((start and _in_hours(start), _in_hours(end)) for start, end in spans)]))
    for arrived, (start, end), closed in product(("by", "before", None) if waits else (None,), spans, _CLOSINGS):
        if (start is None and closed in ("none", "both")) or (arrived and end.longest > 0):
            continue
        as_of = bool(arrived) and source.available_at is None
        window = Window.model_construct(start=start, to=end, closed=closed, as_of=as_of)
        interval = Interval.declared(window, as_of=False)._replace(arrived=arrived)  # type: ignore[arg-type]
        windows.append(CandidateWindow(interval, window, is_faulty=source.available_at is not None and not arrived))
    return windows


def _in_hours(length: Duration) -> Duration:
    """As pandas counts days, which differs from the calendar where the clocks change."""
    return length._replace(days=0, micros=length.micros + length.days * DAY)


def _looking_ahead(starts: Sequence[Duration | None], clock: Clock) -> list[CandidateWindow]:
    """Windows with no end, or that take in the rest of the prediction's day."""
    windows = []
    day_end = [] if clock.unit else [Edge(ONE_DAY, midnight="local")]
    for start, closed in product(starts, _CLOSINGS[:2]):
        window = Window.model_construct(start=start, closed="left" if start is None else closed)
        edge = Interval.declared(window, as_of=False).start
        intervals = [Interval(edge, end) for end in (*day_end, None)]
        if start is not None:
            first_day = Edge(start if closed == "left" else start.plus(ONE_DAY), midnight="local")
            intervals += [Interval(first_day, end) for end in day_end]
        windows += [CandidateWindow(interval, window, is_faulty=True) for interval in intervals]
    return windows
