"""How many everyday models `solve` solves. They are in the styles of PyMC's and Bambi's examples.

python -m tests.benchmarks.solve_coverage
"""

import time

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import validation

rng = np.random.default_rng(2027)
N = 80
x, group, other = rng.normal(size=N), rng.integers(8, size=N), rng.integers(4, size=N)
y = 1 + 2 * x + rng.normal(size=8)[group] + rng.normal(size=N)
counts, hits = rng.poisson(np.exp(1 + x / 2)), rng.random(N) < 1 / (1 + np.exp(-x))
series = np.cumsum(rng.normal(size=40)) + rng.normal(size=40)
frame = pd.DataFrame({"x": x, "y": y, "hits": hits * 1, "g": pd.Categorical(group)})


def line():
    return pm.Normal("intercept", 0, 20) + pm.Normal("slope", 0, 20) * pm.Data("x", x)


def linear_regression():
    pm.Normal("y", line(), pm.HalfCauchy("sigma", 10), observed=y)


def robust_regression():
    pm.StudentT("y", 3, mu=line(), sigma=pm.HalfCauchy("sigma", 10), observed=y)


def poisson_regression():
    pm.Poisson("y", pt.exp(line()), observed=counts)


def negative_binomial_regression():
    pm.NegativeBinomial("y", pt.exp(line()), pm.Exponential("shape", 0.5), observed=counts)


def censored_regression():
    latent = pm.Normal.dist(line(), pm.HalfNormal("sigma", 2))
    pm.Censored("y", latent, lower=0, upper=None, observed=y.clip(0))


def splines():
    basis = np.exp(-((x[:, None] - np.linspace(-2, 2, 12)) ** 2))
    mean = pm.Normal("a", 0, 5) + basis @ pm.Normal("w", 0, 3, shape=12)
    pm.Normal("y", mean, pm.Exponential("sigma", 1), observed=y)


def mediation():
    mediator = 0.5 * x + rng.normal(size=N)
    pm.Normal("m", pm.Normal("a") * x, pm.HalfCauchy("sigma_m", 1), observed=mediator)
    pm.Normal("y", line() + pm.Normal("b") * mediator, pm.HalfCauchy("sigma_y", 1), observed=y)


def missing_outcomes():
    pm.Normal("y", line(), pm.HalfNormal("sigma", 3), observed=np.where(x > 1.5, np.nan, y))


def measurement_error():
    truth = pm.Normal("truth", 0, 1, shape=N)
    pm.Normal("x", truth, 0.3, observed=x)
    mean = pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * truth
    pm.Normal("y", mean, pm.Exponential("sigma", 1), observed=y)


def varying_intercepts_and_slopes():
    a = pm.Normal("a", pm.Normal("mu_a", 0, 5), pm.Exponential("sigma_a", 1), shape=8)
    b = pm.Normal("mu_b", 0, 5) + pm.Exponential("sigma_b", 1) * pm.Normal("z", shape=8)
    pm.Normal("y", a[group] + b[group] * x, pm.Exponential("sigma", 1), observed=y)


def crossed_effects():
    a = pm.ZeroSumNormal("a", pm.HalfNormal("sigma_a"), shape=8)
    b = pm.ZeroSumNormal("b", pm.HalfNormal("sigma_b"), shape=4)
    pm.Normal("y", line() + a[group] + b[other], pm.HalfNormal("sigma"), observed=y)


