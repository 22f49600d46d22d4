"""Both promises on laws that are not Gaussian. Counts are allowed a false-alarm rate of 1e-5."""

import numpy as np
import pytest
from scipy import special, stats

import closedform
from tests.validation import chains
from tests.validation.other_laws import LAWS, hamiltonian, independent, random_walk, runs
from validation import Draws, Whitening, check_kernel, compare

SHAPE = (4, 1000)


@pytest.fixture
def rng():
    return np.random.default_rng(12)


def judge(x, law, **options):
    return compare({"x": x}, {"x": law}, **options)


def assert_rare(verdict, reports, rate):
    verdicts = [report.verdict for report in reports]
    assert verdicts.count(verdict) <= stats.binom.isf(1e-5, len(verdicts), rate)


def mixture(weights, places):
    return stats.Mixture([stats.Normal(mu=mu, sigma=1) for mu in places], weights=weights)


class TestUndeservedPasses:
    @pytest.mark.parametrize(
        ("sampled", "exact", "words"),
        [
            (stats.norm(), mixture([0.988, 0.012], [0, -30]), "x below"),
            (mixture([0.5, 0.5], [0, 30]), mixture([0.48, 0.04, 0.48], [0, 15, 30]), "x between"),
            (stats.randint(1, 60), stats.randint(0, 60), "x = 0"),
        ],
    )
    def test_a_range_without_draws(self, rng, sampled, exact, words):
        reports = [judge(independent(sampled, rng, SHAPE), exact) for _ in range(20)]
        assert_rare("pass", reports, 0.05)
        assert words in str(reports[0])

    def test_a_mode_that_was_never_found_does_not_condemn_the_kernel(self, rng):
        report = judge(rng.standard_normal(SHAPE), mixture([0.7, 0.3], [0, 30]))
        assert report.findings[0].size == pytest.approx(0.3, abs=0.005)
        assert "kernel may be right" in report.likely_cause

    @pytest.mark.parametrize("law", [stats.pareto(1.5), stats.weibull_min(0.4), stats.gamma(0.2)])
    def test_a_positive_variable_scaled_by_the_resolution(self, rng, law):
        honest = (judge(independent(law, rng, SHAPE), law) for _ in range(40))
        scales = [1 + report.resolution.scale for report in honest if report]
        assert len(scales) > 30
        assert_rare("pass", [judge(s * independent(law, rng, SHAPE), law) for s in scales], 0.05)

    def test_no_pass_stands_beside_moments_that_contradict_it(self, rng):
        law = mixture([0.9999, 0.0001], [0, 1000])
        reports = [judge(rng.standard_normal(SHAPE), law) for _ in range(5)]
        assert {report.rows[0].sampled_sd for report in reports if report} == {None}

    def test_a_wild_draw_with_a_light_weight(self, rng):
        x, log_weights = rng.gamma(3, size=SHAPE), np.zeros(SHAPE)
        x[2, 7], log_weights[2, 7] = 500, np.log(0.01)
        report = compare(Draws({"x": x}, log_weights=log_weights), {"x": stats.gamma(3)})
        assert report.findings[0].kind == "outlier"

    @pytest.mark.parametrize("law", [stats.expon(2), stats.beta(1, 3, loc=2), stats.uniform(2)])
    def test_draws_clipped_to_a_bound(self, rng, law):
        report = judge(np.maximum(independent(law, rng, SHAPE) - 0.02, 2), law)
        assert "exactly on its bound" in report.findings[0].message

    @pytest.mark.parametrize("sampler", [random_walk, hamiltonian])
    def test_a_wrong_kernel_on_a_heavy_tail(self, rng, sampler):
        law = stats.t(1.2)
        assert judge(sampler(law, rng, (4, 4000), power=1.4), law).verdict == "fail"

    def test_a_fast_chain_without_its_tails(self, rng):
        z = chains.autoregressive(rng, (*SHAPE, 1), 0.4)[..., 0]
        x = stats.cauchy.ppf(0.04 + 0.92 * special.ndtr(z))
        assert judge(x, stats.cauchy()).verdict == "fail"

    def test_a_gross_error_in_one_long_discrete_chain(self, rng):
        assert judge(rng.poisson(3.5, 100_000), stats.poisson(3)).verdict == "fail"

    def test_a_kernel_that_keeps_a_parity(self):
        law = stats.poisson(4)

        def step(state, rng):
            moved = state["k"] + rng.choice([-2, 2], len(state["k"]))
            accepted = rng.random(len(moved)) * law.pmf(state["k"]) < law.pmf(moved)
            return {"k": np.where(accepted, moved, state["k"])}

        assert check_kernel(step, {"k": law}, steps=31, vectorized=True, seed=1).verdict != "pass"

    def test_a_kernel_that_leaves_a_small_mode(self):
        def step(state, rng):
            return {"x": rng.standard_normal(len(state["x"]))}

        law = mixture([0.99, 0.01], [0, 20])
        assert check_kernel(step, {"x": law}, vectorized=True, seed=1).verdict == "fail"

    def test_a_kernel_that_cannot_enter_or_leave_a_small_mode(self):
        def step(state, rng):
            return {"x": rng.standard_normal(len(state["x"])) + 20 * (state["x"] > 10)}

        law = mixture([0.98, 0.02], [0, 20])
        report = check_kernel(step, {"x": law}, steps=2, vectorized=True, seed=1)
        assert report.verdict == "inconclusive"


