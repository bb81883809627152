"""The keys of a spec."""

from datetime import date
from typing import Annotated, Literal, Self, get_args

from pydantic import ConfigDict, Field, field_validator, model_validator

from datalint import prose
from datalint.findings import Severity
from datalint.spec.aggregates import Aggregate
from datalint.spec.calendars import USUAL_WEEKEND, WEEK, WEEKDAYS, BusinessDays, Weekday
from datalint.spec.data import DataOrPath
from datalint.spec.durations import ZERO, Duration, parse_duration
from datalint.spec.formulas import Formula, parse_formula
from datalint.spec.splits import Split
from datalint.spec.values import (
    A_MOMENT,
    DURATION,
    NAME,
    OPTIONAL,
    Day,
    Length,
    Model,
    Moment,
    Name,
    Names,
    Offset,
    Parsed,
    ParsedOr,
    Shorthand,
    Time,
    as_list,
    only_version,
    text_means,
)

Word = Literal["before", "after", "unknown"]
FittedOn = Literal["all", "train", "out_of_fold"]
Closed = Literal["left", "right", "both", "none"]
_WORDS: tuple[Word, ...] = get_args(Word)
_DAY_NAMES = {*WEEKDAYS, "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
_Level = Literal["error", "warning", "info", "off"]
_Version = Annotated[int, only_version(1, "specs")]


class Timestamp(Model):
    """A moment that differs from row to row."""

    column: Name = Field(description="The column that holds the moment.")
    offset: Offset = Field(default=ZERO, description="Added to the column's value.")


def _parse_availability(text: str) -> Duration | Word:
    for word in _WORDS:
        if text.strip().lower() == word:
            return word
    if not any(map(str.isdigit, text)):
        hint = prose.suggestion(text, _WORDS) or f"; for a per-row timestamp write {{column: {text}}}"
        raise ValueError(f"`{text}` is not a duration, `before`, `after` or `unknown`{hint}")
    return parse_duration(text)


def _day_names(value: object) -> object:
    """`Saturday` is `sat`."""
    names = as_list(value)
    if not isinstance(names, list):
        return value
    return [name[:3].lower() if str(name).lower() in _DAY_NAMES else name for name in names]


_AN_AVAILABILITY = Parsed(
    _parse_availability,
    "a duration, `before`, `after`, `unknown` or {column: ...}",
    {"anyOf": [{"enum": list(_WORDS)}, DURATION]},
)
AvailableAt = Annotated[Duration | Word | Timestamp, ParsedOr(_AN_AVAILABILITY, Timestamp)]
TimestampOrName = Annotated[Timestamp, text_means("column")]


class PredictionPoint(Timestamp):
    """Each row's moment of prediction, t0."""

    unit: Length | None = Field(default=None, description="Makes a numeric column a time axis: the length of one step.")

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.unit == ZERO:
            raise ValueError("`unit` must be longer than zero")
        return self


class Calendar(Model):
    """The days that a duration such as `5bd` passes over."""

    weekend: Annotated[tuple[Weekday, ...], Shorthand(_day_names, {"type": "string"})] = USUAL_WEEKEND
    holidays: Annotated[tuple[Day, ...], Shorthand(as_list, NAME)] = ()

    @model_validator(mode="after")
    def _has_business_days(self) -> Self:
        if len(set(self.weekend)) == WEEK:
            raise ValueError("the `weekend` leaves no business day")
        return self

    @property
    def business_days(self) -> BusinessDays:
        return BusinessDays.of(self.weekend, self.holidays)


class Entity(Model):
    """What the rows are about, such as a customer."""

    keys: Names = Field(description="A column, or a list that is one composite key.")
    scoring: Literal["new", "known"] | None = Field(
        default=None, description="Whether production meets new entities (the default) or re-scores known ones."
    )

    @model_validator(mode="after")
    def _has_keys(self) -> Self:
        if not self.keys or len(set(self.keys)) < len(self.keys):
            raise ValueError("`keys` needs at least one column, each named once")
        return self


class Period(Model):
    """A stretch of time, as offsets from the prediction point."""

    start: Offset | None = Field(default=None, alias="from", description="Where it begins.")
    to: Offset | None = Field(default=None, description="Where it ends.")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.start is not None and self.to is not None and self.to.is_shorter_than(self.start):
            raise ValueError(f"the window runs backwards, from {self.start} to {self.to}")
        return self


class Window(Period):
    """The events that a column looks at. By default: from the beginning to the prediction point."""

    to: Offset = Field(default=ZERO, description="Where it ends.")
    closed: Closed = Field(default="left", description="The ends that it includes.")
    as_of: bool = Field(default=False, description="Only events available at the prediction point were used.")
    rows: int | None = Field(default=None, ge=1, le=2**31, description="Only so many of its latest events.")
    anchor: Name | None = Field(default=None, description="A time column that the offsets count from, in place of t0.")

    @property
    def includes_end(self) -> bool:
        return self.closed in ("right", "both")

    @property
    def ends_on_t0(self) -> bool:
        """Whether the last instant that it includes is that of the prediction."""
        return self.anchor is None and self.includes_end and not self.to.longest


class LabelWindow(Period):
    """The period that a label describes."""

    closed: Closed | None = Field(default=None, description="The ends that its `aggregate` includes; by default any.")


class Label(Model):
    """What the model predicts."""

    column: Name
    maturation: Length | None = Field(
        default=None, description="How long after the prediction point the label is final."
    )
    available_at: TimestampOrName | None = Field(default=None, description="When each row's label was known.")
    window: LabelWindow | None = Field(
        default=None, description="The period it describes; by default t0 to maturation."
    )
    aggregate: Aggregate | None = Field(default=None, description="How it is computed from that period's events.")
    observed_until: Annotated[Moment | Timestamp, ParsedOr(A_MOMENT, Timestamp)] | None = Field(
        default=None, description="When the outcomes were extracted."
    )

    @field_validator("available_at", mode="before")
    @classmethod
    def _is_a_timestamp(cls, value: object) -> object:
        if isinstance(value, str):
            try:
                parse_duration(value)
            except ValueError:
                return value
            raise ValueError(
                f"this names the column of each label's timestamp; for a fixed wait write `maturation: {value}`"
            )
        return value

    @property
    def takes(self) -> Duration | None:
        """The maturation, or the end of the label's period if that is later: it cannot be final sooner."""
        end = self.window.to if self.window else None
        if self.maturation is None or (end is not None and self.maturation.is_shorter_than(end)):
            return end
        return self.maturation


class Source(Model):
    """A table that features are made from."""

    time: Name | None = Field(default=None, description="The column that says when each event happened.")
    data: DataOrPath | None = None
    delay: Length | None = Field(default=None, description="How long an event takes to become available.")
    available_at: TimestampOrName | None = Field(default=None, description="When each event arrived.")
    valid_to: Name | None = Field(default=None, description="The column until which an event holds; null is open.")
    known_in_advance: bool = Field(default=False, description="Its values for later moments are fixed ahead.")
    owner: Name | None = None
    description: str | None = None

    @model_validator(mode="after")
    def _has_time(self) -> Self:
        if self.time is None and (self.delay is not None or self.available_at or self.valid_to is not None):
            raise ValueError("`delay`, `available_at` and `valid_to` need the source's `time`")
        return self

    @property
    def time_columns(self) -> dict[str, str]:
        """By the key that names each."""
        arrival = self.available_at.column if self.available_at else None
        named = {"time": self.time, "available_at": arrival, "valid_to": self.valid_to}
        return {key: column for key, column in named.items() if column is not None}


class Column(Model):
    """When a column is available, or how it was made."""

    available_at: AvailableAt | None = Field(default=None, description="When the stored value was last written.")
    owner: Name | None = Field(default=None, description="Who can answer for the column.")
    description: str | None = None
    role: Literal["feature", "ignore"] | None = Field(default=None, description="Whether the model gets the column.")
    derived_from: Names = Field(default=(), description="The columns of the same row that it is computed from.")
    expr: Annotated[Formula, Parsed(parse_formula, "a formula", {"type": "string"})] | None = Field(
        default=None, description="Its formula over the row's columns, such as spend / (orders + 1)."
    )
    aggregate: Aggregate | None = None
    window: Window | None = None
    fitted_on: FittedOn | None = Field(default=None, description="The rows that its statistic was learned from.")
    known_in_advance: bool = Field(default=False, description="Its values for later moments are fixed ahead.")

    @property
    def says_how_made(self) -> bool:
        return bool(self.derived_from or self.expr or self.aggregate or self.window or self.fitted_on)


class Served(Model):
    """The features as they were logged at prediction time, for some of the rows."""

    data: DataOrPath

    @model_validator(mode="after")
    def _has_location(self) -> Self:
        if self.data.location is None:
            raise ValueError("`data` needs a `path` or a `table`")
        return self


class Snapshot(Served):
    """An earlier export of the table."""

    taken_at: Time = Field(description="When it was exported.")


class Step(Model):
    """A preprocessing step that learns from rows."""

    step: str = Field(description="Such as impute, scale, encode, select or resample.")
    columns: Names = Field(default=(), description="Names and patterns; by default every feature.")
    fitted_on: FittedOn


class RuleSetting(Model):
    """A rule's severity, and any of its thresholds."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[float, Field(allow_inf_nan=False, ge=0)]] = Field(init=False)

    severity: Annotated[
        _Level | None,
        # YAML 1.1 writers save a bare `off` as false.
        Shorthand(lambda value: "off" if value == "false" else value, {"const": False}),
    ] = None


class Waiver(Model):
    """An accepted finding."""

    rule: str
    reason: str = Field(pattern=r"\S", description="Why it is accepted.")
    column: Name | None = Field(default=None, description="A name or pattern; by default any finding of the rule.")
    until: date | None = Field(default=None, description="The last day on which it waives.")
    max_rows: int | None = Field(default=None, ge=0, description="The most rows that it waives.")
    severity: Literal["error", "warning"] | None = Field(
        default=None, description="With `warning`, it does not cover an error."
    )


class Include(Model):
    """A file of columns and sources that specs share."""

    version: _Version = 1
    owner: Name | None = Field(default=None, description="Who answers for the columns that name no owner.")
    include: Names = Field(default=(), description="Files of further columns and sources, relative to this file.")
    sources: Annotated[dict[str, Source], OPTIONAL] = {}
    columns: Annotated[dict[str, Annotated[Column, OPTIONAL]], OPTIONAL] = Field(
        default={}, description="Names and * patterns."
    )


class SpecFile(Include):
    """A datalint spec: when each column of a dataset is known, relative to the prediction."""

    version: _Version
    name: Name | None = None
    description: str | None = None
    data: DataOrPath | None = Field(
        default=None, description="The table. Without it, only the declarations are linted."
    )
    key: Names = Field(default=(), description="The columns that name a row, by which builds and exports are matched.")
    prediction_point: Annotated[PredictionPoint, text_means("column")] | None = None
    calendar: Annotated[Calendar, OPTIONAL] = Field(
        default_factory=Calendar.model_construct, description="For durations in business days."
    )
    entities: tuple[Annotated[Entity, text_means("keys")], ...] = ()
    label: Annotated[Label, text_means("column")]
    split: Split | None = None
    snapshots: tuple[Snapshot, ...] = ()
    served: Served | None = None
    preprocessing: tuple[Step, ...] = ()
    rules: Annotated[
        dict[str, Annotated[RuleSetting, text_means("severity", {"enum": [*get_args(_Level), False]})]], OPTIONAL
    ] = {}
    waivers: Annotated[tuple[Waiver, ...], Shorthand(lambda value: value or (), {"type": "null"})] = ()

    def severity(self, rule: str, own: Severity) -> Severity:
        """That at which a finding of the rule is reported. What is only `info` is no fault, and stays so."""
        setting = self.rules.get(rule)
        if setting is None or setting.severity is None or setting.severity == "off" or own == "info":
            return own
        return setting.severity
