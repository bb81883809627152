"""What a column is, where it is not as declared: every candidate window is tried on a few rows, the best on all."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import narwhals as nw
import polars as pl

from datalint.dataset.rows import Tally, count
from datalint.io.sweep import NEVER
from datalint.io.table import ROW, rows_among
from datalint.point_in_time.aggregates import SHORT_HISTORY, Windows
from datalint.point_in_time.examples import tally
from datalint.point_in_time.intervals import Candidate, Interval, candidate_windows
from datalint.point_in_time.tolerance import Tolerance
from datalint.point_in_time.trials import trials

SAMPLED_ROWS = 100
"""Of those that differ, and as many of the others. A window of the wrong length fails on some of so many."""
BUSY_WINDOW = 100
"""Rows with more events than this are sampled less often: they tell no more, and cost more."""
FIRST_ROUND_ROWS = 3
"""The same, for the first round of elimination. Few of the hundreds of candidates fit them all."""
COLUMNS_AT_ONCE = 25
"""Each finalist adds several fields to all rows."""
FINALISTS = 3
"""The candidates of each direction that are tried on all rows: neighbouring lengths can tie on a sample."""
EXPLAINED_SHARE = 0.8
"""Of the differences. A candidate must remove this many; the rest may have a cause of their own."""
LEAST_SCATTERED = 8
"""Rows that must each match some later window and no earlier one, where no single window fits them all."""

_FITS, _DECLARED, _LATER = pl.col("fits"), pl.col("declared"), pl.col("later")
_AGREES = "agrees"
_INFORMATIVE = ~pl.col("both_empty")
"""Where both windows are empty, any imputed value fits both."""


class Difference(NamedTuple):
    """The rows whose stored value is not the declared one; or, where it `looks_ahead`, those that do."""

    tally: Tally
    match: Candidate | None = None
    """What the column is instead. Where it looks ahead with none, each row of a sample did so by its own amount."""
    looks_ahead: bool = False
    """Whether it needs events that were not available at t0."""
    late_events: int = 0
    """How many of those the `match` takes in."""
    at_starts: bool = False
    """Whether it differs only where an entity's history is shorter than the window."""
    is_rough: bool = False
    """Whether the `match` that looks ahead fails on some rows."""
    goes_with: str | None = None
    """Where nothing explains it, the column that differs on its rows too, and on most others. That may be itself."""

    @property
    def is_explained(self) -> bool:
        return bool(self.match or self.looks_ahead)


class Explanation(NamedTuple):
    """What the search found for one column."""

    difference: Difference | None
    """None where the column only follows another honest convention."""
    convention: Interval | None = None
    is_partial: bool = False
    """Whether some of the difference is left unexplained."""


def explain(declared: Windows, columns: Sequence[Tolerance]) -> dict[Tolerance, Explanation]:
    """For each column, the candidate window that gives its stored values, and the rows that differ."""
    data, declared = declared.events.data, _with_agreement(declared.only(c.aggregation for c in columns), columns)
    halves = {column: _sampled_rows(declared.only([column.aggregation]), column) for column in columns}
    sampled = {column: [*differing, *others] for column, (differing, others) in halves.items()}
    first_round = {column: [row for half in both for row in half[:FIRST_ROUND_ROWS]] for column, both in halves.items()}
    chosen = rows_among(sorted({row for rows in sampled.values() for row in rows}))
    sample = declared.of_few(chosen, [column.aggregation for column in columns])
    usual = cache(partial(candidate_windows, clock=data.clock))
    candidates = {c: [*usual(c.aggregation.outline), *_as_of_one_day(declared, c, sampled[c])] for c in columns}
    # Nearly always one candidate fits every row. The first is found by successive elimination, and is the answer.
    survivors = {c: _never_missing(lines, candidates[c]) for c, lines in trials(sample, first_round, candidates)}
    favourites = {
        column: _finalists(lines.filter(_FITS.all().over("candidate")), survivors[column])[:1]
        for column, lines in trials(sample, sampled, {column: some for column, some in survivors.items() if some})
    }
    confirmed = _confirmed(declared, {column: some for column, some in favourites.items() if some})
    unexplained = {c: some for c, some in candidates.items() if c not in confirmed or confirmed[c].is_partial}
    finalists, look_ahead = {}, set()
    for column, lines in trials(sample, sampled, unexplained):
        finalists[column] = _finalists(lines, candidates[column])
        look_ahead |= {column} if _only_later(lines) else set()
    confirmed |= _confirmed(declared, {c: some[:1] for c, some in finalists.items() if c not in confirmed})
    confirmed |= _confirmed(
        declared, {c: some for c, some in finalists.items() if some[1:] and confirmed[c].is_partial}
    )
    confirmed = {column: confirmed[column] for column in columns}
    confirmed |= _confirmed(declared, dict(_with_commonest_fault(confirmed, candidates)))
    for column in columns:
        difference, aggregation = confirmed[column].difference, column.aggregation
        # A wrong flag always equals that of some later window, so for flags this test shows nothing.
        if difference and not difference.match and aggregation.function.counts != "truths" and column in look_ahead:
            # A later window is no leak while all its events are available, so those get their turn too.
            available = [Candidate(one.interval.available, "convention") for one in candidates[column] if one.later]
            [(_, retried)] = trials(sample, sampled, {column: [*candidates[column], *available]})
            if rows := _only_later(retried):
                examples = tally(declared, aggregation, rows_among(rows), aggregation.interval).examples
                confirmed[column] = Explanation(Difference(Tally(difference.tally.rows, examples), looks_ahead=True))
    return confirmed | dict(_on_the_same_rows(declared, confirmed))


