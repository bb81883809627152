"""Held-out texts, lists and windows that have much of their content in common with an earlier row.

Rows that share a rare shingle are candidates, so the work grows with the tokens and not with the pairs. A candidate
counts if what it shares holds more information than chance could match among all pairs.
"""

from collections.abc import Iterator

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Ints
from datalint.analysis.labelled import labelled
from datalint.analysis.sampling import MOST_CLASSES, at_hand
from datalint.analysis.significance import log_binomial_tail, log_p_limit
from datalint.checks.context import Context, Outcomes
from datalint.checks.near_duplicates.comparing import among_all
from datalint.checks.near_duplicates.fetching import Fetched, exempt_entities
from datalint.checks.near_duplicates.sequences import Source, Tokenised, sources
from datalint.dataset.rows import MOST_EXAMPLES, Dataset
from datalint.dataset.times import T0
from datalint.findings import Finding
from datalint.fixes import RemoveCopies, RemovePairs, SplitByTime
from datalint.io.shingles import SHINGLE, shingles
from datalint.io.table import ROW

NEEDS = ("partitions",)
HELD, EARLIER, SHARED = "held", "earlier", "shared"
ALL_SHINGLES = 2_000_000
"""A table with more tokens than this is indexed by some of its shingles."""
SHINGLES_PER_ROW, MOST_THINNING = 8, 16
"""Those that a typical row then keeps. A short text among long ones must keep some too."""
PARTNERS = 2
"""For each row, those with the most shingles in common are compared."""
MOST_CANDIDATES = 200_000
"""To bound the memory."""
FIRST_BATCH, GROWTH, BATCH_TOKENS = 500, 8, 4_000_000
"""Candidates are compared in growing batches, the likeliest first, until a batch has no overlap."""
LEAST_SAME_LABEL = 0.9
"""Equal texts are copies where this share of them have one label. Otherwise they describe something, as a name does."""
SHORT_PASSAGE, LONG_PASSAGE, NEARLY_ALL = 8, 25, 0.9
"""In words. Titles and definitions in one catalogue share phrases, so a short one must be nearly all of a text."""
LEAST_END_TO_START = 0.75
"""Where so many pairs overlap from the end of one into the start of the other, they are chunks, and less will do."""
LEAST_EACH_WAY = 0.15
"""Of overlapping windows, the share that must lie each way. In time order, all the earlier ones lie behind."""


def check(context: Context) -> Outcomes:
    data = context.data
    is_out_of_order = any(isinstance(one.fix, SplitByTime) for one in context.hidden)
    has_order = T0 in data.times.present and not any(boundary.is_out_of_order for boundary in data.boundaries)
    explained = [one.fix.pairs[:, 0] for one in (*context.hidden, *context.own) if isinstance(one.fix, RemovePairs)]
    names = [name for name in dict.fromkeys((*data.features, *data.key_columns)) if name in data.table]
    tried = list(sources(data, names, among_all(data), windows=not (has_order or is_out_of_order)))
    needed = among_all(data) - log_p_limit(context.threshold("significance"), len(tried))
    for source in tried:
        if not (batches := list(_overlaps(context, source, needed))):
            continue
        found, is_text = pl.concat(batches), source.is_text
        found = found.filter(~pl.col(HELD).is_in(pl.Series(np.concatenate([[-1], *explained])).implode()))
        equal = found.filter("is_equal")
        if not is_text or equal["same_label"].sum() < LEAST_SAME_LABEL * equal["same_label"].count():
            found = found.filter(~pl.col("is_equal"))
        if found[HELD].n_unique() >= context.threshold("least_rows") and (is_text or _windows_leak(context, found)):
            explained.append(found[HELD].to_numpy())
            yield _finding(context, source, found.select(HELD, EARLIER).sort(pl.all()).to_numpy())


def _windows_leak(context: Context, found: pl.DataFrame) -> bool:
    """Whether they interleave, and can tell each other's label: by holding its value, or by sharing its class."""
    if min((found["ahead"] > 0).sum(), (found["ahead"] < 0).sum()) < LEAST_EACH_WAY * len(found):
        return False
    sample, same = labelled(context.data), found.unique(HELD, maintain_order=True)["same_label"].drop_nulls()
    if sample is None or sample.is_numeric or sample.label.cardinality > MOST_CLASSES or same.is_empty():
        return True
    shares = np.bincount(sample.label.codes, sample.weights) / sample.weights.sum()
    log_p = log_binomial_tail(float(same.sum()), len(same), float(shares @ shares))
    return log_p <= log_p_limit(context.threshold("significance"))


