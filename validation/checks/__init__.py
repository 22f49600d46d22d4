"""The checks that need no PyMC: draws, kernels, evidence, and reruns until sure."""
