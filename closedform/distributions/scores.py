"""Normal scores Φ⁻¹(F(x)) of the t and gamma laws, and their inverses.

Whitening spends its time here. Each law has a cheap statistic u, the signed root of twice the
fall in its log density, that is nearly standard normal. The exact score is u plus a smooth
correction, so one Chebyshev series for each shape parameter gives it to rounding error, many
times faster than the incomplete beta and gamma functions. A second series gives u from the score.
In the tails the probability is integrated on the log scale, where it cannot underflow.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import special

from closedform.distributions.log_gamma import log_gamma_drop, log_gamma_peak, log_gamma_ratio
from closedform.inputs import Array

type Map = Callable[[Array, Any], Array]

_REACH = 7.0
# Shorter, so that the statistics of these scores lie within the reach above.
_INVERSE_REACH = 6.0
_TAIL = 4.0
_TERMS = 128


def t_to_normal(ratio: Array, df: Array | float) -> Array:
    """Return the normal score of t = ratio * sqrt(df), under Student's t."""
    size = np.abs(ratio)
    fall = np.log1p(size * size)
    if (huge := size > 1e150).any():
        fall[huge] = 2 * np.log(size[huge])
    return np.sign(ratio) * _t_score(np.sqrt(df * fall), df)


def normal_to_t(z: Array, df: Array | float) -> Array:
    """Invert `t_to_normal`."""
    fall = _by_series(_t_statistic, np.abs(z), df, 0.0, _INVERSE_REACH) ** 2 / df
    return np.sign(z) * np.exp(fall / 2) * np.sqrt(-np.expm1(-fall))


def gamma_to_normal(ratio: Array, shape: float) -> Array:
    """Return the normal score of g = ratio * shape, under Gamma(shape)."""
    drop = np.where(ratio == np.inf, np.inf, log_gamma_drop(ratio))
    u = np.copysign(np.sqrt(2 * shape * np.abs(drop)), ratio - 1)
    return _gamma_score(u, shape)


def normal_to_gamma(z: Array, shape: float) -> Array:
    """Invert `gamma_to_normal`."""
    u = _by_series(_gamma_statistic, z, shape, -_INVERSE_REACH, _INVERSE_REACH)
    return np.exp(_log_ratio(u, shape))


def _t_score(u: Array, df: Array | float) -> Array:
    return _by_series(_exact_t_score, u, df, 0.0, _REACH)


def _gamma_score(u: Array, shape: float) -> Array:
    return _by_series(_exact_gamma_score, u, shape, -_REACH, _REACH)


def _t_statistic(z: Array, df: float) -> Array:
    return _invert(_t_score, z, df)


def _gamma_statistic(z: Array, shape: float) -> Array:
    return _invert(_gamma_score, z, shape)


def _invert(score: Map, z: Array, parameter: float) -> Array:
    """Solve ``score(u) = z`` by Newton's method. The slope is near 1 everywhere."""
    u = z.astype(float)
    for _ in range(50):
        size = 1 + np.abs(u)
        here, ahead = score(np.array([u, u + 1e-7 * size]), parameter)
        step = (here - z) * (1e-7 * size) / (ahead - here)
        u -= step
        if not (np.abs(step) > 1e-9 * size).any():
            break
    return u


def _by_series(slow: Map, x: Array, parameter: Any, start: float, end: float) -> Array:
    """Return ``slow(x, parameter)``, from its series where x is between `start` and `end`.

    An array of parameters gets no series.
    """
    if isinstance(parameter, np.ndarray) and parameter.ndim:
        series, parameter = None, np.broadcast_to(parameter, x.shape)[np.isfinite(x)]
    else:
        series = _correction_series(slow, parameter, start, end)
    if series is None:
        y, beyond = x.copy(), np.isfinite(x)
    else:
        y = x + _clenshaw(series, x * (2 / (end - start)) - (end + start) / (end - start))
        beyond = np.abs(x) > end
    if beyond.any():
        far = x[beyond]
        finite = np.isfinite(far)
        far[finite] = slow(far[finite], parameter)
        y[beyond] = far
    return y


