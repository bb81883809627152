"""The review as one HTML page."""

from collections.abc import Iterator
from pathlib import Path

from datalint import prose
from datalint.reporters import wording
from datalint.reporters.html import Content, Html, parts, sentence, tag
from datalint.review.meeting import NO_OWNER, Agenda, Meeting
from datalint.review.meeting.questions import ALWAYS_ASKED, Question, timing_words
from datalint.review.meeting.verdict import TONES
from datalint.review.page import forms
from datalint.review.page.pictures import split_picture, timeline_picture
from datalint.spec.meanings import UNKNOWN

MOST_OPEN_CHIPS = 40
"""A longer list of a pattern's columns starts folded."""
QUESTIONS_A_MINUTE = 2
"""A rough guess for an owner who knows their tables: each question is two choices from lists."""


def render(meeting: Meeting) -> str:
    """An owner's page is for someone who does not program, so it starts with their questions."""
    questions = (
        tag(
            "div",
            forms.notices(),
            forms.toolbar(meeting),
            (_agenda(meeting, agenda, index) for index, agenda in enumerate(meeting.agendas)),
            class_="agendas",
        ),
        forms.answers_section(meeting),
    )
    spec, title = meeting.run.spec, meeting.title
    if meeting.owner is None:
        body: Content = _overview(meeting), questions, _skipped(meeting)
    else:
        title = spec.model.name or f"Predicting {spec.label}"
        more = parts.folded("Background, for the modelling team", _overview(meeting), _skipped(meeting), id="more")
        body = _request(meeting), questions, more
    return parts.page(
        title,
        body,
        kind="Leakage review" if meeting.owner is None else f"Questions for {meeting.owner}",
        lead=sentence(meeting.premise),
        style=_beside("page.css"),
        script=_beside("storage.js") + _beside("answers.js") + _beside("page.js"),
    )


