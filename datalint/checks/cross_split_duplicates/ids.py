"""Columns that differ on nearly every row, and so would hide copies. Only the copies tell an id from a measurement."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import narwhals as nw
import polars as pl

from datalint.analysis.duplicates import agreeing_rows, comparable_features, equal_rows, selective_fields
from datalint.analysis.keys import (
    LEAST_SERIALS,
    allowed_repeats,
    id_scope,
    is_evenly_spread,
    is_nearly_distinct,
    looks_like_id,
    nearly_distinct_in,
    possible_row_ids,
    repeats,
)
from datalint.analysis.sampling import sampled
from datalint.dataset.rows import Dataset, count, shared
from datalint.io.table import Frame, sum_of

FIRST_LOOK = 50
"""So many columns tell the rows of most wide tables apart, and the others need not be hashed."""
MOST_FLOAT_IDS = 2
"""Each costs a table of floats one more pass. There is no limit to ids of other types."""
MOST_ID_SETS = 3
"""Copies of one origin differ in the same ids. A few more are tried, since chance pairs may outnumber them."""
MOST_ROWS_PER_RECORD = 20
"""Where the other features tell fewer records apart than this, the ids are all that describes a row."""
MOST_RECURRING = 0.25
"""Where more of the rows repeat another, they may be visits of one subject, in which only such a column varies."""
LEAST_MEASURED_COPIES = 5
"""Two records may well differ in one measurement alone. Unless evenly spread, it takes so many to make it an id."""
LEAST_DISTANCE = 0.25
"""In deviations. Unrelated values lie one apart on average, and nearer ones are jitter, for `near-duplicates`."""


class Ids(NamedTuple):
    names: Sequence[str]
    least_rows: int
    """The copies that it takes to show that these are ids."""
    same_label: bool
    """Whether those must also share their label."""


def may_have_copies(data: Dataset) -> bool:
    """False only where no two rows are equal, whichever columns are ids. It hashes a few columns."""
    features = comparable_features(data)
    looks = [features[:FIRST_LOOK], features] if len(features) > 2 * FIRST_LOOK else [features]
    return all(_may_repeat(data, some) for some in looks)


def _may_repeat(data: Dataset, features: Sequence[str]) -> bool:
    pools = _pools(data, features, _not_ruled_out(data, features))
    plain = [name for name in pools[0] if all(name in pool for pool in pools)]
    if len(selective_fields(data, data.fields(plain))) < len(plain):
        pools = [plain]  # They tell the rows apart by themselves, in one pass.
    keys = dict.fromkeys(selective_fields(data, data.fields(pool)) for pool in pools)
    return any(not key or agreeing_rows(data, key) is not None for key in keys)


def hiding_ids(data: Dataset, features: Sequence[str]) -> Iterator[Ids]:
    """The sets of nearly distinct columns in which rows differ that are otherwise equal, the commonest first."""
    if not (names := nearly_distinct_in(data, sampled(data).rows, _not_ruled_out(data, features))):
        return
    plain, pools = [name for name in features if name not in names], _pools(data, features, names)
    patterns = Counter[tuple[str, ...]]()
    if len(pools) == 1:
        # Either all of them are ids, or copies agree in one of them.
        patterns[tuple(names)], pools = data.rows, [[name] for name in names]
    for pool in pools:
        patterns |= _differences(data, pool, plain, names)
    tried = 0
    for ids, _ in sorted(patterns.items(), key=lambda pattern: (-pattern[1], pattern[0])):
        if found := _as_ids(data, ids, [name for name in features if name not in ids]):
            yield found
            if (tried := tried + 1) == MOST_ID_SETS:
                return


def _not_ruled_out(data: Dataset, features: Sequence[str]) -> list[str]:
    """All but those that repeat more often in the first rows alone than an id may in the whole table."""
    names = [name for name in features if not data.table.dtype(name).is_nested()]
    allowed, known = allowed_repeats(data), _first_repeats(data)
    if new := [name for name in names if name not in known]:
        first = data.frame.select(*id_scope(data), *data.fields(new)).head(2 * allowed + data.head.height)
        known |= repeats(data, data.collect(first), new)
    return [name for name in names if known[name] <= allowed]


@shared
def _first_repeats(data: Dataset) -> dict[str, int]:
    """Of the features that were asked about so far."""
    return {}


def _pools(data: Dataset, features: Sequence[str], possible_ids: Sequence[str]) -> list[list[str]]:
    """Groups of features of which at least one holds no id (the pigeonhole principle)."""
    plain = {*features} - {*possible_ids, *possible_row_ids(data, features)}
    floats, ways = [name for name in possible_ids if data.table.dtype(name).is_float()], MOST_FLOAT_IDS + 1
    shares = [floats[way::ways] for way in range(ways)] if len(floats) >= ways else [[]]
    return [[name for name in features if name in plain or name in share] for share in shares]


def _differences(data: Dataset, pool: list[str], plain: list[str], names: list[str]) -> Counter[tuple[str, ...]]:
    """Among the rows that are equal in `pool` and `plain`: how many groups differ in each set of `names`."""
    key = data.fields(dict.fromkeys([*pool, *plain]))
    if not (others := [name for name in names if name not in pool]) or (equal := equal_rows(data, key)) is None:
        return Counter()
    fields = data.fields(others)
    groups = equal.group_by(key).agg(nw.col(fields).n_unique()).select(nw.col(fields) > 1)
    floats = [nw.col(data.table.fields[name]).cast(nw.Int64) for name in others if data.table.dtype(name).is_float()]
    groups = groups.filter(sum_of(floats) <= MOST_FLOAT_IDS) if floats else groups
    counted = data.collect(groups.group_by(fields).agg(groups=nw.len())).select(*fields, "groups").rows()
    found = {tuple(name for name, differs in zip(others, row, strict=True) if differs): n for *row, n in counted}
    return Counter({ids: number for ids, number in found.items() if ids})


def _as_ids(data: Dataset, ids: Sequence[str], rest: Sequence[str]) -> Ids | None:
    """On all rows: each must be mostly filled and hardly repeat, and the `rest` must describe the rows.

    One that could be a measurement must also be all but free of repeats, and be unrelated between equal rows.
    """
    columns = {name: sampled(data).rows[data.table.fields[name]] for name in ids}
    measured = {name: values for name, values in columns.items() if not looks_like_id(values.unique())}
    if not rest or any(not values.dtype.is_numeric() or len(values) < LEAST_SERIALS for values in measured.values()):
        return None
    if not all(is_nearly_distinct(data, name, strictly=name in measured) for name in ids):
        return None
    frame = data.adapter.with_draw(data.frame, "record", data.fields(rest))
    records = data.measure({0: nw.col("record").n_unique()}, frame)[0]
    if records * MOST_ROWS_PER_RECORD < data.rows or not all(_is_unrelated(data, frame, name) for name in measured):
        return None
    is_even = all(is_evenly_spread(values.drop_nulls().cast(pl.Float64).to_numpy()) for values in measured.values())
    return Ids(ids, 1 if is_even else LEAST_MEASURED_COPIES, same_label=records < (1 - MOST_RECURRING) * data.rows)


def _is_unrelated(data: Dataset, frame: Frame, name: str) -> bool:
    """Whether the values of most equal records lie apart. One that is blank, or a little off, was edited."""
    value, reach = nw.col("value"), LEAST_DISTANCE * data.measure({0: data.col(name).cast(nw.Float64).std()})[0]
    records = frame.select("record", value=data.col(name).cast(nw.Float64)).group_by("record")
    groups = records.agg(size=nw.len(), low=value.min(), high=value.max(), filled=value.count())
    distance = nw.col("high") - nw.col("low")
    differing = groups.filter(nw.col("size") > 1, (distance > 0) | (nw.col("filled") < nw.col("size")))
    every, apart = data.measure({0: nw.len(), 1: count(distance > reach)}, differing).values()
    return bool(2 * (apart or 0) > every)
