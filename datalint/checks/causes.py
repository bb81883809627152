"""Causes on the timeline, each of which reaches one feature or many: their findings, and their timestamps' tests."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Pointer
from datalint.findings import Finding, Severity
from datalint.fixes import Fix
from datalint.spec.availability import Cause
from datalint.spec.durations import Duration
from datalint.spec.models import Window

if TYPE_CHECKING:
    from datalint.point_in_time.timestamped import Timeliness


def split_by_reach(context: Context, cause: Cause, features: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns whose own declaration gives the cause, and the features that are made from them."""
    entry, timeline = context.timeline.entry_name(cause), context.timeline
    own = [
        name
        for name in features
        if cause._replace(origin=name) in timeline.causes(name)
        and timeline.entry_name(cause._replace(origin=name)) == entry
    ]
    sources = own or [cause.origin]
    direct = set(sources)
    return sources, [name for name in features if name not in direct]


def cause_finding(
    context: Context,
    cause: Cause,
    features: Sequence[str],
    predicate: tuple[str, str],
    *,
    cost: str,
    help: str,
    marks: Sequence[Pointer],
    severity: Severity | None = None,
    fix: Fix | None = None,
) -> Finding:
    """`predicate` says what is wrong with the columns at the cause's origin: of one, and of several."""
    sources, derived = split_by_reach(context, cause, features)
    message = f"{prose.named(sources)} {prose.agreeing(sources, *predicate)}"
    if derived:
        message += (
            f"; {prose.named(derived)} {prose.agreeing(derived, 'is', 'are')} made from "
            f"{prose.agreeing(sources, 'it', 'them')}"
        )
    links = [context.column_mark(name, "derived_from", note="made from it") for name in derived[:3]]
    return context.finding(
        message,
        cost=cost,
        help=help,
        marks=[*marks, *links],
        columns=features,
        evidence="spec",
        severity=severity,
        owner=context.spec.owner(cause.origin),
        subject=context.timeline.entry_name(cause),
        fix=fix,
    )


def ending_at(window: Window, end: Duration) -> str:
    """How to make a window end at `end`. One that would be left with nothing moves back whole."""
    if window.start is None or window.start.is_shorter_than(end):
        return f"end the window at {end}"
    return f"move the window back to `from: {window.start.plus(end).minus(window.to)}, to: {end}`"


def cause_mark(context: Context, cause: Cause, note: str, *key: str) -> Pointer:
    return context.timeline.locate(cause, *key) or context.spec.locate("label"), note


def why_timestamp_unchecked(context: Context, cause: Cause) -> str | None:
    assert cause.timestamp
    if reason := context.lacks("time"):
        return reason
    return (
        None
        if cause.timestamp in context.data.times.timestamps
        else f"the timestamp `{cause.timestamp.column}` is not in the data"
    )


def checkable_timestamps(context: Context) -> list[tuple[Cause, tuple[str, ...]]]:
    return [
        pair
        for pair in context.timeline.by_cause(context.features, "timestamp")
        if not why_timestamp_unchecked(context, pair[0])
    ]


def timestamp_tests(context: Context, cause: Cause, features: Sequence[str]) -> "Timeliness":
    from datalint.point_in_time.timestamped import timeliness

    assert cause.timestamp
    return timeliness(context.data, cause.timestamp, features)
