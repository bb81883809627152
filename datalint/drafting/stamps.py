"""Columns that may say when another was written."""

from collections.abc import Iterator

import polars as pl

from datalint import prose
from datalint.drafting import names
from datalint.drafting.draft import UNKNOWN, Draft
from datalint.drafting.guesses import Sample
from datalint.spec.spelling import one_line

LEAST_GAPS = 10
"""Two columns that are null on the same few rows may be so by chance."""


def suggest_stamps(draft: Draft, sample: Sample, times: Sample, label: str) -> None:
    """Note each likely stamp beside the columns that it may date. `sample` has the label and the features."""
    undated = [name for name, entry in draft.columns.items() if entry.keys.get("available_at") == UNKNOWN]
    candidates = {name: sample[name] for name in (label, *undated) if name in sample and name not in times}
    for stamp, moments in times.items():
        dated = dict(_dated_by(stamp, moments, candidates))
        for name, why in dated.items():
            note = f"`{stamp}` {why}. If it is the stamp, write available_at: {one_line({'column': stamp})}"
            if name != label:
                draft.columns[name].notes.append(note)
            elif "available_at" not in draft.settings["label"]:
                draft.note("label", note)
        if stamp in undated and (dated or names.words(stamp) & names.WRITING):
            of = prose.named(dated) or "other columns"
            draft.columns[stamp].notes.append(f"Likely a stamp: it may say when {of} got a value.")


def _dated_by(stamp: str, moments: pl.Series, candidates: Sample) -> Iterator[tuple[str, str]]:
    subject, gaps = names.words(stamp) - names.TIME - names.WRITING - {"last"}, moments.null_count()
    for name, values in candidates.items():
        if LEAST_GAPS <= gaps == values.null_count() and (moments.is_null() == values.is_null()).all():
            yield name, "is null on the same rows"
        elif subject and subject <= names.words(name):
            yield name, "is a time with a like name"
