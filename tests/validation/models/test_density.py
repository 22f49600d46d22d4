import subprocess
import sys

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymc.distributions.transforms import CholeskyCovTransform
from pymc.logprob.abstract import _logprob
from pytensor import wrap_py
from scipy import stats

import closedform
import pymc_models
from tests.pymc_models.cases import correlated_rows, regression_data
from tests.validation.models import by_hand
from tests.validation.models.by_hand import REGRESSION, T, X
from validation import Whitening, assert_passed, check, check_density

ROWS = correlated_rows(50, 3)


def failure(model, exact, kind="density", **options):
    report = check_density(model, exact, **options)
    assert report.verdict == "fail", report
    assert report.findings[0].kind == kind
    return report


def doubt(model, exact, **options):
    report = check_density(model, exact, **options)
    assert report.verdict == "inconclusive", report
    return report.summary


class TestRightModels:
    def test_regression_has_the_marginal_likelihood(self):
        report = check_density(by_hand.regression(), REGRESSION)
        expected = stats.multivariate_normal(cov=2 * X @ X.T + 0.3 * np.eye(len(X))).logpdf(T)
        assert report
        assert report.rows[0].sampled_mean == pytest.approx(expected, abs=1e-9)

    @pytest.mark.parametrize("d", [1, 3])
    def test_flat_with_a_potential(self, d):
        assert_passed(
            check_density(by_hand.jeffreys(ROWS[:, :d]), closedform.gaussian(ROWS[:, :d]))
        )

    def test_precision_with_the_covariance_as_a_deterministic(self):
        assert_passed(check_density(*by_hand.wishart(ROWS, pt.constant(np.float64(6.5)))))

    def test_the_public_inverse_wishart_and_a_non_centred_mean(self):
        with pm.Model() as model:
            V = pymc_models.InverseWishart("V", 6.5, 2 * np.eye(3))
            z = pm.Normal("z", shape=3)
            m = pm.Deterministic("m", pt.linalg.cholesky(V / 0.5) @ z)
            pm.MvNormal("x", m, V, observed=ROWS)
        assert_passed(check_density(model, by_hand.wishart(ROWS, 6)[1]))

    def test_a_map_that_is_singular_at_the_start(self):
        model = by_hand.reparameterised(lambda z: (z**3, pt.log(3 * z**2).sum()))
        assert_passed(check_density(model, REGRESSION))

    def test_scalars_stand_for_one_dimension(self):
        with pm.Model() as model:
            V = pm.HalfFlat("V")
            pm.Potential("prior", -1.5 * pt.log(V))
            pm.Normal("x", pm.Flat("m"), pt.sqrt(V), observed=ROWS[:, 0])
        assert_passed(check_density(model, closedform.gaussian(ROWS[:, 0])))

    def test_columns_are_matched_by_name(self):
        table = pd.DataFrame(X, columns=list("abc"))
        exact = closedform.linear_regression(table, T, prior_variance=2, noise_variance=0.3)
        with pm.Model(coords={"k": list("cab")}) as model:
            w = pm.Normal("w", 0, 2**0.5, dims="k")
            pm.Normal("t", table[list("cab")].to_numpy() @ w, 0.3**0.5, observed=T)
        assert_passed(check_density(model, exact))

    def test_labelled_tensors(self):
        import pymc.dims as pmd

        with pm.Model(coords={"k": range(3), "row": range(len(X))}) as model:
            w = pmd.Normal("w", 0, 2**0.5, dims="k")
            mean = (pmd.as_xtensor(X, dims=("row", "k")) * w).sum("k")
            pmd.Normal("t", mean, 0.3**0.5, observed=pmd.as_xtensor(T, dims=("row",)))
        assert_passed(check_density(model, REGRESSION))

    @pytest.mark.parametrize(
        "law", [stats.gamma(8.5, scale=1 / 4), stats.make_distribution(stats.gamma)(a=8.5) / 4]
    )
    def test_a_scipy_law(self, law):
        with pm.Model() as model:
            pm.Poisson("counts", pm.Gamma("rate", 1.5, 1), observed=[2, 0, 5])
        assert_passed(check_density(model, {"rate": law}))

    def test_a_multivariate_law(self):
        law = stats.multivariate_normal(REGRESSION.w.mean(), REGRESSION.w.cov())
        assert_passed(check_density(by_hand.regression(), {"w": law}))

    def test_new_data_are_read_afresh(self):
        with pm.Model() as model:
            w = pm.Normal("w", 0, 2**0.5, shape=3)
            pm.Normal("t", X @ w, 0.3**0.5, observed=pm.Data("targets", T))
        assert check_density(model, REGRESSION)
        pm.set_data({"targets": T + 1e-6}, model)
        failure(model, REGRESSION)

    def test_the_report_repeats(self):
        first, second = (check_density(by_hand.regression(), REGRESSION) for _ in range(2))
        assert first == second


