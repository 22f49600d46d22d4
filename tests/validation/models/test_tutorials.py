"""Models as tutorials write them. A right one fails each draws check at most 1e-5 of the time."""

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import closedform as cf
from tests.closedform.cases import MODELS
from tests.closedform.quadrature_cases import GROUPS, SCHOOLS, T, X, exact
from validation import assert_passed, check, check_density, compare

FRAME = pd.DataFrame(X, columns=["one", "x", "d"])
HALF_NORMAL = stats.halfnorm(scale=2)


def regression(slip=False):
    with pm.Model(coords={"predictor": ["d", "x"]}) as model:
        intercept = pm.Normal("intercept", 0, 10)
        beta = pm.Normal("beta", 0, 10, dims="predictor")
        sigma = pm.HalfNormal("sigma", 2)
        mean = intercept + FRAME[["d", "x"]].to_numpy() @ beta
        pm.Normal("y", mean, sigma**2 if slip else sigma, observed=T)
    posterior = cf.linear_regression_with_priors(FRAME, T, prior_sd=10, noise_sd=HALF_NORMAL)
    return model, posterior, {"w": ["intercept", "beta"]}


def random_intercepts(slip=False):
    with pm.Model() as model:
        mu, slope = pm.Normal("mu", 0, 5), pm.Normal("slope", 0, 5)
        spread, noise = pm.HalfNormal("spread", 2), pm.Exponential("noise", 1)
        a = pm.Deterministic("a", mu + spread * pm.Normal("z", shape=6))
        pm.Normal("y", a[GROUPS - slip] + slope * X[:, 1], noise, observed=T)
    posterior = cf.hierarchical_regression(
        X[:, :2], T, GROUPS, group_sd=HALF_NORMAL, prior_sd=5, noise_sd=stats.expon()
    )
    return model, posterior, {"w": ["mu", "slope"], "theta": "a", "tau": "spread", "sigma": "noise"}


def gaussian_process(slip=False):
    x = np.linspace(0, 6, 15)
    y = np.sin(x) + 0.3 * np.random.default_rng(2).normal(size=15)
    with pm.Model() as model:
        ell, eta = pm.Gamma("ell", 4, 2), pm.HalfNormal("eta", 2)
        process = pm.gp.Marginal(cov_func=eta ** (2 - slip) * pm.gp.cov.Matern52(1, ell))
        process.marginal_likelihood("y", X=x[:, None], y=y, sigma=pm.HalfNormal("sigma", 2))
    priors = {"lengthscale": stats.gamma(4, scale=0.5), "amplitude": HALF_NORMAL}
    posterior = cf.gaussian_process(
        x, y, **priors, noise_sd=HALF_NORMAL, kernel="matern52", jitter=1e-6
    )
    return model, posterior, {"lengthscale": "ell", "amplitude": "eta"}


TUTORIALS = [regression, random_intercepts, pytest.param(gaussian_process, marks=pytest.mark.slow)]


@pytest.mark.slow
@pytest.mark.parametrize("tutorial", TUTORIALS)
def test_a_tutorial_passes(tutorial):
    model, posterior, names = tutorial()
    assert_passed(check(model, posterior, names=names, false_alarm=1e-5, max_draws=16_000, seed=1))


@pytest.mark.parametrize("tutorial", TUTORIALS)
def test_a_slip_fails(tutorial):
    model, posterior, names = tutorial(slip=True)
    report = check_density(model, posterior, names=names)
    assert report.verdict == "fail"
    assert report.likely_cause.startswith("The likelihoods differ")


class TestNames:
    EXACT = cf.linear_regression_unknown_noise(FRAME, T)

    def draws(self):
        v = self.EXACT.sample((4, 1000), rng=1)
        return dict(zip(FRAME, np.moveaxis(v["w"], -1, 0), strict=True)) | {"s": v["sigma2"] ** 0.5}

    def test_draws_are_joined_by_their_names_and_squared(self):
        options = {"names": {"w": ["d", "one", "x"], "sigma2": "s"}, "false_alarm": 1e-5}
        assert_passed(compare(self.draws(), self.EXACT, sd="s", **options))
        assert_passed(compare(self.draws(), self.EXACT, var_names="w", **options))
        assert compare(self.draws(), self.EXACT, **options).verdict == "fail"

    def test_one_chain_without_its_axis(self):
        draws = {name: x.ravel() for name, x in self.draws().items()}
        names = {"w": list(FRAME), "sigma2": "s"}
        assert_passed(compare(draws, self.EXACT, names=names, sd="s", false_alarm=1e-5))

    def test_a_models_sd_gets_its_jacobian(self):
        with pm.Model("line") as model:
            w, sigma = pm.Flat("w", shape=3), pm.HalfFlat("sigma")
            pm.Normal("y", X @ w, sigma, observed=T)
        flat_in_sigma = cf.linear_regression_unknown_noise(X, T, prior="flat_sigma")
        assert_passed(check_density(model, flat_in_sigma, sd="sigma"))
        assert_passed(check_density(model, flat_in_sigma, sd="sigma", var_names="w"))
        assert check_density(model, self.EXACT, sd="sigma").verdict == "fail"

    def test_an_exact_answer_in_terms_of_the_sd_is_not_squared(self):
        model, posterior, names = regression()
        assert_passed(check_density(model, posterior, names=names, sd="sigma"))

    @pytest.mark.parametrize(
        ("names", "words"),
        [({"s": "sigma2"}, "Map from its name"), ({"w": "b"}, "no variable 'b'")],
    )
    def test_bad_names(self, names, words):
        with pytest.raises(cf.InputError, match=words):
            compare(self.draws(), self.EXACT, names=names)

    @pytest.mark.parametrize("centre", [False, True])
    def test_bambi(self, centre):
        normal = bambi.Prior("Normal", mu=0, sigma=10)
        priors = {"Intercept": normal, "x": normal, "sigma": bambi.Prior("HalfNormal", sigma=2)}
        model = bambi.Model("y ~ x", FRAME.assign(y=T), priors=priors, center_predictors=centre)
        posterior = cf.linear_regression_with_priors(X[:, :2], T, prior_sd=10, noise_sd=HALF_NORMAL)
        report = check_density(model, posterior, names={"w": ["Intercept", "x"]})
        assert report.verdict == ("fail" if centre else "pass")
        assert ("center_predictors=False" in str(report)) == centre


