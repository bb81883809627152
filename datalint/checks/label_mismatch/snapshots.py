"""A label that changed since an earlier export, in which it was said to be final already."""

from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.exports import (
    compared,
    export_marks,
    exports_in,
    titles,
    unmatched,
    why_unable,
    with_earlier_values,
)
from datalint.findings import Finding
from datalint.spec.durations import DAY, HOUR, Duration

if TYPE_CHECKING:
    from datalint.io.table import Frame


def check(context: Context) -> Outcomes:
    if reason := why_unable(context, snapshots_only=True):
        yield context.skip(reason)
        return
    import narwhals as nw

    from datalint.dataset.rows import count
    from datalint.dataset.times import LABEL_KNOWN
    from datalint.io.table import ORIGIN
    from datalint.point_in_time.exports import IS_PAST, LABEL, TAKEN_AT, THEN, earlier

    comparison, data, name = compared(context), context.data, context.spec.label
    yield from unmatched(context, snapshots_only=True)
    now, then = nw.col(LABEL), earlier(LABEL)
    # Where nothing says when a label is final, an export that gives one claims that it is.
    is_final = (nw.col(LABEL_KNOWN) < nw.col(TAKEN_AT)).fill_null(~then.is_null())
    final = comparison.pairs.filter(nw.col(IS_PAST) & comparison.both_have(name) & is_final)
    asked = {
        (index, fact): count((earlier(ORIGIN) == index) & test)
        for index in range(len(context.spec.model.snapshots))
        for fact, test in (("labels", ~then.is_null()), ("unequal", (now != then).fill_null(~now.is_null())))
    }
    found, labelled = data.measure(asked, final), []
    for index, one in enumerate(comparison.coverage[: len(context.spec.model.snapshots)]):
        if found[index, "labels"]:
            labelled.append(index)
        elif one.matched:
            yield context.skip(f"{one.export.title} has no label that was final when it was taken")
    if not any(found[index, "unequal"] for index in labelled):
        return
    final = final.filter(earlier(ORIGIN).is_in(labelled) & ~now.is_null())
    changes = data.adapter.keep(final.filter(comparison.differs(name, now, then, final)).with_columns(then.alias(THEN)))
    is_proof = ~then.is_null() & ~nw.col(LABEL_KNOWN).is_null()
    sizes = data.measure({"revised": count(is_proof), "all": nw.len()}, changes)
    if sizes["revised"]:
        yield _unsettled(context, final, changes.filter(is_proof), is_proof=True)
    elif sizes["all"]:
        yield _unsettled(context, final, changes, is_proof=False)


def _unsettled(context: Context, final: "Frame", changes: "Frame", *, is_proof: bool) -> Finding:
    """A label that was only blank may have been withheld, and one with no maturation was not said to be final."""
    import narwhals as nw

    from datalint.dataset.times import T0
    from datalint.io.table import ROW
    from datalint.point_in_time.exports import TAKEN_AT

    data, label, exports = context.data, context.spec.model.label, exports_in(context, changes)
    rows, examples = data.tally(nw.lit(True), changes.select(ROW).unique(), (*context.spec.row_key, label.column))
    is_dated = label.takes is not None or label.available_at
    message = (
        f"`{label.column}` {'changed' if is_proof or not is_dated else 'was filled in or changed'} on {rows:,} of the "
        f"{prose.counted(data.size_of(final.select(ROW).unique()), 'row')} whose label was "
        f"{'final' if is_dated else 'given'} in {titles(exports)}"
    )
    help = f"ask {context.whom(label.column)} why labels are revised, and stop counting events that arrive late"
    oldest = {0: (nw.col(TAKEN_AT) - nw.col(T0)).max()}
    if (age := data.measure(oldest, changes)[0]) is not None:
        unit = DAY if age >= DAY else HOUR
        message += f"; labels take over {Duration.elapsed(age - age % unit or age).words()} to settle"
        if not data.size_of(final.filter(nw.col(TAKEN_AT) - nw.col(T0) > age)):
            message += ", and may never: the oldest changed too"
        else:
            # A label that is due at the very moment of an export is not held to it.
            enough = Duration.elapsed(age - age % unit + unit)
            help += f"; or declare `maturation: {enough}` or more, and widen the split's gap to match"
            help += ", with each label's last change as its `available_at`" * bool(label.available_at)
    return context.finding(
        message,
        cost="the split's gap and the newest labels were judged by too short a wait",
        help=help,
        marks=[
            context.mark("label", "available_at" if label.available_at else "maturation", note="labels take longer"),
            *export_marks(context, exports, "holds other labels"),
        ],
        severity="error" if is_proof else "warning",
        subject="snapshots",
        rows=rows,
        examples=with_earlier_values(context, examples, label.column, changes),
    )
