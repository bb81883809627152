"""Numbers, lists and users' names, as they read in a message."""

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,204 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 6, joiner: str = "and") -> str:
    """`a, b and c`; a long list ends in `and 12 more`."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def named(names: Iterable[str], most: int = 6, joiner: str = "and") -> str:
    """Names in backticks, listed."""
    return listed((f"`{name}`" for name in names), most, joiner)


def agreeing(subject: int | Sequence[str], one: str, several: str) -> str:
    """The verb that agrees with a count or with a list of names."""
    return one if (subject if isinstance(subject, int) else len(subject)) == 1 else several


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves users' names as they are."""
    return text[:1].upper() + text[1:]


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` was most likely meant to be."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    found = get_close_matches(word[:200].casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[found[0]] if found else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """`; did you mean ...?`, or nothing where no choice is close."""
    meant = nearest(word, choices)
    return "" if meant is None else f"; did you mean `{meant}`?"


def printable(text: str) -> str:
    """Spell out control and direction characters, so that users' text cannot steer what displays it."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
