"""How many pairs of rows are equal, and how many chance alone would give."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations_with_replacement, compress
from operator import xor
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Floats
from datalint.analysis.columns import is_number
from datalint.analysis.duplicates import Pairing, agreeing_rows, expected_collisions, odds_needed, selective_fields
from datalint.analysis.sampling import sampled
from datalint.analysis.significance import poisson_tail
from datalint.checks.cross_split_duplicates.patterns import CROWD, Blanks, chance_of_agreeing
from datalint.dataset.rows import Dataset, count
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import ROW, Frame, sum_of

MOST_CELLS, MOST_ROWS = 1_500_000, 100_000
"""Of the rows that are held in memory to count neighbours."""
ENOUGH_PAIRS = 50
"""A draw of the table that holds so many equal pairs also holds enough of their neighbours."""
MOST_CONFLICTS = 0.1
"""Copies share their label. Pairs that disagree on it more than this, against random pairs, are different cases."""
LEAST_ROWS_TO_DOUBT = 100
"""In a smaller table, a column that never repeats cannot be told from one that often would."""
MOST_UNEXPLAINED = 0.001
"""Of a derived column's variance. It allows for rounding, and for a curve that the terms only approach."""
TRIMMED, MOST_UNEXPLAINED_TRIMMED = 0.05, 0.1
"""Outliers and codes such as 9999 hold nearly all of a variance, and two columns may share them. So a formula must also
explain most of a column without this share of its distinct values at each end."""
FITTED_ROWS, FITTED_COLUMNS, CROSSED_COLUMNS = 1_000, 30, 8
"""They bound the search for formulas: its rows, its columns, and those of which products are tried too."""
FIRST_ROWS = 5
"""They show of nearly every text that it is not joined from other columns."""
PLAUSIBLE = 0.05
"""Equal rows are no proof where a derived column would make them this likely. It is the customary level of a test."""
SPARE_KEYS = 4
"""With fields for so many keys, a second one can avoid all of the first, and so serve every control within that."""
SORTED_CELLS, SORT_ORDERS, MOST_GROUPS = 200_000, 6, 12
"""They bound the search for columns that change together."""


class Collisions(NamedTuple):
    pairs: float
    expected: float
    may_be_derived: bool
    """Whether chance would give them if a column were made from the others in some unknown way, such as a hash."""


class _Counts(NamedTuple):
    """Equal pairs, those of them with two labels, and those with the same label, which is a witness of copying."""

    label_chance: float
    pairs: float
    labelled: float = 0
    alike: float = 0

    @property
    def conflict(self) -> bool:
        return self.labelled - self.alike > MOST_CONFLICTS * (1 - self.label_chance) * self.labelled

    def beyond_labels(self) -> "_Counts":
        """Without the share of pairs that are different cases, as their conflicts show. Crowds hold many such."""
        if not self.conflict or self.label_chance == 1:
            return self
        different = (self.labelled - self.alike) / (1 - self.label_chance) / self.labelled
        return self._replace(pairs=self.pairs * max(1 - different, 0))


