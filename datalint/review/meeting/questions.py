"""What to ask owners, in their words and with a dated example. The columns under one pattern make one question."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from datalint import prose, rulebook
from datalint.findings import Finding, Level, Report
from datalint.review.answers.file import Declared
from datalint.spec.availability import Cause, Timeline
from datalint.spec.columns import Entry, is_pattern
from datalint.spec.durations import DAY, ZERO, Duration
from datalint.spec.meanings import UNKNOWN, Meaning, meaning_of
from datalint.spec.resolved import Spec

if TYPE_CHECKING:
    from datalint.dataset.rows import Dataset

Status = Literal["late", "leaks", "availability unknown", "in doubt", "not checked", "accepted", "in time"]
STATUSES: tuple[Status, ...] = get_args(Status)
"""The most pressing first."""
_CLOSED = ("not checked", "accepted", "in time")
EXAMPLE = datetime(2026, 3, 3, 9)
"""The prediction in every example. It is fixed, so that a page shows nothing of the rows."""
ALWAYS_ASKED = "Is this value ever changed afterwards, and is the old one kept?"
_FITTED = {
    "all": "is learned from all rows, the held-out ones too",
    "train": "is learned from the training rows only",
    "out_of_fold": "is learned from other folds of the training rows",
}


class Question(NamedTuple):
    """Columns with one owner, meaning and set of findings. `entry` is their pattern, or the column's own entry."""

    columns: tuple[str, ...]
    entry: Entry | None
    owner: str | None
    meaning: Meaning
    status: Status
    findings: tuple[Finding, ...]
    stands_in: bool
    """No data was read, so the one "column" is a pattern that stands for all that it will match."""
    level: Level | None
    """How far the columns are verified; None where they are no features."""

    @property
    def title(self) -> str:
        return self.entry.name if self.entry and len(self.columns) > 1 else self.columns[0]

    @property
    def is_open(self) -> bool:
        return self.status not in _CLOSED

    @property
    def evidence(self) -> list[Finding]:
        """The findings that say more than "availability unknown" does."""
        said = rulebook.objecting_to("unknown").name if self.status == "availability unknown" else None
        return [finding for finding in self.findings if finding.rule != said]


def questions_about(timeline: Timeline, features: Sequence[str], report: Report) -> list[Question]:
    """One for every feature and every column that a feature is made from; the most pressing first."""
    spec = timeline.spec
    reported = _by_column(finding for finding in report.findings if finding.severity != "info")
    waived = _by_column(report.waived)
    unchecked = {name for skip in report.skipped if rulebook.rules()[skip.rule].finds_lateness for name in skip.columns}
    cleared = {name for one in report.findings if one.clears and one.severity == "info" for name in one.columns}
    groups: dict[object, list[Question]] = {}
    for name in _columns_to_ask_about(timeline, features):
        entry, meaning, findings = _shared_entry(spec, name), meaning_of(timeline, name), reported.get(name, [])
        status = _status(meaning, findings, waived=name in waived, unchecked=name in unchecked, cleared=name in cleared)
        stands_in = report.checked[0].rows is None and is_pattern(name)
        shared = entry.name if entry else name, stands_in, Declared.of(spec, name)
        level = report.checked[0].verification.get(name)
        key = *shared, status, level, *meaning.facts.items(), *map(id, findings)
        alone = Question((name,), entry, spec.owner(name), meaning, status, tuple(findings), stands_in, level)
        groups.setdefault(key, []).append(alone)
    questions = (alike[0]._replace(columns=tuple(one.columns[0] for one in alike)) for alike in groups.values())
    return sorted(questions, key=lambda question: STATUSES.index(question.status))


def _columns_to_ask_about(timeline: Timeline, features: Sequence[str]) -> Iterable[str]:
    spec = timeline.spec
    given = {spec.label, *spec.structural, *spec.timestamp_columns, *spec.anchors}
    origins = (cause.origin for name in features for cause in timeline.causes(name))
    inputs = (source for source in (*spec.lineage(*features), *origins) if source not in given)
    return dict.fromkeys((*features, *inputs))


def _shared_entry(spec: Spec, name: str) -> Entry | None:
    """The most specific pattern, unless the column's own entry dates it."""
    entries = spec.declaration(name).entries
    return next((e for e in entries if is_pattern(e.name) or _dates_columns(e)), entries[0] if entries else None)


def _dates_columns(entry: Entry) -> bool:
    return entry.column.available_at is not None or entry.column.says_how_made


def _by_column(findings: Iterable[Finding]) -> Mapping[str, list[Finding]]:
    by_column: dict[str, list[Finding]] = {}
    for finding in findings:
        for name in finding.columns:
            by_column.setdefault(name, []).append(finding)
    return by_column


