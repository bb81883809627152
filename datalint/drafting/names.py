"""What the words in a column's name suggest."""

import re

PREDICTION = frozenset(
    {"scored", "scoring", "prediction", "predicted", "snapshot", "asof", "cutoff", "decision", "t0", "scheduled"}
)
WRITING = frozenset({"updated", "modified", "changed", "loaded", "recorded", "written", "synced", "ingested", "known"})
OTHER_EVENT = frozenset({"birth", "born", "dob", "signup", "end", "ended", "closed", "resolved", "completed", "due"})
TIME = frozenset({"at", "on", "date", "time", "timestamp", "datetime", "ts", "dt", "day", "week", "month", "year"})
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


def words(name: str) -> frozenset[str]:
    """`lastSeen_at` has last, seen and at."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold().replace("as_of", "asof")
    return frozenset(re.findall(r"[^\W_]+", spaced))
