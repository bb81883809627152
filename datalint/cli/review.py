"""`datalint review`"""

import argparse
from pathlib import Path

from datalint.cli import output
from datalint.cli.data_options import add_data_options, data_request
from datalint.engine.examination import Examination
from datalint.review import comment, page
from datalint.review.meeting import prepare
from datalint.spec.loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument("--owner", metavar="NAME", help="only this owner's columns")
    add_data_options(parser)
    output.add_output_options(parser, ["html", "markdown"])


def execute(args: argparse.Namespace) -> int:
    output.progress(args.spec.as_posix())
    meeting = prepare(Examination(load(args.spec), data_request(args)), args.owner)
    output.deliver(
        args, lambda format, _: (page if format == "html" else comment).render(meeting), meeting.report.sources
    )
    return 0
