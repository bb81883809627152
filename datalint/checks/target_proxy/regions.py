"""The regions of a column in which one class could be alone. `KINDS` lists them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Ints, holds, on_sample
from datalint.analysis.columns import Column
from datalint.analysis.labelled import MODE_SHARE, shown

FEW_LEVELS = 20
"""Up to here every value of a number is a level of its own. Beyond it text also has words and formats."""
LEAST_GRADES = 3
"""Two values are a flag, not a scale."""
SPIKE = 5
"""A value of a finer number is a point mass when it has this many times the rows of the typical value."""
MOST_NEGATIVE = 1 / 3
"""The share of its levels. Where more are negative, zero is the middle of the scale and no border."""
LEAST_RANGE_LEVELS = 10
"""A range of fewer values is judged value by value."""
EDGE_ROWS = 30
"""The rows around an edge that show whether it is abrupt."""
EXCEPTION_COST, LEAST_EXCEPTION_COST = 10, 3
"""In a range, an exception cancels the hits that chance would put beside so many exceptions, and at least so many."""
LEAST_EDGE = 0.7
"""Across an abrupt edge the other classes regain this much of their usual share at once."""
RAREST_OUTSIDE = 0.01
"""An edge is as wide as it takes to meet some rows of other classes. Where they are rarer, it grows no wider."""
MOST_IMPURITY = 0.04
"""The exceptions that a range may hold. A pure tail that fades has more."""
RANGE_WIDTHS, RANGE_WIDTHS_PER_SHARE = 10, 30
"""A range's least length in widths of its edge, and that of a rare class. Beside a shorter one a slope looks abrupt."""
MOST_TEXT_BYTES, LEAST_TEXTS = 400_000, 1_000
"""How much of a column is split into words, to bound the time."""
LONGEST_FORMAT = 40
"""Longer text, on average, is prose and has no format."""
FORM = (("[A-Z]+", "A"), ("[a-z]+", "a"), ("^0[0-9]", "Z#"), ("[0-9]", "#"), ("^#+", "#"), ("^Z", "0"))
"""Replacements that leave only how text is written: `Ab-12.50` becomes `Aa-##.##`, and `007` becomes `0##`."""
DECIMALS = (-2, -1, 0, 1, 2, 4)
"""What people round to."""
ROUND_FLOAT32, ROUND_FLOAT64 = 2e-7, 1e-14
"""The relative error of storing a round number. That of arithmetic, in `rounding`, would let others pass as round."""


class Quote(NamedTuple):
    """A value that some words hold, a test for the rows that have it, and how to say the same without it."""

    value: Any
    holders: nw.Expr
    without: str


class Region(NamedTuple):
    """`words` follow the column's name."""

    test: nw.Expr
    words: str
    quote: Quote | None = None
    may_be_honest: bool = True
    """Whether it is a level or a range of a measurement. Nulls, defaults and sentinels come from how data is kept."""
    is_range: bool = False


class Counted(NamedTuple):
    """Some regions: their rows by class and region, and how to name the one at an index."""

    counts: Ints
    region: Callable[[int], Region]
    rejected: int = 0
    """How many others they were chosen over by their labels, for the Bonferroni correction."""


class Table(NamedTuple):
    """A column against the classes. `values` holds rows by class and level, without the nulls."""

    column: Column
    classes: Ints
    values: Ints
    nulls: Ints

    @property
    def col(self) -> nw.Expr:
        return nw.col(self.column.field)

    @classmethod
    def of(cls, column: Column, classes: Ints, count: int) -> "Table":
        counts = column.against(classes, count)
        return cls(column, classes, counts[:, :-1], counts[:, -1])

    def either_way(self, inside: Ints, regions: Callable[[], tuple[Region, Region]]) -> Counted:
        """A region, and the other rows that have a value."""
        return Counted(np.stack([inside, self.values.sum(axis=1) - inside], axis=1), lambda index: regions()[index])


def _nulls(table: Table) -> Iterator[Counted]:
    if table.column.has_nulls:
        blank = table.col.is_null()
        regions = Region(blank, "is null", may_be_honest=False), Region(~blank, "has a value", may_be_honest=False)
        yield Counted(np.stack([table.nulls, table.values.sum(axis=1)], axis=1), regions.__getitem__)


