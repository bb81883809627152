"""Keys that no column holds: a part of an id, and a pair of columns in either order."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint import prose
from datalint.analysis.arrays import Floats, on_sample
from datalint.analysis.columns import LARGEST_EXACT, Column, is_integral
from datalint.analysis.keys import PROSE, Codes, is_name_like, looks_like_id
from datalint.analysis.labelled import Labelled
from datalint.analysis.lookups import LEAST_ENTITIES
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0

_SIGNS = r"\p{L}\p{N}"
_PART, _BREAK = f"[{_SIGNS}]+", f"[^{_SIGNS}]+"
STEMS = (
    *((rf"(?:{_BREAK}{_PART}){{{n}}}$", "", f"without its last {n} parts") for n in (2, 3)),
    (rf"{_BREAK}{_PART}$", "", "without its last part"),
    *((rf"^((?:{_PART}{_BREAK}){{{n - 1}}}{_PART}).*$", "$1", f"up to its part {n}") for n in (1, 2, 3)),
    (rf"^{_PART}{_BREAK}", "", "without its first part"),
    *((rf"^(?:{_PART}{_BREAK}){{{n - 1}}}({_PART}).*$", "$1", f"in its part {n}") for n in (2, 3, 4)),
    (rf"^(?:.*{_BREAK})?({_PART}){_BREAK}{_PART}$", "$1", "in its last part but one"),
    (rf"^.*{_BREAK}", "", "in its last part"),
    (r"^([^0-9]*[0-9]+).*$", "$1", "up to its first number"),
    (r"^[^0-9]*([0-9]+).*$", "$1", "in its first number"),
)
"""What is replaced in an id to leave its stem, by what, and how to say so. Both engines read these patterns alike."""
LAST_CHARACTERS = (1, 2, 3)
"""An id without breaks, such as 100 * patient + visit, loses these."""
COUNTER_DIGITS = 9
"""A position that takes so many digits is part of a running number, whose blocks of ten are no families."""
PREVIEW_ROWS = 200
"""They show which stems differ from the id and from each other, which spares trying most on the whole sample."""
LEAST_SHARED = 0.3
"""The two ends of a pair name the same things, so this share of the values of one occurs in the other too."""
MOST_ENDS, MOST_PAIRS = 12, 6
"""The declared keys and then the columns with the most values are paired, and so many pairs are tried in any case."""
NEIGHBOURS, SWAPS_Z = 3, 4
"""Each column is also paired with the next few, and tried if their swaps are so many standard errors above chance."""


class GroupKey(NamedTuple):
    """Rows are related that agree in `family`, which is text, and differ in `version`."""

    names: tuple[str, ...]
    family: nw.Expr
    version: nw.Expr
    words: str
    """Completes "held-out rows have ..."."""
    group: str
    """Completes "split by ..."."""
    parts: Sequence[nw.Expr]
    """They are equal just where `family` is, and quicker to compute on all rows."""
    is_pair: bool = False


def group_keys(data: Dataset, sample: Labelled, names: Sequence[str]) -> Iterator[GroupKey]:
    """Ignored columns count too: a model can recognise a relative without its id."""
    whole = [name for name in names if _may_name(sample.series(name))]
    named = [name for name in whole if sample.column(name).cardinality >= LEAST_ENTITIES]
    named = [name for name in named if is_name_like(sample.column(name))]
    near = [ends for step in range(1, NEIGHBOURS + 1) for ends in zip(named, named[step:], strict=False)]
    named.sort(key=lambda n: (n not in data.key_columns, not sample.column(n).is_text, -sample.column(n).cardinality))
    for name in (name for name in named if _is_id(data, sample, name)):
        yield from _stems(name, sample.column(name))
    pairs = dict.fromkeys(tuple(sorted(ends)) for ends in (*combinations(named[:MOST_ENDS], 2), *near))
    levels = {name: _levels(sample.column(name)) for name in named}
    for rank, ends in enumerate(ends for ends in pairs if _share_values(sample, levels, *ends)):
        if rank < MOST_PAIRS or _are_swapped(pl.DataFrame([*map(sample.series, ends)]).drop_nulls()):
            yield from _unordered(data, sample, ends)


def _may_name(cells: pl.Series) -> bool:
    """Whole numbers become floats where some are blank."""
    if cells.dtype.is_float():
        return bool((cells.head(PREVIEW_ROWS) % 1 == 0).all())
    return cells.dtype == pl.String or is_integral(cells.dtype)


def _is_id(data: Dataset, sample: Labelled, name: str) -> bool:
    column = sample.column(name)
    if column.is_text:
        preview = column.series.drop_nulls().head(PREVIEW_ROWS)
        return 2 * preview.str.contains(PROSE).sum() < len(preview)
    return name in data.key_columns or (2 * column.cardinality > len(column.order) and looks_like_id(column.series))


def _plain(cells: pl.Series) -> nw.Expr:
    """A sampled column's expression, with floats as the integers that they stand for."""
    values = nw.col(cells.name)
    return nw.when(values.abs() < LARGEST_EXACT).then(values).cast(nw.Int64) if cells.dtype.is_float() else values


