"""The fixes of `fix`, applied to a sample: which rows it must keep together, and what each does to a setup."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint import fixes, prose
from datalint.analysis.entities import known_entities, new_entities
from datalint.analysis.folds import Fold, planned
from datalint.dataset.rows import Dataset
from datalint.engine.run import Run
from datalint.findings import Finding
from datalint.fixing.contamination import fitted_on_other_rows, made_from_faulty, stale_steps
from datalint.fixing.rebuilding import rebuild
from datalint.fixing.resplitting import Resplitter, RowFix, turn_of
from datalint.io.table import ROW
from datalint.models.components import components
from datalint.models.folds import is_planned
from datalint.models.sample import FAMILY, Keys, Sample
from datalint.models.target import Array
from datalint.probing.trials import Setup
from datalint.spec.columns import Patterns
from datalint.spec.resolved import Spec

OF_MEMORY = (fixes.KeepEntitiesApart, fixes.RemoveCopies, fixes.RemovePairs, fixes.SplitByTime)
"""Their leaks pay off only for a model that can tell rows apart."""


class Groups(NamedTuple):
    """Which rows belong together, by the spec and by the findings. A sample that parted them would hide their leak."""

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


def groups_of(spec: Spec, data: Dataset, leaks: Sequence[Finding]) -> Groups:
    leaking = [leak.fix.keys for leak in leaks if isinstance(leak.fix, fixes.KeepEntitiesApart)]
    pairs = [leak.fix.pairs for leak in leaks if isinstance(leak.fix, fixes.RemovePairs)]
    tracked = next(iter([*known_entities(spec, data), *data.keys]), ())

    def present(entities: Sequence[Keys]) -> list[Keys]:
        return [keys for keys in dict.fromkeys(entities) if keys and all(name in data.table for name in keys)]

    return Groups(
        keys=next(iter(present([*leaking, tracked, spec.model.split.by if spec.model.split else ()])), ()),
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
        """Whether only a model that can tell rows apart would show the leak."""
        fix = self.finding.fix
        return isinstance(fix, OF_MEMORY) or (isinstance(fix, fixes.RemoveInterpolated) and self.removes_fault)


def changed(setup: Setup, changes: Iterable[Change]) -> Setup:
    for change in sorted(changes, key=lambda change: turn_of(change.finding)):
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
        caveat = (short := self._shortfall(finding)) and f"{short}, so the inflation may be larger"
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

    def _shortfall(self, finding: Finding) -> str | None:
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
