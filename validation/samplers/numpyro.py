"""NumPyro's NUTS, on the NumPy log density as traced by JAX."""

import jax
import numpy as np
from numpyro.infer import MCMC, NUTS

from validation.draws import Draws
from validation.problems import Problem
from validation.samplers.jax_support import traceable_in_float64
from validation.samplers.protocol import CHAINS, WARM_UP


def sample(problem: Problem, draws: int, rng: np.random.Generator) -> Draws:
    """NUTS with NumPyro's defaults."""
    with traceable_in_float64(problem):
        mcmc = MCMC(
            NUTS(potential_fn=lambda x: -problem.log_density(x)),
            num_warmup=WARM_UP,
            num_samples=draws,
            num_chains=CHAINS,
            chain_method="vectorized",
            progress_bar=False,
        )
        starts = jax.numpy.asarray(problem.starts(CHAINS, rng))
        mcmc.run(jax.random.key(rng.integers(2**32)), init_params=starts)
        points = np.asarray(mcmc.get_samples(group_by_chain=True))
        divergences = int(mcmc.get_extra_fields()["diverging"].sum())
    return Draws(problem.constrain(points), divergences=divergences)
