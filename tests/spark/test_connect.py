"""Spark Connect, against a real server; and the same under the refusals of serverless compute."""

import gc
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from spark.test_same_findings import ON_ROWS, RULES, SPEC, VISITS, hourly, same_on_both

import datalint
from benchmarks.spark_leaks import verdict

SPLIT = SPEC | {"split": {"column": "set"}}
NANOS = "spark.sql.legacy.parquet.nanosAsLong"
TIMED = {
    "version": 1,
    "data": "data.parquet",
    "prediction_point": "t",
    "label": "y",
    "columns": {"a.b": {"available_at": {"column": "timestamp", "offset": "1d"}}},
}


@pytest.fixture(params=["spark", "connect", "serverless"])
def session(request):
    return request.getfixturevalue(request.param)


def frame_of(session, rows):
    return session.createDataFrame(rows.to_arrow(compat_level=pl.CompatLevel.oldest()))


@pytest.mark.parametrize("rule", ON_ROWS, ids=lambda rule: rule.name)
def test_each_rule_on_serverless(project, serverless, rule):
    project.write_case(rule.failing)
    assert rule.name in [finding.rule for finding in same_on_both("datalint.yaml").findings]


def test_a_frame(session):
    expected = verdict(datalint.check(SPLIT, VISITS, select=RULES))
    assert len(expected[0]) == 3
    frame = frame_of(session, VISITS)
    assert verdict(datalint.check(SPLIT, frame, select=RULES)) == expected


def test_a_catalogue_table(session):
    expected = verdict(datalint.check(SPLIT, VISITS, select=RULES[0]))
    frame_of(session, VISITS).coalesce(1).write.saveAsTable("visits", mode="overwrite")
    table = SPLIT | {"data": {"table": "spark_catalog.default.visits"}}
    assert verdict(datalint.check(table, engine="spark", select=RULES[0])) == expected
    with pytest.raises(datalint.CannotCheck, match="cannot read the table `absent`"):
        datalint.check(SPLIT | {"data": {"table": "absent"}}, engine="spark")


def test_rows_that_cannot_be_pinned_are_numbered_whatever_their_order(serverless, monkeypatch):
    monkeypatch.setattr("datalint.io.spark.session.MOST_HELD_CELLS", 0)
    rows = pl.concat([VISITS, VISITS[-1]])
    one, other = (
        datalint.check(SPLIT, frame_of(serverless, some).repartition(parts), select=RULES)
        for some, parts in ((rows, 2), (rows.reverse(), 3))
    )
    assert verdict(one) == verdict(other)
    expected = datalint.check(SPLIT, rows, select=RULES).findings
    assert [(f.rule, f.rows) for f in one.findings] == [(f.rule, f.rows) for f in expected]
    (copies,) = (f for f in one.findings if f.rule == "cross-split-duplicates")
    assert len({example.row for example in copies.examples} & set(range(1, len(rows) + 1))) == 2


def test_nanosecond_times(project, session):
    project.write("data.parquet", hourly("America/New_York", "ns"))
    assert same_on_both(TIMED, select="post-outcome-feature").errors


@pytest.mark.parametrize(("kind", "was"), [("spark", None), ("connect", "false")])
def test_settings_are_left_as_they_were_also_after_an_error(project, request, kind, was):
    session = request.getfixturevalue(kind)
    # Only now, since the fixture skips where PySpark is missing.
    from pyspark.sql.functions import raise_error

    if was:
        session.conf.set(NANOS, was)
    before = dict(session.conf.getAll)
    project.write("data.parquet", hourly(None, "ns"))
    assert datalint.check(TIMED, engine="spark", select="post-outcome-feature").errors
    assert session.conf.getAll == before
    failing = session.range(3).withColumn("y", raise_error("a secret cell").cast("long"))
    with pytest.raises(datalint.CannotCheck, match="Spark could not read the data") as refusal:
        datalint.check(TIMED, {"train": "data.parquet", "test": failing})
    assert session.conf.getAll == before and "secret" not in str(refusal.value)


def test_an_earlier_run_leaves_no_stale_rows_and_no_cache(project, spark):
    def checked(rows):
        project.write("data.parquet", rows)
        return datalint.check(SPLIT, spark.read.parquet(str(project.folder / "data.parquet")), select=RULES[0])

    spark.catalog.clearCache()
    gc.disable()
    try:
        reports = [checked(VISITS), checked(VISITS.with_columns(id=pl.row_index().cast(pl.Int64)))]
    finally:
        gc.enable()
    assert [len(report.findings) for report in reports] == [1, 0]
    del reports
    gc.collect()
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()


