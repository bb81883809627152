"""The fixes of `fix` on a sample: which rows it must keep together, and what each fix does to a setup.

Where the sample holds every labelled row, `fix` itself is run too, and its dataset is laid over the sample.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint import fixes, prose, rulebook
from datalint.analysis.entities import known_entities, new_entities, split_groups
from datalint.analysis.folds import Fold, planned
from datalint.dataset.rows import Dataset
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding, Report
from datalint.fixing.contamination import fitted_on_other_rows, made_from_faulty, stale_steps
from datalint.fixing.rebuilding import rebuild
from datalint.fixing.resplitting import Resplitter, RowFix, fix_order
from datalint.fixing.rounds import repair
from datalint.io.table import ROW
from datalint.models.components import components
from datalint.models.folds import given_folds, is_planned
from datalint.models.sample import FAMILY, Keys, Sample
from datalint.models.target import Array
from datalint.probing.trials import Setup
from datalint.spec.columns import Patterns
from datalint.spec.resolved import Spec

MEMORISATION_FIXES = (fixes.KeepEntitiesApart, fixes.RemoveCopies, fixes.RemovePairs, fixes.SplitByTime)
"""Their leaks raise the score only of a model that can memorise rows."""


class Groups(NamedTuple):
    """Which rows belong together, by the spec and the findings. A sample that separated them would hide their leak."""

    keys: Keys
    """The entity to keep whole: one that leaks, or else a declared one, or else the split's groups."""
    new: Sequence[Keys]
    """The entities that production meets as new, one that leaks first."""
    tracked: Keys
    """The entity with a history to go by: the first that is known, or else the first."""
    copies: Sequence[str]
    """Where duplicates were found, the features in which they are equal."""
    families: pl.DataFrame | None
    """Where near-duplicates were found, the ROW and FAMILY of each."""


def fixable(report: Report) -> list[Finding]:
    """The findings that `fix --warnings` acts on."""
    return [one for one in (*report.errors, *report.warnings) if one.fix]


def groups_of(spec: Spec, data: Dataset, leaks: Sequence[Finding]) -> Groups:
    leaking = [leak.fix.keys for leak in leaks if isinstance(leak.fix, fixes.KeepEntitiesApart)]
    pairs = [leak.fix.pairs for leak in leaks if isinstance(leak.fix, fixes.RemovePairs)]
    tracked = next(iter([*known_entities(spec, data), *data.keys]), ())

    def present(entities: Sequence[Keys]) -> list[Keys]:
        return [keys for keys in dict.fromkeys(entities) if keys and all(name in data.table for name in keys)]

    return Groups(
        keys=next(iter(present([*leaking, tracked, *split_groups(spec, data)])), ()),
        new=present([*leaking, *new_entities(spec, data)]),
        tracked=tracked,
        copies=next((leak.fix.columns for leak in leaks if isinstance(leak.fix, fixes.RemoveCopies)), ()),
        families=_families(np.concatenate(pairs)) if pairs else None,
    )


def _families(pairs: Array) -> pl.DataFrame:
    """Each is named by its first row."""
    members = pl.DataFrame(dict(zip((ROW, FAMILY), components(pairs), strict=True)))
    return members.with_columns(pl.col(ROW).min().over(FAMILY).alias(FAMILY))


@dataclass(frozen=True, eq=False)
class Change:
    """One finding's fix. `words` say what is done; where nothing can be, `apply` is None and they say why."""

    finding: Finding
    words: str
    apply: Callable[[Setup], Setup] | None = None
    caveat: str | None = None
    """Why the leak's score inflation may be lower or higher than this shows."""
    removes_fault: bool = False
    """Whether the held-out rows that it removes are the fault, so that the score as given must keep them."""

    @property
    def needs_memory(self) -> bool:
        """Whether only a model that can memorise rows would show the leak."""
        fix = self.finding.fix
        return isinstance(fix, MEMORISATION_FIXES) or (isinstance(fix, fixes.RemoveInterpolated) and self.removes_fault)


def changed(setup: Setup, changes: Iterable[Change]) -> Setup:
    for change in sorted(changes, key=lambda change: fix_order(change.finding)):
        setup = change.apply(setup) if change.apply else setup
    return setup


