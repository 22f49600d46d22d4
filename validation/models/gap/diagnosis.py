"""Says what a gap that is not constant depends on, and what its shape suggests."""

from collections.abc import Callable, Iterator

import numpy as np

from validation.models.gap.chart import Chart
from validation.models.gap.inversion import locate
from validation.models.gap.measurement import Measurement, measure
from validation.models.gap.survey import Survey
from validation.reports.record import Finding

# Columns that might explain the gap, and the words for their coefficients.
type Pattern = tuple[list[np.ndarray], Callable[[np.ndarray], str | None]]

# In the log density. A gap below this everywhere looks like a rounded number.
_TINY_GAP = 1e-4


def describe_gap(chart: Chart, survey: Survey) -> tuple[Finding, str | None]:
    """The finding, and its likely cause if the gap has a known shape."""
    usable = survey.measured.usable
    measured, typical = survey.measured[usable], survey.measured[usable & survey.typical]
    names = _culprits(chart, measured)
    subject = " and ".join(names)
    reference = np.median((typical if len(typical.gap) else measured).gap)
    offset = measured.gap - reference
    wrong = np.abs(offset) > measured.error + np.median(measured.error)
    opening = f"The model's log density minus the exact one changes with {subject}"
    if wrong[survey.typical[usable]].sum() > len(typical.gap) / 2 or not wrong.any():
        size = float(np.std(typical.gap if len(typical.gap) > 1 else measured.gap))
        extent = f"its standard deviation over the posterior is {size:.2g}"
    else:
        worst = np.argmax(np.abs(offset) * wrong)
        size = float(offset[worst])
        where = chart.describe(chart.values(measured.points[wrong]), among=names)
        extent = f"it is off by up to {size:.2g} in part of the posterior, as at {where}"
    message = f"{opening}: {extent}. Rounding explains {np.median(measured.error):.0e} at most."
    finding = Finding(kind="density", subject=subject, message=message, size=size)
    if np.abs(offset).max() < _TINY_GAP:
        return finding, (
            "The gap is too small for any run to show. Look for a rounded number: a constant typed "
            "with few digits, or data in single precision on one side only."
        )
    return finding, _likely_cause(chart, measured, names)


def _culprits(chart: Chart, measured: Measurement) -> list[str]:
    """The variables that move the gap when they alone change."""
    if len(chart.names) == 1:
        return chart.names
    values = chart.values(measured.points)
    names = []
    for name in chart.names:
        z = chart.whiten(values | {name: np.roll(values[name], 1, axis=0)})
        before = measured[np.isfinite(z).all(axis=1)]
        points, reached = locate(chart, z[np.isfinite(z).all(axis=1)], before.points)
        after = measure(chart, points)
        # Newton's method leaves the other variables a little off, which moves the gap too.
        slack = before.error + after.error + 1e-6 * np.ptp(measured.gap)
        if (reached & (np.abs(after.gap - before.gap) > slack)).any():
            names.append(name)
    return names or chart.names


def _likely_cause(chart: Chart, measured: Measurement, names: list[str]) -> str | None:
    values = chart.values(measured.points)
    patterns = [_jacobian_pattern(chart, measured)]
    if len(names) == 1:
        patterns += _patterns_of(names[0], values[names[0]], measured)
    patterns.append(([measured.exact], lambda c: f"The whole density is {_powered(c[0])}."))
    for columns, words in patterns:
        coefficients = _fit(np.column_stack(columns), measured)
        if coefficients is not None and (cause := words(coefficients)):
            return cause
    return None


def _fit(columns: np.ndarray, measured: Measurement) -> np.ndarray | None:
    """Coefficients that explain the whole gap up to a constant, if there are any."""
    gap = measured.gap - np.median(measured.gap)
    if 2 * columns.shape[1] > len(gap) or not np.isfinite(columns).all():
        return None
    slack = 4 * measured.error + 1e-7 * (np.abs(gap) + np.median(np.abs(gap)))
    design = np.column_stack([columns - np.median(columns, axis=0), np.ones(len(gap))])
    design /= slack[:, None]
    sizes = np.linalg.norm(design, axis=0)
    sizes[sizes == 0] = 1
    coefficients = np.linalg.lstsq(design / sizes, gap / slack)[0] / sizes
    return coefficients[:-1] if np.abs(design @ coefficients - gap / slack).max() < 1 else None


def _jacobian_pattern(chart: Chart, measured: Measurement) -> Pattern:
    def words(c: np.ndarray) -> str | None:
        if not np.isclose(abs(c[0]), 1, atol=1e-3):
            return None
        fault = "missing" if c[0] < 0 else "counted twice"
        return (
            f"The Jacobian of the map from the sampler's coordinates to {chart.listed} is {fault}. "
            "PyMC adds it for a transform, but not for a Potential on a Deterministic."
        )

    return [measured.log_jacobian], words


def _patterns_of(name: str, x: np.ndarray, measured: Measurement) -> Iterator[Pattern]:
    """From the simplest shape to the most general."""
    if x.ndim == 3 and x.shape[1] == x.shape[2] and (np.linalg.eigvalsh(x) > 0).all():
        yield from _spread_patterns(name, x, f"det {name}")
        return
    x = x.reshape(len(x), -1)
    if x.shape[1] == 1 and (x > 0).all():
        yield from _spread_patterns(name, x[..., None], name)
    mix_up = "PyMC takes standard deviations: was a variance passed as one?"
    squares = np.sum(x**2, axis=1)
    yield [x], lambda c: f"The gap is linear in {name}: a prior mean or the data are shifted."
    yield (
        [squares, x],
        lambda c: f"The prior precision of {name} is off by {-2 * c[0]:+.3g}. {mix_up}",
    )
    yield (
        [measured.exact, squares, x],
        lambda c: (
            f"The likelihood is {_powered(c[0])}, as when the noise variance is "
            f"{1 / (1 + c[0]):.3g} times what it should be. {mix_up}"
        ),
    )
    centred = x - np.median(x, axis=0)
    if x.shape[1] < 16:
        i, j = np.tril_indices(x.shape[1])
        yield (
            [centred[:, i] * centred[:, j], x],
            lambda c: f"The gap is quadratic in {name}: a covariance or the design matrix differs.",
        )


def _spread_patterns(name: str, V: np.ndarray, determinant: str) -> Iterator[Pattern]:
    log_det = np.linalg.slogdet(V).logabsdet
    yield (
        [log_det],
        lambda c: (
            f"The gap is {c[0]:+.3g} log {determinant}: the exponent of {determinant}, in the "
            f"prior or in a Jacobian, is off by {c[0]:+.3g}. For a variance, that is as when the "
            f"degrees of freedom are off by {-2 * c[0]:+.3g}."
        ),
    )
    d = V.shape[-1]
    leading_minors = [np.linalg.slogdet(V[:, :k, :k]).logabsdet for k in range(1, d + 1)]
    yield (
        [*leading_minors, np.log(np.diagonal(V, axis1=1, axis2=2))],
        lambda c: (
            f"The gap is linear in the logs of the diagonal of {name} or of its Cholesky factor: "
            "a Jacobian is missing or wrong."
        ),
    )
    yield (
        [log_det, np.linalg.inv(V)[:, *np.tril_indices(d)]],
        lambda c: (
            f"The gap is linear in the inverse of {name}: the scale of its prior differs, or the "
            "scale was passed where its inverse belongs."
        ),
    )


def _powered(excess: float) -> str:
    return f"raised to the power {1 + excess:.3g}"
