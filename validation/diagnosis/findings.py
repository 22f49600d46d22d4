"""Turn rejected tests into findings, in the user's names and units, most important first."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from validation.diagnosis.analysis import Analysis
from validation.diagnosis.correlations import wrong_correlations
from validation.diagnosis.features import describe_feature, variable_names
from validation.diagnosis.wording import with_interval
from validation.reports.record import Finding
from validation.statistics.battery import Outcome

_MOST_OF_A_KIND = 3
_SUSPICIOUS = 5  # standard errors


def statistical_findings(analysis: Analysis) -> list[Finding]:
    """Call this only when some test has rejected."""
    natural = max(analysis.scores.natural, 1)
    groups = [range(natural), range(natural, len(analysis.scores.z))]
    plain, conditional = (_shifts(analysis, rows) + _scales(analysis, rows) for rows in groups)
    said = {(finding.kind, finding.subject) for finding in plain}
    conditional = [f for f in conditional if (f.kind, f.subject) not in said]
    overall = list(_overall_scales(analysis))
    if not (plain or conditional):
        overall += _others(analysis, analysis.outcomes, "pooled location", "joint location")
    moved = bool(plain or conditional or overall)
    outcomes = analysis.shape_outcomes if moved else analysis.outcomes
    shapes = _others(analysis, outcomes, "skew", "tails", "pooled skew", "pooled tails")
    shapes = shapes or _others(analysis, outcomes, "shape")
    joint = _others(analysis, outcomes, "dependence", "curvature", "spread dependence", "radius")
    joint = joint or _others(analysis, outcomes, "joint covariance")
    plain += wrong_correlations(analysis) + _others(analysis, outcomes, "chain dependence")
    # Whitened coordinates are harder to read, so they follow what can be said without them.
    tiers = [plain + overall + shapes, conditional + joint]
    ranked = [f for tier in tiers for f in sorted(tier, key=lambda f: -abs(f.error or 0))]
    return ranked or [_most_significant(analysis)]


def suspicions(analysis: Analysis) -> list[str]:
    """For a run too short to fail: the error of location or scale that a longer one may confirm."""
    location, scale = (np.abs(o.family.means) / o.errors for o in analysis.outcomes[:2])
    if location.max() > _SUSPICIOUS:
        row = int(location.argmax())
        error = f"the mean of {analysis.name(row)} is off by {analysis.shifts[row]:+.2g} sd"
    elif scale.max() > _SUSPICIOUS:
        row = int(scale.argmax())
        error = f"the sd of {analysis.name(row)} is {analysis.ratios[row]:.2g} of exact"
    else:
        return []
    return [f"Suspect, but not proven by so few effective draws: {error}."]


def _shifts(analysis: Analysis, rows: range) -> list[Finding]:
    p_values = analysis.outcomes[0].p_values
    wrong = [row for row in rows if p_values[row] <= analysis.false_alarm]
    wrong.sort(key=lambda row: -abs(analysis.shifts[row]))
    return _counted([_shift(analysis, row) for row in wrong[:_MOST_OF_A_KIND]], len(wrong))


def _shift(analysis: Analysis, row: int) -> Finding:
    sensitivity = analysis.sensitivity[0, row]
    shift = float(analysis.shifts[row] / sensitivity)
    error = analysis.shape_outcomes[0].errors[row] * analysis.ratios[row] / sensitivity
    size = with_interval(abs(shift), analysis.interval(abs(shift), error), " sd too high")
    coordinate = analysis.target.coordinates[row]
    noun = "conditional mean" if coordinate.conditional else "mean"
    message = (
        f"{noun} of {coordinate.label} is {size.replace('high', 'low') if shift < 0 else size}"
    )
    if row < analysis.scores.natural and not analysis.target.is_discrete(coordinate.variable):
        levels = special.ndtr([0, np.clip(shift, -8, 8)])
        exact, found = analysis.target.marginal(coordinate).quantile(levels)
        if abs(shift) < 8:
            message += f", which is {found - exact:+.2g} in its own units"
    return Finding(
        kind="location",
        subject=coordinate.label,
        message=f"{message}.",
        size=shift,
        interval=analysis.interval(shift, error),
        error=shift,
        p_value=float(analysis.outcomes[0].p_values[row]),
    )


def _scales(analysis: Analysis, rows: range) -> list[Finding]:
    errors = analysis.shape_outcomes[1].errors / 2**0.5
    gaps = np.abs(np.log(analysis.ratios))
    # A shift raises the mean square too, and can hide a narrow spread in it.
    margins = analysis.shape_outcomes[1].margin(analysis.false_alarm) / 2**0.5
    rejected = analysis.outcomes[1].p_values <= analysis.false_alarm
    needed = np.where(rejected, 3 * errors, margins) + math.log1p(analysis.tolerance)
    wrong = sorted((row for row in rows if gaps[row] > needed[row]), key=lambda row: -gaps[row])
    findings = []
    for row in wrong[:_MOST_OF_A_KIND]:
        coordinate, sensitivity = analysis.target.coordinates[row], analysis.sensitivity[1, row]
        findings.append(
            _scale(
                analysis,
                f"{'conditional sd' if coordinate.conditional else 'sd'} of {coordinate.label}",
                coordinate.label,
                math.log(analysis.ratios[row]) / sensitivity,
                errors[row] / sensitivity,
                min(float(analysis.outcomes[1].p_values[row]), analysis.false_alarm),
            )
        )
    return _counted(findings, len(wrong))


def _overall_scales(analysis: Analysis) -> Iterator[Finding]:
    """A common error of scale, over the whitened coordinates where there are any."""
    pooled = [
        (raw, standardised)
        for raw, standardised in zip(analysis.outcomes, analysis.shape_outcomes, strict=True)
        if raw.family.kind == "pooled scale" and raw.p_values[0] <= analysis.false_alarm
    ]
    for raw, standardised in pooled[-1:]:
        rows = raw.family.coordinates(0)
        logs = np.log(analysis.ratios[list(rows)])
        error = standardised.errors[0] / 2**0.5
        # A few wrong coordinates move the average too, and have findings of their own.
        if abs(logs.mean()) > max(3 * error, logs.std()):
            subject = variable_names(analysis, rows)
            what = f"sd of {subject}, averaged over all directions,"
            yield _scale(analysis, what, subject, logs.mean(), error, float(raw.p_values[0]))


def _scale(
    analysis: Analysis, what: str, subject: str, log_ratio: float, error: float, p_value: float
) -> Finding:
    ratio, low, high = np.exp(np.clip([log_ratio, *analysis.interval(log_ratio, error)], -99, 99))
    return Finding(
        kind="scale",
        subject=subject,
        message=f"{what} is {with_interval(ratio, (low, high), ' of exact')}.",
        size=float(ratio),
        interval=(float(low), float(high)),
        error=float(ratio) - 1,
        p_value=p_value,
    )


def _counted(findings: list[Finding], count: int) -> list[Finding]:
    if count > len(findings):
        more = f" Likewise for {count - len(findings):,} more."
        findings[-1] = replace(findings[-1], message=findings[-1].message + more)
    return findings


def _others(analysis: Analysis, outcomes: list[Outcome], *kinds: str) -> list[Finding]:
    """The most significant feature of each of `kinds` that rejects."""
    findings: dict[str, Finding] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.family.kind.startswith("pooled")):
        if outcome.family.kind in kinds and outcome.p_values.min() <= analysis.false_alarm:
            finding = describe_feature(analysis, outcome)
            findings.setdefault(finding.kind, finding)
    return list(findings.values())


def _most_significant(analysis: Analysis) -> Finding:
    return describe_feature(
        analysis, min(analysis.outcomes, key=lambda outcome: outcome.p_values.min())
    )
