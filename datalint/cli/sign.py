"""`datalint sign`"""

import argparse
import sys
from pathlib import Path

from datalint.cli.options import add_data_options, request_of
from datalint.cli.terminal import progress, show
from datalint.engine.run import Run
from datalint.reporters.escaping import inert_lines
from datalint.spec.loading import load
from datalint.spec.signoffs import sign


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument("--owner", required=True, metavar="NAME", help="who confirmed their columns")
    add_data_options(parser)


def execute(args: argparse.Namespace) -> int:
    progress(args.spec.as_posix())
    run = Run(load(args.spec), request_of(args))
    lines = sign(run.timeline, args.owner, run.dataset.table.fields if run.dataset else None)
    show(inert_lines(lines), sys.stdout)
    return 0
