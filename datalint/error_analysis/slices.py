"""The levels, buckets and periods on which the model scores worse, and which of them do so significantly.

Slice metrics are worked out from tallies that add up across groups of rows: one pass tallies all groups of a column,
and a resample is a weighted sum of tallies.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from datalint.analysis.scores import FEWEST_CLUSTERS
from datalint.dataset.disclosure import LEAST_ROWS
from datalint.error_analysis.binning import Binning, Group
from datalint.error_analysis.cases import BLOCKS, Cases, block_weights, subsample
from datalint.error_analysis.outcomes import Outcomes
from datalint.error_analysis.traits import Trait, standard_errors_needed, traits_of
from datalint.models.metrics import ratio, roc_auc
from datalint.models.target import CHANCE, Array

BINS = 48
"""Rows are tallied in so many quantile bins of their prediction."""
LEAST_GAP = 0.02
"""In ROC AUC or accuracy. A smaller shortfall is significant on a large table, and still too small to act on."""
LEAST_ERROR_GAP = 0.1
"""As a share of the mean absolute error."""
FEWEST_OF_A_CLASS = 10
"""With fewer, ROC AUC is far from normally distributed."""
MOST_LISTED = 150
"""Each listed slice costs a bootstrap."""
MOST_DESCRIBED = 20
"""The significant slices that get traits."""
FEWEST_JUDGED = 50
"""A smaller slice is listed, but never significant: its standard error is itself a guess."""
INTERVAL = (0.025, 0.975)
"""The quantiles of the resampled scores, which cover 95%."""

Rows = Array | slice
ALL_ROWS = slice(None)


class SliceMetric(Protocol):
    """A tally has two lines with a column for each bin, and any axes before them."""

    name: str
    sign: int
    """1 where a higher score is better, and else -1."""
    least_gap: float

    def tally(self, groups: Array, size: int, rows: Rows) -> Array:
        """One for each of `size` groups, given the group of each of `rows`."""

    def score(self, tally: Array) -> Array: ...

    def exact(self, rows: Rows) -> float: ...

    def error(self, tally: Array, reference: Array) -> Array:
        """The least standard error to assume, were the true score `reference`; infinite if it is unknowable."""


def metric_for(outcomes: Outcomes) -> SliceMetric:
    if outcomes.scores is not None and 0 < np.count_nonzero(outcomes.actual) < len(outcomes):
        return RocAuc(outcomes.actual == outcomes.positive, outcomes.scores)
    if not outcomes.target.classes:
        return Mean("mae", -1, outcomes.loss, _quantile_bins(outcomes.predicted, outcomes.predicted))
    bins = outcomes.predicted % BINS
    if outcomes.probabilities is not None:
        confidence = outcomes.probabilities.max(axis=1)
        bins = _quantile_bins(confidence, confidence)
    return Mean("accuracy", 1, (outcomes.actual == outcomes.predicted).astype(np.float64), bins)


def resampled_scores(metric: SliceMetric, blocks: Array, rows: Rows) -> Array:
    """The score of `rows` as they are, and then in each bootstrap resample of their `blocks`."""
    return metric.score(np.tensordot(block_weights(), metric.tally(blocks, BLOCKS, rows), 1))


def _if_calibrated(tallies: Array) -> Array:
    """What each group would tally if its rows fared as all rows of their bin do."""
    whole = tallies.sum(axis=0)
    return np.asarray(tallies.sum(axis=1, keepdims=True) * np.nan_to_num(ratio(whole, whole.sum(axis=0))))


class RocAuc:
    """The lines count negative and positive rows. A bin's rows tie, so only `exact` is exact."""

    name, sign, least_gap = "roc_auc", 1, LEAST_GAP

    def __init__(self, positive: Array, scores: Array) -> None:
        self.positive, self.scores = positive, scores
        self._cells = positive * BINS + _quantile_bins(scores, scores[positive], scores[~positive])

    def tally(self, groups: Array, size: int, rows: Rows) -> Array:
        cells = groups.astype(np.int64) * (2 * BINS) + self._cells[rows]
        return np.bincount(cells, minlength=size * 2 * BINS).reshape(size, 2, BINS).astype(np.float64)

    def score(self, tally: Array) -> Array:
        weights = tally.reshape(-1, 2 * BINS)
        return roc_auc(np.arange(2 * BINS) >= BINS, np.tile(np.arange(BINS), 2), weights).reshape(tally.shape[:-2])

    def exact(self, rows: Rows) -> float:
        return float(roc_auc(self.positive[rows], self.scores[rows])[0])

    def error(self, tally: Array, reference: Array) -> Array:
        """Hanley and McNeil's standard error, with the rarer class taken as the one that varies more."""
        auc, sizes = np.fmin(self.score(tally), reference).clip(CHANCE["roc_auc"], 1), tally.sum(axis=-1)
        few, many = sizes.min(axis=-1), sizes.max(axis=-1)
        spread = auc * (1 - auc) + (few - 1) * (auc / (2 - auc) - auc**2)
        spread += (many - 1) * (2 * auc**2 / (1 + auc) - auc**2)
        return np.where(few < FEWEST_OF_A_CLASS, np.inf, np.sqrt(ratio(spread, few * many).clip(0)))


