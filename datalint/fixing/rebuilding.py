"""The fixes that change columns: a feature is built again as of each row's prediction point, or else dropped."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import NamedTuple

import narwhals as nw
import polars as pl

from datalint.analysis.arrays import Ints
from datalint.analysis.columns import LARGEST_EXACT
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0
from datalint.io.table import ROW, Frame
from datalint.point_in_time.aggregates import Aggregation, Recipe, Windows
from datalint.point_in_time.formulas import computed
from datalint.point_in_time.functions import FUNCTIONS
from datalint.point_in_time.intervals import Edge
from datalint.point_in_time.sources import EventSource, KeyedEvents, NotRecomputable
from datalint.spec.availability import Timeline
from datalint.spec.durations import ZERO
from datalint.spec.models import Window

WHOLE_TOLERANCE = 1e-6
"""How far a difference of running sums may lie from the whole number that it stands for."""


class Rebuilt(NamedTuple):
    """Columns by name, with a value for each ROW in `rows`, which are all of the dataset's in order."""

    rows: Ints
    values: dict[str, pl.Series]
    windows: dict[str, Window]
    """Those that differ from their declarations, which were late."""
    verified: set[str]
    """The aggregates that `check` is sure to find as declared, whichever rows are left."""


def rebuild(timeline: Timeline, data: Dataset, names: Collection[str]) -> Rebuilt:
    """As many of the columns `names` as their declarations allow, and all that is made from them."""
    spec, order = timeline.spec, data.collect(data.frame.select(ROW)).sort(ROW)
    rebuilt = Rebuilt(order[ROW].to_numpy(), {}, {}, set())
    wanted = _with_lineage(timeline, data, names)
    inputs = {name: [one for one in spec.inputs(name) if one in wanted] for name in wanted}
    (steps := TopologicalSorter(inputs)).prepare()
    while ready := steps.get_ready():
        due = [name for name in ready if all(one in rebuilt.values for one in inputs[name])]
        fresh = dict(_aggregates(timeline, data, order, due, rebuilt))
        fresh |= _formulas(timeline, data, order, due)
        rebuilt.values.update(fresh)
        steps.done(*ready)
        if fresh and steps.is_active():
            data = _with_columns(data, order, fresh)
    return rebuilt


def _with_lineage(timeline: Timeline, data: Dataset, names: Collection[str]) -> list[str]:
    """The fault may lie in an input that is no feature, and so that no finding names."""
    spec, wanted = timeline.spec, list(names)
    for name in wanted:
        for one in spec.inputs(name):
            column = spec.declaration(one).column
            is_made = column.expr or (column.aggregate and column.aggregate.function)
            if is_made and not (one in wanted or one in data.features or spec.describes_problem(one)):
                wanted.append(one)
    inputs, others = set(wanted), (name for name in data.table.fields if not spec.describes_problem(name))
    dependants = [name for name in others if inputs.intersection(spec.lineage(name))]
    return list(dict.fromkeys((*wanted, *dependants)))


def _window_in_time(timeline: Timeline, name: str) -> Window | None:
    """The declared window, less what lies after the prediction or in the label's period. None if nothing is left."""
    window = timeline.spec.declaration(name).column.window or Window()

    def ending(window: Window, **changes: object) -> Window:
        closed = {"both": "left", "right": "none"}.get(window.closed, window.closed)
        return window.model_copy(update={"closed": closed, **changes})

    period = timeline.spec.label_period
    end = period.start if period.begins_before_prediction else ZERO
    if window.anchor is None and window.to.may_exceed(end) and not timeline.spec.is_known_in_advance(name):
        if window.start is not None and not end.may_exceed(window.start):
            return None
        window = ending(window, to=end)
    cause = timeline.if_windowed(name, window)
    if cause.at is None:
        return None
    if cause.is_late or cause.is_up_to_rows:
        return window.model_copy(update={"as_of": True})
    return ending(window) if cause.touches_t0 else window


