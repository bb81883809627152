"""The report for programs. `schemas/report.schema.json` describes it."""

from datalint.findings import Report
from datalint.reporters.escaping import json_text


def render(report: Report) -> str:
    return json_text(report.to_dict())
