"""Sufficient statistics, held as triangular factors. They merge and pickle, so data can stream."""

from closedform.summaries.gaussian import GaussianSummary
from closedform.summaries.regression import RegressionSummary
