"""A report in each output format. A format is a module here with `render(report) -> str`."""

from importlib import import_module

from datalint.findings import Report

FORMATS = ("text", "json")


def render(report: Report, format: str) -> str:
    text: str = import_module(f"datalint.reporters.{format}").render(report)
    return text
