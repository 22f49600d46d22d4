"""The verdict on runs whose truth is known. A correct run fails at most 1e-4 of the time."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import closedform
from tests.validation import chains
from validation import Draws, Whitening, assert_matches, compare

LEVEL = 1e-4
NORMAL, FACTOR = chains.correlated_normal(3)
SCALAR = {"x": stats.norm()}


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def verdict(draws, exact=NORMAL, **options):
    return compare(draws, exact, false_alarm=LEVEL, **options).verdict


def healthy(rng, shape=(4, 1000)):
    return chains.autoregressive(rng, (*shape, 3), 0.3) @ FACTOR.T


def gaussian_draws(rows, rng, size=(4, 1000)):
    """From SciPy's sampler, so that they owe nothing to the whitening map."""
    count, dim = rows.shape
    V = stats.invwishart(count, (count - 1) * np.cov(rows.T)).rvs(size, random_state=rng)
    noise = np.linalg.cholesky(V / count) @ rng.standard_normal((*size, dim, 1))
    return {"m": rows.mean(axis=0) + noise[..., 0], "V": V}


class TestCorrectRunsPass:
    @pytest.mark.parametrize("rows", [4, 50], ids=["no finite variance", "N = 50"])
    def test_gaussian_posterior(self, rows, rng):
        data = chains.gaussian_rows(3, rows)
        assert verdict(gaussian_draws(data, rng), closedform.gaussian(data)) == "pass"

    def test_a_subset_of_the_variables(self, rng):
        data = chains.gaussian_rows(2, 20)
        draws = {"m": gaussian_draws(data, rng)["m"]}
        assert verdict(draws, closedform.gaussian(data), var_names=["m"]) == "pass"

    def test_dependent_variables_given_as_marginals(self, rng):
        x = rng.standard_normal((4, 1000))
        report = compare(
            {"a": x, "b": -x}, {"a": stats.norm(), "b": stats.norm()}, false_alarm=LEVEL
        )
        assert report.verdict == "pass"
        assert "no joint law" in report.notes[0]

    def test_single_precision(self, rng):
        data = chains.gaussian_rows(3, 30)
        draws = {name: x.astype(np.float32) for name, x in gaussian_draws(data, rng).items()}
        assert verdict(draws, closedform.gaussian(data)) == "pass"

    @pytest.mark.parametrize(("law", "decimals"), [(stats.expon(), 3), (stats.gamma(0.2), 6)])
    def test_draws_rounded_onto_the_edge_of_the_support(self, law, decimals, rng):
        x = law.rvs((4, 5000), random_state=rng).round(decimals)
        assert x.min() == 0
        assert verdict({"x": x}, {"x": law}) == "pass"
        assert verdict({"x": np.where(rng.random(x.shape) < 0.03, 0, x)}, {"x": law}) == "fail"

    def test_four_printed_digits(self, rng):
        x = rng.normal(5, 0.03, (4, 20_000)).round(3)
        assert verdict({"x": x}, {"x": stats.norm(5, 0.03)}) == "pass"

    @pytest.mark.parametrize(
        "law",
        [
            stats.cauchy(),
            stats.beta(0.1, 0.1),
            stats.poisson(2),
            stats.bernoulli(0.3),
            stats.gamma([0.5, 30]),
            stats.multivariate_t([0, 1], [[2, 1], [1, 2]], df=1.5),
            stats.wishart(4.5, [[2, 1], [1, 2]]),
            stats.invwishart(4.5, [[2, 1], [1, 2]]),
        ],
        ids=lambda law: getattr(law, "dist", law).__class__.__name__,
    )
    def test_scipy_laws(self, law, rng):
        entries = np.shape(law.mean()) if hasattr(law, "dist") else ()
        x = law.rvs(size=(4, 2000, *entries), random_state=rng)
        assert verdict({"x": x}, {"x": law}) == "pass"

    @pytest.mark.parametrize("law", [stats.Normal(mu=2, sigma=3), stats.Binomial(n=9, p=0.3)])
    def test_scipy_random_variables(self, law, rng):
        assert verdict({"x": law.sample((4, 1000), rng=rng)}, {"x": law}) == "pass"

    def test_one_chain_without_its_axis(self, rng):
        assert verdict({"x": healthy(rng, (1, 4000))[0]}) == "pass"

    def test_walkers(self, rng):
        walkers = chains.stretch(rng, (32, 5000, 3), walkers=32) @ FACTOR.T
        assert verdict(Draws({"x": walkers}, kind="ensemble")) == "pass"


