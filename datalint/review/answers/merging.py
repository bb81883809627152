"""What the answers of several files ask for together, less what conflicts or no longer fits the spec."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from datalint import prose
from datalint.engine.run import Run
from datalint.review.answers.entries import Value, in_use, nearest_patterns, words
from datalint.review.answers.file import Answer, AnswersFile, Declared
from datalint.spec.columns import is_pattern
from datalint.spec.durations import Duration, evened
from datalint.spec.meanings import meaning_of

Requested = dict[str, Value]
"""One column's new `available_at`, `owner` and `role`, and whether it is `changed` afterwards."""


class Merged(NamedTuple):
    """`conflicts` and `stale` give each reason with the columns that it holds back."""

    requested: dict[str, Requested]
    conflicts: dict[str, list[str]]
    stale: dict[str, list[str]]


def timestamp_columns(run: Run) -> list[str] | None:
    """The columns that could date another. Without data, any could."""
    if (data := run.dataset) is None:
        return None
    numeric_axis = data.times.clock and data.clock.unit
    dtypes = {name: data.table.dtype(name) for name in data.table.fields if name != run.spec.label}
    if numeric_axis:
        return [name for name, dtype in dtypes.items() if dtype.is_numeric()]
    # By name, since a review without data must not import Narwhals.
    return [name for name, dtype in dtypes.items() if type(dtype).__name__ in ("Date", "Datetime")]


def merge(run: Run, files: Mapping[str, AnswersFile]) -> Merged:
    """A column with any conflict is left out whole. The order of the files does not matter."""
    merged = Merged({}, {}, {})
    timestamps = timestamp_columns(run)
    by_column: dict[str, list[tuple[str, Requested]]] = {}
    for file, given in files.items():
        source = f"{given.owner} ({file})" if given.owner else file
        for name, answer in _by_name(run, given):
            requested = _requested(run, name, answer)
            if reason := _why_stale(run, name, answer, requested, given.owner, timestamps):
                merged.stale.setdefault(f"{reason}; answered in {file}", []).append(name)
            else:
                by_column.setdefault(name, []).append((source, requested))
    for name, said in by_column.items():
        if disagreement := _disagreement(said):
            merged.conflicts.setdefault(disagreement, []).append(name)
        else:
            merged.requested[name] = {
                key: value for _, requested in sorted(said, key=str) for key, value in requested.items()
            }
    return merged


def _by_name(run: Run, given: AnswersFile) -> Iterator[tuple[str, Answer]]:
    """An answer about a pattern is also one about each column of the table that it stood for."""
    spec, data = run.spec, run.dataset
    asked_apart = {*given.names, *spec.columns.names}
    stood_for: dict[str, list[str]] = {}
    for name in in_use(spec, data.table.fields) if data else ():
        for pattern in () if name in asked_apart else nearest_patterns(spec, name):
            stood_for.setdefault(pattern, []).append(name)
    for answer in given.answers:
        for name in answer.columns:
            yield from ((one, answer) for one in (name, *stood_for.get(name, ())))


def _requested(run: Run, name: str, answer: Answer) -> Requested:
    values = {
        "available_at": answer.available_at(meaning_of(run.timeline, name)),
        "owner": answer.owner,
        "role": "ignore" if answer.ignore else None,
        "changed": answer.changed,
    }
    return {key: value for key, value in values.items() if value is not None}


def _why_stale(
    run: Run,
    name: str,
    answer: Answer,
    requested: Requested,
    asked: str | None,
    timestamps: Collection[str] | None,
) -> str | None:
    """An answer never undoes what someone wrote into the spec after the page was made."""
    spec, data = run.spec, run.dataset
    if is_pattern(name) or (data and name not in data.table.fields):
        is_read = any(name in entry.column.aggregate.reads for entry in spec.columns.entries if entry.column.aggregate)
        if is_pattern(name) and name not in spec.columns.names:
            return "the spec has no such pattern"
        if not is_pattern(name) and not is_read:
            return "the table has no such column"
    if name == spec.label:
        return "it is the label"
    if answer.timestamp is not None and timestamps is not None and answer.timestamp not in timestamps:
        return f"the table has no column of times named `{answer.timestamp}`"
    then, now = answer.declared, Declared.of(spec, name)
    if "available_at" in requested and now.available_at not in (then.available_at, words(requested["available_at"])):
        return (
            f"the answer is {words(requested['available_at'])}, but `available_at` was "
            f"{then.available_at or 'unset'} on the page and is {now.available_at or 'unset'} in the spec"
        )
    if (asked or answer.owner) and now.owner not in (then.owner, answer.owner or then.owner):
        return f"`owner` was {then.owner or 'unset'} on the page and is {now.owner or 'unset'} in the spec"
    return None


def _disagreement(said: Collection[tuple[str, Requested]]) -> str | None:
    for key in ("available_at", "owner", "changed"):
        given = sorted(
            ((source, requested[key]) for source, requested in said if key in requested), key=lambda pair: pair[0]
        )
        if len({evened(value) if isinstance(value, Duration) else value for _, value in given}) > 1:
            return f"`{key}` is " + prose.listed(f"{words(value)} for {source}" for source, value in given)
    # "Overwritten" leaves a late date as it is. Beside another file's earlier date, it would be lost.
    overwriting = sorted(source for source, requested in said if requested.get("changed") == "overwritten")
    in_time = sorted(source for source, requested in said if _is_in_time(requested.get("available_at")))
    if overwriting and in_time:
        return f"it is overwritten afterwards for {overwriting[0]}, and last written in time for {in_time[0]}"
    return None


def _is_in_time(value: Value | None) -> bool:
    return value.longest <= 0 if isinstance(value, Duration) else value == "before"
