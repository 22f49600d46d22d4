"""Exact Bayesian posteriors for a Gaussian and for linear regression.

Start with `gaussian`, `linear_regression` or `linear_regression_unknown_noise`.

Besides the names below, `pymc_models` and `validation` may use the modules `inputs`, `priors`,
`triangular`, `batches`, `frozen` and `quoting`, and `pymc_models` also `summaries`.
"""

from closedform.basis import polynomial_basis, radial_basis
from closedform.classification import (
    Advantage,
    Experiment,
    GaussianClassifier,
    advantage_experiment,
    gaussian_classifier,
)
from closedform.distributions import (
    Ellipsoid,
    Gamma,
    InverseGamma,
    InverseWishart,
    MatrixT,
    MultivariateNormal,
    MultivariateT,
    Normal,
    StudentT,
    Wishart,
)
from closedform.distributions.from_scipy import as_distribution
from closedform.inputs import InputError
from closedform.posteriors import (
    GaussianPosterior,
    RegressionPosterior,
    Table,
    UnknownNoisePosterior,
    gaussian,
    intercept_posterior,
    limiting_log_evidence,
    linear_regression,
    linear_regression_unknown_noise,
    maximize_evidence,
)
from closedform.posteriors.conditional import conditionally_gaussian
from closedform.posteriors.finite import probability_table
from closedform.posteriors.gaussian_process import gaussian_process
from closedform.posteriors.hierarchical import (
    hierarchical_regression,
    linear_regression_with_priors,
)
from closedform.posteriors.quadrature import QuadraturePosterior
from closedform.priors import NormalInverseGamma, NormalInverseWishart
from closedform.protocols import Distribution, Posterior
from closedform.quadrature.integrand import Uncertified
from closedform.summaries import GaussianSummary, RegressionSummary

__all__ = [
    "Advantage",
    "Distribution",
    "Ellipsoid",
    "Experiment",
    "Gamma",
    "GaussianClassifier",
    "GaussianPosterior",
    "GaussianSummary",
    "InputError",
    "InverseGamma",
    "InverseWishart",
    "MatrixT",
    "MultivariateNormal",
    "MultivariateT",
    "Normal",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "Posterior",
    "QuadraturePosterior",
    "RegressionPosterior",
    "RegressionSummary",
    "StudentT",
    "Table",
    "Uncertified",
    "UnknownNoisePosterior",
    "Wishart",
    "advantage_experiment",
    "as_distribution",
    "conditionally_gaussian",
    "gaussian",
    "gaussian_classifier",
    "gaussian_process",
    "hierarchical_regression",
    "intercept_posterior",
    "limiting_log_evidence",
    "linear_regression",
    "linear_regression_unknown_noise",
    "linear_regression_with_priors",
    "maximize_evidence",
    "polynomial_basis",
    "probability_table",
    "radial_basis",
]