def collisions(
    data: Dataset, equal: Frame, fields: Sequence[str], pairings: Sequence[Pairing], *, same_label: bool
) -> Iterator[Collisions]:
    """On all rows and, if there are crowds, on the rest. Blank records are no evidence either way.

    `equal` holds every row that equals another. With `same_label`, pairs that disagree on the label count for nothing.
    """
    # In the order of their values, so that the order of the rows plays no part.
    sample = sampled(data).rows.sort(pl.struct(fields).hash())
    earlier, local = nw.from_native(sample).filter(pairings[0].earlier).to_native(), PolarsAdapter()
    blanks = Blanks(earlier[list(fields)])
    equal = data.adapter.with_draw(blanks.dropped(data.adapter, equal), "key", fields)
    every, uncrowded = _counted(data, equal, pairings, earlier)
    parts = [(every, local.collect(blanks.dropped(local, local.lift(earlier))))]
    if uncrowded.pairs < every.pairs:
        parts = [(every.beyond_labels(), parts[0][1]), (uncrowded, earlier.filter(pl.len().over(fields) <= CROWD))]
    judged = [counts.pairs > 0 and not (same_label and counts.conflict) for counts, _ in parts]
    if not any(judged):
        return

    free = _underived(sample.select(fields))
    groups = _changing_together(sample.select(free))
    controls = [*([field] for field in free), *groups]
    neighbours = _neighbours(data, blanks, free, controls, pairings, uncrowded.pairs or every.pairs)
    all_pairs = _possible_pairs(data, pairings, data.frame)
    for (counts, rows), near in compress(zip(parts, neighbours, strict=False), judged):
        least_odds = odds_needed(0 if counts.conflict else counts.alike, counts.label_chance)
        chances = np.array([chance_of_agreeing(rows[field]) for field in free])
        # Among distinct rows, so that copies cannot vouch for themselves.
        distinct = rows.filter(pl.struct(fields).hash().is_first_distinct())
        jointly = np.array([chance_of_agreeing(distinct.select(group).hash_rows()) for group in groups])
        alone, together = near[: len(free)], near[len(free) :]
        # The columns outside a group are held to the same odds as the group.
        by_groups = np.minimum(together, all_pairs / least_odds) / np.maximum(1 / jointly - 1, least_odds)
        # Independence stands in where a table is too small to have neighbours.
        if_independent = all_pairs * chances.prod()
        estimates = if_independent, expected_collisions(alone, chances, least_odds), *by_groups
        # Only two rows that differ in a column alone prove that it is not made from the others.
        unproven = np.flatnonzero((alone == 0) & (chances > 0)) if len(rows) >= LEAST_ROWS_TO_DOUBT else ()
        if_derived = float(max((np.delete(chances, index).prod() for index in unproven), default=0))
        # Counting the filled rows reads every column, so it waits until all rows would make the pairs plausible.
        may_be_derived = poisson_tail(counts.pairs, all_pairs * if_derived) >= PLAUSIBLE
        if may_be_derived:
            filled_pairs = _possible_pairs(data, pairings, blanks.dropped(data.adapter, data.frame))
            may_be_derived = poisson_tail(counts.pairs, filled_pairs * if_derived) >= PLAUSIBLE
        yield Collisions(counts.pairs, float(max(estimates)), may_be_derived)


def _possible_pairs(data: Dataset, pairings: Sequence[Pairing], rows: Frame) -> int:
    tests = {(index, end): count(test) for index, one in enumerate(pairings) for end, test in enumerate(one[:2])}
    sizes = data.measure(tests, rows)
    return sum((sizes[index, 0] or 0) * (sizes[index, 1] or 0) for index in range(len(pairings)))


def _matches(pairings: Sequence[Pairing], *further: str) -> nw.Expr:
    return sum_of(pairing.matches(["key", *further]) for pairing in pairings)


def _counted(data: Dataset, equal: Frame, pairings: Sequence[Pairing], sample: pl.DataFrame) -> list[_Counts]:
    """On all rows: the pairs, and those in no crowd."""
    pairs, chance = {"pairs": _matches(pairings)}, 1.0
    if data.label is not None:
        label = data.table.fields[data.label]
        has_label, chance = ~nw.col(label).is_null(), chance_of_agreeing(sample[label].drop_nulls())
        labelled = [p._replace(held_out=p.held_out & has_label, earlier=p.earlier & has_label) for p in pairings]
        pairs |= {"labelled": _matches(labelled), "alike": _matches(labelled, label)}
    paired = equal.select(**pairs, ordinary=(nw.len().over("key") <= CROWD).cast(nw.Int64))
    weights = nw.lit(1), nw.col("ordinary")
    sums = data.measure({(i, n): (nw.col(n) * weight).sum() for i, weight in enumerate(weights) for n in pairs}, paired)
    return [_Counts(chance, *(sums[index, name] or 0 for name in pairs)) for index in range(len(weights))]


