"""Whether imputed values are a statistic of all rows, or of the row's own class. This reads all rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Floats
from datalint.analysis.fits import Fits, fits
from datalint.analysis.rounding import on_grid, step_of, tolerance
from datalint.analysis.sampling import at_hand, finite, sampled
from datalint.analysis.significance import log_p_limit
from datalint.checks.context import Context
from datalint.checks.preprocessing_before_split import Trace
from datalint.checks.preprocessing_before_split.clipping import CLIPPING_Z, Cap, caps
from datalint.checks.preprocessing_before_split.imputed_values import NEIGHBOURS, VALUE, Candidate, candidates, off_grid
from datalint.dataset.rows import Dataset
from datalint.io.table import ROW, Frame

MOST_GROUPS = 2_000
"""A random draw of so many groups is compared, which bounds the memory."""
MEDIAN_STANDARD_ERRORS = 3
"""Of the Poisson count of true values among the imputed one's copies."""
MEDIAN_RANKS = 3
"""The ranks that pass for a median: the middle one, and one on each side."""
LOSS_ERRORS = 2
"""In standard errors, how far a mean may move when up to a third of its rows are lost afterwards."""
_IMPUTED, _GROUP = "imputed", "group"
_IS_IMPUTED = nw.col(VALUE) == nw.col(_IMPUTED)


class Observed(NamedTuple):
    """For each group, the values other than its imputed one, among the rows that this may have been fitted on."""

    mean: Floats
    below: Floats
    above: Floats
    far_below: Floats
    far_above: Floats
    """The far ones are those that would not be rounded to the imputed value."""
    next_below: Floats
    next_above: Floats
    """The nearest value on each side. With the counts they locate the median, which would take a sort."""
    ties: Floats
    """How many of the imputed value's copies are likely to be true values, to judge by the neighbouring levels."""


class Verdict(NamedTuple):
    """Without a `trace`, the value is near an allowed mean, but is no statistic of the rows that are left."""

    trace: Trace | None
    needs_every_row: bool = False


def _is_mean(imputed: Floats, observed: Observed, step: float, grid: float) -> Flags:
    return np.asarray(np.abs(observed.mean - imputed) <= tolerance(imputed, step))


def _is_median(imputed: Floats, observed: Observed, step: float, grid: float) -> Flags:
    """A median is often a true value too, and such values cannot be told from the imputed value's copies."""
    may_be_true = on_grid(imputed, grid) if grid else True
    balanced = np.abs(observed.below - observed.above) <= 1 + observed.ties + MEDIAN_STANDARD_ERRORS * np.sqrt(
        observed.ties
    )
    rounded = np.where(
        observed.below == observed.above,
        np.abs((observed.next_below + observed.next_above) / 2 - imputed) <= tolerance(imputed, step),
        2 * np.maximum(observed.far_below, observed.far_above) <= observed.below + observed.above,
    )
    return np.asarray(rounded | (may_be_true & balanced & (observed.below > 0) & (observed.above > 0)))


STRATEGIES: dict[str, Callable[[Floats, Observed, float, float], Flags]] = {"mean": _is_mean, "median": _is_median}
"""Whether each group's imputed value, which is rounded to `step`, is that statistic of a column recorded on `grid`."""


def _log_p(statistic: str, imputed: Floats, observed: Observed, step: float, deviation: float) -> Floats:
    """For each group, that an unrelated spike would pass for the statistic: by the normal density at its peak."""
    p = 2 * tolerance(imputed, step) / (math.sqrt(2 * math.pi) * deviation)
    if statistic == "median":
        p = np.fmax(p, (MEDIAN_RANKS + 2 * observed.ties) / (observed.below + observed.above + 1))
    return np.asarray(np.log(np.fmin(p, 1)))


def suspected_imputations(data: Dataset, names: Sequence[str]) -> dict[str, list[Candidate]]:
    """Without a split, only an imputation by class can be wrong."""
    split = fits(data)
    fitted = [sampled(data).where(fit.member) for fit in split.every]
    return {
        name: [one for one in candidates(data, name, fitted) if split.allowed or data.label in one.keys]
        for name in names
    }


