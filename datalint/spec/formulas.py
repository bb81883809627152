"""A column's `expr`, parsed by precedence climbing into a tree of known operations. Its text is never run."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from datalint import prose

MOST_CHARACTERS = 1_000
"""A dozen lines, which is more than a reviewer can check by eye."""
MOST_DEPTH = 32
"""Of brackets, and of operations on the results of others. Each level is one step of a query's plan."""
FUNCTIONS = {
    **dict.fromkeys(("abs", "sqrt", "exp", "log", "log1p", "log10", "floor", "ceil", "is_null"), (1, 1)),
    **dict.fromkeys(("min", "max", "coalesce"), (2, math.inf)),
    "round": (1, 2),
    "days_between": (2, 2),
    "if": (3, 3),
}
"""With the least and the most arguments of each."""
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_NOT, _COMPARISON, _SIGN = 3, 4, 7
"""On the scale of _BINDING."""
_BINDING = {"or": 1, "and": 2, **dict.fromkeys(COMPARISONS, _COMPARISON), "+": 5, "-": 5, "**": 8}
"""Python's precedence: a higher number binds more tightly."""
_BINDING |= dict.fromkeys(("*", "/", "//", "%"), 6)
_SPELLINGS = {"=": "==", "<>": "!="}
_CONSTANTS = {"true": 1.0, "false": 0.0, "null": None}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))|(?P<word>\w+)|(?P<column>`(?:[^`]|``)+`)"""
    r"""|(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")|(?P<sign>\*\*|//|[=!<>]=|<>|\S)"""
)


@dataclass(frozen=True)
class Formula:
    """`operation` is an operator, a function, or `column` or `constant` with its `value`."""

    operation: str
    arguments: tuple["Formula", ...] = ()
    value: str | float | None = None
    depth: int = 0

    @property
    def columns(self) -> tuple[str, ...]:
        own = [str(self.value)] if self.operation == "column" else []
        return tuple(dict.fromkeys((*own, *(name for argument in self.arguments for name in argument.columns))))

    def renamed(self, rename: Callable[[str], str]) -> "Formula":
        value = rename(str(self.value)) if self.operation == "column" else self.value
        return replace(self, value=value, arguments=tuple(argument.renamed(rename) for argument in self.arguments))

    def __str__(self) -> str:
        """One spelling, whatever the spaces and brackets. Sign-offs store it."""
        if isinstance(self.value, str):
            if self.operation == "column" and self.value.isidentifier() and not _is_reserved(self.value):
                return self.value
            quote = "`" if self.operation == "column" else "'"
            return quote + self.value.replace(quote, 2 * quote) + quote
        if self.operation == "constant":
            return "null" if self.value is None else repr(self.value).removesuffix(".0")
        if self.operation in FUNCTIONS:
            return f"{self.operation}({', '.join(map(str, self.arguments))})"
        parts = [f"({one})" if one.arguments and one.operation not in FUNCTIONS else str(one) for one in self.arguments]
        if len(parts) == 1:
            return f"not {parts[0]}" if self.operation == "not" else f"-{parts[0]}"
        return f" {self.operation} ".join(parts)


def parse_formula(text: str) -> Formula:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"this passes the limit of {MOST_CHARACTERS:,} characters")
    parser = _Parser(text)
    formula = parser.expression(0, 0)
    parser.expect("end")
    if not formula.columns:
        raise ValueError("this reads no column; write names bare or in backticks, since quotes enclose text")
    return formula


def _is_reserved(word: str) -> bool:
    return word.lower() in ("and", "or", "not", *_CONSTANTS)


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """The kind and the text of each. An operator or a bracket is a kind of its own."""
    for match in _TOKEN.finditer(text):
        kind, token = str(match.lastgroup), match[0]
        is_operator = kind == "sign" or (kind == "word" and _is_reserved(token))
        yield _SPELLINGS.get(token, token.lower()) if is_operator else kind, token
    yield "end", ""


def _applied(operation: str, *arguments: Formula) -> Formula:
    return Formula(operation, arguments, depth=_within_limit(1 + max(argument.depth for argument in arguments)))


def _within_limit(depth: int) -> int:
    if depth > MOST_DEPTH:
        raise ValueError(f"this is nested deeper than the limit of {MOST_DEPTH} levels")
    return depth


class _Parser:
    def __init__(self, text: str) -> None:
        self.waiting = list(_tokens(text))[::-1]

    def takes(self, kind: str) -> bool:
        return self.waiting[-1][0] == kind and bool(self.waiting.pop())

    def expect(self, kind: str) -> None:
        if not self.takes(kind):
            raise _unexpected(self.waiting[-1][1], "an operator" if kind == "end" else f"`{kind}`")

    def expression(self, binding: int, depth: int) -> Formula:
        """As far as operators bind more tightly than `binding`."""
        left, compared = self.operand(_within_limit(depth)), False
        while _BINDING.get(operator := self.waiting[-1][0], 0) > binding:
            self.waiting.pop()
            if compared and operator in COMPARISONS:
                raise ValueError("comparisons cannot be chained; join them with `and`")
            compared = operator in COMPARISONS
            left = _applied(operator, left, self.expression(_BINDING[operator] - (operator == "**"), depth + 1))
        return left

    def operand(self, depth: int) -> Formula:
        kind, token = self.waiting.pop()
        if kind == "(":
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return inner
        if kind in ("-", "+", "not"):
            inner = self.expression(_NOT if kind == "not" else _SIGN, depth + 1)
            return inner if kind == "+" else _applied("not" if kind == "not" else "negative", inner)
        if kind == "word":
            return self.call(token.lower(), depth) if self.takes("(") else Formula("column", value=token)
        if kind in ("column", "text"):
            unquoted = token[1:-1].replace(2 * token[0], token[0])
            return Formula("column" if kind == "column" else "constant", value=unquoted)
        if kind in _CONSTANTS or (kind == "number" and math.isfinite(float(token))):
            return Formula("constant", value=float(token) if kind == "number" else _CONSTANTS[kind])
        raise _unexpected(token, "a column or a value")

    def call(self, name: str, depth: int) -> Formula:
        if name not in FUNCTIONS:
            raise ValueError(
                f"there is no function `{name}`; the functions are {prose.named(FUNCTIONS, most=len(FUNCTIONS))}"
            )
        arguments = [self.expression(0, depth + 1)]
        while self.takes(","):
            arguments.append(self.expression(0, depth + 1))
        self.expect(")")
        least, most = FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            raise ValueError(f"`{name}` cannot take {prose.counted(len(arguments), 'argument')}")
        return _applied(name, *arguments)


def _unexpected(token: str, expected: str) -> ValueError:
    found = f"`{token}`" if token else "the end"
    return ValueError(f"expected {expected}, not {found}; a name with other than letters and digits needs backticks")
