import numpy as np
import polars as pl
import pytest
from probe.cases import LATE, churn, model_rules_of, patients, spec, split, with_days, with_refund
from sklearn import datasets

import datalint


def test_an_undeclared_trace_of_the_label_is_a_dominant_feature():
    (found,) = datalint.probe(spec(), with_refund(churn())).warnings
    assert (found.rule, found.columns, found.evidence) == ("dominant-feature", ("refund",), "model")


@pytest.mark.parametrize(
    ("keys", "errors", "waived"),
    [
        ({"rules": {"dominant-feature": "error"}}, 1, 0),
        ({"rules": {"dominant-feature": "off"}}, 0, 0),
        ({"waivers": [{"rule": "dominant-feature", "column": "refund", "reason": "Set at sign-up."}]}, 0, 1),
    ],
)
def test_the_spec_grades_and_waives_the_probes_findings(keys, errors, waived):
    summary = datalint.probe(spec(**keys), with_refund(churn())).summary
    assert (summary["error"], summary["warning"], summary["waived"]) == (errors, 0, waived)


def test_a_score_above_the_ceiling_points_to_the_leak_that_explains_it():
    report = datalint.probe(spec(columns=LATE, rules={"too-good-to-be-true": {"ceiling": 0.9}}), with_refund(churn()))
    (found,) = report.warnings
    assert "above the ceiling of 0.9" in found.message
    assert f"{report.honest:.3f}" in found.help


def test_a_jump_from_an_earlier_result_is_too_good_to_be_true():
    earlier = datalint.probe(spec(), churn())
    assert "too-good-to-be-true" in [skip.rule for skip in earlier.skipped]
    assert "too-good-to-be-true" in model_rules_of(datalint.probe(spec(), with_refund(churn()), compare=earlier))
    assert model_rules_of(datalint.probe(spec(), churn(seed=1), compare=earlier)) == []


def test_labels_that_are_coded_the_other_way_in_the_test_set_fall_below_a_constant():
    table = churn().with_columns(y=pl.when(set="test").then(1 - pl.col("y")).otherwise("y"))
    (found,) = datalint.probe(spec(), table).warnings
    assert found.rule == "below-baseline" and "a constant" in found.message


@pytest.mark.parametrize(("maturation", "lag"), [("0d", 1), ("3d", 3)])
def test_the_last_value_is_the_latest_label_that_had_matured(maturation, lag):
    rng = np.random.default_rng(0)
    sales = rng.normal(size=(40, 30)).cumsum(axis=0)
    table = pl.DataFrame({"shop": np.tile(np.arange(30), 40), "rain": rng.normal(size=1_200), "y": sales.ravel()})
    timeline = spec(
        prediction_point="at",
        entities=[{"keys": "shop", "scoring": "known"}],
        label={"column": "y", "maturation": maturation},
        split={"strategy": "temporal", "gap": maturation},
    )
    report = datalint.probe(timeline, with_days(table, np.arange(1_200) // 30))
    expected = 1 - ((sales[30:] - sales[30 - lag : -lag]) ** 2).mean() / sales[30:].var()
    assert report.baselines["last_value"] == pytest.approx(expected)
    assert model_rules_of(report) == ["below-baseline"]


def public(load):
    def table(seed):
        features, y = load(return_X_y=True)
        return split(np.random.default_rng(seed), pl.DataFrame(features[:, :10]).with_columns(y=y))

    return table


def noise(seed):
    rng = np.random.default_rng(seed)
    return churn(200, seed).with_columns(y=rng.lognormal(size=200) if seed % 2 else rng.integers(2, size=200))


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (lambda seed: churn(300, seed), {}),
        (noise, {}),
        (public(datasets.load_iris), {}),
        (public(datasets.load_breast_cancer), {}),
        (
            lambda seed: patients(100, 4, seed).drop("set"),
            {"entities": [{"keys": "patient"}], "split": {"strategy": "group", "by": "patient"}},
        ),
    ],
    ids=["churn", "noise", "iris", "breast cancer", "grouped"],
)
def test_honest_data_draws_no_warning(table, keys):
    assert [model_rules_of(datalint.probe(spec(**keys), table(seed))) for seed in range(6)] == [[]] * 6
