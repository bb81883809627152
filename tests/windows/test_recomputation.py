"""What a difference from the declared aggregate is called, and what is no difference."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from windows.oracle import aggregate, within

START, DAY = datetime(2025, 3, 1), timedelta(days=1)
WINDOW_RULES = ("--select", "future-window,window-mismatch")


def world(hours=1):
    rng = np.random.default_rng(1)

    def some(count, name):
        times = [START + timedelta(hours=int(step) * hours) for step in rng.integers(60 * 24 // hours, size=count)]
        return pl.DataFrame({"user": rng.integers(6, size=count), name: times})

    events = some(400, "at").with_columns(amount=rng.gamma(2, 30, 400).round(2), slow=rng.random(400) < 0.2)
    events = events.with_columns(loaded=pl.col("at") + pl.duration(days=pl.col("slow") * 4))
    return some(150, "t0").unique(maintain_order=True).with_columns(y=pl.row_index() % 2), events


def days(first, last, closed="left"):
    return lambda row, event: within(event["at"], row["t0"] + first * DAY, row["t0"] + last * DAY, closed)


def stored(table, events, keep, function="sum", **options):
    return table.with_columns(
        x=pl.Series(aggregate(table, events, function, keep, **options), strict=False, dtype=pl.Float64)
    )


def check(project, table, events, *args, source=None, window=None, spec=None, **made):
    project.write("events.parquet", events)
    declared = {
        "aggregate": {"function": "sum", "of": "amount", "source": "log", "by": "user"} | made,
        "window": {"from": "-7d"} | (window or {}),
    }
    whole = {
        "version": 1,
        "data": "data.parquet",
        "label": "y",
        "prediction_point": "t0",
        "entities": ["user"],
        "sources": {"log": {"data": "events.parquet", "time": "at"} | (source or {})},
        "columns": {"x": declared},
    } | (spec or {})
    whole["columns"] = {"x": declared} | whole["columns"]
    return project.check(whole, table, *WINDOW_RULES, *args)


def verified(result):
    return result.findings == [] and result.skips("future-window") == result.skips("window-mismatch") == []


def changed(table, events, keep):
    return int((stored(table, events, keep)["x"] != stored(table, events, days(-7, 0))["x"]).sum())


def same_date(row, event):
    return row["t0"] - 7 * DAY <= event["at"] and event["at"].date() <= row["t0"].date()


@pytest.mark.parametrize(
    ("keep", "words"),
    [
        (days(-7, 3), "matches a window that ends 3 days after the prediction"),
        (days(-5, 2), "matches the window moved 2 days later"),
        (days(-7, 99), "matches a window with no end"),
        (days(-7, 0, "both"), "matches a window that includes its right end"),
        (same_date, "matches a join on dates"),
    ],
)
def test_the_future_is_an_error_that_says_how(project, keep, words):
    table, events = world(hours=6)
    result = check(project, stored(table, events, keep), events)
    assert [brief[:3] for brief in result.brief] == [("error", "future-window", ["x"])]
    assert words in result.findings[0]["message"]
    if "moved" not in words:
        assert result.findings[0]["rows"] == changed(table, events, keep)


@pytest.mark.parametrize(
    ("keep", "words"),
    [(days(-14, 0), "starts 14 days before the prediction"), (days(-9, -2), "moved 2 days earlier")],
)
def test_a_wrong_window_in_the_past_is_a_mismatch(project, keep, words):
    table, events = world()
    result = check(project, stored(table, events, keep), events)
    assert result.brief == [("warning", "window-mismatch", ["x"], changed(table, events, keep))]
    assert words in result.findings[0]["message"]


@pytest.mark.parametrize(("delay", "rule"), [("0d", "window-mismatch"), ("2d", "future-window")])
def test_a_later_end_is_the_future_only_where_its_events_were_not_available(project, delay, rule):
    table, events = world()
    result = check(project, stored(table, events, days(-7, -1)), events, source={"delay": delay}, window={"to": "-2d"})
    assert [finding["rule"] for finding in result.findings] == [rule]


def test_events_loaded_later_are_counted_once_each(project):
    table, events = world()
    keep, arrivals = days(-7, 0), {"available_at": "loaded"}
    rows = table.to_dicts()
    late = sum(
        any(row["user"] == event["user"] and keep(row, event) and event["loaded"] > row["t0"] for row in rows)
        for event in events.to_dicts()
    )
    [finding] = check(project, stored(table, events, keep), events, source=arrivals).findings
    assert f"needs {late} events that were loaded later" in finding["message"]


@pytest.mark.parametrize("arrived", [datetime.__le__, datetime.__lt__])
def test_an_as_of_window_is_skipped_until_it_is_verified(project, arrived):
    table, events = world(hours=12)
    table = stored(table, events, lambda row, event: days(-7, 0)(row, event) and arrived(event["loaded"], row["t0"]))
    arrivals = {"available_at": "loaded"}
    assert verified(check(project, table, events, source=arrivals))
    for result in (
        check(project, table, events, "--no-data", source=arrivals),
        check(project, table, events, source=arrivals | {"data": None}),
        check(project, table, events, source=arrivals, function=None),
        check(project, table, events, window={"as_of": True}),
    ):
        assert result.findings == []
        assert sum("taken on trust" in reason for reason in result.skips("future-window")) == 1


@pytest.mark.parametrize(
    "store",
    [
        pl.col("x").round(1),
        pl.col("x").round(0).cast(pl.Int32),
        pl.col("x").floor().cast(pl.Int64),
        pl.col("x").cast(pl.Float32),
        pl.col("x").round(2).cast(pl.Float32),
        pl.col("x").cast(pl.Float32).cast(pl.String).cast(pl.Float64),
        pl.col("x").cast(pl.Decimal(12, 3)),
        pl.col("x").fill_null(0),
        pl.col("x").fill_null(-1),
    ],
    ids=str,
)
def test_honest_ways_to_store_a_mean(project, store):
    table, events = world()
    table = stored(table, events, days(-2, 0), "mean").with_columns(store)
    assert verified(check(project, table, events, function="mean", window={"from": "-2d"}))


def test_an_event_with_no_arrival_time_is_not_taken_to_be_in_time(project):
    table, events = world()
    events = events.with_columns(loaded=pl.when(~pl.col("slow")).then("loaded"))
    arrivals = {"available_at": "loaded"}

    def timed(row, event):
        return days(-7, 0)(row, event) and event["loaded"] is not None

    assert verified(check(project, stored(table, events, timed), events, source=arrivals))
    result = check(project, stored(table, events, days(-7, 0)), events, source=arrivals)
    assert result.findings == []
    assert f"{changed(table, events, timed)} values need events whose arrival" in str(result.skips("future-window"))


def test_one_wrong_cent_is_found_beside_huge_and_infinite_events(project):
    table, events = world()
    events[0, "amount"], events[1, "amount"] = 1e17, float("inf")
    table = stored(table, events, days(-7, 0)).with_columns(pl.col("x").round(2))
    assert verified(check(project, table, events))
    row = table["x"].is_between(50, 500).arg_max()
    table[row, "x"] += 0.02
    [finding] = check(project, table, events).findings
    assert (finding["rows"], finding["examples"]) == (1, [{"file": "data.parquet", "row": row + 1}])


def test_any_of_the_tied_events_may_be_the_last(project):
    table, events = world(hours=48)
    for order in (events, events.reverse()):
        assert verified(check(project, stored(table, order, days(-7, 0), "last"), events, function="last"))


def test_a_correction_that_was_loaded_later_is_no_tie(project):
    table, events = world()
    fixes = events.with_columns(amount=pl.col("amount") + 1, loaded=pl.col("loaded") + 90 * DAY)
    events = pl.concat([events, fixes])
    table = stored(table, events, days(-7, 0), "last")
    result = check(project, table, events, function="last", source={"available_at": "loaded"})
    assert [finding["rule"] for finding in result.findings] == ["future-window"]


@pytest.mark.parametrize(("of", "function"), [("shop", "last"), ("at", "max")])
def test_text_and_times(project, of, function):
    table, events = world()
    events = events.with_columns(shop=pl.format("s{}", pl.col("amount") // 10))
    for last, rules in ((0, []), (2, ["future-window"])):
        column = pl.Series(aggregate(table, events, function, days(-7, last), of=of))
        result = check(project, table.with_columns(x=column), events, function=function, of=of)
        assert [finding["rule"] for finding in result.findings] == rules


@pytest.mark.parametrize("dtype", [pl.String, pl.Float64, pl.UInt8, pl.Decimal(10, 2)])
def test_keys_of_another_name_and_type(project, dtype):
    table, events = world()
    table = stored(table, events, days(-7, 0))
    events = events.with_columns(pl.col("user").cast(dtype)).rename({"user": "payer"})
    assert verified(check(project, table, events, by={"user": "payer"}))


@pytest.mark.parametrize("typed", [True, "yes", 1])
def test_where_is_read_in_the_type_of_its_column(project, typed):
    table, events = world()
    assert verified(check(project, stored(table, events.filter("slow"), days(-7, 0)), events, where={"slow": typed}))


def test_a_numeric_axis(project):
    table, events = world(hours=24)
    table = stored(table, events, days(-7, 2)).with_columns(t0=pl.col("t0").dt.ordinal_day())
    events = events.with_columns(at=pl.col("at").dt.ordinal_day())
    [finding] = check(project, table, events, spec={"prediction_point": {"column": "t0", "unit": "1d"}}).findings
    assert "ends 2 days after the prediction" in finding["message"]


def test_a_join_on_local_dates(project):
    table, events = world()
    table = stored(table, events, same_date).with_columns(pl.col("t0").dt.replace_time_zone("Asia/Tokyo"))
    events = events.with_columns(pl.col("at").dt.replace_time_zone("Asia/Tokyo").dt.convert_time_zone("UTC"))
    assert "a join on dates" in check(project, table, events).findings[0]["message"]


@pytest.mark.parametrize(("last", "rules"), [(-5, []), (0, ["future-window"])])
def test_labels_count_only_once_they_have_matured(project, last, rules):
    table, _ = world()
    table = table.with_columns(y=np.random.default_rng(0).integers(2, size=len(table)))
    history = table.rename({"t0": "at"})
    table = stored(table, history, days(-30, last, "both" if last else "left"), "mean", of="y")
    label = {"label": {"column": "y", "maturation": "5d"}}
    window = {"from": "-30d", "as_of": True}
    result = check(project, table, history, function="mean", of="y", source=None, window=window, spec=label)
    project.write("datalint.yaml", (project.folder / "datalint.yaml").read_text().replace("      source: log\n", ""))
    for outcome in (result, project.check(None, None, *WINDOW_RULES)):
        assert [(f["severity"], f["rule"]) for f in outcome.findings] == [("error", rule) for rule in rules]


def test_features_made_from_a_leaky_input_share_its_finding(project):
    table, events = world()
    table = stored(table, events, days(-7, 1)).with_columns(double=2 * pl.col("x"))
    result = check(project, table, events, spec={"columns": {"double": {"derived_from": ["x"]}}})
    assert [finding["columns"] for finding in result.findings] == [["x", "double"]]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"source": {"data": None}}, "the source `log` has no data"),
        ({"of": "price"}, "`price` is not in the data"),
        ({"of": "at"}, "is not that of a sum"),
        ({"where": {"amount": "large"}}, "cannot be compared"),
        ({"spec": {"prediction_point": None}}, "no prediction point is declared"),
        ({"spec": {"preprocessing": [{"step": "scale", "fitted_on": "train"}]}}, "the step `scale`"),
    ],
)
def test_what_cannot_be_recomputed_is_skipped(project, options, reason):
    table, events = world()
    result = check(project, table.with_columns(x=0.5), events, **options)
    assert result.findings == []
    assert [reason in skip for skip in result.skips("window-mismatch")] == [True]


@pytest.mark.parametrize("lines_at_once", [1, 300_000])
def test_windows_that_are_swept_together_each_get_their_own_account(project, monkeypatch, lines_at_once):
    monkeypatch.setattr("datalint.point_in_time.trials.LINES_AT_ONCE", lines_at_once)
    table, events = world(hours=6)
    bugs = {
        "x": ("sum", 7, days(-7, 3), "ends 3 days after the prediction"),
        "top": ("max", 9, days(-9, 99), "with no end"),
        "usual": ("mean", 5, days(-14, 0), "starts 14 days before the prediction"),
        "spread": ("std", 20, days(-22, -2), "moved 2 days earlier"),
    }
    table = table.with_columns(
        stored(table, events, keep, f)["x"].alias(name) for name, (f, _, keep, _) in bugs.items()
    )
    made = {"of": "amount", "source": "log", "by": "user"}
    columns = {n: {"aggregate": made | {"function": f}, "window": {"from": f"-{d}d"}} for n, (f, d, *_) in bugs.items()}
    messages = {
        one["columns"][0]: one["message"] for one in check(project, table, events, spec={"columns": columns}).findings
    }
    assert {name: words in messages[name] for name, (*_, words) in bugs.items()} == dict.fromkeys(bugs, True)


def test_columns_that_are_tried_together_keep_their_own_rounding(project):
    table, events = world()
    columns = {
        "aggregate": {"function": "mean", "of": "amount", "source": "log", "by": "user"},
        "window": {"from": "-7d"},
    }
    ahead = stored(table, events, days(-7, 2), "mean")["x"]
    table = table.with_columns(x=ahead.round(2), coarse=ahead.round(0))
    result = check(project, table, events, function="mean", spec={"columns": {"coarse": columns}})
    assert [found[:3] for found in result.brief] == [("error", "future-window", ["x", "coarse"])]
    assert "a window that ends 2 days after the prediction" in result.findings[0]["message"]


def test_more_windows_than_the_limit_are_refused(project, monkeypatch):
    monkeypatch.setattr("datalint.checks.recomputed.MOST_WINDOWS", 0)
    table, events = world()
    result = check(project, stored(table, events, days(-7, 0)), events)
    assert result.status == 2 and "the limit for recomputing them is 0" in result.err
