"""The installed emcee, on the gallery's regression."""

import emcee
import numpy as np

from validation import Draws, compare
from validation.gallery import fixtures


def check_emcee(move, seed, steps=6000, false_alarm=0.001):
    sampler = emcee.EnsembleSampler(32, 5, fixtures.log_density, moves=move, vectorize=True)
    start = fixtures.REGRESSION.w.sample(32, rng=seed)
    sampler.run_mcmc(
        emcee.State(start, random_state=np.random.RandomState(seed).get_state()), 200 + steps
    )
    walkers = sampler.get_chain(discard=200).swapaxes(0, 1)
    return compare(
        Draws({"w": walkers}, kind="ensemble"), fixtures.REGRESSION, false_alarm=false_alarm
    )
