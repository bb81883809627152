"""Look-ahead bias that the rows show, whatever the spec says.

A declared aggregate is recomputed. Any other column is compared with its entity's later rows, on a sample: `originals`
sets lags aside, `correlogram` and `periods` find candidates, `fitting` models them, and `judgement` confirms them.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np

from datalint import prose
from datalint.analysis.sampling import CLOSES, OPENS, keyed_rows
from datalint.analysis.significance import log_p_limit
from datalint.checks.context import Context, Outcomes
from datalint.checks.future_window.declared import COST
from datalint.checks.future_window.fitting import Pair
from datalint.checks.future_window.histories import PERIODS, Histories, as_histories, layouts, readings
from datalint.checks.future_window.judgement import Limits, Match
from datalint.checks.future_window.search import Originals, Search
from datalint.checks.future_window.series import groupings
from datalint.checks.future_window.windows import Window
from datalint.checks.recomputed import Recomputed, by_fault, difference_finding, match_words, recomputed, skips
from datalint.checks.verification import proofs
from datalint.dataset.rows import MOST_EXAMPLES, count
from datalint.dataset.times import T0
from datalint.findings import Finding
from datalint.point_in_time.explanation import Difference
from datalint.point_in_time.functions import FUNCTIONS

MODELS = 20
"""The most that are confirmed for one pair of columns, for the Bonferroni correction."""
_LATER = "later"


def check(context: Context) -> Outcomes:
    windows, explained = recomputed(context), set[str]()
    for group in by_fault(context, windows):
        difference = group[0].verdict.difference
        if difference and difference.looks_ahead:
            explained.update(name for window in group for name in window.features)
            yield _future_aggregate(context, group, difference)
    yield from skips(context, windows)
    verified = {window.cause.origin for window in windows if window.is_proven}
    yield from _later_rows(context, explained | verified | proofs(context).keys(), explained)


def _future_aggregate(context: Context, group: Sequence[Recomputed], difference: Difference) -> Finding:
    window, names = group[0], [one.cause.origin for one in group]
    name, rows, late = window.cause.origin, difference.tally.rows, difference.late_events
    seen = f"on {rows:,} of {prose.counted(window.verdict.compared, 'row')} " + (f"`{name}` " if group[1:] else "it ")
    if difference.match and not late:
        # Events whose value is null are not counted.
        seen += "needs events that were not available yet"
    elif difference.match is None:
        seen += "differs from its declaration, and most of a sample of those need events that were not available yet"
    else:
        when = "loaded later" if window.cause.on_trust else "not available yet"
        aggregate = context.spec.declaration(name).column.aggregate
        assert aggregate and aggregate.function
        if (source := context.spec.sources.get(aggregate.source or "")) and source.source.valid_to in aggregate.reads:
            when = "not over yet"
        # Every event changes a total, but only some change a maximum.
        takes_all = not (window.cause.window and window.cause.window.rows)
        verb = "needs" if FUNCTIONS[aggregate.function].accumulates and takes_all else "sees"
        seen += f"{verb} {prose.counted(late, 'event')} that {prose.agreeing(late, 'was', 'were')} {when}"
    matched = match_words(difference, window.cause.anchor)
    return difference_finding(
        context,
        group,
        f"{prose.named(names)} {prose.agreeing(names, 'matches', 'each match')} {matched}: {seen}",
        cost=COST,
        help=f"rebuild {prose.named(names)} as {prose.agreeing(names, 'it is', 'they are')} declared, "
        "from the events that were available at each row's prediction",
        note="the stored values do not keep to this",
    )


def _later_rows(context: Context, judged: Collection[str], looking_ahead: Collection[str]) -> Outcomes:
    """Columns that recomputation has `judged` are no suspects, but others may be made from their later rows."""
    suspects = {name for name in context.suspects if name not in judged and not _is_planned(context, name)}
    if not suspects:
        return
    if reason := context.lacks("time"):
        yield context.skip(f"columns were not compared with later rows: {reason}")
        return
    data, unclear, findings = context.data, dict[str, None](), list[tuple[Finding, str | None]]()
    tried, is_swamped = groupings(data), False
    if mixed := suspects.intersection(*(one.left_out for one in tried)) if tried else None:
        reason = f"columns were not compared with later rows, which share times: {context.spec.undeclared('entities')}"
        yield context.skip(reason, [name for name in context.suspects if name in mixed and mixed < suspects])
    for keys, rows, left_out in tried:
        if suspects <= left_out or rows.is_empty() or not len((sample := as_histories(data, rows, keys)).waits):
            continue
        if keys and not (rows[OPENS] & rows[CLOSES]).any():
            yield context.skip(f"the histories of {prose.named(keys)} are too long for statistics of a whole one")
        with np.errstate(all="ignore"):
            samples = [
                one for reading in readings(sample) for one in layouts(reading, by_row=bool(keys) or not left_out)
            ]
            searches = _searches(context, samples, len(tried), looking_ahead)
            for search in searches:
                findings += _findings(context, keys, search, suspects - left_out, unclear)
                suspects -= {finding.columns[0] for finding, _ in findings}
        is_swamped |= all(search.correlogram.is_swamped for search in searches)
    if is_swamped and suspects:
        yield context.skip("there are too few rows to find windows over later rows among so many columns")
    # A filter may show in one layout, and its inverse in another.
    smoothed = {finding.columns[0] for finding, undoes in findings if not undoes}
    kept = [finding for finding, undoes in findings if undoes not in smoothed]
    yield from sorted(kept, key=lambda finding: context.suspects.index(finding.columns[0]))
    if doubtful := [name for name in unclear if name in suspects]:
        yield context.skip(
            "a column may be made from another's later rows, or the other from its earlier ones, and no missing "
            "value at the edge of a history tells which; declare how the lag is made",
            doubtful,
        )


def _searches(context: Context, samples: Sequence[Histories], tried: int, proven: Collection[str]) -> list[Search]:
    """One for each layout. They share one Bonferroni correction, and what they learn of originals."""
    tests = MODELS * tried * sum(len(sample.inputs) ** 2 for sample in samples)
    limits = Limits._make(
        [*map(context.threshold, Limits._fields[:-1]), log_p_limit(context.threshold("chance"), tests)]
    )
    known, originals = {*context.data.features, context.data.clock.anchor}, Originals()

    def among(sample: Histories, names: Collection[str]) -> set[int]:
        return {at for at, one in enumerate(sample.inputs) if one.name in names}

    return [Search(sample, among(sample, known), among(sample, proven), limits, originals) for sample in samples]


def _findings(
    context: Context, keys: tuple[str, ...], search: Search, suspects: set[str], unclear: dict[str, None]
) -> Iterator[tuple[Finding, str | None]]:
    """Each with the source that it may be the original of. Takes them out of `suspects`, and adds to `unclear`."""
    names = [one.name for one in search.sample.inputs]
    for match, verdict in search.verdicts({at for at, name in enumerate(names) if name in suspects}):
        name, source = names[match.pair.column], names[match.pair.source]
        if match.model.reads_source and _is_accounted_for(context, name, match.pair):
            continue
        unclear[name] = None
        if verdict == "future":
            suspects.discard(name)
            yield _fixed(context, keys, match), source if match.model.sharpens else None
    for column, (period, statistic) in search.scaled.items():
        if (name := names[column]) in suspects:
            suspects.discard(name)
            seen = f"was scaled over {Window(period)}, later rows included: its {statistic} is the same in each"
            yield _finding(context, keys, name, seen, nw.col(_LATER)), None


def _is_planned(context: Context, name: str) -> bool:
    """Whether a column is known in advance, by its own declaration or as a column of such a source."""
    planned = (source for source, declared in context.spec.sources.items() if declared.source.known_in_advance)
    return context.spec.is_known_in_advance(name) or any(name in (context.data.source(one) or ()) for one in planned)


def _is_accounted_for(context: Context, name: str, pair: Pair) -> bool:
    """Whether the spec says that a source is made from the column, or that the later ones are known in advance."""
    sources, made_from = [pair.sample.inputs[index].name for index in pair.sources], set[str]()
    for source in sources:
        # An event source's column of the same name holds the same values.
        aggregate = context.spec.declaration(source).column.aggregate
        made_from.update(context.spec.lineage(source), aggregate.reads if aggregate else ())
    later = sources if pair.partner and pair.partner.is_later else sources[:1]
    is_planned = all(_is_planned(context, source) for source in later)
    return {name, context.data.label}.isdisjoint(later) and (is_planned or name in made_from)


def _fixed(context: Context, keys: tuple[str, ...], match: Match) -> Finding:
    pair, (window, words, form, *_), data, needy = match.pair, match.model, context.data, len(match.needy)
    name, source = pair.sample.inputs[pair.column].name, pair.sample.inputs[pair.source]
    words = form.format("{v} {w}" if window.is_single else words).replace("{w}", str(window))
    young, sources = source.is_label and "{v}" in words, [pair.sample.inputs[index] for index in pair.sources]
    read = str(source)
    if pair.partner:
        read = f"a formula of {sources[1]} {'and' if pair.partner.is_later else 'in this row and'} {source}"
    seen = (
        f"is fixed by {words.format(v=read)}: "
        f"that gives it on {match.share:.0%} of {match.judged:,} rows checked, and {needy:,} of them "
        f"{prose.agreeing(needy, 'needs', 'need')} {'labels that were not known yet' if young else 'a later row'}"
    )
    is_filled = window.unit == "gap" and source.name != name
    test = nw.col(_LATER) & data.col(source.name).is_null() if is_filled else nw.col(_LATER)
    finding = _finding(context, keys, name, seen, None if young else test)
    shown = [*dict.fromkeys([name, *(one.name for one in sources)])]
    examples = data.examples(np.sort(pair.sample.table_rows[match.needy])[:MOST_EXAMPLES].tolist(), shown)
    is_encoding = young and window.unit in PERIODS and words.startswith(("the mean", "the total"))
    return replace(finding, examples=examples, yields_to="global-target-statistic" if is_encoding else None)


def _finding(context: Context, keys: tuple[str, ...], name: str, seen: str, test: nw.Expr | None) -> Finding:
    """`rows` counts those of the whole table that have a value and pass `test`. Young labels need no test."""
    data, valued = context.data, ~context.data.col(name).is_null()
    end = nw.col(T0).max().over(*data.fields(keys)) if keys else nw.col(T0).max()
    frame = keyed_rows(data, keys).with_columns((nw.col(T0) < end).alias(_LATER))
    at_fault = valued if test is None else valued & test
    guessed = f"; the rows of each `{keys[0]}` were taken as a series" if keys and not data.keys else ""
    remedy = "the labels that had matured by each prediction" if test is None else "the rows up to each prediction"
    return context.finding(
        f"`{name}` {seen}{guessed}",
        cost="in production that is still in the future, so the model gets other values than it trained on",
        help=f"ask {context.whom(name)} whether `{name}` is really known in advance; if so, waive this; "
        f"if not, rebuild it from {remedy}",
        marks=[context.column_mark(name, note="the rows show that it looks ahead")],
        columns=[name],
        severity="warning",
        rows=data.counted(data.measure({name: count(at_fault)}, frame)[name], frame.filter(at_fault)),
    )
