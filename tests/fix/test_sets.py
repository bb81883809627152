from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from probe.cases import LATE, churn, patients, spec, with_days, with_refund

import datalint

PATIENTS = [{"keys": "patient", "scoring": "new"}]
SLOW = {"prediction_point": "at", "label": {"column": "y", "maturation": "20d"}}


def with_copies():
    table = with_refund(churn(600))
    return pl.concat([table, table.filter(set="train").head(50).with_columns(set=pl.lit("test"))])


def dated(rows=600):
    return with_days(churn(rows), np.arange(rows) // 2)


def test_pandas_keeps_its_index_names_types_and_cells():
    frame = with_copies().to_pandas().astype({"set": "category", "y": "Int8", "noise": "float32"})
    frame = frame.rename(columns={"tenure": 7, "usage": "^u.*$"}).set_axis([f"r{i}" for i in range(len(frame))])
    frame.loc["r599", "noise"] = np.nan
    before = frame.copy()
    fixed = datalint.fix(spec(columns=LATE), frame)
    kept = frame.drop(columns="refund")
    pd.testing.assert_frame_equal(fixed["train"], kept[kept["set"] == "train"].iloc[50:])
    pd.testing.assert_frame_equal(fixed["test"], kept[kept["set"] == "test"])
    pd.testing.assert_frame_equal(frame, before)
    assert [change.rule for change in fixed.changes] == ["cross-split-duplicates", "post-outcome-feature"]
    assert "50 rows left train" in repr(fixed)
    assert not datalint.check(fixed.spec, fixed).findings


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas])
def test_a_shuffled_split_is_drawn_again_in_the_kind_of_frame_given(kind):
    table = dated().with_columns(pl.col("set").cast(pl.Categorical))
    given = kind(table)
    fixed = datalint.fix(spec(**SLOW), given)
    assert [type(frame) for frame in fixed.values()] == [type(given)] * 2
    train, test = (one.collect() if isinstance(one, pl.LazyFrame) else pl.DataFrame(one) for one in fixed.values())
    assert train.schema == test.schema == table.schema
    assert train["at"].max() + timedelta(20) == test["at"].min()
    assert len(test) == pytest.approx(len(table.filter(set="test")), abs=2)
    assert (set(train["set"]), set(test["set"])) == ({"train"}, {"test"})
    assert not isinstance(given, pa.Table) or fixed["train"].schema == given.schema


def test_rows_move_between_named_frames():
    table = dated().to_pandas()
    frames = {name: table[table["set"] == name].drop(columns="set") for name in ("train", "test")}
    fixed = datalint.fix(spec(split=None, prediction_point="at"), frames)
    pd.testing.assert_frame_equal(pd.concat(fixed.values()).sort_index(), table.drop(columns="set"))
    assert fixed["train"]["at"].max() < fixed["test"]["at"].min()


def test_a_few_shared_entities_leave_the_training_rows():
    table = patients().with_columns(set=pl.when(pl.col("patient") < 10).then("set").otherwise(pl.lit("train")))
    fixed = datalint.fix(spec(entities=PATIENTS), table)
    assert fixed["test"].equals(table.filter(set="test"))
    assert fixed["train"].equals(table.filter(~pl.col("patient").is_in(fixed["test"]["patient"].implode())))


def test_where_most_would_leave_whole_entities_move_instead():
    fixed = datalint.fix(spec(entities=PATIENTS), patients())
    assert not set(fixed["train"]["patient"]) & set(fixed["test"]["patient"])
    assert len(fixed["train"]) + len(fixed["test"]) == 1_500 and 200 < len(fixed["test"]) < 550