class Fixer:
    """The changes that a run's `leaks` ask of one sample."""

    def __init__(self, run: Run, sample: Sample, leaks: Sequence[Finding], groups: Groups) -> None:
        self.run, self.sample, self.leaks, self.groups = run, sample, leaks, groups
        self._resplitter = Resplitter(run.spec, sample.data, sample.rows)
        self._is_planned = is_planned(run.spec, sample.data)

    @cached_property
    def _rebuilt(self) -> dict[str, pl.Series]:
        """The features that can be rebuilt, on the sample."""
        data = self.sample.data
        names = [name for leak in self.leaks if isinstance(leak.fix, fixes.RecomputeColumns) for name in leak.columns]
        if not names:
            return {}
        rows, values, *_ = rebuild(self.run.timeline, data, names)
        at = np.searchsorted(rows, self.sample.rows[ROW].to_numpy())
        return {name: cells.gather(at) for name, cells in values.items() if name in data.features}

    def sample_with(self, rebuilt: Iterable[str]) -> Sample:
        fields = self.sample.data.table.fields
        return replace(
            self.sample, rows=self.sample.rows.with_columns(self._rebuilt[n].alias(fields[n]) for n in rebuilt)
        )

    def change_for(self, finding: Finding) -> Change:
        if (fix := self._resplitter.fix_for(finding)) is None:
            return self._of_columns(finding)
        if isinstance(fix, str):
            return Change(finding, fix)
        caveat = (limit := self._limitation(finding)) and f"{limit}, so the inflation may be larger"
        return Change(finding, fix.words, lambda setup: self._resplit(setup, fix), caveat, fix.removed is not None)

    def _resplit(self, setup: Setup, fix: RowFix) -> Setup:
        before = [[fold.train, fold.held_out] for fold in setup.folds]
        if self._is_planned and fix.removed is not None:
            removed = fix.removed | setup.removed
            drawn = planned(self.run.spec, self.sample.data, self.sample.rows, among=~removed)
            setup, after = setup._replace(removed=removed), [[drawn.train, drawn.held_out]]
        else:
            after = fix.apply(before)
        folds = [Fold(sets[0], sets[1], fold.round) for fold, sets in zip(setup.folds, after, strict=True)]
        misfitted = fitted_on_other_rows(self.run.timeline, setup.features, before, after)
        steps = stale_steps(self.run.spec.model.preprocessing, before, after) if self.sample.data.folds else []
        stepped = self.run.spec.made_from(Patterns(name for one in steps for name in one.columns), setup.features)
        return setup._replace(folds=folds).without([*misfitted, *stepped])

    def _limitation(self, finding: Finding) -> str | None:
        whole, folds = self.groups.keys, self.sample.data.folds
        match finding.fix:
            case fixes.KeepEntitiesApart(keys) if keys != whole and not self.sample.is_whole:
                return f"the sample keeps {prose.named(whole)} whole and not {prose.named(keys)}"
            case fixes.RemoveCopies() if not all(one.labelled for partitions in folds for one in partitions):
                return "copies in a set without labels cannot be scored"
            case fixes.RemovePairs():
                return "only the pairs that were found are parted"
            case fixes.RemoveInterpolated():
                return "only recognised rows are removed"
        return None

    def _of_columns(self, finding: Finding) -> Change:
        if not (names := [name for name in finding.columns if name in self.sample.data.features]):
            return Change(
                finding, "it names no feature to drop, and the rows as they were before it are not in the data"
            )
        built = [name for name in names if isinstance(finding.fix, fixes.RecomputeColumns) and name in self._rebuilt]
        dropped = [name for name in names if name not in built]
        features = self.sample.data.features
        dropped += made_from_faulty(self.run.timeline, features, dropped, built, self._rebuilt if built else ())
        following = {name for name in self._rebuilt if set(built).intersection(self.run.spec.lineage(name))}
        words = [
            f"{prose.named(some, most=3)} {how}" for some, how in ((built, "rebuilt"), (dropped, "dropped")) if some
        ]
        refit = "refitted on the training rows instead of dropped, the columns would keep their legitimate part of this"
        return Change(
            finding,
            ", and ".join(words),
            lambda setup: setup.without(dropped)._replace(rebuilt=setup.rebuilt | following),
            refit if isinstance(finding.fix, fixes.RefitColumns | fixes.RemoveInterpolated) else None,
        )


class AsFixed(NamedTuple):
    sample: Sample
    """With the values that `fix` gives to the `rebuilt` features, some of which the table may have lacked."""
    rebuilt: tuple[str, ...]
    setup: Setup
    fixed: frozenset[str]
    """The rules that it acted on."""
    left: frozenset[str]
    """The rules whose errors it left."""


def run_fix(run: Run, sample: Sample) -> AsFixed | None:
    """None unless the sample is the whole of a planned split, or of a labelled one with something to fix."""
    data, report = sample.data, run.report()
    is_made = any(one.labelled for partitions in data.folds for one in partitions[1:])
    is_made &= len(data.folds) == 1 or run.resolver.request.cv is None
    if not (sample.is_whole and (is_planned(run.spec, data) or (is_made and fixable(report)))):
        return None
    try:
        done = repair(run, warnings=True)
    except CannotCheck:
        return None
    if done.obstacles:
        return None
    assert done.rechecked
    again, rows, given_rows = done.rechecked
    assert again.dataset
    order, wanted = np.argsort(given_rows), sample.rows[ROW].to_numpy()
    at = order[np.searchsorted(given_rows, wanted, sorter=order).clip(max=len(order) - 1)]
    # A row that has left takes another's cells, and is in no fold.
    stays, fixed = given_rows[at] == wanted, replace(sample, data=again.dataset, rows=rows[at])
    folds = [Fold(one.train & stays, one.held_out & stays, one.round) for one in given_folds(again.spec, fixed).folds]
    rebuilt = tuple(name for name in done.features if name in done.rewritten)
    return AsFixed(
        _with_features(sample, {name: fixed.column(name) for name in rebuilt}),
        rebuilt,
        Setup(done.features, folds),
        frozenset(one.rule for one in done.changes).intersection(rulebook.rules()),
        frozenset(one.rule for one in done.report.errors),
    )


def _with_features(sample: Sample, columns: dict[str, pl.Series]) -> Sample:
    data, fields = sample.data, {name: f"fixed{index}" for index, name in enumerate(columns)}
    table = replace(data.table, fields={**data.table.fields, **fields})
    data = replace(data, table=table, features=tuple(dict.fromkeys((*data.features, *columns))))
    return replace(sample, data=data, rows=sample.rows.with_columns(columns[n].alias(fields[n]) for n in columns))
