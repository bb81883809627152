"""Two sources as one series, so that the lead of a ratio, a product or a weighted sum is judged like any other lead.

A partial rank correlation picks the second source, and a rational function of the two is fitted by least median of
squares: (c0 + c1 a + c2 b + c3 a b) / (1 + c4 a + c5 b), in the raw values or their logarithms.
"""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from datalint.analysis.arrays import Floats
from datalint.analysis.rounding import tolerance
from datalint.checks.future_window.fitting import LEAST_ROWS, OUTLYING, SEARCH_ROWS, Pair, Partner
from datalint.checks.future_window.periods import unit_ranks
from datalint.checks.future_window.windows import Window

BEYOND_CHANCE = 1.25
"""Times the correlogram's limit: the first source must correlate so clearly that unrelated columns cost no search."""
MOST_PARTNERS, LEAST_PARTIAL = 2, 0.4
"""What the first source leaves is all the second's doing, so it ranks first, or just behind a near copy."""
TRIALS, TRIAL_ROWS = 24, 9
"""Where a fifth of the rows are spoilt, as by dropped neighbours, all these subsets hold one once in 30 times."""
JOINT_GAIN = 5
"""Two sources must leave this many times less error than any curve of one alone, or the other is idle."""
LEAST_MOVED = 0.1
"""The share of the values that shuffling a source must move. A sparse count moves few."""
WINSORISED = 0.1
"""Of the residuals, at each end."""
SAME_RANKS = 1e-3
"""What one series must leave of another's ranks to be no mere function of it."""

Formula = Callable[[Floats, Floats], Floats]
_Scale = Callable[[Floats], Floats]
_SCALES: tuple[tuple[_Scale, _Scale, _Scale], ...] = (
    (np.asarray, np.asarray, np.asarray),
    (np.log, np.log, np.exp),
    (np.log, np.asarray, np.asarray),
)
"""Of the sources, of the column, and back."""


def with_partners(pair: Pair, ahead: int, left_out: Collection[int]) -> Iterator[Pair]:
    """The pair with each second source that completes it: in the first one's row, or in the column's own."""
    sample, window = pair.sample, Window("rows", ahead, ahead)
    rows = pair.usable(window, pair.pick, SEARCH_ROWS)
    if len(rows) < 2 * LEAST_ROWS or sample.inputs[pair.source].is_label:
        return
    others = [at for at, one in enumerate(sample.inputs) if one.kind != "text" and at not in (pair.column, pair.source)]
    offered = [(at, ahead) for at in others if at not in left_out]
    # Beside a present value, a later one that all entities share may only tell which moment it is.
    if ahead > 0 and not sample.is_scheduled(pair.source, or_shared=True):
        offered += [(at, 0) for at in others if not sample.inputs[at].is_label]
    indices, offsets = np.array(offered, np.intp).reshape(-1, 2, 1).transpose(1, 0, 2)
    stored, first = pair.stored[rows], pair.values.take(rows + ahead, mode="clip")
    seconds = sample.values[indices, np.minimum(rows + offsets, len(sample.rows) - 1)]
    strengths = _partial_correlations(stored, first, seconds)
    for at in np.argsort(-strengths, kind="stable")[: min(MOST_PARTNERS, (strengths >= LEAST_PARTIAL).sum())]:
        if formula := _formula(stored, first, seconds[at]):
            index, offset = offered[at]
            joint = _joined(pair, formula, index, ahead - offset)
            alone = (pair.ranked(window), Pair(sample, pair.column, index).ranked(Window("rows", offset, offset)))
            if JOINT_GAIN * max(joint.ranked(window)[0][0], pair.floor / (pair.guess or 1)) < min(
                ranked[0][0] for ranked in alone
            ):
                yield joint


def _joined(pair: Pair, formula: Formula, index: int, lag: int) -> Pair:
    sample, first = pair.sample, pair.values
    second = sample.values[index][np.maximum(sample.rows - lag, sample.start)]
    values = formula(first, second)
    moved = formula(first + sample.step(pair.source), second), formula(first, second + sample.step(index))
    steps = tuple(float(_typical((one - values)[~np.isnan(values)])) for one in moved)
    return Pair(sample, pair.column, pair.source, partner=Partner(index, not lag, values, steps))


