"""YAML read with positions.

Every scalar but null stays text until a model says what it is, so `no`, `010` and `12:30` mean what was typed.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from datalint.findings import CannotCheck, Problem, Span

Key = tuple[str | int, ...]
"""The way to a value from the top of a document, such as `("columns", "age", "owner")`."""

MOST_BYTES = 4_000_000
MOST_DEPTH = 32
MOST_VALUES = 250_000
"""Far beyond any real spec, and within what is read in seconds and without running out of stack."""
MOST_CHARACTERS = 4 * MOST_BYTES
"""Values and their characters are counted with every alias expanded."""
MOST_PROBLEMS = 200
"""Reading stops after this many, since nobody reads on."""

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
"""The breaks that YAML counts."""
_TOO_DEEP = f"this is nested deeper than the limit of {MOST_DEPTH} levels"
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


class _Node(NamedTuple):
    value: Any
    event: Any
    children: dict[str | int, tuple["_Node", "_Node"]] | None = None
    """The node of each key and of its value. An item of a list is its own key."""
    size: int = 1
    depth: int = 0
    characters: int = 0


class Document:
    """One YAML file: its plain `data`, where each value stands, and the keys that it repeats."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self.problems: list[Problem] = []
        self.values = 0
        """How many keys and values it holds, with every alias expanded."""
        self._characters = 0
        self._anchors: dict[str, _Node] = {}
        try:
            self._root = self._read()
        except yaml.MarkedYAMLError as error:
            at = error.problem_mark
            span = Span(file, at.line + 1, at.column + 1, at.column + 2) if at else Span(file, 1, 1, 1)
            if "nesting depth" in (error.problem or ""):  # the scanner looks ahead, and may meet its own limit first
                raise CannotCheck(Problem(_TOO_DEEP, span)) from None
            hint = ' (a name that starts with * needs quotes: "*_at")' if "alias" in (error.context or "") else ""
            if at and "".join(LINE_BREAK.split(text)[at.line : at.line + 1])[at.column : at.column + 1] == "\t":
                hint = " (indent with spaces, not tabs)"
            raise CannotCheck(Problem(f"this is not valid YAML: {error.problem}{hint}", span)) from None
        except (yaml.YAMLError, UnicodeError) as error:
            reason = str(error).partition("\n")[0]
            raise CannotCheck(Problem(f"this is not valid YAML: {reason}", Span(file, 1, 1, 1))) from None
        self.data: Any = self._root.value if self._root else None

    @classmethod
    def read(cls, path: Path, file: str | None = None) -> "Document":
        """Read `path`, which messages call `file`."""
        file = file or path.as_posix()
        try:
            with path.open("rb") as stream:
                content = stream.read(min(path.stat().st_size or MOST_BYTES, MOST_BYTES) + 1)
            if len(content) > MOST_BYTES:
                raise CannotCheck(f"{file} is larger than the limit of {MOST_BYTES:,} bytes")
            return cls(file, content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise CannotCheck(Problem("this is not UTF-8 text; save it as UTF-8", Span(file, line, 1, 1))) from None
        except (OSError, ValueError) as error:
            raise CannotCheck(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None

    def locate(self, key: Key, *, name: bool = False) -> Span | None:
        """Where the value at `key` stands, or with `name` the key itself. An absent key gives its nearest parent."""
        if self._root is None:
            return Span(self.file, 1, 1, 1)
        named = node = self._root
        for part in key:
            if not node.children or part not in node.children:
                name = name or node.children is not None
                break
            named, node = node.children[part]
        spans_lines = node.children is not None and node.event.end_mark.line != named.event.start_mark.line
        if name or spans_lines or node.value is None:
            node = named
        if node.children and not node.event.flow_style:
            node = next(iter(node.children.values()))[0]
        return self._span(node.event)

    def _span(self, event: Any) -> Span:
        start, end = event.start_mark, event.end_mark
        width = end.column - start.column if end.line == start.line else 1
        return Span(self.file, start.line + 1, start.column + 1, start.column + 1 + max(width, 1))

    def _refusal(self, message: str, event: Any) -> CannotCheck:
        return CannotCheck(Problem(message, self._span(event)))

    def _read(self) -> _Node | None:
        loader = LOADER(self.text)
        self._next: Any = loader.get_event
        try:
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            root = self._node(self._next(), 0)
            self._next()
            if not isinstance(event := self._next(), yaml.StreamEndEvent):
                raise self._refusal("a second YAML document starts here; keep one per file", event)
            return root
        finally:
            del self._next
            loader.dispose()

    def _node(self, event: Any, depth: int) -> _Node:
        kind = type(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._refusal(f"no anchor `&{event.anchor}` ends above this; a pattern needs quotes", event)
            node = self._anchors[event.anchor]
            self.values += node.size
            self._characters += node.characters
        elif event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refusal(f"YAML tags such as `{event.tag}` are not allowed", event)
        elif kind is yaml.ScalarEvent:
            value = None if event.implicit[0] and event.value in _NULLS else event.value
            node = _Node(value, event, characters=len(event.value))
            self.values += 1
            self._characters += node.characters
        elif depth < MOST_DEPTH:
            node = self._collection(event, depth + 1)
        else:
            node = _Node(None, event, depth=1)
        if depth + node.depth > MOST_DEPTH:
            raise self._refusal(_TOO_DEEP, event)
        if self.values > MOST_VALUES:
            raise self._refusal(f"with aliases expanded, this passes the limit of {MOST_VALUES:,} values", event)
        if self._characters > MOST_CHARACTERS:
            raise self._refusal(
                f"with aliases expanded, this passes the limit of {MOST_CHARACTERS:,} characters", event
            )
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, start: Any, depth: int) -> _Node:
        is_list, deepest = type(start) is yaml.SequenceStartEvent, 0
        values_before, characters_before = self.values, self._characters
        children: dict[str | int, tuple[_Node, _Node]] = {}
        inherited: dict[str | int, tuple[_Node, _Node]] = {}
        self.values += 1
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            named = self._node(event, depth)
            node = named if is_list else self._node(self._next(), depth)
            deepest = max(deepest, node.depth)
            if is_list:
                children[len(children)] = named, node
            elif named.children is not None:
                raise self._refusal("a key must be a plain name", event)
            elif (name := named.event.value) == "<<" and named.event.implicit[0]:
                inherited = self._merged(node) | inherited
            elif name in children:
                first = children[name][0].event.start_mark.line + 1
                self.problems.append(Problem(f"repeated key `{name}`, first given on line {first}", self._span(event)))
                if len(self.problems) == MOST_PROBLEMS:
                    raise CannotCheck(*self.problems)
            else:
                children[name] = named, node
        if inherited:
            children = inherited | children
        start.end_mark = event.end_mark
        values = {name: node.value for name, (_, node) in children.items()}
        size, characters = self.values - values_before, self._characters - characters_before
        return _Node(list(values.values()) if is_list else values, start, children, size, deepest + 1, characters)

    def _merged(self, node: _Node) -> dict[str | int, tuple[_Node, _Node]]:
        """The entries that a merge key brings in. Of several mappings, the first wins."""
        parts = [item for item, _ in (node.children or {}).values()] if isinstance(node.value, list) else [node]
        if not all(isinstance(part.value, dict) for part in parts):
            raise self._refusal("`<<` merges mappings only", node.event)
        return {name: pair for part in reversed(parts) for name, pair in (part.children or {}).items()}
