"""Other values for a source's cells: unlike the real ones, yet such as the pipeline could meet."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Floats
from datalint.analysis.columns import LARGEST_EXACT
from datalint.analysis.keys import LEAST_DENSITY
from datalint.replaying.inputs import Input
from datalint.replaying.sources import SAMPLE_ROWS, Replacement, Rows

Kind = Literal["fixed", "static", "time", "amount", "category"]
LEAST_AMOUNTS = 20
"""Whole numbers with no more distinct values than this may be codes, so they are only exchanged."""
LEAST_DONORS = 30
"""Hidden rows take each other's values, so that no id from the past appears in the future. Fewer borrow from all."""
ROWS_PER_DONOR = 3
"""A small pool of donors has other frequencies than the whole, which moves a share or a weight."""
LEAST_EVENTS = 2
"""For each entity, on average. With fewer, any column would seem never to change within one."""
FLAG_LEVELS = 2
"""A column with no more levels may have a single value beside null, so that null is its only other value."""
RISING_SHARES = (0.2, 0.8)
"""Of the amounts, the share that one experiment raises. Raising half would leave a median where it is."""
LOG_FACTORS = (0.4, 1.2)
"""Amounts are multiplied or divided by 1.5 to 3.3, which moves a mean, an extreme and the time of a peak."""
SKEW = 0.8
"""In every other experiment this share of the cells comes from one row, since only that moves a mode."""
_Draw = tuple[Rows, Rows, Floats]
"""Rows, their donors and their factors."""
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|code|no|number|uuid|sku|zip))$|[a-z]I[dD]$")
_DATE_TEXT = r"^\d{4}-\d\d|^\d\d?[/.]\d\d?[/.]\d{2,4}\b"
_CALENDAR = ("year", "iso_year", "quarter", "month", "week", "day", "ordinal_day", "weekday", "hour", "minute")