def _levels(table: Table) -> Iterator[Counted]:
    column, sizes = table.column, table.column.counts
    coarse = column.is_text or column.cardinality <= FEW_LEVELS
    codes = np.flatnonzero(sizes >= (2 if coarse else SPIKE * sizes.mean()))
    if not column.is_text and LEAST_GRADES <= column.cardinality <= FEW_LEVELS:
        codes = codes[_stand_out(table.values)[codes]]

    def region(index: int) -> Region:
        value, is_sentinel = column.value(codes[index]), not coarse and codes[index] in (0, column.cardinality - 1)
        quote = Quote(value, table.col == value, "holds one and the same value")
        return Region(quote.holders, f"is {shown(value)}", quote, may_be_honest=not is_sentinel)

    yield Counted(table.values[:, codes], region)


def _stand_out(values: Ints) -> Flags:
    """The grades of a scale that have an ordinary neighbour. The top grades of a strong feature are pure by degrees."""
    outside = 1 - values / values.sum(axis=0)
    ordinary = np.pad(outside >= (1 - values.sum(axis=1, keepdims=True) / values.sum()) / 2, ((0, 0), (1, 1)))
    return np.asarray((ordinary[:, :-2] | ordinary[:, 2:])[outside.argmin(axis=0), np.arange(values.shape[1])])


def _off_the_usual_value(table: Table) -> Iterator[Counted]:
    column, mode = table.column, table.column.counts.argmax()
    if column.cardinality >= LEAST_GRADES and column.counts[mode] >= MODE_SHARE * len(column.order):
        value = column.value(mode)
        words = "is non-zero" if value == 0 else f"is other than {shown(value)}"
        quote = Quote(value, table.col == value, "is off its usual value")
        region = Region(table.col != value, words, quote, may_be_honest=column.cardinality <= FEW_LEVELS)
        yield Counted((table.values.sum(axis=1) - table.values[:, mode])[:, None], lambda _: region)


def _negatives(table: Table) -> Iterator[Counted]:
    column = table.column
    if column.series.dtype.is_numeric():
        below = np.searchsorted(column.levels, 0)
        if 1 < below < MOST_NEGATIVE * column.cardinality:
            yield Counted(table.values[:, :below].sum(axis=1)[:, None], lambda _: Region(table.col < 0, "is negative"))


def _is_round(numbers: Any, decimals: int, precision: float) -> Any:
    """Works on an array or on an expression."""
    scaled = numbers * 10.0**decimals
    gap = scaled - scaled.round(0)
    return gap * gap <= scaled * scaled * precision**2


def _roundness(table: Table) -> Iterator[Counted]:
    column, dtype = table.column, table.column.series.dtype
    if column.cardinality <= FEW_LEVELS or not dtype.is_numeric():
        return
    distinct, precision = column.levels, ROUND_FLOAT32 if dtype == pl.Float32 else ROUND_FLOAT64

    def regions(decimals: int) -> tuple[Region, Region]:
        test = _is_round(table.col.cast(nw.Float64), decimals, precision)
        form = {0: "a whole number", 1: "rounded to 1 decimal"}.get(decimals, f"rounded to {decimals} decimals")
        form = form if decimals >= 0 else f"a multiple of {10**-decimals}"
        return Region(test, f"is {form}"), Region(~test, f"is not {form}")

    for decimals in reversed(DECIMALS):
        codes = np.flatnonzero(_is_round(distinct, decimals, precision))
        if len(codes) < LEAST_RANGE_LEVELS:
            return
        if len(codes) < column.cardinality:
            yield table.either_way(table.values[:, codes].sum(axis=1), partial(regions, decimals))


def _midnights(table: Table) -> Iterator[Counted]:
    if table.column.series.dtype == pl.Datetime:
        test = (table.col.dt.hour() == 0) & (table.col.dt.minute() == 0) & (table.col.dt.second() == 0)
        inside = holds(table.column.series.to_frame(), test)
        regions = Region(test, "has no time of day"), Region(~test, "has a time of day")
        yield table.either_way(np.bincount(table.classes[inside], minlength=len(table.values)), lambda: regions)


def _text_formats(table: Table) -> Iterator[Counted]:
    column = table.column
    if not column.is_text or column.cardinality <= FEW_LEVELS or _mean_length(column) > LONGEST_FORMAT:
        return
    form = table.col
    for pattern, sign in FORM:
        form = form.str.replace_all(pattern, sign)
    forms = Column(on_sample(column.series.gather(column.first).to_frame(), form))

    def region(index: int) -> Region:
        value = forms.value(index)
        quote = Quote(value, form == value, "is written in one form")
        return Region(quote.holders, f"is written in the form {shown(value)}", quote)

    yield Counted(_regrouped(table.values, forms), region)


