"""The likely prediction point, entities, split and timestamps of a table, judged on a sample of its rows."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from math import sqrt

import polars as pl

from datalint import prose
from datalint.analysis.columns import is_integral
from datalint.drafting import names
from datalint.drafting.draft import Draft, Guess
from datalint.spec.durations import ZERO
from datalint.spec.resolved import Spec
from datalint.spec.splits import usual_name
from datalint.spec.values import one_line

Sample = Mapping[str, pl.Series]
"""The same rows of each feature."""

MOST_FOLDS = 20
"""Cross-validation rarely has more than 10 folds. A column with more than twice as many levels is something else."""
LEAST_ENTITIES = 20
"""Fewer levels are a category, unless the name says that they are keys."""
LEAST_KEYS = 3
"""A column with two levels is a flag, whatever its name."""
LEAST_ATTRIBUTES = 2
"""One column that a key fixes may be a band of a measurement, as an age group is of an age."""
LEAST_REPEATS = 20
"""What holds over fewer repeated keys may hold by chance."""
MOST_COMPARED = 30
"""The columns tried as keys, and as attributes of each: the work grows with the square of this."""
FIRST_ROWS = 200
"""Nearly every column varies within the keys of so many rows, which spares the look at all of them."""
TRAINING_SHARE = 0.75
"""The default of scikit-learn's `train_test_split`."""
LEAST_MISSING = 10
"""Two columns that are null on the same few rows may be so by chance."""
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"
_STEPS = {"year": "1y", "quarter": "3mo", "month": "1mo", "week": "1w", "day": "1d", "hour": "1h"}


def guesses(spec: Spec, sample: Sample, times: Sample) -> dict[str, Guess]:
    """For the keys that the spec lacks. `times` are the columns that hold moments, the prediction point's too."""
    model = spec.model
    point = None if model.prediction_point else _prediction_point(times) or _numeric_axis(sample)
    column = model.prediction_point.column if model.prediction_point else point and column_of(point)
    moments = {**sample, **times}.get(column) if column else None
    keys = {name: values for name, values in sample.items() if name not in times and name != column}
    entity = None if model.entities else _entity(keys, sample, moments)
    split = None
    if model.split is None:
        split = next(_split_columns(sample), None) or (
            _time_split(spec, times[column]) if column and column in times else None
        )
    found = {"prediction_point": point, "entities": entity, "split": split}
    return {key: guess for key, guess in found.items() if guess}


def moments_of(values: pl.Series) -> pl.Series | None:
    """The column as dates or datetimes, if that is what it holds."""
    if values.dtype == pl.String and values.str.contains(_ISO_DATE).all():
        values = values.str.head(10).str.to_date("%F", strict=False)
    return values if values.dtype in (pl.Date, pl.Datetime) and values.count() else None


def column_of(point: Guess) -> str:
    return str(point.value["column"] if isinstance(point.value, dict) else point.value)


def _prediction_point(times: Sample) -> Guess | None:
    def rank(name: str) -> tuple[bool, bool, bool, float]:
        values, said = times[name], names.words(name)
        # The moments that follow a prediction are missing on some rows; those before it are mostly older.
        in_order = values.is_sorted() and values.n_unique() > 1
        latest = values.cast(pl.Datetime).dt.epoch().median()
        return bool(said & names.PREDICTION), not said & (names.WRITING | names.OTHER_EVENT), in_order, float(latest)  # type: ignore[arg-type]

    ranked = sorted((name for name, values in times.items() if not values.has_nulls()), key=rank, reverse=True)
    if not ranked:
        return None
    others = f" So {prose.agreeing(ranked[1:], 'does', 'do')} {prose.named(ranked[1:])}." if ranked[1:] else ""
    return Guess(ranked[0], f"`{ranked[0]}` holds a time on every sampled row.{others}")


def _numeric_axis(sample: Sample) -> Guess | None:
    for word, unit in _STEPS.items():
        for name, values in sample.items():
            if is_integral(values.dtype) and names.words(name) - {"num", "number", "index", "id"} == {word}:
                return Guess({"column": name, "unit": unit}, f"No column holds times, but `{name}` may count {word}s.")
    return None


def _entity(candidates: Sample, sample: Sample, moments: pl.Series | None) -> Guess | None:
    repeating = sorted(
        (name for name, values in candidates.items() if _repeats(values)), key=_is_named_key, reverse=True
    )
    ranked = []
    for name in repeating[:MOST_COMPARED]:
        values = sample[name]
        is_panel = moments is not None and _once_each_time(values, moments)
        many = values.n_unique() >= max(LEAST_ENTITIES, sqrt(len(values)))
        attributes = _fixed_within(name, sample) if many or _is_named_key(name) else []
        is_code = many and values.dtype == pl.String and not values.str.contains(" ").any()
        signs = _is_named_key(name), is_panel, is_code, len(attributes) >= LEAST_ATTRIBUTES
        if any(signs):
            why = f"`{name}` {'has one row at each time' if is_panel else 'looks like a key, and repeats'}"
            if attributes:
                verb = prose.agreeing(attributes, "changes", "change")
                why += f"; {prose.named(attributes, most=3)} never {verb} within it"
            ranked.append(((*signs, len(attributes)), name, why))
    if not ranked:
        return None
    (_, name, why), *others = sorted(ranked, key=lambda candidate: candidate[0], reverse=True)
    less_likely = f" Less likely: {prose.named(other[1] for other in others)}." if others else ""
    return Guess([{"keys": name}], f"{why}.{less_likely}")


