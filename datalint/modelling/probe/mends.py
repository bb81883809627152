"""What mending each finding does to the features and the folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from datalint import prose
from datalint.checks.undeclared.preprocessing_before_split import interpolating
from datalint.dataset.times import LABEL_KNOWN, OBSERVED, T0
from datalint.findings import Finding
from datalint.modelling.folds import Fold, matured
from datalint.modelling.probe.kinship import DUPLICATES, ENTITY_OVERLAP, NEAR_DUPLICATES, Kinship
from datalint.modelling.probe.redrawing import Ties, in_time_order, kept_apart
from datalint.modelling.probe.trials import Setup
from datalint.modelling.sample import Sample

IMMATURE = "immature-label"
LEAKS_OF_MEMORY = {ENTITY_OVERLAP, DUPLICATES, NEAR_DUPLICATES, "split-not-in-time-order"}
"""These pay off only for a model that can tell rows apart."""
_ORDER = (IMMATURE, "split-not-in-time-order", "insufficient-gap", ENTITY_OVERLAP)
"""Mends that draw new folds come before those that only take rows out of them."""


@dataclass(frozen=True, eq=False)
class Mend:
    """`words` says what is done; where nothing can be, `apply` is None and they say why."""

    finding: Finding
    words: str
    apply: Callable[[Setup], Setup] | None = None


def mended(setup: Setup, mends: Iterable[Mend]) -> Setup:
    for mend in sorted(mends, key=lambda mend: (*_ORDER, mend.finding.rule).index(mend.finding.rule)):
        setup = mend.apply(setup) if mend.apply else setup
    return setup


def mend_for(finding: Finding, sample: Sample, kinship: Kinship) -> Mend:
    data, rule, names = sample.data, finding.rule, finding.columns
    timed = T0 in data.times.present

    def redrawing(words: str, redraw: Callable[[Sequence[Fold]], Sequence[Fold]]) -> Mend:
        return Mend(finding, words, lambda setup: setup._replace(folds=redraw(setup.folds)))

    if rule == ENTITY_OVERLAP and all(name in data.table for name in names):
        entities = Ties(sample.entities(names))
        return redrawing(f"split by {prose.named(names)}", lambda folds: kept_apart(sample, folds, entities))
    if rule == DUPLICATES:
        known = [data.fields(keys) for keys in data.keys if timed and keys not in kinship.new]
        twins = Ties(sample.equals(kinship.copies), known)
        return redrawing("copies of held-out rows removed", lambda folds: kept_apart(sample, folds, twins))
    if rule == NEAR_DUPLICATES:
        families = Ties(sample.families())
        return redrawing("near copies of held-out rows removed", lambda folds: kept_apart(sample, folds, families))
    if rule == "split-not-in-time-order" and timed:
        words = "rolling-origin folds" + " with the maturation gap" * (LABEL_KNOWN in data.times.present)
        return redrawing(words, lambda folds: _by_time(sample, kinship, folds))
    if rule == "insufficient-gap" and timed:
        return redrawing("trained on mature labels only", lambda folds: [matured(sample, fold) for fold in folds])
    if rule == IMMATURE:
        final = ~(sample.instants(LABEL_KNOWN) > sample.instants(OBSERVED))
        return redrawing(
            "immature labels removed",
            lambda folds: [replace(fold, train=fold.train & final, held_out=fold.held_out & final) for fold in folds],
        )
    if finding.subject == interpolating.SUBJECT and rule == "preprocessing-before-split":
        return Mend(finding, "the interpolated rows cannot all be told from the real ones")
    if dropped := [name for name in names if name in data.features]:
        return Mend(finding, f"{prose.named(dropped, most=3)} dropped", lambda setup: without(setup, dropped))
    return Mend(finding, "it names no feature to drop, and the rows as they were before it are not in the data")


def caveat(finding: Finding, sample: Sample, kinship: Kinship) -> str | None:
    """Why the price of its mend may be lower or higher than the leak's."""
    rule, names = finding.rule, finding.columns
    if rule == ENTITY_OVERLAP and names != kinship.keys and not sample.is_whole:
        return (
            f"the sample keeps {prose.named(kinship.keys)} whole and not {prose.named(names)}, so it may be worth more"
        )
    if rule == DUPLICATES and any(not side.labelled for sides in sample.data.folds for side in sides):
        return "copies in a set without labels cannot be scored, so it may be worth more"
    if rule == NEAR_DUPLICATES:
        return "only the pairs that were found are parted, so it may be worth more"
    if rule == "preprocessing-before-split" and names:
        return "refitted on the training rows instead of dropped, the columns would keep their honest part of this"
    return None


def without(setup: Setup, names: Sequence[str]) -> Setup:
    return setup._replace(features=tuple(name for name in setup.features if name not in names))


def _by_time(sample: Sample, kinship: Kinship, folds: Sequence[Fold]) -> list[Fold]:
    """New entities that the split kept apart stay apart."""
    redrawn = in_time_order(sample, folds)
    for entities in map(sample.entities, kinship.new):
        if not any(fold.crossed_by(entities) for fold in folds):
            redrawn = kept_apart(sample, redrawn, Ties(entities))
    return redrawn
