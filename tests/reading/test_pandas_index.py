"""pandas' index is no feature, however it is stored, and the spec may still use it."""

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather

import datalint

ROWS = pd.DataFrame(
    {
        "id": [5, 3, 9, 3],
        "a": [0.5, 1.5, 2.5, 3.5],
        "y": [0, 1, 0, 1],
    }
)
ROWS["set"] = ["train", "train", "test", "test"]
SPEC = {"version": 1, "label": "y", "split": {"column": "set"}, "columns": {"*": {"available_at": "before"}}}
KEYED = SPEC | {"entities": [{"keys": "id"}]}


def saved(write, name):
    return lambda frame: write(frame, name) or name


WAYS = {
    "frame": lambda frame: frame,
    "arrow table": pa.Table.from_pandas,
    "parquet": saved(pd.DataFrame.to_parquet, "a.parquet"),
    "feather": saved(feather.write_feather, "a.feather"),
}


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("way", WAYS)
def test_an_index_is_no_feature_unless_the_spec_names_it(way):
    assert datalint.check(SPEC, WAYS[way](ROWS.set_axis([4, 1, 8, 2]))).features == ["id", "a"]
    named = WAYS[way](ROWS.set_index("id"))
    assert datalint.check(SPEC, named).features == ["a"]
    assert "id" in datalint.check(SPEC | {"columns": {"id": {"available_at": "before"}}}, named).features
    assert [(one.rule, one.rows) for one in datalint.check(KEYED, named).errors] == [("entity-overlap", 1)]


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("way", WAYS)
def test_a_named_range_is_a_key(way):
    train, test = (ROWS[["a", "y"]].set_axis(pd.RangeIndex(start, start + 8, 2, name="id")) for start in (0, 6))
    data = {"train": train, "test": WAYS[way](test)}
    report = datalint.check(KEYED | {"split": None}, data, select=["entity-overlap", "missing-column"])
    assert [(one.rule, one.rows) for one in report.errors] == [("entity-overlap", 1)]


@pytest.mark.usefixtures("project")
def test_a_first_column_without_a_name_is_an_index():
    ROWS.to_csv("a.csv")
    assert datalint.check(SPEC, "a.csv").features == ["id", "a"]


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_a_category_with_missing_values_is_read_beside_the_index(way, ordered):
    rows = ROWS.assign(id=pd.Categorical(["p", None, "p", None], ordered=ordered)).set_axis([4, 1, 8, 2])
    report = datalint.check(KEYED, WAYS[way](rows))
    assert report.features == ["a"]
    assert [(one.rule, one.rows) for one in report.errors] == [("entity-overlap", 1)]
