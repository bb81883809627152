"""The report for programs. `schemas/report.schema.json` describes it."""

import json

from datalint.findings import Report


def render(report: Report) -> str:
    return json.dumps(report.to_dict(), indent=2) + "\n"