def _recipe(timeline: Timeline, data: Dataset, name: str) -> Recipe | None:
    column = timeline.spec.declaration(name).column
    aggregate, is_plain = column.aggregate, not (column.derived_from or column.fitted_on)
    if not (aggregate and aggregate.function and is_plain and T0 in data.times.present):
        return None
    if (aggregate.source is None and not column.window) or not (window := _window_in_time(timeline, name)):
        return None
    cause = timeline.if_windowed(name, window)
    recipe = Recipe.declared(data, timeline, cause, EventSource.declared(data, timeline.spec, aggregate.source))
    # Where nothing says how long an input takes, nothing says which events were available.
    return None if cause.on_trust and None in recipe.waits else recipe._replace(test_lateness=False)


def _aggregates(
    timeline: Timeline, data: Dataset, order: pl.DataFrame, names: Sequence[str], rebuilt: Rebuilt
) -> Iterator[tuple[str, pl.Series]]:
    """Fills in `windows` and `verified` of `rebuilt`. Aggregates of one source and the same keys share a sweep."""
    spec, point = timeline.spec, timeline.spec.model.prediction_point
    groups: dict[object, list[Recipe]] = {}
    for name in names:
        with suppress(NotRecomputable):
            if recipe := _recipe(timeline, data, name):
                group = recipe.aggregate.source, frozenset(recipe.aggregate.by.items()), recipe.window.anchor
                groups.setdefault(group, []).append(recipe)
    for recipes in groups.values():
        assert point
        first, aggregations = recipes[0], {}
        with suppress(NotRecomputable):
            blank = _with_blanks(data, {one.column: _result_type(one) for one in recipes})
            events = KeyedEvents(blank, point, first.source, first.aggregate.by.items(), first.window.anchor)
            for recipe in recipes:
                with suppress(NotRecomputable):
                    aggregations[recipe.column] = _with_definite_edges(Aggregation.of(events, recipe), recipe)
        found = dict(_swept(events, order, list(aggregations.values()))) if aggregations else {}
        for recipe in (one for one in recipes if one.column in found):
            name, counts = recipe.column, aggregations[recipe.column].function.counts
            usual = pl.Boolean() if counts == "truths" else pl.Int64() if counts else None
            yield name, _typed(found[name], _stored_type(data, name) or usual)
            if recipe.window != spec.declaration(name).column.window:
                rebuilt.windows[name] = recipe.window
            if _is_verified(aggregations[name], recipe) and data.size_of(events.comparable_rows) == data.rows:
                rebuilt.verified.add(name)


def _is_verified(aggregation: Aggregation, recipe: Recipe) -> bool:
    """`check` may fail to confirm ages, tied events and unknown arrivals; and the table's own rows may change."""
    arrival = aggregation.arrival
    is_vague = aggregation.function.period or recipe.window.rows or aggregation.expiry or arrival.timed
    return not (is_vague or recipe.source.own_rows or (recipe.as_of and not arrival.is_known))


def _result_type(recipe: Recipe) -> nw.dtypes.DType:
    table, of = recipe.source.table, recipe.aggregate.of
    is_in_kind = "time" in FUNCTIONS[str(recipe.aggregate.function)].kinds
    return table.dtype(of) if is_in_kind and of is not None and of in table else nw.Float64()


def _with_definite_edges(aggregation: Aggregation, recipe: Recipe) -> Aggregation:
    """An event whose arrival has no timestamp is left out, and one that can expire holds from its first instant."""
    interval = aggregation.interval
    if interval.arrived and aggregation.arrival.timed:
        interval = interval._replace(arrived="timed")
    if recipe.source.valid_to is not None and "closed" not in recipe.window.model_fields_set:
        interval = interval._replace(end=Edge(recipe.window.to, past=True))
    return aggregation._replace(interval=interval)


