"""GitHub Actions workflow commands, which become annotations on a pull request."""

from collections.abc import Iterator, Sequence

from datalint.findings import Report, Span
from datalint.reporters import places, wording
from datalint.reporters.escaping import inert

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def render(report: Report) -> str:
    return "".join(_commands(report))


def _commands(report: Report) -> Iterator[str]:
    # A step shows only its first ten of each level, so what was not checked comes first.
    for problem in report.problems:
        yield _command("error", wording.CANNOT_CHECK, places.problem_place(problem, report), [problem.message])
    skips = [f"{one.spec}: {line}" for one in report.checked for line in wording.skip_lines(report, one.spec)]
    if skips:
        yield _command("notice", "skipped", None, skips)
    for finding in report.findings:
        lines = [finding.message, *wording.notes(finding)]
        yield _command(_LEVELS[finding.severity], finding.rule, places.finding_place(finding), lines)


def _command(level: str, title: str, place: Span | None, lines: Sequence[str]) -> str:
    properties: dict[str, str | int] = {}
    if place:
        last = max(place.end - 1, place.column)
        properties |= {"file": place.file, "line": place.line, "endLine": place.line}
        properties |= {"col": place.column, "endColumn": last}
    properties["title"] = f"datalint ({title})"
    pairs = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {','.join(pairs)}::{'%0A'.join(map(_escaped, lines))}\n"


def _escaped(line: str) -> str:
    return inert(line).replace("%", "%25")
