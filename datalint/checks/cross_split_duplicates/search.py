"""The search for equal rows, with and without the columns that may be ids, and its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

import narwhals as nw

from datalint.analysis.duplicates import Pairing, compared_for_copies, equal_rows
from datalint.analysis.entities import known_entities
from datalint.analysis.significance import poisson_tail
from datalint.checks.boundaries import planned_split
from datalint.checks.context import Context
from datalint.checks.cross_split_duplicates.chance import Collisions, collisions
from datalint.checks.cross_split_duplicates.ids import Ids, hiding_ids, may_have_copies
from datalint.dataset.partitions import either
from datalint.dataset.rows import Tally
from datalint.dataset.times import T0
from datalint.findings import SEVERITIES, Severity
from datalint.io.table import ROW


class Duplicates(NamedTuple):
    features: Sequence[str]
    """Those in which the rows are equal."""
    ids: Sequence[str]
    """The features that only the copies show to be ids."""
    tally: Tally
    severity: Severity
    expected: float


def search(context: Context) -> Duplicates | str | None:
    """The gravest account of the equal rows; or why none could be looked for."""
    data, pairings = context.data, _pairings(context)
    if isinstance(pairings, str):
        return pairings
    if not may_have_copies(data):
        return None
    if not (features := compared_for_copies(data)):
        return "no feature is left to compare once row ids are set aside"
    found = [_equal_but_for(Ids((), 1, same_label=False), context, features, pairings)]
    for ids in hiding_ids(data, features):
        # With no prediction point, a known entity's next row differs from the last in just such a column.
        exempt = context.lacks("time") and [data.fields(keys) for keys in known_entities(context.spec, data)]
        paired = [pairing._replace(known=exempt, moment=ROW) for pairing in pairings] if exempt else pairings
        found.append(_equal_but_for(ids, context, features, paired))
    return min(filter(None, found), key=lambda one: (SEVERITIES.index(one.severity), -one.tally.rows), default=None)


def _equal_but_for(ids: Ids, context: Context, names: Sequence[str], pairings: Sequence[Pairing]) -> Duplicates | None:
    data, features = context.data, [name for name in names if name not in ids.names]
    fields = data.fields(features)
    if (equal := equal_rows(data, fields)) is None:
        return None
    tally = data.tally(either(pairing.matches(fields) > 0 for pairing in pairings), equal, show=features)
    if tally.rows < ids.least_rows:
        return None
    counts = collisions(data, equal, fields, pairings, same_label=ids.same_label)
    if not (verdicts := [(severity, one.expected) for one in counts if (severity := _severity(context, one))]):
        return None
    severity, expected = min(verdicts, key=lambda verdict: SEVERITIES.index(verdict[0]))
    return Duplicates(features, ids.names, tally, severity, expected)


def _pairings(context: Context) -> list[Pairing] | str:
    """One for each set that is held out; or why there is none."""
    data, plan = context.data, planned_split(context)
    known = [] if context.lacks("time") else list(map(data.fields, known_entities(context.spec, data)))
    if plan is None:
        return context.lacks("partitions") or [
            Pairing(partition.member, either(earlier.member for earlier in partitions[:index]), [ROW], known)
            for partitions in data.folds
            for index, partition in enumerate(partitions)
            if index
        ]
    if plan.is_by_time and (reason := context.lacks("time")):
        return reason
    if not all(name in data.table for name in plan.by):
        return "a column of the split is not in the data"
    everyone = nw.col(ROW) >= 0
    return [Pairing(everyone, everyone, [T0] if plan.is_by_time else data.fields(plan.by) or [ROW], known)]


def _severity(context: Context, found: Collisions) -> Severity | None:
    """None where chance explains the equal rows."""
    allowed = context.threshold("doubt_margin") * found.expected
    if poisson_tail(found.pairs, allowed) >= context.threshold("significance"):
        return None
    if found.may_be_derived:
        return "warning"
    return "error" if found.pairs > context.threshold("sure_margin") * found.expected else "warning"
