"""What happens to a table after its features were made neither hides a leak nor invents one."""

import re

import numpy as np
import polars as pl
import pytest

from benchmarks.leaks.tables import loans, loans_spec

RULES = ("--select", "global-target-statistic,preprocessing-before-split,target-proxy")
Y, SALARY, TRAINS = pl.col("y"), pl.col("salary"), pl.col("set") == "train"
NUMBER, MEASURED = pl.int_range(pl.len()), pl.col(r"^x\d+$")


def oversampled(table):
    return pl.concat([table, table.filter(TRAINS, Y == 1).sample(fraction=2, with_replacement=True, seed=0)])


def renumbered(table):
    return oversampled(table).sample(fraction=1, shuffle=True, seed=0).with_row_index()


def dropped(table):
    return table.filter(NUMBER % 8 > 0)


def keys_blanked(table):
    return table.with_columns(branch=pl.when(NUMBER % 50 > 0).then("branch"))


def in_other_units(table):
    return table.drop("branch").with_columns(pl.col("x") * 453.59237)


def to_four_digits(table):
    return table.with_columns(pl.col("x").round_sig_figs(4))


def mean(rows):
    return Y.filter(rows).mean().over("branch")


def leave_one_out(rows):
    return (((Y * rows).sum() - Y * rows) / (rows.sum() - rows)).over("branch")


def standardised(rows):
    return (SALARY - SALARY.filter(rows).mean()) / SALARY.filter(rows).std()


def imputed(rows):
    gappy = pl.when(NUMBER % 10 > 0).then(SALARY)
    return gappy.fill_null(gappy.filter(rows).mean())


CASES = [
    *((mean, life, 4_000) for life in (oversampled, renumbered, dropped, keys_blanked, in_other_units)),
    *((step, oversampled, 4_000) for step in (leave_one_out, standardised, imputed)),
    (leave_one_out, keys_blanked, 4_000),
    (standardised, to_four_digits, 4_000),
    (standardised, renumbered, 60_000),
]


@pytest.mark.parametrize(("step", "life", "rows"), CASES)
@pytest.mark.parametrize("leaky", [True, False])
def test_a_fitted_step_is_judged_as_before(project, step, life, rows, leaky):
    table = loans(np.random.default_rng(0), rows=rows).with_columns(x=step(TRAINS | leaky))
    findings = project.check(loans_spec(data="data.parquet"), life(table), *RULES).findings
    assert [finding["columns"] for finding in findings] == [["x"]] * leaky


def test_a_step_that_was_fitted_after_the_oversampling_shows_too(project):
    table = oversampled(loans(np.random.default_rng(0))).with_columns(x=standardised(TRAINS | True))
    (finding,) = project.check(loans_spec(data="data.parquet"), table, *RULES).findings
    assert finding["message"].startswith("`x` looks standardised over all rows")


def one_in_fifty_dropped(table):
    return table.filter(NUMBER % 50 > 0)


def cells_blanked(table):
    return table.with_columns(pl.when((NUMBER + shift) % 100 > 0).then(f"x{shift}") for shift in range(12))


def measurements(rng, rows):
    """Twelve columns that are skewed and related, as real ones are."""
    values = np.exp((rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 12))) / 3) * 500
    values = np.where(rng.random(values.shape) < 0.1, np.nan, values.round(1))
    return pl.DataFrame(values, schema=[f"x{index}" for index in range(12)]).fill_nan(None)


def all_standardised(rows):
    return (MEASURED - MEASURED.filter(rows).mean()) / MEASURED.filter(rows).std()


def all_imputed(rows):
    return MEASURED.fill_null(MEASURED.filter(rows).mean())


@pytest.mark.parametrize("rows", [4_000, 60_000])
@pytest.mark.parametrize("life", [one_in_fifty_dropped, cells_blanked])
@pytest.mark.parametrize(
    ("step", "words"), [(all_standardised, "standardised"), (all_imputed, "imputed with the mean")]
)
@pytest.mark.parametrize("leaky", [True, False])
def test_a_step_on_many_columns_outlives_lost_rows_and_cells(project, step, words, life, rows, leaky):
    rng = np.random.default_rng(0)
    table = loans(rng, rows=rows).hstack(measurements(rng, rows)).with_columns(step(TRAINS | leaky))
    findings = project.check(loans_spec(data="data.parquet"), life(table), *RULES).findings
    assert [f"look {words} over all rows" in finding["message"] for finding in findings] == [True] * leaky
    assert all(len(finding["columns"]) >= 10 and "salary" not in finding["columns"] for finding in findings)


def test_sets_that_were_each_standardised_alone_are_not_blamed(project):
    rng = np.random.default_rng(0)
    table = loans(rng, rows=4_000).hstack(measurements(rng, 4_000))
    table = table.with_columns(((MEASURED - MEASURED.mean()) / MEASURED.std(ddof=0)).over("set"))
    assert project.check(loans_spec(data="data.parquet"), table, *RULES).findings == []


def test_rows_purged_from_a_drifting_table_do_not_pass_for_held_out_ones(project):
    rng, position = np.random.default_rng(0), NUMBER / pl.len()
    table = loans(rng, rows=4_000).hstack(measurements(rng, 4_000))
    table = table.with_columns(MEASURED + 300 * position, set=pl.when(position < 0.8).then(pl.lit("train")))
    table = table.with_columns(pl.col("set").fill_null("test")).with_columns(all_standardised(TRAINS))
    purged = table.filter(~position.is_between(0.4, 0.8))
    assert project.check(loans_spec(data="data.parquet"), purged, *RULES).findings == []


@pytest.mark.parametrize("digits", [1, 12])
def test_training_means_are_not_blamed_where_lost_rows_have_moved_them(project, digits):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = loans(rng, rows=1_000).hstack(measurements(rng, 1_000).select(MEASURED.round()))
        table = one_in_fifty_dropped(table.with_columns(all_imputed(TRAINS).round(digits)))
        assert project.check(loans_spec(data="data.parquet"), table, *RULES).findings == []


@pytest.mark.parametrize("rows", [4_000, 60_000])
def test_a_large_offset_changes_nothing_about_imputed_means(project, rows):
    rng = np.random.default_rng(0)
    table = loans(rng, rows=rows).hstack(measurements(rng, rows)).with_columns(all_imputed(TRAINS | True))
    [near], [far] = (
        project.check(loans_spec(data="data.parquet"), one_in_fifty_dropped(moved), *RULES).findings
        for moved in (table.with_columns(MEASURED / 100 + offset) for offset in (0, 1e12))
    )
    ratios = [float(re.search(r"([\d.]+) times", finding["message"])[1]) for finding in (near, far)]
    assert far["columns"] == near["columns"] and ratios[1] == pytest.approx(ratios[0], rel=0.1)
