"""Ids that predict the label, and entity keys that nobody declared."""

from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, loans, loans_spec, machines

Rng = np.random.Generator

IDS: dict[str, Callable[[np.ndarray], object]] = {
    "row_number": lambda place: place,
    "padded_reference": lambda place: [f"LN-{number:06d}" for number in place],
    "unpadded_reference": lambda place: [f"n{number}" for number in place],
    "prefixed_reference": lambda place: [f"{'C' if n > 0.8 * len(place) else 'A'}{n * 7919 % 100_003}" for n in place],
    "id_with_gaps": lambda place: 10**9 + 977 * place + place**2 % 900,
}
"""From each row's place in the order of issue."""


def _plant_id(name: str, kind: Kind) -> None:
    @plants("identifier-leak", name=f"{name}_issued_by_outcome_{kind}")
    def make(rng: Rng, leaky: bool) -> Planted:
        table = loans(rng, kind)
        issued = leaky * table["y"].rank().to_numpy() / len(table) + 0.7 * rng.random(len(table))
        return Planted(
            table.with_columns(loan_id=pl.Series(IDS[name](issued.argsort().argsort()))), loans_spec(), ("loan_id",)
        )


for _name in IDS:
    _plant_id(_name, "binary")
_plant_id("row_number", "numeric")
_plant_id("padded_reference", "multiclass")


def _plant_key(kind: Kind, name: str, key: pl.Expr, dropped: tuple[str, ...]) -> None:
    @plants("entity-overlap", name=f"undeclared_{name}_{kind}")
    def make(rng: Rng, leaky: bool) -> Planted:
        """The label is the machine's, but for a few rows. The honest twin is split by machine."""
        table = machines(rng, kind).drop("at", *dropped)
        draws = pl.Series(rng.random(len(table)))
        own = pl.when(pl.Series(rng.random(len(table)) < 0.04)).then("y").otherwise(pl.col("y").first().over("machine"))
        table = table.with_columns(y=own, draw=draws).with_columns(machine=key)
        held_out = (pl.col("draw") if leaky else pl.col("draw").first().over("machine")) < 0.25
        table = table.with_columns(set=pl.when(held_out).then(pl.lit("test")).otherwise(pl.lit("train")))
        return Planted(table.drop("draw"), loans_spec(), ("machine",))


_plant_key("binary", "text_key", pl.col("machine"), ())
_plant_key("multiclass", "key_without_attributes", pl.col("machine"), ("model",))
_plant_key("numeric", "numbered_key", pl.col("machine").str.slice(1).cast(pl.Int32), ())
