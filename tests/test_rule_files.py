import pytest
import yaml

from datalint import rulebook
from datalint.engine.registry import CHECKS, SCORE_CHECKS, UNUSED_WAIVER, rules_with

RULES = [rule for rule in rulebook.rules().values() if rule.failing]


def run(project, rule, case):
    project.write_case(case)
    command = ["probe", "datalint.yaml"] if rule.evidence == ["model"] else ["check"]
    if case.function:
        command = ["replay", "datalint.yaml", "--function", case.function]
    return project.run(*command, "--format", "json")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_failing_example_draws_its_rule(project, rule):
    found = {finding["rule"]: finding for finding in run(project, rule, rule.failing).findings}
    assert found[rule.name]["severity"] == rule.severity
    assert found[rule.name]["evidence"] in rule.evidence


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_passing_example_draws_nothing(project, rule):
    assert run(project, rule, rule.passing).findings == []


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_explain_prints_the_page(project, rule):
    assert rule.fix.strip() in project.run("explain", rule.name).out
    assert rule.summary in project.run("explain").out


@pytest.mark.parametrize(
    ("rule", "name"), [pytest.param(rule, name, id=f"{rule.name}-{name}") for rule in RULES for name in rule.thresholds]
)
@pytest.mark.parametrize("value", [0, 1000])
def test_a_threshold_at_an_extreme_stops_no_run(project, rule, name, value):
    spec = yaml.safe_dump(yaml.safe_load(rule.failing.spec) | {"rules": {rule.name: {name: value}}}, sort_keys=False)
    assert run(project, rule, rule.failing.model_copy(update={"spec": spec})).json["problems"] == []


def test_a_rule_is_hidden_only_by_rules_that_run_before_it():
    order = [check.rule for check in CHECKS]
    assert [(r.name, name) for r in RULES for name in r.hidden_by if order.index(name) >= order.index(r.name)] == []


def test_each_rule_file_lists_the_evidence_that_is_gathered_for_it():
    assert {*rules_with("spec"), *rules_with("data")} == {check.rule for check in (*CHECKS, UNUSED_WAIVER)}
    assert set(rules_with("model")) == {check.rule for check in SCORE_CHECKS}
    assert set(rules_with("code")) == {rule.name for rule in rulebook.rules().values() if rule.code} | {"unused-waiver"}


@pytest.mark.parametrize(("name", "command"), [("test-set-reused", "code"), ("below-baseline", "probe")])
def test_a_selected_rule_that_only_another_command_runs_is_listed_as_skipped(project, name, command):
    project.write("datalint.yaml", {"version": 1, "label": "y"})
    skipped = project.run("check", "--select", name, "--format", "json").json["skipped"]
    assert [one["reason"] for one in skipped if one["rule"] == name] == [f"only `datalint {command}` runs it"]


def test_explain_suggests_the_nearest_rule(project):
    result = project.run("explain", "unused-waver")
    assert result.status == 2
    assert "did you mean `unused-waiver`" in result.err
