"""Columns made from an entity's later rows or from young labels, each beside the honest way to make it."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, machines, machines_spec

HEAT, SHAKE, ALARMS, AT, Y = (pl.col(name) for name in ("temperature", "vibration", "alarms", "at", "y"))
DAY, NUMBER, RETURN, HOT = (
    AT.dt.date(),
    AT.cum_count().cast(int),
    SHAKE.log().diff(),
    (HEAT.first() + 9 < HEAT).cast(int),
)
RATE, WARM = SHAKE / (ALARMS + 1), (HEAT > 70).cast(int)
ALARMED = pl.when(ALARMS > 0).then(NUMBER)
GAPPY = pl.when(pl.int_range(pl.len()).shuffle(seed=0) % 5 > 0).then(HEAT)
BELL = sum(weight * HEAT.shift(lag) for lag, weight in enumerate([1, 6, 15, 20, 15, 6, 1])) / 64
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


def meters(count: int = 6, hours: int = 900) -> Table:
    """Hourly readings with a daily cycle, a trend and skewed counts, beside a good but honest forecast."""

    def make(rng: np.random.Generator) -> tuple[pl.DataFrame, dict]:
        hour, weather = np.arange(hours + 1), rng.standard_t(5, (count, hours + 1))
        for step in hour[1:]:
            weather[:, step] += 0.85 * weather[:, step - 1]
        heat = rng.uniform(40, 90, (count, 1)) + 5 * np.sin(hour * np.pi / 12) + hour / 100 + weather
        columns = {
            "machine": np.repeat(np.arange(count), hours),
            "at": np.datetime64("2024-08-10", "us") + np.tile(hour[:-1], count).astype("m8[h]"),
            "temperature": heat[:, :-1].ravel().round(2),
            "expected": (heat[:, 1:] + rng.normal(0, 0.4, (count, hours))).ravel().round(2),
            "vibration": np.exp(rng.normal(0, 0.02, (count, hours)).cumsum(axis=1) + 4).ravel().round(3),
            "alarms": rng.negative_binomial(0.3, 0.4, count * hours),
            "y": rng.integers(2, size=count * hours),
        }
        split = {"sets": {"train": {"until": "2024-09-05"}, "test": {"from": "2024-09-06"}}}
        spec = machines_spec(label={"column": "y", "maturation": "1h"}, split=split)
        return pl.DataFrame(columns), spec if count > 1 else spec | {"entities": []}

    return make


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
    "log_of_a_lead_by_1500": (meters(1, 4_000), HEAT.shift(-1_500).log(), HEAT.shift(1_500).log()),
    "centred_mean_beside_its_lag": (meters(), HEAT.rolling_mean(9, center=True), HEAT.rolling_mean(9), "lagged"),
    "interpolation_in_place": (series, GAPPY.interpolate(), GAPPY.forward_fill(), "in place"),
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
    "upper_quartile_of_the_next_19": (
        meters(),
        HEAT.rolling_quantile(0.75, "linear", 19).shift(-19),
        HEAT.rolling_quantile(0.75, "linear", 19).shift(1),
        "trimmed",
    ),
    "realised_volatility": (meters(1, 2_000), RETURN.rolling_std(22).shift(-22) * 16, RETURN.rolling_std(22) * 16),
    "bell_shaped_smoother_in_fahrenheit": (meters(), (BELL.shift(-3) * 1.8 + 32).round(1), (BELL * 1.8 + 32).round(1)),
    "any_alarm_in_the_next_four": (meters(), ALARMS.rolling_max(4).shift(-4) > 0, ALARMS.rolling_max(4).shift(1) > 0),
    "log_of_a_lead_with_rows_dropped": (meters(), HEAT.shift(-9).log(), HEAT.shift(9).log(), "thinned"),
    "interpolation": (fleet(), pl.col("oil").interpolate(), pl.col("oil").forward_fill()),
    "maximum_of_the_calendar_day": (meters(), HEAT.max().over(DAY), HEAT.cum_max().over(DAY)),
    "standardised_by_entity": (
        meters(),
        (HEAT - HEAT.mean()) / HEAT.std(),
        (HEAT - HEAT.rolling_mean(48)) / HEAT.rolling_std(48),
    ),
    "rows_until_the_next_alarm": (
        meters(),
        ALARMED.shift(-1).backward_fill() - NUMBER,
        NUMBER - ALARMED.forward_fill(),
    ),
    "worst_loss_ahead_with_rows_repeated": (
        meters(),
        SHAKE.rolling_min(12).shift(-12) / SHAKE - 1,
        SHAKE / SHAKE.rolling_max(12) - 1,
        "repeated",
    ),
    "detrended_by_a_centred_mean": (
        meters(1),
        HEAT - HEAT.rolling_mean(25, center=True),
        HEAT - HEAT.rolling_mean(25),
        "thinned",
    ),
    "local_peak": (meters(), HEAT.rolling_max(5, center=True) == HEAT, HEAT.rolling_max(5) == HEAT),
    "departure_from_the_days_median": (meters(), HEAT - HEAT.median().over(DAY), HEAT - HEAT.first().over(DAY)),
    "lead_of_a_ratio": (fleet(), (HEAT / SHAKE).shift(-1), (HEAT / SHAKE).shift(1)),
    "lead_of_a_difference_in_one_series": (series, (HEAT - SHAKE).shift(-2), (HEAT - SHAKE).shift(2)),
    "lead_of_a_product_with_rows_dropped": (series, (HEAT * SHAKE).shift(-1), (HEAT * ALARMS).shift(1), "thinned"),
    "lead_of_a_smoothed_rate_with_rows_dropped": (series, RATE.shift(-1), RATE.shift(1), "thinned"),
    "next_value_over_another_present_one": (fleet(), SHAKE.shift(-1) / HEAT, SHAKE.shift(1) / HEAT),
    "an_odd_quantile_of_a_centred_window": (
        meters(),
        HEAT.rolling_quantile(0.8, "linear", 16, center=True),
        HEAT.rolling_quantile(0.8, "linear", 16),
    ),
    "count_of_later_rows_with_blanks": (series, WARM.rolling_sum(10).shift(-10), WARM.rolling_sum(10), "blanked"),
    "count_of_the_remaining_warm_rows": (fleet(), WARM.cum_sum(reverse=True), WARM.cum_sum()),
    "lead_in_one_series_with_blanks": (series, HEAT.shift(-1), HEAT.shift(1), "blanked"),
    "hot_hours_of_the_next_ten": (meters(1, 2_000), HOT.rolling_sum(10).shift(-10), HOT.rolling_sum(10)),
}


def _plant(name: str, make: Table, leak: pl.Expr, honest: pl.Expr, afterwards: str = "") -> None:
    @plants("future-window", name=name)
    def variant(rng: np.random.Generator, leaky: bool) -> Planted:
        table, spec = make(rng)
        column = leak if leaky else honest
        if afterwards == "blanked":
            table = table.with_columns(pl.when(pl.row_index() % 100 != 50).then(HEAT))
        table = table.with_columns(x=column.over("machine") if spec["entities"] else column)
        if afterwards == "ignored":
            spec["columns"]["temperature"] = {"role": "ignore"}
        if afterwards == "lagged":
            table = table.with_columns(lag=pl.col("x").shift(6).over("machine"))
        if afterwards == "in place":
            table = table.drop("temperature")
        if afterwards == "trimmed":
            table = table.drop_nulls()
        if afterwards == "thinned":
            table = table.drop_nulls().sample(fraction=0.92, seed=int(rng.integers(99)))
        if afterwards == "repeated":
            table = pl.concat([table, table.filter(Y == 1).sample(fraction=0.6, with_replacement=True, seed=1)])
        return Planted(table[rng.permutation(table.height)], spec, ("x",))


for _name, _recipe in RECIPES.items():
    _plant(_name, *_recipe)


@plants("future-window")
def join_to_the_next_day_in_one_series_with_holes(rng: np.random.Generator, leaky: bool) -> Planted:
    table, spec = series(rng)
    table = table.filter(rng.random(table.height) < 0.8)
    other = table.select(AT + timedelta(days=-1 if leaky else 1), x=HEAT)
    return Planted(table.join(other, on="at", how="left").sort("at")[1:-1], spec, ("x",))


@plants("future-window")
def total_of_the_next_days_rows(rng: np.random.Generator, leaky: bool) -> Planted:
    table = machines(rng).drop("machine").with_columns(AT.dt.date())
    totals = table.group_by(AT, maintain_order=True).agg(x=SHAKE.sum().log1p().round(4))
    totals = totals.with_columns(pl.col("x").shift(-1 if leaky else 1)).drop_nulls()
    return Planted(table.join(totals, on="at"), machines_spec(entities=[]), ("x",))
