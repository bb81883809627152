import numpy as np
import polars as pl
import pytest
from probe.cases import LATE, churn, patients, price_of, rules_of, spec, split, with_days, with_refund
from sklearn.model_selection import KFold

import datalint


def test_a_late_column_inflates_079_to_098():
    report = datalint.probe(spec(columns=LATE), with_refund(churn(4_000)))
    result = report.to_dict()
    assert result["metric"] == "roc_auc"
    assert result["scores"] == pytest.approx({"as_given": 0.98, "honest": 0.79}, abs=0.025)
    assert result["baselines"] == {"constant": 0.5, "one_feature": pytest.approx(0.72, abs=0.04), "last_value": None}
    (price,) = result["prices"]
    assert (price["rule"], price["columns"]) == ("post-outcome-feature", ["refund"])
    assert price["score_without"] == result["scores"]["honest"]
    assert 0.12 < price["low"] < price["price"] < price["high"] < 0.25
    assert price["same_rows"] and not price["within_noise"]
    assert result["importance"][0]["column"] == "refund"
    assert result["importance"][0]["drop"] > 0.3
    assert result["importance"][0]["score_without"] == price["score_without"]
    assert result["shuffled"]["mean"] == pytest.approx(0.5, abs=0.03)
    assert rules_of(report) == ["post-outcome-feature"]


def test_a_late_column_that_tells_nothing_is_within_noise():
    (price,) = datalint.probe(spec(columns={"noise": {"available_at": "after"}}), churn()).prices
    assert price.cost.gap.within_noise
    assert "within noise" in price.words()


def test_a_late_column_that_misleads_on_the_held_out_rows_lowers_the_score():
    table = with_refund(churn(4_000))
    table = table.with_columns(pl.when(pl.col("set") == "train").then("refund").otherwise(-pl.col("refund")))
    (price,) = datalint.probe(spec(columns=LATE), table).prices
    assert f"lowered by {-price.cost.gap.value:.3f}" in price.words()


def test_leaks_that_stand_in_for_each_other_are_also_measured_alone():
    table = with_refund(churn()).with_columns(credit=pl.col("refund") * 2)
    report = datalint.probe(spec(columns=LATE | {"credit": {"available_at": "after"}}), table)
    assert [(p.cost.gap.within_noise, p.alone.gap.low > 0.1, p.is_masked) for p in report.prices] == [(True,) * 3] * 2
    assert report.honest < 0.83


def test_a_waived_finding_and_a_column_of_unknown_availability_are_not_fixed():
    waiver = {"rule": "post-outcome-feature", "column": "refund", "reason": "Dated wrongly."}
    report = datalint.probe(spec(waivers=[waiver]) | {"columns": LATE}, with_refund(churn(400)))
    assert "unknown-availability" in rules_of(report)
    assert (report.prices, report.honest) == ((), report.as_given)


def test_a_word_in_free_text_is_measured():
    table = churn(600).with_row_index("n")
    word = pl.when(pl.col("y") == 1).then(pl.lit("cancelled")).otherwise(pl.lit("renewed"))
    table = table.with_columns(refund=pl.format("ticket {} was {} today", "n", word)).drop("n")
    assert price_of(datalint.probe(spec(columns=LATE), table), "post-outcome-feature").cost.first > 0.99


def test_copies_are_measured_on_the_same_rows():
    table = churn()
    table = pl.concat([table, table.filter(set="train").head(280).with_columns(set=pl.lit("test"))])
    report = datalint.probe(spec(), table)
    cost = price_of(report, "cross-split-duplicates").cost
    assert cost.same_rows and cost.gap.low > 0.05
    assert report.honest < 0.8 < report.as_given


def test_near_copies_are_measured():
    table = churn().with_columns(**{f"x{i}": np.random.default_rng(i + 1).normal(size=1_200) for i in range(4)})
    copies = table.filter(set="train").head(280).with_columns(pl.col(pl.Float64).round(3), set=pl.lit("test"))
    report = datalint.probe(spec(), pl.concat([table, copies]))
    assert price_of(report, "near-duplicates").cost.gap.low > 0.05
    assert report.honest < 0.8