def _neighbours(
    data: Dataset,
    blanks: Blanks,
    fields: Sequence[str],
    controls: Sequence[Sequence[str]],
    pairings: Sequence[Pairing],
    equal_pairs: float,
) -> Floats:
    """The pairs that differ only within each control: a row for all of them, and one for those in no crowd."""
    budget = min(MOST_ROWS, MOST_CELLS // len(fields))
    is_plenty = data.rows <= budget or equal_pairs * (budget / data.rows) ** 2 >= ENOUGH_PAIRS
    compared = {field for pairing in pairings for keys in (pairing.apart, *pairing.known) for field in keys}
    first = selective_fields(data, fields)

    @cache
    def agreeing(key: tuple[str, ...]) -> tuple[pl.DataFrame, pl.DataFrame, int, Floats, float]:
        """A bounded draw of the rows that share `key` with another: its hashes, distinct rows, equal pairs, share."""
        frame = agreeing_rows(data, key) if key else data.frame
        frame = data.frame.head(0) if frame is None else blanks.dropped(data.adapter, frame)
        share = min(budget / max(data.size_of(frame), 1), 1)
        drawn = data.collect(data.adapter.with_draw(frame, "draw", [ROW]).filter(nw.col("draw") < share))
        hashes = pl.DataFrame([drawn[field].hash(seed) for seed, field in enumerate(fields)])
        rows = drawn.drop(set(fields) - compared).with_columns(whole=reduce(xor, hashes))
        rows = rows.with_columns(crowded=pl.len().over("whole") > CROWD)
        return rows, hashes, rows["whole"].n_unique(), _pairs(rows, rows["whole"], pairings), share

    found = []
    for control in controls:
        # Neighbours agree in any fields outside the control, and a few such keys serve all controls.
        key = () if is_plenty else first
        if {*control} & {*key}:
            without = {*control, *first} if len(fields) > SPARE_KEYS * len(first) else control
            key = selective_fields(data, [field for field in fields if field not in without])
        rows, hashes, distinct, equal, share = agreeing(key)
        outside = reduce(xor, map(hashes.get_column, control), rows["whole"])
        # Where leaving the control out merges no rows, there are no neighbours to count.
        merges = outside.n_unique() < distinct
        found.append((_pairs(rows, outside, pairings) - equal) / share**2 if merges else np.zeros(2))
    return np.array(found).T


def _pairs(rows: pl.DataFrame, key: pl.Series, pairings: Sequence[Pairing]) -> Floats:
    """The pairs that agree on `key`: of all held-out rows, and of those in no crowd."""
    shared = rows.with_columns(key=key).filter(key.is_duplicated())
    if shared.is_empty():
        return np.zeros(2)
    found = nw.from_native(shared.lazy()).select("crowded", pairs=_matches(pairings)).to_native().collect()
    return np.array([found["pairs"].sum(), found["pairs"].filter(~found["crowded"]).sum()], dtype=np.float64)


def _underived(sample: pl.DataFrame) -> list[str]:
    """Without the columns that are made from others: rows that agree in those agree in these for free.

    Backward elimination, the finest first. A column stays if any two rows differ in it alone.
    """
    rows = sample.filter(sample.hash_rows().is_first_distinct()).head(FITTED_ROWS)
    levels = {column.name: column.n_unique() for column in rows}
    finest = sorted((field for field in levels if levels[field] > 1), key=lambda field: -levels[field])
    kept, columns = sample.columns, {field: rows[field] for field in finest[:FITTED_COLUMNS]}
    numbers = {field: _as_numbers(column) for field, column in columns.items()}
    for field, column in list(columns.items()):
        rest, inputs = [other for other in kept if other != field], [other for other in columns if other != field]
        if column.dtype == pl.String:
            is_made = _is_joined(column, [columns[other] for other in inputs])
        else:
            is_made = _is_formula(numbers[field], [values for other in inputs for values in numbers[other]])
        if is_made and sample.select(rest).hash_rows().n_unique() == sample.select(kept).hash_rows().n_unique():
            kept = rest
            del columns[field]
    return kept


def _is_joined(text: pl.Series, inputs: Sequence[pl.Series]) -> bool:
    """Whether it always spells out two or more of the inputs, as a feature cross does."""
    parts = [column for column in inputs if column.dtype == pl.String or column.dtype.is_numeric()]
    spelt = (pl.col(part.name).cast(pl.String).str.strip_suffix(".0") for part in parts)
    tests = pl.sum_horizontal(0, *(pl.col(text.name).str.contains(one, literal=True).all() for one in spelt))
    rows = pl.DataFrame([text, *parts])
    return all(some.select(tests).item() > 1 for some in (rows.head(FIRST_ROWS), rows))


def _as_numbers(column: pl.Series) -> list[Floats]:
    """Itself if it is mostly numbers, or an indicator for each level but one of a small category."""
    if is_number(column.dtype) or column.dtype.is_temporal():
        values = (column.to_physical() if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()
        return [values] if 2 * np.isfinite(values).sum() > len(values) else []
    codes = column.hash().to_numpy()
    levels = np.unique(codes)
    return [(codes == level) * 1.0 for level in levels[1:]] if len(levels) <= CROSSED_COLUMNS else []


def _is_formula(own: Sequence[Floats], given: Sequence[Floats]) -> bool:
    """Whether it, its log or its square is a weighted sum of the inputs, their logs, roots, products and ratios."""
    if len(own) != 1 or not given or not (complete := np.isfinite([*own, *given]).all(axis=0)).any():
        return False
    target, *inputs = np.array([*own, *given])[:, complete]
    with np.errstate(all="ignore"):
        terms = [np.ones(len(target)), *inputs, *np.log(inputs)]
        if len(inputs) <= CROSSED_COLUMNS:
            crossed = combinations_with_replacement(inputs, 2)
            terms += (term for a, b in crossed for term in (a * b, a / b, b / a, a / (b + 1), b / (a + 1)))
            terms += [*np.sqrt(inputs), *np.log1p(inputs)]
        basis, targets = (
            np.array([x / size for x in some if 0 < (size := np.linalg.norm(x)) < math.inf]).T
            for some in (terms, [form - form.mean() for form in (target, np.log(target), target**2)])
        )
    # With as many terms as rows, anything fits.
    if not targets.size or len(target) < 2 * basis.shape[1] + CROWD:
        return False
    errors = targets - basis @ np.linalg.lstsq(basis, targets, rcond=None)[0]
    levels = np.unique(target)
    cut = math.ceil(TRIMMED * len(levels))
    low, high = levels[[cut, -1 - cut] if len(levels) > 2 * cut + 1 else [0, -1]]
    usual = (low <= target) & (target <= high)
    fits_usual = (errors[usual] ** 2).mean(axis=0) < MOST_UNEXPLAINED_TRIMMED * targets[usual].var(axis=0)
    return bool((((errors**2).sum(axis=0) < MOST_UNEXPLAINED) & fits_usual).any())


def _changing_together(sample: pl.DataFrame) -> list[list[str]]:
    """The groups of columns in which similar rows most often differ, such as a town and its county.

    No two rows differ in just one of those, so a neighbour is also a row that differs in one such group.
    """
    ranks = sample.head(SORTED_CELLS // sample.width).select(pl.all().hash().rank("dense"))
    # NumPy sorts numbers of up to 16 bits by radix.
    codes = ranks.to_numpy().astype(np.min_scalar_type(ranks.height))
    rng, masks = np.random.default_rng(0), Counter[bytes]()
    for _ in range(SORT_ORDERS):
        ordered = codes[np.lexsort(codes.T[rng.permutation(sample.width)])]
        differs = ordered[1:] != ordered[:-1]
        sizes = differs.sum(axis=1)
        masks.update(map(bytes, differs[(sizes > 1) & (2 * sizes <= sample.width)]))
    likeliest = sorted(masks, key=lambda mask: -masks[mask] / sum(mask) ** 2)[:MOST_GROUPS]
    return [[field for field, differs in zip(sample.columns, mask, strict=True) if differs] for mask in likeliest]
