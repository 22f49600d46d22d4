"""The exact posteriors."""

from closedform.posteriors.counts import (
    BetaBinomialPosterior,
    DirichletMultinomialPosterior,
    GammaPoissonPosterior,
    beta_binomial,
    dirichlet_multinomial,
    gamma_poisson,
)
from closedform.posteriors.empirical_bayes import maximize_evidence
from closedform.posteriors.few_rows import limiting_log_evidence
from closedform.posteriors.known_noise import (
    RegressionPosterior,
    intercept_posterior,
    linear_regression,
)
from closedform.posteriors.mean_and_covariance import GaussianPosterior, gaussian
from closedform.posteriors.product import Independent, independent
from closedform.posteriors.table import Table
from closedform.posteriors.unknown_noise import (
    UnknownNoisePosterior,
    linear_regression_unknown_noise,
)
