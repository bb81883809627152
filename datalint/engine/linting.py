"""From what a command names to its report: many specs, where a broken one hides no other, or a table with none."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from datalint import prose
from datalint.engine import discovery
from datalint.engine.registry import ABOUT_SPEC
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Problem, Report, problems_of
from datalint.spec.loading import BadSpec, load, load_options
from datalint.spec.options import option_for
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

Progress = Callable[[str], None]
PassedOver = dict[Path, str]


def lint(paths: Sequence[Path], request: Request, progress: Progress) -> tuple[Report, PassedOver]:
    """Check the named specs, and those found in the named folders."""
    found: dict[Path, Path] = {}
    problems, left_out = [], PassedOver()
    for path in paths:
        specs, passed_over = discovery.search(path) if path.is_dir() else ([path], {})
        left_out |= passed_over
        if not specs:
            problems.append(Problem(f"no spec under {path.as_posix()}; a spec is named {discovery.SPEC_NAMES}"))
        for spec in specs:
            found.setdefault(spec.absolute(), spec)
    report = _joined([Report(problems=tuple(problems)), *_reports(found.values(), request, progress, None)])
    read = {Path(name).absolute() for name in map(str, (*paths, *found, *report.sources))}
    return report, {path: reason for path, reason in left_out.items() if path.absolute() not in read}


def lint_affected(change: discovery.Change, request: Request, progress: Progress) -> tuple[Report, PassedOver]:
    """Check the specs under the current folder that are, include or read one of the changed files."""
    specs, passed_over = change.search()
    report = _joined(_reports(specs, request, progress, change))
    return report, {path: reason for path, reason in passed_over.items() if path.as_posix() not in report.sources}


def scan(options: dict[str, Any], name: str, request: Request) -> Report:
    """The rules on a table that options describe. `name` stands where a report names the spec."""
    if asked := sorted(ABOUT_SPEC & (request.select | request.require)):
        raise CannotCheck(
            f"{prose.listed(asked)} {prose.agreeing(asked, 'needs', 'need')} a spec; use `datalint check`"
        )
    examination = Run(load_options(options, name), request)
    assert examination.dataset
    table = examination.dataset.table
    refuse_absent(examination.spec, table.fields, prose.listed(table.files, most=3))
    return examination.run().report()


def refuse_absent(spec: Spec, columns: Collection[str], where: str) -> None:
    """Stop unless the label, time, keys and split are among `columns`."""
    problems = [
        (f"{option_for(key[:1])}: " if spec.from_options else "")
        + f"there is no column `{name}` in {where}"
        + (prose.suggestion(name, columns) or f"; the columns are {prose.named(columns, most=12)}")
        for name, key in spec.structural.items()
        if name not in columns
    ]
    if problems:
        raise CannotCheck(*sorted(problems))


def _reports(
    paths: Iterable[Path], request: Request, progress: Progress, change: discovery.Change | None
) -> Iterator[Report]:
    for path in paths:
        progress(path.as_posix())
        try:
            spec = load(path)
        except BadSpec as error:
            if change is None or change.touches(error.paths):
                yield Report(problems=error.problems, sources=error.sources)
            continue
        try:
            if change is None or change.affects(spec, request):
                yield _without_data(Run(spec, request).run().report())
        except Exception as error:
            problems = problems_of(error)
            yield Report(
                problems=tuple(p if p.span else Problem(f"{spec.file}: {p.message}") for p in problems),
                sources=spec.texts,
            )


def _without_data(report: Report) -> Report:
    """A finding that can list its rows may hold the table, and many specs' tables would fill the memory."""
    findings, waived = (tuple(replace(one, counted=None) for one in some) for some in (report.findings, report.waived))
    return replace(report, findings=findings, waived=waived)


def _joined(reports: Iterable[Report]) -> Report:
    """Outside a repository, specs of the same name may share fingerprints, which CI systems would merge."""
    report = Report.joined(reports)
    seen: dict[str, int] = {}
    findings = []
    for finding in report.findings:
        seen[finding.fingerprint] = times = seen.get(finding.fingerprint, 0) + 1
        findings.append(finding if times == 1 else replace(finding, fingerprint=f"{finding.fingerprint}-{times}"))
    return replace(report, findings=tuple(findings))
