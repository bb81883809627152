"""Labels that were read before they were final."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Outcomes

if TYPE_CHECKING:
    import narwhals as nw

NEEDS = ("label",)


def _why_unchecked(context: Context) -> str | None:
    from datalint.dataset.times import LABEL_KNOWN, OBSERVED

    label = context.spec.model.label
    if label.observed_until is None:
        return "the label has no `observed_until`"
    if label.takes is None and label.available_at is None:
        return "the label has no `maturation`"
    if not {LABEL_KNOWN, OBSERVED} <= context.data.times.present:
        return context.lacks("time") or "a stamp of the label is not in the data"
    return None


def _tests(context: Context) -> tuple["nw.Expr", "nw.Expr"]:
    """Labels that are immature, and labels of which that cannot be told."""
    import narwhals as nw

    from datalint.dataset.times import LABEL_KNOWN, OBSERVED

    labelled, young = ~context.data.col(context.spec.label).is_null(), nw.col(LABEL_KNOWN) > nw.col(OBSERVED)
    return labelled & young, labelled & young.is_null()


def measures(context: Context) -> dict[Hashable, "nw.Expr"]:
    import narwhals as nw

    from datalint.dataset.rows import count
    from datalint.dataset.times import T0

    if _why_unchecked(context):
        return {}
    young, untold = _tests(context)
    earliest: dict[Hashable, nw.Expr] = (
        {} if context.lacks("time") else {"first": nw.when(young).then(nw.col(T0)).min()}
    )
    return {"young": count(young), "untold": count(untold), **earliest}


def check(context: Context) -> Outcomes:
    if reason := _why_unchecked(context):
        yield context.skip(reason)
        return
    data, label, measured = context.data, context.spec.model.label, context.measured
    if measured["untold"]:
        yield context.skip(f"{prose.counted(measured['untold'], 'label')} with no time to compare")
    if not measured["young"]:
        return
    rows, examples = data.tally(_tests(context)[0], show=(label.column, data.clock.anchor))
    first = measured.get("first")
    start = "" if first is None else f"; the earliest is predicted at {data.clock.words(first)}"
    yield context.finding(
        f"{prose.counted(rows, 'row carries', 'rows carry')} a label that was not final when the outcomes were "
        "extracted",
        cost="outcomes that had yet to happen count as absent, so recent rows teach and score the wrong answer",
        help=f"null the label on those rows, or drop them{start}",
        marks=[
            context.mark("label", "observed_until", note="outcomes end here"),
            context.mark("label", "available_at" if label.available_at else "maturation", note="labels take this long"),
        ],
        rows=rows,
        examples=examples,
    )
