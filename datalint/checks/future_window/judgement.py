"""Whether a model fixes a column on rows that it was not fitted on, where the source's present and past do not;
and which of the two is the original, since a column is also the lead of its own lag.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from datalint.analysis.arrays import Flags, Floats, Ints
from datalint.analysis.rounding import FLOAT32_ERROR, FLOAT64_ERROR
from datalint.analysis.significance import log_binomial_tail
from datalint.checks.future_window.fitting import CHANGE, FIT_ROWS, PLAIN, SAME, SEARCH_ROWS, Model, Pair, Partner
from datalint.checks.future_window.histories import PERIODS, Histories
from datalint.checks.future_window.windows import LEVELS, MEDIAN, STATISTICS, WAIT, Cells, Window
from datalint.point_in_time.tolerance import PRINTED_ERROR
from datalint.spec.durations import SECOND

MOST_LAGS = 40
"""In the regression on the past, which predicts trends and seasons."""
COARSE = 0.25
"""The chance of meeting a value by luck at which the share that must be met has risen to `least_share`."""
MOST_REVERSALS = 0.25
"""Of a monotone curve's steps, those that a rounded source may turn back. In a lookup table as many go each way."""
LEAST_P = 1e-6
"""No one row counts for more than this, so that a finding needs several."""
EDGE_SHARE, EDGE_P = 0.9, 0.005
"""An edge of the histories is missing where that share of it is, and the other rows make this so unlikely."""
NULL_EDGE_P = 0.02
"""A null is what a shift leaves, so it counts sooner: a single series may have just one to show."""
SENTINELS = (0, -1)
"""What people put in place of a missing value. Any other constant takes one row to learn."""
MOST_PLANNED_WAITS = 20
"""With more distinct waits than this, the time until the next row is no schedule."""
FINE = 0.03
"""Of a column's usual move. A coarser step hides the errors of a formula that is only roughly right."""
COARSER = 0.9
"""A column with under this share of another's distinct values has lost detail, so the other is not made from it."""
NEGLIGIBLE_WEIGHT = 0.01
"""Of a filter's largest weight. Smaller ones are the fit's error, and do not extend it."""
OUTWEIGHS = 1.002
"""Equal weights, as those of a mean of two rows, must not pass for unequal by the fit's error."""
HALF_STEP, WHOLE_STEP = 0.501, 0.999
"""How far rounding and truncation move a value, in steps. Float error must not decide at either limit."""
LARGEST_LEVEL = 1_000
"""In usual moves. Printing a value with a larger level, such as a timestamp, keeps more digits."""
EXTRA_LAGS, ROWS_PER_LAG = 8, 8
"""The past gets so many more lags than the window has rows, as far as the rows can fit them."""
DRIVEN_SHARE, LEAST_COUNTER_LEVELS = 0.75, 6
"""Dropped rows spoil the other steps of a counter. A series of fewer values often takes the same step by chance."""

_NONE, _IMPUTED, _NULL = range(3)
Outcome = Literal["future", "unclear", "honest"]


class Limits(NamedTuple):
    """The rule's thresholds of the same names, and the `log_p` that its `chance` leaves to each test."""

    least_share: float
    fine_share: float
    precision: float
    log_p: float


class Match(NamedTuple):
    """The model meets a `share` of the `judged` rows within `slack`. The `needy` it meets, and the past does not."""

    pair: Pair
    model: Model
    judged: int
    share: float
    needy: Ints
    slack: float
    least_share: float


def best_match(pair: Pair, models: Iterable[Model], limits: Limits) -> Match | None:
    """The first that meets nearly every row, or else the closest."""
    matches = []
    for match in filter(None, (_confirmed(pair, model, limits) for model in models)):
        if match.share >= limits.least_share:
            return match
        matches.append(match)
    return max(matches, key=lambda match: match.share, default=None)


