"""How surprising a count is."""

import math


def poisson_tail(observed: float, expected: float) -> float:
    """The chance of `observed` events or more, where `expected` occur on average."""
    count = math.ceil(observed)
    if count <= 0:
        return 1.0
    if expected <= 0:
        return 0.0
    if expected > 500:
        return math.erfc((count - 0.5 - expected) / math.sqrt(2 * expected)) / 2

    def exactly(events: int) -> float:
        return math.exp(events * math.log(expected) - expected - math.lgamma(events + 1))

    if count <= expected:
        return 1 - sum(map(exactly, range(count)))
    return sum(map(exactly, range(count, count + 200)))
