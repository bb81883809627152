"""The `shop` project, built once by dbt itself, and a browser."""

import json
import os
import shutil
import subprocess
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from review.browser import chromium, visit  # noqa: F401


def write_seeds(folder):
    rng, rows, start = np.random.default_rng(0), 240, date(2026, 1, 1)
    folder.mkdir()
    snapshots = {
        "snapshot_id": np.arange(rows),
        "customer": np.arange(rows) % 40,
        "taken_at": [start + timedelta(days=30 * (row // 40)) for row in range(rows)],
        "region": rng.choice(["north", "south", "east"], rows),
        "amount": rng.normal(50, 9, rows),
        "refund": rng.random(rows),
        "part": ["train"] * 160 + ["test"] * 80,
        "cancelled": rng.random(rows) < 0.3,
    }
    payments = {
        "payer": rng.integers(0, 40, 900),
        "paid_at": [start + timedelta(days=int(day)) for day in rng.integers(0, 170, 900)],
        "paid": rng.random(900),
    }
    pl.DataFrame(snapshots).write_csv(folder / "snapshots.csv")
    pl.DataFrame(payments).write_csv(folder / "raw_payments.csv")


@pytest.fixture(scope="session")
def built_shop(tmp_path_factory, needs):
    dbt = needs(shutil.which("dbt"), "dbt, with dbt-duckdb, on the PATH")
    folder = shutil.copytree(Path(__file__).parent / "shop", tmp_path_factory.mktemp("dbt") / "shop")
    write_seeds(folder / "seeds")
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
    for command in (["build"], ["docs", "generate"]):
        done = subprocess.run([dbt, *command], cwd=folder, env=os.environ | quiet, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder


class Shop:
    """A copy of what dbt wrote, in the test's own folder."""

    def __init__(self, project, built):
        self.project = project
        for name in ("target/manifest.json", "target/catalog.json", "features.parquet"):
            project.write(f"shop/{name}", (built / name).read_bytes())
        self.manifest = json.loads(Path("shop/target/manifest.json").read_bytes())
        self.manifest["macros"] = {}
        self.features = self.manifest["nodes"]["model.shop.features"]

    def recompile(self, sql):
        """Give `features` other SQL, which the catalog has not seen."""
        self.features |= {"compiled_code": sql, "columns": {}}
        if (path := Path("shop/target/catalog.json")).exists():
            catalog = json.loads(path.read_bytes())
            catalog["nodes"].pop("model.shop.features", None)
            path.write_text(json.dumps(catalog))

    def declare(self, **keys):
        """Replace the meta.datalint of `features`."""
        self.features["meta"]["datalint"] = self.features["config"]["meta"]["datalint"] = keys

    def init(self, *options, model="features"):
        self.project.write("shop/target/manifest.json", json.dumps(self.manifest))
        return self.project.run("init", *options, "--from-dbt", "shop/target/manifest.json", "--model", model)

    def check(self, *options):
        drafted = self.init(*options)
        assert (drafted.status, "cannot read" in drafted.err) == (0, False), drafted.err
        return self.project.check(drafted.out.encode())


@pytest.fixture
def shop(project, built_shop):
    return Shop(project, built_shop)
