import numpy as np
import polars as pl
import pytest

from benchmarks.leaks.tables import loans, loans_spec, machines, machines_spec

RULES = ("--select", "target-proxy,identifier-leak,entity-overlap,post-outcome-feature")
FILES = {"sets": {"train": {"data": "train.parquet"}, "test": {"data": "test.parquet"}}}


def own_labels(count=400):
    rng = np.random.default_rng(0)
    table = machines(rng, count=count).with_columns(pl.col("y").first().over("machine"))
    return table.with_columns(set=np.where(rng.random(len(table)) < 0.75, "train", "test"))


def test_an_undeclared_key_is_counted_on_all_rows_and_never_shown(project):
    table = own_labels(5_000).drop("at")
    seen = table.filter(
        pl.col("set") == "test", pl.col("machine").is_in(table.filter(set="train")["machine"].implode())
    )
    result = project.check(loans_spec(data="data.parquet"), table, *RULES)
    assert result.brief == [("warning", "entity-overlap", ["machine"], len(seen))]
    assert "`m1" not in result.out


def test_an_attribute_of_a_known_entity_is_no_second_key(project):
    table = own_labels().with_columns(serial="s" + pl.col("machine"))
    assert project.check(machines_spec(data="data.parquet"), table.drop("set"), *RULES).findings == []


def test_an_index_that_starts_again_in_each_file_is_an_identifier(project):
    table = loans(np.random.default_rng(0)).sort("y")
    for name in ("train", "test"):
        project.write(f"{name}.parquet", table.filter(set=name).drop("set").with_row_index("n"))
    assert [found[:3] for found in project.check(loans_spec(split=FILES), None, *RULES).brief] == [
        ("warning", "identifier-leak", ["n"])
    ]


def test_a_measurement_without_repeats_is_no_identifier(project):
    table = loans(np.random.default_rng(0), rows=1_000)
    table = table.with_columns(cents=(pl.col("debt_ratio") * 1e9 + pl.int_range(pl.len())).cast(pl.Int64))
    assert project.check(loans_spec(data="data.parquet"), table, *RULES).findings == []


def test_a_column_left_blank_in_the_unlabelled_file_is_late(project):
    table = loans(np.random.default_rng(0)).drop("set")
    project.write("train.parquet", table[:3_000])
    project.write("test.parquet", table[3_000:].drop("y").with_columns(salary=pl.lit(None, pl.Float64)))
    assert project.check(loans_spec(split=FILES), None, *RULES).brief == [
        ("warning", "post-outcome-feature", ["salary"], None)
    ]


def test_a_negative_time_since_another_column_is_late_whatever_its_name(project):
    rng = np.random.default_rng(0)
    table = machines(rng)
    table = table.with_columns(x=rng.integers(-40, 900, len(table)))
    table = table.with_columns(oiled=pl.col("at") - pl.duration(hours="x"))
    result = project.check(machines_spec(data="data.parquet"), table, *RULES)
    assert result.brief == [("warning", "post-outcome-feature", ["x"], (table["x"] < 0).sum())]
    assert project.check(None, table.drop("oiled"), *RULES).findings == []


def test_a_name_alone_draws_nothing(project):
    table = loans(np.random.default_rng(0))
    centred = (pl.col("salary") - pl.col("salary").mean()) / 1_000
    table = table.with_columns(days_since_loss=pl.col("years_employed"), age=centred, loan_id=pl.int_range(pl.len()))
    assert project.check(loans_spec(data="data.parquet"), table, *RULES).findings == []


def test_times_that_cannot_be_compared_are_skipped(project):
    table = machines(np.random.default_rng(0)).with_columns(x=pl.col("at").dt.replace_time_zone("UTC"))
    result = project.check(machines_spec(data="data.parquet"), table, *RULES)
    assert result.skips("post-outcome-feature") == ["these times cannot be compared with the prediction point's"]


def test_an_encoding_fitted_on_train_is_fine_beside_an_unlabelled_file(project):
    rng = np.random.default_rng(0)
    table = loans(rng).drop("set").with_columns(key=rng.integers(1_500, size=4_000))
    rates = table[:3_000].group_by("key").agg(rate=pl.col("y").mean())
    table = table.join(rates, on="key", how="left", maintain_order="left").drop("key")
    project.write("train.parquet", table[:3_000])
    project.write("test.parquet", table[3_000:].drop("y"))
    assert project.check(loans_spec(split=FILES), None, *RULES).findings == []


@pytest.mark.parametrize("order", ["machine", "at", "y", "shuffled"])
@pytest.mark.parametrize("key", ["named", "dropped", "absent"])
def test_a_large_table_shows_its_key_whether_or_not_other_screens_run(project, order, key):
    table = own_labels(12_000)
    rng = np.random.default_rng(1)
    table = table.with_columns(shuffled=rng.random(len(table))).sort(order).drop("at", "shuffled")
    if key == "dropped":
        weight = (pl.col("machine").hash() % 10**6) / 997
        table = table.with_columns(machine=weight, size=(weight * 7 % 50).floor())
    elif key == "absent":
        table = table.with_columns(y=pl.col("y").shuffle(2))
    alone, beside = (
        project.check(loans_spec(data="data.parquet"), table, "--select", rules).brief
        for rules in ("entity-overlap", "entity-overlap,post-outcome-feature")
    )
    assert alone == beside
    assert [columns for _, _, columns, _ in alone] == ([] if key == "absent" else [["machine"]])


def test_no_type_stops_the_search_for_keys(project):
    table = loans(np.random.default_rng(0), rows=30_000)
    code = pl.int_range(pl.len()) % 50
    dtypes = [pl.Date, pl.Datetime("ms", "Asia/Tokyo"), pl.Duration, pl.Time, pl.Decimal(9, 2), pl.Int128, pl.Float16]
    table = table.with_columns(
        *(code.cast(dtype).alias(f"odd{place}") for place, dtype in enumerate(dtypes)),
        blank=pl.lit(None),
        lone=pl.when(code == 0).then(1.5),
        items=pl.concat_list(code),
        raw=code.cast(str).cast(pl.Binary),
    )
    result = project.check(loans_spec(data="data.parquet"), table, "--select", "entity-overlap")
    assert (result.status, result.findings) == (0, [])


@pytest.mark.parametrize("slip", [None, 7], ids=["blank", "repeated"])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Decimal(38, 0), pl.String])
def test_a_slip_does_not_hide_an_identifier(project, slip, dtype):
    rng, n = np.random.default_rng(0), np.arange(2_000)
    numbers = pl.Series(n).scatter([3, 900], slip)
    scan = "s" + numbers.cast(dtype) if dtype == pl.String else numbers.cast(dtype)
    table = pl.DataFrame({"scan": scan, "y": n / 2_000 + rng.normal(size=2_000) / 3 > 0.7})
    spec = {"version": 1, "data": "data.parquet", "label": {"column": "y"}}
    assert [found[:3] for found in project.check(spec, table, *RULES).brief] == [
        ("warning", "identifier-leak", ["scan"])
    ]
