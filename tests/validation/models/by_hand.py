"""Models as a user would write them, with no help from `pymc_models`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import CholeskyCovTransform

import closedform
from tests.pymc_models.cases import regression_data

X, T = regression_data(40, 3)
REGRESSION = closedform.linear_regression(X, T, prior_variance=2, noise_variance=0.3)


def regression(prior_sd=2**0.5, noise_sd=0.3**0.5, mean=0.0, X=X, t=T):
    with pm.Model() as model:
        w = pm.Normal("w", mean, prior_sd, shape=X.shape[1])
        pm.Normal("t", X @ w, noise_sd, observed=t)
    return model


def reparameterised(weights, **free):
    """The weights are a function of a flat z, and the prior is a Potential on them."""
    with pm.Model() as model:
        z = pm.Flat("z", shape=3, **free)
        w, log_jacobian = weights(z)
        w = pm.Deterministic("w", w)
        pm.Potential("prior", -(w**2).sum() / 4 + log_jacobian)
        pm.Normal("t", X @ w, 0.3**0.5, observed=T)
    return model


def jeffreys(rows, exponent=None, transform=CholeskyCovTransform):
    d = rows.shape[1]
    with pm.Model() as model:
        V = pm.Flat("V", shape=(d, d), default_transform=transform(d), initval=np.eye(d))
        m = pm.Flat("m", shape=d)
        log_det = 2 * pt.log(pt.diag(pt.linalg.cholesky(V))).sum()
        pm.Potential("prior", -(exponent or (d + 2) / 2) * log_det)
        pm.MvNormal("x", m, cov=V, observed=rows)
    return model


def wishart(rows, nu):
    """The conjugate prior in terms of the precision, and its exact posterior at 6.5 degrees."""
    with pm.Model() as model:
        precision = pm.Wishart("W", nu=nu, V=np.eye(3) / 2)
        pm.Deterministic("V", pt.linalg.inv(precision))
        m = pm.MvNormal("m", np.zeros(3), tau=0.5 * precision)
        pm.MvNormal("x", m, tau=precision, observed=rows)
    prior = closedform.NormalInverseWishart(loc=np.zeros(3), kappa=0.5, scale=2, df=6.5)
    return model, closedform.gaussian(rows, prior=prior)
