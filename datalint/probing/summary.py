"""The probe in a few lines, in the order in which one debugs a model."""

from collections.abc import Iterator

from datalint import prose, rulebook
from datalint.findings import Finding
from datalint.models.target import METRIC_WORDS
from datalint.probing.result import Inflation, Probed, interval
from datalint.prose import figure
from datalint.reporters.text import finding_line, in_sections
from datalint.reporters.wording import advice

SHOWN_FEATURES = 5
"""As many as are also refitted without."""
SCORE_WORDS = {"as_given": "as given", "honest": "with the findings fixed"}


def render(report: Probed) -> str:
    leaks = [line for leak in report.prices for line in _inflation_lines(leak)]
    sections = {
        "Baselines": _table([(words, figure(score), "") for words, score in baselines(report)]),
        "Scores": _table(
            [
                (SCORE_WORDS[name], figure(one.value), f"({interval(one)}){unfixed(report) * (name == 'honest')}")
                for name, one in report.estimates.items()
            ]
        ),
        "Verification": [trust_words(report)],
        "Leaks": [*leaks, *uncovered(report), *reservations(report)] or ["none found"],
        "Importance as given (score lost when permuted)": _table(
            [
                (
                    f"`{name}`",
                    figure(drop),
                    "" if refit is None else f"refitted without it, the score is {figure(refit)}",
                )
                for name, drop, refit in report.importance[:SHOWN_FEATURES]
            ]
        ),
        "Control": [control_words(report)],
        "Other findings": list(map(finding_line, other_findings(report))),
        "Not checked": unchecked(report),
    }
    return in_sections(f"Probed {report.checked[0].spec}. {setup_words(report)}", sections, next_step(report))


def unchecked(report: Probed) -> list[str]:
    """The probe's own skips, and the names of the other rules that have any."""
    own = [skip for skip in report.skipped if rulebook.rules()[skip.rule].only_command == "probe"]
    others = dict.fromkeys(skip.rule for skip in report.skipped if skip not in own)
    lines = [f"{skip.rule}: {skip.reason}" for skip in own]
    return [*lines, f"{prose.listed(others, 4)}: `datalint check` says why"] if others else lines


def unfixed(report: Probed) -> str:
    """What to add to the score with the findings fixed, where it still holds a leak."""
    left = sum(not leak.is_fixed for leak in report.prices) + len(report.left)
    return f", but for {left:,} that could not be" if left else ""


def scores_sentence(report: Probed) -> str:
    """Both scores, for a review."""
    given, fixed = figure(report.as_given), f"{figure(report.honest)} with the findings fixed{unfixed(report)}"
    return f"{METRIC_WORDS[report.metric]} is {given} as given, and {fixed}."


def uncovered(report: Probed) -> list[str]:
    """What the second score is free of, though no finding names it."""
    words = f"`datalint fix --warnings` also finds and fixes {prose.listed(report.uncovered)} in the sets that it makes"
    return [words] if report.uncovered else []


def reservations(report: Probed) -> list[str]:
    """What the second score does not promise."""
    if report.left:
        return [f"`datalint fix --warnings` leaves {prose.listed(report.left)} in its sets, and the second score too"]
    words = "the second score is an estimate: the sets that `datalint fix --warnings` makes may score otherwise"
    return [words] * report.is_estimate


def trust_words(report: Probed) -> str:
    checked = report.checked[0]
    unverified = sum(level in ("declared", "unknown") for level in checked.verification.values())
    doubt = f"; both scores would keep any leak in the {prose.counted(unverified, 'unverified feature')}"
    return checked.trust + doubt * bool(unverified)


def setup_words(report: Probed) -> str:
    return (
        f"{METRIC_WORDS[report.metric]} of {report.model}, on {report.sample}. Held out: {report.held_out}. "
        "Intervals cover 95%."
    )


def baselines(report: Probed) -> list[tuple[str, float]]:
    words = {"constant": "constant", "one_feature": f"`{report.one_feature}` alone", "last_value": "last known label"}
    return [(words[name], score) for name, score in report.baselines.items() if score is not None]


def control_words(report: Probed) -> str:
    control = report.shuffled
    if control is None:
        return "shuffled labels could not be scored"
    return (
        f"labels shuffled between {control.between} score {figure(control.mean.value)}, "
        f"and at most {figure(max(control.scores))} in {len(control.scores)} permutations"
    )


def other_findings(report: Probed) -> list[Finding]:
    """Those without a score inflation: the probe's own, and those about maintaining the spec."""
    measured = {leak.fingerprint for leak in report.prices}
    others = (found for found in report.findings if found.fingerprint not in measured)
    return [found for found in others if found.severity != "info" or found.evidence == "model"]


def next_step(report: Probed) -> str:
    """The leak that inflates most, or else the probe's own doubt, or else whatever is left."""
    by_fingerprint = {found.fingerprint: found for found in report.findings}
    inflating = [by_fingerprint[leak.fingerprint] for leak in report.prices if leak.size]
    doubts = [found for found in report.warnings if found.evidence == "model"]
    for found in (*inflating, *report.errors, *doubts, *report.warnings, *other_findings(report)):
        return advice(found)
    return next(iter(uncovered(report)), "no leak was found, so see where the model goes wrong with `datalint errors`")


def inflation_title(leak: Inflation) -> str:
    return f"{leak.rule}: {leak.fix}" if leak.fix else f"{leak.rule} {prose.named(leak.columns, 3)}".rstrip()


def _inflation_lines(leak: Inflation) -> Iterator[str]:
    yield inflation_title(leak)
    yield f"  {leak.words()}"


def _table(rows: list[tuple[str, str, str]]) -> list[str]:
    width = max((len(name) for name, _, _ in rows), default=0)
    return [f"{name:{width}}  {score:>6}  {note}".rstrip() for name, score, note in rows]
