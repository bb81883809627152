"""A column that the rows show to be made from the future, whatever the spec says."""

from datalint.checks.context import Context, Outcomes
from datalint.checks.timeline.recomputed import is_verified, recomputed, skips
from datalint.checks.undeclared.future_window.aggregates import future_aggregate
from datalint.checks.undeclared.future_window.later_rows import later_rows


def check(context: Context) -> Outcomes:
    windows, settled = recomputed(context), set[str]()
    for window in windows:
        difference = window.verdict.difference
        if difference and difference.future:
            settled.update(window.features)
            yield future_aggregate(context, window, difference)
        elif is_verified(context.data, window.cause.origin):
            settled.add(window.cause.origin)
    yield from skips(context, windows)
    yield from later_rows(context, settled)
