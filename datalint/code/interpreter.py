"""Statements, in the order in which they would run: both arms of a branch, a loop's body, and the file's functions."""

import ast
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

from datalint import prose
from datalint.code import choices, indexing, library, operators, python, sources
from datalint.code.expressions import Expressions
from datalint.code.indexing import Key
from datalint.code.library import Call, Run
from datalint.code.rows import Cut, fresh, taken
from datalint.code.sources import Cell
from datalint.code.values import (
    UNKNOWN,
    Class,
    Constant,
    Data,
    Estimator,
    Form,
    Function,
    Imported,
    Instance,
    Items,
    Scope,
    Value,
    combined,
    either,
    leaves,
    opaque,
    strings,
)
from datalint.findings import CannotCheck

MOST_CALL_DEPTH = 16
"""A script's own functions nest far less deeply, so this stops recursion well within Python's stack."""
MOST_TURNS = 12
"""A loop over at most so many frames or models is followed for each. Any other is followed once, for them all."""
MOST_SETS = 3
"""So is a loop over this many of anything, which may be the names of the training, validation and test sets."""
MOST_STEPS = 300_000
"""After so many statements and operations, calls and loops are not unfolded, since they can grow exponentially."""
STEPS_UNTIMED = 64
"""Reading the clock costs more than a step."""
MOST_SECONDS = 5
"""Of processor time for one file, which ordinary ones need a thousandth of."""
_FITTED_ATTRIBUTE = re.compile(r"_\b|Metrics")
_HELD_OUT_NAME = re.compile(r"(?<![a-z])(?:[xy]?(?:test|val|valid|validation|dev)(?:ing|set|[xy])?|hold_?out)(?![a-z])")


def says_held_out(text: str) -> bool:
    words = prose.parted(text, "_").lower()
    return "train" not in words and bool(_HELD_OUT_NAME.search(words))


def deadline_from_now() -> float:
    return time.process_time() + MOST_SECONDS


def check_time(deadline: float, file: str) -> None:
    if time.process_time() > deadline:
        raise CannotCheck(f"{file}: following its data takes longer than the limit of {MOST_SECONDS} seconds")


