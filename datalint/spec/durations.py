"""Lengths of time, as a spec writes them."""

import re
from calendar import monthrange
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from datalint.spec.calendars import EPOCH, MONDAY_TO_FRIDAY, WEEK, BusinessDays, most_days

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MEAN_MONTH = 146_097 * DAY // 4_800
"""The Gregorian calendar repeats after 146,097 days, which are 4,800 months."""
MOST_YEARS = 1_000
"""Any time in the data, moved by so much, still fits 64-bit microseconds."""
LONGEST = MOST_YEARS * 366 * DAY
MOST_CHARACTERS = 100
"""Every unit spelled out takes fewer, and longer text would only slow the pattern and flood the message."""


class Duration(NamedTuple):
    """Months, business days and days follow the calendar, in that order; then microseconds follow the clock."""

    months: int = 0
    days: int = 0
    micros: int = 0
    business_days: int = 0
    calendar: BusinessDays = MONDAY_TO_FRIDAY
    """The default wherever there are no business days to count, so that equal lengths are equal."""

    def on(self, calendar: BusinessDays) -> "Duration":
        return Duration(*self[:4], calendar if self.business_days else MONDAY_TO_FRIDAY)

    def times(self, factor: int) -> "Duration":
        amounts = (self.months * factor, self.days * factor, self.micros * factor, self.business_days * factor)
        return Duration(*amounts).on(self.calendar)

    def plus(self, other: "Duration") -> "Duration":
        business_days = self.business_days + other.business_days
        total = Duration(self.months + other.months, self.days + other.days, self.micros + other.micros, business_days)
        return total.on(self.calendar if self.business_days else other.calendar) if business_days else total

    def minus(self, other: "Duration") -> "Duration":
        return self.plus(-other)

    def __neg__(self) -> "Duration":
        return self.times(-1)

    def __bool__(self) -> bool:
        return self.moves_date or bool(self.micros)

    @property
    def moves_date(self) -> bool:
        """Whether any of it follows the calendar."""
        return bool(self.months or self.business_days or self.days)

    @property
    def longest(self) -> int:
        """The most microseconds that this can last: a month is 28 to 31 days, and a year 365 or 366."""
        years, months = divmod(abs(self.months), 12)
        days = years * 366 + months * 31 if self.months > 0 else -(years * 365 + months * 28)
        days += most_days(self.calendar, self.business_days) if self.business_days else 0
        return (days + self.days) * DAY + self.micros

    @property
    def on_even_calendar(self) -> int:
        """In microseconds on a numeric time axis, whose months are equally long so that like units still cancel."""
        business_day = WEEK * DAY // len(self.calendar.workweek)
        return self.months * MEAN_MONTH + self.business_days * business_day + self.days * DAY + self.micros

    def may_exceed(self, other: "Duration") -> bool:
        """Whether this can be longer than `other`, once like units have cancelled."""
        return self.minus(other).longest > 0

    def is_shorter_than(self, other: "Duration") -> bool:
        """Whatever the calendar, once like units have cancelled."""
        return self.minus(other).longest < 0

    def after(self, moment: datetime) -> datetime:
        """The moment this long after `moment`, on its own calendar. It stops at the calendar's ends."""
        try:
            year, month = divmod(moment.year * 12 + moment.month - 1 + self.months, 12)
            day = min(moment.day, monthrange(year, month + 1)[1])
            moved = moment.replace(year=year, month=month + 1, day=day)
            if self.business_days:
                start = (moved.date() - EPOCH).days
                moved += timedelta(days=self.calendar.moved(start, self.business_days) - start)
            moved += timedelta(days=self.days)
            if moment.tzinfo is None:
                return moved + timedelta(microseconds=self.micros)
            return (moved.astimezone(UTC) + timedelta(microseconds=self.micros)).astimezone(moment.tzinfo)
        except (OverflowError, ValueError):
            return (datetime.max if self.longest > 0 else datetime.min).replace(tzinfo=moment.tzinfo)

    def after_all_before(self, bound: datetime) -> datetime:
        """The bound on where the moments before `bound` land. By business days, Friday night passes Saturday noon."""
        if not self.business_days or bound.date() == datetime.min.date():
            return self.after(bound)
        tick = Duration(micros=1)
        ends = (bound, bound.replace(hour=0, minute=0, second=0, microsecond=0))
        return max(tick.after(self.after((-tick).after(end))) for end in ends)

    @classmethod
    def elapsed(cls, micros: int) -> "Duration":
        """A measured length, with its whole days counted as days."""
        days, rest = divmod(abs(micros), DAY)
        return cls(0, days, rest) if micros >= 0 else cls(0, -days, -rest)

    def _parts(self) -> list[tuple[float, str, str]]:
        """The amount, symbol and name of each unit in use."""
        even = evened(self) if self.days * self.micros < 0 else self
        hours, rest = divmod(abs(even.micros), HOUR)
        minutes, rest = divmod(rest, MINUTE)
        sign = -1 if even.micros < 0 else 1
        parts: list[tuple[float, str, str]] = [
            (even.months, "mo", "month") if even.months % 12 else (even.months // 12, "y", "year"),
            (even.business_days, "bd", "business day"),
            (even.days, "d", "day"),
            (sign * hours, "h", "hour"),
            (sign * minutes, "min", "minute"),
            (sign * rest / SECOND, "s", "second"),
        ]
        return [part for part in parts if part[0]]

    def __str__(self) -> str:
        """The spelling for a spec, such as `-1d12h`. Months against days count at their longest."""
        parts = self._parts()
        if len({amount < 0 for amount, _, _ in parts}) > 1:
            return str(Duration.elapsed(self.longest))
        text = "".join(f"{_number(amount)}{symbol}" for amount, symbol, _ in parts)
        return ("-" if self.longest < 0 else "") + (text or "0d")

    def words(self) -> str:
        """The length without its sign, such as `1 day 12 hours`."""
        parts = self._parts()
        if len({amount < 0 for amount, _, _ in parts}) > 1:
            return f"up to {Duration.elapsed(self.longest).words()}"
        said = [f"{_number(amount)} {name}{'s' * (abs(amount) != 1)}" for amount, _, name in parts]
        return " ".join(said) or "0 days"

    def relative_to(self, moment: str) -> str:
        """Such as `4 days after the prediction`."""
        if not self.longest:
            return f"at {moment}"
        return f"{self.words()} {'after' if self.longest > 0 else 'before'} {moment}"


def evened(length: Duration) -> Duration:
    """On the spec alone a day is 24 hours, so `24h` is a rewording of `1d`."""
    even = Duration.elapsed(length.days * DAY + length.micros)
    return length._replace(days=even.days, micros=even.micros)


def _number(amount: float) -> str:
    return f"{abs(amount):.6f}".rstrip("0").rstrip(".")


ZERO = Duration()
ONE_DAY = Duration(days=1)
_UNITS = {
    spelling: unit
    for spellings, unit in {
        "y yr yrs year years": Duration(months=12),
        "mo mos month months": Duration(months=1),
        "w wk wks week weeks": Duration(days=7),
        "d day days": ONE_DAY,
        "bd bday bdays businessday businessdays": Duration(business_days=1),
        "h hr hrs hour hours": Duration(micros=HOUR),
        "min mins minute minutes": Duration(micros=MINUTE),
        "s sec secs second seconds": Duration(micros=SECOND),
        "ms millisecond milliseconds": Duration(micros=1_000),
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = r"([0-9]{1,15}(?:\.[0-9]{1,9})?)"
_EXAMPLES = "such as -7d, 36h, 15min, 3mo, 5bd, 1d12h or P30D"


@lru_cache(maxsize=4096)
def parse_duration(text: str) -> Duration:
    """Read `-7d`, `1d12h`, `30 days`, `P30D` or `0`. Raises ValueError with the reason."""
    typed = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    body = typed[1:].lstrip() if typed.startswith(("+", "-")) else typed
    body = body.replace("business day", "businessday")
    if body == "0":
        return ZERO
    if body.startswith("p"):
        calendar, _, clock = body[1:].partition("t")
        body = calendar.replace("m", "mo") + clock.replace("m", "min")
    if re.fullmatch(_AMOUNT, body):
        raise ValueError(f"`{text}` is ambiguous without a unit; write {typed}d for days or {typed}h for hours")
    part = rf"{_AMOUNT} *([a-z]+)[ ,]*"
    if len(body) > MOST_CHARACTERS or not re.fullmatch(f"(?:{part})+", body):
        raise ValueError(f"`{text[:MOST_CHARACTERS]}` is not a duration, {_EXAMPLES}")
    total = ZERO
    for amount, unit in re.findall(part, body):
        total = total.plus(_scaled(amount, unit, text))
    if total.longest > LONGEST:
        raise ValueError(f"`{text}` is longer than the limit of {MOST_YEARS:,} years")
    return -total if typed.startswith("-") else total


def _scaled(amount: str, spelling: str, text: str) -> Duration:
    if spelling == "m":
        raise ValueError(f"`{text}` is ambiguous; write {amount}min for minutes or {amount}mo for months")
    if spelling not in _UNITS:
        raise ValueError(f"`{text}` is not a duration, {_EXAMPLES}")
    whole, _, fraction = amount.partition(".")
    unit, times, scale = _UNITS[spelling], int(whole + fraction), 10 ** len(fraction)
    months, part_month = divmod(unit.months * times, scale)
    if part_month:
        raise ValueError(f"`{text}` holds part of a month, which has no fixed length; write it in days")
    business_days, part_business_day = divmod(unit.business_days * times, scale)
    if part_business_day:
        raise ValueError(f"`{text}` holds part of a business day, which has no fixed length; write that part in hours")
    days, part_day = divmod(unit.days * times, scale)
    return Duration(months, days, (unit.micros * times + part_day * DAY) // scale, business_days)
