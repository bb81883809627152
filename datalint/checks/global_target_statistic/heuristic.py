"""Columns that are a target encoding which needs held-out labels: candidates are recomputed over all rows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import spaced
from datalint.analysis.columns import Column
from datalint.analysis.fits import ALL_ROWS, Fit, Fits, fits
from datalint.analysis.keys import Grouping
from datalint.analysis.rounding import FLOAT32_ERROR, FLOAT64_ERROR
from datalint.analysis.sampling import SAMPLING_Z, at_hand, finite, sampled
from datalint.analysis.significance import log_p_limit
from datalint.checks.boundaries import planned_split
from datalint.checks.context import Context, Outcomes
from datalint.checks.global_target_statistic.candidates import Candidate, Target, candidates, targets
from datalint.checks.global_target_statistic.declared import COST
from datalint.checks.global_target_statistic.encodings import Group, recipes
from datalint.checks.global_target_statistic.matching import (
    LEAST_RANK_CORRELATION,
    Fitted,
    Limits,
    Match,
    best_match,
    rank_correlation,
)
from datalint.checks.repeated_rows import also_without_copies
from datalint.dataset.rows import Dataset, Tally, count
from datalint.findings import Finding, Severity
from datalint.fixes import RefitColumns
from datalint.io.table import ROW, Frame

NEEDS = ("label",)

_FIX = "fit it on the training rows alone, or out of fold"
_VERBS = {"equal": "equals", "rescaled": "follows", "ordered": "rises or falls with"}
MOST_GROUPS = 400
"""Recipes are chosen on so many groups, which is ample for their two settings. The choice is confirmed on all."""
MOST_TARGETS = 2
"""Those that a column is most like: a class can tie with its complement."""
TESTS_PER_CANDIDATE = 10
"""About how many forms, fits and targets are tried for a column and its keys. The recipes all but coincide."""
FINEST_ROUNDING = 1e-4
"""In standard deviations. Coarser rounding blurs a column's exact mean."""
MOST_DEVIATION = 0.95
"""Of the label's. Means of groups vary less than the label does, and a copy of it is another rule's."""
MEAN_GAIN = 10
"""Rounding errors cancel in a mean, which is at least this much more exact than one value."""
LEAST_CONTRAST = 100
"""How many tolerances the mean must be off on the allowed rows, for its exactness on all rows to mean anything."""
NORMALISED = (0, 1, 100)
"""Columns that were each centred, or each made shares of a whole, have such a mean or sum by nature."""
_GROUP = "group"


class Encoding(NamedTuple):
    """A column that follows a statistic of the label."""

    candidate: Candidate
    target: int
    fit: Fit
    match: Match