def test_a_split_in_time_stays_so_while_entities_are_parted():
    fixed = datalint.fix(spec(entities=PATIENTS, **SLOW), with_days(patients(), np.arange(1_500) // 5))
    assert [change.rule for change in fixed.changes] == ["split-not-in-time-order", "entity-overlap"]
    assert fixed["train"]["at"].max() < fixed["test"]["at"].min() and len(fixed["train"]) > 500
    assert not set(fixed["train"]["patient"]) & set(fixed["test"]["patient"])


def test_an_unlabelled_test_set_is_never_drawn_again():
    train, test = dated(), dated()[400::2].drop("y").with_columns(pl.col("usage", "noise") + 0.5)
    fixed = datalint.fix(spec(split=None, **SLOW), {"train": train.drop("set"), "test": test.drop("set")})
    assert fixed["test"].equals(test.drop("set"))
    assert fixed["train"]["at"].max() + timedelta(20) == test["at"].min()


def test_no_set_is_left_empty_and_the_error_stays():
    table = dated().with_columns(set=pl.Series(["train"] * 450 + ["test"] * 150))
    with pytest.warns(UserWarning, match="insufficient-gap"):
        fixed = datalint.fix(spec(**SLOW | {"label": {"column": "y", "maturation": "900d"}}), table)
    assert (len(fixed["train"]), fixed.changes) == (450, ())
    assert "a set would be left empty" in repr(fixed)


def test_waivers_hold_and_warnings_wait_to_be_asked():
    waiver = {"rule": "post-outcome-feature", "column": "refund", "reason": "Dated wrongly."}
    keys = spec(columns=LATE, waivers=[waiver], rules={"cross-split-duplicates": "warning"})
    assert datalint.fix(keys, with_copies()).changes == ()
    fixed = datalint.fix(keys, with_copies(), warnings=True)
    assert [change.rule for change in fixed.changes] == ["cross-split-duplicates"]
    assert "refund" in fixed["train"].columns and len(fixed.report.waived) == 1


@pytest.mark.parametrize("plan", [{"strategy": "random"}, {"strategy": "temporal"}, {"strategy": "purged"}])
def test_a_planned_split_is_drawn(plan):
    fixed = datalint.fix(spec(split=plan, **SLOW), dated().drop("set"))
    assert fixed["train"]["at"].max() + timedelta(20) <= fixed["test"]["at"].min()
    assert len(fixed["test"]) == 150 and not fixed.report.findings


def test_folds_keep_their_column_and_all_rows_when_entities_move():
    table = patients().drop("set").with_columns(k=(pl.int_range(1_500) % 4).cast(pl.Int8))
    fixed = datalint.fix(spec(split={"fold_column": "k"}, entities=PATIENTS), table)
    assert fixed["train"].drop("k").equals(table.drop("k")) and fixed["train"].schema == table.schema
    assert fixed["train"].select(pl.col("k").n_unique().over("patient").max()).item() == 1
    assert fixed.spec["split"] == {"fold_column": "k"}


@pytest.mark.parametrize("strategy", [None, "purged"])
def test_folds_in_time_are_written_with_a_split_that_passes(project, strategy):
    table = dated().drop("set").with_columns(k=pl.int_range(600) // 200 if strategy else pl.int_range(600) % 3)
    project.write("data.parquet", table)
    split = {"fold_column": "k"} | ({"strategy": strategy} if strategy else {})
    project.write("datalint.yaml", spec(data="data.parquet", split=split, **SLOW))
    assert datalint.check("datalint.yaml").errors
    assert project.run("fix", "datalint.yaml", "--output", "out").status == 0
    assert not datalint.check("out/datalint.yaml").findings
    assert len(pl.read_parquet("out/train.parquet")) == 600


def test_rows_in_the_gap_stay_as_history_for_lags(project):
    table = dated().gather_every(2).drop("set").with_columns(lag=pl.col("usage").shift())
    lag = {"aggregate": {"function": "last", "of": "usage"}, "window": {"to": "0d"}}
    sets = {"train": {"until": "2025-08-01"}, "test": {"from": "2025-08-01"}}
    project.write("data.parquet", table)
    project.write("datalint.yaml", spec(data="data.parquet", split={"sets": sets}, columns={"lag": lag}, **SLOW))
    assert project.run("fix", "datalint.yaml", "--output", "out").status == 0
    report = datalint.check("out/datalint.yaml")
    assert not report.findings and report.checked[0].verification["lag"] == "recomputed"
    assert len(pl.read_parquet("out/unused.parquet")) == 19
    assert datalint.fix("datalint.yaml", table)["test"].columns == table.columns


def test_a_declared_gap_is_left_and_stays_in_the_spec():
    fixed = datalint.fix(spec(split={"column": "set", "strategy": "temporal", "gap": "40d"}, **SLOW), dated())
    assert fixed["train"]["at"].max() + timedelta(40) == fixed["test"]["at"].min()
    assert fixed.spec["split"]["gap"] == "40d" and "in no set: 78 rows" in repr(fixed)


@pytest.mark.parametrize("column", [None, "set"], ids=["planned", "drawn again"])
def test_the_changes_account_for_every_row_that_a_draw_leaves_out(column):
    table = dated().with_columns(at=pl.when(pl.int_range(600) >= 4).then("at"))
    split = {"strategy": "temporal", "gap": "40d"} | ({"column": column} if column else {})
    fixed = datalint.fix(spec(split=split, **SLOW), table if column else table.drop("set"))
    assert sum(map(len, fixed.values())) == 600 - 78 - 4
    assert "78 rows left to keep the sets apart; 4 rows left for want of a prediction point" in fixed.changes[0].words


@pytest.mark.parametrize("library", ["pandas", "polars", "numpy"])
def test_pairs_come_back_as_pairs(library):
    table = with_refund(dated()).with_columns(row=pl.int_range(600))

    def pair(name):
        part = table.filter(set=name).drop("set")
        if library == "pandas":
            part = part.to_pandas().set_index("row")
            return part.drop(columns="y"), part["y"].rename("left")
        return part.drop("y"), part["y"].to_numpy() if library == "numpy" else part["y"].alias("left")

    given = {name: pair(name) for name in ("train", "test")}
    fixed = datalint.fix(spec(split=None, columns=LATE | {"row": {"role": "ignore"}}, **SLOW), given)
    for x, y in fixed.values():
        assert (type(x), type(y)) == tuple(map(type, given["train"])) and {"refund", "y"}.isdisjoint(x.columns)
        assert list(y) == table["y"].gather(list(x.index if library == "pandas" else x["row"])).to_list()
        assert library == "numpy" or y.name == "left"
        assert library != "pandas" or x.index.equals(y.index)
    assert not datalint.check(fixed.spec, fixed).errors


def test_categories_that_differ_between_sets_stay_categories():
    table = (
        dated().with_columns(plan=pl.when(pl.int_range(600) % 9 == 0).then("set").otherwise(pl.lit("x"))).to_pandas()
    )
    frames = {name: rows.drop(columns="set").astype({"plan": "category"}) for name, rows in table.groupby("set")}
    for frame in datalint.fix(spec(split=None, **SLOW), frames).values():
        assert frame["plan"].dtype == "category" and list(frame["plan"]) == list(table["plan"][frame.index])


@pytest.mark.parametrize("levels", [["set"], ["refund", "at", "set"]])
def test_levels_of_an_index_are_fixed_as_columns_are(levels):
    table = with_refund(dated()).to_pandas()
    as_columns, as_levels = (datalint.fix(spec(columns=LATE, **SLOW), one) for one in (table, table.set_index(levels)))
    for name, frame in as_columns.items():
        pd.testing.assert_frame_equal(as_levels[name], frame.set_index([one for one in levels if one != "refund"]))


def test_enums_that_differ_between_sets_are_joined():
    parts = dated().partition_by("set", as_dict=True)
    frames = {name: rows.rename({"set": "was"}).cast({"was": pl.Enum([name])}) for (name,), rows in parts.items()}
    for frame in datalint.fix(spec(split=None, **SLOW), frames).values():
        assert frame.schema["was"] == pl.Enum and set(frame["was"]) == {"train", "test"}


def test_sets_with_no_common_type_in_their_library_come_as_they_were_read():
    train, test = (dated().filter(set=name).drop("set") for name in ("train", "test"))
    frames = {"train": train.to_arrow(), "test": test.cast({"y": pl.String}).to_arrow()}
    assert [len(frame) for frame in datalint.fix(spec(split=None, prediction_point="at"), frames).values()] == [
        len(train),
        len(test),
    ]
