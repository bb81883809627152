"""Features that give the label away together: by arithmetic for a number, and by a comparison for a class."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Floats, Ints, on_sample
from datalint.analysis.columns import DAY, Column
from datalint.analysis.labelled import labelled_rows
from datalint.analysis.significance import log_binomial_tail
from datalint.checks.target_proxy import fitting
from datalint.checks.target_proxy.functions import as_function
from datalint.checks.target_proxy.search import Search, Sign
from datalint.checks.target_proxy.smoothness import roughness
from datalint.dataset.rows import count
from datalint.findings import Finding

COMBINATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "-": lambda a, b: a - b,
    "+": lambda a, b: a + b,
    "/": lambda a, b: a / (nw.when(b != 0).then(b) if isinstance(b, nw.Expr) else b),
    "*": lambda a, b: a * b,
}
"""Each works on arrays and on expressions."""
SEARCH_ROWS = 500
"""An exact relation holds on any rows, so few are needed to rank the pairs."""
TOLERANCE = 5
"""On all rows a formula holds where it is off by at most this many times the largest typical error allowed."""
MANY_TERMS_UNEXPLAINED = 1e-5
"""Enough honest features fit nearly anything closely, so more than two terms must fit to within rounding."""
JOINT_GAIN = 20
"""The terms must leave this many times less unexplained than the best one alone, or the others are idle."""
EXACT_FIT = 1e-20
"""What rounding to 64 bits leaves unexplained. Below it, one fit is no better than another."""
MOST_CLASSES_TRIED = 3
"""Bands of one formula share its pair, so the commonest classes find it."""
COMPARISONS = MOST_CLASSES_TRIED * 2 * fitting.MOST_PAIRS * len(COMBINATIONS)
"""The most that reach the confirming rows, from raw values and from logarithms, however wide the table."""
LEAST_PAIR_ROWS = 20
"""The rows on which both columns must be known for a comparison to be ranked."""
NEARLY_SETTLED, MODEST_GAIN = 0.2, 3
"""The roughness of a class that one measurement gets right on some 19 rows of 20. Where each of two does, a formula
that is under so many times as smooth as the better one is what any model would find."""
MOST_CHANGES = 0.1
"""Where the class changes on more than this share of a sorted subsample, the whole sample is not sorted."""


def _number(column: Column) -> nw.Expr:
    """The same values as `column.values`."""
    col = nw.col(column.field)
    return col.dt.timestamp("us").cast(nw.Float64) / DAY if column.series.dtype.is_temporal() else col.cast(nw.Float64)


def _numeric(search: Search) -> dict[str, Floats]:
    return {
        name: column.values
        for name, column in search.columns.items()
        if not (column.is_text or isinstance(column.series.dtype, pl.Duration | pl.Time))
    }


def arithmetic(search: Search) -> Iterator[Finding]:
    """The label is a weighted sum of features, or a product of their powers."""
    context, label, numbers = search.context, search.sample.label, _numeric(search)
    if len(numbers) <= 1 or not label.series.dtype.is_numeric():
        return
    names, most, reported = list(numbers), context.threshold("most_unexplained"), set[str]()
    head = np.array([values[:SEARCH_ROWS] for values in numbers.values()]).T
    for logs in (False,) if label.is_binary else (False, True):
        x, y = fitting.scaled(head, logs=logs), fitting.scaled(label.values, logs=logs)
        least_rows, goal = context.threshold("least_rows"), y[: len(x)]
        for indices in (*fitting.best_pairs(x, goal, least_rows), fitting.many_terms(x, goal, MANY_TERMS_UNEXPLAINED)):
            terms = [names[index] for index in indices]
            if len(terms) <= 1 or reported.intersection(terms):
                continue
            inputs = [fitting.scaled(numbers[name], logs=logs) for name in terms]
            found = fitting.fit(inputs, y)
            if found.unexplained > most or found.rows < least_rows:
                continue
            if min(fitting.fit([one], y).unexplained for one in inputs) < JOINT_GAIN * max(
                found.unexplained, EXACT_FIT
            ):
                continue
            if finding := _formula(search, terms, found, logs=logs):
                reported.update(terms)
                yield finding


def _formula(search: Search, terms: Sequence[str], found: fitting.Fit, *, logs: bool) -> Finding | None:
    data, label = search.context.data, search.sample.label

    def scaled(column: Column) -> nw.Expr:
        value = _number(column)
        return nw.when(value != 0).then(value.abs()).log() if logs else value

    parts = (scaled(search.columns[name]) * weight for name, weight in zip(terms, found.weights, strict=True))
    guess = sum(parts, nw.lit(found.intercept))
    if search.is_lag(guess):
        return None
    error = (scaled(label) - guess).abs()
    allowed = TOLERANCE * found.spread * search.context.threshold("most_unexplained") ** 0.5
    agree, rows = data.measure({0: count(error <= allowed), 1: error.count()}, labelled_rows(data)).values()
    if not agree or agree < search.context.threshold("least_formula_share") * rows:
        return None
    # Sparse columns can add up to a sparse label by chance. Any could have been chosen, and each weight fits a row.
    labels = on_sample(search.sample.rows, scaled(label)).drop_nulls().sort().to_numpy()
    alike = labels.searchsorted(labels + allowed, "right") - labels.searchsorted(labels - allowed)
    chance, free = np.exp(np.log(alike / len(labels)).mean()), len(terms) + 1
    tried = 2 * math.comb(len(search.columns), len(terms))
    if log_binomial_tail(agree - free, rows - free, chance) > search.log_p_limit(tried):
        return None
    return search.finding(
        terms,
        f"{prose.named(terms)} give the label away together: {search.label} = {_written(terms, found.weights, logs)}, "
        f"up to a constant, on {agree:,} of {rows:,} rows",
        data.counted(agree, labelled_rows(data).filter(error <= allowed)),
    )


def _written(terms: Sequence[str], weights: Sequence[float], logs: bool) -> str:
    text = ""
    for name, weight in sorted(zip(terms, weights, strict=True), key=lambda term: term[1] < 0):
        size = f"{abs(weight):.2g}" if logs else f"{abs(weight):.3g}"
        term = f"`{name}`" if size == "1" else f"`{name}`^{size}" if logs else f"{size} * `{name}`"
        sign = ("/" if logs else "-") if weight < 0 else "*" if logs else "+"
        text += f" {sign} {term}" if text else term if weight >= 0 else f"1 / {term}" if logs else f"-{term}"
    return text


def comparisons(search: Search) -> Iterator[Sign]:
    """The class is a threshold or a band on the difference, sum, ratio or product of two features.

    Among many pairs some fit a few rows by chance, so half of each class at most picks them, and the rest confirm.
    """
    sample, numbers = search.sample, _numeric(search)
    if sample.is_numeric or sample.classes is None or len(numbers) <= 1:
        return
    names, reported = list(numbers), set[str]()
    for class_index in range(1 if sample.label.is_binary else min(len(sample.classes.tests), MOST_CLASSES_TRIED)):
        member = sample.classes.of_row == class_index
        rows = np.concatenate([np.flatnonzero(part)[:SEARCH_ROWS:2] for part in (member, ~member)])
        head, goal = np.array([values[rows] for values in numbers.values()]).T, member[rows] * 1.0
        pairs = (fitting.best_pairs(fitting.scaled(head, logs=logs), goal, LEAST_PAIR_ROWS) for logs in (False, True))
        for pair in dict.fromkeys(pair for found in pairs for pair in found):
            terms = [names[index] for index in pair]
            if not reported.intersection(terms) and (sign := _comparison(search, terms, rows)):
                reported.update(terms)
                yield sign


def _comparison(search: Search, terms: Sequence[str], rows: Ints) -> Sign | None:
    sample, (first, second) = search.sample, (search.columns[name] for name in terms)
    for sign, combine in COMBINATIONS.items():
        with np.errstate(all="ignore"):
            few = combine(first.values[rows], second.values[rows])
        in_order = sample.label.codes[rows][np.argsort(few)[: np.count_nonzero(~np.isnan(few))]]
        if np.count_nonzero(np.diff(in_order)) > sample.label.cardinality + MOST_CHANGES * len(rows):
            continue
        expr, words = combine(_number(first), _number(second)), f"`{terms[0]}` {sign} `{terms[1]}`"
        rest = sample.only(np.setdiff1d(np.arange(len(sample.rows)), rows), terms)
        values = Column(on_sample(rest.rows, expr))
        if found := as_function(search._replace(sample=rest), values, expr, words, of_label=False, tried=COMPARISONS):
            better, worse = sorted(roughness(sample.label, one).ratio for one in (first, second))
            together = found.sign(search, terms, f"{prose.named(terms)} give the label away together")
            return together._replace(is_easy=worse <= NEARLY_SETTLED and better < MODEST_GAIN * found.roughness)
    return None