@lru_cache(maxsize=8192)
def _correction_series(slow: Map, parameter: float, start: float, end: float) -> Array | None:
    """Expand ``slow(x) - x``, or return None if that does not converge."""
    nodes, transform = _chebyshev_rule()
    x = start + (nodes + 1) * (end - start) / 2
    series = transform @ (slow(x, parameter) - x)
    # A gamma variable in double precision fixes its score no better than this.
    noise = 1e-15 * (1 + np.sqrt(parameter) / 10 * (start < 0))
    needed = 1 + max(np.flatnonzero(~(np.abs(series) <= noise)), default=0)
    return series[: max(needed, 2)] if needed < _TERMS - 8 else None


@cache
def _chebyshev_rule() -> tuple[Array, Array]:
    odd = 2 * np.arange(_TERMS) + 1
    angles = np.outer(np.arange(_TERMS), odd) % (4 * _TERMS) * (np.pi / (2 * _TERMS))
    transform = np.cos(angles) * (2 / _TERMS)
    transform[0] /= 2
    return np.cos(angles[1]), transform


def _clenshaw(series: Array, x: Array) -> Array:
    """Sum a Chebyshev series in place, which NumPy's `chebval` does not."""
    twice = 2 * x
    last, before, spare = np.full_like(x, series[-1]), np.zeros_like(x), np.empty_like(x)
    for coefficient in series[-2:0:-1].tolist():
        np.multiply(twice, last, out=spare)
        spare -= before
        spare += coefficient
        last, before, spare = spare, last, before
    return x * last - before + series[0]


@cache
def _laguerre_rule() -> tuple[Array, Array]:
    return np.polynomial.laguerre.laggauss(32)


def _exact_t_score(u: Array, df: Array | float) -> Array:
    fall = u * u / df
    z = -special.ndtri(special.stdtr(df, -np.sqrt(df * np.expm1(fall))))
    tail = (u > _TAIL) | (fall > 40)
    # The tail probability is the integral of exp(-y df/2) / sqrt(1 - exp(-y)) above `fall`.
    nodes, weights = _laguerre_rule()
    df = np.broadcast_to(df, u.shape)[tail]
    integral = (-np.expm1(-(fall[tail, None] + nodes * (2 / df[:, None])))) ** -0.5 @ weights
    constant = log_gamma_ratio(df / 2, 0.5) - np.log(df * np.sqrt(np.pi))
    z[tail] = -special.ndtri_exp(constant - u[tail] ** 2 / 2 + np.log(integral))
    return z


def _exact_gamma_score(u: Array, shape: float) -> Array:
    log_ratio = _log_ratio(u, shape)
    g = shape * np.exp(log_ratio)
    # SciPy's series stops early in the lower tail of a large shape; quadrature does not.
    tail = ((np.abs(u) > _TAIL) & ((u > 0) | (shape > 10))) | (log_ratio < -40)
    z = np.empty_like(u)
    below, above = special.gammainc(shape, g[~tail]), special.gammaincc(shape, g[~tail])
    z[~tail] = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    # The density of log g, integrated outwards in steps of 1 / slope.
    nodes, weights = _laguerre_rule()
    slope = shape * np.expm1(log_ratio[tail])
    steps = nodes / slope[:, None]
    integral = np.exp(-g[tail, None] * (np.expm1(steps) - steps)) @ weights
    log_tail = log_gamma_peak(shape) - u[tail] ** 2 / 2 + np.log(integral / np.abs(slope))
    z[tail] = -np.sign(u[tail]) * special.ndtri_exp(log_tail)
    return z


def _log_ratio(u: Array, shape: float) -> Array:
    """Solve exp(s) - 1 - s = u² / (2 shape) for s with the sign of u."""
    root = u / np.sqrt(shape)
    drop = root * root / 2
    series = root * (1 - root * (1 / 6 - root * (1 / 36 - root * (1 / 270 - root / 4320))))
    s = np.where(root > 0, np.log1p(root + drop), root - drop)
    s = np.where(np.abs(root) < 2, series, s)
    for _ in range(5):
        rise = np.expm1(s)
        s = s - (rise - s - drop) / rise
    return np.where(np.abs(root) < 1e-3, series, np.where(np.isinf(root), root, s))
