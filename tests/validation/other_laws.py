"""Laws that are not Gaussian, and right samplers that work in each law's own units."""

import numpy as np
from scipy import stats


def _mixture(weights, *parts):
    return stats.Mixture([stats.Normal(mu=mu, sigma=sd) for mu, sd in parts], weights=weights)


# No constant of the verdict was tuned on these.
LAWS = {
    "t, 1.5 df": stats.t(1.5),
    "t, 4 df": stats.t(4),
    "Pareto(2.5)": stats.pareto(2.5),
    "inverse gamma(3)": stats.invgamma(3),
    "log-normal(0.8)": stats.lognorm(0.8),
    "log-logistic(2)": stats.fisk(2),
    "Gumbel": stats.gumbel_r(),
    "logistic": stats.logistic(),
    "Weibull(0.7)": stats.weibull_min(0.7),
    "chi-squared(3)": stats.chi2(3),
    "arcsine": stats.arcsine(),
    "beta(0.8, 6)": stats.beta(0.8, 6),
    "triangular": stats.triang(0.2),
    "two modes, 7 sd apart": _mixture([0.35, 0.65], (0, 1), (7, 1)),
    "spike and slab": _mixture([0.3, 0.7], (1, 0.15), (0, 5)),
    "three modes": _mixture([0.1, 0.6, 0.3], (-6, 0.5), (0, 1), (5, 0.7)),
    "geometric(0.2)": stats.geom(0.2),
    "negative binomial(2, 0.15)": stats.nbinom(2, 0.15),
    "binomial(12, 0.2)": stats.binom(12, 0.2),
    "beta-binomial(30, 0.6, 0.6)": stats.betabinom(30, 0.6, 0.6),
}


def is_discrete(law):
    return isinstance(getattr(law, "dist", None), stats.rv_discrete)


def quantile(law, level):
    return law.icdf(level) if isinstance(law, stats.Mixture) else law.ppf(level)


def independent(law, rng, shape):
    if isinstance(law, stats.Mixture):
        return law.sample(shape, rng=rng)
    return law.rvs(shape, random_state=rng)


def random_walk(law, rng, shape, power=1):
    """Metropolis. With a `power` other than 1 it samples the wrong density."""

    def propose(x, width, logp):
        return x + 1.5 * width * rng.standard_normal(x.shape), 0

    return _metropolis_hastings(law, rng, shape, propose, power)


def hamiltonian(law, rng, shape, power=1):
    """Leapfrog steps keep volume under any force, so a difference quotient serves as gradient."""

    def propose(x, width, logp):
        step, reach = width * rng.uniform(0.15, 0.45, x.shape), max(is_discrete(law), width / 20)
        momentum = start = rng.standard_normal(x.shape)
        for _ in range(3):
            x = x + step / 2 * momentum
            ahead, behind = logp(np.stack([x + reach, x - reach]))
            force = np.nan_to_num((ahead - behind) / (2 * reach), posinf=0, neginf=0)
            momentum = momentum + step * force
            x = x + step / 2 * momentum
        return x, (start**2 - momentum**2) / 2

    return _metropolis_hastings(law, rng, shape, propose, power)


SAMPLERS = {"independent": independent, "random walk": random_walk, "HMC": hamiltonian}


def _metropolis_hastings(law, rng, shape, propose, power):
    """Chains from exact starts. A discrete value k stands for the interval from k to k + 1."""

    def logp(x):
        return power * (law.logpmf(np.floor(x)) if is_discrete(law) else law.logpdf(x))

    width = np.ptp(quantile(law, np.array([0.2, 0.8])))
    x = independent(law, rng, shape[0]) + is_discrete(law) * rng.random(shape[0])
    here, draws = logp(x), np.empty(shape)
    with np.errstate(all="ignore"):
        for step in range(shape[1]):
            proposal, correction = propose(x, width, logp)
            there = logp(proposal)
            accepted = np.log(rng.random(len(x))) < there - here + correction
            x, here = np.where(accepted, proposal, x), np.where(accepted, there, here)
            draws[:, step] = x
    return np.floor(draws).astype(int) if is_discrete(law) else draws


def runs(law, sampler, rng, count, length, **options):
    """`count` runs of 4 chains."""
    batch = max(1, 2_000_000 // length)
    for done in range(0, count, batch):
        size = min(batch, count - done)
        yield from np.split(sampler(law, rng, (4 * size, length), **options), size)
