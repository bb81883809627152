"""Subscripts of frames and arrays: which rows and columns they read or write."""

from dataclasses import dataclass

from datalint.code.rows import Cut, Rows, taken
from datalint.code.sources import Site
from datalint.code.values import (
    NEGATIVE,
    NUMBER,
    OF_ROWS,
    AllColumns,
    Constant,
    Data,
    Form,
    Items,
    Length,
    OneOf,
    Text,
    Trace,
    Traces,
    Value,
    as_data,
    in_all_columns,
    integer,
    strings,
)

UNNAMED = "\0"
"""Starts the key of a column whose name is not known. Its known start follows, then this again, then its spelling."""
ANY_NAME = UNNAMED * 2
"""Such a key, where neither is known."""


@dataclass(slots=True, eq=False)
class Slice(Value):
    start: Value | None
    stop: Value | None


@dataclass(slots=True, eq=False)
class Key:
    """What stands between brackets, for one axis."""

    value: Value
    site: Site

    @property
    def text(self) -> str:
        return "".join(self.site.cell.text_of(self.site.node).split())


def _unnamed(key: Key) -> str:
    return f"{UNNAMED}{key.value.start if type(key.value) is Text else ''}{UNNAMED}{key.text}"


def _may_be(column: str | None, names: tuple[str, ...]) -> bool:
    if column is None or column in names:
        return True
    return column.startswith(UNNAMED) and any(name.startswith(column.split(UNNAMED)[1]) for name in names)


def _is_everything(value: Value) -> bool:
    if type(value) is Slice:
        return value.start is None and value.stop is None
    return type(value) is Constant and value.value in (None, ...)


def is_about_rows(data: Data, key: Value) -> bool:
    """Whether `data[key]` takes rows, where it could take columns."""
    if type(key) is Data:
        return key.form >= Form.INDEX or (data.form is Form.COLUMN and key.form >= Form.ROW)
    return type(key) in (Slice, Length) or _is_position(key) or (data.form is Form.COLUMN and not strings(key))


def _is_position(value: Value) -> bool:
    return value is NUMBER or value is NEGATIVE or integer(value) is not None


def named(data: Data, names: tuple[str, ...], *, is_one: bool) -> Data:
    traces = data.traces and frozenset(pair for pair in data.traces if _may_be(pair[1], names))
    if data.form is Form.GROUPS:
        return Data(data.rows, data.form, data.traces, data.names.union(names))
    if data.form is Form.AGGREGATE:
        traces = frozenset((_narrowed(trace, names), column) for trace, column in traces)
    form = data.form if data.form < Form.OPAQUE or data.form is Form.WINDOW else Form.COLUMN if is_one else Form.TABLE
    chosen = Data(data.rows, form, traces, frozenset(names))
    chosen.owner = data if is_one else None
    return chosen


def _narrowed(trace: Trace, names: tuple[str, ...]) -> Trace:
    """`groupby(key).mean()[name]` says only afterwards which column the statistic is of."""
    if not trace.is_grouped:
        return trace
    return Trace(trace.kind, trace.site, trace.rows, trace.title, trace.names.union(names), is_grouped=True)


def columns(data: Data, key: Key) -> Data:
    value = key.value
    if names := strings(value):
        return named(data, names, is_one=type(value) is not Items)
    if _is_everything(value):
        return data.copy()
    if type(value) is AllColumns:
        return data.copy(traces=frozenset(pair for pair in data.traces if pair[1] not in value.but))
    if type(value) is Items and value.items and all(strings(one) or type(one) is Text for one in value.items):
        names = tuple(name for one in value.items for name in strings(one) or ())
        starts = tuple(one.start for one in value.items if type(one) is Text)
        fitting = (
            pair for pair in data.traces if _may_be(pair[1], names) or str(pair[1]).lstrip(UNNAMED).startswith(starts)
        )
        return Data(data.rows, data.form, frozenset(fitting), is_vague="" in starts)
    chosen = data.copy(traces=data.traces | _selection(value))
    chosen.is_vague, chosen.owner = True, data
    if data.form >= Form.OPAQUE and type(value) is not Slice:
        chosen.names = frozenset({_unnamed(key)}) | (data.names if data.form is Form.GROUPS else frozenset())
    return chosen


