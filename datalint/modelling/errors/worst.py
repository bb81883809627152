"""The rows with the greatest loss, and what they share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.checks.split.entities import known_entities
from datalint.checks.split.twins import compared_for_copies
from datalint.dataset.table import ROW
from datalint.dataset.times import T0
from datalint.findings import Example
from datalint.modelling.errors.cases import Cases
from datalint.modelling.errors.facets import Facet
from datalint.modelling.errors.glimpses import evenly
from datalint.modelling.errors.shifts import Shift, find_shifts
from datalint.modelling.errors.significance import is_commoner
from datalint.modelling.errors.traits import Trait, traits_of
from datalint.modelling.target import Array, labelled_rows

WORST_ROWS = 50
CONTROLS = 500
"""Other rows whose conflicts are counted too. Where features are few and coarse, every row has one."""
MOSTLY_UNIQUE = 0.25
"""Where more of those have one, equal features are chance, and no label is in doubt."""
SELECTIVE_COLUMNS = 3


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
        twin = self.conflicts_with
        found = self._asdict() | {"conflicts_with": twin and {"file": twin.file, "row": twin.row}}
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


def find_worst(cases: Cases, facets: Sequence[Facet]) -> Worst:
    places = _worst_places(cases.outcomes.loss)
    controls = np.setdiff1d(evenly(len(cases), CONTROLS), places)
    twins = _conflicting(cases, np.concatenate([places, controls]))
    hits, other_hits = (sum(place in twins for place in some.tolist()) for some in (places, controls))
    others = other_hits / max(len(controls), 1)
    shared = others <= MOSTLY_UNIQUE and is_commoner(hits, len(places), other_hits, len(controls), 1)
    conflicts = Conflicts(hits, others, shared)
    gappy = [name for name in cases.described if cases.column(name).has_nulls()]

    def described(place: int) -> WorstRow:
        file, row, _ = cases.example(place)
        nulls = tuple(name for name in gappy if cases.column(name)[place] is None)
        twin = cases.data.table.example(twins[place]) if place in twins else None
        found = WorstRow(file, row, float(cases.outcomes.loss[place]), nulls, twin)
        return _with_values(cases, place, found) if cases.data.show_values else found

    rows = tuple(map(described, places.tolist()))
    return Worst(rows, traits_of(facets, places), conflicts, tuple(find_shifts(cases, places)))


def _worst_places(loss: Array) -> Array:
    """Where more rows tie than there is room for, a seeded few are taken: the first would all share their date."""
    size = min(WORST_ROWS, int(np.count_nonzero(loss)))
    if not size:
        return np.empty(0, np.int64)
    least = np.partition(loss, -size)[-size]
    above, tied = np.flatnonzero(loss > least), np.flatnonzero(loss == least)
    places = np.sort(np.concatenate([above, tied[evenly(len(tied), size - len(above))]]))
    return np.asarray(places[np.argsort(-loss[places], kind="stable")])


def _with_values(cases: Cases, place: int, found: WorstRow) -> WorstRow:
    outcomes, cells = cases.outcomes, cases.rows.row(place, named=True)
    values = {name: cells[field] for name, field in cases.data.table.fields.items()}
    classes, predicted = outcomes.target.classes, outcomes.predicted[place].item()
    return found._replace(
        actual=values[cases.spec.label], predicted=classes[predicted] if classes else predicted, values=values
    )


def _conflicting(cases: Cases, places: Array) -> dict[int, int]:
    """For the places that have one, the first row of the set or of its training rows that contradicts them.

    A known entity at another prediction point is no duplicate.
    """
    data, spec = cases.data, cases.spec
    fields, label = data.fields(compared_for_copies(data)), data.table.fields[spec.label]
    if not fields:
        return {}
    known = known_entities(spec, data)
    keys = data.fields(known[0]) if known and T0 in data.times.present else []
    kept = list(dict.fromkeys([ROW, label, *fields, *keys, *([T0] if keys else [])]))
    own = cases.rows.select(kept)[places].with_columns(place=places)

    # A few telling columns rule out nearly all rows before the others are read.
    plain = [field for field in fields if own[field].dtype in (pl.String, pl.Float64, pl.Float32, pl.Int64, pl.Int32)]
    frame = labelled_rows(data, spec.label).filter(cases.chosen.open)
    for field in sorted(plain, key=lambda field: -own[field].n_unique())[:SELECTIVE_COLUMNS]:
        among = nw.col(field).is_in(own[field].drop_nulls().unique().to_list())
        frame = frame.filter(among | nw.col(field).is_null() if own[field].has_nulls() else among)
    others = data.collect(frame.select(kept)).join(own.select(fields), on=fields, how="semi", nulls_equal=True)
    # Of many rows that are alike, the first with each of two labels will do.
    others = others.sort(ROW).unique(kept[1:], keep="first", maintain_order=True)
    others = others.filter(pl.col(ROW).rank().over(*fields, label) <= 3).filter(
        pl.col(label).rank("dense").over(fields) <= 3
    )
    pairs = own.join(others, on=fields, nulls_equal=True, suffix="_twin", coalesce=False)
    differs = pl.col(label) != pl.col(f"{label}_twin")
    if keys:
        same = pl.all_horizontal(pl.col(key) == pl.col(f"{key}_twin") for key in keys)
        differs &= ~(same & (pl.col(T0) != pl.col(f"{T0}_twin"))).fill_null(False)
    return dict(pairs.filter(differs).group_by("place").agg(pl.col(f"{ROW}_twin").min()).rows())
