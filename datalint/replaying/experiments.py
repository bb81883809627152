"""Experiments: each hides something from the pipeline, and guards the rows that had no right to see it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from datalint.analysis.arrays import Flags
from datalint.replaying.baseline import ALWAYS, NEVER, Baseline
from datalint.replaying.inputs import Input
from datalint.replaying.replacing import Replacer
from datalint.replaying.sources import Edit, Instants, Replacement

Method = Literal["remove", "replace", "thin"]
"""Removal misses leaks on the last rows, which a pipeline drops for want of a label. Replacement misses those of times
and counts. Thinning removes the next events and a share of the rest, and replaces what stays."""
Part = tuple[str, str | None]
"""A source's column or, with None, its rows."""
THINNED = 1 / 3
"""The share of hidden events that thinning removes: it moves a count, and leaves most cells to be replaced."""
FEW = 0.005
"""The share of first events whose loss costs an honest filter next to no rows."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """`guarded` are the rows whose features must not change, and `mature` those whose labels must not."""

    title: str
    method: Method
    edits: Mapping[str, Edit]
    guarded: Flags
    mature: Flags | None = None
    cut: int | None = None
    """One moment by which nothing that was changed had been available."""
    is_truncation: bool = False
    """Whether later events were only removed, so that the mature rows must be the same ones."""
    only_reorders: bool = False
    """Whether the rows that the edits keep are all of them, so that only cells have changed."""

    @property
    def parts(self) -> list[Part]:
        return [
            (source, column)
            for source, edit in self.edits.items()
            for column in (*edit.cells, *([] if edit.kept is None or self.only_reorders else [None]))
        ]

    def guarding(self, rows: Flags) -> "Experiment":
        return replace(self, guarded=rows)

    def only(self, parts: Collection[Part]) -> "Experiment":
        edits = {
            source: Edit(
                edit.kept if (source, None) in parts or self.only_reorders else None,
                {column: change for column, change in edit.cells.items() if (source, column) in parts},
            )
            for source, edit in self.edits.items()
        }
        return replace(self, title="tracing a change to its source", edits=edits)


class Designer:
    """Makes experiments, the same ones on each run. `gently` is set once the pipeline has refused a made-up value."""

    def __init__(self, base: Baseline, inputs: Sequence[Input]) -> None:
        self.base, self.inputs, self.gently = base, inputs, False
        self.replacers = {one.name: Replacer(one) for one in inputs}
        self.timed = [one for one in inputs if one.available is not None or one.late]
        self.rng = np.random.default_rng(0)

    def at(self, cut: int, method: Method, within: Mapping[str, Flags] | None = None) -> Experiment:
        """Hide all that became available after `cut`; or only the rows `within` some sources."""
        edits = {
            one.name: self._after(one, cut if within is None else np.where(within[one.name], cut, NEVER), method)
            for one in self.timed
            if within is None or one.name in within
        }
        verb = {"remove": "removing", "replace": "replacing", "thin": "thinning"}[method]
        title = f"{verb} what came after {self.base.data.clock.words(cut)}"
        return self._guarding(title, method, edits, cut, is_truncation=method == "remove" and within is None)

    def between(self, start: int, end: int, method: Method) -> Experiment:
        edits = {one.name: self._after(one, start, method, until=end) for one in self.timed}
        return self._guarding("replacing the later training events", method, edits, start)

    def for_each_entity(self, cuts: Instants, method: Method) -> Experiment:
        """Hide each entity's own future. That proves nothing of a feature that looks across entities."""
        base, with_none = self.base, np.r_[cuts, NEVER]
        assert base.entity is not None and base.t0 is not None
        edits = {
            one.name: self._after(one, with_none[one.entity], method) for one in self.timed if one.entity is not None
        }
        own = np.where(cuts < NEVER, cuts, ALWAYS)[base.entity]
        mature = None if base.label_known is None else base.label_known <= own
        title = "cutting each entity at its own moment"
        return Experiment(title, method, edits, base.t0 <= own, mature, is_truncation=method == "remove")

    def confirming(self, experiment: Experiment, cut: int) -> Experiment:
        """The same changes, but only to what became available after one moment for all."""
        edits = {}
        for one in (one for one in self.timed if one.name in experiment.edits):
            kept, cells = experiment.edits[one.name]
            if kept is not None:
                stays = one.when(None) <= cut
                stays[kept] = True
                kept = np.flatnonzero(stays)
            cells = {name: change.only(one.when(name)[change.rows] > cut) for name, change in cells.items()}
            edits[one.name] = Edit(kept, cells)
        title = f"confirming at {self.base.data.clock.words(cut)}"
        return self._guarding(title, experiment.method, edits, cut, is_truncation=experiment.is_truncation)

    def on_rows(
        self,
        title: str,
        rows: Mapping[str, Flags],
        columns: Mapping[str, Collection[str]],
        guarded: Flags,
        method: Method,
    ) -> Experiment:
        """Replace some columns on some rows, whatever their times."""
        edits = {}
        for name, chosen in rows.items():
            replacer = self.replacers[name]
            names = [one for one, kind in replacer.kinds.items() if kind != "fixed" and one in columns[name]]
            removed, order = np.zeros_like(chosen), self.rng.permutation(np.flatnonzero(chosen))
            if method == "thin":  # a list of keys or dates has nothing to replace, so nearly all of it goes
                removed[order[1 : 1 + int(np.ceil(THINNED * len(order)))] if names else order[1:]] = True
            cells = dict.fromkeys(names, chosen & ~removed)
            changes = replacer.replacements(cells, self.rng, gently=self.gently)
            edits[name] = Edit(np.flatnonzero(~removed) if removed.any() else None, changes)
        return Experiment(title, method, edits, guarded)

    def with_ids_shuffled(self, experiment: Experiment) -> Experiment:
        """Also the columns that look like ids, which may be dates or ranks. Those that join sources stay."""
        edits = dict(experiment.edits)
        for one in (one for one in self.inputs if one.name in edits):
            others = (name for other in self.inputs if other is not one for name in other.source.columns)
            staying = {*self.base.spec.structural, *one.entity_keys, *one.time_columns, *others}
            rows, (kept, cells) = np.arange(one.source.height), edits[one.name]
            shuffled = {
                name: Replacement(rows, self.rng.permutation(rows))
                for name, kind in self.replacers[one.name].kinds.items()
                if kind == "fixed" and name not in staying and len(rows) > 1
            }
            edits[one.name] = Edit(kept, {**cells, **shuffled})
        return replace(experiment, edits=edits)

    def shuffling_labels(self, held_out: Flags, guarded: Flags, *, as_control: bool = False) -> Experiment:
        """Move held-out rows among their positions, and leave the labels behind, which keeps a stratified split.

        As a control, each row moves to a position with its own label.
        """
        base, edits = self.base, {}
        positions = np.flatnonzero(held_out)
        moved = self.rng.permutation(positions)
        if as_control:
            classes = base.built.columns[base.spec.label].rank("dense").fill_null(0).to_numpy()
            positions, moved = (rows[np.argsort(classes[rows], kind="stable")] for rows in (positions, moved))
        for one in self.inputs:
            if one.row is not None and one.is_rowwise:
                order, at = np.arange(one.source.height), np.full(base.height + 1, -1)
                at[one.row] = order
                if (at[positions] >= 0).all():
                    order[at[positions]] = at[moved]
                    edits[one.name] = Edit(order, dict.fromkeys(one.labels, Replacement(at[moved], at[positions])))
        edits = edits if any(edit.cells for edit in edits.values()) else {}
        return Experiment("shuffling held-out labels", "replace", edits, guarded, only_reorders=True)

    def reordering_ties(self, *, within_entities: bool) -> Experiment:
        """Swap simultaneous events, which an unstable sort may do by itself once others are removed."""
        edits = {}
        for one in self.timed:
            if one.time is not None and not (within_entities and one.entity is None):
                groups = (one.time, one.entity) if within_entities and one.entity is not None else (one.time,)
                order, rows = np.arange(len(one.time)), np.arange(len(one.time))
                order[np.lexsort((rows, *groups))] = np.lexsort((-rows, *groups))
                edits[one.name] = Edit(order if (order != rows).any() else None)
        everywhere = self.base.all_rows()
        return Experiment("reordering simultaneous events", "remove", edits, everywhere, everywhere, is_truncation=True)

    def dropping_a_few(self) -> Experiment:
        """Remove one entity, or the first events. A seeded sample then picks other rows, and a filter the same ones."""
        base, edits = self.base, {}
        for one in (one for one in self.timed if one.time is not None):
            time = one.when(None)
            stays = time > np.quantile(time, FEW) if one.entity is None else one.entity != 0
            edits[one.name] = Edit(
                np.flatnonzero(stays) if stays.any() and (base.entity is None) == (one.entity is None) else None
            )
        others = base.all_rows() if base.entity is None else base.entity != 0
        return Experiment("dropping a few events", "remove", edits, others, others, is_truncation=True)

    def _guarding(
        self, title: str, method: Method, edits: Mapping[str, Edit], cut: int, *, is_truncation: bool = False
    ) -> Experiment:
        t0, known = self.base.t0, self.base.label_known
        assert t0 is not None
        return Experiment(title, method, edits, t0 <= cut, None if known is None else known <= cut, cut, is_truncation)

    def _after(self, one: Input, cut: int | Instants, method: Method, until: int = NEVER) -> Edit:
        replacer, available = self.replacers[one.name], one.when(None)
        hidden = (available > cut) & (available <= until)
        removed = hidden if method == "remove" else self._thinned(one, hidden) if method == "thin" else None
        left = hidden if removed is None else hidden & ~removed
        cells = {}
        for name, kind in replacer.kinds.items():
            if name in one.late:
                waiting = (one.late[name] > cut) & (one.late[name] <= until)
                cells[name] = waiting if removed is None else waiting & ~removed
            elif method != "remove" and kind not in ("fixed", "static") and name not in one.planned:
                cells[name] = left
        changes = replacer.replacements(cells, self.rng, gently=self.gently, reopen=method == "remove")
        return Edit(np.flatnonzero(~removed) if removed is not None and removed.any() else None, changes)

    def _thinned(self, one: Input, hidden: Flags) -> Flags:
        """Each entity's next event, and a share of the others. The last stay, as the end of the data does."""
        available = one.when(None)
        entity = np.zeros(len(hidden), np.int64) if one.entity is None else one.entity + 1
        first = np.full(entity.max() + 1, NEVER)
        np.minimum.at(first, entity[hidden], available[hidden])
        chosen = (available == first[entity]) | (self.rng.random(len(hidden), np.float32) < THINNED)
        time = available if one.time is None else one.time
        thinned: Flags = hidden & chosen & (time < time.max(initial=ALWAYS))
        return thinned
