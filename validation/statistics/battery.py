"""Run every family of tests under one family-wise false-alarm rate."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from validation.statistics.families import Family, marginal_families
from validation.statistics.joint import chain_pairs, joint_families, radius_family
from validation.statistics.long_run import (
    EFFECTIVE_DRAWS_PER_ORDINATE,
    WIDEST_BAND,
    variance_and_time,
)
from validation.statistics.mixing import Mixing
from validation.statistics.scores import Scores, chunks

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


def run_battery(scores: Scores, mixing: Mixing, tolerance: float = 0.0) -> list[Outcome]:
    """Test every family. The location and the scale family come first, in that order."""
    band, families = mixing.band, marginal_families(scores)
    # Many errors of scale, each within the tolerance, would add up to a large one of the radius.
    rescaled = scores.standardised() if tolerance else scores
    for block in scores.blocks:
        families += [*joint_families(scores, block, band), radius_family(rescaled, block)]
    families.sort(key=lambda family: list(SHARES).index(family.kind))
    counts = Counter[str]()
    for family in families:
        counts[family.kind] += len(family.means)
    _, chains, length = scores.z.shape
    paired = chains > 1 and length > NARROWEST_BAND and scores.kind != "particles"
    if paired:
        pairs, steps = chain_pairs(scores)
        counts[pairs.kind] = len(pairs.means)
    total = sum(SHARES[kind] for kind in counts) / (1 - OUTLIER_SHARE)
    shares = {kind: SHARES[kind] / total / count for kind, count in counts.items()}

    samples = [
        _Sample(family, _features_to_test(family), *mixing.measured[family.kind])
        for family in families[: len(mixing.measured)]
    ]
    outcomes: list[Outcome] = []
    for sample in samples + _measure(families[len(samples) :], scores, band):
        kind = sample.family.kind
        # A bin that is seldom visited shows too little of its own memory.
        least_time = median(outcomes[1].times.tolist()) if kind == "shape" else 0.0
        outcomes.append(_test(sample, scores, band, shares[kind], tolerance, least_time))
    if paired:
        # Copied chains upset the run's band, so this test cannot rely on it.
        slowest = max(outcome.times.max() for outcome in outcomes[:2])
        own = int(steps.size / slowest / EFFECTIVE_DRAWS_PER_ORDINATE)
        own = max(min(own, WIDEST_BAND, steps.size - 1), NARROWEST_BAND)
        (sample,) = _measure([pairs], steps, own)
        outcomes.append(_test(sample, steps, own, shares[pairs.kind], tolerance, 0.0))
    return outcomes


class _Sample(NamedTuple):
    """The features of a family that are tested, with their variances and autocorrelation times."""

    family: Family
    features: NDArray[np.intp]
    variances: NDArray[np.float64]
    times: NDArray[np.float64]


def _is_tested_whole(family: Family) -> bool:
    return family.kind in ("location", "scale") or len(family.means) <= 2 * _PROBES


def _features_to_test(family: Family) -> NDArray[np.intp]:
    """All of them, or else an even spread followed by those whose means are farthest out."""
    count = len(family.means)
    if _is_tested_whole(family):
        return np.arange(count)
    suspects = np.argpartition(-np.abs(family.means), _PROBES)[:_PROBES]
    return np.concatenate([np.arange(_PROBES) * (count - 1) // (_PROBES - 1), suspects])


def _measure(families: list[Family], scores: Scores, band: int) -> list[_Sample]:
    """Families share their calls of `variance_and_time`, whose overhead dominates a short run."""
    tested = [_features_to_test(family) for family in families]
    features = np.concatenate(tested)
    owners = np.repeat(np.arange(len(families)), list(map(len, tested)))
    parts = []
    for chunk in chunks(len(features), scores.size):
        series = [
            families[owner].series(features[chunk[owners[chunk] == owner]])
            for owner in np.unique(owners[chunk])
        ]
        parts.append(variance_and_time(scores, np.concatenate(series), band))
    measured = np.concatenate(parts, axis=1)
    return [
        _Sample(family, tested[owner], *measured[:, owners == owner])
        for owner, family in enumerate(families)
    ]


def _test(
    sample: _Sample, scores: Scores, band: int, share: float, tolerance: float, least_time: float
) -> Outcome:
    family, features, variances, times = sample
    # Among many estimates some are low by chance, and those are the ones that would raise alarms.
    typical = times if _is_tested_whole(family) else times[:_PROBES]
    least_time = max(least_time, median(typical.tolist()))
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