def meets(pair: Pair, ahead: int) -> float:
    """The share of the confirming rows on which the formula gives the column, up to its rounding."""
    stored, found = pair.stored[pair.confirm], pair.values.take(pair.confirm + ahead, mode="clip")
    return float((np.abs(found - stored) <= tolerance(stored, pair.sample.step(pair.column))).mean())


def _partial_correlations(stored: Floats, first: Floats, seconds: Floats) -> Floats:
    """Of each second with what the first leaves. A factor adds to that where the first is high, and takes where low."""
    (y, a), others = np.split(unit_ranks(np.vstack([stored, first, seconds])), [2])
    left, fresh = y - a * (a @ y), others - np.outer(others @ a, a)
    # A few rows whose neighbour was dropped would outweigh all the others.
    targets = np.array([left, left * np.sign(a), np.clip(left, *np.quantile(left, [WINSORISED, 1 - WINSORISED]))])
    fresh, targets = (one / np.maximum(np.linalg.norm(one, axis=1), SAME_RANKS)[:, None] for one in (fresh, targets))
    return np.asarray(np.abs(fresh @ targets.T).max(axis=1))


def _formula(stored: Floats, first: Floats, second: Floats) -> Formula | None:
    """The closest on any scale, unless it does as well with one source shuffled."""
    errors = {one: _typical(one(first, second) - stored) for one in _fits(stored, first, second)}
    if not errors:
        return None
    best = min(errors, key=lambda one: float(errors[one]))
    shuffled = np.array([best(np.roll(first, 1), second), best(first, np.roll(second, 1))])
    moved = np.abs(shuffled - best(first, second)) > JOINT_GAIN * errors[best] + tolerance(stored, 0)
    return best if moved.mean(axis=1).min() >= LEAST_MOVED else None


def _typical(errors: Floats) -> Floats:
    """The median size, where a null is the largest."""
    return np.sort(np.where(np.isnan(errors), np.inf, np.abs(errors)))[..., errors.shape[-1] // 2]


def _fits(stored: Floats, first: Floats, second: Floats) -> Iterator[Formula]:
    for scale, to, back in _SCALES:
        cells = np.array([to(stored), scale(first), scale(second)])
        cells = cells[:, np.isfinite(cells).all(axis=0)]
        if cells.shape[1] >= 2 * LEAST_ROWS and np.ptp(cells, axis=1).all():
            yield _rational(cells, scale, back)


def _rational(cells: Floats, scale: _Scale, back: _Scale) -> Formula:
    """Multiplied by its denominator, the function is linear in its coefficients."""
    centre, spread = np.median(cells, axis=1, keepdims=True), cells.std(axis=1, keepdims=True)
    y, a, b = (cells - centre) / spread
    terms = np.column_stack([np.ones_like(y), a, b, a * b, -a * y, -b * y])

    def value(c: Floats, a: Floats, b: Floats) -> Floats:
        return np.asarray((c[0] + c[1] * a + c[2] * b + c[3] * a * b) / (1 + c[4] * a + c[5] * b))

    subsets = np.random.default_rng(0).integers(len(y), size=(TRIALS, TRIAL_ROWS))
    trials = np.linalg.pinv(terms[subsets]) @ y[subsets, None]
    errors = np.abs(value(trials.transpose(1, 0, 2), a, b) - y)
    errors = errors[_typical(errors).argmin()]
    kept = errors <= OUTLYING * _typical(errors)
    weights = np.linalg.lstsq(terms[kept], y[kept], rcond=None)[0]

    def formula(first: Floats, second: Floats) -> Floats:
        found = back(
            value(weights, *(scale(np.array([first, second])) - centre[1:]) / spread[1:]) * spread[0] + centre[0]
        )
        return np.where(np.isfinite(found), found, np.nan)

    return formula
