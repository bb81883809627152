"""The errors in a few lines, in the order in which one debugs a model."""

from collections.abc import Iterator, Sequence, Sized

from datalint import prose
from datalint.analysis.scores import Estimate
from datalint.error_analysis.diagnosis import Diagnosis, bias_words
from datalint.error_analysis.slices import Slice
from datalint.error_analysis.traits import Trait
from datalint.models.target import METRIC_WORDS
from datalint.prose import amount, cell_words, percent
from datalint.reporters.text import finding_line, in_sections

SHOWN = 5
SHOWN_INSIGNIFICANT = 2
SHOWN_TRAITS = 2
"""These keep the summary to about one screen."""
SHOWN_CELLS = 20
"""Of a record, so that it takes a few lines however wide the table is."""
MOST_CLASSES_DRAWN = 30
"""Of more classes, the list of wrong cells reads better than a matrix."""
MATRIX_WIDTH = 78
"""Fits a terminal of 80 columns. A wider matrix continues below."""
LONGEST_CLASS_NAME = 24
"""Leaves most of a line to the counts."""
METRIC_NAMES = METRIC_WORDS | {
    "accuracy": "accuracy",
    "mae": "mean absolute error",
    "rmse": "root mean square error",
    "mean_residual": "mean residual",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
}


def render(report: Diagnosis) -> str:
    leaks = list(map(finding_line, report.leaks))
    patterns = [line for one in report.residuals for line in (one.words, f"  to fix: {one.fix}")]
    sections = {
        "Baselines": [
            baseline_words(report),
            ", ".join(f"{name} {value}" for name, value in other_metrics(report)),
            *judgements(report),
        ],
        "Leaks": [*_first_few(leaks), *leak_words(report)],
        "Cohorts": list(_cohorts(report)),
        f"Slices ({_slicing_words(report)})": list(_slices(report)),
        "Residuals": [] if report.labels else patterns or ["no curve, fan, step or drift"],
        f"Worst rows (by {loss_words(report)})": list(_worst(report)),
    }
    return in_sections(f"Errors of {report.cases.spec.file}. {setup_words(report)}", sections, report.next_step)


def setup_words(report: Diagnosis) -> str:
    cases, threshold = report.cases, report.cases.outcomes.threshold
    words = [f"{prose.counted(len(cases), 'row')} of {cases.chosen.words}, predicted by {cases.source}"]
    taken = cases.outcomes.columns_used
    if len(taken) == 1:
        words[0] += f", taken as {taken[0].words}"
    elif taken:
        pairs = (f"`{one.column}` for {one.of}" for one in taken)
        words.append(f"they are taken as probabilities: {prose.listed(pairs, MOST_CLASSES_DRAWN)}")
    if report.positive is not None:
        words.append(f"the positive class is {report.positive}" + f", from {threshold} up" * (threshold is not None))
    return " ".join(f"{prose.capitalised(line)}." for line in (*words, *report.notes))


def baseline_words(report: Diagnosis) -> str:
    metrics = {name: amount(value) for name, value in report.metrics.items()}
    if report.labels:
        return f"accuracy {metrics['accuracy']}, against {metrics['majority_baseline']} for the majority class"
    return f"mean absolute error {metrics['mae']}, against {metrics['constant_baseline']} for a constant"


def judgements(report: Diagnosis) -> Iterator[str]:
    gain = report.gain
    way = ("lower", "higher") if gain.metric == "mae" else ("higher", "lower")
    verdict = "better than a constant" if gain.is_clear else "not clearly better than a constant"
    size = f"{amount(abs(gain.by.value))} {_interval_words(gain.by)}"
    yield f"{verdict}: {METRIC_NAMES[gain.metric]} is {way[gain.by.value < 0]} by {size}"
    if bias := report.bias:
        yield f"a bias: {bias_words(bias)} {_interval_words(bias)}"


def _interval_words(estimate: Estimate) -> str:
    """Of its size, since the words before it give its direction."""
    size = estimate._replace(value=abs(estimate.value))
    return f"({range_words(size)})"


def range_words(interval: Estimate | Slice) -> str:
    return f"{amount(interval.low)} to {amount(interval.high)}"


def other_metrics(report: Diagnosis) -> list[tuple[str, str]]:
    """Of two classes, precision, recall and F1 are the positive one's."""
    is_multiclass = report.cases.outcomes.target.kind == "multiclass"
    macro, repeated = (("precision", "recall"), ("f1",)) if is_multiclass else ((), ())
    return [
        ("macro " * (name in macro) + words, amount(report.metrics[name]))
        for name, words in METRIC_NAMES.items()
        if name in report.metrics and name not in ("accuracy", "mae", *repeated)
    ]


def leak_words(report: Diagnosis) -> list[str]:
    """What to say beside the leaks, if anything."""
    if report.ran_heuristics:
        return [report.trust if report.leaks else f"none found; {report.trust}"]
    caveat = "on a table this large, only `datalint check` recomputes windows and looks for undeclared ones"
    return [caveat if report.leaks else f"none by the declarations; {caveat}", report.trust]


def _slicing_words(report: Diagnosis) -> str:
    slicing = report.slicing
    return f"{METRIC_NAMES[slicing.metric]} {amount(slicing.overall)} overall; {slicing.tried:,} tried"


def loss_words(report: Diagnosis) -> str:
    return report.cases.outcomes.loss_name.replace("zero_one", "0-1 loss").replace("_", " ")


