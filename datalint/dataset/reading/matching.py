"""One type for a column in all files, in which equal values are equal."""

from collections.abc import Collection
from contextlib import suppress

import polars as pl

from datalint.dataset.reading.dates import in_zone

_FLOATS = (pl.Float16(), pl.Float32(), pl.Float64())


def plain_type(dtype: pl.DataType) -> pl.DataType:
    """Categories are text, at any depth, and an extension type is what stores it."""
    if dtype in (pl.Categorical, pl.Enum):
        return pl.String()
    if isinstance(dtype, pl.BaseExtension):
        return plain_type(_instance(dtype.ext_storage()))
    if isinstance(dtype, pl.List):
        return pl.List(plain_type(_instance(dtype.inner)))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: plain_type(_instance(field.dtype)) for field in dtype.fields})
    return dtype


def shared_type(dtypes: Collection[pl.DataType], zone: str | None, *, exact: bool) -> pl.DataType | None:
    """None where no type holds them all faithfully.

    Floats meet at the narrowest, since 0.1 widened from 32 bits is not 0.1; unless values must stay `exact`.
    """
    kinds = list(dict.fromkeys(plain_type(dtype) for dtype in dtypes if dtype != pl.Null))
    if len(kinds) < 2:
        return kinds[0] if kinds else pl.Null()
    if all(kind in (pl.Date, pl.Datetime) for kind in kinds):
        zones = [own for kind in kinds if (own := zone_of(kind))]
        return pl.Datetime("us", (zone or zones[0]) if zones else None)
    if pl.String in kinds:
        return pl.String() if all(kind == pl.String or kind.is_integer() for kind in kinds) else None
    if inner := [_instance(kind.inner) for kind in kinds if isinstance(kind, pl.List | pl.Array)]:
        shared = shared_type(inner, zone, exact=exact) if len(inner) == len(kinds) else None
        return None if shared is None else pl.List(shared)
    if all(kind.is_numeric() or kind == pl.Boolean for kind in kinds):
        if floats := [kind for kind in _FLOATS if kind in kinds]:
            return floats[0] if len(floats) > 1 and not exact else pl.Float64()
    elif len({kind.base_type() for kind in kinds}) > 1:
        return None
    with suppress(pl.exceptions.PolarsError):
        return pl.concat([pl.DataFrame(schema={"x": kind}) for kind in kinds], how="vertical_relaxed").dtypes[0]
    return None


def converted(values: pl.Expr, dtype: pl.DataType, shared: pl.DataType, zone: str | None) -> pl.Expr:
    """`values` as the shared type, with null for NaN. `zone` is that of times that state none."""
    if isinstance(dtype, pl.BaseExtension):
        return converted(values.ext.storage(), _instance(dtype.ext_storage()), shared, zone)
    if (target := zone_of(shared)) and dtype not in (pl.Null, shared):
        values = values.cast(pl.Datetime("us", zone_of(dtype)))
        values = (in_zone(values, zone) if zone and not zone_of(dtype) else values).dt.convert_time_zone(target)
    if dtype != shared:
        values = values.cast(shared)
    if shared == pl.Float16:
        values = values.cast(pl.Float32)
    return values.fill_nan(None) if shared.is_float() else values


def zone_of(dtype: pl.DataType) -> str | None:
    return dtype.time_zone if isinstance(dtype, pl.Datetime) else None


def is_naive(dtype: pl.DataType) -> bool:
    return dtype in (pl.Date, pl.Datetime) and not zone_of(dtype)


def _instance(dtype: pl.DataType | pl.datatypes.DataTypeClass) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()
