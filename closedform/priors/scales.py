"""A standard deviation or a length that is either known or has a prior."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from closedform.inputs import Array, InputError, as_positive


class Scale(NamedTuple):
    """A known number, or a hyperparameter.

    Attributes
    ----------
    name
        The hyperparameter's, or None if the scale is `fixed`.
    prior
        A distribution on positive numbers, or "flat".
    is_variance
        Whether the hyperparameter is the square of the scale.
    typical
        About how large the data say that the scale is.
    """

    fixed: float = np.nan
    name: str | None = None
    prior: Any = None
    is_variance: bool = False
    typical: float | None = None

    def __str__(self) -> str:
        return self.name or f"{self.fixed:g}"

    def sd(self, h: Mapping[str, Array]) -> Array:
        """Return the scale for each of n values of the hyperparameters."""
        if self.name is None:
            return np.full(len(next(iter(h.values()))), self.fixed)
        return np.sqrt(h[self.name]) if self.is_variance else h[self.name]


def is_prior(value: Any) -> bool:
    """Say whether a value is meant as a distribution, and not as numbers."""
    return isinstance(value, str) or any(hasattr(value, name) for name in ("logpdf", "logpmf"))


def as_scale(value: Any, argument: str, name: str, typical: float | None = None) -> Scale:
    """Read a positive number or a prior. An `argument` that ends in "variance" is a square."""
    is_variance = argument.endswith("variance")
    if hasattr(value, "owner"):
        raise InputError(
            f"{argument} takes a SciPy distribution, not a PyMC one. For pm.HalfNormal(sigma=2), "
            "pass scipy.stats.halfnorm(scale=2)."
        )
    if not is_prior(value):
        return Scale(fixed=as_positive(value, argument) ** (0.5 if is_variance else 1))
    if isinstance(value, str) and value != "flat":
        raise InputError(
            f"{argument} must be a number, a distribution such as scipy.stats.halfnorm(scale=2), "
            f"or 'flat'; got {value!r}."
        )
    return Scale(np.nan, name + "2" * is_variance, value, is_variance, typical or None)


def one_of(**arguments: Any) -> tuple[Any, str]:
    """Return the value and name of the one argument that is not None."""
    given = [(value, name) for name, value in arguments.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"Give exactly one of {' and '.join(arguments)}, got {len(given)}.")
    return given[0]
