"""Runs nutpie on a compiled log density, with the data passed by address.

`nutpie.compile_pymc_model` would compile each model anew, and also its initial point and every
Deterministic, which takes longer than the log density does.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
from pymc.exceptions import SamplingError

from validation.models.graphs.functions import Function, UnconstrainedModel
from validation.models.graphs.templates import Template
from validation.models.native.compiling import compile_copy_point, compile_log_density
from validation.models.native.deferring import deferred
from validation.progress import Progress

# ArviZ takes longer to import than most runs take, and nutpie needs it only to label a trace.
with deferred("arviz"):
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel

_WARM_UP = 400
# Each array passed adds to the compilation, which PyTensor can shorten if it knows the values.
_MOST_DATA = 48
_STATISTICS = ("diverging", "energy", "n_steps", "step_size")


@dataclass(frozen=True)
class NutsRun:
    """Unconstrained points and the sampler's statistics, shaped (chain, draw, ...)."""

    points: np.ndarray
    statistics: dict[str, np.ndarray]
    seconds: float


def run_nuts(
    model: UnconstrainedModel, draws: int, chains: int, rng: np.random.Generator, progress: Progress
) -> NutsRun:
    """Compile, warm up and sample. `seconds` leaves out the compilation."""
    done, total = 0, chains * (_WARM_UP + draws)

    def count(states: list[Any]) -> None:
        nonlocal done
        done = sum(state.finished_draws for state in states)

    progress("compiling", 0, total)
    compiled, began = _compile(model), time.perf_counter()
    # Not blocking, because nutpie would answer Ctrl-C with half a trace.
    running = nutpie.sample(
        compiled,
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
                points, statistics = running.wait(timeout=0.2).get_arrow_trace()
                break
            progress("sampling", done, total)
    except KeyboardInterrupt:
        running.cancel()
        raise
    except RuntimeError as error:
        raise SamplingError(str(error)) from error
    progress("sampling", total, total)
    return NutsRun(
        seconds=time.perf_counter() - began,
        points=_column(points, "point", draws).reshape(chains, draws, -1),
        statistics={name: _column(statistics, name, draws) for name in _STATISTICS},
    )


def _compile(model: UnconstrainedModel) -> CompiledPyMCModel:
    """What `nutpie.sample` takes. Its one variable, "point", is the unconstrained vector."""
    dim, (template, data) = len(model.start), _with_few_data(model.logp)

    def jittered_start(seed: int) -> np.ndarray:
        return model.start + np.random.default_rng(seed).uniform(-1, 1, dim)  # As PyMC starts.

    return CompiledPyMCModel(
        compiled_logp_func=compile_log_density(template),
        compiled_expand_func=compile_copy_point(),
        initial_point_func=jittered_start,
        user_data=np.array([array.ctypes.data for array in data], dtype=np.uintp),
        shared_data=dict(enumerate(data)),  # Keeps the arrays alive.
        shared_var_keys={},
        shape_info=(["point"], None, [(dim,)]),
        n_expanded=dim,
        dims={},
        logp_func=None,
        expand_func=None,
        _n_dim=dim,
        _shapes={"point": (dim,)},
        _coords={},
    )


def _with_few_data(logp: Function) -> tuple[Template, list[np.ndarray]]:
    """The template and its data, with scalars and small arrays built in if there are many."""
    data = dict(zip(logp.template.data, logp.data, strict=True))
    if len(data) <= _MOST_DATA:
        return logp.template, logp.data
    largest = sorted(data, key=lambda x: data[x].size)[-_MOST_DATA:]
    fixed = {x: value for x, value in data.items() if value.size == 1 or x not in largest}
    template = logp.template.fixing(fixed)
    return template, [data[x] for x in template.data]


def _column(tables: list[Any], name: str, draws: int) -> np.ndarray:
    """One column of each chain's Arrow table, after the warm-up."""
    columns = [pyarrow.array(table.column(name))[-draws:] for table in tables]
    flat = [column.flatten() if hasattr(column, "flatten") else column for column in columns]
    return np.stack([column.to_numpy(zero_copy_only=False) for column in flat])
