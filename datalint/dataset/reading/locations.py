"""Which files an origin names, and their format."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from datalint import prose
from datalint.credentials import without_credentials
from datalint.dataset.reading.failures import reading_of, refusal

if TYPE_CHECKING:
    from datalint.dataset.table import Origin

COMPRESSIONS = (".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip")
_ENDINGS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".psv"), "csv"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}
_LOOSE_ENDINGS = {".txt": "csv", ".dat": "csv", ".data": "csv", ".json": "jsonl"}
"""Notes and metadata end in these too, so in a folder they count only where nothing else does."""
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_WILDCARD = re.compile(r"[*?\[]")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class File(NamedTuple):
    """One file of an origin."""

    address: str
    """The path or URL to open, never a pattern. A URL may hold credentials."""
    name: str
    """What output calls it."""
    format: str
    partitions: tuple[tuple[str, str | None], ...] = ()
    """The `column=value` folders between the origin and the file."""

    @property
    def is_remote(self) -> bool:
        return bool(_URL.match(self.address))

    @property
    def compression(self) -> str | None:
        return next(
            (ending for ending in COMPRESSIONS if without_credentials(self.address).lower().endswith(ending)), None
        )


def files_of(origin: "Origin") -> list[File]:
    """The files that an origin reads, in order; never none. A literal name beats a glob."""
    if origin.data.path is None:
        needs = f"`table: {origin.data.table}` is a catalogue table, which needs `--engine spark`"
        raise refusal(needs if origin.data.table else "`data` has no `path`", origin.span)
    place = _place(origin)
    root, found = (_remote if _URL.match(place) else _local)(place, origin)
    if found == [place]:
        if format := origin.data.format or _format(place, _ENDINGS | _LOOSE_ENDINGS):
            return [File(place, without_credentials(place), format)]
        raise refusal(
            f"the name of {without_credentials(place)} does not tell its format; set `format` under `data` "
            f"(--data-format) to {prose.listed(dict.fromkeys(_ENDINGS.values()), joiner='or')}",
            origin.span,
        )
    below = {address: address.removeprefix(root).strip("/").split("/") for address in found}
    if any("_delta_log" in steps for steps in below.values()):
        raise refusal(
            f"{without_credentials(place)} is a Delta table, whose folder also holds deleted rows; pass it as a frame",
            origin.span,
        )
    visible = sorted((address for address, steps in below.items() if not any(map(_is_hidden, steps))), key=_natural)
    format, chosen = _data_among(visible, place, origin)
    return [File(address, without_credentials(address), format, _partitions(below[address][:-1])) for address in chosen]


def uses(origin: "Origin", file: Path) -> bool:
    """Whether the origin reads `file`, or would if it still existed. No folder is listed."""
    if origin.data.path is None or _URL.match(place := _place(origin)):
        return False
    root, pattern = (place, []) if os.path.lexists(place) else _split(place, origin)
    for spelled in (os.path.abspath, os.path.realpath):
        path = PurePath(spelled(file))
        if path == PurePath(spelled(place)):
            return True
        if path.is_relative_to(spelled(root)):
            steps = path.relative_to(spelled(root)).parts
            is_data = origin.data.format or _format(path.name, _ENDINGS | _LOOSE_ENDINGS)
            if is_data and _matches(steps, pattern) and not any(map(_is_hidden, steps)):
                return True
    return False


def _place(origin: "Origin") -> str:
    path, folder = (str(part).removeprefix("file://") for part in (origin.data.path, origin.folder))
    if _URL.match(path):
        return path
    if _URL.match(folder) and not PurePath(path).is_absolute():
        stem, mark, query = folder.partition("?")
        return f"{stem.rstrip('/')}/{PurePath(path).as_posix()}{mark}{query}"
    return Path(folder, path).as_posix()


def _split(place: str, origin: "Origin") -> tuple[str, list[str]]:
    """The folder before the first wildcard, and the steps from there. The spec's own folder is never a pattern."""
    steps, typed = place.split("/"), len(PurePath(origin.data.path or "").parts)
    start = 0 if _URL.match(place) else max(len(steps) - typed, 0)
    first = next((i for i in range(start, len(steps)) if _WILDCARD.search(steps[i])), len(steps))
    return "/".join(steps[:first]) or ("/" if first else "."), steps[first:]


