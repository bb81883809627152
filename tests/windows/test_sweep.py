"""The adapter's operation on inputs whose size a spec's tests do not reach: spans of centuries, and close times."""

import numpy as np
import pytest

from datalint.dataset.windows.sweep import ENTITY, TIME, Ask, Bound, sweep


@pytest.mark.parametrize("entities", [3, 5_000])
def test_microseconds_keep_their_order_across_centuries(entities):
    rng = np.random.default_rng(0)

    def some(count):
        times = rng.choice([-(10**16), 0, 10**16], count) + rng.integers(300, size=count)
        return {ENTITY: rng.choice([0, entities - 1], count), TIME: times}

    rows, events = some(200), some(3_000)
    events["value"] = np.where(rng.random(3_000) < 0.1, np.nan, rng.integers(64, size=3_000) / 64)
    statistics = ("count", "sum", "max", "n_unique", "last_low", "last_high")
    found = sweep(rows, events, {name: Ask(name, "value", Bound(TIME, -20), Bound(TIME)) for name in statistics})
    for row, (entity, time) in enumerate(zip(rows[ENTITY], rows[TIME], strict=True)):
        held = (events[ENTITY] == entity) & (time - 20 <= events[TIME]) & (events[TIME] < time) & (events["value"] >= 0)
        values, times = events["value"][held].tolist(), events[TIME][held]
        last = [value for value, at in zip(values, times, strict=True) if at == times.max()] or [np.nan]
        expected = [len(values), sum(values), max(values, default=np.nan), len(set(values)), min(last), max(last)]
        np.testing.assert_array_equal([found[name][row] for name in statistics], expected)
