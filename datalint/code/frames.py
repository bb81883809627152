"""Calls that make frames and arrays, join them, and take or add their columns."""

from datalint.code import indexing
from datalint.code.indexing import ANY_NAME, Key
from datalint.code.library import Call, action
from datalint.code.rows import Cut, fresh, stacked, taken
from datalint.code.values import (
    NUMBER,
    UNKNOWN,
    AllColumns,
    Constant,
    Data,
    Estimator,
    Form,
    Function,
    Items,
    Length,
    Text,
    Trace,
    Value,
    as_data,
    combined,
    in_all_columns,
    leaves,
    opaque,
    strings,
)


def trace_of(call: Call, data: Data, kind: str = "") -> Trace:
    return Trace(kind or call.entry.kind, call.site, data.rows, call.name, data.names, data.form is Form.GROUPS)


def named_in(values: list[Value]) -> frozenset[str]:
    keys = [key for one in values if type(one) is Items for key in one.keys or ()]
    return frozenset(name for one in (*leaves(values), *keys) for name in strings(one) or ())


@action
def keep(call: Call) -> Value:
    """The default: the call works row by row, and learns nothing."""
    return combined(call.values if call.keywords else call.args) or opaque()


@action
def same(call: Call) -> Value:
    if not call.args:
        return Items([])
    first = call.args[0]
    if type(first) is Items:
        return Items(first.items[:], first.keys and first.keys[:], first.is_exact)
    return (
        first.copy()
        if type(first) is Data
        else Estimator(first.kind, first.steps)
        if type(first) is Estimator
        else first
    )


@action
def nothing(call: Call) -> Value:
    return UNKNOWN


@action
def draw(call: Call) -> Value:
    """A best score that is drawn is exploration, unless it also reaches a model."""
    if call.run.choices and (drawn := combined(call.values)):
        call.run.choices = [one for one in call.run.choices if one not in drawn.of_kind("choice")]
    return UNKNOWN


@action
def source(call: Call) -> Value:
    return Data(fresh())


@action
def one_sample(call: Call) -> Value:
    return Data(fresh(), Form.ROW)


@action
def blank(call: Call) -> Value:
    """It takes the rows of what is written into it."""
    return Data(())


@action
def build(call: Call) -> Value:
    given = call.argument(*call.entry.data)
    if type(given) is Items and given.keys and (built := combined(given.items)):
        built.traces, built.names = frozenset(), frozenset()
        for key, item in zip(given.keys, given.items, strict=True):
            indexing.put(built, strings(key), as_data(item), replace=False)
        return built
    if data := as_data(given):
        built = data.copy()
        built.label = as_data(call.argument(*call.entry.label))
        return built
    return Data(fresh() if type(given) is Items and given.items else ())


@action
def length(call: Call) -> Value:
    return Length(data.rows) if (data := call.data) else NUMBER


@action
def positions(call: Call) -> Value:
    return Items([NUMBER], is_exact=False) if call.name == "range" else Data(fresh(), Form.INDEX)


@action
def missing(call: Call) -> Value:
    data = call.data
    return Data(data.rows, Form.MISSING if data.form > Form.ROW else data.form) if data else UNKNOWN


@action
def mask(call: Call) -> Value:
    data = combined(call.args)
    return data.copy(form=Form.MASK if data.form > Form.ROW else data.form) if data else UNKNOWN


@action
def fill(call: Call) -> Value:
    """A dict gives each column its own value."""
    data, imputed = call.data, call.argument(1, "value")
    if not data or data.form is Form.COLUMN or type(imputed) is not Items or not imputed.keys:
        return keep(call)
    filled = data.copy()
    for key, item in zip(imputed.keys, imputed.items, strict=True):
        indexing.put(filled, strings(key), as_data(item), replace=False)
    return filled


@action
def stack(call: Call) -> Value:
    listed = call.argument(0, "objs")
    given = listed.items if type(listed) is Items else call.args[:2]
    pieces = [data for one in given if (data := as_data(one))]
    if not (whole := combined(pieces)):
        return Data(fresh())
    tables = [one for one in pieces if one.form >= Form.ROW and one.rows] or pieces
    whole.rows = stacked(one.rows for one in tables)
    if whole.form in (Form.ROW, Form.OPAQUE) and (len(tables) > 1 or type(listed) is not Items or not listed.is_exact):
        whole.form = Form.TABLE
    seen = set()
    for one in tables:
        if one.form is Form.TABLE and not one.is_vague and (one.rows, one.names) in seen:
            return whole.marked(trace_of(call, one, "augmentation"))
        seen.add((one.rows, one.names))
    return whole


@action
def beside(call: Call) -> Value:
    """Columns side by side, by position or by a join."""
    if not (whole := combined(leaves(call.values))):
        return opaque()
    # A lead that is put beside other columns is in one of them, which may well become the label.
    whole.traces = frozenset(
        (trace, ANY_NAME if trace.kind == "lead" and column is None else column) for trace, column in whole.traces
    )
    whole.names = frozenset()
    whole.form = Form.TABLE if whole.form > Form.ROW else whole.form
    return whole


