"""`datalint fix`"""

import argparse
import sys
from pathlib import Path

from datalint import prose
from datalint.cli.options import add_data_root_option, request_of
from datalint.cli.terminal import progress, show
from datalint.engine.run import Run
from datalint.reporters.escaping import inert_lines
from datalint.spec.loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument(
        "--output", required=True, type=Path, metavar="FOLDER", help="a new or empty folder for the sets and their spec"
    )
    parser.add_argument("--warnings", action="store_true", help="fix warnings too, and not only errors")
    add_data_root_option(parser)


def execute(args: argparse.Namespace) -> int:
    spec, request = load(args.spec), request_of(args)
    progress(f"checking {spec.file}")
    from datalint.fixing import folder, result, rounds

    folder.refuse_output(args.output, spec, request)
    done = rounds.repair(Run(spec, request).run(), warnings=args.warnings, progress=progress)
    progress(f"writing {args.output.as_posix()}")
    files = folder.write(done, args.output, spec, request)
    lines = [*result.summary(done), f"wrote {prose.listed(files)} to {args.output.as_posix()}"]
    if not args.warnings and any(warning.fix for warning in done.report.warnings):
        lines.append("--warnings also acts on the warnings")
    show(inert_lines(lines), sys.stdout)
    return int(bool(done.report.errors))
