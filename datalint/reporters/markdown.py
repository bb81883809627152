"""Messages as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable

from datalint.reporters.escaping import inert

MOST_COMMENT_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""


def text(message: str) -> str:
    """Names in backticks become code, where nothing is markup. Elsewhere, every sign that could be is escaped."""
    pieces = re.split("(`[^`]+`)", inert(message))
    return "".join(
        piece if index % 2 else re.sub(r"[\\`*_\[\]<>&|~#@$]|:(?=[/a-z])|(?<=www)\.", r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def cell(message: str) -> str:
    """In a table a bar ends the cell, even within code. One backslash is taken off it before anything else is read."""
    return text(message).replace("|", r"\|")


def comment(lines: Iterable[str]) -> str:
    """The lines that fit in a pull-request comment."""
    return fitted(lines, MOST_COMMENT_BYTES, "The rest does not fit in a comment.")


def fitted(lines: Iterable[str], most_bytes: int, when_cut: str) -> str:
    kept, size = [], 0
    for line in lines:
        size += len(line.encode()) + 1
        if size > most_bytes:
            kept += ["", when_cut]
            break
        kept.append(line)
    return "\n".join(kept) + "\n"
