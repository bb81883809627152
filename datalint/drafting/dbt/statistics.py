"""Window functions and aggregates: which rows each one reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import Literal, NamedTuple

from sqlglot import exp

from datalint.drafting import names
from datalint.drafting.dbt import values
from datalint.drafting.dbt.expressions import Evaluate, Syntax, conditions, interval, unknown_function, whole_number
from datalint.drafting.dbt.manifest import folded
from datalint.drafting.dbt.values import Frame, Join, Key, Opaque, Statistic, Value
from datalint.spec.durations import ZERO, Duration

_CLOSED: dict[tuple[bool, bool], Literal["left", "right", "both", "none"]] = {
    (True, False): "left",
    (False, True): "right",
    (True, True): "both",
    (False, False): "none",
}


class Rows(NamedTuple):
    """What a query's statistics range over."""

    table: str | None
    filters: frozenset[Value]
    joined_filters: frozenset[Value]
    evaluate: Evaluate

    def chosen_by(self, *used: Value | None) -> list[Value]:
        """The filters, with those of the joined relations that these values come from."""
        touched = {join for side in values.sides(*filter(None, used)) for join in side}
        return [*self.filters, *(test for test in self.joined_filters if values.joins(test)[-1] in touched)]


class _Call(NamedTuple):
    node: Syntax
    reads: Value | None
    tests: list[Value]
    """What a FILTER or a CASE asks of the rows that count."""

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
        )


def is_aggregate(node: Syntax) -> bool:
    wrappers = exp.Filter | exp.WithinGroup | exp.IgnoreNulls | exp.RespectNulls
    return isinstance(node, exp.AggFunc | wrappers)


def _call(node: Syntax, evaluate: Evaluate, ordering: Sequence[Syntax] = ()) -> _Call:
    arguments, tests = [*ordering], list[Syntax]()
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
    return _Call(node, reads, [test for one in tests for test in conditions(one, evaluate)])


def window(node: Syntax, named: Mapping[str, Syntax], rows: Rows) -> Value:
    """A function with OVER. `named` holds the query's WINDOW clause."""

    def clause(key: str, of: Syntax = node) -> Syntax:
        extended = named.get(folded(of.text("alias")))
        return of.args.get(key) or (clause(key, extended) if extended else None)

    order = clause("order").expressions if clause("order") else []
    ranks_all = isinstance(node.this, exp.Ntile | exp.PercentRank | exp.CumeDist)
    call = _call(node.this, rows.evaluate, [one.this for one in (order if ranks_all else ())])
    keys = [Key(value, value) for value in map(rows.evaluate, clause("partition_by") or ())]
    edges = (-inf, inf) if ranks_all else _edges(call.node, node.this, clause("spec"), ordered=bool(order))
    if edges is None:
        return Opaque("has a window whose extent is not a constant")
    if isinstance(call.node, exp.RowNumber) and not order:
        return Opaque("numbers rows in no stated order")
    frame = None
    if edges != (-inf, inf) or isinstance(call.node, exp.Lead | exp.Lag):
        if not order:
            return Opaque("has a window over rows in no stated order")
        clock, descending = values.moment(rows.evaluate(order[0].this))[0], bool(order[0].args.get("desc"))
        if descending and not values.is_time(clock):
            return Opaque("has a window that is not in time order")
        first, last = (-edges[1], -edges[0]) if descending else edges
        excluded = clause("spec") and clause("spec").text("exclude").upper() in ("CURRENT ROW", "GROUP")
        frame = _frame(clock, first, last, own_row=not excluded)
        if frame.runs_backwards:
            return Opaque("has a window that ends before it starts")
    statistic = call.statistic("window", rows.table, keys, frame, (*rows.chosen_by(call.reads), *call.tests))
    if isinstance(call.node, exp.Anonymous):
        return values.computed("call", [statistic, unknown_function(call.node)])
    default = call.node.args.get("default")
    return values.computed("default", [statistic, rows.evaluate(default)]) if default else statistic


