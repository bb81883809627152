"""Relatives across the split, answers inside cells and truncated outcomes: what survives, and what stays quiet."""

import numpy as np
import polars as pl
import pytest

import datalint
from benchmarks.leaks import related_rows, variants
from benchmarks.leaks.related_rows import sentences
from benchmarks.leaks.tables import loans, loans_spec

VARIANTS = [variant for variant in variants() if variant.make.__module__ == related_rows.__name__]
ROWS = 3_000


def after_an_ordinary_life(rng, table):
    """Rows dropped, training rows repeated, cells blanked, harmless columns added, and everything shuffled."""
    table = table.filter(rng.random(len(table)) < 0.9)
    train = table.filter(set="train") if "set" in table else table
    table = pl.concat([table, train.sample(fraction=0.3, seed=0)])
    table = table.with_columns(
        pl.when(pl.Series(rng.random(len(table)) > 0.02)).then(name).alias(name)
        for name in table.columns
        if name not in ("y", "set", "opened", "closed")
    )
    table = table.with_columns(ticket=10**9 + rng.choice(10**9, len(table), replace=False), site=pl.lit("north"))
    return table[rng.permutation(len(table))].select(rng.permutation(table.columns).tolist())


@pytest.mark.parametrize("leaky", [True, False])
@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_the_verdict_survives_an_ordinary_life(project, variant, leaky):
    rng = np.random.default_rng(1)
    planted = variant.make(rng, leaky)
    result = project.check({"data": "data.parquet", **planted.spec}, after_an_ordinary_life(rng, planted.table))
    assert [finding["rule"] for finding in result.findings] == list(variant.rules) * leaky


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_no_cell_is_shown(project, variant):
    planted = variant.make(np.random.default_rng(1), True)
    said = project.check({"data": "data.parquet", **planted.spec}, planted.table).out
    texts = planted.table.select(pl.col(pl.String).exclude("set", "purpose"))
    assert not [cell for column in texts for cell in column.unique() if len(cell) > 3 and cell in said]


def slots(rng, levels):
    return [np.char.add(f"{kind}x", rng.integers(levels, size=ROWS).astype(str)) for kind in "abcd"]


