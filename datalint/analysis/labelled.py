"""The labelled rows: their sample, prepared once for comparing features with the label, and counts on all of them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Ints
from datalint.analysis.columns import Column, is_comparable
from datalint.analysis.sampling import MOST_CLASSES, WEIGHT, Sample, sampled
from datalint.dataset.disclosure import WITHHELD, Disclosure, disclosure
from datalint.dataset.labels import label_kind
from datalint.dataset.partitions import HELD_OUT, TRAIN
from datalint.dataset.rows import Dataset, count, shared
from datalint.io.table import ROW, Frame, all_of
from datalint.prose import percent

MODE_SHARE = 0.2
"""A value on this share of the rows is a column's usual one, as zero is of a zero-inflated amount."""
LEAST_POINT_MASS = 30
"""On fewer rows, a repeated number is no class of its own."""
LONGEST_SHOWN = 40
"""Characters of a value that a message quotes."""


def has_label(data: Dataset) -> nw.Expr:
    assert data.label is not None
    label = data.col(data.label)
    return label.is_finite() if data.table.dtype(data.label).is_float() else ~label.is_null()


def labelled_rows(data: Dataset, frame: Frame | None = None) -> Frame:
    """Those whose label is neither null nor infinite."""
    return (data.frame if frame is None else frame).filter(has_label(data))


class Classes(NamedTuple):
    """The label as a few classes: the index of each sampled row's, and each one's test and words."""

    of_row: Ints
    tests: Sequence[nw.Expr]
    words: Sequence[str]

    def counts(self, column: Column) -> Ints:
        return column.against(self.of_row, len(self.tests))


