"""A leak in words: what is wrong, where, what it costs, and the fix in the user's own names."""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from datalint.code import library
from datalint.code.leaks import Kind, Leak
from datalint.code.sources import Site
from datalint.credentials import masked
from datalint.findings import Finding, Mark

_LONGEST_QUOTE = 40
"""Longer code would bury the sentence that quotes it."""
_OF_ONE_FRAME, _OF_X_AND_Y = 2, 4
"""How many values a split returns."""
_PREPARED = re.compile(r"[\w.]+\(([A-Za-z_][\w.]*(?:\[[^=]*\])?)\)")
_COLUMNS = re.compile(r"""(.+?)(?:\[[\["'][^:]*\]|\.values|\.(?:drop|select|to_numpy|toarray)\([^()]*\))""")


class _Words(NamedTuple):
    message: str
    note: str
    cost: str
    help: str


def _quoted(text: str, otherwise: str) -> str:
    return f"`{_code(text, '')}`" if _code(text, "") else otherwise


def _code(text: str, otherwise: str) -> str:
    return masked(text) if 0 < len(text) <= _LONGEST_QUOTE and "`" not in text else otherwise


def _callee(site: Site) -> str:
    node = site.node.func if isinstance(site.node, ast.Call) else site.node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def finding(leak: Leak) -> Finding:
    words, evaluation = _WORDS[leak.kind](leak), leak.evaluation
    marks = [(leak.site, words.note)]
    if leak.trace:
        marks.append((leak.trace.site, "a lag or window is made here"))
    if leak.cut and leak.cut.site:
        marks.append((leak.cut.site, "rows are held out here"))
    marks += [(evaluation.fit.site, "the model is fitted here"), (evaluation.site, "and evaluated here")]
    notes = {site.span: note for site, note in reversed(marks)}
    span = leak.site.span
    return Finding(
        rule=leak.rule,
        severity="warning",
        evidence="code",
        spec=span.file,
        line=span.line,
        message=words.message,
        cost=words.cost,
        help=words.help,
        columns=(leak.column,) if leak.column else (),
        marks=tuple(Mark(one, notes[one]) for one in dict.fromkeys(site.span for site, _ in marks)),
        subject="".join(leak.site.cell.text_of(leak.site.node).split()),
    )


def _sets(leak: Leak) -> tuple[str, str]:
    """What to call the training rows and the held-out ones."""
    evaluation = leak.evaluation
    if evaluation.is_internal:
        return "each fold's training rows", f"a fold of {_quoted(evaluation.text, 'the data')}"
    return _quoted(evaluation.fit.text, "the training rows"), _quoted(evaluation.text, "the held-out set")


def _bare(text: str) -> str:
    """A set of rows, less the calls that prepare it and the choice of its columns."""
    while (found := _COLUMNS.fullmatch(text) or _PREPARED.fullmatch(text)) and found[1].count("(") == found[1].count(
        ")"
    ):
        text = found[1]
    return text


def _unprepared(leak: Leak) -> tuple[str, str, str]:
    """The training rows, the held-out ones and the training labels: as a split names them, or else as a model does."""
    fit = leak.evaluation.fit
    texts = [_bare(_code(fit.text, "")), _bare(_code(leak.evaluation.text, "")), fit.label_text]
    if leak.cut and (site := leak.cut.site) and isinstance(statement := site.statement, ast.Assign):
        names = [site.cell.text_of(one) for one in getattr(statement.targets[0], "elts", ())]
        if (
            leak.cut.how == "split"
            and leak.cut.partition == 1
            and statement.value is site.node
            and len(names) in (_OF_ONE_FRAME, _OF_X_AND_Y)
        ):
            texts[: len(names[:3])] = names[:3]
        elif (
            len(names) == _OF_ONE_FRAME
            and isinstance(pair := statement.value, ast.Tuple)
            and site.node in ast.walk(pair.elts[-1])
        ):
            texts[:2] = names
    return _code(texts[0], "X_train"), _code(texts[1], "X_test"), _code(texts[2], "y_train")


def _refit(leak: Leak, site: Site) -> str:
    """The calls that fit a step on the training rows, with the methods, columns and label that the user's own has."""
    (train, test, label), (cell, node, statement), called = _unprepared(leak), site, _callee(site)
    assert isinstance(node, ast.Call)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    given = node.args[0] if node.args else None
    if isinstance(target, ast.Subscript) and isinstance(given, ast.Subscript) and leak.trace and leak.trace.names:
        columns = _code(f"[{cell.text_of(given.slice)}]", "") if isinstance(given.value, ast.Name) else ""
        train, test = train + columns, test + columns
    method = "fit" if called in ("fit_transform", "fit_predict") else called
    name = _code(cell.text_of(node.func.value) if isinstance(node.func, ast.Attribute) else "", "step")
    has_label = len(node.args) > 1 or any(one.arg == "y" for one in node.keywords)
    fit = f"{name}.{method}({train}{f', {label}' * has_label})"
    # Spark ML's `fit` leaves the estimator as it was, and gives the fitted step.
    is_whole = getattr(statement, "value", None) is node
    if "(" in name or (called == "fit" and (target or not is_whole)):
        name = _code(cell.text_of(target), "step") if target and is_whole and called == "fit" else "step"
        fit = f"{name} = {fit}"
    apply = name + library.table()["applied_by"].get(called, ".transform")
    return f"`{fit}` once, then `{apply}({train})` and `{apply}({test})`"


