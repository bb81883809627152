"""The report for people, in the manner of a compiler."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import fill
from unicodedata import combining, east_asian_width

from datalint import prose
from datalint.findings import Example, Finding, Mark, Report, Skip
from datalint.prose import printable

_COLOURS = {"error": "1;31", "warning": "1;33", "info": "1;36", "frame": "1;34", "strong": "1", "quiet": "2"}
_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
"""The breaks that YAML counts."""
_WIDEST_LINE = 140


def render(report: Report, *, colour: bool = False) -> str:
    page = _Page(report.sources, colour)
    blocks = [*map(page.finding, report.findings), page.summary(report)]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks))) + "\n"


def render_problems(report: Report, *, colour: bool = False) -> str:
    """Why some specs could not be checked."""
    page = _Page(report.sources, colour)
    return "".join(
        "\n".join(page.block("error", "error", problem.message, [Mark(problem.span)] if problem.span else [], []))
        + "\n\n"
        for problem in report.problems
    )


class _Page:
    def __init__(self, sources: Mapping[str, str], colour: bool) -> None:
        self.sources, self.colour = sources, colour
        self._lines: dict[str, list[str]] = {}

    def paint(self, style: str, text: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if self.colour else text

    def finding(self, finding: Finding) -> Iterator[str]:
        notes = [finding.cost, *_example_notes(finding.examples)]
        if finding.owner:
            notes.append(f"owner: {finding.owner}")
        notes.append(f"help: {finding.help}")
        return self.block(
            finding.severity, f"{finding.severity}[{finding.rule}]", finding.message, finding.marks, notes
        )

    def block(self, style: str, title: str, message: str, marks: Sequence[Mark], notes: Sequence[str]) -> Iterator[str]:
        yield f"{self.paint(style, title)}{self.paint('strong', f': {printable(message)}')}"
        width = max((len(str(mark.span.line)) for mark in marks), default=1)
        gutter = self.paint("frame", f"{'':{width}} |")
        for file in dict.fromkeys(mark.span.file for mark in marks):
            here = [mark for mark in marks if mark.span.file == file]
            arrow = self.paint("frame", f"{'':{width}}{'-->' if here[0] is marks[0] else ':::'}")
            yield f"{arrow} {printable(file)}:{here[0].span.line}:{here[0].span.column}"
            if file in self.sources:
                yield gutter
                for number, on_line in groupby(sorted(dict.fromkeys(here)), key=lambda mark: mark.span.line):
                    first, *others = on_line
                    line, cut = self._line(file, number, first.span.column)
                    yield f"{self.paint('frame', f'{number:>{width}} |')} {printable(line)}".rstrip()
                    for mark in (first, *others):
                        yield f"{gutter} {self._underline(line, cut, mark, style if mark == marks[0] else None)}"
                if notes:
                    yield gutter
        yield from (f"{self.paint('frame', ' ' * width + ' =')} {printable(note)}" for note in notes)

    def _line(self, file: str, number: int, column: int) -> tuple[str, int]:
        """A source line, cut to the part around `column` if it is long, and how much was cut from its start."""
        if file not in self._lines:
            self._lines[file] = _LINE_BREAK.split(self.sources[file])
        line = "".join(self._lines[file][number - 1 : number]).replace("\t", " ")
        cut = max(column - _WIDEST_LINE // 2, 0) if len(line) > _WIDEST_LINE else 0
        return line[cut : cut + _WIDEST_LINE], cut

    def _underline(self, line: str, cut: int, mark: Mark, style: str | None) -> str:
        start, end = mark.span.column - 1 - cut, mark.span.end - 1 - cut
        strokes = ("^" if style else "-") * max(_width(line[start:end]), 1)
        return " " * _width(line[:start]) + self.paint(style or "frame", f"{strokes} {printable(mark.note)}".rstrip())

    def summary(self, report: Report) -> Iterator[str]:
        skips: dict[str, list[Skip]] = {}
        for skip in report.skipped:
            skips.setdefault(skip.spec, []).append(skip)
        for checked in report.checked:
            read = "declarations only, no data was read" if checked.rows is None else prose.counted(checked.rows, "row")
            yield f"Checked {printable(checked.spec)}: {read}; {printable(checked.prediction_point)}."
            yield from (self.paint("quiet", line) for line in _skip_lines(skips.get(checked.spec, ())))
        counts = report.summary
        found = [prose.counted(counts[name], name) for name in ("error", "warning") if counts[name]]
        others = [f"{counts[name]:,} {name}" for name in ("info", "waived") if counts[name]]
        if report.problems:
            others.append(f"{prose.counted(len(report.problems), 'problem')} stopped the check")
        if found or report.checked:
            verdict = ", ".join([*(found or ["no errors or warnings"]), *others])
            yield self.paint("strong", f"Found {verdict}.")
        elif not report.problems:
            yield "No spec is affected."


def _skip_lines(skips: Sequence[Skip]) -> Iterator[str]:
    by_reason: dict[str, dict[str, None]] = {}
    for skip in skips:
        title = f"{skip.rule} on {prose.named(skip.columns, most=3)}" if skip.columns else skip.rule
        by_reason.setdefault(skip.reason, {})[title] = None
    for reason, titles in by_reason.items():
        line = printable(f"skipped ({reason}): {', '.join(titles)}")
        yield fill(line, 110, initial_indent="  - ", subsequent_indent="    | ", break_on_hyphens=False)


def _example_notes(examples: Sequence[Example]) -> Iterator[str]:
    if any(example.values for example in examples):
        for file, row, values in examples:
            cells = (f"{name} = {'null' if value is None else value}" for name, value in (values or {}).items())
            yield f"row {row} of {file}: {', '.join(cells)}"
    elif examples:
        by_file = [(file, [str(one.row) for one in rows]) for file, rows in groupby(examples, lambda one: one.file)]
        places = (f"{prose.agreeing(rows, 'row', 'rows')} {prose.listed(rows)} of {file}" for file, rows in by_file)
        yield f"see {'; '.join(places)}"


def _width(text: str) -> int:
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in printable(text))
