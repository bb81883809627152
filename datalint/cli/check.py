"""`datalint check`"""

import argparse
from pathlib import Path

from datalint.cli import output
from datalint.engine.linting import lint, lint_affected
from datalint.spec.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="specs, or folders to search (default: .)")
    parser.add_argument("--no-data", action="store_true", help="lint the declarations alone")
    parser.add_argument("--data-root", metavar="FOLDER", help="the folder or URL that data paths are relative to")
    parser.add_argument("--engine", choices=["polars", "spark"], help="what reads the rows (default: polars)")
    parser.add_argument(
        "--changed", action="store_true", help="PATHs are changed files: check the specs that are or use one of them"
    )
    output.add_report_options(parser)


def execute(args: argparse.Namespace) -> int:
    request = Request(
        read_data=not args.no_data,
        data_root=args.data_root,
        engine=args.engine,
        show_values=args.show_values,
        select=output.rules_named(args.select),
        ignore=output.rules_named(args.ignore),
    )
    if args.changed:
        return output.finish(lint_affected(args.paths, request, output.progress), args)
    return output.finish(lint(args.paths or [Path()], request, output.progress), args)
