import re
import textwrap

import polars as pl
import pytest
import yaml
from review.specs import SPEC

from datalint.spec.loading import load

HEAD = "version: 1\ndata: data.parquet\nprediction_point: at\nlabel: {column: y, maturation: 7d}\n"
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(1)</script>",
    "\"'`: #{}[], &a \\",
    "null",
    "no",
    "<<",
    "__proto__",
    "two\nlines\x85\u2028\u202e\x7f",
    "größe 😀",
    " 007",
]


def write(project, spec, *names):
    times = pl.Series(["2026-01-01", "2026-01-02"]).str.to_datetime()
    table = pl.DataFrame({"y": [0, 1], "at": times, "seen_at": times, **{name: [1, 1] for name in names}})
    project.write("data.parquet", table)
    project.write("datalint.yaml", (HEAD + textwrap.dedent(spec).lstrip("\n")).encode())


@pytest.fixture
def review(project, visit):
    def open_review(*options, width=1366):
        result = project.run("review", "datalint.yaml", "--output", "review.html", *options)
        assert result.status == 0, result.err
        return visit(project.folder / "review.html", width)

    return open_review


def form(page, name):
    return page.get_by_role("group", name=f"Answer for {name}", exact=True)


def answer(group, **fields):
    for name, value in fields.items():
        field = group.locator(f"[name={name}]")
        if name in ("when", "changed", "unit"):
            field.select_option(value)
        else:
            field.check() if value is True else field.fill(value)


def paste(project, page):
    """Do as the page says, and load the spec once `check` has accepted it."""
    for box in page.locator(".paste").all():
        how, text = box.locator("p").inner_text(), box.locator("textarea").input_value()
        block = re.fullmatch(r"In (.+), replace the whole columns block \(lines (\d+) to (\d+)\) with this\.", how)
        path = project.folder / (block or re.fullmatch(r"Add this at the end of (.+)\.", how))[1]
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
        lines[slice(int(block[2]) - 1, int(block[3])) if block else slice(len(lines), None)] = [text]
        path.write_text("".join(lines), encoding="utf-8")
    result = project.check()
    assert result.status in (0, 1), result.err
    return load("datalint.yaml")


def dates(spec, *names):
    return [str(spec.declaration(name).column.available_at) for name in names]


def shown(page):
    return page.locator(".question:not([hidden]) h3").all_text_contents()


def test_answers_make_a_spec_that_passes_and_keeps_the_rest(project, review):
    spec = """
        columns:  # ours
            # Ask twice.
            age:
                description: |
                    Years # whole
                available_at: unknown  # a suspect
                owner: crm

            kept:   {available_at: -1 day}   # as it was
            "pay_*": {available_at: unknown, owner: billing}
        # The rules.
        rules: {unknown-availability: error}
    """
    write(project, spec, "age", "kept", "pay_a", "pay_b", "pay_late", "score")
    assert project.check().status == 1
    page = review()
    assert shown(page) == ["seen_at", "score", "kept", "age", "pay_*"]
    answer(form(page, "age"), when="earlier", amount="36", unit="h", changed="never")
    answer(form(page, "pay_*"), when="before")
    page.get_by_role("button", name="pay_late").click()
    answer(form(page, "pay_late"), when="later", amount="4", drop=True)
    answer(form(page, "score"), when="stamp", stamp="seen_at", owner="risk: EU")
    page.reload()
    paste(project, page)
    assert (project.folder / "datalint.yaml").read_text().removeprefix(HEAD).splitlines() == [
        "columns:  # ours",
        "    # Ask twice.",
        '    age: {description: "Years # whole\\n", available_at: -36h, owner: crm}'
        "  # a suspect  # never changed afterwards",
        "",
        "    kept:   {available_at: -1 day}   # as it was",
        '    "pay_*": {available_at: before, owner: billing}',
        '    score: {available_at: {column: seen_at}, owner: "risk: EU"}',
        "    pay_late: {available_at: +4d, role: ignore}",
        "# The rules.",
        "rules: {unknown-availability: error}",
    ]
    assert project.check().findings == []


