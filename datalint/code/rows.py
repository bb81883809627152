"""Which rows a value holds: parts of tables, each told by the cuts that led to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from datalint.code.sources import Site

MOST_PARTS = 64
"""Cutting and stacking can double the parts at each step. Past this, a table's parts are known by what they share."""


@dataclass(frozen=True, slots=True)
class Cut:
    """One way of taking some rows. A split is known by its call, and a slice or a filter by its text."""

    how: Literal["split", "fold", "head", "slice", "filter"]
    key: object
    partition: int = 0
    """Of a split, where 0 is the training set."""
    site: Site | None = field(default=None, compare=False)
    is_shuffled: bool = field(default=False, compare=False)

    @property
    def is_split(self) -> bool:
        return self.how in ("split", "fold")


class Part(NamedTuple):
    table: object
    cuts: frozenset[Cut] = frozenset()


Rows = tuple[Part, ...]
"""In the order in which they were stacked."""


def partitions(how: Literal["split", "fold"], site: Site, is_shuffled: bool, count: int = 2) -> list[Cut]:
    """Those of a new split, the training set first."""
    key = object()
    return [Cut(how, key, index, site, is_shuffled) for index in range(count)]


def fresh() -> Rows:
    return (Part(object()),)


def taken(rows: Rows, *cuts: Cut) -> Rows:
    return tuple(Part(table, earlier.union(cuts)) for table, earlier in rows)


def stacked(pieces: Iterable[Rows]) -> Rows:
    parts = tuple(dict.fromkeys(part for rows in pieces for part in rows))
    if len(parts) <= MOST_PARTS:
        return parts
    shared: dict[object, frozenset[Cut]] = {}
    for table, cuts in parts:
        shared[table] = shared.get(table, cuts) & cuts
    return tuple(Part(*pair) for pair in shared.items())


def contains(whole: Part, part: Part) -> bool:
    return whole.table is part.table and whole.cuts <= part.cuts


def covers(whole: Rows, rows: Rows) -> bool:
    return bool(rows) and all(any(contains(one, part) for one in whole) for part in rows)


def _is_apart(trained: Part, part: Part) -> bool:
    if trained.table is not part.table:
        return True
    ours, theirs = trained.cuts - part.cuts, part.cuts - trained.cuts
    return bool(ours and theirs) and any(cut.how != "head" for cut in ours | theirs)


def held_out(rows: Rows, trained: Rows) -> Rows:
    """The parts of `rows` that the code keeps apart from those that a model was fitted on."""
    return tuple(part for part in rows if all(_is_apart(one, part) for one in trained))


def boundary(held: Rows, trained: Rows) -> Cut | None:
    """The cut that parts the two, a split if there is one. Separate tables have none."""
    shared = {cut for part in trained for cut in part.cuts}
    tables, splits = {part.table for part in trained}, {cut.key for cut in shared}
    cuts = [cut for part in held if part.table in tables for cut in part.cuts - shared if cut.site]
    if len(cuts) == 1:
        return cuts[0]
    return min(
        cuts,
        key=lambda cut: (not cut.is_split, cut.key not in splits, cut.how == "filter", cut.site and cut.site.span),
        default=None,
    )


def sees(learned: Rows, held: Rows, cut: Cut | None) -> bool:
    """Whether what was learned from some rows surely drew on those that `cut` holds out.

    A filter, such as one on a category, takes rows from every partition of a split. Where filters are themselves the
    split, or another split is involved, the overlap is unknown, and that is no finding.
    """
    by_filter = cut is not None and cut.how == "filter"

    def draws_on(one: Part, part: Part) -> bool:
        if one.table is not part.table:
            return False
        return part.cuts <= one.cuts or all(c.how == "filter" and not by_filter for c in one.cuts - part.cuts)

    # Tables that were stacked and are then cut by position or by a flag most likely come apart where they were joined.
    enough = any if cut is None or cut.is_split else all
    return bool(held) and enough(any(draws_on(one, part) for one in learned) for part in held)
