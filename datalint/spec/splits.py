"""How a spec divides its rows: a split that is made, or one that is planned."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from datalint.document import Key
from datalint.spec.data import DataOrPath
from datalint.spec.values import Cells, Length, Model, Name, Names, Time

USUAL_NAMES = {
    "train": ("train", "training", "trn", "tr", "fit", "learn"),
    "validation": ("validation", "valid", "validate", "val", "dev", "development", "eval", "evaluation", "tune"),
    "test": ("test", "testing", "tst", "te", "holdout", "heldout", "oot", "outoftime"),
}
_MEANINGS = {spelling: name for name, spellings in USUAL_NAMES.items() for spelling in spellings}


def usual_name(spelling: str) -> str | None:
    """`train`, `validation` or `test`, for any usual spelling of them."""
    return _MEANINGS.get(re.sub(r"[\s_-]", "", spelling.casefold()).removesuffix("set"))


def in_order(names: Iterable[str]) -> list[str]:
    """Sets as written; but train, validation and test always come in that order."""
    written = list(names)
    meanings = {name: meaning for name in written if (meaning := usual_name(name))}
    if len(meanings) < len(written):
        return written
    return sorted(written, key=lambda name: list(USUAL_NAMES).index(meanings[name]))


class Selection(Model):
    """The rows of one set: those that meet every condition given."""

    data: DataOrPath | None = Field(default=None, description="The set's own file.")
    values: Cells | None = Field(default=None, description="The values of the split's `column` that belong to the set.")
    start: Time | None = Field(default=None, alias="from", description="The first prediction point in the set.")
    until: Time | None = Field(default=None, description="The first prediction point after the set.")

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not (self.is_period or self.values or self.data):
            raise ValueError("a set needs `data`, `values`, `from` or `until`")
        if self.data and self.data.location is None:
            raise ValueError("a set's `data` needs a `path`")
        return self

    @property
    def is_period(self) -> bool:
        return self.start is not None or self.until is not None


class DeclaredSet(NamedTuple):
    """A set as the spec writes it. `fold` counts from 1."""

    name: str
    selection: Selection
    key: Key
    fold: int | None = None


class Split(Model):
    """How rows are divided into training and held-out sets."""

    column: Name | None = Field(default=None, description="The column that names each row's set.")
    sets: dict[str, Selection] = Field(default={}, description="Sets in order; each is held out from all before it.")
    unused: Cells = Field(default=(), description="Values of `column` or `fold_column` that mark rows in no set.")
    fold_column: Name | None = Field(default=None, description="Cross-validation: each fold is held out in turn.")
    folds: tuple[dict[str, Selection], ...] = Field(default=(), description="A backtest: the sets of each fold.")
    strategy: Literal["temporal", "purged", "random", "group"] | None = Field(
        default=None, description="How the split is drawn."
    )
    by: Names = Field(default=(), description="The columns that a `group` split keeps together.")
    gap: Length | None = Field(default=None, description="The time left out between training and held-out rows.")
    embargo: Length | None = Field(
        default=None, description="How long after a held-out label's period a `purged` split trains on nothing."
    )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        groups = self.folds or ([self.sets] if self.sets else [])
        by_value = any(selection.values for sets in groups for selection in sets.values())
        faults = {
            "a split needs `column`, `sets`, `fold_column`, `folds` or `strategy`": not (self.is_made or self.strategy),
            "give only one of `sets`, `folds` and `fold_column`": (
                sum(map(bool, (self.sets, self.folds, self.fold_column))) > 1
            ),
            "give `column` or `fold_column`, not both": self.column and self.fold_column,
            "a split needs at least two sets, such as train and test": any(len(sets) <= 1 for sets in groups),
            "sets chosen by `values` need the split's `column`": by_value and self.column is None,
            "beside `column`, sets need `values`": groups and self.column and not by_value,
            "a `group` split needs `by`": self.strategy == "group" and not (self.by or self.is_made),
            "`by` goes with `strategy: group`": self.by and self.strategy != "group",
            "`embargo` goes with `strategy: purged`": self.embargo is not None and not self.is_purged,
            "a purged split has no `gap`: the label's period sets it, and `embargo` adds to it": (
                self.gap is not None and self.is_purged
            ),
        }
        if found := [fault for fault, holds in faults.items() if holds]:
            raise ValueError("; ".join(found))
        return self

    @property
    def is_made(self) -> bool:
        """Whether each row's set is known. A split that is not made is planned."""
        return bool(self.column is not None or self.sets or self.fold_column is not None or self.folds)

    @property
    def is_purged(self) -> bool:
        """Whether training rows may follow held-out ones, so long as their label periods are apart."""
        return self.strategy == "purged"

    @property
    def is_by_time(self) -> bool:
        """Whether the strategy keeps the rows of one moment together."""
        return self.strategy in ("temporal", "purged")

    def declared_sets(self) -> list[list[DeclaredSet]]:
        """The sets that the spec spells out, in order: one list per fold, or a single list."""
        if self.sets:
            return [[DeclaredSet(name, self.sets[name], ("split", "sets", name)) for name in in_order(self.sets)]]
        return [
            [DeclaredSet(name, sets[name], ("split", "folds", index, name), index + 1) for name in in_order(sets)]
            for index, sets in enumerate(self.folds)
        ]

    def declared_pairs(self) -> Iterator[tuple[DeclaredSet, DeclaredSet, bool]]:
        """Each earlier set, a set held out from it, and whether the earlier one is trained on."""
        for sets in self.declared_sets():
            for earlier, held_out in combinations(sets, 2):
                yield earlier, held_out, is_trained_on(earlier.name, first=earlier is sets[0])


def is_trained_on(name: str, *, first: bool) -> bool:
    """Whether a model is fitted on a set, rather than only tuned or scored on it."""
    return first or usual_name(name) == "train"


def set_title(name: str, fold: int | str | None) -> str:
    return name if fold is None else f"{name} of fold {fold}"


def boundary_title(earlier: str, held_out: str, fold: int | str | None) -> str:
    return set_title(f"{earlier} and {held_out}", fold)