def test_an_overwritten_value_is_late_and_half_an_answer_is_none(project, review):
    write(project, "columns:\n  stamped: {available_at: {column: seen_at}}\n", "status", "vague", "typo", "stamped")
    page = review()
    answer(form(page, "status"), when="before", changed="lost")
    answer(form(page, "stamped"), changed="lost")
    answer(form(page, "vague"), when="earlier", amount="1.5")
    answer(form(page, "typo"), when="stamp", stamp="status")
    assert "too late" in form(page, "status").locator("output").inner_text()
    assert "whole number" in form(page, "vague").locator("output").inner_text()
    spec = paste(project, page)
    assert dates(spec, "status", "vague", "typo") == ["after", "None", "None"]
    assert spec.declaration("stamped").column.available_at.column == "seen_at"


@pytest.mark.parametrize(
    "columns",
    [
        'columns: {"a_*": {description: d}, a_own: {available_at: -1d}}',
        'columns:\n  "a_*": &same {description: d}\n  b: {<<: *same, role: ignore}\n  a_own: {available_at: -1d}\n',
        'columns:\r\n  "a_*":\r\n    description: d\r\n  "*_1": {role: feature}\r\n  a_own: {available_at: -1d}\r\n',
    ],
    ids=["braces", "aliases", "equal patterns"],
)
def test_a_groups_answer_reaches_its_columns_and_no_others(project, review, columns):
    write(project, columns, "a_1", "a_2", "a_3", "a_own", "b")
    page = review()
    answer(form(page, "a_*"), when="later", drop=True, owner="ops")
    page.get_by_role("button", name="a_3").click()
    spec = paste(project, page)
    assert dates(spec, "a_1", "a_2", "a_own") == ["after", "after", "-1d"]
    assert dates(spec, "a_3") in (["unknown"], ["None"])
    assert spec.features(["a_1", "a_2", "a_3", "a_own"]) == ("a_3", "a_own")
    assert [spec.owner(name) for name in ("a_1", "a_3", "a_own")] == ["ops", "ops", None]
    assert spec.declaration("a_2").column.description == "d"


def test_columns_that_are_asked_about_apart_keep_their_date(project, review):
    write(project, 'columns:\n  "a_*": {available_at: -1d, owner: crm}\n', "a_1", "a_2", "a_3")
    project.run("sign", "datalint.yaml", "--owner", "crm")
    write(project, 'columns:\n  "a_*": {available_at: -1d, owner: crm}\n', "a_1", "a_2", "a_3", "a_new", "a_newer")
    page = review()
    new, old = form(page, "a_*").all()
    answer(old, when="earlier", amount="2")
    assert page.locator("textarea").input_value().splitlines()[1:] == [
        '  "a_*": {available_at: -2d, owner: crm}',
        "  a_new: {available_at: -1d}",
        "  a_newer: {available_at: -1d}",
    ]
    answer(new, when="later")
    assert dates(paste(project, page), "a_1", "a_new", "a_newer") == ["-2d", "after", "after"]


def test_one_answer_serves_the_rest_but_not_a_suspect_or_another_owner(project, review):
    spec = "columns:\n  theirs: {owner: risk}\npreprocessing: [{step: scale, columns: scaled, fitted_on: all}]\n"
    write(project, spec + "rules: {preprocessing-before-split: warning}\n", "a", "scaled", "b", "c", "theirs")
    page = review()
    answer(form(page, "b"), when="later")
    answer(form(page, "a"), when="before")
    form(page, "a").get_by_role("button", name="Same for the rest").click()
    expected = ["None", "before", "None", "after", "before", "None"]
    assert dates(paste(project, page), "seen_at", "a", "scaled", "b", "c", "theirs") == expected


