"""Guess a cause from the pattern of the findings."""

import numpy as np

from validation.diagnosis.analysis import Analysis
from validation.diagnosis.inconclusive import LARGEST_RHAT
from validation.faults import Fault
from validation.reports.record import Finding
from validation.statistics.scores import Scores

SHARED_STREAM = "The chains share random numbers, or are copies. Give each chain its own seed."
LOOP = "The sampler is in a loop, as when its generator is seeded again at every step."
CLIPPED = "Moves past the bound are clipped to it. They must be rejected or reflected."
_DIVERGENCES = "Divergent transitions keep the sampler out of part of the posterior."
_WARM_UP = "Warm-up left in: the first draws lie far out and the later ones do not. Drop them."


def warm_up_cause(scores: Scores) -> str | None:
    length = scores.z.shape[2]
    if length < 20 or not scores.in_time_order:
        return None
    late = (scores.z[:, :, length // 2 :] ** 2).mean(axis=(1, 2))
    starts = [scores.z[:, :, :stop] for stop in (1, length // 10)]
    first, early = ((start**2).mean(axis=(1, 2)) for start in starts)
    settled = late.max() < 4
    return _WARM_UP if settled and ((early > 4 * late + 1).any() or first.max() > 40) else None


def likely_cause(analysis: Analysis, findings: list[Finding]) -> str | None:
    kinds = {finding.kind for finding in findings}
    if Fault.CHAIN_DEPENDENCE in kinds:
        return SHARED_STREAM
    if cause := warm_up_cause(analysis.scores):
        return cause
    if Fault.SUPPORT in kinds:
        return CLIPPED
    if analysis.draws.divergences and findings[0].kind == Fault.MISSING:
        return _DIVERGENCES
    rhat = 1.0 if analysis.mixing.rhat is None else analysis.mixing.rhat.max()
    if analysis.mixing.disagreeing is not None and rhat > LARGEST_RHAT:
        return "The chains disagree with each other, so some have not found the posterior."
    if findings[0].kind == Fault.MISSING:
        return (
            "The run never entered that range. If it is a separate mode, the kernel may be right "
            "and only unable to reach it; check_kernel tells the two apart."
        )
    if analysis.scores.bias:  # The sizes below would mix the fault with the slow mixing.
        return None
    natural = analysis.ratios[: analysis.scores.natural]
    if any(f.kind == Fault.CORRELATION and _is_missing(f) for f in findings):
        if natural.max() < 1.03 and np.median(natural) < 0.95:
            return "Correlations missing and marginals too narrow, as a mean-field method gives."
        if np.abs(natural - 1).max() < 0.1:
            return (
                "Marginals right but correlations missing: the entries were updated, drawn or "
                "shuffled apart from each other."
            )
    scale = max((abs(f.error or 0) for f in findings if f.kind == Fault.SCALE), default=0)
    scale_matters = 5 * scale > abs(findings[0].error or 0)
    if scale_matters and findings[0].kind in (Fault.LOCATION, Fault.SCALE, Fault.CORRELATION):
        if np.quantile(analysis.ratios, 0.9) < 1 and np.median(analysis.ratios) < 0.99:
            return (
                "Too narrow in every direction: a term of the density counted twice, or an "
                "acceptance ratio that favours moves inwards."
            )
        if np.quantile(analysis.ratios, 0.1) > 1 and np.median(analysis.ratios) > 1.01:
            return (
                "Too wide in every direction: a term of the density missing or tempered, or "
                "moves accepted too readily."
            )
    if analysis.draws.divergences:
        return _DIVERGENCES
    if findings[0].kind == Fault.TAILS and (findings[0].size or 0) < 0:
        if analysis.draws.kind == "independent":
            return "The tails are too light, as when far moves are cut off or too seldom accepted."
        return (
            "The run did not reach the tails. A right kernel can be that slow there, if its "
            "proposals are too light-tailed; check_kernel tells the two apart."
        )
    if findings[0].kind == Fault.LOCATION:
        return "A different density was sampled: check the prior, the Jacobian and the data."
    return None


def _is_missing(correlation: Finding) -> bool:
    sampled = correlation.size or 0.0
    return abs(sampled) < 0.3 * abs(sampled - (correlation.error or 0.0))
