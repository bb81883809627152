"""The one place that decides what is reported: precedence between rules, then severities, then waivers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from datalint import rulebook
from datalint.findings import SEVERITIES, Finding, Skip
from datalint.rulebook import Rule
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


class Resolver:
    """Takes each rule's outcomes in the order in which rules run."""

    def __init__(self, spec: Spec, request: Request) -> None:
        self.spec, self.request = spec, request
        self.findings: list[Finding] = []
        self.skipped: list[Skip] = []
        self.ran: set[str] = set()

    def why_off(self, rule: Rule) -> str | None:
        setting = self.spec.model.rules.get(rule.name)
        if rule.name in self.request.ignore or (self.request.select and rule.name not in self.request.select):
            return "left out of this run"
        return "switched off in the spec" if setting and setting.severity == "off" else None

    def hiding(self, rule: Rule) -> list[Finding]:
        """The findings so far that take precedence over this rule's."""
        return [found for found in self.findings if found.rule in rule.hidden_by and found.severity != "info"]

    def suspects(self, rule: Rule, features: Sequence[str], *, screen: bool) -> tuple[str, ...]:
        """The features left for a rule. A screen gets none that is already blamed, unless it may turn its own rule's
        warning into a proof."""
        blaming = self.hiding(rule)
        if screen:
            blaming += (
                found
                for found in self.findings
                if rulebook.rules()[found.rule].blames
                and (found.severity == "error" or (found.severity == "warning" and found.rule != rule.name))
            )
        blamed = {name for found in blaming for name in found.columns}
        return tuple(name for name in features if name not in blamed) if blamed else tuple(features)

    def explained(self, rule: Rule) -> frozenset[str]:
        return frozenset(title for found in self.hiding(rule) for title in found.boundaries)

    def add(self, rule: Rule, outcomes: Iterable[Finding | Skip]) -> None:
        self.ran.add(rule.name)
        earlier = [found for found in self.findings if found.rule == rule.name and found.columns]
        explained = self.explained(rule)
        for outcome in outcomes:
            if isinstance(outcome, Skip):
                self.skipped.append(outcome)
            elif not (outcome.boundaries and explained.issuperset(outcome.boundaries)):
                self._keep(outcome, [found for found in earlier if found.columns == outcome.columns])

    def _keep(self, finding: Finding, same_fault: list[Finding]) -> None:
        """Where the declarations and the rows show one fault, the more severe account stands."""
        if all(SEVERITIES.index(finding.severity) < SEVERITIES.index(found.severity) for found in same_fault):
            self.findings = (
                [found for found in self.findings if found not in same_fault] if same_fault else self.findings
            )
            self.findings.append(finding)

    def graded(self, finding: Finding) -> Finding:
        """With the spec's severity for its rule. What is only `info` is no fault, and stays so."""
        setting = self.spec.model.rules.get(finding.rule)
        if setting is None or setting.severity is None or setting.severity == "off" or finding.severity == "info":
            return finding
        return replace(finding, severity=setting.severity)
