"""A null, a value, a word or a format that occurs in one class only, or keeps to one end of a numeric label."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from datalint import prose
from datalint.analysis.arrays import Flags, Ints, holds
from datalint.analysis.columns import Column
from datalint.analysis.labelled import Classes, class_counts, labelled, of_them
from datalint.analysis.sampling import sampled
from datalint.analysis.significance import log_binomial_tail, odds_ratio
from datalint.checks.target_proxy import regions
from datalint.checks.target_proxy.agreements import agreements
from datalint.checks.target_proxy.regions import EDGE_ROWS, FEW_LEVELS, Counted, Region, Table
from datalint.checks.target_proxy.search import Search, Sign
from datalint.dataset.disclosure import disclosure
from datalint.findings import Finding

MOST_CANDIDATES = 3
"""The regions of one column that are counted on all rows."""
SAMPLE_MARGIN = 0.5
"""Of `least_odds_ratio`, what a sample must show. It has fewer rows, so half an exception weighs more."""
LEAST_HELD_OUT_EXCEPTIONS = 3
"""The held-out rows test a region once chance would put this many exceptions in it."""
HELD_OUT_SHARE = 0.25
"""Of what chance gives: the exceptions that the held-out rows may have, and the rows that they must."""
CUT_OFF_ROWS = 100
"""Fewer rows cannot show both an abrupt edge and an even density."""
ROWS_PER_OUTLIER = 200
"""One row in so many may lie beyond the edge: real records have slips."""
MOST_DEFICIT = 1.5
"""In square roots of a region's rows, how far a quarter of its span may fall short: about 3.5 standard errors."""
MOST_THINNING = 1.6
"""How much sparser than the rest the EDGE_ROWS at an edge may be: about three standard errors."""


class Candidate(NamedTuple):
    """A region of the sample, and the class that fills it."""

    names: tuple[str, ...]
    region: Region
    class_index: int
    log_p: float
    inside: Flags


class Purity(NamedTuple):
    """The rule's thresholds of the same names."""

    least_region_rows: float
    least_reach: float
    least_purity: float
    least_odds_ratio: float

    def is_met(self, hits: Any, rows: Any, in_class: Any, total: float) -> Any:
        """Works on counts or on arrays of them."""
        return (
            (hits >= self.least_region_rows)
            & (hits >= self.least_reach * in_class)
            & (hits >= self.least_purity * rows)
            & (odds_ratio(hits, rows, in_class, total) >= self.least_odds_ratio)
        )


def pure_regions(search: Search) -> Iterator[Sign]:
    data, classes = search.context.data, search.sample.classes
    if classes is None:
        return
    count, sizes = len(classes.tests), np.bincount(classes.of_row, minlength=len(classes.tests))
    tables = (((name,), regions.regions_of(Table.of(c, classes.of_row, count))) for name, c in search.columns.items())
    purity, every = Purity._make(map(search.context.threshold, Purity._fields)), labelled(data)
    margin = 1 if every and every.is_whole else SAMPLE_MARGIN
    in_sample, candidates = purity._replace(least_odds_ratio=purity.least_odds_ratio * margin), list[Candidate]()
    # What the labels ruled out was tried too: each column's ranges, and the grades of a scale.
    tests = count * sum(1 + c.cardinality * (c.cardinality <= FEW_LEVELS) for c in search.columns.values())
    for names, parts in chain(tables, agreements(search.columns, classes.of_row, count)):
        found, tried = _candidates(search, names, parts, sizes, in_sample)
        candidates, tests = candidates + found, tests + tried * count
    significant = [
        one
        for one in candidates
        if one.log_p <= search.log_p_limit(tests)
        and _holds_when_held_out(search, one, classes)
        and not search.misses_onsets(one.region.test, classes.tests[one.class_index])
    ]
    counts = class_counts(data, [(one.region.test, classes.tests[one.class_index]) for one in significant])
    reported: set[str] = set()
    for one, counted in zip(significant, counts, strict=True):
        if reported.intersection(one.names) or not purity.is_met(*counted):
            continue
        reported.update(one.names)
        message = f"{_words(search, one.names[0], one.region)} on {counted.words(classes.words[one.class_index])}"
        test = one.region.test & classes.tests[one.class_index]
        examples = data.tally(test, show=(*one.names, search.sample.label_name)).examples
        finding = search.finding(one.names, message, counted.rows, examples=examples)
        yield Sign(finding, {one.class_index: one.inside}, one.region.may_be_honest, one.region.is_range)


def _candidates(
    search: Search, names: tuple[str, ...], parts: list[Counted], sizes: Ints, purity: Purity
) -> tuple[list[Candidate], int]:
    """The regions that are pure in the sample, most telling first, and how many were tried. `sizes` are of classes."""
    counts = np.concatenate([part.counts for part in parts], axis=1)
    rows, total = counts.sum(axis=0), len(search.sample.rows)
    (large,) = (rows >= purity.least_region_rows).nonzero()
    if not len(large):
        return [], 0
    is_pure = purity.is_met(counts[:, large], rows[large], sizes[:, None], total)
    ranked = []
    for class_index, at in np.argwhere(is_pure):
        index, hits = large[at], counts[class_index, large[at]]
        log_p = log_binomial_tail(hits, rows[index], sizes[class_index] / total)
        if log_p <= search.log_p_limit(len(search.columns)):
            # Rounded, so that a plainer kind of region wins unless a later one says clearly more.
            ranked.append((round(math.log(-log_p) * -2) + (hits < rows[index]), index, int(class_index), log_p))
    found, starts = [], np.cumsum([0, *(part.counts.shape[1] for part in parts)])
    for _, index, class_index, log_p in sorted(ranked)[:MOST_CANDIDATES]:
        part = int(np.searchsorted(starts, index, side="right")) - 1
        region = parts[part].region(int(index - starts[part]))
        log_p += math.log1p(parts[part].rejected)
        found.append(Candidate(names, region, class_index, log_p, holds(search.sample.rows, region.test)))
    return found, len(large)


