"""A self-contained page that makes no request, and its sections, badges, tables and figures.

A tone always comes with its own symbol, so colour is never the only signal.
"""

from base64 import b64encode
from collections.abc import Container, Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal

from datalint import __version__, prose
from datalint.findings import Finding, Problem, Severity
from datalint.reporters.html import Content, Html, sentence, tag

Tone = Literal["good", "bad", "doubt", "plain", "muted"]
SYMBOLS: dict[Tone, str] = {"good": "✓", "bad": "✕", "doubt": "?", "plain": "•", "muted": "\N{EN DASH}"}
SEVERITY_TONES: dict[Severity, Tone] = {"error": "bad", "warning": "doubt", "info": "muted"}


def page(title: str, *body: Content, kind: str, lead: Content = None, style: str = "", script: str = "") -> str:
    """`kind` stands above the title and `lead` below it. `style` and `script` are the project's own, never users'."""
    style = Path(__file__).with_name("look.css").read_text(encoding="utf-8") + style
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title}: {kind}"),
        tag("style", Html(style)),
    )
    contents = (
        tag("header", tag("p", kind, class_="kind"), tag("h1", title), tag("p", lead) if lead else None),
        tag("main", body),
        tag("footer", f"Written by datalint {__version__}."),
        tag("script", Html(script)) if script else None,
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', contents), lang='en').source}\n"


def stopped_page(problems: Sequence[Problem], *, kind: str) -> str:
    """For a run that stopped, so that the page of an earlier one does not stand as its result."""
    return page("No result", stopped(problems), kind=kind)


def _allowed(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'" if source else "'none'"


def section(title: Content, *contents: Content, lead: Content = None, id: str | None = None) -> Html:
    """A titled card. `lead` says how to read it."""
    return tag("section", tag("h2", title), note(lead) if lead else None, contents, class_="card", id=id)


def side_by_side(*contents: Content) -> Html:
    """In columns where there is room, and stacked where there is not."""
    return tag("div", contents, class_="beside")


def note(*contents: Content) -> Html:
    return tag("p", contents, class_="note")


def folded(title: Content, *contents: Content, **attributes: str | bool) -> Html:
    """Contents that show when their title is clicked."""
    return tag("details", tag("summary", title), contents, **attributes)


def badge(tone: Tone, words: str) -> Html:
    return tag("span", tag("span", SYMBOLS[tone], aria_hidden="true"), " ", words, class_=f"badge {tone}")


def severity_badge(found: Finding) -> Html:
    return badge(SEVERITY_TONES[found.severity], found.severity)


def verdict(tone: Tone, headline: Content, *contents: Content) -> Html:
    """The one thing that a reader should take from the page."""
    symbol = tag("span", SYMBOLS[tone], class_="symbol", aria_hidden="true")
    return tag("section", symbol, tag("div", tag("h2", headline), contents), class_=f"verdict {tone}")


def stopped(problems: Sequence[Problem]) -> Content:
    """Why the run ended in status 2, if it did."""
    lines = [tag("p", sentence(str(problem))) for problem in problems]
    return verdict("bad", "The check is incomplete", lines) if lines else None


def next_step(words: str) -> Html:
    return tag("p", tag("b", "Next: "), sentence(f"{words}."))


def to_fix(words: str) -> Content:
    return tag("b", "To fix: "), sentence(f"{words}.")


def left_off(number: int, noun: str) -> Content:
    """Where to find what a section has no room for, if there is any."""
    return note(f"{prose.counted(number, noun)} in the JSON report.") if number > 0 else None


def table(headers: Sequence[Content], rows: Iterable[Sequence[Content]], *, numeric: Container[int] = ()) -> Html:
    """The columns whose index is in `numeric` are set to the right."""

    def cells(element: str, row: Sequence[Content]) -> Html:
        return tag("tr", (tag(element, cell, class_="number" if i in numeric else None) for i, cell in enumerate(row)))

    grid = tag("table", tag("thead", cells("th", headers)), tag("tbody", (cells("td", row) for row in rows)))
    return tag("div", grid, class_="wide")


def figures(items: Iterable[tuple[str, str, Content]]) -> Html:
    """Headline numbers: each one's name, value and a remark or None."""
    tiles = (
        tag("div", tag("dt", name), tag("dd", value), tag("dd", remark, class_="note") if remark else None)
        for name, value, remark in items
    )
    return tag("dl", tiles, class_="figures")


def entry(*contents: Content) -> Html:
    """One item of a section's list, set off by a line above it."""
    return tag("div", contents, class_="finding")


def finding(found: Finding) -> Html:
    """What is wrong, what it costs and how to fix it."""
    heading = tag("p", severity_badge(found), " ", sentence(found.message))
    return entry(heading, note(sentence(f"{found.rule}: {found.cost}. "), to_fix(found.help)))
