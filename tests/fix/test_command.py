import os
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from fix.test_rebuilding import made, shop
from probe.cases import LATE, churn, spec, with_refund

import datalint


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def leaky(project):
    project.write("in/data/part.csv", with_refund(churn(200)))
    project.write("in/datalint.yaml", spec(data="data", columns=LATE))
    return project


def test_includes_patterns_and_sources_are_found_from_anywhere(project, monkeypatch):
    table, log = shop()
    project.write("in/rows.csv", table.with_columns(spend_7d=1.5))
    project.write("in/shared/events.csv", log.write_csv(separator=";", datetime_format="%d/%m/%Y %H:%M"))
    source = {"data": {"path": "events.csv", "separator": ";", "date_format": "%d/%m/%Y %H:%M"}, "time": "at"}
    shared = {"*_7d": made("sum", **{"from": "-7d", "to": "1d"}), "age": {"available_at": "before"}}
    project.write("in/shared/shop.yaml", {"owner": "no", "sources": {"events": source}, "columns": shared})
    keys = {"include": "shared/shop.yaml", "data": "rows.csv", "prediction_point": "t0", "entities": ["user"]}
    project.write("in/datalint.yaml", {"version": 1, "label": "y", **keys})
    before = files(project.folder / "in")
    result = project.run("fix", "in/datalint.yaml", "--output", "deep/er/out")
    assert result.status == 0 and "`spend_7d` rebuilt" in result.out
    assert files(project.folder / "in") == before
    assert str(project.folder) not in Path("deep/er/out/datalint.yaml").read_text()
    monkeypatch.chdir("deep")
    report = datalint.check("er/out/datalint.yaml")
    assert not report.findings and report.checked[0].verification["spend_7d"] == "recomputed"


@pytest.mark.parametrize("output", [".", "in", "in/data", "in/data/fixed", "in/data/part.csv", "in/data/part.csv/x"])
def test_an_output_that_is_holds_or_joins_the_inputs_is_refused(leaky, output):
    before = files(leaky.folder)
    result = leaky.run("fix", "in/datalint.yaml", "--output", output)
    assert result.status == 2 and "internal" not in result.err
    assert files(leaky.folder) == before


def test_a_failure_while_writing_leaves_nothing(leaky, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = leaky.run("fix", "in/datalint.yaml", "--output", "out")
    assert result.status == 2 and "No space left" in result.err
    assert [path.name for path in leaky.folder.iterdir()] == ["in"]


def test_an_empty_folder_is_filled_and_a_second_fix_changes_nothing(leaky):
    Path("out").mkdir()
    assert "`refund` dropped" in leaky.run("fix", "in/datalint.yaml", "--output", "out").out
    assert "nothing was changed" in leaky.run("fix", "out/datalint.yaml", "--output", "again").out
    for name in ("train.parquet", "test.parquet"):
        assert pl.read_parquet(f"again/{name}").equals(pl.read_parquet(f"out/{name}"))


def test_an_error_without_a_fix_is_named_and_stays_in_the_written_spec(leaky):
    leaky.write("in/datalint.yaml", spec(data="data", columns=LATE | {"height": {"available_at": "0d"}}))
    result = leaky.run("fix", "in/datalint.yaml", "--output", "out")
    assert result.status == 1 and "error[missing-column] not fixed" in result.out
    assert [error.rule for error in datalint.check("out/datalint.yaml").errors] == ["missing-column"]


def test_a_set_name_cannot_lead_out_of_the_folder(leaky):
    sets = {"../A": {"values": ["train"]}, "../a": {"values": ["test"]}}
    leaky.write("in/datalint.yaml", spec(data="data", columns=LATE, split={"column": "set", "sets": sets}))
    assert leaky.run("fix", "in/datalint.yaml", "--output", "out").status == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.parquet", "a_2.parquet", "datalint.yaml"]
    assert not datalint.check("out/datalint.yaml").findings


def test_a_stored_pandas_index_does_not_become_a_feature(project):
    with_refund(churn(200)).to_pandas().sample(frac=1, random_state=0).to_parquet("data.parquet")
    project.write("datalint.yaml", spec(data="data.parquet", columns=LATE))
    project.run("fix", "datalint.yaml", "--output", "out")
    assert datalint.check("out/datalint.yaml").features == ["usage", "tenure", "noise"]


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_categories_are_written_as_categories_and_an_enum_keeps_its_order(project, suffix):
    size = pl.Series(["small", "large", None, "medium"] * 50, dtype=pl.Enum(["small", "medium", "large", "huge"]))
    table = with_refund(churn(200)).with_columns(size=size, plan=size.cast(pl.Categorical), note=size.cast(pl.String))
    (table.write_parquet if suffix == "parquet" else table.write_ipc)(project.folder / f"data.{suffix}")
    project.write("datalint.yaml", spec(data=f"data.{suffix}", columns=LATE))
    assert project.run("fix", "datalint.yaml", "--output", "out").status == 0
    for name in ("train", "test"):
        written, expected = pl.read_parquet(f"out/{name}.parquet"), table.filter(set=name).drop("refund")
        assert written.schema == expected.schema and written.equals(expected)
    assert not datalint.check("out/datalint.yaml").findings


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_ordered_categories_of_pandas_keep_their_order(project, suffix):
    frame = with_refund(churn(200)).to_pandas()
    size = pd.Categorical(
        ["large", "large", "small", "medium"] * 50, ["small", "medium", "large", "huge"], ordered=True
    )
    frame = frame.assign(**{"the.size": size, "plan": size.as_unordered()})
    (frame.to_parquet if suffix == "parquet" else frame.to_feather)(project.folder / f"data.{suffix}")
    project.write("datalint.yaml", spec(data=f"data.{suffix}", columns=LATE))
    assert project.run("fix", "datalint.yaml", "--output", "out").status == 0
    for name in ("train", "test"):
        written = pd.read_parquet(f"out/{name}.parquet")
        pd.testing.assert_extension_array_equal(written["the.size"].array, size[frame["set"] == name])
        assert not written["plan"].cat.ordered


def test_a_value_that_an_enum_lacks_is_not_lost(project):
    train, test = (churn(200).filter(set=name).drop("set") for name in ("train", "test"))
    project.write("train.parquet", train.with_columns(size=pl.lit("small", pl.Enum(["small"]))))
    project.write("test.csv", test.with_columns(size=pl.lit("large")))
    sets = {"train": {"data": "train.parquet"}, "test": {"data": "test.csv"}}
    project.write("datalint.yaml", spec(split={"sets": sets}))
    assert project.run("fix", "datalint.yaml", "--output", "out").status == 0
    sizes = pl.read_parquet("out/*.parquet")["size"]
    assert sizes.dtype == pl.Categorical and set(sizes) == {"small", "large"}
