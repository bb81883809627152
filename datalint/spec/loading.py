"""From a file or a mapping to a `Spec`, with every mistake reported at once, each on its line."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from datetime import date, timedelta
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from datalint import prose
from datalint.document import MOST_DEPTH, MOST_PROBLEMS, MOST_VALUES, Document, Key
from datalint.findings import CannotCheck, Problem
from datalint.spec.calendars import MONDAY_TO_FRIDAY
from datalint.spec.columns import Columns, Entry, is_pattern
from datalint.spec.consistency import inconsistencies
from datalint.spec.durations import Duration
from datalint.spec.models import Include, SpecFile
from datalint.spec.options import Options, option_for
from datalint.spec.resolved import DeclaredSource, Origin, Spec
from datalint.spec.values import MOST_CHOICES, on_calendar, unknown_key

Reader = Callable[[Path], Document]
MOST_INCLUDES = 1_000
"""Far beyond a real spec, and few enough to read at once."""
MOST_PATTERNS = 2_000
"""Thousands that share their literal parts would each be tried on every name."""
MOST_REPAIRS = 8
"""Rounds of removing faulty keys. Each can spoil only the mapping that held one, and no model is nested so deeply."""
_STAND_INS = {"version": "1", "label": {"column": ""}}
M = TypeVar("M", bound=BaseModel)
_EXPECTED = {
    "model_type": "a mapping of keys to values",
    "dict_type": "a mapping of keys to values",
    "tuple_type": "a list",
    "string_type": "text",
    "string_pattern_mismatch": "some text",
    "bool_parsing": "true or false",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
    "date_from_datetime_parsing": "a date, such as 2027-06-30",
}


class BadSpec(CannotCheck):
    """A spec with mistakes. `paths` are the files that it tried to read, and `sources` the text of those it could."""

    paths: tuple[Path, ...] = ()
    sources: Mapping[str, str] = {}


def load(path: str | os.PathLike[str], read: Reader = Document.read) -> Spec:
    """The spec at `path`. `read` fetches it and its includes, by default from disk."""
    return _Loader(read).spec(Path(path))


def load_mapping(mapping: Mapping[str, Any], name: str = "<spec>") -> Spec:
    """A spec given in Python. It is written out as YAML, so that findings can point at its lines."""
    plain = _plain(mapping, 0)
    plain.setdefault("version", 1)
    text = yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None, width=200)
    return _Loader(Document.read).spec(Path("datalint.yaml"), Document(name, text), "mapping")


def load_options(options: Mapping[str, Any], name: str) -> Spec:
    """What a command's options say of a table, under the keys of a spec."""
    return _Loader(Document.read).spec(Path("datalint.yaml"), Options(name, _plain(options, 0)), "options")


@contextmanager
def without_lines(*, unless: tuple[type[CannotCheck], ...] = ()) -> Iterator[None]:
    """Problems raised within lose their line numbers, which are in a text that the user has not seen."""
    try:
        yield
    except unless:
        raise
    except CannotCheck as error:
        raise CannotCheck(*(problem.message for problem in error.problems)) from None


