"""The laws of Deterministics and of the posterior predictive, from many exact draws."""

from typing import Any

import numpy as np
import pymc as pm

import closedform
from closedform import InputError
from closedform.quoting import listing
from validation.models.locking import one_thread_at_a_time
from validation.models.solving.density import ModelDensity

_DRAWS, _FEWEST_DRAWS, _MOST_VALUES = 100_000, 10_000, 20_000_000
# Fixed, so that a verdict repeats, and odd, so that it is not the seed of the draws being checked.
_SEED = 0x5EED_0F_D8A35


@one_thread_at_a_time()
def derived_law(solution: Any, density: ModelDensity, name: str) -> Any:
    model = density.model
    known = {x.name: x for x in model.deterministics + model.observed_RVs + model.free_RVs}
    if name not in known:
        raise InputError(f"var_names must be among {listing(known)}; got {name!r}.")
    function = density.function(density.expression(known[name]))
    size = int(np.prod(function.shape))
    count = min(_DRAWS, _MOST_VALUES // max(size, solution.dim))
    if count < _FEWEST_DRAWS:
        raise InputError(
            f"{name} has {size:,} entries, and exact draws are made of at most "
            f"{_MOST_VALUES // _FEWEST_DRAWS:,}. Add a Deterministic that picks some."
        )
    rng = np.random.default_rng(_SEED)
    if known[name] in model.observed_RVs:
        values = solution.sample(count, rng=rng)
        trace = [dict(zip(values, x, strict=True)) for x in zip(*values.values(), strict=True)]
        draws = pm.sample_posterior_predictive(
            trace,
            model,
            var_names=[name],
            random_seed=rng,
            progressbar=False,
            return_inferencedata=False,
        )[name]
    else:
        draws = function(solution.vectors_at(rng.standard_normal((count, solution.dim))))
    laws = [closedform.Empirical(x) for x in np.reshape(draws, (count, size)).T]
    if not function.shape:
        return laws[0]
    columns = density.labels_of(name, len(function.shape))[-1]
    pieces = [(law, np.array([i])) for i, law in enumerate(laws)]
    return closedform.Gathered(pieces, function.shape, columns)
