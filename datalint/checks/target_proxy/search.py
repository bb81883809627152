"""What each shape is given: the sample, the way to report, and the tests for a lag.

A label that changes slowly is well predicted by its own past, which is honest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Ints, holds, on_sample
from datalint.analysis.columns import Column
from datalint.analysis.labelled import Labelled, labelled_rows
from datalint.analysis.sampling import LEAST_ROWS, sampled
from datalint.analysis.significance import log_p_limit
from datalint.checks.context import Context
from datalint.checks.target_proxy.fitting import best_scale
from datalint.checks.target_proxy.regions import FEW_LEVELS
from datalint.checks.target_proxy.smoothness import roughness
from datalint.dataset.rows import Dataset, shared
from datalint.dataset.times import T0
from datalint.findings import Example, Finding, Severity
from datalint.io.table import ROW

PREVIOUS = "previous"
CLEARLY_SMOOTHER = 2
"""A leak follows the row's own label with at most half the roughness that it has against the previous one."""
CLEARLY_CLOSER = 16
"""The same for the variance that a straight line leaves: a quarter of the error."""
DISTINCT = 0.95
"""A series that only grows has about as many values as rows. A file that is sorted by its label repeats them."""
LEAST_ONSETS = 4
"""An onset is a row on which a class begins. Where fewer are expected, a leak too may have none by chance."""
ONSET_SHARE = 0.25
"""A lag marks hardly any onsets; a leak marks as many of them as of the class's other rows."""


class Sign(NamedTuple):
    """A finding that an easy task might explain, and for each class that it marks, the sampled rows where it does."""

    finding: Finding
    regions: dict[int, Flags]
    may_be_honest: bool = True
    is_range: bool = False
    is_easy: bool = False
    """Whether its own columns already show that the task is easy."""


class Search(NamedTuple):
    context: Context
    sample: Labelled
    columns: dict[str, Column]
    """The features in question, on `sample`."""

    @property
    def label(self) -> str:
        return f"`{self.sample.label_name}`"

    def log_p_limit(self, tests: int) -> float:
        return log_p_limit(self.context.threshold("significance"), tests)

    def seen(self, rows: int) -> str:
        return f"{rows:,} {'' if self.sample.is_whole else 'sampled '}rows"

    def among_sampled(self, chosen: Flags | Ints) -> int:
        """The number of these rows of the sample."""
        return self.context.data.listed(self.sample.rows[ROW].to_numpy()[chosen], is_partial=not self.sample.is_whole)

    def finding(
        self,
        names: Sequence[str],
        message: str,
        rows: int,
        severity: Severity | None = None,
        examples: Sequence[Example] = (),
    ) -> Finding:
        subject = f"{prose.named(names, most=3)} {prose.agreeing(names, 'is', 'are')}"
        cost = "if the outcome sets it, the model reads the answer, which production will not have"
        help = f"ask {self.context.whom(*names)} when {subject} last written: before the outcome is known, or after"
        if severity == "info":
            cost = "a strong feature may be honest; only the time at which it is recorded can tell"
        elif severity == "error":
            help = f"drop {prose.named(names)} with `role: ignore`"
        else:
            help += ". If after, drop it with `role: ignore`; if before, waive this with `severity: warning`"
        marks = [self.context.column_mark(names[0], note="a feature")]
        return self.context.finding(
            message, cost=cost, help=help, marks=marks, columns=names, rows=rows, examples=examples, severity=severity
        )

    def is_lag(self, values: nw.Expr) -> bool:
        """Whether `values` fit the previous label about as well as the row's own, where the two differ at all."""
        data, label, rows = self.context.data, self.sample.label.field, with_previous_label(self.context.data)
        if rows.is_empty() or rows[label].equals(rows[PREVIOUS]):
            return False
        feature, own, previous = Column(on_sample(rows, values)), Column(rows[label]), Column(rows[PREVIOUS])
        levels = min(feature.cardinality, own.cardinality)
        is_monotone = (rows[label] >= rows[PREVIOUS]).all() or (rows[label] <= rows[PREVIOUS]).all()
        # A file that is sorted by its label has no past.
        if is_monotone and T0 not in data.times.present and not data.keys and levels < len(rows) * DISTINCT:
            return False
        # On a steep trend every rank moves together, and only a formula can tell today's label from yesterday's.
        if levels > FEW_LEVELS and not (feature.is_text or own.is_text):
            now, before = (best_scale(feature.values, y.values)[0] for y in (own, previous))
            if before > CLEARLY_CLOSER * now:
                return False
        now, before = (min(roughness(feature, y).ratio, roughness(y, feature).ratio) for y in (own, previous))
        return before <= CLEARLY_SMOOTHER * now

    def misses_onsets(self, region: nw.Expr, member: nw.Expr) -> bool:
        """Whether a region holds only rows that were in the class already."""
        rows = with_previous_label(self.context.data)
        inside, now = (holds(rows, test) for test in (region, member))
        onsets = now & ~holds(rows.select(pl.col(PREVIOUS).alias(self.sample.label.field)), member)
        expected = onsets.sum() * (inside & now).sum() / max(now.sum(), 1)
        return bool(expected >= LEAST_ONSETS and (inside & onsets).sum() <= ONSET_SHARE * expected)


@shared
def with_previous_label(data: Dataset) -> pl.DataFrame:
    """Consecutive rows, shuffled, each with the PREVIOUS label of its entity in time or else in the file."""
    assert data.label is not None
    label, order = data.table.fields[data.label], [T0, ROW] if T0 in data.times.present else [ROW]
    rows = sampled(data).histories
    if not data.keys and len(rows) < data.rows:
        rows = data.collect(labelled_rows(data).drop_nulls(order).top_k(LEAST_ROWS, by=order))
    previous = pl.col(label).shift().over(data.fields(data.keys[0])) if data.keys else pl.col(label).shift()
    # The order is worked out on a few columns, so that a wide table is copied once.
    few = rows.select({label, *order, *data.fields(sum(data.keys[:1], ()))}).with_row_index("index")
    few = few.drop_nulls(label).sort(order).with_columns(previous.alias(PREVIOUS)).drop_nulls(PREVIOUS)
    few = few[np.random.default_rng(0).permutation(len(few))]
    return rows[few["index"]].with_columns(few[PREVIOUS])
