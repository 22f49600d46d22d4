"""Tests that sample. Each has a false-alarm rate of 1e-4 or less."""

from functools import partial

import arviz as az
import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

import closedform
from pymc_models.distributions import likelihoods
from tests.validation.models import by_hand
from tests.validation.models.by_hand import REGRESSION
from validation import assert_passed, check, check_twins

careful = partial(check, false_alarm=1e-4, seed=1)


def exact_draws(widen=1.0):
    def sampler(draws, chains, random_seed):
        z = np.random.default_rng(random_seed).standard_normal((chains, draws, 3))
        return REGRESSION.unwhiten(widen * z)

    return sampler


def test_a_right_model_passes_and_shows_progress():
    calls = []
    report = careful(by_hand.regression(), REGRESSION, progress=lambda *step: calls.append(step))
    assert_passed(report)
    assert [part.check for part in report.parts] == ["density", "draws"]
    assert calls[-1] == ("done", 2, 2)


@pytest.mark.slow
def test_a_wrong_model_is_blamed():
    report = careful(by_hand.regression(noise_sd=0.3), REGRESSION)
    assert [part.verdict for part in report.parts] == ["fail", "fail"]
    assert report.summary.startswith("The model and the reference differ")


def test_a_fault_too_small_for_the_draws_still_fails():
    report = careful(by_hand.regression(prior_sd=1.42), REGRESSION, sampler=exact_draws())
    assert [report.verdict, report.parts[1].verdict] == ["fail", "pass"]


def test_a_wrong_sampler_is_blamed_unless_tolerated():
    report = careful(by_hand.regression(), REGRESSION, sampler=exact_draws(1.15))
    assert report.verdict == "fail"
    assert report.summary.startswith("The sampler is at fault")
    assert careful(by_hand.regression(), REGRESSION, sampler=exact_draws(1.15), tolerance=0.3)


@pytest.mark.parametrize(("widen", "verdict"), [(1, "inconclusive"), (1.2, "fail")])
def test_an_unchecked_density_never_counts_as_passed(widen, verdict):
    with by_hand.regression() as model:
        pm.Normal("spare")
    report = careful(model, REGRESSION, sampler=exact_draws(widen))
    assert report.verdict == verdict
    assert "density could not be checked" in report.summary


def test_a_samplers_swapped_axes_are_refused():
    def sampler(draws, chains, random_seed):
        return REGRESSION.sample((draws, chains), rng=random_seed)

    with pytest.raises(closedform.InputError, match="swapaxes"):
        careful(by_hand.regression(), REGRESSION, sampler=sampler)


def test_a_short_run_is_inconclusive():
    assert (
        careful(by_hand.regression(), REGRESSION, draws=20, chains=2, sampler=exact_draws()).verdict
        == "inconclusive"
    )


def test_max_draws_settles_a_short_run():
    report = careful(
        by_hand.regression(), REGRESSION, draws=20, max_draws=5000, sampler=exact_draws()
    )
    assert report.verdict == "pass"
    assert report.parts[1].diagnostics.draws > 100


def test_observations_of_the_wrong_shape_get_a_message():
    with pm.Model() as model:
        pm.Normal("t", np.ones((5, 3)) @ pm.Normal("w", shape=3), observed=np.zeros((5, 1)))
    with pytest.raises(closedform.InputError, match="shape of their distribution"):
        check(model, REGRESSION)


@pytest.mark.slow
def test_a_sampler_that_cannot_start_leaves_the_density_report():
    report = careful(by_hand.regression(noise_sd=-0.3), REGRESSION)
    assert [part.verdict for part in report.parts] == ["fail", "inconclusive"]
    assert "sampler stopped" in report.parts[1].summary


@pytest.mark.slow
def test_a_discrete_model_is_sampled_by_pymc():
    with pm.Model() as model:
        pm.Bernoulli("coin", 0.3)
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        report = careful(model, {"coin": stats.bernoulli(0.3)})
    assert [part.verdict for part in report.parts] == ["inconclusive", "pass"]