class Recomputer:
    """Compares one `scored` row of each of a bounded number of groups, and then confirms on all."""

    def __init__(self, data: Dataset, targets: Sequence[Target], fits: Sequence[Fit], scored: Fit) -> None:
        self.view, self.data, self.targets, self.fits, self.scored = sampled(data), at_hand(data), targets, fits, scored

    @cached_property
    def _overall(self) -> dict[tuple[int, int, int], float]:
        asked = {
            (t, f, power): fit.only(value).mean()
            for t, target in enumerate(self.targets)
            for f, fit in enumerate(self.fits)
            for power, value in ((1, target.value), (2, target.value * target.value))
        }
        return {key: np.nan if value is None else value for key, value in self.data.measure(asked).items()}

    @cached_property
    def _added_fields(self) -> list[str]:
        columns = set(self.data.table.fields.values())
        return [field for field in self.data.frame.collect_schema() if field not in columns]

    def _with_groups(
        self, keys: Grouping, names: Sequence[str], wanted: Sequence[tuple[int, int]], rows: nw.Expr
    ) -> Frame:
        """`rows`, each with its own label and those of its group, for each wanted target and fit."""
        own = {f"own{t}_{f}": self.fits[f].only(self.targets[t].value) for t, f in wanted}
        assert self.data.label is not None
        frame = self.data.frame.select(*self._added_fields, *self.data.fields({self.data.label, *keys, *names}))
        frame = self.data.adapter.with_draw(frame, _GROUP, self.data.fields(keys)).with_columns(**own)
        aggregates: dict[str, nw.Expr] = {}
        for t, f in wanted:
            label = nw.col(f"own{t}_{f}")
            parts = {"size": label.count(), "total": label.sum()}
            if not self.targets[t].is_rate:
                parts |= {"squares": (label * label).sum(), "median": label.median()}
            aggregates |= {f"{part}{t}_{f}": value.cast(nw.Float64) for part, value in parts.items()}
        chosen = frame.filter(rows)
        groups = frame.join(chosen.select(_GROUP), on=_GROUP, how="semi").group_by(_GROUP).agg(**aggregates)
        return chosen.join(groups, on=_GROUP)

    def _group(self, name: str, t: int, f: int) -> Group:
        size, total, own = (nw.col(f"{part}{t}_{f}") for part in ("size", "total", "own"))
        if self.targets[t].is_rate:
            squares, median = total, ((total * 2 > size).cast(nw.Float64) + (total * 2 >= size).cast(nw.Float64)) / 2
        else:
            squares, median = nw.col(f"squares{t}_{f}"), nw.col(f"median{t}_{f}")
        prior, counted = self._overall[t, f, 1], (~own.is_null()).cast(nw.Float64)
        variance = self._overall[t, f, 2] - prior**2
        return Group(size, total, squares, median, own.fill_null(0), counted, finite(self.data, name), prior, variance)

    def groups(self, keys: Grouping, names: Sequence[str]) -> pl.DataFrame:
        """One scored row of each of some groups, with what `by_fit` needs."""
        indices = np.flatnonzero(self.view.where(self.scored.member) & self.targets[0].numbers.known)
        fields = self.data.fields(keys)
        rows = (
            self.view.rows[[ROW, *fields]][indices].drop_nulls(fields).unique(fields, keep="first", maintain_order=True)
        )
        probes = rows[ROW].gather(spaced(rows.height, MOST_GROUPS)).to_list()
        wanted = [(t, f) for t in range(len(self.targets)) for f in range(len(self.fits))]
        frame = self._with_groups(keys, names, wanted, nw.col(ROW).is_in(probes or [-1]))
        return self.data.collect(frame).sort(ROW)

    def by_fit(
        self, candidate: Candidate, groups: pl.DataFrame, leave_out: Sequence[bool]
    ) -> Iterator[tuple[int, list[Fitted]]]:
        """For the targets that the column is most like, the recipes' values on each fit."""
        rows = nw.from_native(groups, eager_only=True).filter(~finite(self.data, candidate.name).is_null())

        def read(t: int, f: int) -> Group:
            *parts, prior, variance = self._group(candidate.name, t, f)
            values = rows.select(part.alias(str(index)) for index, part in enumerate(parts)).to_numpy()
            return Group(*values.T, prior, variance)  # type: ignore[call-arg]

        correlations = [rank_correlation(read(t, 0)) for t in range(len(self.targets))] if len(rows) > 1 else []
        for t in sorted(range(len(correlations)), key=lambda t: -round(correlations[t], 2))[:MOST_TARGETS]:
            if (correlations[t] if self.targets[t].is_rate else abs(correlations[t])) >= LEAST_RANK_CORRELATION:
                kind = {"of_rate": self.targets[t].is_rate, "has_key": bool(candidate.keys)}
                by_fit = (read(t, f) for f in range(len(self.fits)))
                yield t, [Fitted.of(group, list(recipes(group, leave_out=leave_out, **kind))) for group in by_fit]

    def confirmed(self, found: Encoding) -> tuple[Tally, int]:
        """The scored rows that equal the recipe's value, and how many contradict it."""
        name, recipe = found.candidate.name, found.match.recipe
        f = next(index for index, fit in enumerate(self.fits) if fit is found.fit)
        frame = self._with_groups(found.candidate.keys or (name,), [name], [(found.target, f)], self.scored.member)
        group = self._group(name, found.target, f)
        near = group.stored.abs() * FLOAT32_ERROR + (self.view.numbers[name].step / 2 + FLOAT64_ERROR)
        pooled = (group.stored - float(recipe.link.forward(group.prior, group.prior))).abs() <= near
        off = (recipe.value(group) - group.stored).abs()
        judged = frame.select(ROW, equal=off <= near, contradicting=off.is_finite() & (off > near) & ~pooled)
        judged = self.data.adapter.keep(judged)
        contradicting = self.data.measure({0: count(nw.col("contradicting"))}, judged)[0] or 0
        return self.data.tally(nw.col("equal"), judged), contradicting


