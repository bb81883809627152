"""Window functions and aggregates: which rows each one reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import Literal, NamedTuple

from sqlglot import exp

from datalint.drafting import names
from datalint.drafting.dbt import values
from datalint.drafting.dbt.expressions import (
    Evaluate,
    Syntax,
    conditions,
    function_name,
    interval,
    unknown_function,
    whole_number,
)
from datalint.drafting.dbt.values import Frame, Join, Key, Opaque, Statistic, Value
from datalint.spec.durations import ZERO, Duration
from datalint.spec.models import Closed

_CLOSED: dict[tuple[bool, bool], Closed] = {
    (True, False): "left",
    (False, True): "right",
    (True, True): "both",
    (False, False): "none",
}
_RANKING = frozenset({"rownumber", "rank", "denserank", "rankdense"})
_DISTRIBUTION = frozenset({"ntile", "percentrank", "cumedist"})
_OFFSET = {"lead": 1, "lag": -1, "laginframe": -1}
"""The standard gives none of these three kinds a frame. Warehouses that accept one ignore it."""


class Rows(NamedTuple):
    """What a query's statistics range over."""

    table: str | None
    filters: frozenset[Value]
    joined_filters: frozenset[Value]
    grain: frozenset[Value]
    evaluate: Evaluate

    def chosen_by(self, *used: Value | None) -> list[Value]:
        """The filters, with those of the joined relations that these values come from."""
        touched = {join for side in values.join_sides(*filter(None, used)) for join in side}
        return [*self.filters, *(test for test in self.joined_filters if values.joins(test)[-1] in touched)]


class _Call(NamedTuple):
    node: Syntax
    reads: Value | None
    tests: list[Value]
    """What a FILTER or a CASE asks of the rows that count."""
    grain: frozenset[Value]

    def statistic(
        self,
        kind: Literal["window", "group", "events"],
        table: str | None,
        keys: Iterable[Key],
        frame: Frame | None,
        filters: Iterable[Value],
    ) -> Statistic:
        return Statistic(
            name=self.node.name.upper() if isinstance(self.node, exp.Anonymous) else self.node.sql_name(),
            kind=kind,
            table=next((one.table for one in values.stored(self.reads)), table) if self.reads else table,
            reads=self.reads,
            keys=tuple(keys),
            frame=frame,
            filters=frozenset(filters),
            grain=self.grain,
        )


def is_aggregate(node: Syntax) -> bool:
    wrappers = exp.Filter | exp.WithinGroup | exp.IgnoreNulls | exp.RespectNulls
    return isinstance(node, exp.AggFunc | wrappers)


def _call(node: Syntax, rows: Rows, ordering: Sequence[Syntax] = ()) -> _Call:
    arguments, tests, evaluate = [*ordering], list[Syntax](), rows.evaluate
    while not isinstance(node, exp.Func):
        if isinstance(node, exp.Filter):
            tests.append(node.expression.this)
        if isinstance(node, exp.Filter | exp.WithinGroup):
            arguments.append(node.expression)
        node = node.expression if isinstance(node, exp.Dot) else node.this  # a function may be named with its schema
    arguments += [node.this] if isinstance(node, exp.Lag | exp.Lead) else node.iter_expressions()
    choice = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else node.this
    if isinstance(node, exp.CountIf):
        tests.append(choice)
    elif isinstance(choice, exp.Case | exp.If) and not (isinstance(choice, exp.Case) and choice.this):
        branches, otherwise = choice.args.get("ifs") or [choice], choice.args.get("default") or choice.args.get("false")
        ignored = otherwise is None or isinstance(otherwise, exp.Null) or whole_number(otherwise) == 0
        tests += [branches[0].this] if len(branches) == 1 and ignored else []
    arguments = [inner for one in arguments for inner in (one.expressions if isinstance(one, exp.Distinct) else [one])]
    read = [value for value in map(evaluate, arguments) if values.leaves(value)]
    reads = values.computed("arguments", read) if len(read) > 1 else next(iter(read), None)
    return _Call(node, reads, [test for one in tests for test in conditions(one, evaluate)], rows.grain)


