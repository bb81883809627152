"""`datalint review`"""

import argparse
import sys
from pathlib import Path

from datalint.cli import output, replay
from datalint.cli.destinations import Destination, add_output_options
from datalint.cli.options import add_data_options, request_of
from datalint.cli.terminal import progress, show
from datalint.engine.run import Run
from datalint.findings import CannotCheck
from datalint.reporters.escaping import inert_lines
from datalint.review import answers, comment, page
from datalint.review.answers.file import read
from datalint.review.meeting import prepare
from datalint.spec.loading import load

before_parsing = replay.before_parsing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument("--owner", metavar="NAME", help="only this owner's columns")
    parser.add_argument("--probe", action="store_true", help="fit models, and show each leak's score inflation")
    parser.add_argument(
        "--apply",
        nargs="+",
        action="extend",
        type=Path,
        metavar="FILE",
        help="write answers that were downloaded from the page into the spec",
    )
    replay.add_pipeline_options(parser)
    add_data_options(parser)
    add_output_options(parser, ["html", "markdown"])


def execute(args: argparse.Namespace) -> int:
    if replay.is_asked_for(args) and (args.apply or args.no_data or args.engine == "spark"):
        raise CannotCheck("replaying a pipeline cannot go with --apply, --no-data or --engine spark")
    if args.apply:
        return _apply(args)
    if args.probe and args.no_data:
        raise CannotCheck("--probe fits models, so it cannot go with --no-data")
    if args.format == "html" and args.output is None and sys.stdout.isatty():
        raise CannotCheck("name a file for the page, such as --output review.html; or use --format markdown")
    progress(args.spec.as_posix())
    spec = load(args.spec)
    run = replay.replayed(spec, args).run if replay.is_asked_for(args) else Run(spec, request_of(args))
    meeting = prepare(run, args.owner, probing=args.probe, progress=progress)
    output.deliver(args, lambda format, _: (page if format == "html" else comment).render(meeting))
    return 0


def _apply(args: argparse.Namespace) -> int:
    if args.owner or args.probe or args.destinations != [Destination("html", None)]:
        raise CannotCheck(
            "--apply edits the spec and makes no page, so it takes no --owner, --probe, --format or --output"
        )
    progress(args.spec.as_posix())
    run = Run(load(args.spec), request_of(args))
    applied = answers.apply(run, {path.as_posix(): read(path, run) for path in args.apply})
    show(inert_lines(applied.lines), sys.stdout)
    return 0 if applied.is_complete else 1
