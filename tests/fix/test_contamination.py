"""A fix leaves no leak behind in a feature that no finding names, and makes none."""

import numpy as np
import polars as pl
import pytest
from fix.test_rebuilding import made, shop
from fix.test_rebuilding import spec as shop_spec
from fix.test_sets import SLOW, dated
from probe.cases import churn, spec

import datalint

ENCODINGS = [
    {"derived_from": ["y"], "fitted_on": "train"},
    {"derived_from": ["y"], "fitted_on": "out_of_fold"},
    {"aggregate": {"function": "mean", "of": "y", "by": "shop"}, "fitted_on": "train"},
]


def encoded(table):
    table = table.with_columns(shop=np.random.default_rng(1).integers(150, size=len(table)))
    return table.with_columns(rate=pl.col("y").filter(set="train").mean().over("shop").fill_null(0.5))


def in_order():
    return dated().with_columns(set=pl.Series(["train"] * 450 + ["test"] * 150))


@pytest.mark.parametrize("table", [dated, in_order], ids=["rows move", "rows leave"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_statistic_of_labels_that_left_training_goes(encoding, table):
    fixed = datalint.fix(spec(columns={"rate": encoding}, **SLOW), encoded(table()))
    assert "rate" not in fixed["test"].columns and not fixed.report.errors


def test_a_statistic_stays_while_its_rows_are_not_held_out():
    scaled = {"usage": {"fitted_on": "train"}}
    assert "usage" in datalint.fix(spec(columns=scaled, **SLOW), in_order()).features
    assert "usage" not in datalint.fix(spec(columns=scaled, **SLOW), dated()).features
    assert datalint.fix(spec(columns={"rate": ENCODINGS[0]}), encoded(churn(600))).changes == ()


def test_a_statistic_that_is_the_last_feature_is_an_error_that_is_left():
    with pytest.warns(UserWarning, match="global-target-statistic"):
        datalint.fix(spec(columns={"rate": ENCODINGS[0]}, **SLOW), encoded(dated()).select("at", "set", "y", "rate"))


def stepped(step, *columns, **keys):
    return spec(preprocessing=[{"step": step, "columns": list(columns), "fitted_on": "train"}], **SLOW, **keys)


@pytest.mark.parametrize(
    ("step", "table", "stays"),
    [
        ("encode", dated, False),
        ("scale", dated, False),
        ("encode", in_order, False),
        ("TargetEncoder", in_order, False),
        ("one-hot encode", in_order, True),
        ("scale", in_order, True),
    ],
)
def test_the_columns_of_a_step_go_once_its_rows_are_held_out_or_its_labels_leave(step, table, stays):
    keys, table = stepped(step, "ra*"), encoded(table())
    fixed = datalint.fix(keys, table)
    assert ("rate" in fixed["test"].columns) == ("preprocessing" in fixed.spec) == stays
    assert not datalint.check(fixed.spec, fixed).errors
    assert datalint.probe(keys, table).honest == datalint.probe(fixed.spec, fixed).as_given


@pytest.mark.parametrize("step", [("encode",), ("scale", "*"), ("resample",)])
def test_a_step_that_no_dropped_column_undoes_is_an_error_that_is_left(project, step):
    project.write("data.parquet", encoded(dated()))
    project.write("datalint.yaml", stepped(*step, data="data.parquet"))
    done = project.run("fix", "datalint.yaml", "--output", "out")
    assert done.status == 1 and "error[preprocessing-before-split] not fixed" in done.out
    assert [one.rule for one in datalint.check("out/datalint.yaml").errors] == ["preprocessing-before-split"]


def test_a_step_stays_where_no_sets_were_made_for_it_to_be_fitted_on():
    fixed = datalint.fix(stepped("encode", "usage", split={"strategy": "random"}), dated().drop("set"))
    assert [change.rule for change in fixed.changes] == ["split", "split-not-in-time-order"]
    assert "usage" in fixed.features and fixed.spec["preprocessing"][0]["fitted_on"] == "train"


def test_probe_scores_folds_without_the_statistic_too():
    table = dated().with_columns(k=pl.int_range(600) % 3, rate=pl.col("y") + pl.col("noise") * 2).drop("set")
    keys = spec(split={"fold_column": "k"}, **SLOW)
    with_it = datalint.probe(keys | {"columns": keys["columns"] | {"rate": ENCODINGS[1]}}, table)
    assert with_it.honest == pytest.approx(datalint.probe(keys, table.drop("rate")).honest, abs=0.01)


def test_what_is_made_from_a_dropped_feature_goes_with_it():
    blur = pl.Series(np.random.default_rng(1).normal(size=600) * 3)
    table = churn(600).with_columns(again=pl.col("y"), blurred=pl.col("y") + blur)
    keys = spec(columns={"step": {"derived_from": ["again"], "role": "ignore"}, "blurred": {"derived_from": ["step"]}})
    assert datalint.fix(keys, table).features == ["usage", "tenure", "noise"]
    assert [leak.fix for leak in datalint.probe(keys, table).prices] == ["`again` and `blurred` dropped"]


def test_a_window_that_waits_for_a_late_input_stays():
    past = {"aggregate": {"function": "last", "of": "usage"}, "window": {"to": "-3d"}}
    table = dated().gather_every(2).drop("set").with_columns(lag=pl.col("usage").shift(4))
    keys = spec(split=None, columns={"usage": {"available_at": "+2d"}, "lag": past}, **SLOW)
    assert datalint.fix(keys, table).features == ["tenure", "noise", "lag"]


def test_what_was_made_from_old_values_goes_where_it_cannot_be_rebuilt(tmp_path):
    table, log = shop(rows=200, events=1_000)
    trend = {"aggregate": {"of": "spend", "by": "user"}, "window": {"to": "0d"}}
    late = shop_spec(tmp_path, log, {"spend": made("sum", **{"from": "-3d", "to": "0d"}), "trend": trend})
    start, end = pl.col("t0") - pl.duration(days=3), pl.col("t0") + pl.duration(days=2)
    events = table.join(log, on="user").filter(pl.col("at").is_between(start, end, "left"))
    table = table.join(events.group_by("t0").agg(spend=pl.sum("amount")), on="t0", how="left").fill_null(0).sort("t0")
    table = table.with_columns(trend=pl.col("spend").shift().over("user"))
    assert datalint.fix(late, table).features == ["age", "spend"]


def test_a_window_over_own_rows_is_rebuilt_over_those_that_stay():
    known = pl.col("at") + pl.duration(days=pl.when(pl.int_range(300) % 15 == 7).then(-2).otherwise(5))
    table = dated().gather_every(2).drop("set").with_columns(known=known)
    keys = spec(
        split=None,
        prediction_point="at",
        label={"column": "y", "available_at": {"column": "known"}},
        columns={"seen": {"aggregate": {"function": "count"}, "window": {"to": "0d"}}},
    )
    for warnings in (False, True):
        fixed = datalint.fix(keys, table, warnings=warnings)
        assert fixed["train"]["seen"].to_list() == list(range(280)) and not fixed.report.findings


@pytest.mark.parametrize("split", [{"strategy": "temporal"}, {"column": "set"}])
def test_a_built_column_hides_no_copies_that_new_sets_part(split):
    table = dated()
    late = table.head(100).filter(set="train").with_columns(pl.col("at") + pl.duration(days=250))
    table = pl.concat([table, late]).drop(["set"] * ("strategy" in split))
    seen = {"aggregate": {"function": "mean", "of": "usage"}, "window": {"from": "-9d", "to": "0d"}}
    fixed = datalint.fix(spec(prediction_point="at", split=split, columns={"seen": seen}), table)
    assert "seen" in fixed.features and not set(fixed["train"]["usage"]) & set(fixed["test"]["usage"])
