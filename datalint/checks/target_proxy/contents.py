"""A text or a list that holds its own row's label, or that holds its own row's key in one class only.

One half of the sample chooses what to look for in each column, and the other half confirms it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Ints, spaced
from datalint.analysis.keys import Codes, is_name_like
from datalint.analysis.labelled import Labelled, labelled, why_not_compared
from datalint.analysis.lookups import LEAST_ENTITIES
from datalint.analysis.significance import log_binomial_tail, odds_ratio
from datalint.checks.context import Context, Outcomes
from datalint.checks.target_proxy.search import PREVIOUS, Search, with_previous_label
from datalint.checks.target_proxy.spelling import Words, as_text, contains, last_words, spelled, with_parts
from datalint.dataset.times import T0

NEEDS = ("label",)
MOST_CHARACTERS = 4_000_000
"""Of one column, to bound the time."""
MOST_KEYS = 6
"""The declared keys and then the columns with the most values are looked for, and as many that a text often holds."""
TOKEN_ROWS = 1_000
"""Those are told on so many rows."""
LEAST_LIFT = 6
"""How many times more often than another row's label a cell must hold its own. Shared tastes and topics give less."""
REPEAT_MARGIN = 1.5
"""The label is one more item of a history unless it is in it this much more often than the last item recurs."""


class Sign(NamedTuple):
    """Among the rows of `trials`, chance would make a share of `rate` hits."""

    hits: Flags
    trials: Flags
    rate: float
    message: str
    rows: int

    def log_p(self, part: Flags) -> float:
        return log_binomial_tail((self.hits & part).sum(), (self.trials & part).sum(), self.rate)


def check(context: Context) -> Outcomes:
    sample = labelled(context.data)
    if sample is None or why_not_compared(context.data, context.threshold("least_rows")):
        return  # the other shapes report the skip
    from_label = set(context.spec.made_from({context.spec.label}, context.suspects))
    names = [name for name in context.suspects if name not in from_label]
    chosen, texts = [], with_parts({name: sample.series(name) for name in names})
    every_key = _keys(context, sample) if texts else []
    of_sample = cache(lambda name: spelled(sample.series(name)))
    last = cache(lambda name: last_words(of_sample(name)))
    further, few = every_key[MOST_KEYS:], spaced(len(sample.rows), TOKEN_ROWS)
    if further:
        values = pl.concat(as_text(sample.series(key).gather(few)) for key in further)
        further_words = last_words(spelled(values)).reshape(len(further), -1)
    for name in texts:
        cells, keys = sample.series(name), [key for key in every_key if key != name][:MOST_KEYS]
        within = as_text(cells).str.len_bytes().fill_null(0).to_numpy().cumsum() <= MOST_CHARACTERS
        rows = np.flatnonzero(within & cells.is_not_null().to_numpy())
        cells = spelled(cells.gather(rows)) if len(rows) < len(cells) else of_sample(name)
        words = Words(cells)
        if further:
            _, at, among = np.intersect1d(rows, few, assume_unique=True, return_indices=True)
            others = [index for index, key in enumerate(further) if key != name]
            keys += _most_held([further[index] for index in others], further_words[others][:, among], words, at)
        # A cell holds no value without its last word, which is far cheaper to look for.
        label, *counts = (words.count_with(last(key)[rows]) for key in (sample.label_name, *keys))
        least = max(
            context.threshold("least_region_rows"), context.threshold("least_containing") * _rarest(sample, rows)
        )
        own_keys = {key: of_sample(key).gather(rows) for key, count in zip(keys, counts, strict=True) if count >= least}
        if not own_keys and label < context.threshold("least_containing") * len(rows):
            continue
        some = sample.only(rows, [name])
        some.is_whole = sample.is_whole and bool(within.all())
        if some.label.cardinality <= 1:
            continue
        search = Search(context, some, {})
        # Equal cells fall into one half, so that repeated rows do not confirm themselves.
        first_half = cells.rank("dense").to_numpy() % 2 == 0
        if signs := [*_own_label(search, name, cells), *_own_key(search, name, cells, own_keys)]:
            chosen.append((search, name, min(signs, key=lambda sign: sign.log_p(first_half)), ~first_half))
    for search, name, sign, second_half in chosen:
        if sign.log_p(second_half) <= search.log_p_limit(len(names)):
            yield search.finding([name], sign.message, sign.rows)


def _rarest(sample: Labelled, rows: Ints) -> int:
    """The rows of the smallest group. Fewer rows than the sample's may be grouped otherwise."""
    sizes = np.bincount(sample.groups.of_row)
    return int(sizes[sizes > 0].min()) if len(rows) == len(sample.rows) else 0


