"""Which cell values an output may show: those that many entities share, and never a key.

Every command asks here before it quotes a cell. Class names, time bounds and booleans need not be asked about.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from datalint.dataset.rows import Dataset, shared
from datalint.io.adapter import Adapter
from datalint.io.table import Frame, Table
from datalint.prose import rounded

WITHHELD = "(withheld)"
LEAST_ROWS = 30
"""Whatever the entities: where none are declared, each row may be a person."""
MANY_ENTITIES = 10
"""More than a household or a small team. Of under twenty entities, half will do, since that singles out nobody."""
FEW_ENTITIES = 2
"""So few are never many, unless they are all that there are."""
DOMINANT_SHARE = 0.9
"""The (n, k) dominance rule: a value is not shared if too few entities hold more of its rows than this. A plain count
of entities would be met by a few stray rows."""
ROUND_DIGITS = 2
"""A number with no more significant digits, such as 7 or 2,500, equals a key or a cell by coincidence."""
MOST_EDGE_DIGITS = 6
"""An edge with more significant digits spells out most of a cell, such as a card's or a telephone's number."""
YEARS = range(1900, 2101)
LEAST_KEY_LENGTH = 5
"""A shorter part of a text equals a key by coincidence."""
MOST_WORDS = 12
"""Of a text that is searched for keys."""
MOST_COUNTS = 200_000
"""Of rows by value and entity, the largest are collected. Leaving out the others can only withhold more."""
SAMPLE_ROWS_EACH = 500
"""A sample of so many rows for each value proves most to be shared, which spares a pass over all."""
FIRST_KEYS = 50_000
"""So many rows nearly always show that there are many entities, which spares a pass over all."""
MOST_SCALE_STEPS = 100
"""So many of a column's least values show whether they form a scale."""
_NAMED_AS_REFERENCE = re.compile(
    r"(^|[\W_])(?i:id|key|ref|no|nr|number|by|to|manager|mgr|supervisor|boss|mentor|owner|parent|referrer|approver"
    r"|assignee|reviewer)$|[a-z](Id|ID|No)$"
)
_NAMED_AS_QUANTITY = re.compile(
    r"(^|[\W_])(n|num|count|age|size|qty|quantity|amount|price|term|(minute|hour|day|week|month|year)s?)([\W_]|$)", re.I
)
_GROUP, _ROWS = "group", "rows"


