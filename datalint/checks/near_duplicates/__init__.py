"""Held-out rows that repeat training rows and their labels, but for small changes."""

import numpy as np

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.near_duplicates.comparing import first_comparison
from datalint.checks.near_duplicates.search import search
from datalint.dataset.rows import MOST_EXAMPLES
from datalint.fixes import RemovePairs

NEEDS = ("label", "partitions")


def _why_unsearched(context: Context) -> str | None:
    if not any(boundary.held_out.labelled for boundary in context.data.boundaries):
        return "no held-out row has a label to compare"
    if not first_comparison(context.data).names:
        return "no feature is left to compare once row ids and constants are set aside"
    return None


def check(context: Context) -> Outcomes:
    if reason := _why_unsearched(context):
        yield context.skip(reason)
        return
    if (found := search(context)) is None:
        return
    (jitter, changed, expected, _), rows = found.change, np.unique(found.pairs[:, 0]).tolist()
    changes = [f"differences of at most {jitter:.1%} of a column's spread"] if jitter else []
    changes += [f"one field, {prose.named((found.names[index] for index in changed), 3, 'or')}"] if changed else []
    chance = f"about {expected:,.0f}" if round(expected) > 1 else "hardly any"
    yield context.finding(
        f"at least {prose.counted(len(rows), 'held-out row repeats', 'held-out rows repeat')} an earlier set's row "
        f"and its label in {prose.counted(len(found.names), 'feature')}, but for "
        f"{prose.listed(changes) or 'case, spacing, last digits, ids or nearly constant columns'}; "
        f"chance would give {chance}",
        cost="the model is scored on rows that it has all but seen",
        help=f"ask {context.whom()} whether a record can be entered twice, or was "
        "augmented; if so, keep its versions in one set",
        marks=[context.mark("split", note="parts the copies")],
        rows=context.data.listed(rows, is_partial=True),
        examples=context.data.examples(rows[:MOST_EXAMPLES], show=found.names),
        fix=RemovePairs(found.pairs),
    )
