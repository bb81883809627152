"""A feature whose value is no longer the one that an earlier export or the serving log holds."""

from collections.abc import Sequence

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.exports import (
    by_label,
    compared,
    export_marks,
    exports_in,
    follows_label,
    titles,
    unmatched,
    why_unable,
    with_earlier_values,
)
from datalint.findings import Finding
from datalint.spec.columns import matches

CHECKSUM_RANGE = 2**24
"""Whole numbers sum alike in any order, and an Int64 holds the sum of any number of rows of these."""


def check(context: Context) -> Outcomes:
    if reason := why_unable(context):
        yield context.skip(reason)
        return
    import narwhals as nw

    from datalint.io.table import ROW

    comparison = compared(context)
    yield from unmatched(context)
    for one in comparison.coverage:
        if one.matched and not one.past:
            yield context.skip(f"no row of {one.export.title} was predicted before its `taken_at`")
    seen = frozenset[str]().union(*(one.columns for one in comparison.coverage))
    if (unseen := [name for name in context.features if name not in seen]) and any(c.past for c in comparison.coverage):
        yield context.skip("no earlier export or serving log has them", unseen)
    changed = [name for name in context.suspects if name in comparison.changes]
    if refitted := [name for name in changed if _is_fitted(context, name)]:
        yield context.skip("they changed, but are declared as fitted, so each export fits them anew", refitted)
    causes: dict[object, list[str]] = {}
    for name in (name for name in changed if name not in refitted):
        # Columns that changed on the same rows were overwritten together.
        rows = context.data.adapter.with_draw(comparison.changes[name].select(ROW).unique(), "draw", [ROW])
        checksum = (nw.col("draw") * CHECKSUM_RANGE).cast(nw.Int64).sum()
        same_rows = context.data.measure({"rows": nw.len(), "checksum": checksum}, rows).values()
        causes.setdefault((context.spec.owner(name), _former_name(context, name), *same_rows), []).append(name)
    for names in causes.values():
        yield _overwritten(context, names)


def _is_fitted(context: Context, name: str) -> bool:
    patterns = [pattern for step in context.spec.model.preprocessing for pattern in step.columns]
    return any(cause.kind == "fitted" for cause in context.timeline.causes(name)) or any(
        matches(pattern, column) for pattern in patterns for column in context.spec.lineage(name)
    )


def _overwritten(context: Context, names: Sequence[str]) -> Finding:
    import narwhals as nw

    from datalint.io.table import ROW
    from datalint.point_in_time.exports import IS_PAST, LABEL, NOW, THEN

    comparison, data = compared(context), context.data
    changes, exports = comparison.changes[names[0]], exports_in(context, comparison.changes[names[0]])
    past = comparison.pairs.filter(nw.col(IS_PAST) & comparison.both_have(names[0])).select(ROW, LABEL)
    past = past.unique(ROW) if len(context.spec.exports) > 1 else past
    everyone, said = by_label(context, past, nw.col(LABEL)), []
    for name in names:
        is_number = comparison.table.dtype(name).is_numeric()
        step = nw.col(NOW).cast(nw.Float64) - nw.col(THEN).cast(nw.Float64) if is_number else nw.lit(None, nw.Float64)
        steps = comparison.changes[name].with_columns(step=step).group_by(ROW, LABEL).agg(nw.col("step").mean())
        said.append(follows_label(everyone, by_label(context, steps, nw.col(LABEL), nw.col("step"))))
    rows, examples = data.tally(nw.lit(True), changes.select(ROW).unique(), (*context.spec.row_key, *names))
    doubt = _doubt(context, is_logged=any(export.taken_at is None for export in exports))
    if former := _former_name(context, names[0]):
        doubt = f"if it is the column that was called `{former}`, which it equals on most rows, "
    them = prose.agreeing(names, "it", "them")
    return context.finding(
        f"{prose.named(names)} changed after the prediction on {rows:,} of the "
        f"{prose.counted(data.size_of(past), 'row')} compared with {titles(exports)}{max(said)}",
        cost=f"{doubt}the model learns from values that were written later, not from those that production has",
        help=f"ask {context.whom(*names)} what overwrites {them}; rebuild {them} from the values as they stood at each "
        f"prediction, or drop {prose.named(names)} (`role: ignore`)",
        marks=[
            context.column_mark(names[0], "available_at", note="overwritten later"),
            *export_marks(context, exports, "holds other values"),
        ],
        columns=names,
        severity="warning" if doubt else None,
        rows=rows,
        examples=with_earlier_values(context, examples, names[0], changes),
    )


def _former_name(context: Context, name: str) -> str | None:
    """Where it differs only from columns of another name."""
    comparison, exports = compared(context), context.spec.exports
    if not comparison.former_names:
        return None
    found = [
        comparison.former_names.get((exports.index(one), name)) for one in exports_in(context, comparison.changes[name])
    ]
    return None if None in found else found[0]


def _doubt(context: Context, *, is_logged: bool) -> str:
    """What would make the change harmless, where the spec cannot rule it out."""
    if any(not step.columns for step in context.spec.model.preprocessing):
        return "unless a preprocessing step of every feature was fitted anew, "
    return "unless each export is a prediction of its own, " if context.lacks("time") and not is_logged else ""
