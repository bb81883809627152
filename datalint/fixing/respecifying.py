"""The spec of a fixed dataset: the old one with its includes taken in, saying what is now true of the rows.

Rules, waivers and thresholds stay as they are, so that nothing passes because less is asked of it.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from pathlib import Path, PurePath
from typing import Any, ClassVar, NamedTuple

import yaml

from datalint.credentials import without_credentials
from datalint.dataset.origins import export_origins, source_origin
from datalint.engine.run import Run
from datalint.fixing.layout import TRAIN, Layout, file_names
from datalint.io.locations import is_local, location_of
from datalint.io.table import Origin
from datalint.spec.columns import Patterns
from datalint.spec.loading import load_mapping
from datalint.spec.models import Step, Window
from datalint.spec.resolved import Spec

Keys = dict[str, Any]
NAME = "datalint.yaml"


class Changed(NamedTuple):
    """What the fixes have made untrue in the old spec."""

    windows: Mapping[str, Window]
    misfitted: Collection[str]
    """Statistics of rows that are no longer all training rows."""
    stale: Collection[Step]
    """Steps that were fitted on such rows."""
    by_time: bool
    """Whether the split was drawn again, in time order."""


def respecified(
    run: Run, layout: Layout, columns: Collection[str], features: Collection[str], changed: Changed
) -> Keys:
    """For a table of these `columns`. Paths of other data are absolute."""
    spec, data = run.spec, run.dataset
    assert data
    keys = _flattened(run)
    _set_data_and_split(run, keys, layout, by_time=changed.by_time)
    for name, window in changed.windows.items():
        keys["columns"].setdefault(name, {})["window"] = _window_keys(window)
    for name in changed.misfitted:
        keys["columns"].setdefault(name, {})["fitted_on"] = "all"

    dropped = [name for name in data.features if name not in features]
    for index, step in reversed(list(enumerate(spec.model.preprocessing))):
        if step in changed.stale:
            keys["preprocessing"][index]["fitted_on"] = "all"
        reached = spec.made_from(Patterns(step.columns), data.features)
        if reached and step.step != "resample" and not any(name in features for name in reached):
            del keys["preprocessing"][index]

    # A column that the split or pandas' index accounted for would otherwise become a feature.
    (drafted := load_mapping(keys)).bind(columns)
    declared, gone = set(drafted.features(columns)), [name for name in dropped if name not in columns]
    for name in (*columns, *gone):
        if name in gone or (name in declared) != (name in features):
            keys["columns"].setdefault(name, {})["role"] = "feature" if name in features else "ignore"
    return {key: value for key, value in keys.items() if value not in ({}, [])}


def _flattened(run: Run) -> Keys:
    spec, request = run.spec, run.resolver.request
    keys: Keys = deepcopy(spec.document.data)
    keys.pop("include", None)
    keys["sources"], keys["columns"] = {}, {}
    for name, declared in spec.sources.items():
        origin = source_origin(spec, name, request)
        keys["sources"][name] = deepcopy(declared.document.data["sources"][name]) | (
            _data_keys(origin) if origin else {}
        )
    for entry in spec.columns.written:
        own = {key: value for key, value in (entry.document.data["columns"][entry.name] or {}).items() if value}
        owner = {"owner": entry.file_owner} if entry.file_owner else {}
        keys["columns"][entry.name] = owner | keys["columns"].get(entry.name, {}) | deepcopy(own)
    for export, origin in zip(_exports(keys), export_origins(spec, request), strict=True):
        export |= _data_keys(origin)
    return keys


def _exports(keys: Keys) -> Iterator[Keys]:
    yield from keys.get("snapshots") or ()
    yield from filter(None, [keys.get("served")])


def _data_keys(origin: Origin) -> Keys:
    """With every reading option that it inherited, since the fixed table has none to pass on."""
    options = origin.data.model_dump(mode="json", exclude_defaults=True)
    if origin.data.path is not None:
        location = location_of(origin)
        options["path"] = Path(os.path.realpath(location)).as_posix() if is_local(origin) else location
    return {"data": options}


def _set_data_and_split(run: Run, keys: Keys, layout: Layout, *, by_time: bool) -> None:
    assert run.dataset
    shared, old = run.spec.model.data, keys.get("split") or {}
    options = {"timezone": run.dataset.table.timezone, "date_format": shared and shared.date_format}
    keys["data"] = {key: value for key, value in options.items() if value}
    if not layout.is_by_file:
        is_single = len(layout.tables) == 1 and layout.history is None
        keys["data"] = {"path": file_names([TRAIN])[TRAIN] if is_single else "*.parquet", **keys["data"]}
    if layout.split:
        # A gap that is too short for the labels is no longer the one between the sets.
        split, takes = run.spec.model.split, run.spec.model.label.takes
        has_gap = split and split.gap and not (takes and takes.may_exceed(split.gap))
        lasting = ("strategy", "by", "embargo", *["gap"] * bool(has_gap))
        keys["split"] = {key: old[key] for key in lasting if old.get(key)} | layout.split
        if by_time and not old.get("by"):
            keys["split"]["strategy"] = "temporal"


def _window_keys(window: Window) -> Keys:
    given = {"from": window.start, "to": window.to, "rows": window.rows, "anchor": window.anchor}
    keys: Keys = {key: str(value) for key, value in given.items() if value is not None}
    return keys | {"closed": window.closed} | ({"as_of": "true"} if window.as_of else {})


class _Dumper(yaml.SafeDumper):
    """A spec's scalars are all read as text, so only what would be read as null or a merge key needs quotes."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(int, lambda dumper, number: dumper.represent_str(str(number)))


def as_text(keys: Keys, folder: Path, given: Spec) -> str:
    """For a file in `folder`. A path is relative to that wherever the two share more than the root.

    A login in a URL is written only if the `given` spec held it, and not if it came with `--data-root`.
    """
    keys = deepcopy(keys)
    for holder in (keys, *keys.get("sources", {}).values(), *_exports(keys)):
        if not isinstance(data := holder.get("data"), dict):
            continue
        if (path := PurePath(data.get("path", ""))).is_absolute() and path.parts[:2] == folder.parts[:2]:
            data["path"] = Path(os.path.relpath(path, folder)).as_posix()
        elif "path" in data and not any(data["path"] in text for text in given.texts.values()):
            data["path"] = without_credentials(data["path"])
        if list(data) == ["path"]:
            holder["data"] = data["path"]
    return yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