def test_an_undeclared_entity_is_measured_by_a_split():
    report = datalint.probe(spec(), patients().with_columns(pl.format("p{}", "patient").alias("patient")))
    assert price_of(report, "entity-overlap").fix == "split by `patient`"
    assert report.as_given > 0.99 and report.honest < 0.62


def test_a_class_that_was_oversampled_keeps_its_training_rows():
    table = churn(1_600).drop("set")
    table = pl.concat([table.filter(y=0), *[table.filter(y=1).head(100)] * 8])
    report = datalint.probe(spec(split={"strategy": "random"}), table)
    assert report.as_given > 0.97
    assert 0.62 < report.honest < 0.82


@pytest.mark.parametrize("cv", [None, KFold(3)], ids=["one split", "cross-validation"])
def test_a_total_entity_leak_scores_one_on_shuffled_labels_and_nothing_once_fixed(cv):
    report = datalint.probe(spec(entities=[{"keys": "patient"}]), patients(), cv=cv)
    assert report.as_given > 0.99 and report.shuffled.mean.value > 0.99
    assert report.honest == pytest.approx(0.5, abs=0.12)
    assert price_of(report, "entity-overlap").cost.same_rows == (cv is not None)
    assert rules_of(report) == ["entity-overlap", "shuffled-label-signal"]


def test_known_entities_are_shuffled_by_row():
    report = datalint.probe(spec(entities=[{"keys": "patient", "scoring": "known"}]), patients())
    assert report.shuffled.mean.value == pytest.approx(0.5, abs=0.04)
    assert rules_of(report) == []


