"""The second score of `probe` is the score of the dataset that `fix` gives."""

import numpy as np
import polars as pl
import pytest
from fix.test_rebuilding import made, shop
from fix.test_rebuilding import spec as shop_spec
from fix.test_sets import PATIENTS, SLOW, dated, with_copies
from probe.cases import LATE, churn, patients, spec, with_days, with_refund
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import datalint


def late_window(folder):
    table, log = shop(rows=400, events=1_000)
    keys = shop_spec(folder, log, {"spend": made("sum", **{"from": "-3d", "to": "2d"})})
    table = table.with_columns(spend=pl.col("y") + pl.col("age") * 2).sort("t0")
    return keys | {"split": {"column": "set"}}, table.with_columns(set=pl.Series(["train"] * 300 + ["test"] * 100))


CASES = {
    "a late column and copies": lambda _: (spec(columns=LATE), with_copies()),
    "shared entities": lambda _: (spec(entities=PATIENTS), patients(60)),
    "a shuffled split": lambda _: (spec(**SLOW), dated()),
    "entities after time": lambda _: (spec(entities=PATIENTS, **SLOW), with_days(patients(), np.arange(1_500) // 5)),
    "a late window": late_window,
}


def score_of(fixed):
    train, test = (frame.drop_nulls("y") for frame in fixed.values())
    model = LogisticRegression().fit(train[fixed.features], train["y"])
    return roc_auc_score(test["y"], model.decision_function(test[fixed.features]))


@pytest.mark.parametrize("case", CASES)
def test_the_second_score_is_that_of_the_fixed_sets(case, tmp_path):
    keys, table = CASES[case](tmp_path)
    report = datalint.probe(keys, table, estimator=LogisticRegression())
    assert report.honest == pytest.approx(score_of(datalint.fix(keys, table, warnings=True)))
    assert report.honest != report.as_given


SPLITS = {
    "column": {"column": "set"},
    "sets": None,
    "random": {"strategy": "random"},
    "group": {"strategy": "group", "by": "clinic"},
    "temporal": {"strategy": "temporal", "gap": "20d"},
    "purged": {"strategy": "purged"},
}
FAULTS = ["none", "late feature", "copies", "shared entities", "immature labels", "out of order"]


def planted(form, fault, seed):
    """Rows in no order, a tenth of them unlabelled. The clinics differ in size."""
    rng, rows = np.random.default_rng([seed, 1]), 600
    days, who, where = rng.integers(300, size=(3, rows))
    table = with_days(churn(rows, seed), days).with_columns(
        y=pl.when(pl.Series(rng.random(rows) > 0.1)).then("y"), patient=who, clinic=np.sqrt(where * 9).astype(int)
    )
    keys = {"split": SPLITS[form], "columns": {name: {"role": "ignore"} for name in ("at", "patient", "clinic")}}
    if form in ("temporal", "purged") or fault in ("immature labels", "out of order"):
        keys |= SLOW
        del keys["columns"]["at"]
    match fault:
        case "late feature":
            table = with_refund(table).with_columns(pl.col("refund").fill_null(0))
            keys["columns"] |= LATE
        case "copies":
            moved = {name: table[name].tail(60) for name in ("set", "at", "patient", "clinic")}
            table = pl.concat([table, table.head(60).with_columns(**moved)])
        case "shared entities":
            keys["entities"] = PATIENTS
            del keys["columns"]["patient"]
        case "immature labels":  # more than the quarter that a plan in time would hold out
            keys["label"] = SLOW["label"] | {"observed_until": "2025-08-20"}
            table = table.with_columns(set=pl.Series(np.where(days < 150, "train", "test")))
        case "out of order" if form == "temporal":
            keys["split"] = {"strategy": "temporal"}
    if form == "sets":
        return spec(**keys), {name: table.filter(set=name).drop("set") for name in ("train", "test")}
    return spec(**keys), table if form == "column" else table.drop("set")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("form", SPLITS)
def test_on_every_form_of_split_the_second_score_is_the_first_of_the_fixed_dataset(form, fault):
    keys, data = planted(form, fault, seed=len(FAULTS) * list(SPLITS).index(form) + FAULTS.index(fault))
    fixed = datalint.fix(keys, data, warnings=True)
    own, default = (datalint.probe(keys, data, estimator=one) for one in (LogisticRegression(), None))
    assert own.honest == pytest.approx(score_of(fixed), abs=1e-9)
    assert default.honest == pytest.approx(datalint.probe(fixed.spec, fixed).as_given, abs=1e-9)
    acted_on = {change.rule for change in fixed.changes} - {"split"}
    assert acted_on <= {*(price.rule for price in own.prices), *own.uncovered}
    if fault == "none":
        assert own.honest == own.as_given and default.honest == default.as_given
    elif (form, fault) != ("purged", "out of order"):  # which that plan cannot be
        assert acted_on and own.honest != own.as_given


def test_rows_that_leave_change_neither_the_size_of_the_trees_nor_the_codes_of_text():
    rng, rows = np.random.default_rng(0), 6_000
    table = with_days(churn(rows), np.arange(rows) // 20).drop("set")
    table = table.with_columns(town=pl.Series(rng.integers(2_000, size=rows)).cast(pl.String) + "x")
    label = SLOW["label"] | {"observed_until": "2025-08-20"}
    keys = spec(prediction_point="at", label=label, split={"strategy": "temporal", "gap": "20d"})
    fixed = datalint.fix(keys, table, warnings=True)
    assert datalint.probe(keys, table).honest == datalint.probe(fixed.spec, fixed).as_given


def test_a_leak_that_shows_only_once_the_plan_is_drawn_is_named():
    report = datalint.probe(spec(split={"strategy": "random"}), patients().drop("set", "patient"))
    assert not report.prices and report.to_dict()["uncovered"] == ["near-duplicates"]
    assert report.as_given > 0.9 and report.honest < 0.65
    assert "also finds and fixes near-duplicates" in " ".join(str(report).split())
    assert "no leak" not in str(report) + repr(report)


def test_a_plan_in_time_holds_out_labelled_rows_where_the_latest_have_no_label_yet():
    table = dated().drop("set").with_columns(y=pl.when(pl.int_range(600) < 400).then("y"))
    fixed = datalint.fix(spec(prediction_point="at", split={"strategy": "temporal"}), table)
    assert [(len(frame), frame["y"].count()) for frame in fixed.values()] == [(300, 300), (300, 100)]


RECENT = {"recent": {"aggregate": {"function": "mean", "of": "usage"}, "window": {"from": "-9d", "to": "0d"}}}


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
@pytest.mark.parametrize("split", [{"column": "set"}, {"strategy": "temporal"}])
def test_a_column_that_fix_builds_is_in_the_second_score(split, kind):
    table = dated().with_columns(set=pl.Series(["train"] * 450 + ["test"] * 150))
    keys = spec(prediction_point="at", split=split, columns=RECENT)
    table = kind(table if "column" in split else table.drop("set"))
    fixed, model = datalint.fix(keys, table), HistGradientBoostingClassifier(max_iter=5)
    report = datalint.probe(keys, table, estimator=model)
    assert "recent" in fixed.features and report.uncovered == ("missing-column",) and not report.is_estimate
    assert report.honest == datalint.probe(fixed.spec, fixed, estimator=model).as_given != report.as_given
    assert datalint.probe(keys, table).honest == datalint.probe(fixed.spec, fixed).as_given


def test_the_second_score_of_folds_is_that_of_the_fixed_folds():
    table = with_days(patients(), np.arange(1_500) // 5).drop("set").with_columns(k=pl.int_range(1_500) % 3)
    keys = spec(split={"fold_column": "k"}, entities=PATIENTS, **SLOW)
    fixed = datalint.fix(keys, table, warnings=True)
    assert datalint.probe(keys, table).honest == datalint.probe(fixed.spec, fixed["train"]).as_given


def test_a_dropped_text_column_does_not_make_the_fixed_sets_be_imputed():
    table = churn(600).with_columns(refund=pl.col("y").cast(pl.String) + "x")
    table = table.with_columns(usage=pl.when(pl.col("usage") < 1).then("usage")).to_pandas()
    keys, model = spec(columns=LATE), HistGradientBoostingClassifier(max_iter=5, categorical_features=None)
    fixed = datalint.fix(keys, table, warnings=True)
    alone = datalint.probe(fixed.spec, fixed, estimator=model)
    assert "usage" in fixed.features and datalint.probe(keys, table, estimator=model).honest == alone.as_given


def test_the_output_says_where_fix_would_score_otherwise():
    report = datalint.probe(spec(columns=LATE), with_refund(churn(600)).select("set", "y", "refund"))
    assert report.to_dict()["is_estimate"] and "may score otherwise" in " ".join(str(report).split())
    assert "estimate" not in str(datalint.probe(spec(columns=LATE), with_refund(churn(600))))


def test_the_output_names_an_error_that_fixing_makes_and_leaves():
    report = datalint.probe(spec(preprocessing=[{"step": "encode", "fitted_on": "train"}], **SLOW), dated())
    assert report.to_dict()["left"] == ["preprocessing-before-split"] and "but for 1 that could not be" in repr(report)
    assert "leaves preprocessing-before-split" in " ".join(str(report).split())
