"""The table beside its earlier exports and its serving log: rows matched by key, and the cells that differ.

All are read as one table, so that equal values are equal whatever their formats. One pass matches keys and compares
hashes of each row's features; only the rows and columns whose hashes differ are compared cell by cell. A feature that
an export seems to hold under a former name is compared with that column, so that renaming one does not hide its
history.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from datalint import prose
from datalint.analysis.sampling import LARGEST
from datalint.dataset.completeness import refuse_lacking
from datalint.dataset.partitions import either
from datalint.dataset.rows import Dataset, count, shared
from datalint.dataset.times import LABEL_KNOWN, LABEL_TIMESTAMP, T0, with_times
from datalint.findings import CannotCheck, Problem
from datalint.io.table import ORIGIN, ROW, ROWS_PER_FILE, Frame, Table
from datalint.point_in_time.renames import Renames, former_names, with_renames
from datalint.point_in_time.tolerance import (
    PRINTED_ERROR,
    RUNNING_SUM_ERROR,
    decimals_asked,
    decimals_of,
    is_close,
    relative_error,
    rounding_error,
)
from datalint.spec.durations import DAY
from datalint.spec.resolved import Export, Spec

LABEL, TAKEN_AT = "label", "taken_at"
IS_PAST = "is_past"
"""The row is in both, and the export holds its features as they stood once its prediction had been made."""
NOW, THEN = "now", "then"
HASHES = 8
"""Each row's features are hashed in about so many groups. Only the groups whose hashes differ are read again."""
KEPT_CELLS = 2_000_000
"""So many pairs of values take tens of megabytes. Of more, only the columns that differ are read again and kept."""
FINE_ROUNDING = 0.01
"""A file with fewer decimals holds the same values, if its rounding step is at most this share of their usual size."""


SAMPLE_ROWS = 2_000
"""They measure an agreement to about a percent."""


def earlier(field: str) -> nw.Expr:
    """A field of a pair, as the export has it."""
    return nw.col(f"{field}_then")


def _as_earlier(frame: Frame, fields: Iterable[str], keys: Sequence[str] = ()) -> Frame:
    return frame.select(*keys, *(nw.col(field).alias(f"{field}_then") for field in fields))


class Coverage(NamedTuple):
    """Of one export. `columns` are the features that were compared on some row."""

    export: Export
    keyless: int
    matched: int
    past: int
    columns: frozenset[str]


