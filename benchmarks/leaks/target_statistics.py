"""Target encodings fitted on all rows. Each honest twin fits the same recipe on the training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, loans, loans_spec

Over = Callable[[pl.Expr], pl.Expr]


class Encoding(NamedTuple):
    """`recipe` takes the label, which is null outside the fitted rows, and a function that goes by the keys."""

    recipe: Callable[[pl.Expr, Over], pl.Expr]
    kind: Kind = "binary"
    keys: tuple[str, ...] = ("branch",)
    dropped: bool = False


def mean(y: pl.Expr, by: Over) -> pl.Expr:
    return by(y.mean()).fill_null(y.mean())


def smoothed(y: pl.Expr, by: Over) -> pl.Expr:
    return (by(y.sum()) + 15 * y.mean()) / (by(y.count()) + 15)


def leave_one_out(y: pl.Expr, by: Over, weight: int = 0) -> pl.Expr:
    rows = by(y.count()) - y.is_not_null().cast(int) + weight
    return pl.when(rows > 0).then((by(y.sum()) - y.fill_null(0) + weight * y.mean()) / rows).otherwise(y.mean())


def sigmoid_weighted(y: pl.Expr, by: Over) -> pl.Expr:
    trust = 1 / (1 + (-(by(y.count()).cast(float) - 70) / 12).exp())
    return trust * mean(y, by) + (1 - trust) * y.mean()


def log_odds(y: pl.Expr, by: Over) -> pl.Expr:
    return ((by(y.sum()) + 0.5) / (by((1 - y).sum()) + 0.5)).log()


def weight_of_evidence(y: pl.Expr, by: Over) -> pl.Expr:
    return ((by((1 - y).sum()) + 1) / ((1 - y).sum() + 2) / ((by(y.sum()) + 1) / (y.sum() + 2))).log()


ENCODINGS = {
    "mean": Encoding(mean),
    "mean_of_an_amount": Encoding(mean, "numeric"),
    "share_of_one_class": Encoding(mean, "multiclass"),
    "mean_by_two_keys": Encoding(mean, keys=("purpose", "branch")),
    "mean_by_a_fine_key": Encoding(mean, "numeric", ("street",)),
    "mean_without_its_key": Encoding(mean, "numeric", dropped=True),
    "rounded_mean": Encoding(lambda y, by: mean(y, by).round(2)),
    "rounded_mean_without_its_key": Encoding(lambda y, by: mean(y, by).round(2), dropped=True),
    "percentage": Encoding(lambda y, by: (100 * mean(y, by)).round(1)),
    "thresholded_mean": Encoding(lambda y, by: mean(y, by) > y.mean()),
    "ranked_mean": Encoding(lambda y, by: mean(y, by).rank("dense"), "numeric"),
    "mean_less_the_overall_mean": Encoding(lambda y, by: mean(y, by) - y.mean(), "numeric"),
    "median": Encoding(lambda y, by: by(y.median()), "numeric"),
    "median_without_its_key": Encoding(lambda y, by: by(y.median()), "numeric", dropped=True),
    "sum": Encoding(lambda y, by: by(y.sum())),
    "sum_without_its_key": Encoding(lambda y, by: by(y.sum()), dropped=True),
    "smoothed_mean": Encoding(smoothed, "multiclass"),
    "rounded_smoothed_mean": Encoding(lambda y, by: smoothed(y, by).round(3), keys=("street",)),
    "smoothed_mean_without_its_key": Encoding(smoothed, dropped=True),
    "sigmoid_weighted_mean": Encoding(sigmoid_weighted),
    "leave_one_out": Encoding(leave_one_out, "numeric"),
    "leave_one_out_by_two_keys": Encoding(leave_one_out, "numeric", ("purpose", "owns_home")),
    "smoothed_leave_one_out": Encoding(lambda y, by: leave_one_out(y, by, 10), "multiclass"),
    "leave_one_out_without_its_key": Encoding(leave_one_out, "numeric", dropped=True),
    "log_odds": Encoding(log_odds),
    "log_odds_without_its_key": Encoding(log_odds, dropped=True),
    "weight_of_evidence": Encoding(weight_of_evidence),
}


def encoded(table: pl.DataFrame, encoding: Encoding, fitted: pl.Expr) -> pl.DataFrame:
    """With the column `score`, fitted where `fitted` is true."""
    label = pl.col("y") == "high" if encoding.kind == "multiclass" else pl.col("y")
    table = table.with_columns(seen=pl.when(fitted).then(label.cast(float)))
    score = encoding.recipe(pl.col("seen"), lambda statistic: statistic.over(encoding.keys))
    return table.with_columns(score=score).drop("seen", *(encoding.keys if encoding.dropped else ()))


def _plant(name: str, encoding: Encoding) -> None:
    @plants("global-target-statistic", name=f"label_{name}")
    def make(rng: np.random.Generator, leaky: bool) -> Planted:
        table = loans(rng, encoding.kind)
        table = table.with_columns(street=rng.integers(table.height // 5, size=table.height))
        return Planted(encoded(table, encoding, (pl.col("set") == "train") | leaky), loans_spec(), ("score",))


for _name, _encoding in ENCODINGS.items():
    _plant(_name, _encoding)
