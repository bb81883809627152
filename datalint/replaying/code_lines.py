"""The line of a pipeline's Python or SQL that makes a column."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from datalint.findings import Span


class Code:
    """The pipeline's Python or SQL, which may show plainly the line that makes a column."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.texts: dict[str, str] = {}
        for file in files:
            with suppress(OSError, ValueError):
                self.texts[Path(os.path.relpath(file)).as_posix()] = file.read_text("utf-8-sig")

    def making(self, column: str) -> Span | None:
        """None where no line names the column as a result, or where several do."""
        found = [
            Span(file, line, start + 1, end + 1)
            for file, text in self.texts.items()
            for line, start, end in (_in_python if file.endswith(".py") else _in_sql)(text, column)
        ]
        return found[0] if len({span[:2] for span in found}) == 1 else None


def _in_sql(text: str, column: str) -> Iterator[tuple[int, int, int]]:
    alias = re.compile(rf"""\bas\s+["`\[]?({re.escape(column)})(?![\w$]|["`\]]?\s*\()""", re.IGNORECASE)
    for number, line in enumerate(text.split("\n"), 1):
        yield from ((number, *found.span(1)) for found in alias.finditer(line.partition("--")[0]))


def _in_python(text: str, column: str) -> Iterator[tuple[int, int, int]]:
    """`table["x"] = ...`, `assign(x=...)`, `{"x": ...}`, `alias("x")` and `rename("x")`."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return
    lines = text.split("\n")
    for node in ast.walk(tree):
        names: Sequence[ast.AST | None] = ()
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            names = [node.slice]
        elif isinstance(node, ast.Dict):
            names = node.keys
        elif isinstance(node, ast.Call):
            is_naming = getattr(node.func, "attr", "") in ("alias", "rename")
            names = [*node.keywords, *(node.args if is_naming else ())]
        for name in names:
            is_keyword = isinstance(name, ast.keyword) and name.arg == column
            if isinstance(name, ast.keyword | ast.Constant) and (is_keyword or getattr(name, "value", None) == column):
                before = lines[name.lineno - 1].encode()[: name.col_offset]  # the parser counts bytes
                start = len(before.decode()) + (not is_keyword)
                yield name.lineno, start, start + len(column)
