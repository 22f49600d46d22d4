"""The Gaussian prior on a mean or on weights, given their spread."""

from typing import Any

import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pytensor.tensor import TensorVariable

from pymc_models.distributions.algebra import LOG_2PI, as_float, half_log_det, whitener
from pymc_models.distributions.drawing import DrawnRV, standard_normal
from pymc_models.distributions.starting import start_or


class ScaledNormalRV(DrawnRV):
    name = "scaled_normal"
    extended_signature = "[rng],[size],(d),(d,d),()->[rng],(d)"
    core_ndims = (1, 2, 0)
    _print_name = ("ScaledNormal", "\\operatorname{ScaledNormal}")

    @staticmethod
    def draw(rng: Any, batch: tuple[Any, ...], *parameters: Any) -> tuple[Any, TensorVariable]:
        loc, chol, scale = parameters
        rng, noise = standard_normal(rng, (*batch, loc.shape[-1]))
        return rng, loc + scale[..., None] * pt.matvec(chol, noise)


class ScaledNormal(Continuous):
    """N(loc, scale² chol chol'). Keeping the scalar apart spares a factorisation at each step."""

    rv_type = ScaledNormalRV
    rv_op = ScaledNormalRV.rv_op

    @classmethod
    def dist(cls, loc: Any, chol: Any, scale: Any, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(loc), as_float(chol), as_float(scale)], **kwargs)

    def support_point(rv: Any, size: Any, loc: Any, chol: Any, scale: Any) -> TensorVariable:
        return start_or(loc, rv)

    def logp(value: Any, loc: Any, chol: Any, scale: Any) -> TensorVariable:
        d = loc.shape[-1]
        squares = pt.square(pt.matvec(whitener(chol), value - loc)).sum(axis=-1)
        log_constant = -d * LOG_2PI / 2 - half_log_det(chol) - d * pt.log(scale)
        return log_constant - squares / (2 * scale**2)
