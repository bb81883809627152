"""Copies against chance."""

import uuid

import numpy as np
import polars as pl
import pytest

import datalint


def judged(train, test):
    report = datalint.check(
        {"version": 1, "label": "y"}, {"train": train, "test": test}, select="cross-split-duplicates"
    )
    return [(finding.severity, finding.rows) for finding in report.findings]


def fine(seed, rows):
    rng = np.random.default_rng(seed)
    columns = {name: rng.normal(size=rows).round(4) for name in "abc"}
    return pl.DataFrame({**columns, "kind": rng.integers(4, size=rows), "y": rng.integers(2, size=rows)})


def coarse(seed, rows, width=8):
    """Answers that go together, as in a survey: far more rows agree than independent columns would give."""
    rng = np.random.default_rng(seed)
    mood = rng.normal(size=rows)
    answers = {f"q{n}": (2 * mood + rng.normal(0, 0.7, rows)).round().astype(int) for n in range(width)}
    return pl.DataFrame({**answers, "y": rng.integers(2, size=rows)})


def test_one_copy_among_many_rows_is_an_error():
    train = fine(0, 200_000)
    assert judged(train, pl.concat([fine(1, 50_000), train[123_456]])) == [("error", 1)]


@pytest.mark.parametrize(("rows", "width"), [(300, 4), (3_000, 8), (3_000, 12), (150_000, 16)])
def test_equal_rows_that_chance_explains_draw_no_finding(rows, width):
    assert judged(coarse(0, rows, width), coarse(1, rows // 3, width)) == []


def test_blank_records_do_not_hide_true_copies():
    blank = fine(2, 600).with_columns(pl.exclude("y") * 0)
    train, test = pl.concat([fine(0, 2_000), blank[:400]]), pl.concat([fine(1, 600), blank[400:]])
    assert judged(train, test) == []
    assert judged(train, pl.concat([test, train[:20]])) == [("error", 220)]


@pytest.mark.parametrize("ids", ["numbers", "text", "restarting"])
def test_row_ids_do_not_hide_a_copy(ids):
    train = fine(0, 300)
    test = pl.concat([fine(1, 100), train[5:7]]).with_row_index("id", offset=0 if ids == "restarting" else 320)
    both = [train.with_row_index("id"), test]
    assert judged(*(part.cast({"id": pl.String}) if ids == "text" else part for part in both)) == [("error", 2)]


def test_a_repeated_text_is_a_copy_and_a_repeated_category_is_not():
    reviews = pl.DataFrame(
        {"text": [f"review {n}: it arrived on time and works well" for n in range(400)], "y": [0, 1] * 200}
    )
    assert judged(pl.concat([reviews[:300], reviews[:30]]), reviews[290:]) == [("error", 10)]
    kinds = reviews.with_columns(pl.col("text").str.slice(7, 1))
    assert judged(kinds[:300], kinds[300:]) == []


def with_copies(seed, rows=1_000, copies=100):
    train = fine(seed, rows).with_columns(set=pl.lit("train"))
    return pl.concat(
        [train, pl.concat([fine(seed + 1, rows // 4), train.drop("set")[:copies]]).with_columns(set=pl.lit("test"))]
    )


def verdict(table):
    spec = {"version": 1, "label": "y", "split": {"column": "set"}}
    return [(f.severity, f.rows) for f in datalint.check(spec, table, select="cross-split-duplicates").findings]


IDS = {
    "sparse": lambda rng, n: 10**9 + rng.choice(10**9, n, replace=False),
    "run": lambda rng, n: np.arange(n),
    "whole floats": lambda rng, n: rng.choice(10**9, n, replace=False).astype(float),
    "fractions": lambda rng, n: rng.random(n),
    "text": lambda rng, n: [f"ORD {number}" for number in rng.permutation(n)],
    "uuid": lambda rng, n: [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(n)],
    "exported": lambda rng, n: np.datetime64("2026-01-01", "us") + np.cumsum(rng.integers(1, 900, n)),
}


def an_id(rng, kind, rows, flaw):
    values = pl.Series(IDS[kind](rng, rows))
    first, second = rng.choice(rows, 2, replace=False).tolist()
    return values if flaw is None else values.scatter(first, None if flaw == "blank" else values[second])


@pytest.mark.parametrize("flaw", [None, "blank", "repeat"])
@pytest.mark.parametrize("kind", IDS)
def test_no_id_hides_copies_or_makes_them(kind, flaw):
    rng = np.random.default_rng(list(IDS).index(kind))
    for copies, wanted in ((20, [("error", 20)]), (0, [])):
        table = with_copies(3, copies=copies)
        table = table.with_columns(id=an_id(rng, kind, table.height, flaw))
        assert verdict(table) == wanted
        other = an_id(rng, rng.choice(list(IDS)), table.height, flaw)
        assert verdict(table.with_columns(other=other)[rng.permutation(table.height)]) == wanted


@pytest.mark.parametrize("kind", IDS)
def test_no_id_hides_a_copy_with_another_label(kind):
    table = with_copies(0, copies=1).with_columns(
        y=pl.when(pl.row_index() == 1_250).then(1 - pl.col("y")).otherwise("y")
    )
    assert verdict(table.with_columns(id=an_id(np.random.default_rng(0), kind, 1_251, None))) == [("error", 1)]


@pytest.mark.parametrize("kind", ["sparse", "text", "exported"])
def test_an_id_does_not_hide_one_copy_in_a_large_table(kind):
    table = with_copies(0, 60_000, copies=1)
    ids = an_id(np.random.default_rng(0), kind, table.height, "repeat").scatter(np.arange(1, 9_000), None)
    assert verdict(table.with_columns(id=ids)) == [("error", 1)]


@pytest.mark.parametrize("share", [0.001, 0.01, 0.1, 0.5])
@pytest.mark.parametrize("columns", [1, 3])
def test_flags_added_after_the_copying_do_not_explain_it(share, columns):
    rng, table = np.random.default_rng(0), with_copies(0, copies=200)
    flags = {f"flag{n}": rng.random(table.height) < share / columns for n in range(columns)}
    table = table.with_columns(**flags, note=pl.when(pl.row_index() == 0).then(pl.lit("checked")))
    equal = table.filter(set="test").join(table.filter(set="train"), on=[*"abc", *flags, "note"], nulls_equal=True)
    assert verdict(table) == [("error", equal.height)]


FORMULAS = {
    "sum": pl.col("debt") * 0.37 + pl.col("age") * 0.011,
    "ratio": pl.col("debt") / (pl.col("age") + 1),
    "curve": pl.col("debt").sqrt() * pl.col("age").log(),
    "by class": pl.col("debt") * pl.when(pl.col("age") > 60).then(1.07).otherwise(1.03) + pl.col("age"),
    "text": pl.format("{}/{}", "age", "debt"),
}


@pytest.mark.parametrize("formulas", [*([name] for name in FORMULAS), list(FORMULAS)])
@pytest.mark.parametrize("seed", range(3))
def test_derived_columns_make_no_copies_and_hide_none(seed, formulas):
    rng = np.random.default_rng(seed)
    table = fine(seed, 1_500).select(
        "y",
        age=rng.integers(18, 75, 1_500),
        debt=rng.lognormal(8, 0.55, 1_500).round(),
        set=np.repeat(["train", "test"], [1_200, 300]),
    )
    table = table.with_columns(**{name: FORMULAS[name] for name in formulas}, old=pl.col("age") > 60)
    assert verdict(table) == verdict(table.select("y", "age", "debt", "set"))
    assert verdict(pl.concat([table, table[:100].with_columns(set=pl.lit("test"))]))[0][0] == "error"


@pytest.mark.parametrize("rows", [1, 15])
@pytest.mark.parametrize("seed", range(3))
def test_a_code_that_two_columns_share_hides_no_copies(seed, rows):
    is_known = ~pl.row_index().is_between(100, 99 + rows)
    table = fine(seed, 300).drop("c").with_columns(pl.when(is_known).then(pl.col("a", "b")).otherwise(9999))
    assert [copies for _, copies in judged(table[:200], pl.concat([table[200:], table[:4]]))] == [4]


def test_records_filled_with_a_code_are_no_copies_and_hide_none():
    train, test = fine(0, 800), fine(1, 200)
    coded = train[:1].with_columns(pl.exclude("y") * 0 - 999)
    assert judged(pl.concat([train, coded]), pl.concat([test, coded])) == []
    assert judged(pl.concat([train, coded]), pl.concat([test, coded, train[:3]]))[0][0] == "error"


def test_columns_that_repeat_one_another_are_no_code():
    table = fine(0, 1_000).select("y", a="a", b="a", c="a").with_columns(pl.exclude("y") + pl.row_index() / 1e7)
    assert judged(table[:800], pl.concat([table[800:], table[:50]])) == [("error", 50)]


def test_distinct_prose_is_no_row_id():
    table = with_copies(0)
    assert verdict(table.with_columns(review=pl.format("it came {} days late", pl.row_index()))) == []


def test_a_measurement_of_a_recurring_subject_is_no_id():
    rng = np.random.default_rng(0)
    visits = fine(0, 300)[rng.integers(300, size=1_200)].with_columns(
        pulse=rng.normal(size=1_200), y=rng.integers(2, size=1_200), set=np.repeat(["train", "test"], [900, 300])
    )
    assert verdict(visits) == []


def test_a_few_copies_show_beside_blank_and_coarse_rows_of_a_large_table():
    blank = fine(2, 150_000).with_columns(pl.exclude("y") * 0)
    train = pl.concat([fine(0, 50_000), blank[:100_000]])
    assert judged(train, pl.concat([blank[100_000:], train[:3]])) == [("error", 50_003)]


@pytest.mark.parametrize("placeholder", [-1, "unknown"])
def test_an_id_with_a_placeholder_hides_no_copies(placeholder):
    def numbered(table, start):
        ids = (pl.row_index().cast(pl.Int64) + start).cast(type(placeholder))
        return table.with_columns(order=pl.when(pl.row_index() % 20 == 0).then(pl.lit(placeholder)).otherwise(ids))

    train = fine(0, 800)
    assert judged(numbered(train, 50_000), numbered(pl.concat([fine(1, 200), train[:40]]), 50_800)) == [("error", 40)]


def test_a_hash_of_other_columns_makes_no_chance_tie_an_error(project):
    rng, rows = np.random.default_rng(1), 1_500
    table = pl.DataFrame({"age": rng.integers(18, 75, rows), "debt": rng.lognormal(8, 0.55, rows).round()})
    table = table.with_columns(y=rng.integers(2, size=rows), set=np.where(np.arange(rows) < 1_200, "train", "test"))
    for copies, severity in ((0, ([], ["warning"])), (80, (["error"],))):
        whole = pl.concat([table, table.head(copies).with_columns(set=pl.lit("test"))])
        project.write("data.csv", whole.with_columns(bucket=pl.col("age") * pl.col("debt") * 7919 % 99_991))
        result = project.run("scan", "data.csv", "--label", "y", "--split-column", "set", "--format", "json")
        found = [one["severity"] for one in result.json["findings"] if one["rule"] == "cross-split-duplicates"]
        assert found in severity


@pytest.mark.parametrize("filler", [0, -999, None])
def test_blank_records_of_a_wide_table_are_no_copies(filler):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(1_000, 20))).with_columns(y=rng.integers(2, size=1_000))
    blank = table[:1].with_columns(pl.exclude("y") * 0 + filler)
    assert judged(pl.concat([table[:800], blank]), pl.concat([table[800:], blank])) == []
    partly = blank.with_columns(column_18=0.123, column_19=4.567)
    assert judged(pl.concat([table[:800], partly]), pl.concat([table[800:], partly])) == [("error", 1)]


def test_rows_with_swapped_values_are_not_equal():
    train = fine(0, 500)
    assert judged(train, train.with_columns(a="b", b="a")) == []
