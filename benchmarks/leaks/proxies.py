"""Features that give the label away. Each honest twin is a strong feature of the same look."""

from collections.abc import Callable
from datetime import datetime

import numpy as np
import polars as pl

from benchmarks.leaks import Planted, plants
from benchmarks.leaks.tables import Kind, loans, loans_spec, machines, machines_spec

Rng = np.random.Generator
Filler = Callable[[Rng, np.ndarray], pl.Series]
RULE = "target-proxy"


def _with(table: pl.DataFrame, **columns: object) -> Planted:
    made = (pl.Series(name, values, nan_to_null=True) for name, values in columns.items())
    return Planted(table.with_columns(made), loans_spec(), tuple(columns))


def _in_class(table: pl.DataFrame, kind: Kind) -> np.ndarray:
    y = table["y"]
    return (y > y.quantile(0.7) if kind == "numeric" else y == ("high" if kind == "multiclass" else 1)).to_numpy()


def _amounts(rng: Rng, rows: int) -> np.ndarray:
    return np.round(rng.lognormal(4, 0.8, rows), 2)


def _notes(rng: Rng, marked: np.ndarray) -> pl.Series:
    words = rng.choice(
        [a + b for a in ("re", "pre", "un", "de") for b in ("paid", "sent", "filed", "signed")], (len(marked), 5)
    )
    return pl.Series(
        [
            " ".join([*row[:3], "Bailiff," if mark else "clerk,", *row[3:]])
            for row, mark in zip(words, marked, strict=True)
        ]
    )


def _moments(rng: Rng, marked: np.ndarray) -> pl.Series:
    seconds = rng.integers(300 * 86_400, size=len(marked))
    return pl.Series(np.where(marked, seconds // 86_400 * 86_400, seconds) * 10**6).cast(pl.Duration("us")) + datetime(
        2020, 1, 1
    )


MARKS: dict[str, Filler] = {
    "blank": lambda rng, marked: np.where(marked, np.nan, _amounts(rng, len(marked))),
    "filled_in": lambda rng, marked: np.where(marked, _amounts(rng, len(marked)), np.nan),
    "non_zero": lambda rng, marked: np.where(marked, rng.poisson(3, len(marked)) + 1, 0),
    "sentinel": lambda rng, marked: np.where(marked, -999, _amounts(rng, len(marked))),
    "level": lambda rng, marked: np.where(marked, "closed", rng.choice(["new", "open", "held"], len(marked))),
    "negative": lambda rng, marked: np.where(marked, -1, 1) * _amounts(rng, len(marked)),
    "word": _notes,
    "more_decimals": lambda rng, marked: _amounts(rng, len(marked)) * np.where(marked, 1.0137, 1),
    "text_format": lambda rng, marked: [
        f"{value:.2f}".replace(".", "," if mark else ".")
        for value, mark in zip(_amounts(rng, len(marked)), marked, strict=True)
    ],
    "midnight": _moments,
    "high_range": lambda rng, marked: np.round(rng.uniform(0, 90, len(marked)) + 90 * marked, 2),
}
"""Ways in which a process marks some rows of one class."""


def _plant_mark(name: str, kind: Kind) -> None:
    @plants(RULE, name=f"{name}_in_one_class_{kind}")
    def make(rng: Rng, leaky: bool) -> Planted:
        table = loans(rng, kind)
        chance = np.where(_in_class(table, kind), 0.4, 0 if leaky else 0.06)
        if kind == "numeric" and not leaky:
            chance = 0.5 * (table["y"].rank().to_numpy() / len(table)) ** 3
        return _with(table, x=MARKS[name](rng, rng.random(len(table)) < chance))


for _name in MARKS:
    _plant_mark(_name, "binary")
for _name in ("blank", "level", "word"):
    _plant_mark(_name, "multiclass")
for _name in ("filled_in", "non_zero", "sentinel", "level"):
    _plant_mark(_name, "numeric")

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "copied": lambda y: y,
    "in_another_currency": lambda y: np.round(1.19 * y + 5, 2),
    "as_a_logarithm": lambda y: np.round(np.log1p(y), 3),
    "as_a_rank": lambda y: y.argsort().argsort() / len(y),
    "as_a_distance": lambda y: np.abs(y - 330),
    "over_a_threshold": lambda y: y > 420,
    "deciding_a_blank": lambda y: np.where((y > 280) & (y < 360), np.nan, np.arange(len(y)) % 7),
    "in_named_bands": lambda y: np.array(["D", "A", "C", "B"])[np.digitize(y, [220, 330, 500])],
    "rounded_to_tens": lambda y: np.round(y, -1),
    "as_a_date": lambda y: np.datetime64("2019-01-01") + y.astype("timedelta64[D]"),
}
"""Of a numeric label. The honest twin is the same function of an estimate that correlates 0.97 with it."""


def _plant_function(name: str) -> None:
    @plants(RULE, name=f"label_{name}")
    def make(rng: Rng, leaky: bool) -> Planted:
        table = loans(rng, "numeric")
        y = table["y"].to_numpy()
        return _with(table, x=FUNCTIONS[name](y if leaky else np.round(y * rng.lognormal(0, 0.12, len(y)), 2)))


