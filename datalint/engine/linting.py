"""Many specs in one run, where one that is broken does not hide the others."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from datalint.engine import discovery
from datalint.engine.examination import Examination
from datalint.findings import CannotCheck, Problem, Report
from datalint.spec.loading import BadSpec, load
from datalint.spec.request import Request

Progress = Callable[[str], None]


def lint(paths: Sequence[Path], request: Request, progress: Progress) -> Report:
    """Check the named specs, and those found in the named folders."""
    found: dict[Path, Path] = {}
    problems = []
    for path in paths:
        specs = list(discovery.specs_in(path)) if path.is_dir() else [path]
        if not specs:
            problems.append(Problem(f"no spec under {path.as_posix()}; a spec is named {discovery.SPEC_NAMES}"))
        for spec in specs:
            found.setdefault(spec.absolute(), spec)
    return _joined([Report(problems=tuple(problems)), *_reports(found.values(), request, progress, None)])


def lint_affected(changed: Sequence[Path], request: Request, progress: Progress) -> Report:
    """Check the specs under the current folder that are, include or read one of the changed files."""
    return _joined(_reports(discovery.specs_in(Path()), request, progress, changed))


def _reports(
    paths: Iterable[Path], request: Request, progress: Progress, changed: Sequence[Path] | None
) -> Iterator[Report]:
    for path in paths:
        progress(path.as_posix())
        try:
            spec = load(path)
        except BadSpec as error:
            if changed is None or discovery.any_changed(error.paths, changed):
                yield Report(problems=error.problems, sources=error.sources)
            continue
        try:
            if changed is None or discovery.is_affected(spec, request, changed):
                yield Examination(spec, request).run().report()
        except Exception as error:
            problems = problems_of(error)
            yield Report(
                problems=tuple(p if p.span else Problem(f"{spec.file}: {p.message}") for p in problems),
                sources=spec.texts,
            )


def problems_of(error: Exception) -> tuple[Problem, ...]:
    """What to tell the user in place of a traceback. A library's own message may quote cells, so it is left out."""
    if isinstance(error, CannotCheck):
        return error.problems
    if os.environ.get("DATALINT_DEBUG"):
        raise error
    if isinstance(error, MemoryError):
        return (Problem("ran out of memory"),)
    return (Problem(f"internal error ({type(error).__name__}); set DATALINT_DEBUG=1 for a traceback to report"),)


def _joined(reports: Iterable[Report]) -> Report:
    """Outside a repository, specs of the same name may share fingerprints, which CI systems would merge."""
    report = Report.joined(reports)
    seen: dict[str, int] = {}
    findings = []
    for finding in report.findings:
        seen[finding.fingerprint] = times = seen.get(finding.fingerprint, 0) + 1
        findings.append(finding if times == 1 else replace(finding, fingerprint=f"{finding.fingerprint}-{times}"))
    return replace(report, findings=tuple(findings))
