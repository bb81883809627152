"""What fitting, transforming, predicting and scoring do, and the record of evaluations that they leave."""

import ast

from datalint.code import indexing, library
from datalint.code.library import Call, Run, action
from datalint.code.rows import fresh, partitions, taken
from datalint.code.sources import Site
from datalint.code.values import (
    NO_TRACES,
    UNKNOWN,
    Constant,
    Data,
    Estimator,
    Evaluation,
    Fit,
    Form,
    Instance,
    Items,
    Splitter,
    Trace,
    Value,
    as_data,
    combined,
    in_all_columns,
    leaves,
    opaque,
    strings,
    summary,
)

_LEARN_NOTHING = ("stateless", "unknown", "model", "search", "pipeline", "early_stopping")
_PREDICTORS = ("model", "search", "unknown")
_RESAMPLERS = ("oversampling", "undersampling")


def of(value: Value) -> Estimator:
    """The estimator that a value is, or that its use shows it to be."""
    if type(value) is Estimator:
        return value
    if type(value) is Data or type(value) is Instance:
        value.estimator = value.estimator or Estimator("unknown", choices=_choices([value]))
        return value.estimator
    return Estimator("unknown")


def _choices(values: list[Value]) -> list[Trace]:
    found = [trace for one in leaves(values) if type(one) is Data and one.traces for trace in one.of_kind("choice")]
    return list(
        dict.fromkeys(found + [trace for one in leaves(values) if type(one) is Estimator for trace in one.choices])
    )


@action
def estimator(call: Call) -> Value:
    steps = [one for one in leaves(call.values) if type(one) is Estimator]
    kind = call.entry.kind
    if kind == "pipeline":
        steps = list(dict.fromkeys(inner for one in steps for inner in (one.steps if one.kind == kind else [one])))
        if any(one.kind in ("model", "search") for one in steps):
            kind = "model"
    made = Estimator(kind, steps, call.keywords, _choices(call.values))
    if call.entry.label:  # statsmodels takes the data here, and none in `fit`
        made.fit = _fit_of(call)
    return made


@action
def network(call: Call) -> Value:
    """Keras's functional model keeps what the layers that made its outputs were adapted to."""
    made, outputs = of(estimator(call)), call.data
    if outputs:
        learned = frozenset(pair for pair in outputs.traces if pair[0].kind in library.table()["kinds"])
        made.steps.append(Estimator("unknown", learned=learned, is_frozen=True))
    return made


@action
def add_layer(call: Call) -> Value:
    of(call.args[0]).steps.append(of(call.values[1]))
    return UNKNOWN


def _fit_of(call: Call) -> Fit | None:
    if not (data := call.data):
        return None
    label = as_data(call.argument(*call.entry.label)) or data.label
    title, (cell, node, statement) = call.text(0) if call.is_method else call.name, call.site
    if (
        call.entry.do not in ("fit_transform", "fit_predict")
        and "(" in title
        and isinstance(statement, ast.Assign)
        and statement.value is node
    ):
        title = cell.text_of(statement.targets[0])
    text, label_text = call.text(*call.entry.data), call.text(*call.entry.label)
    return Fit(call.site, data.copy(), label and label.copy(), title, text, data, label_text)


@action
def fit(call: Call) -> Value:
    _fit(of(call.args[0]), call)
    return call.args[0]


@action
def train(call: Call) -> Value:
    model = Estimator("model", choices=_choices(call.args[:1]))
    if type(settings := call.argument(0, "params")) is Items:
        model.options = {name: one for name in _argument_names("stopping") if (one := settings.get(name))}
    _fit(model, call)
    return model


def _argument_names(name: str) -> list[str]:
    words: list[str] = library.table()["arguments"][name].split()
    return words


