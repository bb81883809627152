"""What the SQL of one statistic proves about when it can be known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from datalint.drafting import names
from datalint.drafting.dbt import values
from datalint.drafting.dbt.values import Frame, Key, Relation, Statistic, Value
from datalint.drafting.names import folded
from datalint.spec.durations import ZERO, Duration
from datalint.spec.splits import usual_name

_SPLIT_WORDS = names.TRAINING | names.HELD_OUT | names.FOLD | {"split"}


@dataclass
class Inference:
    """The keys that the SQL gives a column, and a sentence on them."""

    keys: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    is_open: bool = False
    """The keys leave something unproved, so the column stays `unknown` too."""
    is_proof: bool = False
    """The keys are beyond doubt, so a declaration in dbt does not replace them."""


@dataclass(frozen=True)
class Table:
    """The model that is being drafted."""

    relation: Relation
    label: Value | None
    label_name: str
    point: Value | None
    offset: Duration
    """From the value of `point` to the prediction."""
    split: Value | None
    entities: frozenset[Value]
    primary_keys: list[frozenset[Value]]
    """Those of the tables that hold the prediction point. Rows that agree on one are predicted at one moment."""
    column: Callable[[Value], str | None]
    """The model's name for a column, of whichever row."""
    part: Callable[[Value], str | None]
    """The entry for a value of the model's own row. One that the model lacks gets one if anything is known of it."""
    is_timed: Callable[[str], bool]
    source: Callable[[str | None, str | None], str | None]
    """Declares a stored table as a source, timed by the given column or its usual one, and gives its name."""


def infer(value: Value, table: Table) -> Inference:
    return _Timing(value, table).infer()