class Labelled(Sample):
    """`rows` are in a seeded random order, so that ties carry no pattern and any head of them is a sample.

    It `is_whole` where it has every labelled row.
    """

    def __init__(
        self,
        source: Sample,
        rows: pl.DataFrame,
        fields: Mapping[str, str],
        label: str,
        privacy: Disclosure,
        *,
        is_whole: bool,
    ) -> None:
        super().__init__(rows, source.histories, fields, is_whole=is_whole)
        self._source = source
        self._privacy, self.label_name, self.label = privacy, label, self.column(label)
        self.col = nw.col(self.label.field)
        self.is_numeric = label_kind(self.label.series) == "numeric"

    def _reordered(self, name: str) -> Column | None:
        return self._source.column(name) if len(self.rows) == len(self._source.rows) else None

    def columns(self, names: Iterable[str]) -> dict[str, Column]:
        """Those that can be compared, and vary."""
        found = {name: self.column(name) for name in names if name in self.comparable}
        return {name: column for name, column in found.items() if column.cardinality + column.has_nulls > 1}

    @cached_property
    def comparable(self) -> frozenset[str]:
        schema = self.rows.schema
        return frozenset(name for name, field in self.fields.items() if is_comparable(schema[field])) - {
            self.label_name
        }

    def only(self, rows: Ints, names: Iterable[str] | None = None) -> "Labelled":
        """Some rows. Given `names`, it has no features but those, which spares copying a wide table."""
        fields = self.fields if names is None else {name: self.fields[name] for name in (self.label_name, *names)}
        kept = self.rows if names is None else self.rows[[*fields.values(), ROW, WEIGHT]]
        return Labelled(self, kept[np.sort(rows)], fields, self.label_name, self._privacy, is_whole=False)

    @cached_property
    def partitions(self) -> tuple[Flags, Flags] | None:
        """The training rows and the held-out ones, where both have labels."""
        if TRAIN in self.rows and self.rows[TRAIN].any() and self.rows[HELD_OUT].any():
            return self.rows[TRAIN].to_numpy(), self.rows[HELD_OUT].to_numpy()
        return None

    @cached_property
    def classes(self) -> Classes | None:
        """The commonest classes. A number has two if it has a point mass, such as zero, and otherwise none."""
        label, name = self.label, f"`{self.label_name}`"
        common = np.lexsort((label.first, -label.counts))
        if self.is_numeric and label.counts[common[0]] < max(MODE_SHARE * len(self.rows), LEAST_POINT_MASS):
            return None
        own = common[: 1 if self.is_numeric else MOST_CLASSES]
        values = [label.value(code) for code in own]
        tests, spelled = [self.col == value for value in values], list(map(shown, values))
        # A number is no class name. Zero, the usual point mass, tells nothing of anyone.
        if self.is_numeric and values[0] and not self._privacy.may_show(self.label_name, values[0], tests[0]):
            spelled = [WITHHELD]
        words = [f"{name} = {value}" for value in spelled]
        if len(own) < label.cardinality:
            tests.append(all_of(~test for test in tests))
            words.append(f"{name} other than {spelled[0]}" if self.is_numeric else f"a rare class of {name}")
        index = np.full(label.cardinality, len(own))
        index[own] = np.arange(len(own))
        return Classes(index[label.codes], tests, words)

    @cached_property
    def groups(self) -> Classes:
        """The classes or, for a number, its lowest quarter, its middle and its highest quarter."""
        if self.classes:
            return self.classes
        low, high = self.label.codes[self.label.order[[len(self.rows) // 4, -(len(self.rows) // 4) - 1]]]
        below, above = self.col < self.label.value(low), self.col > self.label.value(high)
        return Classes(
            (self.label.codes >= low).astype(np.intp) + (self.label.codes > high),
            [below, ~below & ~above, above],
            [f"`{self.label_name}` in its {part}" for part in ("lowest quarter", "middle half", "highest quarter")],
        )


@shared
def labelled(data: Dataset) -> Labelled | None:
    """None where the label is absent, holds lists or the like, or has a single value."""
    if data.label is None:
        return None
    sample = sampled(data)
    kept = np.flatnonzero(sample.where(has_label(data)))
    rows = sample.rows[np.random.default_rng(0).permutation(kept)]
    labels = rows[sample.fields[data.label]]
    if not is_comparable(labels.dtype) or labels.n_unique() <= 1:
        return None
    return Labelled(sample, rows, sample.fields, data.label, disclosure(data), is_whole=bool((rows[WEIGHT] == 1).all()))


def why_not_compared(data: Dataset, least_rows: float) -> str | None:
    """Why features cannot be compared with the label, or None where they can."""
    if data.label is None:
        return "the label is not in the data"
    if (sample := labelled(data)) is None:
        return "the label does not hold two or more plain values"
    return f"there are fewer than {least_rows:g} labelled rows" if len(sample.rows) < least_rows else None


class ClassCount(NamedTuple):
    hits: int
    """Rows of the class within the region."""
    rows: int
    in_class: int
    total: int

    def words(self, the_class: str) -> str:
        rate = percent(self.in_class, self.total)
        return f"{of_them(self.hits, self.rows)} with {the_class}; the base rate is {rate}"


def class_counts(
    data: Dataset, asked: Sequence[tuple[nw.Expr, nw.Expr]], frame: Frame | None = None
) -> list[ClassCount]:
    """For each region and class, in one pass."""
    aggregates = {
        (index, part): aggregate
        for index, (region, member) in enumerate(asked)
        for part, aggregate in enumerate((count(region & member), count(region), count(member), nw.len()))
    }
    found = data.measure(aggregates, labelled_rows(data, frame))
    counts = [ClassCount(*(found[index, part] or 0 for part in range(4))) for index in range(len(asked))]
    return [
        one._replace(rows=data.counted(one.rows, labelled_rows(data, frame).filter(region)))
        for one, (region, _) in zip(counts, asked, strict=True)
    ]


def shown(value: Any) -> str:
    if isinstance(value, str):
        return f"`{value[:LONGEST_SHOWN]}{'...' * (len(value) > LONGEST_SHOWN)}`" if value else "empty text"
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower()


def of_them(hits: int, rows: int) -> str:
    """`412 rows, all of them` or `412 rows, 409 of them`."""
    return f"{prose.counted(rows, 'row')}, {'all' if hits == rows else f'{hits:,}'} of them"