class TestWeightsAndParticles:
    @staticmethod
    def proposal(rng, shape, width=1.4):
        x = width * rng.standard_normal(shape)
        return x, stats.norm.logpdf(x) - stats.norm(0, width).logpdf(x)

    def test_weights_count(self, rng):
        x, log_weights = self.proposal(rng, (1, 5000))
        assert verdict(Draws({"x": x}, log_weights=log_weights - 900), SCALAR) == "pass"
        assert verdict({"x": x}, SCALAR) == "fail"

    def test_weightless_draws_may_lie_anywhere(self, rng):
        x = rng.standard_normal((1, 8000))
        draws = Draws({"x": x}, log_weights=np.where(x > 0, 0, -np.inf))
        assert verdict(draws, {"x": stats.halfnorm()}) == "pass"

    def test_a_far_draw_with_weight_fails(self, rng):
        x = rng.standard_normal((1, 4000))
        x[0, 7] = 12
        assert verdict(Draws({"x": x}, log_weights=0 * x), SCALAR) == "fail"

    def test_dominant_weights_are_inconclusive(self, rng):
        x, log_weights = self.proposal(rng, (1, 5000), width=0.3)
        report = compare(Draws({"x": x}, log_weights=log_weights), SCALAR)
        assert report.verdict == "inconclusive"
        assert "weights dominate" in report.summary

    def test_resampled_draws_count_once(self, rng):
        x, log_weights = self.proposal(rng, 1500)
        kept = rng.choice(x, 30_000, p=special.softmax(log_weights))
        report = compare({"x": kept}, SCALAR, false_alarm=LEVEL)
        assert report.verdict == "pass"
        # The weighted mean has the variance 0.77 / 1500, and resampling adds 1 / 30,000.
        assert report.diagnostics.ess == pytest.approx(1830, rel=0.25)

    def test_particles_need_several_runs(self, rng):
        few = compare(Draws({"x": healthy(rng, (2, 4000))}, kind="particles"), NORMAL)
        assert few.verdict == "inconclusive"
        assert "independent runs" in few.summary
        assert verdict(Draws({"x": healthy(rng, (16, 500))}, kind="particles")) == "pass"


def one_chain_stuck(x):
    x[5] = x[5, 0]
    return x


def frozen_near_the_end(x):
    x[2, 900:] = x[2, 900]
    return x


