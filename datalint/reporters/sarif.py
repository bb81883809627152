"""SARIF 2.1.0, with all that GitHub code scanning asks for."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from datalint import __version__, rulebook
from datalint.findings import Finding, Report, Span
from datalint.reporters import wording
from datalint.reporters.escaping import inert, json_text
from datalint.reporters.markdown import rule_page
from datalint.rulebook import Rule

Json = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_LONGEST_DESCRIPTION = 1_024
"""GitHub's limit."""


def render(report: Report) -> str:
    rules = rulebook.rules()
    run: Json = {
        "tool": {"driver": {"name": "datalint", "version": __version__, "rules": list(map(_rule, rules.values()))}},
        "invocations": [
            {"executionSuccessful": not report.problems, "toolExecutionNotifications": list(_notifications(report))}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, list(rules).index(finding.rule)) for finding in report.findings],
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    meaning = " ".join(rule.meaning.partition("\n\n")[0].split())
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": meaning if len(meaning) <= _LONGEST_DESCRIPTION else rule.summary},
        "help": {"text": f"{rule.why.strip()}\n\n{rule.fix.strip()}", "markdown": rule_page(rule)},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": ["data-leakage"]},
    }


def _result(finding: Finding, rule_index: int) -> Json:
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(finding.message, *wording.notes(finding)),
        "locations": [_location(wording.finding_location(finding))],
        "relatedLocations": [
            {"id": number, **_location(wording.from_root(span)), **({"message": _message(note)} if note else {})}
            for number, (span, note) in enumerate(finding.marks[1:], 1)
        ],
        # Code scanning reads only the second key. The hash that its uploader would put there is of the text from the
        # line on, so it changes with the lines below, and is the same for all findings on one line.
        "partialFingerprints": dict.fromkeys(("datalint/v1", "primaryLocationLineHash"), finding.fingerprint),
        "properties": {key: finding.to_dict()[key] for key in ("spec", "evidence", "columns", "owner", "rows")},
    }


def _notifications(report: Report) -> Iterator[Json]:
    for problem in report.problems:
        location = wording.problem_location(problem, report)
        yield {
            "level": "error",
            "message": _message(problem.message),
            "locations": [_location(location)] if location else [],
        }
    for line in wording.passed_over_lines(report).values():
        yield {"level": "note", "message": _message(line)}
    for skip in report.skipped:
        yield {
            "level": "note",
            "message": _message(f"skipped {wording.title(skip)}: {skip.reason}"),
            "associatedRule": {"id": skip.rule},
            "locations": [_location(wording.top_of(skip.spec))],
        }


def _message(*lines: str) -> Json:
    """In SARIF `[text](target)` is a link even in plain text, and braces are doubled unless they hold a placeholder."""
    text = "\n".join(map(inert, lines))
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(span: Span) -> Json:
    path = Path(span.file)
    uri = path.as_uri() if path.is_absolute() else quote(span.file, errors="surrogateescape")
    region = {"startLine": span.line, "startColumn": span.column, "endLine": span.line, "endColumn": span.end}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
