"""What changed in the problem itself: prediction point, label, entities, data, sources and split."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from datalint import prose
from datalint.credentials import without_credentials
from datalint.review.diff.changes import Change, Direction, looser_if, stated, waited
from datalint.spec.data import Data
from datalint.spec.durations import ZERO
from datalint.spec.meanings import evened, signed
from datalint.spec.models import Label, Stamp
from datalint.spec.resolved import Spec
from datalint.spec.splits import Selection, Split, set_title
from datalint.spec.values import Moment, is_after, moment_words

_SCORING = {"known": "scored as known", None: "of unstated scoring", "new": "scored as new"}
"""From the loosest to the strictest."""


def setting_changes(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = old.model, new.model
    yield from stated("owner", "the spec's owner", was.owner, now.owner, "changed")
    yield from _prediction_point(old, new)
    yield from _label(was.label, now.label)
    yield from _entities(old, new)
    yield from stated("data", "the data", _data(was.data), _data(now.data))
    yield from _split(was.split, now.split)
    for name in dict.fromkeys((*new.sources, *old.sources)):
        owner = (old.sources.get(name) or new.sources[name]).source.owner
        yield from (change._replace(owner=owner) for change in _source(old, new, name))


def _prediction_point(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = old.model.prediction_point, new.model.prediction_point
    direction = looser_if(now.offset.may_exceed(was.offset)) if was and now and was.column == now.column else None
    yield from stated("prediction_point", "the prediction point", _moment(was), _moment(now), direction)
    steps = (point.unit.words() if point and point.unit else None for point in (was, now))
    yield from stated("prediction_point", "the step of the time axis", next(steps), next(steps), "changed")


def _label(was: Label, now: Label) -> Iterator[Change]:
    yield from stated("label", "the label", f"`{was.column}`", f"`{now.column}`")
    yield from waited("label", "the label's maturation", was.takes, now.takes)
    stamps = was.available_at, now.available_at
    # A stamp takes the place of the maturation, so any new one may make labels known sooner.
    direction: Direction = "loosened"
    if stamps[0] and stamps[1] and stamps[0].column == stamps[1].column:
        direction = looser_if(stamps[0].offset.may_exceed(stamps[1].offset))
    elif was.takes is None and not stamps[0]:
        direction = "tightened"
    yield from stated("label", "the time when each label is known", _moment(stamps[0]), _moment(stamps[1]), direction)
    start, new_start = ((label.window and label.window.start) or ZERO for label in (was, now))
    later = looser_if(new_start.may_exceed(start))
    yield from stated("label", "the start of the label's period", signed(start), signed(new_start), later)
    end, new_end = (label.window.to if label.window else None for label in (was, now))
    if (end, new_end) != (None, None):
        ends = [one if one is not None else label.takes for one, label in ((end, was), (new_end, now))]
        before, after = (None if one is None else signed(one) for one in ends)
        yield from stated("label", "the end of the label's period", before, after, "changed")
    until, new_until = was.observed_until, now.observed_until
    yield from stated("label", "the time of extraction", _moment(until), _moment(new_until), _later(until, new_until))


def _entities(old: Spec, new: Spec) -> Iterator[Change]:
    was, now = ({tuple(sorted(one.keys)): one.scoring for one in spec.model.entities} for spec in (old, new))
    order = list(_SCORING)
    for keys in {**now, **was}:
        before, after = (_SCORING[entities[keys]] if keys in entities else None for entities in (was, now))
        direction = looser_if(order.index(now[keys]) < order.index(was[keys])) if before and after else None
        # Entities that are known are exempt from checks which would otherwise run.
        if before is None and now[keys] == "known":
            direction = "loosened"
        yield from stated("entities", f"the entity {prose.named(keys)}", before, after, direction)


def _source(old: Spec, new: Spec, name: str) -> Iterator[Change]:
    if name not in old.sources or name not in new.sources:
        yield Change("changed", "sources", f"the source `{name}` is {'new' if name in new.sources else 'gone'}")
        return
    was, now, of = old.sources[name].source, new.sources[name].source, f"of the source `{name}`"
    yield from stated("sources", f"the time {of}", f"`{was.time}`", f"`{now.time}`")
    yield from waited("sources", f"the delay {of}", was.delay, now.delay)
    # Arrival stamps excuse the delay, and without them late arrivals go unseen: either way, less may be caught.
    yield from stated("sources", f"the arrival {of}", _moment(was.available_at), _moment(now.available_at), "loosened")
    before, after = (
        _data(spec.sources[name].source.data, os.path.relpath(spec.sources[name].folder, spec.path.parent))
        for spec in (old, new)
    )
    yield from stated("sources", f"the data {of}", before, after)
    yield from stated("sources", f"the owner {of}", was.owner, now.owner, "changed")


def _split(was: Split | None, now: Split | None) -> Iterator[Change]:
    if was is None or now is None:
        yield from stated("split", "the split", _form(was), _form(now))
        return
    direction = looser_if(was.is_made) if was.is_made != now.is_made else None
    yield from stated("split", "the split", _form(was), _form(now), direction)
    order = ["random", None, "group", "temporal"]
    eased = looser_if(order.index(now.strategy) < order.index(was.strategy) or was.strategy == "group")
    yield from stated("split", "the split's strategy", was.strategy, now.strategy, eased)
    by, new_by = (prose.named(sorted(split.by), most=len(split.by)) or None for split in (was, now))
    yield from stated("split", "what the split keeps together", by, new_by)
    yield from waited("split", "the split's gap", was.gap, now.gap)
    more_unused = looser_if(not set(now.unused) <= set(was.unused))
    yield from stated("split", "the list of unused values", _values(was.unused), _values(now.unused), more_unused)
    before, after = (
        {set_title(f"`{one.name}`", one.fold): one.selection for fold in split.declared_sets() for one in fold}
        for split in (was, now)
    )
    for title in {**after, **before}:
        one, other = before.get(title), after.get(title)
        if one and other:
            yield from _set(title, one, other)
        else:
            yield Change("changed", "split", f"the set {title} is {'new' if other else 'gone'}")
    if before.keys() == after.keys():
        yield from stated("split", "the order of the sets", ", ".join(before), ", ".join(after))


def _set(title: str, was: Selection, now: Selection) -> Iterator[Change]:
    """A set that grows comes closer to its neighbours."""
    yield from stated(
        "split", f"the start of {title}", _moment(was.start), _moment(now.start), _later(now.start, was.start)
    )
    yield from stated(
        "split", f"the end of {title}", _moment(was.until), _moment(now.until), _later(was.until, now.until)
    )
    yield from stated("split", f"the list of values of {title}", _values(was.values), _values(now.values), "changed")
    yield from stated("split", f"the data of {title}", _data(was.data), _data(now.data), "changed")


def _form(split: Split | None) -> str | None:
    if split is None:
        return None
    if split.fold_column is not None:
        return f"cross-validation by `{split.fold_column}`"
    if split.column is not None:
        return f"made by `{split.column}`"
    return "a backtest" if split.folds else "a list of sets" if split.sets else "a plan"


def _later(was: Moment | Stamp | None, now: Moment | Stamp | None) -> Direction | None:
    """Loosened if `now` is the later; None where the two cannot be compared."""
    if isinstance(was, datetime | float) and isinstance(now, datetime | float) and type(was) is type(now):
        return looser_if(is_after(now, was))
    return None


def _moment(moment: Moment | Stamp | None) -> str | None:
    if isinstance(moment, Stamp):
        column = f"`{moment.column}`"
        return evened(moment.offset).relative_to(column) if evened(moment.offset) else column
    return None if moment is None else moment_words(moment)


def _values(values: tuple[str | None, ...] | None) -> str | None:
    return ", ".join(sorted({"null" if value is None else f"`{value}`" for value in values or ()})) or None


def _data(data: Data | None, folder: str = ".") -> str | None:
    """The place, as seen from the spec, and the reading options."""
    if data is None:
        return None
    place = data.place or ""
    if "://" in place:
        place = without_credentials(place)
    elif data.path is not None:
        place = os.path.normpath(Path(folder, place))
    options = data.model_dump(exclude={"path", "table"}, exclude_defaults=True)
    return ", ".join([f"`{place}`"] * bool(place) + [f"{key} {value!r}" for key, value in options.items()])
