"""Where reports go, and what fails a run."""

import json

import pytest

from datalint.reporters import FORMATS


def test_one_run_writes_every_format(leaky):
    result = leaky.run("check", *(f"--format={format}=out/{format}" for format in FORMATS))
    assert (result.status, result.out) == (1, leaky.run("check").out)
    for format in FORMATS:
        assert (leaky.folder / "out" / format).read_text() == leaky.run("check", "--format", format).out


def test_output_takes_the_place_of_standard_output(leaky):
    path = leaky.write("report.json", "from an earlier run")
    assert leaky.run("check", "--format", "json", "--output", path).out == ""
    assert json.loads(path.read_text()) == leaky.check().json


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--format json --format sarif", "mixed together"),
        ("--format json=a --format sarif --output a", "one file"),
        ("--format xml", "there is no format"),
        ("--format json=", "name a file"),
        ("--format json=team", "cannot write team"),
        ("--require entity-overlp", "did you mean `entity-overlap`"),
    ],
)
def test_a_wrong_call_says_why(leaky, options, message):
    result = leaky.run("check", *options.split())
    assert result.status == 2
    assert message in result.err


@pytest.mark.parametrize("mistake", ["", "lable: 1\n"])
@pytest.mark.parametrize("name", ["datalint.yaml", "team/billing.yaml", "data.csv", "rows/1.txt", "link.json"])
def test_a_report_never_replaces_an_input(leaky, name, mistake):
    leaky.write("rows/1.txt", "a,y\n1,0\n")
    leaky.write("b.datalint.yaml", f"version: 1\nlabel: {{column: y}}\ndata: rows/*.txt\n{mistake}")
    (leaky.folder / "link.json").symlink_to("data.csv")
    before = (leaky.folder / name).read_bytes()
    result = leaky.run("check", "--no-data", "--output", name)
    assert (result.status, (leaky.folder / name).read_bytes()) == (2, before)
    assert "was not overwritten" in result.err


def test_a_run_that_stops_early_leaves_no_earlier_report_standing(leaky):
    path = leaky.write("quality.json", "[]")
    assert leaky.run("check", "--select", "nothing", "--format", "gitlab=quality.json").status == 2
    assert [issue["severity"] for issue in json.loads(path.read_text())] == ["blocker"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 1),
        ("--fail-on never", 0),
        ("--select unknown-availability", 0),
        ("--select unknown-availability --fail-on warning", 1),
        ("--require unknown-availability,missing-column", 1),
        ("--require missing-column --fail-on never", 0),
        ("--require missing-column --fail-on never --no-data", 2),
        ("--require entity-overlap --ignore entity-overlap", 2),
    ],
)
def test_exit_status(leaky, options, status):
    assert leaky.run("check", *options.split()).status == status


def test_a_required_rule_that_is_skipped_says_why_and_hides_no_finding(leaky):
    result = leaky.check(None, None, "--require", "split-not-in-time-order")
    message = "datalint.yaml: split-not-in-time-order is required, but was skipped: no prediction point is declared"
    assert result.status == 2
    assert message in result.err
    assert [problem["message"] for problem in result.json["problems"]] == [message]
    assert result.json["summary"]["error"] == 2


def test_a_rule_that_the_command_never_runs_cannot_be_required(leaky):
    result = leaky.run("check", "--require", "too-good-to-be-true")
    assert result.status == 2
    assert "only `datalint probe` runs it" in result.err


SCAN = ("scan", "data.csv", "--label", "relapsed", "--split-column", "set")


def test_scan_fails_on_a_required_rule_that_it_skips(leaky):
    result = leaky.run(*SCAN, "--require", "split-not-in-time-order")
    assert result.status == 2
    assert "split-not-in-time-order is required, but was skipped" in result.err


def test_scan_places_findings_on_the_table(leaky):
    [issue, *_] = leaky.run(*SCAN, "--entity", "patient", "--format", "gitlab").json
    assert (issue["check_name"], issue["location"]) == ("entity-overlap", {"path": "data.csv", "lines": {"begin": 1}})


def test_scan_never_replaces_its_table(leaky):
    path = (leaky.folder / "data.csv").rename("rows.txt")
    before = path.read_bytes()
    result = leaky.run("scan", "rows.txt", "--label", "relapsed", "--output", "rows.txt")
    assert (result.status, path.read_bytes()) == (2, before)
    assert "was not overwritten" in result.err
