"""Users' text, spelled so that no terminal, page or CI system acts on it."""

import json
import re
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


def json_text(value: Any) -> str:
    """JSON in ASCII, which reads back unchanged and is safe to print in a log."""
    return without_log_commands(json.dumps(value, indent=2), r"\u0023") + "\n"
