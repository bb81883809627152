import datetime
import decimal

import numpy as np
import polars as pl
import pytest

from benchmarks.leaks.near_duplicates import jittered, with_copies
from benchmarks.leaks.tables import loans, loans_spec

RULE = "near-duplicates"


def check(project, table, *args, **keys):
    return project.check(loans_spec(data="data.parquet", **keys), table, *args)


def rules(result):
    return [finding["rule"] for finding in result.findings]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def copied(rng):
    return with_copies(rng, loans(rng).with_row_index("customer"), jittered(0.001), "test", 40)


def test_copies_are_counted(project, copied):
    assert check(project, copied.drop("customer")).brief == [("warning", RULE, [], 40)]


def test_a_few_copies_in_a_table_far_beyond_the_sample(project, rng):
    table = loans(rng, rows=150_000).hstack(pl.DataFrame(rng.normal(size=(150_000, 12))))
    assert check(project, table, "--select", RULE).findings == []
    [finding] = check(project, with_copies(rng, table, jittered(0.01), "test", 20), "--select", RULE).findings
    assert 18 <= finding["rows"] <= 20


def test_known_entities_are_exempt_and_new_ones_hide_it(project, copied):
    assert rules(check(project, copied, entities=[{"keys": "customer", "scoring": "known"}])) == []
    assert rules(check(project, copied, entities=[{"keys": "customer"}])) == ["entity-overlap"]


def test_exact_duplicates_hide_it(project, rng, copied):
    table = with_copies(rng, copied.drop("customer"), lambda rng, rows: rows, "test", 5)
    assert rules(check(project, table)) == ["cross-split-duplicates"]


def test_a_scale_does_not_hide_it(project, copied):
    salary = pl.col("salary")
    table = copied.drop("customer").with_columns((salary - salary.mean()) / salary.std())
    assert sorted(rules(check(project, table))) == [RULE, "preprocessing-before-split"]


def test_copies_across_folds(project, rng, copied):
    table = copied.drop("customer").with_columns(set=rng.integers(4, size=copied.height))
    assert rules(check(project, table, split={"fold_column": "set"})) == [RULE]


def test_text_alone(project, rng):
    words = np.array([f"word{number}" for number in range(500)])
    table = loans(rng, rows=1_000).select(
        "y", "set", review=pl.Series([" ".join(w) for w in rng.choice(words, (1_000, 8))])
    )
    shouted = with_copies(
        rng, table, lambda rng, rows: rows.with_columns(pl.col("review").str.to_uppercase()), "test", 9
    )
    assert check(project, shouted, "--select", RULE).brief == [("warning", RULE, [], 9)]


def test_coarse_and_related_columns_are_alike_by_chance(project, rng):
    size = rng.gamma(3, size=(8_000, 1))
    related = pl.DataFrame((size * [1, 2, 3, 4] + rng.normal(0, 0.02, (8_000, 4))).round(2))
    table = loans(rng, rows=8_000).select("purpose", "owns_home", "y", "set").hstack(related)
    assert check(project, table, "--select", RULE).findings == []


def test_an_unlabelled_test_set_is_skipped(project, copied):
    result = check(project, copied.with_columns(y=pl.when(pl.col("set") == "train").then("y")))
    assert result.skips(RULE) == ["no held-out row has a label to compare"]


@pytest.mark.parametrize("rows", [2, 5, 300])
@pytest.mark.parametrize("label", ["y", "day", "money", "flag", "words", "huge", "lists", "constant"])
def test_no_type_or_size_stops_the_rules_that_recompute(project, rng, rows, label):
    n = pl.int_range(pl.len())
    table = pl.DataFrame({"y": rng.integers(3, size=rows), "noise": rng.normal(size=rows)}).with_columns(
        set=pl.when(n % 2 == 0).then(pl.lit("train")).otherwise(pl.lit("test")),
        day=pl.lit(datetime.date(2024, 1, 1)) + pl.duration(days=n % 7),
        wait=pl.duration(hours=n % 5),
        time=pl.time(n % 24),
        money=pl.Series([decimal.Decimal(int(cents)) / 100 for cents in rng.integers(50, size=rows)]),
        flag=n % 3 == 0,
        words=(n % 4).cast(pl.String),
        raw=(n % 4).cast(pl.String).cast(pl.Binary),
        huge=pl.Series(rng.choice([np.inf, -np.inf, 1e308, 0.5, 0.25], rows)),
        lists=pl.concat_list(n % 2, n % 3),
        record=pl.struct(a=n % 2),
        blank=pl.lit(None),
        constant=1,
    )
    chosen = f"{RULE},global-target-statistic,preprocessing-before-split"
    assert check(project, table, "--select", chosen, label={"column": label}).findings == []


@pytest.mark.parametrize("changed", ["column_0", "column_7", "column_23", "word_0"])
@pytest.mark.parametrize("numbers", [24, 12])
def test_copies_with_any_one_field_changed_pass_the_first_look_at_a_large_table(project, rng, changed, numbers):
    rows = 60_000
    words = {f"word_{place}": pl.Series(rng.integers(3_000, size=rows)).cast(str) + " x" for place in range(6)}
    table = pl.DataFrame(rng.normal(size=(rows, 24)))[:, [*range(numbers - 1), 23]].with_columns(
        **words, y=rng.integers(2, size=rows), set=np.where(rng.random(rows) < 0.75, "train", "test")
    )

    def change(rng, copies):
        return copies.with_columns(pl.col(changed).reverse()).with_columns(pl.col("^word.*$").str.to_uppercase())

    assert check(project, with_copies(rng, table, change, "test", 8)).brief == [("warning", RULE, [], 8)]
