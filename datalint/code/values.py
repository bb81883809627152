"""The abstract domain: what the interpreter knows of a value in place of the value."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from datalint.code.rows import Rows, fresh, stacked
from datalint.code.sources import Cell, Site

MOST_ITEMS = 500
"""A longer list or string is not known exactly, so that doubling one cannot exhaust memory."""


MOST_NAMES = 10 * MOST_ITEMS
"""Each item of a list may be one of many names, so their number has a limit of its own."""


class Value:
    """One that holds no rows, and of which nothing is known."""

    __slots__ = ()


UNKNOWN, NUMBER, NEGATIVE = Value(), Value(), Value()
"""Anything, some number, and some number below zero."""


@dataclass(slots=True, eq=False)
class Constant(Value):
    value: Any


@dataclass(slots=True, eq=False)
class OneOf(Value):
    """The variable of a loop over names."""

    names: tuple[str, ...]


@dataclass(slots=True, eq=False)
class Text(Value):
    """A string of which only the start is known."""

    start: str


@dataclass(slots=True, eq=False)
class Length(Value):
    rows: Rows


@dataclass(slots=True, eq=False)
class AllColumns(Value):
    but: frozenset[str] = frozenset()


@dataclass(slots=True, eq=False)
class Items(Value):
    """A list, tuple, set or, with `keys`, a dict. Unless it `is_exact`, each item stands for any number like it."""

    items: list[Value]
    keys: list[Value] | None = None
    is_exact: bool = True

    def get(self, key: object) -> Value | None:
        pairs = zip(self.keys or (), self.items, strict=False)
        return next((item for name, item in pairs if type(name) is Constant and name.value == key), None)


@dataclass(slots=True, eq=False)
class Imported(Value):
    """A module, something in one, or a name that the file does not define."""

    path: str


@dataclass(slots=True, eq=False)
class Scope:
    names: dict[str, Value]
    outer: "Scope | None" = None
    shared: frozenset[str] = frozenset()
    """Declared `global` or `nonlocal`."""
    method: "Function | None" = None


@dataclass(slots=True, eq=False)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    cell: Cell
    scope: Scope
    receiver: Value | None = None
    inherited: dict[str, Value] | None = None
    """Of a method, what `super()` gives."""


@dataclass(slots=True, eq=False)
class Method(Value):
    """An estimator's, handed on uncalled."""

    owner: Value
    name: str


@dataclass(slots=True, eq=False)
class Partial(Value):
    function: Value
    args: list[Value]
    keywords: dict[str, Value]


@dataclass(slots=True, eq=False)
class Class(Value):
    members: dict[str, Value]
    fields: tuple[str, ...] = ()
    """Those that it declares, which a dataclass or a named tuple takes as arguments."""


@dataclass(slots=True, eq=False)
class Instance(Value):
    members: dict[str, Value]
    estimator: "Estimator | None" = None
    fields: tuple[str, ...] = ()


@dataclass(slots=True, eq=False)
class Splitter(Value):
    is_shuffled: bool
    site: Site


@dataclass(slots=True, eq=False)
class Trace:
    """Something that was done to `rows` and lives on in a value, such as a mean that was taken of them."""

    kind: str
    """One of the table's `kinds`, or `lag`, `shuffle`, `score`, `tuning` or `choice`."""
    site: Site
    rows: Rows
    """Empty in an expression of Polars or Spark, until a frame is given it."""
    title: str = ""
    """What the user calls the step."""
    names: frozenset[str] = frozenset()
    """The columns that it read, where they are known."""
    is_grouped: bool = False
    evaluation: "Evaluation | None" = None
    """Of a prediction or a score."""
    is_repeated: bool = False
    """Whether a score stands for many, as one that is made in a loop does."""


Traces = frozenset[tuple[Trace, str | None]]
"""Each with the column that it is in. None stands for all."""
NO_TRACES: Traces = frozenset()
OF_ROWS = frozenset({"oversampling", "undersampling", "augmentation", "shuffle"})
"""These kinds change which rows there are, and belong to no column."""
AHEAD = frozenset({"lead", "centred", "backfill", "forward_join"})


class Form(IntEnum):
    """What shape a value has. Where values meet, the result has the rows of the one that comes last here."""

    EXPRESSION = 0
    """Of Polars or Spark, which has no rows until a frame is given it."""
    SUMMARY = 1
    """A statistic of all rows, or a score."""
    AGGREGATE = 2
    """A statistic of each group."""
    ROW = 3
    """One sample, whose own statistics say nothing of other rows."""
    OPAQUE = 4
    """From code that cannot be seen. It may be a table."""
    INDEX = 5
    MISSING = 6
    """A mask of missing values."""
    MASK = 7
    WINDOW = 8
    GROUPS = 9
    COLUMN = 10
    TABLE = 11


class Data(Value):
    """A frame, array or statistic. Like them it is changed in place, and every name for it sees the change."""

    __slots__ = ("estimator", "form", "is_vague", "label", "names", "owner", "rows", "traces")

    def __init__(
        self,
        rows: Rows,
        form: Form = Form.TABLE,
        traces: Traces = NO_TRACES,
        names: frozenset[str] = frozenset(),
        is_vague: bool = False,
    ) -> None:
        self.rows, self.form, self.traces = rows, form, traces
        self.names = names
        """The columns that it was read from, where they are known."""
        self.is_vague = is_vague
        """Whether it holds only some of the columns that its traces name, and it is not known which."""
        self.owner: Data | None = None
        """The frame of which it is a column."""
        self.label: Data | None = None
        self.estimator: Estimator | None = None
        """What an opaque value turned out to be."""

    def copy(self, *, rows: Rows | None = None, form: Form | None = None, traces: Traces | None = None) -> "Data":
        return Data(
            self.rows if rows is None else rows,
            self.form if form is None else form,
            self.traces if traces is None else traces,
            self.names,
            self.is_vague,
        )

    def marked(self, trace: Trace) -> "Data":
        return self.copy(traces=self.traces | {(trace, None)})

    def of_kind(self, *kinds: str) -> list[Trace]:
        return [trace for trace, _ in self.traces if trace.kind in kinds]


