"""The figures that an audit starts from. Counts are of all rows; correlations come from the sample."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.columns import is_number
from datalint.analysis.dependence import tiles
from datalint.analysis.duplicates import equal_rows
from datalint.analysis.keys import row_ids
from datalint.analysis.rounding import FLOAT64_ERROR
from datalint.analysis.sampling import WEIGHT, sampled
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0
from datalint.io.table import Frame
from datalint.models.target import BINARY_CLASSES
from datalint.review.meeting.questions import length_words, period_words

STRONG_CORRELATION = 0.9
"""One column then explains over four fifths of the other's variance."""
LEAST_PAIRED_ROWS = 10
"""Two columns that have values together on fewer rows line up by accident."""
BUSY_PERCENTILE = 95
"""Shows the busy entities, which a mean hides, without resting on the one busiest."""


class Figure(NamedTuple):
    name: str
    value: str
    remark: str


def audit(data: Dataset, shown: Collection[str]) -> list[Figure]:
    """Remarks name only the features in `shown`."""
    return [
        Figure("Rows", f"{data.rows:,}", prose.counted(len(data.features), "feature")),
        _time_span(data),
        *_duplicates(data),
        *_entities(data),
        *_correlations(data, shown),
    ]


def _unmeasured(name: str, reason: str) -> Figure:
    return Figure(name, "n/a", reason)


def _time_span(data: Dataset) -> Figure:
    if T0 not in data.times.present or data.untimed == data.rows:
        return _unmeasured("Time span", "no prediction point")
    first, last = data.measure({0: nw.col(T0).min(), 1: nw.col(T0).max()}).values()
    return Figure("Time span", length_words(last - first), period_words(data, first, last))


def _duplicates(data: Dataset) -> Iterator[Figure]:
    ids = set(row_ids(data, data.features))
    features = data.fields(name for name in data.features if name not in ids and name != data.label)
    everything = list(data.table.fields.values())
    candidates = equal_rows(data, features or everything)
    yield Figure(
        "Exact duplicates", f"{_copies(data, candidates, everything)[0]:,}", "rows that repeat another in every column"
    )
    if not features:
        yield _unmeasured("Feature duplicates", "no feature to compare")
        return
    copies, conflicting = _copies(data, candidates, features)
    yield Figure("Feature duplicates", f"{copies:,}", "rows that repeat another's features")
    if data.label is None:
        yield _unmeasured("Conflicting labels", "the label is not in the data")
    else:
        yield Figure("Conflicting labels", f"{conflicting:,}", "rows with equal features, unequal labels")


def _copies(data: Dataset, rows: Frame | None, fields: Sequence[str]) -> tuple[int, int]:
    """The rows that repeat an earlier one in `fields`, and the labelled rows of groups that disagree on the label."""
    if rows is None:
        return 0, 0
    label = nw.lit(0) if data.label is None else data.col(data.label)
    outcome, size, labelled = nw.col("outcome"), nw.col("size"), nw.col("labelled")
    groups = (
        rows.with_columns(label.alias("outcome"))
        .group_by(*fields)
        .agg(size=nw.len(), labelled=outcome.count(), outcomes=outcome.n_unique())
    )
    disagree = nw.col("outcomes") - (labelled < size).cast(nw.Int64) > 1
    sums = data.measure({0: (size - 1).sum(), 1: (labelled * disagree.cast(nw.Int64)).sum()}, groups)
    return sums[0] or 0, sums[1] or 0


def _entities(data: Dataset) -> Iterator[Figure]:
    if not data.keys:
        yield _unmeasured("Rows per entity", "no entity keys")
    for keys in data.keys:
        fields = data.fields(keys)
        sizes = data.frame.drop_nulls(fields).group_by(*fields).agg(size=nw.len())
        spread = data.collect(sizes.group_by("size").agg(entities=nw.len())).sort("size")
        if spread.is_empty():
            yield _unmeasured("Rows per entity", f"{prose.named(keys)} is always null")
            continue
        so_far = spread["entities"].cast(pl.Int64).cum_sum()
        percentiles = so_far * 100 // so_far[-1]
        size = spread["size"].filter(percentiles >= BUSY_PERCENTILE)[0]
        remark = f"{BUSY_PERCENTILE}th percentile of {so_far[-1]:,} by {prose.named(keys)}"
        yield Figure("Rows per entity", f"{size:,}", remark)


def _correlations(data: Dataset, shown: Collection[str]) -> Iterator[Figure]:
    sample = sampled(data).rows
    columns = {name: sample[data.table.fields[name]] for name in data.features if name != data.label}
    numbers = {name: values for name, values in columns.items() if is_number(values.dtype)}
    names = list(numbers)
    label = None if data.label is None else _label_numbers(sample[data.table.fields[data.label]])
    strong = _strong_pairs([*numbers.values(), *([] if label is None else [label])], sample[WEIGHT])
    pairs = [(names[i], names[j]) for i, j in strong if j < len(names)]
    cited = (f"`{a}` with `{b}`" for a, b in pairs if a in shown and b in shown)
    yield Figure("Correlated pairs", f"{len(pairs):,}", _above(prose.listed(cited, 2)))
    title = "Correlated with the label"
    if label is None:
        yield _unmeasured(title, "the label is not a number")
        return
    with_label = [names[i] for i, j in strong if j == len(names)]
    named = prose.named((name for name in with_label if name in shown), most=3)
    yield Figure(title, f"{len(with_label):,}", _above(named))


def _above(names: str) -> str:
    return f"features above {STRONG_CORRELATION}" + f": {names}" * bool(names)


def _label_numbers(labels: pl.Series) -> pl.Series | None:
    if is_number(labels.dtype):
        return labels
    classes = labels.drop_nulls().unique(maintain_order=True)
    return labels == classes.head(1) if len(classes) == BINARY_CLASSES else None


def _strong_pairs(columns: Sequence[pl.Series], weights: pl.Series) -> list[tuple[int, int]]:
    """By Pearson's r over the rows where both have a value, the strongest first.

    The sample favours rare classes, which would inflate r but for the `weights`.
    """
    if not columns:
        return []
    values = np.column_stack([column.cast(pl.Float64).to_numpy() for column in columns])
    present = np.isfinite(values).astype(float)
    with np.errstate(all="ignore"):
        # Measured from one of its own values, a constant column is exactly zero and a large one keeps its digits.
        origins = values[present.argmax(axis=0), np.arange(len(columns))]
        values = np.where(present, values - origins, 0)
        weighted, counted = (one * weights.to_numpy()[:, None] for one in (values, present))
        squares, found = weighted * values, []
        for tile in tiles(present):
            rows, sums = tile.of_firsts(counted), (tile.of_firsts(weighted), tile.of_seconds(weighted))
            spreads = [
                np.where((spread := square - total**2 / rows) > square * FLOAT64_ERROR, spread, np.nan)
                for square, total in zip((tile.of_firsts(squares), tile.of_seconds(squares)), sums, strict=True)
            ]
            together = tile.of_products(weighted, values) - sums[0] * sums[1] / rows
            strength = np.abs(together / np.sqrt(spreads[0] * spreads[1])).round(9)
            is_paired = tile.of_firsts(present) >= LEAST_PAIRED_ROWS
            found.append(tile.chosen((strength > STRONG_CORRELATION) & is_paired, strength))
    pairs, strengths = map(np.concatenate, zip(*found, strict=True))
    return [(first, second) for first, second in pairs[np.lexsort((*pairs.T[::-1], -strengths))].tolist()]
