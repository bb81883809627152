"""Columns made from an entity's later rows or from young labels, each beside the honest way to make it."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, machines, machines_spec

HEAT, SHAKE, ALARMS, AT, Y = (pl.col(name) for name in ("temperature", "vibration", "alarms", "at", "y"))
Table = Callable[[np.random.Generator], tuple[pl.DataFrame, dict]]


def fleet(kind: Kind = "binary", keep: int = 99) -> Table:
    """Irregular inspections. `keep` is the most rows of each machine."""

    def make(rng: np.random.Generator) -> tuple[pl.DataFrame, dict]:
        table = machines(rng, kind)
        table = table.with_columns(spread=pl.Series(rng.random(table.height)))
        spread = pl.col("spread").rank().over("machine")
        return table.filter(spread <= keep).drop("spread").with_columns(
            oil=pl.when(HEAT * 100 % 10 < 6).then(SHAKE * 3 + ALARMS).round(2),
            state=pl.when(ALARMS > 3).then(pl.lit("noisy")).when(HEAT > 70).then(pl.lit("hot")).otherwise(pl.lit("ok")),
        ), machines_spec()

    return make


def series(rng: np.random.Generator, days: int = 700) -> tuple[pl.DataFrame, dict]:
    """One machine, read every day, with no entity."""
    drift = rng.normal(0, 0.4, days).cumsum()
    table = pl.DataFrame(
        {
            "at": [date(2024, 12, 31) - timedelta(days=ago) for ago in range(days, 0, -1)],
            "temperature": np.round(70 + drift + rng.normal(0, 1.5, days), 2),
            "vibration": np.round(rng.gamma(9, 0.3, days), 3),
            "alarms": rng.poisson(3, days),
            "y": (rng.random(days) < 0.3).astype(np.int64),
        }
    )
    return table, machines_spec(entities=[])


def next_days(value: pl.Expr, days: int) -> pl.Expr:
    backwards = (-AT.dt.epoch("s")).reverse()
    return value.reverse().rolling_sum_by(backwards, f"{days * 86_400}i").reverse()


def mature(statistic: str, window: str = "9999d") -> pl.Expr:
    """Over the labels of 21 days ago or more."""
    old = [(value.rolling_sum_by(AT, window) - value.rolling_sum_by(AT, "21d")) for value in (Y, Y * 0 + 1)]
    return old[0] if statistic == "sum" else (old[0] / old[1]).fill_nan(None)


def days(span: pl.Expr) -> pl.Expr:
    return span.dt.total_days()


# The table, the leaky column, its honest twin, and what else is done to both.
RECIPES: dict[str, tuple[Table, pl.Expr, pl.Expr] | tuple[Table, pl.Expr, pl.Expr, str]] = {
    "lead": (fleet(), HEAT.shift(-1), HEAT.shift(1)),
    "lead_by_three": (fleet("numeric"), SHAKE.shift(-3).cast(pl.Float32), SHAKE.shift(3).cast(pl.Float32)),
    "lead_of_a_count_filled_with_zero": (fleet(), ALARMS.shift(-2, fill_value=0), ALARMS.shift(2, fill_value=0)),
    "lead_filled_with_the_present": (fleet(), HEAT.shift(-1).fill_null(HEAT), HEAT.shift(1).fill_null(HEAT)),
    "lead_of_text": (fleet("multiclass"), pl.col("state").shift(-1), pl.col("state").shift(1)),
    "lead_of_an_ignored_column": (fleet(), HEAT.shift(-1), HEAT.shift(1), "ignored"),
    "lead_in_histories_of_two_rows": (fleet(keep=2), HEAT.shift(-1), HEAT.shift(1)),
    "lead_in_one_series": (series, HEAT.shift(-1), HEAT.shift(1)),
    "lead_by_137_in_one_series": (series, HEAT.shift(-137), HEAT.shift(137)),
    "lead_of_the_label": (fleet(), Y.shift(-1), mature("sum")),
    "lead_of_a_text_label": (fleet("multiclass"), Y.shift(-2), pl.col("state").shift(2)),
    "change_to_the_next_row": (fleet(), (HEAT.shift(-1) - HEAT).round(2), HEAT.diff().round(2)),
    "next_return_in_one_series": (series, HEAT.pct_change().shift(-1).round(5), HEAT.pct_change().round(5)),
    "days_until_the_next_row": (fleet(), days(AT.shift(-1) - AT), days(AT.diff())),
    "duration_until_the_next_row": (fleet(), AT.shift(-1) - AT, AT.diff()),
    "days_until_the_last_row": (fleet(), days(AT.max() - AT), days(AT - AT.min())),
    "centred_mean": (fleet(), HEAT.rolling_mean(5, center=True).round(1), HEAT.rolling_mean(5).round(1)),
    "centred_mean_of_even_width": (series, SHAKE.rolling_mean(14, center=True), SHAKE.rolling_mean(14)),
    "centred_mean_without_its_blank_rows": (series, HEAT.rolling_mean(7, center=True), HEAT.rolling_mean(7), "trimmed"),
    "centred_mean_in_short_histories": (
        fleet(keep=2),
        HEAT.rolling_mean(3, center=True, min_samples=1),
        HEAT.rolling_mean(3, min_samples=1),
    ),
    "centred_maximum": (fleet(), SHAKE.rolling_max(3, center=True, min_samples=1), SHAKE.rolling_max(3, min_samples=1)),
    "forward_sum": (fleet(), ALARMS.rolling_sum(3).shift(-3), ALARMS.rolling_sum(3).shift(1)),
    "forward_sum_over_days": (fleet(), next_days(HEAT, 30), HEAT.rolling_sum_by(AT, "30d")),
    "backward_fill": (fleet(), pl.col("oil").backward_fill(), pl.col("oil").forward_fill()),
    "whole_history_total": (fleet(), ALARMS.sum(), ALARMS.cum_sum().shift(1, fill_value=0)),
    "whole_history_count": (fleet(), pl.len(), AT.cum_count()),
    "whole_history_mean": (fleet(), HEAT.mean().round(2), (HEAT.cum_sum() / AT.cum_count()).round(2)),
    "whole_history_maximum": (fleet(), SHAKE.max(), SHAKE.cum_max()),
    "whole_history_last_value": (fleet(), pl.col("state").last(), pl.col("state").first()),
    "share_of_the_whole_history": (fleet(), SHAKE / SHAKE.sum(), SHAKE / SHAKE.cum_sum()),
    "remaining_total": (fleet(), SHAKE.cum_sum(reverse=True), SHAKE.cum_sum()),
    "previous_label": (fleet(), Y.shift(1), mature("mean", "90d")),
    "previous_label_in_one_series": (series, Y.shift(7), Y.shift(21)),
    "running_count_of_labels": (fleet(), Y.cum_sum().shift(1, fill_value=0), mature("sum")),
    "running_mean_with_the_own_label": (fleet("numeric"), Y.cum_sum() / AT.cum_count(), mature("mean")),
    "trailing_mean_of_labels": (series, Y.rolling_mean(7).shift(1), Y.rolling_mean(7).shift(21)),
}


def _plant(name: str, make: Table, leak: pl.Expr, honest: pl.Expr, afterwards: str = "") -> None:
    @plants("future-window", name=name)
    def variant(rng: np.random.Generator, leaky: bool) -> Planted:
        table, spec = make(rng)
        column = leak if leaky else honest
        table = table.with_columns(x=column.over("machine") if spec["entities"] else column)
        if afterwards == "ignored":
            spec["columns"]["temperature"] = {"role": "ignore"}
        if afterwards == "trimmed":
            table = table.drop_nulls()
        return Planted(table[rng.permutation(table.height)], spec, ("x",))


for _name, _recipe in RECIPES.items():
    _plant(_name, *_recipe)
