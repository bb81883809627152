"""Only rows whose outcome was known by some cut-off were kept (right truncation).

The rows that had long enough show how quickly each class resolves, and so which classes truncation would leave near
the cut-off. That chooses a class and a stretch of time, and the rows within it confirm them. Where no
column says when outcomes were known, a slow class still shows: its rows stop early, and no others take their place.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Floats
from datalint.analysis.columns import DAY, as_numbers
from datalint.analysis.labelled import Labelled, labelled, why_not_compared
from datalint.analysis.significance import log_binomial_tail, log_p_limit
from datalint.checks.context import Context, Outcomes
from datalint.dataset.rows import Dataset
from datalint.dataset.times import LABEL_KNOWN, LABEL_TIMESTAMP, T0
from datalint.findings import Finding
from datalint.fixes import DropRows

NEEDS = ("label", "time")
LEAST_ROWS = 30
"""Fewer show neither how long outcomes take nor which class is the commoner."""
STRAYS = 0.002
"""The share of timestamps that may lie beyond the cut-off, or before their prediction: real records have slips."""
STRETCHES = (0.1, 0.25, 0.5, 0.75, 0.95)
"""The quantiles of the wait for an outcome that are tried as the distance from the cut-off."""
NEARLY_ALL = 0.99
"""A row had long enough if this share of the earlier rows' outcomes took no longer."""
BLOCKS, LEAST_BLOCKS = 64, 8
"""Without timestamps, rows are counted in so many equal spans of time."""
BASELINES = (0.75, 0.5, 0.25)
"""The shares of them that may show what is usual. The slower an outcome, the sooner its class stops."""
LAST_BLOCKS = (1, 2, 4, 8)
"""The stretches at the end in which a class may have stopped."""
MISSING_Z = 2
"""In standard errors, how many fewer rows that stretch must have. Where labels only drift, it has as many as ever."""


class Skew(NamedTuple):
    """A class that truncation would make too common near the cut-off."""

    timestamp: str
    class_index: int
    near: Flags
    usual: float
    """The class's share of the earlier rows."""
    predicted: float
    """Its share of the near ones, were they truncated."""
    cut_off: int
    last_safe: int
    """The last prediction point that had long enough."""


class Stop(NamedTuple):
    """Classes that had a `usual` share until `last_safe`, and are all but absent `since` a later time."""

    classes: list[int]
    usual: float
    since: int
    last_safe: int


def check(context: Context) -> Outcomes:
    data, sample = context.data, labelled(context.data)
    reason = why_not_compared(data, LEAST_ROWS)
    if reason or sample is None:
        yield context.skip(str(reason))
        return
    t0 = as_numbers(sample.rows[T0])
    if not (resolutions := dict(_resolutions(context, sample))):
        partly = "no column says when each outcome was known, so only a class that stops early was looked for"
        yield _stopped_classes(context, sample, t0) or context.skip(partly)
        return
    limit = log_p_limit(context.threshold("significance"), len(resolutions))
    for name, known in resolutions.items():
        skews = _predicted_skews(sample, name, t0, known, context.threshold("least_odds_ratio"))
        if best := min(skews, key=lambda skew: _log_p(sample, skew, skew.predicted), default=None):
            seen = _share(sample, best.class_index, best.near)
            if 2 * seen >= best.usual + best.predicted and _log_p(sample, best, seen) <= limit:
                yield _of_skew(context, sample, best)
                return


def _resolutions(context: Context, sample: Labelled) -> Iterator[tuple[str, Floats]]:
    """When each row's outcome was known: by the label's timestamp, or else by any later time that is no feature."""
    data, declared = context.data, context.spec.model.label.available_at
    if declared and LABEL_TIMESTAMP in data.times.present:
        yield declared.column, as_numbers(sample.rows[LABEL_KNOWN])
        return
    times = [name for name in sample.fields if sample.series(name).dtype in (pl.Date, pl.Datetime)]
    for name in times if data.clock.anchor in times else ():
        wait = (sample.column(name).values - sample.column(data.clock.anchor).values) * DAY
        if name not in data.features and (wait < -DAY).mean() <= STRAYS and 2 * (wait > 0).sum() > len(wait):
            yield name, as_numbers(sample.rows[T0]) + wait


