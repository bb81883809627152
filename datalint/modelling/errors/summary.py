"""The errors in a few lines, in the order in which one debugs a model."""

from collections.abc import Iterator, Sequence

from datalint import prose
from datalint.modelling.errors.result import ErrorReport
from datalint.modelling.errors.slices import Slice
from datalint.modelling.errors.spelling import amount, cell_words
from datalint.modelling.errors.traits import Trait
from datalint.modelling.errors.worst import WorstRow
from datalint.modelling.wording import METRIC_WORDS, finding_line, in_sections

SHOWN = 5
SHOWN_NOISE = 2
SHOWN_TRAITS = 2
MOST_CLASSES_DRAWN = 8
METRIC_NAMES = METRIC_WORDS | {
    "accuracy": "accuracy",
    "mae": "mean absolute error",
    "rmse": "root mean square error",
    "mean_residual": "mean residual",
    "precision": "precision",
    "recall": "recall",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
}


def render(report: ErrorReport) -> str:
    leaks = list(map(finding_line, report.leaks))
    patterns = [line for one in report.residuals for line in (one.words, f"  to fix: {one.fix}")]
    sections = {
        "Baselines": [baseline_words(report), ", ".join(f"{name} {value}" for name, value in other_metrics(report))],
        "Leaks": [*_first_few(leaks), *leak_words(report)],
        "Cohorts": list(_cohorts(report)),
        f"Slices ({slicing_words(report)})": list(_slices(report)),
        "Residuals": [] if report.labels else patterns or ["no curve, fan, step or drift"],
        f"Worst rows (by {loss_words(report)})": list(_worst(report)),
    }
    return in_sections(f"Errors of {report.cases.spec.file}. {setup_words(report)}", sections, report.next_step)


def setup_words(report: ErrorReport) -> str:
    cases, threshold = report.cases, report.cases.outcomes.threshold
    words = [f"{prose.counted(len(cases), 'row')} of {cases.chosen.words}, predicted by {cases.source}"]
    if report.positive is not None:
        words.append(f"the positive class is {report.positive}" + f", from {threshold} up" * (threshold is not None))
    return " ".join(f"{prose.capitalised(line)}." for line in (*words, *report.notes))


def baseline_words(report: ErrorReport) -> str:
    metrics = {name: amount(value) for name, value in report.metrics.items()}
    if report.labels:
        return f"accuracy {metrics['accuracy']}, against {metrics['majority_baseline']} for the majority class"
    return f"mean absolute error {metrics['mae']}, against {metrics['constant_baseline']} for a constant"


def other_metrics(report: ErrorReport) -> list[tuple[str, str]]:
    macro = ("precision", "recall") if len(report.labels) > 2 else ()
    return [
        ("macro " * (name in macro) + words, amount(report.metrics[name]))
        for name, words in METRIC_NAMES.items()
        if name in report.metrics and name not in ("accuracy", "mae")
    ]


def leak_words(report: ErrorReport) -> list[str]:
    """What to say beside the leaks, if anything."""
    if report.screened:
        return [] if report.leaks else ["none found"]
    unscreened = "on a table this large, only `datalint check` recomputes windows and looks for undeclared ones"
    return [unscreened if report.leaks else f"none by the declarations; {unscreened}"]


def slicing_words(report: ErrorReport) -> str:
    slicing = report.slicing
    return f"{METRIC_NAMES[slicing.metric]} {amount(slicing.overall)} overall; {slicing.tried:,} tried"


def loss_words(report: ErrorReport) -> str:
    return report.cases.outcomes.loss_name.replace("zero_one", "0-1 loss").replace("_", " ")


def support_words(report: ErrorReport, one: Slice) -> str:
    rate = f"label rate {one.label_rate:.0%}" if report.labels else f"mean label {amount(one.label_rate)}"
    return f"{prose.counted(one.rows, 'row')}, {rate}"


def trait_words(traits: Sequence[Trait], most: int = SHOWN_TRAITS) -> str:
    return "; ".join(trait.words for trait in traits[:most])


def noisy(report: ErrorReport, most: int) -> list[Slice]:
    """The slices that look worst and are not significant, so that nobody chases them."""
    worse = (one for one in report.slices if one.gap > 0 and not one.significant)
    return sorted(worse, key=lambda one: -one.gap)[:most]


def shared_words(report: ErrorReport) -> list[str]:
    worst, size = report.worst_rows, len(report.worst)
    lines = [
        f"{shift.words}; that touches {shift.worst} of the {size}, against {shift.others:.0%} of the other rows"
        for shift in worst.shifts
    ]
    if (conflicts := worst.conflicts).rows:
        lines.append(
            f"{conflicts.rows} of the {size} {prose.agreeing(conflicts.rows, 'has', 'have')} a conflicting duplicate "
            f"(the same features, another label), against {conflicts.others:.0%} of the other rows"
        )
    return [*lines, *(trait.words for trait in worst.traits)] or ["they share nothing beyond chance"]


def _first_few(lines: Sequence[str]) -> list[str]:
    return [*lines[:SHOWN], *([f"and {len(lines) - SHOWN:,} more"] if len(lines) > SHOWN else [])]


def _cohorts(report: ErrorReport) -> Iterator[str]:
    if 0 < len(report.labels) <= MOST_CLASSES_DRAWN:
        names = [prose.printable(str(label))[:10] for label in report.labels]
        width = max(len(f"{len(report.cases):,}"), *map(len, names))
        grid = [["actual \\ predicted", *names]]
        grid += [[name, *(f"{rows:,}" for rows in line)] for name, line in zip(names, report.matrix, strict=True)]
        yield from (f"{name:18} " + " ".join(cell.rjust(width) for cell in cells) for name, *cells in grid)
    yield from _first_few(
        [
            f"{one.words}: {prose.counted(one.rows, 'row')}; {trait_words(one.traits) or 'nothing sets them apart'}"
            for one in report.cohorts
            if one.is_wrong
        ]
    )


def _slices(report: ErrorReport) -> Iterator[str]:
    significant = report.slicing.significant
    if not significant:
        yield "none is worse beyond noise" if report.slicing.tried else "no group has enough rows to be scored"

    def line(one: Slice) -> str:
        score = f"{amount(one.score)} ({amount(one.low)} to {amount(one.high)})"
        return f"{one.group.words}: {score} against {amount(one.expected)}; {support_words(report, one)}"

    for one in significant[:SHOWN]:
        yield line(one)
        if one.traits:
            yield f"  {trait_words(one.traits)}"
    if len(significant) > SHOWN:
        yield f"and {len(significant) - SHOWN:,} more"
    for one in noisy(report, SHOWN_NOISE):
        yield f"noise: {line(one)}"


def _worst(report: ErrorReport) -> Iterator[str]:
    if not report.worst:
        yield "no prediction is wrong"
        return
    yield from shared_words(report)
    for row in report.worst if report.cases.data.show_values else report.worst[:SHOWN]:
        yield f"{row.file}, row {row.row}: loss {amount(row.loss)}{_record(row)}"


def _record(row: WorstRow) -> str:
    if row.values is None:
        return ""
    cells = ", ".join(f"{name}={cell_words(value)}" for name, value in row.values.items())
    return f"; predicted {cell_words(row.predicted)}; {cells}"
