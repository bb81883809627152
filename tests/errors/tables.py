"""Tables with predictions whose faults are known."""

from datetime import date, timedelta
from statistics import NormalDist

import numpy as np
import polars as pl

SPEC = {"version": 1, "data": "data.parquet", "label": {"column": "y"}}
TIMED = SPEC | {"prediction_point": "day"}


def run(project, table, *args, spec=SPEC):
    project.write("datalint.yaml", spec)
    project.write(spec["data"], table)
    return project.run("errors", "datalint.yaml", *args)


def report(project, table, *args, spec=SPEC, predictions="p"):
    given = ("--predictions", predictions) if predictions else ()
    result = run(project, table, *given, "--format", "json", *args, spec=spec)
    assert result.status == 0, result.err
    return result.json


def sigmoid(margins):
    return 1 / (1 + np.exp(-margins))


def days(rows, span=360):
    return [date(2026, 1, 1) + timedelta(row * span // rows) for row in range(rows)]


def noise(rng, rows, columns=3):
    """Numbers and levels that tell nothing."""
    numbers = {f"n{i}": rng.normal(size=rows) for i in range(columns)}
    return numbers | {f"k{i}": rng.choice(list("abcdef"), rows) for i in range(columns)}


def fraud():
    """The matrix 9380, 120, 180, 320. Gift cards are 80% of the missed frauds, and 10% of all other rows."""
    rng = np.random.default_rng(0)
    cells = np.repeat(range(4), [9380, 120, 180, 320])
    missed, flagged = cells == 2, cells % 2 == 1
    gift = np.where(missed, np.arange(10_000) % 5 > 0, np.arange(10_000) % 10 == 0)
    columns = {
        "y": cells // 2,
        "p": np.where(flagged, rng.uniform(0.5, 1, 10_000), rng.uniform(0, 0.49, 10_000)),
        "product": np.where(gift, "gift card", rng.choice(["book", "toy"], 10_000)),
    }
    return pl.DataFrame(columns | noise(rng, 10_000)).sample(fraction=1, shuffle=True, seed=0)


def countries(seed=0):
    """AUC 0.84 overall; 0.58 on the 1,900 rows of BR, whose `device_id` is null on 74% against 3%; 0.55 on IS's 41."""
    rng, normal = np.random.default_rng(seed), NormalDist()
    parts = []
    for name, rows, auc in [
        ("BR", 1900, 0.58),
        ("IS", 41, 0.55),
        *((n, 4500, 0.864) for n in ("US", "DE", "FR", "JP")),
    ]:
        y = np.arange(rows) < 0.4 * rows
        spread = [normal.inv_cdf((i + 0.5) / size) for size in (y.sum(), (~y).sum()) for i in range(size)]
        lacking = rng.permutation(rows) < round(rows * (0.74 if name == "BR" else 0.03))
        devices = [None if lacks else f"d{rng.integers(9000)}" for lacks in lacking]
        margins = spread + (y - 0.5) * 2**0.5 * normal.inv_cdf(auc)
        columns = {"y": y.astype(int), "p": sigmoid(margins), "country": name, "device_id": devices}
        parts.append(pl.DataFrame(columns | noise(rng, rows)))
    return pl.concat(parts).sample(fraction=1, shuffle=True, seed=seed)


def regression(fault, seed=0, rows=3000, columns=3):
    """`p` misses only `fault(x, p, time, e)`, where time runs from 0 to 1 and `e` is normal noise."""
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(0, 10, rows), rng.normal(size=rows)
    p = 10 + 2 * x + 3 * z
    y = p + fault(x, p, np.arange(rows) / rows, rng.normal(size=rows))
    return pl.DataFrame({"y": y, "p": p, "x": x, "z": z, "day": days(rows)} | noise(rng, rows, columns))


def honest(seed=0, rows=4000, columns=3, strength=2.0):
    """`p` is the true chance, most of which comes from `x`."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    p = sigmoid(strength * x + 0.4 * z - 1)
    made = {"y": (rng.random(rows) < p).astype(int), "p": p, "x": x, "z": z, "day": days(rows)}
    return pl.DataFrame(made | noise(rng, rows, columns))
