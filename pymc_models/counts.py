"""The models for counts: a binomial, Poisson or multinomial likelihood and its conjugate prior."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor

from closedform.inputs import Array
from closedform.inputs.counts import Arms, categories_of


def _model(arms: Arms, dim: str) -> tuple[pm.Model, str | None]:
    """An empty model, and the dimension of its parameter if that is a vector."""
    if not arms.shape:
        return pm.Model(), None
    return pm.Model(coords={dim: arms.columns or range(arms.shape[0])}), dim


def _whole(counts: Array) -> Any:
    return counts.astype(np.int64)


@pytensor.config.change_flags(floatX="float64")
def beta_binomial(
    successes: Any,
    trials: Any,
    *,
    prior_successes: Any = 1,
    prior_failures: Any = 1,
    pooled: bool = False,
) -> pm.Model:
    """The twin of `closedform.beta_binomial`, with the free variable ``p``.

    Examples
    --------
    >>> beta_binomial([2, 5], trials=[8, 18]).basic_RVs
    [p, successes]
    """
    arms = Arms.of(successes, "successes", pooled)
    a = arms.prior(prior_successes, "prior_successes")
    b = arms.prior(prior_failures, "prior_failures")
    hits, sizes = arms.binomial(successes, trials)
    model, dims = _model(arms, "arm")
    with model:
        p = pm.Beta("p", np.array(a), np.array(b), dims=dims)
        pm.Binomial("successes", n=_whole(sizes), p=p, observed=_whole(hits))
    return model


@pytensor.config.change_flags(floatX="float64")
def gamma_poisson(
    counts: Any, exposure: Any = 1, *, prior_shape: Any, prior_rate: Any, pooled: bool = False
) -> pm.Model:
    """The twin of `closedform.gamma_poisson`, with the free variable ``rate``."""
    arms = Arms.of(counts, "counts", pooled)
    a, b = arms.prior(prior_shape, "prior_shape"), arms.prior(prior_rate, "prior_rate")
    events, sizes = arms.poisson(counts, exposure)
    model, dims = _model(arms, "arm")
    with model:
        rate = pm.Gamma("rate", np.array(a), np.array(b), dims=dims)
        # A count with no exposure is certain, but its gradient would be 0 / 0.
        mean = pm.math.switch(sizes > 0, rate * np.array(sizes), 0)
        pm.Poisson("counts", mean, observed=_whole(events))
    return model


@pytensor.config.change_flags(floatX="float64")
def dirichlet_multinomial(counts: Any, *, prior_concentration: Any = 1) -> pm.Model:
    """The twin of `closedform.dirichlet_multinomial`, with the free variable ``p``."""
    arms = categories_of(counts)
    concentration = arms.prior(prior_concentration, "prior_concentration")
    table = _whole(arms.counts(counts, "counts"))
    model, dims = _model(arms, "category")
    with model:
        p = pm.Dirichlet("p", np.array(concentration), dims=dims)
        pm.Multinomial("counts", n=table.sum(axis=-1), p=p, observed=table)
    return model