def _fit(model: Estimator, call: Call) -> None:
    if not (fitted := _fit_of(call)):
        return
    model.fit, model.is_frozen, data = fitted, call.entry.kind == "frozen", fitted.features
    data.traces = data.traces.union(*(one.learned for one in model.steps if one.is_frozen))
    for one in (model, *model.steps):  # Spark ML names the label's column
        if not fitted.label and (names := strings(one.options.get("labelCol"))):
            fitted.label = indexing.named(data, names, is_one=True)
    call.run.features.update(trace for trace, _ in data.traces)
    if model.kind in _PREDICTORS:
        _validate(model, fitted, call)
    learners = [one for one in (model.steps if model.kind == "pipeline" else [model]) if one.kind not in _LEARN_NOTHING]
    model.learned = NO_TRACES
    if learners and data.form is not Form.ROW:
        order = list(library.table()["kinds"])
        kind = max((one.kind for one in learners), key=order.index)
        model.learned = in_all_columns([Trace(kind, call.site, data.rows, fitted.title, data.names)])


def _validate(model: Estimator, fitted: Fit, call: Call) -> None:
    """The evaluations that a fit makes itself, and the choices that rest on them."""
    model.choices = [one for one in model.choices if one.kind == "choice"]
    if model.kind == "search":
        model.folds = _folds(call, fitted, model.options.get("cv"), [])
        model.choices.append(Trace("tuning", call.site, fitted.features.rows, "a search"))
    share = call.keywords.get("validation_split")
    if share and not (type(share) is Constant and not share.value):
        call.run.evaluations.append(_folds(call, fitted, None, []))
    if (watched := call.argument(*_argument_names("validation"), *call.entry.watched)) is None:
        return
    sets = watched.items if type(watched) is Items and "validation_data" not in call.keywords else [watched]
    last = sets[-1] if sets else None
    if data := as_data(last.items[0] if type(last) is Items and last.items else last):
        call.run.evaluations.append(Evaluation(call.site, fitted, data.copy(), "", []))
        options = model.options | call.keywords
        given = [options[name] for name in _argument_names("stopping") if name in options]
        callbacks = [one for one in leaves([options.get("callbacks", UNKNOWN)]) if type(one) is Estimator]
        if any(type(one) is not Constant or one.value for one in given) or any(
            one.kind == "early_stopping" for one in callbacks
        ):
            model.choices.append(Trace("tuning", call.site, data.rows, "early stopping"))


def _folds(call: Call, fitted: Fit, cv: Value | None, choices: list[Trace]) -> Evaluation:
    data = fitted.features
    is_shuffled = (type(cv) is Splitter and cv.is_shuffled) or bool(data.of_kind("shuffle"))
    if (positions := as_data(cv)) and positions.rows:
        is_shuffled = any(cut.is_shuffled and cut.how == "fold" for cut in positions.rows[0].cuts)
    trained, held = (data.copy(rows=taken(data.rows, cut)) for cut in partitions("fold", call.site, is_shuffled))
    inner = Fit(call.site, trained, fitted.label, fitted.title, fitted.text)
    return Evaluation(call.site, inner, held, fitted.text, choices, call.site, is_internal=True)


@action
def cross_validate(call: Call) -> Value:
    if not (fitted := _fit_of(call)):
        return UNKNOWN
    model = call.argument(0, "estimator", "params") or UNKNOWN
    fitted.title = call.text(0, "estimator")
    call.run.features.update(trace for trace, _ in fitted.features.traces)
    # A search is run again inside each fold, so its earlier choice does not carry over.
    choices = [] if type(model) is Estimator and model.kind == "search" else _choices([model])
    evaluation = _folds(call, fitted, call.argument("cv", "folds"), choices)
    call.run.evaluations.append(evaluation)
    if call.entry.kind == "predictions":
        return Data(fitted.features.rows, Form.COLUMN)
    return summary()


@action
def transform(call: Call) -> Value:
    model, data = of(call.args[0]), call.data
    if model.kind in ("model", "search"):  # as in Spark ML, whose label is by default the column `label`
        if model.fit and not model.fit.label:
            model.fit.label = indexing.named(model.fit.features, ("label",), is_one=True)
        return predict(call)
    if not data:
        return Data(fresh(), Form.TABLE, model.learned)
    if "outputCol" in model.options and (names := strings(model.options.get("inputCols"))):  # it assembles the features
        data = indexing.named(data, names, is_one=False)
    return data.copy(traces=data.traces | model.learned, form=data.form if data.form is Form.ROW else Form.TABLE)


