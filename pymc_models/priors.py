"""SciPy's distributions as PyMC's, for the priors of scales."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from closedform.inputs import InputError
from closedform.priors.scales import Scale

# From SciPy's name to PyMC's distribution, given SciPy's shape parameters and then its scale.
_FAMILIES: dict[str | None, Callable[..., Any]] = {
    "expon": lambda name, scale: pm.Exponential(name, scale=scale),
    "gamma": lambda name, shape, scale: pm.Gamma(name, shape, 1 / scale),
    "halfcauchy": lambda name, scale: pm.HalfCauchy(name, scale),
    "halfnorm": lambda name, scale: pm.HalfNormal(name, scale),
    "invgamma": lambda name, shape, scale: pm.InverseGamma(name, shape, scale),
    "lognorm": lambda name, sd, scale: pm.LogNormal(name, np.log(scale), sd),
    "weibull_min": lambda name, shape, scale: pm.Weibull(name, shape, scale),
}


def scale_variable(scale: Scale) -> Any:
    """Add an unknown scale to the model in context. Return it as an sd, or else its known value."""
    if scale.name is None:
        return np.float64(scale.fixed)
    variable = _variable(scale.name, scale.prior)
    return pt.sqrt(variable) if scale.is_variance else variable


def _variable(name: str, law: Any) -> Any:
    if isinstance(law, str):
        return pm.HalfFlat(name)
    family = getattr(getattr(law, "dist", None), "name", None)
    if family == "uniform":
        return pm.Uniform(name, *law.support())
    if family not in _FAMILIES or law.support()[0] != 0:
        raise InputError(
            f"The twin takes a uniform prior for {name}, or one of SciPy's {list(_FAMILIES)} "
            "that starts at zero. For any other, write the model in PyMC yourself."
        )
    shapes = (law.dist.shapes or "").replace(",", " ").split()
    given = {"scale": 1} | dict(zip([*shapes, "loc", "scale"], law.args, strict=False)) | law.kwds
    return _FAMILIES[family](name, *(np.float64(given[key]) for key in [*shapes, "scale"]))