def window(node: Syntax, named: Mapping[str, Syntax], rows: Rows) -> Value:
    """A function with OVER. `named` holds the query's WINDOW clause."""

    def clause(key: str, of: Syntax = node) -> Syntax:
        extended = named.get(of.text("alias"))
        return (clause(key, extended) if extended else None) or of.args.get(key)

    order = clause("order").expressions if clause("order") else []
    call = _call(node.this, rows, [one.this for one in order if function_name(node.this) in _DISTRIBUTION])
    # With an ORDER BY among its arguments, any function of DuckDB's works within the frame.
    function = "" if call.node.find(exp.Order) else function_name(call.node)
    spec = None if function in (*_RANKING, *_DISTRIBUTION, *_OFFSET) else clause("spec")
    excluded = spec is not None and spec.text("exclude").upper() in ("CURRENT ROW", "GROUP")
    descending = bool(order and order[0].args.get("desc"))
    edges = _edges(function, call.node, spec, ordered=bool(order))
    if edges is None:
        return Opaque("has a window whose extent is not a constant")
    if order and not excluded and not node.this.find(exp.IgnoreNulls):
        edges = _edges_read(function, call.node, *edges, descending=descending)
    frame, tie_breakers = None, []
    if edges != (-inf, inf):
        if not order:
            return Opaque("has a window over rows in no stated order")
        time, *tie_breakers = (rows.evaluate(one.this) for one in order)
        first, last = (-edges[1], -edges[0]) if descending else edges
        frame = _frame(values.moment(time)[0], first, last, own_row=not excluded)
        if frame.runs_backwards:
            return Opaque("has a window that ends before it starts")
    keys = [Key(value, value) for value in map(rows.evaluate, clause("partition_by") or ())]
    statistic = call.statistic("window", rows.table, keys, frame, (*rows.chosen_by(call.reads), *call.tests))
    # What breaks ties decides which rows come first, so it is an input. An id says nothing.
    further = [one for one in tie_breakers if not _is_id(one)]
    if isinstance(call.node, exp.Anonymous) and function not in (*_RANKING, *_OFFSET):
        further.append(unknown_function(call.node))
    elif default := call.node.args.get("default"):
        further.append(rows.evaluate(default))
    return values.computed("call", [statistic, *further]) if further else statistic


def _is_id(value: Value) -> bool:
    return isinstance(inner := values.core(values.moment(value)[0]), values.Stored) and names.is_id(inner.column)


Edge = float | Duration
"""From the current row: a number of rows, or a length of time."""


def _edges(function: str, call: Syntax, spec: Syntax, *, ordered: bool) -> tuple[Edge, Edge] | None:
    if function in _OFFSET:
        offset = call.args.get("offset") or next(iter(call.expressions[1:]), None)
        steps = whole_number(offset) if offset else 1
        return None if steps is None else (steps * _OFFSET[function],) * 2
    if spec is None:
        return -inf, 0 if function in _RANKING or (ordered and function not in _DISTRIBUTION) else inf
    first, last = (_edge(spec.args.get(end), spec.text(f"{end}_side")) for end in ("start", "end"))
    return None if first is None or last is None else (first, last)


def _edges_read(function: str, call: Syntax, first: Edge, last: Edge, *, descending: bool) -> tuple[Edge, Edge]:
    """A function that takes one end of a frame around the current row reads nothing on the other side."""
    if function == "nthvalue" and whole_number(call.args.get("offset")) == 1:
        function = "last" if call.args.get("from_first") is False else "first"
    if function in ("first", "firstvalue") and _sign(first) <= 0 < _sign(last):
        return first, 0
    if function in ("last", "lastvalue") and descending and _sign(first) < 0 <= _sign(last):
        return 0, last
    return first, last


def _sign(edge: Edge) -> float:
    return edge.longest if isinstance(edge, Duration) else edge


def _edge(bound: Syntax, side: str) -> Edge | None:
    if bound is None or (isinstance(bound, str) and bound.upper() == "CURRENT ROW"):
        return 0
    length: Edge | None = inf if isinstance(bound, str) else interval(bound)
    length = whole_number(bound) if length is None else length
    return -length if length is not None and side.upper() == "PRECEDING" else length


