"""The sign-off file: what each owner confirmed, and what has changed since."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from datalint import prose
from datalint.document import Document
from datalint.files import sole_writer, write_whole
from datalint.findings import CannotCheck
from datalint.spec.availability import Timeline
from datalint.spec.columns import is_pattern, matches
from datalint.spec.loading import validated
from datalint.spec.meanings import UNKNOWN, label_fact, meaning_of, prediction_fact
from datalint.spec.resolved import Spec
from datalint.spec.values import OPTIONAL, Model, keyed, one_line, only_version

VERSION = 1
Facts = Mapping[str, str]


class SignOff(Model):
    """One owner's record."""

    signed: date
    prediction_point: str
    label: str | None = None
    """The label's timing. A record without it does not vouch for that."""
    with_data: bool
    """False where no table was read, so that a pattern stands for columns that nobody listed."""
    columns: dict[str, dict[str, str]]


class _File(Model):
    version: Annotated[int, only_version(VERSION, "sign-offs")]
    owners: Annotated[dict[str, SignOff | None], OPTIONAL]


class Lapse(NamedTuple):
    """A column that a sign-off no longer covers. An `unlisted` one may or may not have been there at the time."""

    kind: Literal["label", "changed", "undeclared", "handed over", "new", "unlisted"]
    column: str
    was: Facts = {}
    now: Facts = {}


def path_for(spec: Spec) -> Path:
    """`churn.datalint.yaml` has its sign-offs in `churn.datalint.signoffs.yaml`, which need not exist."""
    return spec.path.with_suffix(".signoffs.yaml")


def read(spec: Spec) -> dict[str, SignOff]:
    """By owner; empty where nobody has signed."""
    if not (spec.on_disk and path_for(spec).exists()):
        return {}
    model, problems = validated(_File, Document.read(path_for(spec)), {})
    if problems or model is None:
        raise CannotCheck(*problems)
    return {owner: record for owner, record in model.owners.items() if record}


def text_of(records: Mapping[str, SignOff], owners: Iterable[str]) -> str:
    """Sorted, a column to a line. `owners` who have not signed get an empty entry, so that git merges their records."""
    lines = ["# Written by `datalint sign`: what each owner confirmed.", f"version: {VERSION}", "owners:"]
    for owner in sorted({*records, *owners}):
        lines += keyed(one_line(owner), "  ")
        if record := records.get(owner):
            lines += (
                f"    signed: {record.signed}",
                f"    prediction_point: {one_line(record.prediction_point)}",
                *([] if record.label is None else [f"    label: {one_line(record.label)}"]),
                f"    with_data: {one_line(record.with_data)}",
                "    columns:",
            )
            for name, facts in sorted(record.columns.items()):
                lines += keyed(one_line(name), " " * 6, one_line(facts))
        lines.append("")
    return "\n".join(lines)


def columns_by_owner(spec: Spec, table: Iterable[str]) -> dict[str, list[str]]:
    """What each owner answers for, among the spec's names and the `table`'s. A pattern stands in for its columns
    until one is known."""
    declared, by_owner = set(spec.columns.names), dict[str, list[str]]()
    for name in dict.fromkeys((*table, *spec.columns.names)):
        if (name in declared or not spec.describes_problem(name)) and (owner := spec.owner(name)) is not None:
            by_owner.setdefault(owner, []).append(name)
    patterns = set(filter(is_pattern, declared))
    return {
        owner: [name for name in names if not (name in patterns and _fits_any(name, set(names) - patterns))]
        for owner, names in by_owner.items()
    }


def _fits_any(pattern: str, names: Iterable[str]) -> bool:
    return any(matches(pattern, name) for name in names)


def lapses(timeline: Timeline, records: Mapping[str, SignOff], table: Iterable[str]) -> dict[str, list[Lapse]]:
    """For each owner who has signed. A moved prediction point changes the meaning of every column."""
    owned = columns_by_owner(timeline.spec, table)
    return {
        owner: [
            *_relabelled(timeline.spec, record),
            *_altered(timeline, owner, records),
            *_added(timeline, record, owned.get(owner, ())),
        ]
        for owner, record in records.items()
    }


