"""Each column as a few groups of rows: levels, buckets or periods, named as far as they may show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from datalint.dataset.disclosure import LEAST_ROWS, WITHHELD
from datalint.error_analysis.cases import PERIODS, Cases, finite_subsample, subsample
from datalint.models.target import Array
from datalint.prose import number_words, rounded
from datalint.spec.durations import SECOND

NULL, RARE, FIRST = 0, 1, 2
"""The codes of null, of all levels that are too rare to name, and of the first group."""
MOST_LEVELS = 250
"""A group's code then fits one byte."""
BUCKETS = 5
"""Quintiles: each keeps enough rows to be scored."""
FEW_NUMBERS = 12
"""A column with no more numbers than this has levels, not buckets."""
MOST_CODES = 60
"""Up to this many whole numbers may be amounts or codes, so they get both."""
MOST_PERIODS = 24
"""Two years by the month, or a day by the hour."""
DRIVING_SHARE = 0.15
"""Buckets that explain this share of the predictions' variance (eta squared) drive them; see `Binning.drives`."""
NANOSECONDS_PER_HOUR = 3.6e12

Kind = Literal["level", "bucket", "period", "null"]


class Group(NamedTuple):
    """The rows of a column with codes from `start` and before `stop`."""

    column: str
    kind: Kind
    value: Any
    start: int
    stop: int

    @property
    def words(self) -> str:
        if self.kind == "null":
            return f"`{self.column}` null"
        if self.kind == "level":
            return f"`{self.column}` = {self.value}"
        if self.value.startswith("bucket"):
            return f"`{self.column}` in {self.value}"
        joiner = "" if self.value.startswith(("below", "before", "from")) else "in " if self.kind == "period" else "of "
        return f"`{self.column}` {joiner}{self.value}"

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "kind": self.kind, "value": self.value}


@dataclass(frozen=True, eq=False)
class Binning:
    """`values` names the groups from FIRST on. Where they have an order, `edges` names where each next one begins."""

    column: str
    kind: Kind
    codes: Array
    values: Sequence[Any]
    edges: Sequence[str] = ()
    is_withheld: bool = False
    """Whether a group that is large enough to be scored goes without its name."""
    drives: bool = False
    """Whether the buckets explain much of a classifier's predictions. Then they differ, however sound the model."""

    @property
    def size(self) -> int:
        return FIRST + len(self.values)

    def counts(self, rows: Array) -> Array:
        return np.bincount(self.codes[rows], minlength=self.size)

    @cached_property
    def totals(self) -> Array:
        return np.bincount(self.codes, minlength=self.size)

    @cached_property
    def groups(self) -> list[Group]:
        """Those with rows, null first."""
        named = (Group(self.column, self.kind, value, code, code + 1) for code, value in enumerate(self.values, FIRST))
        return [one for one in (Group(self.column, "null", None, NULL, RARE), *named) if self.totals[one.start]]

    @cached_property
    def ranges(self) -> list[Group]:
        """The groups, and for each edge all the rows below it and all from it on."""
        below, above = ("before {}", "from {}") if self.kind == "period" else ("below {}", "{} or more")
        halves = [
            Group(self.column, self.kind, words.format(edge), start, stop)
            for code, edge in enumerate(self.edges, FIRST + 1)
            if edge != WITHHELD
            for words, start, stop in ((below, FIRST, code), (above, code, self.size))
        ]
        return [*self.groups, *halves]


def bin_columns(cases: Cases) -> list[Binning]:
    """Groups whose names may not show are still scored and listed."""
    binnings = [binning for name in cases.described for binning in _of_column(cases, name)]
    shown = cases.disclosure.shown_levels(
        {one.column: one.values for one in binnings if one.kind == "level"}, cases.rows
    )
    for index, one in enumerate(binnings):
        if one.kind == "level" and not shown[one.column].issuperset(one.values):
            values = [value if value in shown[one.column] else WITHHELD for value in one.values]
            binnings[index] = replace(one, values=values, is_withheld=True)
    probabilities = cases.outcomes.probabilities
    if probabilities is None:
        return binnings
    rows = subsample(len(probabilities))
    centred = probabilities[rows] - probabilities[rows].mean(axis=0)
    least = DRIVING_SHARE * (centred**2).sum(axis=0)

    def drives(codes: Array) -> bool:
        between = [(np.bincount(codes, column) ** 2 / np.bincount(codes).clip(1)).sum() for column in centred.T]
        return bool((between > least).any())

    return [replace(binning, drives=binning.kind == "bucket" and drives(binning.codes[rows])) for binning in binnings]


def _of_column(cases: Cases, name: str) -> Iterator[Binning]:
    column = cases.column(name)
    dtype = column.dtype
    if cases.holds_dates(name) and column.count():
        yield _periods(cases, name)
    elif dtype in (pl.String, pl.Boolean):
        yield _levels(name, column)
    elif (numbers := numbers_of(column)) is not None:
        distinct = len(np.unique(finite_subsample(numbers)))
        if distinct > FEW_NUMBERS or dtype.is_temporal():
            yield _buckets(cases, name, numbers)
        if distinct <= (MOST_CODES if dtype.is_integer() else FEW_NUMBERS) and dtype.is_numeric():
            yield _levels(name, column)
    else:
        yield Binning(name, "level", column.is_not_null().to_numpy().astype(np.uint8), ())


