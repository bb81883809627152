"""`datalint init`"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from datalint.cli.options import add_table_options
from datalint.cli.terminal import progress, show
from datalint.drafting.draft import Draft, relocate
from datalint.drafting.events.sources import SourceOptions
from datalint.drafting.layout import render, summary
from datalint.drafting.survey import survey
from datalint.files import refuse_taken, write_new
from datalint.findings import CannotCheck
from datalint.reporters.escaping import inert_lines
from datalint.spec.loading import BadSpec, load_options, without_lines
from datalint.spec.options import spec_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser, required=False)
    parser.add_argument("--output", type=Path, metavar="FILE", help="a new file for the draft (default: print it)")
    parser.add_argument("--from-dbt", type=Path, metavar="MANIFEST", help="dbt's target/manifest.json")
    parser.add_argument("--model", metavar="NAME", help="the dbt model that the table is")
    events = parser.add_argument_group("event tables", "Each --source-* option is about the --source before it.")
    events.add_argument(
        "--source",
        action="append",
        default=[],
        type=SourceOptions,
        metavar="FILE",
        help="events to search for the aggregates that the columns hold; repeat it for more tables",
    )
    for option, metavar, purpose in (
        ("time", "COL", "the column that says when each event happened"),
        ("available-at", "COL", "the column that says when each event arrived"),
        ("delay", "DURATION", "how long an event takes to become available"),
        ("key", "COL[=SOURCE_COL]", "a key to aggregate by, in place of the entities'; commas join a composite key"),
    ):
        events.add_argument(f"--source-{option}", action=_AboutSource, metavar=metavar, help=purpose)


class _AboutSource(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, option: str | None = None
    ) -> None:
        if not args.source:
            raise argparse.ArgumentError(self, "put it after the --source that it is about")
        source, name = args.source[-1], self.dest.removeprefix("source_")
        if name == "key":
            source.keys.append(value)
        elif getattr(source, name) is not None:
            raise argparse.ArgumentError(self, "it was given twice for one --source; put it after each")
        else:
            setattr(source, name, value)


def execute(args: argparse.Namespace) -> int:
    if args.output:
        refuse_taken(args.output)
    # A mistake in dbt's meta.datalint has nothing but the draft's lines to show it by.
    with without_lines(unless=(BadSpec,)):
        draft = _begun(args)
        progress("drafting")
        survey(draft, args.source)
    relocate(draft, args.output.parent if args.output else Path())
    show(inert_lines(f"warning: {warning}" for warning in draft.warnings), sys.stderr)
    if args.output:
        write_new(args.output, render(draft))
        show(inert_lines(summary(draft, args.output.as_posix())), sys.stdout)
    else:
        show(render(draft), sys.stdout)
    return 0


def _begun(args: argparse.Namespace) -> Draft:
    if (args.from_dbt is None) != (args.model is None):
        raise CannotCheck("--from-dbt and --model go together")
    if args.from_dbt:
        if find_spec("sqlglot") is None:
            raise CannotCheck("--from-dbt reads SQL with sqlglot, which is not installed: pip install sqlglot")
        from datalint.drafting.dbt.model import draft_model

        return draft_model(args.from_dbt, args.model, spec_of(vars(args)))
    if args.data is None or args.label is None:
        raise CannotCheck("give DATA and --label, or --from-dbt MANIFEST and --model")
    load_options(options := spec_of(vars(args)), args.data)
    return Draft(options)
