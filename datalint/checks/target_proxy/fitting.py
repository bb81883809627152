"""How well columns predict one another: by least squares and by logistic regression."""

import math
from collections.abc import Iterable, Sequence
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from datalint.analysis.arrays import Flags, Floats, Ints
from datalint.analysis.columns import Column
from datalint.analysis.dependence import Tile, tiles

FIT_ROWS = 2_000
"""Enough to fix a formula's weights. It is then tested on all rows."""
MOST_PAIRS = 6
"""The pairs that are fitted in full. An exact one ranks first, or just behind its near copies."""
MOST_TERMS = 12
"""A longer sum is a model, not a formula that someone wrote."""
EXCEPTIONS = 0.02
"""The share of rows that a fit may leave out: real records have slips."""
CONCENTRATIONS = 3
"""The refits without them. So few exceptions are all shed by the second."""
ROWS_PER_TERM = 10
"""With fewer, a regression fits anything."""
LARGEST = 1e150
"""Beyond this size a square overflows."""
NEGLIGIBLE, COLLINEAR = 1e-9, 1e-11
"""Variances, in standard units, that are only rounding error: of a residual, and of one column beside another."""
FLOAT32_SLACK = 2e-4
"""More than 32 bits can be off in a determinant of correlations on a few hundred rows."""
LOGISTIC_ROWS, LOGISTIC_INPUTS, MOST_DUMMIES = 3_000, 30, 12
"""Bounds on the cost of a logistic regression. The inputs that follow the class best are kept."""
FOLDS, NEWTON_STEPS, L2_PENALTY = 4, 8, 0.3
"""The penalty is light: it only keeps the weights finite where the classes are separable."""


def scaled(values: Floats, *, logs: bool) -> Floats:
    """Products and ratios are sums of logarithms. What is not finite becomes NaN."""
    with np.errstate(all="ignore"):
        result = np.log(np.abs(values)) if logs else values
    return np.where(np.abs(result) < LARGEST, result, np.nan)


def _standard(values: Floats) -> tuple[Floats, Flags]:
    """Columns in standard units with 0 for NaN, and where they are known."""
    known = np.isfinite(values)
    rows = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values, 0)
    centred -= centred.sum(axis=0) / rows
    centred *= known
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / rows)
    centred /= np.where(spread > 0, spread, 1)
    return centred, known


def _problem(columns: Floats, target: Floats) -> tuple[Floats, Floats, Flags]:
    """Both in standard units on the rows that have a target, and where the columns are known."""
    rows = np.isfinite(target)
    x, known = _standard(columns if rows.all() else columns[rows])
    return x, _standard(target[rows, None])[0][:, 0], known


def best_pairs(columns: Floats, target: Floats, least_rows: float) -> list[tuple[int, int]]:
    """The pairs that leave least of the target unexplained, beside what the better of the two leaves alone.

    Each pair is fitted on the rows where both are known, many at once, by the normal equations.
    """
    x, y, known = _problem(columns, target)
    # Complete columns come first, so that most tiles have no other.
    usable = np.flatnonzero(x.any(axis=0) & (known.sum(axis=0) >= least_rows))
    usable = usable[np.argsort(~known[:, usable].all(axis=0), kind="stable")]
    x, known = x[:, usable], known[:, usable]
    units, complete = x.astype(np.float32) / math.sqrt(len(y)), known.all(axis=0).sum()
    with_target = (y @ x / len(y)).astype(np.float32)
    pairs, scores = np.empty((0, 2), dtype=np.intp), np.empty(0)
    for tile in tiles(known):
        can_pass_over = len(scores) == MOST_PAIRS and tile.seconds.stop <= complete
        if not can_pass_over or _may_leave_less(tile, units, with_target, float(scores[-1])):
            more, their_scores = tile.chosen(*_left_by_pairs(tile, x, y[:, None], least_rows))
            pairs, scores = _lowest(np.concatenate([pairs, more]), np.concatenate([scores, their_scores]))
    return [(min(pair), max(pair)) for pair in usable[pairs].tolist()]


