"""For `probe` and `errors`: an `--output` that ends in .html gets a page."""

import argparse

from datalint.cli.destinations import Destination


def add_page_output(parser: argparse.ArgumentParser) -> None:
    """Call it after the output options are added."""
    settle_formats = parser.get_default("settle")

    def settle(args: argparse.Namespace) -> None:
        settle_formats(args)
        if args.output and args.output.suffix.lower() in (".html", ".htm") and args.format != "html":
            files = [one for one in args.destinations if one.path != args.output]
            args.destinations = [*files, Destination("html", args.output), Destination(args.format, None)]

    parser.set_defaults(settle=settle)
    parser.epilog = (
        "An --output that ends in .html gets a page with plots, and the report still goes to standard output."
    )