def _confirmed(pair: Pair, model: Model, limits: Limits) -> Match | None:
    sample, window = pair.sample, model.window
    # Whole days between two instants may have been counted by the calendar.
    rounding = sample.step(pair.column) * (WHOLE_STEP if model.statistic == WAIT and pair.guess > 2 else HALF_STEP)
    rounding += PRINTED_ERROR * min(np.abs(pair.stored[pair.pick]).mean(), LARGEST_LEVEL * pair.guess)
    for most in (SEARCH_ROWS, FIT_ROWS):
        rows = pair.usable(window, pair.confirm, most)
        errors = np.abs(model.predict(rows) - pair.stored[rows])
        rows, errors = rows[~np.isnan(errors)], errors[~np.isnan(errors)]
        if len(rows) <= 1 or (errors <= max(rounding, limits.precision * pair.guess)).mean() < limits.fine_share:
            return None
    # A column that lasts for a whole period may be a baseline that the first label repeats.
    unknown = sample.matured if sample.inputs[pair.source].is_label and window.unit not in PERIODS else sample.present
    needy, stored = pair.bounds(window, rows)[1] > unknown[rows], pair.stored[rows]
    if window.unit == "gap":
        # Before its first value, the source may be the column under a mask.
        needy &= pair.nulls[rows] - pair.nulls[sample.start[rows]] < rows - sample.start[rows]
    is_lookup = False
    if model.statistic in STATISTICS:
        # Where the later rows leave the statistic as it was, only a luckier fit could set it apart from the past's.
        whole = pair.features(pair.cells(window, rows), [(model.statistic, model.form)]).T
        needy &= ~np.isclose(whole, _trailing(pair, model, unknown, rows, slid=False), FLOAT64_ERROR, 0)[:, 0]
        # A lookup of one value is an ordinary join.
        is_lookup = not window.is_single and _is_lookup(whole[errors <= rounding, 0], stored[errors <= rounding])
    each = np.abs([*_from_the_past(pair, model, rows, unknown), pair.values[rows]] - stored)
    misses = np.nan_to_num(each[pair.loss(np.maximum(each - rounding, 0)).argmin()], nan=pair.guess + 2 * rounding)
    left = float(np.median(misses[needy & (misses > rounding)])) if (needy & (misses > rounding)).any() else np.inf
    # On a grid, a guess that misses is a whole step off.
    left = max(left, sample.step(pair.column))
    # A source may have been rounded later, unless it is the column itself. Any smooth series is nearly interpolated.
    slack = max(rounding, limits.precision * min(left, pair.guess) * (pair.source != pair.column))
    needy &= misses > 2 * slack - rounding
    # A coarse value is often met by luck, so there only the best of the predictions counts.
    needy &= ~(each <= slack).any(axis=0) | (len(np.unique(stored)) * limits.precision < 1)
    if not (needy & (met := errors <= slack)).any():
        return None
    seen, hits = np.sort(stored), stored[needy & met]
    alike = np.searchsorted(seen, hits + slack, side="right") - np.searchsorted(seen, hits - slack) - 1
    chance = np.exp(np.log(np.clip(np.maximum(alike / len(seen), slack / left), LEAST_P, 1)).mean())
    share = float(np.interp(chance, (limits.precision, COARSE), (limits.fine_share, limits.least_share)))
    share = limits.least_share if is_lookup else share
    log_p = log_binomial_tail(len(hits), needy.sum(), chance) + np.log(pair.tried_on_confirming_rows)
    if min(met.mean(), met[needy].mean()) < share or log_p > limits.log_p:
        return None
    return Match(pair, model, len(rows), float(met.mean()), rows[needy & met], slack, share)


def _is_lookup(statistic: Floats, stored: Floats) -> bool:
    """Whether a few recurring values go up and down along the statistic, as under no formula or banding.

    Such a table is met far more often than by chance wherever the two columns are merely related.
    """
    steps = np.diff(stored[np.lexsort((stored, statistic))])
    fewer, more = sorted((np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)))
    return bool(fewer > MOST_REVERSALS * more and 2 * len(np.unique(stored)) < len(stored))


def _trailing(pair: Pair, model: Model, unknown: Ints, rows: Ints, *, slid: bool) -> Floats:
    """The model's statistic of a window that is cut short where the `unknown` begins, or `slid` back to there."""
    feature = (model.statistic if model.terms_until is None else MEDIAN, model.form)
    low, high, _ = pair.bounds(model.window, rows)
    end = np.minimum(high, unknown[rows])
    if slid and model.window.last is None:
        # In one series, a total of the remaining rows is a constant less the running total.
        low, feature = low - len(unknown), (feature[0], PLAIN)
    low = np.maximum(low - high + end if slid else np.minimum(low, end - 1), pair.sample.start[rows])
    return pair.features(Cells(pair.values, pair.sample.times, rows, low, end), [feature]).T


