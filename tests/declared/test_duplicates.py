"""Copies against chance."""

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
def test_twins_that_chance_explains_are_info(rows, width):
    assert [severity for severity, _ in judged(coarse(0, rows, width), coarse(1, rows // 3, width))] == ["info"]


def test_blank_records_do_not_hide_true_copies():
    blank = fine(2, 600).with_columns(pl.exclude("y") * 0)
    train, test = pl.concat([fine(0, 2_000), blank[:400]]), pl.concat([fine(1, 600), blank[400:]])
    assert judged(train, test) == [("info", 200)]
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
    assert judged(kinds[:300], kinds[300:]) == [("info", 100)]
