"""The rules on a table that has no spec, and whose label, time, keys and split are given as options."""

from collections.abc import Collection
from typing import Any

from datalint import prose
from datalint.engine.registry import ABOUT_SPEC
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Report
from datalint.spec.loading import load_options
from datalint.spec.options import option_for
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


def scan(options: dict[str, Any], name: str, request: Request) -> Report:
    """`name` stands where a report names the spec."""
    if asked := sorted(ABOUT_SPEC & (request.select | request.require)):
        raise CannotCheck(
            f"{prose.listed(asked)} {prose.agreeing(asked, 'needs', 'need')} a spec; use `datalint check`"
        )
    examination = Run(load_options(options, name), request)
    assert examination.dataset
    table = examination.dataset.table
    refuse_absent(examination.spec, table.fields, prose.listed(table.files, most=3))
    return examination.run().report()


def refuse_absent(spec: Spec, columns: Collection[str], where: str) -> None:
    """Stop unless the label, time, keys and split are among `columns`."""
    problems = [
        (f"{option_for(key[:1])}: " if spec.from_options else "")
        + f"there is no column `{name}` in {where}"
        + (prose.suggestion(name, columns) or f"; the columns are {prose.named(columns, most=12)}")
        for name, key in spec.structural.items()
        if name not in columns
    ]
    if problems:
        raise CannotCheck(*sorted(problems))
