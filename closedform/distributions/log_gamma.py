"""Gamma functions, arranged so that nothing cancels when the degrees of freedom are large."""

from typing import Any

import numpy as np
from scipy import special

from closedform.inputs import Array

LOG_2PI = float(np.log(2 * np.pi))
_STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)


def stirling_error(a: Any) -> Array:
    """Return log Γ(a) minus Stirling's approximation (a - 1/2) log a - a + log(2π) / 2."""
    small, inverse = np.minimum(a, 10.0), 1 / np.maximum(a, 10.0)
    direct = special.gammaln(small) - (small - 0.5) * np.log(small) + small - LOG_2PI / 2
    series = inverse * np.polyval(_STIRLING_SERIES[::-1], inverse**2)
    return np.where(np.less(a, 10), direct, series)


def log_gamma_ratio(a: Any, step: Any) -> Array:
    """Return log Γ(a + step) - log Γ(a)."""
    leading = (a - 0.5) * np.log1p(step / a) + step * (np.log(a + step) - 1)
    return leading + (stirling_error(a + step) - stirling_error(a))


def log_multigamma_ratio(a: float, step: float, size: int) -> float:
    """Return log Γ_d(a + step) - log Γ_d(a) for d = size."""
    return float(log_gamma_ratio(a - np.arange(size) / 2, step).sum())


def log_gamma_peak(a: float) -> float:
    """Return the greatest log density of log g, for g ~ Gamma(a). It is reached at g = a."""
    return float((np.log(a) - LOG_2PI) / 2 - stirling_error(a))


def log_gamma_drop(ratio: Array) -> Array:
    """Return how far below its peak that log density is at g = a * ratio, divided by a."""
    return ratio - 1 - np.log(ratio)
