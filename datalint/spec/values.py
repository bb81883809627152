"""The kinds of value that a spec's keys take: how each is read, written as YAML, and described to editors."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Annotated, Any, TypeVar, cast

import yaml
from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from datalint import prose
from datalint.document import Key
from datalint.spec.calendars import BusinessDays
from datalint.spec.durations import Duration, parse_duration

T = TypeVar("T")
Json = dict[str, Any]
Moment = datetime | float
"""A point in time, or a number on a numeric time axis."""
MOST_CHOICES = 20
"""No mapping has more keys and no key more values, so a message that lists the choices lists them all."""
_WORDS = r"(\.\.?/)*[A-Za-z_][\w./+-]*( \w[\w.+-]*)*"
_DURATION_OR_DATE = r"[-+]?\d+ ?[bdhmswy][a-z\d]*|\d{4}-\d\d-\d\d"
_PLAIN = re.compile(f"{_WORDS}|{_DURATION_OR_DATE}", re.ASCII)
_KEYWORDS = frozenset({"null", "true", "false", "yes", "no", "on", "off"})
"""With numbers, the text that other YAML readers would take for something else."""
_LONGEST_SIMPLE_KEY = 1_000
"""YAML wants a `?` before keys of over 1,024 characters."""


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Parsed:
    """Annotates a value that `parse` reads from one scalar."""

    def __init__(self, parse: Callable[[str], Any], expected: str, schema: Json) -> None:
        self.parse, self.expected, self.schema = parse, expected, schema

    def read(self, value: Any) -> Any:
        if not isinstance(value, str):
            raise ValueError(f"expected {self.expected}")
        return self.parse(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Json:
        return dict(self.schema)


class ParsedOr:
    """Annotates a value that is one scalar, read as `parsed` says, or else a mapping for `model`."""

    def __init__(self, parsed: Parsed, model: type[Model]) -> None:
        self.parsed, self.model = parsed, model

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(
            lambda value, as_model: as_model(value) if isinstance(value, dict) else self.parsed.read(value),
            handler.generate_schema(self.model),
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Json:
        return {"anyOf": [dict(self.parsed.schema), handler(schema)]}


class Shorthand:
    """Annotates a value with shorter spellings, which `expand` turns into the full one."""

    def __init__(self, expand: Callable[[Any], Any], *schemas: Json) -> None:
        self.expand, self.schemas = expand, schemas

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.expand, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Json:
        return {"anyOf": [*map(dict, self.schemas), handler(schema)]}


def text_means(key: str, schema: Json | None = None) -> Shorthand:
    """A lone scalar stands for the mapping `{key: scalar}`."""
    return Shorthand(lambda value: {key: value} if isinstance(value, str) else value, schema or NAME)


def as_list(value: Any) -> Any:
    """A lone scalar stands for a list of one."""
    return [value] if isinstance(value, str) else value


def only_version(version: int, files: str) -> Parsed:
    """For the `version` key of a kind of file."""

    def parse(text: str) -> int:
        if text != str(version):
            raise ValueError(f"this datalint reads {files} of version {version}, not `{text}`")
        return version

    return Parsed(parse, str(version), {"const": version})


def unknown_key(key: str, valid: Sequence[str]) -> str:
    hint = prose.suggestion(key, valid) or f"; the keys here are {prose.named(valid, most=MOST_CHOICES)}"
    return f"unknown key `{key}`{hint}"


def parse_moment(text: str) -> Moment:
    try:
        number = float(text)
    except ValueError:
        try:
            return datetime.fromisoformat(text)
        except ValueError as error:
            reason = "" if "isoformat" in str(error) else f" ({error})"
            raise ValueError(f"`{text}` is not a time{reason}; write 2026-04-01 or 2026-04-01T09:30:00Z") from None
    if not math.isfinite(number):
        raise ValueError(f"`{text}` is not a finite number")
    return number


def moment_words(moment: Moment) -> str:
    """A moment as a spec would spell it: the date alone at midnight."""
    if not isinstance(moment, datetime):
        return f"{moment:.15g}"
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat()


def is_after(first: Moment, second: Moment) -> bool:
    """Of two bounds in the spec, one without a zone is read in the other's."""
    if isinstance(first, datetime) and isinstance(second, datetime):
        zone = first.tzinfo or second.tzinfo
        return first.replace(tzinfo=first.tzinfo or zone) > second.replace(tzinfo=second.tzinfo or zone)
    assert not isinstance(first, datetime) and not isinstance(second, datetime)
    return first > second


