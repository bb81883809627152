"""Python's data model and standard library: what a loop is given, how members are bound, and records."""

import ast
from dataclasses import replace

from datalint.code.frames import keep, same
from datalint.code.library import Call, action
from datalint.code.rows import Cut, fresh, taken
from datalint.code.splits import folds
from datalint.code.values import (
    NUMBER,
    UNKNOWN,
    AllColumns,
    Class,
    Constant,
    Data,
    Form,
    Function,
    Instance,
    Items,
    OneOf,
    Partial,
    Splitter,
    Value,
    either,
    integer,
    strings,
)

MOST_JOINED = 8
"""The last items of a list stand for all, so that a loop over a long one stays cheap."""


def element(value: Value) -> Value:
    """What stands for every item of a loop over `value`."""
    if type(value) is Items:
        if names := strings(value):
            return OneOf(names)
        items = value.keys or value.items
        result = items[-1] if items else UNKNOWN
        for item in items[-MOST_JOINED:-1]:
            result = either(result, item)
        return NUMBER if integer(result) is not None else result
    if type(value) is Data:
        if value.form is Form.GROUPS:
            return Items([UNKNOWN, Data(taken(value.rows, Cut("filter", object())), Form.TABLE, value.traces)])
        return value.copy(form=min(value.form, Form.ROW))
    if type(value) is Splitter:
        return element(folds(value, None))
    return UNKNOWN if type(value) is AllColumns else Data(fresh(), Form.ROW)


@action
def pair(call: Call) -> Value:
    """`zip`, and `enumerate` with the kind `numbered`."""
    given = call.args[:1] if call.entry.kind else call.args
    lists = [one.keys or one.items for one in given if type(one) is Items and one.is_exact]
    first = [NUMBER] if call.entry.kind else []
    if lists and len(lists) == len(given):
        return Items([Items([*first, *items]) for items in zip(*lists, strict=False)])
    return Items([Items([*first, *map(element, given)])], is_exact=False)


@action
def next_item(call: Call) -> Value:
    return element(call.args[0]) if call.args else UNKNOWN


@action
def iterate(call: Call) -> Value:
    return Items([Items([NUMBER, element(call.args[0])])], is_exact=False)


def _decorators(member: Value) -> set[str]:
    if type(member) is not Function or isinstance(member.node, ast.Lambda):
        return set()
    return {getattr(one, "id", None) or getattr(one, "attr", "") for one in member.node.decorator_list}


def is_property(member: Value) -> bool:
    return not _decorators(member).isdisjoint(("property", "cached_property"))


def member(owner: Instance | Class, name: str) -> Value:
    """A method is bound to its owner."""
    found = owner.members[name]
    if type(found) is not Function or found.inherited is None or found.receiver:
        return found
    decorators = _decorators(found)
    if "staticmethod" in decorators or (type(owner) is Class and "classmethod" not in decorators):
        return found
    return replace(found, receiver=owner)


def parent(method: Function) -> Value:
    """What `super()` is within a method."""
    inherited = (method.inherited or {}).items()
    return Class({name: replace(one, receiver=method.receiver) for name, one in inherited if type(one) is Function})


@action
def partial(call: Call) -> Value:
    return Partial(call.args[0], call.args[1:], call.keywords) if call.args else UNKNOWN


@action
def mapping(call: Call) -> Value:
    if call.args:
        return same(call) if type(given := call.args[0]) is Items and given.keys is not None else keep(call)
    return Items(list(call.keywords.values()), [Constant(name) for name in call.keywords])


@action
def record(call: Call) -> Value:
    return Instance(dict(call.keywords))


@action
def record_type(call: Call) -> Value:
    names = strings(call.argument(1, "field_names")) or ()
    return Class({}, tuple(" ".join(names).replace(",", " ").split()))