class TestFalseFails:
    @pytest.mark.parametrize(
        ("law", "sampler"),
        [
            (stats.cauchy(), random_walk),
            (stats.cauchy(), hamiltonian),
            (LAWS["two modes, 7 sd apart"], random_walk),
        ],
    )
    def test_rare_excursions(self, rng, law, sampler):
        assert_rare("fail", [judge(x, law) for x in runs(law, sampler, rng, 100, 1000)], 0.001)

    def test_chains_that_alternate(self, rng):
        def flips():
            x = [rng.random(4) < 0.497]
            for u in rng.random((999, 4)):
                x.append(~x[-1] & (u < 0.497 / 0.503))
            return np.transpose(x)

        assert_rare("fail", [judge(flips(), stats.bernoulli(0.497)) for _ in range(20)], 0.001)

    def test_a_proposal_that_is_too_narrow(self, rng):
        law, proposal = stats.gamma(0.35), stats.expon()

        def resampled():
            pool = proposal.rvs(20_000, random_state=rng)
            return rng.choice(pool, 2000, p=special.softmax(law.logpdf(pool) + pool))

        assert_rare("fail", [judge(resampled(), law) for _ in range(60)], 0.001)

    def test_resampled_discrete_draws(self, rng):
        law, proposal = stats.binom(10, 0.3), stats.binom(10, 0.5)

        def resampled():
            pool = proposal.rvs(1500, random_state=rng)
            return rng.choice(
                pool, 4000, p=special.softmax(law.logpmf(pool) - proposal.logpmf(pool))
            )

        assert_rare("fail", [judge(resampled(), law) for _ in range(30)], 0.001)

    @pytest.mark.parametrize(
        "law", [stats.gamma(0.008), stats.beta(0.05, 0.05), stats.wishart(2.15, np.eye(3))]
    )
    def test_draws_that_round_to_an_edge(self, rng, law):
        assert_rare("fail", [judge(independent(law, rng, (4, 300)), law) for _ in range(8)], 0.001)

    @pytest.mark.parametrize(
        "normals",
        [
            lambda rng: special.ndtri([stats.qmc.Sobol(2, rng=rng).random(512) for _ in range(3)]),
            lambda rng: np.concatenate([z := rng.standard_normal((4, 500, 2)), -z], axis=1),
            lambda rng: np.concatenate([z := rng.standard_normal((2, 1000, 2)), -z]),
        ],
    )
    def test_draws_with_a_pattern(self, rng, normals):
        law = stats.multivariate_normal(np.zeros(2))
        assert_rare("fail", [judge(normals(rng), law) for _ in range(20)], 0.001)
        assert judge(normals(rng) + 0.5, law).verdict == "fail"


class TestAdvice:
    def test_a_nearly_certain_value_can_pass(self, rng):
        p = [0.4, 1e-9]
        assert judge(rng.random((*SHAPE, 2)) < p, stats.bernoulli(p), false_alarm=1e-6)

    def test_a_randomised_whitening_is_not_taken_for_rounding(self, rng):
        def whiten(draws):
            return special.ndtri((draws["k"] + rng.random(len(draws["k"]))) / 3)[:, None]

        exact = Whitening(whiten, {"k": ()})
        assert compare({"k": rng.integers(3, size=SHAPE)}, exact, false_alarm=1e-6)

    def test_one_perfect_coordinate_passes_with_a_steady_resolution(self, rng):
        law = closedform.Gamma(shape=4, scale=1)
        reports = [judge(rng.gamma(4, size=SHAPE), law, false_alarm=1e-6) for _ in range(150)]
        assert_rare("inconclusive", reports, 0.02)
        low, high = np.quantile([r.resolution.shift for r in reports if r], [0.1, 0.9])
        assert high < 1.5 * low