def seasons():
    """The label follows a level that jumps each fortnight, so neighbours in time tell it and the past does not."""
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=1_500)
    y = rng.normal(size=50)[days // 14] + rng.normal(0, 0.3, 1_500)
    table = pl.DataFrame({"price_index": days + rng.random(1_500), "rain": rng.normal(size=1_500), "y": y})
    return split(rng, with_days(table, days))


def test_a_shuffled_split_is_measured_against_one_in_time():
    report = datalint.probe(spec(prediction_point="at", label={"column": "y", "maturation": "14d"}), seasons())
    assert report.metric == "r2"
    assert report.as_given > 0.7 and report.honest < 0.1
    assert price_of(report, "split-not-in-time-order").cost.gap.low > 0.6


def test_a_missing_gap_is_measured_by_training_on_mature_labels():
    """The label's meaning turns over at day 500, which a model could not know by day 560."""
    rng = np.random.default_rng(0)
    days, x = np.sort(rng.integers(440, 600, 1_200)), rng.normal(size=1_200)
    table = with_days(
        pl.DataFrame({"x": x, "age": days + rng.random(1_200), "y": (x > rng.normal(size=1_200)) ^ (days > 500)}), days
    )
    planned = spec(prediction_point="at", label={"column": "y", "maturation": "60d"}, split={"strategy": "temporal"})
    cost = price_of(datalint.probe(planned, table), "insufficient-gap").cost
    assert cost.same_rows and cost.first > 0.7 and cost.second < 0.3


def test_immature_labels_leave_every_set():
    table = with_days(churn(), np.arange(1_200) // 4).drop("set")
    table = table.with_columns(y=pl.when(pl.int_range(1_200) < 1_060).then("y").otherwise(0))
    label = {"column": "y", "maturation": "35d", "observed_until": "2025-10-27"}
    report = datalint.probe(
        spec(prediction_point="at", label=label, split={"strategy": "temporal", "gap": "35d"}), table
    )
    assert price_of(report, "immature-label").score_without == report.honest > report.as_given + 0.04


def test_rows_whose_outcome_came_first_leave_every_set():
    """On those rows `usage` records the outcome. A row without a time for its outcome stays."""
    table = with_days(churn(2_000), np.arange(2_000) // 8).drop("set")
    number = pl.int_range(2_000)
    early = number % 5 < 2
    table = table.with_columns(
        usage=pl.when(early).then(pl.col("usage") + 12 * pl.col("y") - 6).otherwise("usage"),
        closed=pl.when(number % 50 != 4).then(pl.col("at") + pl.duration(hours=pl.when(early).then(-48).otherwise(1))),
    )
    label, sets = {"column": "y", "available_at": {"column": "closed"}}, {"strategy": "temporal", "gap": "1d"}
    timeline = spec(prediction_point="at", label=label, split=sets)
    report = datalint.probe(timeline, table)
    price = price_of(report, "outcome-before-prediction")
    assert price.fix == "rows whose outcome came first removed"
    assert price.cost.first == report.as_given > 0.88 and price.cost.gap.low > 0.05 and not price.cost.same_rows
    clean = datalint.probe(timeline, table.filter(~early))
    assert clean.prices == () and report.honest == pytest.approx(clean.as_given, abs=0.02)


def test_a_finding_without_a_fix_says_so():
    report = datalint.probe(spec(preprocessing=[{"step": "resample", "fitted_on": "all"}]), churn(300))
    (price,) = report.to_dict()["prices"]
    assert price["score_without"] is None and "names no feature" in price["note"]


def oversampled(real, made):
    """SMOTE makes `made` rows from `real` rows of class 1, before the split. No model beats 0.79 on real rows."""
    rng, table = np.random.default_rng(0), churn(2_400).drop("set")
    rare = table.filter(y=1).head(real).drop("y").to_numpy()
    nearest = np.argsort(((rare[:, None] - rare) ** 2).sum(axis=2))[:, 1:4]
    own = rng.integers(real, size=made)
    made_up = rare[own] + rng.random((made, 1)) * (rare[nearest[own, rng.integers(3, size=made)]] - rare[own])
    ones = pl.DataFrame(np.vstack([rare, made_up]), schema=["usage", "tenure", "noise"]).with_columns(y=1)
    return split(rng, pl.concat([table.filter(y=0), ones], how="vertical_relaxed"))


@pytest.mark.parametrize(("made", "steps"), [(1_000, []), (4_000, [{"step": "resample", "fitted_on": "all"}])])
def test_interpolated_rows_leave_every_set(made, steps):
    table = oversampled(150, made)
    report = datalint.probe(spec(preprocessing=steps), table)
    price = price_of(report, "preprocessing-before-split")
    assert 0.98 * made < int(price.fix.split()[0].replace(",", "")) <= made
    assert price.cost.first == report.as_given > 0.88 and price.cost.gap.low > 0.03
    real = datalint.probe(spec(), table.head(-made))
    assert report.honest == pytest.approx(real.honest, abs=0.03)
    assert price.score_without == pytest.approx(real.honest, abs=0.06) and "larger trees" in report.model


def test_interpolated_rows_of_too_large_a_table_are_not_measured_by_dropping_their_columns(monkeypatch):
    monkeypatch.setattr("datalint.checks.preprocessing_before_split.smote.MOST_HELD", 100)
    report = datalint.probe(spec(), oversampled(150, 1_000))
    assert "not measured" in price_of(report, "preprocessing-before-split").words()
    assert report.honest == report.as_given


def test_the_second_score_says_so_where_two_fixs_together_leave_too_few_rows(project):
    """Ten training labels are mature, and one of those is of a held-out patient."""
    days, ids = [0] * 10 + [95] * 90 + [100] * 100, [199, *range(1, 200)]
    table = with_days(churn(200), days).with_columns(id=pl.Series(ids), set=pl.Series(["train"] * 100 + ["test"] * 100))
    label, entities = {"column": "y", "maturation": "30d"}, [{"keys": "id", "scoring": "new"}]
    project.write("data.parquet", table)
    project.write("datalint.yaml", spec(data="data.parquet", prediction_point="at", label=label, entities=entities))
    text = " ".join(project.run("probe", "datalint.yaml").out.split())
    assert "along with the others" in text and "but for 1 that could not be" in text


def test_a_feature_is_refitted_without_to_the_score_of_the_table_that_lacks_it():
    report = datalint.probe(spec(), churn(600))
    name, _, refit = report.importance[0]
    assert refit == datalint.probe(spec(), churn(600).drop(name)).as_given < report.as_given