class Disclosure:
    """The rule for one table. It applies to each column of `keys` in turn, since any of them may name someone."""

    def __init__(self, adapter: Adapter, table: Table, keys: Iterable[str], *, show_values: bool = False) -> None:
        self.adapter, self.table, self.show_values = adapter, table, show_values
        self.keys = [key for key in dict.fromkeys(keys) if key in table]
        self._fields = [table.fields[key] for key in self.keys]

    def may_show(self, name: str, value: Any, holders: nw.Expr, sample: pl.DataFrame | None = None) -> bool:
        """Whether a cell of `name`, or a part of one, may show. `holders` tests for the rows that have it.

        A `sample` of the table may save a pass over it.
        """
        if self.show_values or isinstance(value, bool):
            return True
        if not self._no_keys({name: [value]})[name]:
            return False

        def is_shared(rows: Frame, collect: Callable[[Frame], pl.DataFrame]) -> bool:
            return bool(self._shared(rows.filter(holders).with_columns(nw.lit(0).alias(_GROUP)), collect))

        in_sample = sample is not None and is_shared(nw.from_native(sample.lazy()), _collected)
        return in_sample or is_shared(self.table.frame, self.adapter.collect)

    def shown_levels(
        self, levels: Mapping[str, Collection[Any]], rows: pl.DataFrame | None = None
    ) -> dict[str, set[Any]]:
        """For each column, those of its values that may show. Any `rows` of the table at hand save passes over it."""
        if self.show_values:
            return {name: set(values) for name, values in levels.items()}
        shown = self._no_keys(levels)
        for name, values in shown.items():
            if not values or self.table.dtype(name) == nw.Boolean:
                continue
            doubted = set(values)
            if rows is not None:
                doubted -= self._shared_in_sample(rows, rows[self.table.fields[name]], len(values))
            if doubted:
                column = self.table.col(name)
                holders = self.table.frame.filter(column.is_in(list(doubted))).with_columns(column.alias(_GROUP))
                values -= doubted - self._shared(holders, self.adapter.collect)
        return shown

    def shared_groups(self, rows: pl.DataFrame, groups: pl.Series, asked: Collection[int]) -> set[int]:
        """Those of `asked` that many entities share. `groups` numbers the bucket or period of each of `rows`."""
        if self.show_values:
            return set(asked)
        found = self._shared_in_sample(rows, groups, len(asked))
        if not found.issuperset(asked):
            found |= self._shared_in_memory(rows, groups)
        return found.intersection(asked)

    def landmark(self, name: str, value: float, room: float, rows: pl.DataFrame) -> float | None:
        """A number near `value` that may show as an edge along the column, or None. It moves by a part of `room`."""
        near, rounder = rounded(value, room), rounded(value, 10 * room)
        if self.show_values:
            return near
        if float(f"{near:.{MOST_EDGE_DIGITS}g}") != near:
            return None
        cells = rows[self.table.fields[name]]
        for number in (near, rounder):
            if not cells.dtype.is_numeric() or self._is_coincidence(name, number) or not (cells == number).any():
                return number
        cell = cells.filter(cells == near)[0]
        return near if self.shown_levels({name: [cell]}, rows)[name] else None

    def _shared_in_sample(self, rows: pl.DataFrame, groups: pl.Series, values: int) -> set[Any]:
        size = SAMPLE_ROWS_EACH * values
        if rows.height <= size:
            return self._shared_in_memory(rows, groups)
        drawn = np.random.default_rng(0).choice(rows.height, size, replace=False)
        return self._shared_in_memory(rows.select(self._fields or rows.columns[0])[drawn], groups.gather(drawn))

    def _shared_in_memory(self, rows: pl.DataFrame, groups: pl.Series) -> set[Any]:
        frame = pl.DataFrame([groups.alias(_GROUP), *(rows[field] for field in self._fields)])
        return self._shared(nw.from_native(frame.lazy()), _collected)

    def _shared(self, rows: Frame, collect: Callable[[Frame], pl.DataFrame]) -> set[Any]:
        """The values of _GROUP that many entities share. All rows with a null key may be one entity's."""
        size = pl.col(_ROWS)
        found: set[Any] | None = None
        for fields, least in [([field], least) for field, least in self._least_entities.items()] or [([], 1)]:
            counts = collect(rows.group_by(_GROUP, *fields).agg(nw.len().alias(_ROWS)).top_k(MOST_COUNTS, by=_ROWS))
            spread = (size.sum() >= LEAST_ROWS) & (size.top_k(least - 1).sum() <= DOMINANT_SHARE * size.sum())
            passed = set(counts.group_by(_GROUP).agg(spread).filter(_ROWS)[_GROUP])
            found = passed if found is None else found & passed
        return found or set()

    @cached_property
    def _least_entities(self) -> dict[str, int]:
        """For each key's field, how many of its values must share a cell."""
        least = {}
        for field in self._fields:
            known = self.table.frame.select(field).drop_nulls()
            for rows in (known.head(FIRST_KEYS), known):
                if (
                    entities := self.adapter.collect(rows.unique().head(2 * MANY_ENTITIES)).height
                ) == 2 * MANY_ENTITIES:
                    break
            least[field] = max(min(FEW_ENTITIES + 1, entities), math.ceil(entities / 2), 1)
        return least

    def _no_keys(self, levels: Mapping[str, Collection[Any]]) -> dict[str, set[Any]]:
        """The values that neither are nor hold a key. Where most of a column's do, the others are keys without rows."""
        if not self.keys:
            return {name: set(values) for name, values in levels.items()}
        spelled = {name: {value: _spellings(value) for value in values} for name, values in levels.items()}
        keys = self._keys_among({text for column in spelled.values() for texts in column.values() for text in texts})
        kept = {}
        for name, column in spelled.items():
            named = {value for value, texts in column.items() if texts & keys}
            by_chance = {value for value in named if self._is_coincidence(name, value)}
            if by_chance and not self._holds_small_keys(name, column.keys()):
                named -= by_chance
            kept[name] = set() if name in self.keys or 2 * len(named) > len(column) else column.keys() - named
        return kept

    def _holds_small_keys(self, name: str, levels: Collection[Any]) -> bool:
        """Whether all the column's numbers are keys, and lie scattered as references do: 3, 7, 18.

        Keys that count up from 1 also cover every rating or term, but those form a scale: 1, 2, 3 or 12, 24, 36.
        """
        if _NAMED_AS_QUANTITY.search(name):
            return False
        if len(levels) <= FEW_ENTITIES:
            cells = self.table.frame.select(self.table.col(name).alias(_GROUP)).drop_nulls().unique()
            levels = self.adapter.collect(cells.top_k(MOST_SCALE_STEPS, by=_GROUP, reverse=True))[_GROUP].to_list()
        # Zero or less stands for nobody.
        texts = {text for text in map(_spelling, levels) if text and not text.startswith("-")}
        if not texts or not all(map(str.isdecimal, texts)):
            return False
        numbers = sorted(map(int, texts))
        neighbours = sum(later - earlier == 1 for earlier, later in pairwise(numbers))
        is_scale = 2 * neighbours >= len(numbers) - 1 or math.gcd(*numbers) > 1
        return not is_scale and self._keys_among(texts) == texts

    def _keys_among(self, texts: Collection[str]) -> set[str]:
        found: set[str] = set()
        numbers = {text: float(text or 0) for text in texts if re.fullmatch("(-?[0-9]{1,38})?", text)}
        for name in self.keys:
            key, dtype = self.table.col(name), self.table.dtype(name)
            if dtype.is_numeric():
                # As floats, keys of every width compare; two long ones that round alike only withhold more.
                key, wanted = key.cast(nw.Float64), dict[str, Any](numbers)
            elif dtype == nw.String:
                key, wanted = (
                    key.str.strip_chars().str.to_lowercase().str.replace_all("^0+", ""),
                    {text: text for text in texts},
                )
            else:
                continue
            if wanted:
                keys = self.table.frame.select(key.alias(_GROUP)).filter(nw.col(_GROUP).is_in(list(wanted.values())))
                present = set(self.adapter.collect(keys.unique())[_GROUP])
                found.update(text for text, value in wanted.items() if value in present)
        return found

    def _is_coincidence(self, name: str, value: Any) -> bool:
        """A round number or a year equals a key by chance, unless its column is named as if it pointed to an entity."""
        if isinstance(value, int | float) and value in YEARS and "year" in name.lower():
            return True
        digits = re.fullmatch(r"-?([0-9]*)\.?([0-9]*)", _spelling(value))
        if not digits or len("".join(digits.groups()).strip("0")) > ROUND_DIGITS:
            return False
        return not (self.keys and _NAMED_AS_REFERENCE.search(name))


@shared
def disclosure(data: Dataset) -> Disclosure:
    return Disclosure(data.adapter, data.table, data.key_columns, show_values=data.show_values)


def _collected(query: Frame) -> pl.DataFrame:
    rows: pl.DataFrame = query.to_native().collect()
    return rows


def _spelling(value: Any) -> str:
    """One key is `007` in text, 7 in a column of numbers, and 7.0 where that column has had nulls."""
    is_whole = isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value)
    return str(int(value) if is_whole else value).strip().lower().lstrip("0")


def _spellings(value: Any) -> set[str]:
    """The value itself and, of a text, each run of its words: an address or a path may hold a key."""
    words = list(re.finditer(r"[^\W_]+", value))[:MOST_WORDS] if isinstance(value, str) else []
    runs = (value[first.start() : last.end()] for index, first in enumerate(words) for last in words[index:])
    return {_spelling(value), *(_spelling(run) for run in runs if len(run) >= LEAST_KEY_LENGTH)}
