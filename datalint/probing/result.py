"""What `probe` finds: the report of `check`, and the scores."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from datalint.analysis.scores import Difference, Earlier, Estimate, Shuffled
from datalint.files import read_whole
from datalint.findings import CannotCheck
from datalint.prose import figure
from datalint.reporters import json_ready
from datalint.reporters.notebook import CheckReport


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.low)} to {figure(estimate.high)}"


class Inflation(NamedTuple):
    """Score inflation: what one finding adds to the score."""

    rule: str
    columns: tuple[str, ...]
    fingerprint: str
    fix: str | None
    cost: Difference | None
    """The score as given against the score with this one fixed. None where `note` says why it was not measured."""
    alone: Difference | None = None
    """The score with all the others fixed, against that with all fixed. Leaks can stand in for each other."""
    note: str | None = None
    is_fixed: bool = False
    """Whether the score with the findings fixed is free of it."""

    @property
    def score_without(self) -> float | None:
        return self.cost and self.cost.second

    @property
    def size(self) -> float:
        """The larger of its two measures, or nothing where neither is significant."""
        return max([0, *(one.gap.value for one in (self.cost, self.alone) if one and not one.gap.within_noise)])

    @property
    def is_masked(self) -> bool:
        """Whether other leaks hide much of it."""
        return bool(self.cost and self.alone and self.alone.gap.low > max(self.cost.gap.high, 0))

    def words(self) -> str:
        if self.cost is None:
            return f"not measured: {self.note}"
        words = (
            f"{figure(self.cost.first)} with it, {figure(self.cost.second)} without: {_inflation_words(self.cost.gap)}"
        )
        if self.alone and self.is_masked:
            words += f"; once the others are fixed, {_inflation_words(self.alone.gap)}"
        return f"{words}; {self.note}" if self.note else words

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "columns": list(self.columns),
            "fingerprint": self.fingerprint,
            "mend": self.fix,
            **_difference_keys(self.cost),
            "alone": self.alone and _difference_keys(self.alone),
            "note": self.note,
        }


def _inflation_words(gap: Estimate) -> str:
    change = f"{'inflated' if gap.value > 0 else 'lowered'} by {figure(abs(gap.value))}"
    return f"{'within noise' if gap.within_noise else change} ({interval(gap)})"


def _difference_keys(cost: Difference | None) -> dict[str, Any]:
    return {
        "score_with": cost and cost.first,
        "score_without": cost and cost.second,
        "price": cost and cost.gap.value,
        "low": cost and cost.gap.low,
        "high": cost and cost.gap.high,
        "within_noise": cost and cost.gap.within_noise,
        "same_rows": cost and cost.same_rows,
    }


class Importance(NamedTuple):
    """The score as given loses `drop` when the column is permuted. The leading ones are also refitted without it."""

    column: str
    drop: float
    score_without: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Probed(CheckReport):
    """Baselines are scored with the findings fixed; importance and the control, as given."""

    metric: str
    estimates: Mapping[str, Estimate]
    """`as_given` and `honest`, each with its interval."""
    baselines: Mapping[str, float | None]
    one_feature: str | None
    prices: tuple[Inflation, ...]
    uncovered: tuple[str, ...] = ()
    """The rules that found more once the plan was drawn or the findings were fixed. `honest` is free of that too."""
    left: tuple[str, ...] = ()
    """The rules whose errors `fix` leaves in its dataset, beside the leaks that are not fixed. `honest` holds them."""
    is_estimate: bool = False
    """Whether the fixes were applied once to the sample, so that the dataset of `fix` may score otherwise."""
    importance: tuple[Importance, ...]
    shuffled: Shuffled | None
    model: str
    sample: str
    sample_rows: int
    held_out: str

    @property
    def as_given(self) -> float:
        return self.estimates["as_given"].value

    @property
    def honest(self) -> float:
        return self.estimates["honest"].value

    @property
    def scores(self) -> dict[str, float]:
        return {name: estimate.value for name, estimate in self.estimates.items()}

    def to_dict(self) -> dict[str, Any]:
        control = self.shuffled
        measured = {
            "metric": self.metric,
            "scores": self.scores,
            "intervals": {name: {"low": one.low, "high": one.high} for name, one in self.estimates.items()},
            "baselines": dict(self.baselines),
            "one_feature": self.one_feature,
            "prices": [one.to_dict() for one in self.prices],
            "uncovered": list(self.uncovered),
            "left": list(self.left),
            "is_estimate": self.is_estimate,
            "importance": [one._asdict() for one in self.importance],
            "shuffled": {
                "mean": control and control.mean.value,
                "high": control and max(control.scores),
                "scores": list(control.scores if control else ()),
                "between": list(control.keys if control else ()),
            },
            "setup": {"model": self.model, "sample": self.sample, "rows": self.sample_rows, "held_out": self.held_out},
        }
        return super().to_dict() | json_ready(measured, ".4f")


def read_earlier(source: Probed | str | os.PathLike[str]) -> Earlier:
    """From a result, or from the path of its JSON."""
    if isinstance(source, Probed):
        return Earlier("the earlier result", source.metric, source.as_given)
    name = Path(source).as_posix()
    try:
        result = json.loads(read_whole(Path(source)))
        return Earlier(name, str(result["metric"]), float(result["scores"]["as_given"]))
    except (ValueError, LookupError, TypeError):
        raise CannotCheck(f"{name} is not the output of `datalint probe --format json`") from None
