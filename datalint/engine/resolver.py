"""The one place that decides what is reported: severities, waivers, and which finding stands in for which."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from datalint import prose, rulebook
from datalint.findings import Finding, Mark, Skip, is_at_least
from datalint.rulebook import Rule
from datalint.spec.models import Waiver
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


class Resolver:
    """Takes each rule's outcomes in the order in which rules run.

    A finding stands in for a later one only while it is itself reported, was not lowered, is at least as severe, and
    names all of the other's columns.
    """

    def __init__(self, spec: Spec, request: Request) -> None:
        self.spec, self.request = spec, request
        self.waivers = Waivers(spec, has_data=request.has_rows(spec))
        self.findings: list[Finding] = []
        """As the rules gave them, before severities and waivers."""
        self.skipped: list[Skip] = []
        self.ran: set[str] = set()
        self.failed: set[str] = set()
        """The columns in which a leak is proven, whatever the spec makes of that."""
        self._standing: list[Finding] = []
        """The errors and warnings that may stand in for others, as they are reported."""

    def why_off(self, rule: Rule) -> str | None:
        setting = self.spec.model.rules.get(rule.name)
        if rule.name in self.request.ignore or (self.request.select and rule.name not in self.request.select):
            return "left out of this run"
        return "switched off in the spec" if setting and setting.severity == "off" else None

    def is_asked_for(self, rule: Rule) -> bool:
        """A rule that is off by default is otherwise not even listed as skipped."""
        setting = self.spec.model.rules.get(rule.name)
        return rule.on_by_default or rule.name in self.request.select | self.request.require or bool(setting)

    def hiding(self, rule: Rule, *, heuristic: bool = False) -> list[Finding]:
        """The findings that take precedence over this rule's. Any that blames a column does so over a heuristic."""
        rules = rulebook.rules()
        return [one for one in self._standing if one.rule in rule.hidden_by or (heuristic and rules[one.rule].blames)]

    def reported(self, rule: Rule) -> tuple[Finding, ...]:
        return tuple(one for one in self._standing if one.rule == rule.name)

    def suspects(self, rule: Rule, features: Sequence[str], *, heuristic: bool) -> tuple[str, ...]:
        """The features left for a rule. One with only a warning stays, since the rule may have a proof."""
        proven = _columns(one for one in self.hiding(rule, heuristic=heuristic) if one.severity == "error")
        return tuple(name for name in features if name not in proven) if proven else tuple(features)

    def add(self, rule: Rule, outcomes: Iterable[Finding | Skip], *, heuristic: bool = False) -> None:
        self.ran.add(rule.name)
        questioned = _columns(one for one in self.hiding(rule, heuristic=heuristic) if one.severity == "warning")
        # The declarations and the rows may show one fault, of which the more severe account stands.
        declared = {one.columns: one for one in self._standing if one.rule == rule.name and one.columns}
        may_yield = any(one.yields_to for one in self.findings)
        for outcome in outcomes:
            if isinstance(outcome, Skip):
                self.skipped.append(outcome)
                continue
            graded, same_fault = self.graded(outcome), declared.get(outcome.columns)
            if rule.blames and "error" in (outcome.severity, graded.severity):
                self.failed.update(outcome.columns)
            if graded.severity != "error" and outcome.columns and questioned.issuperset(outcome.columns):
                continue
            if same_fault and is_at_least(same_fault.severity, graded.severity):
                continue
            standing, is_lowered = self.waivers.apply(graded), not is_at_least(graded.severity, outcome.severity)
            if standing and standing.severity != "info" and not (is_lowered or outcome.yields_to):
                if same_fault or may_yield:
                    self.findings = [one for one in self.findings if not self._gives_way(one, standing, same_fault)]
                self._standing.append(standing)
            self.findings.append(outcome)
            may_yield = may_yield or bool(outcome.yields_to)

    def _gives_way(self, earlier: Finding, later: Finding, same_fault: Finding | None) -> bool:
        graded = self.graded(earlier)
        return graded == same_fault or (
            earlier.yields_to == later.rule
            and set(earlier.columns) <= set(later.columns)
            and is_at_least(later.severity, graded.severity)
        )

    def graded(self, finding: Finding) -> Finding:
        """With the spec's severity for its rule."""
        severity = self.spec.model.severity(finding.rule, finding.severity)
        return finding if finding.is_binding or severity == finding.severity else replace(finding, severity=severity)

    def resolved(self, further: Sequence[Finding] = ()) -> tuple[list[Finding], list[Finding]]:
        """The findings that are reported, and those that are waived."""
        judged = [(graded, self.waivers.apply(graded)) for graded in map(self.graded, [*self.findings, *further])]
        return [left for _, left in judged if left], [graded for graded, left in judged if not left]


def _columns(findings: Iterable[Finding]) -> set[str]:
    return {name for finding in findings for name in finding.columns}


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