def imputations(context: Context, found: Mapping[str, Sequence[Candidate]]) -> Iterator[Trace]:
    """Where most imputed means are inexact, rows were lost, and then the odd one can meet a statistic by luck."""
    split = fits(context.data)
    limit = log_p_limit(context.threshold("significance"), sum(map(bool, found.values())))
    verdicts = [one for tried in found.values() if (one := _of_column(context, split, tried, limit))]
    are_lost = 2 * sum(not one.trace for one in verdicts) > len(verdicts)
    yield from (one.trace for one in verdicts if one.trace and not (are_lost and one.needs_every_row))


def _of_column(context: Context, split: Fits, tried: Sequence[Candidate], limit: float) -> Verdict | None:
    """The first verdict with a trace; failing that, one without."""
    inexact = None
    for verdict in filter(None, (_judged(context, split, candidate, limit) for candidate in tried)):
        if verdict.trace:
            return verdict
        inexact = verdict
    return inexact


def _grouped(data: Dataset, split: Fits, candidate: Candidate) -> Frame:
    """The rows that have a value: their group, whether they are scored, and whether they are in each fit."""
    frame, keys = data.frame, candidate.keys
    if keys:
        frame = data.adapter.with_draw(frame, _GROUP, data.fields(keys))
    else:
        frame = frame.with_columns(nw.lit(0.0).alias(_GROUP))
    members = {f"in{f}": fit.member for f, fit in enumerate(split.every)}
    value = finite(data, candidate.name).alias(VALUE)
    return frame.select(ROW, _GROUP, value, scored=split.scored.member, **members).drop_nulls(VALUE)


def _commonest(data: Dataset, frame: Frame, odd: nw.Expr | None) -> Frame | None:
    """Each group's commonest odd value, taken as imputed; the `missing` rows that hold it; and all `odd_rows`."""
    rows = data.adapter.repeated(frame, [_GROUP, VALUE]) if odd is None else frame.filter(odd)
    if rows is None:
        return None
    copies = nw.col("copies")
    counted = rows.group_by(_GROUP, VALUE).agg(copies=nw.len())
    counted = counted.with_columns(nw.when(copies == copies.max().over(_GROUP)).then(nw.col(VALUE)).alias(_IMPUTED))
    return data.adapter.keep(
        counted.group_by(_GROUP).agg(nw.col(_IMPUTED).max(), missing=copies.max(), odd_rows=copies.sum())
    )


def _with_observed(
    data: Dataset, frame: Frame, groups: pl.DataFrame, grid: float, ends: Sequence[Cap], count: int
) -> pl.DataFrame:
    """Adds the parts of an `Observed` for each of `count` fits. They are all running totals, so no rows are held."""
    imputed, value = groups[_IMPUTED].to_numpy(), nw.col(VALUE)
    lookup = groups.select(_GROUP, _IMPUTED, rounding=tolerance(imputed, step_of(imputed)))
    distance, rounding = value - nw.col(_IMPUTED), nw.col("rounding")
    counts, means, highest, lowest = {"scored": _IS_IMPUTED & nw.col("scored"), "fractions": off_grid(1)}, {}, {}, {}
    for f in range(count):
        observed = nw.col(f"in{f}") & ~_IS_IMPUTED
        below, above = observed & (distance < 0), observed & (distance > 0)
        counts |= {f"below{f}": below, f"far_below{f}": observed & (-distance > rounding)}
        counts |= {f"above{f}": above, f"far_above{f}": observed & (distance > rounding)}
        # A quarter of a step keeps the outermost neighbours in, whatever their float error.
        counts[f"ties{f}"] = observed & (distance.abs() < (NEIGHBOURS + 0.25) * grid)
        counts |= {f"cap{end}_{f}": observed & (value == cap.value) for end, cap in enumerate(ends)}
        means[f"mean{f}"] = nw.when(observed).then(value)
        highest[f"next_below{f}"], lowest[f"next_above{f}"] = nw.when(below).then(value), nw.when(above).then(value)
    parts = {name: test.cast(nw.Int64) for name, test in counts.items()} | means | highest | lowest
    totals = nw.col(*counts).sum(), nw.col(*means).mean(), nw.col(*highest).max(), nw.col(*lowest).min()
    by_fit = frame.join(data.adapter.lift(lookup), on=_GROUP).select(_GROUP, **parts).group_by(_GROUP).agg(*totals)
    return groups.join(data.collect(by_fit), on=_GROUP, how="left", maintain_order="left")


def _observed(groups: pl.DataFrame, f: int) -> Observed:
    observed = Observed(*(groups[f"{part}{f}"].cast(pl.Float64).to_numpy() for part in Observed._fields))
    return observed._replace(ties=observed.ties / (2 * NEIGHBOURS))


