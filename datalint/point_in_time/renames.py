"""Features that an export holds under a former name, told by their agreement on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import polars as pl

from datalint.io.table import ORIGIN, Table

LEAST_ROWS = 30
"""On fewer, unrelated columns may agree."""
LEAST_KAPPA = 0.75
"""Cohen's kappa, the agreement beyond chance. Columns that are merely correlated are seldom equal so often."""

Renames = Mapping[tuple[int, str], str]
"""By origin and feature, the name that the origin has for it."""


def former_names(now: Sequence[pl.Series], then: Sequence[pl.Series]) -> dict[str, str]:
    """Pairs off the columns that agree on most of the same rows, the closest first."""
    scored = ((_kappa(new, old), new.name, old.name) for new in now for old in then if len(new) >= LEAST_ROWS)
    found: dict[str, str] = {}
    for kappa, new, old in sorted(scored, reverse=True):
        if kappa >= LEAST_KAPPA and new not in found and old not in found.values():
            found[new] = old
    return found


def _kappa(new: pl.Series, old: pl.Series) -> float:
    if new.dtype.is_numeric() and old.dtype.is_numeric():
        new, old = new.cast(pl.Float32), old.cast(pl.Float32)
    elif new.dtype != old.dtype:
        return 0.0
    both = pl.DataFrame({"new": new, "old": old}).drop_nulls()
    if both.height < LEAST_ROWS or (agreement := int((both["new"] == both["old"]).sum()) / both.height) < LEAST_KAPPA:
        return 0.0
    ours, theirs = (both.group_by(value=name).len(name) for name in ("new", "old"))
    pairs = ours.join(theirs, on="value").select((pl.col("new").cast(pl.Float64) * pl.col("old")).sum()).item()
    chance = float(pairs) / both.height**2
    return (agreement - chance) / (1 - chance) if chance < 1 else 0.0


def with_renames(table: Table, renames: Renames) -> Table:
    frame, absent = table.frame, list(table.absent)
    lacking = dict(table.lacking)
    for (origin, name), former in renames.items():
        new, old = table.col(name), table.col(former)
        if table.dtype(name) != table.dtype(former) and table.dtype(name).is_numeric():
            kind = nw.Float32 if nw.Float32 in (table.dtype(name), table.dtype(former)) else nw.Float64
            new, old = new.cast(kind), old.cast(kind)
        frame = frame.with_columns(nw.when(nw.col(ORIGIN) == origin).then(old).otherwise(new).alias(table.fields[name]))
        absent[origin] -= {name}
        lacking |= {file: names | {name} for file, names in lacking.items() if former in names}
    return replace(table, frame=frame, absent=tuple(absent), lacking=lacking)