class Mean:
    """The mean of a value on each row. The lines hold the rows less the value's sum, and that sum."""

    def __init__(self, name: str, sign: int, values: Array, bins: Array) -> None:
        self.name, self.sign, self._bins = name, sign, bins
        # Sums in units of the mean error keep their digits beside the counts, however large or small errors are.
        self._unit = 1.0 if name == "accuracy" else float(values.mean()) or 1.0
        self._values, self._spread = values / self._unit, float(values.std())
        self.least_gap = LEAST_GAP if name == "accuracy" else LEAST_ERROR_GAP * self._unit

    def tally(self, groups: Array, size: int, rows: Rows) -> Array:
        cells = groups.astype(np.int64) * BINS + self._bins[rows]
        counts, sums = (np.bincount(cells, by, size * BINS).reshape(size, -1) for by in (None, self._values[rows]))
        return np.stack([counts - sums, sums], axis=1)

    def score(self, tally: Array) -> Array:
        return ratio(tally[..., 1, :].sum(axis=-1), tally.sum(axis=(-2, -1))) * self._unit

    def exact(self, rows: Rows) -> float:
        return float(self._values[rows].mean()) * self._unit

    def error(self, tally: Array, reference: Array) -> Array:
        score, spread = self.score(tally), np.array(self._spread)
        if self.name == "accuracy":
            # The binomial variance, at the rate between the two where it is largest.
            widest = np.clip(0.5, np.fmin(score, reference), np.fmax(score, reference))
            spread = np.sqrt(widest * (1 - widest))
        return ratio(spread, np.sqrt(tally.sum(axis=(-2, -1)).round()))


