"""Equal values are equal, whatever the types and order of the columns in each set's file."""

import polars as pl
import pytest
from reading import orders
from reading.orders import FINDINGS, check_sets, found, refusal

TRAIN, TEST = orders.halves()
SCORED = pl.col("scored_at")


@pytest.mark.parametrize(
    "test",
    [
        pytest.param(TEST.select(reversed(TEST.columns)), id="order"),
        pytest.param(TEST.cast({"visits": pl.Int32, "late": pl.Boolean}), id="narrow integers"),
        pytest.param(TEST.cast({"visits": pl.UInt64}), id="unsigned"),
        pytest.param(TEST.cast({"visits": pl.Float32}), id="integers as floats"),
        pytest.param(TEST.cast({"visits": pl.String}), id="integers as text"),
        pytest.param(TEST.cast({"amount": pl.Float32}), id="narrow floats"),
        pytest.param(TEST.cast({"amount": pl.Decimal(10, 2)}), id="decimals"),
        pytest.param(TEST.cast({"city": pl.Categorical, "customer": pl.Categorical}), id="categories"),
        pytest.param(TEST.cast({"city": pl.Enum(TEST["city"].unique())}), id="enum"),
        pytest.param(TEST.cast({"active": pl.Int8}), id="truths as integers"),
        pytest.param(TEST.with_columns(pl.col("amount").fill_null(float("nan"))), id="nan"),
        pytest.param(TEST.cast({"scored_at": pl.Datetime("ns"), "updated_on": pl.Datetime("ms")}), id="time units"),
    ],
)
@pytest.mark.parametrize("train", ["train.parquet", "train.csv"])
def test_types_and_order(project, train, test):
    project.write(train, TRAIN)
    project.write("test.parquet", test)
    assert found(check_sets(project, train, "test.parquet")) == FINDINGS


def test_a_column_that_is_text_in_one_file_keeps_its_text_in_the_other(project):
    amounts = pl.col("amount").map_elements("{:.3f}".format, pl.String)
    project.write("train.csv", TRAIN.with_columns(amounts))
    project.write("test.csv", TEST.with_columns(amounts).with_columns(pl.col("amount").fill_null("ask")))
    assert ("error", "cross-split-duplicates", [], 4) in check_sets(project, "train.csv", "test.csv").brief


def test_keys_are_exact_across_files(project):
    project.write("train.csv", TRAIN.with_columns(customer=pl.int_range(100)))
    project.write("test.csv", TEST.with_columns(customer=pl.Series(["7", *["007"] * 49])))
    assert ("error", "entity-overlap", ["customer"], 1) in check_sets(project, "train.csv", "test.csv").brief


def test_types_that_cannot_be_compared(project):
    project.write("train.parquet", TRAIN)
    project.write("test.parquet", TEST.cast({"amount": pl.String}))
    message = refusal(check_sets(project, "train.parquet", "test.parquet"))
    assert "`amount` is Float64 in train.parquet and String in test.parquet" in message


def test_naive_beside_zoned(project):
    project.write("train.parquet", TRAIN)
    zoned = SCORED.dt.replace_time_zone("Asia/Tokyo").dt.convert_time_zone("America/Lima")
    project.write("test.parquet", TEST.with_columns(zoned))
    assert "`timezone`" in refusal(check_sets(project, "train.parquet", "test.parquet"))
    sets = [{"path": name, "timezone": "Asia/Tokyo"} for name in ("train.parquet", "test.parquet")]
    assert found(check_sets(project, *sets)) == FINDINGS


def test_each_file_has_its_own_zone(project):
    times = {"updated_on": pl.Datetime("us")}
    in_lima = pl.col("scored_at", "updated_on").dt.offset_by("-14h")
    project.write("train.csv", TRAIN.cast(times))
    project.write("test.csv", TEST.cast(times).with_columns(in_lima))
    tokyo, lima = {"path": "train.csv", "timezone": "Asia/Tokyo"}, {"path": "test.csv", "timezone": "America/Lima"}
    assert found(check_sets(project, tokyo, lima)) == FINDINGS
    assert "`timezone`" in refusal(check_sets(project, tokyo, "test.csv"))
    project.write("test.csv", TEST)
    assert "dates alone" in refusal(check_sets(project, tokyo, lima))
