"""A result as JSON can hold it, without the digits that differ between machines."""

import math
from collections.abc import Mapping
from typing import Any

_CELLS = ("labels", "value", "values", "actual", "predicted", "positive")
"""The keys of users' own values, which are never rounded."""


def json_ready(result: Mapping[str, Any], digits: str) -> dict[str, Any]:
    """`digits` is the format that figures are rounded by, such as `.4f`."""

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
