import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import datalint

from conftest import ROOT

EXAMPLES = ROOT / "examples"
CHURN = pl.read_csv(EXAMPLES / "churn/churn.csv", try_parse_dates=True)
PATIENTS = pl.read_csv(EXAMPLES / "patients/patients.csv")


@pytest.mark.parametrize("frame", [CHURN, CHURN.lazy(), CHURN.to_pandas()], ids=["polars", "lazy", "pandas"])
def test_a_frame_gives_the_findings_of_its_file(frame):
    spec = EXAMPLES / "churn/leaky.datalint.yaml"
    from_frame, from_file = (
        [(f.rule, f.columns, f.rows) for f in datalint.check(spec, d).errors] for d in (frame, None)
    )
    assert from_frame == from_file
    assert len(from_frame) == 2


def test_the_report_names_safe_features_and_raises_for_errors():
    report = datalint.check(EXAMPLES / "churn/leaky.datalint.yaml")
    assert report.features == ["plan", "tenure_months", "tickets_30d", "hours_30d"]
    with pytest.raises(datalint.LeakageError, match="refund_issued"):
        report.raise_for_errors()


def test_features_override_the_roles_of_the_spec():
    fixed = EXAMPLES / "churn/fixed.datalint.yaml"
    assert datalint.check(fixed, features=["plan"]).features == ["plan"]
    errors = datalint.check(fixed, features=["plan", "hours_30d", "refund_issued", "churned"]).errors
    assert sorted(error.columns for error in errors) == [("churned",), ("refund_issued",)]
    with pytest.raises(datalint.CannotCheck, match="did you mean `plan`"):
        datalint.check(fixed, features=["plans"])


def test_a_splitter_gets_the_first_entity_as_its_groups():
    spec = EXAMPLES / "patients/fixed.datalint.yaml"
    assert datalint.check(spec, PATIENTS, cv=GroupKFold(4)).errors == []
    splitter = KFold(4, shuffle=True, random_state=0)
    ids = PATIENTS["patient_id"]
    expected = sum(ids[test].is_in(ids[train].to_list()).sum() for train, test in splitter.split(ids.to_numpy()))
    assert [(e.rule, e.rows) for e in datalint.check(spec, PATIENTS, cv=splitter).errors] == [
        ("entity-overlap", expected)
    ]


def test_a_time_series_splitter_is_held_to_the_maturation():
    spec = {"version": 1, "prediction_point": "scored_at", "label": {"column": "churned", "maturation": timedelta(30)}}
    table = CHURN.select("scored_at", "hours_30d", "tenure_months", "churned")
    assert [error.rule for error in datalint.check(spec, table, cv=TimeSeriesSplit(3)).errors] == ["insufficient-gap"]
    assert datalint.check(spec, table, cv=TimeSeriesSplit(3, gap=260)).errors == []


def test_a_bad_spec_raises():
    with pytest.raises(datalint.CannotCheck, match="did you mean `label`"):
        datalint.check({"version": 1, "lable": "y"})


def modules_loaded_by(*args):
    code = "import sys; from datalint.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True, check=True)
    assert "refund_issued" in done.stdout
    return set(done.stderr.split())


def test_declarations_are_linted_without_a_data_library():
    assert not modules_loaded_by("check", "--no-data", EXAMPLES) & {"polars", "numpy", "narwhals", "sklearn", "pandas"}


def test_data_is_checked_without_scikit_learn():
    assert not modules_loaded_by("check", EXAMPLES / "churn") & {"sklearn", "scipy", "pandas", "pyspark"}
