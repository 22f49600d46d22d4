"""Bugs in samplers that follow the gradient."""

import numpy as np
from numpy.random import Generator

from closedform.inputs import Array
from validation.gallery.bug import bug
from validation.gallery.fixtures import (
    REGRESSION,
    Output,
    accept,
    gradient,
    hmc_step,
    log_density,
    run_chains,
)


def _langevin(w: Array, size: float, rng: Generator) -> tuple[Array, Array]:
    """A Langevin proposal, and the log of its reverse density over its forward one."""
    noise = rng.standard_normal(w.shape)
    proposal = w + size**2 / 2 * gradient(w) + size * noise
    back = (w - proposal - size**2 / 2 * gradient(proposal)) / size
    return proposal, (noise**2 - back**2).sum(axis=1) / 2


@bug("8 x 2,000", source="BlackJAX pull request 653")
def mala_swapped_terms(broken: bool, rng: Generator) -> Output:
    """MALA swaps the forward and reverse terms of its acceptance ratio."""

    def step(w: Array) -> Array:
        proposal, hastings = _langevin(w, 0.4, rng)
        log_ratio = log_density(proposal) - log_density(w) + (-hastings if broken else hastings)
        return accept(w, proposal, log_ratio, rng)

    return {"w": run_chains(step, np.zeros((8, 5)), 2000)}, REGRESSION


@bug("8 x 3,000")
def unadjusted_langevin(broken: bool, rng: Generator) -> Output:
    """Langevin steps are all accepted, so the error of the step size stays in."""

    def step(w: Array) -> Array:
        proposal, hastings = _langevin(w, 0.3, rng)
        log_ratio = log_density(proposal) - log_density(w) + hastings
        return proposal if broken else accept(w, proposal, log_ratio, rng)

    return {"w": run_chains(step, np.zeros((8, 5)), 3000)}, REGRESSION


@bug("4 x 1,000", source="BlackJAX issue 46")
def kinetic_energy_of_position(broken: bool, rng: Generator) -> Output:
    """HMC evaluates the kinetic energy at the position, not the momentum."""
    draws = run_chains(lambda w: hmc_step(w, rng, broken), np.zeros((4, 5)), 1000)
    return {"w": draws}, REGRESSION


@bug("4 x 2,000", source="Stan issue 2178")
def wrong_u_turn(broken: bool, rng: Generator) -> Output:
    """NUTS tests the wrong subtree for a U-turn. Only the size is re-enacted: right draws are
    shrunk to 0.95 of their spread."""
    draws = run_chains(lambda w: hmc_step(w, rng), np.zeros((4, 5)), 2000)
    mean = REGRESSION.w.mean()
    return {"w": mean + (0.95 if broken else 1) * (draws - mean)}, REGRESSION