def _relabelled(spec: Spec, record: SignOff) -> Iterator[Lapse]:
    if record.label is not None and record.label != (now := label_fact(spec)):
        yield Lapse("label", spec.label, {"label": record.label}, {"label": now})


def _altered(timeline: Timeline, owner: str, records: Mapping[str, SignOff]) -> Iterator[Lapse]:
    spec, record = timeline.spec, records[owner]
    # Without the data, a `*` that was signed as a character cannot be told from one that is to be filled in.
    written = Timeline(spec.as_written()) if spec.columns.has_stars and spec.columns.table is None else None
    for name, facts in record.columns.items():
        was = {"prediction_point": record.prediction_point, **facts}
        now = {"prediction_point": prediction_fact(spec), **meaning_of(timeline, name).facts}
        if written and was != now and facts == meaning_of(written, name).facts:
            now = {"prediction_point": prediction_fact(spec), **facts}
        new_owner = spec.owner(name)
        if not spec.declaration(name).entries and was.get("available") != now["available"]:
            yield Lapse("undeclared", name)
        elif new_owner != owner:
            # Where the new owner has a record, the column is judged against that one.
            if new_owner is None or new_owner not in records:
                yield Lapse("handed over", name)
            elif was != now and name not in records[new_owner].columns:
                yield Lapse("changed", name, was, now)
        elif was != now:
            yield Lapse("changed", name, was, now)


def _added(timeline: Timeline, record: SignOff, names: Iterable[str]) -> Iterator[Lapse]:
    spec = timeline.spec
    unread = [] if record.with_data else list(filter(is_pattern, record.columns))
    for name in names:
        # A column that nothing declares is left to unknown-availability.
        if name in record.columns or not spec.declaration(name).entries:
            continue
        if is_pattern(name) and record.with_data and _fits_any(name, record.columns):
            continue
        facts = meaning_of(timeline, name).facts
        covered = any(matches(pattern, name) and record.columns[pattern] == facts for pattern in unread)
        yield Lapse("unlisted" if covered else "new", name)


def require_owner(spec: Spec, owner: str, owners: Collection[str]) -> None:
    if owner not in owners:
        known = f"; the owners are {prose.named(sorted(owners), most=12)}" if owners else "; give columns an `owner`"
        raise CannotCheck(f"{spec.file}: `{owner}` owns no column{prose.suggestion(owner, owners) or known}")


def sign(timeline: Timeline, owner: str, table: Iterable[str] | None) -> list[str]:
    """Replace the owner's record, and say what was done. `table` names the data's columns, if it was read."""
    with sole_writer(path_for(timeline.spec)):
        return _recorded(timeline, owner, table)


def _recorded(timeline: Timeline, owner: str, table: Iterable[str] | None) -> list[str]:
    spec, path = timeline.spec, path_for(timeline.spec)
    records = read(spec)
    earlier = records.pop(owner, None)
    if table is None and earlier and earlier.with_data:
        # Signing without the data must not forget which columns the patterns stood for.
        table = [name for name in earlier.columns if not is_pattern(name) and spec.declaration(name).entries]
    owned = columns_by_owner(spec, table or ())
    if earlier and owner not in owned:
        write_whole(path, text_of(records, owned))
        return [f"{owner} no longer owns a column, so their record was removed from {path.as_posix()}."]
    require_owner(spec, owner, owned)
    meanings = {name: meaning_of(timeline, name) for name in owned[owner]}
    records[owner] = SignOff(
        signed=date.today(),
        prediction_point=prediction_fact(spec),
        label=label_fact(spec),
        with_data=table is not None,
        columns={name: meaning.facts for name, meaning in meanings.items()},
    )
    write_whole(path, text_of(records, owned))
    said = [f"Recorded in {path.as_posix()} that {owner} confirmed {prose.named(meanings)}."]
    if unknown := [name for name, meaning in meanings.items() if meaning.is_feature and UNKNOWN in meaning.doubts]:
        said.append(f"Availability is still unknown, and recorded as such: {prose.named(unknown)}.")
    if waiting := sorted(owned.keys() - records.keys()):
        said.append(f"Yet to sign: {prose.listed(waiting)}.")
    return said
