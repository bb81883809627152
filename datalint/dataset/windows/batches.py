"""The sweep over Polars frames. Entities are independent, so they are swept in batches, side by side."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from datalint.dataset.windows.sweep import ENTITY, Array, Ask, sweep

BATCH_EVENTS = 400_000
"""A batch of about this size is sorted within the processor's cache, and needs little memory."""
MOST_BATCHES = 64
"""Picking a batch out takes a look at every event."""


def sweep_in_batches(rows: pl.DataFrame, events: pl.DataFrame, asks: Mapping[str, Ask]) -> dict[str, Array]:
    """What `sweep` gives for the same fields. Every event's ENTITY must be that of some row."""
    count = min(len(events) // BATCH_EVENTS + 1, MOST_BATCHES, rows[ENTITY].n_unique() or 1)
    of_rows, of_events = ((frame[ENTITY] % count).cast(pl.UInt8) for frame in (rows, events))
    answers = {name: np.empty(len(rows)) for name in asks}

    def arrays(frame: pl.DataFrame) -> dict[str, Array]:
        return {column.name: column.to_numpy() for column in frame} | {ENTITY: frame[ENTITY].to_numpy() // count}

    def answer(batch: int) -> None:
        places = (of_rows == batch).arg_true().to_numpy()
        for name, found in sweep(arrays(rows[places]), arrays(events.filter(of_events == batch)), asks).items():
            answers[name][places] = found

    # The largest go first, so that one busy entity does not keep the other threads waiting at the end.
    batches = np.argsort(-np.bincount(of_events.to_numpy(), minlength=count)).tolist()
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        list(threads.map(answer, batches))
    return answers
