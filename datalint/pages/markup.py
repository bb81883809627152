"""HTML in which every plain string is text. Only `tag` makes markup, so users' names cannot."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

from datalint import prose

_VOID = frozenset({"br", "input", "meta"})


@dataclass(frozen=True)
class Html:
    """Finished markup."""

    source: str


Content: TypeAlias = "Html | str | Iterable[Content] | None"


def joined(*contents: Content) -> Html:
    """Strings are escaped, lists are flattened, and None is left out."""
    return Html("".join(map(_source, contents)))


def _source(content: Content) -> str:
    if isinstance(content, Html):
        return content.source
    if isinstance(content, str):
        return _escaped(content)
    return "" if content is None else "".join(map(_source, content))


def _escaped(text: str) -> str:
    return escape(prose.printable(text))


def tag(element: str, /, *contents: Content, **attributes: str | int | bool | None) -> Html:
    """An HTML or SVG element. Write `class_` and `aria_label` for `class` and `aria-label`.

    An attribute that is None or False is left out. The page's policy refuses `style`: use classes.
    """
    opening = element
    for key, value in attributes.items():
        if value is not None and value is not False:
            opening += f" {key.rstrip('_').replace('_', '-')}"
            opening += "" if value is True else f'="{_escaped(str(value))}"'
    return Html(f"<{opening}>" if element in _VOID else f"<{opening}>{_source(contents)}</{element}>")


def sentence(message: str) -> Html:
    """A message, with the names that it has in backticks set as code."""
    pieces = re.split("`([^`]+)`", message)
    return joined(tag("code", piece) if index % 2 else piece for index, piece in enumerate(pieces))
