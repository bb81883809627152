"""One replay, from the first unchanged build to the last."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from datalint import prose, rulebook
from datalint.dataset.opening import open_dataset
from datalint.engine.registry import rules_with
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding, Report, Skip
from datalint.replaying.baseline import Baseline
from datalint.replaying.builds import Builder, Built
from datalint.replaying.code_lines import Code
from datalint.replaying.experiments import Experiment
from datalint.replaying.findings import RULES, Writer
from datalint.replaying.inputs import Input
from datalint.replaying.outcomes import SELECTION, Comparer
from datalint.replaying.pipelines import Pipeline
from datalint.replaying.runner import Kind, Omission, Runner
from datalint.replaying.sources import Source, read_sources
from datalint.replaying.study import Study
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

BUILDS = 24
"""The default: each kind of experiment a few times over, in under half an hour if a build takes a minute."""
LEAST_BUILDS = 3
"""The unchanged sources first and last, and one experiment."""
_ABOUT_LABELS = (Kind.LATE_LABEL, Kind.SELECTION)
"""The other kinds are about features."""
_UNREPEATABLE = "two builds of the same sources differ, so it is not repeatable; seed the pipeline, and sort its ties"


class Replayed(NamedTuple):
    """`run` holds replay's findings, and has yet to run the other rules."""

    run: Run
    code: Code

    def report(self) -> Report:
        report = self.run.run().report()
        return replace(report, sources={**self.code.texts, **report.sources})


def replay(
    spec: Spec,
    request: Request,
    pipeline: Pipeline,
    *,
    builds: int = BUILDS,
    sample: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Replayed:
    least = LEAST_BUILDS + (sample is not None)
    if not isinstance(builds, Integral) or builds < least:
        raise CannotCheck(f"replay needs at least {least} builds: the unchanged ones, and one experiment")
    if sample is not None and (not isinstance(sample, Integral) or sample < 1):
        raise CannotCheck("the sample must be a number of entities, at least 1")
    sources = [source._replace(frame=pipeline.load(source)) for source in read_sources(spec, request)]
    builder = Builder(spec, request, pipeline, int(builds), progress)
    # The experiments meet a requirement for these rules, which `check` runs only on earlier exports.
    required = request.require - {RULES[kind] for kind in _ABOUT_LABELS}
    run = Run(spec, request._replace(data=builder.unchanged(sources), require=required))
    assert run.dataset
    whole = Baseline.of(spec, run.dataset)
    try:
        base, inputs = _sampled(builder, whole, sources, sample)
        runner = Runner(builder, base, inputs)
        study = Study(runner, run.timeline)
        study.run()
    except Exception:
        if builder.calls > 1 and not builder.has_written:
            builder.unchanged(sources)
        raise
    unstable = _unstable(runner, whole, builder.read(builder.unchanged(sources, "the real input, the second time")))
    _require_response(runner, unstable)

    for name in (*runner.comparer.features, spec.label, SELECTION):
        if name in unstable:
            runner.cannot_judge(name, _UNREPEATABLE)
    omissions = [*runner.omissions, *_not_given(pipeline, sources), *_not_judged(study)]
    if base is not whole:
        some = f"{len(base.entities[0]):,} of {prose.counted(len(whole.entities[0]), 'entity', 'entities')}"
        run.resolver.skipped.append(
            Skip(RULES[Kind.FUTURE], spec.file, f"replay ran its experiments on a sample of {some}")
        )
    doubted = {name for one in omissions if one.kind not in _ABOUT_LABELS for name in one.columns or run.features}
    run.replayed |= study.verified - doubted
    at, code = base.matched(whole.built), Code(pipeline.files)
    leaks = [
        study.leaks[name] for name in (*run.features, spec.label, SELECTION) if name in study.leaks.keys() - unstable
    ]
    found = Writer(run, runner, code, np.where(at >= 0, whole.row_ids[at], -1)).findings(leaks)
    _deliver(run, list(found), omissions)
    return Replayed(run, code)


def _sampled(
    builder: Builder, whole: Baseline, sources: Sequence[Source], size: int | None
) -> tuple[Baseline, list[Input]]:
    """The sources of `size` whole entities, and the table that they give. A source about no entity stays whole."""
    inputs = [Input.of(source, whole) for source in sources]
    if size is None:
        return whole, inputs
    if not (whole.key and any(one.entity is not None for one in inputs)):
        raise CannotCheck("a sample takes whole entities, so it needs `entities` whose keys a source has, and a `key`")
    count = len(whole.entities[0])
    if size >= count:
        return whole, inputs
    is_chosen = np.r_[np.random.default_rng(0).permutation(count) < size, False]
    few = [
        one.source if one.entity is None else one.source.only(np.flatnonzero(is_chosen[one.entity])) for one in inputs
    ]
    if empty := [source.name for source in few if not source.height]:
        raise CannotCheck(f"the sample has no rows of {prose.named(empty)}; take a larger one")
    table: Any = builder.unchanged(few, "the sample")
    base = Baseline.of(whole.spec, open_dataset(whole.spec, builder.request._replace(data=table)))
    return base, [Input.of(source, base) for source in few]


def _unstable(runner: Runner, whole: Baseline, again: Built) -> set[str]:
    """What differs between the first build and the last."""
    comparer = runner.comparer if whole is runner.base else Comparer(whole, runner.design.replacers)
    outcome = comparer.outcome(Experiment("", "replace", {}, whole.all_rows()), again)
    if outcome is None:
        why = f"have no {prose.named(whole.key)} in common" if whole.key else "have other rows, or another order"
        raise CannotCheck(f"two builds of the same sources {why}; seed the pipeline, or set `key` to what names a row")
    return outcome.changed.keys() | outcome.absent | (outcome.moved & {SELECTION, whole.spec.label})


def _require_response(runner: Runner, unstable: set[str]) -> None:
    if not runner.succeeded:
        raise CannotCheck("replay could run no experiment", *dict.fromkeys(one.reason for one in runner.omissions))
    if not runner.responsive - unstable:
        raise CannotCheck(
            "the pipeline ignores the inputs that it is given: no change to them changed its table. "
            "It may read the real files itself, or return a cached table"
        )


def _not_given(pipeline: Pipeline, sources: Sequence[Source]) -> list[Omission]:
    names = [f"{{{source.name}}}" for source in sources if not pipeline.takes(source.name)]
    why = f"replay could not change {prose.listed(names)}, which the command does not take"
    return [Omission(Kind.FUTURE, why)] if names else []


def _not_judged(study: Study) -> list[Omission]:
    why = study.why_timeless
    if not why and study.base.label_known is None:
        why = study.base.spec.undeclared("maturation")
    elif not (why or (study.time and study.time.has_met_mature_rows)):
        why = "no build with later events removed had a mature row"
    return [Omission(kind, why) for kind in _ABOUT_LABELS] if why else []


def _deliver(run: Run, findings: Sequence[Finding], omissions: Sequence[Omission]) -> None:
    merged: dict[tuple[str, str], dict[str, None]] = {}
    for one in omissions:
        merged.setdefault((RULES[one.kind], one.reason), {}).update(dict.fromkeys(one.columns))
    for name in rules_with("replay"):
        rule = rulebook.rules()[name]
        skips = [Skip(name, run.spec.file, why, tuple(columns)) for (of, why), columns in merged.items() if of == name]
        if reason := run.resolver.why_off(rule):
            skips = [Skip(name, run.spec.file, reason)]
        run.resolver.add(rule, [*(one for one in findings if one.rule == name), *skips])