class TestWrongModels:
    def test_prior_variance_as_a_standard_deviation(self):
        report = failure(by_hand.regression(prior_sd=2.0), REGRESSION)
        assert report.findings[0].subject == "w"
        assert "precision of w is off by -0.25" in report.likely_cause

    def test_noise_variance_as_a_standard_deviation(self):
        cause = failure(by_hand.regression(noise_sd=0.3), REGRESSION).likely_cause
        assert "noise variance is 0.3 times" in cause

    def test_shifted_prior_mean(self):
        assert "linear in w" in failure(by_hand.regression(mean=0.1), REGRESSION).likely_cause

    def test_missing_jacobian_of_a_deterministic(self):
        model = by_hand.reparameterised(lambda z: (pt.sinh(z), 0))
        assert "Jacobian" in failure(model, REGRESSION).likely_cause

    def test_transform_with_a_wrong_jacobian(self):
        class Forgetful(CholeskyCovTransform):
            def log_jac_det(self, value, *inputs):
                return value[..., self.diag_idxs].sum(axis=-1)

        report = failure(by_hand.jeffreys(ROWS, transform=Forgetful), closedform.gaussian(ROWS))
        assert report.findings[0].subject == "V"
        assert "Jacobian" in report.likely_cause

    def test_exponent_off_by_one_half_at_500_rows(self):
        rows = correlated_rows(500, 3)
        report = failure(by_hand.jeffreys(rows, exponent=2), closedform.gaussian(rows))
        assert report.findings[0].subject == "V"
        assert "+0.5 log det V" in report.likely_cause
        # log det V has a variance of about 2 d / N.
        assert report.findings[0].size == pytest.approx(0.5 * np.sqrt(6 / 500), rel=0.35)

    def test_wishart_with_truncated_degrees_of_freedom(self):
        truncates = pm.Wishart.dist(nu=6.5, V=np.eye(3)).owner.inputs[2].dtype.startswith("int")
        report = failure(*by_hand.wishart(ROWS, 6.5 if truncates else 6))
        assert "degrees of freedom are off by -0.5" in report.likely_cause

    def test_wrong_scale_matrix(self):
        prior = closedform.NormalInverseWishart(loc=np.zeros(3), kappa=0.5, scale=0.5, df=6)
        report = failure(by_hand.wishart(ROWS, 6)[0], closedform.gaussian(ROWS, prior=prior))
        assert "only in the prior of V" in report.likely_cause

    def test_the_mean_alone_is_named(self):
        with by_hand.jeffreys(ROWS) as model:
            pm.Potential("extra", -1e-4 * (model["m"] ** 2).sum())
        assert failure(model, closedform.gaussian(ROWS)).findings[0].subject == "m"

    @pytest.mark.parametrize("column", range(3))
    @pytest.mark.parametrize("side", [-1, 1])
    @pytest.mark.parametrize(("penalty", "kind"), [(-0.01, "density"), (-np.inf, "support")])
    def test_wrong_only_in_one_tail(self, column, side, penalty, kind):
        mean, sd = REGRESSION.w.mean()[column], np.sqrt(REGRESSION.w.var()[column])
        with by_hand.regression() as model:
            beyond = side * (model["w"][column] - mean) > 4 * sd
            pm.Potential("tail", pt.switch(beyond, penalty, 0.0))
        assert "as at w[" in failure(model, REGRESSION, kind).findings[0].message

    def test_a_transform_that_misses_part_of_the_posterior(self):
        with pm.Model() as model:
            pm.Normal("x", pm.HalfFlat("mu"), 1, observed=[3.5])
        assert failure(model, {"mu": stats.norm(3.5)}, "support").findings[0].subject == "mu"

    def test_mass_outside_the_exact_support(self):
        with pm.Model() as model:
            pm.Laplace("x", 0, 1)
        assert (
            "has mass where" in failure(model, {"x": stats.expon()}, "support").findings[0].message
        )


