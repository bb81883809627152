"""Why data could not be read, in words that hold no cell value and no credential."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from datalint.findings import CannotCheck, Problem, Span

if TYPE_CHECKING:
    import polars as pl

NOT_UTF8 = "it is not UTF-8 text; set `encoding` under `data` (--encoding), such as cp1252 or utf-16"
CUT_SHORT = "it is cut short or damaged"
STRAY_QUOTE = "a quote is out of place or never closed; the file may be cut short, or need `quoting: none` under `data`"
_CAUSES = {
    r"^could not parse|^CSV malformed|^found more fields": STRAY_QUOTE,
    r"unable to parse time zone": "Polars cannot read a zone such as +05:30; save its times in UTC or a named zone",
    r"delta table requires reader": "it uses a feature that Polars cannot read, such as column mapping; pass a frame",
    r"No such file or directory|Failed to open local file": "a file of it is missing; was it moved?",
    r"dictionary key must fit": "Polars cannot read pandas' missing categories from it; save it as Parquet",
    r"invalid utf-?8": NOT_UTF8,
    r"\b40[13] [A-Z]|lacked the necessary privileges": "access was refused; check the credentials in the environment",
    r"\b404 Not|NoSuchBucket": "the store has no such object",
    r"(?i)credential": "no usable credentials were found in the environment",
    r"error sending request|Error performing": "the store did not answer the request",
    r"TapeError|at character \d": "each line must be one whole JSON object, with null in place of NaN",
    r"(?i)out.?of.?spec|footer|PAR1|end of file|incomplete frame|corrupt|thrift|fill whole buffer": CUT_SHORT,
}


def refusal(message: str, span: Span | None) -> CannotCheck:
    return CannotCheck(Problem(message, span))


@contextmanager
def reading_of(what: str, span: Span | None = None, *others: type[Exception]) -> Iterator[None]:
    """Turns the errors of Polars and of the system, and any `others`, into a refusal that names `what`."""
    from polars.exceptions import PanicException, PolarsError

    expected: tuple[type[BaseException], ...] = (PolarsError, PanicException, OSError, *others)
    try:
        yield
    except (CannotCheck, MemoryError):
        raise
    except expected as error:
        # A traceback would print the original, which may quote cells.
        cause = error if os.environ.get("DATALINT_DEBUG") else None
        raise refusal(f"cannot read {what}: {_cause(error)}", span) from cause


def collect(query: "pl.LazyFrame", *, in_memory: bool = False) -> "pl.DataFrame":
    with reading_of("the data"):
        return query.collect(engine="in-memory" if in_memory else "auto")


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = str(error)
    if known := next((cause for sign, cause in _CAUSES.items() if re.search(sign, text)), None):
        return known
    # Libraries put values and addresses after a quote, a bracket or a scheme. A path may hold partitions' values.
    opening = re.split(r"""[\n"'`\[{(]|\S*[/\\=]""", text, maxsplit=1)[0].strip(" :")
    return f"{opening} ({type(error).__name__})".lstrip()