def _plain(value: Any, depth: int) -> Any:
    if depth > MOST_DEPTH:
        raise CannotCheck(f"the spec is nested deeper than the limit of {MOST_DEPTH} levels")
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, timedelta):
        return str(Duration.elapsed(value // timedelta(microseconds=1)))
    if isinstance(value, date):
        return value.isoformat()
    return value if value is None or type(value) in (bool, int, float) else str(value)


class _Loader:
    def __init__(self, read: Reader) -> None:
        self.read = read
        self.problems: list[Problem] = []
        self.paths: dict[str, Path] = {}
        self.documents: dict[Path, Document] = {}
        self.entries: list[Entry] = []
        self.values = 0
        self.calendar = MONDAY_TO_FRIDAY
        self.include_lines: dict[str, int] = {}
        self.sources: dict[str, DeclaredSource] = {}

    def spec(self, path: Path, given: Document | None = None, origin: Origin = "file") -> Spec:
        self.paths[os.path.abspath(path)] = path  # noqa: PTH100 (resolving links costs a system call per folder)
        try:
            self.documents[path] = document = given or self.read(path)
        except CannotCheck as error:
            self.problems += error.problems
            raise self._failure() from None
        model, self.problems = validated(SpecFile, document, _STAND_INS)
        if model is None:
            raise self._failure()
        self.values, self.calendar = document.values, model.calendar.business_days
        model = self._on_calendar(model)
        self._gather(model, (path,))
        if len(patterns := [entry for entry in self.entries if is_pattern(entry.name)]) > MOST_PATTERNS:
            message = f"this passes the limit of {MOST_PATTERNS:,} patterns"
            self.problems.append(Problem(message, patterns[MOST_PATTERNS].locate()))
        if len(patterns) > MOST_PATTERNS or self.values > MOST_VALUES:
            raise self._failure()
        spec = Spec(
            model,
            self.documents,
            Columns(self.entries),
            self.sources,
            include_lines=self.include_lines,
            origin=origin,
        )
        self.problems += inconsistencies(spec, whole=not self.problems)
        if self.problems:
            raise self._failure()
        return spec

    def _on_calendar(self, model: M) -> M:
        """The spec's calendar holds for its includes too."""
        return model if self.calendar == MONDAY_TO_FRIDAY else on_calendar(model, self.calendar)

    def _failure(self) -> BadSpec:
        in_order = sorted(dict.fromkeys(self.problems), key=lambda problem: problem.span or ("", 0))
        failure = BadSpec(*in_order)
        failure.paths = tuple(self.paths.values())
        failure.sources = {document.file: document.text for document in self.documents.values()}
        return failure

    def _gather(self, model: Include, trail: tuple[Path, ...]) -> None:
        """Take in the columns and sources of the last file on `trail`, and of all that it includes."""
        path = trail[-1]
        document, owner = self.documents[path], model.owner if len(trail) > 1 else None
        self.entries += (Entry(name, column, document, owner) for name, column in model.columns.items())
        for name, source in model.sources.items():
            declared = DeclaredSource(name, source, document, path.parent)
            first = self.sources.setdefault(name, declared)
            if first.source != source:
                message = f"source `{name}` is declared differently in {first.document.file}"
                self.problems.append(Problem(message, declared.locate()))
        for index, name in enumerate(model.include):
            if len(self.problems) >= MOST_PROBLEMS or self.values > MOST_VALUES:
                break
            here = document.locate(("include", index))
            assert here, "options include nothing"
            try:
                for included, inner in self._included(Path(os.path.normpath(path.parent / name)), trail):
                    self.include_lines[self.documents[included].file] = self.include_lines.get(here.file, here.line)
                    self._gather(self._on_calendar(inner), (*trail, included))
            except CannotCheck as error:
                self.problems += (problem._replace(span=problem.span or here) for problem in error.problems)

    def _included(self, path: Path, trail: tuple[Path, ...]) -> Iterator[tuple[Path, Include]]:
        """The file at `path`, unless it has been read already."""
        identity = os.path.abspath(path)  # noqa: PTH100
        if (seen := self.paths.get(identity)) in trail:
            cycle = [*trail[trail.index(seen) :], seen]
            raise CannotCheck(f"these files include each other: {' -> '.join(step.as_posix() for step in cycle)}")
        if len(trail) > MOST_DEPTH or len(self.paths) > MOST_INCLUDES:
            raise CannotCheck(f"includes pass the limit of {MOST_INCLUDES:,} files, or of {MOST_DEPTH} levels")
        if seen is None:
            self.paths[identity] = path
            self.documents[path] = self.read(path)
            self.values += self.documents[path].values
            if self.values > MOST_VALUES:
                raise CannotCheck(f"with this file, the spec passes the limit of {MOST_VALUES:,} values")
            model, problems = validated(Include, self.documents[path], {})
            self.problems += problems
            if model:
                yield path, model


def validated(model: type[M], document: Document, stand_ins: dict[str, Any]) -> tuple[M | None, list[Problem]]:
    """The document as `model`, and its mistakes.

    Where there are mistakes, the model holds what is sound, with `stand_ins` for required keys, so that the checks
    that span several keys can report in the same run.
    """
    try:
        return model.model_validate(document.data), list(document.problems)
    except ValidationError as error:
        errors = error.errors(include_url=False)
    problems = [*document.problems, *(_problem(model, document, detail) for detail in errors[:MOST_PROBLEMS])]
    if not isinstance(document.data, dict) or len(errors) > MOST_PROBLEMS:
        return None, problems
    data = deepcopy(document.data)
    for _ in range(MOST_REPAIRS):
        for detail in reversed(errors):
            _remove(data, detail["loc"])
        try:
            return model.model_validate(stand_ins | data), problems
        except ValidationError as error:
            errors = error.errors(include_url=False)
    return None, problems


def _remove(data: Any, key: Key) -> None:
    """Delete the value at `key`, or its nearest parent below the top. A list goes whole, or its indices would shift."""
    holder, name = None, None
    for part in key:
        if not isinstance(data, dict) or part not in data:
            break
        holder, name, data = data, part, data[part]
    if holder is not None:
        del holder[name]


def _problem(model: type[BaseModel], document: Document, detail: ErrorDetails) -> Problem:
    key, kind, given = detail["loc"], detail["type"], detail["input"]
    if not key and kind == "model_type":
        return Problem("expected a mapping of keys, starting with `version: 1`", document.locate(key))
    if kind == "extra_forbidden":
        return Problem(unknown_key(str(key[-1]), _valid_keys(model, key[:-1])), document.locate(key, name=True))
    if kind == "missing":
        return Problem(f"`{_dotted(key)}` is required", document.locate(key[:-1], name=True))
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].split("'")[1::2]
        hint = prose.suggestion(given, choices) if isinstance(given, str) else ""
        message = f"expected {prose.named(choices, most=MOST_CHOICES, joiner='or')}{hint}"
    elif kind == "model_type" and (valid := _valid_keys(model, key)):
        message = f"expected a mapping, with keys such as {prose.named(valid[:3], joiner='or')}"
    elif kind in _EXPECTED:
        message = f"expected {_EXPECTED[kind]}"
    else:
        message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    name = (isinstance(document, Options) and option_for(key)) or _dotted(key)
    return Problem(f"{name}: {message}" if key else message, document.locate(key))


def _dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


def _valid_keys(model: type[BaseModel], key: Key) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    if not key:
        return list(fields)
    inner = _model_within(fields[str(key[0])].annotation, 0) if key[0] in fields else None
    return _valid_keys(inner[0], key[1 + inner[1] :]) if inner else []


def _model_within(annotation: Any, depth: int) -> tuple[type[BaseModel], int] | None:
    """The model that a type holds, and how many lists and mappings lie around it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, depth
    depth += get_origin(annotation) in (dict, tuple)
    return next(filter(None, (_model_within(part, depth) for part in get_args(annotation))), None)
