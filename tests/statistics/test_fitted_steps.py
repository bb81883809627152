import numpy as np
import polars as pl
import pytest

from benchmarks.leaks import variants
from benchmarks.leaks.preprocessing import STEPS, oversampled, prepared
from benchmarks.leaks.tables import loans, loans_spec

RULE = "preprocessing-before-split"
SET, SALARY = pl.col("set"), pl.col("salary")


def check(project, table, *args, **keys):
    spec = {key: value for key, value in loans_spec(data="data.parquet", **keys).items() if value is not None}
    return project.check(spec, table, *args)


def houses(imputed):
    area = [80, 120, 95, 75, 110, 85, 130, 100, 125, 70]
    return pl.DataFrame(
        {
            "area": area,
            "rooms": pl.Series([3, 4, None, 3, None, 3, 4, None, 4, 3], dtype=float).fill_null(imputed),
            "y": [3 * size + extra for size, extra in zip(area, [4, -6, 9, 0, -3, 7, 2, -8, 5, 1], strict=True)],
            "set": ["test" if row in (8, 10) else "train" for row in range(1, 11)],
        }
    )


def standardised(table, fitted, *names):
    seen = {name: pl.col(name).filter(fitted) for name in names}
    return table.with_columns((pl.col(name) - x.mean()) / x.std() for name, x in seen.items())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("imputed", [24 / 7, 3.43, 3.4])
def test_ten_houses_filled_with_the_mean_of_all(project, imputed):
    result = check(project, houses(imputed))
    assert result.brief == [("warning", RULE, ["rooms"], 3)]
    assert "the mean over all rows" in result.findings[0]["message"]
    assert [example["row"] for example in result.findings[0]["examples"]] == [3, 5, 8]
    assert str(imputed) not in str(result.findings)


def test_ten_houses_filled_with_the_training_mean(project):
    assert check(project, houses(3.5)).findings == []


def test_a_training_mean_is_not_blamed_once_a_training_row_is_gone(project):
    table = houses(3.4).with_columns(set=pl.when(pl.col("area").is_in([100, 125, 70])).then(pl.lit("test")))
    table = table.with_columns(pl.col("set").fill_null("train"))
    assert check(project, table.filter(pl.col("area") != 120)).findings == []


def test_a_false_declaration_is_caught_and_a_true_one_is_not_repeated(project):
    for fitted_on, severity in (("train", "warning"), ("all", "error")):
        steps = [{"step": "impute", "columns": ["rooms"], "fitted_on": fitted_on}]
        assert [one[:3] for one in check(project, houses(3.43), preprocessing=steps).brief] == [
            (severity, RULE, ["rooms"])
        ]


def test_columns_on_one_scale_share_a_finding(project, rng):
    table = standardised(loans(rng), SET.is_not_null(), "amount", "salary")
    assert check(project, table).brief == [("warning", RULE, ["amount", "salary"], None)]


def test_a_range_that_the_training_rows_span_shows_nothing(project, rng):
    table = loans(rng).with_columns(
        set=pl.when(SALARY.is_in(pl.concat_list(SALARY.min(), SALARY.max()))).then(pl.lit("train")).otherwise(SET)
    )
    assert check(project, table.with_columns((SALARY - SALARY.min()) / (SALARY.max() - SALARY.min()))).findings == []


def test_train_and_validation_may_be_fitted_on_while_test_is_scored(project, rng):
    table = loans(rng).with_columns(set=rng.choice(["train", "validation", "test"], 4_000))
    table = standardised(table, SET != "test", "salary")
    assert check(project, table).findings == []
    unlabelled = table.with_columns(y=pl.when(SET != "test").then("y"))
    assert check(project, unlabelled).brief == [("warning", RULE, ["salary"], None)]


