"""Our log density against the one that PyMC compiles, over many styles of model."""

import inspect
import random

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.graph import Op
from scipy import linalg, stats

import closedform
import pymc_models
from tests.validation.models import test_styles
from validation import check_density
from validation.models.graphs.functions import UnconstrainedModel

COVARIANCE = np.array([[1.5, 0.9], [0.9, 0.8]])
# Not triangular, so PyMC's density depends on whether it rewrites the factor of S S' as S.
SQUARE_ROOT = linalg.sqrtm(COVARIANCE).real


class HeldData(Op):
    """Any two compare equal, whatever their data."""

    __props__ = ()
    itypes, otypes = (pt.dscalar,), (pt.dscalar,)

    def __init__(self, centre):
        self.centre = centre

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(-((inputs[0] - self.centre) ** 2) / 2)


def _hierarchy(rng):
    group = rng.integers(4, size=30)
    effects = pm.ZeroSumNormal("effects", pm.HalfCauchy("spread", 1), shape=4)
    slopes = pm.Laplace("slopes", 0, 1, shape=2)
    mean = effects[group] + rng.standard_normal((30, 2)) @ slopes
    pm.StudentT("y", pm.Gamma("df", 2, 0.1), mean, observed=rng.standard_normal(30))


def _correlations(rng):
    chol, *_ = pm.LKJCholeskyCov("chol", n=3, eta=2, sd_dist=pm.Exponential.dist(1))
    pm.MvNormal("y", pm.Normal("m", shape=3), chol=chol, observed=rng.standard_normal((7, 3)))


def _mixture(rng):
    order = pm.distributions.transforms.ordered
    means = pm.Normal("means", [-1, 0, 1], transform=order)
    pm.NormalMixture("y", pm.Dirichlet("w", np.ones(3)), means, observed=rng.standard_normal(9))


def _process(rng):
    process = pm.gp.Marginal(cov_func=pm.gp.cov.Matern32(1, pm.LogNormal("length")))
    process.marginal_likelihood("y", rng.random((6, 1)), rng.random(6), pm.HalfNormal("noise"))


def _series(rng):
    start = pm.Normal.dist(shape=2)
    pm.AR("y", pm.Normal("rho", 0, 0.3, shape=2), init_dist=start, observed=rng.random(12))
    pm.GARCH11("z", pm.HalfNormal("omega"), 0.2, 0.3, 1.0, observed=rng.standard_normal(8))


def _categories(rng):
    logits = rng.standard_normal((5, 2)) @ pm.Normal("B", shape=(2, 3))
    pm.Categorical("y", logit_p=logits, observed=rng.integers(3, size=5))


def _constant_root(rng):
    pm.MvNormal("x", 0, chol=SQUARE_ROOT, shape=2)


def _data_root(rng):
    pm.MvNormal("x", 0, chol=pm.Data("root", SQUARE_ROOT), shape=2)


def _scaled_root(rng):
    root = pm.HalfNormal("s") * SQUARE_ROOT
    pm.MvNormal("y", np.zeros(2), chol=root, observed=rng.standard_normal((5, 2)))


def _squared_root(rng):
    root = pm.HalfNormal("s") * SQUARE_ROOT
    pm.MvNormal("y", np.zeros(2), cov=root @ root.T, observed=rng.standard_normal((5, 2)))


def _determinant_that_underflows(rng):
    K = pm.Data("K", 1e-4 * (np.eye(120) + 0.02))
    pm.Potential("f", -pt.log(pt.linalg.det(K)) - pm.Flat("x") ** 2)


def _unstable_as_written(rng):
    x = 60 * pm.Flat("x", shape=4)
    pm.Potential("f", (pt.log(1 - pt.sigmoid(x)) - pt.log(1 + pt.exp(-20 * x))).sum())


def _single_precision_data(rng):
    lower = np.tril(rng.random((6, 6)) + np.eye(6)).astype("float32")
    x = pt.linalg.solve_triangular(lower, pm.Data("x", rng.random(6, "float32")), lower=True)
    pm.Normal("y", pm.Normal("w") * x, 0.5, observed=rng.random(6))


def _spatial(rng):
    ring = np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)
    pm.CAR("fixed", np.zeros(5), ring, 0.4, 2.0)
    pm.CAR("free", np.zeros(5), ring, pm.Beta("strength", 2, 2), pm.Gamma("tau", 2, 1))
    pm.ICAR("intrinsic", W=ring.astype(int))


def _censored(rng):
    mean = pm.TruncatedNormal("mean", 0, 2, lower=-1)
    y = rng.standard_normal(20).clip(-1, 1)
    pm.Censored("y", pm.Normal.dist(mean), lower=-1, upper=1, observed=y)
    pm.Truncated("z", pm.Logistic.dist(mean), upper=2, observed=y)


def _counts(rng):
    rate = pt.exp(pm.GaussianRandomWalk("level", init_dist=pm.Normal.dist(), shape=8))
    pm.NegativeBinomial("y", rate, pm.Exponential("size", 1), observed=rng.poisson(3, 8))
    pm.ZeroInflatedPoisson("z", pm.Beta("share", 2, 2), rate, observed=rng.poisson(1, 8))


def _ordinal(rng):
    cuts = pm.Normal("cuts", [-1, 1], transform=pm.distributions.transforms.ordered)
    score = pm.Normal("slope") * rng.standard_normal(9)
    pm.OrderedLogistic("y", score, cuts, observed=rng.integers(3, size=9))


def _dependent_bounds(rng):
    pm.Uniform("x", 0, pm.Pareto("top", 3, 1))
    pm.VonMises("angle", 1, 2)


