"""Held-out rows that repeat training rows and their labels, but for small changes."""

import numpy as np
import polars as pl

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.checks.sample.numeric import at_hand, sampled
from datalint.checks.split.entities import known_entities
from datalint.checks.undeclared.near_duplicates.blocking import candidate_pairs, first_pass, full_search
from datalint.checks.undeclared.near_duplicates.comparing import cells, compared, traits
from datalint.checks.undeclared.preprocessing_before_split.interpolating import SUBJECT
from datalint.dataset.rows import MOST_EXAMPLES
from datalint.dataset.table import ROW
from datalint.screens.arrays import Ints, spaced
from datalint.screens.likeness import Copies, copies

NEEDS = ("label", "sides")
MOST_CELLS = 6_000_000


def ahead(context: Context) -> None:
    """What a first pass finds may yet be explained by an earlier screen, so that search waits its turn."""
    if not (_is_explained(context) or _why_unsearched(context)) and first_pass(context.data) is None:
        full_search(context.data)


def _is_explained(context: Context) -> bool:
    """Of all preprocessing, only interpolation makes rows alike."""
    return any(found.rule != "preprocessing-before-split" or found.subject == SUBJECT for found in context.hidden)


def _why_unsearched(context: Context) -> str | None:
    if not any(boundary.held_out.labelled for boundary in context.data.boundaries):
        return "no held-out row has a label to compare"
    return None if compared(context.data) else "no feature is left to compare once row ids and constants are set aside"


def check(context: Context) -> Outcomes:
    if _is_explained(context):
        return
    if reason := _why_unsearched(context):
        yield context.skip(reason)
        return
    if (found := _search(context)) is None:
        return
    data, names, (twins, expected, jitter, changed) = context.data, compared(context.data), found
    rows = np.unique(twins[:, 0]).tolist()
    changes = [f"differences of at most {jitter:.1%} of a column's spread"] if jitter else []
    changes += [f"one field, {prose.named((names[place] for place in changed), 3, 'or')}"] if changed else []
    chance = f"about {expected:,.0f}" if expected >= 1.5 else "hardly any"
    yield context.finding(
        f"at least {prose.counted(len(rows), 'held-out row repeats', 'held-out rows repeat')} an earlier set's row "
        f"and its label in {prose.counted(len(names), 'feature')}, "
        f"but for {prose.listed(changes) or 'case, spacing or last digits'}; chance would give {chance}",
        cost="the model is scored on rows that it has all but seen",
        help=f"ask {context.whom()} whether a record can be entered twice, or was "
        "augmented; if so, keep its versions on one side of the split",
        marks=[context.mark("split", note="parts the copies")],
        rows=len(rows),
        examples=data.examples(rows[:MOST_EXAMPLES], show=names),
    )


def pairs(context: Context) -> pl.DataFrame:
    """The ROW of each `held_out` row that was found, and of the `earlier` row that it repeats."""
    found = None if _why_unsearched(context) else _search(context)
    rows = found.pairs if found else np.empty((0, 2), dtype=np.int64)
    return pl.DataFrame({"held_out": rows[:, 0], "earlier": rows[:, 1]})


def _search(context: Context) -> Copies | None:
    """Its pairs are ROWs, and its traits are places among the compared columns."""
    data, least = context.data, context.threshold("least_rows")
    assert data.label is not None
    columns = [*compared(data), data.label]
    with np.errstate(all="ignore"):
        candidates = candidate_pairs(data, least / 2)
        if len(candidates) < least:
            return None
        rows, places = _fetched(context, candidates, columns)
        all_pairs = sum(boundary.earlier.rows * boundary.held_out.rows for boundary in data.boundaries)
        margin, level = context.threshold("margin"), context.threshold("significance")
        found = copies(traits(data), cells(data, rows, columns), places, all_pairs, margin, level)
    if found is None or len(np.unique(found.pairs[:, 0])) < least:
        return None
    return found._replace(pairs=rows[ROW].to_numpy()[found.pairs])


def _fetched(context: Context, candidates: Ints, columns: list[str]) -> tuple[pl.DataFrame, Ints]:
    """The candidates' rows, and the pairs of places among them that are neither equal nor one known entity."""
    data = at_hand(context.data)
    known = known_entities(context.spec, data)
    if not sampled(context.data).is_whole:
        candidates = candidates[spaced(len(candidates), MOST_CELLS // len(columns) // 2)]
    wanted = data.adapter.lift(pl.DataFrame({ROW: np.unique(candidates)}))
    fields = dict.fromkeys(data.fields([*columns, *(key for keys in known for key in keys)]))
    rows = data.collect(data.frame.select(ROW, *fields).join(wanted, on=ROW, how="semi")).sort(ROW)
    places = np.searchsorted(rows[ROW].to_numpy(), candidates)

    def same(names: list[str] | tuple[str, ...]) -> np.ndarray:
        codes = rows.select(data.fields(names)).hash_rows().to_numpy()
        return np.asarray(codes[places[:, 0]] == codes[places[:, 1]])

    def filled(names: list[str] | tuple[str, ...]) -> np.ndarray:
        whole = rows.select(pl.all_horizontal(pl.col(data.fields(names)).is_not_null())).to_series().to_numpy()
        return np.asarray(whole[places].all(axis=1))

    exempt = same(columns) | ~filled(columns[-1:])
    for keys in known:
        exempt |= same(keys) & filled(keys)
    return rows, places[~exempt]
