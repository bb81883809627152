"""A small table with four planted leaks, whose findings change if any of its columns is misread."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

RULES = (
    "post-outcome-feature,entity-overlap,insufficient-gap,cross-split-duplicates,unknown-availability,missing-column"
)
FINDINGS = [
    ("error", "cross-split-duplicates", [], 4),
    ("error", "entity-overlap", ["customer"], 10),
    ("error", "insufficient-gap", [], 4),
    ("error", "post-outcome-feature", ["amount"], 11),
]


def table():
    rng, rows = np.random.default_rng(0), 150
    scored = [datetime(2024, 1, 1, 9, 30) + timedelta(days=2 * n) for n in range(rows)]
    # Rows 100 to 103 are held out, and copy the features of rows 1 to 4.
    like = [n - 99 if 100 <= n < 104 else n for n in range(rows)]
    return pl.DataFrame(
        {
            # Read as numbers, the last 40 would be customers of the training set too.
            "customer": [f"{n % 100:04}" if n < 110 else str(n % 100) for n in range(rows)],
            "scored_at": scored,
            "updated_on": [time.date() + timedelta(days=-3 if n % 10 else 2) for n, time in enumerate(scored)],
            "amount": [None if n % 40 == 0 else round(1000 + 9000 * rng.random(), 2) for n in range(rows)],
            "visits": rng.integers(0, 90_000, rows),
            "city": rng.choice(["Köln", "Paris, TX", "São Paulo"], rows),
            "active": rng.random(rows) < 0.5,
            "set": ["train"] * 100 + ["test"] * 50,
            "late": rng.integers(0, 2, rows),
        }
    ).with_columns(pl.col("amount", "visits", "city", "active").gather(like))


def spec(data=None, **more):
    return {
        "version": 1,
        **({} if data is None else {"data": data}),
        "prediction_point": "scored_at",
        "entities": [{"keys": "customer", "scoring": "new"}],
        "label": {"column": "late", "maturation": "10d"},
        "split": {"column": "set"},
        "columns": {"*": {"available_at": "before"}, "amount": {"available_at": {"column": "updated_on"}}},
        **more,
    }


def check(project, data=None, *args, **more):
    return project.check(spec(data, **more), None, "--select", RULES, *args)


def check_sets(project, train, test):
    return check(project, split={"sets": {"train": {"data": train}, "test": {"data": test}}})


def halves():
    rows = table().drop("set")
    return rows[:100], rows[100:]


def found(result):
    return sorted(result.brief)


def refusal(result):
    assert result.status == 2, result.out
    assert "Traceback" not in result.err
    return result.err
