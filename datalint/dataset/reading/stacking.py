"""The parts of all origins as one table, with one type for each column."""

import weakref
from collections.abc import Mapping, Sequence
from itertools import groupby

import narwhals as nw
import polars as pl

from datalint import prose
from datalint.dataset.reading.blocks import Block, proven_orders
from datalint.dataset.reading.failures import reading_of, refusal
from datalint.dataset.reading.formats import file_part
from datalint.dataset.reading.frames import frame_part
from datalint.dataset.reading.locations import files_of
from datalint.dataset.reading.matching import converted, is_naive, shared_type, zone_of
from datalint.dataset.reading.parts import Part
from datalint.dataset.reading.scratch import MOST_BYTES_IN_MEMORY, Scratch
from datalint.dataset.table import ORIGIN, ROW, Origin, Table, Wanted
from datalint.spec.data import SET_ZONE

MOST_CELLS_COLLECTED = 4_000_000
"""Up to this size, reading every column once costs less than opening the files for each query."""
MOST_CELLS_HELD = 40_000_000
"""Where every column is read anyway, a table of up to this size, some 300 MB, is held rather than read again."""


def stacked(origins: Sequence[Origin], wanted: Wanted) -> Table:
    scratch = Scratch()
    try:
        table = _table(origins, wanted, scratch)
    except BaseException:
        scratch.remove()
        raise
    weakref.finalize(table, scratch.remove)
    return table


def _table(origins: Sequence[Origin], wanted: Wanted, scratch: Scratch) -> Table:
    fields: dict[str, str] = {}
    files: list[str] = []
    blocks: dict[Block, int] = {}
    unnamed: set[str] = set()
    for index, origin in enumerate(origins):
        parts = dict(enumerate(_parts(origin, wanted, scratch), len(files)))
        files += (part.file for part in parts.values())
        for _, alike in groupby(parts.items(), key=lambda pair: _layout(pair[1])):
            members = dict(alike)
            first = next(iter(members.values()))
            names = _in_the_case_of(wanted, _names(first)) if first.is_cells else _names(first)
            unnamed.update(name for name, given in zip(names, first.names, strict=False) if given is None)
            own = {fields.setdefault(name, f"c{len(fields)}"): name for name in names}
            blocks[Block(origin, members, own, wanted, scratch)] = index

    size = sum(part.size for block in blocks for part in block.parts.values())
    zone = next((origin.data.timezone for origin in origins if origin.data.timezone), None)
    with reading_of(prose.listed(files, most=3), origins[0].span):
        frames = _typed(list(blocks), size)
        schemas = {block: frame.collect_schema() for block, frame in frames.items()}
        types = {field: _shared(name, field, schemas, wanted, zone) for name, field in fields.items()}
        fields = {name: field for name, field in fields.items() if name not in unnamed or types[field] != pl.Null}
        types = {field: _stand_in(name, types, fields, wanted) for name, field in fields.items()}
        frame = pl.concat(_matched(frames[b], schemas[b], types, b, index) for b, index in blocks.items())
        is_parsed = all(block.first.is_cells for block in blocks) and size <= MOST_BYTES_IN_MEMORY
        most = MOST_CELLS_HELD if wanted.many_passes else MOST_CELLS_COLLECTED
        if is_parsed or sum(block.height for block in blocks) * len(fields) <= most:
            frame = frame.collect().lazy()
    absent = tuple(
        frozenset(fields).difference(*(block.names.values() for block in blocks if blocks[block] == index))
        for index in range(len(origins))
    )
    return Table(nw.from_native(frame), fields, tuple(files), absent, zone)


def _parts(origin: Origin, wanted: Wanted, scratch: Scratch) -> list[Part]:
    if origin.frame is not None:
        parts = [frame_part(origin, scratch)]
    else:
        parts = [file_part(file, origin, wanted.names, scratch) for file in files_of(origin)]
    if bare := next((part for part in parts if not part.names), None):
        raise refusal(f"{bare.file} has no columns", origin.span)
    marks = {part.decimal for part in parts} - {None}
    return [part._replace(decimal=next(iter(marks))) for part in parts] if len(marks) == 1 else parts


