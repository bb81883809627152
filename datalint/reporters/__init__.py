"""A report in each output format. A format is a module here with `render(report) -> str`."""

from importlib import import_module

from datalint.findings import Report

FORMATS = ("text", "json", "sarif", "github", "gitlab", "junit")


def render(report: Report, format: str, colour: bool = False) -> str:
    module = import_module(f"datalint.reporters.{format}")
    text: str = module.render(report, colour=colour) if format == "text" else module.render(report)
    return text
