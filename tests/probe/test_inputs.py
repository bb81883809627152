import re
from datetime import date, time

import numpy as np
import polars as pl
import pytest
from probe.cases import LATE, churn, spec, with_days, with_refund
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import datalint

Y, N = pl.col("y"), pl.int_range(pl.len())
FEATURES = ["usage", "tenure", "noise"]


@pytest.mark.parametrize(
    ("label", "metric"),
    [
        (Y == 1, "roc_auc"),
        (Y.replace_strict({0: "stayed", 1: "left"}), "roc_auc"),
        (pl.when(N % 5 > 0).then(Y * 0.5), "roc_auc"),
        ((Y + (pl.col("usage") + pl.col("tenure") > 1)).cast(pl.String), "roc_auc"),
        ((Y + pl.col("usage") - pl.col("tenure")).cast(pl.Decimal(8, 2)), "r2"),
    ],
    ids=["truths", "text", "nulls", "three classes", "decimals"],
)
def test_labels_of_any_type_are_learned(label, metric):
    report = datalint.probe(spec(), churn(400).with_columns(y=label))
    assert report.metric == metric and report.as_given > 0.65


@pytest.mark.parametrize(
    "feature",
    [
        pl.format("level{}", (N * 7 % 40 * 2 + Y).hash() % 9_973),
        pl.struct(a=pl.lit("x"), b=Y),
        pl.int_ranges(Y + 1),
        pl.concat_list(Y.cast(pl.String)),
        Y.cast(pl.String).cast(pl.Binary),
        pl.lit(date(2025, 1, 1)) + pl.duration(days=Y),
        pl.when(Y == 1).then(time(9)),
        pl.when(Y == 1).then(np.inf).otherwise("noise"),
    ],
    ids=["many levels", "struct", "list", "list of text", "binary", "date", "time or null", "infinite"],
)
def test_features_of_any_type_reach_the_model(feature):
    table = churn(500).with_columns(refund=feature, empty=None, same=1)
    assert datalint.probe(spec(columns=LATE), table).as_given > 0.95


@pytest.mark.parametrize(
    ("keys", "change", "held_out"),
    [
        ({}, {"set": (N % 4).replace_strict([0, 1], ["val", "test"], default="train")}, "`validation` and `test`"),
        ({"split": {"fold_column": "set"}}, {"set": N % 3}, "each of 3 folds in turn"),
        (
            {},
            {"y": pl.when(set="train").then(Y)},
            "a seeded quarter of the rows, since the held-out rows have no labels",
        ),
        ({"split": None}, {}, "a seeded quarter of the rows, since no split is made"),
        (
            {"split": None, "entities": [{"keys": "set"}]},
            {"set": N // 3},
            "a seeded quarter of the `set` groups, since",
        ),
        ({"split": None, "prediction_point": "set"}, {"set": N.cast(pl.Date)}, "the latest quarter, since"),
        ({"split": {"strategy": "group", "by": "set"}}, {"set": N // 3}, "a seeded quarter of the `set` groups, as"),
    ],
)
def test_every_form_of_split_is_scored_and_stated(keys, change, held_out):
    report = datalint.probe(spec(**keys), churn(2_000).with_columns(**change))
    assert report.held_out.startswith(held_out)
    assert report.as_given == pytest.approx(0.78, abs=0.05)  # 500 held-out rows give a standard error of 0.02


def test_many_folds_are_joined():
    report = datalint.probe(spec(), churn(100), cv=LeaveOneOut(), estimator=LogisticRegression())
    assert report.held_out == "100 folds, joined into 5" and report.as_given > 0.65


def test_a_planned_temporal_split_holds_out_the_latest_quarter():
    table = with_days(churn(400), np.arange(400)).drop("set")
    model = LogisticRegression().fit(table[:291][FEATURES], table[:291]["y"])
    expected = roc_auc_score(table[300:]["y"], model.decision_function(table[300:][FEATURES]))
    planned = spec(prediction_point="at", split={"strategy": "temporal", "gap": "10d"})
    assert datalint.probe(planned, table, estimator=LogisticRegression()).as_given == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimator", "scoring"), [(LogisticRegression(), "roc_auc"), (LinearSVC(), "roc_auc"), (LinearRegression(), "r2")]
)
def test_an_own_estimator_scores_what_scikit_learn_says(estimator, scoring):
    table, chosen = churn(300), ["usage", "noise"]
    report = datalint.probe(spec(), table, estimator=estimator, cv=KFold(4), features=chosen)
    expected = cross_val_score(estimator, table[chosen].to_numpy(), table["y"].to_numpy(), cv=KFold(4), scoring=scoring)
    assert (report.metric, report.as_given) == (scoring, pytest.approx(expected.mean()))
    assert not hasattr(estimator, "coef_")


def test_a_pipeline_that_names_a_leaking_column_is_still_priced():
    pipeline = make_pipeline(
        make_column_transformer((StandardScaler(), ["refund", "usage", "tenure"])), LogisticRegression()
    )
    report = datalint.probe(spec(columns=LATE), with_refund(churn()).to_pandas(), estimator=pipeline)
    assert report.scores == pytest.approx({"as_given": 0.98, "honest": 0.79}, abs=0.04)


class Named(LogisticRegression):
    def fit(self, x, y):
        return super().fit(x[["refund", "usage", "tenure"]], y)

    def decision_function(self, x):
        return super().decision_function(x[["refund", "usage", "tenure"]])


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(make_column_transformer((StandardScaler(), [0, 1])), LogisticRegression()),
        make_pipeline(FunctionTransformer(lambda x: x.iloc[:, :2]), LogisticRegression()),
    ],
)
def test_an_estimator_that_picks_columns_by_position_gets_the_same_ones_once_a_leak_is_dropped(estimator):
    table = with_refund(churn()).select("refund", "noise", "usage", "y", "set")
    report = datalint.probe(spec(columns=LATE), table.to_pandas(), estimator=estimator)
    assert report.scores == pytest.approx({"as_given": 0.97, "honest": 0.5}, abs=0.07)


