"""Training rows that recur, slightly changed. In each honest twin the copies stay in train."""

from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, loans, loans_spec

Change = Callable[[np.random.Generator, pl.DataFrame], pl.DataFrame]
AMOUNTS = ("amount", "salary", "debt_ratio")


def jittered(size: float) -> Change:
    """Noise of this many deviations in every column of floats."""
    return lambda rng, rows: rows.with_columns(
        column + rng.normal(0, size * column.std(), rows.height)
        for column in rows.select(pl.col(pl.Float64).exclude("y"))
    )


def any_one_field(rng: np.random.Generator, rows: pl.DataFrame) -> pl.DataFrame:
    chosen = pl.Series(rng.integers(len(AMOUNTS), size=rows.height))
    return rows.with_columns(
        pl.when(chosen == place).then(pl.col(name).reverse()).otherwise(name) for place, name in enumerate(AMOUNTS)
    )


CHANGES: dict[str, tuple[Kind, Change]] = {
    "slight_jitter": ("binary", jittered(0.001)),
    "jitter": ("multiclass", jittered(0.01)),
    "strong_jitter": ("numeric", jittered(0.05)),
    "rounding": ("binary", lambda rng, rows: rows.with_columns(pl.col(AMOUNTS).round_sig_figs(3))),
    "32_bit_floats": ("binary", lambda rng, rows: rows.with_columns(pl.col(AMOUNTS).cast(pl.Float32).cast(float))),
    "other_case": ("numeric", lambda rng, rows: rows.with_columns(pl.col("purpose", "branch").str.to_uppercase())),
    "other_spacing": ("binary", lambda rng, rows: rows.with_columns(pl.col("purpose", "branch") + "  ")),
    "a_blank_field": ("multiclass", lambda rng, rows: rows.with_columns(salary=pl.lit(None, pl.Float64))),
    "any_one_field_changed": ("binary", any_one_field),
}


def with_copies(
    rng: np.random.Generator, table: pl.DataFrame, change: Change, into: str, count: int = 60
) -> pl.DataFrame:
    copies = change(rng, table.filter(pl.col("set") == "train").head(count)).with_columns(set=pl.lit(into))
    return pl.concat([table, copies])[rng.permutation(table.height + count)]


def _plant(name: str, kind: Kind, change: Change) -> None:
    @plants("near-duplicates", name=f"copies_with_{name}")
    def make(rng: np.random.Generator, leaky: bool) -> Planted:
        table = with_copies(rng, loans(rng, kind), change, "test" if leaky else "train")
        return Planted(table.with_row_index("id"), loans_spec())


for _name, (_kind, _change) in CHANGES.items():
    _plant(_name, _kind, _change)
