"""A label that differs from its declared aggregate, or needs events that come after it is said to be final."""

from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.findings import Finding, Severity

if TYPE_CHECKING:
    from datalint.dataset.rows import Tally
    from datalint.point_in_time.aggregates import Recipe
    from datalint.point_in_time.explanation import Difference

NEEDS = ("label", "time")
_OPPOSITES = {"any": "none", "none": "any"}
_LATE_COST = "the split's gap and the newest labels are judged by a maturation that is too short"


def check(context: Context) -> Outcomes:
    from datalint.checks.recomputed import match_words, obstacle_words
    from datalint.point_in_time.aggregates import Recipe
    from datalint.point_in_time.comparison import Comparison, compare
    from datalint.point_in_time.sources import EventSource, NotRecomputable

    data, spec, aggregate = context.data, context.spec, context.spec.model.label.aggregate
    if aggregate is None:
        yield context.skip(spec.undeclared("aggregate"))
        return
    assert spec.model.prediction_point
    found: Comparison | NotRecomputable
    try:
        recipe = Recipe.of_label(data, context.timeline, EventSource.declared(data, spec, aggregate.source))
        found = compare(data, spec.model.prediction_point, [recipe])[spec.label]
    except NotRecomputable as obstacle:
        found = obstacle
    if isinstance(found, NotRecomputable):
        yield context.skip(f"the label was not recomputed: {obstacle_words(found, aggregate)}")
    elif not found.compared:
        yield context.skip("the label was not recomputed: no row has a final label, a key and a prediction point")
    elif found.difference and found.difference.looks_ahead:
        yield _too_long(context, found.difference, match_words(found.difference), found.compared)
    elif found.lateness and found.lateness.late:
        yield _too_slow(context, found.lateness.late, found.compared)
    elif found.difference:
        yield _inverted(context, recipe, found.difference) or _differing(
            context, found.difference, match_words(found.difference), found.compared
        )


def _inverted(context: Context, recipe: "Recipe", difference: "Difference") -> Finding | None:
    """A label such as churn is 1 where there is no event. Declaring it as `any` must not hide a longer period."""
    from datalint.checks.recomputed import match_words
    from datalint.point_in_time.comparison import Comparison, compare

    spec, opposite = context.spec, _OPPOSITES.get(recipe.aggregate.function or "")
    if not (opposite and spec.model.prediction_point):
        return None
    recipe = recipe._replace(aggregate=recipe.aggregate.model_copy(update={"function": opposite}))
    found = compare(context.data, spec.model.prediction_point, [recipe])[spec.label]
    assert isinstance(found, Comparison)
    if found.difference is None:
        cost, fix = "the spec describes the opposite outcome", f"declare `function: {opposite}`"
        return _finding(context, "is the opposite of its declared aggregate", difference.tally, "warning", cost, fix)
    if not (found.difference.looks_ahead and found.difference.match):
        return None
    return _too_long(context, found.difference, f"`{opposite}` over {match_words(found.difference)}", found.compared)


def _too_long(context: Context, difference: "Difference", matches: str | None, compared: int) -> Finding:
    fix, match = "rebuild the label over its declared window", difference.match
    if match and match.change == "other end" and match.interval.end and not difference.is_rough:
        fix += f"; or declare `to: {match.interval.end.shift}`, with no shorter `maturation`, and widen the split's gap"
    message = f"{'roughly ' * difference.is_rough}matches {matches}: {_needing(difference.tally, compared)}"
    return _finding(context, message, difference.tally, "error", _LATE_COST, fix)


def _too_slow(context: Context, late: "Tally", compared: int) -> Finding:
    message = f"counts its window's events however late they arrive: {_needing(late, compared)}"
    fix = "raise `maturation` by the time that they take, or count only the events that had arrived by then"
    return _finding(context, message, late, "error", _LATE_COST, fix)


def _needing(tally: "Tally", compared: int) -> str:
    return f"on {tally.rows:,} of {prose.counted(compared, 'row')} it needs events from after it is said to be final"


def _differing(context: Context, difference: "Difference", matches: str | None, compared: int) -> Finding:
    message = f"differs from its declared aggregate on {difference.tally.rows:,} of {prose.counted(compared, 'row')}"
    if matches:
        message += f", and matches {matches}"
    cost = "the model learns another outcome than the one that the spec describes"
    fix = f"ask {context.whom()} how the label is computed; then correct the query or the declaration"
    return _finding(context, message, difference.tally, "warning", cost, fix)


def _finding(context: Context, predicate: str, tally: "Tally", severity: Severity, cost: str, fix: str) -> Finding:
    return context.finding(
        f"the label `{context.spec.label}` {predicate}",
        cost=cost,
        help=fix,
        marks=[context.mark("label", "aggregate", note="recomputing this gives other labels")],
        columns=[context.spec.label],
        severity=severity,
        rows=tally.rows,
        examples=tally.examples,
        subject="aggregate",
    )
