"""Following the advice about which rows to keep, and how to split them."""

import re
from copy import deepcopy
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from advice.following import LENGTH, MOMENT, advice

from datalint.spec.durations import parse_duration

IMMATURE, ORDER, GAP, ENTITY = "immature-label", "split-not-in-time-order", "insufficient-gap", "entity-overlap"
DAY, EXTRACTED = pl.col("day"), datetime(2026, 1, 1)
POSITIVE_SHARE = 0.25


def cases(rows=6_000):
    """A year of cases. Positives resolve within days, and negatives only after a month."""
    rng = np.random.default_rng(0)
    y = rng.random(rows) < POSITIVE_SHARE
    day = np.datetime64("2025-01-01", "us") + np.sort(rng.integers(365 * 24, size=rows)).astype("m8[h]")
    wait = np.where(y, rng.integers(24, 5 * 24, rows), 30 * 24).astype("m8[h]")
    return pl.DataFrame({"day": day, "resolved": day + wait, "size": rng.normal(size=rows), "y": y.astype(int)})


def with_cases(point="day", split=None, **label):
    def variant(user):
        rng = np.random.default_rng(1)
        user.table = cases().with_columns(
            extracted=EXTRACTED - pl.duration(days=pl.int_range(6_000) % 3 * 20),
            set=rng.choice(["train", "test"], 6_000, p=[0.8, 0.2]),
            customer=rng.integers(3_000, size=6_000),
        )
        user.spec = {"version": 1, "data": "data.parquet", "label": {"column": "y"} | label, "split": deepcopy(split)}
        user.spec |= {"prediction_point": point, "columns": {"*": {"role": "ignore"}}}
        user.column("size").update(role="feature", available_at="before")

    variant.__name__ = str({"point": point, "split": split} | label)
    return variant


def assert_the_latest_rows_are_unbiased(table):
    latest = table.filter(DAY.max() - timedelta(days=30) < DAY)
    assert abs(latest["y"].mean() - POSITIVE_SHARE) < 0.06
    assert len(table) > 4_000


FIXED_DATE = [
    with_cases(maturation="30d", observed_until=EXTRACTED),
    with_cases(available_at="resolved", observed_until=EXTRACTED),
    with_cases(available_at="resolved", maturation="10d", observed_until=EXTRACTED),
    with_cases({"column": "day", "offset": "12h"}, maturation="1mo", observed_until=EXTRACTED),
]
PER_ROW = [
    with_cases(maturation="30d", observed_until={"column": "extracted"}),
    with_cases({"column": "day", "offset": "-2d"}, available_at="resolved", observed_until={"column": "extracted"}),
]


@advice(IMMATURE)
def cut_by_date(user):
    user.keep(pl.col(user.name("drop every row whose")) <= user.moment("is after"))


@advice(IMMATURE, *FIXED_DATE)
def cut_by_date_without_bias(user):
    cut_by_date(user)
    assert_the_latest_rows_are_unbiased(user.table)


@advice(IMMATURE, *PER_ROW)
def cut_by_follow_up_without_bias(user):
    user.keep(pl.col(user.name("drop every row whose")) >= user.shifted("is earlier than"))
    assert_the_latest_rows_are_unbiased(user.table)


LAST_FORTNIGHT = {"sets": {"train": {"until": "2025-11-01"}, "test": {"from": "2025-12-15"}}}


def a_cut_would_empty_the_test_set(user):
    with_cases(split=LAST_FORTNIGHT, maturation="30d", observed_until=EXTRACTED)(user)


@advice(IMMATURE, None, *FIXED_DATE[:2], with_cases(None, available_at="resolved", observed_until=EXTRACTED))
def extract_again(user):
    user.spec["label"][user.name("update")] = user.moment("again on or after")


@advice(IMMATURE, a_cut_would_empty_the_test_set)
def extract_again_as_the_only_way(user):
    assert "drop" not in user.help
    extract_again(user)


@advice(
    "outcome-before-prediction",
    None,
    with_cases({"column": "day", "offset": "3d"}, available_at="resolved"),
    with_cases(available_at={"column": "resolved", "offset": "-36h"}),
)
def keep_the_rows_at_risk(user):
    user.keep(pl.col(user.name("drop every row whose")) >= user.shifted("is earlier than"))


def split_by_time(user, start, gap):
    until = (-parse_duration(gap)).after(start)
    user.spec["split"] = {"sets": {"train": {"until": until}, "test": {"from": start}}}
    user.column("set")["role"] = "ignore"


@advice(ORDER, None, with_cases(split={"column": "set"}, maturation="1mo"))
def hold_out_the_latest(user):
    split_by_time(user, user.moment("from about"), user.reads(f"a gap of {LENGTH}"))


@advice(ORDER, with_cases(split={"column": "set"}, available_at="resolved"))
def hold_out_the_latest_and_wait_for_labels(user):
    start, known = user.moment("from about"), pl.col(user.name("whose"))
    user.keep((start <= DAY) | (known <= start))
    split_by_time(user, start, "0")


@advice(ORDER, with_cases(split={"strategy": "random"}, maturation="30d"))
def plan_by_time(user):
    user.spec["split"] = user.setting("strategy") | {"gap": user.reads(f"a gap of {LENGTH}").strip()}


ADJACENT = {"sets": {"train": {"until": "2025-10-01"}, "test": {"from": "2025-10-01"}}}
THREE_SETS = {
    "sets": {
        "train": {"until": "2025-07-01"},
        "validation": {"from": "2025-07-01", "until": "2025-10-01"},
        "test": {"from": "2025-10-01"},
    }
}
TOO_CLOSE = [
    with_cases(split=ADJACENT, maturation="30d"),
    with_cases(split=ADJACENT, available_at="resolved"),
    with_cases({"column": "day", "offset": "-6h"}, split=ADJACENT, maturation="1mo"),
    with_cases(split=THREE_SETS, maturation="30d"),
]


