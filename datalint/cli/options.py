"""The options that say how a spec's data is read, and those with which `scan` and `init` describe a table."""

import argparse

from datalint.cli.output import rules_named
from datalint.spec.options import READING, flag
from datalint.spec.request import Request


def add_engine_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--engine", choices=["polars", "spark"], help="what reads the rows (default: polars)")


def add_data_root_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-root", metavar="FOLDER", help="the folder or URL that data paths are relative to")


def add_data_options(parser: argparse.ArgumentParser, *, optional: bool = True) -> None:
    if optional:
        parser.add_argument("--no-data", action="store_true", help="use the declarations alone")
    add_data_root_option(parser)
    add_engine_option(parser)


def request_of(args: argparse.Namespace) -> Request:
    """What the options ask for, of those that a command has."""
    given = vars(args)
    return Request(
        read_data=not given.get("no_data"),
        data_root=given.get("data_root"),
        engine=given.get("engine"),
        show_values=given.get("show_values", False),
        heuristics=not given.get("no_screens"),
        select=rules_named(given.get("select", [])),
        ignore=rules_named(given.get("ignore", [])),
        require=rules_named(given.get("require", [])),
    )


def add_table_options(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("data", nargs=None if required else "?", metavar="DATA", help="the table, or its training set")
    parser.add_argument("held_out", nargs="*", metavar="HELD_OUT", help="held-out sets, in order")
    parser.add_argument("--label", required=required, metavar="COL", help="the column that the model predicts")
    parser.add_argument("--time", metavar="COL", help="the column that holds each row's moment of prediction")
    parser.add_argument(
        "--entity", action="append", default=[], metavar="COL", help="an entity's key; commas join a composite key"
    )
    parser.add_argument("--split-column", metavar="COL", help="the column that says train, validation or test")
    parser.add_argument("--maturation", metavar="DURATION", help="how long labels take to be final, such as 30d")
    exports = parser.add_argument_group("earlier exports")
    exports.add_argument("--snapshot", action="append", metavar="PATH", help="an earlier export of the same table")
    exports.add_argument("--taken-at", action="append", metavar="TIME", help="when each --snapshot was exported")
    exports.add_argument("--served", metavar="PATH", help="the features as they were logged at prediction time")
    exports.add_argument(
        "--key", metavar="COLS", help="the columns that name a row (default: the entities and the time)"
    )
    reading = parser.add_argument_group("reading options")
    for name, purpose in READING.items():
        reading.add_argument(flag(name), help=purpose)
    reading.add_argument(
        "--null-value", action="append", metavar="TEXT", help="a cell that means null, in place of the usual spellings"
    )
