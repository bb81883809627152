"""Columns that identify rather than describe: ids of the rows, and keys of groups."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint.analysis.arrays import Floats, Ints, spaced
from datalint.analysis.columns import Column, is_integral
from datalint.dataset.partitions import TRAIN
from datalint.dataset.rows import Dataset, count
from datalint.io.table import ORIGIN, Frame

Codes = NDArray[np.uint64]
Grouping = tuple[str, ...]

LEAST_DENSITY = 0.5
"""A run of ids keeps at least this share of its numbers after rows were filtered out. Measurements that fill half
their range without one repeat do not occur by chance beyond a dozen rows."""
PROSE = r"\p{L}[^\p{L} ]* \P{L}*\p{L}[^ ]* \P{L}*\p{L}|[^\x00-\x7F]{8}"
"""Three words, or a long run in a script that has no spaces."""
TWO_WORDS = r"\p{L}\W* +\p{L}"
"""A name or an address. It is no id: a copy may spell it in another way, and its letters may honestly tell a label."""
MOST_REPEATED = 0.1
"""The share of rows on which a column may repeat a value, and still differ on nearly every row."""
FEW_REPEATS = 2
"""An id that was mistyped or issued twice, however small the table."""
MOST_REPEATS = 20_000
"""However large the table, so that a bounded number of rows can show that a column is no id."""
LONG_NUMBER = 10**6
"""Hardly anything is measured to seven digits, so such a number that is not round is a name."""
LEAST_SERIALS = 50
"""Fewer values are all distinct, and evenly spread, by chance."""
UNIFORM_IQR = (0.4, 0.6)
"""The middle half of uniform numbers covers 0.5 of their range, and that of normal ones 0.29."""
SAMPLING_MARGIN = 3
"""A share in the sample may be off by this factor before it rules a column out."""
TIMES_READ = 20
"""Text holds times if this many of its values all do."""
PAIRS = 160
"""Pairs of rows that stand for a grouping. One that is not the key fails on a few of them."""
MOST_LEADS = 4
"""Keys that are tried singly and in twos: ten groupings."""
LEAST_LIFT = 0.15
"""Agreement beyond chance, as Cohen's kappa. On PAIRS pairs, less is within two standard errors of none."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""The multiplier of Fibonacci hashing."""


def is_name_like(column: Column) -> bool:
    """Text or whole numbers, as keys and ids are, and not times."""
    if column.is_text:
        return not column.series.gather(column.first[:TIMES_READ]).str.contains(r"^\d{4}-\d\d-\d\d($|[ T]\d\d:)").all()
    return column.series.dtype.is_numeric() and bool((column.levels == column.levels.round()).all())


def looks_like_id(values: pl.Series) -> bool:
    """Whether values that hardly repeat name their rows: times, text that is no prose, or serial numbers."""
    values = values.drop_nulls()
    if values.dtype == pl.String:
        return 2 * values.str.contains(PROSE).sum() < len(values)
    if not values.dtype.is_numeric():
        return values.dtype in (pl.Datetime, pl.Binary) or (values.dtype == pl.Date and len(values) >= LEAST_SERIALS)
    numbers = values.cast(pl.Float64).to_numpy()
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    is_long = (np.abs(numbers) >= LONG_NUMBER) & (numbers % 100 != 0)
    return 2 * int(is_long.sum()) > len(numbers) or is_evenly_spread(numbers)


def is_evenly_spread(numbers: Floats) -> bool:
    """As serial and random numbers are, and few measurements: the middle half covers about half of their range.

    The outermost hundredth may be placeholders, such as -1.
    """
    if len(numbers) < LEAST_SERIALS:
        return False
    least, low, high, most = np.quantile(numbers, [0.01, 0.25, 0.75, 0.99], method="nearest").tolist()
    return bool(UNIFORM_IQR[0] * (most - least) < high - low < UNIFORM_IQR[1] * (most - least))


