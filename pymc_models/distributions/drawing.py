"""Random variables whose draws are built from PyTensor's own, so every backend can run them."""

from typing import Any

import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.utils import normalize_size_param


class DrawnRV(SymbolicRandomVariable):
    """A subclass gives `extended_signature`, `core_ndims` (one for each parameter) and `draw`."""

    core_ndims: tuple[int, ...]

    @staticmethod
    def draw(rng: Any, batch: tuple[Any, ...], *parameters: Any) -> tuple[Any, TensorVariable]:
        """The generator's next state, and draws with the leading shape `batch`."""
        raise NotImplementedError

    @classmethod
    def rv_op(cls, *parameters: Any, size: Any = None, rng: Any = None) -> TensorVariable:
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        # Stand-ins, because one parameter may be computed from another.
        inner = [parameter.type() for parameter in parameters]
        batch = size
        if rv_size_is_none(size):
            batch = implicit_size_from_params(*inner, ndims_params=cls.core_ndims)
        outputs = cls.draw(rng, tuple(batch), *inner)
        return cls(inputs=[rng, size, *inner], outputs=list(outputs))(rng, size, *parameters)


def standard_normal(rng: Any, shape: tuple[Any, ...]) -> tuple[Any, TensorVariable]:
    """The generator's next state, and the draws."""
    return pt.random.normal(size=shape, rng=rng, return_next_rng=True)
