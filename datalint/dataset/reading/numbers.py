"""How numbers are spelled in text."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import polars as pl

_SPACERS = " '\u2019\u00a0\u202f"
_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
_DIGITS = re.compile(r"[-+]?[0-9]+")
_CODE = re.compile(r"[-+]?(0[0-9]+|[0-9]{19,})")


class Number(NamedTuple):
    """One way to read a column as numbers. Without a `pattern`, cells are as Polars itself spells them."""

    whole: bool
    mark: str = "."
    pattern: str | None = None

    def parsed(self, text: pl.Expr) -> pl.Expr:
        """Null where a cell is spelled otherwise."""
        if self.pattern:
            bare = text.str.replace_all(f"[{_groupers(self.mark)}]", "").str.replace_many([",", "\u2212"], [".", "-"])
            bare = bare.str.replace(r"\.0*$", "") if self.whole else bare
            fits = text.str.contains(f"^(?:{self.pattern})$")
            return pl.when(fits).then(bare.cast(pl.Int64 if self.whole else pl.Float64, strict=False))
        if not self.whole:
            return text.cast(pl.Float64, strict=False)
        # A cast reads 007 and +7 as 7. Comparing text rules them out at a fraction of a pattern's cost.
        plain = (text >= "1") | (text == "0") | text.is_between(pl.lit("-1"), pl.lit("-:"))
        return pl.when(plain).then(text.cast(pl.Int64, strict=False))


PLAIN_FLOAT = Number(whole=False)


def number_readings(cells: Collection[str], mark: str | None, *, key: bool) -> Iterator[list[Number]]:
    """The readings that fit `cells`, best first. Those in one list are rivals: the text alone cannot choose.

    Codes are no numbers: digits with leading zeros, too many digits to hold exactly, and keys with fractions.
    """
    if all(map(_PLAIN_WHOLE.fullmatch, cells)):
        yield [Number(whole=True)]
    if all(map(_DIGITS.fullmatch, cells)) and any(map(_CODE.fullmatch, cells)):
        return
    fitting = []
    for one in mark or ".,":
        whole = f"-?{_whole(one)}(?:[{one}]0+)?" if key else f"[-+\u2212]?{_whole(one)}"
        if _all_match(whole, cells):
            fitting.append(Number(True, one, whole))
        elif not key and one == "." and _all_match(_fraction(one, "[0-9]+", "[-+]"), cells):
            fitting.append(PLAIN_FLOAT)
        elif not key and _all_match(_any_number(one), cells):
            fitting.append(Number(False, one, _any_number(one)))
    yield fitting


def marks_of(cell: str) -> str:
    """The decimal marks under which a cell is a number: both for 1,234."""
    return "".join(mark for mark in ".," if _all_match(_any_number(mark), [cell]))


def _groupers(mark: str) -> str:
    return _SPACERS + ("," if mark == "." else ".")


def _whole(mark: str) -> str:
    """Bare, in threes, or in the Indian twos and a three."""
    gap = f"[{_groupers(mark)}]"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return f"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+{indian})"


def _fraction(mark: str, whole: str, sign: str) -> str:
    return f"{sign}?(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity|nan))"


@cache
def _any_number(mark: str) -> str:
    return _fraction(mark, f"(?:[0-9]+|{_whole(mark)})", "[-+\u2212]")


def _all_match(pattern: str, cells: Collection[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, cells))