def _frame(time: Value, first: Edge, last: Edge, *, own_row: bool) -> Frame:
    start = first if isinstance(first, Duration) else None
    own_row &= _sign(first) <= 0 <= _sign(last)
    if isinstance(last, Duration):
        return Frame(time, time, start, last, "both" if own_row or last else "left", has_own_row=own_row)
    if last > 0:
        return Frame(time, time, start, None, "both", counted=True, has_own_row=own_row)
    return Frame(time, time, start, ZERO, "both" if own_row else "left", counted=last < 0, has_own_row=own_row)


def aggregate(node: Syntax, keys: Sequence[Value], rows: Rows, subquery: Join | None) -> Value:
    """A function under GROUP BY `keys`, or in a subquery whose own rows came through `subquery`."""
    call, ours = _call(node, rows), values.join_sides(*keys)

    def is_ours(side: tuple[Join, ...]) -> bool:
        return subquery not in side if subquery else side in ours

    links = list(_links({*call.tests, *rows.filters, *rows.joined_filters}, is_ours))
    if call.reads:
        read = {side for side in values.join_sides(call.reads) if not is_ours(side)}
        links = [link for link in links if values.join_sides(link.theirs) == read]
    # Under GROUP BY region, the joins that built each row gather nothing for the group.
    keyed = [link for link in links if values.moment(link.ours)[0] in {values.moment(key)[0] for key in keys}]
    by_row_id = any(names.is_id(one.column) for key in keys for one in values.stored(key))
    if not (links and (keyed or by_row_id or subquery)):
        filters = (*call.tests, *rows.chosen_by(call.reads, *keys))
        return call.statistic("group", rows.table, (Key(key, key) for key in keys), None, filters)
    links.sort(key=lambda link: [one.column for one in values.stored(link.test)])
    filters = (*call.tests, *rows.chosen_by(*(link.theirs for link in links)))
    equal = [link for link in links if link.operator == "=" and link.is_key]
    bounds = [link for link in links if link.operator != "="]
    frame = _bounded(bounds)
    used = {link.test for link in (*equal, *(bounds if frame else ()))}
    table = next((one.table for link in links for one in values.stored(link.theirs)), None)
    paired = (Key(link.theirs, link.ours) for link in equal if link in keyed or not keyed)
    return call.statistic("events", table, paired, frame, (test for test in filters if test not in used))


class _Link(NamedTuple):
    """A comparison of a joined row with the row that it is gathered for."""

    test: Value
    operator: str
    theirs: Value
    ours: Value
    is_upper: bool

    @property
    def is_key(self) -> bool:
        return values.unjoined(self.theirs) is values.unjoined(self.ours) or not values.is_time(self.test)


def _links(tests: Iterable[Value], is_ours: Callable[[tuple[Join, ...]], bool]) -> Iterator[_Link]:
    for test in tests:
        if (operator := values.shape(test)) in ("=", "<", "<="):
            left, right = values.inputs(test)
            whose = [set(map(is_ours, values.join_sides(value))) for value in (left, right)]
            if whose == [{False}, {True}]:
                yield _Link(test, operator, left, right, is_upper=True)
            elif whose == [{True}, {False}]:
                yield _Link(test, operator, right, left, is_upper=False)


def _bounded(bounds: Sequence[_Link]) -> Frame | None:
    """The frame that comparisons make, if they all hold one time against one other."""
    pairs, limits = set(), dict[bool, list[tuple[Duration, bool]]]({False: [], True: []})
    for link in bounds:
        (time, lead), (anchor, shift) = values.moment(link.theirs), values.moment(link.ours)
        pairs.add((time, anchor))
        limits[link.is_upper].append((shift.minus(lead), link.operator == "<="))
    if len(pairs) != 1:
        return None
    start, has_start = max(limits[False], key=lambda limit: (limit[0].longest, not limit[1]), default=(None, True))
    end, has_end = min(limits[True], key=lambda limit: (limit[0].longest, limit[1]), default=(None, False))
    frame = Frame(*pairs.pop(), start, end, _CLOSED[has_start, has_end], has_own_row=end == ZERO and has_end)
    return None if frame.runs_backwards else frame