def _candidates(data: Dataset, source: Source) -> Ints:
    """Pairs of a held-out and an earlier ROW with a rare shingle in common, those with the most first."""
    is_large = data.rows * source.length > ALL_SHINGLES
    one_in = min(max((source.length - source.width) // SHINGLES_PER_ROW, 1), MOST_THINNING) if is_large else 1
    index = data.adapter.keep(shingles(data.frame, source.tokens, source.width, one_in))
    if (repeated := data.adapter.repeated(index, [SHINGLE])) is None:
        return np.empty((0, 2), dtype=np.intp)
    partitions = [partition.field for fold in data.folds for partition in fold]
    # Repeated rows count once towards a crowd.
    rows = data.adapter.with_draw(data.frame, "content", source.tokens.fields).select(ROW, "content", *partitions)
    postings = data.adapter.keep(repeated.join(rows, on=ROW))
    rare = postings.group_by(SHINGLE).agg(nw.col("content").n_unique()).filter(nw.col("content") <= source.crowd)
    postings = data.adapter.keep(postings.join(rare.select(SHINGLE), on=SHINGLE, how="semi"))
    found = []
    for boundary in data.boundaries:
        ends = {HELD: boundary.held_out, EARLIER: boundary.earlier}
        for own, other in ((HELD, EARLIER), (EARLIER, HELD)):
            ours, theirs = (postings.filter(ends[s].member).select(SHINGLE, nw.col(ROW).alias(s)) for s in (own, other))
            # One partner for each shingle keeps the join no larger than the index.
            pairs = ours.join(theirs.group_by(SHINGLE).agg(nw.col(other).min()), on=SHINGLE)
            counted = pairs.group_by(HELD, EARLIER).agg(nw.len().cast(nw.Int64).alias(SHARED))
            best = data.collect(counted.top_k(MOST_CANDIDATES, by=[SHARED, HELD, EARLIER]))
            best = best.sort(SHARED, HELD, EARLIER, descending=True)
            found.append(best.filter(pl.int_range(pl.len()).over(own) < PARTNERS))
    ranked = pl.concat(found).sort(SHARED, HELD, EARLIER, descending=True)
    return ranked.select(HELD, EARLIER).unique(maintain_order=True).head(MOST_CANDIDATES).to_numpy().reshape(-1, 2)


def _overlaps(context: Context, source: Source, needed: float) -> Iterator[pl.DataFrame]:
    """The candidates that overlap, but for those of a known entity and those that a reported finding explains."""
    data, entities = at_hand(context.data), exempt_entities(context)
    copies = [one.fix.columns for one in context.hidden if isinstance(one.fix, RemoveCopies) and one.fix.columns]
    label = data.fields([data.label] if data.label else [])
    fields = [*label, *data.fields(name for names in (source.names, *entities, *copies) for name in names)]
    candidates, size = _candidates(data, source), FIRST_BATCH
    while len(batch := candidates[:size]):
        both = Fetched(data, batch, fields)
        overlap, ahead = _compared(source, both.rows, both.at, needed, context.threshold("least_overlap"))
        if not overlap.any():
            return
        exempt = np.any([both.of_one(entities), *map(both.same, map(data.fields, copies))], axis=0)
        pairs = {HELD: batch[:, 0], EARLIER: batch[:, 1], "ahead": ahead, "is_equal": both.same(source.tokens.fields)}
        same_label = pl.lit(None, pl.Boolean)
        if label:
            same_label = pl.when(pl.Series(both.filled(label))).then(pl.Series(both.same(label)))
        yield pl.DataFrame(pairs).with_columns(same_label=same_label).filter(overlap & ~exempt)
        candidates, size = candidates[size:], max(min(GROWTH * size, BATCH_TOKENS // (2 * source.length)), 1)


def _compared(source: Source, rows: pl.DataFrame, at: Ints, needed: float, least: float) -> tuple[Flags, Ints]:
    """For each pair of positions, whether they overlap, and by how many tokens the earlier row runs on further."""
    overlap, ahead = np.zeros(len(at), dtype=bool), np.zeros(len(at), dtype=np.intp)
    is_telling, end_to_start = np.zeros_like(overlap), np.zeros_like(overlap)
    tokenised = Tokenised.of(rows.select(source.tokens.on_polars).to_series())
    runs = np.split(tokenised.grams(source.width), tokenised.starts[1:])
    information = np.split(source.model.information(tokenised), tokenised.starts[1:])
    lead, spread = source.width - 1, np.ones(source.width)
    for index, (held, earlier) in enumerate(at.tolist()):
        _, ours, theirs = np.intersect1d(runs[held][lead:], runs[earlier][lead:], return_indices=True)
        if len(ours):
            covered = np.convolve(np.bincount(ours, minlength=len(runs[held]) - lead), spread) > 0
            smaller = min(information[held].sum(), information[earlier].sum())
            shared = information[held][covered].sum()
            words = covered.sum() if source.is_text else LONG_PASSAGE
            is_telling[index] = shared >= needed and words >= SHORT_PASSAGE
            overlap[index] = is_telling[index] and shared >= (least if words >= LONG_PASSAGE else NEARLY_ALL) * smaller
            ends = (ours.max() + lead == len(runs[held]) - 1, theirs.max() + lead == len(runs[earlier]) - 1)
            end_to_start[index] = is_telling[index] and ((ends[0] and 0 in theirs) or (ends[1] and 0 in ours))
            ahead[index] = (len(runs[earlier]) - theirs[0]) - (len(runs[held]) - ours[0])
    if end_to_start.sum() >= LEAST_END_TO_START * is_telling.sum():
        overlap |= end_to_start
    return overlap, ahead


def _finding(context: Context, source: Source, pairs: Ints) -> Finding:
    rows, is_text = np.unique(pairs[:, 0]).tolist(), source.is_text
    what = "a passage" if is_text else "a run of values"
    return context.finding(
        f"at least {prose.counted(len(rows), 'held-out row shares', 'held-out rows share')} {what} in {source.title} "
        "with an earlier set's row; it is no boilerplate, and too long for chance",
        cost="the model is scored on content that it has already seen",
        help=f"ask {context.whom(*source.names)} whether these rows were copied or cut from one "
        + (
            "text. If so, drop the training rows that overlap held-out ones, or split by the source document"
            if is_text
            else "series. If so, split the series first, and cut the windows within each set"
        ),
        marks=[context.mark("split", note="parts the overlapping rows")],
        rows=context.data.listed(rows, is_partial=True),
        examples=context.data.examples(rows[:MOST_EXAMPLES], show=source.names),
        subject=f"overlap\0{source.names[0]}",
        fix=RemovePairs(pairs),
    )
