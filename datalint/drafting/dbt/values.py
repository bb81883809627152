"""What columns and tables are made of. A value that passes unchanged through queries stays the same object."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, NamedTuple

from datalint.drafting import names
from datalint.spec.durations import ZERO, Duration
from datalint.spec.models import Closed


@dataclass(frozen=True, eq=False)
class Stored:
    """A column of a table whose making is out of sight."""

    table: str
    column: str
    type: str
    """In upper case. Empty where neither the catalog nor the documentation has it."""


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
    """The rows whose `time` lies from `start` to `end` after the `anchor`. None is no limit."""

    time: "Value"
    anchor: "Value"
    start: Duration | None
    end: Duration | None
    closed: Closed
    counted: bool = False
    """The frame is counted in rows, so how far it reaches in time is not known."""
    has_own_row: bool = False

    @property
    def looks_ahead(self) -> bool:
        return self.end is None or self.end.longest > 0

    @property
    def runs_backwards(self) -> bool:
        return self.start is not None and self.end is not None and self.end.is_shorter_than(self.start)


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
    grain: frozenset["Value"]
    """That of the rows that it reads."""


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
class Joined:
    """A value of the row that a join matched."""

    value: "Value"
    join: Join


Value = Stored | Computed | Opaque | Statistic | Joined


@cache
def _computed(shape: str, made_from: tuple[Value, ...], shift: Duration | None) -> Computed:
    return Computed(shape, made_from, shift)


def computed(shape: str, made_from: Iterable[Value], shift: Duration | None = None) -> Value:
    return _computed(shape, tuple(made_from), shift)


@cache
def _joined_by(value: Value, join: Join) -> Joined:
    return Joined(value, join)


def joined_by(value: Value, *through: Join) -> Value:
    for join in through:
        value = _joined_by(value, join)
    return value


def core(value: Value) -> Stored | Computed | Opaque | Statistic:
    return core(value.value) if isinstance(value, Joined) else value


def joins(value: Value) -> tuple[Join, ...]:
    """In the order in which the value passed through them."""
    return (*joins(value.value), value.join) if isinstance(value, Joined) else ()


def shape(value: Value) -> str:
    inner = core(value)
    return inner.shape if isinstance(inner, Computed) else ""


def is_cast(value: Value) -> bool:
    return shape(value).startswith("cast ")


def inputs(value: Value) -> tuple[Value, ...]:
    inner = core(value)
    return tuple(joined_by(one, *joins(value)) for one in inner.inputs) if isinstance(inner, Computed) else ()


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


def join_sides(*values: Value) -> set[tuple[Join, ...]]:
    """The sides of a query's joins that the values come from."""
    return {joins(leaf) for value in values for leaf in leaves(value) if not isinstance(core(leaf), Opaque)}


def is_time(value: Value) -> bool:
    """Whether a time goes into the value."""
    return any(
        is_time_type(inner.type) or names.words(inner.column) & names.TIME
        if isinstance(inner, Stored)
        else isinstance(inner, Statistic) and inner.reads and is_time(inner.reads)
        for inner in map(core, leaves(value))
    )


def is_time_type(name: str) -> bool:
    return name.upper().startswith(("DATE", "TIMESTAMP", "SMALLDATETIME"))


def is_time_of_day(sql_type: str) -> bool:
    return sql_type.partition("(")[0] in ("TIME", "TIMETZ")


def sql_type(value: Value) -> str:
    """The type, where a table or a cast gives it."""
    inner = core(value)
    if is_cast(value):
        return shape(value).removeprefix("cast ")
    if isinstance(inner, Computed) and inner.shift is not None and not inner.shift.micros:
        return sql_type(inner.inputs[0])
    return inner.type if isinstance(inner, Stored) else ""


def same_order(value: Value) -> list[Value]:
    """The value, and each one that it is a monotonic function of. `month(t)` does not sort rows as `t` does."""
    varying = [one for one in inputs(value) if leaves(one)]
    is_monotonic = shape(value).startswith(("shift ", "cast ", "monotonic "))
    keeps_order = is_monotonic and not is_time_of_day(sql_type(value)) and len(varying) == 1
    return [value, *(same_order(varying[0]) if keeps_order else ())]