@action
def take(call: Call) -> Value:
    data, key = call.data, call.argument(1, "expr", "items")
    if not data or key is None:
        return keep(call)
    if call.name == "filter" and (type(key) is Items or "items" in call.keywords):
        return indexing.columns(data, Key(key, call.site))
    if type(key) is Data and key.form > Form.ROW:
        return indexing.rows(data, Key(key, call.site))
    is_shuffled = call.name not in ("filter", "query", "where") and bool(data.of_kind("shuffle"))
    spelling = (call.name, call.text(1), call.text(2))
    cut = Cut("head" if call.name == "head" else "filter", spelling, 0, call.site, is_shuffled)
    return data.copy(rows=taken(data.rows, cut))


@action
def where(call: Call) -> Value:
    """Given an expression or SQL it is Spark's filter. That of pandas replaces values."""
    key = call.argument(1, "condition")
    is_filter = type(key) in (Constant, Text) or (type(key) is Data and key.form in (Form.EXPRESSION, Form.MASK))
    is_of_table = (data := call.data) and data.form in (Form.TABLE, Form.OPAQUE)
    return take(call) if is_filter and is_of_table and len(call.values[1:]) == 1 else keep(call)


@action
def get(call: Call) -> Value:
    data, key = call.data, call.argument(1, "name")
    return indexing.columns(data, Key(key, call.site)) if data and key else keep(call)


@action
def drop(call: Call) -> Value:
    if not (data := call.data):
        return UNKNOWN
    key = call.argument("columns", 1, "labels", "index", "obj")
    if type(key) is Data and key.form is Form.INDEX and call.entry.kind != "columns":
        # What a random sample leaves is as random.
        ours = {cut for part in data.rows for cut in part.cuts}
        drawn = next((cut.site for part in key.rows for cut in part.cuts - ours if cut.is_shuffled), None)
        rest = Cut("filter", f"not {call.text(1, 'index')}", 0, drawn or call.site, bool(drawn))
        return data.copy(rows=taken(data.rows, rest))
    if len(names := call.args[1:]) > 1 and all(map(strings, names)):
        key = Items(names)
    if key is None or not (strings(key) or call.entry.kind == "columns" or "columns" in call.keywords):
        return data.copy()
    return indexing.without(data, Key(key, call.site))


@action
def pop(call: Call) -> Value:
    if not (data := call.data) or not call.args[1:]:
        return keep(call)
    key = Key(call.args[1], call.site)
    column, data.traces = indexing.columns(data, key).copy(), indexing.without(data, key).traces
    return column


@action
def rename(call: Call) -> Value:
    data, names = call.data, call.argument("columns", 1)
    if not data or type(names) is not Items:
        return keep(call)
    renamed = ((trace, column, strings(names.get(column))) for trace, column in data.traces)
    return data.copy(traces=frozenset((trace, new[0] if new else column) for trace, column, new in renamed))


@action
def column(call: Call) -> Value:
    if call.entry.kind == "all but":
        return AllColumns(named_in(call.args))
    return Data((), Form.EXPRESSION, names=named_in(call.args))


@action
def alias(call: Call) -> Value:
    if not (data := call.data):
        return UNKNOWN
    renamed = data.copy()
    renamed.label = Data((), names=frozenset(strings(call.argument(1)) or ()))
    return renamed


def _bound(expression: Data, frame: Data) -> Data:
    """An expression of Polars or Spark, once a frame gives it rows."""
    if expression.form is not Form.EXPRESSION and all(trace.rows for trace, _ in expression.traces):
        return expression
    read = indexing.named(frame, tuple(expression.names), is_one=True)
    own = (
        trace if trace.rows else Trace(trace.kind, trace.site, frame.rows, trace.title, trace.names, trace.is_grouped)
        for trace, _ in expression.traces
    )
    return read.copy(traces=read.traces | in_all_columns(own))


@action
def assign(call: Call) -> Value:
    """New columns, named by keyword, by the argument before them or by `alias`. The kind `only` keeps no others."""
    if not (data := call.data):
        return UNKNOWN
    given = list(leaves(call.args[2 if call.name == "insert" else 1 :]))
    if call.entry.kind == "only":
        kept = Items([one for one in given if type(one) is not Data])
        all_but = next((one for one in given if type(one) is AllColumns), None)
        whole = indexing.columns(data, Key(all_but or kept, call.site)) if kept.items else data.copy(traces=frozenset())
    else:
        whole = data if call.name == "insert" else data.copy()
    new: list[tuple[tuple[str, ...] | None, Value]] = [((name,), one) for name, one in call.keywords.items()]
    if call.entry.kind == "named" and len(given) > 1:
        new = [(strings(given[0]), given[1])]
    else:
        new += [(tuple((one.label or one).names) or None, one) for one in given if type(one) is Data]
    for names, value in new:
        made = as_data(call.run.invoke(value, [whole], call.site) if type(value) is Function else value)
        indexing.put(whole, names, made and _bound(made, data), replace=True)
    return whole
