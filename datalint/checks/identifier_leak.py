"""A row number or an id among the features that predicts the label."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import on_sample
from datalint.analysis.columns import Column, is_integral
from datalint.analysis.dependence import Association, association, banded
from datalint.analysis.keys import TWO_WORDS, is_name_like, row_ids
from datalint.analysis.labelled import Labelled, class_counts, labelled, why_not_compared
from datalint.analysis.significance import log_p_limit
from datalint.checks.context import Context, Outcomes
from datalint.checks.repeated_rows import also_without_copies
from datalint.io.table import ORIGIN

NEEDS = ("label",)
BANDS = (4, 16)
"""Few bands find a drift in a small table, and more find a short run of one class."""
MOST_GROUPS = 80
"""More than the letters and digits that can begin an id. With more groups, each has too few rows to test."""
TESTS_PER_ID = 10
"""About how many views and bandings are tried."""
CLASS_SHARE = 1 / 3
"""Of `least_rows`, what a class and the rest must each have."""
MOST_DIGITS = 15
"""These fit a float exactly."""
TEXTS_READ = 100
"""A column of names or addresses shows two words among so many cells."""
NAMED_AS_ID = re.compile(r"(^|[\W_])(?i:id|key|no|nr|num|number|index|idx|row|rownames|serial)$|[a-z](Id|ID|No)$")
"""Ids that were issued with gaps look like any large whole number, so they count only if they are also named so."""


class View(NamedTuple):
    """A part of an id, and how to speak of the rows that are alike in it."""

    expr: nw.Expr
    ordered: bool
    words: str


def _views(column: Column) -> Iterator[View]:
    col = nw.col(column.field)
    if not column.is_text:
        yield View(col, True, "one range of its values")
        # Polars 1 has no remainder of decimals.
        as_text = col.cast(nw.String).str.replace_all(r"\.0*$", "")
        yield View(as_text.str.tail(1) if column.series.dtype.is_decimal() else col % 10, False, "one last digit")
        return
    digits = col.str.replace_all(r"[^0-9]", "").str.head(MOST_DIGITS)
    yield View(col.str.replace_all(r"[0-9]", ""), False, "one pattern of letters")
    yield View(nw.when(digits != "").then(digits).cast(nw.Int64), True, "one range of the numbers in it")
    yield View(col, True, "one range of its values")
    yield View(col.str.head(1), False, "one first character")
    yield View(col.str.tail(1), False, "one last character")
    yield View(col.str.len_chars(), False, "one length")


@also_without_copies
def check(context: Context) -> Outcomes:
    data, sample = context.data, labelled(context.data)
    if (reason := why_not_compared(context.data, context.threshold("least_rows"))) or sample is None:
        yield context.skip(reason or "")
        return
    share = context.threshold("most_slips")
    origins, slips = sample.rows[ORIGIN].n_unique(), max(share * len(sample.rows), 1)
    best = {
        name: max(views, key=lambda one: one[0].strength)
        for name, column in sample.columns(context.suspects).items()
        if _could_be_id(name, column, sample, origins, slips)
        and (views := list(_associations(context, sample, column)))
    }
    limit = log_p_limit(context.threshold("significance"), TESTS_PER_ID * len(best))
    names = [name for name, (found, *_) in best.items() if found.log_p <= limit]
    confirmed = {*row_ids(data, names, max(share * data.rows, 1)), *filter(NAMED_AS_ID.search, names)}
    names = [name for name in names if name in confirmed]
    asked = [(best[name][1], sample.groups.tests[best[name][0].class_index]) for name in names]
    for name, counted in zip(names, class_counts(data, asked), strict=True):
        found, _, words = best[name]
        yield context.finding(
            f"`{name}` is an identifier, yet it predicts the label: {words} covers "
            f"{counted.words(sample.groups.words[found.class_index])}",
            cost="the model learns how the rows were numbered or sorted, which tells nothing about a new row",
            help=f"drop `{name}` with `role: ignore`, and ask {context.whom(name)} whether the rows were "
            "collected or numbered by outcome, since other features may then differ for the same reason",
            marks=[context.column_mark(name, note="a feature")],
            columns=[name],
            rows=counted.rows,
        )


def _could_be_id(name: str, column: Column, sample: Labelled, origins: int, slips: float) -> bool:
    """Hardly a value is blank or repeats within a file, and it is a whole number or text that is not prose."""
    least = len(sample.rows) - slips
    if column.cardinality * origins < least or not is_name_like(column):
        return False
    if (
        column.cardinality < least
        and pl.DataFrame([sample.rows[ORIGIN], column.series]).drop_nulls().n_unique() < least
    ):
        return False
    if column.is_text:
        return not column.series.drop_nulls().head(TEXTS_READ).str.contains(TWO_WORDS).any()
    return is_integral(column.series.dtype) or bool(NAMED_AS_ID.search(name))


def _associations(context: Context, sample: Labelled, column: Column) -> Iterator[tuple[Association, nw.Expr, str]]:
    """Each view that is strong enough, with a test for its most telling group of rows."""
    for view in _views(column):
        values = on_sample(column.series.to_frame(), view.expr)
        for bands in BANDS if view.ordered else (0,):
            groups = banded(values, bands) if bands else Column(values)
            if not 1 < groups.cardinality <= MOST_GROUPS:
                continue
            found = association(sample.groups.counts(groups)[:, :-1], CLASS_SHARE * context.threshold("least_rows"))
            if found.strength >= context.threshold("least_strength"):
                members = values.gather(np.flatnonzero(groups.codes == found.group))
                yield found, (view.expr >= members.min()) & (view.expr <= members.max()), view.words
