"""The features that no finding names, and that a fix would leave leaking unless it took them along."""

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import TopologicalSorter

from datalint.fixing.resplitting import Folds
from datalint.spec.availability import Timeline
from datalint.spec.models import Step

_READS_LABELS = re.compile(r"target|woe|select|sampl|smote|^(?!.*(hot|ordinal)).*encod", re.IGNORECASE)
"""A step says what it is only by its name."""


def made_from_faulty(
    timeline: Timeline,
    features: Sequence[str],
    dropped: Collection[str],
    built: Collection[str],
    fresh: Collection[str],
) -> list[str]:
    """The features made from a `dropped` column, or from the old values of a `built` one. `fresh` have new values."""
    inputs = {name: list(_inherited(timeline, name)) for name in timeline.spec.lineage(*features)}
    lost, renewed = set(dropped), set(built)
    for name in TopologicalSorter(inputs).static_order():
        if lost.intersection(inputs[name]):
            lost.add(name)
        elif renewed.intersection(inputs[name]):
            (renewed if name in fresh else lost).add(name)
    return [name for name in features if name in lost and name not in dropped]


def _inherited(timeline: Timeline, name: str) -> Iterator[str]:
    """The inputs whose fault would be this column's too. A window waits for an input that is known to come late."""
    spec = timeline.spec
    column = spec.declaration(name).column
    yield from (one for one in column.derived_from if not spec.describes_problem(one))
    for one in column.aggregate.reads if column.aggregate and column.aggregate.source is None else ():
        is_awaited = column.window and any(cause.is_late or cause.timestamp for cause in timeline.causes(one))
        if not (is_awaited or spec.describes_problem(one)):
            yield one


def _is_stale(before: Folds, after: Folds, *, of_label: bool) -> bool:
    """Whether a statistic of the training rows `before` would leak into the sets `after`.

    A row that only leaves training does so because its label gives held-out ones away, so it spoils statistics of the
    label alone.
    """
    spoiling = ([*new[1:], *[~new[0]] * of_label] if new[1:] else [] for new in after)
    return any((old[0] & rows).any() for old, some in zip(before, spoiling, strict=True) for rows in some)


def fitted_on_other_rows(timeline: Timeline, features: Sequence[str], before: Folds, after: Folds) -> dict[str, str]:
    """The features that hold a statistic of training rows which are none now, each with the column that declares it."""
    is_stale = {of_label: _is_stale(before, after, of_label=of_label) for of_label in (False, True)}
    return {
        name: cause.origin
        for name in features
        for cause in timeline.causes(name)
        if cause.fitted_on in ("train", "out_of_fold") and is_stale[cause.of_label]
    }


def stale_steps(steps: Sequence[Step], before: Folds, after: Folds) -> list[Step]:
    """Those that were fitted on training rows which are none now."""
    return [
        one
        for one in steps
        if one.fitted_on != "all"
        and _is_stale(before, after, of_label=one.fitted_on == "out_of_fold" or bool(_READS_LABELS.search(one.step)))
    ]
