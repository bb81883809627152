"""Bars with intervals, a matrix of counts, and a band along an axis."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from datalint.pages import drawing
from datalint.pages.drawing import Scale
from datalint.pages.markup import Content, Html, tag
from datalint.pages.parts import Tone

SHADES = 4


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


def _number(value: float) -> str:
    return f"{value:,.10g}"


def bars(rows: Sequence[Bar], *, start: float | None = 0, reference: float | None = None) -> Html:
    """Bars that grow from `start`; with None, dots, which suit intervals. `reference` draws a dashed line."""
    values = (start, reference, *(value for row in rows for value in (row.value, row.low, row.high)))
    scale = Scale.around(value for value in values if value is not None)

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

    return drawing.lanes(
        (drawing.lane(row.name, drawing.canvas(shapes(row)), row.remark) for row in rows),
        drawing.lane(None, drawing.axis((scale(tick), _number(tick)) for tick in scale.ticks())),
    )


def matrix(labels: Sequence[str], counts: Sequence[Sequence[int]]) -> Html:
    """A confusion matrix whose rows are the truth. Each cell is shaded by its share of its row."""

    def cell(count: int, total: int, right: bool) -> Html:
        share = count / (total or 1)
        shade = f"{'good' if right else 'bad'} shade-{round(share**0.5 * SHADES)}"
        return tag("td", tag("b", f"{count:,}"), tag("small", f"{share:.0%}"), class_=shade)

    head = tag("tr", tag("td"), (tag("th", f"predicted {label}", scope="col") for label in labels))
    body = (
        tag("tr", tag("th", f"actual {label}", scope="row"), (cell(n, sum(row), i == j) for j, n in enumerate(row)))
        for i, (label, row) in enumerate(zip(labels, counts, strict=True))
    )
    return tag("div", tag("table", head, body, class_="matrix"), class_="wide")


def band(title: str, points: Sequence[BandPoint], *, x_words: Callable[[float], str] = _number) -> Html:
    """A line through each point's `middle`, in a band from `low` to `high`, with a dashed line at zero."""
    across = Scale.around(point.x for point in points)
    up = Scale.around([0, *(value for point in points for value in point[1:])], margin=0.1)

    def place(x: float, y: float) -> tuple[float, float]:
        return across(x), 100 - up(y)

    outline = [place(p.x, p.high) for p in points] + [place(p.x, p.low) for p in reversed(points)]
    middles = [place(point.x, point.middle) for point in points]
    plot = drawing.canvas(
        (drawing.line(0, 100 - up(tick), 100, 100 - up(tick), "grid") for tick in up.ticks()),
        drawing.path(outline, "area"),
        drawing.line(0, 100 - up(0), 100, 100 - up(0), "reference"),
        drawing.path(middles, "curve"),
        (drawing.dot(x, "plain", y, radius=3) for x, y in middles),
        (drawing.text(-1, _number(tick), y=100 - up(tick), anchor="end") for tick in up.ticks()),
        class_="plot",
        label=title,
    )
    ticks = drawing.axis((across(tick), x_words(tick)) for tick in across.ticks(4))
    return tag("figure", tag("figcaption", title), plot, ticks, class_="band")
