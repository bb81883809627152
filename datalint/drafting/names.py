"""What the words in a column's name suggest."""

import re
from collections.abc import Iterable

from datalint import prose

PREDICTION = frozenset(
    {"scored", "scoring", "prediction", "predicted", "snapshot", "asof", "cutoff", "decision", "t0", "scheduled"}
)
WRITING = frozenset({"updated", "modified", "changed", "loaded", "recorded", "written", "synced", "ingested", "known"})
ARRIVAL = frozenset({"loaded", "load", "ingested", "ingestion", "arrived", "available", "synced", "landed", "inserted"})
OTHER_EVENT = frozenset({"birth", "born", "dob", "signup", "end", "ended", "closed", "resolved", "completed", "due"})
PERIOD = frozenset({"day", "week", "month", "year"})
TIME = PERIOD | {"at", "on", "date", "time", "timestamp", "datetime", "ts", "dt"}
KEY = frozenset({"id", "key", "uuid", "guid"})
ENTITY = frozenset(
    {"customer", "user", "account", "patient", "subject", "client", "member", "device", "store", "firm", "person"}
)
QUANTITY = frozenset(
    {"is", "has", "n", "num", "total", "avg", "sum", "min", "max", "last", "count", "flag", "code", "type", "name"}
)
TRAINING = frozenset({"train", "training"})
HELD_OUT = frozenset({"test", "holdout", "heldout", "validation", "oot"})
FOLD = frozenset({"fold", "kfold", "cv"})


def folded(name: str) -> str:
    """Warehouses change the case of names, so they are compared without it."""
    return name.lower()


def in_any_case(name: str, among: Iterable[str]) -> list[str]:
    """Those of `among` that differ from `name` at most in case."""
    return [one for one in among if folded(one) == folded(name)]


def is_timestamp(name: str) -> bool:
    """`paid_at` and `orderDate` are, and `time_on_site` and `spend_last_month` are not."""
    return bool(_last_word(name) & (TIME - PERIOD | {"t0"}))


def is_id(name: str) -> bool:
    return bool(words(name) & KEY)


def is_entity(name: str) -> bool:
    return bool(words(name) & ENTITY)


def is_id_of(table: str, name: str) -> bool:
    """`id` and `order_id` name the rows of `stg_orders`, but `order_id` not those of `order_lines`."""
    plurals = ({word, f"{word}s", f"{word}es", f"{word[:-1]}ies"} for word in words(name) - KEY)
    return is_id(name) and (words(name) <= KEY or any(forms & _last_word(table) for forms in plurals))


def _last_word(name: str) -> frozenset[str]:
    return words(re.split(r"[\W_]", prose.parted(name))[-1])


def words(name: str) -> frozenset[str]:
    """`lastSeen_at` has last, seen and at."""
    spaced = prose.parted(name).casefold().replace("as_of", "asof")
    return frozenset(re.findall(r"[^\W_]+", spaced))
