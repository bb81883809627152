"""Users' text, spelled so that no terminal, page or CI system acts on it."""

import json
import re
from collections.abc import Iterable
from typing import Any

from datalint.prose import printable

_LOG_COMMAND = re.compile(r"(?<=#)#(?=[A-Za-z]*\[)")
"""The second sign of `##[`, `##vso[` or `##teamcity[`, which GitHub, Azure and TeamCity obey anywhere in a log line."""


def without_log_commands(text: str, number_sign: str) -> str:
    """With the `#` that would open a command respelled as `number_sign`."""
    return _LOG_COMMAND.sub(lambda _: number_sign, text)


def inert(text: str) -> str:
    """One line for a terminal or a log."""
    return without_log_commands(printable(text), r"\x23")


def inert_lines(lines: Iterable[str]) -> str:
    return "".join(f"{inert(line)}\n" for line in lines)


def command_line(*words: str) -> str:
    """For pasting into a shell. What a terminal must not be sent, such as a tab, is spelled as the shell undoes it."""
    import shlex

    def spelled_out(word: str) -> str:
        codes = word.encode(errors="surrogateescape")
        return "".join(chr(code) if bytes([code]).isalnum() else f"\\x{code:02x}" for code in codes)

    return " ".join(shlex.quote(word) if inert(word) == word else f"$'{spelled_out(word)}'" for word in words)


def json_text(value: Any) -> str:
    """JSON in ASCII, which reads back unchanged and is safe to print in a log."""
    return without_log_commands(json.dumps(value, indent=2), r"\u0023") + "\n"