def possible_row_ids(data: Dataset, names: Sequence[str], slips: float = 0) -> list[str]:
    """The text and integer columns that the first rows do not rule out."""
    head = data.head.filter(data.head[ORIGIN] == data.head[ORIGIN][0])

    def possible(name: str) -> bool:
        dtype, values = data.table.dtype(name), head[data.table.fields[name]]
        if not (dtype == nw.String or is_integral(dtype)):
            return False
        values = values.drop_nulls()
        if values.is_empty() or len(head) - values.n_unique() > slips:
            return False
        return dtype == nw.String or bool(np.ptp(values.cast(pl.Float64).to_numpy()) * LEAST_DENSITY < data.rows)

    return list(filter(possible, names))


def row_ids(data: Dataset, names: Sequence[str], slips: float = 0) -> list[str]:
    """Those of `names` that are distinct on every row, and text that is no prose or a near-consecutive run of integers.

    A run may start again in each set's own file, as a saved index does. `slips` rows may be blank or repeat a value.
    """
    names = possible_row_ids(data, names, slips)
    numbers = [name for name in names if data.table.dtype(name) != nw.String]
    asked = {(name, "distinct"): data.col(name).n_unique() for name in names}
    asked |= {(name, "nulls"): data.col(name).null_count() for name in names}
    asked |= {
        (name, "range"): data.col(name).cast(nw.Float64).max() - data.col(name).cast(nw.Float64).min()
        for name in numbers
    }
    asked |= {(name, "prose"): count(data.col(name).str.contains(PROSE)) for name in names if name not in numbers}

    def among(frame: Frame) -> set[str]:
        facts = data.measure({**asked, ("", "rows"): nw.len()}, frame)
        rows = facts["", "rows"]
        return {
            name
            for name in names
            if rows - facts[name, "distinct"] + bool(facts[name, "nulls"]) <= slips
            and 2 * (facts.get((name, "prose")) or 0) < rows
            and (facts.get((name, "range")) or 0) * LEAST_DENSITY < rows
        }

    found = among(data.frame) if names else set()
    if (origins := len(data.table.absent)) > 1 and set(numbers) - found:
        found |= set(numbers).intersection(
            *(among(data.frame.filter(nw.col(ORIGIN) == index)) for index in range(origins))
        )
    return [name for name in names if name in found]


def allowed_repeats(data: Dataset) -> int:
    """In a handful of rows, a column with a repeat may be any category."""
    if data.rows < LEAST_SERIALS:
        return FEW_REPEATS * data.rows // LEAST_SERIALS
    return min(int(MOST_REPEATED * data.rows), MOST_REPEATS)


def id_scope(data: Dataset) -> list[str]:
    """Numbering may start again in each file, and after the training rows."""
    return [ORIGIN, TRAIN] if data.folds else [ORIGIN]


def repeats(data: Dataset, rows: pl.DataFrame, names: Sequence[str]) -> dict[str, int]:
    """For each column, how many of these rows repeat an earlier one's value within its scope. A blank is no value."""
    scope = rows.select(id_scope(data)).hash_rows().to_numpy()
    found = {}
    for name in names:
        cells = rows[data.table.fields[name]]
        codes = cells.hash().to_numpy() ^ scope
        ordered = np.sort(codes[cells.is_not_null().to_numpy()] if cells.has_nulls() else codes)
        found[name] = int(np.count_nonzero(ordered[1:] == ordered[:-1]))
    return found


