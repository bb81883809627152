"""Regions of a column that hold one class only. `RECIPES` lists the kinds of region."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.screens.chance import log_binomial_tail
from datalint.screens.coded import Coded, Ints, Mask

FEW_LEVELS = 20
"""Up to here every value of a number is a level of its own. Beyond it text also has words and formats."""
SPIKE = 5
"""A value of a finer number is a point mass when it has this many times the rows of the typical value."""
MODE_SHARE = 0.2
LEAST_RANGE_LEVELS = 10
"""A range of fewer values is judged value by value."""
EDGE_ROWS = 30
MOST_TEXT_BYTES = 400_000
LONGEST_FORMAT = 40
CUT_OFF_ROWS = 100
LEAST_CUT_OFF = 0.4
"""The share of a numeric label's rows that a region must keep out of."""
GLANCE = 60
MOST_AGREEMENTS = 10
DECIMALS = (-2, -1, 0, 1, 2, 4)


class Standard(NamedTuple):
    """What makes a region one class's own."""

    least_rows: float
    least_odds_ratio: float
    least_purity: float
    least_reach: float
    log_significance: float

    def met(self, hits: Any, rows: Any, in_class: Any, total: float) -> Any:
        """Works on counts or on arrays of them. Half an exception is added, so that few rows cannot pass."""
        exceptions = rows - hits
        odds_ratio = hits * (total - in_class - exceptions + 0.5) / ((exceptions + 0.5) * (in_class - hits + 0.5))
        return (
            (hits >= self.least_rows)
            & (hits >= self.least_reach * in_class)
            & (hits >= self.least_purity * rows)
            & (odds_ratio >= self.least_odds_ratio)
        )


class Region(NamedTuple):
    """`words` follow the column's name. Where they hold a cell's value, `discreet` says the same without it."""

    test: nw.Expr
    words: str
    discreet: str | None = None
    natural: bool = True
    """Whether a strong honest feature can have such a region, as a species has an island to itself."""


class Counted(NamedTuple):
    """Some regions: their rows by class and region, and how to name the one at an index."""

    counts: Ints
    region: Callable[[int], Region]


class Table(NamedTuple):
    """A column against the classes. `values` holds rows by class and level, without the nulls."""

    column: Coded
    classes: Ints
    values: Ints
    nulls: Ints

    @property
    def col(self) -> nw.Expr:
        return nw.col(self.column.field)

    @classmethod
    def of(cls, column: Coded, classes: Ints, count: int) -> "Table":
        counts = column.against(classes, count)
        return cls(column, classes, counts[:, :-1], counts[:, -1])

    def either_way(self, inside: Ints, regions: Callable[[], tuple[Region, Region]]) -> Counted:
        """A region, and the other rows that have a value."""
        return Counted(np.stack([inside, self.values.sum(axis=1) - inside], axis=1), lambda index: regions()[index])


def shown(value: Any) -> str:
    if isinstance(value, str):
        return f"`{value[:LONGEST_FORMAT]}{'...' * (len(value) > LONGEST_FORMAT)}`" if value else "empty text"
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower()


def _blanks(table: Table) -> Iterator[Counted]:
    if table.column.series.has_nulls():
        blank = table.col.is_null()
        regions = Region(blank, "is null", natural=False), Region(~blank, "has a value", natural=False)
        yield Counted(np.stack([table.nulls, table.values.sum(axis=1)], axis=1), regions.__getitem__)


def _levels(table: Table) -> Iterator[Counted]:
    column, sizes = table.column, table.column.sizes
    coarse = column.numbers is None or column.levels <= FEW_LEVELS
    codes = np.flatnonzero(sizes >= (2 if coarse else SPIKE * sizes.mean()))
    if column.numbers is not None and 2 < column.levels <= FEW_LEVELS:
        codes = codes[_stand_out(table.values)[codes]]

    def region(index: int) -> Region:
        value = column.value(codes[index])
        return Region(table.col == value, f"is {shown(value)}", "holds one and the same value")

    yield Counted(table.values[:, codes], region)


