"""Lines of YAML, in which users' text means nothing but itself."""

import textwrap
from collections.abc import Mapping
from typing import Any

from datalint.reporters.escaping import inert, without_log_commands
from datalint.spec.spelling import keyed, one_line

WIDTH = 110


def _inline(value: Any) -> str:
    return without_log_commands(one_line(value), r"\x23")


def block(name: str, value: Any, indent: str = "", *, spread: bool = False) -> list[str]:
    """A key and its value: on one line where that fits, unless `spread`."""
    head, whole = keyed(_inline(name), indent), keyed(_inline(name), indent, _inline(value))
    if value and (spread or len(whole[-1]) > WIDTH):
        if isinstance(value, Mapping):
            return [*head, *(line for inner, item in value.items() for line in block(inner, item, f"{indent}  "))]
        if isinstance(value, list):
            return [*head, *(f"{indent}  - {_inline(item)}" for item in value)]
    return whole


def comment(text: str, indent: str = "") -> list[str]:
    lines = textwrap.wrap(inert(text), WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]