class Comparison:
    """`pairs` has a row for each of the exports', with the table's ROW, T0, LABEL_KNOWN and LABEL beside its own.

    The table's fields are null where the row has gone. ORIGIN counts the exports from 0.
    """

    def __init__(self, spec: Spec, data: Dataset, table: Table, renames: Renames) -> None:
        self.spec, self.data, self.table, self._first = spec, data, table, len(data.table.absent)
        self.former_names = {(origin - self._first, name): former for (origin, name), former in renames.items()}
        """By export and feature. They are guesses, so they prove nothing either way."""
        self._absent = table.absent[self._first :]
        self._keys = [table.fields[name] for name in spec.row_key]
        self._refuse_lacking_keys()
        self._groups = self._grouped_features()
        rows = self._one_for_each_key(self._rows())
        fields = [ROW, T0, LABEL_KNOWN, LABEL, *self._groups]
        then = _as_earlier(rows.filter(nw.col(ORIGIN) >= 0), [ORIGIN, *fields], self._keys)
        pairs = then.join(rows.filter(nw.col(ORIGIN) < 0).select(*self._keys, *fields), on=self._keys, how="left")
        of_export = {index: earlier(ORIGIN) == index for index in range(len(spec.exports))}
        instants = []
        for index, export in enumerate(spec.exports):
            if export.taken_at is not None and data.times.clock:
                instant = data.clock.instant(export.taken_at, spec.locate(*export.key, "taken_at"))
                instants.append(nw.when(of_export[index]).then(nw.lit(instant, nw.Int64)))
        taken_at = nw.coalesce(*instants, nw.lit(None, nw.Int64))
        # A row that now has another prediction point is another prediction.
        passed = (nw.col(T0) < taken_at) & (nw.col(T0) == earlier(T0)).fill_null(True)
        is_past = (passed if T0 in data.times.present else nw.lit(True)) | ~self.in_snapshot
        is_past = (~nw.col(ROW).is_null() & is_past).fill_null(False)
        unlike = {
            group: is_past
            & either(of_export[index] for index, absent in enumerate(self._absent) if names[0] not in absent)
            & (nw.col(group) != earlier(group))
            for group, names in self._groups.items()
        }
        self.pairs = data.adapter.keep(
            pairs.select(
                earlier(ORIGIN),
                *(of(field) for field in (ROW, T0, LABEL_KNOWN, LABEL) for of in (nw.col, earlier)),
                taken_at.alias(TAKEN_AT),
                is_past.alias(IS_PAST),
                keyless=either(nw.col(key).is_null() for key in self._keys),
                **unlike,
            )
        )

    @property
    def in_snapshot(self) -> nw.Expr:
        return earlier(ORIGIN) < len(self.spec.model.snapshots)

    def _refuse_lacking_keys(self) -> None:
        refuse_lacking(self.table, dict.fromkeys(self.spec.row_key))
        for export, absent in zip(self.spec.exports, self._absent, strict=True):
            if lacking := [name for name in self.spec.row_key if name in absent]:
                message = f"{export.title} lacks {prose.named(lacking)}, by which its rows are matched to the table's"
                raise CannotCheck(Problem(message, self.spec.locate(*export.key, "data")))

    def _grouped_features(self) -> dict[str, list[str]]:
        """By the field of their hash. The same exports have all the features of a group."""
        alike: dict[tuple[bool, ...], list[str]] = {}
        for name in self.data.features:
            alike.setdefault(tuple(name not in absent for absent in self._absent), []).append(name)
        size = len(self.data.features) // HASHES + 1
        groups = (names[i : i + size] for held, names in alike.items() if any(held) for i in range(0, len(names), size))
        return {f"hash{index}": names for index, names in enumerate(groups)}

    def _rows(self) -> Frame:
        """All rows, with hashes in place of their features."""
        table, adapter, label = self.table, self.data.adapter, self.spec.model.label
        frame, times = with_times(self.spec, table, adapter)
        t0, known = (nw.col(one) if one in times.present else nw.lit(None, nw.Int64) for one in (T0, LABEL_KNOWN))
        if (
            label.available_at
            and LABEL_TIMESTAMP in times.present
            and table.dtype(label.available_at.column) == nw.Date
        ):
            known = nw.coalesce(nw.col(LABEL_TIMESTAMP) + (DAY - 1), known)  # a date means any time of that day
        fields = {group: [table.fields[name] for name in names] for group, names in self._groups.items()}
        frame = adapter.with_hashes(frame, fields)
        labels = table.col(label.column) if label.column in table else nw.lit(None, nw.Int64)
        export = (nw.col(ORIGIN) - self._first).clip(lower_bound=-1)
        named = {ORIGIN: export, T0: t0, LABEL_KNOWN: known, LABEL: labels}
        return adapter.keep(frame.select(*self._keys, ROW, *self._groups, **named))

    def _one_for_each_key(self, rows: Frame) -> Frame:
        """A request that was retried is logged again with the same features. Any other repeat is refused."""
        spec, fields = self.spec, [*self._keys, ORIGIN]
        if (alike := self.data.adapter.repeated(rows.drop_nulls(self._keys), fields)) is None:
            return rows
        first = nw.col(ROW).min().over(*fields, T0, *self._groups)
        alike = alike.with_columns(retry=(nw.col(ORIGIN) == len(spec.model.snapshots)) & (nw.col(ROW) > first))
        sizes = alike.filter(~nw.col("retry")).group_by(fields).agg(nw.len().alias("rows")).filter(nw.col("rows") > 1)
        for index, repeats in sorted(self.data.collect(sizes.group_by(ORIGIN).agg(nw.col("rows").sum())).rows()):
            where = "the table" if index < 0 else spec.exports[index].title
            message = (
                f"the key {prose.named(spec.row_key)} repeats on {repeats:,} rows of {where}, so rows cannot be "
                f"matched; set {'--key' if spec.from_options else '`key`'} to columns that name one row"
            )
            raise CannotCheck(Problem(message, spec.locate(*spec.structural[spec.row_key[0]])))
        return rows.join(alike.filter(nw.col("retry")).select(ROW), on=ROW, how="anti")

    @cached_property
    def _files(self) -> list[dict[str, Any]]:
        """Counts for each file of the exports."""
        tests = {"keyless": nw.col("keyless"), "matched": ~nw.col(ROW).is_null(), "past": nw.col(IS_PAST)}
        tests |= {group: nw.col(group) for group in self._groups}
        numbers = {name: test.cast(nw.Int64) for name, test in tests.items()}
        marked = self.pairs.select(export=earlier(ORIGIN), file=earlier(ROW) // ROWS_PER_FILE, **numbers)
        return self.data.collect(marked.group_by("export", "file").agg(nw.col(*tests).sum())).to_dicts()

    @cached_property
    def coverage(self) -> list[Coverage]:
        found = []
        for index, export in enumerate(self.spec.exports):
            files = [file for file in self._files if file["export"] == index]
            lacked = [self.table.lacking.get(self.table.files[int(file["file"])], ()) for file in files if file["past"]]
            held = (name for name in self.data.features if name not in self._absent[index])
            columns = frozenset(name for name in held if any(name not in names for names in lacked))
            sums = (sum(file[number] for file in files) for number in ("keyless", "matched", "past"))
            found.append(Coverage(export, next(sums), next(sums), next(sums), columns))
        return found

    def both_have(self, name: str) -> nw.Expr:
        """Whether the files of a pair have a column. The null that stands for one they lack is no value."""
        table = self.table
        files = [index for index, file in enumerate(table.files) if name in table.lacking.get(file, ())]
        files += (file for file, origin in self._origins.items() if name in table.absent[origin])
        if not files:
            return nw.lit(True)
        return ~either((row // ROWS_PER_FILE).is_in(files) for row in (nw.col(ROW), earlier(ROW))).fill_null(False)

    @cached_property
    def _origins(self) -> dict[int, int]:
        """The origin of each file."""
        origins = {int(file["file"]): file["export"] + self._first for file in self._files}
        if any(self.data.table.absent):
            own = self.data.table.frame.select(ORIGIN, file=nw.col(ROW) // ROWS_PER_FILE).unique()
            origins |= {int(file): origin for origin, file in self.data.collect(own).rows()}
        return origins

    @cached_property
    def changes(self) -> dict[str, Frame]:
        """For each feature that changed, the pairs in which it did, with its values as NOW and THEN."""
        groups = [group for group in self._groups if any(file[group] for file in self._files)]
        if not groups:
            return {}
        compared = [name for group in groups for name in self._groups[group]]
        values = {name: (self.table.col(name), earlier(self.table.fields[name])) for name in compared}
        unequal = {name: count(self.both_have(name) & _unequal(*values[name])) for name in compared}
        unlike = self.pairs.filter(either(map(nw.col, groups)))
        cells = self._paired_cells(compared, unlike)
        if are_few := len(compared) * self.data.size_of(unlike) <= KEPT_CELLS:
            cells = self.data.adapter.keep(cells)
        if not (names := [name for name, rows in self.data.measure(unequal, cells).items() if rows]):
            return {}
        cells = cells if are_few else self.data.adapter.keep(self._paired_cells(names, unlike))
        tests = {name: self.both_have(name) & self.differs(name, *values[name], cells) for name in names}
        return {
            name: cells.filter(tests[name]).with_columns(values[name][0].alias(NOW), values[name][1].alias(THEN))
            for name, rows in self.data.measure({name: count(test) for name, test in tests.items()}, cells).items()
            if rows
        }

    def likely_renames(self) -> Renames:
        found, fields = dict[tuple[int, str], str](), self.table.fields
        for index, absent in enumerate(self._absent):
            new = [name for name in self.data.features if name in absent]
            old = [name for name in fields if name not in absent and name not in self.data.table]
            if new and old:
                past = self.pairs.filter(nw.col(IS_PAST) & (earlier(ORIGIN) == index))
                cells = self.data.collect(self._paired_cells([*new, *old], _sample(self.data, past)))
                now = [cells[fields[name]].alias(name) for name in new]
                then = [cells[f"{fields[name]}_then"].alias(name) for name in old]
                found |= {(self._first + index, name): former for name, former in former_names(now, then).items()}
        return found

    def _paired_cells(self, names: Sequence[str], pairs: Frame) -> Frame:
        frame, fields = self.table.frame, [ROW, *(self.table.fields[name] for name in names)]
        pairs = pairs.select(ROW, earlier(ROW), earlier(ORIGIN), LABEL)
        now = frame.filter(nw.col(ORIGIN) < self._first).select(fields).join(pairs, on=ROW)
        return _as_earlier(frame.filter(nw.col(ORIGIN) >= self._first), fields).join(now, on=f"{ROW}_then")

    def differs(self, name: str, now: nw.Expr, then: nw.Expr, pairs: Frame) -> nw.Expr:
        """Whether two values of a column, in `pairs`, differ by more than the way in which each was stored."""
        dtype = self.table.dtype(name)
        if dtype == nw.Datetime:
            return _unequal(now.dt.truncate("1s"), then.dt.truncate("1s"))
        if not dtype.is_float():
            return _unequal(now, then)
        now, then, values = (one.cast(nw.Float64) for one in (now, then, self.table.col(name)))
        finite = nw.when((values.abs() < LARGEST) & (values != 0)).then(values.abs())
        size = self.data.measure({0: finite.log().mean().exp()}, self.table.frame)[0] or 0.0

        def beyond(relative: float, rounding: nw.Expr) -> nw.Expr:
            close = is_close(now, then, relative, rounding + size * RUNNING_SUM_ERROR)
            return _unequal(now, then) & ~close.fill_null(False)

        # Counting decimals is costly, and decides nothing unless some values lie within the widest tolerance.
        surely = beyond(PRINTED_ERROR, nw.lit(size * FINE_ROUNDING / 2))
        if not self.data.measure({0: count(_unequal(now, then) & ~surely)}, pairs)[0]:
            return surely
        return beyond(*self._tolerance(finite, size, is_single=dtype == nw.Float32))

    def _tolerance(self, values: nw.Expr, size: float, *, is_single: bool) -> tuple[float, nw.Expr]:
        """The relative error, and the rounding of each export that keeps other decimals than the table."""
        exports = [nw.col(ORIGIN) == self._first + index for index in range(len(self._absent))]
        asked = decimals_asked(values, is_single=is_single)
        *theirs, ours = (
            decimals_of(self.data.measure(asked, self.table.frame.filter(origin)))
            for origin in (*exports, nw.col(ORIGIN) < self._first)
        )
        roundings = []
        for index, decimals in enumerate(theirs):
            fewest = min((one for one in (decimals, ours) if one is not None), default=0)
            if decimals != ours and fewest and 2 * rounding_error(fewest) <= FINE_ROUNDING * size:
                roundings.append(nw.when(earlier(ORIGIN) == index).then(rounding_error(fewest)))
        rounding = nw.coalesce(*roundings, nw.lit(0.0))
        return max(relative_error(None if is_single else one) for one in (ours, *theirs)), rounding

    @property
    def served(self) -> list[str]:
        """The features that are what the serving log holds, on every row that it shares with the table."""
        log = len(self.spec.model.snapshots)
        logged = (name for one in self.coverage[log:] for name in one.columns if (log, name) not in self.former_names)
        changes = self.changes
        return [n for n in logged if n not in changes or not self.data.size_of(changes[n].filter(~self.in_snapshot))]


def _unequal(now: nw.Expr, then: nw.Expr) -> nw.Expr:
    return (now != then).fill_null(False) | (now.is_null() != then.is_null())


def _sample(data: Dataset, rows: Frame) -> Frame:
    return data.adapter.with_draw(rows, "draw", [ROW]).top_k(SAMPLE_ROWS, by="draw")


@shared
def label_sample(data: Dataset) -> pl.Series:
    """Enough to tell classes from amounts, without reading the other columns as the heuristics' sample does."""
    assert data.label is not None
    labels = data.table.frame.select(ROW, data.col(data.label).alias(LABEL)).drop_nulls(LABEL)
    return data.collect(_sample(data, labels))[LABEL]


@shared
def comparisons(data: Dataset) -> list[Comparison]:
    """The comparison, once a rule has made it."""
    return []


def comparison(spec: Spec, data: Dataset) -> Comparison:
    if not (made := comparisons(data)):
        assert data.read_with_exports
        by_name = Comparison(spec, data, data.read_with_exports(), {})
        renames = by_name.likely_renames()
        made.append(Comparison(spec, data, with_renames(by_name.table, renames), renames) if renames else by_name)
    return made[0]