def _request(meeting: Meeting) -> Html:
    count = len(meeting.questions)
    if not count:
        return parts.section("There is nothing to ask you", tag("p", "The model uses none of your columns."))
    minutes = prose.counted(-(-count // QUESTIONS_A_MINUTE) + 1, "minute")
    points = {
        "What we ask": "When each of your columns gets its value, and whether that is changed later.",
        "Why it matters": "A model that learns from values written too late does well in tests, and badly in use.",
        "How long it takes": f"About {minutes}, for {prose.counted(count, 'question')}. You can stop and come back.",
        "How to send it back": (
            "Press ",
            tag("b", forms.DOWNLOAD),
            ", and send the file to whoever sent you this page.",
        ),
    }
    items = (tag("div", tag("dt", title), tag("dd", words)) for title, words in points.items())
    return tag("dl", items, class_="card request")


def _overview(meeting: Meeting) -> Iterator[Content]:
    run = meeting.run
    tone, headline, detail = meeting.verdict
    order = "Offsets are in order, not to scale. A bar is a window, and a dashed line a time that varies or is unknown."
    yield parts.verdict(tone, headline, tag("p", detail))
    yield parts.side_by_side(_checklist(meeting), _figures(meeting))
    timeline = timeline_picture(run.timeline, meeting.questions)
    yield parts.section("When each column is known", timeline, lead=order)
    yield _inflation(meeting)
    yield parts.section("How the rows are split", split_picture(run.spec, run.dataset))
    if meeting.findings:
        yield parts.section("Findings about the dataset", map(parts.finding, meeting.findings))


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _checklist(meeting: Meeting) -> Html:
    items = (
        tag(
            "li",
            parts.badge(TONES[item.outcome], item.outcome),
            tag("div", item.claim, parts.note(sentence(item.detail)) if item.detail else None),
        )
        for item in meeting.checklist
    )
    return parts.section("Checklist", tag("ul", items, class_="checklist"))


def _figures(meeting: Meeting) -> Html:
    tiles = parts.figures((name, value, sentence(remark)) for name, value, remark in meeting.figures)
    return parts.section(
        "Audit figures",
        tiles
        if meeting.figures
        else parts.note("No data was read, so duplicates, entities, the time span and correlations were not measured."),
        id="figures",
    )


def _inflation(meeting: Meeting) -> Content:
    if meeting.probed is None:
        return None
    from datalint.probing.page import inflation_section

    return inflation_section(meeting.probed)


def _agenda(meeting: Meeting, agenda: Agenda, index: int) -> Html:
    left_out = f"Left out of the model: {prose.named(agenda.left_out, most=MOST_OPEN_CHIPS)}."
    heading = (
        tag("h2", agenda.owner or NO_OWNER, " ", parts.badge(*agenda.signature)),
        parts.note(f"{agenda.size}. Ask of each: {ALWAYS_ASKED}") if agenda.questions else None,
    )
    hint = tag("h2", "Your columns"), parts.note("If one is not yours, name its new owner and leave the rest blank.")
    return tag(
        "section",
        heading if meeting.owner is None else hint,
        (_question(meeting, question) for question in agenda.questions),
        parts.note(sentence(left_out)) if agenda.left_out else None,
        class_="card agenda",
        id=forms.agenda_id(index),
    )


def _question(meeting: Meeting, question: Question) -> Html:
    status = parts.badge(TONES[question.status], question.status) if meeting.owner is None else None
    is_cryptic = meeting.owner is not None and question.title == "*"
    heading: tuple[Content, ...] = (
        tag("h3", "Several columns" if is_cryptic else tag("code", question.title)),
        " ",
        status,
    )
    if meeting.owner is None and (level := question.level) and level not in ("unknown", "failed"):
        words = "taken on trust" if level == "declared" else f"verified: {level}"
        heading = *heading[:2], (status, " ", parts.badge("muted" if level == "declared" else "good", words))
    return tag(
        "article",
        tag("div", tag("div", heading, class_="heading"), _about(meeting, question), class_="about"),
        class_="question",
        data_status=question.status,
        data_open=question.is_open,
        data_routine=question.status == "availability unknown" and not question.evidence,
    )


def _about(meeting: Meeting, question: Question) -> Iterator[Content]:
    spec = meeting.run.spec
    is_on_record = meeting.owner is not None and UNKNOWN not in question.meaning.doubts
    yield tag("p", "We have on record: " * is_on_record, sentence(timing_words(meeting.run.timeline, question)))
    if description := spec.declaration(question.title).column.description:
        yield parts.note(tag("i", " ".join(description.split())))
    if not question.meaning.is_feature:
        yield parts.note("The model does not get it, but gets columns that are made from it.")
    for finding in question.evidence:
        # The fix is an edit of the spec or the pipeline, which is not an owner's to make.
        title, fix = finding.severity.capitalize(), f" {prose.capitalised(finding.help)}."
        yield parts.note(
            tag("b", f"{title}: " if meeting.owner is None else "Our checks say: "),
            sentence(f"{finding.message}." + fix * (meeting.owner is None)),
            tag("b", sentence(meeting.score_inflation(finding))),
        )
    if question.stands_in:
        yield tag(
            "input",
            class_="differs",
            placeholder="A column that differs, then Enter",
            aria_label="A column that differs",
            dir="auto",
        )
    elif len(question.columns) > 1:
        chips = (
            tag("button", name, type="button", class_="chip", title=spec.declaration(name).column.description)
            for name in question.columns
        )
        summary = f"{len(question.columns):,} columns", tag("span", ": pick any that differ")
        yield parts.folded(summary, tag("div", chips, class_="chips"), open=len(question.columns) <= MOST_OPEN_CHIPS)


def _skipped(meeting: Meeting) -> Content:
    by_reason = wording.skips_by_reason(meeting.report, meeting.run.spec.file)
    rows = [
        (", ".join(dict.fromkeys(skip.rule for skip in skips)), sentence(reason)) for reason, skips in by_reason.items()
    ]
    return parts.section("Not checked in full", parts.table(["Rules", "Why"], rows)) if rows else None
