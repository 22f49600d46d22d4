"""Exact Bayesian posteriors for a Gaussian and for linear regression."""

from closedform.inputs import InputError
from closedform.priors import NormalInverseGamma, NormalInverseWishart
from closedform.summaries import GaussianSummary, RegressionSummary

__all__ = [
    "GaussianSummary",
    "InputError",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "RegressionSummary",
]