def _text(cells: pl.Series) -> nw.Expr:
    return _plain(cells).cast(nw.String)


def _in_order(one: nw.Expr, other: nw.Expr) -> list[nw.Expr]:
    return [nw.when(one < other).then(first).otherwise(last) for first, last in ((one, other), (other, one))]


def _stems(name: str, column: Column) -> Iterator[GroupKey]:
    """Those that join some of the sample's ids."""
    cells, text = column.series, _text(column.series)
    preview = on_sample(cells.drop_nulls().head(PREVIEW_ROWS).to_frame(), text)
    cuts = [
        (rf".{{{count}}}$", "", f"without its last {prose.counted(count, 'character')}")
        for count in LAST_CHARACTERS
        if preview.str.extract(rf"([0-9]).{{{count - 1}}}$").drop_nulls().n_unique() < COUNTER_DIGITS
    ]
    if not (cuts or column.is_text):
        return
    ids = on_sample(cells.gather(column.first).to_frame(), text)
    # Unicode's classes take a millisecond each to compile.
    signs = "A-Za-z0-9" if (ids.str.len_bytes() == ids.str.len_chars()).all() else _SIGNS
    seen, least = {tuple(preview.to_list())}, min(LEAST_ENTITIES, preview.n_unique()) / 2
    for pattern, kept, words in (*STEMS, *cuts) if column.is_text else cuts:
        quick = pattern.replace(_SIGNS, signs)
        stems = tuple(preview.str.replace_all(quick, kept).to_list())
        if stems not in seen and len(set(stems)) >= least:
            seen.add(stems)
            if ids.str.replace_all(quick, kept).n_unique() < len(ids):
                stem = text.str.replace_all(pattern, kept)
                yield GroupKey((name,), stem, text, f"the same `{name}` {words}", f"`{name}` {words}", [stem])


def _levels(column: Column) -> Floats | Codes:
    return column.series.gather(column.first).hash().to_numpy() if column.is_text else column.levels


def _share_values(sample: Labelled, levels: Mapping[str, Floats | Codes], one: str, other: str) -> bool:
    first, second = sample.column(one), sample.column(other)
    if first.is_text != second.is_text:
        return False
    ours, theirs = levels[one], levels[other]
    shared = np.isin(ours, theirs).sum()
    # A sample of many distinct things shows few of them twice.
    is_sparse = first.is_text or 2 * min(len(ours), len(theirs)) > len(sample.rows)
    return bool(shared >= (LEAST_ENTITIES / 2 if is_sparse else LEAST_SHARED * max(len(ours), len(theirs))))


def _are_swapped(ends: pl.DataFrame) -> bool:
    """Whether more rows hold another row's two values in the other order than do once the columns are misaligned."""
    one, other = ((cells if cells.dtype == pl.String else cells.cast(pl.Float64)).hash().to_numpy() for cells in ends)

    def swaps(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> int:
        first, second = first[first != second], second[first != second]
        stored, swapped = np.sort(3 * first + second), np.sort(3 * second + first)
        return int((stored.searchsorted(swapped, "right") - stored.searchsorted(swapped)).sum()) // 2

    by_chance = swaps(one, np.roll(other, len(other) // 3))
    return bool(swaps(one, other) > by_chance + SWAPS_Z * (2 * by_chance + 1) ** 0.5)


def _unordered(data: Dataset, sample: Labelled, ends: Sequence[str]) -> Iterator[GroupKey]:
    """Two teams meet often, so a pair is also tried within each moment."""
    one, other = (_text(sample.series(name)) for name in ends)
    ordered, plain = _in_order(one, other), _in_order(*(_plain(sample.series(name)) for name in ends))
    dates = [name for name in data.table.fields if data.table.dtype(name) in (nw.Date, nw.Datetime)]
    moment = [data.clock.anchor] if T0 in data.times.present else dates[:1]
    for within in ([], moment) if moment else ([],):
        family = nw.concat_str([*ordered, *(data.col(name).cast(nw.String) for name in within)], separator="\1")
        group = f"the unordered pair of {prose.named(ends)}"
        words, parts = f"the same {prose.named(ends)}, swapped,", [*plain, *map(data.col, within)]
        yield GroupKey(tuple(ends), family, one, words, group, parts, is_pair=True)
