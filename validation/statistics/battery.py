"""Run every family of tests under one family-wise false-alarm rate."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from validation.statistics.families import Family, marginal_families
from validation.statistics.joint import chain_pairs, joint_families, radius_family
from validation.statistics.long_run import (
    EFFECTIVE_DRAWS_PER_ORDINATE,
    WIDEST_BAND,
    run_variance,
)
from validation.statistics.scores import Scores, Series, chunks, mean_square

# Each kind's share of the false-alarm rate, split evenly among its features (Bonferroni).
SHARES = {
    "location": 16,
    "scale": 18,
    "skew": 6,
    "tails": 6,
    "shape": 3,
    "pooled location": 5,
    "pooled scale": 10,
    "pooled skew": 3,
    "pooled tails": 3,
    "dependence": 10,
    "curvature": 3,
    "spread dependence": 2,
    "radius": 3,
    "joint location": 4,
    "joint covariance": 4,
    "chain dependence": 2,
}
# The share of the test for draws that lie too far out, which is not a test of a mean.
OUTLIER_SHARE = 0.02
# Below this many ordinates an estimate of variance is not worth testing with.
NARROWEST_BAND = 3
_PROBES = 8


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The tests of one family's most suspect features, and of a spread of the others.

    Attributes
    ----------
    features
        Which features were tested. Of location and scale, all.
    errors
        The standard errors of their means.
    times
        Their autocorrelation times.
    allowed
        How far a mean may lie from zero without counting against it.
    share
        One feature's share of the false-alarm rate.
    p_values
        Two-sided, and divided by `share`, so that they compare with the overall rate.
    """

    family: Family
    features: NDArray[np.intp]
    errors: NDArray[np.float64]
    times: NDArray[np.float64]
    df: float
    allowed: float
    share: float
    p_values: NDArray[np.float64]

    def margin(self, false_alarm: float) -> NDArray[np.float64]:
        """How far beyond `allowed` each mean must lie to fail."""
        return -special.stdtrit(self.df, false_alarm * self.share / 2) * self.errors


def run_battery(scores: Scores, band: int, tolerance: float = 0.0) -> list[Outcome]:
    """Test every family. The location and the scale family come first, in that order."""
    families = marginal_families(scores)
    # Many errors of scale, each within the tolerance, would add up to a large one of the radius.
    rescaled = scores.standardised() if tolerance else scores
    for block in scores.blocks:
        families += [*joint_families(scores, block, band), radius_family(rescaled, block)]
    pairs, steps = None, scores
    if scores.z.shape[1] > 1 and scores.z.shape[2] > NARROWEST_BAND and scores.kind != "particles":
        pairs, steps = chain_pairs(scores)
        families.append(pairs)
    families.sort(key=lambda family: list(SHARES).index(family.kind))

    features = Counter[str]()
    for family in families:
        features[family.kind] += len(family.means)
    total = sum(SHARES[kind] for kind in features) / (1 - OUTLIER_SHARE)
    outcomes: list[Outcome] = []
    for family in families:
        share = SHARES[family.kind] / total / features[family.kind]
        if family is pairs:
            # Copied chains upset the run's band, so this test cannot rely on it.
            slowest = max(outcome.times.max() for outcome in outcomes[:2])
            own = int(steps.size / slowest / EFFECTIVE_DRAWS_PER_ORDINATE)
            own = max(min(own, WIDEST_BAND, steps.size - 1), NARROWEST_BAND)
            outcomes.append(_test(family, steps, own, share, tolerance, 0.0))
        else:
            # A bin that is seldom visited shows too little of its own memory.
            least_time = float(np.median(outcomes[1].times)) if family.kind == "shape" else 0.0
            outcomes.append(_test(family, scores, band, share, tolerance, least_time))
    return outcomes


def _test(
    family: Family, scores: Scores, band: int, share: float, tolerance: float, least_time: float
) -> Outcome:
    count = len(family.means)
    if family.kind in ("location", "scale") or count <= 2 * _PROBES:
        features = typical = np.arange(count)
    else:
        typical = np.arange(_PROBES)
        suspects = np.argpartition(-np.abs(family.means), _PROBES)[:_PROBES]
        features = np.concatenate([typical * (count - 1) // (_PROBES - 1), suspects])
    parts = [
        variance_and_time(scores, family.series(features[chunk]), band)
        for chunk in chunks(len(features), scores.size)
    ]
    variances, times = np.concatenate(parts, axis=1)
    # Among many estimates some are low by chance, and those are the ones that would raise alarms.
    least_time = max(least_time, float(np.median(times[typical])))
    long_run = _trusted_variance(variances, family, scores) * np.maximum(times, least_time)
    errors = np.sqrt(long_run / scores.size)
    # The band was chosen from these draws. With few coordinates, a lucky one can choose it.
    chosen = scores.kind in ("chains", "ensemble")
    df = max(band / (1 + chosen / len(scores.z) ** 2), min(band, 5))
    allowed = family.response * tolerance * (1 + tolerance) + family.slack + _unseen(scores)
    excess = np.maximum(np.abs(family.means[features]) - allowed, 0)
    return Outcome(
        family=family,
        features=features,
        errors=errors,
        times=times,
        df=df,
        allowed=allowed,
        share=share,
        p_values=np.minimum(2 * special.stdtr(df, -excess / errors) / share, 1),
    )


def _unseen(scores: Scores) -> float:
    """How far a mean can be off because a weighted run has yet to reach the target's tails.

    They hold about the mass of the heaviest draw so far, and a feature is up to ten there.
    """
    return 0.0 if scores.weights is None else 10 * (float(scores.weights.max()) - 1) / scores.size


def _trusted_variance(
    sampled: NDArray[np.float64], family: Family, scores: Scores
) -> NDArray[np.float64]:
    """The variance that makes a mean over its error closest to normal, erring on the high side.

    The mean of a skewed feature has a long tail on the side where its sampled variance is high.
    The cube root of the sampled variance cancels that skew for independent draws, and the square
    root for a Markov chain, whose mean is half as skewed again.
    """
    exact = family.variance * scores.weight_cost
    if not family.variance_known or scores.weights is not None:
        return np.maximum(sampled, exact)
    ratio = np.maximum(sampled / exact, 0.4)
    return exact * ratio ** np.where(ratio > 1, 1 / 2, 1 / 4)


def variance_and_time(scores: Scores, series: Series, band: int) -> NDArray[np.float64]:
    """Each series' variance (row 0) and autocorrelation time (row 1)."""
    residuals = scores.residuals(series)
    variance = mean_square(residuals)
    long_run = run_variance(scores, residuals, band)
    # A constant series is worth one draw.
    moving = variance > 1e-12
    time = np.where(moving, long_run / np.where(moving, variance, 1), scores.size)
    return np.array([variance, np.maximum(time, 1e-3)])
