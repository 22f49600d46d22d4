"""BlackJAX's NUTS, on the NumPy log density as traced by JAX."""

import blackjax
import jax
import numpy as np

from validation.draws import Draws
from validation.problems import Problem
from validation.samplers.jax_support import traceable_in_float64
from validation.samplers.protocol import CHAINS, WARM_UP


def sample(problem: Problem, draws: int, rng: np.random.Generator) -> Draws:
    """NUTS after BlackJAX's window adaptation, with its defaults."""

    def chain(key: jax.Array, start: jax.Array) -> tuple[jax.Array, jax.Array]:
        warm_up_key, key = jax.random.split(key)
        adaptation = blackjax.window_adaptation(blackjax.nuts, problem.log_density)
        (state, tuned), _ = adaptation.run(warm_up_key, start, num_steps=WARM_UP)
        _, history = blackjax.util.run_inference_algorithm(
            key,
            blackjax.nuts(problem.log_density, **tuned),
            num_steps=draws,
            initial_state=state,
            transform=lambda state, info: (state.position, info.is_divergent),
        )
        return history

    with traceable_in_float64(problem):
        keys = jax.random.split(jax.random.key(rng.integers(2**32)), CHAINS)
        run = jax.jit(chain)
        points, diverged = zip(*map(run, keys, problem.starts(CHAINS, rng)), strict=True)
    return Draws(problem.constrain(np.array(points)), divergences=int(np.sum(np.array(diverged))))
