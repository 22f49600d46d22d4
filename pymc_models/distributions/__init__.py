"""The priors and likelihoods that the twins are made of, as PyMC distributions."""