def _may_leave_less(tile: Tile, units: NDArray[Any], with_target: NDArray[Any], bound: float) -> bool:
    """False only where no pair of these complete columns leaves less than `bound`: branch and bound, in 32 bits.

    A pair leaves the determinant of the three's correlations, over that of its own two.
    """
    a, b, between = with_target[tile.firsts, None], with_target[tile.seconds], tile.of_products(units, units)
    # The determinant less the bound's share, as a polynomial in `between`.
    spare = 1 - bound + bound * np.maximum(a * a, b * b)
    excess = spare - a * a - b * b + between * (2 * a * b - spare * between)
    if tile.firsts == tile.seconds:
        np.fill_diagonal(excess, 1)
    return bool(excess.min() < FLOAT32_SLACK)


def _left_by_pairs(tile: Tile, x: Floats, y: Floats, least_rows: float) -> tuple[Flags, Floats]:
    """Whether each pair can be judged, and the share that it leaves."""
    tile, x = tile.alone(x)
    terms = tile.known, x, x * x, x * y, tile.known * y, tile.known * y * y
    rows, sum_a, aa, ay, sum_y, yy = map(tile.of_firsts, terms)
    sum_b, bb, by = map(tile.of_seconds, terms[1:4])
    with np.errstate(all="ignore"):
        aa, bb, yy = aa - sum_a**2 / rows, bb - sum_b**2 / rows, yy - sum_y**2 / rows
        ay, by = ay - sum_a * sum_y / rows, by - sum_b * sum_y / rows
        ab = tile.of_products(x, x) - sum_a * sum_b / rows
        after_a, fresh = yy - ay**2 / aa, bb - ab**2 / aa
        alone = np.minimum(after_a, yy - by**2 / bb)
        left = (after_a - (by - ab * ay / aa) ** 2 / fresh) / alone
    return np.isfinite(left) & (rows >= least_rows) & (fresh > COLLINEAR * rows) & (alone > NEGLIGIBLE * rows), left


def _lowest(pairs: Ints, scores: Floats) -> tuple[Ints, Floats]:
    best = np.argpartition(scores, MOST_PAIRS)[:MOST_PAIRS] if len(scores) > MOST_PAIRS else np.arange(len(scores))
    best = best[np.argsort(scores[best], kind="stable")]
    return pairs[best], scores[best]


