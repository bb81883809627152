"""Text for a terminal: the report, in the manner of a compiler, and the layout of other commands' summaries."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import fill
from typing import get_args
from unicodedata import combining, east_asian_width

from datalint import prose
from datalint.credentials import masked
from datalint.document import LINE_BREAK
from datalint.findings import Finding, Level, Mark, Report, Skip
from datalint.reporters import wording
from datalint.reporters.escaping import inert

_COLOURS = {"error": "1;31", "warning": "1;33", "info": "1;36", "frame": "1;34", "strong": "1", "quiet": "2"}
_WRAP_WIDTH = 110
"""Fits a wide terminal, and the log of a CI job."""
_WIDEST_LINE = 140
"""A longer line of a spec, such as minified JSON, is cut around its mark."""
_MOST_SKIPS = 8
"""So many rules' names fill two lines."""
_MOST_SKIPS_WITHOUT_DATA = 3
"""More than this, for one reason, are only counted: a commit hook prints them every time."""


def render(report: Report, *, colour: bool = False) -> str:
    page = _Page(report.sources, colour)
    blocks = [
        *map(page.finding, report.findings),
        map(inert, wording.passed_over_lines(report).values()),
        page.summary(report),
    ]
    return "\n".join(filter(None, ("".join(f"{line}\n" for line in block) for block in blocks)))


def render_levels(report: Report) -> str:
    """Each feature's level of verification, the least certain first."""
    lines = []
    for checked in report.checked:
        lines += ["", inert(f"Verification of {checked.spec}:")]
        for level in reversed(get_args(Level)):
            lines += (f"  {level:<12} `{inert(name)}`" for name, own in checked.verification.items() if own == level)
    return "".join(f"{line}\n" for line in lines)


def render_problems(report: Report, *, colour: bool = False) -> str:
    """Why some specs could not be checked."""
    page = _Page(report.sources, colour)
    return "".join(
        "\n".join(page.block("error", "error", problem.message, [Mark(problem.span)] if problem.span else [], []))
        + "\n\n"
        for problem in report.problems
    )


def finding_line(finding: Finding) -> str:
    return f"{finding.severity}[{finding.rule}]: {finding.message}"


def in_sections(opening: str, sections: Mapping[str, Sequence[str]], next_step: str) -> str:
    """The summary of `probe` or `errors`. A section without lines is left out."""
    blocks = [
        "\n".join([title, *(_wrapped(line, "  ") for line in lines)]) for title, lines in sections.items() if lines
    ]
    return "\n\n".join([_wrapped(opening, ""), *blocks, _wrapped(f"Next: {next_step}.", "")]) + "\n"


def _wrapped(line: str, indent: str) -> str:
    hanging = indent * 3
    return fill(inert(line), _WRAP_WIDTH, initial_indent=indent, subsequent_indent=hanging, break_on_hyphens=False)


class _Page:
    def __init__(self, sources: Mapping[str, str], colour: bool) -> None:
        self.sources, self.colour = sources, colour
        self._lines: dict[str, list[str]] = {}

    def paint(self, style: str, text: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if self.colour else text

    def finding(self, finding: Finding) -> Iterator[str]:
        notes = wording.notes(finding)
        return self.block(
            finding.severity, f"{finding.severity}[{finding.rule}]", finding.message, finding.marks, notes
        )

    def block(self, style: str, title: str, message: str, marks: Sequence[Mark], notes: Sequence[str]) -> Iterator[str]:
        yield f"{self.paint(style, title)}{self.paint('strong', f': {inert(message)}')}"
        width = max((len(str(mark.span.line)) for mark in marks), default=1)
        gutter = self.paint("frame", f"{'':{width}} |")
        for file in dict.fromkeys(mark.span.document for mark in marks):
            here = [mark for mark in marks if mark.span.document == file]
            arrow = self.paint("frame", f"{'':{width}}-->")
            yield f"{arrow} {inert(file)}:{here[0].span.line}:{here[0].span.column}"
            if file in self.sources:
                yield gutter
                for number, on_line in groupby(sorted(dict.fromkeys(here)), key=lambda mark: mark.span.line):
                    first, *others = on_line
                    line, cut = self._line(file, number, first.span.column)
                    yield f"{self.paint('frame', f'{number:>{width}} |')} {inert(line)}".rstrip()
                    for mark in (first, *others):
                        yield f"{gutter} {self._underline(line, cut, mark, style if mark == marks[0] else None)}"
                if notes:
                    yield gutter
        yield from (f"{self.paint('frame', ' ' * width + ' =')} {inert(note)}" for note in notes)

    def _line(self, file: str, number: int, column: int) -> tuple[str, int]:
        """A source line, cut to the part around `column` if it is long, and how much was cut from its start."""
        if file not in self._lines:
            self._lines[file] = LINE_BREAK.split(masked(self.sources[file]))
        line = "".join(self._lines[file][number - 1 : number]).replace("\t", " ")
        cut = max(column - _WIDEST_LINE // 2, 0) if len(line) > _WIDEST_LINE else 0
        return line[cut : cut + _WIDEST_LINE], cut

    def _underline(self, line: str, cut: int, mark: Mark, style: str | None) -> str:
        start, end = mark.span.column - 1 - cut, mark.span.end - 1 - cut
        strokes = ("^" if style else "-") * max(_width(line[start:end]), 1)
        return " " * _width(line[:start]) + self.paint(style or "frame", f"{strokes} {inert(mark.note)}".rstrip())

    def summary(self, report: Report) -> Iterator[str]:
        for words, checked in wording.checked_lines(report):
            yield inert(words)
            if checked is None:
                continue
            if not checked.is_code:
                yield f"  {checked.trust}."
            for reason, skips in wording.skips_by_reason(report, checked.spec).items():
                yield self.paint("quiet", _skip_line(reason, skips, has_data=checked.rows is not None))
        if report.checked or not report.problems:
            yield self.paint("strong", wording.verdict(report))


def _skip_line(reason: str, skips: Sequence[Skip], *, has_data: bool) -> str:
    titles = list(dict.fromkeys(map(wording.title, skips)))
    named = has_data or len(titles) <= _MOST_SKIPS_WITHOUT_DATA
    what = prose.listed(titles, _MOST_SKIPS) if named else prose.counted(len({skip.rule for skip in skips}), "rule")
    # A line never starts with users' text, which a CI system could take for a command.
    line = inert(f"skipped ({reason}): {what}")
    return fill(line, _WRAP_WIDTH, initial_indent="  - ", subsequent_indent="    | ", break_on_hyphens=False)


def _width(text: str) -> int:
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in inert(text))
