"""Bugs in PyMC models. The density check finds them without sampling."""

from typing import Any

import numpy as np
from numpy.random import Generator

import closedform
import validation
from validation.gallery.bug import bug
from validation.gallery.fixtures import (
    NOISE_VARIANCE,
    PRIOR_VARIANCE,
    REGRESSION,
    ROWS,
    Output,
    T,
    X,
)
from validation.reports.record import Report

# Each bug imports PyMC itself, so that the rest of the gallery loads without it.
_BUDGET = "no draws"


def _check_density(model: Any, exact: Any, false_alarm: float) -> Report:
    return validation.check_density(model, exact)


@bug(_BUDGET, source="PyMC 6.5.1", judge=_check_density)
def wishart_truncated(broken: bool, rng: Generator) -> Output:
    """`pm.Wishart(nu=6.5)` silently uses 6. The truncation is written out here."""
    import pymc as pm
    import pytensor.tensor as pt

    with pm.Model() as model:
        precision = pm.Wishart("W", nu=pt.constant(int(6.5) if broken else 6.5), V=np.eye(3) / 2)
        pm.Deterministic("V", pt.linalg.inv(precision))
        m = pm.MvNormal("m", np.zeros(3), tau=0.5 * precision)
        pm.MvNormal("x", m, tau=precision, observed=ROWS)
    prior = closedform.NormalInverseWishart(loc=np.zeros(3), kappa=0.5, scale=2 * np.eye(3), df=6.5)
    return model, closedform.gaussian(ROWS, prior=prior)


@bug(_BUDGET, judge=_check_density)
def variance_as_sd(broken: bool, rng: Generator) -> Output:
    """The prior's variance is passed where PyMC takes a standard deviation."""
    import pymc as pm

    with pm.Model() as model:
        w = pm.Normal("w", 0, PRIOR_VARIANCE if broken else PRIOR_VARIANCE**0.5, shape=5)
        pm.Normal("t", X @ w, NOISE_VARIANCE**0.5, observed=T)
    return model, REGRESSION


@bug(_BUDGET, judge=_check_density)
def missing_jacobian(broken: bool, rng: Generator) -> Output:
    """A prior stated for the noise variance is applied to its logarithm without the Jacobian."""
    import pymc as pm

    with pm.Model() as model:
        log_sigma2 = pm.Flat("log_sigma2")
        sigma2 = pm.Deterministic("sigma2", pm.math.exp(log_sigma2))
        pm.Potential("prior", -pm.math.log(sigma2) + (0 if broken else log_sigma2))
        w = pm.Flat("w", shape=5)
        pm.Normal("t", X @ w, pm.math.sqrt(sigma2), observed=T)
    return model, closedform.linear_regression_unknown_noise(X, T, prior="independence_jeffreys")
