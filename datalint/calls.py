"""What a call from Python means; and for a wrong one, the call that was meant."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from datalint import prose
from datalint.findings import CannotCheck
from datalint.spec.options import set_names
from datalint.spec.splits import in_order

P = ParamSpec("P")
T = TypeVar("T")
ONE_PAIR, TWO_PAIRS = "datalint.scan((X, y))", "datalint.scan((X_train, y_train), (X_test, y_test))"
FRAMES = 'datalint.scan(train, test, label="y")'
_OF_THE_REPORT = {
    "format": "print(report), or report.to_dict()",
    "output": "str(report), or report.to_dict()",
    "fail_on": "report.raise_for_errors(), or report.warnings",
    "show_levels": "report.checked[0].verification",
}
"""The command's options that say what becomes of a report."""


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def takes_a_spec(function: Callable[P, T]) -> Callable[P, T]:
    """Refuses data in place of the spec, before Python can object to the arguments that follow it."""
    name = function.__name__
    keywords = list(signature(function).parameters)
    example = "spec, build" if name == "replay" else '{"label": "y"}, frame'

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        spec, data, third = (*(args or [kwargs.get("spec")]), None, None)[:3]
        is_mapping = isinstance(spec, Mapping) and not any(
            hasattr(type(one), "columns") or getattr(one, "shape", ()) for one in spec.values()
        )
        if not (_is_path(spec) or is_mapping) or "label" in kwargs:
            raise CannotCheck(
                f"`{name}` takes a spec first, as a path or a mapping: datalint.{name}({example})",
                f"to look at data that has no spec: {ONE_PAIR}, {TWO_PAIRS} or {FRAMES}",
            )
        if hasattr(data, "shape") and hasattr(third, "__len__"):
            raise CannotCheck(
                f"`{name}` takes its data as one argument: datalint.{name}(spec, (X, y)), "
                f'or datalint.{name}(spec, {{"train": train, "test": test}})'
            )
        if _are_sets(data):
            raise CannotCheck(
                f'`{name}` takes its sets by name: datalint.{name}(spec, {{"train": train, "test": test}})'
            )
        if name == "splitter" and isinstance(data, int):
            raise CannotCheck(f"`splitter` takes the rows next: datalint.splitter(spec, frame, n_splits={data})")
        refuse_unknown(name, (key for key in kwargs if key not in keywords), keywords)
        return function(*args, **kwargs)

    return guarded


def _are_sets(given: Any) -> bool:
    """Such as `(train, test)`: tables with the same columns, which an X and its y are not."""
    if not (isinstance(given, list | tuple) and given):
        return False
    from datalint.io.arrays import column_names, is_table

    return all(is_table(one) and len({*column_names(one)} & {*column_names(given[0])}) > 1 for one in given)


def refuse_unknown(function: str, keywords: Iterable[str], known: Sequence[str]) -> None:
    for name in keywords:
        if function == "fix" and name == "output":
            raise CannotCheck("`fix` returns its sets; to write them, run `datalint fix SPEC --output FOLDER`")
        if name in _OF_THE_REPORT and function not in ("fix", "splitter"):
            raise CannotCheck(f"`{function}` returns its report, so in place of `{name}=` use {_OF_THE_REPORT[name]}")
        if function == "scan" and name in ("X", "y", "target", "data", "train", "test"):
            raise CannotCheck(f"`scan` has no `{name}=`; call {ONE_PAIR}, or name the label's column: {FRAMES}")
        hint = prose.suggestion(name, known) or f"; it takes {prose.named(known, most=len(known))}"
        raise CannotCheck(f"`{function}` has no `{name}=`{hint}")


