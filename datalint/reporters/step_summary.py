"""The page of a GitHub Actions step, which holds the findings that ten annotations cannot."""

from collections.abc import Iterator

from datalint.findings import Finding, Report
from datalint.reporters import places, wording
from datalint.reporters.markdown import cell, fitted, text

MOST_BYTES = 900_000
"""GitHub drops a step's whole summary once it passes 1 MiB."""


def step_summary(report: Report) -> str:
    return (
        fitted(_lines(report), MOST_BYTES, "The rest does not fit on this page. `--format json` holds it all.") + "\n"
    )


def _lines(report: Report) -> Iterator[str]:
    yield from ("## datalint", "", f"**{wording.verdict(report)}**", "")
    yield from (f"- **Could not check:** {text(str(problem))}" for problem in report.problems)
    for checked in report.checked:
        yield f"- {text(wording.checked_words(checked))}"
        yield from (f"  - {text(line)}" for line in wording.skip_lines(report, checked.spec))
    if report.findings:
        yield from ("", "| Severity | Rule | Where | Finding |", "|---|---|---|---|")
        yield from map(_row, report.findings)


def _row(finding: Finding) -> str:
    place = places.finding_place(finding)
    words = "<br>".join(map(cell, [finding.message, *wording.notes(finding)]))
    return f"| {finding.severity} | {finding.rule} | {cell(f'{place.file}:{place.line}')} | {words} |"
