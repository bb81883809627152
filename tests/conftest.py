"""Runs datalint as users do: on files in a folder, through the command line."""

import json
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
import yaml
from hypothesis import HealthCheck, settings

from datalint import rulebook
from datalint.cli import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        """Errors and warnings."""
        assert self.status in (0, 1), self.err
        return [finding for finding in self.json["findings"] if finding["severity"] != "info"]

    @property
    def brief(self):
        return [(f["severity"], f["rule"], f["columns"], f["rows"]) for f in self.findings]

    def skips(self, rule):
        return [skip["reason"] for skip in self.json["skipped"] if skip["rule"] == rule]


class Project:
    """A scratch folder, which is also the working directory."""

    def __init__(self, folder, capsys):
        self.folder, self.capsys = folder, capsys

    def write(self, name, content):
        """Text, bytes, a mapping as YAML, or a Polars frame as CSV or Parquet."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            (content.write_csv if path.suffix == ".csv" else content.write_parquet)(path)
        elif isinstance(content, dict):
            path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def run(self, *args):
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *self.capsys.readouterr())

    def check(self, spec=None, table=None, *args):
        """Write `datalint.yaml` and `data.parquet` where given, then check the folder as JSON."""
        if spec is not None:
            self.write("datalint.yaml", spec)
        if table is not None:
            self.write("data.parquet", table)
        return self.run("check", "--format", "json", *args)

    def write_case(self, case: rulebook.Case):
        """Lay out one example of a rule file. `random` has 2,000 rows: n, u1 to u6 (uniform), g1 to g6 (normal)."""
        import numpy as np

        rng, rows = np.random.default_rng(0), 2_000
        columns = {f"u{i}": rng.random(rows) for i in range(1, 7)} | {
            f"g{i}": rng.normal(size=rows) for i in range(1, 7)
        }
        tables = pl.SQLContext(random=pl.DataFrame({"n": np.arange(rows), **columns}))
        for name, query in case.tables.items():
            self.write(name, tables.execute(query, eager=True))
        for name, text in {"datalint.yaml": case.spec, **case.files}.items():
            self.write(name, text)


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATALINT_DEBUG", "1")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return Project(tmp_path, capsys)


@pytest.fixture(scope="session")
def needs():
    """`needs(found, what)` gives `found` back; without it the test is skipped, or fails in a full run."""

    def require(found, what):
        if not found:
            stop = pytest.fail if os.environ.get("DATALINT_FULL_TESTS") else pytest.skip
            stop(f"needs {what}")
        return found

    return require
