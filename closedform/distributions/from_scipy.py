"""SciPy's distributions, in the form of ours."""

from typing import Any

import numpy as np

from closedform.distributions.other_normals import MatrixNormal, SingularNormal, is_singular
from closedform.distributions.simplex import Dirichlet, Multinomial
from closedform.distributions.univariate import UnivariateLaw
from closedform.distributions.vector import MultivariateNormal, MultivariateT
from closedform.distributions.wishart import InverseWishart, Wishart
from closedform.inputs import InputError
from closedform.protocols import Distribution


def as_distribution(law: Any, name: str = "law") -> Any:
    """Return a `Distribution` as it is, or a SciPy distribution with its parameters as one.

    `name` is what to call it in a message.
    """
    if isinstance(law, Distribution):
        return law
    if hasattr(law, "xk"):  # `rv_discrete(values=...)` has no parameter left to freeze.
        law = law()
    if hasattr(law, "icdf") or (hasattr(law, "ppf") and hasattr(law, "dist")):
        median = UnivariateLaw(law).quantile(0.5)
        if not median.size or np.isnan(median).any():
            raise InputError(f"{name} has invalid parameters: its median is {median}.")
        return UnivariateLaw(law)
    match type(law).__name__:
        case "multivariate_normal_frozen":
            # SciPy's own rank depends on the units, so it can be too low.
            if law.cov_object.rank < law.dim and is_singular(law.cov):
                return SingularNormal(loc=law.mean, cov=law.cov)
            return MultivariateNormal(loc=law.mean, cov=law.cov)
        case "multivariate_t_frozen":
            return MultivariateT(loc=law.loc, shape=law.shape, df=law.df)
        case "matrix_normal_frozen":
            return MatrixNormal(loc=law.mean, rowcov=law.rowcov, colcov=law.colcov)
        case "invwishart_frozen":
            return InverseWishart(scale=law.scale, df=law.df)
        case "wishart_frozen":
            return Wishart(scale=law.scale, df=law.df)
        case "dirichlet_frozen":
            return Dirichlet(concentration=law.alpha)
        case "multinomial_frozen":
            return Multinomial(trials=law.n, p=law.p)
    raise InputError(
        f"{name} is a {type(law).__name__}. Give a closedform distribution, or a SciPy "
        "one with its parameters, such as scipy.stats.beta(3, 9): univariate, multivariate_normal, "
        "multivariate_t, matrix_normal, dirichlet, multinomial, wishart or invwishart. For any "
        "other law, use validation.Whitening."
    )