def _predicted_skews(sample: Labelled, name: str, t0: Floats, known: Floats, least_odds: float) -> Iterator[Skew]:
    timed = ~np.isnan(known - t0)
    if timed.sum() < 2 * LEAST_ROWS:
        return
    cut_off = np.quantile(known[timed], 1 - STRAYS, method="higher")
    wait, follow_up = known - t0, cut_off - t0
    early = timed & (t0 <= np.median(t0[timed]))
    waits, classes, weights = wait[early], sample.groups.of_row, sample.weights
    last_safe = int(cut_off - np.quantile(waits, NEARLY_ALL))
    grid = np.argsort(waits)
    resolved = np.cumsum(weights[early][grid])
    for stretch in np.unique(np.quantile(waits, STRETCHES)):
        near = timed & ~early & (follow_up <= stretch)
        # For each near row, the early ones that would have been resolved in its time.
        reach = np.maximum(np.searchsorted(waits[grid], follow_up[near], side="right") - 1, 0)
        for index in np.unique(classes[early]).tolist() if near.sum() >= LEAST_ROWS / 2 else ():
            shares = np.cumsum((weights * (classes == index))[early][grid])[reach] / resolved[reach]
            usual, predicted = _share(sample, index, early), float(np.average(shares, weights=weights[near]))
            if predicted * (1 - usual) > least_odds * usual * (1 - predicted):
                yield Skew(name, index, near, usual, predicted, int(cut_off), last_safe)


def _share(sample: Labelled, classes: int | Sequence[int], rows: Flags) -> float:
    return float(np.average(np.isin(sample.groups.of_row[rows], classes), weights=sample.weights[rows]))


def _log_p(sample: Labelled, skew: Skew, share: float) -> float:
    """Of so large a share of the near rows, by Kish's effective sample size. A repeated row adds no evidence."""
    weights = sample.weights[skew.near]
    distinct = sample.rows.filter(skew.near).select(sample.fields.values()).n_unique()
    rows = min(weights.sum() ** 2 / (weights @ weights), distinct)
    return log_binomial_tail(min(share, 1) * rows, rows, skew.usual)


def _stopped_classes(context: Context, sample: Labelled, t0: Floats) -> Finding | None:
    """Training rows that end before the held-out ones may have been resampled, so each period is judged by itself."""
    first = np.fmin.reduce(t0[sample.partitions[1]] if sample.partitions else t0)
    odds, clock, latest = context.threshold("least_odds_ratio"), context.data.clock, t0 >= first
    limit = log_p_limit(context.threshold("significance"), 2 * len(BASELINES) * len(LAST_BLOCKS))
    for period in (latest, t0 < first):
        for stop in _stops(sample, t0, period, odds, limit):
            slow, usual, since, last_safe = stop
            # A class that is back in the held-out period was only purged before it.
            is_final = period is latest or odds**2 * _share(sample, slow, latest) < usual
            if is_final and not _came_back(sample, t0, t0 < first, stop, odds):
                classes = prose.listed((sample.groups.words[index] for index in slow), 3, "or")
                seen = (
                    f"rows with {classes} stop early, as if only resolved cases were kept: they are "
                    f"{prose.percent(_share(sample, slow, t0 >= since))} of those predicted since "
                    f"{clock.words(clock.rounded(since, up=False))}, against {prose.percent(usual)} earlier, "
                    "and no others take their place"
                )
                return _finding(context, seen, last_safe, [sample.label_name])
    return None


