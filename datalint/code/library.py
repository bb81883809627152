"""The table of what libraries' calls do, and a call as the interpreter hands it over."""

import ast
import builtins
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache, lru_cache
from typing import Any, NamedTuple

import yaml

from datalint import rulebook
from datalint.code.sources import Site
from datalint.code.values import (
    NUMBER,
    Constant,
    Data,
    Estimator,
    Evaluation,
    Items,
    Trace,
    Value,
    as_data,
    integer,
    is_negative,
)
from datalint.document import LOADER

Argument = list[int | str]
"""The position of an argument and the keywords for it. A method's receiver is at position 0."""


class Entry(NamedTuple):
    """One line of the table, whose head describes the fields."""

    do: str
    kind: str = ""
    when: dict[str, Any] | None = None
    data: Argument = [0]
    label: Argument = []
    watched: Argument = []


@dataclass
class Run:
    """What the interpreter has recorded so far, and its way of calling the file's own functions."""

    invoke: Callable[[Value, list[Value], Site], Value]
    loops: int = 0
    """How many loops enclose the code at hand."""
    evaluations: list[Evaluation] = field(default_factory=list)
    choices: list[Trace] = field(default_factory=list)
    """The moments at which scores picked a model."""
    features: set[Trace] = field(default_factory=set)
    """Every trace that a model was fitted on."""


@dataclass(slots=True)
class Call:
    run: Run
    site: Site
    name: str
    args: list[Value]
    keywords: dict[str, Value]
    is_method: bool = False
    entry: Entry = Entry("keep")  # noqa: RUF009 (it is immutable)

    def argument(self, *keys: int | str) -> Value | None:
        for key in keys:
            if isinstance(key, str):
                if key in self.keywords:
                    return self.keywords[key]
            elif key < len(self.args):
                return self.args[key]
        return None

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    @property
    def data(self) -> Data | None:
        return as_data(self.argument(*self.entry.data))

    def text(self, *keys: int | str) -> str:
        """An argument as it was typed."""
        if isinstance(node := self.site.node, ast.Call):
            given = [node.func.value] if self.is_method and isinstance(node.func, ast.Attribute) else []
            nodes: dict[object, ast.expr] = dict(enumerate([*given, *node.args]))
            nodes |= {keyword.arg: keyword.value for keyword in node.keywords}
            return next((self.site.cell.text_of(nodes[key]) for key in keys if key in nodes), "")
        return ""


ACTIONS: dict[str, Callable[[Call], Value]] = {}
"""What the table may name under `do`."""


def action(function: Callable[[Call], Value]) -> Callable[[Call], Value]:
    ACTIONS[function.__name__] = function
    return function


@cache
def table() -> dict[str, Any]:
    loaded: dict[str, Any] = yaml.load((rulebook.folder() / "code" / "libraries.yaml").read_bytes(), LOADER)
    return loaded


@cache
def _index(section: str) -> tuple[dict[str, list[Entry]], list[tuple[re.Pattern[str], Entry]]]:
    exact: dict[str, list[Entry]] = {}
    patterns = []
    for line in table()[section] + (table()["functions_and_methods"] if section in ("functions", "methods") else []):
        entry, names = Entry(**{key: line[key] for key in line if key != "names"}), line["names"].split()
        for name in names:
            exact.setdefault(name, []).append(entry)
        if globs := [translate(name) for name in names if "*" in name]:
            patterns.append((re.compile("|".join(globs)), entry))
    return exact, patterns


@lru_cache(maxsize=4_096)
def entries(section: str, path: str) -> list[Entry]:
    """A name with its package comes before the package's `.*`, that before the bare name, and patterns last."""
    exact, patterns = _index(section)
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    for key in (f"{package}.{name}", f"{package}.*", name) if "." in path else (name,):
        if key in exact:
            return exact[key]
    return [entry for pattern, entry in patterns if pattern.match(name)]


def carried_out(section: str, path: str, call: Call) -> Value | None:
    """What the first entry that fits the call gives. None where the table has none."""
    for entry in entries(section, path):
        if entry.when is None or _holds(entry.when, call):
            call.entry = entry
            return ACTIONS[entry.do](call)
    return None


def _holds(condition: dict[str, Any], call: Call) -> bool:
    value, wanted = call.argument(*condition["argument"]), condition["is"]
    if value is None or wanted == "given":
        return value is not None and not (type(value) is Constant and value.value is None)
    if type(value) is Items and value.items and isinstance(wanted, list):
        value = value.items[0]
    if wanted == "negative":
        return is_negative(value)
    if wanted == "positive":
        return (integer(value) or 0) > 0
    if wanted == "estimator":
        return type(value) is Estimator
    if wanted == "number":
        return value is NUMBER or integer(value) is not None
    return type(value) is Constant and value.value in wanted


@cache
def fitting_words() -> re.Pattern[str]:
    """Code that holds none of these fits nothing, and so has no finding."""
    lines = (line for section in ("functions", "estimator_methods") for line in table()[section])
    names = (
        name for line in lines if line["do"] in ("fit", "train", "cross_validate") for name in line["names"].split()
    )
    return re.compile("|".join(sorted({name.rpartition(".")[2] for name in names})))


@cache
def attributes() -> dict[str, str]:
    """What the attributes of a frame are, apart from its columns."""
    return {name: what for what, names in table()["attributes"].items() for name in names.split()}


def is_estimator(name: str) -> bool:
    return name[:1].isupper() and any(entry.do == "estimator" for entry in entries("functions", name))


def is_known(path: str) -> bool:
    """Whether a name that the file does not define is a module, a builtin or a library's, and so is no data."""
    return (
        "." in path
        or path in table()["modules"].values()
        or hasattr(builtins, path)
        or bool(entries("functions", path))
    )
