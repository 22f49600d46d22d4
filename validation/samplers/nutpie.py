"""nutpie's NUTS, on the PyMC twin."""

import numpy as np
import nutpie
from xarray import DataTree

from validation.problems import Problem
from validation.samplers.protocol import CHAINS


def sample(problem: Problem, draws: int, rng: np.random.Generator) -> DataTree:
    """NUTS with nutpie's own compiler and defaults."""
    compiled, seed = nutpie.compile_pymc_model(problem.twin()), int(rng.integers(2**63))
    options = {"progress_bar": False, "save_warmup": False}
    # Not blocking, because nutpie would answer Ctrl-C with half a trace.
    return nutpie.sample(
        compiled, draws=draws, chains=CHAINS, seed=seed, blocking=False, **options
    ).wait()
