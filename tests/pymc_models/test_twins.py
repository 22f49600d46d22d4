"""The twins against the exact answers. No test has a false-alarm rate above 1e-4."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest

import closedform
import pymc_models
import validation
from tests.pymc_models import cases
from validation.models.density.check import TOLERANCE
from validation.models.density.coordinates import CoordinateMap
from validation.models.density.points import compare_densities
from validation.models.graphs.functions import UnconstrainedModel
from validation.targets import as_target

SMALL = cases.every_prior(1) | cases.every_prior(3)
LARGE = cases.every_prior(10)
AWKWARD = cases.awkward()
ALL = SMALL | LARGE | AWKWARD
PROPER = ["gaussian-conjugate-3", "known-general-3", "unknown-conjugate-3"]
X, T = cases.regression_data(50, 3)


def marked(names):
    """Ten dimensions are slow, but for one case of each model."""
    quick = {"gaussian-conjugate-10", "known-general-10", "unknown-conjugate-10"}
    slow = lambda name: name.endswith("-10") and name not in quick  # noqa: E731
    return [pytest.param(name, marks=[pytest.mark.slow] * slow(name)) for name in names]


@pytest.mark.parametrize("name", marked(SMALL | LARGE))
def test_density_differs_from_the_exact_one_by_the_log_evidence(name):
    model, exact = ALL[name](pymc_models), ALL[name](closedform)
    with np.errstate(all="ignore"):
        space = CoordinateMap(UnconstrainedModel(model), as_target(exact))
        found = compare_densities(space, TOLERANCE, None)
    assert found.resolved == found.targets
    assert np.ptp(found.measured.log_ratio) < 1e-8
    if exact.has_evidence:
        np.testing.assert_allclose(found.measured.log_ratio, exact.log_evidence, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", marked(AWKWARD))
def test_density_passes_on_awkward_data(name):
    model, exact = AWKWARD[name](pymc_models), AWKWARD[name](closedform)
    validation.assert_passed(validation.check_density(model, exact, normalized=True))


@pytest.mark.parametrize(
    "case",
    [
        cases.call("gaussian", closedform.GaussianSummary(X), prior=cases.conjugate(3)),
        cases.call(
            "linear_regression_unknown_noise",
            closedform.RegressionSummary(X, T),
            prior=cases.noise_prior(3),
        ),
    ],
)
def test_a_summary_serves_as_data(case):
    assert validation.check_density(case(pymc_models), case(closedform), normalized=True)


def test_columns_become_coordinates_and_priors_are_matched_by_name():
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    mean = pd.Series({"c": 3.0, "a": 1.0, "b": 2.0})
    case = cases.call(
        "linear_regression", table, T, prior_variance=1, prior_mean=mean, noise_variance=1
    )
    assert case(pymc_models).coords["column"] == ("a", "b", "c")
    assert pymc_models.gaussian(table).named_vars_to_dims["V"] == ("column", "column_bis")
    assert validation.check_density(case(pymc_models), case(closedform))


def test_a_twin_keeps_its_own_copy_of_the_data():
    rows = X.copy()
    model = pymc_models.gaussian(rows)
    rows += 1
    assert validation.check_density(model, closedform.gaussian(X))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (cases.call("gaussian", np.where(X > 3, np.nan, X)), "NaN"),
        (cases.call("gaussian", X[:3]), "at least 4 rows"),
        (cases.call("gaussian", np.column_stack([X, np.ones(50)])), "constant"),
        (cases.call("gaussian", X, prior=cases.conjugate(2)), "dimension 2"),
        (cases.call("linear_regression_unknown_noise", X, T[1:]), "one value for each"),
        (cases.call("linear_regression", X, T, prior_variance=-1, noise_variance=1), "positive"),
    ],
)
def test_bad_input_is_refused(case, words):
    with pytest.raises(closedform.InputError, match=words):
        case(pymc_models)


@pytest.mark.parametrize(
    "no_rows",
    [
        cases.call("gaussian", X[:0], prior=cases.conjugate(3)),
        cases.call("linear_regression_unknown_noise", X[:0], T[:0], prior=cases.noise_prior(3)),
    ],
    ids=["gaussian", "unknown"],
)
def test_prior_predictive_draws_follow_the_prior(no_rows, request):
    model = SMALL[f"{request.node.callspec.id}-conjugate-3"](pymc_models)
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        trace = pm.sample_prior_predictive(1500, model=model, random_seed=1)
    validation.assert_matches(trace["prior"].dataset, no_rows(closedform), false_alarm=1e-4)
    assert trace["prior_predictive"].sizes["row"] == 50


@pytest.mark.parametrize("name", ["gaussian-jeffreys-3", "unknown-independence_jeffreys-3"])
def test_pymc_draws_the_exact_predictive_from_exact_posterior_draws(name):
    import arviz

    model, exact = SMALL[name](pymc_models), SMALL[name](closedform)
    posterior = arviz.from_dict({"posterior": dict(exact.sample((4, 400), rng=1))})
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        trace = pm.sample_posterior_predictive(posterior, model, random_seed=2, progressbar=False)
    [replicas] = trace["posterior_predictive"].data_vars.values()
    law = exact.joint_predictive(2) if replicas.name == "x" else exact.predictive(X[:2])
    validation.assert_matches({"new": replicas.values[:, :, :2]}, {"new": law}, false_alarm=1e-4)


@pytest.mark.parametrize("name", ["gaussian-strong-prior", "known-far", "unknown-strong-prior"])
def test_chains_start_at_the_centre_without_an_initval(name):
    model = AWKWARD[name](pymc_models)
    # SMC would start all of its particles at an initval.
    assert set(model.rvs_to_initial_values.values()) == {None}
    for copy in (model, model.copy()):
        np.testing.assert_allclose(UnconstrainedModel(copy).start, 0, atol=1e-5)


def test_an_improper_prior_refuses_to_be_drawn_from():
    with pytest.raises(NotImplementedError, match="improper"):
        pm.draw(pymc_models.gaussian(X)["V"], mode="FAST_COMPILE")


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_nuts_samples_well(name):
    report = validation.check(
        ALL[name](pymc_models), ALL[name](closedform), false_alarm=1e-6, max_draws=4000, seed=1
    )
    validation.assert_passed(report)
    health = report.parts[1].diagnostics
    assert health.divergences == 0
    assert health.ess > 0.2 * health.chains * health.draws


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["nutpie", "pymc"])
@pytest.mark.parametrize("name", ["gaussian-far-3", "known-strong-prior", "unknown-longley"])
def test_plain_pm_sample_works(name, sampler):
    trace = pm.sample(
        model=ALL[name](pymc_models),
        nuts_sampler=sampler,
        chains=4,
        cores=1,
        random_seed=1,
        quiet=True,
    )
    validation.assert_matches(trace, ALL[name](closedform), false_alarm=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", PROPER)
def test_predictive_draws_compile_without_a_warning(name):
    model = ALL[name](pymc_models)
    trace = pm.sample_prior_predictive(5, model=model, random_seed=1)
    assert np.isfinite(trace["prior_predictive"][model.observed_RVs[0].name]).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", PROPER)
def test_smc_finds_the_marginal_likelihood(name):
    model, exact = ALL[name](pymc_models), ALL[name](closedform)
    trace = pm.sample_smc(model=model, chains=12, cores=1, random_seed=1, progressbar=False)
    stages = trace["sample_stats"]["log_marginal_likelihood"].values
    estimates = [np.asarray(row, float)[-1] for row in stages]
    validation.assert_passed(validation.check_evidence(estimates, exact, false_alarm=1e-5))
