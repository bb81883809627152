"""What the formats say alike of findings, skips and the outcome, and where in the repository each lies.

Each format escapes the words in its own way.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from datalint import prose, rulebook
from datalint.findings import Checked, Example, Finding, Problem, Report, Skip, Span

CANNOT_CHECK = "cannot-check"
"""Stands where a format needs a rule's name for a problem."""


def notes(finding: Finding) -> list[str]:
    """What follows the message: its details, and the fix."""
    return [*details(finding), f"help: {finding.help}"]


def details(finding: Finding, after_rows: str = "") -> list[str]:
    """The cost, the rows to look at and the owner. `after_rows` follows a list of row numbers."""
    owner = [f"owner: {finding.owner}"] if finding.owner else []
    return [finding.cost, *_example_notes(finding.examples, after_rows), *owner]


def advice(finding: Finding) -> str:
    """The fix, as the next step of a summary."""
    return f"{finding.help.rstrip('.')} ({finding.rule})"


def _example_notes(examples: Sequence[Example], after_rows: str) -> Iterator[str]:
    if any(example.values for example in examples):
        for file, row, values in examples:
            cells = (f"{name} = {'null' if value is None else value}" for name, value in (values or {}).items())
            yield f"row {row} of {file}: {', '.join(cells)}"
    elif examples:
        by_file = [(file, [str(one.row) for one in rows]) for file, rows in groupby(examples, lambda one: one.file)]
        locations = (f"{prose.agreeing(rows, 'row', 'rows')} {prose.listed(rows)} of {file}" for file, rows in by_file)
        hint = "; --show-values names the folders" * any("=<hidden " in file for file, _ in by_file)
        yield f"see {'; '.join(locations)}{hint}{after_rows}"


def title(outcome: Finding | Skip) -> str:
    """The rule, and the columns that it is about."""
    return f"{outcome.rule} on {prose.named(outcome.columns, most=3)}" if outcome.columns else outcome.rule


def skips_by_reason(report: Report, spec: str) -> dict[str, list[Skip]]:
    by_reason: dict[str, list[Skip]] = {}
    for skip in report.skipped:
        if skip.spec == spec:
            by_reason.setdefault(skip.reason, []).append(skip)
    return by_reason


def skip_lines(report: Report, spec: str) -> list[str]:
    """One line for each reason, with every rule named."""
    return [
        f"skipped {', '.join(map(title, skips))}: {reason}" for reason, skips in skips_by_reason(report, spec).items()
    ]


def passed_over_lines(report: Report) -> dict[str, str]:
    """By path, what a search for specs left out."""
    advice = "`datalint check PATH` checks it"
    return {path: f"passed over {path} ({why}); {advice}" for path, why in report.passed_over.items()}


def checked_lines(report: Report) -> Iterator[tuple[str, Checked | None]]:
    """Scripts and notebooks are only counted, but for those of which something was skipped."""
    partial = {skip.spec for skip in report.skipped}
    counted = {one.spec for one in report.checked if one.is_code and one.spec not in partial}
    yield from ((checked_words(one), one) for one in report.checked if one.spec not in counted)
    if counted:
        yield f"Checked the code of {prose.counted(len(counted), 'other file' if partial else 'file')}.", None


def checked_words(checked: Checked) -> str:
    if checked.is_code:
        return f"Checked the code of {checked.spec}."
    read = "declarations only" if checked.rows is None else prose.counted(checked.rows, "row")
    unread = f"; passed over {prose.listed(checked.passed_over, 4)}" if checked.passed_over else ""
    return f"Checked {checked.spec} ({read}): {checked.prediction_point}{unread}."


def verdict(report: Report) -> str:
    """The outcome in one line, which holds none of the users' text."""
    counts = report.summary
    found = [prose.counted(counts[name], name) for name in ("error", "warning") if counts[name]]
    others = [f"{counts[name]:,} {name}" for name in ("info", "waived") if counts[name]]
    words = ", ".join([*(found or ["no errors or warnings"]), *others])
    if not report.problems:
        return f"Found {words}." if report.checked else "No spec is affected."
    stopped = f"The check is incomplete: {prose.counted(len(report.problems), 'problem')}."
    return f"{stopped} The rest gave {words}." if report.checked else stopped


def unmet(report: Report, required: Collection[str], command: str) -> Iterator[Problem]:
    """The `required` rules that were not checked in full."""
    for skip in report.skipped:
        if skip.rule in required:
            yield Problem(f"{skip.spec}: {title(skip)} is required, but was skipped: {skip.reason}")
    for name in sorted(required):
        if (only := rulebook.rules()[name].only_command) not in (None, command):
            yield Problem(f"{name} is required, but only `datalint {only}` runs it")


def repository_root() -> Path:
    """The checkout around the working directory; failing that, the CI job's folder or the working directory."""
    here = Path.cwd()
    jobs = [Path(folder).resolve() for name in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR") if (folder := os.getenv(name))]
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists() or folder in jobs), here)


def in_repository(file: str) -> str:
    """A file outside the repository keeps its whole path."""
    path, root = Path(os.path.realpath(file.replace("\0", ""))), repository_root()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def from_root(span: Span) -> Span:
    """CI systems know a notebook by the lines of its JSON."""
    file = in_repository(span.file)
    return span._replace(file=file) if span.cell is None else Span(file, span.stored_line, 1, 2)


def top_of(file: str) -> Span:
    return from_root(Span(file, 1, 1, 2))


def finding_location(finding: Finding) -> Span:
    """Its first mark. A scan has no spec to mark, so there it is the top of the table."""
    return from_root(finding.marks[0].span) if finding.marks else top_of(finding.spec)


def problem_location(problem: Problem, report: Report) -> Span | None:
    """Its own location, or the top of the spec that its message starts with."""
    if problem.span:
        return from_root(problem.span)
    specs = (*report.sources, *(checked.spec for checked in report.checked))
    return next((top_of(file) for file in specs if problem.message.startswith(f"{file}: ")), None)
