"""`errors`, from a spec to its report."""

from collections.abc import Callable, Iterator, Sequence

from datalint import prose
from datalint.analysis.arrays import one_blas_thread
from datalint.dataset.opening import features_of, read_table
from datalint.engine.run import Run
from datalint.error_analysis.binning import Binning, bin_columns
from datalint.error_analysis.cases import Asked, Cases, choose, refuse_contradictions
from datalint.error_analysis.diagnosis import bias_of, class_metrics, gain_over_constant, number_metrics
from datalint.error_analysis.predictions import columns_named, gather
from datalint.error_analysis.residuals import find_patterns
from datalint.error_analysis.result import ErrorReport
from datalint.error_analysis.slices import find_slices
from datalint.error_analysis.traits import cohorts_of, matrix_of
from datalint.error_analysis.worst import find_worst
from datalint.findings import CannotCheck
from datalint.models.sample import labelled_dataset, leaks_in
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

MOST_CELLS_FOR_HEURISTICS = 3_000_000
"""On a larger table, the heuristics for undeclared leaks would take longer than all the rest."""


def analyse(spec: Spec, request: Request, asked: Asked, progress: Callable[[str], None]) -> ErrorReport:
    """Check the spec for leaks, then see where the predictions for one of its sets go wrong."""
    refuse_contradictions(asked)
    progress(f"reading the data of {spec.file}")
    if asked.predictions and asked.predictions_file is None and request.has_rows(spec):
        request, asked = _with_predictions_set_aside(spec, request, asked)
    run = Run(spec, request)
    data = labelled_dataset(run)
    chosen = choose(spec, data, asked.set)

    progress("checking for leaks")
    heuristics = not asked.has_predictions or data.rows * len(data.table.fields) <= MOST_CELLS_FOR_HEURISTICS
    checked = run.run(heuristics=heuristics).report()
    leaks = leaks_in(checked)
    progress(f"reading {chosen.name}")
    leaky = [name for leak in leaks for name in leak.columns]
    cases = gather(spec, data, chosen, asked, leaky=leaky, given=request.data, progress=progress)
    outcomes = cases.outcomes
    progress("grouping the rows")
    binnings = bin_columns(cases)
    matrix = matrix_of(outcomes) if outcomes.target.classes else None
    cohorts = () if matrix is None else cohorts_of(outcomes, matrix, binnings)
    metrics = number_metrics(outcomes) if matrix is None else class_metrics(outcomes, matrix)
    progress("scoring the slices")
    with one_blas_thread():
        gain, bias = gain_over_constant(cases, metrics), bias_of(cases)
        slices = find_slices(cases, binnings)
        progress("reading the residuals and the worst rows")
        patterns, bands = find_patterns(cases, binnings) if matrix is None else ((), ())
    return ErrorReport(
        cases=cases,
        leaks=tuple(leaks),
        ran_heuristics=heuristics,
        trust=checked.checked[0].trust,
        sources=checked.sources,
        matrix=[] if matrix is None else matrix.tolist(),
        metrics=metrics,
        gain=gain,
        bias=bias,
        cohorts=cohorts,
        slicing=slices,
        residuals=patterns,
        bands=bands,
        worst_rows=find_worst(cases, binnings),
        notes=tuple(_notes(asked, cases, binnings)),
    )


def _with_predictions_set_aside(spec: Spec, request: Request, asked: Asked) -> tuple[Request, Asked]:
    """A column of predictions is no feature. It takes the table's own names to tell, so the request gains the table."""
    table = read_table(spec, request)
    names = columns_named(asked.predictions, table, "the data")
    if spec.label in names:
        raise CannotCheck(f"`{spec.label}` is the label, not a prediction of it")
    kept = [name for name in features_of(spec, table, request.features) if name not in names]
    return request._replace(table=table, features=kept), asked._replace(predictions=names)


def _notes(asked: Asked, cases: Cases, binnings: Sequence[Binning]) -> Iterator[str]:
    chosen = cases.chosen
    for rows, lacking in ((cases.unlabelled, "label"), (cases.unscored, "prediction")):
        if rows:
            yield f"{prose.counted(rows, 'row')} without a {lacking} {prose.agreeing(rows, 'is', 'are')} left out"
    if chosen.closed:
        yield f"there is no validation set, and `{chosen.closed}` stays closed without `--set {chosen.closed}`"
    if chosen.partitions and not chosen.folds and asked.has_predictions:
        yield "these are training rows, so the figures flatter the model unless the predictions are out of fold"
    if asked.threshold is not None and cases.outcomes.threshold is None:
        yield "the predictions are classes already, so the threshold is not used"
    if withheld := dict.fromkeys(binning.column for binning in binnings if binning.is_withheld):
        yield f"values of {prose.named(withheld, 3)} that might identify someone are withheld without `--show-values`"
