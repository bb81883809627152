"""One file or frame, opened but not yet typed."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

import polars as pl

from datalint import prose
from datalint.dataset.reading.failures import refusal
from datalint.findings import Span


class Part(NamedTuple):
    file: str
    names: tuple[str | None, ...]
    """The user's name for each column of `frame`; None where the header is blank."""
    frame: pl.LazyFrame
    text: Literal["cells", "json", "typed"] = "typed"
    """What a string may stand for: anything, a time, or only itself."""
    size: float = 0
    """About how many bytes it takes, if it is text that has yet to be parsed."""
    decimal: str | None = "."
    """None where the first lines do not tell."""
    head: Sequence[Sequence[str]] = ()
    """The first rows, where they have been read already."""
    with_floats: Callable[[Collection[int]], pl.LazyFrame] | None = None
    """`frame` with the columns at these places read straight as floats, which is faster than by way of text."""
    refuse_ragged: Callable[[], None] | None = None
    """Looks for a row with too few or too many cells, at the cost of a pass."""
    partitions: tuple[tuple[str, str | None], ...] = ()


def refuse_repeats(names: Sequence[str | None], file: str, span: Span | None) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1 and name is not None]:
        raise refusal(f"the header of {file} repeats {prose.named(repeated)}; give each column its own name", span)


def without_blank_rows(frame: pl.LazyFrame) -> pl.LazyFrame:
    """A line of spaces lands in the first column."""
    (first, dtype), *others = frame.collect_schema().items()
    filled = pl.col(first).str.strip_chars() != "" if dtype == pl.String else pl.col(first).is_not_null()
    return frame.filter(pl.any_horizontal(filled, *(pl.col(name).is_not_null() for name, _ in others)))
