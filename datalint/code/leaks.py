"""Judges the evaluations that the interpreter recorded. Only what reaches both a fit and an evaluation is a leak."""

import ast
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from datalint.code import library, rows
from datalint.code.indexing import UNNAMED
from datalint.code.interpreter import check_time, says_held_out
from datalint.code.library import Run
from datalint.code.rows import Cut, Rows
from datalint.code.sources import Site
from datalint.code.values import AHEAD, OF_ROWS, Data, Evaluation, Fit, Trace

Kind = Literal["preprocessing", "target encoding", "resampling", "overlap", "look-ahead", "shuffled lags", "reuse"]
RULES: dict[Kind, str] = {
    "preprocessing": "preprocessing-before-split",
    "target encoding": "global-target-statistic",
    "resampling": "cross-split-duplicates",
    "overlap": "cross-split-duplicates",
    "look-ahead": "future-window",
    "shuffled lags": "split-not-in-time-order",
    "reuse": "test-set-reused",
}
"""The rule under which each kind is reported."""


class Leak(NamedTuple):
    kind: Kind
    case: str
    """Which of the kind's messages fits."""
    site: Site
    evaluation: Evaluation
    trace: Trace | None = None
    cut: Cut | None = None
    column: str | None = None

    @property
    def rule(self) -> str:
        return RULES[self.kind]


def find(run: Run, deadline: float) -> list[Leak]:
    """One leak for each rule and statement, told by the first evaluation that gives a score."""
    predictions = {trace.evaluation for trace in run.features if trace.kind == "prediction"}
    # A model whose predictions only fill in features is a step of preparation.
    evaluations = [one for one in dict.fromkeys(run.evaluations) if one.scored_at or one not in predictions]
    found: dict[object, Leak] = {}
    told: set[Trace] = set()
    for evaluation in sorted(evaluations, key=lambda one: one.scored_at is None):
        check_time(deadline, evaluation.site.cell.file)
        for leak in sorted(_leaks(evaluation, told), key=lambda leak: (leak.site.span, leak.column or "", leak.case)):
            found.setdefault((leak.rule, leak.site.statement), leak)
            if leak.trace and leak.site is leak.trace.site:
                told.add(leak.trace)
    for leak in _reuse(run, evaluations, deadline):
        found.setdefault((leak.rule, leak.site.statement), leak)
    return sorted(found.values(), key=lambda leak: (leak.site.span.cell or 0, leak.site.span, leak.rule))


def _held(evaluation: Evaluation) -> Rows:
    return rows.held_out(evaluation.features.rows, evaluation.fit.features.rows)


def _in_features(data: Data, fit: Fit) -> Iterator[tuple[Trace, str | None]]:
    label = fit.label.names if fit.label and len(fit.label.names) == 1 else ()
    return (pair for pair in data.traces if pair[1] not in label)


def _leaks(evaluation: Evaluation, told: set[Trace]) -> Iterator[Leak]:
    fit, held = evaluation.fit, _held(evaluation)
    trained = fit.features.rows
    if not held:
        if leak := _overlap(evaluation):
            yield leak
        return
    cut, kinds = rows.boundary(held, trained), library.table()["kinds"]
    in_training = {trace for trace, _ in fit.features.traces}
    in_held_out = {trace for trace, _ in evaluation.features.traces}
    for trace, column in {*_in_features(fit.features, fit), *_in_features(evaluation.features, fit)}:
        if trace in told:
            continue
        name = None if column is None or column.startswith(UNNAMED) else column
        leak_of = partial(
            Leak, case=trace.kind, site=trace.site, evaluation=evaluation, trace=trace, cut=cut, column=name
        )
        if trace.kind in AHEAD:
            if trace in in_training and not _is_only_the_label(trace, column, fit):
                yield leak_of("look-ahead")
        elif trace.kind not in (*kinds, "lag") or not rows.sees(trace.rows, held, cut):
            continue
        elif trace.kind == "lag":
            if cut and cut.site and cut.is_shuffled and trace in in_training:
                yield leak_of("shuffled lags", site=cut.site)
        elif trace.kind in OF_ROWS:
            if trace in in_training and trace in in_held_out and cut and (cut.is_split or cut.is_shuffled):
                yield leak_of("resampling")
        else:
            kind: Kind = "target encoding" if _is_of_label(trace, fit) else "preprocessing"
            case = _case(trace, trained, cut)
            if case in kinds[trace.kind].get("only", [case]) and (case != "own" or trace in in_held_out):
                yield leak_of(kind, case=case)


