"""`datalint errors`"""

import argparse
from pathlib import Path

from datalint.cli import output
from datalint.cli.destinations import add_output_options, add_page_output
from datalint.cli.options import add_data_options, request_of
from datalint.cli.terminal import progress
from datalint.findings import CannotCheck
from datalint.reporters.escaping import json_text
from datalint.spec.loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("spec", type=Path, metavar="SPEC")
    add(
        "--predictions",
        action="append",
        default=[],
        metavar="COL",
        help="a column of probabilities, classes or numbers, or one for each class (comma-separated); "
        "without predictions, the probe's model is fitted",
    )
    add("--predictions-file", metavar="FILE", help="a table that holds the predictions, joined by --key")
    add("--key", action="append", default=[], metavar="COL", help="what to join by (default: entity keys and time)")
    add("--set", metavar="NAME", help="the set to analyse (default: validation); the test set must be named")
    add("--threshold", type=float, metavar="P", help="the least score that predicts the positive class (default: 0.5)")
    add("--positive", metavar="CLASS", help="of two classes, the one that scores, precision and recall speak of")
    add("--show-values", action="store_true", help="show the cells of the worst rows, and export those of all")
    add("--export", type=Path, metavar="FILE", help="write each row's cohort and loss as CSV")
    add("--cohort", nargs=2, metavar=("ACTUAL", "PREDICTED"), help="export only this cell of the matrix")
    add_data_options(parser, optional=False)
    add_output_options(parser, ["text", "json", "html"])
    add_page_output(parser)


def execute(args: argparse.Namespace) -> int:
    if args.cohort and not args.export:
        raise CannotCheck("`--cohort` says what to export; add `--export FILE`")
    spec = load(args.spec)
    from datalint.error_analysis.analysis import analyse
    from datalint.error_analysis.cases import Asked

    request = request_of(args)
    asked = Asked(args.predictions, args.predictions_file, args.key, args.set, args.threshold, args.positive)
    report = analyse(spec, request, asked, progress)
    if args.export:
        report.export(args.export, args.cohort)
    formats = {"text": report.to_text, "json": lambda: json_text(report.to_dict()), "html": report.to_html}
    output.deliver(args, lambda format, _: formats[format]())
    return 0
