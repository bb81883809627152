"""Columns held to their `expr`: the tree as a query, and the rows on which the stored value is another."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple

import narwhals as nw

from datalint.analysis.rounding import FLOAT32_ERROR, FLOAT64_ERROR
from datalint.dataset.rows import Dataset, Tally, count, shared
from datalint.dataset.times import Clock
from datalint.findings import CannotCheck, Problem, Span
from datalint.io.table import ROW, Frame, any_of
from datalint.point_in_time.sources import kind_of
from datalint.point_in_time.tolerance import (
    Facts,
    decimals_asked,
    decimals_of,
    imputation_asked,
    imputed_of,
    measure_each,
    relative_error,
    rounding_error,
)
from datalint.spec.columns import Declaration
from datalint.spec.durations import DAY
from datalint.spec.formulas import Formula

Kind = Literal["numbers", "text", "times", "nulls"]
LARGEST_FRACTION = 2.0**52
"""Larger floats are whole already, and Spark would round them into an integer that overflows."""
_EXACT = nw.lit(0.0)
_COMPARED: Mapping[str, Callable[[nw.Expr, nw.Expr], nw.Expr]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Term(NamedTuple):
    """A value, and a bound on what its inputs' precision adds to it (running error analysis). True is 1."""

    value: nw.Expr
    error: nw.Expr = _EXACT
    kind: Kind = "numbers"
    is_single: bool = False
    """Whether it comes from 32-bit floats."""


def _floor(value: nw.Expr) -> nw.Expr:
    return nw.when(value.abs() < LARGEST_FRACTION).then(value.floor().cast(nw.Float64)).otherwise(value)


def _ceil(value: nw.Expr) -> nw.Expr:
    return _floor(value * -1.0) * -1.0


def _quotient(a: Term, b: Term) -> Term:
    divisor = nw.when(b.value != 0).then(b.value)
    return Term(a.value / divisor, (a.error + (a.value / divisor).abs() * b.error) / divisor.abs())


def _log(a: Term, plus: float = 0.0, base: float | None = None) -> Term:
    positive = nw.when(a.value + plus > 0).then(a.value + plus)
    return Term(positive.log(base) if base else positive.log(), a.error / positive)


def _rounded(a: Term, decimals: Term = Term(_EXACT)) -> Term:  # noqa: B008
    """Libraries break ties either way."""
    scale = 10.0**decimals.value
    scaled = a.value * scale
    from_half = (scaled - _floor(scaled) - 0.5).abs()
    is_tie = from_half <= a.error * scale + FLOAT64_ERROR
    return Term(_floor(scaled + 0.5) / scale, is_tie.cast(nw.Float64) / scale)


def _truth(test: nw.Expr) -> Term:
    return Term(test.cast(nw.Float64))


_OF_NUMBERS: Mapping[str, Callable[..., Term]] = {
    "+": lambda a, b: Term(a.value + b.value, a.error + b.error),
    "-": lambda a, b: Term(a.value - b.value, a.error + b.error),
    "*": lambda a, b: Term(a.value * b.value, a.value.abs() * b.error + b.value.abs() * a.error),
    "/": _quotient,
    "//": lambda a, b: Term(_floor(_quotient(a, b).value)),
    "%": lambda a, b: Term(a.value - b.value * _floor(_quotient(a, b).value), a.error + b.error),
    "**": lambda a, b: Term(a.value**b.value),
    "negative": lambda a: Term(a.value * -1.0, a.error),
    "abs": lambda a: Term(a.value.abs(), a.error),
    "sqrt": lambda a: Term(nw.when(a.value >= 0).then(a.value).sqrt()),
    "exp": lambda a: Term(a.value.exp(), a.value.exp() * a.error),
    "log": _log,
    "log1p": lambda a: _log(a, plus=1.0),
    "log10": lambda a: _log(a, base=10),
    "floor": lambda a: Term(_floor(a.value)),
    "ceil": lambda a: Term(_ceil(a.value)),
    "round": _rounded,
    "and": lambda a, b: _truth((a.value != 0) & (b.value != 0)),
    "or": lambda a, b: _truth((a.value != 0) | (b.value != 0)),
    "not": lambda a: _truth(a.value == 0),
}


