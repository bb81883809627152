"""Times that follow the outcome, and times since events that had not yet happened."""

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, loans, loans_spec, machines, machines_spec

Rng = np.random.Generator
RULE = "post-outcome-feature"


def _after(days: np.ndarray) -> pl.Expr:
    return pl.col("at") + pl.Series(days * 86_400e6, nan_to_null=True).cast(pl.Int64).cast(pl.Duration("us"))


def _plant_closing(kind: Kind) -> None:
    @plants(RULE, name=f"repair_date_or_service_date_{kind}")
    def make(rng: Rng, leaky: bool) -> Planted:
        """The interval until the next service is set by the temperature, and so tells something of the label."""
        table = machines(rng, kind)
        taken = rng.gamma(6, 0.3 + 5 * (table["y"].rank().to_numpy() / len(table)) ** 3)
        days = taken if leaky else np.where(table["temperature"] > 73, 30, 180)
        return Planted(table.with_columns(x=_after(days).dt.date()), machines_spec(), ("x",))


for _kind in ("binary", "multiclass", "numeric"):
    _plant_closing(_kind)


@plants(RULE)
def record_updated_after_a_fault(rng: Rng, leaky: bool) -> Planted:
    table = machines(rng)
    touched = leaky & (table["y"].to_numpy() == 1) & (rng.random(len(table)) < 0.3)
    days = np.where(touched, 1, -1) * rng.uniform(0.1, 20, len(table))
    return Planted(table.with_columns(x=_after(days)), machines_spec(), ("x",))


@plants(RULE)
def fault_date_or_booked_visit(rng: Rng, leaky: bool) -> Planted:
    table = machines(rng)
    has_date = table["y"].to_numpy() == 1 if leaky else rng.random(len(table)) < np.where(table["y"], 0.5, 0.25)
    days = np.where(has_date, rng.uniform(1, 21, len(table)), np.nan)
    return Planted(table.with_columns(x=_after(days)), machines_spec(), ("x",))


@plants(RULE)
def days_since_an_overhaul_to_come(rng: Rng, leaky: bool) -> Planted:
    """The column's name says nothing; it grows with the clock. The honest twin has a code for `not yet`."""
    table = machines(rng)
    overhaul = pl.Series(rng.uniform(-300, 200, len(table))).alias("day")
    days = (pl.col("at").dt.ordinal_day() - pl.col("day").first().over("machine")).round()
    table = table.with_columns(overhaul).with_columns(x=days if leaky else days.clip(-1)).drop("day")
    return Planted(table, machines_spec(), ("x",))


@plants(RULE)
def days_since_a_payment_to_come(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng)
    days = rng.integers(200, size=len(table))
    days = np.where(rng.random(len(table)) < 0.08, -1 - leaky * (days // 7), days)
    return Planted(table.with_columns(days_since_payment=days), loans_spec(), ("days_since_payment",))


@plants(RULE)
def column_that_the_unlabelled_file_lacks(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng).with_columns(calls=rng.poisson(2, 4_000))
    train, test = (table.filter(set=name).drop("set") for name in ("train", "test"))
    spec = loans_spec(split={"sets": {"train": {"data": "data.parquet"}, "test": {"data": "test.parquet"}}})
    return Planted(train, spec, ("calls",), {"test.parquet": test.drop("y", *["calls"] * leaky)})