@also_without_copies
def check(context: Context) -> Outcomes:
    data = context.data
    if data.folds and not any(partition.labelled for partitions in data.folds for partition in partitions[1:]):
        yield context.skip("no held-out row has a label that an encoding could have used")
        return
    if reason := context.lacks("partitions"):
        left = (
            "a rescaled or thresholded encoding" if planned_split(context) else "an encoding that is not leave-one-out"
        )
        yield context.skip(f"{reason}, so {left} cannot be judged")
    names = [name for name in context.suspects if name != data.label]
    with np.errstate(all="ignore"):
        wanted = targets(data)
        found = list(_encodings(context, names, wanted)) if wanted else []
        blamed = {name for finding in found for name in finding.columns}
        found += _with_label_mean(context, [name for name in names if name not in blamed], wanted)
    yield from found if wanted else [context.skip("the label does not vary, or is neither a number nor a class")]


def _encodings(context: Context, names: Sequence[str], wanted: Sequence[Target]) -> Iterator[Finding]:
    data, split = context.data, fits(context.data)
    if data.folds:
        split = split._replace(forbidden=(*split.forbidden, split.scored._replace(title=f"{split.scored.title} alone")))
    recomputer = Recomputer(data, wanted, split.every, split.scored)
    any_recipe = bool(data.folds or planned_split(context))
    by_keys: dict[Grouping, list[Candidate]] = defaultdict(list)
    for candidate in candidates(data, names, wanted):
        if any_recipe or candidate.varies:
            by_keys[candidate.keys or (candidate.name,)].append(candidate)
    log_p = log_p_limit(context.threshold("significance"), TESTS_PER_CANDIDATE * sum(map(len, by_keys.values())))
    limits = Limits(context.threshold("most_contradicting"), context.threshold("most_residual"), log_p)
    best: dict[str, tuple[tuple[bool, ...], Encoding]] = {}
    for keys, sharing in by_keys.items():
        groups = recomputer.groups(keys, [candidate.name for candidate in sharing])
        for candidate in sharing:
            leave_out = [False] * any_recipe + [True] * bool(candidate.varies)
            for target, by_fit in recomputer.by_fit(candidate, groups, leave_out):
                if found := _judged(data, split, candidate, target, by_fit, limits):
                    doubts = (found.match.form != "equal", not candidate.keys, len(keys) > 1, keys[0] in best)
                    if candidate.name not in best or doubts < best[candidate.name][0]:
                        best[candidate.name] = doubts, found
    for name in names:
        if name in best and (finding := _finding(context, recomputer, split, best[name][1])):
            yield finding


def _judged(
    data: Dataset, split: Fits, candidate: Candidate, target: int, by_fit: Sequence[Fitted], limits: Limits
) -> Encoding | None:
    """Against the forbidden fits; failing that, against those that take in the validation rows."""
    step = sampled(data).numbers[candidate.name].step
    forbidden, allowed = by_fit[: len(split.forbidden)], by_fit[len(split.forbidden) :]
    for suspected, tried, others in (
        (split.forbidden, forbidden, allowed),
        (split.allowed[1:], allowed[1:], allowed[:1]),
    ):
        if (found := best_match(tried, others, step, limits)) and (others or found[1].form == "equal"):
            return Encoding(candidate, target, suspected[found[0]], found[1])
    return None