def nearly_distinct_in(data: Dataset, sample: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """Those for which `is_nearly_distinct` can hold, judged on a sample."""
    most = SAMPLING_MARGIN * max(MOST_REPEATED * sample.height, FEW_REPEATS)
    filled = [name for name in names if SAMPLING_MARGIN * sample[data.table.fields[name]].count() > sample.height]
    return [name for name, times in repeats(data, sample, filled).items() if times <= most]


def is_nearly_distinct(data: Dataset, name: str, *, strictly: bool = False) -> bool:
    """On all rows: it is mostly filled, and hardly repeats. `strictly` allows only a few repeats, in any scope."""
    field = data.table.fields[name]
    scope, allowed = ([], FEW_REPEATS) if strictly else (id_scope(data), allowed_repeats(data))
    values = data.adapter.with_draw(data.frame.drop_nulls(field), "value", [field, *scope])
    filled, distinct = data.measure({0: nw.len(), 1: nw.col("value").n_unique()}, values).values()
    return bool(2 * filled >= data.rows and filled - distinct <= allowed)


def combined(parts: Iterable[Codes]) -> Codes:
    """One code that is equal where all the parts are."""
    first, *others = parts
    for part in others:
        first = (first ^ (first >> np.uint64(29))) * _MIXER + part
    return first


def runs_of(columns: Iterable[pl.Series], width: int) -> Iterator[Codes]:
    """A code for each row's cells in each `width` consecutive columns: the rolling hash of Rabin and Karp."""
    window, run, oldest = deque[Codes](), np.zeros(1, dtype=np.uint64), np.uint64(pow(int(_MIXER), width, 2**64))
    for column in columns:
        window.append(column.hash().to_numpy())
        run = run * _MIXER + window[-1]
        if len(window) > width:
            run -= window.popleft() * oldest
        if len(window) == width:
            yield run


def equal_pairs(codes: Codes | Floats) -> tuple[Ints, Ints]:
    """Up to PAIRS pairs of indices with equal codes. Few rows are sorted where few suffice."""
    for size in (4 * PAIRS, 25 * PAIRS, len(codes)):
        indices = spaced(len(codes), size)
        order = indices[np.argsort(codes[indices])]
        found = np.flatnonzero(codes[order[1:]] == codes[order[:-1]])
        if len(found) >= PAIRS or size >= len(codes):
            break
    found = found[spaced(len(found), PAIRS)]
    return order[found], order[found + 1]


class Keys:
    """The columns of a sample that might be keys, as hashes."""

    def __init__(self, codes: Mapping[str, Codes], levels: Mapping[str, int]) -> None:
        self.codes, self.levels, self.names = codes, levels, list(codes)
        self._by_row = np.stack([column.astype(np.uint32) for column in codes.values()], axis=1) if codes else None

    def of(self, grouping: Grouping, rows: Ints | slice = slice(None)) -> Codes:
        return combined(self.codes[name][rows] for name in grouping)

    def leads(self, values: Floats, rows: Ints, but: str) -> list[Grouping]:
        """The keys, singly and in twos, that agree most where the values of `rows` do. It spares trying all twos."""
        first, second = equal_pairs(values[rows])
        if self._by_row is None or not len(first):
            return []
        ones, others = self._by_row[rows[first]], self._by_row[rows[second]]
        # Summing bytes is several times as fast as a mean of booleans, and PAIRS fit into one.
        agreeing, by_chance = (
            (ones == theirs).view(np.uint8).sum(axis=0, dtype=np.uint8) / len(first)
            for theirs in (others, np.roll(others, len(first) // 2, axis=0))
        )
        # Cohen's kappa, damped so that a nearly constant key does not divide by zero.
        lift = (agreeing - by_chance) / (1.05 - by_chance)
        lifted = np.flatnonzero(lift > LEAST_LIFT)
        best = [self.names[at] for at in lifted[np.argsort(-lift[lifted], kind="stable")[: MOST_LEADS + 1]]]
        return self.up_to_two([name for name in best if name != but][:MOST_LEADS])

    def up_to_two(self, names: Sequence[str]) -> list[Grouping]:
        """Single keys before twos, and coarse before fine."""
        ordered = sorted(names, key=lambda name: (self.levels[name], name))
        return [*((name,) for name in ordered), *combinations(ordered, 2)]
