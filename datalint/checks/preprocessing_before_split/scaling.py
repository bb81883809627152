"""Scales that are exact over all rows, and not over the training rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from datalint import prose
from datalint.analysis.columns import Column
from datalint.analysis.fits import fits
from datalint.analysis.rounding import FLOAT32_ERROR, FLOAT64_ERROR
from datalint.analysis.sampling import at_hand, sampled
from datalint.analysis.significance import log_binomial_tail, log_p_limit
from datalint.checks.context import Context
from datalint.checks.preprocessing_before_split import Trace
from datalint.checks.preprocessing_before_split.clipping import CLIPPING_Z, Cap, caps
from datalint.checks.preprocessing_before_split.sums import power_sums
from datalint.dataset.rows import Dataset

SCALING_Z = 5
"""How far a sample's moment or quantile may be off. It is generous, since a false candidate costs only an aggregate."""
COARSEST_STEP = 0.1
"""A column on this grid is no scaler's output: a balanced design that is coded -1 and 1 is standard by nature."""
FINEST_NATURAL_STEP = 0.01
"""Scores and shares that are recorded this coarsely reach round bounds by nature."""
STANDARD_DEVIATIONS = 0.5, 2
"""What a sample of a standardised column shows, though it may miss the outliers or hold too many."""
ROUNDING_ERROR = 1.5
"""In steps: five standard deviations of a uniform rounding error."""
ROUNDING_BIAS = 0.05
"""In steps: what rounding a skewed column adds to its mean, however many rows there are."""
FEW = 10
"""Fewer levels have no quartiles to scale by, a smaller divisor makes a ratio of counts, and more copies of both
extremes are bounds that were reached by nature."""
LEAST_SPACING, WHOLE_WITHIN = 4, 0.05
"""Levels that many steps apart show their divisor despite rounding, as multiples that are this near to whole."""
ROUND_WITHIN = 1e-4
"""In standard deviations. Numbers of two digits lie at least a hundred times as far apart."""
LEAST_MISS = 2
"""In slacks, how far the training rows must be off a scale, so that rounding alone does not put them there."""
CENTRED = "centred"
PLAIN_FRACTIONS = np.array([1 / 2, 1 / 3, 2 / 3, 1 / 4, 3 / 4])
"""Where ratios of small counts heap."""


class Invariant(NamedTuple):
    """What a scale fixes, to within `slack`. Any one of `measures` may be what gave `value`; None is a round number."""

    words: str
    value: float | None
    measures: tuple[Callable[[nw.Expr], nw.Expr], ...]
    slack: float

    def target(self, measured: float) -> float:
        return float(f"{measured:.2g}") if self.value is None else self.value


class Scale(NamedTuple):
    """One that a sample of the column could have come from, in multiples of `unit`."""

    name: str
    invariants: tuple[Invariant, ...]
    unit: float = 1
    is_estimate: bool = False

    @property
    def mean(self) -> float | None:
        """What the first invariant fixes, if it fixes that."""
        return self.invariants[0].value if self.invariants[0].measures == (nw.Expr.mean,) else None

    def chance(self, rows: int) -> float:
        """An unscaled column of the right size misses each invariant by about its standard error."""
        return float(np.prod([min(one.slack / self.unit * rows**0.5, 1) for one in self.invariants]))


Tried = tuple[str, Scale, int]
"""A column, a scale, and the index of the forbidden rows that it may have been fitted on."""


def looks_standard(x: Column) -> bool:
    least, most = STANDARD_DEVIATIONS
    return x.step < COARSEST_STEP and abs(x.mean) < SCALING_Z * x.standard_error and least < x.deviation < most


def _standard(x: Column, step: float) -> Iterator[Scale]:
    """As a scaler leaves it; in other units, whose origin is a round number; and winsorised."""
    grid = 10 ** np.floor(np.log10(x.deviation))
    centre, margin = round(x.mean / grid) * grid + 0.0, SCALING_Z * x.standard_error
    unit, is_near_standard = x.deviation, looks_standard(x)
    is_near_round = x.step < FINEST_NATURAL_STEP * unit and abs(x.mean - centre) < margin * unit
    if not (is_near_standard or is_near_round):
        return
    slack, squares = step and step * _error_of_mean(x), Column(x.values**2, x.weights)
    # A sample may lack the outliers that make up the variance. With too many, its standard error grows too.
    if is_near_standard and squares.mean - 1 < margin * squares.deviation + x.step:
        yield Scale("standardised", _moments(0, 1, slack + FLOAT32_ERROR))
        if ends := caps(x):
            yield _winsorised(x, ends, slack + FLOAT32_ERROR)
    if is_near_round and len(x.levels) >= FEW:
        # There are many round numbers to meet by chance, so each must be met more closely.
        slack = min(slack + FLOAT32_ERROR * (unit + abs(centre)), ROUND_WITHIN * unit)
        yield Scale("standardised", _moments(centre, None, slack), unit)
        if not (centre or x.step):
            yield Scale(CENTRED, _moments(0, None, FLOAT64_ERROR * unit)[:1], unit)


