"""What a constant gap says about the model's marginal likelihood."""

import pymc as pm
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.custom import CustomDistRV

from pymc_models.distributions.improper import ImproperRV


def why_unnormalised(model: pm.Model) -> str | None:
    """What may keep the model's density from integrating to the marginal likelihood."""
    if model.potentials:
        return f"has the Potential {model.potentials[0].name}"
    for variable in model.basic_RVs:
        if isinstance(variable.owner.op, FlatRV | HalfFlatRV | ImproperRV):
            return f"gives {variable.name} an improper prior"
        if isinstance(variable.owner.op, CustomDistRV):
            return f"gives {variable.name} a density of its own making"
    return None if model.observed_RVs else "observes no data"