def numbers_of(column: pl.Series) -> Array | None:
    """Floats that are NaN where null, if the column has an order. Durations are in seconds, and times in hours."""
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / SECOND
    elif column.dtype == pl.Time:
        column = column.to_physical() / NANOSECONDS_PER_HOUR
    elif column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us")
    return column.cast(pl.Float64).to_numpy() if column.dtype.is_numeric() else None


def _levels(name: str, column: pl.Series) -> Binning:
    sizes = column.alias("level").drop_nulls().value_counts().filter(pl.col("count") >= LEAST_ROWS)
    levels = sizes.sort("count", "level", descending=[True, False])["level"].head(MOST_LEVELS).sort()
    indices = pl.Series(range(FIRST, FIRST + len(levels)), dtype=pl.UInt8)
    known = column.replace_strict(levels, indices, default=RARE, return_dtype=pl.UInt8).to_numpy()
    return Binning(name, "level", known * column.is_not_null().to_numpy(), levels.to_list())


def _buckets(cases: Cases, name: str, numbers: Array) -> Binning:
    """Quantile buckets. Where their edges may not show, they are numbered from the lowest."""
    some, edges, may_show = finite_subsample(numbers), list[float](), True
    if len(some) >= 2 * LEAST_ROWS:
        pieces = min(BUCKETS, len(some) // LEAST_ROWS)
        cuts = np.unique(np.quantile(some, np.arange(1, pieces) / pieces, method="higher"))
        # Where most rows share the least value, such as zero, they get a bucket to themselves.
        above = some[some > some.min()]
        cuts = np.unique(np.maximum(cuts, above.min())) if len(above) else above
        for cut in cuts:
            others = np.abs(np.append(cuts, some.min()) - cut)
            spacing = others[others > 0].min()
            edge = cases.disclosure.landmark(name, cut, spacing, cases.rows) if may_show else None
            may_show = edge is not None
            edges.append(rounded(cut, spacing) if edge is None else edge)
    edges = sorted(set(edges))
    codes = np.full(len(numbers), FIRST if edges else RARE, np.uint8)
    for edge in edges:
        codes += numbers >= edge
    codes *= ~np.isnan(numbers)
    if not edges:
        return Binning(name, "bucket", codes, ())
    sizes, ends = np.bincount(codes), (FIRST, FIRST + len(edges))
    # An inner bucket that is too small to score may be rare: its edges belong to its neighbours too.
    asked = [code for code in range(FIRST, len(sizes)) if sizes[code] >= (1 if code in ends else LEAST_ROWS)]
    if not may_show or len(cases.disclosure.shared_groups(cases.rows, pl.Series(codes), asked)) < len(asked):
        numbered = [f"bucket {number} of {len(edges) + 1}" for number in range(1, len(edges) + 2)]
        return Binning(name, "bucket", codes, numbered, is_withheld=True)
    words = list(map(number_words, edges))
    between = (f"{low} to under {high}" for low, high in pairwise(words))
    return Binning(name, "bucket", codes, [f"below {words[0]}", *between, f"{words[-1]} or more"], words)


def _periods(cases: Cases, name: str) -> Binning:
    """By the shortest unit of the calendar that gives few enough. Runs of years are joined where it takes that."""
    column = cases.column(name)
    moments = cases.local_times(name)
    some = moments.drop_nulls()
    some = some.gather(subsample(len(some)))
    units = [*list(PERIODS)[column.dtype == pl.Date :], "10y", "100y", "1000y"]
    unit = next((unit for unit in units if some.dt.truncate(unit).n_unique() <= MOST_PERIODS), units[-1])
    truncated = moments.dt.truncate(unit)
    starts = truncated.drop_nulls().unique().sort().head(MOST_LEVELS)
    names = starts.dt.to_string(PERIODS.get(unit, "%Y")).to_list()
    codes = (starts.search_sorted(truncated, "right") + FIRST - 1).to_numpy().astype(np.uint8)
    values = [f"week of {one}" if unit == "1w" else one if unit in PERIODS else f"{one}s" for one in names]
    binning = Binning(name, "period", codes * column.is_not_null().to_numpy(), values, names[1:])
    if cases.is_prediction_point(name):
        return binning
    every = range(FIRST, binning.size)
    hidden = set(every) - cases.disclosure.shared_groups(cases.rows, pl.Series(binning.codes), every)
    values, names = (
        [WITHHELD if code in hidden else one for code, one in enumerate(words, FIRST)] for words in (values, names)
    )
    is_withheld = any(binning.totals[code] >= LEAST_ROWS for code in hidden)
    return replace(binning, values=values, edges=names[1:], is_withheld=is_withheld)
