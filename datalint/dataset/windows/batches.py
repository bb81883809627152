"""The sweep over Polars frames. Entities are independent, so they are swept in batches, side by side."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from datalint.dataset.windows.sweep import ENTITY, Array, Ask, fields_read, sweep

BATCH_EVENTS = 900_000
"""Smaller batches need less memory and sort within the processor's cache, but picking one out looks at every event."""
MOST_BATCHES = 64


def sweep_in_batches(rows: pl.DataFrame, events: pl.DataFrame, asks: Mapping[str, Ask]) -> pl.DataFrame:
    """The rows in some order, with what `sweep` gives for the same fields. Every event's ENTITY is that of some row."""
    count = min(len(events) // BATCH_EVENTS + 1, MOST_BATCHES, rows[ENTITY].n_unique() or 1)
    of_rows, of_events = ((frame[ENTITY] % count).cast(pl.UInt8) for frame in (rows, events))

    def arrays(frame: pl.DataFrame) -> dict[str, Array]:
        return {column.name: column.to_numpy() for column in frame} | {ENTITY: frame[ENTITY].to_numpy() // count}

    def answered(batch: int) -> pl.DataFrame:
        own = rows.filter(of_rows == batch).rechunk()
        sides = own.select(ENTITY, *fields_read(asks)[0]), events.filter(of_events == batch)
        found = sweep(arrays(sides[0]), arrays(sides[1]), asks)
        return own.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in found.items())

    # The largest go first, so that one busy entity does not keep the other threads waiting at the end.
    sizes = dict(of_events.gather_every(100).value_counts().rows())
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return pl.concat(threads.map(answered, sorted(range(count), key=lambda batch: -sizes.get(batch, 0))))