def _was_mean_before_clipping(
    groups: pl.DataFrame, f: int, ends: Sequence[Cap], observed: Observed, *, is_allowed: bool
) -> Flags:
    """By an estimate of what winsorising took from each group's mean. An allowed fit has twice the leeway."""
    clipped = [(cap, groups[f"cap{end}_{f}"].cast(pl.Float64).to_numpy()) for end, cap in enumerate(ends)]
    lost, variance = np.sum([(cap.excess * rows, cap.variance(rows)) for cap, rows in clipped], axis=0)
    imputed, size = groups[_IMPUTED].to_numpy(), observed.below + observed.above
    slack = tolerance(imputed, step_of(imputed)) + CLIPPING_Z * np.sqrt(variance) / size * (2 if is_allowed else 1)
    return np.asarray(np.abs(observed.mean + lost / size - imputed) <= slack)


def _judged(context: Context, split: Fits, candidate: Candidate, limit: float) -> Verdict | None:
    data, name, keys = at_hand(context.data), candidate.name, candidate.keys
    numbers, every = sampled(context.data).numbers[name], split.every
    frame = _grouped(data, split, candidate)
    if (commonest := _commonest(data, frame, candidate.odd)) is None:
        return None
    groups = data.collect(commonest.top_k(MOST_GROUPS, by=_GROUP)).sort(_GROUP)
    imputed, missing = groups[_IMPUTED].to_numpy(), groups["missing"].cast(pl.Int64).to_numpy()
    if missing.sum() < groups["odd_rows"].sum() / 2 or not len(missing):
        return None
    groups = _with_observed(data, frame, groups, numbers.usual_step, ends := caps(numbers), len(every))
    step, by_fit = step_of(imputed), [_observed(groups, f) for f in range(len(every))]
    # A held-out row's own class is forbidden, whichever rows gave the statistic.
    by_class = data.label in keys
    suspected = len(every) if by_class else len(split.forbidden)
    least = context.threshold("least_explained") * missing.sum()
    hits = {
        (statistic, f): test(imputed, observed, step, numbers.usual_step)
        for f, observed in enumerate(by_fit)
        for statistic, test in STRATEGIES.items()
    }
    if ends and all(missing[hit].sum() <= least for hit in hits.values()):
        for f, observed in enumerate(by_fit):
            hits["mean", f] |= _was_mean_before_clipping(groups, f, ends, observed, is_allowed=f >= suspected)
    explained = {key: int(missing[hit].sum()) for key, hit in hits.items()}
    statistic, f = max((key for key in hits if key[1] < suspected), key=explained.__getitem__)
    hit, allowed = hits[statistic, f], max((n for key, n in explained.items() if key[1] >= suspected), default=0)
    lone = candidate.is_lone_fraction and missing[0] > 1 and groups["fractions"][0] == missing[0]
    log_p = np.fmin(_log_p(statistic, imputed, by_fit[f], step, numbers.deviation) + math.log(candidate.tests), 0)
    beyond_chance = lone or log_p[hit].sum() < limit
    errors = [numbers.deviation / np.sqrt(one.below + one.above) for one in by_fit[suspected:]]
    is_near = not keys and any(
        abs(imputed - one.mean) < LOSS_ERRORS * error for one, error in zip(by_fit[suspected:], errors, strict=True)
    )
    if explained[statistic, f] <= max(allowed, least) or not beyond_chance:
        return Verdict(None) if is_near and not any(explained.values()) else None
    if by_class and (len(set(imputed[hit])) <= 1 or not groups["scored"].to_numpy()[hit].any()):
        return None
    made = f"the {statistic}{f' by {prose.named(keys)}' if keys else ''} over {every[f].title}"
    rows, examples = data.tally(_IS_IMPUTED, frame.join(commonest, on=_GROUP).select(ROW, VALUE, _IMPUTED))
    words = prose.counted(rows, "row holds it", "rows hold it")
    if not by_class:
        words += f", and {split.allowed[0].title} alone gives another value"
    # The means of values on a grid lie on a finer one.
    fineness = max(step, numbers.usual_step / data.rows)
    is_lucky = is_near and (
        statistic == "median" or bool(ends) or _log_p(statistic, imputed, by_fit[f], fineness, errors[0][0])[0] >= limit
    )
    return Verdict(Trace(name, f"imputed with {made}", words, rows, examples, by_class), is_lucky)
