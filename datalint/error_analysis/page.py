"""The errors as a page with plots."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from datalint import prose
from datalint.error_analysis import summary
from datalint.error_analysis.diagnosis import Diagnosis
from datalint.error_analysis.residuals import Band, axis_words
from datalint.error_analysis.slices import Slice
from datalint.error_analysis.traits import Trait
from datalint.error_analysis.worst import WorstRow
from datalint.prose import amount, cell_words
from datalint.reporters import notebook
from datalint.reporters.html import Content, Html, charts, parts, sentence, tag
from datalint.reporters.html.charts import BandPoint, Bar
from datalint.spec.durations import DAY

SHOWN_SLICES = 12
SHOWN_INSIGNIFICANT = 4
SHOWN_COHORTS = 12
SHOWN_BANDS = 9
SHOWN_TRAITS = 3
OPEN_ROWS = 10
"""Each of these keeps a section to about one screen. The JSON report has the rest."""
MOST_CLASSES_BESIDE = 3
"""A larger matrix leaves no room for its cohorts beside it."""
SHOWN_DIFFERENCE = 0.01
"""Of the overall score. A slice's expected score that is nearer would only repeat the dashed line."""
DAYS_WITH_HOURS = 4
"""An axis has four ticks, so on a shorter one some fall within a day."""
FIRST_DAY, LAST_DAY = -719_000, 2_932_000
"""From 1970, just within the years 1 to 9999 that `datetime` holds."""
STYLE = """
.entries { margin-bottom: 0; padding-left: 1.1rem; }
.entries li + li { margin-top: .25rem; }
.lanes small { display: block; color: var(--soft); }
#cohorts .finding { padding-bottom: .7rem; }
#slices .lanes > div { padding: .3rem 0; }
.record { display: grid; grid-template-columns: repeat(auto-fill, minmax(8.5rem, 1fr)); gap: .3rem .8rem; }
.record dt { color: var(--soft); font-size: .8rem; }
#worst .finding { margin-top: .7rem; }
summary { color: var(--accent); cursor: pointer; }
"""


def render(report: Diagnosis) -> str:
    return parts.page(
        report.cases.spec.file,
        _verdict(report, report.next_step),
        _baselines(report),
        parts.section("Leaks", map(parts.finding, report.leaks), id="leaks") if report.leaks else None,
        _cohorts(report) if report.labels else _residuals(report),
        _slices(report),
        _worst(report) if report.worst else None,
        kind="Errors",
        lead=sentence(summary.setup_words(report)),
        style=STYLE,
    )


def render_cell(report: Diagnosis) -> str:
    """For a notebook."""
    labels, slicing = list(map(str, report.labels)), report.slicing
    counts: Iterable[Sequence[Content]] = (
        [tag("b", label), *(f"{rows:,}" for rows in line)] for label, line in zip(labels, report.matrix, strict=True)
    )
    matrix = parts.table(["actual ↓, predicted →", *labels], counts, numeric=range(1, len(labels) + 1))
    slices = [
        (sentence(one.group.words), amount(one.score), amount(one.expected), summary.support_words(report, one))
        for one in slicing.significant[: summary.SHOWN]
    ]
    headers = ["Weak slice", prose.capitalised(summary.METRIC_NAMES[slicing.metric]), "Expected", "Support"]
    return notebook.cell(
        _verdict(report, report.next_step.replace("`--export`", "`report.rows(cohort)`")),
        tag("p", sentence(f"{summary.setup_words(report)} {prose.capitalised(summary.baseline_words(report))}.")),
        matrix if 0 < len(labels) <= summary.MOST_CLASSES_DRAWN else None,
        parts.table(headers, slices, numeric=(1, 2)) if slices else None,
        [tag("p", sentence(f"{prose.capitalised(one.words)}.")) for one in report.residuals],
        notebook.folded_findings(report.leaks, "leak"),
        notebook.in_full(summary.render(report)),
    )


