"""What the three rules on exports share: whether they can run, and whether a change follows the label."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from datalint import prose
from datalint.checks.context import NO_DATA, Context, Pointer
from datalint.findings import Example, Skip
from datalint.spec.resolved import Export

if TYPE_CHECKING:
    import narwhals as nw

    from datalint.io.table import Frame
    from datalint.point_in_time.exports import Comparison

SIGNIFICANCE = 1e-3
"""For saying that a change follows the label. It words a finding, and never decides one."""


def why_unable(context: Context, *, snapshots_only: bool = False) -> str | None:
    spec = context.spec
    if not (spec.model.snapshots if snapshots_only else spec.exports):
        return spec.undeclared("snapshots")
    if context.dataset is None:
        return NO_DATA
    if not all(name in context.data.table for name in spec.row_key):
        return "a column of the key is not in the data"
    return context.lacks("label") if snapshots_only else None


def compared(context: Context) -> "Comparison":
    from datalint.point_in_time.exports import comparison

    return comparison(context.spec, context.data)


def unmatched(context: Context, *, snapshots_only: bool = False) -> Iterator[Skip]:
    key = prose.named(context.spec.row_key)
    for one in compared(context).coverage:
        if snapshots_only and one.export.taken_at is None:
            continue
        if not one.matched:
            yield context.skip(f"no row of {one.export.title} has the {key} of a row of the table")
        elif one.keyless:
            yield context.skip(f"{prose.counted(one.keyless, 'row')} of {one.export.title} with a null in {key}")


def exports_in(context: Context, pairs: "Frame") -> list[Export]:
    from datalint.io.table import ORIGIN
    from datalint.point_in_time.exports import earlier

    found = context.data.collect(pairs.select(earlier(ORIGIN)).unique()).to_series()
    return [context.spec.exports[index] for index in sorted(found)]


def titles(exports: list[Export]) -> str:
    return prose.listed((export.title for export in exports), most=3)


def export_marks(context: Context, exports: list[Export], note: str) -> list[Pointer]:
    return [context.mark(*export.key, "data", note=note) for export in exports[:3]]


def with_earlier_values(context: Context, examples: Sequence[Example], name: str, changes: "Frame") -> list[Example]:
    """`examples` are the first rows of `changes`, which holds the export's value as THEN."""
    from datalint.io.table import ORIGIN, ROW
    from datalint.point_in_time.exports import THEN, earlier

    if not context.data.show_values:
        return list(examples)
    first = changes.select(ROW, THEN, export=earlier(ORIGIN)).sort(ROW, "export")
    cells = context.data.collect(first.head(len(examples) * len(context.spec.exports)))
    values = cells.unique(ROW, keep="first", maintain_order=True)[THEN]
    return [
        example._replace(values={**(example.values or {}), f"{name} (earlier)": None if value is None else str(value)})
        for example, value in zip(examples, values, strict=False)
    ]


class Group(NamedTuple):
    """The rows with one label. `total` and `squares` sum the amounts by which some of them changed."""

    rows: int
    amounts: int
    total: float
    squares: float


def by_label(context: Context, rows: "Frame", label: "nw.Expr", amount: "nw.Expr | None" = None) -> dict[str, Group]:
    """Keyed by words for each class or, of a numeric label, for each side of its median."""
    import narwhals as nw

    from datalint.analysis.sampling import LARGEST
    from datalint.dataset.labels import label_kind
    from datalint.point_in_time.exports import label_sample

    name = context.spec.label
    if context.data.label is None:
        return {}
    labels = label_sample(context.data)
    is_amount = label_kind(labels) == "numeric" and labels.dtype.is_numeric()
    amount = nw.lit(None, nw.Float64) if amount is None else nw.when(amount.abs() < LARGEST).then(amount)
    marked = rows.filter(~label.is_null()).select(group=label > labels.median() if is_amount else label, amount=amount)
    sums = marked.with_columns(square=nw.col("amount") * nw.col("amount")).group_by("group")
    query = sums.agg(nw.len(), nw.col("amount").count().alias("amounts"), nw.col("amount", "square").sum())
    return {
        f"a {'high' if group else 'low'} `{name}`" if is_amount else f"`{name}` = {prose.cell_words(group)}": Group(
            size, amounts, total or 0.0, squares or 0.0
        )
        for group, size, amounts, total, squares in sorted(context.data.collect(query).rows())
    }


def follows_label(everyone: dict[str, Group], hit: dict[str, Group]) -> str:
    """Whether the rows that were `hit`, or the amounts by which they changed, go with one class."""
    from datalint.analysis.significance import log_binomial_tail, log_p_limit, z_limit

    if len(everyone) < 2 or not hit:
        return ""
    rows, hits = (sum(group.rows for group in groups.values()) for groups in (everyone, hit))
    log_p, words = min((log_binomial_tail(one.rows, hits, everyone[w].rows / rows), w) for w, one in hit.items())
    if log_p < log_p_limit(SIGNIFICANCE, len(everyone)):
        size, own = everyone[words].rows, hit[words].rows
        shares = prose.percent(own, size), prose.percent(hits - own, rows - size)
        return f"; this follows the label: {shares[0]} of the rows with {words}, and {shares[1]} of the others"
    amounts, total, squares = (sum(group[part] for group in hit.values()) for part in (1, 2, 3))
    for words, one in reversed(hit.items()):
        if 0 < one.amounts < amounts:
            # The variance of all amounts makes this a permutation test. Equal amounts differ by float noise alone.
            variance = max(squares / amounts - (total / amounts) ** 2, SIGNIFICANCE**2 * squares / amounts)
            gap = one.total / one.amounts - (total - one.total) / (amounts - one.amounts)
            error = math.sqrt(variance * (1 / one.amounts + 1 / (amounts - one.amounts)))
            if abs(gap) > z_limit(SIGNIFICANCE, 2 * len(hit)) * error:
                way = "up" if gap > 0 else "down"
                return f"; this follows the label: it moves the rows with {words} {way} against the others"
    return "; nothing shows that this follows the label"
