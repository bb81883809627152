"""From Spark frames, catalogue tables and files to a `Table`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import narwhals as nw

from datalint.dataset import reading
from datalint.dataset.table import Origin, Table, Wanted

if TYPE_CHECKING:
    from datalint.dataset.spark_adapter import SparkAdapter


def read(adapter: "SparkAdapter", origins: Sequence[Origin], wanted: Wanted) -> Table:
    import polars as pl

    table = reading.read(origins, wanted)
    path = Path(adapter.held.enter_context(tempfile.TemporaryDirectory(prefix="datalint-")), "staged.parquet")
    native = table.frame.to_native()
    schema = native.collect_schema()
    times = {field: dtype for field, dtype in schema.items() if isinstance(dtype, pl.Datetime)}
    native.cast({field: pl.Datetime("us", dtype.time_zone) for field, dtype in times.items()}).sink_parquet(path)
    zones = {name: zone for name, field in table.fields.items() if field in times and (zone := times[field].time_zone)}
    frame = nw.from_native(adapter.session.read.parquet(str(path)))
    return Table(frame, table.fields, table.files, table.absent, table.timezone, zones)
