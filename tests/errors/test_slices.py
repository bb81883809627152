from datetime import date

import numpy as np
import polars as pl
import pytest
from errors.tables import SPEC, TIMED, countries, honest, noise, regression, report, run, sigmoid
from sklearn.metrics import roc_auc_score

pytestmark = pytest.mark.usefixtures("without_heuristics")


def significant(found):
    return [(one["column"], one["value"]) for one in found["slices"] if one["significant"]]


def test_a_large_weak_country_is_first_and_a_tiny_one_is_noise(project):
    table = countries()
    found = report(project, table)
    first, tiny = found["slices"][0], next(one for one in found["slices"] if one["value"] == "IS")
    assert significant(found) == [("country", "BR")]
    assert (first["rows"], first["label_rate"], round(first["score"], 2)) == (1900, 0.4, 0.58)
    assert round(found["slicing"]["overall"], 2) == 0.84
    assert (first["low"], first["high"]) == pytest.approx((0.555, 0.605), abs=0.008)
    traits = [(one["column"], one["kind"], round(one["share"], 2), round(one["others"], 2)) for one in first["traits"]]
    assert traits == [("device_id", "null", 0.74, 0.03)]
    assert (tiny["rows"], round(tiny["score"], 2), tiny["significant"]) == (41, 0.55, False)
    weights = [one["gap"] * one["rows"] for one in found["slices"][1:]]
    assert weights == sorted(weights, reverse=True)
    for one in (one for one in found["slices"] if one["kind"] == "level"):
        rows = table.filter(pl.col(one["column"]) == one["value"])
        assert (one["rows"], one["score"]) == (rows.height, pytest.approx(roc_auc_score(rows["y"], rows["p"])))


def test_the_summary_runs_in_debugging_order(project):
    text = run(project, countries(), "--predictions", "p").out
    titles = [block.split()[0] for block in text.split("\n\n")]
    assert titles == ["Errors", "Baselines", "Leaks", "Cohorts", "Slices", "Worst", "Next:"]
    assert "`device_id` null on 74% against 3%" in text and "not significant: `country` = IS: 0.549" in text
    assert text.endswith("Next: find out why `device_id` is so often null on the rows with `country` = BR.\n")


def test_a_tiny_slice_is_listed_among_many(project):
    rng, table = np.random.default_rng(0), countries()
    found = report(project, table.with_columns(shop=rng.integers(200, size=table.height).astype(str)))
    assert found["slicing"]["tried"] > len(found["slices"])
    assert [one["significant"] for one in found["slices"] if one["value"] in ("BR", "IS")] == [True, False]


@pytest.mark.parametrize(
    ("broken", "column", "kind"),
    [
        (pl.col("day").dt.month() == 5, "day", "period"),
        (pl.col("n0") > 0.9, "n0", "bucket"),
        (pl.col("n1").is_null(), "n1", "null"),
        (pl.col("code") == 7, "code", "level"),
    ],
)
def test_slices_are_periods_buckets_nulls_and_codes(project, broken, column, kind):
    table = honest(rows=8000).with_columns(n1=pl.when(pl.row_index() % 7 > 0).then("n1"), code=pl.row_index() % 25)
    table = table.with_columns(p=pl.when(broken).then(pl.col("p").shuffle(0)).otherwise("p"))
    found = report(project, table, spec=TIMED)
    assert [(one["column"], one["kind"]) for one in found["slices"] if one["significant"]] == [(column, kind)]


def test_a_slice_that_the_model_knows_it_cannot_rank_is_still_weak(project):
    rng, table = np.random.default_rng(1), honest(rows=8000)
    table = table.with_columns(p=pl.when(k0="a").then(0.35 + pl.col("n0") / 50).otherwise("p"))
    table = table.with_columns(y=rng.random(8000) < table["p"].to_numpy())
    assert significant(report(project, table)) == [("k0", "a")]


def test_numbers_and_many_classes_have_slices_too(project):
    numbers = regression(lambda x, p, time, e: e).with_columns(
        y=pl.when(k1="c").then(2 * pl.col("y") - pl.col("p")).otherwise("y")
    )
    found = report(project, numbers)
    assert (found["slicing"]["metric"], significant(found)) == ("mae", [("k1", "c")])
    classes = numbers.with_columns(y="k0", p=pl.when(pl.col("k1") == "c").then("k2").otherwise("k0")).drop("k0")
    found = report(project, classes)
    assert (found["slicing"]["metric"], significant(found)) == ("accuracy", [("k1", "c")])


