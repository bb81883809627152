"""A held-out row that equals an earlier set's row in every feature."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.split.boundaries import planned_split
from datalint.findings import Severity
from datalint.screens.chance import poisson_tail

if TYPE_CHECKING:
    from datalint.checks.split.twin_odds import Odds
    from datalint.checks.split.twins import Pairing

NEEDS = ("rows",)


def check(context: Context) -> Outcomes:
    import narwhals as nw

    from datalint.checks.split import twins
    from datalint.checks.split.twin_odds import odds_of_twins
    from datalint.dataset.row_ids import possible_row_ids
    from datalint.dataset.sides import either
    from datalint.dataset.table import ROW

    data, pairings = context.data, _pairings(context)
    if isinstance(pairings, str):
        yield context.skip(pairings)
        return
    features = twins.comparable_features(data)
    # Telling a row id costs a pass, which most tables never need: rows already differ without the likely ones.
    likely_ids = set(possible_row_ids(data, features))
    plain = data.fields(name for name in features if name not in likely_ids)
    alike = cache(lambda group: data.adapter.repeated(data.frame, group))
    if plain and alike(twins.selective_halves(data, plain)[0]) is None:
        return
    features = twins.compared_for_copies(data)
    if not features:
        yield context.skip("no feature is left to compare once row ids are set aside")
        return
    fields = data.fields(features)
    halves = twins.selective_halves(data, fields)
    if (agreeing := alike(halves[0])) is None:
        return
    near = agreeing = data.adapter.keep(agreeing)
    if (candidates := data.adapter.repeated(agreeing, fields)) is None:
        return
    rows, examples = data.tally(either(pairing.twins(fields) > 0 for pairing in pairings), candidates, show=features)
    if not rows:
        return
    if len(halves) < 2:
        near = data.frame
    elif (others := alike(halves[1])) is not None:
        near = data.adapter.keep(nw.concat([agreeing, others.join(agreeing.select(ROW), on=ROW, how="anti")]))
    odds = odds_of_twins(data, near, fields, pairings, rows)
    severity, planned = _severity(context, odds), not data.folds
    expected = max(odds[0].from_neighbours, odds[0].if_independent)
    compared = "the only feature" if len(features) == 1 else f"all {len(features):,} features"
    if planned:
        message = (
            f"{prose.counted(rows, 'row equals', 'rows equal')} another in {compared}, "
            "and the planned split can part them"
        )
    else:
        message = (
            f"{prose.counted(rows, 'held-out row equals', 'held-out rows equal')} a row of an earlier set in {compared}"
        )
    chance = "chance would give hardly any" if expected < 1 else "more than chance explains"
    if severity == "info":
        chance = "coarse or blank rows look alike"
    yield context.finding(
        message + {"error": "", "warning": "; chance may not explain them", "info": ", as chance explains"}[severity],
        cost=(
            "with features this coarse, different cases look alike, and the score is not inflated"
            if severity == "info"
            else "the model is scored on rows that it has already seen"
        ),
        help={
            "error": "remove the copies before splitting, and resample only within the training rows",
            "warning": (
                f"ask {context.whom()} whether a record can be entered twice; if so, remove the copies before splitting"
            ),
            "info": "nothing to do, unless records can be entered twice",
        }[severity],
        marks=[context.mark("split", note=chance)],
        severity=severity,
        rows=None if planned else rows,
        examples=examples,
    )


def _pairings(context: Context) -> "list[Pairing] | str":
    """One for each set that is held out; or why there is none."""
    import narwhals as nw

    from datalint.checks.split.entities import known_entities
    from datalint.checks.split.twins import Pairing
    from datalint.dataset.sides import either
    from datalint.dataset.table import ROW
    from datalint.dataset.times import T0

    data, plan = context.data, planned_split(context)
    known = [] if context.lacks("time") else list(map(data.fields, known_entities(context.spec, data)))
    if plan is None:
        return context.lacks("sides") or [
            Pairing(side.member, either(earlier.member for earlier in sides[:place]), [ROW], known)
            for sides in data.folds
            for place, side in enumerate(sides)
            if place
        ]
    if plan.strategy == "temporal" and (reason := context.lacks("time")):
        return reason
    if not all(name in data.table for name in plan.by):
        return "a column of the split is not in the data"
    everyone = nw.col(ROW) >= 0
    return [Pairing(everyone, everyone, [T0] if plan.strategy == "temporal" else data.fields(plan.by) or [ROW], known)]


def _severity(context: Context, odds: Sequence["Odds"]) -> Severity:
    margin, level = context.threshold("doubt_margin"), context.threshold("significance")
    surprising = [
        one
        for one in odds
        if poisson_tail(round(one.pairs * one.seen), one.seen * max(margin * one.from_neighbours, one.if_independent))
        < level
    ]
    if any(
        one.pairs > context.threshold("sure_margin") * max(one.from_neighbours, one.if_independent)
        for one in surprising
    ):
        return "error"
    return "warning" if surprising else "info"