def _matrices(rng):
    precision = pm.Wishart("W", 5, V=COVARIANCE)
    pm.MvStudentT("y", 4, mu=np.zeros(2), tau=precision, observed=rng.standard_normal((4, 2)))
    pm.MatrixNormal("M", np.zeros((2, 2)), rowcov=COVARIANCE, colcov=precision)


def _invalid_parameter(rng):
    pm.Normal("y", 0, pm.Normal("maybe_negative"), observed=rng.random(3))


def _no_bounds_check(rng):
    pm.modelcontext(None).check_bounds = False
    pm.Exponential("y", pm.Normal("maybe_negative") ** 2, observed=rng.random(3))
    pm.Beta("z", pm.Normal("shape"), 2, observed=0.3)


def _missing_values(rng):
    with pytest.warns(pm.exceptions.ImputationWarning):
        pm.Normal("y", pm.Normal("m"), observed=[0.3, np.nan, 1.2])


def _large_diagonal(rng):
    pm.MvNormal("y", np.zeros(30), pm.HalfNormal("s") * np.eye(30), observed=rng.random(30))


def _built(build):
    with pm.Model() as model:
        build(np.random.default_rng(0))
    return model


def _sweep():
    own = [f for name, f in globals().items() if name[0] == "_" and "(rng)" in _signature(f)]
    models = {f.__name__: lambda f=f: _built(f) for f in own}
    models |= {f.__name__: lambda f=f: test_styles.written(f) for f in test_styles.STYLES}
    rows = np.random.default_rng(0).standard_normal((12, 3))
    models["gaussian twin"] = lambda: pymc_models.gaussian(rows)
    models["regression twin"] = lambda: pymc_models.linear_regression_unknown_noise(
        rows[:, 1:], rows[:, 0]
    )
    return models


def _signature(function):
    return str(inspect.signature(function)) if inspect.isfunction(function) else ""


def _points(model):
    start = UnconstrainedModel(model).start
    return start + np.random.default_rng(1).standard_normal((12, len(start)))


def _by_pymc(model, points):
    logp, initial = model.compile_logp(), model.initial_point()
    edges = np.cumsum([x.size for x in initial.values()])[:-1]
    return [
        logp(
            {
                name: x.reshape(initial[name].shape)
                for name, x in zip(initial, np.split(point, edges), strict=True)
            }
        )
        for point in points
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Numba will use object mode")
@pytest.mark.parametrize("seed", [0, 1])
def test_the_log_density_is_the_one_that_pymc_compiles_in_any_order(seed):
    sweep = list(_sweep().items())
    assert len(sweep) > 35
    random.Random(seed).shuffle(sweep)
    for name, build in sweep:
        model = build()
        points = _points(model)
        ours = UnconstrainedModel(model).logp(points)
        # PyTensor's Numba backend takes the reciprocal of a whole number in single precision.
        digits = 1e-6 if "single_precision" in name or name == "whole_numbers" else 1e-9
        np.testing.assert_allclose(ours, _by_pymc(model, points), rtol=digits, err_msg=name)


@pytest.mark.parametrize("name", _sweep())
def test_rounding_can_be_measured_wherever_the_density_is_finite(name):
    model = _sweep()[name]()
    logp, points = UnconstrainedModel(model).logp, _points(model)
    finite = np.isfinite(logp(points))
    plain, disturbed = (logp.unfolded(points, rng) for rng in (None, np.random.default_rng(0)))
    assert finite.any()
    np.testing.assert_allclose(disturbed[finite], plain[finite], rtol=1e-4)
    assert (disturbed != plain)[finite].any()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_model_is_not_taken_for_one_that_was_checked_before(order):
    y = np.random.default_rng(0).standard_normal((5, 2))
    squares = np.sum(y * np.linalg.solve(COVARIANCE, y.T).T)
    exact = {"v": stats.invgamma(2 + y.size / 2, scale=1 + squares / 2)}
    for as_factor in order:
        with pm.Model() as model:
            root = pt.sqrt(pm.InverseGamma("v", 2, 1)) * SQUARE_ROOT
            spread = {"chol": root} if as_factor else {"cov": root @ root.T}
            pm.MvNormal("y", np.zeros(2), observed=y, **spread)
        assert check_density(model, exact).verdict == ("fail" if as_factor else "pass")


def test_ops_that_compare_equal_keep_their_own_data():
    for centre, verdict in [(1, "pass"), (4, "fail"), (1, "pass")]:
        with pm.Model() as model:
            pm.Potential("f", HeldData(centre)(pm.Flat("x")))
        assert check_density(model, {"x": stats.norm(1)}).verdict == verdict


def test_an_array_that_changes_after_one_check_leaves_the_next_alone():
    groups, t = np.arange(12) % 3, np.arange(12.0) % 3 + 0.1 * np.arange(12)

    def verdict(in_model, in_exact):
        with pm.Model() as model:
            pm.Normal("t", pm.Normal("w", 0, 3, shape=3)[in_model], observed=t)
        exact = closedform.linear_regression(
            np.eye(3)[in_exact], t, prior_variance=9, noise_variance=1
        )
        return check_density(model, exact).verdict

    original = groups.copy()
    assert verdict(groups, groups) == "pass"
    groups[:] = groups[::-1]
    assert (verdict(original, original), verdict(original, groups)) == ("pass", "fail")


def test_a_determinant_of_data_that_would_underflow():
    assert check_density(_built(_determinant_that_underflows), {"x": stats.norm(0, 0.5**0.5)})


def test_single_precision_throughout():
    with pytensor.config.change_flags(floatX="float32"):
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("w", 0, 2) * pm.Data("x", [1.0, 2.0]), 0.5, observed=[1, 3])
        assert check_density(model, {"w": stats.norm(28 / 20.25, 20.25**-0.5)})
        assert not check_density(model, {"w": stats.norm(28 / 20.25, 1.05 * 20.25**-0.5)})
