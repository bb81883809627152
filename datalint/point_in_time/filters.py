"""The tests of `where`, each in the type of its column."""

import operator
from collections.abc import Sequence
from datetime import date, datetime

import narwhals as nw

from datalint.dataset.partitions import either
from datalint.io.table import Table
from datalint.point_in_time.sources import KeyedEvents, NotRecomputable, kind_of
from datalint.spec.aggregates import Condition, Filter
from datalint.spec.values import TRUTHS, parse_moment


def passes(events: KeyedEvents, name: str, test: Filter) -> nw.Expr:
    """Never null. As in SQL, a null passes no comparison."""
    table = events.source.table
    try:
        if not isinstance(test, Condition):
            return _is_among(table, name, test).fill_null(False)
        limits = (getattr(operator, sign)(*_operands(events, name, limit)) for sign, limit in test.limits.items())
        tests = ~table.col(name).is_null(), ~_is_among(table, name, test.ne), *limits
        return nw.all_horizontal(*tests, ignore_nulls=False).fill_null(False)
    except ValueError:
        raise NotRecomputable("filter value", name, table.dtype(name)) from None


def may_pass_nulls(test: Filter) -> bool:
    """In pandas, a null is unequal to every value."""
    return isinstance(test, Condition) and not test.limits and None not in test.ne


def _is_among(table: Table, name: str, cells: Sequence[str | None]) -> nw.Expr:
    column, dtype = table.col(name), table.dtype(name)

    def equals(cell: str) -> nw.Expr:
        if dtype == nw.String:
            # A YAML writer turns the text `True` into `true`, and a CSV reader may have left it as text.
            return column.str.to_lowercase() == cell if cell in ("true", "false") else column == cell
        if dtype == nw.Date:
            return column == date.fromisoformat(cell)
        truth = TRUTHS.get(cell.lower())
        value, number = _numbers(column, dtype, cell if truth is None else str(int(truth)))
        return value == number

    return either([nw.lit(False), *(column.is_null() if cell is None else equals(cell) for cell in cells)])


def _operands(events: KeyedEvents, name: str, limit: str) -> tuple[nw.Expr, nw.Expr]:
    """A column and its limit, in one type."""
    table, moment = events.source.table, parse_moment(limit)
    if kind_of(table.dtype(name)) == "time" and isinstance(moment, datetime):
        return events.instant(name), nw.lit(events.data.clock.instant(moment, None), nw.Int64)
    return _numbers(table.col(name), table.dtype(name), limit)


def _numbers(column: nw.Expr, dtype: nw.dtypes.DType, text: str) -> tuple[nw.Expr, nw.Expr]:
    if kind_of(dtype) != "number":
        raise ValueError
    if dtype.is_integer() and text.lstrip("-").isdigit():
        return column, nw.lit(int(text))
    number = nw.lit(float(text))
    return (column, number.cast(dtype)) if dtype.is_float() else (column.cast(nw.Float64), number)
