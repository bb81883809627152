"""Per-row stamps held to the prediction point. Two rules read these tests."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from datalint.checks.context import Context
from datalint.spec.availability import Cause

if TYPE_CHECKING:
    import narwhals as nw


class StampTests(NamedTuple):
    """Each test is true only on rows where a feature has a value: a null leaks nothing."""

    late: "nw.Expr"
    unstamped: "nw.Expr"
    same_day: "nw.Expr"
    lateness: "nw.Expr"


def why_unchecked(context: Context, cause: Cause) -> str | None:
    assert cause.stamp
    if reason := context.lacks("time"):
        return reason
    return None if cause.stamp in context.data.times.stamps else f"the stamp `{cause.stamp.column}` is not in the data"


def checkable(context: Context) -> list[tuple[Cause, tuple[str, ...]]]:
    return [
        pair for pair in context.timeline.by_cause(context.features, "stamp") if not why_unchecked(context, pair[0])
    ]


def stamp_tests(context: Context, cause: Cause, features: Sequence[str]) -> StampTests:
    import narwhals as nw

    from datalint.dataset.sides import either
    from datalint.dataset.times import T0

    assert cause.stamp
    data = context.data
    stamp, t0 = nw.col(data.times.stamps[cause.stamp]), nw.col(T0)
    valued = either(~data.col(name).is_null() for name in features)
    day_end = nw.col(data.times.day_ends.get(cause.stamp, data.times.stamps[cause.stamp]))
    return StampTests(
        late=valued & (stamp > t0),
        unstamped=valued & stamp.is_null(),
        same_day=valued & (stamp <= t0) & (t0 < day_end),
        lateness=nw.when(valued).then(stamp - t0),
    )
