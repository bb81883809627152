"""Model selection by hand: where scores pick a model or its settings."""

from datalint.code import frames, python, statistics
from datalint.code.library import Call, Run, action
from datalint.code.sources import Site
from datalint.code.values import (
    UNKNOWN,
    Data,
    Estimator,
    Form,
    Function,
    Items,
    Trace,
    Value,
    combined,
    in_all_columns,
    opaque,
    summary,
)

OF_MODEL = "the choice of model"


def _picks(values: list[Value], site: Site, title: str) -> list[Trace]:
    data = combined(values)
    scores = data.of_kind("score") if data else []
    if len({one.evaluation for one in scores}) == 1 and not any(one.is_repeated for one in scores):
        return []
    return [Trace("choice", site, one.rows, title, evaluation=one.evaluation) for one in scores]


def choice(run: Run, values: list[Value], site: Site, title: str) -> list[Trace]:
    """Record that the scores among `values` picked something."""
    made = _picks(values, site, title)
    run.choices += made
    return made


def _tried(call: Call, function: Value, candidate: Value) -> Value:
    """A function that a library calls once for each candidate."""
    call.run.loops += 1
    result = call.run.invoke(function, [candidate], call.site)
    call.run.loops -= 1
    return result


@action
def best(call: Call) -> Value:
    """The highest or lowest. Of scores that is a choice, and of rows a statistic."""
    values = call.args[:]
    if type(key := call.keywords.get("key")) is Function and values:
        values.append(_tried(call, key, python.element(values[0])))
    # The highest of bare scores picks nothing, unlike the highest of pairs such as `(score, depth)`.
    is_of_pairs = type(given := call.argument(0)) is Items and any(type(one) is Items for one in given.items)
    is_among_many = call.entry.kind != "statistic" or "key" in call.keywords or is_of_pairs
    if is_among_many and (made := choice(call.run, values, call.site, OF_MODEL)):
        picked = python.element(values[0]) if key and call.name != "sorted" else UNKNOWN
        if type(picked) in (Estimator, Items):
            return picked
        return summary(made)
    if call.entry.kind == "statistic" and (call.is_method or len(call.args) == 1):
        return statistics.statistic(call)
    return frames.keep(call)


@action
def ranked(call: Call) -> Value:
    """Sorted scores are only a table of results, until a model is made from it."""
    result = frames.same(call)
    if type(result) is Data and result.form <= Form.AGGREGATE:
        result.traces |= in_all_columns(_picks([result], call.site, OF_MODEL))
    return result


@action
def optimise(call: Call) -> Value:
    """A search that calls the file's own objective."""
    for function in call.values:
        if type(function) is Function:
            made = choice(call.run, [_tried(call, function, opaque())], call.site, "a search")
            return summary(made)
    return frames.keep(call)
