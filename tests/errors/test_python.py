import numpy as np
import polars as pl
import pytest
from errors.tables import fraud, honest, regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

import datalint

SPEC = {"version": 1, "label": {"column": "y"}}


def test_a_frame_gives_a_report_and_its_cohorts(tmp_path):
    steps = []
    report = datalint.errors(SPEC, fraud().to_pandas(), predictions="p", show_values=True, progress=steps.append)
    assert report.matrix == report.to_dict()["confusion"]["matrix"] == [[9380, 120], [180, 320]]
    assert (report.rows((1, 0))["product"] == "gift card").sum() == 144
    report.export(tmp_path / "missed.csv", (1, 0))
    assert pl.read_csv(tmp_path / "missed.csv").height == 180
    assert "scoring the slices" in steps


def test_predictions_come_from_another_frame():
    table = fraud().with_row_index("id")
    report = datalint.errors(SPEC, table.drop("p"), predictions_file=table.select("id", "p").reverse(), key="id")
    assert report.matrix == [[9380, 120], [180, 320]]
    with pytest.raises(datalint.CannotCheck, match="names columns"):
        datalint.errors(SPEC, table, predictions=np.zeros(3))


def test_a_linear_model_leaves_a_curve():
    table = regression(lambda x, p, time, e: e + 0.3 * (x - 5) ** 2).select("y", "x", "z")
    report = datalint.errors(SPEC, table, estimator=LinearRegression())
    assert (report.residuals[0].pattern, report.residuals[0].column) == ("curve", "x")


def test_a_splitter_within_train_leaves_test_closed():
    table = honest(rows=900).select("y", "x", "z")
    report = datalint.errors(SPEC, {"train": table[:600], "test": table[600:]}, cv=KFold(3), estimator=LinearSVC())
    assert sum(map(sum, report.matrix)) == 600 and {row.file for row in report.worst} == {"<train>"}
    assert report.metrics["roc_auc"] > 0.8