def _quantile_bins(values: Array, *references: Array) -> Array:
    """Edges are quantiles of the `references`. With one for each class, a rare class fills many bins too."""
    shares = np.linspace(0, 1, BINS // len(references) + 1)[1:-1]
    edges = np.unique([np.quantile(reference[subsample(len(reference))], shares) for reference in references])
    return np.searchsorted(edges, values)


class Slice(NamedTuple):
    """`gap` is how much worse `score` is than `expected`: the overall score, less what slicing alone takes away."""

    group: Group
    rows: int
    label_rate: float
    score: float
    low: float
    high: float
    expected: float
    gap: float
    significant: bool
    traits: tuple[Trait, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in self._asdict().items() if name != "group"}
        return self.group.to_dict() | own | {"traits": [trait.to_dict() for trait in self.traits]}


class Slices(NamedTuple):
    """`listed` is ranked by gap times support, the significant ones first."""

    metric: str
    overall: float
    tried: int
    listed: tuple[Slice, ...]

    @property
    def significant(self) -> list[Slice]:
        return [one for one in self.listed if one.significant]


class _Candidate(NamedTuple):
    binning: Binning
    group: Group
    rows: int
    expected: float
    gap: float
    error: float
    expected_error: float


def find_slices(cases: Cases, binnings: Sequence[Binning]) -> Slices:
    outcomes, metric = cases.outcomes, metric_for(cases.outcomes)
    overall = metric.exact(ALL_ROWS)
    tried = [one for binning in binnings for one in _candidates(metric, binning, overall)]
    needed = standard_errors_needed(len(tried))
    labels = _labels(outcomes)

    def measured(one: _Candidate) -> Slice:
        rows = _rows(one)
        score = metric.exact(rows)
        resampled = _bootstrap(cases, metric, rows)
        low, high = score + np.quantile(resampled, INTERVAL)
        gap = metric.sign * (one.expected - score)
        error = np.hypot(max(one.error, resampled.std()), one.expected_error)
        significant = one.rows >= FEWEST_JUDGED and gap > max(metric.least_gap, needed * error)
        bounds = float(max(min(low, score), 0)), float(min(max(high, score), 1 if metric.sign > 0 else np.inf))
        return Slice(
            one.group, one.rows, float(labels[rows].mean()), score, *bounds, one.expected, gap, bool(significant)
        )

    def described(found: Slice, one: _Candidate) -> Slice:
        others = [binning for binning in binnings if binning.column != found.group.column]
        return found._replace(traits=traits_of(others, _rows(one)))

    pairs = [(measured(one), one) for one in _shortlist(tried, metric.least_gap, needed)]
    pairs.sort(key=lambda pair: (not pair[0].significant, -pair[0].gap * pair[0].rows))
    levels = [pair for pair in pairs if pair[0].significant and pair[0].group.kind == "level"]
    pairs = [pair for pair in pairs if not any(_is_due_to(*pair, *level) for level in levels)]
    listed = [
        described(found, one) if found.significant and index < MOST_DESCRIBED else found
        for index, (found, one) in enumerate(pairs)
    ]
    return Slices(metric.name, overall, len(tried), tuple(one for one in listed if not _is_trait_of_level(one, listed)))


def _rows(one: _Candidate) -> Array:
    return np.flatnonzero(one.binning.codes == one.group.start)


def _labels(outcomes: Outcomes) -> Array:
    """What a label rate is the mean of: the number, the positive class, or of many classes the commonest."""
    if not outcomes.target.classes:
        return outcomes.actual
    binary = outcomes.target.kind == "binary"
    return np.asarray(outcomes.actual == (outcomes.positive if binary else np.bincount(outcomes.actual).argmax()))


def _candidates(metric: SliceMetric, binning: Binning, overall: float) -> Iterator[_Candidate]:
    """Within any one group of a predictive column, ranking is harder than overall. That is no fault of the group, so it
    is held to the score within the column's other groups, and to what its own spread of predictions allows."""
    tallies, sizes = metric.tally(binning.codes, binning.size, ALL_ROWS), binning.totals
    scores = metric.score(tallies)
    weights = np.where(np.isfinite(scores), tallies.sum(axis=-1).min(axis=-1) if metric.name == "roc_auc" else sizes, 0)
    weighted = np.nan_to_num(scores) * weights
    standards = [np.full(binning.size, overall), ratio(weighted.sum() - weighted, weights.sum() - weights)]
    standards += [metric.score(_if_calibrated(tallies))] if binning.drives else []
    expected = metric.sign * np.fmin.reduce(metric.sign * np.array(standards))
    errors = metric.error(tallies, expected)
    overall_error = float(metric.error(tallies.sum(axis=0), np.array(overall)))
    for group in binning.groups:
        code = group.start
        if LEAST_ROWS <= sizes[code] < len(binning.codes) and np.isfinite(scores[code]):
            gap = metric.sign * (expected[code] - scores[code])
            yield _Candidate(binning, group, int(sizes[code]), float(expected[code]), gap, errors[code], overall_error)


def _shortlist(tried: Sequence[_Candidate], least_gap: float, needed: float) -> list[_Candidate]:
    """The likely significant, and then by turns the largest in gap times rows, and the largest in gap alone."""
    indices = range(len(tried))
    by_impact = sorted(indices, key=lambda index: -tried[index].gap * tried[index].rows)
    by_gap = sorted(indices, key=lambda index: -tried[index].gap)
    likely = [index for index in by_impact if tried[index].gap > max(least_gap, needed * tried[index].error)]
    order = dict.fromkeys([*likely, *(index for pair in zip(by_impact, by_gap, strict=True) for index in pair)])
    return [tried[index] for index in list(order)[:MOST_LISTED]]


def _bootstrap(cases: Cases, metric: SliceMetric, rows: Array) -> Array:
    """How far the score moves in each resample: of entities or, where the slice has few of those, of rows."""
    groups = cases.blocks[rows]
    if np.count_nonzero(np.bincount(groups)) < FEWEST_CLUSTERS:
        groups = cases.row_blocks[rows]
    scores = resampled_scores(metric, groups, rows)
    return np.asarray(scores[np.isfinite(scores)] - scores[0])


def _is_due_to(bucket: Slice, outer: _Candidate, level: Slice, inner: _Candidate) -> bool:
    """Whether a bucket of whole numbers owes most of its gap to one of them."""
    return (
        (bucket.group.kind, bucket.group.column) == ("bucket", level.group.column)
        and 2 * level.gap * level.rows > bucket.gap * bucket.rows
        and outer.binning.codes[_rows(inner)[0]] == bucket.group.start
    )


def _is_trait_of_level(one: Slice, listed: Sequence[Slice]) -> bool:
    """Nulls that lie mostly within a significant level are its trait, and not a slice beside it."""
    return one.group.kind == "null" and any(
        trait.group == one.group and 2 * trait.share * other.rows > one.rows
        for other in listed
        if other.group.kind == "level"
        for trait in other.traits
    )
