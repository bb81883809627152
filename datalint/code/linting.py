"""From paths to a report, in which a file that cannot be read does not hide the others."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from datalint.code import leaks, library, messages, sources, waivers
from datalint.code.interpreter import MOST_CALL_DEPTH, MOST_STEPS, Interpreter, check_time, deadline_from_now
from datalint.code.waivers import Waiver
from datalint.engine.registry import UNUSED_WAIVER, rules_with
from datalint.files import CODE_ENDINGS, walk
from datalint.findings import Checked, Finding, Problem, Report, Skip, fingerprinted, problems_of
from datalint.reporters.wording import in_repository


def lint(paths: Sequence[Path], left_out: frozenset[str], progress: Callable[[str], None]) -> Report:
    """Check the named files, and the scripts and notebooks in the named folders."""
    problems: list[Problem] = []
    files: dict[str, Path] = {}
    for path in paths:
        found = list(_search(path, problems)) if os.path.isdir(path) else [path]  # noqa: PTH112 (a name may be too long)
        if not found:
            problems.append(Problem(f"no Python file or notebook under {path.as_posix()}"))
        for file in found:
            files.setdefault(os.path.abspath(file), file)  # noqa: PTH100
    reports = [Report(problems=tuple(problems))]
    for file in files.values():
        progress(file.as_posix())
        try:
            reports.append(_lint(file, left_out))
        except RecursionError:
            reports.append(Report(problems=(Problem(f"{file.as_posix()}: {sources.TOO_DEEP}"),)))
        except Exception as error:
            named = (
                one if one.span or file.as_posix() in one.message else Problem(f"{file.as_posix()}: {one.message}")
                for one in problems_of(error)
            )
            reports.append(Report(problems=tuple(named)))
    return Report.joined(reports)


def _search(folder: Path, problems: list[Problem]) -> Iterator[Path]:
    """Hidden folders, which hold Jupyter's checkpoints, and installed packages are left out."""

    def unreadable(error: OSError) -> None:
        problems.append(Problem(f"cannot read {error.filename}: {error.strerror}"))

    for parent, _, files, is_environment in walk(folder, unreadable, hidden=False):
        if not is_environment:
            yield from (parent / name for name in files if name.lower().endswith(CODE_ENDINGS) and name[0] != ".")


def _lint(path: Path, left_out: frozenset[str]) -> Report:
    file, source = path.as_posix(), sources.read(path)
    found, unread, deadline = [], source.unread[:], deadline_from_now()
    if any(library.fitting_words().search(cell.text) for cell in source.cells):
        interpreter = Interpreter(deadline)
        found = [one for one in leaks.find(interpreter.interpret(source.cells), deadline) if one.rule not in left_out]
        if interpreter.is_partial:
            unread.append(f"calls past {MOST_CALL_DEPTH} levels or {MOST_STEPS:,} steps were not followed")
        interpreter.close()
    comments = [one for cell in source.cells for one in waivers.read(cell)]
    given = [one for one in comments if isinstance(one, Waiver)]
    findings: list[Finding] = []
    waived: list[Finding] = []
    used: set[Waiver] = set()
    for leak in found:
        check_time(deadline, file)
        covering = {waiver for waiver in given if waiver.covers(leak.rule, leak.site)}
        (waived if covering else findings).append(messages.finding(leak))
        used |= covering
    if UNUSED_WAIVER.rule not in left_out and not unread:
        findings += [waivers.unused(one) for one in given if one not in used and one.rule not in left_out]
    problems = tuple(one for one in comments if isinstance(one, Problem))
    return Report(
        findings=tuple(fingerprinted(findings, in_repository(file))) if findings else (),
        waived=tuple(waived),
        skipped=tuple(
            Skip(rule, file, reason)
            for reason in unread
            for rule in rules_with("code")
            if rule not in (*left_out, UNUSED_WAIVER.rule)
        ),
        problems=problems,
        checked=(Checked(file, "", None, ()),),
        sources=source.texts if findings or problems else {},
    )
