"""Where a finding or a problem lies, as CI systems want it: by its path from the top of the repository."""

import os
from pathlib import Path

from datalint.findings import Finding, Problem, Report, Span


def repository_root() -> Path:
    """The checkout around the working directory; failing that, the CI job's folder or the working directory."""
    here = Path.cwd()
    jobs = [Path(folder).resolve() for name in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR") if (folder := os.getenv(name))]
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists() or folder in jobs), here)


def in_repository(file: str) -> str:
    """A file outside the repository keeps its whole path."""
    path, root = Path(os.path.realpath(file.replace("\0", ""))), repository_root()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def placed(span: Span) -> Span:
    return span._replace(file=in_repository(span.file))


def top_of(file: str) -> Span:
    return placed(Span(file, 1, 1, 2))


def finding_place(finding: Finding) -> Span:
    """Its first mark. A scan has no spec to mark, so there it is the top of the table."""
    return placed(finding.marks[0].span) if finding.marks else top_of(finding.spec)


def problem_place(problem: Problem, report: Report) -> Span | None:
    """Its own place, or the top of the spec that its message starts with."""
    if problem.span:
        return placed(problem.span)
    specs = (*report.sources, *(checked.spec for checked in report.checked))
    return next((top_of(file) for file in specs if problem.message.startswith(f"{file}: ")), None)
