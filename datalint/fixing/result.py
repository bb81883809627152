"""What `fix` produces: the fixed tables, their spec, and an account of what was done."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from datalint import prose
from datalint.analysis.arrays import Ints
from datalint.engine.run import Run
from datalint.findings import Report
from datalint.fixing.respecifying import Keys


class Change(NamedTuple):
    """What was done, and the rule whose finding asked for it; or `split`, for a plan that was carried out."""

    rule: str
    words: str

    def __str__(self) -> str:
        return f"[{self.rule}] {self.words}"


class Part(NamedTuple):
    """One table of the fixed dataset, and the ROW that each of its rows had in the given one."""

    frame: pl.DataFrame
    rows: Ints


class Rechecked(NamedTuple):
    """The fixed dataset as `check` read it: its run, the rows of its `Dataset.frame`, and the given ROW of each."""

    run: Run
    rows: pl.DataFrame
    given_rows: Ints


class Repair(NamedTuple):
    """A fixed dataset. `report` is that of checking it."""

    parts: dict[str, Part]
    history: Part | None
    """Rows in no set, which windows over the table's own rows read."""
    spec: Keys
    features: tuple[str, ...]
    changes: tuple[Change, ...] = ()
    rewritten: frozenset[str] = frozenset()
    """The columns whose cells are no longer the given ones."""
    verified: frozenset[str] = frozenset()
    """The rebuilt aggregates that `check` need not recompute."""
    outdated: frozenset[str] = frozenset()
    """The columns that were rebuilt over rows which have since left the table."""
    obstacles: tuple[Change, ...] = ()
    """Why findings that have a fix are still there."""
    was_planned: bool = False
    """Whether the given rows were in no sets, so that no `preprocessing` step can have been fitted on one yet."""
    report: Report = Report()
    rechecked: Rechecked | None = None
    given_rows: int = 0


def summary(done: Repair) -> Iterator[str]:
    """Lines that give each change, each finding that is left, and the size of the result."""
    report = done.report
    lines = [f"fixed{change}" for change in done.changes] or ["nothing was changed"]
    for finding in (*report.errors, *report.warnings):
        lines += [f"{finding.severity}[{finding.rule}] not fixed: {finding.message}"]
        lines += [f"  {one.words}" for one in done.obstacles if one.rule == finding.rule]
        lines += [f"  help: {finding.help}"]
    sets = [f"{name}: {prose.counted(len(part.rows), 'row')}" for name, part in done.parts.items()]
    left = done.given_rows - sum(len(part.rows) for part in done.parts.values())
    sets += [f"in no set: {prose.counted(left, 'row')}"] * bool(left)
    lines += ["; ".join([*sets, report.checked[0].trust])]
    return map(prose.printable, lines)
