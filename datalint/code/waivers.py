"""`# datalint: ignore[RULE] reason`, within a statement or on a line of its own above it."""

import ast
import io
import re
import tokenize
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from datalint import rulebook
from datalint.code.sources import Cell, Site
from datalint.engine.registry import UNUSED_WAIVER
from datalint.findings import Finding, Mark, Problem, Span

_WAIVER = re.compile(r"#\s*datalint\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?(.*)")


class Waiver(NamedTuple):
    rule: str
    cell: Cell
    line: int
    """The line of code that it is for."""
    span: Span

    def covers(self, rule: str, site: Site) -> bool:
        cell, node, statement = site.cell.quoted_at or site
        within: ast.stmt | ast.expr = statement
        # A compound statement's body has waivers of its own, and a lambda may be called far from where it stands.
        if hasattr(statement, "body") or not statement.lineno <= node.lineno <= (statement.end_lineno or 0):
            within = node
        return rule == self.rule and cell is self.cell and within.lineno <= self.line <= (within.end_lineno or 0)


def read(cell: Cell) -> Iterator[Waiver | Problem]:
    if "datalint" not in cell.text:
        return
    code = [number for number, text in enumerate(cell.lines, 1) if text.lstrip()[:1] not in ("#", "")]
    for line, column, comment in _comments(cell):
        if not (found := _WAIVER.search(comment)):
            continue
        span = cell.span(line, column + found.start() + 1, column + len(comment) + 1)
        names = (found[1] or "").replace(",", " ").split()
        if not names or not re.search(r"\w", found[2]):
            yield Problem("a waiver needs a rule and a reason: `# datalint: ignore[RULE] reason`", span)
            continue
        line = code[index] if (index := bisect_left(code, line)) < len(code) else line
        for name in names:
            yield (
                Waiver(name, cell, line, span)
                if name in rulebook.rules()
                else Problem(rulebook.unknown_rule(name), span)
            )


def _comments(cell: Cell) -> Iterator[tuple[int, int, str]]:
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(cell.python or cell.text).readline):
            if token.type == tokenize.COMMENT:
                yield *token.start, token.string


def unused(waiver: Waiver) -> Finding:
    return Finding(
        rule=UNUSED_WAIVER.rule,
        severity="warning",
        evidence="code",
        spec=waiver.span.file,
        line=waiver.span.line,
        message=f"this waiver of `{waiver.rule}` matches no finding",
        cost="it would accept the next leak here without anybody deciding so",
        help="delete it, or move it to the statement that the finding points at",
        marks=(Mark(waiver.span),),
        subject=waiver.rule,
    )
