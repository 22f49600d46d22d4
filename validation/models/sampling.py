"""NUTS on a PyMC model's own log density, with as little compilation as possible."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from closedform.inputs import InputError, as_count
from validation.checks.options import Seed, as_generator
from validation.models.graphs.functions import UnconstrainedModel
from validation.models.locking import one_thread_at_a_time
from validation.models.native.nuts import NutsRun, run_nuts
from validation.progress import Progress
from validation.targets.limits import MAX_VALUES


@one_thread_at_a_time()
def sample_nuts(
    model: pm.Model | UnconstrainedModel,
    *,
    draws: int = 1000,
    chains: int = 4,
    seed: Seed = None,
    var_names: Iterable[str] | None = None,
    progress: Progress | None = None,
) -> xr.DataTree:
    """Sample a model with nutpie's NUTS.

    Only the log density and its gradient are compiled, and only once for all models that differ
    in nothing but their real numbers. So a loop over data sets needs no special care.

    Parameters
    ----------
    model
        Any PyMC model whose free variables are continuous.
    draws, chains
        Each chain makes 400 warm-up draws first.
    var_names
        The free variables and Deterministics to return. All of them by default.
    progress
        Called as ``progress(label, done, total)``.

    Returns
    -------
    xarray.DataTree
        With the groups ``posterior`` and ``sample_stats``, as from `pm.sample`.
    """
    draws, chains = as_count(draws, "draws"), as_count(chains, "chains")
    rng = as_generator(seed)
    space = model if isinstance(model, UnconstrainedModel) else UnconstrainedModel(model)
    if not space.has_gradient:
        raise InputError(
            "NUTS needs a gradient, but the model has a discrete variable or an operation with no "
            "derivative. Use pm.sample."
        )
    if chains * draws * len(space.start) > MAX_VALUES:
        raise InputError(
            f"{chains:,} chains of {draws:,} draws in {len(space.start):,} dimensions are past the "
            f"limit of {MAX_VALUES:,} values. Ask for fewer draws."
        )
    functions = {name: space.function_of(name) for name in var_names or space.variables}
    run = run_nuts(space, draws, chains, rng, progress or (lambda *_: None))
    points = run.points.reshape(chains * draws, -1)
    values = {name: f(points).reshape(chains, draws, *f.shape) for name, f in functions.items()}
    return _labelled(space.model, values, run)


def _labelled(model: pm.Model, values: dict[str, np.ndarray], run: NutsRun) -> xr.DataTree:
    axes = ("chain", "draw")
    posterior = {name: ((*axes, *_dims(model, name, x.ndim - 2)), x) for name, x in values.items()}
    statistics = {name: (axes, x) for name, x in run.statistics.items()}
    counters = dict(zip(axes, map(np.arange, run.points.shape), strict=False))
    used = {dim for dims, _ in posterior.values() for dim in dims}
    coords = {
        dim: (dim, pd.Index(labels, tupleize_cols=False))  # Those of a MultiIndex are tuples.
        for dim, labels in model.coords.items()
        if dim in used and labels
    }
    attrs = {"inference_library": "nutpie", "sampling_time": run.seconds}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(posterior, counters | coords, attrs),
            "sample_stats": xr.Dataset(statistics, counters),
        }
    )


def _dims(model: pm.Model, name: str, ndim: int) -> list[str]:
    given = model.named_vars_to_dims.get(model[name].name) or (None,) * ndim
    return [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(given)]
