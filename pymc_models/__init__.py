"""The same models in PyMC: prior times likelihood, with no use of the exact answers."""

from pymc_models.counts import beta_binomial, dirichlet_multinomial, gamma_poisson
from pymc_models.distributions.inverse_wishart import InverseWishart
from pymc_models.hierarchical import (
    gaussian_process,
    hierarchical_regression,
    linear_regression_with_priors,
)
from pymc_models.mean_and_covariance import gaussian
from pymc_models.regression import linear_regression, linear_regression_unknown_noise

__all__ = [
    "InverseWishart",
    "beta_binomial",
    "dirichlet_multinomial",
    "gamma_poisson",
    "gaussian",
    "gaussian_process",
    "hierarchical_regression",
    "linear_regression",
    "linear_regression_unknown_noise",
    "linear_regression_with_priors",
]
