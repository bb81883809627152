"""How the summaries of `probe` and `errors` read. Nothing here imports scikit-learn."""

from collections.abc import Mapping, Sequence
from textwrap import fill

from datalint.findings import Finding
from datalint.reporters.escaping import inert

METRIC_WORDS = {"roc_auc": "ROC AUC", "r2": "R²"}
WIDTH = 110


def figure(score: float) -> str:
    return f"{round(score, 3) + 0:.3f}"


def finding_line(finding: Finding) -> str:
    return f"{finding.severity}[{finding.rule}]: {finding.message}"


def in_sections(opening: str, sections: Mapping[str, Sequence[str]], next_step: str) -> str:
    """A summary for a terminal. A section without lines is left out."""
    blocks = [
        "\n".join([title, *(_wrapped(line, "  ") for line in lines)]) for title, lines in sections.items() if lines
    ]
    return "\n\n".join([_wrapped(opening, ""), *blocks, _wrapped(f"Next: {next_step}.", "")]) + "\n"


def _wrapped(line: str, indent: str) -> str:
    hanging = indent * 3
    return fill(inert(line), WIDTH, initial_indent=indent, subsequent_indent=hanging, break_on_hyphens=False)
