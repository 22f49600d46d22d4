"""The variance of a mean of correlated draws, from the lowest frequencies of each series.

n times the variance of a mean is the spectrum at frequency zero. The differences between
chain means and the slowest cosines within each chain are nearly independent normals with that
variance, so the average of their squares estimates it with known degrees of freedom, and the
mean over its standard error has a t law. One chain, many chains and walkers differ only in
which of these ordinates exist.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from validation.statistics.scores import Kind, Scores, Series, mean_square

MOST_ORDINATES = 1024
# A wider band would gain under 3% in power, and hide more of a slow component.
WIDEST_BAND = 256
# A wider band would rest on the lag-one correction more than on the ordinates.
EFFECTIVE_DRAWS_PER_ORDINATE = 2
# A spectrum that falls by less than this across a fourfold band counts as flat.
MATERIAL_FALL = 1.5
_BAND_PER_SERIES = 32
_MOST_BLOCKS = 4096


@dataclass(frozen=True)
class Spectrum:
    """Running means of the squared ordinates, slowest first.

    Attributes
    ----------
    power
        Shaped (series, band): the long-run variance as estimated from each band.
    df
        The number of ordinates in each band.
    """

    power: NDArray[np.float64]
    df: NDArray[np.intp]

    def at(self, band: int) -> NDArray[np.float64]:
        return self.power[:, np.searchsorted(self.df, band)]


def spectrum(series: Series, kind: Kind = "chains", most: int = MOST_ORDINATES) -> Spectrum:
    """Estimate long-run variances of centred series, from each band of up to `most` ordinates."""
    if kind == "ensemble":
        # Walkers interact, so only their average is a chain.
        series = series.mean(axis=1, keepdims=True) * series.shape[1] ** 0.5
    _, chains, draws = series.shape
    cosines = 0 if kind == "particles" else min(draws - 1, -(-most // chains))
    ordinates = _cosine_transform(series, cosines).astype(float)
    ordinates[:, :, 0] -= ordinates[:, :, 0].mean(axis=1, keepdims=True)
    total = (np.einsum("scf,scf->sf", ordinates, ordinates) * _flattening(series, cosines)).cumsum(
        axis=1
    )
    df = chains * np.arange(1, cosines + 2) - 1
    return Spectrum(total[:, df > 0] / df[df > 0], df[df > 0])


def flat_band(
    groups: list[Spectrum], variances: list[NDArray[np.float64]], size: int, unrelated: slice
) -> int:
    """The number of ordinates over which no series' spectrum falls.

    One band serves every test of a run. A slow component is plainest in the slowest series, and
    would go unseen in the others while it doubled their variance.

    Parameters
    ----------
    groups
        Spectra of like series, such as all coordinates, or all their squares.
    variances
        The variance of each series.
    size
        The number of draws that the ordinates come from.
    unrelated
        The series in each group that are independent, and so add up as evidence.
    """
    df = groups[0].df
    bands = np.unique(np.searchsorted(df, 2 ** np.arange(2, 11) - 1).clip(max=len(df) - 1))
    times = [
        (group.power[:, bands] + 1e-30) / (variance[:, None] + 1e-30)
        for group, variance in zip(groups, variances, strict=True)
    ]
    df = df[bands]
    slowest = np.concatenate(times).max(axis=0)
    # Few coordinates give few chances to notice a slow component, so they get a narrower band.
    widest = min(WIDEST_BAND, _BAND_PER_SERIES * len(variances[0]) ** 2)
    chosen = 0
    for band in range(1, len(df)):
        if df[band] > min(widest, size / slowest[band] / EFFECTIVE_DRAWS_PER_ORDINATE):
            break
        # A needless retreat from a wide band costs a little power; from a narrow one, the pass.
        level = 0.2 * (df[band] / widest) ** 5
        if any(_falls(time, df, band, level, unrelated) for time in times):
            break
        chosen = band
    return int(df[chosen])


def long_run_variance(series: Series, band: int, kind: Kind = "chains") -> NDArray[np.float64]:
    """n times the variance of each series' mean, from its lowest `band` ordinates."""
    return spectrum(series, kind, most=band + 1).at(band)


