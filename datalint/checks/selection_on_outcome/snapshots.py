"""Rows that were mature in an earlier export, and are no longer in the table."""

from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.exports import (
    by_label,
    compared,
    export_marks,
    exports_in,
    follows_label,
    unmatched,
    why_unable,
)

if TYPE_CHECKING:
    import narwhals as nw


def check(context: Context) -> Outcomes:
    if reason := why_unable(context, snapshots_only=True):
        yield context.skip(reason)
        return
    import narwhals as nw

    from datalint.dataset.rows import MOST_EXAMPLES, count
    from datalint.dataset.times import LABEL_KNOWN
    from datalint.io.table import ORIGIN, ROW
    from datalint.point_in_time.exports import LABEL, TAKEN_AT, earlier

    comparison, data = compared(context), context.data
    yield from unmatched(context, snapshots_only=True)
    matched = [i for i, one in enumerate(comparison.coverage) if one.matched and one.export.taken_at is not None]
    if not matched:
        return
    is_mature = (earlier(LABEL_KNOWN) < nw.col(TAKEN_AT)).fill_null(~earlier(LABEL).is_null())
    mature = comparison.pairs.filter(earlier(ORIGIN).is_in(matched) & ~nw.col("keyless") & is_mature)
    is_gone = nw.col(ROW).is_null()
    sizes = data.measure({"mature": nw.len(), "gone": count(is_gone)}, mature)
    if not sizes["mature"]:
        yield context.skip("no earlier export has a row that was mature when it was taken")
    if not sizes["gone"]:
        return
    if not context.lacks("time"):
        mature = mature.filter(_in_covered_period(context))
    # Exports share rows, so the one that lost the most stands for them all.
    lost = data.measure({index: count(is_gone & (earlier(ORIGIN) == index)) for index in matched}, mature)
    worst = max(lost, key=lost.__getitem__)
    if not lost[worst]:
        return
    own = mature.filter(earlier(ORIGIN) == worst)
    gone = own.filter(is_gone)
    first = data.collect(gone.select(earlier(ROW).alias(ROW)).top_k(MOST_EXAMPLES, by=ROW, reverse=True))[ROW].sort()
    follows = follows_label(by_label(context, own, earlier(LABEL)), by_label(context, gone, earlier(LABEL)))
    yield context.finding(
        f"{lost[worst]:,} of the {prose.counted(data.size_of(own), 'mature row')} of "
        f"{context.spec.exports[worst].title} {prose.agreeing(lost[worst], 'is', 'are')} gone{follows}",
        cost="if what happened later removed them, the table holds only survivors, while production scores everyone",
        help=f"ask {context.whom()} what removes rows; keep each row that existed at its prediction, or waive this if "
        "they were dropped at random",
        marks=export_marks(context, exports_in(context, mature.filter(is_gone)), "has rows that are gone"),
        severity="warning",
        subject="snapshots",
        rows=data.counted(lost[worst], gone.select(earlier(ROW).alias(ROW)), comparison.table),
        examples=[comparison.table.example(row) for row in first],
    )


def _in_covered_period(context: Context) -> "nw.Expr":
    """Rows before the table begins, after it ends or in the gap between two sets were left out by their time alone."""
    import narwhals as nw

    from datalint.dataset.partitions import either
    from datalint.dataset.times import T0
    from datalint.point_in_time.exports import earlier

    data = context.data
    periods = {(one.first, one.last) for fold in data.folds for one in fold if one.first is not None}
    if not periods:
        first, last = data.measure({"first": nw.col(T0).min(), "last": nw.col(T0).max()}).values()
        periods = {(first, last)}
    return either((earlier(T0) >= first) & (earlier(T0) <= last) for first, last in periods).fill_null(True)
