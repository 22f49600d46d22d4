"""What the JAX samplers share: double precision, and a log density that JAX can trace."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax

from validation.problems import NotApplicable, Problem


@contextmanager
def traceable_in_float64(problem: Problem) -> Iterator[None]:
    """Switch this thread to float64 for a while, and make sure JAX can read the density."""
    with jax.enable_x64(True):
        try:
            jax.eval_shape(problem.log_density, jax.numpy.zeros(problem.dim))
        except jax.errors.JAXTypeError as error:
            raise NotApplicable(
                "JAX cannot trace this log density. Write it with operators and the "
                "functions of x.__array_namespace__()."
            ) from error
        yield
