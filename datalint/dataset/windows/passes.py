"""One sweep over a feed's events, for any number of columns and spans."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import narwhals as nw

from datalint.dataset.adapter import WithWindows
from datalint.dataset.table import ROW, Frame
from datalint.dataset.times import T0
from datalint.dataset.windows.agreement import YOUNG, Parts, parts
from datalint.dataset.windows.feeds import Feed, Target
from datalint.dataset.windows.spans import Span, with_edges
from datalint.dataset.windows.sweep import TIME, Ask, Bound


class Swept(NamedTuple):
    """Rows with the parts of some windows. `fields` names those parts, by column and span."""

    frame: Frame
    with_windows: WithWindows
    fields: Mapping[tuple[str, Span], Mapping[str, str]] = {}

    def parts(self, target: Target, span: Span | None = None) -> Parts:
        """Of the declared span, unless another is given."""
        fields = self.fields[target.name, span or target.span]
        return lambda part: nw.col(fields[part])


def unswept(feed: Feed) -> Swept:
    """The feed's rows, with what any span may need of them."""
    point, stored = feed.data.table.fields[feed.point.column], (target.stored for target in feed.targets)
    return Swept(feed.rows.select(ROW, TIME, T0, point, *feed.keys, *stored), feed.windows(feed.rows, feed.targets))


def swept(feed: Feed, rows: Swept, wanted: Sequence[tuple[Target, Span]], *, late: bool = False) -> Swept:
    """`rows` with the parts of further spans. `late` adds that part to the spans that wait for arrivals."""
    frame, bounds = with_edges(feed.data, feed.point, rows.frame, (span for _, span in wanted))
    asks: dict[Ask, str] = {}

    def field(ask: Ask) -> str:
        return asks.setdefault(ask, f"part{len(rows.fields)}_{len(asks)}")

    fields, young = dict(rows.fields), {}
    for target, span in wanted:
        arrival = span.arrived and target.arrival._replace(plus=target.arrival.plus + (span.arrived == "before"))
        start, end = (edge and bounds[edge] for edge in (span.start, span.end))
        asked, known = parts(target), fields.get((target.name, span), {YOUNG: f"{target.stored}_young"})
        if late and arrival:
            asked["late"] = "late", target.value
        fields[target.name, span] = {
            **{part: field(Ask(*what, start, end, arrival)) for part, what in asked.items() if part not in known},
            **known,
        }
        if span == target.span and (target.name, span) not in rows.fields:
            opening = Bound(start.field, start.plus + (not span.start.past)) if start and span.start else Bound(T0)
            older = nw.col(field(Ask("count", None, None, opening))) == 0 if target.own_rows else nw.lit(False)
            young[known[YOUNG]] = older
    answered = rows.with_windows(frame, {name: ask for ask, name in asks.items()})
    return Swept(answered.with_columns(**young) if young else answered, rows.with_windows, fields)