Edge = float | Duration
"""From the current row: a number of rows, or a length of time."""


def _edges(function: Syntax, wrapped: Syntax, spec: Syntax, *, ordered: bool) -> tuple[Edge, Edge] | None:
    if isinstance(function, exp.Lead | exp.Lag):
        steps = whole_number(function.args["offset"]) if function.args.get("offset") else 1
        return None if steps is None else (steps if isinstance(function, exp.Lead) else -steps,) * 2
    if spec is None:
        return -inf, 0 if ordered else inf
    first, last = (_edge(spec.args.get(end), spec.text(f"{end}_side")) for end in ("start", "end"))
    if first is None or last is None:
        return None
    takes_first = isinstance(function, exp.FirstValue) and not wrapped.find(exp.IgnoreNulls)
    if takes_first and not isinstance(first, Duration) and not isinstance(last, Duration) and first <= 0 < last:
        return first, 0
    return first, last


def _edge(bound: Syntax, side: str) -> Edge | None:
    if bound is None or (isinstance(bound, str) and bound.upper() == "CURRENT ROW"):
        return 0
    length: Edge | None = inf if isinstance(bound, str) else interval(bound)
    length = whole_number(bound) if length is None else length
    return -length if length is not None and side.upper() == "PRECEDING" else length


def _frame(clock: Value, first: Edge, last: Edge, *, own_row: bool) -> Frame:
    start = first if isinstance(first, Duration) else None
    if isinstance(last, Duration):
        return Frame(clock, clock, start, last, "both" if own_row or last else "left")
    if last > 0:
        return Frame(clock, clock, start, None, "both", counted=True)
    return Frame(clock, clock, start, ZERO, "both" if last == 0 and own_row else "left", counted=last < 0)


def aggregate(node: Syntax, keys: Sequence[Value], rows: Rows, subquery: Join | None) -> Value:
    """A function under GROUP BY `keys`, or in a subquery whose own rows came through `subquery`."""
    call, ours = _call(node, rows.evaluate), values.sides(*keys)

    def is_ours(side: tuple[Join, ...]) -> bool:
        return subquery not in side if subquery else side in ours

    links = list(_links({*call.tests, *rows.filters, *rows.joined_filters}, is_ours))
    if call.reads:
        read = {side for side in values.sides(call.reads) if not is_ours(side)}
        links = [link for link in links if values.sides(link.theirs) == read]
    # Under GROUP BY region, the joins that built each row gather nothing for the group.
    keyed = [link for link in links if values.moment(link.ours)[0] in {values.moment(key)[0] for key in keys}]
    by_row_id = any(names.words(one.column) & names.KEY for key in keys for one in values.stored(key))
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
            whose = [set(map(is_ours, values.sides(value))) for value in (left, right)]
            if whose == [{False}, {True}]:
                yield _Link(test, operator, left, right, is_upper=True)
            elif whose == [{True}, {False}]:
                yield _Link(test, operator, right, left, is_upper=False)


def _bounded(bounds: Sequence[_Link]) -> Frame | None:
    """The frame that comparisons make, if they all hold one time against one other."""
    pairs, limits = set(), dict[bool, list[tuple[Duration, bool]]]({False: [], True: []})
    for link in bounds:
        (clock, lead), (anchor, shift) = values.moment(link.theirs), values.moment(link.ours)
        pairs.add((clock, anchor))
        limits[link.is_upper].append((shift.minus(lead), link.operator == "<="))
    if len(pairs) != 1:
        return None
    start, has_start = max(limits[False], key=lambda limit: (limit[0].longest, not limit[1]), default=(None, True))
    end, has_end = min(limits[True], key=lambda limit: (limit[0].longest, limit[1]), default=(None, False))
    frame = Frame(*pairs.pop(), start, end, _CLOSED[has_start, has_end])
    return None if frame.runs_backwards else frame
