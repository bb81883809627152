"""How text spells missing values, numbers and times. A few cells suggest the spelling, and Polars parses them all."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import polars as pl

from datalint.spec.data import Data
from datalint.spec.durations import HOUR

NULL_WORDS = ("NA", "N/A", "n/a", "NULL", "null", "Null", "None")
"""The usual spellings of null that may also be a key or a class."""
USUAL_NULLS = (*NULL_WORDS, "#N/A", "<NA>", "NaN", "nan", "NaT", "\\N")
PLACEHOLDERS = ("-", "--", "\u2013", "\u2014", "?", ".", "na", "n.a.", "N.A.", "none", "NONE", "nil", "(null)")
"""Null among numbers, times or booleans. Among words, each may be a word."""
SPREADSHEET_ERRORS = ("#DIV/0!", "#NUM!", "#NULL!", "#REF!", "#VALUE!", "#NAME?")
_SPACERS = " '\u2019\u00a0\u202f"
_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
_CODE = re.compile(r"[-+]?(?:0[0-9]|[0-9]{19,}$)")
_SIGN = "[-+\u2212]?"
_CURRENCY = "[$\u20ac\u00a3\u00a5\u20b9]"
_UNITS = (("", ""), (f"{_CURRENCY} ?-?", ""), ("", f"[{_SPACERS}]?{_CURRENCY}"), ("", " ?%"))
"""What may stand before and after every number of a column."""
_ORDERS = ("dmy", "mdy", "ymd")
_FULL_YEAR = len("2024")
_FIXED_FRACTIONS = (3, 6, 9)
"""The digits of a second that chrono can read at a fixed width, on which Polars is several times faster."""
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SPELLING = re.compile(
    r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?P<pause>,? ))?"
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<ab>[-/. ]|\. )(?P<b>\d\d?|{_MONTH})(?P<bc>[-/. ]|[.,] )(?P<c>\d{{4}}|\d\d?)"
    r"(?:(?P<at>[T_ ]|, | at )\d\d?:\d\d(?P<seconds>:\d\d)?(?:\.(?P<fraction>\d+))?(?P<half> ?[ap]m)?"
    r"(?P<gap> ?)(?:(?P<offset>Z|[-+]\d\d(?::?\d\d)?)|(?P<utc>UTC|GMT))?)?",
    re.IGNORECASE | re.ASCII,
)
_OFFSET = re.compile(r"%[#:]*z|%\+")
_UTC = re.compile(r"%s|(?:UTC|GMT|(?<!%)Z)$")
_CLOCK = re.compile(r"%[-_0]?[HIklMSTRXrcs+]")


def nulls_of(data: Data) -> tuple[str, ...]:
    stated = data.null_values
    return ("", *(USUAL_NULLS if stated is None else ("null" if cell is None else cell for cell in stated)))


class Number(NamedTuple):
    """One way to read a column as numbers. Without a `pattern`, cells are as Polars itself spells them."""

    whole: bool
    mark: str = "."
    pattern: str | None = None

    def parsed(self, text: pl.Expr) -> pl.Expr:
        """Null where a cell is spelled otherwise."""
        if self.pattern:
            bare = text.str.replace_all(f"[{groupers(self.mark)})]|{_CURRENCY}", "")
            bare = bare.str.replace_many([",", "\u2212", "(", "%"], [".", "-", "-", "e-2"])
            bare = pl.when(bare.str.ends_with("-")).then("-" + bare.str.strip_suffix("-")).otherwise(bare)
            bare = bare.str.replace(r"\.0*$", "") if self.whole else bare
            fits = text.str.contains(f"^(?:{self.pattern})$")
            return pl.when(fits).then(bare.cast(pl.Int64 if self.whole else pl.Float64, strict=False))
        if not self.whole:
            return text.cast(pl.Float64, strict=False)
        # A cast reads 007 and +7 as 7. Comparing text rules them out at a fraction of a pattern's cost.
        plain = (text >= "1") | (text == "0") | text.is_between(pl.lit("-1"), pl.lit("-:"))
        return pl.when(plain).then(text.cast(pl.Int64, strict=False))


PLAIN_FLOAT = Number(whole=False)


def number_readings(cells: Collection[str], mark: str | None, *, key: bool, sure: bool) -> Iterator[list[Number]]:
    """The readings that fit `cells`, best first. The text alone cannot choose between those in one list.

    Unless the column is `sure` to hold numbers, codes are none: leading zeros, too many digits to hold exactly, and
    keys with fractions. Nor is a column in which only some cells have a unit or thousands separators, since that
    difference may be the leak.
    """
    if all(map(_PLAIN_WHOLE.fullmatch, cells)):
        yield [Number(whole=True)]
    if sure or not any(map(_CODE.match, cells)):
        yield [reading for one in mark or ".," if (reading := _first_fit(cells, one, key))]


def marks_of(cell: str) -> str:
    """The decimal marks under which a cell is a number: both for 1,234."""
    return "".join(mark for mark in ".," if _any_number(mark).fullmatch(cell))


def _first_fit(cells: Collection[str], mark: str, key: bool) -> Number | None:
    if not all(map(_any_number(mark).fullmatch, cells)):
        return None
    return next((one for pattern, one in _spellings(mark, key) if all(map(re.compile(pattern).fullmatch, cells))), None)


@cache
def _spellings(mark: str, key: bool) -> list[tuple[str, Number]]:
    """Each reading under one decimal mark, with the pattern of its cells. The plainest come first."""
    bare, grouped = "(?:0|[1-9][0-9]*)", _grouped(mark)
    if key:
        wholes = [f"-?{digits}(?:[{mark}]0+)?" for digits in (bare, grouped)]
        return [(pattern, Number(True, mark, pattern)) for pattern in wholes]
    found = []
    for before, after in _UNITS:
        for whole, digits in ((bare, "[0-9]+"), (grouped, grouped)):
            if "%" not in after:
                found.append((pattern := _signed(before + whole + after), Number(True, mark, pattern)))
            if mark == "." and not (before or after) and whole == bare:
                found.append((f"[-+]?{_fraction(mark, digits)}", PLAIN_FLOAT))
            found.append((pattern := _signed(before + _fraction(mark, digits) + after), Number(False, mark, pattern)))
    return found


@cache
def _any_number(mark: str) -> re.Pattern[str]:
    before, after = ("|".join(sides) for sides in zip(*_UNITS, strict=True))
    return re.compile(_signed(f"(?:{before}){_fraction(mark, f'(?:[0-9]+|{_grouped(mark)})')}(?:{after})"))


def groupers(mark: str) -> str:
    return _SPACERS + ("," if mark == "." else ".")


def _grouped(mark: str) -> str:
    """In threes, or in the Indian twos and a three. Much of Europe leaves four digits bare."""
    other = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else "[1-9][0-9]{3}"
    return f"(?:0|[1-9][0-9]{{0,2}}(?:[{groupers(mark)}][0-9]{{3}})*|{other})"


def _fraction(mark: str, digits: str) -> str:
    return f"(?:(?:{digits}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity|nan))"


def _signed(amount: str) -> str:
    """Ledgers write a negative amount in brackets, or with the sign last."""
    return rf"{_SIGN}{amount}|\({amount}\)|{amount}-"


class Time(NamedTuple):
    """One way to read a column as times: each cell by the first format that fits."""

    formats: tuple[str, ...]
    order: str | None = None
    """Of day, month and year, where the cells do not spell it out."""
    zone: str | None = None
    """Of the cells that state none, beside cells that do."""

    @property
    def mixes_zones(self) -> bool:
        return len(set(map(_is_zoned, self.formats))) > 1

    def parsed(self, text: pl.Expr) -> pl.Expr:
        """Null where a cell is spelled otherwise."""
        dates_only, times = not any(map(_CLOCK.search, self.formats)), []
        for format in self.formats:
            if dates_only:
                time = text.str.to_date(format, strict=False)
            else:
                zone = "UTC" if _is_zoned(format) else None
                time = text.str.to_datetime(format, time_unit="us", time_zone=zone, strict=False, cache=False)
                if self.zone and not zone and self.mixes_zones:
                    time = in_zone(time, self.zone).dt.convert_time_zone("UTC")
            # %Y would read the 24 of 1/2/24 as the year 24.
            times.append(pl.when(text.str.contains("[0-9]{4}")).then(time) if "%Y" in format else time)
        return pl.coalesce(times) if times else pl.when(text.is_null()).then(pl.lit(None, pl.Date))


def time_readings(cells: Collection[str], stated: str | None, zone: str | None, *, sure: bool) -> Iterator[list[Time]]:
    """The readings to try, best first. The text alone cannot choose between those in one list.

    Where the column is `sure` to hold times, cells that are none are left for the parser to find.
    """
    if stated:
        yield [Time((stated,))]
    matches = []
    for cell in cells:
        if match := _SPELLING.fullmatch(cell):
            matches.append(match)
        elif not sure:
            return
    letters = "".join(re.findall(r"%-?([dmy])", (stated or "").lower()))
    formats = {
        order: tuple(sorted({format for match in matches if (format := _format(match, order))}))
        for order in ([letters] if letters in _ORDERS else _ORDERS)
    }
    if len(set(formats.values())) == 1:
        yield [Time(formats.popitem()[1], None, zone)]
    else:
        yield [Time(some, order, zone) for order, some in formats.items() if some]


def in_zone(wall_clock: pl.Expr, zone: str) -> pl.Expr:
    """A time that occurs twice is the first; one that the clocks skip is read as if they had not yet changed."""
    exact = wall_clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    margin = pl.duration(microseconds=3 * HOUR)
    return exact.fill_null(
        (wall_clock - margin).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null") + margin
    )


def _is_zoned(format: str) -> bool:
    return bool(_OFFSET.search(format) or _UTC.search(format))


def _format(match: re.Match[str], order: str) -> str | None:
    """The format of one cell, were its numbers in this order; None if they cannot be."""
    a, b, c = match["a"], match["b"], match["c"]
    if a.isalpha():
        order = "mdy"
    elif len(a) == _FULL_YEAR:
        order = "ymd"
    elif b.isalpha():
        order = "dmy"
    elif (order == "ymd" and len(c) == _FULL_YEAR) or match["ab"] != match["bc"] or match["ab"] == " ":
        return None
    elif len(c) < _FULL_YEAR and match["ab"] == "." and min(len(a), len(b)) == 1:
        return None  # 1.2.10 is a version
    pieces = dict(zip(order, (a, b, c), strict=True))
    if len(pieces["y"]) == 1 or not pieces["d"].isdigit():
        return None
    year = "%Y" if len(pieces["y"]) == _FULL_YEAR else "%y"
    codes = {"d": "%d", "m": "%B" if pieces["m"].isalpha() else "%m", "y": year}
    format = f"%A{match['pause']}" if match["weekday"] else ""
    format += f"{codes[order[0]]}{match['ab']}{codes[order[1]]}{match['bc']}{codes[order[2]]}"
    if match["at"]:
        half = match["half"] or ""
        format += f"{match['at']}{'%I' if half else '%H'}:%M{':%S' if match['seconds'] else ''}"
        digits = len(match["fraction"] or "")
        format += f".%{digits}f" if digits in _FIXED_FRACTIONS else "%.f" if digits else ""
        format += f"{half[:-2]}{half and '%p'}{match['gap']}{'%#z' if match['offset'] else match['utc'] or ''}"
    return format
