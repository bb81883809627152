"""`datalint check`"""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from datalint.cli import output
from datalint.cli.options import add_data_options, request_of
from datalint.cli.terminal import progress, show
from datalint.engine.discovery import Change
from datalint.engine.linting import PassedOver, lint, lint_affected
from datalint.findings import Report
from datalint.io.lakes import without_partition_values
from datalint.reporters.escaping import inert_lines
from datalint.reporters.wording import passed_over_lines
from datalint.spec.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="specs, or folders to search (default: .)")
    add_data_options(parser)
    parser.add_argument("--no-screens", action="store_true", help="hold the rows to the spec, but look for no more")
    parser.add_argument(
        "--changed", action="store_true", help="PATHs are changed files: check the specs that are or use one of them"
    )
    parser.add_argument(
        "--add-waivers", type=_reason, metavar="REASON", help="write waivers for today's findings into their specs"
    )
    output.add_report_options(parser)


def before_parsing(argv: Sequence[str], _: argparse.ArgumentParser) -> list[str]:
    """pre-commit puts file names after the options with no `--`, so `-notes.txt` would be read as an option."""
    words = list(argv)
    if "--changed" in words and "--" not in words:
        for index in range(len(words) - 1, words.index("--changed"), -1):
            if not os.path.lexists(words[index]):
                break
            if words[index].startswith("-"):
                words[index] = f"./{words[index]}"
    return words


def _reason(typed: str) -> str:
    if not typed.strip():
        raise argparse.ArgumentTypeError("a waiver needs a reason")
    return typed


def execute(args: argparse.Namespace) -> int:
    request = request_of(args)
    report, left_out = _lint(args, request)
    passed_over = {_title(path, request): why for path, why in left_out.items()}
    if args.add_waivers:
        from datalint.engine.adoption import add_waivers

        report, done = add_waivers(report, args.add_waivers, lambda: _lint(args, request)[0])
        if done:
            show(inert_lines(done), sys.stderr)
    report = replace(report, passed_over=passed_over)
    # Only the text of a run that has checked something names them to the person at the terminal.
    if passed_over and (("text", None) not in args.destinations or (report.problems and not report.checked)):
        show(inert_lines(f"note: {line}" for line in passed_over_lines(report).values()), sys.stderr)
    return output.finish(report, args)


def _title(path: Path, request: Request) -> str:
    return path.as_posix() if request.show_values else without_partition_values(path.as_posix())


def _lint(args: argparse.Namespace, request: Request) -> tuple[Report, PassedOver]:
    if args.changed:
        # Each of pre-commit's calls replaces a report's file, so the last one must stand for them all.
        change = Change(args.paths, whole=any(path for _, path in args.destinations))
        return lint_affected(change, request, progress)
    return lint(args.paths or [Path()], request, progress)
