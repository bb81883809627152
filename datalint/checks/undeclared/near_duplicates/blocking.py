"""Pairs of rows that the split parts and that share a block. Copies are among them, however large the table."""

import math
from collections.abc import Sequence

import narwhals as nw
import numpy as np
import polars as pl

from datalint.checks.sample.numeric import at_hand, sampled
from datalint.checks.undeclared.near_duplicates.comparing import folded
from datalint.dataset.rows import Dataset
from datalint.dataset.table import ROW
from datalint.screens.arrays import Ints
from datalint.screens.blocks import WIDTHS, Bins, Planner, pairs_within
from datalint.screens.likeness import Trait

CHANCE_PAIRS = 20_000
"""What each way of blocking should give. They show how often rows agree by chance in the columns that it leaves out."""
MOST_PAIRS = 100_000
CROWD = 40
"""A larger block is a common pattern, such as an all-blank record, whose pairs would drown the rest."""
FEWEST_WAYS = 4
"""For a large table with too few columns for a cheap first pass. They leave out no column, and each third."""
GOLDEN = 0.618


def candidate_pairs(data: Dataset, names: Sequence[str], traits: Sequence[Trait], least: float) -> Ints:
    """The ROW of a held-out row and of an earlier one. There are none where a cheap first pass finds under `least`."""
    planner, order = Planner(traits), range(len(traits))
    among_all = math.log(data.rows**2 / 2)
    # Each way leaves out other columns, and draws the edges of its bins elsewhere.
    orders = [[place for place in order if place % parts != out] for parts in (3, 2) for out in range(parts)]
    orders = [list(order), *orders, list(order)]
    if not sampled(data).is_whole:
        # Blocks this fine hold no two rows of a clean table. Jitter leaves some copies in one block of the first
        # way, and a change to one of its fields leaves them in one of the second.
        wide, information = planner.plan(order, among_all, WIDTHS[1:2], GOLDEN)
        others = [place for place in order if all(bins.trait != place for bins in wide)]
        fine, further = planner.plan(others, among_all, WIDTHS[3:], GOLDEN)
        if min(information, further) < among_all:
            orders = orders[:FEWEST_WAYS]
        elif len(first := _sharing(data, names, [wide, fine])) < least:
            return first[:0]
    needed = among_all - math.log(CHANCE_PAIRS)
    plans = [planner.plan(one, needed, WIDTHS, GOLDEN * turn % 1)[0] for turn, one in enumerate(orders, 1)]
    return _sharing(data, names, [bins for bins in plans if bins])


def _sharing(source: Dataset, names: Sequence[str], plans: Sequence[Sequence[Bins]]) -> Ints:
    data, fields = at_hand(source), source.fields(names)
    used = sorted({bins.trait for plan in plans for bins in plan})
    frame = folded(data, data.adapter, data.frame, [names[place] for place in used])
    blocks = [f"block{number}" for number in range(len(plans))]
    for block, plan in zip(blocks, plans, strict=True):
        # One sum, with factors that no whole numbers can cancel, is far quicker to hash than each of its terms.
        cut = [
            bins.scaled(nw.col(fields[bins.trait])).floor().fill_null(GOLDEN) * math.exp(math.sin(bins.trait + 1))
            for bins in plan
            if bins.width
        ]
        frame = frame.with_columns(sum(cut, nw.lit(0.0)).alias("bins"))
        frame = data.adapter.with_draw(frame, block, ["bins", *(fields[bins.trait] for bins in plan if not bins.width)])
    sides = [side.field for fold in data.folds for side in fold]
    frame = data.adapter.keep(frame.select(ROW, *sides, *blocks))
    found = [np.empty((0, 2), dtype=np.intp)]
    for block in blocks:
        if (shared := data.adapter.repeated(frame.select(ROW, *sides, block), [block])) is not None:
            sized = shared.with_columns(size=nw.len().over(block)).filter(nw.col("size") <= CROWD)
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
