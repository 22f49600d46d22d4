"""The compiled function, against PyMC's own log density and gradient."""

import ctypes

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import clone_replace, rewrite_graph
from pytensor.graph.traversal import toposort

from tests.validation.models import by_hand
from validation import problems
from validation.models.graphs.functions import UnconstrainedModel
from validation.models.native.compiling import compile_log_density

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)


def compiled(model):
    """A function from a point to (status, logp, gradient)."""
    logp = UnconstrainedModel(model).logp
    code = compile_log_density(logp.template)

    def call(point):
        value, gradient = np.empty(1), np.empty_like(point)
        addresses = np.array([array.ctypes.data for array in logp.data], dtype=np.uintp)
        pointers = [array.ctypes.data for array in (point, gradient, value, addresses)]
        return SIGNATURE(code.address)(len(point), *pointers), value[0], gradient

    return call


def assert_same_as_pymc(model):
    ours, start = compiled(model), UnconstrainedModel(model).initial
    outputs = [model.logp(), model.dlogp()]
    theirs = pm.compile(model.value_vars, outputs, mode="FAST_COMPILE", on_unused_input="ignore")
    rng = np.random.default_rng(0)
    for _ in range(8):
        values = [x + rng.standard_normal(x.shape) for x in start.values()]
        status, logp, gradient = ours(np.concatenate([np.ravel(x) for x in values]))
        expected = theirs(*values)
        assert status == 0
        assert logp == pytest.approx(expected[0], rel=1e-11)
        np.testing.assert_allclose(gradient, expected[1], rtol=1e-8, atol=1e-8)


def with_potential(function):
    with pm.Model() as model:
        pm.Potential("f", function(pm.Flat("x", shape=3)).sum())
    return model


def test_a_twin():
    assert_same_as_pymc(problems.get("small-covariance").twin())


def test_a_model_written_by_hand():
    assert_same_as_pymc(by_hand.regression())


@pytest.mark.parametrize("x", [-1.0, 0.0])
def test_a_density_that_is_not_finite_is_a_divergence(x):
    assert compiled(with_potential(pt.log))(np.array([1, x, 1.0]))[0] == 1


def test_the_cache_tells_apart_graphs_that_differ_in_one_constant():
    point = np.array([1.0, 2.0, 3.0])
    for power, expected in [(3, 36), (5, 276), (3, 36)]:
        model = with_potential(lambda x, power=power: x**power)
        assert compiled(model)(point)[1] == pytest.approx(expected)


@pytest.mark.parametrize("d", [1, 3, 9], ids=["single", "loops", "BLAS"])
def test_products_and_triangular_solves_of_every_kind(d):
    rng = np.random.default_rng(d)
    wide = rng.standard_normal((d, d + 2))
    with pm.Model() as model:
        # Both triangles are filled, so a solve that reads the wrong one shows.
        A = pm.Flat("A", shape=(d, d)) / (2 * d) + 2 * np.eye(d)
        b = pm.Flat("b", shape=d)
        terms = [
            pt.linalg.solve_triangular(A, wide, lower=True),
            pt.linalg.solve_triangular(A, A.T @ wide, lower=False),
            pt.linalg.solve_triangular(A, b, lower=True),
            pt.linalg.solve_triangular(A, wide, lower=False, unit_diagonal=True),
            b[::-1] @ wide,
        ]
        pm.Potential("f", sum(pt.sin(term).sum() for term in terms))
    assert_same_as_pymc(model)


def test_a_singular_system_is_a_divergence():
    model = with_potential(lambda x: pt.linalg.solve_triangular(pt.diag(x) + 1, pt.eye(3)))
    assert compiled(model)(np.array([1, 2, 1.0]))[0] == 0
    assert compiled(model)(np.array([1, -1, 1.0]))[0] == 1


def test_alike_operations_on_other_shapes_and_constants_stay_apart():
    def terms(x):
        column, row = x[:, None], x[None, :]
        parts = [
            x[:1],
            x[1:],
            x[::-1],
            column * [1, 2],
            row * [[1], [2]],
            pt.tile(x, 2),
            x**3,
            x**5,
        ]
        return sum((i + 1) * pt.cos(part).sum() for i, part in enumerate(parts))

    assert_same_as_pymc(with_potential(terms))


def operations(model):
    """Those that are left in the log density once PyTensor has rewritten it."""
    template = UnconstrainedModel(model).logp.template
    rewritten = rewrite_graph(clone_replace(template.expression), include=("specialize",))
    ops = [node.op for node in toposort([rewritten])]
    return {type(getattr(op, "scalar_op", getattr(op, "core_op", op))).__name__ for op in ops}


def test_a_square_is_not_left_as_a_slow_power():
    assert "Pow" not in operations(by_hand.regression())


@pytest.mark.parametrize(("off_diagonal", "factorised"), [(0, False), (0.1, True)])
def test_a_large_diagonal_covariance_is_not_factorised(off_diagonal, factorised):
    with pm.Model() as model:
        cov = pm.HalfNormal("s") * (np.eye(20) + off_diagonal)
        pm.MvNormal("y", np.zeros(20), cov, observed=np.ones(20))
    assert ("Cholesky" in operations(model)) == factorised


def test_a_formula_is_as_stable_as_in_pymc():
    model = with_potential(lambda x: pt.log(1 - pt.sigmoid(x)) + pt.log(1 + pt.exp(-x)))
    assert compiled(model)(np.array([50.0, -800.0, 0.0]))[1] == pytest.approx(750)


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


@pytest.mark.slow
@pytest.mark.parametrize(
    "build", [_hierarchy, _correlations, _mixture, _process, _series, _categories]
)
def test_models_unlike_the_twins(build):
    with pm.Model() as model:
        build(np.random.default_rng(0))
    assert_same_as_pymc(model)