def many_terms(columns: Floats, target: Floats, most_unexplained: float) -> list[int]:
    """Columns whose weighted sum is the target, if any are: forward selection, then backward elimination."""
    x, y, known = _problem(columns, target)
    x[:, ~known.all(axis=0)] = 0
    left, goal, units, taken = y, most_unexplained * (y @ y), list[Floats](), list[int]()
    # Of what the taken columns leave of each. Only the next one is made orthogonal to them (Gram-Schmidt).
    norms = np.einsum("ij,ij->j", x, x)
    while left @ left > goal and len(taken) < min(2 * MOST_TERMS, len(y) // ROWS_PER_TERM):
        gains = np.where(norms > NEGLIGIBLE, (left @ x) ** 2 / np.maximum(norms, NEGLIGIBLE), 0)
        # Each term of a true sum explains a good part of what the others left.
        if gains.max(initial=0) < (left @ left) / (2 * MOST_TERMS):
            break
        taken.append(int(gains.argmax()))
        unit = x[:, taken[-1]]
        for other in units:
            unit = unit - other * (other @ unit)
        units.append(unit := unit / np.sqrt(unit @ unit))
        left, norms = left - unit * (unit @ left), norms - (unit @ x) ** 2
    if not taken or left @ left > goal:
        return []
    allowed = max(2 * (left @ left), NEGLIGIBLE * goal)
    for index in list(taken):
        others = x[:, [other for other in taken if other != index]]
        if ((y - others @ np.linalg.lstsq(others, y, rcond=None)[0]) ** 2).sum() <= allowed:
            taken.remove(index)
    return sorted(taken) if len(taken) <= MOST_TERMS else []


class Fit(NamedTuple):
    """target = intercept + weights . columns, but for a few exceptions."""

    weights: tuple[float, ...]
    intercept: float
    rows: int
    unexplained: float
    """The typical error beside the target's typical deviation, squared. One giant row cannot make it look small."""
    spread: float
    """That typical deviation."""


def fit(columns: Sequence[Floats], target: Floats) -> Fit:
    """Least trimmed squares, by concentration steps."""
    known = np.flatnonzero(np.isfinite(target) & np.isfinite(columns).all(axis=0))[:FIT_ROWS]
    x, y = np.stack([column[known] for column in columns], axis=1), target[known]
    if len(y) < ROWS_PER_TERM * len(columns) or not (np.ptp(y) and np.ptp(x, axis=0).all()):
        return Fit((), 0, len(y), 1, 0)
    centre, scale = x.mean(axis=0), x.std(axis=0)
    design, keep = np.column_stack([(x - centre) / scale, np.ones(len(y))]), len(y) - int(EXCEPTIONS * len(y))
    kept = np.arange(len(y))
    for _ in range(CONCENTRATIONS):
        solution = np.linalg.lstsq(design[kept], y[kept], rcond=None)[0]
        errors = np.abs(y - design @ solution)
        kept = np.argpartition(errors, keep - 1)[:keep]
    spread = np.sort(np.abs(y - np.median(y)))[:keep].mean()
    weights = solution[:-1] / scale
    unexplained = (errors[kept].mean() / spread) ** 2 if spread else 1
    return Fit(tuple(map(float, weights)), float(solution[-1] - weights @ centre), len(y), unexplained, float(spread))


def best_scale(column: Floats, target: Floats) -> tuple[float, tuple[bool, bool]]:
    """What the best straight line leaves unexplained, and whether it takes the column and the target in logarithms."""
    return min(
        (fit([scaled(column, logs=first)], scaled(target, logs=second)).unexplained, (first, second))
        for first in (False, True)
        for second in (False, True)
    )


def _inputs(column: Column) -> list[Floats]:
    """Mid-ranks of numbers; a one-hot encoding of text."""
    codes = column.codes[:LOGISTIC_ROWS]
    if not column.is_text:
        ranks = (np.cumsum(column.counts) - column.counts / 2) / len(column.order)
        return [np.append(ranks, 0.5)[codes]]
    return [(codes == code).astype(np.float64) for code in np.argsort(-column.counts, kind="stable")[:MOST_DUMMIES]]


def chances_outside(others: Iterable[Column], in_class: Flags) -> Floats:
    """For each of the first rows, that it is of another class: out-of-fold logistic regression, by Newton's method."""
    y = in_class[:LOGISTIC_ROWS].astype(np.float64)
    inputs = ((values - values.mean()) / values.std() for c in others for values in _inputs(c) if np.ptp(values))
    x = np.stack([np.ones(len(y)), *nlargest(LOGISTIC_INPUTS, inputs, key=lambda values: abs(values @ y))], axis=1)
    folds, outside = np.arange(len(y)) % FOLDS, np.empty(len(y))
    for fold in range(FOLDS):
        seen, truth, weights = x[folds != fold], y[folds != fold], np.zeros(x.shape[1])
        for _ in range(NEWTON_STEPS):
            p = _logistic(seen @ weights)
            curvature = (seen.T * (p * (1 - p))) @ seen + L2_PENALTY * np.eye(len(weights))
            weights += np.linalg.solve(curvature, seen.T @ (truth - p) - L2_PENALTY * weights)
        outside[folds == fold] = 1 - _logistic(x[folds == fold] @ weights)
    return outside


def _logistic(scores: Floats) -> Floats:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)
