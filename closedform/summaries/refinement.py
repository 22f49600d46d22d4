"""Polish a least-squares solution against the data, with sums in twice the working precision."""

import numpy as np

from closedform.inputs import Array
from closedform.triangular import solve


def refine(X: Array, t: Array, upper: Array, weights: Array) -> Array:
    """Correct `weights` by the normal equations, given the upper factor of XᵀX.

    A factorisation alone leaves each weight with an error set by the largest term of the fit,
    which is many digits of a small intercept.
    """
    columns = np.empty((len(weights) + 1, len(X)))
    columns[:-1], columns[-1:] = X.T, t.T
    with np.errstate(all="ignore"):
        table = _with_halves(columns)
        for _ in range(2):
            residual = _accurate_sum(table, np.append(-weights, 1.0)[:, None], axis=0)
            unit = np.ldexp(1.0, np.frexp(np.abs(residual).max())[1])
            gradient = _accurate_sum(table, residual / unit, axis=1)[:-1]
            step = unit * solve(upper, solve(upper.T, gradient, lower=True))
            if np.isfinite(step).all():
                weights = weights + step
    return weights


def _accurate_sum(table: tuple[Array, Array, Array], factors: Array, axis: int) -> Array:
    """Sum ``table * factors``, with an error near eps² of the terms before the last rounding."""
    (a, a_high, a_low), (b, b_high, b_low) = table, _with_halves(factors)
    terms = a * b
    errors = (((a_high * b_high - terms) + a_high * b_low) + a_low * b_high) + a_low * b_low
    # Rounded to one coarse grid, the terms add up without error.
    grid = np.ldexp(4.0, np.frexp(np.abs(terms).sum(axis=axis, keepdims=True))[1])
    coarse = (terms + grid) - grid
    return coarse.sum(axis=axis) + ((terms - coarse) + errors).sum(axis=axis)


def _with_halves(x: Array) -> tuple[Array, Array, Array]:
    """Return x and its two parts of 26 bits, whose products are exact (Dekker)."""
    stretched = x * (2**27 + 1)
    high = stretched - (stretched - x)
    return x, high, x - high
