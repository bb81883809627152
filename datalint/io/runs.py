"""Statistics of events that are each spread over a range of rows, as `sweep` lines them up.

Spark sends this module to its executors, so it imports nothing but NumPy.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]


def in_order(numbers: Array) -> tuple[Array, Array]:
    """The stable order of integers from 0, and them in it. Sorting their leading bits with the index beats argsort."""
    index_bits = len(numbers).bit_length()
    dropped = max(int(numbers.max(initial=0)).bit_length() + index_bits - 63, 0)
    order: Array = numbers >> dropped
    order <<= index_bits
    order |= np.arange(len(numbers), dtype=np.uint32)
    order.sort()
    order &= (1 << index_bits) - 1
    ordered = numbers[order]
    if len(slips := np.flatnonzero(ordered[1:] < ordered[:-1])):
        # Only numbers with the same leading bits can be out of order, and the search does not mind those.
        leads = np.unique(ordered[slips] >> dropped)
        starts = ordered.searchsorted(leads << dropped)
        sizes = ordered.searchsorted(leads << dropped | (1 << dropped) - 1, side="right") - starts
        tied = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        resorted = tied[np.argsort(ordered[tied], kind="stable")]
        order[tied], ordered[tied] = order[resorted], ordered[resorted]
    return order, ordered


class Runs(NamedTuple):
    """Runs of events, each counted by the rows from `first` until `stop`; from `due`, had they arrived in time."""

    starts: Array
    sizes: Array
    due: Array
    first: Array
    stop: Array
    rows: int

    @classmethod
    def of(cls, low: Array, high: Array, ready: Array | None, until: Array | None, events: int) -> "Runs":
        """`low` and `high` are each row's range of events; `ready` and `until` limit each event's range of rows."""
        changes = [np.flatnonzero(limit[1:] != limit[:-1]) + 1 for limit in (ready, until) if limit is not None]
        # Two low bits tell whose each cut is, so that one sort also counts the rows that begin and end before it.
        tagged = np.concatenate([np.concatenate([[0, events], *changes]) << 2, low << 2 | 1, high << 2 | 2])
        tagged.sort()
        cuts = tagged >> 2
        last = np.flatnonzero(cuts[1:] != cuts[:-1])
        starts, stop = cuts[last], np.cumsum(tagged & 1)[last]
        sizes = np.diff(starts, append=events)
        if until is not None:
            stop = np.minimum(stop, until[starts])
        due = np.minimum(np.cumsum(tagged & 2)[last] >> 1, stop)
        return cls(starts, sizes, due, due if ready is None else np.clip(ready[starts], due, stop), stop, len(low))

    def tally(self, weights: Array) -> Array:
        return _tally(self.first, self.stop, weights, self.rows)

    def total(self, values: Array) -> Array:
        sums = np.add.reduceat(values, self.starts)
        if not (finite := np.isfinite(sums)).all():
            total = self.total(np.repeat(np.where(finite, sums, 0) / self.sizes, self.sizes))
            return np.where(self.tally(~finite) > 0, np.nan, total)
        # A running sum of multiples of one power of two is exact, so a huge value leaves no error in later windows.
        grid = 2.0 ** (np.frexp(np.abs(sums).sum())[1] - 52)
        coarse = np.round(sums / grid) * grid
        fine = sums - coarse
        return np.asarray(self.tally(coarse) + self.tally(fine)) if fine.any() else self.tally(coarse)

    def extreme(self, pick: np.ufunc, values: Array) -> Array:
        """Two blocks of the same power of two cover a range; each block then hands its value down to its halves."""
        best, found = pick.reduceat(values, self.starts), np.full(self.rows, np.nan)
        levels = np.frexp(self.stop - self.first)[1].astype(np.int8) - 1
        for level in range(levels.max(initial=-1), -1, -1):
            size, chosen = 1 << level, np.flatnonzero(levels == level)
            found[size:] = pick(found[size:], found[:-size])
            pick.at(found, self.first[chosen], best[chosen])
            pick.at(found, self.stop[chosen] - size, best[chosen])
        return found

    def decayed(self, values: Array, times: Array, now: Array, half_life: int) -> Array:
        """Sums as they stand at each row's `now`, which never goes back and precedes none of the row's events.

        A running sum would have to undo its decay. So each range is cut into aligned blocks, as in a segment tree.
        """

        def left_after(age: Array) -> Array:
            return np.asarray(np.exp2(np.maximum(age, 0) / -half_life))

        since = now[np.minimum(self.first, self.rows - 1)]
        sums = np.add.reduceat(values * left_after(since.repeat(self.sizes) - times), self.starts)
        low, high = self.first, self.stop
        levels: list[Array] = []
        while (held := low < high).any():
            low, high, sums, since = low[held], high[held], sums[held], since[held]
            starts = now[:: 1 << len(levels)]
            levels.append(np.zeros(len(starts)))
            for odd, block in ((low % 2 == 1, low), (high % 2 == 1, high - 1)):
                shares = sums[odd] * left_after(starts[block[odd]] - since[odd])
                levels[-1] += np.bincount(block[odd], shares, len(starts))
            low, high = (low + 1) // 2, high // 2
        found = np.zeros(self.rows)
        for level in reversed(range(len(levels))):
            starts = now[:: 1 << level]
            parents = np.arange(len(starts)) // 2
            found = found[parents] * left_after(starts - starts[2 * parents]) + levels[level]
        return found

    def smallest(self, values: Array, ranks: Sequence[Array]) -> Array:
        """For each of `ranks`, from 0, each row's value of that rank; NaN where it has too few.

        A row's events are those that have entered and not left by then, which a wavelet matrix counts bit by bit.
        """
        first, stop = self.first.repeat(self.sizes), self.stop.repeat(self.sizes)
        held = np.flatnonzero((first < stop) & ~np.isnan(values))
        levels, codes = np.unique(values[held], return_inverse=True)
        order, moments = in_order(np.concatenate([first[held], stop[held]]))
        codes, signs = np.tile(codes, 2)[order], np.where(order < len(held), 1, -1).astype(np.int8)
        left = np.array(ranks, dtype=np.int64)
        low, found = np.zeros_like(left), np.zeros_like(left)
        high = low + np.searchsorted(moments, np.arange(self.rows), side="right")
        exists = (left >= 0) & (left < running_count(signs)[high])
        for bit in reversed(range(max(len(levels) - 1, 0).bit_length())):
            is_zero = codes & (1 << bit) == 0
            zeros, inside = running_count(is_zero), running_count(signs * is_zero)
            below = inside[high] - inside[low]
            up = left >= below
            left, found = left - below * up, found + up * (1 << bit)
            low, high = (np.where(up, zeros[-1] + end - zeros[end], zeros[end]) for end in (low, high))
            codes, signs = (np.concatenate([part[is_zero], part[~is_zero]]) for part in (codes, signs))
        return np.asarray(np.append(levels, np.nan)[np.where(exists, found, -1)])


def running_count(weights: Array) -> Array:
    """The total before each position, and after the last."""
    return np.concatenate([[0], np.cumsum(weights, dtype=np.int64)])


def _tally(first: Array, stop: Array, weights: Array | None, rows: int) -> Array:
    return np.cumsum(np.bincount(first, weights, rows + 1) - np.bincount(stop, weights, rows + 1))[:-1]


class Values:
    """One field of the sorted events, and the views of it that windows share."""

    def __init__(self, values: Array, keys: Array) -> None:
        self.values, self.keys = values, keys
        self.present = ~np.isnan(values)
        self.complete = bool(self.present.all())
        self.filled = values if self.complete else np.where(self.present, values, 0.0)
        # Not `cached_property`, which Spark cannot send to its executors: in Python 3.11 it holds a lock. Not methods
        # either: the cycle through `self` would keep each batch's arrays until the next garbage collection.
        self.ties = cache(partial(tied_events, keys))
        self.positions = cache(partial(_positions, self.present))
        self.by_value = cache(partial(_by_value, values, None if self.complete else self.present))

    def counts(self, runs: Runs, among: Array | None = None) -> Array:
        """The values in each run, of all events or of those marked in `among`."""
        if self.complete and among is None:
            return runs.sizes
        return np.add.reduceat(self.present if among is None else self.present & among, runs.starts, dtype=np.int64)

    def at_end(self, runs: Runs, pick: np.ufunc, sign: int) -> Array:
        """Of the values at each window's first or last time, the one picked once signed: ties trade ranks by value."""
        tied, ranks = self.ties(), self.positions()
        order = tied[np.lexsort((sign * self.values[tied], self.keys[tied]))]
        ranks[order] = np.where(self.present[order], tied, np.nan)
        found = runs.extreme(pick, ranks)
        filled = ~np.isnan(found)
        events = found[filled].astype(np.int64)
        if len(order):
            index = np.minimum(tied.searchsorted(events), len(order) - 1)
            events = np.where(tied[index] == events, order[index], events)
        found[filled] = self.values[events]
        return found


