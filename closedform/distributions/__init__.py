"""Distributions with an exact map to independent standard normals."""

from closedform.distributions.entries import IndependentEntries
from closedform.distributions.matrix_t import MatrixT
from closedform.distributions.regions import Ellipsoid
from closedform.distributions.scalar import Gamma, InverseGamma, Normal, StudentT
from closedform.distributions.simplex import Dirichlet, DirichletMultinomial, Multinomial
from closedform.distributions.vector import MultivariateNormal, MultivariateT
from closedform.distributions.wishart import InverseWishart, Wishart
