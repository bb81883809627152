"""Rows of one family in several sets, where a relative tells a row's label.

Some families of the sample choose among the `families`, and other families, from all rows, confirm the choice.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis import lookups
from datalint.analysis.arrays import Floats, Ints
from datalint.analysis.columns import Column, is_comparable
from datalint.analysis.entities import known_entities
from datalint.analysis.keys import is_name_like
from datalint.analysis.labelled import Labelled, labelled, labelled_rows, why_not_compared
from datalint.analysis.sampling import MOST_ROWS, at_hand
from datalint.analysis.significance import log_binomial_tail, log_p_limit
from datalint.checks.context import Context, Outcomes
from datalint.checks.entity_overlap.families import GroupKey, group_keys
from datalint.dataset.partitions import HELD_OUT, TRAIN
from datalint.dataset.rows import MOST_EXAMPLES, Dataset
from datalint.findings import Finding
from datalint.fixes import KeepEntitiesApart, RemovePairs
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import ROW, Frame

NEEDS = ("label", "partitions")
FAMILY, VERSION, DRAW = "family", "version", "family_draw"
CHOOSING_SHARE = 3
"""One family in so many chooses, where the sample is the whole table."""
LEAST_CHOOSING = 5
"""Fewer families in the sample are no reason for a pass over all rows."""
LEAST_FAMILIES = 10
"""Fewer across the split confirm nothing."""
CHOOSING_Z = 2
"""In standard errors, how much better than a stranger a relative must guess for that pass to be made."""
MOST_CONFIRMED = 4
"""Each costs a pass."""
MOST_UNEXPLAINED_WITH_FEATURES = 0.85
"""Of the label's variance, what may lie within families whose features are alike too."""
ALIKE = 0.7
"""A feature is alike where relatives differ in it by at most this share of what the next family does."""
FILE_NAME = r"^[^@]*[/\\_0-9][^@.]*\.[A-Za-z][A-Za-z0-9]{1,3}$"
"""It has an extension, and unlike a domain or an address, a folder, an underscore or a digit before that."""
MOST_FEATURES = 30
"""They stand for all in that comparison."""
MOST_LINKED_ROWS = 2_000_000
"""Of a larger table, the rows of some families are counted."""


class Guesses(NamedTuple):
    """For one row of each family, how far off a column is when it is read from another row."""

    relative: Floats
    neighbour: Floats
    """From a row of the next family in sorted order. Ids that were issued by class or by time make it small."""
    stranger: Floats

    def beside(self, others: Floats) -> float:
        return float(self.relative.sum() / others.sum()) if others.any() else 1.0

    @property
    def wins(self) -> tuple[int, int]:
        """The sign test's counts: how often the relative is nearer than the stranger, and how often either is."""
        return int((self.relative < self.stranger).sum()), int((self.relative != self.stranger).sum())


def check(context: Context) -> Outcomes:
    data, sample = context.data, labelled(context.data)
    if why_not_compared(data, context.threshold("least_rows")) or sample is None or sample.partitions is None:
        return  # the search for undeclared keys reports the skip
    reported = [one.fix.keys for one in context.own if isinstance(one.fix, KeepEntitiesApart)]
    apart = [data.fields(keys) for keys in (*known_entities(context.spec, data), *reported)]
    names = [name for name in data.table.fields if name != data.label]
    chosen = [found for key in group_keys(data, sample, names) if (found := _chosen(sample, key, apart))]
    chosen = sorted(chosen, key=lambda one: -one[0])[:MOST_CONFIRMED]
    confirmed = [
        (key, _across_the_split(at_hand(data), key))
        for _, key, used in chosen
        if _is_confirmed(context, sample, key, used, apart, len(chosen))
    ]
    explained, named = np.empty(0, dtype=np.intp), set[str]()
    for key, pairs in sorted(confirmed, key=lambda one: -len(one[1])):
        is_new = len(np.setdiff1d(pairs[:, 0], explained)) >= max(context.threshold("least_rows"), len(explained) / 2)
        if is_new and named.isdisjoint(key.names):
            explained, named = np.union1d(explained, pairs[:, 0]), named.union(key.names)
            yield _finding(context, key, pairs)


def _with_family(frame: Frame, key: GroupKey) -> Frame:
    return frame.with_columns(key.family.alias(FAMILY), key.version.alias(VERSION)).drop_nulls(FAMILY)


def _drawn_families(data: Dataset, frame: Frame, key: GroupKey, rows: int) -> Frame:
    """Whole families, about so many rows in all. Each has its own DRAW."""
    parts = {f"part{index}": part for index, part in enumerate(key.parts)}
    frame = data.adapter.with_draw(frame.with_columns(**parts), DRAW, list(parts))
    return _with_family(frame.filter(nw.col(DRAW) * data.rows < rows), key)


