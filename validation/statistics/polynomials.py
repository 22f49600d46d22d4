"""Bounded functions of a standard normal that have mean 0 and variance 1 and are uncorrelated.

They are polynomials in u = z / sqrt(z^2 + c^2). Near the centre they resemble the Hermite
polynomials, which have the most power; unlike those, one far draw cannot dominate their mean.
"""

import numpy as np

from validation.statistics.scores import Series

# The c above. Tuned by simulation: `verdict_power --development`.
_SOFTNESS = 4.5


def _squash(z: Series) -> Series:
    return z / np.sqrt(z * z + _SOFTNESS**2)


def _orthonormal_coefficients() -> list[list[float]]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(120)
    powers = np.vander(_squash(nodes), 5, increasing=True)
    triangle = np.linalg.qr(powers * np.sqrt(weights / weights.sum())[:, None], mode="r")
    coefficients = np.linalg.solve(triangle, np.diag(np.sign(np.diag(triangle))))
    return coefficients.T.tolist()


_COEFFICIENTS = _orthonormal_coefficients()


def polynomial(z: Series, degree: int) -> Series:
    """Degree 1 responds to location, 2 to scale, 3 to skew and 4 to the weight of the tails."""
    u = _squash(z)
    square = u * u
    # Each polynomial has only odd or only even powers.
    leading, *lower = _COEFFICIENTS[degree][degree::-2]
    value = leading * u if degree == 1 else leading * square + lower[0]
    if degree == 3:
        value *= u
    elif degree == 4:
        value *= square
        value += lower[1]
    return value
