"""A model that a constant, one feature or the last known label beats."""

from datalint.analysis.scores import Contest, Scores
from datalint.checks.context import Context, Outcomes
from datalint.prose import figure


def check(context: Context, scores: Scores) -> Outcomes:
    if scores.why_too_few:
        yield context.skip(scores.why_too_few)
        return
    if not scores.features:
        yield context.skip("no feature is left with the findings fixed")
        return
    fixed = best = scores.fixed
    better = _winners(context, fixed)
    # That the default model overfits would be no fault of the data.
    if scores.regularised and (better or fixed.score.low <= scores.chance):
        best = max(fixed, scores.regularised(), key=lambda contest: contest.score.value)
        better = [words for words in better if words in _winners(context, best)]
    scored = f"with the findings fixed, {scores.metric} is {figure(fixed.score.value)}"
    if better:
        words = max(better, key=lambda words: fixed.baselines[words].first)
        yield context.finding(
            f"{scored}, below the {figure(fixed.baselines[words].first)} of {words}",
            cost="a rule of thumb would serve production better than this model",
            help=(
                "see that labels and features are joined on the right rows, and mean the same in every set"
                if words == next(iter(fixed.baselines))
                else f"give the model what {words} knows as a feature, or simplify it until it does as well"
            ),
            marks=[context.mark("label")],
            evidence="model",
        )
    elif best.score.low <= scores.chance:
        yield context.finding(
            f"{scored}, which is no better than a constant",
            cost="on these rows the features say nothing measurable about the label",
            help="look for features that bear on the label, and see that they are joined on the right rows",
            marks=[context.mark("label")],
            evidence="model",
            severity="info",
        )


def _winners(context: Context, contest: Contest) -> list[str]:
    """The baselines that lead by the margin, even less some standard errors."""
    errors, margin = context.threshold("standard_errors"), context.threshold("margin")
    return [words for words, lead in contest.baselines.items() if lead.gap.value - errors * lead.gap.error > margin]
