"""Large made-up tables with their specs, for timing. Each is written once into a folder of its own."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

START = np.datetime64("2024-01-01", "us")
DAY = 86_400_000_000
CHUNK = 1_000_000
PERIODS = {"train": (0, 270), "test": (300, 390)}
FUNCTIONS = ["count", "sum", "mean", "min", "max", "std", "n_unique", "last", "sum", "mean"]


def _write_spec(folder: Path, spec: dict[str, Any], name: str = "datalint.yaml") -> None:
    (folder / name).write_text(yaml.safe_dump(spec, sort_keys=False))


def _feature(rng: np.random.Generator, index: int, risk: np.ndarray) -> pl.Series:
    """The mix of a usual table: amounts, ratios with nulls, counts, flags, and few or many categories."""
    rows, noisy = len(risk), 0.3 * risk + rng.normal(size=len(risk))
    match index % 10:
        case 0 | 1 | 2:
            return pl.Series(np.exp(4 + 0.5 * noisy).round(2))
        case 3:
            return pl.Series(noisy)
        case 4:
            return pl.Series(np.where(rng.random(rows) < 0.1, np.nan, noisy.round(3)), nan_to_null=True)
        case 5:
            return pl.Series(rng.poisson(np.exp(1 + 0.3 * noisy)))
        case 6:
            return pl.Series(np.where(noisy > 0.8, rng.gamma(2, 30, rows).round(2), 0.0))
        case 7:
            return pl.Series(noisy > 0.3)
    levels = 6 if index % 10 == 8 else 400
    return pl.Series([f"level_{number}" for number in range(levels)]).gather(rng.integers(levels, size=rows))


def _rows(seed: int, rows: int, columns: int, period: tuple[int, int], customers: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=rows)
    t0 = START + rng.integers(period[0] * DAY, period[1] * DAY, rows).astype("timedelta64[us]")
    structure = {"customer": rng.integers(customers, size=rows), "t0": t0, "y": risk + rng.logistic(size=rows) > 1.5}
    features = {f"f{index}": _feature(rng, index, risk) for index in range(columns - len(structure))}
    return pl.DataFrame(structure | features).cast({"y": pl.Int8})


def _chunks(name: str, rows: int, columns: int, leaky: bool) -> Iterator[pl.DataFrame]:
    """One set's rows. The leaky twin has a proxy of the label, and one held-out copy of a training row."""
    size, customers = rows * 3 // 4 if name == "train" else rows // 4, rows // 10
    for start in range(0, size, CHUNK):
        chunk = _rows(start + (name == "test"), min(CHUNK, size - start), columns, PERIODS[name], customers)
        if leaky and name == "test" and not start:
            copy = _rows(0, min(CHUNK, rows * 3 // 4), columns, PERIODS["train"], customers)[0]
            chunk = pl.concat(
                [chunk[1:], copy.with_columns(customer=chunk["customer"][0], t0=chunk["t0"][0]).cast(chunk.schema)]
            )
        yield chunk.with_columns(pl.col("f6") * pl.col("y")) if leaky else chunk


def panel(folder: Path, rows: int, columns: int, *, leaky: bool = False, format: str = "parquet") -> None:
    """Customers scored again and again: train and test files, split in time with a full gap."""
    for name in PERIODS:
        table = pl.concat(_chunks(name, rows, columns, leaky))
        (table.write_csv if format == "csv" else table.write_parquet)(folder / f"{name}.{format}")
    spec = {
        "version": 1,
        "prediction_point": "t0",
        "entities": [{"keys": "customer", "scoring": "known"}],
        "label": {"column": "y", "maturation": "30d", "observed_until": "2025-06-01"},
        "split": {"sets": {name: {"data": f"{name}.{format}"} for name in PERIODS}},
        "columns": {"*": {"available_at": "before"}},
    }
    _write_spec(folder, spec)
    # With customers scored as new, the rule on entities has its full work to do.
    _write_spec(folder, spec | {"entities": [{"keys": "customer", "scoring": "new"}]}, "new.yaml")


def scored(folder: Path, rows: int, columns: int) -> None:
    """A panel in which one column is a model's prediction."""
    panel(folder, rows, columns)
    for name in PERIODS:
        table = pl.read_parquet(folder / f"{name}.parquet")
        score = 1 / (1 + (1.5 - 0.4 * pl.col("f3") - 0.4 * pl.col("f13")).exp())
        table.with_columns(f23=score).rename({"f23": "score"}).write_parquet(folder / f"{name}.parquet")


def exported(folder: Path, rows: int, columns: int, *, leaky: bool = False) -> None:
    """A panel with an earlier export, in another order. In the leaky twin one column has since been overwritten."""
    panel(folder, rows, columns)
    export = pl.read_parquet([folder / f"{name}.parquet" for name in PERIODS]).sample(fraction=1, shuffle=True, seed=0)
    (export.with_columns(pl.col("f3") - pl.col("y")) if leaky else export).write_parquet(folder / "export.parquet")
    spec = yaml.safe_load((folder / "datalint.yaml").read_text())
    snapshot = {"data": "export.parquet", "taken_at": "2025-06-01"}
    _write_spec(folder, spec | {"key": ["customer", "t0"], "snapshots": [snapshot]})


def windows(folder: Path, events: int, leaky: int = 0) -> None:
    """Ten window features on a tenth as many rows as events. One customer holds a fifth of the events.

    Events take a day to arrive, which the last `leaky` features do not wait for.
    """
    rng, rows, customers = np.random.default_rng(0), events // 10, events // 100
    log = pl.DataFrame(
        {
            "customer": np.where(rng.random(events) < 0.2, 0, rng.integers(customers, size=events)),
            "paid_at": START + rng.integers(-30 * DAY, 390 * DAY, events).astype("timedelta64[us]"),
            "amount": rng.gamma(2, 30, events).round(2),
        }
    )
    log.write_parquet(folder / "events.parquet")
    table = pl.concat(
        _rows(i, size, 7, PERIODS[n], customers)
        for i, (n, size) in enumerate(zip(PERIODS, (rows * 3 // 4, rows // 4), strict=True))
    )
    # Polars' own rolling group-by makes the stored values, from the events and the rows on one time line.
    line = pl.concat(
        [log.rename({"paid_at": "t0"}), table.with_row_index("row").select("customer", "t0", "row")], how="diagonal"
    )
    line, amount, columns = line.sort("customer", "t0"), pl.col("amount").drop_nulls(), {}
    busy = pl.col("customer") == 0
    for index, function in enumerate(FUNCTIONS):
        days, name = (7, 30)[index % 2], f"{function}_{index}"
        value = (amount.len() if function == "count" else getattr(amount, function)()).alias(name)
        wait = int(index < len(FUNCTIONS) - leaky)
        span = {"offset": f"-{days}d", "period": f"{days - wait}d"}
        usual = line.filter(~busy).rolling("t0", **span, closed="left", group_by="customer").agg(value)
        crowded = (
            table.filter(busy)
            .select("customer", "t0", start=pl.col("t0") - timedelta(days), end=pl.col("t0") - timedelta(wait))
            .join_where(
                log.filter(busy).drop("customer"),
                pl.col("paid_at") < pl.col("end"),
                pl.col("paid_at") >= pl.col("start"),
            )
        )
        values = pl.concat([usual, crowded.sort("paid_at").group_by("customer", "t0").agg(value)]).unique(
            ["customer", "t0"]
        )
        table = table.join(values, on=["customer", "t0"], how="left")
        aggregate = {"function": function, "of": "amount", "source": "payments", "by": "customer"}
        columns[name] = {"aggregate": aggregate, "window": {"from": f"-{days}d", "to": "-1d"}}
    table.write_parquet(folder / "rows.parquet")
    spec = {
        "version": 1,
        "data": "rows.parquet",
        "prediction_point": "t0",
        "entities": [{"keys": "customer", "scoring": "known"}],
        "label": {"column": "y", "maturation": "30d"},
        "split": {"sets": {"train": {"until": "2024-09-27"}, "test": {"from": "2024-10-27"}}},
        "sources": {"payments": {"data": "events.parquet", "time": "paid_at", "delay": "1d"}},
        "columns": {"*": {"available_at": "before"}} | columns,
    }
    _write_spec(folder, spec)


def claims(folder: Path, rows: int) -> None:
    """Another shape than the panel: one file with a split column, mostly of codes, dates and blanks."""
    rng = np.random.default_rng(0)

    def codes(prefix: str, levels: int) -> pl.Series:
        return f"{prefix}-" + pl.Series((levels * rng.random(rows) ** 3).astype(int)).cast(pl.String)

    def with_blanks(values: pl.Series, share: float) -> pl.Series:
        return values.scatter(np.flatnonzero(rng.random(rows) < share), None)

    filed = (START + np.sort(rng.integers(700, size=rows)) * np.timedelta64(1, "D")).astype("datetime64[D]")
    columns = {"claim": "C" + pl.Series(rng.permutation(rows)).cast(pl.String), "filed": filed}
    columns |= {f"code_{n}": with_blanks(codes(f"K{n}", 3 * 2**n), n / 20) for n in range(12)}
    columns |= {f"date_{n}": with_blanks(pl.Series(filed - rng.integers(1, 900, rows)), n / 5) for n in range(4)}
    columns |= {f"cost_{n}": with_blanks(pl.Series(rng.lognormal(5, 1, rows).round(2)), n / 8) for n in range(6)}
    columns |= {"y": rng.random(rows) < 0.04, "set": np.where(filed < np.datetime64("2025-07-01"), "train", "test")}
    _one_file(folder, pl.DataFrame(columns), key="claim", prediction_point="filed")


def _one_file(folder: Path, table: pl.DataFrame, **roles: Any) -> None:
    table.write_parquet(folder / "table.parquet")
    shared = {"data": "table.parquet", "split": {"column": "set"}, "columns": {"*": {"available_at": "before"}}}
    _write_spec(folder, {"version": 1, "label": "y", **roles, **shared})


def _at_random(rng: np.random.Generator, rows: int) -> dict[str, np.ndarray]:
    return {"y": rng.random(rows) < 0.25, "set": np.where(rng.random(rows) < 0.8, "train", "test")}


def census(folder: Path, rows: int) -> None:
    """A few coarse columns, in which many rows are equal by chance."""
    rng, sizes = np.random.default_rng(0), (2, 5, 6, 7, 9, 14, 16, 40)
    answers = {f"q{size}": "v " + pl.Series((size * rng.random(rows) ** 2).astype(int)).cast(str) for size in sizes}
    numbers = {"age": rng.integers(17, 90, rows), "hours": rng.poisson(40, rows)}
    _one_file(folder, pl.DataFrame(answers | numbers | _at_random(rng, rows)))


def sales(folder: Path, stores: int, days: int) -> None:
    """A forecasting table: each store's daily count, from its lags and trailing means."""
    rng, sold = np.random.default_rng(0), pl.col("y")
    dates = START.astype("datetime64[D]") + np.tile(np.arange(days), stores)
    table = pl.DataFrame({"store": np.repeat(np.arange(stores), days), "day": dates}).with_columns(
        y=rng.poisson(np.repeat(rng.gamma(3, 9, stores), days)),
        price=rng.gamma(9, 1, len(dates)).round(2),
        weekday=pl.col("day").dt.weekday(),
        set=pl.Series(np.where(dates < dates[days * 4 // 5], "train", "test")),
    )
    lags = {f"lag_{k}": sold.shift(k).over("store") for k in (1, 7, 14)}
    means = {f"mean_{k}": sold.shift().rolling_mean(k).over("store") for k in (7, 28)}
    roles = {"prediction_point": "day", "entities": [{"keys": "store", "scoring": "known"}]}
    _one_file(folder, table.with_columns(**lags, **means), **roles)


def documents(folder: Path, rows: int, words: int) -> None:
    """One column of long texts."""
    rng, letters = np.random.default_rng(0), list("abcdefghijklmnopqrstuvwxyz")
    vocabulary = pl.Series(["".join(rng.choice(letters, size)) for size in rng.integers(2, 10, 30_000)])
    drawn = vocabulary.gather((len(vocabulary) * rng.random(rows * words) ** 4).astype(int))
    _one_file(folder, pl.DataFrame({"text": drawn.reshape((rows, words)).arr.join(" ")} | _at_random(rng, rows)))


def orders(folder: Path, events: int) -> None:
    """The source of a pandas pipeline."""
    from benchmarks import replay

    replay.order_log(events).to_parquet(folder / "orders.parquet")
    _write_spec(folder, replay.ORDERS | {"sources": {"orders": {"data": "orders.parquet", "time": "at"}}})


def scripts(folder: Path, count: int) -> None:
    """Scripts of 200 lines, which look at and prepare each column, and scale before they split."""
    column = (
        "sns.histplot(df['c{0}'], bins=30)\nplt.title('Column {0}')\nprint(df['c{0}'].describe(), df.shape)\n"
        "df['log_{0}'] = np.log1p(df['c{0}'].fillna(0))\n"
    )
    text = (
        "import numpy as np, pandas as pd, seaborn as sns, matplotlib.pyplot as plt\ndf = pd.read_csv('table.csv')\n"
        + "".join(map(column.format, range(49)))
        + "X, X_test, y, y_test = train_test_split(scale(df.drop(columns='y')), df['y'])\n"
        + "print(SVC().fit(X, y).score(X_test, y_test))\n"
    )
    for number in range(count):
        (folder / f"{number}.py").write_text(text)


def specs(folder: Path, count: int, columns: int) -> None:
    """Specs without data, whose columns are dated in the usual ways."""
    ways = [
        {"available_at": "-1d", "owner": "billing"},
        {"available_at": "before"},
        {"derived_from": ["column_0", "column_1"]},
        {
            "aggregate": {"function": "sum", "of": "amount", "source": "payments", "by": "customer"},
            "window": {"from": "-7d", "to": "-2h"},
        },
        {"available_at": {"column": "updated_at"}, "owner": "risk"},
    ]
    for number in range(count):
        spec = {
            "version": 1,
            "name": f"model_{number}",
            "prediction_point": "t0",
            "entities": [{"keys": "customer", "scoring": "known"}],
            "label": {"column": "y", "maturation": "30d"},
            "split": {"sets": {"train": {"until": "2026-04-01"}, "test": {"from": "2026-05-01"}}},
            "sources": {"payments": {"time": "paid_at", "delay": "2h"}},
            "columns": {f"column_{index}": yaml.safe_load(yaml.safe_dump(ways[index % 5])) for index in range(columns)},
        }
        _write_spec(folder, spec, f"{number}.datalint.yaml")
