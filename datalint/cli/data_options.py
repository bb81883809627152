"""The options that say whether and how a spec's data is read."""

import argparse

from datalint.spec.request import Request


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-data", action="store_true", help="use the declarations alone")
    parser.add_argument("--data-root", metavar="FOLDER", help="the folder or URL that data paths are relative to")
    parser.add_argument("--engine", choices=["polars", "spark"], help="what reads the rows (default: polars)")


def data_request(args: argparse.Namespace) -> Request:
    return Request(read_data=not args.no_data, data_root=args.data_root, engine=args.engine)
