"""The rows that a model gets: a bounded, seeded sample of the labelled ones, with entities whole and copies together.

Nothing here imports scikit-learn or SciPy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals as nw
import polars as pl

from datalint import prose, rulebook
from datalint.analysis.folds import numbered
from datalint.analysis.labelled import labelled_rows
from datalint.analysis.sampling import class_strata, sampled, stratified_weight
from datalint.dataset.labels import LabelKind, label_kind
from datalint.dataset.partitions import HELD_OUT, either
from datalint.dataset.rows import Dataset, count
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding, Problem, Report
from datalint.io.table import ROW, Frame
from datalint.models.target import BINARY_CLASSES, MOST_CLASSES, Array, Target

MOST_ROWS = 40_000
"""A quarter of these, held out, give a ROC AUC to about 0.01."""
MOST_CELLS = 1_400_000
"""Keeps a fit to about a second."""
LEAST_ROWS = 5_000
"""However wide the table."""
FEWEST_LABELS = 30
"""Below this, a held-out score is mostly sampling error."""
LARGEST_WHOLE = 1_000
"""A few entities with more rows than this would fill the sample, so their rows are drawn one by one."""
RARE_ROWS = 1_000
"""A class, or a held-out set, is drawn more densely until it has this many rows."""
ROWS_PER_CLASS = 2
"""With fewer on average, most classes cannot be both trained on and held out."""
CLASS_LIMIT = 10_000
"""With more, nearly every row would be in the pooled class."""
FAMILY = "family"
"""In `Sample.rows`, where families were given: the first ROW of the row's family of near-duplicates, or null."""
Keys = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows` has every field of `Dataset.frame`, in the table's order. Arrays over the sample follow that order."""

    data: Dataset
    rows: pl.DataFrame
    target: Target
    labelled: int
    """How many rows it was drawn from."""
    words: str
    """How it was drawn."""

    def __len__(self) -> int:
        return self.rows.height

    @property
    def is_whole(self) -> bool:
        return len(self) == self.labelled

    def column(self, name: str) -> pl.Series:
        """It keeps its internal name: Polars takes some of users' names for patterns."""
        return self.rows[self.data.table.fields[name]]

    def entities(self, keys: Sequence[str]) -> Array:
        """A number from 0 for each entity. A row with a null key, or with no keys, stands alone."""
        return numbered(self.rows, self.data.fields(keys))

    def equals(self, names: Sequence[str]) -> Array:
        """A number from 0 for each group of rows that agree in these columns, null equalling null."""
        return numbered(self.rows, self.data.fields(names), nulls_match=True)


def draw_sample(
    data: Dataset,
    *,
    keys: Sequence[str] = (),
    copies: Sequence[str] = (),
    families: pl.DataFrame | None = None,
    kind: LabelKind | None = None,
    most_rows: int = MOST_ROWS,
    favour_rare: bool = False,
) -> Sample:
    """Draw about `most_rows` labelled rows, or fewer of a wide table.

    Args:
        keys: The entity to keep whole.
        copies: Rows that are equal in these columns are drawn together.
        families: The ROW and FAMILY of further rows to draw together.
        kind: In place of the kind that the labels suggest.
        favour_rare: Where rows are drawn singly, draw more of rare classes and of a small held-out set. Ranking
            metrics are indifferent to that; counts and rates are not.
    """
    assert data.label is not None, "`labelled_dataset` refuses data without it"
    frame, label = labelled_rows(data), data.table.fields[data.label]
    labelled = data.size_of(frame)
    if labelled < FEWEST_LABELS:
        raise CannotCheck(
            f"only {prose.counted(labelled, 'row has', 'rows have')} a label; a model needs {FEWEST_LABELS} or more"
        )
    share = min(max(MOST_CELLS // max(len(data.features), 1), LEAST_ROWS), most_rows) / labelled
    how: list[str] = []
    if families is not None:
        frame = frame.join(data.adapter.lift(families), on=ROW, how="left")
    if share < 1:
        weight = nw.lit(1 / share)
        if favour_rare and not (keys or copies) and families is None:
            classes = (kind or label_kind(sampled(data).rows[label])) != "numeric"
            weight, how = _favouring_rare(data, frame, share, classes=classes)
        drawn = _with_draw(data, frame, keys, copies)
        if families is not None:
            drawn = _sharing_draw(drawn.with_columns(copy=nw.coalesce(FAMILY, ROW)))
        frame = frame.join(data.adapter.keep(drawn.filter(nw.col("draw") * weight < 1).select(ROW)), on=ROW, how="semi")
        how += [f"keeping each {prose.named(keys)} of up to {LARGEST_WHOLE:,} rows whole"] * bool(keys)
        how += ["keeping copies together"] * bool(copies or families is not None)
    rows = data.collect(frame).sort(ROW)
    kind = kind or label_kind(rows[label])
    _refuse_unlearnable(data.label, rows[label], kind)
    words = f"all {labelled:,}" if share >= 1 else f"a seeded sample of {rows.height:,} of the {labelled:,}"
    return Sample(data, rows, Target.of(rows[label], kind), labelled, ", ".join([f"{words} labelled rows", *how]))


def _with_draw(data: Dataset, frame: Frame, keys: Sequence[str], copies: Sequence[str]) -> Frame:
    """Add `draw`, which is uniform on every row and shared by the rows that belong together."""
    draw = nw.col("draw")
    frame = data.adapter.with_draw(frame, "draw", [ROW])
    if keys:
        fields = data.fields(keys)
        frame = data.adapter.with_draw(frame, "entity_draw", fields).with_columns(size=nw.len().over(fields))
        alone = either([nw.col("size") > LARGEST_WHOLE, *(nw.col(field).is_null() for field in fields)])
        frame = frame.with_columns(draw=nw.when(alone).then(draw).otherwise(nw.col("entity_draw")))
    return _sharing_draw(data.adapter.with_draw(frame, "copy", data.fields(copies))) if copies else frame


def _sharing_draw(frame: Frame) -> Frame:
    """Rows that agree in `copy` take the draw of the first of them, which so stays with its entity."""
    return (
        frame.with_columns(size=nw.len().over("copy"), original=nw.col(ROW).min().over("copy"))
        .with_columns(shared=nw.when(nw.col(ROW) == nw.col("original")).then(nw.col("draw")))
        .with_columns(shared=nw.col("shared").max().over("copy"))
        .with_columns(draw=nw.when(nw.col("size") > LARGEST_WHOLE).then(nw.col("draw")).otherwise(nw.col("shared")))
    )


def _favouring_rare(data: Dataset, frame: Frame, share: float, *, classes: bool) -> tuple[nw.Expr, list[str]]:
    """One over each row's probability of being drawn, and what to say of it."""
    found = class_strata(data) if classes else []
    strata = [(member, size, "with more of the rare classes") for member, size in found if len(found) <= MOST_CLASSES]
    if len(data.folds) == 1:
        held_out = data.measure({0: count(nw.col(HELD_OUT))}, frame)[0]
        strata.append((nw.col(HELD_OUT), held_out, "with more of the held-out rows"))
    rare = [(member, size, words) for member, size, words in strata if 0 < size * share < RARE_ROWS]
    weight = stratified_weight(1 / share, [(member, size, RARE_ROWS) for member, size, _ in rare])
    return weight, list(dict.fromkeys(words for *_, words in rare))


def _refuse_unlearnable(name: str, labels: pl.Series, kind: LabelKind) -> None:
    distinct = labels.n_unique()
    if distinct < BINARY_CLASSES:
        raise CannotCheck(f"the label `{name}` has a single value on the rows drawn, so there is nothing to predict")
    if kind != "numeric" and distinct > CLASS_LIMIT:
        raise CannotCheck(f"the label `{name}` has more classes than the limit of {CLASS_LIMIT:,} for a model")
    if kind != "numeric" and ROWS_PER_CLASS * distinct > len(labels):
        raise CannotCheck(f"the label `{name}` has {distinct:,} classes on {len(labels):,} rows, too many to learn")


def labelled_dataset(run: Run) -> Dataset:
    """Its data, provided that it has a label to predict."""
    spec, data = run.spec, run.dataset
    if data is None:
        raise CannotCheck(f"{spec.file} names no data, and a model needs rows")
    span = spec.locate("label", "column")
    if data.label is None:
        raise CannotCheck(Problem(f"the label `{spec.label}` is not in the data", span))
    if data.table.dtype(data.label).is_nested():
        raise CannotCheck(Problem(f"the label `{spec.label}` holds nested values, not classes or numbers", span))
    return data


def leaks_in(report: Report) -> list[Finding]:
    """The errors and warnings that raise a score. Others are about maintaining the spec, or are waived."""
    return [found for found in report.findings if found.severity != "info" and rulebook.rules()[found.rule].blames]