NEVER_PASS = {
    "constant": lambda rng: np.zeros((4, 1000, 3)),
    "stuck at exact draws": lambda rng: np.repeat(healthy(rng, (4, 1)), 1000, axis=1),
    "a thousand stuck chains": lambda rng: np.repeat(healthy(rng, (1000, 1)), 100, axis=1),
    "one chain of 200 stuck": lambda rng: one_chain_stuck(healthy(rng, (200, 300))),
    "barely moving": lambda rng: chains.autoregressive(rng, (4, 1000, 3), 0.9999) @ FACTOR.T,
    "jittering in place": lambda rng: healthy(rng, (500, 1)) + 0.01 * healthy(rng, (500, 100)),
    "flipping sign": lambda rng: healthy(rng, (8, 1)) * rng.choice([-1, 1], (8, 1000, 1)),
    "short loop": lambda rng: np.tile(healthy(rng, (4, 7)), (1, 200, 1)),
    "long loop": lambda rng: np.tile(healthy(rng, (4, 2000)), (1, 2, 1)),
    "duplicated": lambda rng: healthy(rng, (3, 2000))[[0, 1, 2, 0]],
    "duplicated with a lag": lambda rng: np.stack([(x := healthy(rng, (1, 5000))[0])[9:], x[:-9]]),
    "nearly duplicated": lambda rng: healthy(rng, (1, 4000)) + 1e-6 * healthy(rng, (4, 4000)),
    "ten draws": lambda rng: healthy(rng, (4, 10)),
    "many chains of ten draws": lambda rng: healthy(rng, (1000, 10)),
    "one draw": lambda rng: healthy(rng, (1, 1)),
    "one chain of 32 astray": lambda rng: (
        healthy(rng, (32, 500)) + (np.arange(32) == 3)[:, None, None]
    ),
    "looped under noise": lambda rng: (
        np.tile(healthy(rng, (4, 900)), (1, 2, 1)) + 1e-9 * healthy(rng, (4, 1800))
    ),
    "played backwards": lambda rng: np.concatenate([x := healthy(rng), x[:, ::-1]], axis=1),
    "frozen near the end": lambda rng: frozen_near_the_end(healthy(rng)),
    "sorted": lambda rng: np.sort(healthy(rng), axis=1),
}


@pytest.mark.parametrize("name", NEVER_PASS)
def test_degenerate_runs_never_pass(name, rng):
    report = compare(Draws({"x": NEVER_PASS[name](rng)}), NORMAL)
    assert report.verdict != "pass"
    assert report.summary


@pytest.mark.parametrize("kind", ["chains", "independent", "ensemble", "particles"])
@pytest.mark.parametrize("law", [stats.norm(), stats.bernoulli(0.0001), stats.poisson(1)])
def test_constant_draws_never_pass_as_any_kind(kind, law):
    assert verdict(Draws({"x": np.zeros((16, 200))}, kind=kind), {"x": law}) != "pass"


def test_one_looped_coordinate_never_passes(rng):
    x = rng.standard_normal((4, 1000, 3))
    x[:, 500:, 1] = x[:, :500, 1]
    assert verdict({"x": x}, chains.correlated_normal(3, rho=0)[0]) != "pass"


def test_repeats_are_not_independent_draws_whatever_is_declared(rng):
    draws = Draws({"x": np.repeat(rng.standard_normal((1, 150)), 5, axis=1)}, kind="independent")
    assert verdict(draws, SCALAR) == "inconclusive"


def test_a_rare_state_that_was_seldom_visited_is_inconclusive():
    draws = np.zeros((4, 1000), dtype=int)
    draws[1, 200:205] = 1
    report = compare({"k": draws}, {"k": stats.bernoulli(0.05)})
    assert (report.verdict, report.draws_needed > draws.size) == ("inconclusive", True)


def test_a_discrete_shift_has_its_true_size(rng):
    report = compare({"k": rng.random((4, 5000)) < 0.15}, {"k": stats.bernoulli(0.1)})
    shift = next(finding for finding in report.findings if finding.kind == "location")
    assert shift.size == pytest.approx(0.05 / 0.3, abs=0.06)


@pytest.mark.parametrize("law", [stats.poisson(3), stats.bernoulli(0.05)], ids=["common", "rare"])
def test_looped_discrete_draws_never_pass(law, rng):
    draws = law.rvs((4, 2000), random_state=rng)
    assert verdict({"k": draws}, {"k": law}) == "pass"
    assert verdict({"k": np.tile(draws[:, :1000], 2)}, {"k": law}) != "pass"


@pytest.mark.parametrize("stride", [2, 3])
def test_a_discrete_chain_that_skips_values_never_passes(stride, rng):
    law = stats.poisson(2000)
    offsets = np.arange(4)[:, None]
    k = np.round((law.rvs((4, 1000), random_state=rng) - offsets) / stride) * stride + offsets
    report = compare({"k": k}, {"k": law}, false_alarm=LEVEL)
    assert report.verdict == "inconclusive"
    assert f"multiples of {stride}" in report.summary


