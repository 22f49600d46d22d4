"""Posteriors as data frames and as trees of draws."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import closedform as cf
import validation
from tests.closedform.cases import MODELS, T, X

FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
LABELLED = [cf.gaussian(FRAME), cf.linear_regression_unknown_noise(FRAME, T)]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_posterior_exports_its_table_and_its_draws(model):
    exact = model.exact
    assert_array_equal(exact.to_frame(0.8), exact.table(0.8).values)
    tree = exact.to_datatree(5, chains=2, rng=0)
    for name, values in exact.sample((2, 5), rng=0).items():
        assert_array_equal(tree["posterior"][name], values, strict=True)


def test_the_frame_is_labelled_and_can_be_changed():
    frame = LABELLED[1].to_frame(0.9)
    assert list(frame.index) == ["w[a]", "w[b]", "w[c]", "sigma2"]
    assert_allclose(frame.loc["sigma2", ["5%", "95%"]], LABELLED[1].sigma2.to_scipy().interval(0.9))
    frame.loc["sigma2", "mean"] = 0


@pytest.mark.parametrize("exact", LABELLED, ids=["gaussian", "regression"])
def test_arviz_and_compare_read_the_tree(exact):
    """The false-alarm rate is 1e-6."""
    tree = exact.to_datatree(rng=1)
    assert set(exact.to_frame().index) <= set(az.summary(tree).index)
    validation.assert_passed(validation.compare(tree, exact, false_alarm=1e-6))


@pytest.mark.parametrize("options", [{"draws": 0}, {"draws": (4, 10)}, {"chains": np.nan}])
def test_bad_sizes_are_refused(options):
    with pytest.raises(cf.InputError, match="whole number"):
        LABELLED[0].to_datatree(**options)
