"""Both routes to machine code, against PyMC's own log density and gradient."""

import ctypes

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import pymc_models
from tests.pymc_models import cases
from tests.validation.models import by_hand
from validation.models.graphs import compiling
from validation.models.graphs.functions import UnconstrainedModel
from validation.models.graphs.unrolling import CannotUnroll

A = np.array([[1.5, 0, 0], [0.2, -0.7, 0], [0.4, 0.3, 2]])
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)


def compiled(model, route):
    """A function from a point to (status, logp, gradient)."""
    logp = UnconstrainedModel(model).logp
    template = logp.template
    code = route(template.expression, template.gradient, template.point, template.data)

    def call(point):
        value, gradient = np.empty(1), np.empty_like(point)
        addresses = np.array([array.ctypes.data for array in logp.data], dtype=np.uintp)
        pointers = [array.ctypes.data for array in (point, gradient, value, addresses)]
        return SIGNATURE(code.address)(len(point), *pointers), value[0], gradient

    return call


def assert_same_as_pymc(model, route):
    ours, start = compiled(model, route), UnconstrainedModel(model).initial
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


TWINS = cases.every_prior(1) | cases.every_prior(3)


@pytest.mark.parametrize(
    "name", ["gaussian-jeffreys-1", "gaussian-conjugate-3", "known-flat-1", "unknown-conjugate-3"]
)
def test_twins_are_unrolled(name):
    assert_same_as_pymc(TWINS[name](pymc_models), compiling.by_unrolling)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: pt.switch(x[0] < x[1], x**2, -x) + pt.switch(x >= 0.3, x, 1 / x),
        lambda x: x * ((x > 0) & (x <= 1)) + x**3 * ((x < -1) | ~(x[0] < x[2])),
        lambda x: x * pt.eq(x > 0, x[0] > 0) + x**2 * pt.neq(x > 0, x[1] > 0),
        lambda x: x * pt.all(x > -1) + x**2 * pt.any(x > 1),
        lambda x: pt.sqrt(1 + x**2) * pt.exp(-x) / pt.log(3 + x**2) ** 1.3,
        lambda x: x[[0, 0, 2]] * x[::-1] + x[[1, 1, 0]].inc(x**2),
        lambda x: pt.concatenate([x, x[:1] ** 2, [2.5]]) * np.arange(5) * pt.stack([x[0], x[1]])[1],
        lambda x: (pt.outer(x, x**2) * A).sum(axis=0) ** 2 + pt.diag(pt.outer(x, x) @ A),
        lambda x: pt.linalg.solve_triangular(A * (2 + x[0] ** 2), x, lower=True) ** 2,
        lambda x: pt.linalg.solve_triangular(A.T * x[0], x, unit_diagonal=True) ** 2,
        lambda x: pt.linalg.solve_triangular(A * x[0], A + x, lower=True, b_ndim=1) ** 2,
        lambda x: (np.stack([A, A.T]) @ pt.outer(x, x)) ** 2,
        lambda x: np.float32([0.1, 0.2, 0.3]) * x**2,
    ],
)
def test_each_kind_of_operation_is_unrolled(function):
    assert_same_as_pymc(with_potential(function), compiling.by_unrolling)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x.astype("int64"),
        lambda x: x[(x[0] > 0).astype("int64")],
        lambda x: pt.gammaln(1 + x**2),
        lambda x: (np.ones((20_000, 3)) @ x) ** 2,
    ],
)
def test_the_rest_is_left_to_numba(function):
    with pytest.raises(CannotUnroll):
        compiled(with_potential(function), compiling.by_unrolling)


def test_numba():
    assert_same_as_pymc(by_hand.regression(), compiling.by_numba)


@pytest.mark.parametrize("route", [compiling.by_unrolling, compiling.by_numba])
@pytest.mark.parametrize("x", [-1.0, 0.0])
def test_a_density_that_is_not_finite_is_a_divergence(route, x):
    assert compiled(with_potential(pt.log), route)(np.array([1, x, 1.0]))[0] == 1
