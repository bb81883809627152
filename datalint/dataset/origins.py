"""Where a spec's tables are, and what it says of their columns before they are read."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from datalint.findings import CannotCheck
from datalint.io.arrays import Pair, is_pair
from datalint.io.locations import is_table_name
from datalint.io.table import Origin, Wanted
from datalint.spec.columns import is_pattern
from datalint.spec.data import Data
from datalint.spec.models import Timestamp
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


def table_origins(spec: Spec, request: Request) -> list[Origin]:
    if request.data is None:
        folder = request.data_root or spec.path.parent
        return [Origin(data, folder, spec.locate(*key), show_values=request.show_values) for data, key in spec.tables]
    options = Data().with_defaults(spec.model.data)
    frames = request.data if isinstance(request.data, Mapping) else {"data": request.data}
    if not frames:
        raise CannotCheck("`data` is an empty mapping")
    return [
        Origin(options.model_copy(update={"path": str(frame)}), show_values=request.show_values)
        if isinstance(frame, str | Path)
        else Origin(options, frame=Pair.of(frame, spec.label) if is_pair(frame) else frame, name=f"<{name}>")
        for name, frame in frames.items()
    ]


def source_origin(spec: Spec, name: str, request: Request) -> Origin | None:
    declared = spec.sources[name]
    data, given = declared.source.data, request.sources.get(name)
    if given is not None:
        path = str(given) if isinstance(given, str | Path) else None
        data = Data.model_construct(path=path).with_defaults(data)
    elif data is None or data.location is None:
        return None
    if data.timezone is None:
        zones = [shared.timezone for shared in (spec.model.data, *(data for data, _ in spec.tables)) if shared]
        data = data.model_copy(update={"timezone": next(filter(None, zones), None)})
    if given is not None:
        return Origin(data, frame=None if data.path else given, name=f"<{name}>", show_values=request.show_values)
    return Origin(data, request.data_root or declared.folder, declared.locate("data"), show_values=request.show_values)


def export_origins(spec: Spec, request: Request) -> list[Origin]:
    """A snapshot is read as the table is, unless its name tells another format. A log shares only the time zone."""
    shared, origins = spec.model.data, []
    for export in spec.exports:
        inherited = shared if export.taken_at is not None else Data(timezone=shared.timezone if shared else None)
        data = export.data.with_defaults(inherited)
        if is_table_name(export.data.path or ""):
            data = data.model_copy(update={"format": export.data.format})
        folder, span = request.data_root or spec.path.parent, spec.locate(*export.key, "data")
        if data.path and data.path in request.exports:
            origins.append(
                Origin(data.model_copy(update={"path": None}), frame=request.exports[data.path], name=data.path)
            )
        else:
            origins.append(Origin(data, folder, span, show_values=request.show_values))
    return origins


def every_origin(spec: Spec, request: Request) -> list[Origin]:
    """All that a run may read."""
    sources = (source_origin(spec, name, request) for name in spec.sources)
    return [*table_origins(spec, request), *filter(None, sources), *export_origins(spec, request)]


def table_wanted(spec: Spec) -> Wanted:
    model = spec.model
    aggregates = [aggregate for aggregate, _ in spec.aggregates]
    timestamps = (model.prediction_point, model.label.available_at, model.label.observed_until, *spec.timestamps)
    keys = set(spec.entity_keys)
    keys.update(model.key, model.split.by if model.split else (), *(aggregate.by for aggregate in aggregates))
    names = {*spec.structural, *(name for name in spec.columns.names if not is_pattern(name))}
    times = {timestamp.column for timestamp in timestamps if isinstance(timestamp, Timestamp)}
    wanted = _wanted(spec, names, keys, times | spec.anchors)
    splits, cells = set[str](), list[str | None]()
    if split := model.split:
        splits.update(name for name in (split.column, split.fold_column) if name is not None)
        cells += [
            *split.unused,
            *(c for fold in split.declared_sets() for one in fold for c in one.selection.values or ()),
        ]
    return wanted._replace(
        patterns=frozenset(filter(is_pattern, spec.columns.names)),
        labels=frozenset([spec.label]),
        splits=frozenset(splits),
        levels=_levels([dict.fromkeys(splits, cells), *(one.levels for one in aggregates if one.source is None)]),
    )


def source_wanted(spec: Spec, name: str) -> Wanted:
    source = spec.sources[name].source
    aggregates = [aggregate for aggregate, _ in spec.aggregates if aggregate.source == name]
    times = set(source.time_columns.values())
    keys = {key for aggregate in aggregates for key in aggregate.by.values()}
    wanted = _wanted(spec, {read for aggregate in aggregates for read in aggregate.reads}, keys, times)
    return wanted._replace(levels=_levels(aggregate.levels for aggregate in aggregates))


def _levels(given: Iterable[Mapping[str, Sequence[str | None]]]) -> frozenset[tuple[str, str]]:
    return frozenset((name, cell) for one in given for name, cells in one.items() for cell in cells if cell)


def _wanted(spec: Spec, names: set[str], keys: set[str], times: set[str]) -> Wanted:
    point = spec.model.prediction_point
    wanted = Wanted(frozenset(names | keys | times), frozenset(keys - times))
    return (
        wanted._replace(numbers=frozenset(times)) if point and point.unit else wanted._replace(times=frozenset(times))
    )
