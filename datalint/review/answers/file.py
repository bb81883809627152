"""The answers file, which the review page downloads. It is a stored format: a change of meaning needs a new version."""

import json
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator

from datalint import prose
from datalint.credentials import without_credentials
from datalint.engine.run import Run
from datalint.files import read_whole, repository_of
from datalint.findings import CannotCheck
from datalint.review.answers.entries import value_of, words
from datalint.spec.durations import Duration, parse_duration
from datalint.spec.meanings import Meaning, prediction_fact
from datalint.spec.models import Timestamp
from datalint.spec.resolved import Spec
from datalint.spec.values import Model

FORMAT: Final = "datalint-answers"
VERSION: Final = 1
LARGEST_AMOUNT = 9_999
"""So many months are still a duration that a spec accepts."""
DIGESTED_ROWS = 100
"""Two tables that differ do so within these, unless they differ in size."""
Changed = Literal["never", "kept", "overwritten"]


class Subject(Model):
    """The dataset that answers are about. Comments and declarations are no part of it."""

    name: str = Field(description="The spec's `name`, or else its file's.")
    folder: str = Field(description="The spec's folder within its repository.")
    label: str
    data: tuple[str, ...] = Field(description="The tables' paths, as the spec writes them.")

    @classmethod
    def of(cls, spec: Spec) -> "Subject":
        """The same on every machine, since a page may be made in CI and its answers applied in a clone."""
        folder = _folder(spec)
        # Outside a repository, its folder's name is all the name that a nameless `datalint.yaml` has.
        root = repository_of(folder) or (folder if spec.model.name else folder.parent)
        return cls(
            name=spec.model.name or spec.path.name,
            folder=folder.relative_to(root).as_posix(),
            label=spec.label,
            data=tuple(sorted({without_credentials(data.location or "") for data, _ in spec.tables})),
        )


class Origin(Model):
    """Outside a repository, what tells apart two datasets whose specs read alike. One of the two must match."""

    folder: str = Field(description="A digest of the spec's whole folder path, which outlives new data.")
    rows: str | None = Field(description="A digest of the table's size and first rows, which outlives a move.")

    @classmethod
    def of(cls, run: Run) -> "Origin | None":
        folder, data = _folder(run.spec), run.dataset
        if repository_of(folder):
            return None
        rows = None
        if data is not None:
            first = data.head.select(data.table.fields.values()).head(DIGESTED_ROWS)
            rows = _digest((data.rows, [column.to_physical().to_list() for column in first]))
        return cls(folder=_digest(str(folder)), rows=rows)

    def matches(self, other: "Origin") -> bool:
        return self.folder == other.folder or (self.rows is not None and self.rows == other.rows)


def _folder(spec: Spec) -> Path:
    return spec.path.absolute().parent.resolve()


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]


class Declared(Model):
    """What the spec said of the columns when they were answered."""

    available_at: str | None
    owner: str | None

    @classmethod
    def of(cls, spec: Spec, name: str) -> "Declared":
        return cls(available_at=words(value_of(spec, name, "available_at")), owner=spec.owner(name))


