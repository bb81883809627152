import datetime
import decimal

import numpy as np
import polars as pl
import pytest

from benchmarks.leaks.near_duplicates import CHANGES, jittered, with_copies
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


def counts(result):
    return {finding["rule"]: finding["rows"] for finding in result.findings}


def test_exact_copies_hide_only_themselves(project, rng, copied):
    table = with_copies(rng, copied.drop("customer"), lambda rng, rows: rows, "test", 5)
    assert counts(check(project, table)) == {"cross-split-duplicates": 5, RULE: 40}
    assert counts(check(project, table, "--select", RULE)) == {RULE: 40}


@pytest.mark.parametrize("extra", ["note", "float id"])
def test_copies_with_one_cause_give_one_finding(project, rng, extra):
    table = with_copies(rng, loans(rng), lambda rng, rows: rows, "test", 300)
    values = rng.random(table.height)
    table = table.with_columns(extra=values < 0.05 if extra == "note" else values)
    assert rules(check(project, table)) == ["cross-split-duplicates"]


def test_a_shared_entity_hides_only_its_own_pairs(project, rng, copied):
    kept = copied.filter(pl.col("customer").is_duplicated())["customer"].min()
    renamed = pl.when(pl.col("set") == "test", pl.col("customer") != kept).then(pl.col("customer") + 10_000)
    table = copied.with_columns(customer=renamed.otherwise("customer"))
    assert counts(check(project, table, entities=[{"keys": "customer"}])) == {"entity-overlap": 1, RULE: 39}
    assert counts(check(project, table, "--select", RULE, entities=[{"keys": "customer"}])) == {RULE: 40}


@pytest.mark.parametrize("copies", [0, 100])
def test_interpolated_rows_hide_only_their_own_pairs(project, rng, copies):
    table = pl.DataFrame(rng.normal(size=(3_000, 5)).round(3)).with_columns(y=(rng.random(3_000) < 0.1).astype(int))
    rare = table.filter(y=1).drop("y").to_numpy()
    nearest = np.argsort(((rare[:, None] - rare) ** 2).sum(axis=2))[:, 1:6]
    start = rng.integers(len(rare), size=1_500)
    end = nearest[start, rng.integers(5, size=1_500)]
    made = pl.DataFrame(rare[start] + rng.random((1_500, 1)) * (rare[end] - rare[start])).with_columns(y=1)
    table = pl.concat([table, made], how="vertical_relaxed")
    table = table.with_columns(set=np.where(rng.random(table.height) < 0.75, "train", "test"))
    again = jittered(0.001)(rng, table.filter(y=0, set="train")).head(copies).with_columns(set=pl.lit("test"))
    found = counts(check(project, pl.concat([table, again])))
    assert found == {"preprocessing-before-split": None} | ({RULE: copies} if copies else {})


@pytest.mark.parametrize(
    ("rows", "change"),
    [(3_000, name) for name in ("jitter", "strong_jitter", "rounding", "any_one_field_changed")] + [(30_000, "jitter")],
)
def test_the_count_depends_on_no_order_id_or_harmless_column(project, rng, rows, change):
    table = with_copies(rng, loans(rng, rows=rows), CHANGES[change][1], "test", 200)
    size = table.height
    variants = [
        table,
        table.reverse(),
        table.sort("amount"),
        table.with_columns(flag=rng.random(size) < 0.01, constant=1),
        table.with_columns(order=10**9 + rng.choice(10**9, size, replace=False), key=pl.format("k{}", pl.row_index())),
        table.with_columns(saved=pl.Series(rng.permutation(size) * 10**6).cast(pl.Datetime)),
    ]
    found = [counts(check(project, variant, "--select", RULE))[RULE] for variant in variants]
    assert found == [found[0]] * len(variants)
    assert 190 <= found[0] <= 204


@pytest.mark.parametrize(("extra", "least"), [("draw", 300), ("coin", 120)])
def test_a_harmless_column_does_not_hide_copies_with_a_changed_field(project, rng, extra, least):
    table = pl.DataFrame(rng.normal(size=(3_000, 5)).round(4)).hstack(loans(rng, rows=3_000).select("y", "set"))
    table = with_copies(rng, table, lambda rng, rows: rows.with_columns(pl.col("column_0").reverse()), "test", 300)
    values = rng.random(table.height)
    assert (
        least
        <= counts(check(project, table.with_columns(extra=values if extra == "draw" else values < 0.5)))[RULE]
        <= 300
    )


def test_one_exact_copy_does_not_hide_jitter_in_an_evenly_spread_column(project, rng):
    table = with_copies(rng, loans(rng).with_columns(share=rng.random(4_000)), lambda rng, rows: rows, "test", 1)
    table = with_copies(rng, table, lambda rng, rows: rows.with_columns(pl.col("share") + 1e-4), "test", 50)
    assert counts(check(project, table)) == {"cross-split-duplicates": 1, RULE: 50}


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
    result = check(project, table, "--select", chosen, label={"column": label})
    assert "has one class" in result.err if (label, rows) == ("constant", 300) else result.findings == []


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


@pytest.mark.parametrize("respell", [lambda text: text.str.to_uppercase(), lambda text: text.str.replace(" ", "  ")])
def test_respelled_categories_in_a_table_beyond_the_sample(project, rng, respell):
    rows = 60_000
    levels = {f"kind{n}": "kind " + pl.Series(rng.integers(300, size=rows)).cast(pl.String) for n in range(8)}
    table = loans(rng, rows=rows).select("y", "set", **levels)
    assert check(project, table, "--select", RULE).findings == []
    copied = with_copies(
        rng, table, lambda rng, some: some.with_columns(respell(pl.col(*list(levels)[::2]))), "test", 12
    )
    assert check(project, copied, "--select", RULE).brief == [("warning", RULE, [], 12)]
