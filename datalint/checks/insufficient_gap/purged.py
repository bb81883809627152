"""Purging and embargo (López de Prado): no training label's period may meet a held-out one's, or its embargo.

The held-out rows may be any number of blocks, as in combinatorial purged cross-validation.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.boundaries import (
    folds_at_fault,
    label_mark,
    lacks_timestamp,
    later_bound,
    most_serious,
    planned_split,
    untimed_rows,
)
from datalint.checks.context import Context, Outcomes, Pointer
from datalint.fixes import Purge
from datalint.spec.durations import ZERO
from datalint.spec.splits import DeclaredSet, Split, set_title
from datalint.spec.values import is_after, moment_words

if TYPE_CHECKING:
    import narwhals as nw

    from datalint.dataset.partitions import Boundary
    from datalint.dataset.rows import Dataset
    from datalint.io.table import Frame

_COST = "the model learns from the very events that decide the held-out labels"
_NEVER = 2**62
"""Later than any time, with room to add a duration."""
MOST_SHOWN = 3
"""Folds whose dates the advice spells out."""


def check(context: Context, split: Split) -> Outcomes:
    if planned_split(context):
        return
    if reason := context.lacks("time", "partitions") or lacks_timestamp(context):
        yield context.skip(reason)
        yield from _declared(context, split)
    else:
        yield from untimed_rows(context)
        yield from _made(context, split)


def _marks(context: Context, split: Split) -> list[Pointer]:
    embargo = [context.mark("split", "embargo", note="added to each held-out period")] if split.embargo else []
    return [label_mark(context), *embargo]


def _declared(context: Context, split: Split) -> Outcomes:
    """Two periods that are too close show without any rows."""
    start, end = context.spec.label_period
    if end is None or context.spec.model.label.available_at:
        return

    def clears(first: DeclaredSet, second: DeclaredSet, *, embargoed: bool) -> bool:
        until, begins = first.selection.until, second.selection.start
        if until is None or begins is None:
            return False
        reach = later_bound(context, later_bound(context, until, end), (embargoed and split.embargo) or ZERO)
        return not is_after(reach, later_bound(context, begins, start))

    for earlier, held_out, trained_on in sorted(split.declared_pairs(), key=lambda pair: not pair[2]):
        one, other = earlier.selection, held_out.selection
        if not (one.is_period and other.is_period and (one.data, one.values) == (other.data, other.values)):
            continue
        if clears(earlier, held_out, embargoed=False) or clears(held_out, earlier, embargoed=True):
            continue
        length = end.minus(start)
        ways = [
            other.start is not None
            and f"end {earlier.name} at {moment_words(later_bound(context, other.start, -length))}",
            other.until is not None
            and f"start {earlier.name} at "
            + moment_words(later_bound(context, later_bound(context, other.until, length), split.embargo or ZERO)),
        ]
        yield context.finding(
            f"the label periods of {set_title(earlier.name, earlier.fold)} overlap those of {held_out.name}"
            + ", or their embargo" * bool(split.embargo),
            cost=_COST,
            help=", or ".join(way for way in ways if way),
            marks=[context.mark(*earlier.key, note=f"too close to {held_out.name}"), *_marks(context, split)],
            evidence="spec",
            severity=None if trained_on else "warning",
            fix=Purge(),
        )
        return


def _made(context: Context, split: Split) -> Outcomes:
    import narwhals as nw

    from datalint.dataset.partitions import at_any, either
    from datalint.dataset.rows import count
    from datalint.dataset.times import EMBARGO_END, LABEL_KNOWN, PERIOD_END, PERIOD_START, T0

    data = context.data
    labelled = ~data.col(data.label).is_null() if data.label is not None else nw.lit(True)
    in_a_set = either(partition.member for fold in data.folds for partition in fold)
    bounds = data.measure(
        {(b, PERIOD_START): nw.when(b.held_out.member).then(nw.col(PERIOD_START)).min() for b in data.boundaries}
        | {(b, EMBARGO_END): nw.when(b.held_out.member).then(nw.col(EMBARGO_END)).max() for b in data.boundaries}
        | {"open": count(in_a_set & labelled & nw.col(LABEL_KNOWN).is_null() & ~nw.col(T0).is_null())}
    )
    if bounds["open"]:
        yield context.skip(
            f"{prose.counted(bounds['open'], 'label')} with no timestamp, and no `maturation` to fall back on"
        )

    def between(boundary: "Boundary", start: "nw.Expr", end: "nw.Expr") -> "nw.Expr":
        return labelled & boundary.earlier.member & ((nw.col(PERIOD_END) > start) & (nw.col(PERIOD_START) < end))

    # A training row outside the whole span of the held-out periods is clear, which spares purged k-fold the sort.
    timed = [boundary for boundary in data.boundaries if bounds[boundary, PERIOD_START] is not None]
    within = data.measure(
        {
            b: count(between(b, *(nw.lit(bounds[b, end], nw.Int64) for end in (PERIOD_START, EMBARGO_END))))
            for b in timed
        }
    )
    if not (suspects := [boundary for boundary in timed if within[boundary]]):
        return
    frame = _with_neighbours(data, suspects)

    def overlaps(boundary: "Boundary") -> "nw.Expr":
        reach, following = (nw.col(f"{name}_{boundary.held_out.field}") for name in ("reach", "following"))
        meets = (reach > nw.col(PERIOD_START)) | (following < nw.col(PERIOD_END))
        return labelled & boundary.earlier.member & meets

    found = data.measure(
        {(b, "rows"): count(overlaps(b)) for b in suspects}
        | {(b, "first"): nw.when(overlaps(b)).then(nw.col(T0)).min() for b in suspects}
        | {(b, "last"): nw.when(overlaps(b)).then(nw.col(T0)).max() for b in suspects},
        frame,
    )
    if not (faulty := most_serious(suspects, lambda boundary: bool(found[boundary, "rows"]))):
        return
    rows, examples = data.tally(at_any(faulty, overlaps), frame, show=[data.clock.anchor])
    worst, every = faulty[0], [boundary for boundary in suspects if found[boundary, "rows"]]
    noun = "training" if worst.trained_on else worst.earlier.name
    # Dates say which rows to drop only where no clear row lies among them.
    spans = [
        f"in {b.earlier.title}, {data.clock.words(found[b, 'first'])} to {data.clock.words(found[b, 'last'])}"
        for b in every
        if found[b, "rows"] == within[b]
    ]
    if all(found[boundary, "rows"] == boundary.earlier.labelled for boundary in faulty):
        fix = f"purging would leave no {noun} row; hold out an unbroken period, then {_rule(context, split)}"
    else:
        fix = _rule(context, split) + (f": {'; '.join(spans)}" if len(spans) == len(every) <= MOST_SHOWN else "")
    yield context.finding(
        f"the {prose.agreeing(rows, 'period', 'periods')} of {prose.counted(rows, f'{noun} label')} "
        f"{prose.agreeing(rows, 'overlaps', 'overlap')} a held-out label's"
        f"{', or its embargo' * bool(split.embargo)}{folds_at_fault(faulty)}",
        cost=_COST,
        help=fix + "; a fold column can mark them with a value listed under `unused`" * bool(split.fold_column),
        marks=[context.mark("split", "strategy", note="but these rows were not purged"), *_marks(context, split)],
        severity=None if worst.trained_on else "warning",
        rows=rows,
        examples=examples,
        fix=Purge(),
    )


def _with_neighbours(data: "Dataset", boundaries: Sequence["Boundary"]) -> "Frame":
    """Adds, for each held-out set, how far its periods that begin no later than the row's own reach (`reach_<field>`),
    and where the next one begins (`following_<field>`)."""
    import narwhals as nw

    from datalint.dataset.times import EMBARGO_END, PERIOD_START

    start, fields = nw.col(PERIOD_START), list(dict.fromkeys(boundary.held_out.field for boundary in boundaries))
    ends = data.frame.drop_nulls(PERIOD_START).select(
        start, *(nw.when(nw.col(f)).then(nw.col(EMBARGO_END)).otherwise(-_NEVER).alias(f) for f in fields)
    )
    # Spark takes quadratic time over a window that runs to the end, so the order is reversed instead.
    moments = ends.group_by(PERIOD_START).agg(nw.col(*fields).max()).with_columns(backwards=start * -1)
    begins = {f"following_{f}": nw.when(nw.col(f) > -_NEVER).then(start).otherwise(_NEVER) for f in fields}
    neighbours = moments.with_columns(**begins).select(
        start,
        *(nw.col(field).cum_max().over(order_by=PERIOD_START).alias(f"reach_{field}") for field in fields),
        *(nw.col(name).cum_min().over(order_by="backwards") for name in begins),
    )
    return data.frame.join(data.adapter.keep(neighbours), on=PERIOD_START)


def _rule(context: Context, split: Split) -> str:
    """Which rows to purge, whatever the folds."""
    start, end = context.spec.label_period
    timestamp, clock = context.spec.model.label.available_at, context.data.clock
    if timestamp or end is None:
        assert timestamp
        embargo = f" or the {split.embargo.words()} after it" if split.embargo else ""
        return (
            f"drop the training rows whose period, from `{clock.anchor}` to `{timestamp.column}`, "
            f"overlaps a held-out row's{embargo}"
        )
    length, embargo_length = end.minus(start), split.embargo or ZERO
    after = (total := length.plus(embargo_length)).words()
    if embargo_length and total.business_days and total.days:  # the order of these two matters
        after = f"{length.words()} and then {embargo_length.words()}"
    return (
        f"drop the training rows whose `{clock.anchor}` is within {length.words()} before a held-out row's, "
        f"or {after} after"
    )
