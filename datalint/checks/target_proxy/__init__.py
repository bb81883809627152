"""Target leakage: a feature that gives the label away. Each of SHAPES looks at the columns that are still unexplained.

`functions`, `formulas` and `one_class` hold the shapes. `search` is what they are given, `regions` lists the parts of
a column that `one_class` tries, `easy_task` excuses what honest features explain, and `fitting` and
`smoothness` have the numerical methods.
"""

import numpy as np

from datalint.analysis import lookups
from datalint.analysis.labelled import Labelled, labelled, why_not_compared
from datalint.checks.context import Context, Outcomes
from datalint.checks.repeated_rows import repeated_fields
from datalint.checks.target_proxy import easy_task, formulas, functions, one_class
from datalint.checks.target_proxy.search import Search, Sign

NEEDS = ("label",)
SHAPES = (
    functions.functions,
    functions.nulls,
    functions.codes,
    formulas.arithmetic,
    formulas.comparisons,
    one_class.pure_regions,
    one_class.label_ranges,
)


def check(context: Context) -> Outcomes:
    sample, columns = labelled(context.data), {}
    if sample:
        if nested := [name for name in context.suspects if name not in sample.comparable and name != sample.label_name]:
            yield context.skip("lists, structs and bytes are not compared with the label", nested)
        columns = sample.columns(context.suspects)
        for finding in functions.copies(Search(context, sample, dict(columns))):
            yield finding
            del columns[finding.columns[0]]
    if (reason := why_not_compared(context.data, context.threshold("least_rows"))) or sample is None:
        yield context.skip(reason or "")
        return
    # What the spec makes from the label is for the rules on windows and statistics to judge.
    from_label = set(context.spec.made_from({context.spec.label}, list(columns)))
    names = [name for name in columns if name not in from_label]
    independent = _independent(context, sample)
    signs = []
    for shape in SHAPES:
        for found in shape(Search(context, independent, independent.columns(names))):
            signs.append(found if isinstance(found, Sign) else Sign(found, {}))
            names = [name for name in names if signs[-1].is_easy or name not in signs[-1].finding.columns]
    # Columns that show a shape of their own do not vouch for each other.
    signs = [sign for sign in signs if not sign.is_easy or {*sign.finding.columns} <= {*names}]
    names = [name for name in names if not any(name in sign.finding.columns for sign in signs)]
    unsuspected = Search(context, independent, independent.columns(names))
    for finding in (*easy_task.judged(unsuspected, signs), *functions.correlations(unsuspected)):
        # A warning asks when the columns are written, which `known_in_advance` has answered.
        if not all(map(context.spec.is_known_in_advance, finding.columns)):
            yield finding


def _independent(context: Context, sample: Labelled) -> Labelled:
    """The sample without copies, and with one row of each entity that the label belongs to: more add no evidence."""
    if fields := repeated_fields(context.data):
        sample = sample.only(np.flatnonzero(sample.rows.select(fields).hash_rows().is_first_distinct()))
    most = context.threshold("most_variance_within_entities")
    entities = [
        entity
        for entity in lookups.declared_entities(context.data, sample)
        if lookups.unexplained(lookups.lookup(entity, sample.label, classes=not sample.is_numeric), sample) <= most
    ] or [
        sample.column(key.name)
        for key in lookups.undeclared_keys(context.data)
        if key.attributes and key.unexplained <= most
    ]
    return sample.only(np.concatenate([entities[0].first, np.flatnonzero(~entities[0].known)])) if entities else sample