class TestRounding:
    @pytest.mark.parametrize(
        ("variable", "law"),
        [
            (lambda: pm.Wald("x", mu=2, lam=2), stats.invgauss(1, scale=2)),
            (lambda: pm.Gamma("x", 0.02, 1), stats.gamma(0.02)),
        ],
    )
    def test_overflow_and_underflow_in_a_tail(self, variable, law):
        with pm.Model() as model:
            variable()
        assert_passed(check_density(model, {"x": law}))

    @settings(max_examples=25, deadline=None, derandomize=True)
    @given(
        seed=st.integers(0, 1000),
        n=st.sampled_from([5, 60, 3000]),
        log_scale=st.floats(-8, 8),
        log_offset=st.floats(0, 8),
    )
    def test_units_neither_fail_a_right_model_nor_hide_a_fault(
        self, seed, n, log_scale, log_offset
    ):
        X, t = regression_data(n, 3, seed)
        X[:, 0], sd = 1, np.float64(10**log_scale)
        t, prior_sd = sd * (t + 10**log_offset), 10 * sd * 10**log_offset
        exact = closedform.linear_regression(X, t, prior_variance=prior_sd**2, noise_variance=sd**2)
        assert_passed(check_density(by_hand.regression(prior_sd, sd, X=X, t=t), exact))
        failure(by_hand.regression(prior_sd, 1.002 * sd, X=X, t=t), exact)

    @pytest.mark.parametrize(("location", "scale"), [(1e6, 1e-3), (0, 1e-12), (0, 1e12)])
    def test_the_obvious_gaussian_model_at_any_scale(self, location, scale):
        rows = location + scale * ROWS
        assert_passed(check_density(by_hand.jeffreys(rows), closedform.gaussian(rows)))
        failure(by_hand.jeffreys(rows, exponent=2), closedform.gaussian(rows))

    def test_a_gap_too_small_to_matter_fails_only_without_a_tolerance(self):
        model = by_hand.regression(noise_sd=0.3**0.5 * (1 + 1e-9))
        assert "e-08 nats" in check_density(model, REGRESSION).summary
        failure(model, REGRESSION, tolerance=0)

    def test_single_precision_constants_are_no_fault(self):
        # PyTensor holds 4.0 in single precision, and so takes its root and logarithm in it.
        with pm.Model() as model:
            pm.Normal("t", X @ pm.Normal("w", 0, tau=0.5, shape=3), tau=3.0, observed=T)
        exact = closedform.linear_regression(X, T, prior_variance=2, noise_variance=1 / 3)
        assert_passed(check_density(model, exact))

    @pytest.mark.parametrize("location", [1e12, 1e15])
    def test_coarse_rounding_is_inconclusive(self, location):
        with pm.Model() as model:
            pm.Normal("x", location, 0.01)
        assert "Centre" in doubt(model, {"x": stats.norm(location, 0.01)}, tolerance=0)


