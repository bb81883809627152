"""Small tables whose scores are known."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

LATE = {"refund": {"available_at": "+4d"}}


def spec(**keys):
    """A key that is None is left out."""
    columns = {"*": {"available_at": "before"}} | keys.pop("columns", {})
    whole = {"version": 1, "label": {"column": "y"}, "split": {"column": "set"}, "columns": columns} | keys
    return {key: value for key, value in whole.items() if value is not None}


def split(rng, table):
    return table.with_columns(set=pl.Series(np.where(rng.random(table.height) < 0.75, "train", "test")))


def churn(rows=1_200, seed=0):
    """The classes lie 1.14 deviations apart in `usage` and `tenure` together, so the best ROC AUC is 0.79."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    usage, tenure, noise = rng.normal(size=(3, rows))
    return split(rng, pl.DataFrame({"usage": usage + 0.81 * y, "tenure": tenure - 0.81 * y, "noise": noise, "y": y}))


def with_refund(table):
    """This brings the best ROC AUC to 0.98."""
    return table.with_columns(refund=pl.col("y") * 2.7 + pl.Series(np.random.default_rng(9).normal(size=table.height)))


def patients(count=150, visits=10, seed=0):
    """The features tell who a patient is, and nothing else about the label."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(count), visits))
    height, weight = rng.normal(size=(2, count))[:, who] + rng.normal(0, 1e-4, (2, len(who)))
    return split(
        rng, pl.DataFrame({"patient": who, "height": height, "weight": weight, "y": rng.integers(2, size=count)[who]})
    )


def with_days(table, days):
    return table.with_columns(at=pl.Series([datetime(2025, 1, 1) + timedelta(days=int(day)) for day in days]))


def rules_of(report):
    return sorted(found.rule for found in report.findings if found.severity != "info")


def model_rules_of(report):
    return [found.rule for found in report.warnings + report.errors if found.evidence == "model"]


def price_of(report, rule):
    (price,) = (price for price in report.prices if price.rule == rule)
    return price