def is_timestamp(value: Value) -> bool:
    """Whether sorting by the value puts rows in time order. A name counts only where no type is known."""
    chain = same_order(value)
    root = core(chain[-1])
    if any(is_time_type(sql_type(one)) for one in chain):
        return True
    if isinstance(root, Statistic):
        return root.name in ("MIN", "MAX") and root.reads is not None and is_timestamp(root.reads)
    return isinstance(root, Stored) and not root.type and names.is_timestamp(root.column)


def origins(value: Value) -> set[Value]:
    """The stored columns and statistics that a value is made from, or that a join found it equal to."""
    found = set[Value]()
    for leaf in leaves(value):
        found.add(inner := core(leaf))
        if isinstance(inner, Statistic) and inner.reads:
            found |= origins(inner.reads)
        if isinstance(leaf, Joined) and (equal := leaf.join.matches.get(leaf.value)):
            found |= origins(equal)
    return found


def moment(value: Value) -> tuple[Value, Duration]:
    """A time as another, and how much later it is."""
    inner = core(value)
    if not isinstance(inner, Computed) or inner.shift is None:
        return value, ZERO
    root, shift = moment(inputs(value)[0])
    return root, shift.plus(inner.shift)


@dataclass(frozen=True)
class Relation:
    """Column names are folded."""

    columns: Mapping[str, Value] = field(default_factory=dict)
    others: Callable[[str], Value] | None = None
    """Gives any further column, where not all are known."""
    table: str | None = None
    """The stored table that its rows start from."""
    filters: frozenset[Value] = frozenset()
    """What chose its rows."""
    joined_filters: frozenset[Value] = frozenset()
    """What chose the rows that were joined to them."""
    grain: frozenset[Value] = frozenset()
    """The values by which rows were last merged or thinned to one. Empty where they never were."""

    def find(self, name: str) -> Value | None:
        return self.columns.get(name) or (self.others and self.others(name))

    def through(self, join: Join) -> "Relation":
        others = self.others
        return Relation(
            {name: joined_by(value, join) for name, value in self.columns.items()},
            others and (lambda name: joined_by(others(name), join)),
            self.table,
            joined_filters=frozenset(joined_by(test, join) for test in self.filters | self.joined_filters),
        )

    def renamed(self, names: Sequence[str]) -> "Relation":
        """With new names for its first columns."""
        if names and self.others:
            return unreadable("is renamed by position in a table whose columns are not all known")
        pairs = zip((*names, *list(self.columns)[len(names) :]), self.columns.values(), strict=False)
        return replace(self, columns=dict(pairs))


def unreadable(why: str) -> Relation:
    made: dict[str, Value] = {}
    return Relation(others=lambda name: made.setdefault(name, Opaque(why)))


def stacked(first: Relation, second: Relation, *, by_name: bool) -> Relation:
    """A UNION. Which branch a row is from may itself say something, so where they differ nothing is proved."""
    if not by_name:
        if first.others or second.others:
            return unreadable("comes from a UNION of tables whose columns are not all known")
        second = second.renamed(list(first.columns))
    differs = Opaque("differs between the branches of a UNION")

    def either(name: str) -> Value:
        found = [relation.find(name) for relation in (first, second)]
        return found[0] if found[0] and found[0] is found[1] else computed("union", [*filter(None, found), differs])

    columns = {name: either(name) for name in (*first.columns, *second.columns)}
    return Relation(
        columns, either if first.others or second.others else None, first.table, first.filters | second.filters
    )


def classify_join(join: Join, joined: Relation, tests: Iterable[Value], our_filters: frozenset[Value]) -> bool:
    """Fill in `join` from the conditions of its query. True where it pairs each row with itself."""
    identical, join.moved = [], False
    for test in tests:
        is_joined = [join in side for side in join_sides(test)]
        if not any(is_joined):
            continue
        pair = sorted(inputs(test), key=lambda value: any(join in side for side in join_sides(value)))
        is_match = shape(test) == "=" and not all(is_joined)
        if is_match and isinstance(pair[1], Joined) and pair[1].join is join:
            join.matches[pair[1].value] = pair[0]
        identical.append(is_match and join.matches.get(pair[0]) is pair[0])
        is_plain = is_match and (unjoined(pair[0]) is unjoined(pair[1]) or not is_time(test))
        join.moved |= not is_plain and (is_time(test) or not all(is_joined))
    join.alike = bool(identical) and all(identical) and joined.filters <= our_filters
    return join.alike and any(map(is_time, join.matches))