class Replacer:
    """Draws replacements for one source. What says who and when is `fixed`, and so is never replaced.

    A `static` column never changes within an entity, so a later row tells nothing new of it.
    """

    def __init__(self, input: Input) -> None:
        self.input, self.columns, self.height = input, input.source.columns, input.source.height
        self._every = self.height // SAMPLE_ROWS + 1
        self._numbers: dict[str, Floats] = {}
        self._is_skewed = False
        self._counts: dict[str, int] = {}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: self._kind(name, column) for name, column in self.columns.items()}

    def levels(self, name: str) -> int:
        if name not in self._counts:
            self._counts[name] = self.columns[name].n_unique()
        return self._counts[name]

    def replacements(
        self, cells: Mapping[str, Flags], rng: np.random.Generator, *, gently: bool, reopen: bool = False
    ) -> dict[str, Replacement]:
        """Columns that share a mask share their donors and factors, which keeps a row's values in step.

        Args:
            gently: Only values that the column has, for a pipeline that refuses others.
            reopen: An end that is not known yet becomes open, as it was at the time.
        """
        draws: dict[int, _Draw] = {}
        found, rising = {}, rng.choice(RISING_SHARES)
        is_skewed = self._is_skewed = not self._is_skewed
        for name, mask in cells.items():
            if id(mask) not in draws:
                draws[id(mask)] = self._draw(mask, rng, rising, is_skewed)
            rows, donors, factors = draws[id(mask)]
            if not len(rows):
                continue
            column, numbers = self.columns[name], None
            if self.kinds[name] == "time":
                rows, donors = self._later(column, rows, rng, reopen and name in self.input.ends)
            elif self._is_amount(name) and not gently:
                numbers = self._scaled(name, donors, factors)
            elif name in self.input.labels or name in self.input.late or len(rows) < LEAST_DONORS:
                donors = _unlike(column, rows, donors, rng)
            change = Replacement(rows, donors, numbers)
            if column.has_nulls() and (not self.input.base.key or name in self.input.labels):
                # Rows that are known by their position must not come or go, and an unlabelled row stays so.
                known = column.is_not_null().to_numpy()
                change = change.only(known[rows] & known[donors])
            found[name] = change
        return {name: change for name, change in found.items() if len(change.rows)}

    def _draw(self, mask: Flags, rng: np.random.Generator, rising: float, is_skewed: bool) -> _Draw:
        rows = np.flatnonzero(mask)
        pool = rows if len(rows) >= LEAST_DONORS else np.arange(self.height)
        pool = rng.choice(pool, max(min(len(pool) // ROWS_PER_DONOR, SAMPLE_ROWS), min(len(pool), LEAST_DONORS)))
        if is_skewed and (runner_up := self._runner_up(pool)) is not None:
            pool[: int(SKEW * len(pool))] = runner_up
        signs = np.where(rng.random(SAMPLE_ROWS) < rising, 1, -1)
        factors = np.exp(signs * rng.uniform(*LOG_FACTORS, SAMPLE_ROWS))
        return rows, pool[rng.integers(len(pool), size=len(rows))], np.resize(factors, len(rows))

    def _runner_up(self, pool: Rows) -> int | None:
        """The row with most categories that are second in frequency, and so are the easiest to make the mode."""
        scores = np.zeros(len(pool))
        for name, column in self.columns.items():
            if self.kinds[name] == "category" and name not in self.input.labels and not column.dtype.is_nested():
                counts = column.gather_every(self._every).drop_nulls().value_counts(sort=True, name="\0")
                if len(counts) > 1:
                    values, levels = column.gather(pool), counts.sort("\0", pl.nth(0), descending=True).to_series()
                    scores += values.eq_missing(levels[1:2]).to_numpy()
                    scores -= values.eq_missing(levels[:1]).fill_null(True).to_numpy()
        return int(pool[scores.argmax()]) if scores.any() else None

    def _scaled(self, name: str, donors: Rows, factors: Floats) -> Floats:
        column = self.columns[name]
        if name not in self._numbers:
            self._numbers[name] = column.cast(pl.Float64).to_numpy()
        values = self._numbers[name]
        low, high = np.nanmin(values), np.nanmax(values)
        scaled: Floats = values[donors] * factors
        if len(scaled) >= LEAST_DONORS:  # two cells lie beyond both extremes, on the same side of zero
            scaled[-2:] = min(low * 2, low / 2), max(high * 2, high / 2)
        if column.dtype.is_integer():
            bounds = pl.select(low=column.dtype.min(), high=column.dtype.max()).row(0)  # type: ignore[attr-defined]
            return scaled.round().clip(max(bounds[0], -LARGEST_EXACT), min(bounds[1], LARGEST_EXACT))
        if not np.nan_to_num(values[:: self._every] % 1).any():
            return scaled.round()
        is_share = low >= 0 and high <= 1
        return np.where(scaled > 1, values[donors] / factors, scaled) if is_share else scaled

    def _later(self, column: pl.Series, rows: Rows, rng: np.random.Generator, reopen: bool) -> tuple[Rows, Rows]:
        """An earlier time could bring a hidden event into view, so each takes a later one. What never came, stays."""
        ranks = column.rank("max").cast(pl.Int64).fill_null(-1).to_numpy()
        order, known = column.arg_sort(nulls_last=True).cast(pl.Int64).to_numpy(), self.height - column.null_count()
        rows = rows[ranks[rows] >= 0]
        if reopen:
            return rows, np.full(len(rows), order[-1])
        rows = rows[ranks[rows] < known]
        return rows, order[rng.integers(ranks[rows], known)]

    def _is_amount(self, name: str) -> bool:
        column = self.columns[name]
        if not (column.dtype.is_float() or column.dtype.is_integer()) or _ID_NAME.search(name):
            return False
        return self.levels(name) > LEAST_AMOUNTS or (column.dtype.is_float() and bool((column % 1 != 0).any()))

    def _kind(self, name: str, column: pl.Series) -> Kind:
        input, spec = self.input, self.input.base.spec
        is_time = column.dtype in (pl.Date, pl.Datetime) or name in input.ends
        if name in input.late or name in input.labels:
            return "time" if is_time else "category"
        is_structural = name in spec.structural and name != spec.label and name not in spec.outcome_timestamps
        if (
            is_structural
            or name in input.time_columns
            or name in input.entity_keys
            or column.null_count() == self.height
        ):
            return "fixed"
        if not column.dtype.is_nested() and (self._is_id(name, column) or self._tells_time(column)):
            return "fixed"
        if is_time:
            return "time"
        return "static" if self._is_static(column) else "amount" if self._is_amount(name) else "category"

    def _is_id(self, name: str, column: pl.Series) -> bool:
        if not (column.dtype.is_integer() or column.dtype == pl.String) or self.levels(name) < self.height:
            return False
        if _ID_NAME.search(name):
            return True
        if column.dtype == pl.String:
            return not column.gather_every(self._every).str.contains(r"[\s@/]").any()
        return column.is_sorted() or bool(np.ptp(column.drop_nulls().to_numpy()) * LEAST_DENSITY < self.height)

    def _tells_time(self, column: pl.Series) -> bool:
        """Whether it is the event's time in another form, by which a pipeline may sort, group or filter."""
        declared = self.input.base.spec.sources[self.input.name].source
        sample = column.gather_every(self._every)
        if column.dtype == pl.String and sample.str.contains(_DATE_TEXT).all():
            return declared.time is not None
        if declared.time is None or not column.dtype.is_integer() or sample.n_unique() <= 1:
            return False
        time = self.columns[declared.time].gather_every(self._every)
        pairs = pl.DataFrame({"time": time, "value": sample}).sort("time", "value")
        if pairs["value"].is_sorted() or pairs["value"].is_sorted(descending=True):
            return pairs.n_unique() == time.n_unique()
        parts = (getattr(time.cast(pl.Datetime).dt if time.dtype == pl.Date else time.dt, part)() for part in _CALENDAR)
        return time.dtype.is_temporal() and any((part.cast(pl.Int64) - sample).n_unique() == 1 for part in parts)

    def _is_static(self, column: pl.Series) -> bool:
        entity = self.input.entity
        if entity is None or self.input.time is None or column.dtype.is_nested():
            return False
        rows = np.flatnonzero(entity >= 0)
        some = np.zeros(len(self.input.base.entities[0]), np.int64)
        some[entity[rows]] = rows
        return len(rows) >= LEAST_EVENTS * len(some) and column.gather(rows).equals(column.gather(some[entity[rows]]))


def _unlike(column: pl.Series, rows: Rows, donors: Rows, rng: np.random.Generator) -> Rows:
    """The donors, but for those that would leave a cell as it is."""
    same = np.flatnonzero(column.gather(rows).eq_missing(column.gather(donors)).to_numpy())
    levels = column.arg_unique().cast(pl.Int64).to_numpy()
    levels = levels[column.gather(levels).is_not_null().to_numpy()] if len(levels) > FLAG_LEVELS else levels
    picks = rng.integers(len(levels), size=len(same))
    picks += column.gather(rows[same]).eq_missing(column.gather(levels[picks])).to_numpy()
    donors = donors.copy()
    donors[same] = levels[picks % len(levels)]
    return donors