class Interpreter(Expressions):
    """Each statement's handler says whether the code after it is out of reach."""

    def __init__(self, deadline: float) -> None:
        super().__init__()
        self.deadline, self.executed = deadline, 0
        self.is_partial = False
        """Whether a limit kept it out of some call."""
        self._stack: list[ast.AST] = []
        self._returned: list[Value] = []
        self._uncalled: dict[ast.AST, Function] = {}
        self._statements: dict[type, Callable[[Any], bool | None]] = {
            kind: getattr(self, f"_{kind.__name__}", self._passed) for kind in ast.stmt.__subclasses__()
        }

    def interpret(self, cells: list[Cell]) -> Run:
        for self.cell in cells:
            for statement in self.cell.body:
                self.block([statement])
        # What the file only defines is called from elsewhere, with arguments of which nothing is known.
        while self._uncalled:
            function = self._uncalled.pop(next(reversed(self._uncalled)))
            self.enter(function, [], {})
        return self.run

    def close(self) -> None:
        """Its cycles would leave every file's tree to the garbage collector, which then takes as long as parsing."""
        self.module.names.clear()
        vars(self).clear()

    def step(self) -> None:
        self.executed += 1
        if not self.executed % STEPS_UNTIMED:
            check_time(self.deadline, self.cell.file)

    def block(self, statements: list[ast.stmt]) -> bool:
        for statement in statements:
            self.statement = statement
            self.step()
            if self._statements[type(statement)](statement):
                return True
        return False

    def enter(self, function: Function, args: list[Value], keywords: dict[str, Value]) -> Value:
        node = function.node
        is_spent = self.executed > MOST_STEPS or len(self._stack) >= MOST_CALL_DEPTH
        if is_spent or node in self._stack:
            self.is_partial = self.is_partial or is_spent
            return combined([*args, *keywords.values()]) or opaque()
        self._uncalled.pop(node, None)
        saved = self.scope, self.cell, self.statement, self._returned
        self.scope, self.cell, self._returned = Scope({}, function.scope, method=function), function.cell, []
        self._stack.append(node)
        self._parameters(node.args, [function.receiver, *args] if function.receiver else args, dict(keywords))
        if isinstance(node, ast.Lambda):
            self.step()
            self._returned.append(self.value(node.body))
        else:
            self.block(node.body)
        result = self._returned.pop() if self._returned else UNKNOWN
        for other in self._returned:
            result = either(result, other)
        self._stack.pop()
        self.scope, self.cell, self.statement, self._returned = saved
        return result

    def _parameters(self, declared: ast.arguments, args: list[Value], keywords: dict[str, Value]) -> None:
        names, positional = self.scope.names, [*declared.posonlyargs, *declared.args]
        defaults = [None] * (len(positional) - len(declared.defaults)) + [*declared.defaults, *declared.kw_defaults]
        for index, (one, default) in enumerate(zip([*positional, *declared.kwonlyargs], defaults, strict=True)):
            given = args[index] if index < min(len(args), len(positional)) else keywords.pop(one.arg, None)
            names[one.arg] = given or (self.value(default) if default else opaque())
        if declared.vararg:
            names[declared.vararg.arg] = Items(args[len(positional) :])
        if declared.kwarg:
            names[declared.kwarg.arg] = Items(list(keywords.values()), [Constant(name) for name in keywords])

    def run_magic(self, call: Call) -> None:
        name, code = strings(call.argument(1)), strings(call.args[-1])
        if name and code and name[0] in sources.TIMING_MAGICS and not self.cell.quoted_at:
            quoted = Cell(self.cell.file, re.sub(r"\r\n?", "\n", code[0]), quoted_at=call.site)
            if not sources.parse(quoted):
                self.cell = quoted
                self.block(quoted.body)
                self.cell, self.statement = call.site.cell, call.site.statement

    def turns(self, sequence: Value) -> Sequence[Value]:
        if type(sequence) is Items and 1 < len(sequence.items) <= MOST_TURNS and sequence.keys is None:
            is_distinct = any(type(one) in (Data, Estimator, Function, Instance) for one in leaves(sequence.items))
            if (is_distinct or len(sequence.items) <= MOST_SETS) and self.executed <= MOST_STEPS:
                self.executed += len(sequence.items)
                return sequence.items[:]
        return [python.element(sequence)]

    def bind(self, target: ast.expr, value: Value) -> None:
        if type(target) is ast.Name:
            scope = self.scope
            if target.id in scope.shared:
                scope = scope.outer or scope
                while scope.outer and target.id not in scope.names:
                    scope = scope.outer
            scope.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for inner, item in zip(target.elts, self._unpacked(target, value), strict=True):
                self.bind(inner.value if isinstance(inner, ast.Starred) else inner, item)
        elif isinstance(target, ast.Subscript):
            self._store(target, value)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            if type(owner) is Instance:
                owner.members[target.attr] = value
            elif type(owner) is Data and target.attr == "columns":
                owner.traces = frozenset((trace, column and indexing.ANY_NAME) for trace, column in owner.traces)
            elif type(owner) is Data and target.attr != "index":
                indexing.store(owner, Key(Constant(target.attr), self.site(target)), value)

    def _unpacked(self, target: ast.Tuple | ast.List, value: Value) -> list[Value]:
        count = len(target.elts)
        if type(value) is Instance and value.fields:
            value = Items([value.members.get(name, UNKNOWN) for name in value.fields])
        if type(value) is Items:
            if len(value.items) == count:
                return value.items
            star = next((i for i, one in enumerate(target.elts) if isinstance(one, ast.Starred)), None)
            if star is not None and (end := len(value.items) - (count - star - 1)) >= star:
                return [*value.items[:star], Items(value.items[star:end]), *value.items[end:]]
            return [python.element(value) for _ in target.elts]
        if type(value) is not Data:
            return [opaque() if type(value) is Imported else UNKNOWN for _ in target.elts]
        # Nothing but the names can say whether code that is out of sight has split the rows.
        names = [self.cell.text_of(one) for one in target.elts]
        # They number the partitions: train, test and validation.
        partitions = [(1 if "test" in name.lower() else 2) if says_held_out(name) else 0 for name in names]
        if all(isinstance(one, ast.Tuple) for one in target.elts):  # as Keras gives its datasets
            partitions = list(range(count))
        if not any(partitions) or all(partitions) or value.form < Form.ROW:
            return [value.copy() for _ in names]
        key, rows = object(), value.rows or fresh()
        cuts = (Cut("split", key, partition, self.site(target)) for partition in partitions)
        return [value.copy(rows=taken(rows, cut), form=Form.TABLE) for cut in cuts]

    def _store(self, target: ast.Subscript, value: Value) -> None:
        owner = self.operand(target.value)
        if type(owner) is Items:
            operators.set_item(owner, self.value(target.slice), value)
        elif type(owner) is Data:
            rows, columns = self.keys(target, owner)
            indexing.store(owner, columns, value, where=rows.value if rows else None)

    def _passed(self, node: ast.stmt) -> bool:
        return isinstance(node, ast.Raise | ast.Continue | ast.Break)

    def _Expr(self, node: ast.Expr) -> None:
        if type(node.value) is not ast.Constant and not self._only_shows(node.value):
            self.value(node.value)

    def _only_shows(self, node: ast.expr) -> bool:
        """Half a notebook prints or draws values that are already there, which need not be worked out."""
        if type(node) is not ast.Call or node.lineno != node.end_lineno or self.run.choices:
            return False
        line = self.cell.lines[node.lineno - 1]
        if line.count("(") > 1 or _FITTED_ATTRIBUTE.search(line):
            return False
        function = self.value(node.func)
        found = library.entries("functions", function.path) if type(function) is Imported else []
        return bool(found) and found[0].do in ("nothing", "draw")

    def _Assert(self, node: ast.Assert) -> None:
        self.value(node.test)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.bind(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        old = self.value(node.target)
        new = operators.binary(node.op, old, self.value(node.value), self.site(node.value), self.run)
        if type(old) is Data and type(new) is Data and type(node.target) is ast.Name and old.form > Form.ROW:
            old.rows, old.traces = new.rows, new.traces
        else:
            if type(new) is Items and self.run.loops:
                new.is_exact = False
            self.bind(node.target, new)

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript) and type(owner := self.value(target.value)) is Data:
                owner.traces = indexing.without(owner, Key(self.value(target.slice), self.site(target.slice))).traces

    def _Import(self, node: ast.Import) -> None:
        for alias in node.names:
            package = alias.name.partition(".")[0]
            self.scope.names[alias.asname or package] = Imported(alias.name if alias.asname else package)

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            self.scope.names[alias.asname or alias.name] = Imported(f"{node.module}.{alias.name}")

    def _Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.scope.shared = self.scope.shared.union(node.names)

    _Nonlocal = _Global

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.scope.names[node.name] = function = Function(node, self.cell, self.scope)
        if not self._stack:
            self._uncalled[node] = function

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> None:
        bases = [base for one in node.bases if type(base := self.value(one)) is Class]
        members = {name: member for base in reversed(bases) for name, member in base.members.items()}
        inherited = dict(members)
        declared = (one.target for one in node.body if isinstance(one, ast.AnnAssign))
        fields = [name for base in bases for name in base.fields] + [
            one.id for one in declared if type(one) is ast.Name
        ]
        outer, self.scope = self.scope, Scope(members, self.scope)
        self.block(node.body)
        self.scope = outer
        outer.names[node.name] = Class(members, tuple(dict.fromkeys(fields)))
        instance = Instance(dict(members))
        for member in members.values():
            if type(member) is Function and member.scope.names is members:
                member.scope, member.inherited = outer, inherited
                if member.node in self._uncalled:
                    self._uncalled[member.node] = Function(member.node, member.cell, outer, instance, inherited)

    def _Return(self, node: ast.Return) -> bool:
        if node.value:
            self._returned.append(self.value(node.value))
        return True

    def _Yield(self, node: ast.Yield) -> Value:
        if node.value:
            self._returned.append(Items([self.value(node.value)], is_exact=False))
        return UNKNOWN

    def _If(self, node: ast.If) -> bool:
        test = operators.truth(self.value(node.test))
        if type(test) is Constant:
            return self.block(node.body if test.value else node.orelse)
        if type(test) is Data and test.traces and self.run.loops and _keeps_the_best(node):
            choices.choice(self.run, [test], self.site(node.test), choices.OF_MODEL)
        return self._branches([node.body, node.orelse])

    def _branches(self, arms: list[list[ast.stmt]]) -> bool:
        """Each arm starts from the same names, and those that run to their end are joined."""
        names, ends = self.scope.names, []
        before = names.copy()
        for arm in arms:
            if not self.block(arm):
                ends.append(
                    {name: value for name, value in names.items() if before.get(name) is not value} if arm else {}
                )
            if arm:
                names.update(before)
        for name in {name for end in ends for name in end}:
            first, *others = (value for end in ends if (value := end.get(name) or before.get(name)))
            for other in others:
                first = either(first, other)
            names[name] = first
        return not ends

    def _Match(self, node: ast.Match) -> None:
        self.value(node.subject)
        self._branches([*(case.body for case in node.cases), []])

    def _For(self, node: ast.For | ast.AsyncFor) -> None:
        turns = self.turns(self.operand(node.iter))
        self.run.loops += 1
        for item in turns:
            self.bind(node.target, item)
            self.block(node.body)
        self.run.loops -= 1
        self.block(node.orelse)

    _AsyncFor = _For

    def _While(self, node: ast.While) -> None:
        self.value(node.test)
        self.run.loops += 1
        self.block(node.body)
        self.run.loops -= 1

    def _With(self, node: ast.With | ast.AsyncWith) -> bool:
        for item in node.items:
            value = self.value(item.context_expr)
            if item.optional_vars:
                self.bind(item.optional_vars, value)
        return self.block(node.body)

    _AsyncWith = _With

    def _Try(self, node: ast.Try | ast.TryStar) -> bool:
        arms = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
        return self._branches(arms) | self.block(node.finalbody)

    _TryStar = _Try


def _keeps_the_best(node: ast.If) -> bool:
    """`if score > best: best = score`, and not a test against a fixed bar."""
    compared = {ast.dump(one) for one in ast.walk(node.test) if isinstance(one, ast.Name | ast.Attribute)}
    written = (one for statement in node.body if isinstance(statement, ast.Assign) for one in ast.walk(statement))
    return any(
        ast.dump(one).replace("Store()", "Load()") in compared
        for one in written
        if isinstance(one, ast.Name | ast.Attribute) and isinstance(one.ctx, ast.Store)
    )