def _with_commonest_fault(
    explanations: Mapping[Tolerance, Explanation], candidates: Mapping[Tolerance, Sequence[Candidate]]
) -> Iterator[tuple[Tolerance, list[Candidate]]]:
    """Several windows can fit a maximum or a flag equally well. Then that of the other columns' fault is believed."""
    found = {
        column: explanation.difference.match for column, explanation in explanations.items() if explanation.difference
    }
    for (fault, later), _ in Counter((one.fault, one.later) for one in found.values() if one).most_common(1):
        for column, own in found.items():
            if own and own.later == later and own.fault != fault:
                yield column, [*(one for one in candidates[column] if one.fault == fault), own]


def _on_the_same_rows(
    declared: Windows, explanations: Mapping[Tolerance, Explanation]
) -> Iterator[tuple[Tolerance, Explanation]]:
    """A filter that nobody declared changes many columns, on the rows whose windows hold the events that it drops."""
    left = {c: one for c, (one, *_) in explanations.items() if one and not one.is_explained}
    while len(left) > 1:
        widest = max(left, key=lambda column: left[column].tally.rows)
        asked = {column: count(~column.fits(declared) & ~widest.fits(declared)) for column in left}
        for column, shared in declared.events.data.measure(asked, declared.frame).items():
            if shared >= EXPLAINED_SHARE * left[column].tally.rows or column == widest:
                difference = left.pop(column)._replace(goes_with=widest.aggregation.column)
                yield column, explanations[column]._replace(difference=difference)


def _sampled_rows(declared: Windows, column: Tolerance) -> list[list[int]]:
    """Rows that differ, and rows that do not.

    They must be the same on every engine, so the draw is plain arithmetic: a Lehmer generator on the row's number.
    """
    prime, multiplier = 2**31 - 1, 1_327_217_885
    cost = declared.statistics(column.aggregation)("count").clip(BUSY_WINDOW)
    draw = (nw.col(ROW) % prime * multiplier % prime + 1) * cost * cost * cost
    marked = declared.frame.select(ROW, draw=draw, fits=declared.statistics(column.aggregation)(_AGREES))
    halves = (marked.filter(nw.col("fits") == fits) for fits in (False, True))
    first = [half.top_k(SAMPLED_ROWS, by=["draw", ROW], reverse=True) for half in halves]
    rows = declared.events.data.collect(nw.concat(first)).sort("draw", ROW)
    return [rows[ROW].filter(rows["fits"] == fits).to_list() for fits in (False, True)]


def _as_of_one_day(declared: Windows, column: Tolerance, rows: Sequence[int]) -> Iterator[Candidate]:
    """An age or a decay as of the day of the export. Each row's value and events give that day to within a unit."""
    aggregation, function = column.aggregation, column.aggregation.function
    if not (function.is_age or "decayed_sum" in function.statistics):
        return
    whole = aggregation.interval._replace(start=None, end=None, arrived=None)
    sample = declared.of_few(rows_among(rows), [aggregation]).with_intervals([(aggregation, whole)])
    stored, value = nw.col(aggregation.stored), function.value(sample.statistics(aggregation, whole))
    since = stored - value if function.is_age else nw.when(stored * value > 0).then((value / stored).log(2))
    origin = nw.col(declared.events.anchor.field) + since * function.period
    first, last = declared.events.data.measure({0: origin.min(), 1: origin.max()}, sample.frame).values()
    if first is not None and last - first < 2 * function.period and abs(first) < NEVER:
        yield Candidate(whole.read(ages_from=round((first + last) / 2)), "one origin", later=True)


def _never_missing(lines: pl.DataFrame, candidates: Sequence[Candidate]) -> list[Candidate]:
    missing = set(lines["candidate"].filter(~lines["fits"]).to_list())
    return [one for index, one in enumerate(candidates) if index not in missing]


