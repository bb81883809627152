"""What `probe` and `errors` take over from a check. Nothing here imports scikit-learn or SciPy."""

from datalint import rulebook
from datalint.dataset.row_ids import row_ids
from datalint.dataset.rows import Dataset
from datalint.findings import Finding, Report


def leaks_in(report: Report) -> list[Finding]:
    """The errors and warnings that raise a score. Others are about the spec's upkeep, and waived ones are accepted."""
    return [found for found in report.findings if found.severity != "info" and rulebook.rules()[found.rule].blames]


def compared_for_copies(data: Dataset) -> list[str]:
    """The features in which duplicates are equal."""
    absent = frozenset().union(*data.table.absent)
    features = [name for name in data.features if name not in absent and name != data.label]
    ids = row_ids(data, features)
    return [name for name in features if name not in ids]
