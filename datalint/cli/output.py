"""What commands share at their end: the output options, where text goes, and the exit status."""

import argparse
import os
import sys
from pathlib import Path
from typing import TextIO

from datalint import reporters, rulebook
from datalint.engine.linting import problems_of
from datalint.files import write_whole
from datalint.findings import Report
from datalint.reporters import text


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=reporters.FORMATS, default="text")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the report to this file")
    parser.add_argument("--fail-on", choices=["error", "warning", "never"], default="error")
    for option, purpose in (("--select", "run only these rules"), ("--ignore", "leave these rules out")):
        parser.add_argument(option, action="append", default=[], metavar="RULES", help=f"{purpose} (comma-separated)")
    parser.add_argument("--show-values", action="store_true", help="show the cells of example rows")


def rules_named(values: list[str]) -> frozenset[str]:
    return rulebook.known(name for value in values for name in value.replace(",", " ").split())


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def progress(step: str) -> None:
    """Say what is under way, on a terminal only."""


def finish(report: Report, args: argparse.Namespace) -> int:
    """Write the report as the options ask, and return the exit status."""
    sys.stderr.write(text.render_problems(report, colour=wants_colour(sys.stderr)))
    if args.output:
        write_whole(args.output, reporters.render(report, args.format))
    elif args.format == "text":
        sys.stdout.write(text.render(report, colour=wants_colour(sys.stdout)))
    else:
        sys.stdout.write(reporters.render(report, args.format))
    return exit_status(report, args.fail_on)


def exit_status(report: Report, fail_on: str) -> int:
    if report.problems:
        return 2
    return int(fail_on != "never" and bool(report.errors or (fail_on == "warning" and report.warnings)))


def show_failure(error: Exception) -> int:
    report = Report(problems=problems_of(error), sources=getattr(error, "sources", {}))
    sys.stderr.write(text.render_problems(report, colour=wants_colour(sys.stderr)))
    return 2
