"""SVG positioned in percentages, so that a picture fills any width while its text keeps its size."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from datalint.reporters.html import Content, Html, tag

EDGE = 4
"""In percent. A label that is centred nearer to an end would be cut off."""


class Scale(NamedTuple):
    """Maps values from `low` to `high` onto 0 to 100. Values beyond stop at the ends."""

    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float], margin: float = 0.05) -> "Scale":
        """Wide enough for every finite value."""
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        room = (high - low) * margin if high > low else abs(low) / 2 or 1
        return cls(low - room, high + room)

    def __call__(self, value: float) -> float:
        return min(max(100 * (value - self.low) / (self.high - self.low), 0), 100)

    def ticks(self, most: int = 5) -> list[float]:
        """Round values within the scale."""
        least = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
        return [step * index for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def _at(position: float) -> str:
    return f"{position:.2f}%"


def canvas(*shapes: Content, class_: str = "track", label: str | None = None) -> Html:
    """A `track` is one row high and a `plot` is tall. Without a `label`, the text beside it must say the same."""
    return tag("svg", shapes, class_=class_, role=label and "img", aria_label=label, aria_hidden=not label and "true")


def box(left: float, right: float, class_: str, top: float = 22, bottom: float = 78) -> Html:
    x, width = min(left, right), abs(right - left)
    return tag("rect", x=_at(x), width=_at(width), y=_at(top), height=_at(bottom - top), class_=class_)


def line(x1: float, y1: float, x2: float, y2: float, class_: str) -> Html:
    return tag("line", x1=_at(x1), y1=_at(y1), x2=_at(x2), y2=_at(y2), class_=class_)


def upright(x: float, class_: str) -> Html:
    return line(x, 0, x, 100, class_)


def dot(x: float, class_: str, y: float = 50, radius: int = 5) -> Html:
    return tag("circle", cx=_at(x), cy=_at(y), r=radius, class_=class_)


def text(x: float, words: str, class_: str | None = None, y: float = 50, anchor: str = "middle") -> Html:
    return tag("text", words, x=_at(x), y=_at(y), text_anchor=anchor, class_=class_)


def path(points: Iterable[tuple[float, float]], class_: str) -> Html:
    """A `curve` or an `area` through the points. Points take no percentages, so they get a stretched box."""
    through = tag("polyline", points=" ".join(f"{x:.2f},{y:.2f}" for x, y in points), class_=class_)
    return tag("svg", through, viewBox="0 0 100 100", preserveAspectRatio="none")


def axis(ticks: Iterable[tuple[float, str]]) -> Html:
    """A track of labels, each at its position."""
    return canvas(
        text(x, words, anchor="start" if x < EDGE else "end" if x > 100 - EDGE else "middle") for x, words in ticks
    )


def lane(name: Content, track: Content, remark: Content = None, **attributes: str | int | bool | None) -> Html:
    """One row of `lanes`: a name, a track and what the track shows in words."""
    return tag("div", tag("span", name), track, tag("span", remark), **attributes)


def lanes(*rows: Content) -> Html:
    return tag("div", rows, class_="lanes")
