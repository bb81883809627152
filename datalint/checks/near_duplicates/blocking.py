"""Blocking, as in record linkage: pairs of rows that the split parts and that share a cell of a grid."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Floats, Ints
from datalint.analysis.keys import Codes, combined
from datalint.analysis.sampling import at_hand
from datalint.checks.near_duplicates.comparing import (
    PLANNING_ROWS,
    Comparison,
    among_all,
    fold,
    folded,
    spelled_one_way,
)
from datalint.checks.near_duplicates.similarity import JITTERS, Change
from datalint.dataset.rows import Dataset
from datalint.io.table import ROW, sum_of

WIDTHS = (1.0, 0.25, 0.06, 0.015, 0.002, 0.0)
"""Of a bin, in spreads of its column. The wider, the more jitter a copy can have and stay in its bin."""
LEAST_GAIN = 0.2
"""In nats. A column that adds less mostly repeats others, and only adds edges for a copy to fall across."""
LEAST_PAIRS = 30
"""With fewer equal pairs in the sample than this, further columns are taken to be independent."""
CHANCE_PAIRS = 20_000
"""What each grid should give. They show how often rows agree by chance in the columns that it leaves out."""
MOST_PAIRS = 100_000
"""From one grid, to bound the memory."""
CROWD = 40
"""A larger block is a common pattern, such as an all-blank record, whose pairs would drown the rest."""
QUICK_GRIDS = 4
"""For a first look at a large table of few columns. They leave out no column, and each third."""
SHIFTS = 6
"""Grids that are each shifted by the jitter. A copy crosses the edge of one at most in each column, so with fewer
columns than grids it shares a block in some."""
GOLDEN = 0.618
"""Its multiples spread the edges of successive grids evenly, and away from round values."""


class Bins(NamedTuple):
    """A column cut into bins. With no width, each value is a bin."""

    column: int
    width: float
    shift: float

    def scaled(self, values: Any) -> Any:
        """For arrays and expressions alike. Rounding it down gives the bin."""
        return values / self.width + self.shift


Grid = list[Bins]


def survey_grids(data: Dataset, compared: Comparison, *, quick: bool = False) -> list[Grid]:
    """Each leaves out other columns, and draws the edges of its bins elsewhere."""
    every = range(len(compared.names))
    orders = [every, *([i for i in every if i % parts != out] for parts in (3, 2) for out in range(parts)), every]
    needed = among_all(data) - math.log(CHANCE_PAIRS)
    turns = enumerate(orders[:QUICK_GRIDS] if quick else orders, 1)
    return [_grid(compared, order, needed, WIDTHS, GOLDEN * turn % 1)[0] for turn, order in turns]


def fine_grids(data: Dataset, compared: Comparison) -> list[Grid]:
    """So fine that no block holds two rows of a clean table; none where there are too few columns for that.

    Jitter leaves some copies in one block of the wide grid. A changed field is missing from one of the others.
    """

    def fine(columns: Iterable[int], without: Grid, least: float) -> Grid:
        taken = {bins.column for bins in without}
        grid, information = _grid(compared, [i for i in columns if i not in taken], least, WIDTHS[3:], GOLDEN)
        return grid if information >= least else []

    every, needed = range(len(compared.names)), among_all(data)
    wide, information = _grid(compared, every, needed, WIDTHS[1:2], GOLDEN)
    if information < needed or not (others := fine(every, wide, needed)):
        return []
    # Two grids from among the wide one's columns spare reading as many again, and folding text.
    read, each = [bins.column for bins in wide], needed + math.log(2)
    half = fine(read, [], each)
    return [wide, half, rest] if half and (rest := fine(read, half, each)) else [wide, others]


def counting_grids(data: Dataset, compared: Comparison, change: Change) -> list[Grid]:
    """Between them they hold every copy with this change, wherever the edges fall."""
    width, needed = SHIFTS * max(change.jitter, JITTERS[1]), among_all(data) - math.log(CHANCE_PAIRS / SHIFTS)
    grids: list[Grid] = []
    for left_out in filter(None, (change.fields[::2], change.fields[1::2])) if change.fields else [[]]:
        order = [index for index in range(len(compared.names)) if index not in left_out]
        grid = _grid(compared, order, needed, [width], GOLDEN)[0]
        grids += ([bins._replace(shift=GOLDEN + turn / SHIFTS) for bins in grid] for turn in range(SHIFTS))
    return grids


def _grid(
    compared: Comparison, order: Sequence[int], needed: float, widths: Sequence[float], shift: float
) -> tuple[Grid, float]:
    """The first columns of `order` in the widest bins that give the `needed` information, and what they give.

    Information is minus the log of the chance that two rows share a block.
    """
    rows = min(len(compared.columns[0].values), PLANNING_ROWS)
    pairs = rows * (rows - 1) / 2
    measurable = math.log(pairs / LEAST_PAIRS + 1)

    def information_in(codes: Codes) -> float:
        sizes = np.unique(codes, return_counts=True)[1]
        return math.log((pairs + 1) / ((sizes * (sizes - 1)).sum() / 2 + 1))

    for width in widths:
        grid: Grid = []
        joint, information = np.zeros(rows, dtype=np.uint64), 0.0
        for index in order:
            column = compared.columns[index]
            bins, values = Bins(index, width * column.spread, shift), column.values[:rows]
            codes = (np.floor(bins.scaled(values)) if bins.width else values + 0.0).view(np.uint64)
            together = combined([joint, codes])
            total = information_in(together) if information < measurable else math.inf
            total = total if total < measurable else information + information_in(codes)
            if total - information >= LEAST_GAIN:
                grid.append(bins)
                joint, information = together, total
            if information >= needed and grid:
                return grid, information
    return grid, information


def pairs_sharing(source: Dataset, names: Sequence[str], grids: Iterable[Grid]) -> Ints:
    """The ROW of a held-out row and of an earlier one, for each pair that shares a block of any grid."""
    data, fields, found = at_hand(source), source.fields(names), [np.empty((0, 2), dtype=np.intp)]
    blocks = {f"block{number}": grid for number, grid in enumerate(filter(None, grids))}
    # Most of the cost of folding is for each value, so text that only one grid reads is joined first.
    readers = Counter(bins.column for grid in blocks.values() for bins in grid)
    plain = spelled_one_way(source, [names[index] for index in readers])
    texts = (index for index in readers if data.table.dtype(names[index]) == nw.String and names[index] not in plain)
    joined = {index for index in texts if readers[index] == 1}
    changed = [names[index] for index in readers if index not in joined and names[index] not in plain]
    frame = folded(data, data.adapter, data.frame, changed)
    for block, grid in blocks.items():
        # One sum, with factors that no whole numbers can cancel, is far quicker to hash than each of its terms.
        cut = [
            bins.scaled(nw.col(fields[bins.column])).floor().fill_null(GOLDEN) * math.exp(math.sin(bins.column + 1))
            for bins in grid
            if bins.width
        ]
        parts = {"bins": sum_of(cut) if cut else nw.lit(0.0)}
        if cells := [nw.col(fields[bins.column]).fill_null("\0") for bins in grid if bins.column in joined]:
            parts["text"] = fold(nw.concat_str(cells, separator="\1"))
        exact = (fields[bins.column] for bins in grid if not bins.width and bins.column not in joined)
        frame = data.adapter.with_draw(frame.with_columns(**parts), block, [*parts, *exact])
    partitions = [partition.field for sets in data.folds for partition in sets]
    frame = data.adapter.keep(frame.select(ROW, *partitions, *blocks))
    for block in blocks:
        if (alike := data.adapter.repeated(frame.select(ROW, *partitions, block), [block])) is not None:
            sized = data.adapter.keep(alike.with_columns(size=nw.len().over(block)).filter(nw.col("size") <= CROWD))
            pairs = (data.measure({0: (nw.col("size") - 1).sum()}, sized)[0] or 0) / 2
            # A block is named by a draw, so this takes whole blocks at random.
            rows = data.collect(sized.filter(nw.col(block) * pairs < MOST_PAIRS))
            found.append(rows[ROW].to_numpy()[_parted(data, rows, _pairs_within(rows[block].to_numpy()))])
    return distinct(*found)


def distinct(*pairs: Ints) -> Ints:
    return pl.DataFrame(np.concatenate(pairs), orient="row").unique().sort(pl.all()).to_numpy().reshape(-1, 2)


def _pairs_within(blocks: Floats) -> Ints:
    """Every two indices with the same block."""
    order = np.argsort(blocks, kind="stable")
    ordered, found, starts = blocks[order], [np.empty((0, 2), dtype=np.intp)], np.arange(len(blocks))
    for lag in range(1, len(blocks)):
        starts = starts[starts + lag < len(blocks)]
        if not len(starts := starts[ordered[starts] == ordered[starts + lag]]):
            break
        found.append(np.stack([order[starts], order[starts + lag]], axis=1))
    return np.concatenate(found)


def _parted(data: Dataset, rows: pl.DataFrame, pairs: Ints) -> Ints:
    """The pairs that cross a boundary, held-out row first. Under cross-validation either row may be."""
    both = np.concatenate([pairs, pairs[:, ::-1]])
    crosses = np.zeros(len(both), dtype=bool)
    for boundary in data.boundaries:
        crosses |= (
            rows[boundary.held_out.field].to_numpy()[both[:, 0]] & rows[boundary.earlier.field].to_numpy()[both[:, 1]]
        )
    return np.asarray(both[crosses])
