"""Bars with intervals, a matrix of counts, and a band along an axis."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from datalint.prose import short_number
from datalint.reporters.html import Content, Html, drawing, tag
from datalint.reporters.html.drawing import Scale
from datalint.reporters.html.parts import Tone

SHADES = 4
"""The steps that the style sheet has."""
ROOMY_CLASSES = 4
"""A matrix of more classes is set densely."""
PHONE_CHARACTERS = 60
"""What a line of a dense matrix holds on a phone. Further columns continue below."""
AXIS_CHARACTERS = 36
"""What an axis holds on a phone, with the room between its labels."""
BAND_TICKS = 4
"""Bands stand side by side, so their axes are narrow."""


class Bar(NamedTuple):
    """`remark` is the value in words, and must say whatever `tone` means. `low` and `high` bound its interval."""

    name: Content
    value: float
    remark: Content
    tone: Tone = "plain"
    low: float | None = None
    high: float | None = None


class BandPoint(NamedTuple):
    x: float
    middle: float
    low: float
    high: float


def _axis(scale: Scale, ticks: Sequence[float], words: Callable[[float], str]) -> Html:
    """Where labels are long, only every so many ticks get one."""
    room = AXIS_CHARACTERS * (scale(ticks[1]) - scale(ticks[0])) / 100 if len(ticks) > 1 else math.inf
    every = max(math.ceil((max(len(words(tick)) for tick in ticks or [0]) + 1) / room), 1)
    return drawing.axis((scale(tick), words(tick)) for tick in ticks[::every])


def bars(rows: Sequence[Bar], *, start: float | None = 0, reference: float | None = None) -> Html:
    """Bars that grow from `start`; with None, dots, which suit intervals. `reference` draws a dashed line."""
    return grouped_bars([(None, rows)], start=start, reference=reference)


def grouped_bars(
    groups: Sequence[tuple[Content, Sequence[Bar]]], *, start: float | None = 0, reference: float | None = None
) -> Html:
    """Bars on one scale, each group under its heading if it has one."""
    ends = (value for _, rows in groups for row in rows for value in (row.value, row.low, row.high))
    scale = Scale.around(value for value in (start, reference, *ends) if value is not None)

    def shapes(row: Bar) -> Iterator[Html]:
        yield from (drawing.upright(scale(tick), "grid") for tick in scale.ticks())
        if start is not None:
            yield drawing.box(scale(start), scale(row.value), row.tone)
        if row.low is not None and row.high is not None:
            yield drawing.line(scale(row.low), 50, scale(row.high), 50, "whisker")
            yield from (drawing.line(scale(end), 35, scale(end), 65, "whisker") for end in (row.low, row.high))
        if start is None:
            yield drawing.dot(scale(row.value), row.tone)
        if reference is not None:
            yield drawing.upright(scale(reference), "reference")

    def group(heading: Content, rows: Sequence[Bar]) -> Content:
        lanes = [drawing.lane(row.name, drawing.canvas(shapes(row)), row.remark) for row in rows]
        return lanes if heading is None else tag("section", tag("h3", heading), drawing.lanes(lanes))

    return drawing.lanes((group(*one) for one in groups), drawing.lane(None, _axis(scale, scale.ticks(), short_number)))


def matrix(labels: Sequence[str], counts: Sequence[Sequence[int]]) -> Html:
    """A confusion matrix whose rows are the truth. Each cell is shaded by its share of its row. It never scrolls."""
    is_dense = len(labels) > ROOMY_CLASSES
    predicted, actual = ("", "") if is_dense else ("predicted ", "actual ")

    def cell(row: int, column: int) -> Html:
        count = counts[row][column]
        share = count / (sum(counts[row]) or 1)
        shade = f"{'good' if row == column else 'bad'} shade-{round(share**0.5 * SHADES)}"
        return tag("td", tag("b", f"{count:,}"), tag("small", f"{share:.0%}"), class_=shade)

    def table(columns: range) -> Html:
        corner = tag("th", "actual ↓, predicted →" if is_dense else None)
        head = tag("tr", corner, (tag("th", tag("span", predicted, labels[one]), scope="col") for one in columns))
        body = (
            tag("tr", tag("th", actual, label, scope="row"), (cell(row, column) for column in columns))
            for row, label in enumerate(labels)
        )
        is_upright = is_dense and max(map(len, labels)) > widest
        return tag("table", head, body, class_="matrix" + " dense" * is_dense + " upright" * is_upright)

    widest = max(len("100%"), *(len(f"{count:,}") for row in counts for count in row))
    tables = math.ceil(len(labels) / (PHONE_CHARACTERS // widest)) if is_dense else 1
    size = math.ceil(len(labels) / tables)
    return tag(
        "div", (table(range(len(labels))[at : at + size]) for at in range(0, len(labels), size)), class_="matrices"
    )


def band(title: str, points: Sequence[BandPoint], *, x_words: Callable[[float], str] = short_number) -> Html:
    """A line through each point's `middle`, in a band from `low` to `high`, with a dashed line at zero."""
    across = Scale.around(point.x for point in points)
    up = Scale.around([0, *(value for point in points for value in point[1:])], margin=0.1)

    def position(x: float, y: float) -> tuple[float, float]:
        return across(x), 100 - up(y)

    outline = [position(p.x, p.high) for p in points] + [position(p.x, p.low) for p in reversed(points)]
    middles = [position(point.x, point.middle) for point in points]
    plot = drawing.canvas(
        (drawing.line(0, 100 - up(tick), 100, 100 - up(tick), "grid") for tick in up.ticks()),
        drawing.path(outline, "area"),
        drawing.line(0, 100 - up(0), 100, 100 - up(0), "reference"),
        drawing.path(middles, "curve"),
        (drawing.dot(x, "plain", y, radius=3) for x, y in middles),
        (drawing.text(-1, short_number(tick), y=100 - up(tick), anchor="end") for tick in up.ticks()),
        class_="plot",
        label=title,
    )
    return tag(
        "figure", tag("figcaption", title), plot, _axis(across, across.ticks(BAND_TICKS), x_words), class_="band"
    )