class Answer(Model):
    """One answer, for one or several columns."""

    columns: tuple[str, ...] = Field(min_length=1, description="Names; or a pattern, from a page made without data.")
    declared: Declared
    when: Literal["before", "earlier", "later", "timestamp", "unknown"] | None = None
    amount: int | None = Field(default=None, ge=1, le=LARGEST_AMOUNT, strict=True, description="Earlier or later by.")
    unit: Literal["min", "h", "d", "w", "mo"] | None = None
    timestamp: str | None = Field(default=None, min_length=1, description="The column that holds each row's time.")
    changed: Changed | None = Field(default=None, description="Whether the value is changed afterwards.")
    ignore: bool = Field(default=False, strict=True, description="Leave the columns out of the model.")
    owner: Annotated[str, StringConstraints(pattern=r"\S")] | None = Field(default=None, description="The new owner.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.amount is None) != (self.unit is None):
            raise ValueError("`amount` and `unit` go together")
        if self.when != "later" and (self.when == "earlier") != (self.amount is not None):
            raise ValueError("`earlier` needs an `amount`, and only `earlier` and `later` take one")
        if (self.when == "timestamp") != (self.timestamp is not None):
            raise ValueError("`when: timestamp` and `timestamp` go together")
        return self

    def available_at(self, meaning: Meaning) -> Duration | Timestamp | str | None:
        """What this comes to for a column that now has `meaning`. None leaves it as it is."""
        # The stored value is the last one written. Only a timestamp or a later date can say when that was.
        dates_last_write = self.when in ("timestamp", "later") if self.when else meaning.is_late or meaning.timestamps
        if self.changed == "overwritten" and not dates_last_write:
            return "after"
        if self.timestamp is not None:
            return Timestamp(column=self.timestamp)
        if self.amount is not None:
            return parse_duration(f"{'-' if self.when == 'earlier' else '+'}{self.amount}{self.unit}")
        return "after" if self.when == "later" else self.when


class AnswersFile(Model):
    """Answers from a datalint review page."""

    format: Literal["datalint-answers"]
    version: Literal[1]
    dataset: Subject
    origin: Origin | None = None
    prediction_point: str = Field(description="The moment that the answers count from.")
    owner: str | None = Field(default=None, description="Whose page it was, with --owner.")
    answers: tuple[Answer, ...]
    unfinished: tuple[str, ...] = Field(default=(), description="Columns with half an answer, or set apart with none.")

    @classmethod
    def blank(cls, run: Run, owner: str | None) -> "AnswersFile":
        return cls(
            format=FORMAT,
            version=VERSION,
            dataset=Subject.of(run.spec),
            origin=Origin.of(run),
            prediction_point=prediction_fact(run.spec),
            owner=owner,
            answers=(),
        )

    @property
    def names(self) -> Collection[str]:
        return {*self.unfinished, *(name for answer in self.answers for name in answer.columns)}


def read(path: Path, run: Run) -> AnswersFile:
    """The answers at `path`, which must be about the spec's dataset and prediction point."""
    spec, file, given = run.spec, path.as_posix(), _parsed(path)
    expected = AnswersFile.blank(run, None)
    for key, ours in expected.dataset:
        if (theirs := getattr(given.dataset, key)) != ours:
            found, wanted = (json.dumps(value, ensure_ascii=False) for value in (theirs, ours))
            raise CannotCheck(
                f"{file} is about another dataset: its `{key}` is {found}, and that of {spec.file} is "
                f"{wanted}. If the dataset was only moved or renamed, correct `dataset` in {file}"
            )
    if given.origin and expected.origin and not given.origin.matches(expected.origin):
        raise CannotCheck(
            f"{file} is about another dataset: its page was made in another folder than that of {spec.file}, and not "
            f"from the same rows. If the dataset was only moved, remove `origin` from {file}"
        )
    if given.prediction_point != expected.prediction_point:
        raise CannotCheck(
            f"{file} was answered for the prediction point {given.prediction_point}, which is now "
            f"{expected.prediction_point}, so its answers no longer hold; make a new page and ask again"
        )
    return given


def _parsed(path: Path) -> AnswersFile:
    file = path.as_posix()
    foreign = f"{file} is not an answers file; press Download answers on the review page to get one"
    try:
        content = json.loads(read_whole(path))
    except (ValueError, RecursionError) as error:
        raise CannotCheck(f"{foreign} ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise CannotCheck(foreign)
    if (version := content.get("version")) != VERSION:
        raise CannotCheck(f"{file} has version {json.dumps(version)}, and this datalint reads version {VERSION}")
    try:
        return AnswersFile.model_validate(content)
    except ValidationError as error:
        faults = (
            f"`{'.'.join(map(str, detail['loc']))}`: {detail['msg'].removeprefix('Value error, ')}"
            for detail in error.errors()
        )
        raise CannotCheck(f"{file} is damaged: {prose.listed(faults)}") from None
