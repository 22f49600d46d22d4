"""A correct estimator fails each check here at most 1e-4 of the time."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import closedform
from closedform import InputError
from validation import check_evidence

NOISE = np.random.default_rng(6).standard_normal(2000)


def verdict(estimates, exact=-50.0, **options):
    return check_evidence(estimates, exact, false_alarm=1e-4, **options).verdict


def test_the_bias_of_a_logarithm_is_allowed_for():
    unbiased = -50 + 0.6 * NOISE - 0.18
    assert stats.ttest_1samp(unbiased, -50).pvalue < 1e-20
    assert verdict(unbiased) == "pass"
    assert verdict(unbiased - 0.2) == "fail"
    assert verdict(unbiased + 0.4) == "fail"


def test_rounded_estimates_are_judged():
    estimates = (-50 + 0.05 * NOISE[:30]).round(2)
    assert (verdict(estimates), verdict(estimates - 100)) == ("pass", "fail")
    assert verdict(-50 + 3e-12 + 1e-13 * NOISE[:30]) == "pass"


def test_tolerance_is_in_nats():
    estimates = -50.1 + 0.02 * NOISE[:20]
    assert (verdict(estimates), verdict(estimates, tolerance=0.15)) == ("fail", "pass")


@pytest.mark.parametrize(
    "estimates", [[-50.0], [-50.0] * 20, np.tile(-50 + NOISE[:5] / 9, 4), -52 + 2 * NOISE[:30]]
)
def test_too_little_is_inconclusive(estimates):
    assert verdict(estimates) == "inconclusive"


@pytest.mark.parametrize("estimates", [[-20.0], [-50.0, np.nan], -500 + 2 * NOISE[:30]])
def test_gross_errors_fail_regardless(estimates):
    assert verdict(estimates) == "fail"


@pytest.mark.parametrize(("shape", "runs"), [(3, 10), (100, 5), (10, 40)])
def test_false_alarms_of_a_skewed_estimator(shape, runs):
    """At exactly the level, this fails 1e-5 of the time."""
    estimates = np.log(np.random.default_rng(7).gamma(shape, 1 / shape, (1000, runs)))
    fails = sum(check_evidence(row, 0.0, false_alarm=0.01).verdict == "fail" for row in estimates)
    assert fails <= stats.binom.isf(1e-5, 1000, 0.01)


def test_the_stages_of_a_single_smc_run_are_one_estimate():
    stats_group = xr.Dataset({"log_marginal_likelihood": ("chain", [np.nan, np.nan, -50.1])})
    report = check_evidence(xr.DataTree.from_dict({"sample_stats": stats_group}), -50.0)
    assert (report.verdict, report.rows[0].sampled_mean) == ("inconclusive", -50.1)


def test_smc_runs_with_unequal_stages():
    stages = np.empty(12, dtype=object)
    stages[:] = [[np.nan] * (2 + run % 2) + [-50 + NOISE[run] / 20] for run in range(12)]
    stats_group = xr.Dataset({"log_marginal_likelihood": ("chain", stages)})
    assert verdict(xr.DataTree.from_dict({"sample_stats": stats_group})) == "pass"


@pytest.mark.parametrize(
    ("estimates", "exact"),
    [
        (NOISE, closedform.gaussian(NOISE)),
        (NOISE, np.nan),
        ([], 0.0),
        (np.eye(3), 0.0),
        ([[1], [1, 2]], 0.0),
        (np.ma.masked_less(NOISE, 0), 0.0),
    ],
)
def test_bad_input(estimates, exact):
    with pytest.raises(InputError):
        check_evidence(estimates, exact)


@pytest.mark.parametrize(
    "estimates",
    [
        lambda rng: rng.binomial(200, 0.01, 20) / 2,
        lambda rng: (1 + rng.pareto(2.5, 15)) * 0.6,
        lambda rng: 0.7 + 0.3 * rng.chisquare(1, 100),
    ],
)
def test_false_alarms_of_estimates_that_can_be_zero_or_seldom_high(estimates):
    """At exactly the level, this fails 1e-5 of the time."""
    rng = np.random.default_rng(8)
    with np.errstate(divide="ignore"):
        logs = [np.log(estimates(rng)) for _ in range(1500)]
    fails = sum(check_evidence(row, 0.0, false_alarm=0.002).verdict == "fail" for row in logs)
    assert fails <= stats.binom.isf(1e-5, 1500, 0.002)


def test_a_zero_does_not_hide_an_estimate_that_is_too_high():
    assert verdict([-np.inf, -50.0, -20.0]) == "fail"


def test_an_estimate_and_its_error_are_not_two_estimates():
    report = check_evidence((-50.1, 0.2), -50.0)
    assert report.verdict == "inconclusive"
    assert "standard error" in report.summary