def _relatives(rows: pl.DataFrame, apart: Sequence[Sequence[str]]) -> Ints:
    """For each family, in sorted order, the positions of two rows that differ in version and in each of `apart`."""
    _, firsts, family = np.unique(rows[FAMILY].hash().to_numpy(), return_index=True, return_inverse=True)
    codes = (rows[list(fields)].hash_rows().to_numpy() for fields in ([VERSION], *apart))
    differing = np.flatnonzero(np.all([code != code[firsts[family]] for code in codes], axis=0))
    at = differing[np.unique(family[differing], return_index=True)[1]]
    at = at[rows[FAMILY].gather(at).arg_sort().to_numpy()]
    return np.stack([at, firsts[family[at]]], axis=1)


def _guesses(cells: pl.Series, pairs: Ints, *, is_amount: bool, may_mirror: bool = False) -> Guesses:
    """Amounts are compared in ranks. Where the ends of a pair are swapped, a win may become a loss."""
    column = Column(cells)
    pairs = pairs[column.known[pairs].all(axis=1)]
    truth, told = column.codes[pairs.T]
    strangers = column.codes[np.random.default_rng(0).choice(column.order, len(truth))] if len(truth) else truth

    def misses(guess: Ints) -> Floats:
        return np.asarray(np.abs(guess - truth) if is_amount else guess != truth, dtype=np.float64)

    readings = [np.arange(column.cardinality)]
    if may_mirror and is_amount:
        readings.append(readings[0][::-1])
    elif may_mirror and 1 < column.cardinality <= CHOOSING_SHARE:
        swaps = ([1, 0],) if column.is_binary else ([1, 0, 2], [2, 1, 0], [0, 2, 1])
        readings += map(np.array, swaps)
    read = min(readings, key=lambda reading: misses(reading[told]).sum())
    return Guesses(misses(read[told]), misses(read[np.roll(told, 1)]), misses(strangers))


def _of_label(sample: Labelled, rows: pl.DataFrame, pairs: Ints, key: GroupKey) -> Guesses:
    return _guesses(rows[sample.label.field], pairs, is_amount=sample.is_numeric, may_mirror=key.is_pair)


def _chosen(
    sample: Labelled, key: GroupKey, apart: Sequence[Sequence[str]]
) -> tuple[float, GroupKey, pl.Series] | None:
    """How far relatives beat strangers, in standard errors, and the families that showed it."""
    local = PolarsAdapter()
    fields = dict.fromkeys([FAMILY, VERSION, sample.label.field, *chain(*apart)])
    rows = local.collect(_with_family(local.lift(sample.rows), key).select(*fields))
    pairs = _relatives(rows, apart)[:: CHOOSING_SHARE if sample.is_whole else 1]
    if len(pairs) < LEAST_CHOOSING:
        return None
    guesses = _of_label(sample, rows, pairs, key)
    wins, trials = guesses.wins
    z = (2 * wins - trials) / max(trials, 1) ** 0.5
    # Few families cannot be significant, but they can all be right.
    is_promising = z >= CHOOSING_Z or not guesses.relative.any()
    if not is_promising or guesses.beside(guesses.stranger) ** 2 > MOST_UNEXPLAINED_WITH_FEATURES:
        return None
    return z, key, rows[FAMILY].gather(pairs[:, 0])


def _is_confirmed(
    context: Context, sample: Labelled, key: GroupKey, used: pl.Series, apart: Sequence[Sequence[str]], tried: int
) -> bool:
    data = at_hand(context.data)
    drawn = data.collect(_drawn_families(data, labelled_rows(data), key, MOST_ROWS))
    rows = drawn.filter(~pl.col(FAMILY).is_in(used.implode())).sort(ROW).sample(fraction=1, shuffle=True, seed=0)
    # Each family then begins with a training row, and goes on with its held-out ones.
    rows = pl.concat([rows.filter(TRAIN).unique(FAMILY, keep="first", maintain_order=True), rows.filter(HELD_OUT)])
    pairs = _relatives(rows, apart)
    pairs = pairs[rows[TRAIN].to_numpy()[pairs[:, 1]]]
    if len(pairs) < LEAST_FAMILIES:
        return False
    label, power = _of_label(sample, rows, pairs, key), 2 if sample.is_numeric else 1
    if log_binomial_tail(*label.wins, 0.5) > log_p_limit(context.threshold("significance"), tried):
        return False
    unexplained, most = label.beside(label.stranger) ** power, context.threshold("most_unexplained")
    stands_out = label.neighbour.sum() >= lookups.SMOOTH * label.stranger.sum()
    if key.is_pair:
        are_names = set(key.names) <= set(data.key_columns) or sample.column(key.names[0]).is_text
        # Where one class alone is stored twice, the next pair is of that class too.
        return unexplained <= most and (are_names or stands_out or not label.neighbour.any())
    if _is_a_column(data, drawn, key):
        return False
    # The model may read files that the table only names, so their similarity cannot be seen.
    names_files = 2 * rows[VERSION].str.contains(FILE_NAME).sum() > len(rows)
    if stands_out and unexplained <= (max(most, MOST_UNEXPLAINED_WITH_FEATURES) if names_files else most):
        return True
    return unexplained <= MOST_UNEXPLAINED_WITH_FEATURES and _look_alike(data, rows, pairs, key)