def _from_the_past(pair: Pair, model: Model, rows: Ints, unknown: Ints) -> list[Floats]:
    """Predictions from nothing `unknown`: the window cut short or slid back, lags, last step, own value, clocks."""
    sample, window, start = pair.sample, model.window, pair.sample.start
    low, high, _ = pair.bounds(window, rows)
    lags = np.arange(min((high - low).max() + EXTRA_LAGS, MOST_LAGS, len(pair.pick) // ROWS_PER_LAG + 2))

    def lagged(at: Ints) -> Floats:
        return np.asarray(np.nan_to_num(pair.values[np.maximum(unknown[at, None] - 1 - lags, start[at, None])]))

    clocks = [one * 1.0 for one in (sample.times, sample.rows - start) if window.unit not in PERIODS]
    clocks += [sample.times / SECOND - pair.values] * (sample.inputs[pair.source].kind == "time")
    designs: list[Any] = [
        partial(_trailing, pair, model, unknown, slid=slid) for slid in {False, window.unit == "rows"}
    ]
    designs += [lagged, lambda at: np.diff(lagged(at)[:, :2]), *(one[:, None].__getitem__ for one in clocks)]
    if terms_until := model.terms_until:
        # A regression on cells can ignore the later ones, so it must beat the same regression on known cells.
        designs.append(lambda at: terms_until(at, unknown[at]))
    picked = pair.usable(window, pair.pick, FIT_ROWS // 2)
    own = pair.fitted(pair.values[:, None].__getitem__, picked)[0](rows)
    # That the row's own value is null is known in time too.
    if len(blank := pair.pick[np.isnan(pair.values[pair.pick])]):
        own = np.where(np.isnan(pair.values[rows]), np.median(pair.stored[blank]), own)
    return [*(pair.fitted(terms, picked)[0](rows) for terms in designs), own]


def extent(match: Match) -> tuple[int, int]:
    """How many rows the window usually has, and how many ahead it ends."""
    low, high, _ = match.pair.bounds(match.model.window, match.needy)
    return int(np.median(high - low)), int(np.median(high - 1 - match.needy))


def is_copy(match: Match) -> bool:
    """Whether the column follows one value of the source."""
    window, statistic, form = match.model[:3]
    is_one = " at " in statistic or (statistic in LEVELS and extent(match)[0] == 1)
    return is_one and form is PLAIN and window.unit in ("rows", "time")


def outcome(match: Match) -> Outcome:
    pair, model, sample = match.pair, match.model, match.pair.sample
    stored, own, ahead, source = pair.stored, pair.values, extent(match)[1], sample.inputs[pair.source]
    if sample.is_scheduled(pair.column):
        return "honest"
    if model.window.unit in PERIODS:
        # The source may be the column times a flag.
        is_masked = (np.abs(stored - own) <= match.slack)[np.abs(own * stored) > 0].all()
        return "honest" if model.reads_source and is_masked and not source.is_label else "future"
    if not model.reads_source or (source.kind == "time" and not is_copy(match)):
        is_schedule = model.window.last == 1 and len(np.unique(stored[pair.confirm])) <= MOST_PLANNED_WAITS
        return "honest" if is_schedule else "future"
    reach = max(abs(ahead), 1) * (-1 if source.is_label else 1)
    # A copy's missing edge may have been filled from its source.
    fills = (own, stored) if is_copy(match) else (stored + np.nan,) * 2
    mine, theirs = _missing(sample, stored, reach, fills[0]), _missing(sample, own, -reach, fills[1])
    if source.is_label:
        # A label that is the next value of a column makes that column its lag.
        return "honest" if ahead < 0 and is_copy(match) and theirs > mine else "future"
    if not _is_reversible(match):
        return "honest" if theirs == _NULL and not mine and model.window.last == 1 else "future"
    if mine != theirs:
        return "future" if mine > theirs else "honest"
    if pair.partner:
        return _by_rounding(match, pair.partner, ahead)
    return _by_detail(match, ahead) if is_copy(match) and not _drives(pair) else "future" if mine else "unclear"


def _is_reversible(match: Match) -> bool:
    """Whether the source could be a lag, a running total or a moving average of the column."""
    model, stored = match.model, match.pair.stored[match.needy]
    inputs = match.pair.sample.inputs
    if inputs[match.pair.source].summary and not inputs[match.pair.column].summary:
        return False
    if model.weights is not None:
        # The recursion for the source is stable where the furthest row outweighs all others.
        sizes = np.abs(model.weights[np.abs(model.weights) > NEGLIGIBLE_WEIGHT * np.abs(model.weights).max()])
        return bool(sizes[-1:].sum() > OUTWEIGHS * sizes[:-1].sum())
    if is_copy(match) or model.window != ("rows", 1, 1):
        return is_copy(match)
    is_total = model.form is CHANGE and len(np.unique(stored)) > 2 and stored.min() * stored.max() >= 0
    return bool(is_total) or _drives(match.pair)


def _drives(pair: Pair) -> bool:
    """Whether each value of a flag sets the source's next value or its next step, as an event resets a counter."""
    rows = pair.usable(Window("rows", 1, 1), pair.confirm, FIT_ROWS)
    flags, later = pair.stored[rows], pair.values.take(rows + 1, mode="clip")

    def is_set(values: Floats) -> bool:
        return bool(np.unique(values, return_counts=True)[1].max() >= DRIVEN_SHARE * len(values))

    is_flag = len(levels := np.unique(flags)) == 2 and len(np.unique(later)) >= LEAST_COUNTER_LEVELS
    return is_flag and all(
        is_set(later[at]) or is_set((later - pair.values[rows])[at]) for at in flags == levels[:, None]
    )


def _by_detail(match: Match, ahead: int) -> Outcome:
    """A copy may lose distinct values, and a change of units adds digits. An original does neither."""
    pair, sample = match.pair, match.pair.sample
    rows = np.flatnonzero((sample.rows + ahead < sample.stop) & ~np.isnan(pair.stored + np.roll(pair.values, -ahead)))
    both = np.array([pair.stored[rows], pair.values[rows + ahead]])
    if not both.size or np.median(np.abs(both[0] - both[1])) <= SAME * pair.guess:
        return "unclear"
    mine, theirs = (len(np.unique(values)) for values in both)
    if min(mine, theirs) >= COARSER * max(mine, theirs):
        mine, theirs = np.array([sample.step(pair.column), sample.step(pair.source)]) / np.ptp(both, axis=1)
    return "future" if mine < COARSER * theirs else "honest" if theirs < COARSER * mine else "unclear"


def _by_rounding(match: Match, partner: Partner, ahead: int) -> Outcome:
    """Of three columns in a formula, the computed one has the finest rounding that accounts for the errors."""
    pair, rows = match.pair, match.needy
    error = np.median(np.abs(pair.stored[rows] - pair.values[rows + ahead]) - FLOAT32_ERROR * np.abs(pair.stored[rows]))
    steps = (pair.sample.step(pair.column), *partner.steps)
    mine, first, second = (step if step >= 2 * error else np.inf for step in steps)
    if 2 * first < min(mine, second):
        return "honest"
    # Beside a present value, a later one may be the lag of what the column was made from.
    is_fine = mine < FINE * pair.guess
    return "future" if partner.is_later and is_fine and 2 * mine < min(first, second) else "unclear"


def _missing(sample: Histories, values: Floats, reach: int, other: Floats) -> int:
    """How plainly a column lacks real values where the table has no row at this offset.

    A shift leaves them at the ends of the histories, and a join on time also beside each moment that has no row.
    """
    target = sample.rows + reach
    ends = sample.closes & (target >= sample.stop) | sample.opens & (target < sample.start)
    beside = ends | (sample.table_rows.take(target, mode="clip") < 0)
    return max(_missing_at(sample, values, edge, other) for edge in (ends, beside)[: 1 + (beside != ends).any()])


def _missing_at(sample: Histories, values: Floats, edge: Flags, other: Floats) -> int:
    """The edge may have been filled with a constant, or from the `other`."""
    real = sample.table_rows >= 0
    edge, inner, null = edge & real, ~edge & real, np.isnan(values) & real
    if not (rows := int(edge.sum())) or not inner.any():
        return _NONE

    def only_there(test: Flags, tries: int, most_p: float = EDGE_P) -> bool:
        usual = (test[inner].sum() + 1) / (inner.sum() + 1)
        hits = tries - (~test[edge]).sum()
        return bool(test[edge].mean() >= EDGE_SHARE and log_binomial_tail(hits, tries, usual) <= np.log(most_p))

    # A lag of a lag has a longer missing edge, and a shift that ignores the entities leaves just one of them any.
    seen = np.append(0, np.cumsum(~np.isnan(values)))
    holes = null & (seen[sample.start] < seen[:-1]) & (seen[1:] < seen[sample.stop])
    outer = null & (seen[sample.start] < seen[sample.stop])
    ends = (sample.rows == sample.start) | (sample.rows == sample.stop - 1)
    alone = outer[edge].all() or outer[edge & ends].sum() == 1
    if only_there(null, rows, NULL_EDGE_P) or (alone and outer[edge].any() and not holes.any()):
        return _NULL
    distinct, counts = np.unique(values[edge], return_counts=True)
    imputed = distinct[counts.argmax()]
    filled = only_there(values == imputed, rows if imputed in SENTINELS else rows - 1)
    return _IMPUTED if filled or only_there(values == other, rows) else _NONE