def _moments(mean: float, deviation: float | None, slack: float) -> tuple[Invariant, Invariant]:
    deviations = lambda x: x.std(ddof=0), lambda x: x.std(ddof=1)
    return Invariant("mean", mean, (nw.Expr.mean,), slack), Invariant(
        "standard deviation", deviation, deviations, slack
    )


def _winsorised(x: Column, ends: Sequence[Cap], slack: float) -> Scale:
    def restored(values: nw.Expr) -> nw.Expr:
        return values + sum((values == cap.value).cast(nw.Float64) * cap.excess for cap in ends)

    size = x.weights[x.known].sum()
    errors = np.sqrt([cap.variance(x.weights[x.values == cap.value].sum()) for cap in ends]) * CLIPPING_Z / size
    slacks = (slack + float(np.linalg.norm(errors * by)) for by in (1, [cap.value + 2 * cap.excess for cap in ends]))
    mean = Invariant("mean before clipping", 0, (lambda x: restored(x).mean(),), next(slacks))
    deviation = Invariant("standard deviation before clipping", 1, (lambda x: restored(x).std(),), next(slacks))
    return Scale("standardised", (mean, deviation), is_estimate=True)


def _error_of_mean(x: Column) -> float:
    """Rounding errors cancel, except among values that were equal before, which leave most of the grid empty."""
    if np.median(np.diff(x.levels)) < 2 * x.step:
        return float(ROUNDING_ERROR / np.sqrt(x.weights[x.known].sum()) + x.step * ROUNDING_BIAS)
    return min(ROUNDING_ERROR * float(np.sqrt((x.counts**2).sum()) / x.counts.sum()) + x.step, 0.5)


def _ranged(x: Column, _: float) -> Iterator[Scale]:
    is_within = np.abs(x.levels[[0, -1]]).max() <= 1 + FLOAT32_ERROR and x.step < FINEST_NATURAL_STEP
    if is_within and not _is_share(x) and not all(x.counts[[0, -1]] > FEW):
        low = Invariant("minimum", -int(x.levels[0] < -FLOAT32_ERROR), (nw.Expr.min,), FLOAT32_ERROR)
        yield Scale("min-max scaled", (Invariant("maximum", 1, (nw.Expr.max,), FLOAT32_ERROR), low))


def _is_share(x: Column) -> bool:
    """Ratios of counts reach 0 and 1 by nature. They heap on plain fractions, or have a small divisor."""
    spacings = np.diff(x.levels)
    if spacings.min() > LEAST_SPACING * x.step and np.allclose(
        spacings / spacings.min(), np.round(spacings / spacings.min()), atol=WHOLE_WITHIN
    ):
        return bool(
            abs(1 / spacings.min() - round(1 / spacings.min())) < WHOLE_WITHIN and round(1 / spacings.min()) <= FEW
        )
    plain = np.abs(x.levels[:, None] - PLAIN_FRACTIONS).min(axis=1) <= x.step / 2 + FLOAT32_ERROR
    return bool(plain.any() and x.counts[plain].max() >= max(x.counts[1:-1].max(), 2))


def _robust(x: Column, step: float) -> Iterator[Scale]:
    """In units of any power of ten."""
    slack = SCALING_Z * x.standard_error / 2
    if x.step >= 1 or len(x.levels) < FEW or max(x.share_below(0), x.share_above(0)) > 1 / 2 + slack:
        return
    a, b, c, d = x.quantiles(np.array([0.25 - slack, 0.25 + slack, 0.75 - slack, 0.75 + slack]).clip(0, 1))
    unit = 10 ** np.floor(np.log10(d - a + x.step + FLOAT32_ERROR))
    if c - b - x.step - FLOAT32_ERROR <= unit and x.step < COARSEST_STEP * unit:
        spread = (lambda x: x.quantile(0.75, "linear") - x.quantile(0.25, "linear"),)
        within = step + FLOAT32_ERROR * unit
        median = Invariant("median", 0, (nw.Expr.median,), within)
        yield Scale("robustly scaled", (median, Invariant("interquartile range", unit, spread, within)), unit)


