"""Which format goes where, and a run's first step: to refuse outputs that are inputs, and to clear earlier results.

Since that comes first, no way of failing can leave an old verdict, not even being killed for want of memory.
"""

import argparse
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from datalint import prose, reporters
from datalint.files import is_stream, same_file, write_whole
from datalint.findings import CannotCheck, Problem, Report

if TYPE_CHECKING:
    from datalint.engine.inputs import Inputs

_UNFINISHED = "this run did not finish, so there is no result"
_WRONG_CALL = "the command line is wrong, so there is no result"
_REPORT = re.compile(
    r'^(?:  "(?:findings|changes|metrics|runs)": |    "check_name": |<!doctype html>|<testsuites name="datalint"'
    r"|::\w+ .*title=datalint|Checked .+: |Probed |From `.+` to `|## Leakage review|Errors of )|\A\[\]\n\Z",
    re.MULTILINE,
)
"""A line that a report in one of the formats has, and no spec or table."""
_REPORT_CHARACTERS = 2**22
"""Hundreds of findings may come before that line."""
_EXPORT = "export"
"""Stands for the format of `errors --export`."""


class Destination(NamedTuple):
    format: str
    path: Path | None
    """None is standard output."""


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """`--format` and `--output`. Once parsed, `args.destinations` holds them all, and `args.format` the main one."""
    choices = prose.listed(formats, len(formats), "or")

    def destination(typed: str) -> Destination:
        name, equals, file = typed.partition("=")
        if name not in formats:
            raise argparse.ArgumentTypeError(f"there is no format {name!r}; choose {choices}")
        if equals and not file:
            raise argparse.ArgumentTypeError(f"name a file after {typed}")
        return Destination(name, Path(file) if file else None)

    def resolve(args: argparse.Namespace) -> None:
        bare = list(dict.fromkeys(one.format for one in args.destinations if one.path is None)) or [formats[0]]
        if len(bare) > 1 and (args.output or set(bare) != {"text", "github"}):
            parser.error(f"{prose.listed(bare)} would be mixed together; write --format {bare[-1]}=FILE")
        args.format = bare[0]
        args.destinations = [
            *(one for one in args.destinations if one.path),
            *(Destination(f, args.output) for f in bare),
        ]
        files = filter(None, (*(one.path for one in args.destinations), getattr(args, "export", None)))
        if any(one == other if is_stream(one) else same_file(one, other) for one, other in combinations(files, 2)):
            parser.error("two outputs would be written to one file")

    parser.add_argument(
        "--format",
        dest="destinations",
        action="append",
        default=[],
        type=destination,
        metavar="FORMAT[=FILE]",
        help=f"{choices} (default: {formats[0]}); repeat it with =FILE for several",
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help="write to this file in place of standard output")
    parser.set_defaults(resolve=resolve, formats=formats)


def add_page_output(parser: argparse.ArgumentParser) -> None:
    """For `probe` and `errors`: an `--output` that ends in .html gets a page. Call it after `add_output_options`."""
    resolve_formats = parser.get_default("resolve")

    def resolve(args: argparse.Namespace) -> None:
        resolve_formats(args)
        if is_page(args.output) and args.format != "html":
            files = [one for one in args.destinations if one.path != args.output]
            args.destinations = [*files, Destination("html", args.output), Destination(args.format, None)]

    parser.set_defaults(resolve=resolve)
    parser.epilog = (
        "An --output that ends in .html gets a page with plots, and the report still goes to standard output."
    )


def is_page(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".html", ".htm")


def claim(args: argparse.Namespace) -> None:
    """A destination that is refused leaves `args.destinations`; the others are still cleared."""
    options = vars(args)
    export = [Destination(_EXPORT, args.export)] if options.get("export") else []
    if not (outputs := [one for one in (*args.destinations, *export) if one.path and not is_stream(one.path)]):
        return
    named = [] if options.get("changed") else [options.get("spec"), options.get("new"), *options.get("paths", ())]
    paths = [options.get(name) for name in ("data", "predictions_file", "served")]
    paths += (*options.get("held_out", ()), *(options.get("apply") or ()), *(options.get("snapshot") or ()))
    inputs = _inputs(filter(None, named), filter(None, paths), args)
    problems: list[Problem] = []
    for destination in outputs:
        try:
            _claim(destination, inputs, args, _UNFINISHED)
        except CannotCheck as error:
            problems += error.problems
            args.destinations = [one for one in args.destinations if one != destination]
    if problems:
        raise CannotCheck(*problems)