def test_answers_go_to_the_file_that_declares_the_column(project, review):
    write(
        project, "include: risk.yaml\ncolumns:\n  both: {available_at: unknown}\n  mine: {owner: ml}\n", "both", "mine"
    )
    project.write("risk.yaml", "owner: risk\ncolumns:\n  both: {available_at: unknown}\n")
    page = review("--owner", "risk")
    answer(form(page, "both"), when="before")
    how = page.locator(".paste p").all_inner_texts()
    assert "replace the entries" in how[0]
    assert "whole columns block" in how[1]
    assert page.locator("textarea").first.input_value() == "  both: {available_at: before}\n"
    page = review()
    answer(form(page, "both"), when="before")
    assert dates(paste(project, page), "both") == ["before"]


def test_hostile_names_stay_text_and_come_back_unchanged(project, review):
    columns = {name: {"owner": name, "description": name} for name in HOSTILE[::2]}
    write(project, yaml.safe_dump({"name": HOSTILE[1], "columns": columns}), *HOSTILE)
    page = review()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert {HOSTILE[0], HOSTILE[1]} < set(shown(page))
    answer(page.locator(".form").first, when="before")
    for button in page.get_by_role("button", name="Same as above").all()[1:]:
        button.click()
    spec = paste(project, page)
    assert dates(spec, *HOSTILE) == ["before"] * len(HOSTILE)
    assert [spec.owner(name) for name in columns] == list(columns)


def test_filters_and_keyboard(project, review):
    project.write("datalint.yaml", SPEC)
    page = review()
    page.get_by_label("Status").select_option("open")
    assert shown(page) == ["tenure", "mystery", "limit", "headroom"]
    page.get_by_label("Status").select_option("")
    page.get_by_label("Owner", exact=True).select_option(label="risk")
    assert sorted(shown(page)) == ["headroom", "limit", "score"]
    page.keyboard.press("/")
    page.keyboard.type("HEADROOM")
    assert (shown(page), page.locator(".agenda:visible").count()) == (["headroom"], 1)
    page.keyboard.press("Enter")
    page.keyboard.type("Nob")
    assert (
        "headroom: {derived_from: [limit, tenure], owner: risk, available_at: unknown}"
        in page.locator("textarea").input_value()
    )


def test_late_columns_cross_the_line_and_the_page_fits_a_phone(project, review):
    project.write("datalint.yaml", SPEC)
    page = review(width=375)

    def place(name, shape):
        box = page.locator(".lanes > div", has_text=name).locator(shape).bounding_box()
        return box["x"] + box["width"] / 2

    assert place("limit", "circle") < place("tenure", "circle") < place("refund", ".now") < place("refund", "circle")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_thousand_columns_are_few_questions_and_each_can_be_found(project, review):
    spec = "columns:\n" + "".join(f'  "g{group}_*": {{owner: team}}\n' for group in range(10))
    write(project, spec, *(f"g{group}_c{index}" for group in range(10) for index in range(100)))
    page = review()
    assert len(shown(page)) == 11
    page.get_by_label("Search columns").fill("g7_c42")
    assert shown(page) == ["g7_*"]
    assert page.locator(".found:visible").all_inner_texts() == ["g7_c42"]


def test_without_data_an_exception_is_typed_and_a_pattern_spares_other_entries(project, review):
    write(project, 'columns:\n  "a.*": {available_at: unknown}\n  a.own: {available_at: -1d}\n', "a.1", "a.2", "a.own")
    page = review("--no-data")
    answer(form(page, "a.*"), when="before")
    assert form(page, "a.*").locator("[name=drop]").is_disabled()
    for name in ("a_1", "a.1", "a.2"):
        page.get_by_label("A column that differs").fill(name)
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Undo").first.click()
    answer(form(page, "a.2"), when="later")
    assert dates(paste(project, page), "a_1", "a.1", "a.2", "a.own") == ["None", "before", "after", "-1d"]
