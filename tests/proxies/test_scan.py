import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from benchmarks.leaks.tables import loans


@pytest.fixture
def files(project):
    table = loans(np.random.default_rng(0), rows=1_000)
    table = table.with_columns(reason=pl.when((pl.col("y") == 1) & pl.col("owns_home")).then("purpose"))
    project.write("all.csv", table)
    for name in ("train", "test"):
        project.write(f"{name}.csv", table.filter(set=name).drop("set"))
    return table


@pytest.mark.parametrize("split", [["train.csv", "test.csv"], ["all.csv", "--split-column", "set"], ["train.csv"]])
def test_it_runs_the_data_rules_and_says_nothing_of_declarations(project, files, split):
    result = project.run("scan", *split, "--label", "y", "--format", "json")
    assert [found[:3] for found in result.brief] == [("warning", "target-proxy", ["reason"])]
    assert (result.findings[0]["spec"], result.findings[0]["line"]) == (split[0], None)
    assert "unknown-availability" not in result.out
    assert bool(result.skips("cross-split-duplicates")) == (split == ["train.csv"])


def test_the_exit_status_follows_fail_on(project, files):
    assert project.run("scan", "train.csv", "--label", "y").status == 0
    assert project.run("scan", "train.csv", "--label", "y", "--fail-on", "warning").status == 1
    assert project.run("scan", "train.csv", "train.csv", "--label", "y", "--require", "insufficient-gap").status == 2


def test_text_points_into_no_spec_and_says_what_a_split_adds(project, files):
    alone, split = (
        project.run("scan", *paths, "--label", "y").out for paths in (["train.csv"], ["train.csv", "test.csv"])
    )
    assert "-->" not in alone
    assert "to also find duplicates" in alone
    assert "to also find duplicates" not in split
    assert split.endswith("  datalint init --output datalint.yaml train.csv test.csv --label y\n")


@pytest.mark.parametrize(
    ("option", "typed", "meant"),
    [
        ("--label", "amont", "amount"),
        ("--time", "salry", "salary"),
        ("--entity", "brnch", "branch"),
        ("--split-column", "sett", "set"),
    ],
)
def test_a_mistyped_column_is_refused_with_the_nearest_name(project, files, option, typed, meant):
    result = project.run("scan", "all.csv", "--label", "y", option, typed)
    assert result.status == 2
    assert result.err == f"error: {option}: there is no column `{typed}` in all.csv; did you mean `{meant}`?\n\n"


@pytest.mark.parametrize(
    "call", [["none.csv"], ["all.csv", "--maturation", "3m"], ["all.csv", "--select", "stale-review"]]
)
def test_a_wrong_call_points_into_no_spec(project, files, call):
    result = project.run("scan", *call, "--label", "y")
    assert result.status == 2
    assert result.err.startswith("error: ")
    assert "-->" not in result.err


@pytest.mark.parametrize("command", ["scan", "init"])
@pytest.mark.parametrize(
    ("option", "typed"), [("--maturation", "soon"), ("--header-row", "x"), ("--data-format", "xml")]
)
def test_a_bad_value_is_reported_under_its_option(project, files, command, option, typed):
    result = project.run(command, "all.csv", "--label", "y", option, typed)
    assert result.status == 2
    assert result.err.startswith(f"error: {option}: ")
    assert "-->" not in result.err


def test_the_suggested_command_hands_odd_names_to_init_unchanged(project, files, needs):
    bash, file, label = needs(shutil.which("bash"), "bash"), "it's $HOME; a.csv", "-y\t`é`"
    project.write(file, files.rename({"y": label}))
    command = project.run("scan", file, f"--label={label}", "--separator", ",").out.splitlines()[-1]
    words = subprocess.run([bash, "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True).stdout
    program, *arguments = words.decode().split("\0")[:-1]
    assert (program, arguments[3:]) == ("datalint", [file, f"--label={label}", "--separator", ","])
    assert project.run(*arguments).status == 0
