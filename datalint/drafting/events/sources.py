"""An event table that `init` was given: its entry under `sources`, and the keys that join it to the rows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from datalint import prose
from datalint.credentials import without_credentials
from datalint.dataset.origins import source_origin, source_wanted
from datalint.dataset.rows import Dataset
from datalint.drafting import names
from datalint.drafting.draft import Draft, load
from datalint.drafting.guesses import moments_of
from datalint.findings import CannotCheck
from datalint.io.table import Table
from datalint.point_in_time.sources import kind_of
from datalint.spec.request import Request

Keys = Mapping[str, str]
"""The table's columns, each with the source's column that it is joined to."""

LEADING_ROWS = 1_000
"""Of a source, to see which of its text columns hold times."""
_ONE_FILE_ONLY = ("path", "format", "sheet", "header_row")


@dataclass
class SourceOptions:
    """What the command line says of one source. Each of `keys` is `COL` or `COL=SOURCE_COL`, joined by commas."""

    path: str
    time: str | None = None
    available_at: str | None = None
    delay: str | None = None
    keys: list[str] = field(default_factory=list)


class DraftedSource(NamedTuple):
    name: str
    table: Table
    groupings: list[Keys]


def add_source(draft: Draft, data: Dataset, given: SourceOptions) -> DraftedSource:
    """Declares it in the draft. Raises CannotCheck where its time or its keys cannot be told."""
    declared = draft.settings.setdefault("sources", {})
    name, shown = _free_name(given.path, declared), without_credentials(given.path)
    entry = declared[name] = {"data": _data(given.path, draft.settings)}
    table = _read(draft, data, name, ())

    entry["time"], arrival = _times(data, table, given, shown)
    entry |= {key: value for key, value in (("available_at", arrival), ("delay", given.delay)) if value is not None}
    if arrival and not given.available_at:
        draft.note("sources", f"By its name, `{arrival}` was taken for when the events of `{name}` arrived.")
    elif not arrival and given.delay is None:
        draft.note("sources", f"Events of `{name}` count as available just after their time; if not, add a `delay`.")

    groupings = [_named_keys(data, table, keys, shown) for keys in given.keys] or _entity_keys(data, table, shown)
    keys = {key for grouping in groupings for key in grouping.values()}
    return DraftedSource(name, _read(draft, data, name, keys), groupings)


def _free_name(path: str, taken: Collection[str]) -> str:
    """The file's name, or for a glob its folder's."""
    parts = PurePosixPath(without_credentials(path).replace("\\", "/")).parts
    stems = (re.sub(r"\W+", "_", part.partition(".")[0]).strip("_") for part in reversed(parts))
    return prose.unused(next(filter(None, stems), "events"), taken)


def _data(path: str, settings: Mapping[str, Any]) -> str | dict[str, Any]:
    """A file of the table's own kind is read with the table's options, as one system is likely to have written both."""
    data = settings.get("data")
    if not isinstance(data, dict):
        return path
    first = data.get("path") or settings.get("split", {}).get("sets", {}).get("train", {}).get("data", "")
    options = {key: value for key, value in data.items() if key not in _ONE_FILE_ONLY}
    is_alike = PurePosixPath(str(first)).suffix.lower() == PurePosixPath(path).suffix.lower()
    return {"path": path, **options} if options and is_alike else path


def _read(draft: Draft, data: Dataset, name: str, keys: Collection[str]) -> Table:
    """As `check` reads it, once aggregates name these keys."""
    spec = load(draft.mapping())
    origin, wanted = source_origin(spec, name, Request()), source_wanted(spec, name)
    assert origin
    wanted = wanted._replace(names=wanted.names.union(keys), keys=frozenset(keys) - wanted.times)
    return data.adapter.read([origin], wanted)


def _times(data: Dataset, table: Table, given: SourceOptions, file: str) -> tuple[str, str | None]:
    """The columns that say when each event happened, and when it arrived."""
    time = None if given.time is None else _column(table, given.time, "--source-time", file)
    arrival = None if given.available_at is None else _column(table, given.available_at, "--source-available-at", file)
    head = data.collect(table.frame.head(LEADING_ROWS))
    others = [
        name
        for name, own in table.fields.items()
        if name not in (time, arrival) and (kind_of(table.dtype(name)) == "time" or moments_of(head[own]) is not None)
    ]
    arrivals = [name for name in others if names.words(name) & names.ARRIVAL]
    if time is None:
        times = [name for name in others if name not in arrivals] or arrivals
        if len(times) != 1:
            found = f"{prose.named(times)} each hold times" if times else "no column holds dates or times"
            raise CannotCheck(
                f"cannot tell when the events of {file} happened, as {found}; name the column with --source-time"
                + ", and any that says when they arrived with --source-available-at" * bool(times)
            )
        time, arrivals = times[0], [name for name in arrivals if name != times[0]]
    if arrival is not None or given.delay is not None:
        return time, arrival
    if len(arrivals) > 1:
        raise CannotCheck(
            f"cannot tell when the events of {file} arrived, as {prose.named(arrivals)} may each say so; "
            "name the column with --source-available-at"
        )
    return time, next(iter(arrivals), None)


def _column(table: Table, name: str, option: str, file: str) -> str:
    if name not in table:
        raise CannotCheck(f"{option} names `{name}`, which {file} lacks{prose.suggestion(name, table.fields)}")
    return name


def _named_keys(data: Dataset, table: Table, typed: str, file: str) -> Keys:
    keys, entity_keys = {}, {key for keys in data.keys for key in keys}
    for pair in [typed] if typed in table else typed.split(","):
        mine, _, theirs = (pair, "", "") if pair in table else pair.partition("=")
        if not theirs and mine in table and mine not in data.table and len(entity_keys) == 1:
            mine, theirs = next(iter(entity_keys)), mine
        mine = _column(data.table, mine, "--source-key", "the table")
        keys[mine] = _column(table, theirs or mine, "--source-key", file)
    return keys


def _entity_keys(data: Dataset, table: Table, file: str) -> list[Keys]:
    """Each entity whose keys the source has."""
    if not data.keys:
        raise CannotCheck(f"nothing says whose events {file} holds; give --entity, or --source-key")
    found = [dict(pairs) for keys in data.keys if len(pairs := list(_paired(keys, table, file))) == len(keys)]
    if not found:
        first = data.keys[0][0]
        raise CannotCheck(
            f"cannot join {file} to the table, as it has no column named like "
            f"{prose.named((key for keys in data.keys for key in keys if key not in table), joiner='or')}; "
            f"it has {prose.named(table.fields)}, so name the key with --source-key {first}=COL"
        )
    return list(found)


def _paired(keys: Sequence[str], table: Table, file: str) -> Iterator[tuple[str, str]]:
    """`customer` is also `Customer` and `customer_id`."""
    for key in keys:
        subject = names.words(key) - names.KEY
        alike = [key] if key in table else names.in_any_case(key, table.fields)
        alike = alike or [name for name in table.fields if subject and names.words(name) - names.KEY == subject]
        if len(alike) > 1:
            raise CannotCheck(
                f"cannot tell which of {prose.named(alike)} in {file} is `{key}`; name it with --source-key {key}=COL"
            )
        yield from ((key, name) for name in alike)