def _verdict(report: Diagnosis, next_step: str) -> Html:
    worst = report.worst_rows
    counts = {
        "leak": len(report.leaks),
        "broken feature": sum(shift.shared for shift in worst.shifts),
        "bias": int(report.bias is not None),
        "residual pattern": len(report.residuals),
        "weak slice": len(report.slicing.significant),
        "conflicting duplicate": worst.conflicts.rows * worst.conflicts.shared,
    }
    found = prose.listed(prose.counted(number, noun) for noun, number in counts.items() if number)
    tone: parts.Tone = "bad" if report.leaks else "doubt" if found or not report.gain.is_clear else "good"
    headline = found or "No weak slice stands out"
    if not report.gain.is_clear:
        headline = "Not clearly better than a constant" + f"; {found}" * bool(found)
    return parts.verdict(tone, headline, parts.next_step(next_step))


def _baselines(report: Diagnosis) -> Html:
    metrics = report.metrics
    own, baseline, words = (
        ("accuracy", "majority_baseline", "majority class")
        if report.labels
        else ("mae", "constant_baseline", "constant")
    )
    name = summary.METRIC_NAMES[own]
    rows = [
        Bar(words, metrics[baseline], f"{name} {amount(metrics[baseline])}", "muted"),
        Bar(tag("b", "model"), metrics[own], f"{name} {amount(metrics[own])}"),
    ]
    judgements = (tag("p", f"{prose.capitalised(line)}.") for line in summary.judgements(report))
    tiles = parts.figures((name, value, None) for name, value in summary.other_metrics(report))
    leaks = (parts.note(sentence(f"Leaks: {line}.")) for line in summary.leak_words(report))
    return parts.section("Baselines", charts.bars(rows), judgements, tiles, leaks, id="baselines")


def _traits(traits: Sequence[Trait]) -> Content:
    return [tag("div", sentence(trait.words)) for trait in traits[:SHOWN_TRAITS]]


def _cohorts(report: Diagnosis) -> Html:
    drawn = len(report.labels) <= summary.MOST_CLASSES_DRAWN
    wrong = [one for one in report.cohorts if one.is_wrong]
    entries = [
        parts.entry(
            tag("p", tag("b", prose.counted(one.rows, "row")), f": {one.words}"),
            tag("div", _traits(one.traits) or "Nothing sets them apart.", class_="note"),
        )
        for one in wrong[:SHOWN_COHORTS]
    ]
    matrix = charts.matrix([str(label) for label in report.labels], report.matrix) if drawn else None
    return parts.section(
        "Cohorts",
        parts.side_by_side(matrix, tag("div", entries))
        if len(report.labels) <= MOST_CLASSES_BESIDE
        else (matrix, entries),
        parts.left_off(len(wrong) - len(entries), "smaller cohort"),
        lead=sentence("Each wrong cell is set against the other rows of its actual class. `--export` writes its rows."),
        id="cohorts",
    )


def _slices(report: Diagnosis) -> Html:
    slicing = report.slicing

    def bar(one: Slice) -> Bar:
        name = sentence(one.group.words), tag("small", summary.support_words(report, one))
        badge = parts.badge("bad", "worse") if one.significant else parts.badge("muted", "not significant")
        apart = abs(one.expected - slicing.overall) > SHOWN_DIFFERENCE * slicing.overall
        due = tag("div", f"{amount(one.expected)} is expected within this column") if apart else None
        interval = summary.range_words(one)
        remark = badge, " ", tag("b", amount(one.score)), tag("small", interval, due, _traits(one.traits))
        return Bar(name, one.score, remark, "bad" if one.significant else "muted", one.low, one.high)

    rows = [
        bar(one) for one in (*slicing.significant[:SHOWN_SLICES], *summary.insignificant(report, SHOWN_INSIGNIFICANT))
    ]
    return parts.section(
        "Slices",
        charts.bars(rows, start=None, reference=slicing.overall) if rows else tag("p", "No slice scores worse."),
        parts.left_off(len(report.slices) - len(rows), "further slice"),
        lead=(
            f"The dashed line is the overall {summary.METRIC_NAMES[slicing.metric]}, {amount(slicing.overall)}. "
            f"Intervals cover 95%. A slice counts as worse after allowing for the {slicing.tried:,} that were tried."
        ),
        id="slices",
    )


