"""The keys that say how a feature or a label is computed from events."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from datalint import prose
from datalint.spec.values import (
    NAME,
    SCALAR,
    Cells,
    Length,
    Model,
    Name,
    Parsed,
    ParsedOr,
    Shorthand,
    as_list,
    parse_moment,
)

# Each has an entry in `point_in_time.functions.FUNCTIONS`.
Function = Literal[
    "count",
    "sum",
    "mean",
    "min",
    "max",
    "std",
    "n_unique",
    "last",
    "first",
    "median",
    "any",
    "none",
    "time_since_first",
    "time_since_last",
]
AGES: tuple[Function, ...] = ("time_since_first", "time_since_last")
DECAYING: tuple[Function, ...] = ("sum", "count", "mean")
_OF_EVENTS_ALONE: tuple[Function, ...] = ("count", "any", "none", *AGES)
"""These need no column to read."""


def _paired_keys(value: object) -> object:
    names = as_list(value)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: name for name in names}
    return value


def _parse_limit(text: str) -> str:
    """It stays text, since a float would lose digits of a long whole number."""
    try:
        parse_moment(text)
    except ValueError:
        raise ValueError(f"`{text}` is not a number, or a time such as 2026-04-01") from None
    return text


Limit = Annotated[str, Parsed(_parse_limit, "a number or a time", NAME)]


class Condition(Model):
    """Comparisons that an event's value must all pass."""

    gt: Limit | None = Field(default=None, description="Greater than.")
    ge: Limit | None = Field(default=None, description="At least.")
    lt: Limit | None = Field(default=None, description="Less than.")
    le: Limit | None = Field(default=None, description="At most.")
    ne: Cells = Field(default=(), description="None of these values.")

    @model_validator(mode="after")
    def _compares(self) -> Self:
        if not (self.limits or self.ne) or len(self.limits) < len(self.model_fields_set - {"ne"}):
            raise ValueError("give `gt`, `ge`, `lt`, `le` or `ne` a value to compare with")
        return self

    @property
    def limits(self) -> dict[str, str]:
        given = {"gt": self.gt, "ge": self.ge, "lt": self.lt, "le": self.le}
        return {key: limit for key, limit in given.items() if limit is not None}


class _CellOrCells(Parsed):
    def read(self, value: Any) -> tuple[str | None, ...]:
        cells = value if isinstance(value, list) else [value]
        if not all(cell is None or isinstance(cell, str) for cell in cells):
            raise ValueError(f"expected {self.expected}")
        return tuple(cells)


_CELLS = _CellOrCells(
    str,
    "a value, a list of values, or a comparison such as {gt: 50}",
    {"anyOf": [SCALAR, {"type": "array", "items": SCALAR}]},
)
Filter = Annotated[tuple[str | None, ...] | Condition, ParsedOr(_CELLS, Condition)]


class Aggregate(Model):
    """A statistic of other rows or of a source's events."""

    function: Function | None = Field(default=None, description="Without it, only the timing is checked.")
    of: Name | None = Field(default=None, description="The column that is aggregated.")
    by: Annotated[dict[str, Name], Shorthand(_paired_keys, NAME, {"type": "array", "items": NAME})] = Field(
        default={}, description="Keys, or a mapping of the table's names to the source's."
    )
    source: Name | None = Field(default=None, description="An entry of `sources`; by default the table's own rows.")
    where: dict[str, Filter] = Field(default={}, description="Only events with these values, or limits, count.")
    unit: Length | None = Field(default=None, description="What a time since an event is counted in; by default 1d.")
    half_life: Length | None = Field(default=None, description="The age at which an event counts for half.")

    @model_validator(mode="after")
    def _uses_its_keys(self) -> Self:
        if self.of is None and self.function not in (None, *_OF_EVENTS_ALONE):
            raise ValueError(f"`{self.function}` needs `of`, the column to aggregate")
        for key, length, functions in (("unit", self.unit, AGES), ("half_life", self.half_life, DECAYING)):
            if length is not None and self.function not in functions:
                raise ValueError(f"`{key}` needs the function {prose.named(functions, joiner='or')}")
            if length is not None and not length:
                raise ValueError(f"`{key}` must be longer than zero")
            if length and length.business_days:
                raise ValueError(f"`{key}` cannot be in business days, which have no fixed length")
        return self

    @property
    def reads(self) -> tuple[str, ...]:
        """The events' columns whose values decide the result."""
        return (*([] if self.of is None else [self.of]), *self.where)

    @property
    def levels(self) -> dict[str, tuple[str | None, ...]]:
        """The values that `where` looks for in each column, to take or to leave out."""
        return {name: test.ne if isinstance(test, Condition) else test for name, test in self.where.items()}