def _stand_out(values: Ints) -> Mask:
    """The grades of a scale that have an ordinary neighbour. The top grades of a strong feature are pure by degrees."""
    outside = 1 - values / values.sum(axis=0)
    ordinary = np.pad(outside >= (1 - values.sum(axis=1, keepdims=True) / values.sum()) / 2, ((0, 0), (1, 1)))
    return np.asarray((ordinary[:, :-2] | ordinary[:, 2:])[outside.argmin(axis=0), np.arange(values.shape[1])])


def _off_the_usual_value(table: Table) -> Iterator[Counted]:
    column, mode = table.column, table.column.sizes.argmax()
    if column.levels > 2 and column.sizes[mode] >= MODE_SHARE * len(column.order):
        value = column.value(mode)
        words = "is non-zero" if value == 0 else f"is other than {shown(value)}"
        region = Region(table.col != value, words, "is off its usual value")
        yield Counted((table.values.sum(axis=1) - table.values[:, mode])[:, None], lambda _: region)


def _negatives(table: Table) -> Iterator[Counted]:
    column = table.column
    if column.numbers is not None and column.series.dtype.is_numeric():
        below = np.searchsorted(column.numbers[column.first], 0)
        # Around a centred column's zero lies no border, only its middle.
        if 1 < below < column.levels / 3:
            yield Counted(table.values[:, :below].sum(axis=1)[:, None], lambda _: Region(table.col < 0, "is negative"))


def _is_round(numbers: Any, decimals: int, precision: float) -> Any:
    """Works on an array or on an expression."""
    scaled = numbers * 10.0**decimals
    gap = scaled - scaled.round(0)
    return gap * gap <= scaled * scaled * precision**2


def _roundness(table: Table) -> Iterator[Counted]:
    column, dtype = table.column, table.column.series.dtype
    if column.numbers is None or column.levels <= FEW_LEVELS or not dtype.is_numeric():
        return
    distinct, precision = column.numbers[column.first], 2e-7 if dtype == pl.Float32 else 1e-14

    def regions(decimals: int) -> tuple[Region, Region]:
        test = _is_round(table.col.cast(nw.Float64), decimals, precision)
        form = {0: "a whole number", 1: "rounded to 1 decimal"}.get(decimals, f"rounded to {decimals} decimals")
        form = form if decimals >= 0 else f"a multiple of {10**-decimals}"
        return Region(test, f"is {form}"), Region(~test, f"is not {form}")

    for decimals in reversed(DECIMALS):
        codes = np.flatnonzero(_is_round(distinct, decimals, precision))
        if len(codes) < LEAST_RANGE_LEVELS:
            return
        if len(codes) < column.levels:
            yield table.either_way(table.values[:, codes].sum(axis=1), partial(regions, decimals))


def _midnights(table: Table) -> Iterator[Counted]:
    if table.column.series.dtype == pl.Datetime:
        test = (table.col.dt.hour() == 0) & (table.col.dt.minute() == 0) & (table.col.dt.second() == 0)
        inside = on_sample(table.column.series.to_frame(), test).fill_null(False).to_numpy()
        regions = Region(test, "has no time of day"), Region(~test, "has a time of day")
        yield table.either_way(np.bincount(table.classes[inside], minlength=len(table.values)), lambda: regions)


def _text_formats(table: Table) -> Iterator[Counted]:
    column = table.column
    if column.numbers is not None or column.levels <= FEW_LEVELS or _mean_length(column) > LONGEST_FORMAT:
        return
    form = table.col
    for pattern, sign in ((r"\p{Lu}+", "A"), (r"\p{Ll}+", "a"), (r"^0\B", "O"), (r"\d", "#"), ("^#+", "#")):
        form = form.str.replace_all(pattern, sign)
    forms = Coded.of(on_sample(column.series.gather(column.first).to_frame(), form))
    counts = np.stack([np.bincount(forms.codes, rows, forms.levels) for rows in table.values]).astype(np.intp)

    def region(index: int) -> Region:
        value = forms.value(index)
        return Region(form == value, f"is written in the form {shown(value)}", "is written in one form")

    yield Counted(counts, region)