@dataclass(slots=True, eq=False)
class Fit:
    site: Site
    features: Data
    label: Data | None
    title: str
    """What the user calls the model."""
    text: str
    """What the user calls the features."""
    given: Value | None = None
    label_text: str = ""


@dataclass(slots=True, eq=False)
class Estimator(Value):
    kind: str
    """What its `transform` has learned, or `model`, `search`, `stateless` or `unknown`."""
    steps: list["Estimator"] = field(default_factory=list)
    options: dict[str, Value] = field(default_factory=dict)
    choices: list[Trace] = field(default_factory=list)
    """What picked it or its settings."""
    fit: Fit | None = None
    learned: Traces = NO_TRACES
    is_frozen: bool = False
    """Whether it keeps what it has learned when a model that holds it is fitted."""
    folds: "Evaluation | None" = None
    """A search's own cross-validation, which counts once its score is read."""


@dataclass(slots=True, eq=False)
class Evaluation:
    """A fitted model was given rows to predict or score."""

    site: Site
    fit: Fit
    features: Data
    text: str
    choices: list[Trace]
    scored_at: Site | None = None
    is_internal: bool = False
    """Whether the call made its own folds."""
    given: Value | None = None


def leaves(values: Iterable[Value]) -> Iterator[Value]:
    """The values, with those in lists and dicts in their place."""
    waiting, seen = list(values)[::-1], set()
    while waiting:
        if type(value := waiting.pop()) is not Items:
            yield value
        elif value not in seen:
            seen.add(value)
            waiting += reversed(value.items)


def as_data(value: Value | None) -> Data | None:
    """A list of samples, or of tables, is a table of all their rows."""
    if type(value) is Data:
        return value
    if type(value) is not Items or not (pieces := [one for one in leaves(value.items) if type(one) is Data]):
        return None
    whole = _merged(pieces)
    if whole.form >= Form.ROW:
        whole.rows = stacked(one.rows for one in pieces if one.form >= Form.ROW)
        whole.form = Form.ROW if value.is_exact and whole.form is Form.ROW else Form.TABLE
    return whole


def combined(values: Iterable[Value]) -> Data | None:
    """What comes of an operation that keeps rows in line: the rows of the main operand, and the traces of all."""
    pieces = [data for one in values if (data := one if type(one) is Data else type(one) is Items and as_data(one))]
    return _merged(pieces) if pieces else None


def _merged(pieces: list[Data]) -> Data:
    main = pieces[0]
    if len(pieces) == 1:
        return Data(main.rows, main.form, main.traces, main.names, main.is_vague)
    for one in pieces:
        if one.rows and (not main.rows or (one.form > main.form and main.form <= Form.OPAQUE)):
            main = one
    whole = main.copy(traces=main.traces.union(*(one.traces for one in pieces if one.traces)))
    if main.names:
        whole.names = main.names.union(*(one.names for one in pieces if one.form > Form.OPAQUE))
    whole.is_vague = any(one.is_vague for one in pieces if one.form >= Form.ROW)
    return whole


def either(first: Value, second: Value) -> Value:
    """The join of two paths through the code. Where they hold different rows, the first stands for both."""
    if first is second:
        return first
    if type(first) is Data and type(second) is Data:
        if first.rows == second.rows or max(first.form, second.form) <= Form.ROW:
            return first if second.traces <= first.traces else first.copy(traces=first.traces | second.traces)
        return first if first.form >= min(second.form, Form.INDEX) else second
    if type(first) is Constant and type(second) is Constant:
        return first if first.value == second.value else UNKNOWN
    if type(first) is Items and type(second) is Items and len(first.items) == len(second.items):
        pairs = zip(first.items, second.items, strict=True)
        return Items([a if type(a) is Items else either(a, b) for a, b in pairs], first.keys, first.is_exact)
    if type(first) in (Constant, Value, Text):
        return UNKNOWN if type(second) is Constant else second
    return first


def strings(value: Value | None) -> tuple[str, ...] | None:
    """The names that a value spells, if all are known."""
    if type(value) is Constant:
        return (value.value,) if type(value.value) is str else None
    if type(value) is OneOf:
        return value.names
    if type(value) is not Items or not value.items:
        return None
    parts = [None if type(one) is Items else strings(one) for one in value.keys or value.items]
    return None if None in parts else tuple(name for part in parts for name in part or ())[:MOST_NAMES]


def integer(value: Value | None) -> int | None:
    """The whole number that a value spells."""
    return value.value if type(value) is Constant and type(value.value) is int else None


def is_negative(value: Value) -> bool:
    return value is NEGATIVE or (integer(value) or 0) < 0


def in_all_columns(traces: Iterable[Trace]) -> Traces:
    return frozenset((trace, None) for trace in traces)


def summary(traces: Iterable[Trace] = ()) -> Data:
    """A value that holds no rows of any table, such as a score, and bears these traces."""
    return Data(fresh(), Form.SUMMARY, in_all_columns(traces))


def opaque() -> Data:
    return Data(fresh(), Form.OPAQUE)
