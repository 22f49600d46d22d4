import arviz as az
import numpy as np
import pytest
from scipy import integrate, stats

from tests.validation import chains
from tests.validation.correct_runs import settings
from validation import compare
from validation.statistics.battery import OUTLIER_SHARE, SPACING_SHARE, run_battery
from validation.statistics.long_run import spectrum
from validation.statistics.mixing import Mixing, measure_mixing
from validation.statistics.polynomials import polynomial
from validation.statistics.repeats import find_repeats
from validation.statistics.scores import Scores


def scores_of(draws, **fields):
    z = np.moveaxis(draws, -1, 0).astype(np.float32)
    return Scores(z=z, natural=0, blocks=(slice(0, len(z)),), **fields)


@pytest.mark.parametrize("first", range(1, 5))
def test_polynomials_are_orthonormal_with_mean_zero(first):
    def expect(function):
        return integrate.quad(lambda z: function(np.array(z)) * stats.norm.pdf(z), -12, 12)[0]

    assert expect(lambda z: polynomial(z, first)) == pytest.approx(0, abs=1e-9)
    for second in range(first, 5):
        product = expect(lambda z, second=second: polynomial(z, first) * polynomial(z, second))
        assert product == pytest.approx(float(first == second), abs=1e-8)


@pytest.mark.parametrize(
    ("rho", "shape"), [(-0.5, (4, 1000)), (0.8, (4, 2000)), (0.9, (1, 20_001))]
)
def test_long_run_variance_of_an_autoregression(rho, shape):
    """100 estimates of 63 df each: 9% is five standard errors."""
    draws = chains.autoregressive(np.random.default_rng(1), (*shape, 100), rho)
    estimate = spectrum(scores_of(draws).z).at(63).mean()
    assert estimate == pytest.approx((1 + rho) / (1 - rho), rel=0.09)


def test_rhat_agrees_with_arviz():
    draws = chains.autoregressive(np.random.default_rng(2), (4, 300, 3), 0.97)
    expected = np.maximum(*(az.rhat(x, method="split") for x in (draws, draws**2)))
    np.testing.assert_allclose(measure_mixing(scores_of(draws)).rhat, expected, rtol=1e-4)


def test_every_feature_has_mean_zero_and_its_stated_variance():
    """Five and a half standard errors for each of about 200 features: 1e-5 in all."""
    size = 200_000
    scores = scores_of(np.random.default_rng(3).standard_normal((4, size // 4, 4)))
    outcomes = run_battery(scores, Mixing(df=127))
    for outcome in outcomes:
        family = outcome.family
        series = family.series(outcome.features).reshape(len(outcome.features), -1)
        np.testing.assert_allclose(series.mean(axis=1), family.means[outcome.features], atol=1e-5)
        assert np.abs(family.means).max() < 5.5 * (family.variance / series.shape[1]) ** 0.5
        np.testing.assert_allclose(series.var(axis=1), family.variance, rtol=0.08)
    spent = sum(outcome.share * len(outcome.family.means) for outcome in outcomes)
    assert spent + OUTLIER_SHARE + SPACING_SHARE == pytest.approx(1)


@pytest.mark.parametrize("weighted", [False, True])
def test_means_over_states_are_means_over_draws(weighted):
    """The run is long enough for several stretches, and its last coordinate moves on its own."""
    rng = np.random.default_rng(5)
    draws = np.repeat(rng.standard_normal((3, 9000, 4)), rng.integers(1, 7, 9000), axis=1)
    draws[:, ::11, 3] = rng.standard_normal(draws[:, ::11, 3].shape)
    weights = rng.uniform(0.5, 1.5, draws.shape[:2])
    weights = (weights / weights.mean()).astype(np.float32) if weighted else None
    scores = scores_of(draws, weights=weights)
    assert scores.states.z.shape[1] < scores.size / 2
    *outcomes, _chain_pairs = run_battery(scores, Mixing(df=127))
    for outcome in outcomes:
        series = outcome.family.series(outcome.features).astype(float)
        expected = (series * (1 if weights is None else weights)).mean(axis=(1, 2))
        np.testing.assert_allclose(outcome.family.means[outcome.features], expected, atol=5e-5)


def test_what_mixing_measured_is_what_the_battery_would():
    scores = scores_of(chains.autoregressive(np.random.default_rng(6), (4, 5000, 3), 0.6))
    mixing = measure_mixing(scores)
    kept, afresh = (run_battery(scores, given) for given in (mixing, Mixing(df=mixing.df)))
    for first, second in zip(kept, afresh, strict=True):
        np.testing.assert_allclose(first.errors, second.errors, rtol=1e-4)


def test_copies_leave_out_a_chain_standing_still():
    repeats = find_repeats([np.array([[0.1, 0.1, 0.2, 0.1], [0.3, 0.3, 0.3, 0.2]])])
    np.testing.assert_array_equal(repeats.copies, [[1, 1, 1, 2], [0, 0, 0, 1]])
    assert repeats.duplicate is None


@pytest.mark.parametrize(
    "name", ["independent", "AR(1) 0.9", "fast, 10% slow (0.99)", "Metropolis", "resampled"]
)
def test_false_alarms_stay_under_the_level(name):
    """A short form of the study. At exactly the level, this fails 1e-5 of the time."""
    runs = settings()[name].runs(np.random.default_rng(4), 200)
    fails = sum(compare(*run, false_alarm=0.05).verdict == "fail" for run in runs)
    assert fails <= stats.binom.isf(1e-5, 200, 0.05)


@pytest.mark.slow
def test_a_doubled_false_alarm_rate_would_show():
    """At exactly the level this fails 1e-4 of the time. With the rate doubled, 9 times in 10."""
    runs = settings()["independent, declared so"].runs(np.random.default_rng(5), 8000)
    fails = sum(compare(*run, false_alarm=0.05).verdict == "fail" for run in runs)
    assert fails <= stats.binom.isf(1e-4, 8000, 0.05)
