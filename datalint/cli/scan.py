"""`datalint scan`"""

import argparse
import shlex
from collections.abc import Iterator
from dataclasses import replace

from datalint import prose, reporters
from datalint.cli import output
from datalint.cli.data_options import add_engine_option, request_of
from datalint.cli.table_options import add_table_options, spec_from
from datalint.credentials import without_credentials
from datalint.engine.examination import Examination
from datalint.findings import CannotCheck, Report
from datalint.reporters.escaping import inert
from datalint.spec.loading import load_mapping

ABOUT_DECLARATIONS = frozenset({"unknown-availability", "stale-review", "unused-waiver"})
OPTION_FOR = {
    "no split is declared": "needs a held-out file or --split-column",
    "no prediction point is declared": "needs --time",
    "no entities are declared": "needs --entity",
    "the label has no `maturation`": "needs --maturation",
    "the label has no `observed_until`": "needs a spec",
}
"""A skip's reason, as it is put to someone who wrote no spec."""
WHAT_A_SPLIT_ADDS = (
    "Give a held-out file or --split-column to also find duplicates and entities on both sides, and encodings,\n"
    "fillers and scales that were fitted on held-out rows.\n"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add_engine_option(parser)
    output.add_report_options(parser)


def execute(args: argparse.Namespace) -> int:
    request = request_of(args)
    request = request._replace(ignore=request.ignore | ABOUT_DECLARATIONS)
    if asked := sorted(ABOUT_DECLARATIONS & (request.select | output.rules_named(args.require))):
        raise CannotCheck(
            f"{prose.listed(asked)} {prose.agreeing(asked, 'needs', 'need')} a spec; use `datalint check`"
        )
    name = without_credentials(args.data)
    output.progress(name)
    try:
        examination = Examination(load_mapping(spec_from(args), name=name), request)
        _refuse_unknown_columns(examination)
        report = examination.run().report()
    except CannotCheck as error:
        # The lines are those of a spec that the user has not seen.
        raise CannotCheck(*(problem.message for problem in error.problems)) from None

    def render(report: Report, format: str, colour: bool) -> str:
        return reporters.render(report, format, colour) + (_next_steps(args) if format == "text" else "")

    return output.finish(_without_the_spec(report), args, render)


def _refuse_unknown_columns(examination: Examination) -> None:
    assert examination.dataset
    table, options = examination.dataset.table, {"label": "--label", "prediction_point": "--time"}
    options |= {"entities": "--entity", "split": "--split-column"}
    problems = [
        f"{options[str(key[0])]}: there is no column `{name}` in {prose.listed(table.files, most=3)}"
        + (prose.suggestion(name, table.fields) or f"; the columns are {prose.named(table.fields, most=12)}")
        for name, key in examination.spec.structural.items()
        if name not in table
    ]
    if problems:
        raise CannotCheck(*sorted(problems))


def _without_the_spec(report: Report) -> Report:
    def reworded(reason: str) -> str:
        for declaration, option in OPTION_FOR.items():
            reason = reason.replace(declaration, option)
        return reason

    return replace(
        report,
        findings=tuple(replace(finding, marks=(), line=None) for finding in report.findings),
        skipped=tuple(
            s._replace(reason=reworded(s.reason)) for s in report.skipped if s.rule not in ABOUT_DECLARATIONS
        ),
        sources={},
    )


def _next_steps(args: argparse.Namespace) -> str:
    command = " ".join(map(_quoted, ["datalint", "init", "--output", "datalint.yaml", *_table_arguments(args)]))
    return (
        f"\n{'' if args.held_out or args.split_column else WHAT_A_SPLIT_ADDS}"
        "A late column that looks ordinary shows in no table. To say when each is known, and to ignore a column or\n"
        f"waive a finding, draft a spec:\n\n  {inert(command)}\n"
    )


def _table_arguments(args: argparse.Namespace) -> Iterator[str]:
    """Those that describe the table, which `init` takes too."""
    parser = argparse.ArgumentParser()
    add_table_options(parser, required=False)
    paths = map(without_credentials, (args.data, *args.held_out))
    yield from (f"./{path}" if path.startswith("-") else path for path in paths)
    for name in vars(parser.parse_args([])):
        given, option = getattr(args, name), f"--{name.replace('_', '-')}"
        if name not in ("data", "held_out") and given is not None:
            for value in given if isinstance(given, list) else [given]:
                yield from [f"{option}={value}"] if value.startswith("-") else [option, value]


def _quoted(word: str) -> str:
    """For a shell. What a terminal must not be sent, such as a tab, is spelled out in a form that the shell undoes."""
    if inert(word) == word:
        return shlex.quote(word)
    plain = (
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}"
        for byte in word.encode(errors="surrogateescape")
    )
    return f"$'{''.join(plain)}'"