def _words(table: Table) -> Iterator[Counted]:
    column = table.column
    if column.numbers is not None or column.levels <= FEW_LEVELS:
        return
    if not column.series.gather(column.first[:FEW_LEVELS]).str.contains(r"\p{L}{2}").any():
        return
    rows = max(int(MOST_TEXT_BYTES / _mean_length(column)), 1_000)
    words = column.series.head(rows).str.to_lowercase().str.extract_all(r"\p{L}{2,}")
    pairs = pl.DataFrame({"word": words, "class": table.classes[:rows]}).with_row_index().explode("word")
    pairs = pairs.unique(["index", "word"], maintain_order=True)
    found = Coded.of(pairs["word"])

    def region(index: int) -> Region:
        word = found.value(index)
        test = table.col.str.to_lowercase().str.contains(rf"(^|\P{{L}}){word}(\P{{L}}|$)")
        return Region(test, f"contains the word {shown(word)}", "contains one and the same word")

    yield Counted(found.against(pairs["class"].to_numpy(), len(table.values))[:, :-1], region)


def _ranges(table: Table) -> Iterator[Counted]:
    """A strong honest feature has a pure tail too, but it fades. Only a range that ends abruptly counts."""
    column = table.column
    if column.numbers is None or column.levels < 2 * LEAST_RANGE_LEVELS:
        return
    for place, own in enumerate(table.values):
        share = own.sum() / len(column.order)
        if not 0 < share < 1:
            continue
        # The best run of levels, where an exception costs as much as the hits that chance would put beside ten.
        gains = np.concatenate([[0], np.cumsum(own - (column.sizes - own) * max(10 * share / (1 - share), 3))])
        stop = int((gains - np.minimum.accumulate(gains)).argmax())
        start = int(gains[: stop + 1].argmin())
        if stop - start < LEAST_RANGE_LEVELS:
            continue
        low, high = column.sizes[:start].sum(), column.sizes[:stop].sum()
        outside = 1 - (own.sum() - own[start:stop].sum()) / max(len(column.order) - high + low, 1)
        width = round(EDGE_ROWS / 2 / max(outside, 0.01))
        astray = table.classes[column.order] != place
        edges = [
            beside.mean() - 2 * within.mean()
            for beside, within in (
                (astray[max(low - width, 0) : low], astray[low:high][:width]),
                (astray[high : high + width], astray[low:high][-width:]),
            )
            if len(beside) == width
        ]
        # Beside a range of few rows, even a gentle slope looks like an edge.
        is_long = high - low >= min(30 * share, 10) * width
        if edges and min(edges) >= 0.7 * outside and is_long and astray[low:high].mean() <= 0.04:
            yield Counted(table.values[:, start:stop].sum(axis=1)[:, None], partial(_range, table, start, stop))


def _range(table: Table, start: int, stop: int, _: int) -> Region:
    above, below = table.col >= table.column.value(start), table.col <= table.column.value(stop - 1)
    if start == 0:
        return Region(below, "is below a sharp cut-off")
    if stop == table.column.levels:
        return Region(above, "is above a sharp cut-off")
    return Region(above & below, "lies in one sharply bounded range")


RECIPES: tuple[Callable[[Table], Iterator[Counted]], ...] = (
    _blanks,
    _off_the_usual_value,
    _levels,
    _negatives,
    _words,
    _text_formats,
    _roundness,
    _midnights,
    _ranges,
)


class Pure(NamedTuple):
    """A region of a sample, and the class that fills it."""

    region: Region
    place: int


def regions(table: Table) -> list[Counted]:
    with np.errstate(invalid="ignore", over="ignore"):
        return [counted for recipe in RECIPES for counted in recipe(table)]


def agreements(
    columns: Mapping[str, Coded], classes: Ints, count: int
) -> Iterator[tuple[tuple[str, ...], list[Counted]]]:
    """For pairs of fine columns that are often equal: the rows where they are, and those where they are not."""
    fine = [name for name, column in columns.items() if column.levels > LEAST_RANGE_LEVELS]
    if len(fine) < 2:
        return
    pairs: Counter[tuple[str, str]] = Counter()
    cells = [columns[name].series.head(GLANCE).to_list() for name in fine]
    # A usual value, such as zero, is shared by chance.
    usual = [columns[name].value(columns[name].sizes.argmax()) for name in fine]
    for row in zip(*cells, strict=True):
        last: dict[Any, str] = {}
        for name, cell, mode in zip(fine, row, usual, strict=True):
            if cell is not None and cell != mode:
                if cell in last:
                    pairs[last[cell], name] += 1
                last[cell] = name
    for (other, name), seen in pairs.most_common(MOST_AGREEMENTS):
        first, second = columns[name].series, columns[other].series
        if seen >= GLANCE / 10 and (
            first.dtype == second.dtype or (first.dtype.is_numeric() and second.dtype.is_numeric())
        ):
            masks = [test.fill_null(False).to_numpy() for test in (first == second, first != second)]
            equal = nw.col(first.name) == nw.col(second.name)
            both = Region(equal, f"equals `{other}`"), Region(~equal, f"differs from `{other}`")
            counts = np.stack([np.bincount(classes[mask], minlength=count) for mask in masks], axis=1)
            yield (name, other), [Counted(counts, both.__getitem__)]