def _status(meaning: Meaning, findings: Sequence[Finding], *, waived: bool, unchecked: bool, cleared: bool) -> Status:
    faults = {f.rule for f in findings if f.severity == "error" and rulebook.rules()[f.rule].blames}
    if waived and not findings:
        return "accepted"
    if (meaning.is_late and not cleared) or any(rulebook.rules()[rule].finds_lateness for rule in faults):
        return "late"
    if faults:
        return "leaks"
    if UNKNOWN in meaning.doubts:
        return "availability unknown"
    if findings:
        return "in doubt"
    return "not checked" if unchecked or meaning.doubts else "in time"


def timing_words(timeline: Timeline, question: Question) -> str:
    """Such as: For a prediction on 3 March, `refund_issued` is written on 7 March."""
    name = question.columns[0]
    several = len(question.columns) > 1 or question.stands_in
    subject = f"each column matching `{question.title}`" if several else f"`{name}`"
    if question.title == "*":
        subject = "each remaining column" if question.stands_in else "each of these columns"
    cause = deciding_cause(timeline, name)
    if cause.origin == name:
        return _dated(cause, subject)
    inputs = prose.named(dict.fromkeys(timeline.spec.inputs(name) or [cause.origin]))
    if formula := timeline.spec.declaration(name).column.expr:
        inputs += f", as {formula}"
    return f"{prose.capitalised(subject)} is made from {inputs}. {_dated(cause, f'`{cause.origin}`')}"


def deciding_cause(timeline: Timeline, name: str) -> Cause:
    """The latest cause; but where that is in time, the column's own window or statistic says more."""
    latest = timeline.latest(name)
    if latest.is_late or latest.kind in ("unknown", "timestamp"):
        return latest
    return next((c for c in timeline.causes(name) if c.origin == name and c.kind in ("window", "fitted")), latest)


def _dated(cause: Cause, subject: str) -> str:
    window = cause.window
    by_the_hour = any(at and at.micros for at in (cause.at, *((window.start, window.to) if window else ())))

    def moment(offset: Duration) -> str:
        at = offset.after(EXAMPLE)
        clock = f" at {at:%H:%M}" + f":{at:%S}" * bool(at.second)
        return f"{at.day} {at:%B}" + f" {at.year}" * (at.year != EXAMPLE.year) + clock * by_the_hour

    opening = f"For a prediction on {moment(ZERO)}, {subject}"
    if cause.kind == "unknown":
        return f"Nobody has said when {subject} is written. For a prediction on {moment(ZERO)}, is it there already?"
    if cause.timestamp:
        when = cause.timestamp.offset.relative_to(f"the time in `{cause.timestamp.column}`")
        return f"{opening} is written {when}, which must not be later than the prediction."
    if cause.kind == "label":
        return f"{opening} is not known until the outcome is, since it comes from the label."
    if cause.kind == "whole source":
        return f"{opening} takes in every event up to the export, later ones too."
    if cause.fitted_on:
        return f"{prose.capitalised(subject)} {_FITTED[cause.fitted_on]}."
    ready = "at some later time" if cause.at is None else f"on {moment(cause.at)}"
    if window is None:
        return f"{opening} is {'already written' if cause.at == ZERO else f'written {ready}'}."
    start = "the beginning" if window.start is None else moment(window.start)
    events = "events" if window.rows is None else f"the latest {prose.counted(window.rows, 'event')}"
    if window.anchor is not None:
        start = "the beginning" if window.start is None else window.start.relative_to("it")
        kept = "as far as they had arrived" if cause.on_trust else "which must all have arrived"
        return (
            f"{prose.capitalised(subject)} counts from the time in `{window.anchor}`. It covers {events} from {start} "
            f"to {window.to.relative_to('it')}, {kept} by the prediction."
        )
    covers = f"{opening} covers {events} from {start} to {moment(window.to)}"
    if cause.delay and cause.delay.length != ZERO:
        return f"{covers}. It is complete {ready}, since {cause.delay.words}."
    return covers + (", as far as they had arrived by the prediction." if cause.on_trust else ".")


def in_brief(cause: Cause) -> str:
    """A few words to set beside a picture."""
    if cause.timestamp:
        return f"per row, by `{cause.timestamp.column}`"
    if cause.fitted_on:
        return f"fitted on {cause.fitted_on.replace('_', ' ')}".replace("on out", "out")
    if cause.kind in ("unknown", "label", "whole source"):
        return {"unknown": "nobody has said", "label": "with the outcome", "whole source": "no window"}[cause.kind]
    if cause.at is None:
        return "some time after"
    if cause.anchor is not None:
        return f"per row, by `{cause.anchor}`"
    if not cause.at.longest:
        return "by the prediction"
    return f"{cause.at.words()} {'after' if cause.is_late else 'before'}"


def period_words(data: "Dataset", first: int, last: int) -> str:
    """To the day, unless the period is shorter than one."""
    if last - first >= DAY:
        first, last = (data.clock.rounded(instant, up=False) for instant in (first, last))
    return f"{data.clock.words(first)} to {data.clock.words(last)}"


def length_words(micros: int) -> str:
    """In whole days, unless it is shorter than one."""
    return Duration.elapsed(micros if micros < DAY else micros // DAY * DAY).words()
