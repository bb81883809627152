"""How closely one column follows another: along any curve, by ranks, and along a straight line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from datalint.analysis.arrays import Flags, Floats, Ints
from datalint.analysis.columns import Column

SUM_ERROR = 1e-6
"""Far more than two ways to add up a correlation can differ."""


class Roughness(NamedTuple):
    """How far a column's ranks jump from row to row once the rows are sorted by another column.

    A variant of Chatterjee's rank correlation, which is about one less `ratio`.
    A function of that column, whatever its shape, moves in small steps; an unrelated column jumps as in any order.
    """

    sorted: float
    least: float
    """What visiting every level takes."""
    shuffled: float
    switches: int
    """How often the value changes in a random order. It bounds what the rows can show."""
    rows: int

    @property
    def ratio(self) -> float:
        """0 for a monotone function or a set of bands, and near 1 for no relation."""
        return (self.sorted - self.least) / (self.shuffled - self.least) if self.shuffled > self.least else 1.0


def roughness(follower: Column, driver: Column) -> Roughness:
    """The sample must be in a random order. Text has no distances, so each change of it is one step."""
    codes, shuffled = follower.codes.take(driver.order), follower.codes
    if follower.has_nulls or driver.has_nulls:
        codes, shuffled = codes[codes < follower.cardinality], shuffled[follower.known & driver.known]
    if len(codes) <= 1:
        return Roughness(0, 0, 0, 0, len(codes))
    steps, jumps = codes[1:] - codes[:-1], shuffled[1:] - shuffled[:-1]
    switches = int(np.count_nonzero(jumps))
    if follower.is_text:
        levels = int(np.count_nonzero(np.bincount(codes)))
        return Roughness(int(np.count_nonzero(steps)), levels - 1, switches, switches, len(codes))
    return Roughness(int(np.abs(steps).sum()), int(np.ptp(codes)), int(np.abs(jumps).sum()), switches, len(codes))


def least_ratios(label: Column, columns: Sequence[Column]) -> Floats:
    """For complete columns of numbers, the lower `ratio` of either following the other."""

    def length(codes: Ints, *, text: bool = False) -> Ints:
        steps = np.diff(codes)
        return np.asarray(np.count_nonzero(steps, axis=-1) if text else np.abs(steps, out=steps).sum(axis=-1))

    codes, orders = np.array([one.codes for one in columns]), np.array([one.order for one in columns])
    least = np.array([[one.cardinality - 1, label.cardinality - 1] for one in columns]).T
    in_order = [length(codes.take(label.order, axis=1)), length(label.codes.take(orders), text=label.is_text)]
    room = np.broadcast_arrays(length(codes), length(label.codes, text=label.is_text)) - least
    return np.asarray(np.where(room > 0, (in_order - least) / np.maximum(room, 1), 1).min(axis=0))


def may_correlate(columns: Sequence[Floats], target: Floats, least: float) -> Flags:
    """False only where a complete column's correlation with the target is no stronger than `least`."""
    with np.errstate(all="ignore"):
        x, y = np.array(columns), target - target.mean()
        x -= x.mean(axis=1, keepdims=True)
        return ~np.asarray(np.abs(x @ y) < (least - SUM_ERROR) * np.sqrt(np.einsum("ij,ij->i", x, x) * (y @ y)))