def test_a_scale_from_train_and_validation_shows_though_test_has_drifted(project, rng):
    table = loans(rng).with_columns(set=rng.choice(["train", "validation", "test"], 4_000))
    table = table.with_columns(
        salary=pl.when(SET == "test").then(SALARY * 3).otherwise(SALARY), y=pl.when(SET != "test").then("y")
    )
    assert check(project, standardised(table, SET != "test", "salary")).brief == [("warning", RULE, ["salary"], None)]
    assert check(project, standardised(table, SET == "train", "salary")).findings == []


def test_folds(project, rng):
    table = standardised(loans(rng), SET.is_not_null(), "salary").with_columns(set=rng.integers(5, size=4_000))
    assert check(project, table, split={"fold_column": "set"}).brief == [("warning", RULE, ["salary"], None)]


def test_without_a_split_only_imputation_by_class_shows(project, rng):
    table = standardised(prepared(rng, STEPS["gaps_hold_the_mean_by_class"], True), SET.is_not_null(), "salary")
    result = check(project, table.drop("set"), split=None)
    assert [one[:3] for one in result.brief] == [("warning", RULE, ["debt_ratio"])]
    assert result.skips(RULE)[0].startswith("no split is declared, so scales")


def test_gaps_are_counted_on_all_rows(project, rng):
    table = loans(rng, rows=60_000).with_columns(pl.when(pl.int_range(pl.len()) % 10 > 0).then(SALARY).name.keep())
    filled = table.with_columns(SALARY.fill_null(SALARY.mean().over("branch")))
    assert check(project, filled, "--select", RULE).brief == [("warning", RULE, ["salary"], 6_000)]


def test_a_planned_split_would_separate_interpolated_rows(project, rng):
    table = oversampled(rng, loans(rng).select("amount", "salary", "debt_ratio", "y", "set"), True).drop("set")
    [finding] = check(project, table, "--select", RULE, split={"strategy": "random"}).findings
    assert "the planned split can separate them" in finding["message"]


def test_columns_that_are_normal_by_nature_are_not_standardised(project, rng):
    table = loans(rng).hstack(pl.DataFrame(rng.normal(size=(4_000, 200)).round(2)))
    assert check(project, table, "--select", RULE).findings == []


@pytest.mark.parametrize("name", [name for name in STEPS if "_by_" in name])
def test_imputed_values_by_group_are_found_in_a_table_that_outgrows_its_sample(project, rng, name):
    table = prepared(rng, STEPS[name], leaky=True, rows=60_000)
    (finding,) = check(project, table, "--select", RULE).findings
    assert finding["columns"] == [STEPS[name].column]


def test_columns_whose_mean_is_round_by_nature_are_not_centred(project, rng):
    number, draws = np.arange(3_650), rng.gamma(2, size=3_650)
    table = loans(rng, rows=3_650).with_columns(
        wave=np.cos(number * 2 * np.pi / 365),
        margin=np.r_[draws[:1_825], -draws[:1_825]],
        change=np.diff(draws.round(3), prepend=draws[-1].round(3)),
        share=draws / draws.reshape(-1, 10).sum(axis=1).repeat(10),
    )
    spec = loans_spec(data="data.parquet")
    assert project.check(spec, table, "--select", "preprocessing-before-split").brief == []


@pytest.mark.parametrize("seed", [104, 105, 106])
def test_a_class_median_near_the_training_mean_is_still_tried_by_class(tmp_path, seed):
    [variant] = (one for one in variants() if one.name == "gaps_hold_the_median_by_class")
    hits, extra = variant.judge(tmp_path, seed, leaky=True)
    assert hits and not extra


@pytest.mark.parametrize(("fitted", "columns"), [(SET.is_not_null(), [["salary"]]), (SET == "train", [])])
def test_a_scale_in_a_table_that_outgrows_its_sample(project, rng, fitted, columns):
    table = standardised(loans(rng, rows=60_000), fitted, "salary")
    assert [finding["columns"] for finding in check(project, table, "--select", RULE).findings] == columns
