"""Reads the priors of hyperparameters: continuous ones become axes, and discrete ones states."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from closedform.distributions.from_scipy import as_distribution
from closedform.inputs import Array, InputError
from closedform.quadrature.axes import Axis
from closedform.quadrature.integrand import Hyperparameters, Integrand
from closedform.quoting import listing

MOST_AXES = 3
# By the number of axes, since each state has a whole grid.
MOST_STATES = (65_536, 4096, 256, 8)


class Hyperprior(NamedTuple):
    """A scalar distribution, or "flat" for the improper one on positive numbers.

    Where the marginal likelihood holds the prior already, it is an `Axis` or an array of values.
    """

    name: str
    law: Any
    is_positive: bool = False
    typical: float | None = None


def as_integrand(
    log_marginal: Callable[[Hyperparameters], Array], cost: int, priors: Iterable[Hyperprior]
) -> Integrand:
    """Multiply a marginal likelihood by independent priors."""
    axes, supports = [], {}
    for name, given, is_positive, typical in priors:
        if isinstance(given, str) and given == "flat":
            given = Axis(name, None, 0.0, math.inf, typical)
        if isinstance(given, Axis):
            axes.append(given)
            continue
        if isinstance(given, np.ndarray):
            supports[name] = given.astype(float), np.zeros(len(given))
            continue
        law = as_distribution(given, f"The prior of {name}")
        if law.event_shape:
            raise InputError(
                f"The prior of {name} must be of one number, got the shape {law.event_shape}."
            )
        low, lower, centre, upper, high = law.quantile(np.linspace(0, 1, 5)).tolist()
        if getattr(law, "discrete", False):
            supports[name] = _support(name, given, law, low, high)
            low = supports[name][0][0] or -math.inf
        else:
            # SciPy's bound for a normal that is cut at zero can come out as -1e-16.
            low = 0.0 if -1e-12 * (upper - lower) < low < 0 else low
            axes.append(Axis(name, law, low, high, typical, centre, upper - lower))
        if is_positive and low < 0:
            raise InputError(
                f"{name} must be positive, but its prior is not. Use one such as "
                "scipy.stats.halfnorm(scale=...) or halfcauchy(scale=...)."
            )
    if not axes and not supports:
        raise InputError("No hyperparameter has a prior. With known scales, use linear_regression.")
    if len(axes) > MOST_AXES:
        raise InputError(
            f"At most {MOST_AXES} continuous hyperparameters can have priors, got "
            f"{listing(axis.name for axis in axes)}. Give the others values."
        )
    if (count := math.prod(len(x) for x, _ in supports.values())) > MOST_STATES[len(axes)]:
        raise InputError(
            f"The discrete hyperparameters have {count:,} combinations. Beside {len(axes)} "
            f"continuous ones, the limit is {MOST_STATES[len(axes)]:,}."
        )
    values, logs = (np.meshgrid(*(s[i] for s in supports.values()), indexing="ij") for i in (0, 1))
    discrete = {name: x.ravel() for name, x in zip(supports, values, strict=True)}
    return Integrand(log_marginal, cost, tuple(axes), discrete, np.ravel(sum(logs, 0.0)))


def _support(name: str, given: Any, law: Any, low: float, high: float) -> tuple[Array, Array]:
    """The values of a discrete prior, and their log probabilities."""
    listed = getattr(getattr(given, "dist", given), "xk", None)
    if listed is not None:
        values = listed + (high - listed[-1])
    elif high - low <= MOST_STATES[0] + 1:
        values = np.arange(low, high + 1)
    else:
        raise InputError(
            f"The discrete prior of {name} must have at most {MOST_STATES[0]:,} values, but it "
            f"reaches {high:g}. Cut it off, with scipy.stats.rv_discrete(values=...)."
        )
    logs = law.logpdf(values)
    return values[logs > -np.inf].astype(float), logs[logs > -np.inf]
