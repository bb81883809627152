"""The parts of all origins as one table, with one type for each column."""

import weakref
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import narwhals as nw
import polars as pl

from datalint import prose
from datalint.io.blocks import Block
from datalint.io.failures import reading_of, refusal
from datalint.io.formats import file_part
from datalint.io.frames import Level, frame_levels, frame_part, index_columns, stored_levels, wanted_range, with_range
from datalint.io.locations import files_of
from datalint.io.matching import stack
from datalint.io.normalisation import normalised
from datalint.io.parts import MOST_BYTES_IN_MEMORY, MOST_COLUMNS, Part, Scratch
from datalint.io.table import Frame, Origin, Table, Wanted

MOST_CELLS_COLLECTED = 4_000_000
"""Up to this size, reading every column once costs less than opening the files for each query."""
MOST_CELLS_HELD = 40_000_000
"""Where every column is read anyway, a table of up to this size, some 300 MB, is held rather than read again."""
SHORT_ROWS, SHORT_ROWS_PER_COLUMN = 20_000, 20
"""With no more rows than this, in all or for each column, a query's time goes on planning it."""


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
    blocks: list[Block] = []
    stored: set[str] = set()
    for index, origin in enumerate(origins):
        opened, index_names = _parts(origin, wanted, scratch)
        parts = dict(enumerate(opened, len(files)))
        files += (part.file for part in opened)
        for _, alike in groupby(parts.items(), key=lambda pair: _layout(pair[1])):
            members = dict(alike)
            first = next(iter(members.values()))
            names = _in_the_case_of(wanted, _names(first)) if first.is_cells else _names(first)
            stored.update(name for name in names if name not in index_names)
            own = {fields.setdefault(name, f"c{len(fields)}"): name for name in names}
            if len(fields) > MOST_COLUMNS:
                message = f"{first.file} passes the limit of {MOST_COLUMNS:,} columns"
                raise refusal(f"{message}; divide the features among several tables", origin.span)
            blocks.append(Block(origin, index, members, own, wanted, scratch))
    _refuse_headerless(blocks, wanted)
    fields = {name: field for name, field in fields.items() if name not in wanted.unused}

    size = sum(part.size for block in blocks for part in block.parts.values())
    zone = next((origin.data.timezone for origin in origins if origin.data.timezone), None)
    with reading_of(prose.listed(files, most=3), origins[0].span):
        frame, fields = stack(blocks, fields, wanted, zone, size)
        is_parsed = all(block.first.is_cells for block in blocks) and size <= MOST_BYTES_IN_MEMORY
        height = sum(block.height for block in blocks)
        is_cheap = is_parsed or height * len(fields) <= MOST_CELLS_COLLECTED
        is_held = is_cheap or (wanted.many_passes and height * len(fields) <= MOST_CELLS_HELD)
        is_short = is_held and height <= max(SHORT_ROWS, SHORT_ROWS_PER_COLUMN * len(fields))

        def held(rows: Frame) -> Frame:
            query: pl.LazyFrame = rows.to_native()
            return nw.from_native(query.collect(engine="in-memory" if is_short else "auto").lazy())

        # Spellings are tested ten times as fast on a scan, where Polars sees Parquet's dictionaries of distinct values.
        scan = nw.from_native(frame)
        rows = held(scan) if is_cheap or is_short else scan
        respelled = _normalised(rows, fields, blocks, wanted)
        if is_held and (respelled is scan or respelled is not rows):
            respelled = held(respelled)

    headers = [
        {part.file: frozenset(b.names.values()).intersection(fields) for b in own for part in b.parts.values()}
        for _, own in groupby(blocks, key=lambda block: block.origin_index)
    ]
    return Table(
        respelled,
        fields,
        tuple(files),
        tuple(frozenset(fields).difference(*own.values()) for own in headers),
        zone,
        index_columns=frozenset(fields).difference(stored),
        lacking={file: names for own in headers for file, names in lacking(own).items()},
        is_short=is_short,
    )


def lacking(headers: Mapping[str, Collection[str]]) -> dict[str, frozenset[str]]:
    """For each file that lacks any, the columns that another has."""
    names = frozenset[str]().union(*headers.values())
    return {file: names.difference(own) for file, own in headers.items() if len(own) < len(names)}


def _parts(origin: Origin, wanted: Wanted, scratch: Scratch) -> tuple[list[Part], frozenset[str]]:
    """An origin's parts, and the columns that hold pandas' index."""
    if origin.frame is not None:
        opened = [(frame_part(origin, scratch), frame_levels(origin.frame))]
    else:
        opened, known = [], dict[object, list[Level]]()
        for file in files_of(origin):
            part = file_part(file, origin, wanted.names, scratch)
            # Files with the same columns have the same index, so most cost no second look at their metadata.
            if part.names not in known or wanted_range(part.names, known[part.names], wanted.names):
                with reading_of(file.name, origin.span):
                    known[part.names] = stored_levels(file)
            opened.append((part, known[part.names]))
    parts, index = [], frozenset[str]()
    for part, levels in opened:
        if not part.names:
            raise refusal(f"{part.file} has no columns", origin.span)
        level = wanted_range(part.names, levels, wanted.names)
        parts.append(with_range(part, level) if level else part)
        index |= index_columns(part.names, levels)
    marks = {part.decimal for part in parts} - {None}
    return [part._replace(decimal=next(iter(marks))) for part in parts] if len(marks) == 1 else parts, index


def _refuse_headerless(blocks: Sequence[Block], wanted: Wanted) -> None:
    """A file whose first row was taken for its header shares no name with the file that best fits the spec."""
    headers = {block: set(list(block.names.values())[: len(block.first.names)]) - {""} for block in blocks}
    best = max(blocks, key=lambda block: len(headers[block] & wanted.names))
    for block in blocks:
        if block is not best and headers[block].isdisjoint(headers[best]):
            cause = "has no header, or" if block.first.is_cells else "has"
            raise block.refusal(
                f"{block.first.file} {cause} none of the column names of {best.first.file}; "
                "give every file the same header"
            )


def _normalised(rows: Frame, fields: Mapping[str, str], blocks: Sequence[Block], wanted: Wanted) -> Frame:
    cells = {field for block in blocks for field in block.names if block.holds_cells(field)}
    integers = {field for block in blocks for field, dtype in block.rows.collect_schema().items() if dtype.is_integer()}
    return normalised(
        rows,
        fields,
        wanted,
        lambda query: query.to_native().collect(),
        shared=fields.values() if blocks[-1].origin_index else (),
        typed=set(fields.values()) - cells if blocks[-1].origin_index else (),
        untyped=cells | integers,
        decimal="," if any(block.first.decimal == "," for block in blocks) else ".",
    )


def _layout(part: Part) -> object:
    return part.names, part.layout, part.decimal, [name for name, _ in part.partitions]


def _names(part: Part) -> list[str]:
    """A saved index has a blank header, and keeps it. Any further column without a name is called by its position."""
    names: list[str] = []
    for position, name in enumerate(part.names, 1):
        names.append(name if name is not None else f"(column {position})" if "" in names else "")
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
