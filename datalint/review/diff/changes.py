"""A change in meaning, and which way it goes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from datalint.spec.durations import Duration
from datalint.spec.meanings import evened

Direction = Literal["loosened", "changed", "tightened"]
DIRECTIONS: tuple[Direction, ...] = ("loosened", "changed", "tightened")


class Change(NamedTuple):
    """It is `loosened` where `check` now has less to object to. `key` is the spec's top-level key."""

    direction: Direction
    key: str
    message: str
    owner: str | None = None
    columns: tuple[str, ...] = ()


def looser_if(test: bool) -> Direction:
    return "loosened" if test else "tightened"


def stated(
    key: str, what: str, was: str | None, now: str | None, direction: Direction | None = None
) -> Iterator[Change]:
    """One fact, where it differs. By default, taking a fact away loosens and adding one tightens."""
    if was == now:
        return
    if now is None:
        yield Change(direction or "loosened", key, f"{what} is no longer declared; it was {was}")
    elif was is None:
        yield Change(direction or "tightened", key, f"{what} is now declared as {now}")
    else:
        yield Change(direction or "changed", key, f"{what} is now {now}; it was {was}")


def waited(key: str, what: str, was: Duration | None, now: Duration | None) -> Iterator[Change]:
    """A length of time, of which less is looser."""
    direction = None if was is None or now is None else looser_if(was.may_exceed(now))
    before, after = (None if length is None else evened(length).words() for length in (was, now))
    return stated(key, what, before, after, direction)
