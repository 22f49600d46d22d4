"""Improper priors. As distributions, unlike Potentials, they leave predictive draws valid."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.continuous import PositiveContinuous
from pymc.distributions.distribution import Continuous
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from pymc_models.distributions.algebra import LOG_2PI, as_float, half_log_det, if_definite
from pymc_models.distributions.starting import start_or


class ImproperRV(RandomVariable):
    dtype = "float64"

    @classmethod
    def rng_fn(cls, *args: Any) -> np.ndarray:
        raise NotImplementedError("An improper prior has no draws. Give the model a proper prior.")


class ScaledFlatRV(ImproperRV):
    name = "scaled_flat"
    signature = "(d,d),()->(d)"
    _print_name = ("ScaledFlat", "\\operatorname{ScaledFlat}")


class ScaledFlat(Continuous):
    """The improper density 1 on vectors. Its parameters only set the sampler's units."""

    rv_op = ScaledFlatRV()

    @classmethod
    def dist(cls, chol: Any, scale: Any, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(chol), as_float(scale)], **kwargs)

    def support_point(rv: Any, size: Any, chol: Any, scale: Any) -> TensorVariable:
        return start_or(pt.zeros(chol.shape[-1]), rv)

    def logp(value: Any, chol: Any, scale: Any) -> TensorVariable:
        return pt.zeros(value.shape[:-1])


class PartlyFlatRV(ImproperRV):
    name = "partly_flat"
    signature = "(d),(d),(d,d),()->(d)"
    _print_name = ("PartlyFlat", "\\operatorname{PartlyFlat}")


class PartlyFlat(Continuous):
    """Independent entries, each N(loc, 1 / inverse_sd²), or of density 1 where inverse_sd is 0.

    `chol` and `scale` only set the sampler's units.
    """

    rv_op = PartlyFlatRV()

    @classmethod
    def dist(
        cls, loc: Any, inverse_sd: Any, chol: Any, scale: Any, **kwargs: Any
    ) -> TensorVariable:
        return super().dist([as_float(x) for x in (loc, inverse_sd, chol, scale)], **kwargs)

    def support_point(rv: Any, size: Any, loc: Any, *others: Any) -> TensorVariable:
        return start_or(loc, rv)

    def logp(value: Any, loc: Any, inverse_sd: Any, chol: Any, scale: Any) -> TensorVariable:
        constants = pt.log(inverse_sd + pt.eq(inverse_sd, 0)) - (inverse_sd > 0) * LOG_2PI / 2
        return constants.sum() - pt.square(inverse_sd * (value - loc)).sum(axis=-1) / 2


class ImproperCovarianceRV(ImproperRV):
    name = "improper_covariance"
    signature = "(),(d,d)->(d,d)"
    _print_name = ("ImproperCovariance", "\\operatorname{ImproperCovariance}")


class ImproperCovariance(Continuous):
    """The improper density |V|^(-power / 2) on positive definite d x d matrices."""

    rv_op = ImproperCovarianceRV()

    @classmethod
    def dist(cls, power: float, d: int, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(power), np.eye(d)], **kwargs)

    def support_point(rv: Any, size: Any, power: Any, identity: Any) -> TensorVariable:
        return start_or(identity, rv)

    def logp(value: Any, power: Any, identity: Any) -> TensorVariable:
        return if_definite(-power * half_log_det(pt.linalg.cholesky(value)))


class ImproperVarianceRV(ImproperRV):
    name = "improper_variance"
    signature = "()->()"
    _print_name = ("ImproperVariance", "\\operatorname{ImproperVariance}")


class ImproperVariance(PositiveContinuous):
    """The improper density v^(-power / 2) on positive numbers."""

    rv_op = ImproperVarianceRV()

    @classmethod
    def dist(cls, power: float, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(power)], **kwargs)

    def support_point(rv: Any, size: Any, power: Any) -> TensorVariable:
        return start_or(pt.ones_like(power), rv)

    def logp(value: Any, power: Any) -> TensorVariable:
        return pt.switch(value > 0, -power / 2 * pt.log(value), -np.inf)