HONEST = {
    "a form letter": lambda rng, table: [
        f"Dear {a}, thank you for your order of {b}. It leaves {c} today, and reaches {d} soon."
        for a, b, c, d in zip(*slots(rng, 15), strict=True)
    ],
    "stock sentences": lambda rng, table: [
        ". ".join(row) for row in rng.choice(sentences(rng, 150, 9), (ROWS, 3)).tolist()
    ],
    "a product's description": lambda rng, table: rng.choice(sentences(rng, 900, 25), ROWS),
    "a branch and a counter": lambda rng, table: [f"{b}-2024-{row:06}" for row, b in enumerate(table["branch"])],
    "serial numbers in the order of the label": lambda rng, table: [
        f"LN-{rank // 10:04}-{rank % 10}" for rank in table["y"].rank("ordinal")
    ],
    "ratings": lambda rng, table: rng.integers(1, 6, (ROWS, 12)).tolist(),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_cells_draw_nothing(project, kind):
    rng = np.random.default_rng(0)
    table = loans(rng, rows=ROWS)
    table = table.with_columns(cell=pl.Series(HONEST[kind](rng, table)))
    spec = loans_spec(data="data.parquet", rules={"identifier-leak": "off", "target-proxy": "off"})
    assert project.check(spec, table).brief == []


def test_the_fix_holds_every_overlapping_pair(project):
    planted = related_rows.excerpts_of_training_texts(np.random.default_rng(0), True)
    project.write("data.parquet", planted.table)
    (finding,) = datalint.check(project.write("datalint.yaml", {"data": "data.parquet", **planted.spec})).warnings
    assert finding.fix.pairs.tolist() == [[row, len(planted.table) - 1 - row] for row in range(40)]


def test_overlapping_texts_with_blank_keys_are_not_of_one_known_entity(project):
    planted = related_rows.excerpts_of_training_texts(np.random.default_rng(0), True)
    row = pl.int_range(pl.len())
    table = planted.table.with_columns(author=pl.when(row.is_between(40, pl.len() - 41)).then(row % 50))
    spec = {"data": "data.parquet", "entities": [{"keys": "author", "scoring": "known"}], **planted.spec}
    assert project.check(spec, table).brief == [("warning", "near-duplicates", [], 40)]


def test_jittered_copies_with_suffixed_ids_are_one_finding(project):
    rng = np.random.default_rng(0)
    table = loans(rng, rows=1_000).with_columns(id=pl.format("loan{}_1", pl.int_range(pl.len())))
    copies = table.filter(set="train").head(200)
    copies = copies.with_columns(pl.col("id").str.replace("_1", "_2"), pl.col(pl.Float64) * 1.001, set=pl.lit("test"))
    result = project.check(loans_spec(data="data.parquet"), pl.concat([table, copies]))
    assert result.brief == [("warning", "entity-overlap", ["id"], 200)]


def test_relatives_of_a_known_entity_are_fine(project):
    planted = related_rows.slices_of_one_scan(np.random.default_rng(0), True)
    table = planted.table.with_columns(scan=pl.col("file").str.extract(r"(\d+)"))
    spec = {"data": "data.parquet", "entities": [{"keys": "scan", "scoring": "known"}], **planted.spec}
    assert project.check(spec, table).brief == []


DAYS = np.sort(np.random.default_rng(0).integers(900, size=5_000))
DRAWS = np.random.default_rng(1).random(5_000)
LIVES = np.random.default_rng(2).integers(50, 150, 40)
AGES, LIFE = np.concatenate(list(map(np.arange, LIVES))), np.repeat(LIVES, LIVES)
FADING = np.random.default_rng(3).exponential(200, 5_000).astype(int)
HONEST_ENDS = {
    "units that run until they fail": (AGES, LIFE - AGES),
    "units that wear out": (AGES, 1 - (AGES / LIFE) ** 2),
    "a drift while rows dwindle": (FADING, 0.6 * np.exp(-FADING / 300) > DRAWS),
    "a class that gives way to another": (DAYS, np.where(DAYS < 800, 0.5, 0.0) > DRAWS),
    "a season": (DAYS, 0.5 * np.cos(DAYS * np.pi / 180) > DRAWS),
    "a trend": (DAYS, DAYS + 200 * DRAWS),
    "fewer rows of every class": (DAYS + np.maximum(DAYS - 850, 0) * 3, DRAWS < 0.3),
}


@pytest.mark.parametrize("name", HONEST_ENDS)
def test_a_table_that_only_changes_towards_its_end_was_not_truncated(project, name):
    table = pl.DataFrame(dict(zip(("day", "y"), HONEST_ENDS[name], strict=True))).with_row_index()
    spec = {"version": 1, "data": "data.parquet", "label": "y", "prediction_point": {"column": "day", "unit": "1d"}}
    assert project.check(spec, table, "--select", "selection-on-outcome").brief == []


@pytest.mark.parametrize(
    ("missing", "is_truncated"),
    [(DAYS > 550, True), ((DAYS > 550) & (DAYS < 650), False), (DAYS % 360 > 100, False)],
    ids=["for good", "until the split", "every year"],
)
def test_a_class_may_stop_before_the_held_out_period(project, missing, is_truncated):
    table = pl.DataFrame({"day": DAYS, "y": DRAWS < 0.4, "set": np.where(DAYS < 650, "train", "test")})
    spec = loans_spec(data="data.parquet", prediction_point={"column": "day", "unit": "1d"})
    kept = table.filter(~(pl.col("y") & missing))
    assert len(project.check(spec, kept, "--select", "selection-on-outcome").brief) == is_truncated


@pytest.mark.parametrize("seed", range(3))
def test_numbered_columns_whose_scales_repeat_are_no_windows(seed):
    rng = np.random.default_rng(seed)
    cells = np.tile([60, 60, 60, 1, 1, 2, 0.1], 3) * rng.lognormal(0, 0.5, (100_000, 21))
    table = pl.DataFrame(cells).with_columns(y=rng.normal(size=len(cells)))
    assert not datalint.scan(table[:75_000], table[75_000:], label="y", select=["near-duplicates"]).warnings


@pytest.mark.parametrize("dtype", [pl.Int32, pl.Float64, pl.Decimal(38, 0)])
def test_swapped_pairs_of_numbers_in_a_table_beyond_the_sample(project, dtype):
    rng = np.random.default_rng(0)
    (one, other), won = rng.integers(3_000, size=(2, 20_000)), rng.random(20_000) < 0.5
    games = pl.DataFrame({"player": np.r_[one, other], "opponent": np.r_[other, one], "y": np.r_[won, ~won]})
    games = games.with_columns(pl.col("opponent").cast(dtype), form=rng.normal(size=40_000))
    by_row, by_game = rng.random(40_000) < 0.75, np.tile(rng.random(20_000) < 0.75, 2)
    for trains, columns in ((by_row, [["opponent", "player"]]), (by_game, [])):
        table = games.with_columns(set=pl.Series(np.where(trains, "train", "test")))
        findings = project.check(loans_spec(data="data.parquet"), table, "--select", "entity-overlap").findings
        assert [finding["columns"] for finding in findings] == columns