def _finding(context: Context, recomputer: Recomputer, split: Fits, found: Encoding) -> Finding | None:
    data, match, (name, keys, _) = context.data, found.match, found.candidate
    by = prose.named(keys) if keys else "a key that is not in the table"
    statistic = f"the {match.recipe.words} of {recomputer.targets[found.target].words} by {by}"
    severity: Severity = "warning"
    form, extent, rows, examples = match.form, "", None, None
    if form == "equal":
        equal, contradicting = recomputer.confirmed(found)
        if contradicting <= context.threshold("most_contradicting") * equal.rows:
            rows, examples = equal
            extent = f", on {prose.counted(rows, 'held-out row' if data.folds else 'row')}"
        elif found.candidate.varies:
            return None
        else:
            # The groups that have lost a row since do not clear the others.
            form = "rescaled"
        if keys and data.folds and not contradicting and match.decisive_log_p < log_p_limit(context.threshold("proof")):
            severity = "error"
    message = f"`{name}` {_VERBS[form]} {statistic} over {found.fit.title}{extent}"
    if split.allowed:
        groups = f"{match.decisive:,} of {prose.counted(match.groups, 'group')} compared"
        message += f"; {split.allowed[0].title} alone does not give it in {groups}"
    tuned = any(found.fit is fit for fit in split.allowed)
    return context.finding(
        message,
        cost=f"the score on {split.scored.title} is sound, but not those on earlier sets" if tuned else COST,
        help=_FIX if severity == "error" else _question(context, name),
        marks=[context.column_mark(name, note="its values take in held-out labels")],
        columns=[name],
        severity="info" if tuned else severity,
        rows=rows if data.folds else None,
        examples=examples or (),
        fix=RefitColumns(),
    )


def _question(context: Context, name: str) -> str:
    return f"ask {context.whom(name)} which rows' labels `{name}` was computed from; {_FIX}"


def _with_label_mean(context: Context, names: Sequence[str], wanted: Sequence[Target]) -> Iterator[Finding]:
    """Leave-one-out means add up to the very sum of the labels, which shows even when their key was dropped."""
    if context.lacks("partitions"):
        return
    view, data, allowed = sampled(context.data), at_hand(context.data), fits(context.data).allowed
    pairs = [
        (name, target)
        for name in names
        if (x := view.numbers.get(name)) and x.step < FINEST_ROUNDING * x.deviation
        for target in wanted
        if x.deviation < MOST_DEVIATION * (y := target.numbers).deviation
        and abs(x.mean - y.mean) < SAMPLING_Z * y.standard_error * y.deviation
    ]

    def tolerance(name: str, target: Target) -> float:
        return (FLOAT32_ERROR * abs(target.numbers.mean) + view.numbers[name].step) / MEAN_GAIN

    limit = log_p_limit(context.threshold("significance"), TESTS_PER_CANDIDATE * len(pairs))
    if view.is_whole:
        # Beside a centred label, every column of a wide table may have come this far.
        misses = (Column(view.numbers[name].values - target.numbers.values).mean for name, target in pairs)
        pairs = [pair for pair, by in zip(pairs, misses, strict=True) if abs(by) <= tolerance(*pair) + FLOAT64_ERROR]
    differences = data.measure(
        {
            (index, f): fit.only(finite(data, name) - target.value).mean()
            for index, (name, target) in enumerate(pairs)
            for f, fit in enumerate((ALL_ROWS, *allowed))
        }
    )
    means = data.measure({name: finite(data, name).mean() for name, _ in pairs})
    reported = set()
    for index, (name, target) in enumerate(pairs):
        overall, *others = (abs(differences[index, f] or 0) for f in range(len(allowed) + 1))
        near = tolerance(name, target)
        log_p = math.log(max(overall, math.ulp(1)) * math.sqrt(data.rows) / target.numbers.deviation)
        mean = means[name] or 0
        normalised = np.isclose([[mean], [mean * data.rows]], NORMALISED, atol=2 * FLOAT32_ERROR).any()
        if overall <= near < min(others) / LEAST_CONTRAST and log_p < limit and not normalised and name not in reported:
            reported.add(name)
            yield context.finding(
                f"`{name}` has exactly the mean of {target.words} over all {data.rows:,} rows, and not over "
                f"{allowed[0].title}, as a leave-one-out encoding fitted on all rows has",
                cost=COST,
                help=_question(context, name),
                marks=[context.column_mark(name, note="its values take in held-out labels")],
                columns=[name],
                severity="warning",
                fix=RefitColumns(),
            )
