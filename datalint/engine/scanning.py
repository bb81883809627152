"""The rules on a table that has no spec. Options make one, which the user never sees, so no message speaks of it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from datalint import prose
from datalint.engine.examination import Examination
from datalint.findings import CannotCheck, Report, Skip
from datalint.spec.loading import load_mapping
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

ABOUT_DECLARATIONS = frozenset({"unknown-availability", "stale-review", "unused-waiver"})
_OPTION_FOR_KEY = {"label": "--label", "prediction_point": "--time", "entities": "--entity", "split": "--split-column"}
_OPTION_FOR_REASON = {
    "no split is declared": "needs a held-out file or --split-column",
    "no prediction point is declared": "needs --time",
    "no entities are declared": "needs --entity",
    "the label has no `maturation`": "needs --maturation",
    "the label has no `observed_until`": "needs a spec",
}


def scan(mapping: dict[str, Any], name: str, request: Request) -> Report:
    """`name` stands where a report names the spec."""
    with without_lines():
        examination = Examination(
            load_mapping(mapping, name), request._replace(ignore=request.ignore | ABOUT_DECLARATIONS)
        )
        assert examination.dataset
        table = examination.dataset.table
        refuse_absent(examination.spec, table.fields, prose.listed(table.files, most=3))
        report = examination.run().report()
    return replace(
        report,
        findings=tuple(replace(finding, marks=(), line=None) for finding in report.findings),
        skipped=tuple(_reworded(skip) for skip in report.skipped if skip.rule not in ABOUT_DECLARATIONS),
        sources={},
    )


@contextmanager
def without_lines(*, unless: tuple[type[CannotCheck], ...] = ()) -> Iterator[None]:
    """Problems raised within lose their places in the spec."""
    try:
        yield
    except unless:
        raise
    except CannotCheck as error:
        raise CannotCheck(*(problem.message for problem in error.problems)) from None


def refuse_absent(spec: Spec, columns: Collection[str], where: str, *, from_options: bool = True) -> None:
    """Stop unless the label, time, keys and split are among `columns`."""
    problems = [
        (f"{_OPTION_FOR_KEY[str(key[0])]}: " if from_options else "")
        + f"there is no column `{name}` in {where}"
        + (prose.suggestion(name, columns) or f"; the columns are {prose.named(columns, most=12)}")
        for name, key in spec.structural.items()
        if name not in columns
    ]
    if problems:
        raise CannotCheck(*sorted(problems))


def _reworded(skip: Skip) -> Skip:
    reason = skip.reason
    for declaration, option in _OPTION_FOR_REASON.items():
        reason = reason.replace(declaration, option)
    return skip._replace(reason=reason)