def _stops(sample: Labelled, t0: Floats, period: Flags, odds: float, limit: float) -> Iterator[Stop]:
    """The classes that become rare for good within a period, and leave it short of rows."""
    if len(moments := np.unique(t0[period])) < LEAST_BLOCKS:
        return
    starts = moments if len(moments) <= BLOCKS else np.linspace(moments[0], moments[-1], BLOCKS, endpoint=False)
    counts, weights = np.zeros((len(starts), len(sample.groups.words))), sample.weights[period]
    blocks = np.searchsorted(starts, t0[period], side="right") - 1
    # In units of sampled rows, which are what the tests may count.
    np.add.at(counts, (blocks, sample.groups.of_row[period]), weights / np.average(weights, weights=weights))
    opening = counts[: len(starts) // LEAST_BLOCKS].mean(axis=0)
    for baseline, length in product(BASELINES, LAST_BLOCKS):
        if not length <= (early := int(baseline * len(starts))) <= len(starts) - length:
            continue
        spans = np.lib.stride_tricks.sliding_window_view(counts, length, axis=0).sum(axis=2)
        rows, mix = spans.sum(axis=1), counts[:early].sum(axis=0) / counts[:early].sum()
        if not (slow := odds**2 * spans[-1] < mix * rows[-1]).any():
            continue
        shares, usual = spans[:, slow].sum(axis=1) / np.maximum(rows, 1), mix[slow].sum()
        is_rare, last_usual = odds**2 * shares < usual, max(np.flatnonzero(shares >= usual), default=0)
        stop, due = is_rare.argmax(), counts[early // 2 : early].mean(axis=0) * length
        if stop <= last_usual or not due.any():
            continue
        # Classes that follow each other with age, or that dwindle from the start, were not cut off.
        of_rest, after = max(1 - usual, spans[stop, ~slow].sum() / due.sum()), counts[stop:].sum(axis=0)
        came_with_age = odds**2 * opening[~slow].sum() <= of_rest * opening.sum()
        if came_with_age or odds * due[slow].sum() < opening[slow].sum() * length:
            continue
        missing, error = due.sum() - rows[[stop, -1]].max(), np.sqrt(due.sum() * (1 + 2 * length / early))
        log_p = log_binomial_tail(after[~slow].sum(), after.sum(), 1 - usual)
        is_sure = log_p + math.log(math.comb(len(slow), slow.sum()) * len(starts)) <= limit
        if is_sure and missing > max(due[slow].sum() / 2, MISSING_Z * error):
            yield Stop(np.flatnonzero(slow).tolist(), usual, int(starts[stop]), int(starts[last_usual]))


def _came_back(sample: Labelled, t0: Floats, rows: Flags, stop: Stop, odds: float) -> bool:
    """Whether, among these rows, the classes were as rare for about as long and then usual again, as with seasons."""
    width = (np.nanmax(t0) - stop.since) / 2 + 1
    _, spans = np.unique(t0[rows] // width, return_inverse=True)
    weights, is_slow = sample.weights[rows], np.isin(sample.groups.of_row[rows], stop.classes)
    shares = np.bincount(spans, weights * is_slow) / np.bincount(spans, weights)
    were_rare = np.maximum.accumulate(odds**2 * shares < stop.usual)
    return bool((were_rare & (shares >= stop.usual)).any())


def _predicted_after(last: int, _: Dataset) -> nw.Expr:
    return nw.col(T0) > last


def _of_skew(context: Context, sample: Labelled, skew: Skew) -> Finding:
    clock, share = context.data.clock, _share(sample, skew.class_index, skew.near)
    since = clock.words(clock.rounded(int(as_numbers(sample.rows[T0])[skew.near].min()), up=False))
    seen = (
        f"`{skew.timestamp}` stops at about {clock.words(clock.rounded(skew.cut_off, up=True))}, so the latest rows "
        f"are those that resolved quickly: {prose.percent(share)} of those predicted since {since} have "
        f"{sample.groups.words[skew.class_index]}, against {prose.percent(skew.usual)} of the earlier half"
    )
    return _finding(context, seen, skew.last_safe, [skew.timestamp, sample.label_name])


def _finding(context: Context, seen: str, last_safe: int, shown: list[str]) -> Finding:
    data, clock, point = context.data, context.data.clock, context.spec.model.prediction_point
    assert point
    last = clock.rounded(last_safe, up=False)
    rows, examples = data.tally(_predicted_after(last, data), show=(clock.anchor, *shown))
    return context.finding(
        seen,
        cost="being in the table tells a recent row's label, and production scores the slow cases too",
        help=f"ask {context.whom()} whether unresolved rows were left out. If so, drop every row whose "
        f"`{point.column}` is after {clock.words(clock.shifted(last, -point.offset))}, whatever its label, and move "
        "the split before that; or extract the outcomes again once all are known",
        marks=[context.mark("label", note="known only for the rows that resolved in time")],
        severity="warning",
        rows=rows,
        examples=examples,
        fix=DropRows("rows too recent for the slow outcomes to be present", partial(_predicted_after, last)),
    )
