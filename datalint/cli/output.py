"""What commands share at their end: the report options, the writing of a report, and the exit status."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from datalint import reporters, rulebook
from datalint.cli.destinations import add_output_options, is_baseline, stopped
from datalint.cli.terminal import show, wants_colour
from datalint.files import write_whole
from datalint.findings import CannotCheck, Problem, Report, problems_of
from datalint.reporters import text
from datalint.reporters.wording import unmet


def add_report_options(parser: argparse.ArgumentParser) -> None:
    """`args.render(report, format, colour)` spells the report. A command may set its own."""
    add_output_options(parser, reporters.FORMATS)
    parser.set_defaults(render=reporters.render)
    parser.add_argument(
        "--fail-on",
        choices=["error", "warning", "never"],
        default="error",
        help="the least severity that gives exit status 1 (default: error)",
    )
    for option, purpose in (
        ("--select", "run only these rules"),
        ("--ignore", "leave these rules out"),
        ("--require", "fail if one of these rules is skipped"),
    ):
        parser.add_argument(option, action="append", default=[], metavar="RULES", help=f"{purpose} (comma-separated)")
    parser.add_argument("--show-values", action="store_true", help="show the cells of example rows")
    parser.add_argument("--show-levels", action="store_true", help="list how far each feature is verified")


def rules_named(values: list[str]) -> frozenset[str]:
    return rulebook.known(name for value in values for name in value.replace(",", " ").split())


def deliver(args: argparse.Namespace, render: Callable[[str, bool], str]) -> None:
    """Write `render(format, colour)` to each destination."""
    destinations, args.destinations = args.destinations, []  # a failure from here on must not be delivered again
    problems: list[Problem] = []
    # Files come first in the list, so a closed pipe does not cost them.
    for format, path in destinations:
        try:
            if path is None:
                show(render(format, wants_colour(sys.stdout)), sys.stdout)
            else:
                write_whole(path, render(format, False))
        except CannotCheck as error:
            problems += error.problems
    if problems:
        raise CannotCheck(*problems)


def finish(report: Report, args: argparse.Namespace) -> int:
    """Write the report as the options ask, and return the exit status."""
    if report.checked:
        report = replace(report, problems=(*report.problems, *unmet(report, rules_named(args.require), args.command)))
    elif report.problems:
        return _stop(report, args)
    levels = text.render_levels(report) if args.show_levels else ""
    _publish(report, args, lambda format, colour: args.render(report, format, colour) + levels * (format == "text"))
    return _exit_status(report, args.fail_on)


def _publish(report: Report, args: argparse.Namespace, render: Callable[[str, bool], str]) -> None:
    _show_problems(report)
    if report.problems:
        args.destinations = [one for one in args.destinations if not is_baseline(one, args)]
    if any(format == "github" for format, _ in args.destinations):
        _add_step_summary(report)
    deliver(args, render)


def _exit_status(report: Report, fail_on: str) -> int:
    if report.problems:
        return 2
    return int(fail_on != "never" and bool(report.errors or (fail_on == "warning" and report.warnings)))


def show_failure(error: Exception, args: argparse.Namespace) -> int:
    return _stop(Report(problems=problems_of(error), sources=getattr(error, "sources", {})), args)


def _stop(report: Report, args: argparse.Namespace) -> int:
    """Say why nothing was checked, in the report files too. Standard output gets only what a CI system reads there."""
    args.destinations = [
        one for one in getattr(args, "destinations", ()) if one.path or ("fail_on" in args and one.format != "text")
    ]
    try:
        _publish(report, args, lambda format, _: stopped(report, format, args.command))
    except CannotCheck as unwritten:
        _show_problems(Report(problems=unwritten.problems))
    return 2


def _show_problems(report: Report) -> None:
    show(text.render_problems(report, colour=wants_colour(sys.stderr)), sys.stderr)


def _add_step_summary(report: Report) -> None:
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        from datalint.reporters.github import step_summary

        try:
            with Path(file).open("a", encoding="utf-8") as stream:
                stream.write(step_summary(report))
        except OSError as error:
            show(f"warning: cannot write the step summary: {error.strerror}\n", sys.stderr)
