"""What a run reads, so that no output takes its place.

It is worked out from the specs' text and not from their models, since a spec with a mistake still names its data.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from datalint.document import MOST_BYTES, Document
from datalint.files import CODE_ENDINGS, same_file
from datalint.findings import CannotCheck
from datalint.io import lakes, locations
from datalint.io.locations import Origin
from datalint.spec.data import Data

_SPEC_ENDINGS = (".yaml", ".yml")
"""Those of includes and sign-offs too."""
_FORMATS = get_args(get_args(Data.model_fields["format"].annotation)[0])
_PATH = re.compile(r"""(?:\b(data|path|include)["']?\s*:[\s\[-]*)?("[^"\n]+"|'[^'\n]+'|[^\s,{}\[\]"']+)""")
"""A word, and the key before it if that is one for a path."""


class Inputs:
    """`specs` with all that they name, and the files, folders and globs in `paths`."""

    def __init__(
        self, specs: Iterable[Path], paths: Iterable[str], data_root: str | None = None, format: str | None = None
    ) -> None:
        self._specs, self._paths, self._root, self._format = specs, paths, data_root, format

    def refuse(self, output: Path, *, tables: bool = True) -> None:
        """Stop where `output` would replace or add to an input, or replace any spec; with `tables`, any table."""
        names = {output.name, Path(os.path.realpath(output)).name}
        if not os.path.isfile(output):  # noqa: PTH113 (Path raises on a name too long for a file)
            if any(locations.would_join(origin, output) for origin in self._origins):
                raise CannotCheck(f"{output.as_posix()} would be read as data; name another output file")
        elif (
            any(name.lower().endswith(_SPEC_ENDINGS + CODE_ENDINGS) for name in names)
            or (tables and any(map(locations.is_table_name, names)))
            or lakes.lake_holding([Path(os.path.realpath(output)).parent])  # a file of its log, but none beside that
            or any(_reads(origin, output) for origin in self._origins)
        ):
            raise not_overwritten(output)

    @cached_property
    def _origins(self) -> list[Origin]:
        origins = [_origin(path, Path(), self._format) for path in self._paths if path]
        waiting, seen = list(self._specs), set()
        while waiting:
            spec = waiting.pop()
            if (identity := os.path.abspath(spec)) in seen:  # noqa: PTH100
                continue
            seen.add(identity)
            origins.append(_origin(spec.name or ".", spec.parent, None))
            for key, path, format in _named_in(spec):
                if key == "include":
                    waiting.append(Path(os.path.normpath(spec.parent / path)))
                else:
                    origins += (_origin(path, folder, format) for folder in {spec.parent, self._root or spec.parent})
        return [origin for origin in origins if locations.is_local(origin)]


def not_overwritten(output: Path) -> CannotCheck:
    what = "code" if output.suffix.lower() in CODE_ENDINGS else "a spec or data"
    return CannotCheck(f"{output.as_posix()} is {what}, so it was not overwritten; name another output file")


def _origin(path: str, folder: Path | str, format: Any) -> Origin:
    return Origin(Data.model_construct(path=path, format=format if format in _FORMATS else None), folder)


def _reads(origin: Origin, file: Path) -> bool:
    try:
        return any(same_file(one.address, file) for one in locations.files_of(origin))
    except CannotCheck:  # it names no table today, so any file that it could name counts
        return locations.uses(origin, file) or same_file(Path(origin.folder, origin.data.path or ""), file)


def _named_in(spec: Path) -> Iterator[tuple[str, str, Any]]:
    """Each path, with its key and its stated format. What is no YAML is searched as text."""
    with suppress(OSError, ValueError):
        if spec.is_file() and spec.stat().st_size <= MOST_BYTES:  # a pipe can be read only once
            text = spec.read_text("utf-8-sig", errors="replace").replace("\0", "")
            with suppress(CannotCheck):
                if not (document := Document(spec.name, text)).problems:
                    yield from _paths(document.data, "", None)
                    return
            for key, quoted in _PATH.findall(text):
                if (word := quoted.strip("\"'")).endswith(_SPEC_ENDINGS) or (key and word):
                    yield "include" if word.endswith(_SPEC_ENDINGS) else key, word, None


def _paths(value: Any, key: str, format: Any) -> Iterator[tuple[str, str, Any]]:
    if isinstance(value, dict):
        shared = value["data"] if isinstance(value.get("data"), dict) else value
        for name, item in value.items():
            yield from _paths(item, name, shared.get("format", format))
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, key, format)
    elif key in ("data", "path", "include") and isinstance(value, str) and value and "\0" not in value:
        yield key, value, format
