"""Other leakage tools, each in an environment of its own, run on a panel's two files with default settings."""

import subprocess
import sys
from pathlib import Path

_DEEPCHECKS = """
import pandas as pd
from deepchecks.tabular import Dataset
from deepchecks.tabular.suites import data_integrity, train_test_validation

def dataset(name):
    frame = pd.read_parquet(name)
    categories = [column for column in frame if frame[column].dtype in (object, bool)]
    return Dataset(frame, label="y", datetime_name="t0", cat_features=categories)

train, test = dataset("train.parquet"), dataset("test.parquet")
data_integrity().run(train, with_display=False)
train_test_validation().run(train, test, with_display=False)
"""
PEERS = {
    "leaklens-ml": (
        ["leaklens-ml==0.11.0", "pyarrow"],
        ["leaklens", "train.parquet", "--target", "y", "--test", "test.parquet", "--time", "t0"],
    ),
    "tabaudit": (
        ["tabaudit==0.3.1", "pyarrow"],
        ["tabaudit", "audit", "train.parquet", "-t", "y", "--test", "test.parquet"],
    ),
    "deepchecks": (
        ["deepchecks==0.19.1", "setuptools<81", "scikit-learn==1.7.2", "numpy<2", "pandas<3", "pyarrow<21"],
        ["python", "-c", _DEEPCHECKS],
    ),
}
ENVIRONMENT = {"DISABLE_LATEST_VERSION_CHECK": "True"}
"""Otherwise deepchecks calls home."""


def command_of(peer: str, folder: Path) -> list[str]:
    """The peer's command, installing it under `folder` on first use."""
    packages, (program, *arguments) = PEERS[peer]
    home = folder / peer
    if not (home / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", *packages], check=True)
        (home / "installed").touch()
    return [str(home / "bin" / program), *arguments]
