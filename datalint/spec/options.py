"""The options with which `scan` and `init` describe a table that has no spec."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from datalint.document import Document, Key
from datalint.findings import CannotCheck

READING = {
    "data_format": "parquet, csv, tsv, arrow, jsonl or excel, where the name's ending does not tell",
    "separator": "the character between cells",
    "quoting": 'none, where " is an ordinary character (default: double)',
    "decimal": "the decimal mark",
    "header_row": "the line that holds the column names",
    "encoding": "the text encoding (default: UTF-8)",
    "date_format": "how dates are spelled, such as %%d/%%m/%%Y",
    "timezone": "the zone of times that state none",
    "sheet": "the sheet of an Excel workbook",
}
OPTIONS = {name.removeprefix("data_"): name for name in READING} | {
    "null_values": "null_value",
    "label": "label",
    "prediction_point": "time",
    "entities": "entity",
    "split": "split_column",
    "maturation": "maturation",
    "key": "key",
    "snapshots": "snapshot",
    "taken_at": "taken_at",
    "served": "served",
}
"""The option that gives each key of a spec."""


class Options(Document):
    """The options under the keys of a spec. They have no text, so no finding or problem points at a line."""

    def __init__(self, name: str, keys: Mapping[str, Any]) -> None:
        super().__init__(name, "")
        self.data = _as_text(keys)

    def locate(self, key: Key, *, name: bool = False) -> None:
        return None


def _as_text(value: Any) -> Any:
    """As a document's scalars are."""
    if isinstance(value, Mapping):
        return {name: _as_text(item) for name, item in value.items()}
    return list(map(_as_text, value)) if isinstance(value, list) else None if value is None else str(value)


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def option_for(key: Sequence[str | int]) -> str | None:
    """The flag that gives the value at `key`."""
    return next((flag(OPTIONS[part]) for part in reversed(key) if isinstance(part, str) and part in OPTIONS), None)


def set_names(held_out: list[str]) -> list[str]:
    """For a table, and the files that are held out from it."""
    middle = [f"{index}_{Path(path).stem}" for index, path in enumerate(held_out[:-1], 1)]
    return ["train", *(["validation"] if len(middle) == 1 else middle), "test"] if held_out else ["data"]


def spec_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """The spec that the options amount to, with paths as they were typed."""
    data, held_out = given["data"], given["held_out"]
    if held_out and given["split_column"]:
        raise CannotCheck("give held-out files or --split-column, not both")
    spec: dict[str, Any] = {"version": 1}
    reading = {key: given[name] for key, name in OPTIONS.items() if name in (*READING, "null_value")}
    options = {name: value for name, value in reading.items() if value is not None}
    if data is not None and not held_out:
        spec["data"] = {"path": data, **options} if options else data
    elif options:
        spec["data"] = options
    if given["time"]:
        spec["prediction_point"] = given["time"]
    if given["entity"]:
        spec["entities"] = [{"keys": _columns(keys)} for keys in given["entity"]]
    spec["label"] = {"column": given["label"]}
    if given["maturation"] not in (None, ""):
        spec["label"]["maturation"] = given["maturation"]
    if key := given["key"]:
        spec["key"] = key.split(",") if isinstance(key, str) else key
    snapshots, taken_at = given["snapshot"] or (), given["taken_at"] or ()
    if len(snapshots) != len(taken_at):
        raise CannotCheck("give one --taken-at for each --snapshot, such as --taken-at 2026-03-01")
    if snapshots:
        spec["snapshots"] = [{"data": path, "taken_at": at} for path, at in zip(snapshots, taken_at, strict=True)]
    if served := given["served"]:
        spec["served"] = {"data": {"path": served, **options} if options else served}
    if given["split_column"]:
        spec["split"] = {"column": given["split_column"]}
    elif held_out:
        files = zip(set_names(held_out), [data, *held_out], strict=True)
        spec["split"] = {"sets": {name: {"data": path} for name, path in files}}
    return spec


def _columns(keys: Any) -> Any:
    return keys.split(",") if isinstance(keys, str) and "," in keys else keys
