"""The rows with the greatest loss, and what they share: traits, conflicting duplicates, or a feature that shifted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.duplicates import compared_for_copies
from datalint.analysis.entities import known_entities
from datalint.analysis.labelled import labelled_rows
from datalint.dataset.times import T0
from datalint.error_analysis.binning import MOST_CODES, Binning, numbers_of
from datalint.error_analysis.cases import Cases, subsample
from datalint.error_analysis.residuals import change_point
from datalint.error_analysis.traits import Trait, is_commoner, standard_errors_needed, traits_of
from datalint.findings import Example
from datalint.io.table import ROW
from datalint.models.target import Array
from datalint.prose import about, percent

WORST_ROWS = 50
"""As many as one reads by hand, and enough to test what they share."""
CONTROLS = 500
"""Other rows whose conflicts are counted too. Where features are few and coarse, every row has one."""
MOST_CONFLICTING = 0.25
"""Where a larger share of the controls have a conflict, equal features are chance, and no label is in doubt."""
MOST_ALIKE = 3
"""Rows and labels kept of each set of equal features. One other label suffices, but may be the entity's own."""
SELECTIVE_COLUMNS = 3
"""So many columns are filtered on before the join. More hardly narrow it."""

Change = Literal["null", "scale"]
LEAST_CHANGE = {"null": 0.25, "scale": math.log(1.5)}
"""In the share of nulls, and in the mean logarithm of the size. Miles and kilometres differ by 1.6."""
FEWEST_COMPARED = 15
"""Fewer rows before or after a change give no mean to compare."""
NEARBY = 0.25
"""The share of the rows before and after a change point that count as next to it."""
ABRUPT = 0.6
"""Those rows show at least this share of a sudden change, but only a quarter of steady growth."""
LARGEST_EXPONENT = 700
"""`math.exp` overflows a little above it."""


class Shift(NamedTuple):
    """`before` and `after` are shares of nulls, or else 1 and the factor.

    The rows at fault are the null ones of the period with more nulls, or else the period with the greater loss.
    """

    column: str
    change: Change
    at: str
    before: float
    after: float
    worst: int
    """How many of the worst rows are at fault."""
    others: float
    """The share of the other rows that are."""
    shared: bool
    """Whether the worst rows are at fault beyond chance."""

    @property
    def words(self) -> str:
        if self.change == "scale":
            return f"`{self.column}` changed scale at {self.at}, by a factor of about {about(self.after)}"
        turn = "turned null" if self.after > self.before else "ceased to be null"
        return f"`{self.column}` {turn} at {self.at}, from {percent(self.before)} of rows to {percent(self.after)}"


def _find_shifts(cases: Cases, worst: Array) -> list[Shift]:
    """Candidates come from a sample, and are dated on all rows. Those that the worst rows share come first."""
    time = None if cases.time is None else numbers_of(cases.column(cases.time))
    if time is None or cases.time is None:
        return []
    names = [name for name in cases.described if name != cases.time]
    is_worst = np.zeros(len(cases), bool)
    is_worst[worst] = True

    def in_order(rows: Array) -> Array:
        timed = rows[np.isfinite(time[rows])]
        return np.asarray(timed[np.argsort(time[timed], kind="stable")])

    def changes(name: str, rows: Array) -> Iterator[tuple[Change, int, float, float]]:
        for change, values in _signals(cases.column(name).gather(rows)):
            known = np.isfinite(values)
            if at := _sudden_change(time[rows[known]], values[known], LEAST_CHANGE[change], 2 * len(names) * len(rows)):
                yield change, int(rows[known][at]), float(values[known][:at].mean()), float(values[known][at:].mean())

    some = in_order(subsample(len(cases)))
    suspects = [name for name in names if any(changes(name, some))]
    every = in_order(np.arange(len(cases))) if suspects else some
    found = []
    for name in suspects:
        for change, first, before, after in changes(name, every):
            later, loss = time >= time[first], cases.outcomes.loss
            if change == "null":
                faulty = (later if after > before else ~later) & cases.column(name).is_null().to_numpy()
            else:
                faulty = later if loss[later].mean() >= loss[~later].mean() else ~later
                before, after = 1.0, math.exp(min(after - before, LARGEST_EXPONENT))
            hits, other_hits, others = int(faulty[worst].sum()), int(faulty[~is_worst].sum()), int((~is_worst).sum())
            shared = is_commoner(hits, len(worst), other_hits, others, len(suspects))
            at = cases.moment_words(cases.time, first)
            found.append(Shift(name, change, at, before, after, hits, other_hits / max(others, 1), shared))
    return sorted(found, key=lambda shift: (not shift.shared, -shift.worst))


def _signals(column: pl.Series) -> Iterator[tuple[Change, Array]]:
    if column.has_nulls():
        yield "null", column.is_null().to_numpy().astype(np.float64)
    # A column of few whole numbers, such as a month or a code, has no scale.
    if column.dtype.is_float() or (column.dtype.is_numeric() and column.n_unique() > MOST_CODES):
        sizes = np.abs(column.cast(pl.Float64).to_numpy())
        yield "scale", np.log(sizes, out=np.full(len(sizes), np.nan), where=sizes > 0)


def _sudden_change(time: Array, values: Array, least: float, tried: int) -> int:
    """The index of the first value after a change point in the mean, or 0."""
    if len(values) < FEWEST_COMPARED / NEARBY or not (at := change_point(time, values, least=FEWEST_COMPARED)):
        return 0
    before, after = values[:at], values[at:]
    change = after.mean() - before.mean()
    error = values.std() * math.sqrt(1 / len(before) + 1 / len(after))
    if abs(change) < max(least, standard_errors_needed(tried) * error):
        return 0
    reach = max(int(NEARBY * min(len(before), len(after))), FEWEST_COMPARED)
    return at if (after[:reach].mean() - before[-reach:].mean()) / change >= ABRUPT else 0


