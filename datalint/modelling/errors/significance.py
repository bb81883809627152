"""When a search has found more than chance would."""

import math
from statistics import NormalDist

FALSE_ALARMS = 0.001
"""The chance that a search through pure noise names anything, however many things it tries."""
LEAST_DIFFERENCE = 0.1
"""On a large table, shares that differ by less are beyond chance and still of no use."""


def standard_errors_needed(tried: int) -> float:
    """Bonferroni's allowance for having tried so many."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / max(tried, 1))


def is_commoner(hits: int, rows: int, other_hits: int, others: int, tried: int) -> bool:
    """Whether `hits` in `rows` is more than among the others, by a useful amount and by a G-test."""
    if not (rows and others) or hits / rows - other_hits / others < LEAST_DIFFERENCE:
        return False
    rate = (hits + other_hits) / (rows + others)
    cells = [
        (seen, size * chance)
        for size, found in ((rows, hits), (others, other_hits))
        for seen, chance in ((found, rate), (size - found, 1 - rate))
    ]
    return 2 * sum(seen * math.log(seen / due) for seen, due in cells if seen) > standard_errors_needed(tried) ** 2
