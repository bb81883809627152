"""Python's operators, and its own lists, dicts and strings, on abstract values."""

import ast
from typing import Any

from datalint.code import choices, estimators, frames, indexing, python
from datalint.code.indexing import Key, Slice
from datalint.code.library import Call, Run
from datalint.code.sources import Site
from datalint.code.values import (
    MOST_ITEMS,
    NEGATIVE,
    NUMBER,
    UNKNOWN,
    AllColumns,
    Constant,
    Data,
    Estimator,
    Form,
    Function,
    Instance,
    Items,
    Length,
    OneOf,
    Text,
    Value,
    as_data,
    combined,
    either,
    integer,
    is_negative,
    strings,
)

LARGEST_IN_A_NAME = 1e9
"""A larger number is no part of a column's name, and a huge one is slow to spell."""


def _is_text(value: Value) -> bool:
    return type(value) in (Text, OneOf) or (type(value) is Constant and type(value.value) is str)


def _formatted(template: Value, mark: str) -> Text:
    """What a template gives is known up to its first placeholder."""
    return Text((strings(template) or ("",))[0].partition(mark)[0])


def concatenated(left: Value, right: Value) -> Value:
    if type(left) is Text:
        return left
    starts = strings(left) or ("",)
    ends = strings(right) if type(right) is not Items else None
    if (number := integer(right)) is not None and abs(number) < LARGEST_IN_A_NAME:
        ends = (str(number),)
    if not ends or len(starts) * len(ends) > MOST_ITEMS or len(starts[0]) + len(ends[0]) > MOST_ITEMS:
        return Text(starts[0] if len(starts) == 1 else "")
    names = tuple(start + end for start in starts for end in ends)
    return Constant(names[0]) if len(names) == 1 else OneOf(names)


def truth(value: Value) -> Value:
    return Constant(True) if type(value) in (Estimator, Function, Instance) else value


def unary(operator: ast.unaryop, value: Value) -> Value:
    value = truth(value)
    if type(value) is Constant:
        if type(operator) is ast.Not:
            return Constant(not value.value)
        return Constant(-value.value) if type(operator) is ast.USub and type(value.value) in (int, float) else NUMBER
    if type(operator) is ast.USub and type(value) is not Length:
        is_setting = type(value) is not Data or (value.form in (Form.OPAQUE, Form.ROW) and not value.traces)
        return NUMBER if value is NEGATIVE else NEGATIVE if is_setting else value
    return value.copy() if type(value) is Data else value if type(value) is Length else UNKNOWN


def logical(operator: ast.boolop, values: list[Value]) -> Value:
    decides = type(operator) is ast.Or
    left = [one for one in values[:-1] if type(one) is not Constant or bool(one.value) is decides] + values[-1:]
    if type(left[0]) is Constant or len(left) == 1:
        return left[0]
    return combined(left) or either(UNKNOWN, left[0])


def binary(operator: ast.operator, left: Value, right: Value, site: Site, run: Run) -> Value:
    if type(left) is Data or type(right) is Data:
        if _is_text(left) and (type(operator) is ast.Mod or (type(right) is Data and right.form < Form.INDEX)):
            return _formatted(left, "%")
        if type(operator) is ast.Sub and type(left) is Data and type(right) is Data and (left.traces or right.traces):
            return estimators.compare(left, right, site, run) or combined((left, right)) or UNKNOWN
        return combined((left, right)) or UNKNOWN
    if type(left) is Items:
        if type(right) is Items and type(operator) is ast.Add:
            items = left.items + right.items
            return Items(items[:MOST_ITEMS], None, left.is_exact and right.is_exact and len(items) <= MOST_ITEMS)
        return Items([*left.items[:MOST_ITEMS], UNKNOWN], None, is_exact=False)
    if _is_text(left):
        return concatenated(left, right) if type(operator) is ast.Add else _formatted(left, "%")
    if type(operator) in (ast.Mult, ast.Div, ast.FloorDiv) and is_negative(left) != is_negative(right):
        return NEGATIVE
    return UNKNOWN if UNKNOWN in (left, right) and type(operator) is ast.Add else NUMBER


