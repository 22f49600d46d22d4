"""Priors, and the checks that a prior and a data set together give a posterior.

A fit and its PyMC twin both start with the same ``*_arguments`` call, so they accept and refuse
the same input.
"""

from closedform.priors.gaussian import (
    GAUSSIAN_PRIORS,
    ImproperGaussianPrior,
    NormalInverseWishart,
    gaussian_arguments,
)
from closedform.priors.regression import (
    NOISE_PRIORS,
    regression_arguments,
    unknown_noise_arguments,
)
from closedform.priors.weights import ImproperNoisePrior, NormalInverseGamma, WeightPrior
