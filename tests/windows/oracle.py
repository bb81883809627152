"""Aggregates worked out the slow way: for each row, look at every event."""

import statistics

FUNCTIONS = {
    "count": len,
    "sum": sum,
    "mean": lambda values: statistics.fmean(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
    "std": lambda values: statistics.stdev(values) if len(values) > 1 else None,
    "n_unique": lambda values: len(set(values)),
    "last": lambda values: values[-1] if values else None,
}


def within(time, start, end, closed="left"):
    after = start is None or time > start or (time == start and closed in ("left", "both"))
    return after and (time < end or (time == end and closed in ("right", "both")))


def aggregate(table, events, function, keep, by=("user",), of="amount"):
    """`keep(row, event)` says whether an event of the row's own entity is in its window."""
    groups = {}
    for event in events.sort("at", maintain_order=True).to_dicts():
        if event[of] is not None:
            groups.setdefault(tuple(event[key] for key in by), []).append(event)
    return [
        FUNCTIONS[function]([event[of] for event in groups.get(tuple(row[key] for key in by), ()) if keep(row, event)])
        for row in table.to_dicts()
    ]
