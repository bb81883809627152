"""The page of a GitHub Actions step, which holds the findings that ten annotations cannot."""

import re
from collections.abc import Iterator

from datalint.findings import Finding, Report
from datalint.prose import printable
from datalint.reporters import places, wording

MOST_BYTES = 900_000
"""GitHub drops a step's whole summary once it passes 1 MiB."""


def step_summary(report: Report) -> str:
    kept, size = [], 0
    for line in _lines(report):
        size += len(line.encode()) + 1
        if size > MOST_BYTES:
            kept += ["", "The rest does not fit on this page. `--format json` holds it all."]
            break
        kept.append(line)
    return "\n".join(kept) + "\n\n"


def _lines(report: Report) -> Iterator[str]:
    yield from ("## datalint", "", f"**{wording.verdict(report)}**", "")
    yield from (f"- **Could not check:** {_text(str(problem))}" for problem in report.problems)
    for checked in report.checked:
        yield f"- {_text(wording.checked_words(checked))}"
        yield from (f"  - {_text(line)}" for line in wording.skip_lines(report, checked.spec))
    if report.findings:
        yield from ("", "| Severity | Rule | Where | Finding |", "|---|---|---|---|")
        yield from map(_row, report.findings)


def _row(finding: Finding) -> str:
    place = places.finding_place(finding)
    words = "<br>".join(map(_text, [finding.message, *wording.notes(finding)]))
    return f"| {finding.severity} | {finding.rule} | {_text(f'{place.file}:{place.line}')} | {words} |"


def _text(line: str) -> str:
    """Signs become character references, which are never markup. Names in backticks are set as code."""
    spelled = re.sub(r"[^\w\s,;'`/-]|_", lambda sign: f"&#{ord(sign[0])};", printable(line))
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", spelled).replace("`", "&#96;")
