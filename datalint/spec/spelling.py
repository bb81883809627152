"""Values written as one line of YAML, which `Document` reads back unchanged."""

import re
from typing import Any

import yaml

_WORDS = r"(\.\.?/)*[A-Za-z_][\w./+-]*( \w[\w.+-]*)*"
_DURATION_OR_DATE = r"[-+]?\d+ ?[dhmswy][a-z\d]*|\d{4}-\d\d-\d\d"
_PLAIN = re.compile(f"{_WORDS}|{_DURATION_OR_DATE}", re.ASCII)
_KEYWORDS = frozenset({"null", "true", "false", "yes", "no", "on", "off"})
"""With numbers, the text that other YAML readers would take for something else."""
_LONGEST_SIMPLE_KEY = 1_000
"""YAML wants a `?` before keys of over 1,024 characters."""


def one_line(value: Any) -> str:
    """Text, a number, a boolean, null, or lists and mappings of them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{one_line(key)}: {one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(one_line, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=value.isprintable(), width=float("inf")).rstrip()


def keyed(key: str, indent: str, value: str = "") -> list[str]:
    """The lines of one item of a block mapping. `key` and `value` are spelled already."""
    rest = f": {value}" if value else ":"
    is_simple = len(key.encode()) < _LONGEST_SIMPLE_KEY
    return [f"{indent}{key}{rest}"] if is_simple else [f"{indent}? {key}", f"{indent}{rest}"]
