"""What `probe` and `errors` take over from a check. Nothing here imports scikit-learn or SciPy."""

from datalint import rulebook
from datalint.checks.twins import comparable_features
from datalint.dataset.row_ids import row_ids
from datalint.dataset.rows import Dataset
from datalint.findings import Finding, Report


def leaks_in(report: Report) -> list[Finding]:
    """The errors and warnings that raise a score. Others are about the spec's upkeep, and waived ones are accepted."""
    return [found for found in report.findings if found.severity != "info" and rulebook.rules()[found.rule].blames]


def compared_for_copies(data: Dataset) -> list[str]:
    """The features in which duplicates are equal."""
    features = comparable_features(data)
    ids = row_ids(data, features)
    return [name for name in features if name not in ids]
