"""A change in meaning, and which way it goes.

An edit is `loosened` unless it is known that it cannot turn a finding into a pass. That holds for the keys that are
compared by meaning, where it is the default, and for any other key, which is compared as it is written.
"""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel

from datalint.spec import aggregates, models, splits
from datalint.spec.data import Data
from datalint.spec.durations import Duration, evened
from datalint.spec.resolved import Spec

Direction = Literal["loosened", "changed", "tightened"]
DIRECTIONS: tuple[Direction, ...] = ("loosened", "changed", "tightened")

UNDERSTOOD: Mapping[type[BaseModel], str] = {
    models.SpecFile: "version name description owner include sources columns data prediction_point entities label "
    "calendar split snapshots served preprocessing rules waivers",
    Data: " ".join(Data.model_fields),
    models.Timestamp: "column offset",
    models.PredictionPoint: "column offset unit",
    models.Calendar: "weekend holidays",
    models.Entity: "keys scoring",
    models.Label: "column maturation available_at window aggregate observed_until",
    models.LabelWindow: "start to closed",
    splits.Split: "column sets unused fold_column folds strategy by gap embargo",
    splits.Selection: "data values start until",
    models.Source: "time data delay available_at valid_to owner description",
    models.Column: "available_at owner description role derived_from expr aggregate window fitted_on",
    aggregates.Aggregate: "function of by source where unit half_life",
    aggregates.Condition: "gt ge lt le ne",
    models.Window: "start to closed as_of rows anchor",
    models.Snapshot: "data taken_at",
    models.Served: "data",
    models.Step: "step columns fitted_on",
    models.RuleSetting: "severity",
    models.Waiver: "rule reason column until max_rows severity",
}
"""The keys that are compared by meaning, or that `check` ignores. A new key needs no entry to be safe."""


class Change(NamedTuple):
    """It is `loosened` where `check` may now have less to object to. `key` is the spec's top-level key."""

    direction: Direction
    key: str
    message: str
    owner: str | None = None
    columns: tuple[str, ...] = ()


def tighter_if(test: object) -> Direction:
    return "tightened" if test else "loosened"


def fact_change(
    key: str, what: str, was: str | None, now: str | None, direction: Direction = "loosened"
) -> Iterator[Change]:
    """One fact, where it differs."""
    if was == now:
        return
    if now is None:
        yield Change(direction, key, f"{what} is no longer declared; it was {was}")
    elif was is None:
        yield Change(direction, key, f"{what} is now declared as {now}")
    else:
        yield Change(direction, key, f"{what} is now {now}; it was {was}")


def duration_change(
    key: str, what: str, was: Duration | None, now: Duration | None, *, safe: bool = True
) -> Iterator[Change]:
    """A length of time. Where it is `safe`, stating or lengthening it tightens."""
    longer = now is not None and (was is None or not was.may_exceed(now))
    before, after = (None if length is None else evened(length).words() for length in (was, now))
    return fact_change(key, what, before, after, tighter_if(safe and longer))


def other_changes(old: Spec, new: Spec) -> Iterator[Change]:
    """Changes to the keys that are not `UNDERSTOOD`."""
    was, now = dict(_other_keys_of(old)), dict(_other_keys_of(new))
    for path in {**now, **was}:
        if was.get(path) != now.get(path):
            yield Change("loosened", path[0], f"`{'.'.join(path)}` has changed")


def _other_keys_of(spec: Spec) -> Iterator[tuple[tuple[str, ...], object]]:
    yield from _other_keys(spec.model.model_copy(update={"columns": {}, "sources": {}}), ())
    yield from _other_keys({name: declared.source for name, declared in spec.sources.items()}, ("sources",))
    yield from _other_keys({name: spec.declaration(name).column for name in spec.columns.names}, ("columns",))


def _other_keys(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, BaseModel):
        understood = UNDERSTOOD.get(type(value), "").split()
        for name in sorted(value.model_fields_set & type(value).model_fields.keys()):
            if name in understood:
                yield from _other_keys(getattr(value, name), (*path, name))
            else:
                yield (*path, name), getattr(value, name)
    elif isinstance(value, Mapping | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _other_keys(item, (*path, str(key)))
