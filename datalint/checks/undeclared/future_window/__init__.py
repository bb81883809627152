"""A column that the rows show to be made from the future, whatever the spec says."""

from datalint.checks.context import Context, Outcomes
from datalint.checks.recomputed import recomputed, skips
from datalint.checks.undeclared.future_window.aggregates import future_aggregate


def check(context: Context) -> Outcomes:
    windows = recomputed(context)
    for window in windows:
        if window.verdict.difference and window.verdict.difference.future:
            yield future_aggregate(context, window, window.verdict.difference)
    yield from skips(context, windows)
