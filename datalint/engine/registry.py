"""Every check of a table, in the order in which they run, and the rules that each kind of evidence bears on.

An earlier finding may stand in for a later one.
"""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from datalint import rulebook
from datalint.findings import Evidence

if TYPE_CHECKING:
    from datalint.spec.resolved import Spec


class Check(NamedTuple):
    """One way in which a rule can fire. `datalint.checks` says what its module holds."""

    rule: str
    module: str
    heuristic: bool = False
    """Whether it looks for what nobody declared. It then needs rows, and leaves out columns with a proven leak."""
    about_spec: bool = False
    """Whether it judges the spec itself, so that a table without one has nothing to check."""
    binding: bool = False
    """Whether some of its findings are reported even where its rule is left out."""
    optional: bool = False
    """Whether its rule counts as checked without it, once a replay or an earlier check has run that rule."""
    concerns: Callable[["Spec"], object] = bool
    """Whether a spec has the key that it checks, for keys that most specs have no use for."""

    def load(self) -> ModuleType:
        """On first use: heuristics import Polars, which a run without data must not."""
        return import_module(f"datalint.checks.{self.module}")


CHECKS = (
    Check("missing-column", "missing_column", binding=True),
    Check("post-outcome-feature", "post_outcome_feature.declared"),
    Check("future-window", "future_window.declared"),
    Check("global-target-statistic", "global_target_statistic.declared"),
    Check("preprocessing-before-split", "preprocessing_before_split.declared"),
    Check("label-window-overlap", "label_window_overlap"),
    Check("split-not-in-time-order", "split_not_in_time_order"),
    Check("insufficient-gap", "insufficient_gap"),
    Check("entity-overlap", "entity_overlap.declared"),
    Check("cross-split-duplicates", "cross_split_duplicates"),
    Check("outcome-before-prediction", "outcome_before_prediction"),
    Check("immature-label", "immature_label"),
    Check("rewritten-history", "rewritten_history", concerns=lambda spec: spec.exports),
    Check("label-mismatch", "label_mismatch.declared", concerns=lambda spec: spec.model.label.aggregate),
    Check("label-mismatch", "label_mismatch.snapshots", concerns=lambda spec: spec.model.snapshots),
    Check("selection-on-outcome", "selection_on_outcome.snapshots", concerns=lambda spec: spec.model.snapshots),
    Check("formula-mismatch", "formula_mismatch"),
    Check("unknown-availability", "unknown_availability", about_spec=True),
    Check("stale-review", "stale_review", about_spec=True),
    Check("post-outcome-feature", "post_outcome_feature.heuristic", heuristic=True),
    Check("future-window", "future_window.heuristic", heuristic=True),
    Check("window-mismatch", "window_mismatch", heuristic=True),
    Check("global-target-statistic", "global_target_statistic.heuristic", heuristic=True),
    Check("preprocessing-before-split", "preprocessing_before_split.heuristic", heuristic=True),
    Check("entity-overlap", "entity_overlap.heuristic", heuristic=True),
    Check("entity-overlap", "entity_overlap.relatives", heuristic=True),
    Check("identifier-leak", "identifier_leak", heuristic=True),
    Check("target-proxy", "target_proxy", heuristic=True),
    Check("target-proxy", "target_proxy.contents", heuristic=True),
    Check("near-duplicates", "near_duplicates", heuristic=True),
    Check("near-duplicates", "near_duplicates.overlap", heuristic=True),
    Check(
        "selection-on-outcome",
        "selection_on_outcome.heuristic",
        heuristic=True,
        optional=True,
        concerns=lambda spec: spec.model.prediction_point,
    ),
    Check("unverified-feature", "unverified_feature", about_spec=True),
)
SCORE_CHECKS = (
    Check("too-good-to-be-true", "too_good_to_be_true"),
    Check("dominant-feature", "dominant_feature"),
    Check("shuffled-label-signal", "shuffled_label_signal"),
    Check("below-baseline", "below_baseline"),
)
"""`probe` runs these after the others, and their `check` takes the `Scores` too."""
UNUSED_WAIVER = Check("unused-waiver", "unused_waiver", about_spec=True)
"""It judges the others' results, so it runs when a report is made, after any rules that a command has added."""
ABOUT_SPEC = frozenset(check.rule for check in (*CHECKS, UNUSED_WAIVER) if check.about_spec)


def rules_with(evidence: Evidence) -> list[str]:
    """Those whose file lists it, in the order in which they run. `code` and `replay` report under these."""
    names = dict.fromkeys((*(check.rule for check in CHECKS), *rulebook.rules()))
    return [name for name in names if evidence in rulebook.rules()[name].evidence]
