"""A diagnosis in each form that it is handed over in, including CSV that a spreadsheet opens without running it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from datalint.engine.inputs import Inputs
from datalint.error_analysis import page, summary
from datalint.error_analysis.cases import Cases
from datalint.error_analysis.class_names import class_named
from datalint.error_analysis.diagnosis import Diagnosis, interval
from datalint.files import is_stream, write_whole
from datalint.findings import REPORT_VERSION, CannotCheck
from datalint.io.table import ROW, ROWS_PER_FILE
from datalint.reporters import json_ready

EXPORT_START = '\ufeff"source_file","source_row",'
"""How every export begins. Excel reads UTF-8 only after that mark."""
_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"
"""What spreadsheets take for the start of a formula; some accept the full-width signs too."""


class ErrorReport(Diagnosis):
    """Where one model goes wrong on one set."""

    def rows(self, cohort: tuple[Any, Any] | None = None) -> pl.DataFrame:
        """The rows of the cohort `(actual, predicted)`, or all rows, by falling loss."""
        return cohort_rows(self.cases, cohort)

    def export(self, path: str | os.PathLike[str], cohort: tuple[Any, Any] | None = None) -> None:
        """Write `rows(cohort)` as CSV that is safe to open in a spreadsheet."""
        write_export(Path(path), self.cases, cohort)

    def __repr__(self) -> str:
        return f"<ErrorReport: {summary.baseline_words(self)}>"

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        return page.render_cell(self)

    def to_text(self) -> str:
        return summary.render(self)

    def to_html(self) -> str:
        return page.render(self)

    def to_dict(self) -> dict[str, Any]:
        """The report as `--format json` prints it."""
        cases, slicing, worst = self.cases, self.slicing, self.worst_rows
        found = {
            "version": REPORT_VERSION,
            "setup": {
                "spec": cases.spec.file,
                "set": cases.chosen.name,
                "rows": len(cases),
                "unlabelled": cases.unlabelled,
                "unscored": cases.unscored,
                "predictions": cases.source,
                "columns": [one.to_dict() for one in cases.outcomes.columns_used],
                "threshold": cases.outcomes.threshold,
                "positive": self.positive,
                "loss": cases.outcomes.loss_name,
                "screened": self.ran_heuristics,
                "notes": self.notes,
            },
            "confusion": {"labels": self.labels, "matrix": self.matrix} if self.labels else None,
            "metrics": self.metrics,
            "gain": self.gain.to_dict(),
            "bias": self.bias and interval(self.bias),
            "leaks": [leak.to_dict() for leak in self.leaks],
            "cohorts": [cohort.to_dict() for cohort in self.cohorts],
            "slicing": {"metric": slicing.metric, "overall": slicing.overall, "tried": slicing.tried},
            "slices": [one.to_dict() for one in self.slices],
            "residuals": [pattern._asdict() for pattern in self.residuals],
            "bands": [band.to_dict() for band in self.bands],
            "worst": [row.to_dict() for row in self.worst],
            "worst_share": {
                "traits": [trait.to_dict() for trait in worst.traits],
                "conflicting_duplicates": worst.conflicts._asdict(),
                "shifts": [shift._asdict() for shift in worst.shifts],
            },
            "next": self.next_step,
        }
        return json_ready(found, ".7g")


def cohort_rows(cases: Cases, cohort: Sequence[object] | None) -> pl.DataFrame:
    """The rows of one cell, or all rows, by falling loss. Their cells come along only where values were asked for."""
    outcomes, table = cases.outcomes, cases.data.table
    classes, indices = outcomes.target.classes, np.arange(len(cases))
    if cohort is not None:
        if not classes:
            raise CannotCheck("a numeric label has no cohorts; without one, all rows are exported by falling loss")
        actual, predicted = (class_named(str(name), classes) for name in cohort)
        indices = np.flatnonzero((outcomes.actual == actual) & (outcomes.predicted == predicted))
    indices = indices[np.argsort(-outcomes.loss[indices], kind="stable")]
    rows = cases.rows[ROW].gather(indices)
    columns = {
        "source_file": pl.Series(table.files).gather(rows // ROWS_PER_FILE),
        "source_row": rows % ROWS_PER_FILE + 1,
    }
    if classes:
        columns["actual"] = pl.Series(classes).gather(outcomes.actual[indices])
        columns["predicted"] = pl.Series(classes).gather(outcomes.predicted[indices])
    elif cases.data.show_values:
        columns["predicted"] = pl.Series(outcomes.predicted[indices])
    columns["loss"] = pl.Series(outcomes.loss[indices])
    for name in table.fields if cases.data.show_values else ():
        title = name
        while title in columns:
            title += "_"
        columns[title] = cases.column(name).gather(indices)
    return pl.DataFrame(columns)


def write_export(path: Path, cases: Cases, cohort: Sequence[object] | None) -> None:
    """It may replace an earlier export, but no other table, and nothing that was read."""
    if not is_stream(path):
        Inputs(cases.spec.documents, cases.data.table.files).refuse(path, tables=not is_export(path))
    write_whole(path, as_csv(cohort_rows(cases, cohort)))


def is_export(path: Path) -> bool:
    """Or the empty file that a failed run leaves in its place."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(len(EXPORT_START.encode())) in (EXPORT_START.encode(), b"")
    return False


def as_csv(rows: pl.DataFrame) -> str:
    """Text that would be taken for a formula gets an apostrophe before it, in the header too. Numbers stay numbers."""
    header = _without_formulas(pl.Series(rows.columns)).str.replace_all('"', '""', literal=True)
    cells = pl.DataFrame({str(index): _without_formulas(column.alias("")) for index, column in enumerate(rows)})
    body = cells.write_csv(include_header=False, quote_style="non_numeric")
    return EXPORT_START[0] + ",".join(f'"{name}"' for name in header) + "\n" + body


def _without_formulas(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        column = pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
    return column.str.replace(_FORMULA, "'$1") if column.dtype == pl.String else column