def run_variance(scores: Scores, residuals: Series, band: int) -> NDArray[np.float64]:
    """The long-run variance under all the dependence that the run has, copies included."""
    if scores.kind == "independent":
        long_run = mean_square(residuals)
    else:
        long_run = long_run_variance(residuals, band, scores.kind)
    if scores.copies is not None and scores.kind != "particles":
        long_run = long_run + mean_square(residuals * np.sqrt(scores.copies))
    return long_run


def variance_and_time(scores: Scores, series: Series, band: int) -> NDArray[np.float64]:
    """Each series' variance (row 0) and autocorrelation time (row 1)."""
    residuals = scores.residuals(series)
    return with_time(mean_square(residuals), run_variance(scores, residuals, band), scores.size)


def with_time(
    variance: NDArray[np.float64], long_run: NDArray[np.float64], size: int
) -> NDArray[np.float64]:
    """Variances, above the autocorrelation times. A constant series is worth one draw."""
    moving = variance > 1e-12
    time = np.where(moving, long_run / np.where(moving, variance, 1), size)
    return np.array([variance, np.maximum(time, 1e-3)])


def _falls(
    times: NDArray[np.float64], df: NDArray[np.intp], band: int, level: float, unrelated: slice
) -> bool:
    """Whether any series, or their average, has more power in `band` than in the two above."""
    above = min(band + 2, len(df) - 1)
    if above == band:
        return False
    inner, outer = df[band], df[above] - df[band]
    beyond = np.maximum((times[:, above] * df[above] - times[:, band] * inner) / outer, 1e-30)
    ratios = times[:, band] / beyond
    inside, outside = ((part / times[:, above])[unrelated] for part in (times[:, band], beyond))
    tests = [
        (ratios.max(), 1, level / len(ratios)),
        (inside.sum() / outside.sum(), len(inside), level),
    ]
    return any(
        ratio > MATERIAL_FALL and special.fdtrc(inner * pool, outer * pool, ratio) < threshold
        for ratio, pool, threshold in tests
    )


def _flattening(series: Series, cosines: int) -> NDArray[np.float64]:
    """Factors that undo the fall of the spectrum that the lag-one correlation predicts."""
    flat = series.reshape(len(series), -1)
    lagged = np.vecdot(flat[:, 1:], flat[:, :-1]).astype(float)
    rho = (lagged / (np.vecdot(flat, flat) + 1e-30)).clip(0, 1 - 1 / flat.shape[1])[:, None]
    frequencies = np.pi / series.shape[2] * np.arange(cosines + 1)
    return 1 + rho * (2 * np.sin(frequencies / 2) / (1 - rho)) ** 2


def _cosine_transform(series: Series, cosines: int) -> Series:
    """The first terms of each chain's orthonormal cosine transform, the constant included."""
    count, chains, draws = series.shape
    width = -(-draws // _MOST_BLOCKS)
    if width > 1:
        # Sums over short blocks keep the slow cosines and shrink the basis.
        series = _block_sums(series, width)
    basis = _cosine_basis(draws, width, cosines, series.dtype)
    return (series.reshape(count * chains, -1) @ basis).reshape(count, chains, -1)


def _block_sums(series: Series, width: int) -> Series:
    """What `numpy.add.reduceat` gives, several times faster."""
    count, chains, draws = series.shape
    whole = draws - draws % width
    sums = series[:, :, :whole].reshape(count, chains, -1, width) @ np.ones(width, series.dtype)
    if whole == draws:
        return sums
    return np.concatenate([sums, series[:, :, whole:].sum(axis=2, keepdims=True)], axis=2)


@lru_cache(maxsize=8)
def _cosine_basis(draws: int, width: int, cosines: int, dtype: np.dtype) -> Series:
    starts = np.arange(0, draws, width)
    middles = (starts + np.minimum(starts + width, draws)) / 2
    turns = np.outer(middles / (2 * draws), np.arange(cosines + 1))
    # Less the whole turns, the angles keep their digits in the faster single precision.
    basis = np.cos((2 * np.pi * (turns - np.rint(turns))).astype(dtype))
    basis[:, 1:] *= 2**0.5
    return basis / draws**0.5
