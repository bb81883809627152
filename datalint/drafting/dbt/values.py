"""What a SQL expression is made of. A value that passes unchanged through queries stays the same object."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from datalint.spec.durations import ZERO, Duration


@dataclass(frozen=True, eq=False)
class Stored:
    """A column of a table whose making is out of sight."""

    table: str
    column: str
    is_time: bool


@dataclass(frozen=True, eq=False)
class Computed:
    """A function of values of one row. `shape` tells functions of the same inputs apart."""

    shape: str
    inputs: tuple["Value", ...]
    shift: Duration | None
    """Set where this is its one input, moved in time."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """What could not be worked out. `why` continues a sentence that begins with "It"."""

    why: str


class Frame(NamedTuple):
    """The rows whose `clock` lies from `start` to `end` after the `anchor`. None is no limit."""

    clock: "Value"
    anchor: "Value"
    start: Duration | None
    end: Duration | None
    closed: Literal["left", "right", "both", "none"]
    counted: bool = False
    """The frame is counted in rows, so how far it reaches in time is not known."""

    @property
    def looks_ahead(self) -> bool:
        return self.end is None or self.end.longest > 0

    @property
    def runs_backwards(self) -> bool:
        return self.start is not None and self.end is not None and self.end.minus(self.start).longest < 0

    @property
    def has_own_row(self) -> bool:
        return self.end == ZERO and self.closed in ("right", "both")


class Key(NamedTuple):
    """What a statistic is grouped by: as the rows that it reads have it, and as the row that gets it has it."""

    theirs: "Value"
    ours: "Value"


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistic:
    """A function of several rows."""

    name: str
    kind: Literal["window", "group", "events"]
    """`group` merges rows into one; `events` gathers, for each row, those that a join brought to it."""
    table: str | None
    reads: "Value | None"
    keys: tuple[Key, ...]
    frame: Frame | None
    filters: frozenset["Value"]
    """The conditions that its rows had to meet, apart from those that make its keys and its frame."""


@dataclass(eq=False)
class Join:
    """How the rows of a joined relation were matched to the query's own."""

    matches: dict["Value", "Value"] = field(default_factory=dict)
    """The joined relation's values, and those of ours that they equal."""
    alike: bool = False
    """Both sides are the same rows, matched on the same values."""
    moved: bool = True
    """The match may take a row from another time."""


@dataclass(frozen=True, eq=False)
class Fetched:
    """A value of the row that a join matched."""

    value: "Value"
    join: Join


Value = Stored | Computed | Opaque | Statistic | Fetched


@cache
def _computed(shape: str, made_from: tuple[Value, ...], shift: Duration | None) -> Computed:
    return Computed(shape, made_from, shift)


def computed(shape: str, made_from: Iterable[Value], shift: Duration | None = None) -> Value:
    return _computed(shape, tuple(made_from), shift)


@cache
def _fetched(value: Value, join: Join) -> Fetched:
    return Fetched(value, join)


def fetched(value: Value, *through: Join) -> Value:
    for join in through:
        value = _fetched(value, join)
    return value


def core(value: Value) -> Stored | Computed | Opaque | Statistic:
    return core(value.value) if isinstance(value, Fetched) else value


def joins(value: Value) -> tuple[Join, ...]:
    """In the order in which the value passed through them."""
    return (*joins(value.value), value.join) if isinstance(value, Fetched) else ()


def shape(value: Value) -> str:
    inner = core(value)
    return inner.shape if isinstance(inner, Computed) else ""


def inputs(value: Value) -> tuple[Value, ...]:
    inner = core(value)
    return tuple(fetched(one, *joins(value)) for one in inner.inputs) if isinstance(inner, Computed) else ()


@cache
def unjoined(value: Value) -> Value:
    """The same column, of whichever row."""
    inner = core(value)
    return computed(inner.shape, map(unjoined, inner.inputs), inner.shift) if isinstance(inner, Computed) else inner


@cache
def parts(value: Value) -> tuple[Value, ...]:
    """The value, and all that it is computed from within its row."""
    return tuple(dict.fromkeys((value, *(part for one in inputs(value) for part in parts(one)))))


def leaves(value: Value) -> list[Value]:
    """The parts that are computed from nothing else. A joined constant is one, since it says that a row matched."""
    return [part for part in parts(value) if not inputs(part) and not isinstance(part, Computed)]


def stored(value: Value) -> list[Stored]:
    return [inner for leaf in leaves(value) if isinstance(inner := core(leaf), Stored)]


def sides(*values: Value) -> set[tuple[Join, ...]]:
    """The sides of a query's joins that the values come from."""
    return {joins(leaf) for value in values for leaf in leaves(value) if not isinstance(core(leaf), Opaque)}


def is_time(value: Value) -> bool:
    """Whether a time goes into the value."""
    return any(
        inner.is_time
        if isinstance(inner, Stored)
        else isinstance(inner, Statistic) and inner.reads and is_time(inner.reads)
        for inner in map(core, leaves(value))
    )


def moment(value: Value) -> tuple[Value, Duration]:
    """A time as another, and how much later it is."""
    inner = core(value)
    if not isinstance(inner, Computed) or inner.shift is None:
        return value, ZERO
    root, shift = moment(inputs(value)[0])
    return root, shift.plus(inner.shift)
