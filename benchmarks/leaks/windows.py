"""Declared aggregates whose stored values break the declaration, each beside the one that keeps it."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import machines, machines_spec

AT, LOGGED, COST = pl.col("at"), pl.col("logged_at"), pl.col("cost")
VALUES = {
    "count": pl.len(),
    "sum": COST.sum().round(2),
    "mean": COST.mean().round(1),
    "max": COST.max(),
    "std": COST.std(ddof=0).cast(pl.Float32),
    "n_unique": COST.n_unique(),
    "last": COST.sort_by(LOGGED).last(),
}


def within(first: float, last: float) -> pl.Expr:
    return LOGGED.is_between(AT + timedelta(days=first), AT + timedelta(days=last), closed="left")


HONEST, LOADED = within(-30, 0), pl.col("loaded_at") <= AT
# The function, the events that the leaky column takes, those that it should, and more about the source.
FAULTS: dict[str, tuple[str, pl.Expr, pl.Expr, dict[str, Any]]] = {
    "window_widened_by_hours": ("count", within(-30, 0.25), HONEST, {}),
    "window_shifted_later": ("mean", within(-23, 7), HONEST, {}),
    "window_centred": ("std", within(-15, 15), HONEST, {}),
    "window_with_no_end": ("max", within(-30, 999), HONEST, {}),
    "window_joined_on_dates": (
        "n_unique",
        (AT.dt.date() - LOGGED.dt.date()).dt.total_days().is_between(0, 30),
        HONEST,
        {},
    ),
    "window_to_the_end_of_the_month": ("sum", within(-30, 40) & (LOGGED.dt.truncate("1mo") <= AT), HONEST, {}),
    "window_with_events_loaded_later": ("last", HONEST, HONEST & LOADED, {"available_at": "loaded_at"}),
}


def _plant(name: str, function: str, leak: pl.Expr, honest: pl.Expr, source: dict[str, Any]) -> None:
    @plants("future-window", name=name)
    def variant(rng: np.random.Generator, leaky: bool) -> Planted:
        table = machines(rng, count=150).with_row_index()
        count = 80 * 150
        logged = np.datetime64("2023-11-01", "us") + rng.choice(450 * 86_400, count, replace=False).astype("m8[s]")
        repairs = pl.DataFrame(
            {
                "unit": rng.choice(table["machine"].unique().sort().to_numpy(), count).astype(str),
                "logged_at": logged,
                "loaded_at": logged + rng.choice([1, 1, 1, 200], count).astype("m8[h]"),
                "cost": rng.gamma(2, 80, count).round(2),
            }
        )
        pairs = table.join(repairs, left_on="machine", right_on="unit").filter(leak if leaky else honest)
        table = table.join(
            pairs.group_by("index").agg(x=VALUES[function]), on="index", how="left", maintain_order="left"
        )
        aggregate = {"function": function, "of": "cost", "source": "repairs", "by": {"machine": "unit"}}
        spec = machines_spec(
            sources={"repairs": {"data": "repairs.parquet", "time": "logged_at"} | source},
            columns={"x": {"aggregate": aggregate, "window": {"from": "-30d"}}},
        )
        return Planted(table.drop("index"), spec, ("x",), {"repairs.parquet": repairs})


for _name, _fault in FAULTS.items():
    _plant(_name, *_fault)


@plants("window-mismatch")
def lag_that_runs_into_the_next_entity(rng: np.random.Generator, leaky: bool) -> Planted:
    lag = pl.col("temperature").shift(1)
    table = machines(rng).sort("machine", "at").with_columns(x=lag if leaky else lag.over("machine"))
    declared = {"aggregate": {"function": "last", "of": "temperature", "by": "machine"}, "window": {"to": "0d"}}
    return Planted(table, machines_spec(columns={"x": declared}), ("x",))