class WorstRow(NamedTuple):
    """`row` counts from 1 in `file`. `actual`, `predicted` and `values` are filled only on request."""

    file: str
    row: int
    loss: float
    nulls: tuple[str, ...]
    conflicts_with: Example | None
    """A row with the same features and another label."""
    actual: Any = None
    predicted: Any = None
    values: Mapping[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        duplicate = self.conflicts_with
        found = self._asdict() | {"conflicts_with": duplicate and {"file": duplicate.file, "row": duplicate.row}}
        hidden = ("actual", "predicted", "values") if self.values is None else ()
        return {name: value for name, value in found.items() if name not in hidden}


class Conflicts(NamedTuple):
    """`rows` of the worst have a conflicting duplicate, against a share `others` of the other rows."""

    rows: int
    others: float
    shared: bool


class Worst(NamedTuple):
    rows: tuple[WorstRow, ...]
    traits: tuple[Trait, ...]
    conflicts: Conflicts
    shifts: tuple[Shift, ...]


def find_worst(cases: Cases, binnings: Sequence[Binning]) -> Worst:
    indices = _worst_indices(cases.outcomes.loss)
    controls = np.setdiff1d(subsample(len(cases), CONTROLS), indices)
    duplicates = _conflicting(cases, np.concatenate([indices, controls]))
    hits, other_hits = (sum(index in duplicates for index in some.tolist()) for some in (indices, controls))
    others = other_hits / max(len(controls), 1)
    shared = others <= MOST_CONFLICTING and is_commoner(hits, len(indices), other_hits, len(controls), 1)
    conflicts = Conflicts(hits, others, shared)
    with_nulls = [name for name in cases.described if cases.column(name).has_nulls()]

    def described(index: int) -> WorstRow:
        file, row, _ = cases.example(index)
        nulls = tuple(name for name in with_nulls if cases.column(name)[index] is None)
        duplicate = cases.data.table.example(duplicates[index]) if index in duplicates else None
        found = WorstRow(file, row, float(cases.outcomes.loss[index]), nulls, duplicate)
        return _with_values(cases, index, found) if cases.data.show_values else found

    rows = tuple(map(described, indices.tolist()))
    return Worst(rows, traits_of(binnings, indices), conflicts, tuple(_find_shifts(cases, indices)))


def _worst_indices(loss: Array) -> Array:
    """Where more rows tie than there is room for, a seeded few are taken: the first would all share their date."""
    size = min(WORST_ROWS, int(np.count_nonzero(loss)))
    if not size:
        return np.empty(0, np.int64)
    least = np.partition(loss, -size)[-size]
    above, tied = np.flatnonzero(loss > least), np.flatnonzero(loss == least)
    indices = np.sort(np.concatenate([above, tied[subsample(len(tied), size - len(above))]]))
    return np.asarray(indices[np.argsort(-loss[indices], kind="stable")])


def _with_values(cases: Cases, index: int, found: WorstRow) -> WorstRow:
    outcomes, cells = cases.outcomes, cases.rows.row(index, named=True)
    values = {name: cells[field] for name, field in cases.data.table.fields.items()}
    classes, predicted = outcomes.target.classes, outcomes.predicted[index].item()
    return found._replace(
        actual=values[cases.spec.label], predicted=classes[predicted] if classes else predicted, values=values
    )


def _conflicting(cases: Cases, indices: Array) -> dict[int, int]:
    """For the indices that have one, the first row of the set or of its training rows that contradicts them.

    A known entity at another prediction point is no duplicate.
    """
    data, spec = cases.data, cases.spec
    fields, label = data.fields(compared_for_copies(data)), data.table.fields[spec.label]
    if not fields:
        return {}
    known = known_entities(spec, data)
    keys = data.fields(known[0]) if known and T0 in data.times.present else []
    kept = list(dict.fromkeys([ROW, label, *fields, *keys, *([T0] if keys else [])]))
    own = cases.rows.select(kept)[indices].with_columns(index=indices)

    # A few selective columns rule out nearly all rows before the others are read.
    plain = [field for field in fields if own[field].dtype in (pl.String, pl.Float64, pl.Float32, pl.Int64, pl.Int32)]
    frame = labelled_rows(data).filter(cases.chosen.with_training)
    for field in sorted(plain, key=lambda field: -own[field].n_unique())[:SELECTIVE_COLUMNS]:
        among = nw.col(field).is_in(own[field].drop_nulls().unique().to_list())
        frame = frame.filter(among | nw.col(field).is_null() if own[field].has_nulls() else among)
    others = data.collect(frame.select(kept)).join(own.select(fields), on=fields, how="semi", nulls_equal=True)
    # Of many rows that are alike, the first with each of two labels will do.
    others = others.sort(ROW).unique(kept[1:], keep="first", maintain_order=True)
    others = others.filter(pl.col(ROW).rank().over(*fields, label) <= MOST_ALIKE).filter(
        pl.col(label).rank("dense").over(fields) <= MOST_ALIKE
    )
    pairs = own.join(others, on=fields, nulls_equal=True, suffix="_other", coalesce=False)
    differs = pl.col(label) != pl.col(f"{label}_other")
    if keys:
        same = pl.all_horizontal(pl.col(key) == pl.col(f"{key}_other") for key in keys)
        differs &= ~(same & (pl.col(T0) != pl.col(f"{T0}_other"))).fill_null(False)
    return dict(pairs.filter(differs).group_by("index").agg(pl.col(f"{ROW}_other").min()).rows())