def without(data: Data, key: Key) -> Data:
    gone = set(strings(key.value) or ())
    kept = data.copy(traces=data.traces | _selection(key.value))
    if not gone:
        gone, kept.is_vague = {_unnamed(key)}, True
    kept.traces = frozenset(pair for pair in kept.traces if pair[1] not in gone)
    kept.names -= gone
    return kept


def _selection(key: Value) -> Traces:
    """The statistics or scores that made a key."""
    names = as_data(key)
    return in_all_columns(names.of_kind("selection", "choice") if names else ())


def rows(data: Data, key: Key) -> Data:
    value = key.value
    if _is_everything(value):
        return data.copy()
    if type(value) is Slice:
        is_head = value.start is None or (type(value.start) is Constant and value.start.value == 0)
        if is_head and value.stop is None:
            return data.copy()
        cut = Cut("head" if is_head else "slice", key.text.lstrip("0"), 0, key.site, bool(data.of_kind("shuffle")))
        return data.copy(rows=_at_seam(data, value) or taken(data.rows, cut))
    if data.form <= Form.AGGREGATE and type(value) is Data and value.form < Form.INDEX:
        return data.copy(traces=data.traces | value.traces)
    if _is_position(value) or type(value) in (Constant, Length) or (type(value) is Data and value.form is Form.ROW):
        return data.copy(form=min(data.form, Form.ROW))
    if type(value) is Data and value.form not in (Form.MASK, Form.MISSING, Form.EXPRESSION) and value.rows:
        if value.form is Form.INDEX and {part.table for part in value.rows} <= {part.table for part in data.rows}:
            return data.copy(rows=value.rows, traces=data.traces | value.traces)
        if cuts := value.rows[0].cuts:
            return data.copy(rows=taken(data.rows, *cuts))
        if shuffles := value.of_kind("shuffle"):
            return data.marked(shuffles[0])
    return data.copy(rows=taken(data.rows, Cut("filter", key.text, 0, key.site)))


def _at_seam(data: Data, cut: Slice) -> Rows | None:
    """Tables that were stacked come apart again at the length of the first or the last."""
    length = cut.stop if cut.start is None or type(cut.start) is Constant else None if cut.stop else cut.start
    if type(length) is not Length or len(data.rows) <= 1 or data.of_kind("shuffle"):
        return None
    tables = {part.table for part in length.rows}
    for is_inside in ([part in length.rows for part in data.rows], [part.table in tables for part in data.rows]):
        if any(is_inside) and not all(is_inside):
            seam = is_inside.index(not is_inside[0])
            return data.rows[:seam] if length is cut.stop else data.rows[seam:]
    return None


def store(data: Data, key: Key | None, value: Value, *, where: Value | None = None) -> None:
    """Write `value` into the columns at `key`; with `where`, into some of their rows."""
    names = strings(key.value) if key else None
    is_replaced = where is None or _is_everything(where)
    targets = names or ((_unnamed(key),) if key and not _is_everything(key.value) else None)
    new = as_data(value)
    if type(where) is Data and where.form is Form.MASK and where.traces:
        new = new.copy(traces=new.traces | where.traces) if new else where
    put(data, targets, new, replace=is_replaced and bool(names) and not (key and type(key.value) is OneOf))


def put(data: Data, targets: tuple[str, ...] | None, new: Data | None, *, replace: bool) -> None:
    traces = data.traces
    if replace and targets and traces:
        traces = frozenset(pair for pair in traces if pair[1] not in targets)
    if new:
        if not data.rows and new.form >= Form.ROW:
            data.rows, data.form = new.rows, Form.TABLE
        traces |= moved(new, targets, data)
    data.traces = traces
    if data.owner and new:
        put(data.owner, tuple(data.names) or None, new, replace=False)


def moved(new: Data, targets: tuple[str, ...] | None, into: Data) -> Traces:
    """The traces of a value that becomes columns of a frame."""
    if targets is None:
        return new.traces
    is_several = new.is_vague or len(targets) > 1
    pairs: set[tuple[Trace, str | None]] = set()
    for pair in new.traces:
        trace, column = pair
        if pair in into.traces and (column is None or (is_several and (new.is_vague or column in targets))):
            pairs.add(pair)
        elif trace.kind not in OF_ROWS:
            pairs.update((trace, target) for target in targets)
    return frozenset(pairs)
