"""Calls that learn from rows or read their neighbours: statistics, groups, windows, and functions applied to them."""

from datalint.code.frames import keep, length, named_in, trace_of
from datalint.code.library import Call, action
from datalint.code.rows import fresh
from datalint.code.values import (
    AHEAD,
    NUMBER,
    OF_ROWS,
    UNKNOWN,
    Constant,
    Data,
    Form,
    Function,
    Imported,
    Items,
    Method,
    Trace,
    Value,
    as_data,
    combined,
    in_all_columns,
    leaves,
    strings,
    summary,
)


def _ungrouped(data: Data) -> Data:
    if data.form in (Form.GROUPS, Form.WINDOW):
        data.form = Form.TABLE
    return data


def _subject(call: Call) -> Data | None:
    """Functions of Polars and Spark take a column by its name."""
    if not call.is_method and call.args and (names := strings(call.args[0])):
        return Data((), Form.EXPRESSION, names=frozenset(names))
    return call.data


@action
def statistic(call: Call) -> Value:
    """The result is a table of its own, so an aggregate that becomes the dataset has learned nothing of its rows."""
    if not (data := _subject(call)):
        return NUMBER
    if data.form is Form.WINDOW:
        return data.copy(form=Form.TABLE)
    if data.form is Form.ROW:
        return data.copy()
    if data.form is Form.MISSING:
        return summary()
    given = combined(call.values) or data
    traces = frozenset(pair for pair in given.traces if pair[0].kind not in OF_ROWS and pair[0].kind not in AHEAD)
    trace = trace_of(call, data)
    if call.entry.kind == "aggregate":
        trace.kind, trace.names = "statistic", data.names | named_in(call.values)
        trace.is_grouped = trace.is_grouped or call.name != "agg"
    if data.form is Form.EXPRESSION:
        return data.marked(trace)
    if given.form is not Form.EXPRESSION:
        trace.names = trace.names.union(*(one.names for one in leaves(call.values) if type(one) is Data))
    traces = frozenset(pair for pair in traces if pair[0].rows)
    return Data(fresh(), Form.AGGREGATE if trace.is_grouped else Form.SUMMARY, traces | {(trace, None)})


@action
def tally(call: Call) -> Value:
    """A count is a statistic of each group, and otherwise only a size."""
    data = call.data
    return statistic(call) if data and data.form in (Form.GROUPS, Form.WINDOW, Form.EXPRESSION) else length(call)


@action
def mark(call: Call) -> Value:
    """The same rows, which now bear the trace of the call."""
    if not (data := _subject(call)):
        return UNKNOWN
    whole = combined([data, *call.values]) or data
    if data.form is Form.WINDOW and call.entry.kind == "statistic":
        return _ungrouped(whole)
    return whole if data.form is Form.ROW else _ungrouped(whole.marked(trace_of(call, data)))


@action
def window(call: Call) -> Value:
    data = mark(call)
    return data.copy(form=Form.WINDOW) if type(data) is Data and data.form > Form.ROW else data


@action
def over(call: Call) -> Value:
    """A statistic over an ordered window of Spark is a running one."""
    data, frame = call.data, as_data(call.argument(1))
    if data and frame and (windows := frame.of_kind("lag", "centred")):
        kept = frozenset(pair for pair in data.traces if pair[0].kind != "statistic")
        return data.copy(traces=kept | in_all_columns(Trace(one.kind, call.site, (), one.title) for one in windows))
    return data.copy() if data else UNKNOWN


@action
def ordering(call: Call) -> Value:
    data = call.data
    if data and data.form is not Form.EXPRESSION:
        return data.copy()
    return Data((), Form.EXPRESSION, in_all_columns([Trace(call.entry.kind, call.site, (), call.name)]))


@action
def groups(call: Call) -> Value:
    if not (data := call.data):
        return UNKNOWN
    if data.form is Form.ROW:
        return data.copy()
    return Data(data.rows, Form.GROUPS, data.traces, data.names | named_in(call.values[1:]))


@action
def apply(call: Call) -> Value:
    """The function gets one sample at a time, or with the kind `whole` a column, a group or the table."""
    data, function = call.data, call.argument(*call.entry.label)
    if not data or function is None:
        return keep(call)
    is_whole = call.name == "pipe" or data.form in (Form.GROUPS, Form.WINDOW)
    is_whole = is_whole or (call.entry.kind == "whole" and data.form is not Form.COLUMN)
    if type(function) is Constant and is_whole:
        function = Imported(f"pandas.{function.value}")
    if type(function) not in (Function, Imported, Method):
        return keep(call)
    if call.name == "pipe":
        return call.run.invoke(function, [data, *call.args[2:]], call.site)
    extra = call.keywords.get("args")
    given = data.copy(form=data.form if is_whole else min(data.form, Form.ROW))
    result = as_data(call.run.invoke(function, [given, *(extra.items if type(extra) is Items else ())], call.site))
    if result and call.name == "apply" and is_whole and result.form <= Form.AGGREGATE and data.form is not Form.WINDOW:
        return result
    applied = _ungrouped(data.copy(traces=result.traces if result else None))
    if not is_whole and result:
        applied.is_vague = result.is_vague
        applied.traces |= frozenset(pair for pair in data.traces if data.form is Form.COLUMN or pair[1] is None)
    return applied