def support_words(report: Diagnosis, one: Slice) -> str:
    rate = f"label rate {percent(one.label_rate)}" if report.labels else f"mean label {amount(one.label_rate)}"
    return f"{prose.counted(one.rows, 'row')}, {rate}"


def _trait_words(traits: Sequence[Trait]) -> str:
    return "; ".join(trait.words for trait in traits[:SHOWN_TRAITS])


def insignificant(report: Diagnosis, most: int) -> list[Slice]:
    """The slices that look worst and are not significant, so that nobody chases them."""
    worse = (one for one in report.slices if one.gap > 0 and not one.significant)
    return sorted(worse, key=lambda one: -one.gap)[:most]


def shared_words(report: Diagnosis) -> list[str]:
    worst, size = report.worst_rows, len(report.worst)
    lines = [
        f"{shift.words}; that touches {shift.worst} of the {size}, against {percent(shift.others)} of the other rows"
        for shift in worst.shifts
    ]
    if (conflicts := worst.conflicts).rows:
        lines.append(
            f"{conflicts.rows} of the {size} {prose.agreeing(conflicts.rows, 'has', 'have')} a conflicting duplicate "
            f"(the same features, another label), against {percent(conflicts.others)} of the other rows"
        )
    return [*lines, *(trait.words for trait in worst.traits)] or ["they share nothing beyond chance"]


def _first_few(lines: Sequence[str]) -> list[str]:
    return [*lines[:SHOWN], *_and_more(lines)]


def _and_more(items: Sized) -> list[str]:
    return [f"and {len(items) - SHOWN:,} more"] if len(items) > SHOWN else []


def _matrix(report: Diagnosis) -> Iterator[str]:
    """Classes are numbered where their names would not fit above the columns."""
    names = [prose.printable(str(label)) for label in report.labels]
    cells = [[f"{rows:,}" for rows in line] for line in report.matrix]
    corner, heads = "actual \\ predicted", names
    digits = max(len(cell) for line in cells for cell in line)
    if max(map(len, [corner, *names])) + sum(max(len(name), digits) + 1 for name in names) > MATRIX_WIDTH:
        heads = [f"#{number}" for number in range(1, len(names) + 1)]
        cut = (name if len(name) <= LONGEST_CLASS_NAME else f"{name[: LONGEST_CLASS_NAME - 3]}..." for name in names)
        names = [f"{head:3} {name}" for head, name in zip(heads, cut, strict=True)]
    margin = max(map(len, [corner, *names]))
    blocks: list[list[str]] = []
    for column in zip(heads, *cells, strict=True):
        width = max(map(len, column)) + 1
        if not blocks or len(blocks[-1][0]) + width > MATRIX_WIDTH:
            blocks.append([name.ljust(margin) for name in (corner, *names)])
        blocks[-1] = [line + cell.rjust(width) for line, cell in zip(blocks[-1], column, strict=True)]
    return (line for block in blocks for line in block)


def _cohorts(report: Diagnosis) -> Iterator[str]:
    if 0 < len(report.labels) <= MOST_CLASSES_DRAWN:
        yield from _matrix(report)
    yield from _first_few(
        [
            f"{one.words}: {prose.counted(one.rows, 'row')}; {_trait_words(one.traits) or 'nothing sets them apart'}"
            for one in report.cohorts
            if one.is_wrong
        ]
    )


def _slices(report: Diagnosis) -> Iterator[str]:
    significant = report.slicing.significant
    if not significant:
        yield "none is significantly worse" if report.slicing.tried else "no group has enough rows to be scored"

    def line(one: Slice) -> str:
        score = f"{amount(one.score)} ({range_words(one)})"
        return f"{one.group.words}: {score} against {amount(one.expected)}; {support_words(report, one)}"

    for one in significant[:SHOWN]:
        yield line(one)
        if one.traits:
            yield f"  {_trait_words(one.traits)}"
    yield from _and_more(significant)
    for one in insignificant(report, SHOWN_INSIGNIFICANT):
        yield f"not significant: {line(one)}"


def _worst(report: Diagnosis) -> Iterator[str]:
    if not report.worst:
        yield "no prediction is wrong"
        return
    yield from shared_words(report)
    columns = record_columns(report)
    if left := len(columns[SHOWN_CELLS:]):
        yield f"the page, the JSON report and `--export` have {prose.counted(left, 'further column')}"
    for row in report.worst if columns else report.worst[:SHOWN]:
        predicted = "" if row.values is None else f"; predicted {cell_words(row.predicted)}"
        yield f"{row.file}, row {row.row}: loss {amount(row.loss)}{predicted}"
        if row.values is not None:
            yield "  " + ", ".join(f"{name}={cell_words(row.values[name])}" for name in columns[:SHOWN_CELLS])


def record_columns(report: Diagnosis) -> list[str]:
    """Those of the records, if there are any: first what identifies a row, then what the report names."""
    cases, worst = report.cases, report.worst_rows
    names = report.worst[0].values or {}
    first = (
        *(cases.spec.label, *cases.keys, cases.time),
        *(shift.column for shift in worst.shifts),
        *(pattern.column for pattern in report.residuals),
        *(trait.group.column for trait in worst.traits),
        *(one.group.column for one in report.slicing.significant),
    )
    return [name for name in dict.fromkeys([*first, *names]) if name is not None and name in names]
