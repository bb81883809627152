"""A document held to its model, with every mistake placed on its line."""

from copy import deepcopy
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from datalint import prose
from datalint.document import MOST_PROBLEMS, Document, Key
from datalint.findings import Problem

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
    # Each removal can spoil only the mapping that held it, so the rounds are as few as the spec is deep.
    for _ in range(8):
        for detail in reversed(errors):
            _remove(data, detail["loc"])
        try:
            return model.model_validate(stand_ins | data), problems
        except ValidationError as error:
            errors = error.errors(include_url=False)
    return None, problems


def _remove(data: Any, key: Key) -> None:
    """Delete the value at `key`, or its nearest parent below the top. A list goes whole, since items have places."""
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
        valid = _valid_keys(model, key[:-1])
        hint = prose.suggestion(str(key[-1]), valid) or f"; the keys here are {prose.named(valid, most=20)}"
        return Problem(f"unknown key `{key[-1]}`{hint}", document.locate(key, name=True))
    if kind == "missing":
        return Problem(f"`{_dotted(key)}` is required", document.locate(key[:-1], name=True))
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].split("'")[1::2]
        hint = prose.suggestion(given, choices) if isinstance(given, str) else ""
        message = f"expected {prose.named(choices, most=20, joiner='or')}{hint}"
    elif kind == "model_type" and (valid := _valid_keys(model, key)):
        message = f"expected a mapping, with keys such as {prose.named(valid[:3], joiner='or')}"
    elif kind in _EXPECTED:
        message = f"expected {_EXPECTED[kind]}"
    else:
        message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return Problem(f"{_dotted(key)}: {message}" if key else message, document.locate(key))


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
