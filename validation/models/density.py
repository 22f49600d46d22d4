"""Is the model right? Its log density, less the exact log posterior, must be constant."""

from typing import Any

import numpy as np
import pymc as pm

from validation.models.gap import NotComparable
from validation.models.gap.chart import Chart
from validation.models.gap.diagnosis import describe_gap
from validation.models.gap.evidence import judge_constant
from validation.models.gap.measurement import COARSE
from validation.models.gap.support import support_findings
from validation.models.gap.survey import Survey, survey
from validation.models.graphs.functions import UnconstrainedModel
from validation.models.locking import one_thread_at_a_time
from validation.reports.record import Report, Verdict
from validation.targets import as_target

# The rest may lie so far out in a heavy tail that floating point says nothing about them.
_RESOLVED_SHARE = 0.8


@one_thread_at_a_time()
def check_density(
    model: pm.Model | UnconstrainedModel, exact: Any, *, normalized: bool | None = None
) -> Report:
    """Check that a PyMC model has the exact posterior, without sampling or compiling.

    Parameters
    ----------
    model
        Any PyMC model. The variables that `exact` names may be free or Deterministics.
    exact
        A posterior, or a mapping from one name to its distribution, ours or SciPy's.
    normalized
        Whether the model must also give the exact marginal likelihood. By default it must,
        unless it has an improper prior, a Potential or a custom density, or observes more or
        fewer numbers than `exact` did.

    Returns
    -------
    Report
        Inconclusive where the check cannot apply: with auxiliary or discrete variables, a map
        that is not one-to-one, marginals with no joint density, or rounding that could hide a
        fault. The same input always gives the same report.

    Notes
    -----
    With θ = f(u) the named variables at the sampler's unconstrained point u, Bayes' rule says::

        model log density(u) - log |det f'(u)| - exact log posterior(θ) = log evidence.

    The left side is evaluated at 130 or more points that cover the exact posterior out to five
    standard deviations. The tolerance at each is a bound on its own rounding error.

    Examples
    --------
    >>> from scipy import stats
    >>> with pm.Model() as model:
    ...     theta = pm.Beta("theta", 1, 1)
    ...     heads = pm.Binomial("heads", n=10, p=theta, observed=2)
    >>> check_density(model, {"theta": stats.beta(3, 9)}).verdict
    'pass'
    >>> check_density(model, {"theta": stats.beta(2, 8)}).verdict
    'fail'
    """
    target = as_target(exact)
    space = model if isinstance(model, UnconstrainedModel) else UnconstrainedModel(model)
    try:
        with np.errstate(all="ignore"):
            chart = Chart(space, target)
            return _judge(chart, survey(chart), normalized)
    except NotComparable as reason:
        return _inconclusive(str(reason))


def _judge(chart: Chart, found: Survey, normalized: bool | None) -> Report:
    findings, cause = support_findings(chart, found), None
    if not found.measured.is_constant():
        finding, cause = describe_gap(chart, found)
        findings.append(finding)
    if findings:
        return Report(
            check="density",
            verdict=Verdict.FAIL,
            summary="The model's posterior is not the exact one.",
            findings=tuple(findings),
            likely_cause=cause,
        )
    if len(found.unreached):
        where = chart.describe(chart.exact.unwhiten(found.unreached))
        return _inconclusive(
            f"No point of the model was found for {len(found.unreached)} of {found.targets} values "
            f"from the exact posterior, as at {where}. The model may be unable to reach them, "
            "or the posterior too ill-conditioned for the search."
        )
    if found.resolved < _RESOLVED_SHARE * found.targets:
        return _inconclusive(
            f"At {found.targets - found.resolved} of {found.targets} points, rounding could hide "
            f"an error of {COARSE} in the log density. Centre and scale the data."
        )
    fine = found.measured[found.measured.usable & (found.measured.error < COARSE)]
    skipped = found.targets - found.resolved
    report = Report(
        check="density",
        verdict=Verdict.PASS,
        summary=(
            f"The model's posterior is the exact one: at {found.resolved} points, tails included, "
            "their log densities differ by a constant, to within rounding (typically "
            f"{np.median(fine.error):.0e})."
        ),
        notes=(f"Rounding is too coarse at {skipped} more points.",) if skipped else (),
    )
    return judge_constant(report, chart, fine, normalized)


def _inconclusive(reason: str) -> Report:
    summary = f"The density could not be checked. {reason}"
    return Report(check="density", verdict=Verdict.INCONCLUSIVE, summary=summary)