class TestConstant:
    def test_a_potential_excuses_it_unless_the_model_is_declared_normalised(self):
        with by_hand.regression() as model:
            pm.Potential("offset", pt.constant(np.float64(1e-3)))
        report = check_density(model, REGRESSION)
        assert report
        assert "+0.001" in report.notes[0]
        assert check_density(model, REGRESSION, normalized=True).verdict == "fail"

    def test_a_normalised_model_fails_but_its_posterior_is_said_to_be_right(self):
        model = by_hand.regression(noise_sd=2 * 0.3**0.5, X=2 * X, t=2 * T)
        report = failure(model, REGRESSION, "evidence")
        assert "posterior is right" in report.summary
        assert report.findings[0].size == pytest.approx(-len(T) * np.log(2))
        assert check_density(model, REGRESSION, normalized=False)

    def test_with_no_data_it_shows_a_distant_second_mode(self):
        with pm.Model() as model:
            pm.NormalMixture("x", [0.75, 0.25], [0, 1000], [1, 1e-3])
        report = failure(model, {"x": stats.norm()}, "support")
        assert report.findings[0].size == pytest.approx(0.75)

    @pytest.mark.parametrize("factor", [4, 0.25])
    def test_a_transform_that_cuts_nothing_excuses_nothing(self, factor):
        class Misnormalised(type(pm.Exponential.rv_op)):
            pass

        _logprob.register(Misnormalised)(lambda op, values, *_, **__: np.log(factor) - values[0])
        with pm.Model() as model:
            transform = pm.distributions.transforms.log_exp_m1
            _, rv = Misnormalised()(1.0, rng=pt.random.shared_rng(seed=0), return_next_rng=True)
            model.register_rv(rv, "x", default_transform=transform, initval=1)
        assert failure(model, {"x": stats.expon()}, "support").findings[0].size == pytest.approx(
            factor
        )

    def test_a_wrong_shape_does_not_hide_it(self):
        model = by_hand.regression(noise_sd=2.01 * 0.3**0.5, X=2 * X, t=2 * T)
        constant = failure(model, REGRESSION).findings[1]
        assert constant.size == pytest.approx(-len(T) * np.log(2), abs=0.2)
        assert len(failure(model, REGRESSION, normalized=False).findings) == 1

    def test_a_transform_may_cut_mass_away(self):
        with pm.Model() as model:
            pm.Normal("x", transform=pm.distributions.transforms.log, initval=1)
        assert_passed(check_density(model, {"x": stats.halfnorm()}))


class TestFarFromThePosterior:
    @pytest.mark.parametrize("fold", [abs, lambda w: pt.minimum(w, 40 - w)])
    @pytest.mark.parametrize("entry", [0, 2])
    def test_a_mirror_mode(self, fold, entry):
        t = X @ [3, -2, 3] + T - X @ REGRESSION.w.mean()
        with pm.Model() as model:
            w = pm.Normal("w", 0, 30, shape=3)
            pm.Normal("t", X @ w[entry].set(fold(w[entry])), 0.5, observed=t)
        exact = closedform.linear_regression(X, t, prior_variance=900, noise_variance=0.25)
        assert "w" in failure(model, exact, normalized=False).findings[0].message

    @pytest.mark.parametrize(("place", "sd"), [(1000, 1), (-60, 0.5), (1e4, 100)])
    def test_a_distant_mode(self, place, sd):
        with pm.Model() as model:
            pm.NormalMixture("x", [0.98, 0.02], [0, place], [1, sd])
        failure(model, {"x": stats.norm()}, normalized=False)

    def test_a_heavier_tail_that_holds_no_mass_is_no_fault(self):
        with pm.Model() as model:
            x = pm.Flat("x")
            pm.Potential("density", pt.switch(abs(x) < 20, -(x**2) / 2, 200 - 20 * abs(x)))
        assert_passed(check_density(model, {"x": stats.norm()}))

    def test_a_sampler_that_finds_a_hidden_mode_is_not_blamed(self):
        with pm.Model() as model:
            pm.NormalMixture("x", [0.5, 0.5], [0, 777], [1, 1e-3])

        def sampler(draws, chains, random_seed):
            return {"x": pm.draw(model["x"], 400, random_seed, mode="FAST_COMPILE").reshape(4, -1)}

        exact = {"x": stats.norm()}
        assert check_density(model, exact, normalized=False)
        report = check(model, exact, sampler=sampler, normalized=False, seed=1)
        assert "reference differ" in report.summary