def _residuals(report: Diagnosis) -> Html:
    patterns = [
        parts.entry(
            tag(
                "p", parts.badge("doubt", one.pattern), " ", sentence(f"Along {axis_words(one.column)}, {one.detail}.")
            ),
            parts.note(parts.to_fix(one.fix)),
        )
        for one in report.residuals
    ]
    return parts.section(
        "Residuals",
        patterns or tag("p", "No curve, fan, step or drift."),
        parts.side_by_side(_band(report, band) for band in report.bands[:SHOWN_BANDS]),
        parts.left_off(len(report.bands) - SHOWN_BANDS, "further feature"),
        lead="Actual less predicted. The line is each bucket's median, and the band holds 80% of its rows.",
        id="residuals",
    )


def _band(report: Diagnosis, band: Band) -> Html:
    names = prose.listed(one.pattern for one in report.residuals if one.column == band.column)
    title = ("fitted value" if band.column is None else band.column) + f": {names}" * bool(names)
    points = [BandPoint(*bucket) for bucket in band.buckets]
    if not band.is_time:
        return charts.band(title, points)
    # In days, round ticks fall at midnight.
    days = [point._replace(x=point.x / DAY) for point in points]
    spelling = "%Y-%m-%d" if days[-1].x - days[0].x > DAYS_WITH_HOURS else "%m-%d %H:%M"

    def date_words(x: float) -> str:
        return (datetime(1970, 1, 1) + timedelta(min(max(x, FIRST_DAY), LAST_DAY))).strftime(spelling)

    return charts.band(title, days, x_words=date_words)


def _worst(report: Diagnosis) -> Html:
    columns = summary.record_columns(report)

    def listed(rows: Sequence[WorstRow]) -> Content:
        if columns:
            return [_record(row, columns) for row in rows]
        cells = ((row.file, str(row.row), amount(row.loss), sentence("; ".join(_notes(row)))) for row in rows)
        return parts.table(["File", "Row", "Loss", "Notes"], cells, numeric=(1, 2))

    rest = report.worst[OPEN_ROWS:]
    return parts.section(
        f"The worst {prose.counted(len(report.worst), 'row')}",
        tag("ul", (tag("li", sentence(line)) for line in summary.shared_words(report)), class_="entries"),
        listed(report.worst[:OPEN_ROWS]),
        parts.folded(f"The other {len(rest)} rows", listed(rest)) if rest else None,
        lead=sentence(f"By {summary.loss_words(report)}." + " `--show-values` adds their cells." * (not columns)),
        id="worst",
    )


def _notes(row: WorstRow) -> list[str]:
    duplicate = row.conflicts_with
    notes = [f"null in {prose.named(row.nulls, 3)}"] * bool(row.nulls)
    return [*notes, f"conflicts with {duplicate.file}, row {duplicate.row}"] if duplicate else notes


def _record(row: WorstRow, columns: Sequence[str]) -> Html:
    """Cells wrap under their names, since a table of many columns fits neither a screen nor paper."""
    values = row.values or {}

    def cells(names: Sequence[str]) -> Html:
        pairs = (tag("div", tag("dt", name), tag("dd", cell_words(values[name]))) for name in names)
        return tag("dl", pairs, class_="record")

    facts = "; ".join([f"loss {amount(row.loss)}", f"predicted {cell_words(row.predicted)}", *_notes(row)])
    rest = columns[summary.SHOWN_CELLS :]
    return parts.entry(
        tag("p", tag("b", f"{row.file}, row {row.row}"), ": ", sentence(facts)),
        cells(columns[: summary.SHOWN_CELLS]),
        parts.folded(prose.counted(len(rest), "further column"), cells(rest)) if rest else None,
    )
