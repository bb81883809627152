"""`datalint code`"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from datalint.cli import output
from datalint.cli.terminal import progress
from datalint.code.linting import lint
from datalint.engine.registry import rules_with
from datalint.files import CODE_ENDINGS
from datalint.findings import CannotCheck


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="Python files, notebooks, or folders to search (default: .)"
    )
    output.add_report_options(parser)


def before_parsing(argv: Sequence[str], _: argparse.ArgumentParser) -> list[str]:
    """pre-commit puts file names after the options with no `--`, so `-old.py` would be read as an option."""
    return [
        f"./{word}" if word[:1] == "-" and word.endswith(CODE_ENDINGS) and os.path.lexists(word) else word
        for word in argv
    ]


def execute(args: argparse.Namespace) -> int:
    selected, ignored, required = map(output.rules_named, (args.select, args.ignore, args.require))
    # Reading the rule files would add a tenth to the run of a hook that finds nothing.
    left_out = _left_out(selected, ignored, required) if selected or ignored or required else frozenset()
    return output.finish(lint(args.paths or [Path()], left_out, progress), args)


def _left_out(selected: frozenset[str], ignored: frozenset[str], required: frozenset[str]) -> frozenset[str]:
    known = rules_with("code")
    rules = frozenset(known).intersection(selected or known) - ignored
    if unmet := sorted(required - rules):
        raise CannotCheck(*(f"{name} is required, but this run of `datalint code` leaves it out" for name in unmet))
    if not rules:
        raise CannotCheck(f"no rule is left to run; `datalint code` has {', '.join(known)}")
    return frozenset(known) - rules