@pytest.mark.parametrize("values", [[0, 2, 4, 10], [0.5, 0.75, 2, 4]])
def test_a_discrete_law_may_have_gaps_of_its_own(values, rng):
    law = stats.rv_discrete(values=(values, [0.2, 0.3, 0.4, 0.1]))()
    k = rng.choice(values, (4, 1000), p=[0.2, 0.3, 0.4, 0.1])
    assert verdict({"k": k}, {"k": law}) == "pass"


class TestImpossibleDraws:
    def test_nan_is_located(self, rng):
        x = healthy(rng)
        x[2, 17, 1] = np.nan
        report = compare({"x": x}, NORMAL)
        assert report.verdict == "fail"
        assert "chain 2, draw 17: x[1] = nan" in report.findings[0].message

    def test_a_matrix_that_is_not_positive_definite_is_located(self, rng):
        data = chains.gaussian_rows(2, 20)
        draws = gaussian_draws(data, rng)
        draws["V"][1, 5] = [[1, 2], [2, 1]]
        report = compare(draws, closedform.gaussian(data))
        assert report.verdict == "fail"
        assert "V is outside its support in 1 draw, first at chain 1, draw 5" in str(
            report.findings
        )

    def test_a_fraction_is_outside_a_discrete_support(self, rng):
        draws = rng.poisson(3, (4, 1000)).astype(float)
        draws[0, 3] = 2.5
        assert compare({"k": draws}, {"k": stats.poisson(3)}).findings[0].kind == "support"

    def test_a_chain_stuck_far_away_fails(self):
        assert verdict({"x": np.full((4, 20, 3), 50.0)}) == "fail"

    @pytest.mark.parametrize("kind", ["chains", "independent"])
    def test_a_draw_that_overflows_its_score_fails(self, kind, rng):
        data = chains.gaussian_rows(3, 30)
        draws = gaussian_draws(data, rng)
        draws["m"][1, 5] = 1.7e308
        assert verdict(Draws(draws, kind), closedform.gaussian(data)) == "fail"

    def test_a_diverged_chain_fails(self, rng):
        assert verdict({"x": healthy(rng) * 1.5 ** np.arange(1000)[:, None]}) == "fail"


@pytest.mark.parametrize("store", [np.float32, np.round], ids=["float32", "six digits"])
def test_coarse_storage_is_not_blamed_on_the_sampler(store, rng):
    law = stats.norm(123456.01, 0.01 if store is np.float32 else 1.5)
    report = compare({"x": store(law.rvs((4, 5000), random_state=rng))}, {"x": law})
    assert report.verdict == "inconclusive"
    assert "stored too coarsely" in report.summary


