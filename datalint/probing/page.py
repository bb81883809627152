"""The probe as a page with plots."""

from collections.abc import Iterator

from datalint import rulebook
from datalint.analysis.scores import Difference
from datalint.models.target import CHANCE, METRIC_WORDS
from datalint.probing import summary
from datalint.probing.result import Inflation, Probed, interval
from datalint.prose import figure
from datalint.reporters import notebook
from datalint.reporters.html import Content, Html, parts, sentence, tag
from datalint.reporters.html.charts import Bar, bars, grouped_bars

SHOWN_FEATURES = 15
"""About one screen. The JSON report has the rest."""


def render(report: Probed) -> str:
    findings = [parts.finding(found) for found in report.findings]
    skips = [parts.note(sentence(f"Not checked: {line}.")) for line in summary.unchecked(report)]
    return parts.page(
        report.checked[0].spec,
        parts.stopped(report.problems),
        _verdict(report),
        _scores(report),
        inflation_section(report),
        _importance(report),
        parts.section("Findings", findings or tag("p", "None."), skips),
        kind="Probe",
        lead=sentence(summary.setup_words(report)),
    )


def render_cell(report: Probed) -> str:
    """For a notebook."""
    scores = [(sentence(words), figure(score), "") for words, score in summary.baselines(report)]
    scores += [
        (tag("b", summary.SCORE_WORDS[name]), figure(one.value), interval(one))
        for name, one in report.estimates.items()
    ]
    leaks = [(sentence(summary.inflation_title(leak)), sentence(leak.words())) for leak in report.prices]
    return notebook.cell(
        _verdict(report),
        parts.table(["Model", METRIC_WORDS[report.metric], "95% interval"], scores, numeric=[1]),
        parts.table(["Leak", "Score inflation"], leaks) if leaks else None,
        notebook.folded_findings(report.findings, "finding"),
        notebook.in_full(summary.render(report)),
    )


def headline(report: Probed) -> str:
    words = f"{METRIC_WORDS[report.metric]} {figure(report.as_given)} as given"
    if report.uncovered or any(leak.cost for leak in report.prices):
        return f"{words}, {figure(report.honest)} with the findings fixed{summary.unfixed(report)}"
    return words if report.prices else f"{words}, and no leak was found"


def _verdict(report: Probed) -> Html:
    return parts.verdict(
        notebook.tone_of(report),
        headline(report),
        (tag("p", sentence(f"{summary.trust_words(report)}.")), parts.next_step(summary.next_step(report))),
    )


def _scores(report: Probed) -> Html:
    rows = [Bar(sentence(words), score, figure(score), "muted") for words, score in summary.baselines(report)]
    inflated = any(leak.size for leak in report.prices)
    for name, one in report.estimates.items():
        tone: parts.Tone = "bad" if inflated and name == "as_given" else "plain"
        remark = f"{figure(one.value)} ({interval(one)}){', with leaks' * (tone == 'bad')}"
        rows.append(Bar(tag("b", summary.SCORE_WORDS[name]), one.value, remark, tone, one.low, one.high))
    if control := report.shuffled:
        warned = any(found.rule in rulebook.judging("control") for found in report.findings)
        remark = figure(control.mean.value) + ", above chance" * warned
        rows.append(Bar("shuffled labels", control.mean.value, remark, "doubt" if warned else "muted"))
    chance = CHANCE[report.metric]
    return parts.section(
        "Baselines and scores",
        bars(rows, start=chance, reference=chance),
        [parts.note(sentence(f"{line}.")) for line in (*summary.uncovered(report), *summary.reservations(report))],
        parts.note(sentence(f"The control: {summary.control_words(report)}.")),
        lead="Bars grow from what chance scores. The baselines are scored with the findings fixed.",
        id="scores",
    )


def inflation_section(report: Probed) -> Content:
    if not report.prices:
        return None
    groups = [
        ((sentence(leak.fix or ""), " ", tag("small", leak.rule)), list(_inflation_bars(leak)))
        for leak in report.prices
        if leak.cost
    ]
    notes = [
        parts.note(sentence(f"{summary.inflation_title(leak)}: {'' if leak.cost else 'not measured; '}{leak.note}."))
        for leak in report.prices
        if leak.note
    ]
    return parts.section(
        "Score inflation",
        grouped_bars(groups, reference=0) if groups else None,
        notes,
        lead="The score that is lost by fixing that finding. Where the interval crosses zero, it may be none.",
        id="prices",
    )


def _inflation_bars(leak: Inflation) -> Iterator[Bar]:
    def bar(name: Content, cost: Difference) -> Bar:
        gap, scores = cost.gap, f"{figure(cost.first)} with it, {figure(cost.second)} without"
        remark = tag("b", "within noise" if gap.within_noise else figure(gap.value)), tag("br"), scores
        return Bar(name, gap.value, remark, "bad" if gap.low > 0 else "muted", gap.low, gap.high)

    if leak.cost:
        yield bar("as given", leak.cost)
    if leak.alone and leak.is_masked:
        yield bar("once the others are fixed", leak.alone)


def _importance(report: Probed) -> Html:
    named = {name: found for found in reversed(report.findings) for name in found.columns}
    rows = [
        Bar(
            (tag("code", name), (tag("br"), tag("small", named[name].rule)) if name in named else None),
            drop,
            figure(drop) + ("" if refit is None else f"; refitted, scores {figure(refit)}"),
            parts.SEVERITY_TONES[named[name].severity] if name in named else "plain",
        )
        for name, drop, refit in report.importance[:SHOWN_FEATURES]
    ]
    return parts.section(
        "What the model leans on",
        bars(rows),
        parts.left_off(len(report.importance) - len(rows), "further feature"),
        lead="The score as given that is lost when a feature is permuted. The first few are also refitted without it.",
        id="importance",
    )
