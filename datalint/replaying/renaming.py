"""Finds the features that also read a file, a global or a cache of the pipeline's own, by giving entities each other's
keys. What comes from the sources alone follows its entity to the new key. What is looked up elsewhere stays behind."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from datalint.replaying.baseline import Baseline
from datalint.replaying.builds import Built
from datalint.replaying.experiments import Experiment
from datalint.replaying.inputs import Input
from datalint.replaying.runner import Runner
from datalint.replaying.sources import Edit, Replacement, Rows, like, positions

RENAMED = 2 / 3
"""The other entities are the control: a feature that changes on them too depends on the order of keys, or on one
entity that serves as a benchmark."""
LEAST_ENTITIES = 3
"""Two to exchange, and one as the control."""
MAY_HOLD_KEYS = 0.5
"""The overlap with the entities' keys at which another column may refer to them, as a payee does to an account."""


def looked_up_elsewhere(runner: Runner) -> set[str]:
    base = runner.base
    keyed = [(one, one.entity) for one in runner.inputs if one.entity is not None]
    if base.entity is None or not (base.key and keyed) or any(map(_has_other_references, runner.inputs)):
        return set()
    count = len(base.entities[0])
    if count < LEAST_ENTITIES:
        return set()
    ranks = pl.DataFrame(base.entities).to_struct().rank("ordinal").cast(pl.Int64).to_numpy()
    donors = [_a_row_of_each(entity, count) for _, entity in keyed]
    new = _new_keys(ranks, donors, np.random.default_rng(0))
    is_renamed = np.r_[new != np.arange(count), False]
    edits = {}
    for (one, entity), donor in zip(keyed, donors, strict=True):
        if len(rows := np.flatnonzero(is_renamed[entity])):
            cells = dict.fromkeys(one.entity_keys, Replacement(rows, donor[new[entity[rows]]]))
            edits[one.name] = Edit(
                _sorted_as_before(one, np.r_[ranks, -1][entity], np.r_[ranks[new], -1][entity]), cells
            )
    experiment = Experiment("exchanging the keys of entities", "replace", edits, base.all_rows())
    built = runner.build(experiment)
    if built is None or any(name not in built.columns for name in base.entity_keys):
        return set()
    built, entity = _named_back(base, built, new)
    at = base.matched(built)
    outcome = runner.comparer.outcome(experiment.guarding((at >= 0) & (np.r_[entity, -1][at] == base.entity)), built)
    changed = outcome.changed if outcome else {}
    return {
        name for name in runner.comparer.features if name in changed and is_renamed[base.entity[changed[name]]].all()
    }


def _a_row_of_each(entity: Rows, count: int) -> Rows:
    """A row of each entity, or -1."""
    donor = np.full(count + 1, -1)
    donor[entity] = np.arange(len(entity))
    return donor[:count]


def _new_keys(ranks: Rows, donors: Sequence[Rows], rng: np.random.Generator) -> Rows:
    """Whose key each entity takes: that of one in the same sources, so that each has a cell to copy it from."""
    count, by_key, draws = len(ranks), np.argsort(ranks), rng.random(len(ranks))
    # The first and last keys are renamed and the middle one is not, so that its rank changes if order matters.
    draws[by_key[[0, count // 2, -1]]] = -1, 1, -1
    new, chosen = np.arange(count), np.argsort(draws)[: int(RENAMED * count)]
    groups = np.unique(np.column_stack(donors)[chosen] >= 0, axis=0, return_inverse=True)[1].ravel()
    for group in np.unique(groups):
        new[chosen[groups == group]] = np.roll(chosen[groups == group], 1)
    return new


def _sorted_as_before(one: Input, was: Rows, now: Rows) -> Rows | None:
    """A pipeline may rely on a source that comes sorted by entity, or by time and entity. `was` and `now` rank keys."""
    rows = np.flatnonzero(was >= 0)
    for times in ([], *([[one.time[rows]]] if one.time is not None else [])):
        if np.array_equal(np.lexsort((was[rows], *times)), np.arange(len(rows))):
            order = np.arange(len(was))
            order[rows] = rows[np.lexsort((now[rows], *times))]
            return order
    return None


def _named_back(base: Baseline, built: Built, new: Rows) -> tuple[Built, Rows]:
    """The table under the real keys, and each row's entity or -1."""
    keys = [built.columns[name] for name in base.entity_keys]
    entity = np.r_[np.argsort(new), -1][positions(keys, base.entities)]
    is_known = pl.Series(entity >= 0)
    real = {
        known.name: known.gather(entity).zip_with(is_known, like(key, known))
        for key, known in zip(keys, base.entities, strict=True)
    }
    return built._replace(columns=built.columns | real), entity


def _has_other_references(one: Input) -> bool:
    """Whether a column that would not be renamed may be joined to the keys, which would break an honest feature."""
    base, columns = one.base, one.source.columns
    if len(base.entity_keys) > 1:
        return one.entity is None and not columns.keys().isdisjoint(base.entity_keys)
    for name, column in columns.items():
        if name in one.entity_keys or not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical)):
            continue
        if column.dtype.is_float() and (column % 1 != 0).any():
            continue
        distinct = column.drop_nulls().unique()
        shared = int((positions([distinct], base.entities) >= 0).sum())
        overlaps = shared > MAY_HOLD_KEYS * len(distinct), shared > MAY_HOLD_KEYS * len(base.entities[0])
        # Small numbers equal keys by chance, so beside the source's own key they must match both ways.
        if all(overlaps) if one.entity is not None and column.dtype.is_numeric() else any(overlaps):
            return True
    return False
