"""Messages as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable

from datalint.reporters.escaping import inert

MOST_CHARACTERS = 65_000
"""GitHub refuses a comment of more than 65,536."""


def text(message: str) -> str:
    """Names in backticks become code, where nothing is markup. Elsewhere, every sign that could be is escaped."""
    pieces = re.split("(`[^`]+`)", inert(message))
    return "".join(
        piece if index % 2 else re.sub(r"[\\`*_\[\]<>&|~#@$]|:(?=[/a-z])", r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def comment(lines: Iterable[str]) -> str:
    """The lines that fit in a pull-request comment."""
    kept, size = [], 0
    for line in lines:
        size += len(line) + 1
        if size > MOST_CHARACTERS:
            kept += ["", "The rest does not fit in a comment."]
            break
        kept.append(line)
    return "\n".join(kept) + "\n"
