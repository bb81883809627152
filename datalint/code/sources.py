"""A script or a notebook, read as cells of Python."""

import ast
import json
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from datalint.findings import CannotCheck, Problem, Span

MOST_CHARACTERS = 1_000_000
"""Of code in one file. The largest that people write have a third of this."""
MOST_NOTEBOOK_BYTES = 100_000_000
"""With outputs. GitHub accepts no larger file."""
TOO_DEEP = "this is nested deeper than Python's recursion limit allows"

_CELL_MARK = re.compile(r"^# ?(?:In ?\[[ \d]*\]|%%|COMMAND -{5})", re.MULTILINE)
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)")
TIMING_MAGICS = ("time", "timeit", "capture", "prun", "memit")
"""These run Python. The body of any other cell magic is in another language, or is not run."""
_TIMED = re.compile(rf"%(?:{'|'.join(TIMING_MAGICS)}) +(?:-[nr] ?\d+ +|-\w +)*(?=[^\s#])")
_MAGIC = re.compile(r"[%!?]|(?:pip|conda|cd|ls|cat|mkdir|rm) +[\w./~-]|[\w.*]+\?\??\s*$")
_CAPTURED = re.compile(r"[\w, ]+= *(?=[%!])")
_TOKEN = re.compile(r"""\"\"\"|'''|\\.|["'#()\[\]{}]""")
_OTHER_BREAKS = re.compile("[\x85\u2028\u2029]")


@dataclass(eq=False)
class Cell:
    """A stretch of code that parses on its own. A script is one cell."""

    file: str
    text: str
    number: int | None = None
    """In a notebook, counted from 1 over cells of every kind."""
    offset: int = 0
    """How many lines of a script come before it."""
    stored_at: range = range(1, 2)
    """The lines of a notebook's JSON that hold it."""
    quoted_at: "Site | None" = None
    """The call that holds it as a string, which is how an exported notebook keeps `%%time`."""
    body: list[ast.stmt] = field(default_factory=list)
    python: str = ""
    """The text without IPython's own lines, if it has any."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def span(self, line: int, column: int, end: int) -> Span:
        if self.number is None:
            return Span(self.file, line + self.offset, column, end)
        return Span(self.file, line, column, end, self.number, self.stored_at[min(line, len(self.stored_at)) - 1])

    def characters(self, line: int, offset: int | None) -> int:
        """`ast` counts columns in bytes of UTF-8."""
        text = self.lines[line - 1]
        if offset is None or text.isascii():
            return len(text) if offset is None else offset
        return len(text.encode(errors="replace")[:offset].decode(errors="ignore"))

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        first, last = node.lineno, node.end_lineno or node.lineno
        start, end = self.characters(first, node.col_offset), self.characters(last, node.end_col_offset)
        if first == last:
            return self.lines[first - 1][start:end]
        return " ".join([self.lines[first - 1][start:], *self.lines[first : last - 1], self.lines[last - 1][:end]])


class Site(NamedTuple):
    """An expression, and the statement that it is part of."""

    cell: Cell
    node: ast.expr
    statement: ast.stmt

    @property
    def span(self) -> Span:
        """Of a chain of calls over several lines, the line that names the last."""
        cell, node, _ = self
        if cell.quoted_at:
            return cell.quoted_at.span
        line, start = node.lineno, cell.characters(node.lineno, node.col_offset)
        if isinstance(node, ast.Call) and (last := node.func.end_lineno or line) != line:
            line, start = last, len(cell.lines[last - 1]) - len(cell.lines[last - 1].lstrip())
        return cell.span(
            line, start + 1, cell.characters(line, node.end_col_offset if node.end_lineno == line else None) + 1
        )


class Source(NamedTuple):
    cells: list[Cell]
    unread: list[str]
    """Why some cells were left out."""
    texts: dict[str, str]
    """The code to quote, by `Span.document`. It holds no outputs."""


def read(path: Path) -> Source:
    file, is_notebook = path.as_posix(), path.suffix.lower() == ".ipynb"
    limit = MOST_NOTEBOOK_BYTES if is_notebook else MOST_CHARACTERS
    try:
        if path.exists() and not path.is_file():
            raise CannotCheck(f"{file}: this is not a regular file")
        if path.stat().st_size > limit:
            raise CannotCheck(f"{file}: this is larger than the limit of {limit:,} bytes")
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        raise CannotCheck(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
    try:
        text = content.decode(json.detect_encoding(content)) if is_notebook else decode_source(content)
    except (UnicodeError, SyntaxError, LookupError):
        raise CannotCheck(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    is_notebook = is_notebook or (text.lstrip().startswith("{") and '"cell_type"' in text)  # whatever its name
    return _notebook(file, text) if is_notebook else _script(file, text)


def _script(file: str, text: str) -> Source:
    whole, texts = Cell(file, text), {file: _OTHER_BREAKS.sub(" ", text)}
    if not (error := parse(whole)):
        return Source([whole], [], texts)
    if not (starts := [mark.start() for mark in _CELL_MARK.finditer(text)]):
        column = max(error.offset or 1, 1)
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        span = Span(file, error.lineno or 1, column, column + 1)
        raise CannotCheck(Problem(f"this is not valid Python {version}: {error.msg}", span))
    source, offset = Source([], [], texts), 0
    for start, end in zip([0, *starts], [*starts, len(text)], strict=True):
        _add(source, Cell(file, text[start:end], offset=offset), f"the cell at line {offset + 1}")
        offset += text.count("\n", start, end)
    return source


def _notebook(file: str, text: str) -> Source:
    try:
        book = json.loads(text)
        entries = book["cells"] if "cells" in book else [cell for one in book["worksheets"] for cell in one["cells"]]
        codes = {number: _code(one) for number, one in enumerate(entries, 1) if one["cell_type"] == "code"}
        metadata = book.get("metadata") or {}
        language = (metadata.get("kernelspec") or {}).get("language") or "python"
        is_python = "python" in language.lower()
    except json.JSONDecodeError as error:
        span = Span(file, error.lineno, error.colno, error.colno + 1)
        raise CannotCheck(Problem(f"this notebook is not valid JSON: {error.msg}", span)) from None
    except (KeyError, TypeError, AttributeError, ValueError):
        raise CannotCheck(f"{file}: this is not a Jupyter notebook") from None
    if not is_python:
        return Source([], ["the notebook's language is not Python"], {})
    if sum(map(len, codes.values())) > MOST_CHARACTERS:
        raise CannotCheck(f"{file}: its code is longer than the limit of {MOST_CHARACTERS:,} characters")
    source, stored = Source([], [], {}), list(_stored_lines(text))
    for number, code in codes.items():
        cell = Cell(file, code, number)
        if len(stored) == len(entries):
            line, is_list = stored[number - 1]
            cell.stored_at = range(line + 1, line + 2 + code.count("\n")) if is_list else range(line, line + 1)
        source.texts[cell.span(1, 1, 1).document] = _OTHER_BREAKS.sub(" ", code)
        _add(source, cell, f"cell {number}")
    return source


def _code(entry: dict[str, Any]) -> str:
    return re.sub(r"\r\n?", "\n", "".join(entry["source"] if "source" in entry else entry["input"]))


def _stored_lines(text: str) -> Iterator[tuple[int, bool]]:
    """The line of each cell's `source` key, and whether its lines follow one by one."""
    line, at = 1, 0
    for key in re.finditer(r'"source": ?(\[\r?\n)?', text):
        line, at = line + text.count("\n", at, key.start()), key.start()
        yield line, bool(key[1])


