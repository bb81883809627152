"""Which findings a spec has accepted."""

from dataclasses import replace
from datetime import date

from datalint import prose
from datalint.findings import Finding, Mark, is_at_least
from datalint.spec.models import Waiver
from datalint.spec.resolved import Spec


class Waivers:
    """A spec's waivers, each known by its index."""

    def __init__(self, spec: Spec, *, has_data: bool) -> None:
        self.spec, self.has_data = spec, has_data
        self.matched: set[int] = set()
        """Those that have met a finding, even if past their limits."""

    def apply(self, finding: Finding) -> Finding | None:
        """None once all of a finding's columns are waived; until then it stands for those that are left."""
        covers: dict[int, list[str]] = {index: [] for index in self.spec.waivers_on(finding.rule, None)}
        for name in finding.columns:
            # Without data a finding may name a pattern, and only the data can tell whether all its columns are waived.
            for index in self.spec.waivers_on(finding.rule, name, within=not self.has_data):
                covers.setdefault(index, []).append(name)
        lapses = {index: _lapse(self.spec.model.waivers[index], finding) for index in sorted(covers)}
        self.matched.update(covers)
        waived = {name for index, lapse in lapses.items() if not lapse for name in covers[index]}
        left = tuple(name for name in finding.columns if name not in waived)
        if not (left or all(lapses.values())):
            return None
        notes = []
        for index, lapse in lapses.items():
            key, words = lapse or ("column", f"waives only {prose.named(covers[index])}")
            if span := self.spec.locate("waivers", index, key):
                notes.append(Mark(span, words))
        return replace(finding, columns=left, marks=(*finding.marks, *notes)) if notes else finding


def _lapse(waiver: Waiver, finding: Finding) -> tuple[str, str] | None:
    """The key of the limit that a waiver has passed, and what to say of it."""
    if finding.is_binding:
        return "rule", "no waiver covers this, since nothing can be checked without the column"
    if waiver.until and waiver.until < date.today():
        return "until", "this waiver has expired"
    if waiver.severity and not is_at_least(waiver.severity, finding.severity):
        return "severity", "this waiver covers a warning, not an error"
    if waiver.max_rows is not None and (finding.rows or 0) > waiver.max_rows:
        return "max_rows", f"this waiver covers at most {prose.counted(waiver.max_rows, 'row')}"
    return None
