"""What changed in how much `check` lets through: preprocessing claims, severities, thresholds and waivers."""

from collections.abc import Iterator, Sequence
from datetime import date
from math import inf

from datalint import prose, rulebook
from datalint.review.diff.changes import Change, Direction, looser_if, stated
from datalint.spec.columns import matches
from datalint.spec.models import RuleSetting, Waiver
from datalint.spec.resolved import Spec

_STRICTNESS = ("off", "info", "warning", "error")


def tolerance_changes(old: Spec, new: Spec) -> Iterator[Change]:
    yield from _preprocessing(old, new)
    unset = RuleSetting()
    for name in {**new.model.rules, **old.model.rules}:
        yield from _rule(name, old.model.rules.get(name, unset), new.model.rules.get(name, unset))
    yield from _waivers(old, new)


def _preprocessing(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = _steps(old), _steps(new)
    for step, columns in {**now, **was}:
        before, after = was.get((step, columns)), now.get((step, columns))
        on_all = ["all" in (fits or ()) for fits in (before, after)]
        direction: Direction = "changed" if on_all[0] == on_all[1] else looser_if(on_all[0])
        words = [f"fitted on {prose.listed(sorted(fits))}" if fits else None for fits in (before, after)]
        what = f"the step `{step}` of {prose.named(columns) or 'every feature'}"
        yield from stated("preprocessing", what, words[0], words[1], direction)


def _steps(spec: Spec) -> dict[tuple[str, tuple[str, ...]], set[str]]:
    """A step over several columns means the same as one step for each."""
    steps: dict[tuple[str, tuple[str, ...]], set[str]] = {}
    for step in spec.model.preprocessing:
        each: list[tuple[str, ...]] = [(name,) for name in step.columns]
        for columns in each or [()]:
            steps.setdefault((step.step, columns), set()).add(step.fitted_on)
    return steps


def _rule(name: str, was: RuleSetting, now: RuleSetting) -> Iterator[Change]:
    rule = rulebook.rules()[name]
    if was.severity != now.severity:
        # Stating the default is a change too: some rules grade their findings, and a stated severity levels them.
        before, after = (_STRICTNESS.index(setting.severity or rule.severity) for setting in (was, now))
        direction: Direction = "changed" if before == after else looser_if(after < before)
        words = [setting.severity or f"{rule.severity} by default" for setting in (was, now)]
        yield from stated("rules", f"the rule {name}", words[0], words[1], direction)
    for key, threshold in rule.thresholds.items():
        values = [(setting.model_extra or {}).get(key, threshold.value) for setting in (was, now)]
        old, new = (None if value is None else f"{value:.15g}" for value in values)
        yield from stated("rules", f"the threshold `{key}` of {name}", old, new)


def _waivers(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = old.model.waivers, new.model.waivers
    for waiver in (waiver for waiver in now if not _covered(waiver, was)):
        earlier = next((one for one in was if (one.rule, one.column) == (waiver.rule, waiver.column)), None)
        history = f"; it was waived{_limits(earlier)}" if earlier else ""
        yield _waived("loosened", new, waiver, f"is now waived{_limits(waiver)} ({waiver.reason.strip()}){history}")
    for waiver in (waiver for waiver in was if not _covered(waiver, now)):
        later = next((one for one in now if (one.rule, one.column) == (waiver.rule, waiver.column)), None)
        if later is None:
            yield _waived("tightened", old, waiver, "is no longer waived")
        elif _covered(later, was):
            yield _waived("tightened", old, waiver, f"is now waived{_limits(later)}; it was waived{_limits(waiver)}")


def _covered(waiver: Waiver, others: Sequence[Waiver]) -> bool:
    """Whether another waiver accepts all that this one does."""

    def most_rows(one: Waiver) -> float:
        return inf if one.max_rows is None else one.max_rows

    return any(
        other.rule == waiver.rule
        and (other.column is None or (waiver.column is not None and matches(other.column, waiver.column)))
        and (other.until or date.max) >= (waiver.until or date.max)
        and most_rows(other) >= most_rows(waiver)
        for other in others
    )


def _limits(waiver: Waiver) -> str:
    rows = "" if waiver.max_rows is None else f" on up to {prose.counted(waiver.max_rows, 'row')}"
    return rows + (f" until {waiver.until}" if waiver.until else " for good")


def _waived(direction: Direction, spec: Spec, waiver: Waiver, predicate: str) -> Change:
    if waiver.column is None:
        return Change(direction, "waivers", f"every finding of {waiver.rule} {predicate}")
    message = f"{waiver.rule} on `{waiver.column}` {predicate}"
    return Change(direction, "waivers", message, spec.owner(waiver.column), (waiver.column,))
