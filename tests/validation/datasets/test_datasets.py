import numpy as np
import pytest
from sklearn.datasets import load_iris
from statsmodels.datasets import engel, longley, stackloss

from validation import datasets


def test_iris_equals_its_source():
    source, ours = load_iris(), datasets.iris()
    np.testing.assert_array_equal(ours.drop(columns="species"), source.data)
    assert list(ours.species) == list(source.target_names[source.target])


@pytest.mark.parametrize(
    ("load", "source"),
    [(datasets.stack_loss, stackloss), (datasets.engel, engel), (datasets.longley, longley)],
)
def test_regression_data_equal_their_source(load, source):
    np.testing.assert_allclose(load(), source.load_pandas().data, rtol=1e-15)
