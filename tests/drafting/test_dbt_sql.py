"""What SQL makes of a column, judged by `check` on the draft."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

CASES = yaml.safe_load(Path(__file__).with_name("sql_cases.yaml").read_text(encoding="utf-8"))
SNAPSHOTS = "with s as (select * from stg_snapshots), payments as (select * from raw_payments)"


def verdict(shop, sql):
    if not sql.startswith(("select", "with")):
        sql = f"select * except (snapshot_id), {sql} as x from s"
    sql = sql.replace("(W", "(partition by customer_id order by scored_at")
    shop.recompile(f"{SNAPSHOTS} select * from ({sql}) final")
    staged = shop.manifest["nodes"]["model.shop.stg_snapshots"]["columns"]
    staged["amount"] = {"name": "amount", "meta": {"datalint": {"available_at": "0d"}}}
    rules = [finding["rule"] for finding in shop.check().findings if "x" in finding["columns"]]
    return {"unknown-availability": "unknown"}.get(rules[0], rules[0]) if rules else "passes"


@pytest.mark.parametrize(("sql", "expected"), [(sql, expected) for expected in CASES for sql in CASES[expected]])
def test_case(shop, sql, expected):
    assert verdict(shop, sql) == expected, Path("datalint.yaml").read_text()


@pytest.mark.parametrize(
    ("adapter", "later"),
    [
        ("snowflake", "DATEADD(day, 2, s.SCORED_AT)"),
        ("bigquery", "timestamp_add(s.`scored_at`, interval 2 day)"),
        ("postgres", "s.scored_at + interval '2 days'"),
        ("databricks", "date_add(s.scored_at, 2)"),
        ("sqlserver", "dateadd(day, 2, s.[scored_at])"),
        ("unheard_of", "s.scored_at + interval '2' day"),
    ],
)
def test_dialects(shop, adapter, later):
    shop.manifest["metadata"]["adapter_type"] = adapter
    sql = f"select s.*, (select sum(paid) from payments where payer = s.customer_id and paid_at < {later}) as x from s"
    assert verdict(shop, sql) == "future-window"
    assert yaml.safe_load(Path("datalint.yaml").read_text())["columns"]["x"]["window"] == {"to": "+2d"}


EDGES = ["unbounded preceding", "2 preceding", "1 preceding", "current row", "1 following", "unbounded following"]
FRAMES = [f"rows between {start} and {end}" for place, start in enumerate(EDGES[:-1]) for end in EDGES[max(place, 1) :]]
CALLS = st.one_of(
    st.tuples(st.sampled_from(["lag(amount)", "lead(amount)", "lag(amount, 2)", "lead(amount, 2)"]), st.just("")),
    st.tuples(st.sampled_from(["sum(amount)", "first_value(amount)"]), st.sampled_from(["", *FRAMES])),
)


@given(CALLS, st.sampled_from(["asc", "desc"]))
def test_a_window_passes_only_if_later_rows_cannot_change_it(shop, call, direction):
    sql = f"{call[0]} over (order by scored_at {direction} {call[1]})"

    def middle(later):
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("create table s (scored_at, amount)")
            database.executemany("insert into s values (?, ?)", [(t, t + later * (t > 4)) for t in range(9)])
            return dict(database.execute(f"select scored_at, {sql} from s"))[4]

    found = verdict(shop, sql)
    assert found != "unknown"
    assert (found == "passes") == (middle(0) == middle(100))
