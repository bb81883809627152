"""How far each feature's timing is proven, and how far it is taken on trust."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter

from datalint.checks.causes import checkable_timestamps
from datalint.checks.context import Context
from datalint.checks.exports import compared, why_unable
from datalint.checks.formula_mismatch import computable, with_formulas
from datalint.findings import Level
from datalint.spec.columns import Declaration


def levels(context: Context, failed: Collection[str] = (), *, recompute: bool = True) -> dict[str, Level]:
    """Each feature's level. Without `recompute`, only the aggregates that a rule has recomputed count as such."""
    proven, found = proofs(context, recompute=recompute, served=True), dict[str, Level]()
    for name in context.features:
        is_unknown = any(cause.kind == "unknown" for cause in context.timeline.causes(name))
        found[name] = "failed" if name in failed else proven.get(name, "unknown" if is_unknown else "declared")
    return found


def proofs(context: Context, *, recompute: bool = True, served: bool = False) -> dict[str, Level]:
    """The verified features, each at its highest level. A serving log has only some rows, so the heuristics, which
    look at the others too, leave out `served`."""
    if context.dataset is None:
        return {}
    formulas = computable(context, with_formulas(context))
    if formulas:
        inputs = (name for one in formulas for name in one.column.derived_from if name in context.data.table)
        context = context._replace(features=tuple(dict.fromkeys((*context.features, *inputs))))
    found: dict[str, Level] = dict.fromkeys(_timestamped(context), "timestamped")
    found |= dict.fromkeys(_served(context, recompute) if served else (), "served")
    found |= context.proven
    found |= dict.fromkeys(_recomputed(context, recompute), "recomputed")
    if formulas:
        found |= dict.fromkeys(_computed(context, formulas, found.keys(), recompute), "recomputed")
    return found


def _computed(
    context: Context, formulas: Sequence[Declaration], verified: Collection[str], recompute: bool
) -> Iterator[str]:
    """Those that are their `expr` on every row, of inputs that are verified or that name the row."""
    from datalint.point_in_time.formulas import known_mismatches, mismatches

    spec, point = context.spec, context.spec.model.prediction_point
    tallies = mismatches(context.data, formulas) if recompute else known_mismatches(context.data)
    holding = {name: spec.inputs(name) for name, tally in tallies.items() if not tally.rows}
    given = (*spec.key_columns, *([point.column] if point and point.offset.longest >= 0 else []))
    sound = {*verified, *(name for name in given if not context.timeline.latest(name).is_late)} - context.failed
    for name in TopologicalSorter(holding).static_order():
        if name in holding and name not in context.failed and sound.issuperset(holding[name]):
            sound.add(name)
            yield name


def _served(context: Context, recompute: bool) -> list[str]:
    if not context.spec.model.served or why_unable(context):
        return []
    from datalint.point_in_time.exports import comparisons

    return compared(context).served if recompute or comparisons(context.data) else []


def _timestamped(context: Context) -> Iterator[str]:
    """Those with a timestamp of their own, which is there and in time wherever they have a value."""
    own = {
        name: cause
        for cause, features in checkable_timestamps(context)
        for name in features
        if [(one.kind, one.origin) for one in context.timeline.causes(name)] == [("timestamp", name)]
    }
    if own:
        from datalint.point_in_time.timestamped import in_time

        yield from in_time(context.data, {name: cause.timestamp for name, cause in own.items() if cause.timestamp})


def _recomputed(context: Context, recompute: bool) -> Iterator[str]:
    """Those that are their own aggregate on every row, over events that are known to be in time."""
    windows = {}
    for name in context.features:
        aggregate, causes = context.spec.declaration(name).column.aggregate, context.timeline.causes(name)
        own = next((cause for cause in causes if cause.kind == "window" and cause.origin == name), None)
        in_doubt = any(cause.kind in ("unknown", "fitted") or (cause.is_late and cause is not own) for cause in causes)
        if own and aggregate and aggregate.function and not (in_doubt or own.touches_t0):
            windows[name] = own
    if windows:
        from datalint.checks.recomputed import Recomputed, Verdict, verdicts

        known: Mapping[str, Verdict] = verdicts(context, list(windows.values()) if recompute else [])
        for name, cause in windows.items():
            verdict = known.get(name)
            if verdict and verdict.compared == context.data.rows and Recomputed(cause, (), verdict).is_proven:
                yield name
