"""Starting values that leave the prior's draws alone.

PyMC's `initval` would do, except that `pm.sample_smc` then starts every particle there and not
at draws from the prior, and `pm.do` refuses the model. A support point has neither drawback.
"""

from typing import Any

import pymc as pm
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import InvGammaRV

from pymc_models.distributions.algebra import as_float


def start_at_centres(model: pm.Model) -> pm.Model:
    """Make each free variable start at the centre of its standardising transform."""
    for rv in model.free_RVs:
        rv.tag.start = model.rvs_to_transforms[rv].start
    return model


def start_or(default: TensorVariable, rv: TensorVariable) -> TensorVariable:
    """The support point of a distribution that heeds `start_at_centres`."""
    return as_float(getattr(rv.tag, "start", default))


class InverseGammaRV(InvGammaRV):
    pass


class InverseGamma(pm.InverseGamma):
    """PyMC's distribution, heeding `start_at_centres`."""

    rv_op = InverseGammaRV()

    def support_point(rv: Any, size: Any, shape: Any, scale: Any) -> TensorVariable:
        return start_or(scale / (shape + 1), rv)
