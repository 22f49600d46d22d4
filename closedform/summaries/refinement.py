"""Polish a least-squares solution against the data, with sums in twice the working precision."""

import numpy as np

from closedform.inputs import Array
from closedform.triangular import solve


def refine(X: Array, t: Array, upper: Array, weights: Array) -> Array:
    """Correct `weights` by the normal equations, given the upper factor of XᵀX.

    A factorisation alone leaves each weight with an error set by the largest term of the fit,
    which is many digits of a small intercept.
    """
    table = np.column_stack([X, t]).astype(float, copy=False)
    with np.errstate(all="ignore"):
        for _ in range(2):
            residual = _accurate_product(table, np.append(-weights, 1.0))
            unit = np.ldexp(1.0, np.frexp(np.abs(residual).max())[1])
            gradient = _accurate_product(table.T[:-1], residual / unit)
            step = unit * solve(upper, solve(upper.T, gradient, lower=True))
            if np.isfinite(step).all():
                weights = weights + step
    return weights


def _accurate_product(matrix: Array, vector: Array) -> Array:
    """Return ``matrix @ vector``, with an error near eps² of the terms before the last rounding."""
    (a, a_low), (b, b_low) = _halves(matrix), _halves(vector)
    terms = matrix * vector
    errors = (((a * b - terms) + a * b_low) + a_low * b) + a_low * b_low
    # Rounded to one coarse grid, the terms add up without error.
    grid = np.ldexp(4.0, np.frexp(np.abs(terms).sum(axis=1, keepdims=True))[1])
    coarse = (terms + grid) - grid
    return coarse.sum(axis=1) + ((terms - coarse) + errors).sum(axis=1)


def _halves(x: Array) -> tuple[Array, Array]:
    """Split into two parts of 26 bits, whose products are exact (Dekker)."""
    stretched = x * (2**27 + 1)
    high = stretched - (stretched - x)
    return high, x - high