def _add(source: Source, cell: Cell, title: str) -> None:
    if (magic := _CELL_MAGIC.match(cell.text)) and magic[1] not in TIMING_MAGICS:
        body = Cell(cell.file, cell.text[magic.end() :].partition("\n")[2])
        if "(" in body.text and not parse(body) and any(map(_has_call, body.body)):
            source.unread.append(f"{title} is under a cell magic, which may not run it here")
        return
    if error := parse(cell):
        source.unread.append(f"{title} does not parse, at line {(error.lineno or 1) + cell.offset}")
    else:
        source.cells.append(cell)


def _has_call(statement: ast.stmt) -> bool:
    return any(type(node) is ast.Call for node in ast.walk(statement))


def parse(cell: Cell) -> SyntaxError | None:
    """Fill in the cell's body, or say why it has none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                cell.body = ast.parse(cell.text).body
            except SyntaxError:
                plain = cell.python = "\n".join(_without_magics(cell.lines))
                if re.match(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]+[^\s#]", plain):  # IPython allows an indented cell
                    tree = ast.parse(f"if 1:\n{plain}")
                    cell.body = ast.increment_lineno(tree, -1).body
                else:
                    cell.body = ast.parse(plain).body
    except SyntaxError as error:
        return error
    except ValueError:
        return SyntaxError("it holds a null or a lone surrogate")
    except (RecursionError, MemoryError):
        raise CannotCheck(f"{cell.file}: {TOO_DEEP}") from None
    return None


def _without_magics(lines: list[str]) -> Iterator[str]:
    """IPython's own lines become Python, and all other code keeps its line and column."""
    depth, quote, continues, in_magic = 0, "", False, False
    for line in lines:
        code = line.lstrip()
        indent = line[: len(line) - len(code)]
        if in_magic:
            in_magic, line = line.endswith("\\"), ""
        elif not (depth or quote or continues):
            if timed := _TIMED.match(code):
                line = f"{indent}{'if 1:':{timed.end()}}{code[timed.end() :]}"
            elif (captured := _CAPTURED.match(code)) and (timed := _TIMED.match(code, captured.end())):
                line = f"{indent}{captured[0]:{timed.end()}}{code[timed.end() :]}"
            elif captured or _MAGIC.match(code):
                in_magic, line = line.endswith("\\"), f"{indent}{captured[0] if captured else ''}..."
        for token in _TOKEN.findall(line):
            if quote:
                quote = "" if token.startswith(quote) else quote
            elif token == "#":
                break
            elif token[0] in "\"'":
                quote = token
            else:
                depth = max(depth + (token in "([{") - (token in ")]}"), 0)
        continues = line.endswith("\\")
        quote = quote if quote in ('"""', "'''") or continues else ""
        yield line