def _matches(steps: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern names this path, or a folder that it is in."""
    if not pattern or not steps:
        return not pattern
    if pattern[0] == "**":
        return _matches(steps, pattern[1:]) or _matches(steps[1:], pattern)
    return (steps[0] == pattern[0] or fnmatchcase(steps[0], pattern[0])) and _matches(steps[1:], pattern[1:])


def _local(place: str, origin: "Origin") -> tuple[str, list[str]]:
    def walk(folder: Path, steps: tuple[str, ...]) -> Iterator[str]:
        for path in folder.iterdir():
            below = (*steps, path.name)
            if not path.is_dir():
                yield from [path.as_posix()] if _matches(below, pattern) else []
            elif path.name == "_delta_log" and _matches(below, pattern):
                yield path.as_posix()
            elif not _is_hidden(path.name) and ("**" in pattern or _matches(below, pattern[: len(below)])):
                yield from walk(path, below)

    root, pattern = (place, []) if os.path.lexists(place) else _split(place, origin)
    with reading_of(place, origin.span):
        if Path(root).is_dir():
            return "" if root == "." else root, list(walk(Path(root), ()))
        if Path(place).exists():
            return root, [place]
        beside = [path.name for path in Path(place).parent.glob("*")]
    hint = "" if pattern else prose.suggestion(Path(place).name, beside)
    raise refusal(f"no file {'matches' if pattern else 'at'} {place}{hint}", origin.span)


def _remote(place: str, origin: "Origin") -> tuple[str, list[str]]:
    if place.startswith(("http://", "https://")):
        return place, [place]
    if without_credentials(place) != place:
        raise refusal(
            f"give the credentials for {without_credentials(place)} in the environment, not in its URL", origin.span
        )
    # Polars has no public call that lists a store without reading the files.
    from polars.io._expand_paths import _expand_paths

    root, pattern = _split(place, origin)
    if not pattern and _format(place, _ENDINGS) in ("csv", "tsv", "jsonl", "excel"):
        return place, [place]
    with reading_of(place, origin.span):
        root = root.rstrip("/")
        found = _expand_paths(f"{root}/**/*").collect().to_series().to_list()
    if place in found or not (found or pattern or place.endswith("/")):
        return place, [place]
    return root, [address for address in found if _matches(address[len(root) + 1 :].split("/"), pattern)]


def _data_among(addresses: list[str], place: str, origin: "Origin") -> tuple[str, list[str]]:
    """The one format of a folder or glob, and the files that have it."""
    stated = origin.data.format
    for endings in (_ENDINGS, _LOOSE_ENDINGS):
        formats = {address: _format(address, endings) for address in addresses}
        found = sorted({format for format in formats.values() if format and stated in (None, format)})
        if len(found) > 1:
            raise refusal(
                f"{without_credentials(place)} holds {prose.listed(found)} files; "
                "choose with a glob, or `format` under `data`",
                origin.span,
            )
        if found:
            return found[0], [address for address in addresses if formats[address] == found[0]]
    if stated and addresses:
        return stated, addresses
    advice = "; if the files there are data, set `format` under `data` (--data-format)" if addresses else ""
    raise refusal(
        f"no data file {'matches' if _WILDCARD.search(place) else 'in'} {without_credentials(place)}{advice}",
        origin.span,
    )


def _format(address: str, endings: dict[str, str]) -> str | None:
    name = PurePath(without_credentials(address).lower())
    return endings.get((name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix)


def _is_hidden(step: str) -> bool:
    """Markers such as _SUCCESS, checksums and Excel's lock files. `_day=1` is a partition."""
    return step.startswith((".", "~$")) or (step.startswith("_") and "=" not in step) or step.endswith(".crc")


def _natural(address: str) -> list[str]:
    """Sorts part-2 before part-10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), address), address]


def _partitions(folders: Sequence[str]) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return tuple({unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}.items())
