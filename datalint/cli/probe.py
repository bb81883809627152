"""`datalint probe`"""

import argparse
from pathlib import Path
from typing import cast

from datalint import reporters
from datalint.cli import output
from datalint.cli.data_options import add_data_options, request_of
from datalint.cli.destinations import Destination
from datalint.engine.examination import Examination
from datalint.findings import Report
from datalint.spec.loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument(
        "--compare", type=Path, metavar="FILE", help="an earlier run's JSON; a jump from it is a warning"
    )
    add_data_options(parser, optional=False)
    output.add_report_options(parser)
    parser.epilog = (
        "An --output that ends in .html gets a page with plots, and the report still goes to standard output."
    )


def add_page(args: argparse.Namespace) -> None:
    """An `--output` that ends in .html gets the page, and the main format goes to standard output."""
    if args.output and args.output.suffix.lower() in (".html", ".htm") and args.format != "html":
        files = [one for one in args.destinations if one.path != args.output]
        args.destinations = [*files, Destination("html", args.output), Destination(args.format, None)]


def execute(args: argparse.Namespace) -> int:
    request = request_of(args)
    spec = load(args.spec)
    output.progress(f"checking {spec.file}")
    from datalint.modelling.probe import page, summary
    from datalint.modelling.probe.analysis import probe
    from datalint.modelling.probe.earlier import Earlier
    from datalint.modelling.probe.result import ProbeReport

    earlier = args.compare and Earlier.of(args.compare)
    report = probe(Examination(spec, request).run(), earlier=earlier, progress=output.progress)
    add_page(args)

    def render(report: Report, format: str, colour: bool) -> str:
        own = {"text": summary.render, "html": page.render}.get(format)
        return own(cast(ProbeReport, report)) if own else reporters.render(report, format, colour)

    return output.finish(report, args, render)
