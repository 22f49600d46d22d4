"""The compiled function, against PyMC's own log density and gradient."""

import ctypes

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from tests.validation.models import by_hand
from validation import problems
from validation.models.graphs.compiling import compile_log_density
from validation.models.graphs.functions import UnconstrainedModel

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)


def compiled(model):
    """A function from a point to (status, logp, gradient)."""
    logp = UnconstrainedModel(model).logp
    template = logp.template
    code = compile_log_density(
        template.expression, template.gradient, template.point, template.data
    )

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
