"""Values written as one line of YAML, which `Document` reads back unchanged."""

import re
from typing import Any

import yaml

_PLAIN = re.compile(r"[+-]?\w[\w.+-]*( \w[\w.+-]*)*", re.ASCII)
_NULLS = ("null", "Null", "NULL")


def one_line(value: Any) -> str:
    """Text, null, or lists and mappings of them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{one_line(key)}: {one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(one_line, value))}]"
    if value is None:
        return "null"
    if _PLAIN.fullmatch(value) and value not in _NULLS:
        return str(value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=value.isprintable(), width=float("inf")).rstrip()