def test_an_inconclusive_run_says_how_many_draws_would_do(rng):
    def run(total):
        x = chains.autoregressive(rng, (4, total // 4, 3), 0.9) @ FACTOR.T
        return compare({"x": x}, NORMAL, false_alarm=LEVEL)

    short = run(2000)
    assert short.verdict == "inconclusive"
    # 400 effective draws take 400 * 19 draws of this chain.
    assert 7600 < short.draws_needed < 60_000
    assert run(short.draws_needed).verdict == "pass"


def test_tolerance_accepts_small_errors_only(rng):
    x = healthy(rng, (4, 50_000))
    assert verdict({"x": 1.03 * x + 0.02}) == "fail"
    accepted = compare({"x": 1.03 * x + 0.02}, NORMAL, tolerance=0.05, false_alarm=LEVEL)
    assert accepted.verdict == "pass"
    assert accepted.resolution.shift > 0.05
    assert verdict({"x": 1.1 * x}, tolerance=0.05) == "fail"


def test_a_tolerance_in_percent_is_refused(rng):
    with pytest.raises(closedform.InputError, match=r"For 5%, give 0\.05"):
        verdict({"x": healthy(rng)}, tolerance=5)


def test_tolerated_errors_do_not_add_up_over_many_dimensions(rng):
    x = 1.09 * rng.standard_normal((4, 500, 400))
    assert verdict({"x": x}, chains.correlated_normal(400, rho=0)[0], tolerance=0.1) == "pass"


def test_faults_of_the_stated_resolution_fail(rng):
    """Each passes in under 1% of runs, so 4 of 15 has a chance below 2e-5."""
    stated = compare({"x": healthy(rng)}, NORMAL).resolution
    first = np.array([1, 0, 0])
    faults = [(stated.shift, 0), (0, stated.scale), (0, -stated.scale)] * 5
    runs = [healthy(rng) * (1 + scale * first) + shift * first for shift, scale in faults]
    assert sum(compare({"x": x}, NORMAL).verdict == "pass" for x in runs) < 4


def test_a_whitening_of_ones_own(rng):
    funnel = Whitening(
        lambda d: np.column_stack([d["v"] / 3, d["x"] * np.exp(-d["v"] / 2)]), {"v": (), "x": ()}
    )
    v, noise = 3 * rng.standard_normal((4, 1000)), rng.standard_normal((4, 1000))
    assert verdict({"v": v, "x": noise * np.exp(v / 2)}, funnel) == "pass"
    assert verdict({"v": v, "x": noise * np.exp(v / 2.2)}, funnel) == "fail"


def test_assert_matches_raises_unless_it_passes(rng):
    x = healthy(rng)
    assert assert_matches({"x": x}, NORMAL, false_alarm=LEVEL).verdict == "pass"
    with pytest.raises(AssertionError, match=r"sd of x"):
        assert_matches({"x": 1.3 * x}, NORMAL)
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_matches({"x": x[:, :10]}, NORMAL, false_alarm=LEVEL)


def test_a_report_pickles_and_leaves_the_draws_alone(rng):
    x = healthy(rng)
    x.flags.writeable = False
    report = compare({"x": 1.2 * x}, NORMAL)
    assert pickle.loads(pickle.dumps(report)) == report
    assert compare({"x": x}, NORMAL) == compare({"x": x}, NORMAL)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(power=st.integers(-12, 12), origin=st.floats(-1e3, 1e3), ratio=st.sampled_from([1, 1.3]))
def test_units_do_not_matter(power, origin, ratio):
    x, unit = ratio * healthy(np.random.default_rng(3), (4, 500))[..., 0], 10.0**power
    plain = compare({"x": x}, SCALAR)
    moved = compare({"x": (x + origin) * unit}, {"x": stats.norm(origin * unit, unit)})
    assert moved.verdict == plain.verdict
    assert moved.diagnostics.ess == pytest.approx(plain.diagnostics.ess, rel=1e-3)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 130)),
    dim=st.integers(1, 3),
    kind=st.sampled_from(["chains", "independent", "ensemble", "particles"]),
    rho=st.sampled_from([-1, 0, 0.9, 1]),
    ratio=st.sampled_from([0, 1e-9, 0.5, 1, 2, 1e9, 1e200]),
    shift=st.sampled_from([0, 1, 4]),
    weighted=st.booleans(),
)
def test_any_run_gets_a_printable_verdict(shape, dim, kind, rho, ratio, shift, weighted):
    rng = np.random.default_rng(1)
    x = ratio * chains.autoregressive(rng, (*shape, dim), rho) + shift
    log_weights = rng.random(shape) if weighted else None
    report = compare(Draws({"x": x}, kind, log_weights), chains.correlated_normal(dim)[0])
    assert "nan" not in str(report).lower()
    assert bool(report.findings) == (report.verdict == "fail")
    assert report.verdict != "pass" or (ratio == 1 and shift == 0)


def test_compare_needs_neither_pymc_nor_matplotlib():
    script = (
        "import sys, numpy, scipy.stats, validation\n"
        "str(validation.compare({'x': numpy.ones((4, 99))}, {'x': scipy.stats.norm()}))\n"
        "assert not {'pymc', 'pytensor', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
