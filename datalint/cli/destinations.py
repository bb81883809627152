"""Which format goes where, and the files that a report must never replace."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from datalint import prose
from datalint.document import Document
from datalint.findings import CannotCheck

_INPUT_SUFFIXES = ".yaml .yml .parquet .pq .csv .tsv .arrow .feather .ipc .jsonl .ndjson .xlsx .xls .gz .zst"


class Destination(NamedTuple):
    format: str
    path: Path | None
    """None is standard output."""


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """`--format` and `--output`. Once parsed, `args.destinations` holds them all, and `args.format` the main one."""

    def destination(typed: str) -> Destination:
        name, equals, file = typed.partition("=")
        if name not in formats:
            raise argparse.ArgumentTypeError(f"there is no format {name!r}; choose {prose.listed(formats, 9, 'or')}")
        if equals and not file:
            raise argparse.ArgumentTypeError(f"name a file after {typed}")
        return Destination(name, Path(file) if file else None)

    def settle(args: argparse.Namespace) -> None:
        bare = list(dict.fromkeys(one.format for one in args.destinations if one.path is None)) or [formats[0]]
        if len(bare) > 1 and (args.output or set(bare) != {"text", "github"}):
            parser.error(f"{prose.listed(bare)} would be mixed together; write --format {bare[-1]}=FILE")
        args.format = bare[0]
        args.destinations = [
            *(one for one in args.destinations if one.path),
            *(Destination(f, args.output) for f in bare),
        ]
        files = [one.path.absolute() for one in args.destinations if one.path]
        if len(set(files)) < len(files):
            parser.error("two formats would be written to one file")

    parser.add_argument(
        "--format",
        dest="destinations",
        action="append",
        default=[],
        type=destination,
        metavar="FORMAT[=FILE]",
        help=f"{prose.listed(formats, 9, 'or')} (default: {formats[0]}); repeat it with =FILE for several",
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help="write to this file in place of standard output")
    parser.set_defaults(settle=settle)


def refuse_input(path: Path, args: argparse.Namespace, sources: Mapping[str, str]) -> None:
    """Stop where `path` is a spec or a table: by its name, by the command's arguments, or by what `sources` read."""
    if not path.is_file():
        return
    target = path.resolve()
    inputs = (str(place.resolve()) for place in _inputs(args, sources))
    if target.suffix.lower() in _INPUT_SUFFIXES.split() or any(
        place == str(target) or fnmatchcase(str(target), place) for place in inputs
    ):
        raise CannotCheck(f"{path.as_posix()} is a spec or data, so it was not overwritten; name another output file")


def _inputs(args: argparse.Namespace, sources: Mapping[str, str]) -> Iterator[Path]:
    options = vars(args)
    typed = [options.get("spec"), options.get("data"), *options.get("held_out", ()), *options.get("paths", ())]
    yield from map(Path, filter(None, typed))
    # The text is read afresh, since a spec with a mistake has no model and still names its data.
    for file, text in sources.items():
        yield Path(file)
        with suppress(CannotCheck):
            folders = [Path(file).parent, Path(options.get("data_root") or Path(file).parent)]
            yield from (folder / place for place in _places(Document(file, text).data) for folder in folders)


def _places(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if key in ("data", "path") and isinstance(item, str) and "\0" not in item:
            yield item
        yield from _places(item)
