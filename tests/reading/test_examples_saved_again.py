"""The examples, saved again in other ways, give the same findings."""

import gzip
import io
from pathlib import Path

import polars as pl
import pytest
import yaml

EXAMPLES = Path(__file__).parents[2] / "examples"


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def european(rows):
    days = {"date_format": "%d.%m.%Y", "datetime_format": "%d.%m.%Y %H:%M:%S"}
    text = rows.write_csv(separator=";", decimal_comma=True, null_value="#N/A", line_terminator="\r\n", **days)
    return f"\ufeffMonthly export\r\n\r\n{text}\r\n".encode()


def american(rows):
    days = {"date_format": "%m/%d/%Y", "datetime_format": "%m/%d/%Y %I:%M:%S %p"}
    numbers = [
        pl.col(name).map_elements("{:,}".format, pl.String) for name in rows.select(pl.selectors.float()).columns
    ]
    text = rows.with_columns(numbers).write_csv(separator="\t", null_value="NULL", **days)
    return gzip.compress(text.replace("\t", " \t ").encode())


WAYS = {
    "european.csv": european,
    "american.tsv.gz": american,
    "data.parquet": lambda rows: written(rows.write_parquet),
    "data.arrow": lambda rows: written(rows.write_ipc),
    "data.jsonl": lambda rows: written(rows.write_ndjson),
    "data.xlsx": lambda rows: written(rows.write_excel),
}


@pytest.mark.parametrize("example", ["churn", "demand", "housing", "patients"])
def test_an_example_saved_again(project, example):
    path = EXAMPLES / example / "leaky.datalint.yaml"
    expected = project.check(None, None, path).brief
    assert expected
    text = path.read_text(encoding="utf-8")
    data = yaml.safe_load(text)["data"]
    rows = pl.read_csv(path.with_name(data), try_parse_dates=True, infer_schema_length=None)
    for name, save in WAYS.items():
        project.write(name, save(rows))
        assert project.check(text.replace(data, name)).brief == expected, name
