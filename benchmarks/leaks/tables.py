"""Honest tables to plant leaks in, and specs that declare every column in time."""

from datetime import datetime
from typing import Any, Literal

import numpy as np
import polars as pl

Kind = Literal["binary", "multiclass", "numeric"]


def _outcomes(rng: np.random.Generator, risk: np.ndarray, kind: Kind) -> np.ndarray:
    latent = risk + rng.logistic(size=len(risk))
    if kind == "numeric":
        return np.round(300 * np.exp(0.25 * latent), 2)
    if kind == "multiclass":
        return np.array(["low", "medium", "high"])[np.digitize(latent, [0.0, 1.8])]
    return (latent > rng.uniform(1.0, 2.2)).astype(np.int64)


def loans(rng: np.random.Generator, kind: Kind = "binary", rows: int = 4_000) -> pl.DataFrame:
    """Independent applications with the label `y`, divided at random by `set`."""
    branch, purpose = rng.integers(48, size=rows), rng.integers(5, size=rows)
    strain, means = rng.normal(size=rows), rng.normal(size=rows)
    risk = 0.8 * strain - 0.5 * means + rng.normal(0, 0.35, 48)[branch] + 0.15 * purpose
    return pl.DataFrame(
        {
            "amount": np.round(np.exp(9 + 0.3 * strain + rng.normal(0, 0.4, rows)), 2),
            "salary": np.round(np.exp(10.6 + 0.35 * means), 2),
            "debt_ratio": np.round(0.35 + 0.08 * strain + rng.normal(0, 0.04, rows), 4),
            "years_employed": rng.poisson(np.exp(1.8 + 0.2 * means)),
            "purpose": np.array(["car", "home", "study", "travel", "other"])[purpose],
            "branch": np.char.add("b", branch.astype(str)),
            "owns_home": rng.random(rows) < 0.45,
            "y": _outcomes(rng, risk, kind),
            "set": np.where(rng.random(rows) < 0.72, "train", "test"),
        }
    )


def loans_spec(**keys: Any) -> dict[str, Any]:
    columns = {"*": {"available_at": "before"}} | keys.pop("columns", {})
    return {"version": 1, "label": {"column": "y"}, "split": {"column": "set"}, "columns": columns} | keys


def machines(rng: np.random.Generator, kind: Kind = "binary", count: int = 400) -> pl.DataFrame:
    """Machines inspected `at` several times through 2024, in time order, with the label `y`."""
    machine = np.repeat(np.arange(count), rng.integers(6, 16, count))
    rows = len(machine)
    wear, stress = rng.normal(size=count)[machine], rng.normal(size=rows)
    minutes = rng.choice(366 * 1_440, rows, replace=False).astype("timedelta64[m]")
    return pl.DataFrame(
        {
            "machine": np.char.add("m", machine.astype(str)),
            "at": (np.datetime64(datetime(2024, 1, 1)) + minutes).astype("datetime64[us]"),
            "model": rng.choice(["A", "B", "C", "D"], count)[machine],
            "vibration": np.round(np.exp(1 + 0.3 * wear + rng.normal(0, 0.3, rows)), 3),
            "temperature": np.round(70 + 6 * stress + rng.normal(0, 3, rows), 2),
            "alarms": rng.poisson(3, rows),
            "y": _outcomes(rng, 0.6 * wear + 0.7 * stress, kind),
        }
    ).sort("at")


def machines_spec(**keys: Any) -> dict[str, Any]:
    timeline = {
        "prediction_point": "at",
        "entities": [{"keys": "machine", "scoring": "known"}],
        "label": {"column": "y", "maturation": "21d"},
        "split": {"sets": {"train": {"until": "2024-09-01"}, "test": {"from": "2024-09-22"}}},
    }
    return loans_spec(**timeline | keys)