def claim_after_wrong_call(command: str, words: Sequence[str], formats: Sequence[str]) -> None:
    """The output options are picked from words that do not parse, and any other word may name an input."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--format", nargs="?", const="", action="append", default=[])
    for option in ("--output", "--export", "--compare"):
        parser.add_argument(option, nargs="?", type=Path)
    for option in ("--data-root", "--data-format"):
        parser.add_argument(option, nargs="?")
    # An abbreviation that fits two of these is an error here too.
    known = [word for word in words if not "--data-".startswith(word.partition("=")[0]) or word == "--"]
    args, rest = parser.parse_known_args(known, argparse.Namespace(command=command))
    rest = [word.partition("=")[2] if word.startswith("--") else word for word in rest]
    has_input = command == "check" or any(re.search(r"[./*]", word) or os.path.lexists(word) for word in rest)
    typed = [(name, file) for name, _, file in (one.partition("=") for one in args.format)]
    bare = next((name for name, file in typed if not file), formats[0])
    outputs = [Destination(name, Path(file)) for name, file in typed if file]
    outputs.append(Destination("html" if "html" in formats and is_page(args.output) else bare, args.output))
    outputs = [one if one.format in formats else one._replace(format="text") for one in outputs]
    outputs += [Destination(_EXPORT, args.export)] * (command == "errors")
    is_search = command == "check" and any("--changed".startswith(word) for word in words if word[2:])
    specs = [*map(Path, filter(None, rest)), *[Path()] * is_search]
    inputs = _inputs(specs, rest if command in ("scan", "errors") else (), args)
    for destination in outputs:
        # An output option whose own file was forgotten may have taken the input.
        if has_input or _holds_report(destination.path):
            with suppress(CannotCheck):
                _claim(destination, inputs, args, _WRONG_CALL)


def _holds_report(path: Path | None) -> bool:
    with suppress(OSError, ValueError):
        if path and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as text:
                return bool(_REPORT.search(text.read(_REPORT_CHARACTERS)))
    return False


def is_baseline(destination: Destination, args: argparse.Namespace) -> bool:
    """Whether this is the file of `probe --compare`, which only a whole new result may replace."""
    return bool(destination.path and getattr(args, "compare", None) and same_file(destination.path, args.compare))


def stopped(report: Report, format: str, command: str) -> str:
    """A report of problems alone, in any command's format."""
    if format == "html":
        from datalint.reporters.html.parts import stopped_page

        return stopped_page(report.problems, kind=command.capitalize())
    if format == "markdown":
        from datalint.reporters.markdown import text

        return "".join(["**datalint has no result.**\n\n", *(f"- {text(str(one))}\n" for one in report.problems)])
    if format == "text":
        from datalint.reporters.text import render_problems

        return render_problems(report)
    return reporters.render(report, format)


def _claim(destination: Destination, inputs: "Inputs", args: argparse.Namespace, reason: str) -> None:
    from datalint.engine.inputs import not_overwritten

    format, path = destination
    if path is None or is_stream(path):
        return
    if format == _EXPORT:
        from datalint.error_analysis.result import is_export

        inputs.refuse(path, tables=not is_export(path))
    else:
        inputs.refuse(path)
    if is_baseline(destination, args):
        if format != "json":
            raise not_overwritten(path)
    elif os.path.isfile(path):  # noqa: PTH113 (Path raises on a name too long for a file)
        # Written over and not removed, so that it keeps its permissions.
        write_whole(
            path, "" if format == _EXPORT else stopped(Report(problems=(Problem(reason),)), format, args.command)
        )


def _inputs(named: Iterable[Path], paths: Iterable[Path | str], args: argparse.Namespace) -> "Inputs":
    from datalint.engine.discovery import search
    from datalint.engine.inputs import Inputs

    typed = list(map(str, paths))

    def specs() -> Iterator[Path]:
        """Searched for only if there is a file to protect. With no spec, or a mistyped one, all nearby count."""
        existing = [path for path in named if os.path.lexists(path)]
        for path in existing or ([] if args.command == "scan" else [Path()]):
            yield from search(path, hidden=False).specs if path.is_dir() else [path]

    return Inputs(specs(), typed, getattr(args, "data_root", None), getattr(args, "data_format", None))
