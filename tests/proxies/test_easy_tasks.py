import numpy as np
import polars as pl
import pytest

from benchmarks.leaks.tables import loans, loans_spec

SPEC = {"version": 1, "data": "data.parquet", "label": {"column": "y"}}


def found(project, table, spec=SPEC):
    findings = project.check(spec, table, "--select", "target-proxy").json["findings"]
    return sorted((finding["severity"], finding["columns"]) for finding in findings)


def species(measurements, rows=900):
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=rows)
    sizes = {f"size{index}": (rng.normal(10 + 5 * kind, 1)).round(2) for index in range(measurements)}
    return pl.DataFrame({"y": np.array(["kite", "owl", "wren"])[kind], **sizes})


def test_many_measurements_that_mark_a_class_are_one_note(project):
    ((severity, columns),) = found(project, species(8))
    assert severity == "info"
    assert len(columns) >= 5


def test_the_petals_of_iris_are_one_note(project):
    from sklearn.datasets import load_iris

    sizes, kind = load_iris(return_X_y=True)
    table = pl.DataFrame(sizes, schema=["x0", "x1", "x2", "x3"]).with_columns(y=kind)
    assert found(project, table) == [("info", ["x2", "x3"])]


@pytest.mark.parametrize(("apart", "slips"), [(0.1, 0), (0.1, 0.003), (3, 0.003)])
def test_a_comparison_is_no_easy_task_where_it_far_outdoes_either_column(project, apart, slips):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=2_000) + apart * rng.normal(size=(2, 2_000))
    table = pl.DataFrame({"a": first, "b": second, "y": (first + second > 0) ^ (rng.random(2_000) < slips)})
    assert found(project, table) == [("warning", ["a", "b"])]


def test_an_easy_task_does_not_excuse_a_field_that_one_class_alone_has(project):
    table = species(8).with_columns(x=pl.when(pl.col("y") == "owl").then(pl.int_range(pl.len()) % 7))
    assert [one for one in found(project, table) if one[0] != "info"] == [("warning", ["x"])]


@pytest.mark.parametrize("rows", [400, 3_000])
@pytest.mark.parametrize("leaks", [2, 3, 6])
def test_leaks_do_not_excuse_each_other(project, rows, leaks):
    rng = np.random.default_rng(0)
    table = loans(rng, rows=rows)
    flags = {f"x{index}": (table["y"] == 1) & pl.Series(rng.random(rows) < 0.85) for index in range(leaks)}
    warned = found(project, table.with_columns(**flags), loans_spec(data="data.parquet"))
    assert {name for severity, names in warned for name in names if severity == "warning"} == set(flags)


def test_nor_do_two_amounts_whose_sum_nearly_gives_the_class(project):
    rng = np.random.default_rng(0)
    y = rng.random(3_000) < 0.3
    first, second = y * (rng.random((2, 3_000)) < 0.92) * rng.gamma(2, 40, (2, 3_000))
    assert found(project, pl.DataFrame({"a": first, "b": second, "y": y})) == [("warning", ["a", "b"])]


def test_a_pair_that_orders_a_few_rows_is_not_believed(project):
    first, second = np.random.default_rng(0).normal(size=(2, 400))
    table = pl.DataFrame({"a": first, "b": second, "y": first > second})
    assert found(project, table.head(45)) == []
    assert found(project, table) == [("warning", ["a", "b"])]
