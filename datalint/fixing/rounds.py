"""Fix what a run has found and check the result, until nothing is left to fix: one fix can uncover another finding."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from datalint import fixes, prose
from datalint.analysis.arrays import Flags, Ints
from datalint.analysis.folds import planned
from datalint.dataset.times import T0
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding, Report
from datalint.fixing.contamination import fitted_on_other_rows, made_from_faulty, stale_steps
from datalint.fixing.layout import Layout, arranged
from datalint.fixing.rebuilding import Rebuilt, rebuild
from datalint.fixing.respecifying import NAME, Changed, respecified
from datalint.fixing.resplitting import Folds, Resplitter, fix_order, in_any, is_complete, sizes
from datalint.fixing.result import Change, Part, Rechecked, Repair
from datalint.io.table import ORIGIN, ROW
from datalint.spec.loading import load_mapping, without_lines
from datalint.spec.models import Step

MOST_ROUNDS = 12
"""A round takes rows or features away, or draws the split again. Few datasets need more than three."""
_NONE_REBUILT = Rebuilt(np.zeros(0, np.intp), {}, {}, set())


def repair(run: Run, *, warnings: bool, progress: Callable[[str], None] = lambda step: None) -> Repair:
    """From a finished run. Waived findings are left as they are, and so are warnings unless `warnings` is set."""
    if run.dataset is None:
        raise CannotCheck(f"{run.spec.file} names no data, and there is nothing to fix without rows")
    request = run.resolver.request._replace(data_root=None, table=None, cv=None, features=None, engine=None)
    report = run.report()
    if binding := [finding.message for finding in report.findings if finding.is_binding]:
        raise CannotCheck(*binding)
    current = _Round(run, report, None, warnings=warnings)
    for number in range(1, MOST_ROUNDS + 1):
        done, tables = current.result()
        if not done.changes:
            break
        progress(f"checking the fixed dataset, round {number}")
        frames = {name: part.frame for name, part in tables.items()}
        with without_lines():
            again = Run(load_mapping(done.spec, NAME), request._replace(data=frames))
            again.with_recomputed(done.verified).run()
        rows = np.concatenate([part.rows for part in tables.values()])
        current = _Round(again, again.report(), (done, rows), warnings=warnings)
        if not current.changes:
            break
    rechecked = Rechecked(current.run, current.rows, current.given_rows)
    return done._replace(
        report=current.report, rechecked=rechecked, obstacles=tuple(current.obstacles), given_rows=run.dataset.rows
    )


class _Round:
    """The fixes for one run's findings. `earlier` is the repair that it checked, and the given ROW of each row."""

    def __init__(self, run: Run, report: Report, earlier: tuple[Repair, Ints] | None, *, warnings: bool) -> None:
        assert run.dataset
        self.run, self.report, self.data = run, report, run.dataset
        self.rows = self.data.collect(self.data.frame)
        self.rows = self.rows if self.rows[ROW].is_sorted() else self.rows.sort(ROW)
        self.earlier = earlier[0] if earlier else Repair({}, None, {}, (), was_planned=not self.data.folds)
        self.given_rows: Ints = earlier[1] if earlier else self.rows[ROW].to_numpy()
        self.changes: list[Change] = []
        self.obstacles: list[Change] = []

        self.resplitter = Resplitter(run.spec, self.data, self.rows)
        self.given = self.folds = before = self.resplitter.given()
        self.removed: Flags = np.zeros(self.rows.height, bool)
        self.by_time, self.rebuilt, self.features = False, _NONE_REBUILT, list(self.data.features)

        asked = (one for one in report.warnings if warnings or self._is_due_to_a_fix(one))
        findings = [one for one in (*report.errors, *asked) if one.fix]
        of_columns = [one for one in sorted(findings, key=fix_order) if not self._fix_rows(one)]
        if is_plan := bool(run.spec.model.split and not self.data.folds):
            self._draw_plan()
        # A column built as of each prediction tells copies apart, so new sets are first checked without it.
        if (is_plan or (np.vstack(self.folds) & ~np.vstack(before)).any()) and not self.earlier.outdated:
            of_columns = [one for one in of_columns if not isinstance(one.fix, fixes.RecomputeColumns)]
        self._fix_columns(of_columns)
        self.misfitted, self.stale = self._misfitted(before)

    def _draw_plan(self) -> None:
        drawn = planned(self.run.spec, self.data, self.rows, among=~self.removed)
        self.given = self.folds = [[drawn.train, drawn.held_out]]
        if not is_complete(self.folds):
            raise CannotCheck("the planned split cannot be drawn from these rows: a set would be empty")
        train, test = sizes(self.folds)[0]
        words = f"drawn as planned: train has {train:,} rows, and test {test:,}"
        self.changes.append(Change("split", words + self._left_out(~self.removed, self.folds)))

    def _is_due_to_a_fix(self, finding: Finding) -> bool:
        """Whether an earlier round rebuilt its column over rows that have since left."""
        return isinstance(finding.fix, fixes.RecomputeColumns) and not self.earlier.outdated.isdisjoint(finding.columns)

    def _misfitted(self, before: Folds) -> tuple[list[str], list[Step]]:
        """The columns and steps whose `fitted_on` is untrue now. The new spec says so, for the next round to judge."""
        names = list(dict.fromkeys(fitted_on_other_rows(self.run.timeline, self.features, before, self.folds).values()))
        steps = [] if self.earlier.was_planned else stale_steps(self.run.spec.model.preprocessing, before, self.folds)
        if both := [*(f"`{name}`" for name in names), *dict.fromkeys(f"the step `{one.step}`" for one in steps)]:
            words = "fitted on rows that are no longer training rows, so now declared `fitted_on: all`"
            were = prose.agreeing(both, "was", "were")
            self.changes.append(Change("split", f"{prose.listed(both, len(both))} {were} {words}"))
        return names, steps

    def _fix_rows(self, finding: Finding) -> bool:
        """Whether the finding is about rows."""
        # What was found of a plan, or of sets that have been drawn again, is judged afresh on the new ones.
        is_about_sets = not isinstance(finding.fix, fixes.DropColumns | fixes.DropRows | fixes.RemoveInterpolated)
        if is_about_sets and (self.by_time or not self.data.folds):
            return True
        if (fix := self.resplitter.fix_for(finding)) is None:
            return False
        if isinstance(fix, str):
            self.obstacles.append(Change(finding.rule, fix))
        elif not is_complete(folds := fix.apply(self.folds)):
            self.obstacles.append(Change(finding.rule, f"a set would be left empty ({fix.words})"))
        elif effect := self._effect(folds):
            self.changes.append(Change(finding.rule, f"{fix.words}: {effect}"))
            self.folds, self.by_time = folds, self.by_time or isinstance(finding.fix, fixes.SplitByTime)
            self.removed = self.removed if fix.removed is None else self.removed | fix.removed
        return True

    def _effect(self, folds: Folds) -> str:
        """Such as `290 rows left train`; empty where nothing changed."""
        names = [one.name for one in self.data.folds[0]] if self.data.folds else ["the table"]
        if len(folds) > 1:
            changed = (np.vstack(self.folds) != np.vstack(folds)).any(axis=0)
            return f"{prose.counted(int(changed.sum()), 'row')} changed or left a fold" * bool(changed.any())
        sets = list(zip(names, self.folds[0], folds[0], strict=True))
        if any((after & ~before).any() for _, before, after in sets):
            now = [f"{name} {size:,}" for name, size in zip(names, sizes(folds)[0], strict=True)]
            left = self._left_out(in_any(self.folds), folds)
            return f"the sets were drawn again, and their rows number {prose.listed(now)}{left}"
        lost = {name: int((before & ~after).sum()) for name, before, after in sets}
        return prose.listed([f"{prose.counted(rows, 'row')} left {name}" for name, rows in lost.items() if rows])

    def _left_out(self, before: Flags, folds: Folds) -> str:
        """What to add of the rows that a new draw has put in no set."""
        left = before & ~in_any(folds)
        untimed = self.rows[T0].is_null().to_numpy() if self.resplitter.is_timed else np.zeros_like(left)
        reasons = {"to keep the sets apart": left & ~untimed, "for want of a prediction point": left & untimed}
        return "".join(
            f"; {prose.counted(int(rows.sum()), 'row')} left {why}" for why, rows in reasons.items() if rows.any()
        )

    def _fix_columns(self, findings: Sequence[Finding]) -> None:
        """A column that is still at fault once it has been rebuilt is dropped."""
        data, timeline = self.data, self.run.timeline
        lasting = {name for one in findings if not isinstance(one.fix, fixes.RecomputeColumns) for name in one.columns}
        lasting |= self.earlier.rewritten - self.earlier.outdated
        if wanted := [name for one in findings for name in one.columns if name not in lasting]:
            self.rebuilt = rebuild(timeline, data, dict.fromkeys(wanted))
        values, reported = self.rebuilt.values, set[str]()
        lineage = timeline.spec.lineage
        for finding in findings:
            named = [name for name in finding.columns if name not in reported]
            built = [name for name in named if name in values and name not in lasting]
            dropped = [name for name in named if name in self.features and name not in built]
            related = (n for n in values if any(n in lineage(one) or one in lineage(n) for one in built))
            built += [name for name in related if name in data.table and name not in (*reported, *named, *lasting)]
            self.features += [name for name in built if name not in data.table]
            reported.update(built, dropped)
            if built:
                how = "rebuilt" if any(name in data.table for name in built) else "built"
                ends = ", over a window that ends in time" * any(name in self.rebuilt.windows for name in built)
                self.changes.append(Change(finding.rule, f"{_all(built)} {how} as of each prediction{ends}"))
            waived = {name for one in self.report.waived if one.rule == finding.rule for name in one.columns}
            tainted = made_from_faulty(timeline, self.features, dropped, built, values)
            tainted = [name for name in tainted if name not in waived]
            leaving = [*dropped, *tainted]
            reported.update(tainted)
            if leaving and len(leaving) == len(self.features):
                self.obstacles.append(Change(finding.rule, f"no feature would be left without {_all(leaving)}"))
                self.rebuilt = _NONE_REBUILT  # or a rebuilt input would clear what was made from the old one
            elif leaving:
                self.features = [name for name in self.features if name not in leaving]
                for names, why in ((dropped, ""), (tainted, ", as made from what was at fault")):
                    self.changes += [Change(finding.rule, f"{_all(names)} dropped{why}")] if names else []

    def result(self) -> tuple[Repair, dict[str, Part]]:
        """And its tables as `check` takes them."""
        layout = arranged(self.run.spec, self.data, self.rows, self.given, self.folds, self.removed)
        rewritten = {name: one for name, one in self.rebuilt.values.items() if self._is_kept(name)}
        rewritten |= [layout.column] if layout.column else []
        columns = {name: self.rows[field] for name, field in self.data.table.fields.items() if self._is_kept(name)}
        columns |= rewritten
        table = pl.DataFrame([one.alias(name) for name, one in columns.items()])

        def part(chosen: Flags) -> Part:
            at = np.flatnonzero(chosen)
            at = at[np.argsort(self.given_rows[at], kind="stable")]
            absent = frozenset.intersection(*(self.data.table.absent[i] for i in self.rows[ORIGIN].gather(at).unique()))
            return Part(
                pl.DataFrame([c for c in table[at] if c.name not in absent - rewritten.keys()]), self.given_rows[at]
            )

        parts = {name: part(chosen) for name, chosen in layout.tables.items()}
        spec, made = self.run.spec, self.earlier.rewritten.union(rewritten)
        of_rows = {name for name in made if (one := spec.declaration(name).column.aggregate) and one.source is None}
        outdated = [] if _every_row(layout).all() else spec.made_from(of_rows, sorted(made))
        changed = Changed(self.rebuilt.windows, self.misfitted, self.stale, self.by_time)
        done = Repair(
            parts=parts,
            history=None if layout.history is None else part(layout.history),
            spec=respecified(self.run, layout, columns, self.features, changed),
            features=tuple(self.features),
            changes=(*self.earlier.changes, *self.changes),
            rewritten=made,
            outdated=frozenset(outdated),
            verified=self.earlier.verified.union(self.rebuilt.verified).intersection(columns),
            obstacles=tuple(self.obstacles),
            was_planned=self.earlier.was_planned,
        )
        return done, parts if layout.is_by_file or not layout.split else {"data": part(_every_row(layout))}

    def _is_kept(self, name: str) -> bool:
        """A dropped feature stays in the table, as no feature, only where the spec needs it to check something else."""
        spec = self.run.spec
        if name in self.features or (name not in self.data.features and name in self.data.table):
            return True
        is_read = any(name in (*one.by, *(one.reads if one.source is None else ())) for one, _ in spec.aggregates)
        return name in self.data.table and (is_read or spec.describes_problem(name))


def _every_row(layout: Layout) -> Flags:
    return np.asarray(np.any([*layout.tables.values(), *([] if layout.history is None else [layout.history])], axis=0))


def _all(names: Sequence[str]) -> str:
    return prose.named(names, most=len(names))
