"""A table holds categories as text. The files that `fix` writes get back the types that the given ones had."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import polars as pl

from datalint.io.formats import file_part
from datalint.io.locations import File, files_of
from datalint.io.parts import Scratch
from datalint.io.table import Origin


def category_types(origins: Sequence[Origin], tables: Sequence[pl.DataFrame]) -> dict[str, pl.DataType]:
    """One type for all the `tables`, for each of their text columns that the origins' files hold as categories."""
    stored: dict[str, list[pl.DataType]] = {}
    for name, dtype in _stored(origins):
        stored.setdefault(name, []).append(dtype)
    found: dict[str, pl.DataType] = {}
    for name, dtypes in stored.items():
        columns = [table.get_column(name) for table in tables if name in table]
        if all(one.dtype == pl.String for one in columns):
            levels = list(
                dict.fromkeys(level for one in dtypes if isinstance(one, pl.Enum) for level in one.categories)
            )
            # Another file, or a cell that was rewritten, may have a value that is no level of the enum.
            is_enum = levels and all(one.drop_nulls().is_in(levels).all() for one in columns)
            found[name] = pl.Enum(levels) if is_enum else pl.Categorical()
    return found


def with_categories(table: pl.DataFrame, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame([one.cast(types.get(one.name, one.dtype)) for one in table])


def _stored(origins: Sequence[Origin]) -> Iterator[tuple[str, pl.DataType]]:
    """The categories of each file whose format has them."""
    scratch = Scratch()
    try:
        for origin in origins:
            for file in (one for one in files_of(origin) if one.format in ("parquet", "arrow")):
                part = file_part(file, origin, (), scratch)
                schema = part.scan([part.address], ()).collect_schema()
                types = {name: dtype for name, dtype in schema.items() if dtype in (pl.Categorical, pl.Enum)}
                yield from (types | _ordered(file, [name for name in types if types[name] != pl.Enum])).items()
    finally:
        scratch.remove()


def _ordered(file: File, names: Sequence[str]) -> dict[str, pl.DataType]:
    """Polars reads pandas' ordered categories without their order. pandas reads an enum as ordered categories."""
    if names and not file.is_remote:
        # Without PyArrow, or in a file that only Polars can read, they stay plain categories.
        with suppress(ImportError, OSError, ValueError, KeyError):
            from pyarrow import dataset

            table = dataset.dataset(file.address, format=file.format)
            first = table.head(1, columns=[name for name in names if table.schema.field(name).type.ordered])
            return {name: pl.Enum(first[name].combine_chunks().dictionary.to_pylist()) for name in first.column_names}
    return {}
