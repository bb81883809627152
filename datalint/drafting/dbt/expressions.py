"""From sqlglot's expressions to values."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from sqlglot import Dialect, exp

from datalint.drafting.dbt.values import Opaque, Value, computed, is_time_of_day, sql_type
from datalint.spec.durations import LONGEST, ZERO, Duration, parse_duration

Syntax = Any
"""A node of sqlglot's tree, whose classes are arranged differently from one release to the next."""
Evaluate = Callable[[Syntax], Value]

_COMPARISONS = {exp.EQ: "=", exp.NullSafeEQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: "<", exp.GTE: "<="}
_VOLATILE = ("current", "localtime", "utc", "systime", "rand", "uuid")
_NOW = frozenset({"now", "getdate", "sysdate", "today"})
_CONVERSIONS = {
    **dict.fromkeys(("date", "todate", "tsordstodate"), "DATE"),
    **dict.fromkeys(("timestamp", "datetime", "totimestamp", "tsordstodatetime", "tsordstotimestamp"), "TIMESTAMP"),
}
_MONOTONIC = re.compile(r"\w+trunc|unix(date|seconds|millis|micros)|(time|str)tounix|attimezone")
_ARITHMETIC = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}

_UNIT = "year|quarter|month|week|day|hour|minute|second"
_SHIFT = re.compile(r"(?:date|time|datetime|timestamp|tsords)(add|sub)(?:tract)?|(add|sub)date")
_SHIFT_BY_UNIT = re.compile(rf"(?:add|subtract)({_UNIT})s|({_UNIT})s(?:add|sub)")
_LENGTH_OF_UNIT = re.compile(rf"to(?:interval)?({_UNIT})s?")
_LENGTH_OF_PARTS = {
    "makeinterval": ("year", "month", "week", "day", "hour", "minute", "second"),
    "makeyminterval": ("year", "month"),
    "makedtinterval": ("day", "hour", "minute", "second"),
}
_TSQL_UNITS = dict.fromkeys(("Y", "DY", "DAYOFYEAR", "W", "DW", "WEEKDAY"), "DAY") | {"N": "MINUTE", "SS": "SECOND"}
"""sqlglot spells out the other dialects' units of DATEADD, in which Y is a year and W a week."""
_AMOUNT_AND_UNIT = r"([+-]?\d+(?:\.\d+)?)\s*([a-zA-Z]+)[\s,]*"
_TIME_OF_DAY = r"([+-]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*$"


def within_row(node: Syntax, evaluate: Evaluate) -> Value:
    """Any expression that is no column, statistic or subquery."""
    if shifted := _shifted(node, evaluate):
        return computed(f"shift {shifted[1]!r}", [evaluate(shifted[0])], shifted[1])
    if cast := _cast(node):
        # A cast to a date or a time of day drops the rest, so the result is no longer the same moment.
        is_partial = cast[1].partition("(")[0] == "DATE" or is_time_of_day(cast[1])
        return computed(f"cast {cast[1]}", [evaluate(cast[0])], None if is_partial else ZERO)
    if comparison := _COMPARISONS.get(type(node)):
        pair = [evaluate(node.this), evaluate(node.expression)]
        return computed(comparison, pair[::-1] if isinstance(node, exp.GT | exp.GTE) else pair)
    operands = list(node.flatten() if isinstance(node, exp.Add | exp.Connector) else node.iter_expressions())
    made_from = [evaluate(operand) for operand in operands]
    if node.key.startswith(_VOLATILE) or (isinstance(node, exp.Anonymous) and node.name.lower() in _NOW):
        return Opaque("depends on when dbt ran")
    if isinstance(node, exp.Anonymous):
        made_from.append(unknown_function(node))
    details = (str(arg) for arg in node.args.values() if isinstance(arg, str | bool))
    is_epoch = isinstance(node, exp.Extract) and node.name.upper().startswith("EPOCH")
    order = ("monotonic",) if is_epoch or _MONOTONIC.fullmatch(node.key) else ()
    return computed(" ".join((*order, node.key, *details)), made_from)


def function_name(node: Syntax) -> str:
    """In lower case and with no underscores, whether or not sqlglot knows the function."""
    return str(node.name.lower().replace("_", "") if isinstance(node, exp.Anonymous) else node.key)


def _cast(node: Syntax) -> tuple[Syntax, str] | None:
    """For a change of type, however it is written: the operand, and the type."""
    if isinstance(node, exp.Cast):
        return node.this, str(node.to)
    if isinstance(node, exp.Convert):
        return node.expression, str(node.this)
    operands = list(node.iter_expressions())
    to = _CONVERSIONS.get(function_name(node))
    return (operands[0], to) if to and len(operands) == 1 else None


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
    """A constant, which a macro may have left as arithmetic."""
    if isinstance(node, exp.Neg):
        number = whole_number(node.this)
        return number and -number
    if isinstance(node, exp.Paren | exp.Cast):
        return whole_number(node.this)
    if combine := _ARITHMETIC.get(type(node)):
        left, right = whole_number(node.this), whole_number(node.expression)
        return None if left is None or right is None else int(combine(left, right))
    return int(node.name) if isinstance(node, exp.Literal) and re.fullmatch(r"[+-]?\d{1,18}", node.name) else None