def pure_regions(parts: list[Counted], sizes: Ints, standard: Standard, most: int = 3) -> tuple[list[Pure], int]:
    """The regions that meet the standard, most telling first, and how many were tried. `sizes` are the classes'."""
    counts = np.concatenate([part.counts for part in parts], axis=1)
    rows, total = counts.sum(axis=0), sizes.sum()
    large = np.flatnonzero(rows >= standard.least_rows)
    starts = np.cumsum([0, *(part.counts.shape[1] for part in parts)])
    ranked = []
    for place, at in np.argwhere(standard.met(counts[:, large], rows[large], sizes[:, None], total)):
        index = large[at]
        hits = counts[place, index]
        chance = log_binomial_tail(hits, rows[index], sizes[place] / total)
        if chance <= standard.log_significance:
            # A plainer recipe wins unless a later one says clearly more.
            ranked.append((round(math.log(-chance) * -2) + (hits < rows[index]), index, place))
    found = []
    for _, index, place in sorted(ranked)[:most]:
        part = int(np.searchsorted(starts, index, side="right")) - 1
        found.append(Pure(parts[part].region(int(index - starts[part])), int(place)))
    return found, len(large)


def cut_off_regions(column: Coded, label: Coded) -> Iterator[tuple[Region, int, bool]]:
    """Regions that keep above a level of a numeric label, or below one, and are evenly dense from that edge to the end.

    With each come the row at the edge, and whether the region lies above it.
    """
    if not (column.series.has_nulls() or column.levels <= FEW_LEVELS or column.sizes.max() >= CUT_OFF_ROWS):
        return
    total, fifth = len(label.order), len(label.order) // 5
    ends = np.ones(total, dtype=np.intp)
    ends[label.order[:fifth]], ends[label.order[total - fifth :]] = 0, 2
    table = Table.of(column, ends, 3)
    for counts, region in (counted for recipe in RECIPES[:3] for counted in recipe(table)):
        rows = counts.sum(axis=0)
        for index in np.flatnonzero((rows >= CUT_OFF_ROWS) & (counts[[0, 2]].min(axis=0) <= rows // 200))[:FEW_LEVELS]:
            inside = on_sample(column.series.to_frame(), region(int(index)).test).fill_null(False).to_numpy()
            # A value amid a fine scale, such as a carat weight, may well have a price limit. A code lies at an end.
            if (
                column.levels > FEW_LEVELS
                and np.ptp(codes := column.codes[inside]) == 0
                and 0 < codes[0] < column.levels - 1
            ):
                continue
            for above, order in ((True, label.order), (False, label.order[::-1])):
                places = np.flatnonzero(inside[order])[rows[index] // 200 :]
                spacing = (total - places[0]) / len(places)
                quarters = np.histogram(places, 4, (places[0], total))[0]
                is_even = quarters.min() >= len(places) / 4 - 1.5 * math.sqrt(len(places))
                if places[0] >= LEAST_CUT_OFF * total and is_even and places[EDGE_ROWS] - places[0] <= 1.6 * EDGE_ROWS * spacing:
                    yield region(int(index)), int(order[places[0]]), above


def on_sample(rows: pl.DataFrame, expr: nw.Expr) -> pl.Series:
    """An expression that was written for all rows, on sampled ones."""
    return nw.from_native(rows).select(expr).to_native().to_series()


def _mean_length(column: Coded) -> float:
    return max(int(column.series.str.len_bytes().sum()) / len(column.series), 1)