def test_an_estimator_that_asks_for_a_dropped_column_in_its_own_code_gets_it_constant():
    report = datalint.probe(spec(columns=LATE), with_refund(churn()).to_pandas(), estimator=Named())
    assert report.scores == pytest.approx({"as_given": 0.98, "honest": 0.79}, abs=0.04)


def test_an_estimator_that_refuses_text_gets_numbers():
    table = churn(400).with_columns(plan=(N % 3).cast(pl.String) + "x", noise=pl.when(N % 9 > 0).then("noise"))
    report = datalint.probe(spec(), table, estimator=LogisticRegression())
    assert "encoded" in report.model and report.as_given > 0.7


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, {}, "names no data"),
        (churn(20), {}, "only 20 rows have a label"),
        (churn(99).drop("y"), {}, "the label `y` is not in the data"),
        (churn(99).select("y", "set"), {}, "no column as a feature"),
        (churn(99).with_columns(y=1), {}, "one class"),
        (churn(99).with_columns(y=N.cast(pl.String)), {}, "99 classes on 99 rows"),
        (churn(99).with_columns(y=pl.when(set="train").then(Y).otherwise(0)), {}, "rows whose labels differ"),
        (churn(99), {"estimator": LogisticRegression}, "must be a scikit-learn estimator"),
        (churn(99), {"estimator": LogisticRegression(C=-1)}, "(LogisticRegression) raised"),
        (churn(99), {"compare": "absent.json"}, "cannot read absent.json"),
    ],
)
def test_what_cannot_be_probed_is_refused_with_the_reason(table, options, message):
    with pytest.raises(datalint.CannotCheck, match=re.escape(message)):
        datalint.probe(spec(), table, **options)


def test_an_estimator_gets_classes_that_are_floats_as_they_are():
    estimator = LogisticRegression(class_weight={1.0: 1, 2.0: 3})
    report = datalint.probe(spec(), churn(600).with_columns(pl.col("y") + 1.0), estimator=estimator)
    assert report.as_given == pytest.approx(0.79, abs=0.07)


def test_an_estimator_that_ignores_the_label_is_refused():
    with pytest.raises(datalint.CannotCheck, match="a classifier or a regressor"):
        datalint.probe(spec(), churn(200), estimator=KMeans(2))
