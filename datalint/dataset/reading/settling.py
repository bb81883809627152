"""Types for columns of text, settled on all rows.

The first rows suggest a reading for each column, and one pass parses every row by it. Cells that do not fit join the
sample, which then suggests another reading for that column alone.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import polars as pl

from datalint.dataset.reading.dates import Time
from datalint.dataset.reading.numbers import PLAIN_FLOAT
from datalint.dataset.reading.spellings import Loose, Reading
from datalint.dataset.table import ROW

SAMPLED_CELLS = 100


@dataclass
class Trial:
    """The search for one column's reading."""

    column: Loose
    sample: set[str]
    fitting: dict[Reading, str] = field(default_factory=dict)
    """The readings that fit every row, each with the field that holds its values. None fits text."""
    misfits: dict[Reading, tuple[int, int]] = field(default_factory=dict)
    """For each reading that failed: on how many rows, and the first."""
    is_blank: bool = False
    mixes_zones: bool = False

    def next_rivals(self) -> list[Reading]:
        for rivals in self.column.readings(self.sample):
            if any(isinstance(one, Time) and one.mixes_zones and not one.zone for one in rivals):
                self.mixes_zones = True
                break
            if untried := [reading for reading in rivals if reading not in self.misfits]:
                return untried
        return []

    @property
    def looks_like_floats(self) -> bool:
        return self.column.role is None and self.next_rivals() == [PLAIN_FLOAT]


def settled(
    rows: pl.LazyFrame, trials: Mapping[str, Trial], keep: Callable[[pl.LazyFrame], pl.LazyFrame]
) -> pl.LazyFrame:
    """`rows`, kept, with a further field for each reading that was tried. `trials` records which ones fit."""
    pending, numbers, is_kept = dict(trials), count(), False
    while True:
        asked = {f"read{next(numbers)}": (s, one) for s, trial in pending.items() for one in trial.next_rivals()}
        if not asked:
            return rows if is_kept else keep(rows)
        rows = keep(rows.with_columns(_parsed(s, trials[s], one).alias(name) for name, (s, one) in asked.items()))
        is_kept = True
        nulls = rows.select(pl.len(), pl.col(*asked, *pending).null_count()).collect().row(0, named=True)
        doubtful = {name: source for name, (source, _) in asked.items() if nulls[name] > nulls[source]}
        misfits = _misfits(rows, doubtful, trials)
        for name, (source, reading) in asked.items():
            trial = trials[source]
            if name in misfits:
                failed, first, cells = misfits[name]
                trial.misfits[reading] = failed, first
                trial.sample.update(cells)
            else:
                trial.fitting[reading] = name
                trial.is_blank = nulls[name] == nulls["len"]
        pending = {source: trials[source] for source, _ in asked.values() if not trials[source].fitting}


def _parsed(source: str, trial: Trial, reading: Reading) -> pl.Expr:
    text = pl.col(source) if trial.column.is_cells else pl.col(source).str.strip_chars()
    # A stated null such as -999 or 1900-01-01 would parse.
    return reading.parsed(
        text if trial.column.data.null_values is None else pl.when(~text.is_in(trial.column.blanks)).then(text)
    )


def _misfits(
    rows: pl.LazyFrame, doubtful: Mapping[str, str], trials: Mapping[str, Trial]
) -> dict[str, tuple[int, int, Sequence[str]]]:
    """For each field that is null where its text is not blank: on how many rows, the first, and some of the cells."""
    queries = [
        rows.filter(pl.col(name).is_null())
        .filter(~pl.col(source).str.strip_chars().is_in(trials[source].column.blanks))
        .select(pl.len(), pl.col(ROW).min(), pl.col(source).head(SAMPLED_CELLS).implode())
        for name, source in doubtful.items()
    ]
    found = {name: facts.row(0) for name, facts in zip(doubtful, pl.collect_all(queries), strict=True)}
    return {name: facts for name, facts in found.items() if facts[0]}
