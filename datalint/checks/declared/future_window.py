"""A window that is readable only after the prediction point."""

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.timeline.causes import cause_finding, cause_mark
from datalint.findings import Finding, Mark
from datalint.spec.availability import Cause
from datalint.spec.durations import ZERO

COST = "in production those events have not arrived, so the model gets other values than it trained on"


def check(context: Context) -> Outcomes:
    for cause, features in context.timeline.by_cause(context.features, "window", "whole source"):
        if cause.kind == "whole source":
            window = f"window: {{to: {_safe_end(context, cause)}}}"
            yield cause_finding(
                context,
                cause,
                features,
                ("aggregates a source with no window", "aggregate a source with no window"),
                cost="it takes in every event up to the export, those after the prediction too",
                help=f"rebuild it over the events readable at the prediction, and declare `{window}`",
                marks=[cause_mark(context, cause, "no `window` bounds this")],
            )
        elif cause.is_late:
            yield _late(context, cause, features)
        elif cause.touches_t0:
            owner = context.whom(cause.origin)
            yield cause_finding(
                context,
                cause,
                features,
                (
                    "has a window that includes the instant of the prediction",
                    "have windows that include the instant of the prediction",
                ),
                cost="if the value of that instant is not known yet, the feature holds part of the outcome",
                help=f"ask {owner} whether that value is known at once; then declare its `available_at` or the "
                "source's `delay`, or use `closed: left`",
                marks=[cause_mark(context, cause, "includes its right end", "closed")],
                severity="warning",
            )
        elif cause.on_trust and context.dataset is None:
            yield context.skip("an as-of window was taken on trust, not recomputed", features)


def _safe_end(context: Context, cause: Cause) -> str:
    aggregate = context.spec.declaration(cause.origin).column.aggregate
    delay = context.spec.sources[aggregate.source].source.delay if aggregate and aggregate.source else None
    return str(-delay) if delay else "0d"


def _late(context: Context, cause: Cause, features: tuple[str, ...]) -> Finding:
    assert cause.window
    delay, ends = cause.delay, cause.window.to.relative_to("the prediction")
    when = "after the prediction" if cause.at is None else cause.at.relative_to("the prediction")
    marks = [cause_mark(context, cause, f"ends {ends}", "to")]
    if delay and delay.span and delay.length != ZERO:
        marks.append(Mark(delay.span, delay.words))
    if delay and delay.length is None:
        fix = "declare how long its input takes and end the window that much earlier"
    else:
        fix = f"end the window at {-delay.length if delay and delay.length else '0d'}"
    if cause.window.to.longest <= 0:
        fix += ", or use only the events readable at the prediction and declare `as_of: true`"
    return cause_finding(
        context,
        cause,
        features,
        (f"has a window that is readable only {when}", f"have windows that are readable only {when}"),
        cost=COST,
        help=f"rebuild {prose.named(features)}: {fix}",
        marks=marks,
    )