class _Timing:
    def __init__(self, value: Value, table: Table) -> None:
        statistic = values.core(value)
        assert isinstance(statistic, Statistic)
        self.statistic, self.table, self.joins = statistic, table, values.joins(value)
        self.keys = [Key(key.theirs, self._ours(key.ours)) for key in statistic.keys]
        self.is_direct = statistic.kind == "window" and not self.joins
        self.moved = any(join.moved for join in self.joins)
        # A condition that the model's own rows meet too takes nothing away from them.
        shared = table.relation.filters if self.joins or statistic.kind == "window" else ()
        self.filters = statistic.filters - frozenset(shared)
        read = values.parts(values.unjoined(statistic.reads)) if statistic.reads else ()
        self.of_label = table.label is not None and values.unjoined(table.label) in read

    def _ours(self, value: Value) -> Value:
        """A value of the query that made the statistic, as the model's row has it."""
        for join in self.joins:
            same_keys = join.matches and all(theirs is ours for theirs, ours in join.matches.items())
            kept = join.alike or (same_keys and not join.moved)
            value = join.matches.get(value) or (value if kept else values.joined_by(value, join))
        return value

    def _is_point(self, value: Value, *, of_any_row: bool = False) -> bool:
        if self.table.point is None:
            return False
        roots = [values.moment(one)[0] for one in (value, self.table.point)]
        return values.unjoined(roots[0]) is values.unjoined(roots[1]) if of_any_row else roots[0] is roots[1]

    def _orders_predictions(self, time: Value) -> bool:
        """Whether a row that sorts later by `time` is predicted later. That holds of no price, id or birthday."""
        if self.table.point is None:
            return values.is_timestamp(time)
        roots = [values.unjoined(values.same_order(one)[-1]) for one in (time, self.table.point)]
        is_timestamp = values.is_timestamp(time) and roots[0] in values.origins(self.table.point)
        return is_timestamp or roots[0] is roots[1]

    def _open(self, why: str) -> Inference:
        return Inference(note=f"{self.statistic.name} {why}.", is_open=True)

    def infer(self) -> Inference:
        statistic, frame = self.statistic, self.statistic.frame
        if frame is None or (statistic.kind == "events" and frame.end is None):
            return self._of_all_rows()
        anchor = self._ours(frame.anchor)
        anchored = self._is_point(anchor)
        in_time_order = anchored or self._orders_predictions(frame.time)
        if statistic.kind == "window" and in_time_order and frame.looks_ahead and (frame.end is None or not anchored):
            if self.moved and not anchored:
                return self._open("reads later rows, but is joined from another time")
            note = f"{statistic.name} reads later rows, which are written after the prediction."
            return Inference({"available_at": "after"}, note, is_proof=True)
        if not anchored:
            if self.is_direct and self._has_own_label(frame):
                return self._with_own_label()
            name = self.table.column(anchor)
            by = f"`{name}`" if name else "another column"
            hint = (
                f"; if that is the prediction point, draft again with --time {name}"
                if name and values.is_time(anchor) and not self.table.point
                else ""
            )
            return self._open(f"has a window that goes by {by}, not by the prediction point{hint}")
        return (
            self._of_own_rows(frame) if self._is_point(frame.time, of_any_row=True) else self._of_events(frame, anchor)
        )

    def _has_own_label(self, frame: Frame) -> bool:
        reads = self.statistic.reads
        if not (reads and self.of_label and frame.has_own_row):
            return False
        return self.table.label in values.parts(reads) if self.is_direct else not self.filters

    def _with_own_label(self) -> Inference:
        note = f"{self.statistic.name} takes in the row's own label."
        return Inference({"derived_from": [self.table.label_name]}, note, is_proof=True)

    def _of_own_rows(self, frame: Frame) -> Inference:
        if self._has_own_label(frame) and not frame.looks_ahead:
            return self._with_own_label()
        if self.of_label and frame.counted:
            return self._open("reads the labels of earlier rows; the SQL does not show that they had matured")
        reads = self.statistic.reads
        aggregate = self._aggregate(reads)
        note = f"{self.statistic.name} reads {'later' if frame.looks_ahead else 'no later'} rows."
        if frame.counted:
            note += " It counts rows, which may lie close together, so `to` is 0d."
        # The spec can follow the window only if it names all that decides the result.
        is_complete = (
            self.is_direct
            and ("of" in aggregate or reads is None)
            and all(self.table.part(key.ours) in aggregate.get("by", ()) for key in self.keys)
            and self.filters <= set(values.parts(reads) if reads else ())
        )
        keys = {"aggregate": aggregate, "window": _window(frame, ZERO)}
        return Inference(keys, note, is_open=not is_complete, is_proof=frame.looks_ahead)

    def _of_events(self, frame: Frame, anchor: Value) -> Inference:
        assert self.table.point
        shift = values.moment(anchor)[1].minus(values.moment(self.table.point)[1]).minus(self.table.offset)
        keys: dict[str, Any] = {"window": _window(frame, shift)}
        time = values.stored(frame.time)
        if len(time) == 1 and (source := self.table.source(time[0].table, time[0].column)):
            keys = {"aggregate": self._from_source(source)} | keys
        late = frame.end is not None and frame.end.plus(shift).longest > 0
        note = f"{self.statistic.name} reads this window. Do its events arrive at once, and never change?"
        return Inference(keys, note, is_open=not late, is_proof=late)

    def _of_all_rows(self) -> Inference:
        statistic = self.statistic
        if statistic.kind == "group" and not self.joins and not self.of_label:
            return self._open("merges several rows into this one; the SQL does not show when the last was written")
        if any(map(self._may_mean_train, self.filters)):
            return self._open("reads only some rows; if those are the training rows, declare `fitted_on: train`")
        related = any(len(values.join_sides(test)) > 1 and self._has_time(test) for test in self.filters)
        if (related and statistic.kind != "window") or (
            self.moved and any(values.is_time(k.theirs) for k in self.keys)
        ):
            return self._open("is limited in time, in a way that could not be worked out")
        if statistic.name == "MIN" and statistic.reads and self._is_point(statistic.reads, of_any_row=True):
            return self._open("of the prediction point is no later than the row's own, if it has that row")
        if not self.of_label and any(self._is_point(key.ours) for key in self.keys):
            point = next(key.ours for key in self.keys if self._is_point(key.ours))
            return self._of_own_rows(Frame(point, point, ZERO, ZERO, "both"))
        is_own = self.of_label or self.is_direct or self._reads_own_table()
        if not self.of_label and self._reads_child_rows(is_own):
            return self._open("reads the row's own child rows; the SQL does not show when they were written")
        if not is_own and (source := self.table.source(statistic.table, None)):
            note = f"{statistic.name} reads events of `{source}` with no limit at the prediction."
            return Inference({"aggregate": self._from_source(source)}, note, is_proof=not self.filters)
        if not (is_own or statistic.kind == "window" or (statistic.reads and self.table.column(statistic.reads))):
            return self._open(f"reads every row of `{statistic.table}`, and nothing says when they were written")
        aggregate = self._aggregate(self.table.label if self.of_label else statistic.reads)
        note = f"{statistic.name} reads all rows of its group, held-out and later ones too."
        keys = {"aggregate": aggregate} if aggregate else {}
        return Inference(keys | {"fitted_on": "all"}, note, is_proof=not self.filters)

    def _has_time(self, test: Value) -> bool:
        return values.is_time(test) or any(self._is_point(part, of_any_row=True) for part in values.parts(test))

    def _reads_own_table(self) -> bool:
        """Events may come first in the FROM clause, and the rows that they are gathered for second."""
        ours = {one.table for key in self.keys for one in values.stored(key.ours)}
        if self.statistic.kind == "events" and ours and self.statistic.table not in ours:
            return False
        return self.statistic.table == self.table.relation.table

    def _reads_child_rows(self, is_own: bool) -> bool:
        """Whether the group belongs to one prediction, as the lines of an order do, and is not shared by many."""
        table = self.table
        ours = {values.unjoined(key.ours) for key in self.keys}
        grain = set(map(values.unjoined, table.relation.grain))
        is_unique = any(key and key <= ours for key in (grain, *table.primary_keys))
        entities = {
            key
            for key in ours
            if key in table.entities or any(names.is_entity(one.column) for one in values.stored(key))
        }
        ids = {key for key in ours - entities if any(names.is_id(one.column) for one in values.stored(key))}
        if not is_own:
            # An entity lives on after the prediction, and so its events go on. Rows with no time prove nothing.
            return (is_unique and not entities) or (bool(ids) and not table.is_timed(self.statistic.table or ""))
        is_merged_by_id = self.statistic.grain != table.relation.grain and not ids.isdisjoint(grain)
        points_at_id = any(
            values.unjoined(key.ours) in ids - {values.unjoined(key.theirs)}
            and {one.table for one in values.stored(key.ours)} == {one.table for one in values.stored(key.theirs)}
            for key in self.keys
        )
        return is_unique or is_merged_by_id or points_at_id

    def _may_mean_train(self, test: Value) -> bool:
        parts = values.parts(values.unjoined(test))
        literals = (shape.split(" ")[1] for shape in map(values.shape, parts) if shape.startswith("literal "))
        has_cutoff = (
            values.shape(test) in ("<", "<=") and values.is_time(test) and not values.leaves(values.inputs(test)[1])
        )
        return (
            has_cutoff
            or (self.table.split is not None and values.unjoined(self.table.split) in parts)
            or any(names.words(one.column) & _SPLIT_WORDS for one in values.stored(test))
            or any(map(usual_name, literals))
        )

    def _aggregate(self, reads: Value | None) -> dict[str, Any]:
        """With no `function`: the stored values may be rounded, or come from rows that the table no longer has."""
        of = reads and (self.table.part(reads) if self.is_direct else self.table.column(reads))
        by = list(dict.fromkeys(filter(None, (self.table.column(key.ours) for key in self.keys))))
        return {key: value for key, value in {"of": of, "by": by}.items() if value}

    def _from_source(self, source: str) -> dict[str, Any]:
        aggregate: dict[str, Any] = {"source": source}
        read = values.stored(self.statistic.reads) if self.statistic.reads else []
        # An entry under `columns` would also apply to a source's column of the same name.
        if len(read) == 1 and folded(read[0].column) not in self.table.relation.columns:
            aggregate["of"] = read[0].column
        pairs = ((self.table.column(key.ours), values.stored(key.theirs)) for key in self.keys)
        if by := {ours: theirs[0].column for ours, theirs in pairs if ours and len(theirs) == 1}:
            aggregate["by"] = list(by) if all(ours == theirs for ours, theirs in by.items()) else by
        return aggregate


def _window(frame: Frame, shift: Duration) -> dict[str, str]:
    ends = {"from": frame.start, "to": frame.end}
    moved = {key: end.plus(shift) for key, end in ends.items() if end is not None}
    window = {key: f"{'+' * (end.longest > 0)}{end}" for key, end in moved.items()}
    return window if frame.closed == "left" else window | {"closed": frame.closed}
