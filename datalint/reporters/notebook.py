"""Reports that display themselves: compact HTML in a notebook, the command's text in `print`, and a short `repr`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from datalint import prose
from datalint.findings import Finding, Report
from datalint.reporters import text, wording
from datalint.reporters.html import Content, Html, joined, parts, sentence, tag
from datalint.spec.options import OPTIONS, flag

OPEN_FINDINGS = 8
"""About one screen. The others are folded."""
WITHOUT_A_SPEC = (
    "A late column that looks ordinary shows in no table. To say when each is known, and to ignore a column or waive "
    "a finding, write a spec for `datalint.check(spec, frame)`"
)
_KEYWORDS = {flag(name): f"`{name}=`" for name in (*OPTIONS.values(), "show_values")}
_FLAG = re.compile(r"`[^`]*`|(?<![^ (])--[\w-]+")


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckReport(Report):
    """The report of `check`, `scan` or `replay`, as Python gets it."""

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls(**vars(report))

    def __repr__(self) -> str:
        return f"<Report: {wording.verdict(self).removesuffix('.')}>"

    def __str__(self) -> str:
        return text.render(self).rstrip("\n")

    def _repr_html_(self) -> str:
        checked = [tag("p", sentence(f"{wording.checked_words(one)} {one.trust}.")) for one in self.checked]
        skips = [line for one in self.checked for line in wording.skip_lines(self, one.spec)]
        rules = prose.counted(len({skip.rule for skip in self.skipped}), "rule")
        return cell(
            parts.stopped(self.problems),
            parts.verdict(tone_of(self), wording.verdict(self).removesuffix("."), checked),
            map(_finding, self.findings[:OPEN_FINDINGS]),
            folded_findings(self.findings[OPEN_FINDINGS:], "further finding"),
            parts.folded(f"{rules} skipped, in whole or in part", _notes(skips)) if skips else None,
            None if self.sources else _notes([WITHOUT_A_SPEC]),
        )


def as_keywords(message: str) -> str:
    """With each option spelled as Python takes it. What stands in backticks may be a user's name, and is left."""
    return _FLAG.sub(lambda found: _KEYWORDS.get(found[0], found[0]), message)


def tone_of(report: Report) -> parts.Tone:
    return "bad" if report.errors else "doubt" if report.warnings else "good"


def cell(*contents: Content) -> str:
    """One cell's output. MathJax must not typeset it: classes say so, and each of its delimiters is set in a span."""
    style = Path(__file__).with_name("html").joinpath("notebook.css").read_text(encoding="utf-8").partition("\n")[2]
    body = re.sub(r"[$\\]", lambda sign: f"<span>&#{ord(sign[0])};</span>", joined(contents).source)
    return tag("div", Html(body), tag("style", Html(style)), class_="datalint tex2jax_ignore mathjax_ignore").source


def in_full(summary: str) -> Html:
    """The command's text, folded."""
    return parts.folded("In full", tag("pre", ((line, Html("\n")) for line in summary.splitlines())))


def folded_findings(findings: Sequence[Finding], noun: str) -> Content:
    return parts.folded(prose.counted(len(findings), noun), map(_finding, findings)) if findings else None


def _finding(found: Finding) -> Html:
    notes = wording.details(found, after_rows=", counted from 1")
    # A spec that was passed as a mapping has no lines that the user could look up.
    notes += [f"at line {span.line} of {span.document}" for span, _ in found.marks[:1] if span.file != "<spec>"]
    return parts.entry(
        tag("p", parts.severity_badge(found), " ", tag("b", found.rule), ": ", sentence(found.message)),
        _notes([". ".join(map(prose.capitalised, notes))]),
        tag("p", parts.to_fix(as_keywords(found.help))),
    )


def _notes(lines: Iterable[str]) -> Content:
    return [parts.note(sentence(f"{as_keywords(line)}.")) for line in lines]
