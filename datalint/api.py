"""datalint from Python."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

from datalint import calls, prose, rulebook
from datalint.credentials import without_credentials
from datalint.engine import linting
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Report
from datalint.reporters.notebook import CheckReport, as_keywords
from datalint.reporters.wording import unmet
from datalint.spec.loading import load, load_mapping
from datalint.spec.options import spec_of
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

if TYPE_CHECKING:
    from datalint.error_analysis.result import ErrorReport
    from datalint.fixing.frames import Fixed
    from datalint.models.splitter import Splitter
    from datalint.probing.analysis import ProbeReport

SpecLike = str | os.PathLike[str] | Mapping[str, Any]


@calls.takes_a_spec
def check(
    spec: SpecLike,
    data: Any = None,
    *,
    cv: Any = None,
    features: Iterable[str] | None = None,
    read_data: bool = True,
    data_root: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    show_values: bool = False,
    engine: str | None = None,
) -> Report:
    """Lint one spec, and return its report. Raises `CannotCheck` for a bad spec or unreadable data.

    Args:
        spec: A path, or a mapping with the keys of a spec.
        data: A frame, or a mapping of set names to frames, in place of the spec's `data`.
        cv: What scikit-learn takes as `cv`, in place of the spec's split. Its groups are the first entity.
        features: The columns that the model really gets, in place of the spec's roles.
        read_data: False lints the declarations alone.
        data_root: What data paths are relative to, in place of the spec's folder.
        select: The only rules to run.
        ignore: Rules to leave out.
        show_values: Whether examples carry cell values.
        engine: `polars` or `spark`; by default the one that `data` belongs to.
    """
    request = _request(data, _cv(cv), features, data_root, select, ignore, show_values, engine)
    return CheckReport.of(_finished_run(spec, request._replace(read_data=read_data)).report())


def scan(
    *sets: Any,
    label: str | None = None,
    time: str | None = None,
    entity: str | Iterable[str | Iterable[str]] = (),
    split_column: str | None = None,
    maturation: str | timedelta | None = None,
    snapshot: Any = (),
    taken_at: str | date | Iterable[str | date] = (),
    served: Any = None,
    key: Iterable[str] = (),
    data_format: str | None = None,
    separator: str | None = None,
    quoting: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    timezone: str | None = None,
    sheet: str | None = None,
    null_value: Iterable[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    require: Iterable[str] = (),
    show_values: bool = False,
    engine: str | None = None,
    **unknown: Any,
) -> Report:
    """Run the data rules on sets that have no spec. The keywords are the options of `datalint scan`.

    Args:
        sets: The training set, then the held-out ones in order. Each is a frame, an array, a path or an `(X, y)` pair.
        label: The label's column. Pairs need none.
        time: The column that holds each row's moment of prediction.
        entity: A key, or a list with one for each kind of entity. A list within it is a composite key.
        split_column: The column that says train, validation or test, in place of further sets.
        maturation: How long labels take to be final, such as "30d".
        snapshot: An earlier export, as a path or a frame; or a list of them, with a `taken_at` for each.
        served: The features as they were logged at prediction time, as a path or a frame.
        require: Rules that raise `CannotCheck` if they are skipped.
    """
    options = dict(locals())
    from datalint.analysis.arrays import one_blas_thread

    calls.refuse_unknown("scan", unknown, [name for name in options if name not in ("sets", "unknown")])
    named = calls.sets_of(sets)
    options, frames = calls.scan_options(named, options)
    data = None if options["data"] else named
    request = _request(data, select=select, ignore=ignore, show_values=show_values, engine=engine)
    request = request._replace(exports=frames, require=rulebook.known(_names(require)))
    title = without_credentials(options["data"] or prose.listed(f"<{name}>" for name in named))
    try:
        with one_blas_thread():
            report = linting.scan(spec_of(options), title, request)
        if problems := list(unmet(report, request.require, "scan")):
            raise CannotCheck(*problems)
    except CannotCheck as error:
        raise CannotCheck(*(as_keywords(str(problem)) for problem in error.problems)) from error.__cause__
    return CheckReport.of(report)


@calls.takes_a_spec
def fix(
    spec: SpecLike,
    data: Any = None,
    *,
    warnings: bool = False,
    features: Iterable[str] | None = None,
    data_root: str | os.PathLike[str] | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> "Fixed":
    """The dataset as it should have been: a frame or pair for each set, as `data` has them. See also `check`.

    The result also has the `changes`, the new `spec` and its `report`. An error that is left draws a Python warning.

    Args:
        warnings: Whether to fix warnings too, and not only errors.
    """
    from datalint.analysis.arrays import one_blas_thread
    from datalint.fixing.frames import fixed_frames

    request = _request(data, features=features, data_root=data_root)
    with one_blas_thread():
        return fixed_frames(_loaded(spec, request), request, warnings=warnings, progress=progress)


@calls.takes_a_spec
def probe(
    spec: SpecLike,
    data: Any = None,
    *,
    estimator: Any = None,
    cv: Any = None,
    features: Iterable[str] | None = None,
    compare: "ProbeReport | str | os.PathLike[str] | None" = None,
    data_root: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    show_values: bool = False,
    engine: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> "ProbeReport":
    """Check one spec, then fit models to measure each leak's score inflation. The other arguments are those of `check`.

    Args:
        estimator: A scikit-learn estimator or pipeline, in place of the default model. It is cloned, never fitted.
        compare: An earlier result, or the path of its JSON. A jump from it is `too-good-to-be-true`.
        progress: Called with a few words at each step.
    """
    from datalint.probing import analysis
    from datalint.probing.result import read_earlier

    earlier = None if compare is None else read_earlier(compare)
    request = _request(data, _cv(cv, estimator), features, data_root, select, ignore, show_values, engine)
    return analysis.probe(_finished_run(spec, request), estimator=estimator, earlier=earlier, progress=progress)


@calls.takes_a_spec
def errors(
    spec: SpecLike,
    data: Any = None,
    *,
    predictions: Iterable[str] = (),
    predictions_file: Any = None,
    key: Iterable[str] = (),
    set: str | None = None,
    threshold: float | None = None,
    positive: object = None,
    estimator: Any = None,
    cv: Any = None,
    features: Iterable[str] | None = None,
    data_root: str | os.PathLike[str] | None = None,
    show_values: bool = False,
    engine: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> "ErrorReport":
    """Show where a model goes wrong on one set. The other arguments are those of `probe`.

    Args:
        predictions: The name of a column, or of one for each class. Without any, the probe's model is fitted.
        predictions_file: A path or a frame that holds those columns, in place of the data.
        key: The columns to join it by; by default the entity keys and the prediction point.
        set: The set to analyse. The default is validation, and never the final test set.
        threshold: The least score that predicts the positive class; 0.5 by default.
        positive: Of two classes, the one that scores, precision and recall speak of.
    """
    from datalint.error_analysis.analysis import analyse
    from datalint.error_analysis.cases import Asked

    if not isinstance(predictions, str | list | tuple) or not all(isinstance(name, str) for name in predictions):
        raise CannotCheck("`predictions` names columns; add the predictions to the data as a column, and pass its name")
    named = None if positive is None else str(positive)
    asked = Asked(_names(predictions), predictions_file, _names(key), set, threshold, named, estimator)
    request = _request(data, _cv(cv, estimator), features, data_root, show_values=show_values, engine=engine)
    return analyse(_loaded(spec, request), request, asked, progress)


@calls.takes_a_spec
def replay(
    spec: SpecLike,
    build: Callable[..., Any],
    sources: Mapping[str, Any] | None = None,
    *,
    builds: int = 24,
    sample: int | None = None,
    frames: Literal["pandas", "polars"] = "pandas",
    features: Iterable[str] | None = None,
    data_root: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    show_values: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Report:
    """Rerun a pipeline with what it may not see removed or replaced, and check its table. See also `check`.

    Args:
        build: Takes a copy of each source by name, and returns the table or a mapping of set names to tables.
        sources: Frames or paths by name, in place of the `data` of the spec's sources.
        builds: The most calls of `build`.
        sample: The number of whole entities to run the experiments on; by default all.
        frames: What `build` gets for a source that is read from files.
    """
    from datalint.analysis.arrays import one_blas_thread
    from datalint.replaying import analysis
    from datalint.replaying.pipelines import Function

    if not isinstance(sources, Mapping | None):
        raise CannotCheck("`sources` must be a mapping of the spec's source names to frames")
    request = _request(None, None, features, data_root, select, ignore, show_values)._replace(sources=sources or {})
    pipeline = Function(build, frames)
    replayed = analysis.replay(
        _loaded(spec, request), request, pipeline, builds=builds, sample=sample, progress=progress
    )
    with one_blas_thread():
        return CheckReport.of(replayed.report())


@calls.takes_a_spec
def splitter(
    spec: SpecLike,
    data: Any = None,
    n_splits: int = 5,
    *,
    features: Iterable[str] | None = None,
    data_root: str | os.PathLike[str] | None = None,
    engine: str | None = None,
) -> "Splitter":
    """A scikit-learn splitter of these rows, in place of the spec's split. The other arguments are those of `check`.

    Folds run in time order with the maturation as their gap, or are purged where the spec's split is. New entities
    and duplicates stay in one set. Raises `CannotCheck` where the rows allow no such folds.
    """
    from datalint.models.splitter import splitter

    request = _request(data, features=features, data_root=data_root, engine=engine)
    return splitter(_loaded(spec, request), request, n_splits)


def _request(
    data: Any,
    cv: Any = None,
    features: Iterable[str] | None = None,
    data_root: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    show_values: bool = False,
    engine: str | None = None,
) -> Request:
    return Request(
        data_root=None if data_root is None else os.fspath(data_root),
        data=data,
        cv=cv,
        features=None if features is None else _names(features),
        engine=engine,
        show_values=show_values,
        select=rulebook.known(_names(select)),
        ignore=rulebook.known(_names(ignore)),
    )


def _cv(cv: Any, estimator: Any = None) -> Any:
    """A number of folds becomes a splitter, as in scikit-learn."""
    if not isinstance(cv, Integral):
        return cv
    from datalint.models.folds import DefaultFolds

    return DefaultFolds(int(cv), estimator)


def _finished_run(spec: SpecLike, request: Request) -> Run:
    loaded = _loaded(spec, request)
    if not request.has_rows(loaded):
        return Run(loaded, request).run()
    from datalint.analysis.arrays import one_blas_thread

    with one_blas_thread():
        return Run(loaded, request).run()


def _loaded(spec: SpecLike, request: Request) -> Spec:
    loaded = load_mapping(spec) if isinstance(spec, Mapping) else load(spec)
    if request.cv is not None and not request.has_rows(loaded):
        raise CannotCheck("`cv` needs rows to split; pass `data`")
    return loaded


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))
