"""A report in each output format. A format other than JSON is a module here with `render(report) -> str`."""

import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from datalint.findings import Report
from datalint.reporters.escaping import json_text

FORMATS = ("text", "json", "sarif", "github", "gitlab", "junit")
_CELLS = ("labels", "value", "values", "actual", "predicted", "positive")
"""The keys of users' own values, which are never rounded."""


def render(report: Report, format: str, colour: bool = False) -> str:
    if format == "json":
        return json_text(report.to_dict())
    module = import_module(f"datalint.reporters.{format}")
    text: str = module.render(report, colour=colour) if format == "text" else module.render(report)
    return text


def json_ready(result: Mapping[str, Any], digits: str) -> dict[str, Any]:
    """In JSON's types, with figures rounded by the format `digits`, such as `.4f`, and null for NaN."""

    def plain(value: Any, *, exact: bool) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(item, exact=exact or key in _CELLS) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item, exact=exact) for item in value]
        if isinstance(value, float):
            if not math.isfinite(value):
                return str(value) if exact else None
            return value if exact else float(format(value, digits)) + 0
        return value if value is None or isinstance(value, str | int) else str(value)

    return dict(plain(result, exact=False))