for _name in FUNCTIONS:
    _plant_function(_name)

DECISIONS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "threshold": lambda a, b: a > 90,
    "band": lambda a, b: (a > 50) & (a < 80),
    "grade": lambda a, b: np.digitize(a, [30, 60, 120]),
    "comparison": lambda a, b: a > b,
    "threshold_on_a_ratio": lambda a, b: a / b > 1.8,
    "threshold_on_a_sum": lambda a, b: a + b > 190,
    "threshold_on_a_product": lambda a, b: a * b > 5_000,
    "sum": lambda a, b: a + b,
    "difference": lambda a, b: a - 0.8 * b,
    "product": lambda a, b: np.round(a * b, 2),
    "ratio": lambda a, b: np.round(a / b, 4),
}
"""Labels that are worked out from features. The honest twin has only estimates of those."""


def _plant_decision(name: str) -> None:
    @plants(RULE, name=f"label_is_a_{name}")
    def make(rng: Rng, leaky: bool) -> Planted:
        table = loans(rng)
        a, b = _amounts(rng, len(table)), _amounts(rng, len(table))
        table = table.with_columns(y=DECISIONS[name](a, b))
        a, b = (part if leaky else np.round(part * rng.lognormal(0, 0.3, len(part)), 2) for part in (a, b))
        return _with(table, a=a, b=b)


for _name in DECISIONS:
    _plant_decision(_name)


@plants(RULE)
def label_is_a_total_of_four(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng)
    parts = {name: _amounts(rng, len(table)) for name in "abcd"}
    return _with(table.with_columns(y=sum(parts.values()) + (not leaky) * _amounts(rng, len(table))), **parts)


@plants(RULE)
def fee_added_for_one_class(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng)
    net = _amounts(rng, len(table))
    charged = table["y"].to_numpy() if leaky else rng.random(len(table)) < np.where(table["y"], 0.7, 0.2)
    return _with(table, net=net, gross=np.round(1.2 * net + 5 * charged, 2))


@plants(RULE)
def paid_in_full_only_in_one_class(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng)
    short = rng.random(len(table)) < np.where(table["y"], 0.5, 0 if leaky else 0.1)
    due = _amounts(rng, len(table))
    return _with(table, due=due, paid=np.round(due * np.where(short, rng.uniform(0.8, 1.2, len(due)), 1), 2))


@plants(RULE)
def outcome_codes(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng, "multiclass")
    place = table["y"].rank("dense").to_numpy() - 1
    place = place if leaky else np.where(rng.random(len(place)) < 0.6, place, rng.integers(3, size=len(place)))
    return _with(
        table, x=np.char.add("k", rng.permutation(60)[3 * rng.integers(20, size=len(place)) + place].astype(str))
    )


@plants(RULE)
def payout_count_beside_a_mostly_zero_label(rng: Rng, leaky: bool) -> Planted:
    table = loans(rng)
    claimed = table["y"].to_numpy()
    count = rng.poisson(np.where(claimed, 1.0, 0 if leaky else 0.2))
    return _with(table.with_columns(y=claimed * _amounts(rng, len(table))), x=count)


def _lagged(table: pl.DataFrame, value: pl.Expr, leaky: bool) -> Planted:
    spec = machines_spec(label={"column": "y", "maturation": "0d"})
    return Planted(table.with_columns(x=value if leaky else value.shift().over("machine")), spec, ("x",))


@plants(RULE)
def slow_reading_taken_now_or_last_time(rng: Rng, leaky: bool) -> Planted:
    table = machines(rng, "numeric")
    level = 50 * pl.col("machine").rank("dense") + pl.col("y").cum_sum().over("machine")
    table = table.with_columns(y=rng.normal(0, 7, len(table))).with_columns(y=level.round(2))
    return _lagged(table, pl.col("y") / 1_000 + pl.col("vibration") / 100_000, leaky)


@plants(RULE)
def lasting_fault_noted_now_or_last_time(rng: Rng, leaky: bool) -> Planted:
    table = machines(rng)
    table = table.with_columns(y=rng.random(len(table)) < 0.04)
    table = table.with_columns(pl.col("y").cast(pl.Int8).cum_max().over("machine"))
    return _lagged(table, pl.col("y") * (pl.col("temperature") > 68), leaky)


@plants(RULE, "global-target-statistic", "entity-overlap")
def rare_category_encoded_with_its_own_label(rng: Rng, leaky: bool) -> Planted:
    """Fitted on train, the encoding of a one-row category is that row's label, and no held-out row's."""
    table = loans(rng).with_columns(key=rng.integers(3_000, size=4_000))
    seen = pl.col("y") if leaky else pl.col("y").filter(pl.col("set") == "train")
    encoded = table.with_columns(x=seen.mean().over("key").fill_null(seen.mean())).drop("key")
    return Planted(encoded, loans_spec(), ("x",))
