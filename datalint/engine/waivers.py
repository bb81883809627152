"""Which findings a spec has accepted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from datalint import prose
from datalint.findings import Finding, Mark
from datalint.spec.columns import matches
from datalint.spec.models import Waiver
from datalint.spec.resolved import Spec


class Waived(NamedTuple):
    standing: list[Finding]
    accepted: list[Finding]
    matched: set[int]
    """The waivers, by place in the spec, that met a finding, even if past their limits."""


def apply_waivers(spec: Spec, findings: Iterable[Finding], *, has_data: bool = True) -> Waived:
    """A finding is accepted when all its columns are; until then it stands for those that are left."""
    result = Waived([], [], set())
    for finding in findings:
        left: Sequence[str] = finding.columns
        accepted, notes = False, []
        for index, waiver in enumerate(spec.model.waivers):
            covered = [name for name in finding.columns if _covers(waiver, name, has_data)]
            if waiver.rule != finding.rule or not (covered or waiver.column is None):
                continue
            result.matched.add(index)
            if lapse := _lapse(waiver, finding):
                notes.append(Mark(spec.locate("waivers", index, lapse[0]), lapse[1]))
                continue
            left = [name for name in left if name not in covered]
            accepted = accepted or not left
            notes.append(Mark(spec.locate("waivers", index, "column"), f"waives only {prose.named(covered)}"))
        if accepted:
            result.accepted.append(finding)
        else:
            result.standing.append(
                replace(finding, columns=tuple(left), marks=(*finding.marks, *notes)) if notes else finding
            )
    return result


def _covers(waiver: Waiver, name: str, has_data: bool) -> bool:
    """Without data a finding may name a pattern, and only the data can tell whether all its columns are waived."""
    return waiver.column is None or matches(waiver.column, name) or (not has_data and matches(name, waiver.column))


def _lapse(waiver: Waiver, finding: Finding) -> tuple[str, str] | None:
    """The limit that a waiver has passed, and what to say of it."""
    if waiver.until and waiver.until < date.today():
        return "until", "this waiver has expired"
    if waiver.max_rows is not None and (finding.rows or 0) > waiver.max_rows:
        return "max_rows", f"this waiver covers at most {prose.counted(waiver.max_rows, 'row')}"
    return None