@action
def fit_transform(call: Call) -> Value:
    fit(call)
    return transform(call)


@action
def fit_resample(call: Call) -> Value:
    model = of(call.args[0])
    kinds = [one.kind for one in (model, *model.steps) if one.kind in _RESAMPLERS]
    data, label = call.data or opaque(), as_data(call.argument(*call.entry.label)) or opaque()
    if not kinds:
        return Items([data.copy(), label.copy()])
    trace = Trace(min(kinds), call.site, data.rows, call.text(0))
    return Items([data.marked(trace), label.marked(trace)])


def _evaluation(call: Call) -> Evaluation | None:
    model, data = of(call.args[0]), call.data
    if not (model.fit and data):
        return None
    evaluation = Evaluation(
        call.site, model.fit, data.copy(), call.text(*call.entry.data), model.choices[:], given=data
    )
    call.run.evaluations.append(evaluation)
    return evaluation


@action
def predict(call: Call) -> Value:
    if not (evaluation := _evaluation(call)):
        data = call.data
        return data.copy() if data else opaque()
    fitted, data = evaluation.fit, evaluation.features
    trace = Trace("prediction", call.site, fitted.features.rows, fitted.title, evaluation=evaluation)
    if of(call.args[0]).kind not in _LEARN_NOTHING:
        call.run.evaluations.pop()
        return data.copy(traces=of(call.args[0]).learned)
    return Data(data.rows, Form.ROW if data.form is Form.ROW else Form.COLUMN, in_all_columns([trace]))


@action
def fit_predict(call: Call) -> Value:
    fit(call)
    return predict(call)


@action
def score(call: Call) -> Value:
    evaluation = _evaluation(call)
    return _score([evaluation], call.site, is_repeated=call.run.loops > 0) if evaluation else metric(call)


@action
def metric(call: Call) -> Value:
    data = combined(call.values)
    evaluations = [one.evaluation for one in data.of_kind("prediction") if one.evaluation] if data else []
    return _score(evaluations, call.site, is_repeated=call.run.loops > 0 or call.entry.kind == "curve")


def _score(evaluations: list[Evaluation], site: Site, *, is_repeated: bool) -> Data:
    for evaluation in evaluations:
        evaluation.scored_at = evaluation.scored_at or site
    traces = (Trace("score", site, one.features.rows, evaluation=one, is_repeated=is_repeated) for one in evaluations)
    return summary(traces)


def compare(left: Data, right: Data, site: Site, run: Run) -> Data | None:
    """Predictions that are compared with other values of their rows are scored by hand."""
    ours, theirs = left.of_kind("prediction"), right.of_kind("prediction")
    if bool(ours) == bool(theirs) or min(left.form, right.form) < Form.ROW:
        return None
    return _score([one.evaluation for one in ours or theirs if one.evaluation], site, is_repeated=run.loops > 0)


@action
def learned(call: Call) -> Value:
    """What a fit has left on an estimator, such as `mean_` or `get_support()`."""
    model = of(call.args[0])
    if call.entry.kind == "selection" and model.fit and model.kind in _PREDICTORS:
        return summary([Trace("selection", model.fit.site, model.fit.features.rows, model.fit.title)])
    return Data(fresh(), Form.SUMMARY, model.learned)


@action
def winner(call: Call) -> Value:
    """A search's best model, its settings or its score."""
    model = of(call.args[0])
    if call.entry.kind == "score":
        if model.folds:
            call.run.evaluations.append(model.folds)
        return summary()
    if call.entry.kind == "model":
        return Estimator("model", choices=[_passed_on(one) for one in model.choices], fit=model.fit)
    return summary(map(_passed_on, model.choices))


def _passed_on(made: Trace) -> Trace:
    """The `tuning` of a fit ends with the next fit. Settings that are taken from it are a `choice`, which lasts."""
    return Trace("choice", made.site, made.rows, made.title) if made.kind == "tuning" else made


@action
def configure(call: Call) -> Value:
    model = of(call.args[0])
    model.choices = _choices(call.values)
    return call.args[0]