def _shifted(node: Syntax, evaluate: Evaluate) -> tuple[Syntax, Duration] | None:
    """For a time plus or minus a constant length: the time, and the length."""
    name = function_name(node)
    by_unit = _SHIFT_BY_UNIT.fullmatch(name)
    if not (by_unit or _SHIFT.fullmatch(name) or isinstance(node, exp.Add | exp.Sub)):
        return None
    try:
        time, amount = node.expressions if isinstance(node, exp.Anonymous) else (node.this, node.expression)
    except ValueError:  # another function of the same name
        return None
    if isinstance(node, exp.Add) and interval(time) is not None:
        time, amount = amount, time
    length = interval(amount)
    if length is None and isinstance(node, exp.Add | exp.Sub):
        # Added to a date, a number counts days. Added to a timestamp, it counts seconds in some warehouses.
        is_days = whole_number(amount) is not None and sql_type(evaluate(time)) == "DATE"
        length = _counted(amount, "day") if is_days else None
    elif length is None:
        unit = (by_unit[1] or by_unit[2]) if by_unit else node.text("unit").upper() or "day"
        length = _counted(amount, _TSQL_UNITS.get(unit, unit))
    return None if length is None else (time, -length if "sub" in name else length)


def interval(node: Syntax) -> Duration | None:
    """A constant length of time."""
    if isinstance(node, exp.Paren):
        return interval(node.this)
    if isinstance(node, exp.Neg):
        return _times(-1, interval(node.this))
    if isinstance(node, exp.Add | exp.Sub):
        return _total([interval(node.this), _times(1 if isinstance(node, exp.Add) else -1, interval(node.expression))])
    if isinstance(node, exp.Mul):
        factor, length = sorted((node.this, node.expression), key=lambda operand: whole_number(operand) is None)
        return _times(whole_number(factor), interval(length))
    if isinstance(node, exp.Interval):
        if isinstance(node.unit, exp.IntervalSpan):
            return None
        return _counted(node.this, node.unit.name) if node.unit else _parsed(_text(node.this))
    if isinstance(node, exp.Cast):
        return _parsed(_text(node.this)) if node.to.this == exp.DataType.Type.INTERVAL else None
    if isinstance(node, exp.Func):
        return _constructed(node)
    return _parsed(_text(node))


def _constructed(call: Syntax) -> Duration | None:
    """The length that a function such as MAKE_INTERVAL or TO_DAYS makes."""
    name, arguments = function_name(call), list(call.iter_expressions())
    match name, arguments:
        case "numtodsinterval" | "numtoyminterval", [amount, unit]:
            return _counted(amount, unit.name)
    units = one.groups() if (one := _LENGTH_OF_UNIT.fullmatch(name)) else _LENGTH_OF_PARTS.get(name, ())
    if not units or len(arguments) > len(units):
        return None
    return _total(
        _counted(part.expression, part.name) if isinstance(part, exp.Kwarg) else _counted(part, unit)
        for part, unit in zip(arguments, units, strict=False)
    )


def _text(node: Syntax) -> str:
    """A constant as text. Anything else gives a mark that no length of time holds."""
    if isinstance(node, exp.Paren | exp.Cast | exp.DPipe | exp.Concat):
        return "".join(_text(part) for part in node.iter_expressions() if not isinstance(part, exp.DataType))
    number = whole_number(node)
    return str(number if number is not None else node.name if isinstance(node, exp.Literal) else "?")


def _counted(amount: Syntax, unit: str) -> Duration | None:
    number = whole_number(amount)
    # A cast may round a fraction.
    return _parsed(f"{amount.name if number is None and isinstance(amount, exp.Literal) else number} {unit}")


def _parsed(text: str) -> Duration | None:
    """Such as `1 day, -2 hours` or `1 mon 02:30`. Each part has its own sign."""
    text = re.sub(_TIME_OF_DAY, lambda at: f"{at[1]}{at[2]} h {at[1]}{at[3]} min {at[1]}{at[4] or 0} s", text)
    if not re.fullmatch(f"(?:{_AMOUNT_AND_UNIT})+", text.strip()):
        return None
    return _total(_length(amount, unit.upper()) for amount, unit in re.findall(_AMOUNT_AND_UNIT, text))


def _length(amount: str, abbreviation: str) -> Duration | None:
    unit = Dialect.DATE_PART_MAPPING.get(abbreviation, abbreviation)
    try:
        if unit == "MICROSECOND":
            return parse_duration(f"{int(amount) / 1000:.3f} ms")
        return _times(3, parse_duration(f"{amount} mo")) if unit == "QUARTER" else parse_duration(f"{amount} {unit}")
    except ValueError:
        return None


def _times(factor: int | None, length: Duration | None) -> Duration | None:
    if factor is None or length is None or abs(factor) * max(length.longest, (-length).longest) > LONGEST:
        return None
    return length.times(factor)


def _total(lengths: Iterable[Duration | None]) -> Duration | None:
    parts = list(lengths)
    return None if None in parts else reduce(Duration.plus, filter(None, parts), ZERO)
