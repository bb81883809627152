"""Setting values in a spec's files, with every comment and all the layout left as they are.

ruamel.yaml's round-trip parser says where each value stands, and only those characters are replaced. Its emitter is
not used, since it indents, wraps and spaces the whole file afresh.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from datalint.document import Document, Key
from datalint.files import sole_writer, write_whole
from datalint.findings import CannotCheck
from datalint.spec.values import keyed, one_line

_LINE_END = re.compile(r"\r\n|[\r\n]")
_COMMENT = re.compile(r"#[^\r\n]*")
_BYTE_ORDER_MARK = "\ufeff"

_Splice = tuple[int, int, str]
"""The characters from one offset to another, and the text to take their place."""


def edited(document: Document, values: Mapping[Key, Any]) -> str:
    """The text with `values` set. An index past the end of a list adds an item.

    Raises CannotCheck unless the result reads back as the old data with exactly these changes.
    """
    text = document.text if document.text.endswith(("\n", "\r")) else document.text + _newline(document.text)
    # A block of text that ends the file gains a line end too.
    old = Document(document.file, text).data
    expected = Document(document.file, one_line(_merged(old, values))).data
    with suppress(CannotCheck):
        layout = _Layout(text)
        if aliases := list(layout.expanding_aliases(old, values)):
            layout = _Layout(_spliced(text, aliases))
        result = Document(document.file, _spliced(layout.text, layout.setting(layout.root, old, values)))
        if not result.problems and result.data == expected:
            return result.text
    raise CannotCheck(f"{document.file} is laid out in a way that cannot be edited safely")


def commented(text: str, comments: Mapping[Key, str], replacing: Collection[str]) -> str:
    """The text with a comment on each key's line, in place of any of `replacing`. A shared line gets none."""
    if not comments or _is_json(text):
        return text
    layout = _Layout(text)
    return _spliced(text, (one for key, words in comments.items() for one in layout.commenting(key, words, replacing)))


def save(texts: Mapping[Path, tuple[str, str]]) -> None:
    """Replace each file's old text by its new one: in all of them, or in none."""
    targets = {path.resolve(): path for path in texts}
    temporary = {target: target.with_name(f".{target.name}.{os.getpid()}.new") for target in targets}
    with ExitStack() as cleanup, ExitStack() as undo:
        try:
            originals = {}
            for target, path in sorted(targets.items()):
                cleanup.enter_context(sole_writer(target))
                cleanup.callback(temporary[target].unlink, missing_ok=True)
                old, new = texts[path]
                originals[target] = target.read_bytes().decode(errors="replace")
                if originals[target].removeprefix(_BYTE_ORDER_MARK) != old:
                    raise CannotCheck(f"{path.as_posix()} changed while datalint was running, so nothing was written")
                write_whole(temporary[target], originals[target].removesuffix(old) + new)
                shutil.copymode(target, temporary[target])
            for target, path in targets.items():  # noqa: B007 (the message below names it)
                temporary[target].replace(target)
                undo.callback(write_whole, target, originals[target])
        except OSError as error:
            raise CannotCheck(f"cannot write {path.as_posix()}: {error.strerror}") from None
        undo.pop_all()


def _by_first_part(values: Mapping[Key, Any]) -> dict[Any, dict[Key, Any]]:
    groups: dict[Any, dict[Key, Any]] = {}
    for key, value in values.items():
        groups.setdefault(key[0], {})[key[1:]] = value
    return groups


def _merged(old: Any, values: Mapping[Key, Any]) -> Any:
    if () in values:
        return values[()]
    groups = _by_first_part(values)
    if any(isinstance(part, int) for part in groups):
        return [*(old or ()), *(_merged(None, inner) for inner in groups.values())]
    old = old or {}
    return old | {part: _merged(old.get(part), inner) for part, inner in groups.items()}


def _spliced(text: str, splices: Iterable[_Splice]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[0]):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _newline(text: str) -> str:
    return found[0] if (found := _LINE_END.search(text)) else "\n"


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


