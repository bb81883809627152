"""What changed outside the columns: the problem itself, its data and split, and how much `check` lets through."""

import os
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from math import inf
from pathlib import Path

from datalint import prose, rulebook
from datalint.credentials import without_credentials
from datalint.review.diff.changes import Change, Direction, duration_change, fact_change, tighter_if
from datalint.spec.calendars import EPOCH
from datalint.spec.columns import is_pattern, matches
from datalint.spec.data import Data
from datalint.spec.durations import evened
from datalint.spec.meanings import label_aggregate_fact, signed
from datalint.spec.models import RuleSetting, Timestamp, Waiver
from datalint.spec.resolved import Spec
from datalint.spec.splits import Selection, Split, set_title
from datalint.spec.values import Moment, is_after, moment_words

_SCORING = {"known": "scored as known", None: "of unstated scoring", "new": "scored as new"}
"""From the loosest to the strictest."""
_STRICTNESS = ("off", "info", "warning", "error")


def setting_changes(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = old.model, new.model
    yield from fact_change("owner", "the spec's owner", was.owner, now.owner, "changed")
    yield from _prediction_point(old, new)
    yield from _calendar(old, new)
    yield from _label(old, new)
    yield from _entities(old, new)
    yield from _table("data", "the data", was.data, now.data)
    yield from _split(old, new)
    yield from _exports(old, new)
    for name in dict.fromkeys((*new.sources, *old.sources)):
        owner = (old.sources.get(name) or new.sources[name]).source.owner
        yield from (change._replace(owner=owner) for change in _source(old, new, name))
    yield from _preprocessing(old, new)
    unset = RuleSetting()
    for name in {**now.rules, **was.rules}:
        yield from _rule(name, was.rules.get(name, unset), now.rules.get(name, unset))
    yield from _waivers(old, new)


def _prediction_point(old: Spec, new: Spec) -> Iterator[Change]:
    """A later one excuses features, and an earlier one lets labels mature."""
    was, now = old.model.prediction_point, new.model.prediction_point
    yield from fact_change("prediction_point", "the prediction point", _moment(was), _moment(now))
    steps = (evened(point.unit).words() if point and point.unit else None for point in (was, now))
    yield from fact_change("prediction_point", "the step of the time axis", next(steps), next(steps))


def _calendar(old: Spec, new: Spec) -> Iterator[Change]:
    """A day off lengthens a wait, but also moves back the end of a window, so no change is sure to tighten."""
    was, now = (spec.model.calendar.business_days for spec in (old, new))
    before, after = (", ".join(calendar.weekend) or "no day" for calendar in (was, now))
    yield from fact_change("calendar", "the weekend", before, after)
    for one, other, verb in ((now, was, "gains"), (was, now, "loses")):
        if days := [str(EPOCH + timedelta(days=day)) for day in sorted({*one.holidays} - {*other.holidays})]:
            holidays = prose.agreeing(days, "the holiday", "the holidays")
            yield Change("loosened", "calendar", f"the calendar {verb} {holidays} {prose.listed(days)}")


def _label(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = old.model.label, new.model.label
    yield from fact_change("label", "the label", f"`{was.column}`", f"`{now.column}`")
    # A longer wait excuses the labels that changed since an earlier export.
    # Where the label is held to its maturation, a longer one lets it read more.
    is_tested = bool(new.model.snapshots or now.aggregate)
    yield from duration_change("label", "the label's maturation", was.takes, now.takes, safe=not is_tested)
    # An earlier timestamp or start shortens the wait for labels; a later one hides outcomes before the prediction.
    yield from fact_change(
        "label", "the time when each label is known", _moment(was.available_at), _moment(now.available_at)
    )
    (start, end), (new_start, new_end) = old.label_period, new.label_period
    yield from fact_change("label", "the start of the label's period", signed(start), signed(new_start))
    if any(label.window and label.window.to is not None for label in (was, now)):
        before, after = (None if one is None else signed(one) for one in (end, new_end))
        longer = end is not None and new_end is not None and not end.may_exceed(new_end)
        yield from fact_change(
            "label", "the end of the label's period", before, after, tighter_if(longer and not is_tested)
        )
    made, new_made = label_aggregate_fact(old), label_aggregate_fact(new)
    yield from fact_change("label", "the label's aggregate", made, new_made, tighter_if(made is None))
    until, new_until = was.observed_until, now.observed_until
    sooner = tighter_if(_is_sooner(new_until, until))
    yield from fact_change("label", "the time of extraction", _moment(until), _moment(new_until), sooner)


def _entities(old: Spec, new: Spec) -> Iterator[Change]:
    """A new entity loosens too, since its keys are no longer checked as features."""
    order = list(_SCORING)
    was, now = (
        {
            tuple(sorted(one.keys)): one.scoring
            for one in sorted(spec.model.entities, key=lambda e: order.index(e.scoring))
        }
        for spec in (old, new)
    )
    for keys in {**now, **was}:
        before, after = (_SCORING[entities[keys]] if keys in entities else None for entities in (was, now))
        stricter = before and after and order.index(now[keys]) > order.index(was[keys])
        yield from fact_change("entities", f"the entity {prose.named(keys)}", before, after, tighter_if(stricter))
    if was and was.keys() == now.keys():
        first, new_first = (_values(spec.model.entities[0].keys) for spec in (old, new))
        yield from fact_change("entities", "the first entity, by which a splitter groups rows,", first, new_first)


def _source(old: Spec, new: Spec, name: str) -> Iterator[Change]:
    if name not in old.sources:
        yield Change("changed", "sources", f"the source `{name}` is new")
    elif name not in new.sources:
        yield Change("loosened", "sources", f"the source `{name}` is gone")
    else:
        was, now, of = old.sources[name].source, new.sources[name].source, f"of the source `{name}`"
        yield from fact_change("sources", f"the time {of}", was.time and f"`{was.time}`", now.time and f"`{now.time}`")
        yield from duration_change("sources", f"the delay {of}", was.delay, now.delay)
        yield from fact_change("sources", f"the arrival {of}", _moment(was.available_at), _moment(now.available_at))
        ends = (source.valid_to and f"`{source.valid_to}`" for source in (was, now))
        yield from fact_change("sources", f"the end of each event {of}", next(ends), next(ends))
        folder, new_folder = (os.path.relpath(spec.sources[name].folder, spec.path.parent) for spec in (old, new))
        yield from _table("sources", f"the data {of}", was.data, now.data, folder, new_folder)
        yield from fact_change("sources", f"the owner {of}", was.owner, now.owner, "changed")


def _exports(old: Spec, new: Spec) -> Iterator[Change]:
    """A further one can only show more, but a serving log also verifies features."""
    was, now = ({(_data(one.data), one.taken_at): one for one in spec.exports} for spec in (old, new))
    for identity, export in {**now, **was}.items():
        is_log, is_new = export.taken_at is None, identity not in was
        what = f"the {'serving log' if is_log else 'export'} {identity[0]}"
        what += "" if is_log else f" of {_moment(export.taken_at)}"
        if is_new or identity not in now:
            may_clear = is_log and rulebook.objecting_to("on_trust").name in new.model.rules
            direction = tighter_if(is_new and not may_clear)
            yield Change(direction, str(export.key[0]), f"{what} is {'now' if is_new else 'no longer'} compared")
        else:
            yield from _table(str(export.key[0]), what, export.data, now[identity].data)


def _split(old: Spec, new: Spec) -> Iterator[Change]:
    """Any rows that change sets, or leave them, may be those at fault."""
    was, now = old.model.split, new.model.split
    yield from fact_change("split", "the split", _form(was), _form(now))
    if was is None or now is None:
        return
    yield from fact_change("split", "the split's strategy", was.strategy, now.strategy)
    yield from fact_change("split", "what the split keeps together", _values(was.by), _values(now.by))
    yield from duration_change("split", "the split's gap", was.gap, now.gap, safe=_gap_is_enough(old, was))
    yield from duration_change("split", "the split's embargo", was.embargo, now.embargo)
    yield from fact_change("split", "the list of unused values", _values(was.unused), _values(now.unused))
    before, after = (
        {set_title(f"`{one.name}`", one.fold): one.selection for fold in split.declared_sets() for one in fold}
        for split in (was, now)
    )
    for title in {**after, **before}:
        one, other = before.get(title), after.get(title)
        if one and other:
            yield from _set(title, one, other)
        else:
            yield Change("loosened", "split", f"the set {title} is {'new' if other else 'gone'}")
    if before.keys() == after.keys():
        yield from fact_change("split", "the order of the sets", ", ".join(before), ", ".join(after))


def _gap_is_enough(spec: Spec, split: Split) -> bool:
    """Whether the stated gap draws no finding, which a longer one would remove."""
    label = spec.model.label
    if split.is_made and split.gap is None:
        return True
    covers = label.takes is None or (split.gap is not None and not label.takes.may_exceed(split.gap))
    return covers and (split.is_made or label.available_at is None)


def _set(title: str, was: Selection, now: Selection) -> Iterator[Change]:
    yield from fact_change("split", f"the start of {title}", _moment(was.start), _moment(now.start))
    yield from fact_change("split", f"the end of {title}", _moment(was.until), _moment(now.until))
    yield from fact_change("split", f"the list of values of {title}", _values(was.values), _values(now.values))
    yield from _table("split", f"the data of {title}", was.data, now.data)


def _table(
    key: str, what: str, was: Data | None, now: Data | None, folder: str = ".", new_folder: str = "."
) -> Iterator[Change]:
    before, after = _data(was, folder), _data(now, new_folder)
    yield from fact_change(key, what, before, after)
    if before == after and was and now and "://" in (now.location or "") and was.location != now.location:
        yield Change("loosened", key, f"{what} has another login or query in its URL")


def _form(split: Split | None) -> str | None:
    if split is None:
        return None
    if split.fold_column is not None:
        return f"cross-validation by `{split.fold_column}`"
    if split.column is not None:
        return f"made by `{split.column}`"
    return "a backtest" if split.folds else "a list of sets" if split.sets else "a plan"


def _is_sooner(now: Moment | Timestamp | None, was: Moment | Timestamp | None) -> bool:
    """Of two ends, where none is an open one. A column's values cannot be told, nor the zone of a time without one."""
    if not isinstance(now, datetime | float) or isinstance(was, Timestamp):
        return False
    zones = {getattr(moment, "tzinfo", None) is None for moment in (was, now)}
    return was is None or (type(was) is type(now) and len(zones) == 1 and is_after(was, now))


def _moment(moment: Moment | Timestamp | None) -> str | None:
    if isinstance(moment, Timestamp):
        column = f"`{moment.column}`"
        return evened(moment.offset).relative_to(column) if evened(moment.offset) else column
    if isinstance(moment, datetime) and moment.tzinfo:
        return moment.isoformat()
    return None if moment is None else moment_words(moment)


def _values(values: tuple[str | None, ...] | None) -> str | None:
    return ", ".join(sorted({"null" if value is None else f"`{value}`" for value in values or ()})) or None


def _data(data: Data | None, folder: str = ".") -> str | None:
    """The location, as seen from the spec, and the reading options."""
    if data is None:
        return None
    location = data.location or ""
    if "://" in location:
        location = without_credentials(location)
    elif data.path is not None:
        location = os.path.normpath(Path(folder, location))
    options = (
        f"{key} {sorted(value, key=str) if isinstance(value, tuple) else value!r}"
        for key, value in data.model_dump(exclude={"path", "table"}, exclude_unset=True).items()
    )
    return ", ".join([*[f"{'the table ' * bool(data.table)}`{location}`"] * bool(location), *options])


def is_reported(spec: Spec, declared: rulebook.Declared, column: str) -> bool:
    """Whether the finding on a column or pattern that is so declared keeps its rule's severity and meets no waiver."""
    rule = rulebook.objecting_to(declared)
    setting, default = spec.model.rules.get(rule.name), rule.severity
    return _STRICTNESS.index((setting and setting.severity) or default) >= _STRICTNESS.index(default) and not (
        any(waiver.rule == rule.name for waiver in spec.model.waivers)
        if is_pattern(column)
        else spec.waivers_on(rule.name, column)
    )


def _preprocessing(old: Spec, new: Spec) -> Iterator[Change]:
    """A step excuses values that differ from their aggregate, so it tightens only where it is itself an error."""
    was, now = _steps(old), _steps(new)
    for step, columns in {**now, **was}:
        before, after = was.get((step, columns)), now.get((step, columns))
        ignored = any(new.declaration(name).column.role == "ignore" for name in columns)
        fails = "all" in (after or ()) and not ignored and is_reported(new, "fitted_on_all", "*")
        words = [f"fitted on {prose.listed(sorted(fits))}" if fits else None for fits in (before, after)]
        what = f"the step `{step}` of {prose.named(columns) or 'every feature'}"
        yield from fact_change("preprocessing", what, words[0], words[1], tighter_if(fails))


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
        # Left to itself a rule grades its findings, as errors or as warnings. A stated severity levels them.
        highest = _STRICTNESS.index(was.severity or "error")
        lowest = _STRICTNESS.index(now.severity or min(rule.severity, "warning", key=_STRICTNESS.index))
        words = [setting.severity or f"{rule.severity} by default" for setting in (was, now)]
        yield from fact_change("rules", f"the rule {name}", words[0], words[1], tighter_if(lowest >= highest))
    for key, threshold in rule.thresholds.items():
        values = [(setting.model_extra or {}).get(key, threshold.value) for setting in (was, now)]
        old, new = (None if value is None else f"{value:.15g}" for value in values)
        yield from fact_change("rules", f"the threshold `{key}` of {name}", old, new)


def _waivers(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = old.model.waivers, new.model.waivers
    first_was, first_now = ({(one.rule, one.column): one for one in reversed(some)} for some in (was, now))
    for waiver in (waiver for waiver in now if not _covered(waiver, old.waivers_on(waiver.rule, waiver.column), new)):
        earlier = first_was.get((waiver.rule, waiver.column))
        history = f"; it was waived{_limits(earlier)}" if earlier else ""
        yield _waived("loosened", new, waiver, f"is now waived{_limits(waiver)} ({waiver.reason.strip()}){history}")
    for waiver in (waiver for waiver in was if not _covered(waiver, new.waivers_on(waiver.rule, waiver.column), new)):
        later = first_now.get((waiver.rule, waiver.column))
        if later is None:
            yield _waived("tightened", old, waiver, "is no longer waived")
        elif _covered(later, old.waivers_on(later.rule, later.column), new):
            yield _waived("tightened", old, waiver, f"is now waived{_limits(later)}; it was waived{_limits(waiver)}")


def _covered(waiver: Waiver, others: Mapping[int, Waiver], spec: Spec) -> bool:
    """Whether another waiver accepts all that this one does."""

    def most_rows(one: Waiver) -> float:
        return inf if one.max_rows is None else one.max_rows

    return any(
        _reaches(other.column, waiver.column, spec)
        and (other.severity != "warning" or waiver.severity == "warning")
        and (other.until or date.max) >= (waiver.until or date.max)
        and most_rows(other) >= most_rows(waiver)
        for other in others.values()
    )


def _reaches(wider: str | None, column: str | None, spec: Spec) -> bool:
    """Without data, a waiver also covers the findings on each pattern that its column fits."""
    if wider is None or column is None or wider == column:
        return wider in (None, column)
    return matches(wider, column) and all(
        matches(name, wider) or matches(wider, name) for name in spec.columns.names_fitting(column)
    )


def _limits(waiver: Waiver) -> str:
    rows = "" if waiver.max_rows is None else f" on up to {prose.counted(waiver.max_rows, 'row')}"
    return (
        " as a warning" * (waiver.severity == "warning")
        + rows
        + (f" until {waiver.until}" if waiver.until else " for good")
    )


def _waived(direction: Direction, spec: Spec, waiver: Waiver, predicate: str) -> Change:
    if waiver.column is None:
        return Change(direction, "waivers", f"every finding of {waiver.rule} {predicate}")
    message = f"{waiver.rule} on `{waiver.column}` {predicate}"
    return Change(direction, "waivers", message, spec.owner(waiver.column), (waiver.column,))
