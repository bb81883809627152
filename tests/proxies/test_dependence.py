import math
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datalint.screens.arrays import holds
from datalint.screens.chance import log_binomial_tail
from datalint.screens.coded import Coded
from datalint.screens.dependence import roughness
from datalint.screens.regions import Table, regions_of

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
    column, classes = Coded.of(series), np.arange(len(values)) % 3
    if not column.levels:
        return
    for counts, region in regions_of(Table.of(column, classes, 3)):
        for index in range(counts.shape[1]):
            inside = holds(series.to_frame(), region(index).test)
            assert counts[:, index].tolist() == np.bincount(classes[inside], minlength=3).tolist(), region(index).words


@given(st.permutations(range(30)), st.lists(st.integers(0, 5), min_size=30, max_size=30))
def test_roughness_adds_up_the_steps_in_rank(driver, follower):
    ranks = [sorted(set(follower)).index(value) for _, value in sorted(zip(driver, follower, strict=True))]
    found = roughness(Coded.of(pl.Series(follower)), Coded.of(pl.Series(driver)))
    assert found.sorted == pytest.approx(sum(abs(a - b) for a, b in pairwise(ranks)))