class _Node(NamedTuple):
    """A value as it is written. A mapping's `children` are its keys and values in turn."""

    kind: str
    start: int
    end: int
    event: Any
    children: Sequence["_Node"] = ()
    pairs: Mapping[str, tuple["_Node", "_Node"]] = {}

    @property
    def is_block(self) -> bool:
        return bool(self.children) and not self.event.flow_style

    def walk(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class _Layout:
    """YAML text with the position of every value."""

    def __init__(self, text: str) -> None:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        self.text, self.newline, self.is_json = text, _newline(text), _is_json(text)
        try:
            # Unlike the spec's reader, this parser takes no tab between tokens.
            events = iter(list(YAML().parse(text.replace("\t", " ")))[2:])
        except YAMLError as error:
            raise CannotCheck(f"this YAML cannot be edited: {error}") from None
        self.root = self._node(next(events), events, 0)
        self.last_line = text.rfind(self.newline[-1], 0, next(events).start_mark.index) + 1
        scalars = (node for node in self.root.walk() if node.kind == "Scalar")
        self.bare = _spliced(text, ((one.start, one.end, "x" * (one.end - one.start)) for one in scalars))
        """With scalars masked, so that every `#`, comma and line end in it is YAML's own."""

    def _node(self, event: Any, events: Iterator[Any], previous: int) -> _Node:
        kind = type(event).__name__.removesuffix("Event").removesuffix("Start")
        start, end = event.start_mark.index, event.end_mark.index
        if kind in ("Scalar", "Alias"):
            written = self.text[start:end]
            if not written:  # an absent value is marked at the next token, but belongs after its colon
                start = end = found.end() if (found := re.compile(r"\s*:").match(self.text, previous)) else previous
            else:
                keeps_blank_lines = re.match(r"[|>]\d?\+", written)
                end = start + len(re.sub(r"\r?\n\Z", "", written) if keeps_blank_lines else written.rstrip(" \r\n"))
            return _Node(kind, start, end, event)
        children: list[_Node] = []
        while not type(inner := next(events)).__name__.endswith("EndEvent"):
            children.append(self._node(inner, events, children[-1].end if children else end))
        items = zip(children[::2], children[1::2], strict=True) if kind == "Mapping" else ()
        pairs = {name.event.value: (name, value) for name, value in items if name.kind == "Scalar"}
        return _Node(
            kind, start, inner.end_mark.index if event.flow_style else children[-1].end, event, children, pairs
        )

    def _spelled(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False) if self.is_json else one_line(value)

    def _line(self, offset: int) -> tuple[int, int, int]:
        """Where the line starts, where it ends, and where the next starts."""
        end = _LINE_END.search(self.bare, offset)
        start = self.bare.rfind(self.newline[-1], 0, offset) + 1
        return (start, *end.span()) if end else (start, len(self.bare), len(self.bare))

    def _indent(self, offset: int) -> str:
        line = self.bare[slice(*self._line(offset)[:2])]
        return line[: len(line) - len(line.lstrip(" "))]

    def _lines(self, at: int, lines: Iterable[str]) -> _Splice:
        return at, at, "".join(line + self.newline for line in lines)

    def expanding_aliases(self, old: Any, values: Mapping[Key, Any]) -> Iterator[_Splice]:
        """Write out each alias of a value that is about to change, so that the change reaches nothing else."""
        changing: set[int] = set()
        for key in values:
            node = self.root
            for part in key:
                if part not in node.pairs:
                    break
                node = node.pairs[str(part)][1]
                changing.add(id(node))
            else:
                changing.update(map(id, node.walk()))
        anchors: dict[str, tuple[_Node, Any]] = {}
        for node, data in self._with_data(self.root, old):
            if node.kind != "Alias":
                anchors[node.event.anchor] = node, data
            elif id(anchors[node.event.anchor][0]) in changing:
                yield node.start, node.end, self._spelled(anchors[node.event.anchor][1])

    def _with_data(self, node: _Node, data: Any) -> Iterator[tuple[_Node, Any]]:
        yield node, data
        names = {id(value): name for name, (_, value) in node.pairs.items()}
        for child in node.children:
            yield from self._with_data(child, data.get(names.get(id(child))) if isinstance(data, dict) else None)

    def setting(self, node: _Node, old: Any, values: Mapping[Key, Any], parent: _Node | None = None) -> list[_Splice]:
        """The splices that set `values`, whose keys start from `node`."""
        if () in values:
            return self._replacing(node, self._spelled(values[()]), parent)
        splices: list[_Splice] = []
        added = {}
        for part, inner in _by_first_part(values).items():
            was = old.get(part) if isinstance(old, dict) else None
            if part in node.pairs:
                splices += self.setting(node.pairs[part][1], was, inner, node)
            elif isinstance(was, list) and () not in inner:
                raise CannotCheck("a list that comes through a merge cannot be extended")
            else:
                added[part] = _merged(was, inner)
        is_list = any(isinstance(part, int) for part in added)
        return splices + (self._adding(node, old, [*added.values()] if is_list else added, parent) if added else [])

    def _replacing(self, node: _Node, new: str, parent: _Node | None) -> list[_Splice]:
        assert parent
        key = next(name for name, value in parent.pairs.values() if value is node)
        if not node.is_block and node.start < node.end:
            start = node.start
        else:
            start, new = key.end, f": {new}"
        comments = "".join(f"  {comment}" for comment in _COMMENT.findall(self.bare, start, node.end))
        line_end = self._line(node.end)[1]
        return [(start, node.end, new), *([(line_end, line_end, comments)] if comments else [])]

    def _adding(self, node: _Node, old: Any, new: Any, parent: _Node | None) -> list[_Splice]:
        """Add the items of the list or mapping `new` at the end of `node`."""
        if node.is_block:
            return [self._extending_block(node, new)]
        is_one_line = self._line(node.start)[1] >= node.end
        if parent is self.root and parent.is_block and not old and is_one_line:
            gone = len(self.text[: node.start].rstrip(" ")), node.end, ""
            return [gone, self._lines(self._line(node.end)[2], self._block(new, self._indent(node.start) + "  "))]
        if node.kind in ("Mapping", "Sequence"):
            return self._extending_flow(node, new)
        if isinstance(old, dict):
            return [(node.start, node.end, f"{{<<: *{node.event.anchor}, {self._spelled(new)[1:]}")]
        return self._replacing(node, self._spelled(new), parent)

    def _block(self, new: Any, indent: str) -> list[str]:
        if isinstance(new, list):
            return [f"{indent}- {one_line(item)}" for item in new]
        return [line for name, value in new.items() for line in keyed(one_line(name), indent, one_line(value))]

    def _extending_block(self, node: _Node, new: Any) -> _Splice:
        first = node.children[0].start
        indent = self._indent(self.bare.rfind("-", 0, first) if node.kind == "Sequence" else first)
        if node is self.root:
            blank_line = self.newline * 2
            spaced = blank_line in self.text.strip() and not self.text.endswith(blank_line)
            sections = ([f"{indent}{name}:", *self._block(value, indent + "  ")] for name, value in new.items())
            return self._lines(self.last_line, [*[""] * spaced, *(line for lines in sections for line in lines)])
        at = self._line(node.end)[2]
        # A comment that is indented under the last item belongs to it.
        while re.compile(f"{indent} +#").match(self.bare, at):
            at = self._line(at)[2]
        return self._lines(at, self._block(new, indent))

    def _extending_flow(self, node: _Node, new: Any) -> list[_Splice]:
        singles = [[item] for item in new] if isinstance(new, list) else [dict([pair]) for pair in new.items()]
        items = [self._spelled(single)[1:-1] for single in singles]
        closing = node.end - 1
        last = (
            node.children[-1].end
            if node.children
            else self.bare.find("{" if isinstance(new, dict) else "[", node.start) + 1
        )
        comma = "" if not node.children else " ," if self.bare[last - 1] == ":" else ","
        if self._line(last)[1] >= closing:
            return [(last, last, f"{comma}{' ' * bool(comma)}{', '.join(items)}")]
        indent = self._indent(node.children[0].start) if node.children else self._indent(closing) + "  "
        lines = [f"{indent}{item}," for item in items]
        lines[-1] = lines[-1].removesuffix("," * self.is_json)
        has_comma = "," in _COMMENT.sub("", self.bare[last:closing])
        return [(last, last, "" if has_comma else comma), self._lines(self._line(closing)[0], lines)]

    def commenting(self, key: Key, words: str, replacing: Collection[str]) -> Iterator[_Splice]:
        name = node = parent = self.root
        for part in key:
            if part not in node.pairs:
                return
            parent, (name, node) = node, node.pairs[str(part)]
        start, end, _ = self._line(name.start)
        shares_line = not parent.is_block and sum(start <= one.start < end for one in parent.children[::2]) > 1
        if shares_line or self.bare[start : name.start].strip():
            return
        code, mark, _ = self.bare[start:end].partition("#")
        at = start + len(code.rstrip())
        rest = self.text[at:end] if mark else ""
        for earlier in replacing:
            rest = re.sub(rf"\s*# {re.escape(earlier)}(?=\s*(#|$))", "", rest)
        yield at, end, f"{rest}  # {words}"