def _holds_when_held_out(search: Search, one: Candidate, classes: Classes) -> bool:
    """A target encoding fitted on train is pure there, and ordinary or absent on the held-out rows."""
    column = search.columns[one.names[0]]
    is_missingness = column.has_nulls and np.ptp((one.inside == column.known).astype(int)) == 0
    may_be_fitted = column.series.dtype.is_float() and not is_missingness
    if search.sample.partitions is None:
        is_rate = may_be_fitted and not column.is_binary and (column.value(0), column.value(-1)) == (0, 1)
        return not is_rate
    held_out, outside = search.sample.partitions[1], classes.of_row != one.class_index
    tested = one.inside & held_out
    expected = tested.sum() * outside[held_out].mean()
    if expected >= LEAST_HELD_OUT_EXCEPTIONS:
        return bool((tested & outside).sum() <= 1 + HELD_OUT_SHARE * expected)
    return not (may_be_fitted and tested.sum() < HELD_OUT_SHARE * one.inside.sum() * held_out.mean())


def label_ranges(search: Search) -> Iterator[Finding]:
    """For a number: a null, a level or an unusual value that stops abruptly at some level of the label."""
    context, sample, candidates = search.context, search.sample, []
    if not sample.is_numeric:
        return
    for name, column in search.columns.items():
        for region, edge, above in _cut_offs(column, sample.label, context.threshold("least_cut_off")):
            member = sample.col >= edge if above else sample.col <= edge
            if not search.misses_onsets(region.test, member):
                candidates.append((name, region, member, "highest" if above else "lowest"))
    # Each kind has room for so many regions, which have two ends, and any row could have been the edge.
    each = len(regions.PLAIN_KINDS) * len(sample.rows) // CUT_OFF_ROWS
    reported, limit = set(), search.log_p_limit(2 * each * len(search.columns) * len(sample.rows))
    counts = class_counts(context.data, [(region.test, member) for _, region, member, _ in candidates])
    for (name, region, _, end), (hits, rows, in_class, total) in zip(candidates, counts, strict=True):
        is_pure = hits >= context.threshold("least_cut_off_purity") * rows
        if name not in reported and is_pure and log_binomial_tail(hits, rows, in_class / total) <= limit:
            reported.add(name)
            where = f"among the {end} {prose.percent(in_class, total)} of {search.label}, and stops there"
            yield search.finding([name], f"{_words(search, name, region)} on {of_them(hits, rows)} {where}", rows)


def _cut_offs(column: Column, label: Column, least_share: float) -> Iterator[tuple[Region, Any, bool]]:
    """Regions that keep out of `least_share` of a numeric label's rows, and are evenly dense from that edge to the end.

    With each come the label at the edge, and whether the region lies above it.
    """
    is_fine = column.cardinality > FEW_LEVELS
    if is_fine and not column.has_nulls and column.counts.max() < CUT_OFF_ROWS:
        return
    # Counting the label's outer fifths rules out nearly every region at once.
    total, fifth = len(label.order), len(label.order) // 5
    ends = np.ones(total, dtype=np.intp)
    ends[label.order[:fifth]], ends[label.order[total - fifth :]] = 0, 2
    table = Table.of(column, ends, 3)
    for counts, region_at, _ in (counted for kind in regions.PLAIN_KINDS for counted in kind(table)):
        rows = counts.sum(axis=0)
        outliers = rows // ROWS_PER_OUTLIER
        for index in np.flatnonzero((rows >= CUT_OFF_ROWS) & (counts[[0, 2]].min(axis=0) <= outliers))[:FEW_LEVELS]:
            region = region_at(int(index))
            # One ordinary level among many selects a narrow kind of row, whose label any strong feature confines.
            if is_fine and region.may_be_honest:
                continue
            inside = holds(column.series.to_frame(), region.test)
            for above, order in ((True, label.order), (False, label.order[::-1])):
                ranks = np.flatnonzero(inside[order])[outliers[index] :]
                quarters, spacing = np.histogram(ranks, 4, (ranks[0], total))[0], (total - ranks[0]) / len(ranks)
                is_even = quarters.min() >= quarters.mean() - MOST_DEFICIT * math.sqrt(len(ranks))
                is_abrupt = ranks[EDGE_ROWS] - ranks[0] <= MOST_THINNING * EDGE_ROWS * spacing
                if ranks[0] >= least_share * total and is_even and is_abrupt:
                    yield region, label.series[int(order[ranks[0]])], above


def _words(search: Search, name: str, region: Region) -> str:
    quote, data = region.quote, search.context.data
    if quote is None or disclosure(data).may_show(name, quote.value, quote.holders, sampled(data).rows):
        return f"`{name}` {region.words}"
    return f"`{name}` {quote.without}"