@pytest.mark.parametrize("seed", range(12))
def test_a_true_model_has_no_weak_slice(project, seed):
    """Not even the buckets of the feature that it rests on, within which there is little left to rank."""
    table = honest(seed, rows=(500, 4000, 20_000)[seed % 3], columns=8, strength=(0.3, 1, 2, 4)[seed % 4])
    found = report(project, table, spec=TIMED)
    assert found["slicing"]["tried"] > 80 and significant(found) == []
    assert found["worst_share"]["shifts"] == []


def test_the_rows_of_one_entity_count_as_one(project):
    rng = np.random.default_rng(0)
    people = pl.DataFrame({"id": range(400), "p": sigmoid(rng.normal(size=400))} | noise(rng, 400, 6))
    visits = pl.concat([people.with_columns(y=rng.random(400) < people["p"].to_numpy())] * 25)
    assert significant(report(project, visits.drop("id")))
    assert not significant(report(project, visits, spec=SPEC | {"entities": [{"keys": "id"}]}))


def test_a_small_slice_stands_out_among_skewed_errors(project):
    table = regression(lambda x, p, time, e: e * np.exp(np.roll(e, 1) / 2)).with_columns(rare=pl.row_index() % 30 == 0)
    table = table.with_columns(y=pl.when("rare").then(4 * pl.col("y") - 3 * pl.col("p")).otherwise("y"))
    assert significant(report(project, table)) == [("rare", True)]


def test_a_date_far_away_does_not_blur_the_periods(project):
    table = honest().with_columns(day=pl.when(pl.row_index() == 5).then(date(9999, 12, 31)).otherwise("day"))
    periods = {one["value"] for one in report(project, table, spec=TIMED)["slices"] if one["column"] == "day"}
    assert periods == {f"2026-{month:02}" for month in range(1, 13)}


def customers(rows):
    """Ten customers in two regions. The model is wrong about the fourth, whose name is respelled halfway."""
    table = honest(rows=rows).with_columns(id=pl.row_index() % 10 + 700, late=pl.row_index() >= rows // 2)
    name = pl.format("Acme{}", "id") + pl.when("late", id=703).then(pl.lit(" Ltd")).otherwise(pl.lit(""))
    return table.with_columns(
        name=name,
        account=pl.col("id") * 1_000_003,
        region=pl.format("r{}", pl.col("id") % 2),
        p=pl.when(id=703).then(1 - pl.col("p")).otherwise("p"),
    )


@pytest.mark.parametrize("keys", ["id", ["id", "k0"]])
@pytest.mark.parametrize("rows", [4_000, 30_000])
def test_a_level_that_names_one_entity_is_scored_and_withheld(project, keys, rows):
    table = customers(rows).with_columns(id=pl.when(pl.row_index() % 97 > 0).then("id"))
    spec = SPEC | {"entities": [{"keys": keys}]}
    files = ("--format", "json=report.json", "--format", "html=report.html")
    text = run(project, table, "--predictions", "p", *files, spec=spec).out
    shown = text + (project.folder / "report.json").read_text() + (project.folder / "report.html").read_text()
    assert "Acme" not in shown and str(703 * 1_000_003) not in shown
    assert "`name` = (withheld)" in text and "might identify someone" in " ".join(text.split())
    assert "r1" in [one["value"] for one in report(project, table, spec=spec)["slices"]]
    assert ("name", "Acme703") in significant(report(project, table, "--show-values", spec=spec))


@pytest.mark.parametrize("entity", [pl.lit(1), pl.row_index() % 2, pl.row_index() % 5, pl.row_index()])
def test_levels_that_all_entities_have_are_named(project, entity):
    table = honest().with_columns(id=entity, ward=pl.col("k0") + (pl.col("k1") < "d").cast(pl.String))
    found = report(project, table.drop("k0"), spec=SPEC | {"entities": [{"keys": "id"}]})
    assert {"atrue", "ffalse"} < {one["value"] for one in found["slices"]} and found["setup"]["notes"] == []