class TestBlame:
    KNOWN = cf.linear_regression(X, T, prior_variance=25, noise_variance=1)

    def report(self, design=X, t=T, prior=lambda: pm.Normal("w", 0, 5, shape=3), noise_sd=1):
        with pm.Model() as model:
            pm.Normal("t", design @ prior(), noise_sd, observed=t)
        return check_density(model, self.KNOWN)

    def test_one_variables_prior(self):
        with pm.Model() as model:
            w, sigma = pm.Flat("w", shape=3), pm.HalfNormal("sigma")
            pm.Normal("y", X @ w, sigma, observed=T)
        report = check_density(model, TestNames.EXACT, sd="sigma")
        assert "model and the reference differ" in report.summary
        assert "only in the prior of sigma2" in report.likely_cause
        assert "independence_jeffreys" in report.notes[0]

    def test_offsets_are_not_taken_for_a_prior(self):
        with pm.Model() as model:
            w, tau = pm.Normal("w", 0, 5), pm.HalfCauchy("tau", 5)
            pm.Normal("y", w + pm.Normal("theta", 0, tau, shape=8), SCHOOLS[1], observed=SCHOOLS[0])
        assert "likelihoods differ" in check_density(model, exact("eight schools")).likely_cause

    def test_the_number_of_rows(self):
        cause = self.report(np.r_[X, X], np.r_[T, T]).likely_cause
        assert "48 observed, 24 expected" in cause
        assert "standard deviation" not in cause

    def test_a_constant_in_the_likelihood_or_in_the_prior(self):
        assert "in the likelihood" in self.report(3 * X, 3 * T, noise_sd=3).likely_cause
        cut = self.report(prior=lambda: pm.TruncatedNormal("w", 0, 5, lower=-9, shape=3))
        assert "in the prior" in cut.likely_cause

    @pytest.mark.parametrize("sd", [25, 7])
    def test_a_variance_for_an_sd_is_named_only_if_it_fits(self, sd):
        cause = self.report(prior=lambda: pm.Normal("w", 0, sd, shape=3)).likely_cause
        assert ("as a standard deviation" in cause) == (sd == 25)


class TestLogLikelihood:
    @pytest.mark.parametrize("name", ["half-normal noise", "varying intercepts and slopes"])
    def test_by_quadrature(self, name):
        v = exact(name).sample(rng=1)
        w = (
            v["w"]
            if "theta_0" not in v
            else np.c_[v["theta_0"], [v["w"][1]] * 6, v["theta_2"]][GROUPS]
        )
        expected = stats.norm.logpdf(T, (X * w).sum(axis=1), v["sigma"]).sum()
        assert exact(name).log_likelihood(v) == pytest.approx(expected)

    @pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
    def test_in_closed_form(self, model):
        v = model.exact.sample(rng=1)
        if "V" in v:
            expected = stats.multivariate_normal(v["m"], v["V"]).logpdf(model.data[0]).sum()
        else:
            variance = getattr(model.exact, "noise_variance", v.get("sigma2"))
            expected = stats.norm.logpdf(model.data[1], model.data[0] @ v["w"], variance**0.5).sum()
        assert model.exact.log_likelihood(v) == pytest.approx(expected)

    def test_of_independent_counts(self):
        parts = {"p": cf.beta_binomial([2, 5], 9), "q": cf.dirichlet_multinomial([1, 4])}
        expected = stats.binom.logpmf([2, 5, 1], [9, 9, 5], [0.3, 0.4, 0.1]).sum()
        found = cf.independent(parts).log_likelihood({"p": [0.3, 0.4], "q": [0.1, 0.9]})
        assert found == pytest.approx(expected)