def correlated_effects():
    factor, *_ = pm.LKJCholeskyCov("cov", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
    ab = pm.MvNormal("ab", np.zeros(2), chol=factor, shape=(8, 2))
    pm.Normal("y", ab[group, 0] + ab[group, 1] * x, pm.Exponential("sigma", 1), observed=y)


def pooled_binomials():
    mean, size = pm.Uniform("phi"), pt.exp(pm.Exponential("log_kappa", 1.5))
    p = pm.Beta("p", mean * size, (1 - mean) * size, shape=8)
    pm.Binomial("y", 45, p, observed=rng.binomial(45, 0.27, 8))


def two_groups():
    means, sds = pm.Normal("means", 0, 10, shape=2), pm.Uniform("sds", 0.1, 10, shape=2)
    pm.Normal("y", means[hits * 1], sds[hits * 1], observed=y)


def conversion_rates():
    pm.Binomial("y", 1000, pm.Beta("p", 100, 100, shape=3), observed=[210, 230, 228])


def coal_mining():
    year = pm.DiscreteUniform("year", 0, N - 1)
    rate = pt.switch(np.arange(N) < year, pm.Exponential("early", 1), pm.Exponential("late", 1))
    pm.Poisson("y", rate, observed=rng.poisson(np.where(np.arange(N) < 30, 3, 1)))


def mixture_of_means():
    ordered = pm.distributions.transforms.ordered
    means = pm.Normal("means", 0, 5, shape=2, transform=ordered, initval=[-1, 1])
    pm.NormalMixture("y", pm.Dirichlet("w", [1, 1]), means, 1, observed=x + 4 * hits)


def weibull_survival():
    shape, scale = pm.Gamma("shape", 2, 1), pm.LogNormal("scale")
    pm.Weibull("y", shape, scale, observed=rng.weibull(1.5, N))


def autoregression():
    start, rho = pm.Normal.dist(0, 10), pm.Normal("rho", shape=3)
    pm.AR("y", rho, pm.HalfNormal("sigma", 3), constant=True, init_dist=start, observed=series)


def smoothing():
    start = pm.Normal.dist(0, 10)
    level = pm.GaussianRandomWalk("level", 0, pm.HalfNormal("step"), init_dist=start, shape=40)
    pm.Normal("y", level, pm.HalfNormal("sigma"), observed=series)


def stochastic_volatility():
    start = pm.Normal.dist(0, 1)
    log_sd = pm.GaussianRandomWalk(
        "log_sd", 0, pm.Exponential("step", 10), init_dist=start, shape=N
    )
    pm.Normal("y", 0, pt.exp(log_sd), observed=x)


def marginal_process():
    kernel = pm.HalfCauchy("eta", 5) ** 2 * pm.gp.cov.Matern52(1, pm.Gamma("ell", 2, 1))
    process = pm.gp.Marginal(cov_func=kernel)
    process.marginal_likelihood(
        "y", x[:, None], y - 2 * x + np.sin(3 * x), pm.HalfCauchy("sigma", 5)
    )


def latent_process():
    kernel = pm.HalfNormal("eta", 3) ** 2 * pm.gp.cov.Matern32(1, pm.InverseGamma("ell", 5, 5))
    f = pm.gp.Latent(cov_func=kernel).prior("f", x[:20, None])
    pm.Normal("y", f, 1, observed=y[:20])


MODELS = [
    *(linear_regression, robust_regression, poisson_regression, negative_binomial_regression),
    *(censored_regression, splines, mediation, missing_outcomes, measurement_error),
    *(varying_intercepts_and_slopes, crossed_effects, correlated_effects, pooled_binomials),
    *(two_groups, conversion_rates, coal_mining, mixture_of_means, weibull_survival),
    *(autoregression, smoothing, stochastic_volatility, marginal_process, latent_process),
]
FORMULAS = {"y ~ x * g": "gaussian", "y ~ x + (x|g)": "gaussian", "hits ~ x": "bernoulli"}


def models():
    for write in MODELS:
        with pm.Model() as model:
            write()
        yield write.__name__.replace("_", " "), model
    for formula, family in FORMULAS.items():
        yield f"Bambi: {formula.replace('|', ' by ')}", bambi.Model(formula, frame, family=family)


def main():
    print("| Model | Seconds | Outcome |\n|---|--:|---|")
    for name, model in models():
        began, outcome = time.perf_counter(), "solved"
        try:
            validation.solve(model)
        except validation.Unsolvable as refusal:
            outcome = str(refusal)
        print(f"| {name} | {time.perf_counter() - began:.1f} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
