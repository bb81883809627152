"""Pictures along time: each column's availability against the prediction, and the sets of each fold with their gaps."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from datalint import prose
from datalint.reporters.html import Content, Html, charts, drawing, sentence, tag
from datalint.reporters.html.parts import badge, note
from datalint.review.meeting.questions import (
    STATUSES,
    Question,
    Status,
    deciding_cause,
    in_brief,
    length_words,
    period_words,
)
from datalint.review.meeting.verdict import TONES
from datalint.spec.availability import Cause, Timeline
from datalint.spec.durations import SECOND, ZERO, Duration
from datalint.spec.meanings import signed
from datalint.spec.resolved import Spec
from datalint.spec.splits import Split, set_title
from datalint.spec.values import Moment, moment_words

if TYPE_CHECKING:
    from datalint.dataset.rows import Dataset

LINE = 52
"""Where the prediction stands, in percent of the width."""
MARGIN = 8
"""Kept at each end for "the beginning" and "some time after"."""
MOST_LABELS_EACH_WAY = 3
"""More would overlap on a phone."""
MOST_SEPARATE_LANES = 16
"""Beyond this, columns with the same timing share a lane."""
FEWEST_STEPS = 1.5
"""A lone offset then stands two thirds of the way out, where it cannot be taken for an open end."""
THINNEST_BOX, ARROW_LENGTH = 0.4, 1.5
"""In percent of the width: both still show on a phone."""
HOW_TO_READ = "Each set spans its predictions. The outline after it runs until its last label is final."


class _Axis:
    """Offsets in order and evenly spaced, since two hours and a year must both be seen."""

    def __init__(self, offsets: Iterable[Duration | None]) -> None:
        lengths = {offset.longest: offset for offset in offsets if offset is not None}
        self.positions: dict[int, float] = {0: LINE}
        self.labels: list[tuple[float, str]] = []
        for sign, width in ((-1, LINE - MARGIN), (1, 100 - MARGIN - LINE)):
            ordered = sorted((length for length in lengths if length * sign > 0), key=abs)
            every = -(-len(ordered) // MOST_LABELS_EACH_WAY)
            for step, length in enumerate(ordered, 1):
                self.positions[length] = LINE + sign * width * step / max(len(ordered), FEWEST_STEPS)
                if (len(ordered) - step) % every == 0:
                    self.labels.append((self.positions[length], signed(lengths[length])))

    def __call__(self, offset: Duration | None, unstated: float = 100) -> float:
        return unstated if offset is None else self.positions[offset.longest]

    def track(self, *shapes: Content) -> Html:
        zones = drawing.box(0, LINE, "zone good", 0, 100), drawing.box(LINE, 100, "zone bad", 0, 100)
        grid = (drawing.upright(position, "grid") for position, _ in self.labels)
        return drawing.canvas(zones, grid, drawing.upright(LINE, "now"), shapes)


def timeline_picture(timeline: Timeline, questions: Sequence[Question]) -> Html:
    label = timeline.spec.model.label
    start, end = timeline.spec.label_period
    lanes: dict[object, tuple[Cause, Status, list[Question]]] = {}
    decided = [(question, deciding_cause(timeline, question.columns[0])) for question in questions]
    for question, cause in sorted(decided, key=_most_pressing_then_latest):
        alike = cause._replace(origin="", delay=None), question.status
        key = alike if len(questions) > MOST_SEPARATE_LANES else question.columns
        lanes.setdefault(key, (cause, question.status, []))[2].append(question)
    causes = [cause for cause, _, _ in lanes.values()]
    windows = [cause.window for cause in causes if cause.window and cause.anchor is None]
    axis = _Axis([start, end, label.takes, *(c.at for c in causes), *(at for w in windows for at in (w.start, w.to))])
    heads = (
        drawing.text(LINE, "prediction", "now"),
        drawing.text(0, "known", anchor="start"),
        drawing.text(100, "too late", anchor="end"),
    )
    period = (
        drawing.box(axis(start), axis(end), "muted"),
        None if label.takes is None else drawing.dot(axis(label.takes), "muted"),
    )
    final = "no maturation is declared" if label.takes is None else f"final {label.takes.relative_to('the prediction')}"
    return drawing.lanes(
        drawing.lane(None, drawing.canvas(heads)),
        drawing.lane((tag("code", label.column), " (label)"), axis.track(period), final),
        (
            drawing.lane(
                _names(sharing),
                axis.track(_shapes(axis, cause, status)),
                (badge(TONES[status], status), " ", sentence(_remark(cause, status))),
            )
            for cause, status, sharing in lanes.values()
        ),
        drawing.lane(None, drawing.axis([(LINE, "0"), *axis.labels])),
    )


def _most_pressing_then_latest(pair: tuple[Question, Cause]) -> tuple[int, float]:
    question, cause = pair
    return STATUSES.index(question.status), -inf if cause.at is None else -cause.at.longest


def _names(questions: Sequence[Question]) -> Content:
    others = sum(len(question.columns) for question in questions[1:])
    own = len(questions[0].columns)
    return (
        tag("code", questions[0].title),
        f" ({own:,} columns)" * (own > 1),
        f" and {prose.counted(others, 'other')}" * bool(others),
    )


def _remark(cause: Cause, status: Status) -> str:
    if status == "late" and not cause.is_late:
        return "on some rows" if cause.timestamp else "by the rows, not the spec"
    return in_brief(cause)


def _shapes(axis: _Axis, cause: Cause, status: Status) -> Iterator[Html]:
    tone, ready = TONES[status], axis(cause.at)
    if status == "late" and not cause.is_late:
        yield drawing.line(LINE, 50, 100 - MARGIN, 50, "unsure bad")
    if cause.kind == "unknown":
        yield drawing.line(MARGIN, 50, 100 - MARGIN, 50, f"unsure {tone}")
        return
    if cause.timestamp or (cause.anchor is not None and not cause.is_late):
        yield drawing.line(MARGIN, 50, LINE, 50, f"unsure {tone}")
        return
    since: float = LINE
    if cause.window or cause.kind == "whole source":
        begins, ends = (axis(cause.window.start, 0), axis(cause.window.to)) if cause.window else (0, 100)
        yield drawing.box(begins, ends, tone)
        since = ends
    if cause.is_late or cause.window:
        yield drawing.line(since, 50, ready, 50, f"reach {tone}")
    if cause.at is not None:
        yield drawing.dot(ready, tone)
    else:
        yield from (drawing.line(100 - ARROW_LENGTH, y, 100, 50, f"reach {tone}") for y in (28, 72))


class Period(NamedTuple):
    """One set. Times are in microseconds, and None is an open end."""

    title: str
    first: float | None
    last: float | None
    labels_final: float | None
    remark: str


def split_picture(spec: Spec, data: "Dataset | None") -> Content:
    split, takes = spec.model.split, spec.model.label.takes
    if split and split.is_purged:
        return _purged(split, data)
    if data and data.folds:
        if all(partition.first is not None for fold in data.folds for partition in fold):
            return _drawn(list(_measured(data)), takes)
        return note("The sets cannot be placed in time without a prediction point on their rows."), _sizes(data)
    if split is None:
        return note("No split is declared, so nothing that compares training with held-out rows was checked.")
    declared = [one for fold in split.declared_sets() for one in fold]
    if declared and all(one.selection.is_period for one in declared):
        return _drawn(list(_declared(spec, split)), takes)
    if split.is_made:
        return note("The rows of each set are marked in the data, which was not read.")
    if split.strategy == "temporal":
        return _drawn([_planned(split.gap or ZERO, takes)], takes)
    by = f", keeping each {prose.named(split.by)} together" if split.by else ""
    return note(sentence(f"The split is planned at random{by}, so the sets will overlap in time."))


def _purged(split: Split, data: "Dataset | None") -> Content:
    """Training rows lie before and after the held-out ones, so there is no one gap to draw."""
    embargo = f", or begin within {split.embargo.words()} after it" if split.embargo else ""
    promise = note(
        "The split is purged: training rows may follow held-out ones, "
        f"but no training label's period may overlap a held-out label's{embargo}."
    )
    return promise, _sizes(data) if data and data.folds else None


def _sizes(data: "Dataset") -> Html:
    sets = [one for fold in data.folds for one in fold]
    return charts.bars([charts.Bar(one.title, one.rows, prose.counted(one.rows, "row")) for one in sets])


def _measured(data: "Dataset") -> Iterator[list[Period]]:
    for fold in data.folds:
        yield [
            Period(
                partition.title,
                partition.first,
                partition.last,
                partition.last_label_known,
                f"{prose.counted(partition.rows, 'row')}, "
                f"{period_words(data, partition.first or 0, partition.last or 0)}",
            )
            for partition in fold
        ]


def _declared(spec: Spec, split: Split) -> Iterator[list[Period]]:
    point, takes = spec.model.prediction_point, spec.model.label.takes

    def instant(moment: Moment | None, later: Duration | None = ZERO) -> float | None:
        if moment is None or later is None:
            return None
        if isinstance(moment, datetime):
            return later.after_all_before(moment.replace(tzinfo=moment.tzinfo or UTC)).timestamp() * SECOND
        assert point and point.unit
        return moment * point.unit.on_even_calendar + later.on_even_calendar

    for fold in split.declared_sets():
        periods = []
        for name, chosen, _, number in fold:
            bounds = {"from": chosen.start, "until": chosen.until}
            words = " ".join(f"{key} {moment_words(bound)}" for key, bound in bounds.items() if bound is not None)
            ends = instant(chosen.start), instant(chosen.until), instant(chosen.until, takes)
            periods.append(Period(set_title(name, number), *ends, words))
        yield periods


def _planned(gap: Duration, takes: Duration | None) -> list[Period]:
    """Months get the lengths that are worst for the gap, as they do when it is checked."""
    final = None if takes is None else gap.on_even_calendar + takes.minus(gap).longest
    return [Period("train", None, 0, final, "planned"), Period("test", gap.on_even_calendar, None, None, "planned")]


def _drawn(folds: Sequence[Sequence[Period]], takes: Duration | None) -> Content:
    ends = [end for fold in folds for one in fold for end in one[1:3]]
    finals = [one.labels_final for fold in folds for one in fold[:-1]]
    known = [end for end in (*ends, *finals) if isinstance(end, int | float)]
    scale = drawing.Scale.around(known, margin=1 if None in ends else 0.01)
    return note(HOW_TO_READ), drawing.lanes(_lanes(fold, scale, takes) for fold in folds)


def _lanes(fold: Sequence[Period], scale: drawing.Scale, takes: Duration | None) -> Iterator[Html]:
    for index, one in enumerate(fold):
        left, right = 0 if one.first is None else scale(one.first), 100 if one.last is None else scale(one.last)
        following = fold[index + 1] if index + 1 < len(fold) else None
        shapes = [drawing.box(left, max(right, left + THINNEST_BOX), "held-out plain" if index else "plain")]
        if following and one.labels_final is not None:
            shapes.append(drawing.box(right, scale(one.labels_final), "maturing doubt"))
        if following and following.first is not None:
            shapes.append(drawing.upright(scale(following.first), "reference"))
        yield drawing.lane(tag("b", one.title), drawing.canvas(shapes), one.remark)
        if following:
            yield _gap(one, following, scale, takes)


def _gap(earlier: Period, later: Period, scale: drawing.Scale, takes: Duration | None) -> Html:
    if earlier.last is None or later.first is None or later.first < earlier.last:
        return drawing.lane("gap", drawing.canvas(), (badge("bad", "none"), " the sets overlap in time"))
    words = length_words(round(later.first - earlier.last))
    left, right = scale(earlier.last), scale(later.first)
    track = drawing.canvas(drawing.line(left, 50, right, 50, "whisker"), drawing.upright(right, "reference"))
    if earlier.labels_final is None:
        return drawing.lane("gap", track, f"{words}; no maturation is declared")
    judged = badge("good", "enough") if earlier.labels_final <= later.first else badge("bad", "too short")
    return drawing.lane("gap", track, (judged, f" {words}", f"; labels take {takes.words()}" if takes else None))
