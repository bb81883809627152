"""Adding items to a list in YAML text, with every comment and all the layout left as they are."""

from collections.abc import Sequence
from typing import Any

import yaml

from datalint.document import LINE_BREAK, LOADER


def appended(text: str, key: str, items: Sequence[str]) -> str:
    """`text` with `items`, each one line of flow YAML, at the end of the list under the top-level `key`.

    A list that comes through an alias or a merge cannot be extended, so the caller must read the result back.
    """
    page = _Page(text)
    root: Any = yaml.compose(page.text, LOADER)
    name, value = next(((name, value) for name, value in root.value if name.value == key), (None, None))
    inline, indent = f"[{', '.join(items)}]", " " * root.value[0][0].start_mark.column
    block = [f"{indent}  - {item}" for item in items]
    if name is None or value is None:
        if root.flow_style:
            return page.extend_flow(root, [f"{key}: {inline}"])
        spaced = page.newline * 2 in page.text.strip() and not page.text.endswith(page.newline * 2)
        return page.insert_lines(root.end_mark.line, [*([""] if spaced else []), f"{indent}{key}:", *block])
    if isinstance(value, yaml.SequenceNode):
        if not value.flow_style:
            return page.extend_block(value, items)
        if value.value or root.flow_style or value.start_mark.line != value.end_mark.line:
            return page.extend_flow(value, items)
    start, end = page.offset(value.start_mark), page.offset(value.end_mark)
    before, after = page.text[:start].rstrip(" "), page.text[end:]
    if root.flow_style:
        return f"{before} {inline}{after}"
    return _Page(before + after).insert_lines(value.end_mark.line + 1, block)


class _Page:
    """YAML text by lines. It ends with a line end, so that any line can have another after it."""

    def __init__(self, text: str) -> None:
        self.newline = next((end for end in LINE_BREAK.findall(text) if end in "\r\n"), "\n")
        self.text = text if text.endswith(("\n", "\r")) else text + self.newline
        self.starts = [0, *(found.end() for found in LINE_BREAK.finditer(self.text))]
        self.lines = LINE_BREAK.split(self.text)

    def offset(self, mark: Any) -> int:
        return int(self.starts[mark.line] + mark.column)

    def insert_lines(self, before: int, lines: Sequence[str]) -> str:
        at = self.starts[before]
        return self.text[:at] + "".join(line + self.newline for line in lines) + self.text[at:]

    def _tokens(self, node: Any) -> list[Any]:
        """Those that are written out within a collection."""
        start, end = self.offset(node.start_mark), self.offset(node.end_mark)
        tokens = yaml.scan(self.text, LOADER)
        return [
            token for token in tokens if start <= self.offset(token.start_mark) < self.offset(token.end_mark) <= end
        ]

    def extend_block(self, node: Any, items: Sequence[str]) -> str:
        tokens = self._tokens(node)
        dash: Any = next(token for token in tokens if isinstance(token, yaml.BlockEntryToken))
        indent = " " * dash.start_mark.column
        end = tokens[-1].end_mark
        line = end.line + bool(end.column)
        # A comment that is indented under the last item belongs to it.
        while self.lines[line].startswith(f"{indent} ") and self.lines[line].lstrip().startswith("#"):
            line += 1
        return self.insert_lines(line, [f"{indent}- {item}" for item in items])

    def extend_flow(self, node: Any, items: Sequence[str]) -> str:
        *_, last, closing = self._tokens(node)
        is_open = isinstance(last, yaml.FlowEntryToken | yaml.FlowSequenceStartToken)
        comma = "" if is_open else " ," if isinstance(last, yaml.ValueToken) else ","
        at, line = self.offset(last.end_mark), closing.start_mark.line
        if last.end_mark.line == line:
            return f"{self.text[:at]}{comma}{' ' if node.value else ''}{', '.join(items)}{self.text[at:]}"
        first = node.value[0] if node.value else None
        first = first[0] if isinstance(first, tuple) else first
        indent = " " * (first.start_mark.column if first else closing.start_mark.column + 2)
        text = self.insert_lines(line, [f"{indent}{item}," for item in items])
        return text[:at] + comma + text[at:]
