"""`datalint init`"""

import argparse
import shlex
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from datalint import prose
from datalint.cli.table_options import add_table_options, spec_from
from datalint.cli.terminal import progress, show
from datalint.drafting import places
from datalint.drafting.draft import Draft
from datalint.drafting.layout import render
from datalint.drafting.survey import survey
from datalint.findings import CannotCheck
from datalint.reporters.escaping import inert
from datalint.spec.loading import BadSpec


def configure(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser, required=False)
    parser.add_argument("--output", type=Path, metavar="FILE", help="a new file for the draft (default: print it)")
    parser.add_argument("--from-dbt", type=Path, metavar="MANIFEST", help="dbt's target/manifest.json")
    parser.add_argument("--model", metavar="NAME", help="the dbt model that the table is")


def execute(args: argparse.Namespace) -> int:
    if args.output:
        places.refuse_taken(args.output)
    try:
        draft = _begun(args)
        progress("drafting")
        survey(draft)
    except BadSpec:
        raise
    except CannotCheck as error:
        # The lines are those of a spec that the user has not seen.
        raise CannotCheck(*(problem.message for problem in error.problems)) from None
    show("".join(f"warning: {inert(warning)}\n" for warning in draft.warnings), sys.stderr)
    folder = args.output.parent if args.output else Path()
    draft.settings = places.with_paths(draft.settings, partial(places.seen_from, folder))
    if args.output:
        places.write_new(args.output, render(draft))
        show(_summary(draft, args.output), sys.stdout)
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

        return draft_model(args.from_dbt, args.model, spec_from(args))
    if args.data is None or args.label is None:
        raise CannotCheck("give DATA and --label, or --from-dbt MANIFEST and --model")
    return Draft(spec_from(args))


def _summary(draft: Draft, output: Path) -> str:
    suspects = [name for name, entry in draft.columns.items() if entry.evidence]
    lines = [f"wrote {output.as_posix()}: {prose.counted(len(draft.columns), 'column')}"]
    if suspects:
        lines.append(f"{prose.counted(len(suspects), 'suspect')}: {prose.named(suspects)}")
    if draft.guesses:
        lines.append(f"guessed, and left as comments for you to confirm: {prose.named(draft.guesses)}")
    lines.append(f"next: edit it, then run datalint review {shlex.quote(output.as_posix())} --output review.html")
    return "".join(f"{inert(line)}\n" for line in lines)
