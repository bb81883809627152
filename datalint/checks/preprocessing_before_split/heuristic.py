"""Imputed values, scales and SMOTE rows that show that a step was fitted before the split."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from datalint import prose
from datalint.analysis.sampling import sampled
from datalint.checks.boundaries import planned_split
from datalint.checks.context import Context, Outcomes
from datalint.checks.preprocessing_before_split import Trace
from datalint.checks.preprocessing_before_split.declared import COST, without_interpolated
from datalint.checks.preprocessing_before_split.imputation import imputations, suspected_imputations
from datalint.checks.preprocessing_before_split.moments import nearly_exact
from datalint.checks.preprocessing_before_split.scaling import scales
from datalint.checks.preprocessing_before_split.smote import SUBJECT, Interpolated, interpolated, interpolated_columns
from datalint.checks.repeated_rows import also_without_copies
from datalint.dataset.rows import MOST_EXAMPLES
from datalint.findings import Finding
from datalint.fixes import RefitColumns

NEEDS = ("rows",)


@also_without_copies
def check(context: Context) -> Outcomes:
    data, reason = context.data, context.lacks("partitions")
    will_split = bool(data.folds or planned_split(context))
    if reason:
        left = ["scales", "imputation that does not go by class", *([] if will_split else ["interpolated rows"])]
        yield context.skip(f"{reason}, so {prose.listed(left)} cannot be judged")
    with np.errstate(all="ignore"):
        names = [name for name in context.suspects if name in sampled(data).numbers and name != data.label]
        traces = {} if reason else {one.name: one for one in scales(context, names)}
        # Imputation by class gives the label away, which matters more than the scale that it is on.
        imputed = suspected_imputations(data, names)
        traces |= {one.name: one for one in imputations(context, imputed) if one.by_class or one.name not in traces}
        if not reason:
            inexact = {name: found for name, found in imputed.items() if name not in traces}
            traces |= {one.name: one for one in nearly_exact(context, inexact)}
        synthetic = interpolated(context) if will_split and not _is_declared(context) else None
    by_step = defaultdict(list)
    for name in filter(traces.__contains__, names):
        by_step[traces[name].step].append(traces[name])
    yield from (_of_columns(context, columns) for columns in by_step.values())
    if synthetic and synthetic.rows:
        yield _of_rows(context, synthetic)


def _is_declared(context: Context) -> bool:
    """Then the declaration has drawn its own finding."""
    return any(step.step == "resample" and step.fitted_on == "all" for step in context.spec.model.preprocessing)


def _of_columns(context: Context, columns: Sequence[Trace]) -> Finding:
    first, names = columns[0], [one.name for one in columns]
    owner = context.whom(first.name)
    example = f"in `{first.name}`, " if len(names) > 1 else ""
    return context.finding(
        f"{prose.named(names)} {prose.agreeing(names, 'looks', 'look')} {first.step}: {example}{first.numbers}",
        cost=(
            "the imputed value tells each such row's label, which is unknown in production" if first.by_class else COST
        ),
        help=f"ask {owner} how {prose.agreeing(names, 'it was', 'they were')} prepared; "
        + (
            "impute missing values without the label"
            if first.by_class
            else "split first, and fit on the training rows alone"
        ),
        marks=[context.column_mark(first.name, note=first.step)],
        columns=names,
        severity="warning",
        rows=first.rows if len(names) == 1 else None,
        examples=first.examples,
        fix=RefitColumns(),
    )


def _of_rows(context: Context, found: Interpolated) -> Finding:
    split = "the split separates the three" if context.data.folds else "the planned split can separate them"
    return context.finding(
        f"{len(found.rows):,} of {found.probed:,} rows tried lie exactly between two others "
        f"in {found.columns} columns, as SMOTE makes them, and {split}",
        cost="held-out rows were made from training rows, or went into them, so the model has all but seen them",
        help=f"ask {context.whom()} whether rows were synthesised; split first, and oversample only the training rows",
        marks=[context.mark("split", note="drawn after the oversampling")],
        columns=interpolated_columns(context.data, context.suspects),
        severity="warning",
        examples=context.data.examples(found.rows[:MOST_EXAMPLES]),
        subject=SUBJECT,
        fix=without_interpolated(context),
    )
