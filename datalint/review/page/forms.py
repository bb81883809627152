"""The controls of the review page, and what its script needs to know. The script copies the templates."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from datalint.reporters.html import Content, Html, tag
from datalint.reporters.html.parts import note
from datalint.review.answers.file import LARGEST_AMOUNT, AnswersFile, Declared
from datalint.review.answers.merging import timestamp_columns
from datalint.review.meeting import NO_OWNER, Meeting
from datalint.review.meeting.questions import ALWAYS_ASKED, STATUSES
from datalint.spec.meanings import UNKNOWN

DOWNLOAD = "Download answers"
LONGEST_STEM = 80
"""Of the downloaded file's name, well within what every file system takes."""
_WHEN_ASKED = "When is it last written?"
_WHEN = {
    "": "No answer",
    "before": "Before the prediction",
    "earlier": "A set time before it",
    "later": "After the prediction",
    "timestamp": "At the time in another column",
    "unknown": "Nobody knows",
}
_CHANGED = {
    "": "No answer",
    "never": "Never changed",
    "kept": "Changed; the dataset has the old value",
    "overwritten": "Changed; the old value is overwritten",
}
_UNITS = {"d": "days", "h": "hours", "min": "minutes", "w": "weeks", "mo": "months"}


def _select(options: Mapping[str, str], **attributes: str) -> Html:
    return tag("select", (tag("option", words, value=value) for value, words in options.items()), **attributes)


def _button(words: str, class_: str, title: str | None = None) -> Html:
    return tag("button", words, type="button", class_=class_, title=title)


def agenda_id(index: int) -> str:
    return f"owner-{index + 1}"


def toolbar(meeting: Meeting) -> Html:
    statuses = {"": "All questions", "unanswered": "Not answered yet"}
    if meeting.owner is None:
        present = {question.status for question in meeting.questions}
        statuses |= {"open": "Open"} | {status: status.capitalize() for status in STATUSES if status in present}
    owners = {agenda_id(index): agenda.owner or NO_OWNER for index, agenda in enumerate(meeting.agendas)}
    filters = (
        tag("input", type="search", id="search", placeholder="Search (press /)", aria_label="Search columns"),
        _select(statuses, id="status", aria_label="Status"),
        _select({"": "All owners"} | owners, id="owner", aria_label="Owner") if len(owners) > 1 else None,
        tag("span", id="count", class_="note", role="status"),
    )
    return tag(
        "div",
        tag("div", filters, class_="filters", role="search"),
        tag("div", tag("span", id="progress", role="status"), _button(DOWNLOAD, "download"), class_="sending"),
        class_="toolbar",
    )


def notices() -> Html:
    """Where the script says which saved answers it does not show, and why."""
    return tag("div", id="notices", class_="doubt", role="status")


def answers_section(meeting: Meeting) -> Html:
    sheet = _script_data(meeting)
    command = tag("code", f"datalint review {meeting.run.spec.path.name} --apply {sheet['filename']}")
    owners = [agenda.owner for agenda in meeting.agendas if agenda.owner]
    exception = tag("p", "Except ", tag("code"), " ", _button("Undo", "undo"))
    confirmation = tag("p", "Erase every answer on this page?"), _button("Keep them", "keep"), _button("Erase", "erase")
    return tag(
        "section",
        tag("h2", "Send your answers back" if meeting.owner else "Apply the answers"),
        tag("p", "Download them, and send the file to whoever sent you this page. You need not have answered all.")
        if meeting.owner
        else tag("p", "Download them, then write them into the spec with ", command, "."),
        tag("p", _button(DOWNLOAD, "download"), " ", _button("Start again", "restart")),
        tag("p", id="receipt", role="status"),
        note("Answers are kept in this browser, and nothing is sent from it."),
        tag("dialog", confirmation, id="confirmation", aria_label="Start again"),
        tag("template", _form(), id="form"),
        tag("template", tag("div", exception, class_="exception"), id="exception"),
        tag("datalist", (tag("option", value=name) for name in sheet["timestamps"] or ()), id="timestamps"),
        tag("datalist", (tag("option", value=name) for name in owners), id="owners"),
        class_="card",
        id="answers",
        data_sheet=json.dumps(sheet, separators=(",", ":")),
    )


def _script_data(meeting: Meeting) -> dict[str, Any]:
    run, spec = meeting.run, meeting.run.spec
    blank = AnswersFile.blank(run, meeting.owner)
    # All local pages share one storage, and a copy of a project may hold other data under the same names.
    identity = [blank.dataset.model_dump(), str(spec.path.resolve().parent), run.resolver.request.data_root]
    stem = "-".join(filter(None, (spec.model.name or spec.path.name.partition(".")[0], meeting.owner, "answers")))
    return {
        "file": blank.model_dump(),
        "filename": "".join(char if char.isalnum() else "-" for char in stem[-LONGEST_STEM:]).strip("-") + ".json",
        "storage": sha256(json.dumps([*identity, meeting.owner]).encode()).hexdigest()[:16],
        "largestAmount": LARGEST_AMOUNT,
        "timestamps": timestamp_columns(run),
        "questions": [
            {
                "columns": question.columns,
                "standsIn": question.stands_in,
                "isDated": UNKNOWN not in question.meaning.doubts,
                "declared": Declared.of(spec, question.columns[0]).model_dump(),
            }
            for question in meeting.questions
        ],
    }


def _form() -> Html:
    details: Content = (
        tag(
            "input", name="amount", class_="length", inputmode="numeric", placeholder="How many", aria_label="How many"
        ),
        _select(_UNITS, name="unit", class_="length", aria_label="Unit"),
        tag(
            "input",
            name="timestamp",
            class_="timestamp",
            list="timestamps",
            placeholder="Column",
            aria_label="Column of times",
            dir="auto",
        ),
    )
    more = (
        tag("label", tag("input", type="checkbox", name="ignore"), " Leave it out of the model"),
        tag("input", name="owner", list="owners", placeholder="New owner", aria_label="New owner", dir="auto"),
        _button("Same as above", "same"),
        _button("Same for the rest", "rest", "For the untouched questions below, unless a check doubts them"),
    )
    return tag(
        "div",
        tag("div", tag("label", tag("span", _WHEN_ASKED), _select(_WHEN, name="when")), details, class_="when"),
        tag("label", tag("span", ALWAYS_ASKED), _select(_CHANGED, name="changed")),
        tag("div", more, class_="more"),
        tag("p", tag("output"), " ", _button("Send my answer anyway", "confirm"), class_="remark"),
        class_="form",
        role="group",
    )
