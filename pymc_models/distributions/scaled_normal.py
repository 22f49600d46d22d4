"""The Gaussian prior on a mean or on weights, given their spread."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from pymc_models.distributions.algebra import LOG_TWO_PI, as_float, half_log_det, whitener


class ScaledNormalRV(RandomVariable):
    name = "scaled_normal"
    signature = "(d),(d,d),()->(d)"
    dtype = "float64"
    _print_name = ("ScaledNormal", "\\operatorname{ScaledNormal}")

    @classmethod
    def rng_fn(
        cls, rng: np.random.Generator, loc: Any, chol: Any, scale: Any, size: Any
    ) -> np.ndarray:
        if size is None:
            size = np.broadcast_shapes(loc.shape[:-1], chol.shape[:-2], scale.shape)
        noise = rng.standard_normal((*size, loc.shape[-1]))
        return loc + scale[..., None] * np.matvec(chol, noise)


class ScaledNormal(Continuous):
    """N(loc, scale² chol chol'). Keeping the scalar apart spares a factorisation at each step."""

    rv_op = ScaledNormalRV()

    @classmethod
    def dist(cls, loc: Any, chol: Any, scale: Any, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(loc), as_float(chol), as_float(scale)], **kwargs)

    def support_point(rv: Any, size: Any, loc: Any, chol: Any, scale: Any) -> TensorVariable:
        return loc

    def logp(value: Any, loc: Any, chol: Any, scale: Any) -> TensorVariable:
        d = loc.shape[-1]
        squares = pt.square(pt.matvec(whitener(chol), value - loc)).sum(axis=-1)
        log_constant = -d * LOG_TWO_PI / 2 - half_log_det(chol) - d * pt.log(scale)
        return log_constant - squares / (2 * scale**2)