def comparison(operator: ast.cmpop, values: list[Value], site: Site, run: Run) -> Value:
    left, right = values[:2]
    is_equality = type(operator) in (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)
    if is_equality and type(left) is Constant and type(right) is Constant:
        return Constant((left.value == right.value) == (type(operator) in (ast.Eq, ast.Is)))
    if type(operator) in (ast.Is, ast.IsNot):
        is_given = type(left) in (Estimator, Function, Instance, Items) or (
            type(left) is Data and (left.form not in (Form.OPAQUE, Form.ROW) or bool(left.estimator))
        )
        is_none = type(right) is Constant and right.value is None
        return Constant(type(operator) is ast.IsNot) if is_given and is_none else UNKNOWN
    if type(left) is AllColumns and type(operator) is ast.NotEq and (names := strings(right)):
        return AllColumns(left.but.union(names))
    if (
        is_equality
        and type(left) is Data
        and type(right) is Data
        and (scored := estimators.compare(left, right, site, run))
    ):
        return scored
    if not (result := combined(values)):
        return UNKNOWN
    result.form = Form.MASK if result.form > Form.ROW else result.form
    return result


def item(owner: Items, key: Key) -> Value:
    index = key.value
    if type(index) is Constant:
        if owner.keys is not None:
            return owner.get(index.value) or python.element(Items(owner.items))
        if owner.is_exact and type(index.value) is int and -len(owner.items) <= index.value < len(owner.items):
            return owner.items[index.value]
    if type(index) is Slice:
        bounds: list[Any] = [one.value if type(one) is Constant else one for one in (index.start, index.stop)]
        if owner.is_exact and all(one is None or type(one) is int for one in bounds):
            return Items(owner.items[slice(*bounds)])
        return indexing.rows(data, key) if (data := as_data(owner)) else UNKNOWN
    picked = python.element(Items(owner.items))
    if type(index) is Data and index.traces and type(picked) in (Value, Constant, OneOf):
        return index.copy(form=Form.SUMMARY)
    return picked


def set_item(owner: Items, key: Value, value: Value) -> None:
    if owner.keys is not None:
        for position, name in enumerate(owner.keys):
            if type(name) is Constant and type(key) is Constant and name.value == key.value:
                owner.items[position] = value
                return
        owner.keys.append(key)
    elif owner.is_exact and type(key) is Constant and key.value in range(len(owner.items)):
        owner.items[int(key.value)] = value
        return
    owner.items.append(value)
    owner.is_exact = owner.is_exact and owner.keys is not None and type(key) is Constant


def method(call: Call) -> Value:
    owner, name, args = call.args[0], call.name, call.args[1:]
    if type(owner) is AllColumns:
        if name in ("drop", "difference", "remove"):
            if not (names := strings(call.argument(1))):
                return UNKNOWN
            if name == "remove":
                owner.but = owner.but.union(names)
            return AllColumns(owner.but.union(names))
        return AllColumns(owner.but) if name in ("tolist", "to_list", "copy") else UNKNOWN
    if type(owner) is not Items:
        if name == "join" and (joined := combined(args)):
            return joined.copy(form=min(joined.form, Form.ROW))
        return _formatted(owner, "{") if name == "format" else Text("")
    if name in ("append", "add", "insert", "extend") and args and owner.keys is None:
        more = args[-1]
        owner.items += (more.items if name == "extend" and type(more) is Items else [more])[:MOST_ITEMS]
        owner.is_exact = owner.is_exact and not call.run.loops and name == "append"
    elif name == "update" and args and type(more := args[0]) is Items and more.keys:
        for key, value in list(zip(more.keys, more.items, strict=True)):
            set_item(owner, key, value)
    elif name == "remove" and args and (names := strings(args[0])):
        owner.items = [one for one in owner.items if not (type(one) is Constant and one.value in names)]
    elif name == "items":
        return Items(
            [Items([*pair]) for pair in zip(owner.keys or (), owner.items, strict=False)], None, owner.is_exact
        )
    elif name in ("values", "keys"):
        return Items((owner.items if name == "values" else owner.keys or [])[:], None, owner.is_exact)
    elif name in ("get", "pop") and args:
        return item(owner, Key(args[0], call.site))
    elif name == "copy":
        return frames.same(call)
    elif name == "index":
        return choices.best(call) if args and type(args[0]) is Data else NUMBER
    else:
        return combined(call.args) or UNKNOWN
    return UNKNOWN
