"""Calls that hold rows out, sample them or copy them."""

from dataclasses import replace

from datalint.code.frames import keep, trace_of
from datalint.code.library import Call, action
from datalint.code.rows import Cut, fresh, partitions, taken
from datalint.code.values import (
    UNKNOWN,
    Data,
    Form,
    Imported,
    Items,
    Splitter,
    Value,
    as_data,
    opaque,
)


def _partition(data: Data, cut: Cut) -> Data:
    if not cut.is_shuffled and data.of_kind("shuffle"):
        cut = replace(cut, is_shuffled=True)
    return data.copy(rows=taken(data.rows or fresh(), cut), form=data.form if data.form > Form.OPAQUE else Form.TABLE)


@action
def split(call: Call) -> Value:
    """Each array gives its training rows and then its held-out ones."""
    cuts = partitions("split", call.site, call.entry.kind == "shuffled")
    return Items([_partition(data, cut) for one in call.args for data in [as_data(one) or opaque()] for cut in cuts])


@action
def divide(call: Call) -> Value:
    """One table gives a partition for each weight, or with the kind `at` one more than there are positions."""
    shares = call.argument(1, "weights", "indices_or_sections", "lengths")
    count = len(shares.items) + (call.entry.kind == "at") if type(shares) is Items else 2
    cuts = partitions("split", call.site, call.entry.kind == "shuffled", count)
    return Items([_partition(data, cut) for cut in cuts]) if (data := call.data) else UNKNOWN


@action
def sample(call: Call) -> Value:
    data = call.data
    return data.copy(rows=taken(data.rows, Cut("filter", object(), 0, call.site, True))) if data else UNKNOWN


@action
def resample(call: Call) -> Value:
    """Every array that is given comes back, with other copies or in another order."""
    arrays = [as_data(one) or Data(fresh(), Form.INDEX) for one in call.args[: 1 if call.is_method else None]]
    if not arrays:
        return UNKNOWN
    trace = trace_of(call, arrays[0])
    results: list[Value] = [one if one.form is Form.ROW else one.marked(trace) for one in arrays]
    return results[0] if len(results) == 1 else Items(results)


@action
def repeat(call: Call) -> Value:
    """Of a table. Random numbers that are repeated are most likely the centres of simulated groups."""
    data = call.data
    return data.marked(trace_of(call, data)) if data and data.form > Form.OPAQUE else keep(call)


@action
def shuffle_in_place(call: Call) -> Value:
    if type(data := call.argument(0)) is Data:
        data.traces = data.marked(trace_of(call, data)).traces
    return UNKNOWN


@action
def generator(call: Call) -> Value:
    """Its methods are the functions of the same names."""
    return Imported("numpy.random")


@action
def splitter(call: Call) -> Value:
    return Splitter(call.entry.kind == "shuffled", call.site)


def folds(of: Splitter, data: Data | None) -> Value:
    """The positions of a fold's training rows and of its held-out ones."""
    rows = data.rows if data and data.rows else fresh()
    cuts = partitions("fold", of.site, of.is_shuffled)
    return Items([Items([Data(taken(rows, cut), Form.INDEX) for cut in cuts])], is_exact=False)
