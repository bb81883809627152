"""The review as a pull-request comment. Answered questions come last, so that a long one loses only those."""

from collections.abc import Iterator

from datalint import prose
from datalint.reporters import markdown
from datalint.reporters.html.parts import SYMBOLS
from datalint.reporters.markdown import text
from datalint.review.meeting import NO_OWNER, Meeting
from datalint.review.meeting.questions import ALWAYS_ASKED, Question, timing_words
from datalint.review.meeting.verdict import TONES

MOST_NAMED = 12
"""Of a question's columns: enough to recognise the group."""


def render(meeting: Meeting) -> str:
    return markdown.comment(_lines(meeting))


def _lines(meeting: Meeting) -> Iterator[str]:
    tone, headline, detail = meeting.verdict
    yield from (f"## Leakage review: {text(meeting.title)}", "", f"**{SYMBOLS[tone]} {headline}.** {text(detail)}", "")
    yield from (text(meeting.premise), "", "### Checklist", "")
    for claim, outcome, why in meeting.checklist:
        yield f"- {SYMBOLS[TONES[outcome]]} **{outcome}**: {claim}" + f" ({text(why)})" * bool(why)
    if meeting.figures:
        yield from ("", "### Audit figures", "")
        yield from (f"- {name}: **{value}** ({text(remark)})" for name, value, remark in meeting.figures)
    if meeting.findings:
        yield from ("", "### Findings about the dataset", "")
        yield from (
            f"- **{f.severity}**: {text(f'{f.message}. {prose.capitalised(f.help)}.{meeting.score_inflation(f)}')}"
            for f in meeting.findings
        )
    yield from ("", "### Questions for owners", "", f"Ask of every column: {ALWAYS_ASKED}")
    for agenda in meeting.agendas:
        yield from ("", f"#### {text(agenda.owner or NO_OWNER)} ({agenda.signature[1]})", "")
        yield f"{agenda.size}."
        for question in (question for question in agenda.questions if question.is_open):
            yield f"- [ ] {_question(meeting, question)}"
            yield from (
                f"  - **{found.severity}**: {text(f'{found.message}.{meeting.score_inflation(found)}')}"
                for found in question.evidence
            )
    if answered := [question for question in meeting.questions if not question.is_open]:
        yield from ("", f"<details><summary>{prose.counted(len(answered), 'question')} with an answer</summary>", "")
        yield from (f"- {_question(meeting, question)}" for question in answered)
        yield from ("", "</details>")


def _question(meeting: Meeting, question: Question) -> str:
    members = f" They are {prose.named(question.columns, most=MOST_NAMED)}." * (len(question.columns) > 1)
    return f"**{question.status}**: {text(timing_words(meeting.run.timeline, question) + members)}"