def _near_their_means(data: Dataset, tried: Sequence[Tried]) -> list[Tried]:
    """Without those whose mean is plainly not the table's. Twice the slack allows for the order of adding."""
    names = list(dict.fromkeys(name for name, scale, _ in tried if scale.mean is not None))
    sums = zip(names, power_sums(data, names), strict=True)
    means = {name: sampled(data).numbers[name].mean + totals / counts for name, (counts, totals, _) in sums}
    return [
        (name, scale, f)
        for name, scale, f in tried
        if scale.mean is None or abs(means[name][f] - scale.mean) <= 2 * scale.invariants[0].slack
    ]


def scales(context: Context, names: Sequence[str]) -> Iterator[Trace]:
    """The plainest for each column comes last."""
    data, view, split = at_hand(context.data), sampled(context.data), fits(context.data)
    every, forbidden = split.every, range(len(split.forbidden))

    def on(f: int, name: str) -> nw.Expr:
        return every[f].only(data.col(name).cast(nw.Float64)) if f else data.col(name).cast(nw.Float64)

    def measured(tried: Sequence[Tried], invariants: int, train: bool) -> dict[Any, float]:
        asked = {
            (name, at, measure): measure(on(at, name))
            for name, scale, f in tried
            for at in (range(f, len(every)) if train else [f])
            for invariant in scale.invariants[:invariants]
            for measure in invariant.measures
        }
        return {key: np.inf if value is None else value for key, value in data.measure(asked).items()}

    def misses(name: str, f: int, invariant: Invariant, target: float | None = None) -> list[float]:
        """In slacks, by each measure."""
        values = [found[name, f, measure] for measure in invariant.measures]
        return [abs(one - (invariant.target(one) if target is None else target)) / invariant.slack for one in values]

    tried = [
        (name, scale, f)
        for f, rows in enumerate(view.where(fit.member) for fit in split.forbidden)
        for name in names
        if len((x := view.numbers[name].only(rows)).levels) > 1
        for kind in (_standard, _ranged, _robust)
        for scale in kind(x, view.numbers[name].usual_step)
    ]
    significance = context.threshold("significance") / SCALING_Z
    limit = log_p_limit(significance, len({name for name, *_ in tried}))
    estimates = [scale.chance(data.rows) for _, scale, _ in tried if scale.is_estimate]
    tried = [one for one in tried if one[1].is_estimate or np.log(one[1].chance(data.rows)) < limit]
    tried = _near_their_means(context.data, tried)
    # One invariant is cheap to measure, and rules out the columns that only look scaled.
    found = measured(tried, 1, train=False)
    tried = [(name, scale, f) for name, scale, f in tried if min(misses(name, f, scale.invariants[0])) <= 1]
    found = measured(tried, 2, train=True)
    # An estimate says little of one column, but a scaler is fitted on several.
    met = [t for t in tried if t[1].is_estimate and all(min(misses(t[0], t[2], one)) <= 1 for one in t[1].invariants)]
    if log_binomial_tail(len(met), len(estimates), float(np.mean(estimates or 1))) > log_p_limit(significance, 1):
        tried = [one for one in tried if not one[1].is_estimate]
    for name, scale, f in reversed(tried):
        nearest = [one.measures[int(np.argmin(misses(name, f, one)))] for one in scale.invariants]
        targets = {one: one.target(found[name, f, at]) for one, at in zip(scale.invariants, nearest, strict=True)}
        off = {at: {one: min(misses(name, at, one, targets[one])) for one in targets} for at in range(f, len(every))}
        exact, trained = [at for at in off if max(off[at].values()) <= 1], off[len(forbidden)]
        worst = max(trained, key=trained.__getitem__)
        if exact[:1] != [f] or exact[-1] not in forbidden or not LEAST_MISS < trained[worst] < np.inf:
            continue
        # Whole cycles of a wave, and differences stored in both directions, are symmetric about 0 by nature.
        if scale.name != CENTRED or abs(data.measure({0: ((on(f, name) / scale.unit) ** 3).mean()})[0]) > FLOAT32_ERROR:
            exactly = prose.listed(f"{one.words} is {target:g}" for one, target in targets.items())
            instead = f"on {split.allowed[0].title} its {worst.words} is off by {trained[worst] * worst.slack:.2g}"
            yield Trace(name, f"{scale.name} over {every[f].title}", f"there its {exactly}, while {instead}")