def _case(trace: Trace, trained: Rows, cut: Cut | None) -> str:
    """Whether a step learned from held-out rows alone, from separate tables joined, or before a split."""
    if rows.held_out(trace.rows, trained) == trace.rows:
        return "own"
    is_stacked = len({part.table for part in trace.rows}) > 1
    return "joined" if cut is None or (is_stacked and not cut.is_split) else "early"


def _is_of_label(trace: Trace, fit: Fit) -> bool:
    if trace.kind != "statistic" or not fit.label:
        return trace.kind == "target_encoding"
    # A label that is a column's next value shares that column's name, but not its statistics.
    return bool(trace.names & fit.label.names) and (trace.is_grouped or not fit.label.of_kind("lead"))


def _is_only_the_label(trace: Trace, column: str | None, fit: Fit) -> bool:
    """Where it is not known which columns were taken, a later value that the label holds is taken to be the label."""
    is_uncertain = fit.features.is_vague or (column is not None and column.startswith(UNNAMED))
    if not is_uncertain or (column is None and trace.kind != "lead"):
        return False
    return fit.label is None or any(one is trace for one, _ in fit.label.traces)


def _overlap(evaluation: Evaluation) -> Leak | None:
    """A score on rows that the model was fitted on, where a split or the code's own words call them held out."""
    fit, scored_at, scored = evaluation.fit, evaluation.scored_at, evaluation.features.rows
    if not (scored_at and fit.label and rows.covers(fit.features.rows, scored)):
        return None
    cuts = [cut for part in scored for cut in part.cuts if cut.is_split and cut.partition]
    is_named = says_held_out(evaluation.text)
    if rows.covers(scored, fit.features.rows):
        is_labelled = evaluation.given is fit.given and says_held_out(f"{evaluation.text} {_caption(scored_at)}")
        if not ((cuts and is_named) or is_labelled):
            return None
    elif not (is_named and (cuts or rows.boundary(scored, fit.features.rows) or len(fit.features.rows) > 1)):
        shared = frozenset.intersection(*(part.cuts for part in fit.features.rows))
        if all(cut in shared for cut in cuts) or "train" in _caption(scored_at).lower():
            return None
    cut = min(cuts, key=lambda cut: cut.site.span if cut.site else (), default=None)
    return Leak("overlap", "", fit.site, evaluation, cut=cut)


def _caption(site: Site) -> str:
    """The name that a score is given, and the strings beside it."""
    if not isinstance(statement := site.statement, ast.Assign | ast.Expr):
        return ""
    names = map(site.cell.text_of, getattr(statement, "targets", ()))
    texts = (one.value for one in ast.walk(statement.value) if isinstance(one, ast.Constant))
    return " ".join([*names, *(text for text in texts if isinstance(text, str))])


def _reuse(run: Run, evaluations: list[Evaluation], deadline: float) -> Iterator[Leak]:
    """Rows that made a choice are a validation set if other rows are held out after it, or also score the same fit."""
    held = [(one, parts) for one in evaluations if (parts := _held(one))]
    order = {one: index for index, (one, _) in enumerate(held)}
    uses = [(choice, one) for one, _ in held if one.scored_at for choice in one.choices]
    uses += [(one, one.evaluation) for one in run.choices if one.evaluation in order and one.evaluation]
    for choice, evaluation in uses:
        check_time(deadline, choice.site.cell.file)
        parts, trained = held[order[evaluation]][1], evaluation.fit.features.rows
        if not rows.covers(choice.rows, parts):
            continue
        later = (others for one, others in held[order[evaluation] + 1 :] if not one.is_internal)
        beside = (others for one, others in held if one.scored_at and one.fit is evaluation.fit)
        if any(rows.held_out(others, parts) for others in later) or any(
            rows.held_out(others, choice.rows) for others in beside
        ):
            continue
        cut = rows.boundary(parts, trained)
        if cut and cut.how == "fold" and choice.evaluation:  # choosing by cross-validation is what it is for
            continue
        yield Leak("reuse", "", choice.site, evaluation, choice, cut)
