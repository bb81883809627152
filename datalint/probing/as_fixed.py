"""The dataset that `fix` gives, laid over a sample that has all its labelled rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint import rulebook
from datalint.analysis.folds import Fold
from datalint.engine.run import Run
from datalint.findings import CannotCheck
from datalint.fixing.rounds import repair
from datalint.io.table import ROW
from datalint.models.folds import given_folds, is_planned
from datalint.models.sample import Sample
from datalint.probing.trials import Setup


class AsFixed(NamedTuple):
    sample: Sample
    """With the values that `fix` gives to the `rebuilt` features, some of which the table may have lacked."""
    rebuilt: tuple[str, ...]
    setup: Setup
    fixed: frozenset[str]
    """The rules that it acted on."""
    left: frozenset[str]
    """The rules whose errors it left."""


def as_fix_has_it(run: Run, sample: Sample) -> AsFixed | None:
    """None unless the sample is the whole of a planned split, or of a labelled one with something to fix."""
    data, report = sample.data, run.report()
    is_made = any(one.labelled for partitions in data.folds for one in partitions[1:])
    is_made &= len(data.folds) == 1 or run.resolver.request.cv is None
    has_work = any(one.fix for one in (*report.errors, *report.warnings))
    if not (sample.is_whole and (is_planned(run.spec, data) or (is_made and has_work))):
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
