"""datalint from Python."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from datalint import rulebook
from datalint.engine.examination import Examination
from datalint.findings import CannotCheck, Report
from datalint.spec.loading import load, load_mapping
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

SpecLike = str | os.PathLike[str] | Mapping[str, Any]


def check(
    spec: SpecLike,
    data: Any = None,
    *,
    cv: Any = None,
    features: Iterable[str] | None = None,
    read_data: bool = True,
    data_root: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    show_values: bool = False,
    engine: str | None = None,
) -> Report:
    """Lint one spec, and return its report. Raises `CannotCheck` for a bad spec or unreadable data.

    Args:
        spec: A path, or a mapping with the keys of a spec.
        data: A frame, or a mapping of set names to frames, in place of the spec's `data`.
        cv: A scikit-learn splitter, in place of the spec's split. Its groups are the first entity.
        features: The columns that the model really gets, in place of the spec's roles.
        read_data: False lints the declarations alone.
        data_root: What data paths are relative to, in place of the spec's folder.
        select: The only rules to run.
        ignore: Rules to leave out.
        show_values: Whether examples carry cell values.
        engine: `polars` or `spark`; by default the one that `data` belongs to.
    """
    request = Request(
        read_data=read_data,
        data_root=None if data_root is None else os.fspath(data_root),
        data=data,
        cv=cv,
        features=None if features is None else _names(features),
        engine=engine,
        show_values=show_values,
        select=rulebook.known(_names(select)),
        ignore=rulebook.known(_names(ignore)),
    )
    loaded = _loaded(spec)
    if cv is not None and not (read_data and (data is not None or loaded.tables)):
        raise CannotCheck("`cv` needs rows to split; pass `data`")
    return Examination(loaded, request).run().report()


def _loaded(spec: SpecLike) -> Spec:
    return load_mapping(spec) if isinstance(spec, Mapping) else load(spec)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))
