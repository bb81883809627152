"""One feature that is the label, a function of it, or a code for it."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import narwhals as nw
import numpy as np

from datalint import prose
from datalint.analysis import lookups
from datalint.analysis.arrays import batches
from datalint.analysis.columns import Column, can_equal
from datalint.analysis.dependence import correlation
from datalint.analysis.labelled import labelled_rows
from datalint.analysis.sampling import MOST_ROWS
from datalint.analysis.significance import log_runs_tail
from datalint.checks.target_proxy.fitting import best_scale
from datalint.checks.target_proxy.regions import FEW_LEVELS
from datalint.checks.target_proxy.search import Search, Sign
from datalint.checks.target_proxy.smoothness import Roughness, least_ratios, may_correlate, roughness
from datalint.dataset.rows import Dataset, count
from datalint.findings import Finding
from datalint.io.table import ROW

SCALES = {
    (False, False): "is {label} rescaled",
    (False, True): "is the logarithm of {label}, up to scale",
    (True, False): "is the exponential of {label}, up to scale",
    (True, True): "is a power of {label}, up to scale",
}
"""By whether the feature and the label are taken in logarithms."""
AVOIDED_SHARE, MISSED_SHARE = 2 / 3, 1 / 2
"""Of `least_rows`: the changes that sorting must avoid, and the misses that a lookup must. A rare class gives few."""
SMOOTH = 0.25
"""Where a neighbouring value misses the label this little, beside a blind guess, it is a measurement and no code."""
UNSEEN_MARGIN = 2
"""All held-out rows may miss this many times as much as the sample: they reach values that few training rows have."""


def copies(search: Search) -> Iterator[Finding]:
    """The same numbers on every labelled row, or one value for each class."""
    data, sample, label = search.context.data, search.sample, search.sample.label
    # An exact permutation test: one arrangement of the labels among all.
    log_p = sum(map(math.lgamma, label.counts + 1)) - math.lgamma(len(label.codes) + 1)
    for name, column in search.columns.items():
        if column.cardinality != label.cardinality or (column.codes != column.codes[label.first][label.codes]).any():
            continue
        equal = can_equal(column, label) and (column.series == label.series).all()
        relabellings = 0 if equal else math.lgamma(label.cardinality + 1)
        if column.has_nulls or (sample.is_numeric and not equal):
            continue
        if log_p + relabellings > search.log_p_limit(len(search.columns)):
            continue
        rows = labelled_rows(data).select(column.field, label.field)
        if equal:
            same, total = data.measure({0: count(data.col(name) == sample.col), 1: nw.len()}, rows).values()
            proven = same == total
        else:
            sizes = rows.group_by(column.field, label.field).agg(nw.len().alias("size"))
            pairs = data.collect(sizes.head(label.cardinality + 1))
            proven, total = len(pairs) == label.cardinality, int(pairs["size"].sum())
        if proven:
            how = f"equals {search.label}" if equal else f"has one value for each class of {search.label}"
            message = f"`{name}` is the label under another name: it {how} on all {total:,} labelled rows"
            yield search.finding([name], message, data.counted(total, labelled_rows(data)), "error")


def functions(search: Search) -> Iterator[Sign]:
    """Sorted by one of the two, the other hardly moves: a rescaling, a threshold, a band or any smooth curve."""
    for name, column in _maybe_smooth(search):
        for follows in (True,) if column.is_text and search.sample.is_numeric else (True, False):
            if found := as_function(search, column, nw.col(column.field), f"`{name}`", of_label=follows):
                yield found.sign(search, [name], f"`{name}` {_shape(search, column, follows)}")
                break


def _maybe_smooth(search: Search) -> Iterator[tuple[str, Column]]:
    """All but the complete columns of numbers that are too rough either way, which many are told at once."""
    label, most, items = search.sample.label, search.context.threshold("most_roughness"), [*search.columns.items()]
    for part in batches(len(items), len(label.codes)):
        plain = {name: column for name, column in items[part] if not (column.is_text or column.has_nulls)}
        is_rough = dict(zip(plain, least_ratios(label, [*plain.values()]) > most, strict=True)) if plain else {}
        yield from (item for item in items[part] if not is_rough.get(item[0]))


def nulls(search: Search) -> Iterator[Sign]:
    """A feature that is null on just the rows whose numeric label lies in some range."""
    for name, column in search.columns.items():
        if search.sample.is_numeric and column.has_nulls:
            is_null, test = Column(column.series.is_null()), nw.col(column.field).is_null()
            if found := as_function(search, is_null, test, "being null", of_label=True):
                yield found.sign(search, [name], f"`{name}` is null in one range of {search.label}")


class Function(NamedTuple):
    evidence: str
    rows: int
    is_of_measurement: bool
    roughness: float

    def sign(self, search: Search, names: Sequence[str], claim: str) -> Sign:
        """By nature, classes overlap a little on a measurement. A threshold leaves no overlap."""
        classes, is_blurred = search.sample.groups, self.is_of_measurement and self.roughness > 0
        regions = {index: classes.of_row == index for index in range(len(classes.tests)) if is_blurred}
        finding = search.finding(names, f"{claim}: {self.evidence}", self.rows)
        return Sign(finding, regions, is_range=self.is_of_measurement)


def as_function(
    search: Search, values: Column, expr: nw.Expr, words: str, *, of_label: bool, tried: int = 0
) -> Function | None:
    """The evidence, if on all rows the values are a function of the label, or else it is one of them.

    `values` are those of `expr` on the sample. Unless it says how many were `tried`, each column was, both ways.
    """
    context, sample, step = search.context, search.sample, 1 if of_label else -1
    follower, driver = (values, sample.label)[::step]
    # Sorting by text of many levels only brings repeats together, which would make any lookup seem smooth.
    if driver.is_text and driver.cardinality > FEW_LEVELS:
        return None
    found = roughness(follower, driver)
    least_rows, most = context.threshold("least_rows"), context.threshold("most_roughness")
    # Text that takes a new value on nearly every row changes as often in any order.
    avoidable = min(found.switches, found.shuffled - found.least)
    if found.ratio > most or len(driver.order) < least_rows or avoidable < AVOIDED_SHARE * least_rows:
        return None
    # Two values on few rows can fall into order by chance, in one column of very many.
    if follower.is_binary:
        sizes = np.bincount(follower.codes[driver.known], minlength=2)[:2].tolist()
        if log_runs_tail(int(found.sorted), *sizes) > search.log_p_limit(tried or 2 * len(search.columns)):
            return None
    if search.is_lag(expr):
        return None
    if not sample.is_whole:
        found = _roughness_of_all_rows(context.data, *(expr, sample.col)[::step], text=follower.is_text)
    if found.ratio > most:
        return None
    moving, sorting = (words, search.label)[::step]
    if follower.is_text or follower.is_binary:
        how = f"changes {prose.counted(int(found.sorted), 'time')}, against {int(found.shuffled):,}"
    else:
        how = f"moves {prose.percent(found.sorted, found.shuffled)} as far from row to row as"
    evidence = f"with its {found.rows:,} rows sorted by {sorting}, {moving} {how} in a random order"
    rows = context.data.counted(found.rows, labelled_rows(context.data).filter(~expr.is_null()))
    return Function(evidence, rows, not sample.is_numeric and driver.cardinality > FEW_LEVELS, found.ratio)


def _roughness_of_all_rows(data: Dataset, follower: nw.Expr, driver: nw.Expr, *, text: bool) -> Roughness:
    """The rows are dealt at random into parts of a sample's size, so that no engine has to sort them all as one."""
    parts = math.ceil(data.rows / MOST_ROWS)
    frame = data.adapter.with_draw(labelled_rows(data), "draw", [ROW], seed=2)
    frame = frame.select("draw", follower=follower, driver=driver, part=(nw.col("draw") * parts).floor()).drop_nulls()
    frame = frame.with_columns(rank=nw.col("follower").rank("dense").over("part").cast(nw.Int64))
    rank = nw.col("rank")
    frame = frame.with_columns(
        step=(rank - rank.shift(1).over("part", order_by=["driver", "draw"])).abs(),
        jump=(rank - rank.shift(1).over("part", order_by="draw")).abs(),
    )
    if text:
        frame = frame.with_columns(nw.col("step", "jump").clip(upper_bound=1))
    by_part = frame.group_by("part").agg(nw.col("step", "jump").sum(), rank.max(), nw.len().alias("size"))
    step, jump, levels, rows = (total or 0 for total in data.collect(by_part).drop("part").sum().row(0))
    return Roughness(step, max(levels - parts, 0), jump, 0, rows)


