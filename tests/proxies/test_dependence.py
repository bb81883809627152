import math
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datalint.analysis.arrays import holds
from datalint.analysis.columns import Column
from datalint.analysis.significance import log_binomial_tail, log_runs_tail
from datalint.checks.target_proxy.fitting import MOST_PAIRS, best_pairs
from datalint.checks.target_proxy.regions import Table, regions_of
from datalint.checks.target_proxy.smoothness import least_ratios, may_correlate, roughness

NUMBERS = st.sampled_from([None, 0.0, 0.0, -999.0]) | st.integers(-300, 3_000).map(lambda n: n / 4)
TEXTS = st.none() | st.text("aAb ,01", max_size=6)


@given(st.integers(1, 60), st.data(), st.floats(0.01, 0.99))
def test_the_binomial_bound_never_overstates_a_surprise(trials, data, rate):
    hits = data.draw(st.integers(0, trials))
    exact = sum(math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(hits, trials + 1))
    assert math.log(exact) - 1e-9 <= log_binomial_tail(hits, trials, rate) <= math.log(exact * (trials + 1)) + 1e-9


@given(st.lists(NUMBERS, min_size=60, max_size=120) | st.lists(TEXTS, min_size=60, max_size=120))
def test_each_regions_counts_are_those_of_its_own_test(values):
    series = pl.Series("c", values)
    column, classes = Column(series), np.arange(len(values)) % 3
    if not column.cardinality:
        return
    for counts, region, _ in regions_of(Table.of(column, classes, 3)):
        for index in range(counts.shape[1]):
            inside = holds(series.to_frame(), region(index).test)
            assert counts[:, index].tolist() == np.bincount(classes[inside], minlength=3).tolist(), region(index).words


@given(st.permutations(range(30)), st.lists(st.integers(0, 5), min_size=30, max_size=30))
def test_roughness_adds_up_the_steps_in_rank(driver, follower):
    ranks = [sorted(set(follower)).index(value) for _, value in sorted(zip(driver, follower, strict=True))]
    found = roughness(Column(pl.Series(follower)), Column(pl.Series(driver)))
    assert found.sorted == pytest.approx(sum(abs(a - b) for a, b in pairwise(ranks)))


@pytest.mark.parametrize("tile", [2, 3, 256])
def test_the_best_pairs_are_those_that_least_squares_finds(tile, monkeypatch):
    monkeypatch.setattr("datalint.analysis.dependence.TILE", tile)
    rng = np.random.default_rng(tile)
    columns = rng.normal(size=(200, 8))
    target = columns @ rng.normal(size=8)
    columns[:, ::3] = np.where(rng.random((200, 3)) < 0.2, np.nan, columns[:, ::3])

    def share_left(pair):
        rows = ~np.isnan(columns[:, pair]).any(axis=1)
        both, *alone = (
            np.linalg.lstsq(np.column_stack([columns[rows][:, terms], np.ones(rows.sum())]), target[rows])[1][0]
            for terms in (pair, *pair)
        )
        return both / min(alone)

    assert best_pairs(columns, target, 20) == sorted(combinations(range(8), 2), key=share_left)[:MOST_PAIRS]


@given(st.lists(NUMBERS, min_size=2) | st.lists(st.none() | st.integers(2**60, 2**60 + 3), min_size=2))
def test_a_columns_forms_agree_with_its_cells(cells):
    known = [cell for cell in cells if cell is not None]
    levels, column = sorted(set(known)), Column(pl.Series(cells))
    assert [column.value(code) for code in range(column.cardinality)] == levels
    assert column.levels.tolist() == [float(level) for level in levels]
    assert column.counts.tolist() == [known.count(level) for level in levels]
    assert column.codes.tolist() == [len(levels) if cell is None else levels.index(cell) for cell in cells]


def test_a_weight_counts_as_so_many_rows():
    values, weights = np.array([1.0, np.nan, 4.0, 9.0]), np.array([3.0, 5.0, 1.0, 2.0])
    column, repeated = Column(values, weights), np.array([1, 1, 1, 4, 9, 9])
    assert (column.mean, column.deviation) == pytest.approx((repeated.mean(), repeated.std()))
    assert (column.share_below(4), column.share_above(4)) == pytest.approx((3 / 6, 2 / 6))


@pytest.mark.parametrize("kind", [pl.String, pl.Int64])
def test_roughness_of_many_columns_at_once_is_that_of_each(kind):
    rng = np.random.default_rng(0)
    grade = rng.integers(5, size=400)
    label = Column(pl.Series(grade).cast(kind))
    columns = [
        Column((grade * weight + rng.normal(size=400)).round(digits)) for weight in (0, 2, 50) for digits in (0, 3)
    ]
    each = [min(roughness(one, label).ratio, roughness(label, one).ratio) for one in columns]
    assert least_ratios(label, columns).tolist() == each


def test_only_a_complete_and_weak_column_is_ruled_out_of_a_correlation():
    target, noise = np.random.default_rng(0).normal(size=(2, 400))
    columns = [noise, 0.1 * noise - target, np.append(target[:-1], np.nan)]
    assert may_correlate(columns, target, 0.9).tolist() == [False, True, True]


@pytest.mark.parametrize(("ones", "zeros"), [(7, 7), (4, 11)])
def test_the_runs_test_never_overstates_a_surprise_and_is_exact_for_one_change(ones, zeros):
    lines = (np.isin(np.arange(ones + zeros), at) for at in combinations(range(ones + zeros), ones))
    changes = np.array([np.count_nonzero(np.diff(line)) for line in lines])
    assert log_runs_tail(1, ones, zeros) == pytest.approx(math.log((changes == 1).mean()))
    assert all(log_runs_tail(most, ones, zeros) >= math.log((changes <= most).mean()) for most in range(2, 12))