def _is_named_key(name: str) -> bool:
    said = names.words(name)
    return names.is_id(name) or (bool(said) and said - {"no", "number", "code"} <= names.ENTITY)


def _repeats(values: pl.Series) -> bool:
    return (values.dtype == pl.String or is_integral(values.dtype)) and LEAST_KEYS <= values.n_unique() < values.count()


def _once_each_time(keys: pl.Series, moments: pl.Series) -> bool:
    """Whether no key comes twice at one time, where chance would have made many do so."""
    rows = pl.DataFrame({"key": keys, "at": moments})
    at_once = rows.group_by("at").len()["len"].cast(pl.Float64)
    by_chance = float((at_once * (at_once - 1) / 2).sum()) / keys.n_unique()
    return by_chance >= LEAST_REPEATS and rows.n_unique() == rows.height


def _fixed_within(key: str, sample: Sample) -> list[str]:
    """The columns that vary, but not among the rows of one key: its functional dependencies."""
    repeated = sample[key].is_duplicated() & sample[key].is_not_null()
    keys = sample[key].filter(repeated)
    if len(keys) - keys.n_unique() < LEAST_REPEATS:
        return []
    others = [name for name in sample if name != key and not sample[name].dtype.is_nested()][:MOST_COMPARED]
    rows = repeated.arg_true()
    first_keys = rows.filter(keys.is_in(keys.head(LEAST_REPEATS).implode())).head(FIRST_ROWS)

    def is_fixed(name: str, among: pl.Series) -> bool:
        pairs = pl.DataFrame({"key": sample[key].gather(among), "value": sample[name].gather(among)})
        return pairs.n_unique() == pairs["key"].n_unique()

    return [
        name
        for name in others
        if is_fixed(name, first_keys) and is_fixed(name, rows) and sample[name].gather(rows).n_unique() > 1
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
        if not said or not (is_integral(values.dtype) or values.dtype == pl.Boolean):
            continue
        if said <= names.FOLD and 1 < values.n_unique() <= MOST_FOLDS:
            yield Guess({"fold_column": name}, f"`{name}` numbers {values.n_unique()} folds.")
        elif said <= names.TRAINING | names.HELD_OUT and set(values.unique()) == {0, 1}:
            trained = int(said <= names.TRAINING)
            sets = {"train": {"values": [trained]}, "test": {"values": [1 - trained]}}
            yield Guess({"column": name, "sets": sets}, f"`{name}` is a flag that is named for a set.")


def _time_split(spec: Spec, moments: pl.Series) -> Guess | None:
    """The latest rows held out, behind a gap as long as the maturation."""
    days: list[date] = moments.drop_nulls().dt.date().sort().to_list()
    start = days[int(len(days) * TRAINING_SHARE)]
    end = (-(spec.model.label.takes or ZERO)).after(datetime.combine(start, time())).date()
    if end <= days[0]:
        return None
    sets = {"train": {"until": end.isoformat()}, "test": {"from": start.isoformat()}}
    return Guess({"sets": sets}, "No column names a set. This holds out about the latest quarter of the rows.")


def suggest_timestamps(draft: Draft, sample: Sample, times: Sample, label: str) -> None:
    """Note each likely timestamp beside the columns that it may be for. `sample` has the label and the features."""
    unknown = [name for name, entry in draft.columns.items() if entry.is_unknown]
    candidates = {name: sample[name] for name in (label, *unknown) if name in sample and name not in times}
    for timestamp, moments in times.items():
        timestamped = dict(_timestamped_by(timestamp, moments, candidates))
        for name, why in timestamped.items():
            note = f"`{timestamp}` {why}. If it is the timestamp, write available_at: {one_line({'column': timestamp})}"
            if name != label:
                draft.columns[name].notes.append(note)
            elif "available_at" not in draft.settings["label"]:
                draft.note("label", note)
        if timestamp in unknown and (timestamped or names.words(timestamp) & names.WRITING):
            of = prose.named(timestamped) or "other columns"
            draft.columns[timestamp].notes.append(f"Likely a timestamp: it may say when {of} got a value.")


def _timestamped_by(timestamp: str, moments: pl.Series, candidates: Sample) -> Iterator[tuple[str, str]]:
    subject, missing = names.words(timestamp) - names.TIME - names.WRITING - {"last"}, moments.null_count()
    for name, values in candidates.items():
        if LEAST_MISSING <= missing == values.null_count() and (moments.is_null() == values.is_null()).all():
            yield name, "is null on the same rows"
        elif subject and subject <= names.words(name):
            yield name, "is a time with a like name"
