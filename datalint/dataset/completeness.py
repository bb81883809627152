"""Refusing data on which a pass would mean nothing: rows without the label, a key, the time or the split."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import narwhals as nw

from datalint import prose
from datalint.dataset.partitions import Partition, either
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0
from datalint.document import Key
from datalint.findings import CannotCheck, Problem, Span
from datalint.io.table import ROW, ROWS_PER_FILE, Table
from datalint.spec.resolved import Spec
from datalint.spec.splits import set_title

Faults = Iterator[tuple[str, Key]]
LEAST_ROWS_TO_REFUSE = 30
"""Fewer rows may all be blank, or all of one class, by chance. The rules then skip what they cannot check."""
_FIRST_LABELS = 1_000
"""Unless the rows are sorted by it, so many show even a rare class."""


class Counts(NamedTuple):
    """Of the rows that have the label, and of those that have every column of a key: in all, and by partition."""

    labelled: int
    keyed: Mapping[tuple[tuple[str, ...], str | None], int]


def keys_kept_apart(spec: Spec, table: Table) -> dict[tuple[str, ...], Key]:
    """The keys that no two sets may share, with where the spec names each. One that a set lacks is `missing-column`."""
    model = spec.model
    keys: dict[tuple[str, ...], Key] = {model.split.by: ("split", "by")} if model.split and model.split.by else {}
    keys |= {
        one.keys: ("entities", index, "keys") for index, one in enumerate(model.entities) if one.scoring != "known"
    }
    return {names: key for names, key in keys.items() if all(_in_every_origin(table, name) for name in names)}


def refuse_incomplete(spec: Spec, data: Dataset, counts: Counts, *, drawn_folds: bool) -> None:
    """With `drawn_folds`, a splitter chose the folds, and may have put the rows without a key or a time in one."""
    partitions = [
        s for fold in data.folds for s in fold if s.rows >= LEAST_ROWS_TO_REFUSE and not (drawn_folds and s.fold)
    ]
    for faults in (
        _unlabelled_files(spec, data),
        _empty(spec, data, counts.labelled),
        _blank(spec, data, counts, partitions),
        _one_class(spec, data, counts.labelled),
    ):
        for message, key in faults:
            raise CannotCheck(Problem(message, spec.locate(*key)))


def refuse_lacking(table: Table, needed: Mapping[str, Span | None]) -> None:
    """Every file of an origin must have those of the `needed` columns that one of them has."""
    for file, lacked in table.lacking.items():
        if names := sorted(lacked.intersection(needed)):
            raise CannotCheck(Problem(_lacks(file, names), needed[names[0]]))


def _unlabelled_files(spec: Spec, data: Dataset) -> Faults:
    """A file may lack what comes with the outcome only if its rows are in sets that have no labels at all."""
    outcome = spec.outcome_timestamps | {spec.label}
    lacking = {file: sorted(lacked & outcome) for file, lacked in data.table.lacking.items() if lacked & outcome}
    if not lacking:
        return
    labelled = [partition.member for fold in data.folds for partition in fold if partition.labelled]
    rows = data.frame.filter(either(labelled)) if labelled else data.frame
    for index in data.collect(rows.select(nw.col(ROW) // ROWS_PER_FILE).unique())[ROW].sort():
        if (file := data.table.files[int(index)]) in lacking:
            yield _lacks(file, lacking[file]), spec.structural[lacking[file][0]]


def _lacks(file: str, names: list[str]) -> str:
    return (
        f"{file} has no {prose.agreeing(names, 'column', 'columns')} {prose.named(names)}, which the files beside it "
        "have, so its rows cannot be checked; give every file the same header"
    )


def _empty(spec: Spec, data: Dataset, labelled: int) -> Faults:
    files = data.table.files
    if not data.rows:
        yield f"{prose.listed(files)} {prose.agreeing(files, 'has', 'have')} no rows", ("data",)
    if not labelled:
        yield f"the label `{spec.label}` is null on every row", ("label", "column")
    if data.untimed == data.rows:
        yield f"the prediction point `{data.clock.anchor}` is null on every row", ("prediction_point",)
    for partitions in data.folds:
        for partition in partitions:
            if not partition.rows:
                yield (
                    f"the set {set_title(f'`{partition.name}`', partition.fold)} is empty{_extent(data, partition)}",
                    partition.key,
                )
        if not partitions[0].labelled:
            yield f"the label `{spec.label}` is null on every row of {partitions[0].title}", partitions[0].key


def _extent(data: Dataset, partition: Partition) -> str:
    has_own_entry = bool(partition.key[2:])
    if T0 not in data.times.present or not has_own_entry:
        return ""
    bounds = data.measure({"first": nw.col(T0).min(), "last": nw.col(T0).max()})
    return f"; the prediction points run from {' to '.join(map(data.clock.words, bounds.values()))}"


def _blank(spec: Spec, data: Dataset, counts: Counts, partitions: list[Partition]) -> Faults:
    for names, key in keys_kept_apart(spec, data.table).items():
        for partition in (None, *partitions) if data.rows >= LEAST_ROWS_TO_REFUSE else ():
            if not counts.keyed[names, partition.field if partition else None]:
                blank = f"the key {prose.named(names)} is {'null' if len(names) == 1 else 'incomplete'} on every row"
                where = f" of {partition.title}" if partition else ""
                yield f"{blank}{where}, so shared entities cannot be found; fill it in, or name another key", key
    if T0 in data.times.present and _in_every_origin(data.table, data.clock.anchor):
        for partition in partitions:
            if partition.first is None:
                message = f"the prediction point `{data.clock.anchor}` is null on every row of {partition.title}"
                yield message, ("prediction_point",)


def _one_class(spec: Spec, data: Dataset, labelled: int) -> Faults:
    """Nothing can be compared with such a label. Beside nulls, its other class may have been read as missing."""
    if data.label is None or labelled < LEAST_ROWS_TO_REFUSE:
        return
    # Two values among the first rows spare a pass. One proves nothing.
    labels = data.frame.select(data.col(data.label)).drop_nulls()
    if any(data.size_of(some.unique().head(2)) > 1 for some in (labels.head(_FIRST_LABELS), labels)):
        return
    message = f"the label `{spec.label}` has one class, "
    if labelled < data.rows:
        message += (
            f"and is null on {prose.counted(data.rows - labelled, 'row')}; "
            "if those are another class, fill them in, or set `null_values` under `data` (--null-value)"
        )
    else:
        message += "so no feature can be compared with it; name the right column, or include the other classes' rows"
    yield message, ("label", "column")


def _in_every_origin(table: Table, name: str) -> bool:
    return name in table and not any(name in absent for absent in table.absent)