def _finalists(lines: pl.DataFrame, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The best in each direction, of those that halve the misses. An honest convention need only lessen them."""
    honest = [index for index, one in enumerate(candidates) if one.change == "convention"]
    scores = (
        lines.group_by("candidate", "later")
        .agg(misses=(~_FITS).sum(), left=(~_FITS & _INFORMATIVE).sum(), before=(~_DECLARED & _INFORMATIVE).sum())
        .filter(pl.col("left") < pl.col("before") / pl.when(pl.col("candidate").is_in(honest)).then(1).otherwise(2))
        .sort("misses", "candidate")
    )
    best = scores.filter(pl.int_range(pl.len()).over("later") < FINALISTS)
    return [candidates[index] for index in best["candidate"]]


def _only_later(lines: pl.DataFrame) -> list[int]:
    """The sampled rows that only a later window gives, if they are most of those that differ."""
    rows = lines.filter(~_DECLARED).group_by(ROW).agg(only=(_FITS & _LATER).any() & ~(_FITS & ~_LATER).any())
    found = rows.filter("only")[ROW].to_list()
    return found if len(found) >= max(LEAST_SCATTERED, EXPLAINED_SHARE * len(rows)) else []


def _confirmed(declared: Windows, finalists: Mapping[Tolerance, Sequence[Candidate]]) -> dict[Tolerance, Explanation]:
    """Each difference as these candidates explain it on all rows."""
    explanations, columns = dict[Tolerance, Explanation](), list(finalists)
    for first in range(0, len(columns), COLUMNS_AT_ONCE):
        batch = columns[first : first + COLUMNS_AT_ONCE]
        wanted = [
            (column.aggregation, interval)
            for column in batch
            for one in finalists[column]
            for interval in (one.interval, one.interval.available)
        ]
        final = declared.only(column.aggregation for column in batch).with_intervals(wanted, late=True)
        final = _with_agreement(final, batch)
        explanations |= {c: _difference(final.only([c.aggregation]), c, finalists[c]) for c in batch}
    return explanations


def _with_agreement(windows: Windows, columns: Sequence[Tolerance]) -> Windows:
    """With _AGREES among each window's statistics: to translate that test for the engine costs more than to run it."""
    by_name = {column.aggregation.column: column for column in columns}
    lacking = (window for window, fields in windows.fields.items() if _AGREES not in fields)
    names = {window: f"{_AGREES}{windows.sweeps}_{index}" for index, window in enumerate(lacking)}
    if not names:
        return windows
    tests = (by_name[column].fits(windows, interval).alias(name) for (column, interval), name in names.items())
    frame = windows.events.data.adapter.keep(windows.frame.with_columns(tests))
    fields = {window: {**windows.fields[window], _AGREES: name} for window, name in names.items()}
    return windows._replace(frame=frame, fields={**windows.fields, **fields})


def _difference(windows: Windows, column: Tolerance, finalists: Sequence[Candidate]) -> Explanation:
    data, aggregation = windows.events.data, column.aggregation
    declared, differs = windows.statistics(aggregation), ~windows.statistics(aggregation)(_AGREES)
    asked: dict[object, nw.Expr] = {"full_history": count(differs & ~declared(SHORT_HISTORY))}
    ahead = {}
    for one in finalists:
        fits = windows.statistics(aggregation, one.interval)(_AGREES)
        ahead[one] = differs & fits & ~windows.statistics(aggregation, one.interval.available)(_AGREES)
        # Where both windows are empty, neither explains an imputed value better. A count has none.
        informative = (declared("count") > 0) | (windows.statistics(aggregation, one.interval)("count") > 0)
        informative |= aggregation.function.counts is not None
        asked[one, "misses"] = count(~fits)
        asked[one, "before"], asked[one, "left"] = count(differs & informative), count(~fits & informative)
        asked[one, "ahead"] = count(ahead[one])
        asked[one, "late"] = windows.statistics(aggregation, one.interval.available)("late").sum()
    found = data.measure(asked, windows.frame)
    fitting = [one for one in finalists if found[one, "left"] <= (1 - EXPLAINED_SHARE) * found[one, "before"]]
    # An honest convention need not explain most: the rows that it gives are no differences.
    fitting += (one for one in finalists if one.change == "convention" and found[one, "left"] < found[one, "before"])
    best = min(fitting, key=lambda one: found[one, "misses"], default=None)
    left = best is None or found[best, "misses"] > 0
    if best and best.later and found[best, "ahead"]:
        rows = tally(windows, aggregation, ahead[best], aggregation.interval, best.interval)
        late, is_rough = round(found[best, "late"]), found[best, "left"] > 0
        return Explanation(Difference(rows, best, looks_ahead=True, late_events=late, is_rough=is_rough), None, left)
    convention = None
    if best and best.change == "convention":
        differs, convention, best = ~column.fits(windows, best.interval), best.interval, None
    rows = tally(windows, aggregation, differs, convention or aggregation.interval, best and best.interval)
    difference = Difference(rows, best, at_starts=not found["full_history"])
    return Explanation(difference if rows.rows else None, convention, left)
