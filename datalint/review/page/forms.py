"""The controls of the review page. `page.js` copies the templates wherever it needs one."""

import json
from collections.abc import Mapping
from hashlib import sha256

from datalint.pages.markup import Content, Html, tag
from datalint.pages.parts import note
from datalint.review.meeting import NO_OWNER, Meeting
from datalint.review.meeting.questions import STATUSES
from datalint.review.meeting.sentences import ALWAYS_ASKED
from datalint.review.page.answers import answer_sheet

WHEN_ASKED = "When is it last written?"
_WHEN = {
    "": "No answer",
    "before": "Before the prediction",
    "earlier": "A set time before it",
    "later": "After the prediction",
    "stamp": "At the time in another column",
    "unknown": "Nobody knows",
}
_CHANGED = {
    "": "No answer",
    "never": "Never changed",
    "kept": "Changed; the dataset has the old value",
    "lost": "Changed; the old value is overwritten",
}
_UNITS = {"d": "days", "h": "hours", "min": "minutes", "w": "weeks", "mo": "months"}


def _select(options: Mapping[str, str], **attributes: str) -> Html:
    return tag("select", (tag("option", words, value=value) for value, words in options.items()), **attributes)


def agenda_id(index: int) -> str:
    return f"owner-{index + 1}"


def filters(meeting: Meeting) -> Html:
    present = {question.status for question in meeting.questions}
    statuses = {"": "All questions", "open": "Open", "unanswered": "Not answered here"}
    statuses |= {status: status.capitalize() for status in STATUSES if status in present}
    owners = {agenda_id(index): agenda.owner or NO_OWNER for index, agenda in enumerate(meeting.agendas)}
    return tag(
        "div",
        tag("input", type="search", id="search", placeholder="Search columns (press /)", aria_label="Search columns"),
        _select(statuses, id="status", aria_label="Status"),
        _select({"": "All owners"} | owners, id="owner", aria_label="Owner") if len(owners) > 1 else None,
        tag("span", id="count", class_="note", role="status"),
        tag("a", "YAML", href="#answers", id="progress"),
        class_="filters",
        role="search",
    )


def answers_section(meeting: Meeting) -> Html:
    sheet = answer_sheet(meeting)
    text = json.dumps(sheet, separators=(",", ":"))
    owners = [agenda.owner for agenda in meeting.agendas if agenda.owner]
    paste = tag("p"), tag("textarea", readonly=True, wrap="off"), tag("button", "Copy", type="button", class_="copy")
    exception = tag("p", "Except ", tag("code"), " ", tag("button", "Undo", type="button", class_="undo"))
    return tag(
        "section",
        tag("h2", "Your answers as YAML"),
        note(
            "Answers stay in this browser. Paste them into the spec, run ",
            tag("code", "datalint check"),
            ", and then ",
            tag("code", "datalint sign"),
            " for each owner.",
        ),
        tag("label", tag("input", type="checkbox", id="only-changes"), " Show only the entries that change"),
        tag("div", id="pastes"),
        tag("template", _form(), id="form"),
        tag("template", tag("div", paste, class_="paste"), id="paste"),
        tag("template", tag("div", exception, class_="exception"), id="exception"),
        tag("datalist", (tag("option", value=name) for name in sheet["stamps"] or ()), id="stamps"),
        tag("datalist", (tag("option", value=name) for name in owners), id="owners"),
        class_="card",
        id="answers",
        data_sheet=text,
        # Saved answers belong to these questions, so a page made from an edited spec starts empty.
        data_key=sha256(f"{meeting.title}\0{text}".encode(errors="replace")).hexdigest()[:20],
    )


def _form() -> Html:
    details: Content = (
        tag(
            "input", name="amount", class_="length", inputmode="numeric", placeholder="How many", aria_label="How many"
        ),
        _select(_UNITS, name="unit", class_="length", aria_label="Unit"),
        tag("input", name="stamp", class_="stamp", list="stamps", placeholder="Column", aria_label="Column of times"),
    )
    return tag(
        "div",
        tag("div", tag("label", tag("span", WHEN_ASKED), _select(_WHEN, name="when")), details, class_="when"),
        tag("label", tag("span", ALWAYS_ASKED), _select(_CHANGED, name="changed")),
        tag(
            "div",
            tag("label", tag("input", type="checkbox", name="drop"), " Leave it out of the model"),
            tag("input", name="owner", list="owners", placeholder="New owner", aria_label="New owner"),
            tag("button", "Same as above", type="button", class_="same"),
            tag(
                "button",
                "Same for the rest",
                type="button",
                class_="rest",
                title="The undated ones below, unless suspect",
            ),
            class_="more",
        ),
        tag("output"),
        class_="form",
        role="group",
    )
