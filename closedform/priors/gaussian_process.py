"""A Gaussian-process regression, as the fit and its twin receive it."""

from typing import Any, NamedTuple

import numpy as np

from closedform.inputs import Array, Columns, InputError, as_number, read_rows, read_target
from closedform.priors.scales import Scale, as_scale

KERNELS = ("exp_quad", "matern52", "matern32", "matern12")
_MOST_ROWS = 2000


class GaussianProcessModel(NamedTuple):
    """t = f(x) + noise, with cov(f) = amplitude² correlation(|x - x'| / lengthscale)."""

    inputs: Array
    columns: Columns
    targets: Array
    kernel: str
    lengthscale: Scale
    amplitude: Scale
    noise: Scale
    mean: float
    jitter: float

    @property
    def scales(self) -> tuple[Scale, Scale, Scale]:
        return self.lengthscale, self.amplitude, self.noise

    def correlation(self, r: Array) -> Array:
        """Rasmussen and Williams (2006), equations 4.9 and 4.17."""
        match self.kernel:
            case "exp_quad":
                return np.exp(-(r**2) / 2)
            case "matern52":
                return (1 + 5**0.5 * r + 5 / 3 * r**2) * np.exp(-(5**0.5) * r)
            case "matern32":
                return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)
            case _:
                return np.exp(-r)


def gaussian_process_model(
    X: Any,
    t: Any,
    *,
    lengthscale: Any,
    amplitude: Any,
    noise_sd: Any,
    kernel: str,
    mean: float,
    jitter: float,
) -> GaussianProcessModel:
    """Check the arguments of `closedform.gaussian_process`."""
    rows = read_rows(X)
    if not 0 < rows.count <= _MOST_ROWS:
        raise InputError(f"X must have from 1 to {_MOST_ROWS:,} rows, got {rows.count:,}.")
    if kernel not in KERNELS:
        raise InputError(f"kernel must be one of {KERNELS}, got {kernel!r}.")
    if as_number(jitter, "jitter") < 0:
        raise InputError(f"jitter must be at least 0, got {jitter:g}.")
    inputs = rows.finite().astype(float)
    targets = read_target(t, X, rows.count).values[:, 0].astype(float)
    return GaussianProcessModel(
        inputs,
        rows.columns,
        targets,
        kernel,
        as_scale(lengthscale, "lengthscale", "lengthscale", float(np.ptp(inputs, axis=0).max())),
        as_scale(amplitude, "amplitude", "amplitude", float(targets.std())),
        as_scale(noise_sd, "noise_sd", "sigma", float(targets.std())),
        as_number(mean, "mean"),
        float(jitter),
    )
