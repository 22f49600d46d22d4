"""nutpie's NUTS, on the PyMC twin."""

import numpy as np
from xarray import DataTree

from validation.models.sampling import sample_nuts
from validation.problems import Problem
from validation.samplers.protocol import CHAINS


def sample(problem: Problem, draws: int, rng: np.random.Generator) -> DataTree:
    """NUTS with nutpie's defaults."""
    return sample_nuts(problem.twin(), draws=draws, chains=CHAINS, seed=rng)