def _is_a_column(data: Dataset, rows: pl.DataFrame, key: GroupKey) -> bool:
    """Whether the stem only spells a class, a date or a feature, as a templated id does. Other checks judge those."""
    families = rows[FAMILY].n_unique()
    for name in {*data.features, data.label or "", *([data.clock.anchor] if data.times.clock else [])}:
        cells = rows[data.table.fields[name]]
        if name in key.names or not is_comparable(cells.dtype):
            continue
        filled = rows.select(FAMILY, cells).drop_nulls()
        levels = min(filled[FAMILY].n_unique(), filled[cells.name].n_unique())
        is_one_to_one = 2 * levels > families and filled.n_unique() <= (1 + lookups.CONSTANT) * levels
        if is_one_to_one and (cells.dtype.is_temporal() or is_name_like(Column(cells))):
            return True
    return False


def _look_alike(data: Dataset, rows: pl.DataFrame, pairs: Ints, key: GroupKey) -> bool:
    """Whether most features would let a model recognise a relative."""
    columns = [rows[data.table.fields[name]] for name in data.features if name not in key.names]
    columns = [cells for cells in columns if is_comparable(cells.dtype)][:MOST_FEATURES]
    guesses = [_guesses(cells, pairs, is_amount=cells.dtype != pl.String) for cells in columns]
    alike = [one.beside(one.neighbour) <= ALIKE for one in guesses if 2 * np.count_nonzero(one.stranger) > len(pairs)]
    return sum(alike) >= max(len(alike) / 2, 2)


def _across_the_split(data: Dataset, key: GroupKey) -> Ints:
    """Each row of a family that a boundary parts, with one row from the other set. The held-out ROW comes first."""
    fields = [partition.field for fold in data.folds for partition in fold]
    frame = data.adapter.with_draw(_drawn_families(data, data.frame, key, MOST_LINKED_ROWS), VERSION, [VERSION])
    rows = data.collect(frame.select(ROW, DRAW, VERSION, *fields)).filter(pl.col(VERSION).n_unique().over(DRAW) > 1)
    # What a pattern leaves of the ids that it does not fit, such as `jpg`, is no family.
    rows, found = rows.filter(pl.len().over(DRAW) * LEAST_FAMILIES <= data.rows), []
    for boundary in data.boundaries:
        members = [pl.col(partition.field) for partition in (boundary.held_out, boundary.earlier)]
        ends = [pl.when(one).then(ROW).otherwise(pl.col(ROW).filter(one).min().over(DRAW)) for one in members]
        found.append(rows.filter(members[0] | members[1]).select(held_out=ends[0], earlier=ends[1]).drop_nulls())
    return pl.concat(found).unique().sort(pl.all()).to_numpy().reshape(-1, 2)


def _finding(context: Context, key: GroupKey, pairs: Ints) -> Finding:
    rows, names = np.unique(pairs[:, 0]).tolist(), key.names
    least = "at least " * (context.data.rows > MOST_LINKED_ROWS)
    return context.finding(
        f"{least}{prose.counted(len(rows), 'held-out row has', 'held-out rows have')} {key.words} as a row of an "
        "earlier set, and such a relative tells a row's label beyond chance",
        cost="the held-out score measures memory of these relatives, and a row without one will get a worse model",
        help=f"ask {context.whom(*names)} whether such rows come from one thing. If so, split by {key.group}, "
        "and declare a column that holds it under `entities`",
        marks=[context.mark("split", note="parts the relatives")],
        columns=names,
        severity="warning",
        rows=context.data.listed(rows, is_partial=bool(least)),
        examples=context.data.examples(rows[:MOST_EXAMPLES], show=names),
        fix=RemovePairs(pairs),
    )