def test_files_that_spark_cannot_read_are_sent_up_to_a_limit(project, connect, monkeypatch):
    odd = {
        "small": pl.lit(3, pl.UInt8),
        "large": pl.lit(2**63, pl.UInt64),
        "wait": timedelta(hours=1),
        "clock": time(9),
        "items": pl.concat_arr(pl.lit(1, pl.UInt32), pl.lit(2, pl.UInt32)),
        "nested": pl.struct(on=date(2026, 1, 1), at=pl.lit(datetime(2026, 1, 1), pl.Datetime("ns"))),
    }
    project.write("data.parquet", VISITS.with_columns(**odd))
    spec = SPLIT | {"data": "data.parquet"}
    assert same_on_both(spec, select=RULES).findings
    monkeypatch.setattr("datalint.io.spark.staging.MOST_SENT_CELLS", 50)
    with pytest.raises(datalint.CannotCheck, match="over 50 cells, too many to send"):
        datalint.check(spec, engine="spark")


@pytest.mark.parametrize("session", ["spark", "serverless"], indirect=True)
def test_fix_returns_spark_frames_and_a_scan_of_them_is_clean(session, monkeypatch):
    """The first hours of a day in UTC belong to the day before in the session's zone, and so to the training set."""
    hours = pl.datetime_range(datetime(2026, 1, 1), datetime(2026, 1, 3), "1h", time_zone="UTC", eager=True)
    rows = pl.DataFrame({"t": hours}).with_columns(y=pl.row_index().cast(pl.Int32) % 2, id=1)
    frame = frame_of(session, rows.with_columns(copy="y")).selectExpr("*", "map('a', 1) AS tags")
    counted = {"aggregate": {"function": "count", "by": "id"}, "window": {"from": "-3h"}}
    spec = {
        "prediction_point": "t",
        "label": "y",
        "split": {"sets": {"train": {"until": "2026-01-02"}, "test": {"from": "2026-01-02"}}},
        "columns": {"copy": {"available_at": "after"}, "recent": counted},
    }
    train, test = datalint.fix(spec, frame).values()
    assert train.dtypes[:-1] == frame.drop("copy").dtypes
    assert sorted(train.toArrow()["recent"].to_pylist()) == [0, 1, 2, *[3] * 24]
    assert test.toArrow()["t"].to_pylist() == hours[27:].to_list()
    scans = (datalint.scan(one, label="y", select="target-proxy") for one in (frame, train))
    assert [[finding.columns for finding in scan.errors] for scan in scans] == [[("copy",)], []]
    with pytest.raises(datalint.CannotCheck, match="every set as a Spark frame, or none"):
        datalint.fix({"label": "y"}, {"train": frame, "test": rows})
    monkeypatch.setattr("datalint.io.spark.transfer.MOST_SENT_CELLS", 50)
    with pytest.raises(datalint.CannotCheck, match="over 50 cells, too many to fetch"):
        datalint.fix(spec, frame)


def test_each_run_follows_the_time_zone_that_the_session_has_then(connect):
    frame = connect.range(72).selectExpr("timestamp_seconds(id * 3600) AS t", "id % 2 AS y", "id AS x")
    spec = {"prediction_point": "t", "label": {"column": "y", "maturation": "1h", "observed_until": date(1970, 1, 3)}}

    def immature(zone):
        connect.conf.set("spark.sql.session.timeZone", zone)
        return datalint.check(spec, frame, select="immature-label").errors[0].rows

    assert [immature(zone) for zone in ("Z", "GMT+8", "America/New_York")] == [24, 32, 19]
    with pytest.raises(datalint.CannotCheck, match=r"`\+05:30` has no IANA name"):
        immature("+05:30")


def test_frames_in_the_place_of_a_spec_are_refused(connect):
    with pytest.raises(datalint.CannotCheck, match="takes a spec first"):
        datalint.check({"train": connect.range(3), "test": connect.range(3)})


def test_many_columns_classes_and_folds_nest_no_expression_too_deep(project, connect):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(600, 60)).round(2)).with_columns(y=rng.integers(50, size=600).astype(str))
    rows = pl.concat([rows, rows[:70]]).with_columns(fold=pl.row_index() // 12)
    project.write("data.parquet", rows.with_columns(set=pl.row_index() >= 600))
    spec = {"version": 1, "data": "data.parquet", "label": "y", "columns": {"fold": {"role": "ignore"}}}
    held_out = {"column": "set", "sets": {"train": {"values": [False]}, "test": {"values": [True]}}}
    assert same_on_both(spec | {"split": held_out}, select="cross-split-duplicates").errors[0].rows == 70
    shared = {"split": {"fold_column": "fold"}, "entities": [{"keys": "y"}]}
    assert same_on_both(spec | shared, select="entity-overlap").errors
