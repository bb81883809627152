"""A declared aggregate whose stored values need events that were not readable at the prediction point."""

from datalint import prose
from datalint.checks.context import Context
from datalint.checks.declared.future_window import COST
from datalint.checks.timeline.recomputed import Recomputed, difference_finding
from datalint.dataset.windows.explanation import Difference
from datalint.findings import Finding


def future_aggregate(context: Context, window: Recomputed, difference: Difference) -> Finding:
    name, rows, late = window.cause.origin, difference.tally.rows, difference.late_events
    seen = f"on {rows:,} of {prose.counted(window.verdict.compared, 'row')} it "
    if late is None:
        seen += "differs from its declaration, and most of a sample of those need events that were not readable yet"
    else:
        when = "loaded later" if window.cause.on_trust else "not readable yet"
        aggregate = context.spec.declaration(name).column.aggregate
        # Every event changes a total, but only some change a maximum.
        verb = "sees" if aggregate and aggregate.function in ("min", "max", "n_unique", "last") else "needs"
        seen += f"{verb} {prose.counted(late, 'event')} that {prose.agreeing(late, 'was', 'were')} {when}"
    return difference_finding(
        context,
        window,
        f"`{name}` matches {difference.matches}: {seen}",
        cost=COST,
        help=f"rebuild `{name}` as it is declared, from the events that were readable at each row's prediction",
        note="the stored values do not keep to this",
    )