def _shape(search: Search, column: Column, follows: bool) -> str:
    """What kind of function it is."""
    label = search.sample.label
    if search.sample.is_numeric and not column.is_text:
        left, logs = best_scale(column.values, label.values)
        if left <= search.context.threshold("most_unexplained"):
            return SCALES[logs].format(label=search.label)
    if not follows:
        return f"determines {search.label}"
    is_banded = search.sample.is_numeric and column.cardinality <= FEW_LEVELS
    return f"is {search.label} cut into bands" if is_banded else f"is a function of {search.label}"


def codes(search: Search) -> Iterator[Finding]:
    """A lookup from the feature's value to the label that holds on rows it was not learned from."""
    context, sample, data = search.context, search.sample, search.context.data
    entities, most = lookups.declared_entities(data, sample), context.threshold("most_roughness")
    for name, column in search.columns.items():
        # Copies of rows repeat a value too, but a code repeats on most rows.
        if 2 * column.cardinality > len(column.order):
            continue
        found = lookups.lookup(column, sample.label, sample.partitions, classes=not sample.is_numeric, apart=entities)
        if (
            found.ratio > most
            or found.log_p > search.log_p_limit(len(search.columns))
            or found.blind_misses < MISSED_SHARE * context.threshold("least_rows")
            or found.neighbour_miss < SMOOTH * found.blind_miss
            or (column.cardinality <= FEW_LEVELS and search.is_lag(data.col(name)))
        ):
            continue
        if sample.partitions is None:
            message = (
                f"`{name}` fixes the label: on {search.seen(found.rows)} that repeat one of its {found.levels:,} "
                f"values, {search.label} differs from that of another such row {prose.percent(found.ratio)} "
                "as much as by chance"
            )
            yield search.finding([name], message, search.among_sampled(found.asked))
        elif (recall := lookups.recall(data, sample, name)).unexplained <= UNSEEN_MARGIN * most:
            yield search.finding([name], f"`{name}` fixes the label: {lookups.recall_words(name, recall)}", recall.rows)


def correlations(search: Search) -> Iterator[Finding]:
    label, threshold = search.sample.label, search.context.threshold
    if label.is_text and not label.is_binary:
        return
    target = label.codes.astype(np.float64) if label.is_binary else label.values
    least, numbers = threshold("strong_correlation"), [one for one in search.columns.items() if not one[1].is_text]
    for name, column in (
        item
        for part in batches(len(numbers), len(target))
        for item in compress(numbers[part], may_correlate([one.values for _, one in numbers[part]], target, least))
    ):
        r, rows = correlation(column.values, target)
        if abs(r) > least and rows >= threshold("least_rows"):
            message = f"`{name}` has a correlation of {abs(r):.3f} with {search.label} on {search.seen(rows)}"
            yield search.finding([name], message, search.among_sampled(np.isfinite(column.values + target)), "info")