class _Query:
    """Every operation gets fields of its own: nested expressions that use an argument twice would double each level."""

    def __init__(self, data: Dataset) -> None:
        self.data, self._frame = data, data.table.frame
        self._terms: dict[Formula, Term] = {}
        self._levels: dict[int, list[nw.Expr]] = {}

    @property
    def frame(self) -> Frame:
        return reduce(lambda frame, depth: frame.with_columns(self._levels[depth]), sorted(self._levels), self._frame)

    def term(self, formula: Formula, clock: Clock | None) -> Term:
        """Raises TypeError where an operation does not fit its arguments."""
        if formula not in self._terms:
            if formula.operation == "column":
                term = self._column(str(formula.value), clock)
            elif isinstance(formula.value, str):
                term = Term(nw.lit(formula.value), kind="text")
            elif formula.operation == "constant":
                term = Term(nw.lit(formula.value, nw.Float64), kind="nulls" if formula.value is None else "numbers")
            else:
                arguments = [self.term(argument, clock) for argument in formula.arguments]
                term = _applied(formula, arguments)._replace(is_single=any(one.is_single for one in arguments))
            field = f"term{len(self._terms)}"
            value = term.value if term.kind == "text" else nw.when(term.value.is_finite()).then(term.value)
            error = term.error.fill_null(0.0).alias(f"{field}_error")
            self._levels.setdefault(formula.depth, []).extend([value.alias(field), error])
            self._terms[formula] = term._replace(value=nw.col(field), error=nw.col(f"{field}_error"))
        return self._terms[formula]

    def _column(self, name: str, clock: Clock | None) -> Term:
        data = self.data
        dtype, field = data.table.dtype(name), data.table.fields[name]
        if clock and kind_of(dtype) == "time":
            self._frame = clock.with_instant(self._frame, f"{field}_instant", data.table, name)
            return Term(nw.col(f"{field}_instant").cast(nw.Float64), kind="times")
        if kind_of(dtype) == "number":
            value, is_single = data.col(name).cast(nw.Float64), dtype == nw.Float32
            return Term(value, value.abs() * (FLOAT32_ERROR if is_single else FLOAT64_ERROR), is_single=is_single)
        if dtype != nw.String:
            raise TypeError(f"`{name}` holds neither numbers, text nor times")
        # A column of blank cells has no type to go by, and is read as text.
        if data.head[field].is_null().all() and not data.measure({0: count(~data.col(name).is_null())})[0]:
            return Term(nw.lit(None, nw.Float64), kind="nulls")
        return Term(data.col(name), kind="text")


def _applied(formula: Formula, arguments: Sequence[Term]) -> Term:
    name = formula.operation
    if name == "is_null":
        return _truth(arguments[0].value.is_null())
    needed: list[Kind] = ["numbers"] * len(arguments)
    if name not in _OF_NUMBERS:
        alike = (one.kind for one in arguments[name == "if" :] if one.kind != "nulls")
        kind: Kind = "times" if name == "days_between" else next(alike, "numbers")
        needed[name == "if" :] = [kind] * (len(arguments) - (name == "if"))
    for part, argument, kind in zip(formula.arguments, arguments, needed, strict=True):
        if argument.kind not in (kind, "nulls"):
            hint = "; `days_between` subtracts times" * (argument.kind == "times")
            raise TypeError(f"`{part}` gives {argument.kind} where `{formula}` needs {kind}{hint}")
    if name in _OF_NUMBERS:
        return _OF_NUMBERS[name](*arguments)

    values = [
        one.value.cast(nw.String) if need == "text" else one.value for one, need in zip(arguments, needed, strict=True)
    ]
    error = reduce(operator.add, (one.error for one in arguments))
    if name in _COMPARED:
        # A Float32 0.1 is above the Float64 0.1 that the formula spells.
        is_single = kind == "numbers" and any(one.is_single for one in arguments)
        return _truth(_COMPARED[name](*(value.cast(nw.Float32) if is_single else value for value in values)))
    if name == "days_between":
        return Term((values[1] - values[0]) / DAY)
    if name == "if":
        return Term(nw.when(values[0] != 0).then(values[1]).otherwise(values[2]), error, kind)
    if name == "coalesce":
        return Term(nw.coalesce(*values), error, kind)
    complete = ~any_of(value.is_null() for value in values)
    extreme = nw.min_horizontal if name == "min" else nw.max_horizontal
    return Term(nw.when(complete).then(extreme(*values)), error, kind)