def tied_events(keys: Array) -> Array:
    """The events that share their entity and time with another."""
    same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    return np.flatnonzero(same[1:] | same[:-1])


def _positions(present: Array) -> Array:
    positions = np.arange(len(present), dtype=float)
    positions[~present] = np.nan
    return positions


def _by_value(values: Array, present: Array | None) -> tuple[Array, Array]:
    """The events that have a value, those with equal values together, and a number for each value."""
    valued = slice(None) if present is None else np.flatnonzero(present)
    order, ordered = in_order((values[valued] * 2**53).astype(np.int64))
    numbers = np.cumsum(np.append(False, ordered[1:] != ordered[:-1])[: len(order)], out=ordered)
    return order if isinstance(valued, slice) else valued[order], numbers


def distinct_count(runs: Runs, order: Array, numbers: Array) -> Array:
    """An event counts only until a later one with the same value does."""
    run = np.repeat(np.arange(len(runs.sizes), dtype=np.int32), runs.sizes)[order]
    counted = (runs.first < runs.stop)[run]
    run, offset = run[counted], numbers[counted] * (runs.rows + 1)
    first, stop = runs.first[run], runs.stop[run]
    relieved = np.minimum.accumulate((first + offset)[::-1])[::-1]
    np.minimum(stop[:-1], relieved[1:] - offset[:-1], out=stop[:-1])
    return _tally(first, np.maximum(first, stop), None, runs.rows)
