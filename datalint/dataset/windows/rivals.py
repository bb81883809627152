"""The windows that a column may really have been computed over, where its declared one does not give it."""

from collections.abc import Iterator
from typing import NamedTuple

from datalint.dataset.clock import Clock
from datalint.dataset.windows.spans import Edge, Span
from datalint.spec.durations import HOUR, MINUTE, ONE_DAY, ZERO, Duration

_STEPS = (
    *(Duration(days=days) for days in (*range(1, 32), 35, 42, 45, 56, 60, 90, 120, 180, 365)),
    *(Duration(micros=hours * HOUR) for hours in (*range(1, 15), 18, 36)),
    *(Duration(micros=minutes * MINUTE) for minutes in (1, 5, 10, 15, 30, 90, 330)),
    *(Duration(months=months) for months in (1, 2, 3, 6, 12)),
)
_AXIS_STEPS = (*range(1, 32), 52)
_PREDICTION = "the prediction"


class Rival(NamedTuple):
    """`words` follows "matches"; it is empty for a convention that is as good as the declaration."""

    span: Span
    words: str
    later: bool = False
    """Whether it reaches beyond the declared window's end, or takes events that had not arrived."""


def rivals(declared: Span, clock: Clock) -> list[Rival]:
    """Where several fit equally, the first is believed: so those that stay in the past come first."""
    steps = list(_steps(declared, clock))
    found = [*_earlier(declared, steps), *_later(declared, steps, clock)]
    by_span = {rival.span: rival for rival in reversed(found)}
    return [rival for rival in found if by_span[rival.span] is rival and rival.span != declared]


def _steps(span: Span, clock: Clock) -> Iterator[Duration]:
    assert span.end
    if span.end.shift.longest < 0:
        yield -span.end.shift
    if clock.unit:
        yield from (Duration(*(part * steps for part in clock.unit)) for steps in _AXIS_STEPS)
    else:
        yield from _STEPS
    if span.start and (length := span.end.shift.minus(span.start.shift)):
        yield from (length, Duration.elapsed(length.on_even_calendar // 2))


def _earlier(span: Span, steps: list[Duration]) -> Iterator[Rival]:
    start, end, arrived = span
    assert end
    if arrived:
        yield Rival(span._replace(arrived="before"), "")
    if end.past:
        yield Rival(span._replace(end=Edge(end.shift)), "a window that leaves out its right end")
    yield Rival(span._replace(end=Edge(end.shift, midnight="local")), "a window that ends at the midnight before")
    if start:
        other = "includes" if start.past else "leaves out"
        yield Rival(span._replace(start=Edge(start.shift, not start.past)), f"a window that {other} its left end")
        yield Rival(span._replace(start=None), "a window with no start")
        whole_days = Span(Edge(start.shift, midnight="local"), Edge(end.shift, midnight="local"), arrived)
        yield Rival(whole_days, "a window of whole days")
    for step in steps:
        yield Rival(span._replace(end=end.moved(-step)), f"a window that ends {_at(end.moved(-step))}")
        if start:
            yield Rival(Span(start.moved(-step), end.moved(-step), arrived), f"the window moved {step.words()} earlier")
            for edge in (start.moved(-step), Edge(-step, start.past)):
                if end.shift.may_exceed(edge.shift):
                    yield Rival(span._replace(start=edge), f"a window that starts {_at(edge)}")


def _later(span: Span, steps: list[Duration], clock: Clock) -> Iterator[Rival]:
    start, end, arrived = span
    assert end
    starts = [start, start._replace(past=not start.past)] if start else [None]
    if arrived:
        yield Rival(Span(start, end), "the declared window with no regard to when its events arrived", later=True)
    for edge in starts:
        yield Rival(Span(edge, Edge(end.shift, past=True)), "a window that includes its right end", later=True)
    for zone in () if clock.unit else ("local", "UTC") if clock.zone else ("local",):
        for last_day in dict.fromkeys((end.shift, ZERO)):
            day_end = Edge(last_day.plus(ONE_DAY), midnight=zone)
            first_days = [Edge(start.shift.plus(day), midnight=zone) for day in (ZERO, ONE_DAY)] if start else []
            for edge in (start, *first_days):
                yield Rival(Span(edge, day_end), "a join on dates, which lets in the rest of the last day", later=True)
    yield Rival(Span(start, None), "a window with no end", later=True)
    yield Rival(Span(None, None), "the entity's whole history", later=True)
    for past in (end.past, not end.past):
        for step in steps:
            for edge in (Edge(end.shift.plus(step), past), Edge(step, past)):
                yield Rival(Span(start, edge), f"a window that ends {_at(edge)}", later=True)
            if start:
                moved = Edge(end.shift.plus(step), past)
                words = f"the window moved {step.words()} later, to end {_at(moved)}"
                first = Edge(start.shift.plus(step), start.past ^ (past != end.past))
                yield Rival(Span(first, moved), words, later=True)


def _at(edge: Edge) -> str:
    return edge.shift.relative_to(_PREDICTION)
