"""Scores, amounts, moments and cells, as they read in the report."""

import math
from datetime import date
from typing import Any

from datalint.modelling.wording import figure


def amount(value: float) -> str:
    """A score to three places, or a figure in the label's units, which may be of any size."""
    if math.isnan(value):
        return "undefined"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2e}" if 0 < abs(value) < 0.005 else figure(value)


def rough(value: float, room: float) -> float:
    """Rounded to within a twentieth of `room`, so that it is a landmark and not a cell."""
    return round(float(value), 1 - math.floor(math.log10(room))) + 0 if 0 < room < math.inf else 0.0


def number_words(value: float) -> str:
    return f"{value:,.12g}"


def about(value: float) -> str:
    """Its size, to two digits."""
    return number_words(rough(abs(value), abs(value)))


def moment_words(moment: Any) -> str:
    return f"{moment:%Y-%m-%d}" if isinstance(moment, date) else number_words(float(moment))


def cell_words(value: object) -> str:
    return "null" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
