"""What `datalint code` finds, and where."""

import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from datalint import rulebook

SCRIPTS = yaml.safe_load(Path(__file__).with_name("scripts.yaml").read_text())
HEAD = """\
import numpy as np, pandas as pd
from sklearn.all import *
df = pd.read_csv("table.csv")
X, y, model = df.drop(columns="y"), df["y"], LogisticRegression()
"""
RULES = [rule for rule in rulebook.rules().values() if "code" in rule.evidence]


def found(project, script):
    project.write("train.py", script)
    return project.run("code", "--format", "json").findings


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_marked_lines_and_no_others_draw_findings(project, name):
    lines = enumerate((script := HEAD + SCRIPTS[name]).splitlines(), 1)
    wanted = [(number, mark[1]) for number, line in lines if (mark := re.search(r"# ([a-z-]+)$", line))]
    assert [(one["location"]["line"], one["rule"]) for one in found(project, script)] == wanted


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_the_scripts_on_a_rules_page(project, rule):
    findings = found(project, rule.code.failing)
    assert {(one["rule"], one["severity"], one["evidence"]) for one in findings} == {(rule.name, "warning", "code")}
    assert found(project, rule.code.passing) == []
    assert rule.code.failing.strip() in project.run("explain", rule.name).out


def test_a_finding_marks_the_fit_and_the_split_and_fixes_them_in_the_users_names(project):
    project.write("train.py", HEAD + SCRIPTS["scaler fitted on all rows after the split"].replace("scaler", "größe"))
    out = project.run("code").out
    assert "6 | größe = StandardScaler().fit(X)  # pre" in out
    assert "\n  |         ^^^^^^^^^^^^^^^^^^^^^^^ learns from held-out rows" in out
    assert "-------------------- rows are held out here" in out
    assert "`größe = StandardScaler().fit(a)` once, then `größe.transform(a)` and `größe.transform(b)`" in out


def test_the_cost_tells_a_scaler_from_a_selector(project):
    (scaler,) = found(project, HEAD + SCRIPTS["scaler before the split"])
    (selector,) = found(project, HEAD + SCRIPTS["selection before cross-validation"])
    assert "costs little" in scaler["cost"] and "costs much" in selector["cost"]


@given(st.data())
def test_nested_splits_agree_with_real_sets_of_rows(tmp_path_factory, data):
    from datalint.code.linting import lint
    from datalint.engine.registry import rules_with

    sets, lines = {"X": frozenset(range(64))}, []
    waiting = ["X"]
    for index in range(data.draw(st.integers(1, 4))):
        waiting.remove(name := data.draw(st.sampled_from(waiting)))
        rows, (a, b) = sorted(sets[name]), (f"a{index}", f"b{index}")
        sets |= {a: frozenset(rows[::2]), b: frozenset(rows[1::2])}
        waiting += [a, b]
        lines.append(f"{a}, {b} = train_test_split({name})")
    learned, trained = (data.draw(st.sampled_from(list(sets)[start:])) for start in (0, 1))
    held = data.draw(st.sampled_from([name for name in sets if not sets[name] & sets[trained]]))
    lines += [
        f"s = StandardScaler().fit({learned})",
        f"model.fit(s.transform({trained}), y).score(s.transform({held}))",
    ]
    (path := tmp_path_factory.mktemp("code") / "train.py").write_text(HEAD + "\n".join(lines))
    report = lint([path], frozenset(rules_with("code")) - {"preprocessing-before-split"}, lambda _: None)
    assert bool(report.findings) == bool(sets[learned] & sets[held])


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ("X = pick.fit_transform(X, y)", "`pick.fit(a, ya)` once, then `pick.transform(a)`"),
        ("X = PCA(2).fit_transform(X)", "`step = PCA(2).fit(a)` once, then `step.transform(a)`"),
        ("fitted = pick.fit(X); X = fitted.transform(X)", "`fitted = pick.fit(a)` once, then `fitted.transform(a)`"),
        ("X[['u']] = pick.fit_transform(X[['u']])", "`pick.fit(a[['u']])` once, then `pick.transform(a[['u']])`"),
        ("X['k'] = KMeans().fit_predict(X)", "`step = KMeans().fit(a)` once, then `step.predict(a)`"),
        ("t = Tokenizer(); t.fit_on_texts(X); X = t.texts_to_sequences(X)", "then `t.texts_to_sequences(a)`"),
        ("n = Normalization(); n.adapt(X); X = n(X)", "`n.adapt(a)` once, then `n(a)`"),
        ("X = X - X.mean()", "take `mean` from `a` alone, and apply that to `b` too"),
    ],
)
def test_the_fix_is_a_call_that_the_step_has(project, step, advice):
    rest = "a, b, ya, yb = train_test_split(X, y)\nmodel.fit(a.values, ya).score(b.values, yb)"
    (finding,) = found(project, f"{HEAD}pick = SelectKBest()\n{step}\n{rest}")
    assert advice in finding["help"]


def notebook(*cells):
    outputs = [{"text": "private"}]
    return json.dumps({"cells": [{"cell_type": "code", "source": one, "outputs": outputs} for one in cells]})


@pytest.mark.parametrize("name", ["book.ipynb", "book.ipynb.txt"])
def test_a_timed_assignment_is_read_in_a_notebook_of_any_name(project, name):
    project.write(name, notebook(HEAD, "X = scale(X)", "scores = %time cross_val_score(model, X, y)"))
    assert [one["location"]["cell"] for one in project.run("code", name, "--format", "json").findings] == [2]


def test_python_under_another_magic_is_listed_as_skipped(project):
    project.write("book.ipynb", notebook(f"%%writefile train.py\n{HEAD}", "%%bash\nls"))
    out = project.run("code").out
    assert "cell 1 is under a cell magic" in out
    assert "cell 2" not in out