def _swept(
    events: KeyedEvents, order: pl.DataFrame, aggregations: Sequence[Aggregation]
) -> Iterator[tuple[str, pl.Series]]:
    """A column is left out where no row's window holds an event, since nothing is left of it."""
    windows = Windows.declared(events, aggregations)
    asked = {}
    for index, one in enumerate(aggregations):
        asked[f"value{index}"] = one.function.value(windows.statistics(one)).cast(nw.Float64)
        asked[f"filled{index}"] = windows.statistics(one)("count") > 0
    found = _aligned(events.data, order, windows.frame.select(ROW, **asked))
    for index, one in enumerate(aggregations):
        if found[f"filled{index}"].any():
            yield one.column, _as_cells(events, one, found[f"value{index}"])


def _as_cells(events: KeyedEvents, aggregation: Aggregation, values: pl.Series) -> pl.Series:
    """Text, times and long ids are swept as numbers, which lead back to the events' own cells."""
    is_long = aggregation.stored_type.is_integer() and (values.abs() >= LARGEST_EXACT).any()
    if not (aggregation.reads and aggregation.value and (aggregation.kind != "number" or is_long)):
        return values
    pairs = events.frame.select(number=nw.col(aggregation.value), cell=events.source.table.col(aggregation.reads))
    cells = events.data.collect(pairs.drop_nulls().unique())
    # Two long ids that round to one float cannot be told apart.
    cells = cells.filter(pl.col("number").is_unique())
    return values.alias("number").to_frame().join(cells, on="number", how="left", maintain_order="left")["cell"]


def _formulas(
    timeline: Timeline, data: Dataset, order: pl.DataFrame, names: Sequence[str]
) -> Iterator[tuple[str, pl.Series]]:
    for name in names:
        formula = timeline.spec.declaration(name).column.expr
        if formula and all(one in data.table for one in formula.columns) and (frame := computed(data, formula)):
            yield name, _typed(_aligned(data, order, frame)["value"], _stored_type(data, name))


def _aligned(data: Dataset, order: pl.DataFrame, frame: Frame) -> pl.DataFrame:
    return order.join(data.collect(frame), on=ROW, how="left", maintain_order="left")


def _stored_type(data: Dataset, name: str) -> pl.DataType | None:
    return data.head[data.table.fields[name]].dtype if name in data.table else None


def _typed(values: pl.Series, dtype: pl.DataType | None) -> pl.Series:
    """Numbers in the column's own type, where that can hold them."""
    if dtype is None or not values.dtype.is_float():
        return values
    if dtype.is_float():
        return values.cast(dtype)
    if dtype.is_integer() or dtype == pl.Boolean:
        cast = values.round().cast(dtype, strict=False)
        if (
            cast.null_count() == values.null_count()
            and ((cast.cast(pl.Float64) - values).abs() < WHOLE_TOLERANCE).all()
        ):
            return cast
    return values


def _with_blanks(data: Dataset, types: Mapping[str, nw.dtypes.DType]) -> Dataset:
    """An aggregation is made for a stored column, which may be absent, or of a type that cannot hold the result."""
    fields = _new_fields(data, types)
    blanks = [nw.lit(None, dtype).alias(fields[name]) for name, dtype in types.items()]
    table = replace(data.table, frame=data.table.frame.with_columns(blanks), fields={**data.table.fields, **fields})
    return replace(data, table=table, frame=data.frame.with_columns(blanks))


def _with_columns(data: Dataset, order: pl.DataFrame, values: Mapping[str, pl.Series]) -> Dataset:
    fields = _new_fields(data, values)
    columns = data.adapter.lift(order.with_columns(one.alias(fields[name]) for name, one in values.items()))
    table = replace(data.table, frame=data.table.frame.join(columns, on=ROW), fields={**data.table.fields, **fields})
    head = data.head.with_columns(one.head(data.head.height).alias(fields[name]) for name, one in values.items())
    return replace(data, table=table, frame=data.frame.join(columns, on=ROW), read_head=lambda: head)


def _new_fields(data: Dataset, names: Collection[str]) -> dict[str, str]:
    return {name: f"rebuilt{index}" for index, name in enumerate(names, len(data.frame.collect_schema()))}
