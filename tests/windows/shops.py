"""A daily panel, and the columns that `future-window` accuses in it."""

import numpy as np
import polars as pl

import datalint

SPEC = {"label": "y", "prediction_point": "day", "entities": [{"keys": "shop", "scoring": "known"}]}
DAY, OUTAGE, SALES, SHOP = pl.col("day"), pl.col("outage"), pl.col("sales"), pl.col("shop")


def shops(rate=0.15, count=40, days=120):
    rng, rows = np.random.default_rng(0), count * days
    table = pl.DataFrame({"shop": range(count)}).join(pl.DataFrame({"day": range(days)}), how="cross")
    return table.sort("shop", "day").with_columns(
        DAY.cast(pl.Date),
        sales=rng.lognormal(3, 0.4, rows).round(2),
        outage=(rng.random(rows) < rate).astype(int),
        y=rng.integers(2, size=rows),
    )


def accused(table, spec=SPEC):
    return [finding.columns[0] for finding in datalint.check(spec, table, select=["future-window"]).findings]