def sets_of(given: Sequence[Any]) -> dict[str, Any]:
    """The positional arguments of `scan`, by the name of each set."""
    from datalint.io.arrays import column_names, is_pair, is_table

    if len(given) == 1 and isinstance(given[0], Mapping):
        named = {str(name): one for name, one in given[0].items()}
        sets = {name: named[name] for name in in_order(named)}
    else:
        sets = dict(zip(set_names([str(one) if _is_path(one) else "set" for one in given[1:]]), given, strict=False))
    if not sets:
        raise CannotCheck(f"`scan` needs data: {FRAMES}, or {TWO_PAIRS}")
    if any(_is_path(one) and str(one).endswith((".yaml", ".yml")) for one in given) or "label" in sets:
        raise CannotCheck(f"`scan` takes no spec; call datalint.check(spec, frame), or {FRAMES}")
    if len(given) == 1 and _are_sets(given[0]):
        raise CannotCheck(f"each argument of `scan` is one set; call {FRAMES}, or {TWO_PAIRS}")
    first, *others = sets.values()
    for name, one in sets.items():
        if is_pair(one):
            if is_table(one[1]) and len(column_names(one[1])) > 1:
                raise CannotCheck(f"the y of `{name}` has several columns, but must be one label: {TWO_PAIRS}")
        elif not _is_path(one):
            is_y = is_table(first) and is_table(one) and len(column_names(one)) == 1 < len(column_names(first))
            if is_y or not is_table(one):
                meant = TWO_PAIRS if len(others) > 1 or is_pair(first) or isinstance(first, tuple | list) else ONE_PAIR
                raise CannotCheck(
                    "each argument of `scan` is one set: a frame, an array, a path or an (X, y) pair; "
                    f"call {meant}, or for frames that hold their label {FRAMES}"
                )
    return sets


def _label_of(sets: Mapping[str, Any], label: Any) -> str:
    """The label's column. That of pairs takes a name which no X has: a label left in X is a leak to report."""
    from datalint.io.arrays import column_names, is_pair, is_table

    if not isinstance(label, str) and hasattr(label, "__len__"):
        raise CannotCheck(f"`label` names a column: {FRAMES}; pass the labels themselves in a pair: {ONE_PAIR}")
    pairs = [one for one in sets.values() if is_pair(one) and one[1] is not None]
    if label is None and not pairs:
        raise CannotCheck(f"`scan` needs a label; name its column, as in {FRAMES}, or pass pairs: {TWO_PAIRS}")
    if label is None:
        y = pairs[0][1]
        label = next(iter(column_names(y)), None) if is_table(y) and hasattr(y, "columns") else getattr(y, "name", None)
        label = "y" if label in (None, "") else label
    name, taken = str(label), {name for x, _ in pairs for name in column_names(x)}
    while name in taken:
        name += " (label)"
    return name


def scan_options(sets: Mapping[str, Any], keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords of `scan` as the command has its options, and the frames that stand in for exports' paths."""
    options, frames = dict(keywords), {}

    def several(name: str) -> list[Any]:
        value = keywords[name]
        return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]

    def path(export: Any, name: str) -> str:
        if _is_path(export):
            return str(export)
        frames[name] = export
        return name

    for name in ("time", "split_column", "entity", "key"):
        if any(hasattr(one, "shape") for one in several(name)):
            raise CannotCheck(f'`{name}` names a column; add the values to the data, and pass {name}="their_column"')
    if len(sets) > 1 and options["split_column"] is not None:
        raise CannotCheck("give held-out sets or `split_column=`, not both")
    are_files = all(map(_is_path, sets.values())) and not isinstance(keywords["sets"][0], Mapping)
    options["data"], *options["held_out"] = map(str, sets.values()) if are_files else [None]
    options["label"] = _label_of(sets, options["label"])
    options |= {name: several(name) for name in ("entity", "taken_at")}
    options |= {name: str(options[name]) for name in ("time", "split_column") if options[name] is not None}
    options["snapshot"] = [path(one, f"<snapshot {number}>") for number, one in enumerate(several("snapshot"), 1)]
    options["served"] = None if options["served"] is None else path(options["served"], "<served>")
    options["null_value"] = None if options["null_value"] is None else several("null_value")
    return options, frames
