"""Whether a column follows a target encoding of the forbidden rows' labels, and not one of the allowed rows'.

Every array has one entry for each group. The null hypothesis is a feature that knows each group's true rate: it follows
the labels as well as an honest one can, and their sampling error only by chance.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from datalint.analysis.arrays import Flags, Floats
from datalint.analysis.rounding import FLOAT64_ERROR, tolerance
from datalint.checks.global_target_statistic.encodings import IDENTITY, Group, Recipe

Form = Literal["equal", "rescaled", "ordered"]

LEAST_RANK_CORRELATION = 0.4
"""With some plain statistic. Smoothing and thresholds leave more, so a column with less is not worth the recipes."""
POSITIVE_BONUS = 0.1
"""Of two correlations of nearly one size, the positive one is believed."""
LEAST_MISRANKED = 2
"""Groups that the allowed rows put in the wrong order. One may be a tie that was broken another way."""
LEAST_GROUPS = 5
"""A line or an order through fewer groups fits by chance."""
LINE_PARAMETERS = 2
"""The slope and the intercept."""
CANCELLATION = 1e-9
"""The relative error of a difference between sums of squares."""


class Limits(NamedTuple):
    """The rule's thresholds of the same names, and the `log_p` that its `significance` leaves to each test."""

    most_contradicting: float
    most_residual: float
    log_p: float


class Fitted(NamedTuple):
    """Each recipe's values on one set of rows."""

    group: Group
    recipes: list[Recipe]
    values: Floats

    @classmethod
    def of(cls, group: Group, recipes: Sequence[Recipe]) -> "Fitted":
        values = np.array([recipe.value(group) for recipe in recipes])
        return cls(group, list(recipes), np.where(np.isfinite(values), values, np.nan))


class Match(NamedTuple):
    form: Form
    recipe: Recipe
    groups: int
    decisive: int
    """The groups that the allowed rows do not explain."""
    log_p: float
    decisive_log_p: float = 0.0


def rank_correlation(group: Group) -> float:
    """The strongest Spearman correlation of the stored values with a plain statistic, with its sign."""
    found = [0.0]
    for plain in (group.mean, group.total, group.median, group.without_own().mean):
        usable = np.isfinite(plain)
        ranks = [np.searchsorted(np.sort(values[usable]), values[usable]) for values in (plain, group.stored)]
        if usable.sum() > 1 and ranks[0].any() and ranks[1].any():
            found.append(float(np.corrcoef(*ranks)[0, 1]))
    return max(found, key=lambda r: abs(r) + POSITIVE_BONUS * r)


def _standard_error(recipe: Recipe, group: Group) -> Floats:
    """Of the recipe's value in each group: the delta method, with the pooled variance within groups."""
    deviation = np.sqrt(np.nansum(group.scatter).clip(0) / max((group.size - 1).clip(0).sum(), 1))
    # A rate is moved inwards, where its log-odds are defined.
    shift = np.where(group.mean > group.prior, -1, 1) * deviation / np.sqrt(group.size)
    moved = group._replace(total=group.total + shift * group.size, median=group.median + shift)
    return np.asarray(np.abs(recipe.value(moved) - recipe.value(group)))


def _varied(group: Group) -> Flags:
    """Where all of a group's labels are the same, any proxy of the label equals their mean."""
    return np.asarray(group.scatter > CANCELLATION * group.squares)


def _equal(fitted: Fitted, allowed: Sequence[Fitted], step: float, limits: Limits) -> Match | None:
    group = fitted.group
    near = tolerance(group.stored, step)
    hits = np.abs(fitted.values - group.stored) <= near
    best = int(hits.sum(axis=1).argmax())
    recipe, hit = fitted.recipes[best], hits[best]
    allowed_hits = [row for other in allowed for row in np.abs(other.values - group.stored) <= near]
    decisive = hit & _varied(group) & ~max(allowed_hits, key=np.count_nonzero, default=np.zeros_like(hit))
    pooled = np.abs(recipe.link.forward(group.prior, group.prior) - group.stored) <= near
    contradicting = ~hit & ~pooled & ~np.isnan(fitted.values[best])
    if not decisive.any() or contradicting.sum() > limits.most_contradicting * decisive.sum():
        return None
    # Two whole numbers may be any flag.
    if len(set(group.stored[hit])) < 2 + (step == 1 and group.stored[hit].min() == 0):
        return None
    # The normal density at its peak bounds the chance of a hit.
    log_ps = np.log(np.fmin(2 * near / (math.sqrt(2 * math.pi) * _standard_error(recipe, group)), 1))

    def log_p(among: Flags) -> float:
        """Each setting could have been fitted to one group."""
        return float(np.sort(log_ps[among])[len(recipe.settings) :].sum())

    return Match("equal", recipe, int(hit.sum()), int(decisive.sum()), log_p(hit & _varied(group)), log_p(decisive))


def _comparable(fitted: Fitted, allowed: Sequence[Fitted]) -> Flags:
    """The groups that every fit has, where chance can be judged at all."""
    return np.asarray(
        np.all([other.group.size > 0 for other in (fitted, *allowed)], axis=0) & (not fitted.group.is_balanced)
    )


