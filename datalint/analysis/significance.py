"""Tail probabilities, and the correction for multiple tests. SciPy has them, but takes too long to import."""

import math
import sys
from statistics import NormalDist
from typing import Any

NORMAL_FROM = 500
"""From this mean on, the normal approximation to a Poisson count is close enough."""
TAIL_TERMS = 200
"""About nine standard deviations at that mean: later terms add nothing."""


def log_p_limit(significance: float, tests: float = 1) -> float:
    """The Bonferroni correction: the `log_p` that one of so many tests must reach."""
    return math.log(max(significance, sys.float_info.min)) - math.log(max(tests, 1))


def z_limit(significance: float, tests: float) -> float:
    """The same limit in standard errors, for a one-sided test."""
    return -NormalDist().inv_cdf(math.exp(log_p_limit(significance, tests)))


def poisson_tail(observed: float, expected: float) -> float:
    """The probability of `observed` events or more, where `expected` occur on average."""
    count = math.ceil(observed)
    if count <= 0:
        return 1.0
    if expected <= 0:
        return 0.0
    if expected > NORMAL_FROM:
        return math.erfc((count - 0.5 - expected) / math.sqrt(2 * expected)) / 2

    def exactly(events: int) -> float:
        return math.exp(events * math.log(expected) - expected - math.lgamma(events + 1))

    if count <= expected:
        return 1 - sum(map(exactly, range(count)))
    return sum(map(exactly, range(count, count + TAIL_TERMS)))


def log_binomial_tail(hits: float, trials: float, rate: float) -> float:
    """The `log_p` of `hits` or more in `trials`, by Chernoff's bound: it never overstates a surprise."""
    if hits <= trials * rate or rate >= 1:
        return 0.0
    if rate <= 0:
        return -math.inf
    misses = trials - hits
    return -hits * math.log(hits / (trials * rate)) - (misses and misses * math.log(misses / (trials * (1 - rate))))


def log_runs_tail(changes: int, ones: int, zeros: int) -> float:
    """The `log_p` of so few changes along a shuffled line of two values: the runs test of Wald and Wolfowitz."""
    if changes >= min(ones, zeros):
        return 0.0
    # Each value is cut into its runs. Fewer changes have fewer arrangements, so the last term bounds the others.
    cuts = (changes // 2, (changes - 1) // 2)
    ways = max(log_choose(ones - 1, one) + log_choose(zeros - 1, other) for one, other in (cuts, cuts[::-1]))
    return min(ways + math.log(2 * changes) - log_choose(ones + zeros, ones), 0.0)


def log_choose(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)


def log_chi_square_tail(statistic: float, freedom: int) -> float:
    """The `log_p` of so large a chi-square, by Chernoff's bound."""
    if statistic <= freedom or freedom <= 0:
        return 0.0
    return (freedom - statistic + freedom * math.log(statistic / freedom)) / 2


def odds_ratio(hits: Any, rows: Any, in_class: Any, total: Any) -> Any:
    """Of a class in a region, from counts or arrays. Half a row (Haldane) keeps few rows from passing."""
    return hits * (total - in_class - rows + hits + 0.5) / ((rows - hits + 0.5) * (in_class - hits + 0.5))
