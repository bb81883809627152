"""The likely prediction point, entities and split of a table, judged on a sample of its rows."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from math import sqrt

import polars as pl

from datalint import prose
from datalint.dataset.row_ids import LEAST_DENSITY
from datalint.drafting import names
from datalint.drafting.draft import Guess
from datalint.spec.durations import ZERO
from datalint.spec.resolved import Spec
from datalint.spec.splits import usual_name

Sample = Mapping[str, pl.Series]
"""The same rows of each feature."""

MOST_FOLDS = 20
LEAST_ENTITIES = 20
"""Fewer levels are a category, unless the name says that they are keys."""
MOST_COMPARED = 30
"""The columns tried as keys, and as attributes of each: the work grows with the square of this."""
TRAINING_SHARE = 0.75
_STEPS = {"year": "1y", "quarter": "3mo", "month": "1mo", "week": "1w", "day": "1d", "hour": "1h"}


def guesses(spec: Spec, sample: Sample, times: Sample) -> dict[str, Guess]:
    """For the keys that the spec lacks. `times` are the columns that hold moments, the prediction point's too."""
    model = spec.model
    point = None if model.prediction_point else _prediction_point(times) or _numeric_axis(sample)
    entity = None if model.entities else _entity({n: values for n, values in sample.items() if n not in times})
    split = None
    if model.split is None:
        column = model.prediction_point.column if model.prediction_point else point and point.value
        cut = _cut(spec, times[column]) if isinstance(column, str) and column in times else None
        split = next(_split_columns(sample), None) or cut
    found = {"prediction_point": point, "entities": entity, "split": split}
    return {key: guess for key, guess in found.items() if guess}


def _prediction_point(times: Sample) -> Guess | None:
    def merit(name: str) -> tuple[bool, bool, bool, float]:
        values, said = times[name], names.words(name)
        # The moments that follow a prediction are missing on some rows; those before it are mostly older.
        in_order = values.is_sorted() and values.n_unique() > 1
        latest = values.cast(pl.Datetime).dt.epoch().median()
        return bool(said & names.PREDICTION), not said & names.WRITING, in_order, float(latest)  # type: ignore[arg-type]

    ranked = sorted((name for name, values in times.items() if not values.has_nulls()), key=merit, reverse=True)
    if not ranked:
        return None
    others = f" So {prose.agreeing(ranked[1:], 'does', 'do')} {prose.named(ranked[1:])}." if ranked[1:] else ""
    return Guess(ranked[0], f"`{ranked[0]}` holds a time on every sampled row.{others}")


def _numeric_axis(sample: Sample) -> Guess | None:
    for word, unit in _STEPS.items():
        for name, values in sample.items():
            if values.dtype.is_integer() and names.words(name) - {"num", "number", "index", "id"} == {word}:
                return Guess({"column": name, "unit": unit}, f"No column holds times, but `{name}` may count {word}s.")
    return None


def _entity(sample: Sample) -> Guess | None:
    candidates = sorted((name for name in sample if _may_be_key(name, sample[name])), key=_is_named_key, reverse=True)
    ranked = []
    for name in candidates[:MOST_COMPARED]:
        attributes = _fixed_within(name, sample)
        if _is_named_key(name) or attributes or sample[name].dtype == pl.String:
            ranked.append((_is_named_key(name), sample[name].dtype == pl.String, len(attributes), name, attributes))
    if not ranked:
        return None
    (*_, name, attributes), *others = sorted(ranked, key=lambda merits: merits[:3], reverse=True)
    why = f"`{name}` looks like a key, and repeats"
    if attributes:
        why += f"; {prose.named(attributes, most=3)} never {prose.agreeing(attributes, 'changes', 'change')} within it"
    if others:
        why += f". Less likely: {prose.named(other[3] for other in others)}"
    return Guess([{"keys": name}], f"{why}.")


def _is_named_key(name: str) -> bool:
    said = names.words(name)
    return bool(said & names.KEY) or (bool(said) and said - {"no", "number", "code"} <= names.ENTITY)


def _may_be_key(name: str, values: pl.Series) -> bool:
    if not (values.dtype == pl.String or values.dtype.is_integer()):
        return False
    known = values.drop_nulls()
    distinct = known.n_unique()
    if not 2 < distinct < len(known):
        return False
    if _is_named_key(name):
        return True
    if distinct < max(LEAST_ENTITIES, sqrt(len(known))):
        return False
    if values.dtype == pl.String:
        return not known.str.contains(" ").any()
    return bool((known.max() - known.min()) * LEAST_DENSITY < distinct)  # type: ignore[operator]


def _fixed_within(key: str, sample: Sample) -> list[str]:
    """The columns that vary, but not among the rows of one key."""
    repeated = sample[key].is_duplicated() & sample[key].is_not_null()
    keys = sample[key].filter(repeated)
    distinct = keys.n_unique()
    if len(keys) - distinct < LEAST_ENTITIES:
        return []
    others = [name for name in sample if name != key and not sample[name].dtype.is_nested()][:MOST_COMPARED]
    return [
        name
        for name in others
        if (values := sample[name].filter(repeated)).n_unique() > 1
        and pl.DataFrame({"key": keys, "value": values}).n_unique() == distinct
    ]


def _split_columns(sample: Sample) -> Iterator[Guess]:
    complete = {name: values for name, values in sample.items() if not values.has_nulls()}
    for name, values in complete.items():
        if values.dtype == pl.String and len(levels := values.unique()) <= MOST_FOLDS:
            meanings = set(map(usual_name, levels))
            if "train" in meanings and len(meanings) > 1 and None not in meanings:
                yield Guess({"column": name}, f"Every sampled value of `{name}` names a set.")
    for name, values in complete.items():
        said = names.words(name) - {"is", "in", "set", "flag", "row", "id"}
        if not said or not (values.dtype.is_integer() or values.dtype == pl.Boolean):
            continue
        if said <= names.FOLD and 1 < values.n_unique() <= MOST_FOLDS:
            yield Guess({"fold_column": name}, f"`{name}` numbers {values.n_unique()} folds.")
        elif said <= names.TRAINING | names.HELD_OUT and set(values.unique()) == {0, 1}:
            trained = int(said <= names.TRAINING)
            sets = {"train": {"values": [trained]}, "test": {"values": [1 - trained]}}
            yield Guess({"column": name, "sets": sets}, f"`{name}` is a flag that is named for a set.")


def _cut(spec: Spec, moments: pl.Series) -> Guess | None:
    """The latest rows held out, behind a gap as long as the maturation."""
    days: list[date] = moments.drop_nulls().dt.date().sort().to_list()
    start = days[int(len(days) * TRAINING_SHARE)]
    end = (-(spec.model.label.takes or ZERO)).after(datetime.combine(start, time())).date()
    if end <= days[0]:
        return None
    sets = {"train": {"until": end.isoformat()}, "test": {"from": start.isoformat()}}
    return Guess({"sets": sets}, "No column names a set. This holds out about the latest quarter of the rows.")
