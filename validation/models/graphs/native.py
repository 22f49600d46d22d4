"""Hands a compiled log density to nutpie to sample, with the data passed by address.

`nutpie.compile_pymc_model` does the same, but for one model at a time, and it also compiles the
initial point and every Deterministic, which takes longer than the log density does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from nutpie.compile_pymc import CompiledPyMCModel

from validation.models.graphs.compiling import compile_copy_point


def nutpie_model(
    log_density: Any, data: Sequence[np.ndarray], dim: int, start: Callable[[int], np.ndarray]
) -> CompiledPyMCModel:
    """What `nutpie.sample` takes. Its one variable, "point", is the unconstrained vector."""
    return CompiledPyMCModel(
        compiled_logp_func=log_density,
        compiled_expand_func=compile_copy_point(),
        initial_point_func=start,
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
