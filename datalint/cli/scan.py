"""`datalint scan`"""

import argparse
from collections.abc import Iterator

from datalint import reporters
from datalint.cli import output
from datalint.cli.options import add_engine_option, add_table_options, request_of
from datalint.cli.terminal import progress
from datalint.credentials import without_credentials
from datalint.engine.linting import scan
from datalint.findings import Report
from datalint.reporters.escaping import command_line
from datalint.spec.options import flag, spec_of

WHAT_A_SPLIT_ADDS = (
    "Give a held-out file or --split-column to also find duplicates and entities in two sets, and encodings,\n"
    "imputed values and scales that were fitted on held-out rows.\n"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add_engine_option(parser)
    output.add_report_options(parser)


def execute(args: argparse.Namespace) -> int:
    request = request_of(args)
    name = without_credentials(args.data)
    progress(name)
    report = scan(spec_of(vars(args)), name, request)

    def render(report: Report, format: str, colour: bool) -> str:
        return reporters.render(report, format, colour) + (_next_steps(args) if format == "text" else "")

    args.render = render
    return output.finish(report, args)


def _next_steps(args: argparse.Namespace) -> str:
    command = command_line("datalint", "init", "--output", "datalint.yaml", *_table_arguments(args))
    return (
        f"\n{'' if args.held_out or args.split_column else WHAT_A_SPLIT_ADDS}"
        "A late column that looks ordinary shows in no table. To say when each is known, and to ignore a column or\n"
        f"waive a finding, draft a spec:\n\n  {command}\n"
    )


def _table_arguments(args: argparse.Namespace) -> Iterator[str]:
    """Those that describe the table, which `init` takes too."""
    parser = argparse.ArgumentParser()
    add_table_options(parser, required=False)
    paths = map(without_credentials, (args.data, *args.held_out))
    yield from (f"./{path}" if path.startswith("-") else path for path in paths)
    for name in vars(parser.parse_args([])):
        given, option = getattr(args, name), flag(name)
        if name not in ("data", "held_out") and given is not None:
            for value in given if isinstance(given, list) else [given]:
                value = without_credentials(value) if name in ("snapshot", "served") else value
                yield from [f"{option}={value}"] if value.startswith("-") else [option, value]
