"""The leakage checklist, and the verdict that a review opens with.

An item passes only if every rule behind it ran in full and found nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from datalint import prose, rulebook
from datalint.findings import Finding, Report
from datalint.reporters.html.parts import Tone
from datalint.review.meeting.questions import Status
from datalint.rulebook import Topic

if TYPE_CHECKING:
    from datalint.probing.result import Probed

Outcome = Literal["failed", "in doubt", "accepted", "not checked", "passed"]
ITEMS: Mapping[Topic, str] = {
    "preprocessing": "Preprocessing is fitted after the split",
    "duplicates": "No duplicates across the split",
    "entities": "Entities are split as production meets them",
    "features": "No feature is written after the prediction",
    "windows": "No window covers the present or future",
    "statistics": "No statistic of the label uses all rows",
    "order": "Sets are in time order, with a gap for maturation",
}
"""Each rule's file names the one that it helps decide."""
_ABOUT_COLUMNS: set[Topic] = {"preprocessing", "features", "windows", "statistics"}
"""These cannot pass while nobody has said when or how some feature is made."""
TONES: Mapping[Status | Outcome, Tone] = {
    "late": "bad",
    "leaks": "bad",
    "failed": "bad",
    "availability unknown": "doubt",
    "in doubt": "doubt",
    "not checked": "muted",
    "accepted": "plain",
    "in time": "good",
    "passed": "good",
}


class Item(NamedTuple):
    claim: str
    outcome: Outcome
    detail: str = ""


def checklist(report: Report, found: Sequence[Finding], unknown: int, shown: Collection[str]) -> list[Item]:
    """`found` is what the rules found before severities and waivers. Details name only the columns in `shown`."""
    return [_item(topic, report, found, unknown, shown) for topic in ITEMS]


def _without_columns(finding: Finding) -> str:
    return finding.rule if finding.columns else finding.message


def _item(topic: Topic, report: Report, found: Sequence[Finding], unknown: int, shown: Collection[str]) -> Item:
    claim, rules = ITEMS[topic], {rule.name for rule in rulebook.rules().values() if rule.checklist == topic}
    graded: tuple[tuple[Outcome, list[Finding]], ...] = (
        ("failed", report.errors),
        ("in doubt", report.warnings),
        ("accepted", [finding for finding in found if finding.severity != "info"]),
    )
    for outcome, candidates in graded:
        if findings := [finding for finding in candidates if finding.rule in rules]:
            names = dict.fromkeys(name for finding in findings for name in finding.columns if name in shown)
            detail = prose.named(names, most=4) or _without_columns(findings[0])
            return Item(claim, outcome, detail + ": waived, or lowered to info" * (outcome == "accepted"))
    reasons = (
        [f"the availability of {prose.counted(unknown, 'feature')} is unknown"]
        if unknown and topic in _ABOUT_COLUMNS
        else []
    )
    reasons += dict.fromkeys(skip.reason for skip in report.skipped if skip.rule in rules)
    return Item(claim, "not checked", "; ".join(reasons)) if reasons else Item(claim, "passed")


class Verdict(NamedTuple):
    tone: Tone
    headline: str
    detail: str


def verdict(
    report: Report,
    probed: "Probed | None",
    items: Sequence[Item],
    *,
    unknown: int,
    still_open: int,
    owner: str | None,
) -> Verdict:
    """`unknown` counts features of unknown availability, and `still_open` the questions put to `owner` or to all."""
    outcomes = [item.outcome for item in items]
    tally = prose.listed(f"{outcomes.count(one)} {one}" for one in TONES if one in outcomes)
    asked = prose.counted(still_open, "question is", "questions are") if still_open else "No question is"
    whose = f" for {owner}" if owner else ""
    detail = f"{report.checked[0].trust}. Of {len(outcomes)} checks, {tally}. {asked} open{whose}."
    if probed:
        from datalint.probing.summary import scores_sentence

        detail += f" {scores_sentence(probed)}"
    return Verdict(*_headline(report, outcomes, unknown), detail)


def _headline(report: Report, outcomes: Sequence[Outcome], unknown: int) -> tuple[Tone, str]:
    if errors := len(report.errors):
        return "bad", f"Not ready to train on: {prose.counted(errors, 'error')} to fix"
    if unknown:
        return "doubt", f"No leak is proven, but the availability of {prose.counted(unknown, 'feature')} is unknown"
    if warnings := len(report.warnings):
        return "doubt", f"No leak is proven, but {prose.counted(warnings, 'warning needs', 'warnings need')} an answer"
    if "accepted" in outcomes:
        return "plain", "No leak was found but those already accepted"
    if "not checked" in outcomes:
        return "plain", "No leak was found in what could be checked"
    if trusted := sum(level == "declared" for level in report.checked[0].verification.values()):
        return "good", f"No leak was found, with {prose.counted(trusted, 'feature')} taken on trust"
    return "good", "No leak was found"
