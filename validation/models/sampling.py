"""NUTS on a PyMC model's own log density, with as little compilation as possible."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import nutpie
import pyarrow
import pymc as pm
import xarray as xr
from pymc.exceptions import SamplingError

from closedform.inputs import InputError, as_count
from validation.checks.options import Seed, as_generator
from validation.models.graphs.functions import UnconstrainedModel
from validation.models.graphs.native import nutpie_model
from validation.progress import Progress
from validation.targets.alignment import MAX_VALUES

_WARM_UP = 400
_STATISTICS = ("diverging", "energy", "n_steps", "step_size")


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
    in nothing but their numbers. So a loop over data sets needs no special care.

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
    report = progress or (lambda *_: None)

    report("Compiling", 0, chains * (_WARM_UP + draws))
    dim = len(space.start)

    def jittered(seed: int) -> np.ndarray:
        return space.start + np.random.default_rng(seed).uniform(-1, 1, dim)  # As PyMC starts.

    target = nutpie_model(space.logp.template.compiled, space.logp.data, dim, jittered)
    began = time.perf_counter()
    chain_draws, chain_stats = _run(target, draws, chains, rng, report)
    attrs = {"inference_library": "nutpie", "sampling_time": time.perf_counter() - began}

    points = _column(chain_draws, "point", draws).reshape(-1, dim)
    posterior = {}
    for name, function in functions.items():
        values = function(points).reshape(chains, draws, *function.shape)
        posterior[name] = (("chain", "draw", *_dims(space.model, name, values.ndim - 2)), values)
    stats = {name: (("chain", "draw"), _column(chain_stats, name, draws)) for name in _STATISTICS}
    run = {"chain": np.arange(chains), "draw": np.arange(draws)}
    used = {dim for dims, _ in posterior.values() for dim in dims}
    coords = {
        dim: list(labels) for dim, labels in space.model.coords.items() if dim in used and labels
    }
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(posterior, run | coords, attrs),
            "sample_stats": xr.Dataset(stats, run),
        }
    )


def _run(
    target: Any, draws: int, chains: int, rng: np.random.Generator, report: Progress
) -> tuple[list[Any], list[Any]]:
    """Each chain's Arrow tables of draws and of statistics, warm-up included."""
    done, total = 0, chains * (_WARM_UP + draws)

    def count(states: list[Any]) -> None:
        nonlocal done
        done = sum(state.finished_draws for state in states)

    # Not blocking, because nutpie would answer Ctrl-C with half a trace.
    running = nutpie.sample(
        target,
        draws=draws,
        tune=_WARM_UP,
        chains=chains,
        seed=int(rng.integers(2**63)),
        progress_bar=False,
        progress_callback=count,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        while True:
            with suppress(TimeoutError):
                trace = running.wait(timeout=0.2)
                break
            report("Sampling", done, total)
    except KeyboardInterrupt:
        running.cancel()
        raise
    except RuntimeError as error:
        raise SamplingError(str(error)) from error
    report("Sampling", total, total)
    return trace.get_arrow_trace()


def _column(tables: list[Any], name: str, draws: int) -> np.ndarray:
    """One column after the warm-up, with a row for each chain."""
    columns = [pyarrow.array(table.column(name))[-draws:] for table in tables]
    flat = [column.flatten() if hasattr(column, "flatten") else column for column in columns]
    return np.stack([column.to_numpy(zero_copy_only=False) for column in flat])


def _dims(model: pm.Model, name: str, ndim: int) -> list[str]:
    given = model.named_vars_to_dims.get(name) or (None,) * ndim
    return [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(given)]