def _parse_length(text: str) -> Duration:
    if (duration := parse_duration(text)).longest < 0:
        raise ValueError(f"`{text}` is negative, but this is a length of time")
    return duration


def _parse_day(text: str) -> date:
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).time() == time():
            return moment.date()
    raise ValueError(f"`{text}` is not a date, such as 2026-12-25")


def durations_in(value: object, key: Key = ()) -> Iterator[tuple[Key, Duration]]:
    """Every duration in a part of a spec, with its key."""
    if isinstance(value, Duration):
        yield key, value
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            yield from durations_in(getattr(value, name), (*key, field.alias or name))
    elif isinstance(value, dict | tuple):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from durations_in(item, (*key, part))


def counts_business_days(value: object) -> bool:
    return any(length.business_days for _, length in durations_in(value))


def on_calendar(value: T, calendar: BusinessDays) -> T:
    """A part of a spec, with every business day in it counted on this calendar."""
    changed: Any = value
    if isinstance(value, Duration):
        changed = value.on(calendar)
    elif isinstance(value, BaseModel):
        update = {name: on_calendar(item, calendar) for name, item in value if counts_business_days(item)}
        changed = value.model_copy(update=update)
    elif isinstance(value, dict):
        changed = {name: on_calendar(item, calendar) for name, item in value.items()}
    elif isinstance(value, tuple):
        changed = tuple(on_calendar(item, calendar) for item in value)
    return cast("T", changed)


NAME: Json = {"type": ["string", "number"]}
SCALAR: Json = {"type": ["string", "number", "boolean", "null"]}
DURATION: Json = {
    "anyOf": [{"type": "string", "pattern": r"^\s*[-+]?\s*(0|[Pp][0-9Tt].*|[0-9.]+ *[A-Za-z].*)$"}, {"const": 0}],
    "examples": ["0d", "-7d", "36h", "3mo", "5bd"],
}
A_MOMENT = Parsed(parse_moment, "a time, such as 2026-04-01", {"type": ["string", "number"]})
OPTIONAL = Shorthand(lambda value: {} if value is None else value, {"type": "null"})
"""A key with nothing after it is an empty mapping."""

TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
"""How a cell typed in a spec reads against a boolean column."""

Name = Annotated[str, Parsed(str, "a name", NAME)]
Names = Annotated[tuple[Name, ...], Shorthand(as_list, NAME)]
Cell = Annotated[str | None, Shorthand(lambda value: value, SCALAR)]
"""A value to look for in a column. It is compared in that column's own type."""
Cells = Annotated[tuple[Cell, ...], Shorthand(lambda value: value if isinstance(value, list) else [value], SCALAR)]
Offset = Annotated[Duration, Parsed(parse_duration, "a duration, such as -7d", DURATION)]
Length = Annotated[Duration, Parsed(_parse_length, "a duration, such as 30d", DURATION)]
Day = Annotated[date, Parsed(_parse_day, "a date, such as 2026-12-25", {"type": "string"})]
Time = Annotated[Moment, A_MOMENT]


def one_line(value: Any) -> str:
    """Text, a number, a boolean, null, or lists and mappings of them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{one_line(key)}: {one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(one_line, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=value.isprintable(), width=float("inf")).rstrip()


def keyed(key: str, indent: str, value: str = "") -> list[str]:
    """The lines of one item of a block mapping. `key` and `value` are spelled already."""
    rest = f": {value}" if value else ":"
    is_simple = len(key.encode()) < _LONGEST_SIMPLE_KEY
    return [f"{indent}{key}{rest}"] if is_simple else [f"{indent}? {key}", f"{indent}{rest}"]
