"""JUnit XML: a suite for each spec, and a case for each finding, skip and problem."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from datalint.findings import Checked, Finding, Report
from datalint.prose import printable
from datalint.reporters import wording
from datalint.reporters.escaping import without_log_commands


def render(report: Report) -> str:
    root = Element("testsuites", name="datalint")
    if report.problems or report.passed_over:
        suite = SubElement(root, "testsuite", name="datalint")
        for path, line in wording.passed_over_lines(report).items():
            SubElement(_case(suite, path), "skipped", message=printable(line)).text = printable(line)
        for problem in report.problems:
            case = _case(suite, wording.CANNOT_CHECK)
            error = SubElement(case, "error", type=wording.CANNOT_CHECK, message=printable(problem.message))
            error.text = printable(str(problem))
    root.extend([_suite(checked, report) for checked in report.checked])
    for suite in root:
        _number_repeats(suite)
        suite.attrib |= _counts(suite, tests="testcase", failures="failure", errors="error", skipped="skipped")
    root.attrib |= _counts(root, tests="testcase", failures="failure", errors="error")
    indent(root)
    body = without_log_commands(tostring(root, encoding="us-ascii").decode(), "&#35;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _suite(checked: Checked, report: Report) -> Element:
    suite = Element("testsuite", name=printable(wording.in_repository(checked.spec)))
    # Some systems fail a report that holds no test, which a clean spec would otherwise give.
    SubElement(_case(suite, "checked"), "system-out").text = printable(
        wording.checked_words(checked) + ("" if checked.is_code else f" {checked.trust}.")
    )
    for finding in report.findings:
        if finding.spec == checked.spec:
            _add_finding(suite, finding)
    for skip in report.skipped:
        if skip.spec == checked.spec:
            reason = printable(skip.reason)
            SubElement(_case(suite, wording.title(skip)), "skipped", message=reason).text = reason
    return suite


def _add_finding(suite: Element, finding: Finding) -> None:
    case = _case(suite, wording.title(finding))
    location = wording.finding_location(finding)
    if finding.severity == "info":
        body = SubElement(case, "system-out")
    else:
        body = SubElement(case, "failure", type=finding.severity, message=printable(finding.message))
    lines = [f"{location.file}:{location.line}: {finding.severity}: {finding.message}", *wording.notes(finding)]
    body.text = "\n= ".join(map(printable, lines))


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))


def _number_repeats(suite: Element) -> None:
    """GitLab shows only one of the cases that share a name."""
    seen: Counter[str] = Counter()
    for case in suite:
        seen[name := case.attrib["name"]] += 1
        if seen[name] > 1:
            case.set("name", f"{name} ({seen[name]})")


def _counts(parent: Element, **tags: str) -> dict[str, str]:
    return {attribute: str(len(parent.findall(f".//{tag}"))) for attribute, tag in tags.items()}