def move_bounds(user, verb, key):
    user.reads(rf"{verb} \w+ at {MOMENT}")
    for name, moment in re.findall(rf"{verb} (\w+) at {MOMENT}", user.help):
        user.spec["split"]["sets"][name][key] = moment


@advice(GAP, None, *TOO_CLOSE)
def end_training_earlier(user):
    move_bounds(user, "end", "until")


@advice(GAP, None, *TOO_CLOSE)
def start_the_test_later(user):
    move_bounds(user, "start", "from")


@advice(
    GAP,
    with_cases(split={"strategy": "temporal", "gap": "7d"}, maturation="1mo"),
    with_cases(split={"strategy": "temporal"}, available_at="resolved"),
)
def widen_the_gap(user):
    user.spec["split"] |= user.setting("gap")


def quarters(**label):
    def variant(user):
        split = {"fold_column": "fold", "strategy": "purged", "embargo": "5d"}
        with_cases(split=split, **label)(user)
        user.change(fold=DAY.dt.quarter())

    variant.__name__ = f"quarters {label}"
    return variant


def a_summer_held_out(user):
    with_cases(split={"column": "set", "strategy": "purged", "embargo": "2bd"}, available_at="resolved")(user)
    user.change(set=pl.when(DAY.dt.month().is_in([6, 7])).then(pl.lit("test")).otherwise(pl.lit("train")))


@advice(GAP, quarters(maturation="30d"))
def purge_around_each_fold(user):
    before, after = map(parse_duration, user.reads(f"within {LENGTH}before a held-out row's, or {LENGTH}after"))
    near = pl.lit(False)
    for fold, first, last in user.table.group_by("fold").agg(first=DAY.min(), last=DAY.max()).rows():
        near |= (pl.col("fold") != fold) & DAY.is_between((-before).after(first), after.after(last), "none")
    user.change(fold=pl.when(near).then(0).otherwise("fold"))
    user.spec["split"][user.name("listed under")] = [0]


@advice(GAP, a_summer_held_out)
def purge_between_the_dates(user):
    first, last = map(datetime.fromisoformat, user.reads(f"in train, {MOMENT} to {MOMENT}"))
    user.keep((pl.col("set") == "test") | ~DAY.is_between(first, last))


def unshuffled_quarters(user):
    quarters(maturation="30d")(user)
    user.spec["split"] = {"fold_column": "fold"}


@advice(ORDER, unshuffled_quarters)
def declare_and_purge(user):
    user.spec["split"] |= user.setting("strategy")
    user.help = user.run().findings[0]["help"]
    purge_around_each_fold(user)


def over_a_long_weekend(user):
    sets = {"train": {"until": "2025-08-30"}, "test": {"from": "2025-08-31T12:00:00"}}
    with_cases(split={"sets": sets}, maturation="2bd")(user)
    user.spec["calendar"] = {"holidays": ["2025-09-01"]}


advice(GAP, over_a_long_weekend)(end_training_earlier)
advice(GAP, over_a_long_weekend)(start_the_test_later)


def each_cell_on_its_own_clock(user):
    with_cases({"column": "cycle", "unit": "1d"}, split={"column": "set"}, maturation="5d")(user)
    cell, cycle = pl.int_range(6_000) // 100, pl.int_range(6_000) % 100
    user.change(cell=cell, cycle=cycle, set=pl.when(cycle < 30 + cell).then(pl.lit("train")).otherwise(pl.lit("test")))
    user.spec["entities"] = [{"keys": "cell", "scoring": "known"}]


@advice(GAP, each_cell_on_its_own_clock)
def leave_a_gap_within_each(user):
    held_out, cycle = pl.col("set") == "test", pl.col("cycle")
    user.keep(held_out | (cycle + 5 <= cycle.filter(held_out).min().over(user.name("for each"))))


@advice(ENTITY)
def split_by_the_entity(user):
    user.change(set=pl.col("set").first().over(user.name("split by")))


def a_random_plan(user):
    user.spec["split"] = {"strategy": "random"}
    user.column("set")["role"] = "ignore"


@advice(ENTITY, a_random_plan)
def plan_by_the_entity(user):
    user.spec["split"] = {"strategy": "group", "by": user.name("split by")}


@advice(ENTITY, None, a_random_plan)
def score_known_entities(user):
    user.spec["entities"][0] |= user.setting("scoring")


def new_customers_over_time(user):
    with_cases(split=ADJACENT)(user)
    user.spec["entities"] = [{"keys": "customer", "scoring": "new"}]


@advice(ENTITY, new_customers_over_time)
def keep_the_time_order_and_part_the_entities(user):
    key, held_out = user.name("drop the held-out rows of each"), datetime(2025, 10, 1) <= DAY
    user.keep(~held_out | held_out.all().over(key))


@advice("cross-split-duplicates")
def remove_the_copies(user):
    user.reads("remove the copies before splitting")
    user.table = user.table.unique(["area", "price", "year", "sold"], keep="first", maintain_order=True)
    user.change(set=pl.when(pl.col("id") < 5).then(pl.lit("train")).otherwise(pl.lit("test")))


@advice("near-duplicates")
def keep_versions_together(user):
    user.reads("versions in one set")
    user.change(part=pl.col("part").first().over("age", "distance"))