@pytest.mark.parametrize(
    "option",
    [
        {"draws": 0},
        {"draws": 10**12},
        {"false_alarm": 5},
        {"tolerance": -1},
        {"sampler": "nuts"},
        {"seed": -1},
    ],
)
def test_bad_options(option):
    with pytest.raises(closedform.InputError, match=next(iter(option))):
        check(by_hand.regression(), REGRESSION, **option)


def test_the_seed_fixes_the_draws():
    runs = [
        careful(by_hand.regression(), REGRESSION, sampler=exact_draws(), seed=s) for s in (1, 1, 2)
    ]
    assert runs[0].parts[1].rows == runs[1].parts[1].rows != runs[2].parts[1].rows


def test_a_fault_in_pm_sample_itself_is_caught(monkeypatch):
    def sample(draws, chains, random_seed, **options):
        steps = {"step_size": np.ones((chains, draws))}
        return az.from_dict(
            {"posterior": exact_draws(1.3)(draws, chains, random_seed), "sample_stats": steps}
        )

    monkeypatch.setattr(pm, "sample", sample)
    assert careful(by_hand.regression(), REGRESSION).summary.startswith("The sampler is at fault")


@pytest.mark.parametrize("kept", [400, 1000], ids=["short", "padded"])
def test_an_interrupted_run_gets_no_verdict(monkeypatch, kept):
    steps = np.where(np.arange(kept) < [[kept], [kept], [kept], [400]], 1, np.nan)
    trace = az.from_dict(
        {"posterior": exact_draws()(kept, 4, 0), "sample_stats": {"step_size": steps}}
    )
    monkeypatch.setattr(pm, "sample", lambda *_, **__: trace)
    with pytest.raises(KeyboardInterrupt):
        careful(by_hand.regression(), REGRESSION)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(40,), (20, 2)])
def test_a_model_with_an_observed_variable_for_each_row(shape):
    rows = np.random.default_rng(0).normal(3, 1.1, shape)
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 2)
        for i, row in enumerate(rows):
            pm.Normal(f"y{i}", mu, 1.1, observed=row)
    precision = 1 / 4 + rows.size / 1.21
    exact = stats.norm(rows.sum() / 1.21 / precision, precision**-0.5)
    assert_passed(careful(model, {"mu": exact}, max_draws=8000))


@pytest.mark.slow
@pytest.mark.parametrize(
    "sampler",
    [
        partial(pm.sample, nuts_sampler="pymc", cores=1, quiet=True),
        lambda **options: pm.sample(step=pm.Slice(), cores=1, quiet=True, **options),
    ],
)
def test_a_pymc_sampler_of_the_users_choice(sampler):
    assert_passed(careful(by_hand.regression(), REGRESSION, draws=4000, sampler=sampler))


@pytest.mark.slow
def test_the_twins_pass_with_exact_beside_sampled_values():
    steps = []
    report = check_twins(false_alarm=1e-4, seed=1, progress=lambda *step: steps.append(step[1:]))
    assert_passed(report)
    assert sum(part.false_alarm for part in report.parts) == pytest.approx(1e-4)
    names = {row.name for part in report.parts for row in part.rows}
    assert {"m[sepal_length]", "new x[petal_width]", "w[gnp]", "sigma2", "new t[row 0]"} <= names
    assert "log marginal likelihood" in names
    assert steps[-1] == (5, 5)


@pytest.mark.slow
def test_the_twins_fail_on_a_wrong_marginal_likelihood(monkeypatch):
    monkeypatch.setattr(likelihoods, "LOG_2PI", np.float64(1.8379))
    report = check_twins(false_alarm=1e-4, seed=1)
    assert [part.verdict for part in report.parts] == ["pass", "fail", "fail", "fail", "pass"]
    assert {finding.kind for part in report.parts for finding in part.findings} == {"evidence"}


@pytest.mark.slow
def test_the_twins_fail_on_wrong_predictive_draws(monkeypatch):
    draw = likelihoods.LinearResponsesRV.draw

    def too_narrow(rng, batch, X, w, sd):
        return draw(rng, batch, X, w, 0.8 * sd)

    monkeypatch.setattr(likelihoods.LinearResponsesRV, "draw", staticmethod(too_narrow))
    report = check_twins(false_alarm=1e-4, seed=1)
    assert report.verdict == "fail"
    assert "predictive draws are wrong" in report.parts[2].summary