class TestWhereItCannotApply:
    def test_auxiliary_variable(self):
        with by_hand.regression() as model:
            pm.Normal("spare")
        assert "auxiliary variables (spare)" in doubt(model, REGRESSION)

    def test_discrete_variable(self):
        with by_hand.regression() as model:
            pm.Bernoulli("switch", 0.5)
        assert "switch is discrete" in doubt(model, REGRESSION)

    def test_too_few_variables(self):
        with pm.Model() as model:
            pm.Deterministic("w", pm.Normal("z") * np.ones(3))
        assert "surface" in doubt(model, REGRESSION)

    def test_several_marginals(self):
        exact = closedform.gaussian(ROWS)
        assert "joint density" in doubt(by_hand.jeffreys(ROWS), {"m": exact.m, "V": exact.V})
        marginals = stats.norm(REGRESSION.w.mean(), np.sqrt(REGRESSION.w.var()))
        assert "joint density" in doubt(by_hand.regression(), {"w": marginals})

    def test_whitening(self):
        exact = Whitening(lambda draws: draws["w"], shapes={"w": (3,)})
        assert "no density" in doubt(by_hand.regression(), exact)

    @pytest.mark.parametrize(
        ("fold", "log_slope"),
        [
            (lambda s: s**2, lambda s: pt.log(2 * abs(s))),
            (abs, pt.zeros_like),
            (lambda s: abs(s + 30), pt.zeros_like),
        ],
    )
    def test_a_fold_with_the_right_density_at_each_point(self, fold, log_slope):
        with pm.Model() as model:
            s = pm.Flat("s", initval=1.0)
            x = pm.Deterministic("x", fold(s))
            pm.Potential("density", 4 * pt.log(x) - x + log_slope(s))
        assert "not one-to-one" in doubt(model, {"x": stats.gamma(5)})

    def test_a_clip_that_piles_mass_on_the_edge(self):
        with pm.Model() as model:
            pm.Deterministic("x", pt.maximum(pm.Normal("s", initval=1.0), 0))
        assert "not one-to-one" in doubt(model, {"x": stats.halfnorm()})

    def test_a_deterministic_that_misses_part_of_the_posterior(self):
        with pm.Model() as model:
            s = pm.Flat("s")
            mu = pm.Deterministic("mu", pt.exp(s))
            pm.Potential("density", s - (mu - 3.5) ** 2 / 2)
        assert "unable to reach" in doubt(model, {"mu": stats.norm(3.5)})

    def test_a_map_with_no_derivative(self):
        with pm.Model() as model:
            pm.Deterministic("x", wrap_py([pt.dscalar], [pt.dscalar])(np.copy)(pm.Normal("s")))
        assert "cannot differentiate x" in doubt(model, {"x": stats.norm()})


@pytest.mark.parametrize(
    ("model", "exact", "words"),
    [
        (by_hand.regression(), closedform.gaussian(ROWS), "no free variable or Deterministic"),
        (by_hand.regression(X=X[:, :2]), REGRESSION, r"shape \(2,\) in the model but \(3,\)"),
        (REGRESSION, REGRESSION, "Expected a pm.Model"),
        (pm.Model(), REGRESSION, "no free variable"),
        (by_hand.regression(), 3, "exact must be"),
    ],
)
def test_bad_input(model, exact, words):
    with pytest.raises(closedform.InputError, match=words):
        check_density(model, exact)


def test_a_random_density_is_refused():
    with pm.Model() as model:
        pm.Normal("x", pm.Normal("mu"), observed=pm.Minibatch(T, batch_size=5), total_size=len(T))
    with pytest.raises(closedform.InputError, match="random numbers"):
        check_density(model, {"mu": stats.norm()})


@pytest.mark.slow
def test_nothing_is_compiled():
    script = """
import sys, closedform, pymc_models, validation
rows = [[1, 2], [2, 1], [4, 4], [0, 3]]
assert validation.check_density(pymc_models.gaussian(rows), closedform.gaussian(rows))
assert not {"nutpie", "pytensor.link.numba.dispatch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
