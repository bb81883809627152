"""A bad spec gets every mistake at once, each on its line."""

import pytest

HEAD = "version: 1\nlabel: {column: y}\n"


def problems(result):
    assert result.status == 2
    return [(p["location"] and p["location"]["line"], p["message"]) for p in result.json["problems"]]


def test_every_mistake_is_reported_in_one_run(project):
    found = problems(
        project.check("""
        version: 1
        lable: {column: y}
        label: {column: y, maturation: 3m}
        columns:
          a: {availabel_at: 0d}
          b: {derived_from: [c]}
          c: {derived_from: [b]}
          d: {aggregate: {of: amount, source: paymnets}, window: {form: -7d}}
          e: {available_at: {colum: at}}
          a: {available_at: 0d}
        sources:
          payments: {time: paid_at}
        rules:
          insufficent-gap: warning
        waivers:
          - {rule: future-window}
        """)
    )
    expected = [
        (2, "did you mean `label`"),
        (3, "3min for minutes or 3mo for months"),
        (5, "did you mean `available_at`"),
        (6, "b -> c -> b"),
        (8, "did you mean `payments`"),
        (8, "did you mean `from`"),
        (9, "did you mean `column`"),
        (10, "repeated key `a`, first given on line 5"),
        (14, "did you mean `insufficient-gap`"),
        (16, "`waivers[0].reason` is required"),
    ]
    assert [(line, part) for line, part in expected if not any(at == line and part in m for at, m in found)] == []


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("columns: {a: {available_at: 30}}", "ambiguous without a unit"),
        ("columns: {a: {available_at: befor}}", "did you mean `before`"),
        ("columns: {a: {available_at: updated_at}}", "{column: updated_at}"),
        ("columns: {a: {window: {from: 0d, to: -7d}}}", "runs backwards"),
        ("columns: {a: {aggregate: {function: sum}}}", "`sum` needs `of`"),
        ("columns: {a: {role: ignored}}", "did you mean `ignore`"),
        ("columns: {a: {derived_from: [a]}}", "a -> a"),
        ("columns: {*_at: {role: ignore}}", "needs quotes"),
        ('columns: {"a*": {owner: x}, "*b": {owner: y}, ab: }', "equally specific"),
        ("split: {sets: {train: {until: 2026-02-30}, test: {from: 2026-03-01}}}", "day is out of range"),
        ("split: {sets: {train: {until: 2026-02-01}, test: {from: 2026-03-01}}}", "need a `prediction_point`"),
        ("split: {column: s, sets: {train: {values: [0, 1]}, test: {values: [1]}}}", "choose the same rows"),
        ("split: {sets: {train: {data: a.csv}}}", "at least two sets"),
        ("split: {strategy: group}", "needs `by`"),
        ("data: {path: a.csv, timezone: Mars/Olympus}", "not a time zone"),
        ("rules: {cross-split-duplicates: {significanse: 0.1}}", "did you mean `significance`"),
        ("include: [nowhere.yaml]", "cannot read nowhere.yaml"),
        ("name: !!python/object/apply:os.getcwd []", "tags"),
    ],
)
def test_a_mistake_is_named_on_its_line(project, body, said):
    assert [line for line, message in problems(project.check(HEAD + body)) if said in message] == [3]


def test_a_cycle_of_includes_is_named(project):
    project.write("a.yaml", "include: [teams/b.yaml]")
    project.write("teams/b.yaml", "include: [../a.yaml]")
    assert "a.yaml -> teams/b.yaml -> a.yaml" in problems(project.check(HEAD + "include: [a.yaml]"))[0][1]


def test_a_broken_spec_does_not_hide_the_others(project):
    project.write("broken.datalint.yml", "version: 2\nlabel: y")
    result = project.check(HEAD + "columns: {a: {available_at: after}}")
    assert result.status == 2
    assert "broken.datalint.yml:1:10" in result.err
    assert [finding["columns"] for finding in result.json["findings"]] == [["a"]]


def test_a_folder_without_specs_is_not_a_pass(project):
    assert "no spec under ." in problems(project.check())[0][1]


def test_names_mean_what_was_typed(project):
    result = project.check(HEAD + "columns: {no: &late {available_at: +1d}, 010: *late, 1.10: {<<: *late, owner: off}}")
    assert [(f["columns"], f["owner"]) for f in result.findings] == [(["no"], None), (["010"], None), (["1.10"], "off")]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("label: {column: y, available_at: +30d}", "write `maturation: +30d`"),
        ("label: {column: y, maturation: 10d}\ncolumns: {y: {available_at: 30d}}", "raise the maturation to 30d"),
        ("label: y\ncolumns: {a: after}", "keys such as `available_at`"),
        ("label: y\ncolumns:\n\ta: {}", "not tabs"),
    ],
)
def test_a_likely_slip_gets_its_remedy(project, body, said):
    assert said in problems(project.check(f"version: 1\n{body}"))[0][1]
