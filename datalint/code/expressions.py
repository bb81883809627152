"""The abstract value of each kind of expression."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from datalint.code import frames, indexing, library, operators, python, splits
from datalint.code.indexing import Key, Slice
from datalint.code.library import Call, Run
from datalint.code.rows import fresh
from datalint.code.sources import Cell, Site
from datalint.code.values import (
    MOST_ITEMS,
    NUMBER,
    UNKNOWN,
    AllColumns,
    Class,
    Constant,
    Data,
    Estimator,
    Form,
    Function,
    Imported,
    Instance,
    Items,
    Length,
    Method,
    Partial,
    Scope,
    Splitter,
    Text,
    Value,
    as_data,
    combined,
    either,
    opaque,
    strings,
)

INDEXERS = ("loc", "iloc", "ix", "at", "iat")
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(ABC):
    """The half of the interpreter that gives values. `Interpreter` adds statements and the file's own functions."""

    cell: Cell
    statement: ast.stmt

    def __init__(self) -> None:
        self.scope = self.module = Scope({})
        self.run = Run(lambda function, args, site: self.call(function, args, {}, site))
        self.handlers: dict[type, Callable[[Any], Value]] = {
            kind: getattr(self, f"_{kind.__name__}", self._other) for kind in ast.expr.__subclasses__()
        }

    @abstractmethod
    def step(self) -> None: ...

    @abstractmethod
    def bind(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def turns(self, sequence: Value) -> Sequence[Value]: ...

    @abstractmethod
    def enter(self, function: Function, args: list[Value], keywords: dict[str, Value]) -> Value: ...

    @abstractmethod
    def run_magic(self, call: Call) -> None: ...

    def value(self, node: ast.expr) -> Value:
        return self.handlers[type(node)](node)

    def site(self, node: ast.expr) -> Site:
        return Site(self.cell, node, self.statement)

    def _other(self, node: ast.expr) -> Value:
        inner = [self.value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return inner[0] if inner else UNKNOWN

    def _Constant(self, node: ast.Constant) -> Value:
        return Constant(node.value)

    def _Name(self, node: ast.Name) -> Value:
        scope: Scope | None = self.scope
        while scope:
            if (found := scope.names.get(node.id)) is not None:
                return found
            scope = scope.outer
        return Imported(library.table()["modules"].get(node.id, node.id))

    def operand(self, node: ast.expr) -> Value:
        """A name from elsewhere that is used as data is the same unknown table from then on."""
        value = self.handlers[type(node)](node)
        if type(value) is Imported and type(node) is ast.Name and not library.is_known(value.path):
            value = self.module.names[node.id] = opaque()
        return value

    def _values(self, nodes: list[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            if type(node) is ast.Constant:
                found.append(Constant(node.value))
            elif type(node) is ast.Starred:
                inner = self.operand(node.value)
                found += inner.items[:MOST_ITEMS] if type(inner) is Items else [inner]
            else:
                found.append(self.operand(node))
        return found

    def _List(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        return Items(self._values(node.elts))

    _Tuple = _Set = _List

    def _Dict(self, node: ast.Dict) -> Value:
        return Items([self.value(one) for one in node.values], [self.value(k) if k else UNKNOWN for k in node.keys])

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        text: Value = Constant("")
        for part in node.values:
            piece = self.value(part.value if isinstance(part, ast.FormattedValue) else part)
            text = operators.concatenated(text, piece)
        return text

    def _Lambda(self, node: ast.Lambda) -> Value:
        return Function(node, self.cell, self.scope)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.bind(node.target, value := self.value(node.value))
        return value

    def _IfExp(self, node: ast.IfExp) -> Value:
        if type(test := operators.truth(self.value(node.test))) is Constant:
            return self.value(node.body if test.value else node.orelse)
        branches = either(self.value(node.body), self.value(node.orelse))
        if type(test) is Data and test.form is Form.ROW and type(branches) in (Value, Constant):
            return test.copy()
        return branches

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return operators.logical(node.op, [self.value(one) for one in node.values])

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        return operators.unary(node.op, self.value(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Value:
        chain = [node]
        while type(left := chain[-1].left) is ast.BinOp:  # a long sum nests to the left
            chain.append(left)
        result = self.value(chain[-1].left)
        for link in reversed(chain):
            self.step()
            result = operators.binary(link.op, result, self.value(link.right), self.site(link), self.run)
        return result

    def _Compare(self, node: ast.Compare) -> Value:
        return operators.comparison(
            node.ops[0], [self.value(one) for one in (node.left, *node.comparators)], self.site(node), self.run
        )

    def _Slice(self, node: ast.Slice) -> Value:
        if node.step and not (type(node.step) is ast.UnaryOp and not node.lower and not node.upper):
            return Slice(NUMBER, NUMBER)
        return Slice(*(self.value(one) if one else None for one in (node.lower, node.upper)))

    def _ListComp(self, node: Comprehension) -> Value:
        outer, self.scope = self.scope, Scope({}, self.scope)
        self.run.loops += 1
        first = node.generators[0]
        sequence = self.operand(first.iter)
        result = Items([], [] if isinstance(node, ast.DictComp) else None, is_exact=False)
        for item in self.turns(sequence):
            self.step()
            self.bind(first.target, item)
            for generator in node.generators:
                if generator is not first:
                    self.bind(generator.target, python.element(self.operand(generator.iter)))
                tests = [self.value(test) for test in generator.ifs]
            if isinstance(node, ast.DictComp):
                result.keys = [*(result.keys or ()), self.value(node.key)]
                result.items.append(self.value(node.value))
            elif type(made := self.value(node.elt)) is Value and (chosen_by := combined(tests)):
                result.items.append(chosen_by.copy(form=Form.SUMMARY))
            else:
                result.items.append(made)
        names = self._names_left(node, sequence) if first.ifs else None
        self.scope, self.run.loops = outer, self.run.loops - 1
        return names or result

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _names_left(self, node: Comprehension, sequence: Value) -> Value | None:
        """`[name for name in names if name not in others]`"""
        first, names = node.generators[0], strings(sequence)
        if (
            isinstance(node, ast.DictComp)
            or type(node.elt) is not ast.Name
            or not (names or type(sequence) is AllColumns)
        ):
            return None
        test = first.ifs[0]
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotIn | ast.NotEq) and len(first.ifs) == 1:
            gone = strings(self.value(test.comparators[0]))
            if gone and type(test.left) is ast.Name:
                if type(sequence) is AllColumns:
                    return AllColumns(sequence.but.union(gone))
                return Items([Constant(name) for name in names or () if name not in gone])
        return UNKNOWN if names else None

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner, name = self.handlers[type(node.value)](node.value), node.attr
        if type(owner) is Imported:
            return Imported(f"{owner.path}.{name}")
        if (type(owner) is Instance or type(owner) is Class) and name in owner.members:
            found = python.member(owner, name)
            return self.call(found, [], {}, self.site(node)) if python.is_property(found) else found
        if type(owner) is Instance:
            return owner.members.setdefault(name, opaque())
        if type(owner) is Estimator or (type(owner) is Data and owner.estimator):
            call = Call(self.run, self.site(node), name, [owner], {})
            return library.carried_out("estimator_attributes", name, call) or Method(owner, name)
        if type(owner) is not Data:
            return owner if type(owner) is AllColumns else UNKNOWN
        match library.attributes().get(name):
            case "same":
                return owner
            case "within" if owner.form in (Form.COLUMN, Form.EXPRESSION):
                return owner.copy(form=Form.ROW)
            case "shape":
                return Items([Length(owner.rows), NUMBER], is_exact=True)
            case "columns":
                if owner.form <= Form.AGGREGATE or owner.of_kind("selection"):
                    return owner.copy(form=Form.SUMMARY)
                return AllColumns()
            case "index":
                return owner.copy() if owner.form <= Form.ROW else Data(owner.rows, Form.INDEX)
            case "nothing":
                return UNKNOWN
        if owner.form in (Form.COLUMN, Form.EXPRESSION):
            return owner.copy()
        column = indexing.named(owner, (name,), is_one=True)
        if owner.form is Form.OPAQUE:
            column.form = Form.OPAQUE
        return column

    def keys(self, node: ast.Subscript, data: Data) -> tuple[Key | None, Key | None]:
        """The key for rows and the key for columns."""
        if type(node.slice) is ast.Tuple and len(node.slice.elts) > 1:
            first, second, *_ = (Key(self.value(one), self.site(one)) for one in node.slice.elts)
            return first, second
        key = Key(self.value(node.slice), self.site(node.slice))
        by_indexer = type(node.value) is ast.Attribute and node.value.attr in INDEXERS
        return (key, None) if by_indexer or indexing.is_about_rows(data, key.value) else (None, key)

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner = self.operand(node.value)
        self.step()
        if type(owner) is Data:
            rows, columns = self.keys(node, owner)
            data = indexing.rows(owner, rows) if rows else owner
            return indexing.columns(data, columns) if columns else data
        key = self.value(node.slice)
        if type(owner) is Imported:  # np.c_ and np.r_
            return self.call(owner, [key], {}, self.site(node))
        if type(owner) is Items:
            return operators.item(owner, Key(key, self.site(node.slice)))
        chosen_by = as_data(key)
        return chosen_by.copy(form=Form.SUMMARY) if chosen_by and chosen_by.form <= Form.AGGREGATE else UNKNOWN

    def _Call(self, node: ast.Call) -> Value:
        self.step()
        func = node.func
        owner = self.handlers[type(func.value)](func.value) if type(func) is ast.Attribute else self.value(func)
        args, keywords = self._values(node.args), {}
        for keyword in node.keywords:
            given = self.handlers[type(keyword.value)](keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = given
            elif type(given) is Items and (names := strings(given)):
                keywords.update(zip(names, given.items, strict=False))
            else:
                keywords["**"] = given
        site = Site(self.cell, node, self.statement)
        if type(func) is not ast.Attribute:
            if type(owner) is Imported and owner.path == "super" and self.scope.method:
                return python.parent(self.scope.method)
            return self.call(owner, args, keywords, site)
        if type(owner) is Imported:
            # A name that the file does not define may be data, but only a module holds classes.
            is_undefined = type(func.value) is ast.Name and func.value.id not in self.module.names
            if func.attr != "fit" and (not is_undefined or library.is_estimator(func.attr)):
                return self.call(Imported(f"{owner.path}.{func.attr}"), args, keywords, site)
            if type(owner := self.operand(func.value)) is Imported:
                return self.call(Imported(f"{owner.path}.{func.attr}"), args, keywords, site)
        return self._method(Call(self.run, site, func.attr, [owner, *args], keywords, True))

    def call(self, function: Value, args: list[Value], keywords: dict[str, Value], site: Site) -> Value:
        if type(function) is Imported:
            call = Call(self.run, site, function.path.rpartition(".")[2], args, keywords)
            if result := library.carried_out("functions", function.path, call):
                return result
        elif type(function) is Function:
            return self.enter(function, args, keywords)
        elif type(function) is Method:
            return self._method(Call(self.run, site, function.name, [function.owner, *args], keywords))
        elif type(function) is Estimator:  # a layer of Keras
            return self._method(Call(self.run, site, "transform", [function, *args], keywords))
        elif type(function) is Instance and "__call__" in function.members:
            return self.call(python.member(function, "__call__"), args, keywords, site)
        elif type(function) is Class:
            instance = Instance(dict(function.members), fields=function.fields)
            if "__init__" in instance.members:
                self.call(python.member(instance, "__init__"), args, keywords, site)
            elif function.fields:
                instance.members |= dict(zip(function.fields, args, strict=False)) | keywords
                if "__post_init__" in instance.members:
                    self.call(python.member(instance, "__post_init__"), [], {}, site)
            return instance
        elif type(function) is Partial:
            return self.call(function.function, function.args + args, function.keywords | keywords, site)
        # Code that cannot be seen is taken to work row by row. What it makes from nothing in a loop is one sample.
        return combined([*args, *keywords.values()]) or Data(fresh(), Form.ROW if self.run.loops else Form.OPAQUE)

    def _method(self, call: Call) -> Value:
        owner, name = call.args[0], call.name
        if type(owner) is Instance or type(owner) is Class:
            if name in owner.members:
                return self.call(python.member(owner, name), call.args[1:], call.keywords, call.site)
            if name == "fit_transform" and {"fit", "transform"} <= owner.members.keys():
                self.call(python.member(owner, "fit"), call.args[1:], call.keywords, call.site)
                return self.call(python.member(owner, "transform"), call.args[1:2], {}, call.site)
        if name in ("run_cell_magic", "run_line_magic"):
            self.run_magic(call)
            return UNKNOWN
        if type(owner) is Splitter or (name == "split" and type(owner) is Data and as_data(call.argument(1, "X"))):
            splitter = owner if type(owner) is Splitter else Splitter(False, call.site)
            return splits.folds(splitter, as_data(call.argument(1, "X"))) if name == "split" else NUMBER
        if type(owner) in (Items, Constant, Text, AllColumns):
            return operators.method(call)
        is_table = type(owner) is Data and not owner.estimator
        if (not is_table or name not in ("transform", "mean")) and (
            result := library.carried_out("estimator_methods", name, call)
        ):
            return result
        if type(owner) is not Data:
            return combined(call.values) or UNKNOWN
        result = library.carried_out("methods", name, call) or frames.keep(call)
        if (
            call.keywords
            and type(flag := call.keywords.get("inplace")) is Constant
            and flag.value
            and type(result) is Data
        ):
            owner.rows, owner.traces, owner.is_vague = result.rows, result.traces, result.is_vague
            if owner.owner:
                indexing.put(owner.owner, tuple(owner.names) or None, result, replace=False)
        return result
