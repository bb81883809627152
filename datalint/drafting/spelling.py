"""Users' text as YAML, on one line and meaning nothing but itself."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from datalint.reporters.escaping import inert

WIDTH = 110
_PLAIN = re.compile(r"(\.\.?/)*[A-Za-z_][\w./-]*|[-+]?(\d+(y|mo|w|d|h|min|s))+|\d{4}-\d\d-\d\d", re.ASCII)
_KEYWORDS = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})
_LONGEST_SIMPLE_KEY = 1_000


def inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key(name)}: {inline(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    # Python's escapes for unprintable characters are YAML's too.
    return '"' + inert(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def key(name: str) -> str:
    spelled = inline(name)
    return spelled if len(spelled.encode()) < _LONGEST_SIMPLE_KEY else f"? {spelled}"


def block(name: str, value: Any, indent: str = "", *, spread: bool = False) -> list[str]:
    """A key and its value: on one line where that fits, unless `spread`."""
    spelled = key(name)
    head = [f"{indent}{spelled}", f"{indent}:"] if spelled.startswith("?") else [f"{indent}{spelled}:"]
    line = f"{head[-1]} {inline(value)}"
    if value and (spread or len(line) > WIDTH):
        if isinstance(value, Mapping):
            return [*head, *(line for inner, item in value.items() for line in block(inner, item, f"{indent}  "))]
        if isinstance(value, list):
            return [*head, *(f"{indent}  - {inline(item)}" for item in value)]
    return [*head[:-1], line]


def comment(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(inert(text), WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]
