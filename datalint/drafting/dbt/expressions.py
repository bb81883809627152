"""From sqlglot's expressions to values."""

from collections.abc import Callable, Iterator
from typing import Any

from sqlglot import exp

from datalint.drafting.dbt.values import Opaque, Value, computed
from datalint.spec.durations import ZERO, Duration, parse_duration

Syntax = Any
"""A node of sqlglot's tree, whose classes are arranged differently from one release to the next."""
Evaluate = Callable[[Syntax], Value]

_ADDING = (exp.DateAdd, exp.DatetimeAdd, exp.TimestampAdd, exp.TsOrDsAdd)
_SUBTRACTING = (exp.DateSub, exp.DatetimeSub, exp.TimestampSub)
_COMPARISONS = {exp.EQ: "=", exp.NullSafeEQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: "<", exp.GTE: "<="}
_VOLATILE = ("current", "localtime", "utc", "systime", "rand", "uuid")
_NOW = frozenset({"now", "getdate", "sysdate", "today"})


def within_row(node: Syntax, evaluate: Evaluate) -> Value:
    """Any expression that is no column, statistic or subquery."""
    if moved := _moved(node):
        return computed(f"shift {moved[1]!r}", [evaluate(moved[0])], moved[1])
    if isinstance(node, exp.Cast):
        # A cast to a date drops the time of day, so the result is no longer the same moment.
        return computed(f"cast {node.to}", [evaluate(node.this)], None if node.to.is_type("date") else ZERO)
    if operator := _COMPARISONS.get(type(node)):
        pair = [evaluate(node.this), evaluate(node.expression)]
        return computed(operator, pair[::-1] if isinstance(node, exp.GT | exp.GTE) else pair)
    operands = list(node.flatten() if isinstance(node, exp.Add | exp.Connector) else node.iter_expressions())
    made_from = [evaluate(operand) for operand in operands]
    if node.key.startswith(_VOLATILE) or (isinstance(node, exp.Anonymous) and node.name.lower() in _NOW):
        return Opaque("depends on when dbt ran")
    if isinstance(node, exp.Anonymous):
        made_from.append(unknown_function(node))
    details = (str(arg) for arg in node.args.values() if isinstance(arg, str | bool))
    return computed(" ".join((node.key, *details)), made_from)


def unknown_function(node: Syntax) -> Opaque:
    return Opaque(f"calls `{node.name}`, which may read anything")


def conditions(node: Syntax, evaluate: Evaluate) -> Iterator[Value]:
    """The tests that must all hold. Comparisons have the shape `=`, `<` or `<=`."""
    if isinstance(node, exp.Where | exp.Having | exp.Qualify | exp.Paren):
        yield from conditions(node.this, evaluate)
    elif isinstance(node, exp.And):
        for operand in node.flatten():
            yield from conditions(operand, evaluate)
    elif isinstance(node, exp.Between) and not node.args.get("symmetric"):
        low, tested, high = (evaluate(node.args[part]) for part in ("low", "this", "high"))
        yield from (computed("<=", [low, tested]), computed("<=", [tested, high]))
    elif node is not None and node != exp.true():
        yield evaluate(node)


def whole_number(node: Syntax) -> int | None:
    if isinstance(node, exp.Neg):
        number = whole_number(node.this)
        return number and -number
    if isinstance(node, exp.Paren | exp.Cast):
        return whole_number(node.this)
    return int(node.name) if isinstance(node, exp.Literal) and node.name.removeprefix("-").isdecimal() else None


def interval(node: Syntax, unit: Syntax = None) -> Duration | None:
    """A constant length of time."""
    if isinstance(node, exp.Paren):
        return interval(node.this, unit)
    if isinstance(node, exp.Interval):
        node, unit = node.this, node.unit
    elif unit is None:
        return None
    number = whole_number(node)
    if number is None and not isinstance(node, exp.Literal):
        return None
    try:
        return parse_duration(f"{node.name if number is None else number} {unit.name if unit else ''}")
    except ValueError:
        return None


def _moved(node: Syntax) -> tuple[Syntax, Duration] | None:
    """For a time plus or minus a constant length: the time, and the length."""
    if not isinstance(node, (exp.Add, exp.Sub, *_ADDING, *_SUBTRACTING)):
        return None
    length = interval(node.expression, node.args.get("unit"))
    return None if length is None else (node.this, -length if isinstance(node, (exp.Sub, *_SUBTRACTING)) else length)