def _residuals(values: Floats, stored: Floats, usable: Flags, weights: Floats) -> Floats:
    """For each recipe, 1 - R² of the weighted regression of the stored values on its own."""
    counted = np.where(usable & ~np.isnan(values), weights, 0)
    total = counted.sum(axis=1, keepdims=True)
    a, b = (one - (one * counted).sum(axis=1, keepdims=True) / total for one in (np.nan_to_num(values), stored))
    explained = (a * b * counted).sum(axis=1) ** 2 / (a * a * counted).sum(axis=1) / (b * b * counted).sum(axis=1)
    covers = 2 * np.count_nonzero(counted, axis=1) > usable.sum()
    return np.asarray(np.where(covers & np.isfinite(explained), 1 - explained, 1).clip(FLOAT64_ERROR))


def _rescaled(fitted: Fitted, allowed: Sequence[Fitted], step: float, limits: Limits) -> Match | None:
    group, usable = fitted.group, _comparable(fitted, allowed)

    def residuals_of(one: Fitted) -> Floats:
        """The recipe for a dropped key takes in the stored values, so it would follow any that are small."""
        is_circular = [recipe.statistic.for_dropped_key for recipe in one.recipes]
        return np.where(is_circular, 1, _residuals(one.values, group.stored, usable, group.size))

    residuals = residuals_of(fitted)
    # The plainest of the recipes that fit equally well.
    best = int(np.round(residuals / CANCELLATION).argmin())
    allowed_residual = min((residuals_of(other).min() for other in allowed), default=1)
    recipe, values = fitted.recipes[best], fitted.values[best]
    error = _standard_error(recipe, group)
    usable &= ~np.isnan(values) & (error > 0)
    freedom = int((usable & _varied(group)).sum()) - LINE_PARAMETERS - len(recipe.settings)
    if freedom < LEAST_GROUPS - LINE_PARAMETERS or residuals[best] > limits.most_residual * allowed_residual:
        return None
    size = group.size[usable]
    variance = np.cov(values[usable], aweights=size, ddof=0)
    ratio = max(float(residuals[best] * variance / np.average(error[usable] ** 2, weights=size)), FLOAT64_ERROR)
    if not ratio < limits.most_residual:
        return None
    # The Chernoff bound on the lower tail of chi-squared.
    log_p = freedom / 2 * (math.log(ratio) + 1 - ratio)
    return Match("rescaled", recipe, int(usable.sum()), int(usable.sum()), log_p)


def _margins(values: Floats, level: Floats) -> tuple[Floats, Floats]:
    """How far each value is above all those of lower levels, and below all those of higher ones."""
    index = np.unique(level, return_inverse=True)[1]
    highest, lowest = np.full(index.max() + 2, -np.inf), np.full(index.max() + 2, np.inf)
    np.fmax.at(highest, index + 1, values)
    np.fmin.at(lowest, index, values)
    return values - np.maximum.accumulate(highest)[index], np.minimum.accumulate(lowest[::-1])[::-1][index + 1] - values


def _ordered(fitted: Fitted, allowed: Sequence[Fitted], step: float, limits: Limits) -> Match | None:
    group, usable = fitted.group, _comparable(fitted, allowed)
    level = group.stored * np.sign(rank_correlation(group))

    def plain(one: Fitted) -> list[tuple[Recipe, Floats]]:
        pairs = zip(one.recipes, one.values, strict=True)
        return [
            (recipe, values)
            for recipe, values in pairs
            if recipe.link is IDENTITY and not (recipe.statistic.for_dropped_key or recipe.leaves_own_out)
        ]

    def misranked(values: Floats) -> int:
        return min(int((~(margin > 0)).sum()) for margin in _margins(values[usable], level[usable]))

    for recipe, values in plain(fitted) if usable.sum() >= LEAST_GROUPS else ():
        margin = np.minimum(*_margins(values, level))
        if not (margin <= 0).any():
            decisive = min((misranked(values) for other in allowed for _, values in plain(other)), default=len(level))
            distances = (margin / _standard_error(recipe, group))[_varied(group)]
            log_p = sum(math.log(math.erfc(-z / math.sqrt(2)) / 2) for z in distances if z > 0)
            # An honest feature is about as likely to misplace a group on either set of rows.
            log_p += max(log_p, -decisive * math.log(2))
            return Match("ordered", recipe, len(level), decisive, log_p) if decisive >= LEAST_MISRANKED else None
    return None


def best_match(
    suspected: Sequence[Fitted], allowed: Sequence[Fitted], step: float, limits: Limits
) -> tuple[int, Match] | None:
    """The closest form in which the stored values follow one of `suspected` beyond chance, and its index."""
    for form in (_equal, _rescaled, _ordered):
        for index, fitted in enumerate(suspected):
            if (match := form(fitted, allowed, step, limits)) and match.log_p < limits.log_p:
                return index, match
    return None
