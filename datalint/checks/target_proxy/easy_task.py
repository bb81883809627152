"""Telling an easy task from a leak: where honest features settle the class, one more that does is no surprise."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from datalint import prose
from datalint.analysis.significance import poisson_tail
from datalint.checks.target_proxy.fitting import LOGISTIC_ROWS, chances_outside
from datalint.checks.target_proxy.search import Search, Sign
from datalint.findings import Finding

MANY_RANGES = 5
"""So many measurements that each set a class apart are the nature of the classes. Fewer may all be leaks."""
EXPLAINED_SHARE, NEARLY_CERTAIN = 1 / 3, 0.05
"""Of the exceptions of chance, the most that other features may expect; and so few that a leak would add nothing."""
UNSURPRISING = 1e-3
"""So few exceptions are no surprise where the other features make them at least this likely."""


def judged(search: Search, signs: Sequence[Sign]) -> Iterator[Finding]:
    """One note for the signs that the task explains, and the others' own findings.

    `search` has the features that show no sign. Only they and the excused vouch, so leaks cannot excuse each other.
    """
    are_distinct = sum(sign.is_range for sign in signs) >= MANY_RANGES
    easy = [sign.finding for sign in signs if sign.is_easy or (sign.is_range and are_distinct)]
    while more := _explained(search, (one for one in signs if one.finding not in easy), easy, lenient=are_distinct):
        easy += more
    yield from (sign.finding for sign in signs if sign.finding not in easy)
    if names := [name for finding in easy for name in finding.columns]:
        marks = f"{prose.named(names, most=3)} {prose.agreeing(names, 'marks', 'mark')} a class"
        message = f"the task is easy: {marks} that other features predict as well; {easy[0].message}"
        yield search.finding(names, message, easy[0].counted or 0, "info")


def _explained(search: Search, signs: Iterable[Sign], excused: Sequence[Finding], *, lenient: bool) -> list[Finding]:
    """Where classes differ in many ways even their records do, though not without exception. `lenient` allows that."""
    witnesses = search.columns | search.sample.columns(name for finding in excused for name in finding.columns)
    chances = cache(lambda index: chances_outside(witnesses.values(), search.sample.groups.of_row == index))

    def is_predicted(sign: Sign, index: int) -> bool:
        inside, outside = sign.regions[index], search.sample.groups.of_row != index
        exceptions, fitted = (inside & outside).sum(), inside[:LOGISTIC_ROWS]
        if not (sign.may_be_honest or (lenient and exceptions)) or not fitted.any():
            return False
        chance = chances(index)[fitted].mean()
        is_likely = 1 - poisson_tail(exceptions + 1, chance * inside.sum()) >= UNSURPRISING
        return bool(chance <= outside.mean() * (EXPLAINED_SHARE if lenient or is_likely else NEARLY_CERTAIN))

    return [sign.finding for sign in signs if sign.regions and all(is_predicted(sign, one) for one in sign.regions)]
