"""One pass over a feed's events, for any number of columns and spans."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import narwhals as nw

from datalint.dataset.table import ROW, Frame
from datalint.dataset.times import T0
from datalint.dataset.windows.agreement import YOUNG, Parts, parts
from datalint.dataset.windows.feeds import Feed, Target
from datalint.dataset.windows.spans import Span, with_edges
from datalint.dataset.windows.sweep import TIME, Ask, Bound


class Swept(NamedTuple):
    """Rows with the parts of some windows. `fields` names those parts, by column and span."""

    frame: Frame
    fields: Mapping[tuple[str, Span], Mapping[str, str]]

    def parts(self, target: Target, span: Span | None = None) -> Parts:
        """Of the declared span, unless another is given."""
        fields = self.fields[target.name, span or target.span]
        return lambda part: nw.col(fields[part])


def swept(feed: Feed, rows: Frame, wanted: Sequence[tuple[Target, Span]], *, late: bool = False) -> Swept:
    """The declared span of each column comes along. `late` adds that part to the spans that wait for arrivals."""
    targets = {target.name: target for target, _ in wanted}.values()
    wanted = [*((target, target.span) for target in targets), *wanted]
    rows, bounds = with_edges(feed.data, feed.point, rows, (span for _, span in wanted))
    asks: dict[Ask, str] = {}

    def field(ask: Ask) -> str:
        return asks.setdefault(ask, f"part{len(asks)}")

    fields, young = {}, {}
    for target, span in wanted:
        arrival = {"by": target.arrival, "before": f"{target.arrival}_after", None: None}[span.arrived]
        start, end = (edge and bounds[edge] for edge in (span.start, span.end))
        asked = parts(target)
        if late and arrival:
            asked["late"] = "late", target.value
        named = {part: field(Ask(statistic, value, start, end, arrival)) for part, (statistic, value) in asked.items()}
        fields[target.name, span] = named | {YOUNG: f"{target.stored}_young"}
    for target in targets:
        first = target.span.start
        opening = Bound(bounds[first].field, bounds[first].plus + (not first.past)) if first else Bound(T0)
        older = Ask("count", None, None, opening)
        young[f"{target.stored}_young"] = nw.col(field(older)) == 0 if target.own_rows else nw.lit(False)
    read = {ROW, TIME, T0, *feed.keys, *(bound.field for bound in bounds.values()), *(t.stored for t in targets)}
    named_asks = {name: ask for ask, name in asks.items()}
    answered = feed.data.adapter.with_windows(rows.select(sorted(read)), feed.events, feed.keys, named_asks)
    return Swept(answered.with_columns(**young), fields)
