"""Pairs of rows that the split parts and that share a block. Copies are among them, however large the table."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import narwhals as nw
import numpy as np
import polars as pl

from datalint.checks.sample.numeric import at_hand, sampled
from datalint.checks.undeclared.near_duplicates.comparing import compared, fold, folded, traits
from datalint.dataset.rows import Dataset, shared
from datalint.dataset.table import ROW
from datalint.screens.arrays import Ints
from datalint.screens.blocks import WIDTHS, Bins, Planner, pairs_within

CHANCE_PAIRS = 20_000
"""What each way of blocking should give. They show how often rows agree by chance in the columns that it leaves out."""
MOST_PAIRS = 100_000
CROWD = 40
"""A larger block is a common pattern, such as an all-blank record, whose pairs would drown the rest."""
FEWEST_WAYS = 4
"""For a large table with too few columns for a cheap first pass. They leave out no column, and each third."""
GOLDEN = 0.618


def candidate_pairs(data: Dataset, least: float) -> Ints:
    """The ROW of a held-out row and of an earlier one. There are none where the first pass finds under `least`."""
    first = first_pass(data)
    return first[:0] if first is not None and len(first) < least else full_search(data)


@shared
def full_search(data: Dataset) -> Ints:
    planner = Planner(traits(data)[:-1])
    order = range(len(planner.traits))
    # Each way leaves out other columns, and draws the edges of its bins elsewhere.
    orders = [[place for place in order if place % parts != out] for parts in (3, 2) for out in range(parts)]
    orders = [list(order), *orders, list(order)]
    if first_pass(data) is None and not sampled(data).is_whole:
        orders = orders[:FEWEST_WAYS]
    needed = _among_all(data) - math.log(CHANCE_PAIRS)
    with np.errstate(all="ignore"):
        plans = [planner.plan(one, needed, WIDTHS, GOLDEN * turn % 1)[0] for turn, one in enumerate(orders, 1)]
    return _sharing(data, [bins for bins in plans if bins])


@shared
def first_pass(data: Dataset) -> Ints | None:
    """The pairs that a cheap search finds; None for a table too small to need one, or too narrow to allow it."""
    with np.errstate(all="ignore"):
        plans = [] if sampled(data).is_whole else _fine_plans(Planner(traits(data)[:-1]), _among_all(data))
    return _sharing(data, plans) if plans else None


def _among_all(data: Dataset) -> float:
    """The information that leaves one pair of the table's rows in a block by chance."""
    return math.log(data.rows**2 / 2)


def _fine_plans(planner: Planner, needed: float) -> list[list[Bins]]:
    """Blocks so fine that none holds two rows of a clean table; no plans where there are too few columns for that.

    Jitter leaves some copies in one block of the wide way. A changed field is missing from one of the other ways.
    """

    def fine(places: Iterable[int], without: Sequence[Bins], least: float) -> list[Bins]:
        taken = {bins.trait for bins in without}
        plan, information = planner.plan([place for place in places if place not in taken], least, WIDTHS[3:], GOLDEN)
        return plan if information >= least else []

    every = range(len(planner.traits))
    wide, information = planner.plan(every, needed, WIDTHS[1:2], GOLDEN)
    if information < needed or not (others := fine(every, wide, needed)):
        return []
    # Two ways from among the wide one's columns spare reading as many again, and folding text.
    read, each = [bins.trait for bins in wide], needed + math.log(2)
    half = fine(read, [], each)
    return [wide, half, rest] if half and (rest := fine(read, half, each)) else [wide, others]


def _sharing(source: Dataset, plans: Sequence[Sequence[Bins]]) -> Ints:
    data, names = at_hand(source), compared(source)
    fields = data.fields(names)
    # Most of the cost of folding is for each value, so text that only one plan reads is joined first.
    readers = Counter(bins.trait for plan in plans for bins in plan)
    joined = {place for place, times in readers.items() if times == 1 and data.table.dtype(names[place]) == nw.String}
    frame = folded(data, data.adapter, data.frame, [names[place] for place in readers if place not in joined])
    blocks = [f"block{number}" for number in range(len(plans))]
    for block, plan in zip(blocks, plans, strict=True):
        # One sum, with factors that no whole numbers can cancel, is far quicker to hash than each of its terms.
        cut = [
            bins.scaled(nw.col(fields[bins.trait])).floor().fill_null(GOLDEN) * math.exp(math.sin(bins.trait + 1))
            for bins in plan
            if bins.width
        ]
        parts = {"bins": sum(cut, nw.lit(0.0))}
        if texts := [nw.col(fields[bins.trait]).fill_null("\0") for bins in plan if bins.trait in joined]:
            parts["text"] = fold(nw.concat_str(texts, separator="\1"))
        exact = (fields[bins.trait] for bins in plan if not bins.width and bins.trait not in joined)
        frame = data.adapter.with_draw(frame.with_columns(**parts), block, [*parts, *exact])
    sides = [side.field for fold in data.folds for side in fold]
    frame = data.adapter.keep(frame.select(ROW, *sides, *blocks))
    found = [np.empty((0, 2), dtype=np.intp)]
    for block in blocks:
        if (alike := data.adapter.repeated(frame.select(ROW, *sides, block), [block])) is not None:
            sized = alike.with_columns(size=nw.len().over(block)).filter(nw.col("size") <= CROWD)
            sized = data.adapter.keep(sized)
            pairs = (data.measure({0: (nw.col("size") - 1).sum()}, sized)[0] or 0) / 2
            # A block is named by a draw, so this takes whole blocks at random.
            rows = data.collect(sized.filter(nw.col(block) * pairs < MOST_PAIRS))
            found.append(rows[ROW].to_numpy()[_parted(data, rows, pairs_within(rows[block].to_numpy()))])
    return pl.DataFrame(np.concatenate(found), orient="row").unique().sort(pl.all()).to_numpy().reshape(-1, 2)


def _parted(data: Dataset, rows: pl.DataFrame, pairs: Ints) -> Ints:
    """The pairs that cross a boundary, held-out row first. Under cross-validation either row may be."""
    both = np.concatenate([pairs, pairs[:, ::-1]])
    crosses = np.zeros(len(both), dtype=bool)
    for boundary in data.boundaries:
        crosses |= (
            rows[boundary.held_out.field].to_numpy()[both[:, 0]] & rows[boundary.earlier.field].to_numpy()[both[:, 1]]
        )
    return np.asarray(both[crosses])