def _layout(part: Part) -> object:
    return part.names, part.layout, part.decimal, [name for name, _ in part.partitions]


def _names(part: Part) -> list[str]:
    """A saved index has a blank header, and keeps it. Any further column without a name is called by its place."""
    names: list[str] = []
    for place, name in enumerate(part.names, 1):
        names.append(name if name is not None else f"(column {place})" if "" in names else "")
    return names + [name for name, _ in part.partitions]


def _in_the_case_of(wanted: Wanted, names: list[str]) -> list[str]:
    """A header that an export wrote in capitals, or in small letters, as a spec in the other case throughout has it."""
    for case in (str.lower, str.upper):
        recased = list(map(case, names))
        finds_more = len(wanted.names.intersection(recased)) > len(wanted.names.intersection(names))
        fits_spec = all(case(name) == name for name in (*wanted.names, *wanted.patterns))
        if finds_more and fits_spec and len(set(recased)) == len(names):
            return recased
    return names


def _typed(blocks: Sequence[Block], size: float) -> dict[Block, pl.LazyFrame]:
    """A column that is text in one file keeps its text in the others, so that 7 and 1.50 still equal themselves."""

    def values(block: Block) -> dict[str, pl.Expr]:
        return {field: block.typed(field, proven_orders(blocks, field)).alias(field) for field in block.names}

    for block in blocks:
        block.read(size)
    columns = {block: values(block) for block in blocks}
    schemas = [block.rows.select(columns[block].values()).collect_schema() for block in blocks]
    texts = {
        field for schema in schemas for field, dtype in schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)
    }
    for block in blocks:
        if block.floats & texts:
            block.read(size, directly=False)
            columns[block] = values(block)
        for field in texts.intersection(block.trials):
            columns[block][field] = block.trials[field].column.as_text(pl.col(field)).alias(field)
    return {block: block.rows.select(*columns[block].values(), block.row_numbers()) for block in blocks}


def _shared(name: str, field: str, schemas: Mapping[Block, pl.Schema], wanted: Wanted, zone: str | None) -> pl.DataType:
    dtypes = {block: schema[field] for block, schema in schemas.items() if schema.get(field, pl.Null) != pl.Null}
    shared = shared_type(dtypes.values(), zone, exact=name in wanted.keys or name in wanted.numbers)
    if shared is None:
        examples = {dtype: block for block, dtype in reversed(dtypes.items())}
        kinds = prose.listed(f"{dtype} in {block.title}" for dtype, block in reversed(examples.items()))
        raise next(iter(dtypes)).refusal(f"`{name}` is {kinds}, which cannot be compared; give it one type")
    for block, dtype in dtypes.items():
        own = block.origin.data.timezone
        if not is_naive(dtype):
            continue
        if own is None and (zone_of(shared) or (zone and name in wanted.times)):
            raise block.refusal(f"`{name}` has no time zone in {block.title}, and another file has one; {SET_ZONE}")
        if own not in (None, zone) and dtype != pl.Date:
            shared = pl.Datetime("us", zone)
        elif own not in (None, zone) and name in wanted.times:
            raise block.refusal(
                f"`{name}` holds dates alone, which cannot be moved from {own} to {zone}; state one `timezone`"
            )
    return shared


def _stand_in(name: str, types: Mapping[str, pl.DataType], fields: Mapping[str, str], wanted: Wanted) -> pl.DataType:
    """A column's type; for one that is all null, a type that suits its use."""
    if types[fields[name]] != pl.Null:
        return types[fields[name]]
    if name in wanted.times:
        zones = (zone_of(types[field]) for other, field in fields.items() if other in wanted.times)
        return pl.Datetime("us", next(filter(None, zones), None))
    return pl.Float64() if name in wanted.numbers else pl.String()


def _matched(
    frame: pl.LazyFrame, schema: pl.Schema, types: Mapping[str, pl.DataType], block: Block, index: int
) -> pl.LazyFrame:
    zone = block.origin.data.timezone
    return frame.select(
        *(
            converted(pl.col(f) if f in schema else pl.lit(None), schema.get(f, pl.Null()), shared, zone).alias(f)
            for f, shared in types.items()
        ),
        ROW,
        pl.lit(index, pl.Int32).alias(ORIGIN),
    )