def _regrouped(counts: Ints, groups: Column) -> Ints:
    return np.stack([np.bincount(groups.codes, rows, groups.cardinality) for rows in counts]).astype(np.intp)


def _words(table: Table) -> Iterator[Counted]:
    column = table.column
    if not column.is_text or column.cardinality <= FEW_LEVELS:
        return
    texts = column.series.gather(column.first[: max(int(MOST_TEXT_BYTES / _mean_length(column)), LEAST_TEXTS)])
    words = texts.str.to_lowercase().str.extract_all(r"\p{L}{2,}").list.unique(maintain_order=True)
    levels = np.repeat(np.arange(len(texts)), words.list.len().to_numpy())
    found = Column(words.explode(empty_as_null=False).drop_nulls())

    def region(index: int) -> Region:
        word = found.value(index)
        test = table.col.str.to_lowercase().str.contains(rf"(^|\P{{L}}){word}(\P{{L}}|$)")
        return Region(test, f"contains the word {shown(word)}", Quote(word, test, "contains one and the same word"))

    yield Counted(_regrouped(table.values[:, levels], found), region)


def _ranges(table: Table) -> Iterator[Counted]:
    """A strong honest feature has a pure tail too, but it fades. Only a range that ends abruptly counts."""
    column = table.column
    if column.is_text or column.cardinality < 2 * LEAST_RANGE_LEVELS:
        return
    in_order = table.classes.take(column.order)
    for class_index, own in enumerate(table.values):
        share, is_other = own.sum() / len(in_order), in_order != class_index
        least_widths = min(RANGE_WIDTHS_PER_SHARE * share, RANGE_WIDTHS)
        if not (0 < share < 1 and _may_be_pure(is_other, least_widths * EDGE_ROWS / 2)):
            continue
        # The best run of levels is the maximum subarray (Kadane's algorithm).
        cost = max(EXCEPTION_COST * share / (1 - share), LEAST_EXCEPTION_COST)
        gains = np.concatenate([[0], np.cumsum(own - (column.counts - own) * cost)])
        stop = int((gains - np.minimum.accumulate(gains)).argmax())
        start = int(gains[: stop + 1].argmin())
        if stop - start < LEAST_RANGE_LEVELS:
            continue
        low, high = column.counts[:start].sum(), column.counts[:stop].sum()
        outside = 1 - (own.sum() - own[start:stop].sum()) / max(len(column.order) - high + low, 1)
        width = round(EDGE_ROWS / 2 / max(outside, RAREST_OUTSIDE))
        edges = [
            beside.mean() - 2 * within.mean()
            for beside, within in (
                (is_other[max(low - width, 0) : low], is_other[low:high][:width]),
                (is_other[high : high + width], is_other[low:high][-width:]),
            )
            if len(beside) == width
        ]
        is_long = high - low >= least_widths * width
        if edges and min(edges) >= LEAST_EDGE * outside and is_long and is_other[low:high].mean() <= MOST_IMPURITY:
            inside = table.values[:, start:stop].sum(axis=1)[:, None]
            yield Counted(inside, partial(_range, table, start, stop), column.cardinality**2 // 2)


def _may_be_pure(is_other: Flags, least_rows: float) -> bool:
    """False only where no run of so many rows is pure enough.

    Whole blocks of a quarter of that length cover half of such a run, so one of them is at most twice as impure.
    """
    size = max(int(least_rows / 4), 1)
    blocks = is_other[: len(is_other) // size * size].reshape(-1, size)
    return bool(blocks.sum(axis=1).min(initial=size) <= 2 * MOST_IMPURITY * size)


def _range(table: Table, start: int, stop: int, _: int) -> Region:
    above, below = table.col >= table.column.value(start), table.col <= table.column.value(stop - 1)
    if start == 0:
        return Region(below, "is below a sharp cut-off", is_range=True)
    if stop == table.column.cardinality:
        return Region(above, "is above a sharp cut-off", is_range=True)
    return Region(above & below, "lies in one sharply bounded range", is_range=True)


PLAIN_KINDS = (_nulls, _off_the_usual_value, _levels)
KINDS = (*PLAIN_KINDS, _negatives, _words, _text_formats, _roundness, _midnights, _ranges)


def regions_of(table: Table) -> list[Counted]:
    with np.errstate(invalid="ignore", over="ignore"):
        return [counted for kind in KINDS for counted in kind(table)]


def _mean_length(column: Column) -> float:
    return max(int(column.series.str.len_bytes().sum()) / len(column.series), 1)