@shared
def known_mismatches(data: Dataset) -> dict[str, Tally]:
    """For each column that has been compared, the rows that differ."""
    return {}


def mismatches(data: Dataset, declarations: Sequence[Declaration]) -> dict[str, Tally]:
    """For each of these columns, the rows that differ from its `expr`. The table must have all that they read."""
    known, query = known_mismatches(data), _Query(data)
    pairs = {one.name: _stored_and_expected(query, one) for one in declarations if one.name not in known}
    frame = query.frame
    apart = data.measure({name: count(_differs(*pair)) for name, pair in pairs.items()}, frame)
    facts = measure_each(data, {name: _facts(*pair) for name, pair in pairs.items() if apart[name]}, frame)
    tests = {
        (name, index): test for name in facts for index, test in enumerate(_conventions(*pairs[name], facts[name]))
    }
    counts = data.measure({key: count(test) for key, test in tests.items()}, frame)
    for one in (one for one in declarations if one.name in pairs):
        best = min((key for key in tests if key[0] == one.name), key=counts.__getitem__, default=None)
        shown = (one.name, *one.column.derived_from)
        known[one.name] = data.tally(tests[best], frame, shown) if best and counts[best] else Tally(0, ())
    return {one.name: known[one.name] for one in declarations}


def computed(data: Dataset, formula: Formula) -> Frame | None:
    """Each ROW with the formula's `value`. None unless it gives numbers or text."""
    query = _Query(data)
    try:
        term = query.term(formula, _clock_of(data, formula.columns, None))
    except TypeError:
        return None
    return query.frame.select(ROW, value=term.value) if term.kind in ("numbers", "text") else None


def _clock_of(data: Dataset, names: Sequence[str], span: Span | None) -> Clock | None:
    times = (one for one in names if kind_of(data.table.dtype(one)) == "time")
    return next((Clock.of(data.adapter, data.table, one, None, span) for one in times), None)


def _stored_and_expected(query: _Query, declaration: Declaration) -> tuple[Term, Term]:
    data, name, formula, span = query.data, declaration.name, declaration.column.expr, declaration.locate("expr")
    assert formula
    clock = _clock_of(data, (*formula.columns, name), span)
    try:
        stored, expected = query.term(Formula("column", value=name), clock), query.term(formula, clock)
        if len({stored.kind, expected.kind} - {"nulls"}) > 1:
            raise TypeError(f"it gives {expected.kind}, and the column holds {stored.kind}")
    except TypeError as error:
        raise CannotCheck(Problem(f"the `expr` of `{name}` does not fit the data: {error}", span)) from None
    if "text" in (stored.kind, expected.kind):
        return Term(stored.value.cast(nw.String), kind="text"), Term(expected.value.cast(nw.String), kind="text")
    return stored, expected


def _differs(stored: Term, expected: Term, allowed: nw.Expr = _EXACT, imputed: Any = None) -> nw.Expr:
    """`imputed` stands wherever the formula has no value, in place of null."""
    a, b = stored.value, expected.value
    near = a == b if stored.kind == "text" else (a - b).abs() <= stored.error + expected.error + allowed
    blank = a.is_null() if imputed is None else a == imputed
    return ~nw.when(b.is_null()).then(blank).otherwise(near).fill_null(False)


def _facts(stored: Term, expected: Term) -> dict[Hashable, nw.Expr]:
    facts = imputation_asked(stored.value, expected.value.is_null())
    valued = nw.when(~expected.value.is_null()).then(stored.value)
    return facts | (decimals_asked(valued, is_single=stored.is_single) if stored.kind == "numbers" else {})


def _conventions(stored: Term, expected: Term, facts: Facts) -> list[nw.Expr]:
    """Tests for a mismatch, one for each way to store the values. A mix of them could carry the label, so one must hold
    on all rows."""
    imputed = imputed_of(facts, usual=(0, 1))
    if stored.kind != "numbers":
        return [_differs(stored, expected, imputed=imputed)]
    decimals = decimals_of(facts)
    allowed = stored.value.abs() * relative_error(decimals) + rounding_error(decimals)
    tests = [_differs(stored, expected, allowed, imputed)]
    if decimals == 0:
        down, up = _floor(expected.value), _ceil(expected.value)
        for whole in (down, nw.when(expected.value < 0).then(up).otherwise(down)):
            tests.append(_differs(stored, Term(whole), imputed=imputed))
    return tests