def _own_label(search: Search, name: str, cells: pl.Series) -> Iterator[Sign]:
    """McNemar's test of the row's own label against another row's."""
    sample = search.sample
    labels = spelled(sample.label.series)
    own = contains(cells, labels)
    if own.mean() < search.context.threshold("least_containing"):
        return
    others = labels.gather(np.roll(np.arange(len(labels)), 1))
    compared = ((labels != others) & cells.is_first_distinct()).to_numpy()
    other = contains(cells, others)
    hits, misses = own & ~other & compared, other & ~own & compared
    if hits.sum() < LEAST_LIFT * misses.sum() or own.mean() <= REPEAT_MARGIN * _repeat_rate(cells, labels):
        return
    if not _is_history(search, name, own.mean()):
        message = (
            f"`{name}` contains its own row's {search.label} on {prose.percent(own.mean())} of "
            f"{search.seen(len(own))}, and another row's on {prose.percent(other[compared].sum(), compared.sum())}"
        )
        yield Sign(hits, hits | misses, 0.5, message, search.among_sampled(own))


def _repeat_rate(cells: pl.Series, labels: pl.Series) -> float:
    """How often the last label that a cell names is also among its earlier ones, as a favourite product is."""
    is_label = pl.element().is_in(labels.str.strip_chars().unique().implode())
    items = cells.str.split(" ").list.filter(is_label).to_frame("items")
    repeats = pl.col("items").list.reverse().list.slice(1).list.contains(pl.col("items").list.last())
    several = items.filter(pl.col("items").list.n_unique() > 1)
    return float(several.select(repeats.sum()).item() / len(cells))


def _is_history(search: Search, name: str, share: float) -> bool:
    """Whether cells hold the label only while it stays as it was, as a list of past states does."""
    data = search.context.data
    if not (data.keys or T0 in data.times.present):
        return False
    label = search.sample.label.field
    changed = with_previous_label(data).filter(pl.col(label) != pl.col(PREVIOUS))
    held = contains(spelled(changed[data.table.fields[name]]), spelled(changed[label]))
    return len(held) >= search.context.threshold("least_rows") and bool(2 * held.mean() < share)


def _keys(context: Context, sample: Labelled) -> list[str]:
    """The likeliest first."""
    plain = [one for one in sample.fields if one in sample.comparable]
    keys = [one for one in plain if sample.series(one).dtype == pl.String or sample.series(one).dtype.is_numeric()]
    keys = [
        one for one in keys if sample.column(one).cardinality >= LEAST_ENTITIES and is_name_like(sample.column(one))
    ]
    return sorted(keys, key=lambda one: (one not in context.data.key_columns, -sample.column(one).cardinality))


def _most_held(keys: Sequence[str], last: Codes, words: Words, rows: Ints) -> list[str]:
    """The keys that cells hold most often in their own row, beyond how often they hold that of the next.

    `last` has each key's last word on some `rows` of the cells.
    """
    own, other = (words.are_in(at, some).sum(axis=1) for at, some in ((rows, last), (rows[:-1], last[:, 1:])))
    excess = Counter({key: int(count) for key, count in sorted(zip(keys, own - other, strict=True)) if count > 0})
    return [key for key, _ in excess.most_common(MOST_KEYS)]


def _own_key(search: Search, name: str, cells: pl.Series, keys: Mapping[str, pl.Series]) -> Iterator[Sign]:
    """Such as the friends of one end of a link, listed after the link was made. Holding a key alone is harmless."""
    groups, threshold = search.sample.groups, search.context.threshold
    for key, values in keys.items():
        inside = contains(cells, values)
        if inside.sum() < threshold("least_region_rows"):
            continue
        # What a cell holds by chance is of any class, and would hide the rest.
        by_chance = contains(cells, values.gather(np.roll(np.arange(len(values)), 1))).mean()
        distinct = pl.DataFrame({"cell": cells, "value": values}).select(pl.struct(pl.all()).is_first_distinct())
        trials = inside & distinct.to_series().to_numpy()
        for index, words in enumerate(groups.words):
            member = groups.of_row == index
            hits = (inside & member).sum()
            if member.all() or hits < threshold("least_containing") * member.sum() or not hits:
                continue
            odds = odds_ratio(hits, inside.sum(), member.sum(), len(member))
            is_chance_elsewhere = (
                inside[~member].mean() <= REPEAT_MARGIN * by_chance < inside[member].mean() / LEAST_LIFT
            )
            if odds >= threshold("least_odds_ratio") or (is_chance_elsewhere and 2 * hits > member.sum()):
                message = (
                    f"`{name}` contains its own row's `{key}` on {prose.percent(hits, member.sum())} of "
                    f"{search.seen(member.sum())} with {words}, "
                    f"and on {prose.percent(inside[~member].mean())} of the rest"
                )
                yield Sign(trials & member, trials, float(member.mean()), message, search.among_sampled(inside))