def _learned(leak: Leak) -> _Words:
    assert leak.trace
    trace, evaluation, (train, test) = leak.trace, leak.evaluation, _sets(leak)
    of_labels = leak.kind == "target encoding"
    kind = library.table()["kinds"]["target_encoding" if of_labels else trace.kind]
    is_fitted = _callee(trace.site).startswith(("fit", "adapt", "partial_fit"))
    step, name = _quoted(trace.title, f"this {kind['noun']}"), _code(trace.title, "step")
    does = f"{step} {'is fitted on' if is_fitted else 'learns from'}"
    message = {
        "early": f"{does} {'the labels of ' * of_labels}rows that are later held out as {test}",
        "joined": f"{does} the training rows and {test} together",
        "own": f"{test} is prepared with its own statistics: {does} it",
    }[leak.case]
    first = "split first; " if leak.case == "early" else ""
    if evaluation.is_internal:
        model = _code(evaluation.fit.title, "model")
        if is_fitted and _callee(evaluation.site) != "fit":
            fix = f"give `make_pipeline({name}, {model})` the unprepared rows, so that each fold fits its own"
        else:
            fix = f"make it a step of a `Pipeline` with the model, or learn it from {train} alone"
    elif is_fitted:
        fix = f"{first}call {_refit(leak, trace.site)}"
    else:
        train, test, _ = _unprepared(leak)
        fix = f"{first}take {step} from `{train}` alone, and apply that to `{test}` too"
    cost = kind["cost"]
    if leak.case == "own" and not of_labels:
        cost = "the model meets values prepared otherwise than in training, and in a way that one new row cannot be"
    return _Words(message, "learns from held-out rows", cost, fix)


def _overlap(leak: Leak) -> _Words:
    model, (_, test) = _quoted(leak.evaluation.fit.title, "the model"), _sets(leak)
    return _Words(
        f"{model} is scored on {test}, whose rows it was fitted on",
        "fitted on the rows that score it",
        "this costs much: the score measures memory, and a flexible model can make it perfect",
        f"fit {model} on rows that are not in {test}; fit on all rows only after the last score",
    )


def _resampled(leak: Leak) -> _Words:
    assert leak.trace
    train, test = _sets(leak)
    step = _quoted(leak.trace.title, "this step")
    fix = "split first; apply {} to `{}` alone, and leave `{}` as it is".format(step, *_unprepared(leak)[:2])
    if leak.evaluation.is_internal:
        fix = f"apply {step} to {train} alone, as a step of an `imblearn.pipeline.Pipeline` does"
    kind = library.table()["kinds"][leak.trace.kind]
    return _Words(
        f"{step} {kind['does']} before {test} is held out",
        "this comes before the split",
        kind["cost"],
        fix,
    )


def _future(leak: Leak) -> _Words:
    kind, fit = library.table()["look_ahead"][leak.case], leak.evaluation.fit
    feature, model = _quoted(leak.column or "", "a feature"), _quoted(fit.title, "the model")
    return _Words(
        f"{feature} holds later rows' values, by {kind['noun']}, and {model} is fitted on it",
        "reads later rows",
        "this costs much: those values do not exist yet when a prediction is needed",
        f"{kind['fix']}, or keep {feature if leak.column else 'it'} out of {_quoted(fit.text, 'the features')}",
    )


def _shuffled(leak: Leak) -> _Words:
    feature = _quoted(leak.column or "", "a feature")
    fix = f"keep the rows in time order and let {_sets(leak)[1]} be the latest"
    fix += ", as with `shuffle=False`" if _callee(leak.site) == "train_test_split" else ""
    return _Words(
        f"rows are split at random, though {feature} is a lag or window of their neighbours",
        "this split is shuffled",
        "this costs much: training rows hold held-out rows' values, and the model is fitted on what came after them",
        "use `TimeSeriesSplit`" if leak.cut and leak.cut.how == "fold" else fix,
    )


def _reused(leak: Leak) -> _Words:
    assert leak.trace
    (train, test), what = _sets(leak), leak.trace.title
    fix = f"hold a validation set out of {train} for {what}, and score {test} once, at the end"
    return _Words(
        f"the last score comes from {test}, whose rows also drove {what}",
        "this choice sees the rows of the last score",
        "the score is the best of many tries on those rows: a little too high, and more so the fewer the rows",
        "cross-validate the search itself (nested cross-validation)" if leak.evaluation.is_internal else fix,
    )


_WORDS: dict[Kind, Callable[[Leak], _Words]] = {
    "preprocessing": _learned,
    "target encoding": _learned,
    "resampling": _resampled,
    "overlap": _overlap,
    "look-ahead": _future,
    "shuffled lags": _shuffled,
    "reuse": _reused,
}
