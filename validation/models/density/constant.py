"""A constant log ratio is the model's log marginal likelihood, or the log of its total mass."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pymc as pm
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.transforms import _default_transform

from pymc_models.distributions.improper import ImproperRV
from validation.faults import Fault
from validation.models.density.coordinates import CoordinateMap
from validation.models.density.ratio import COARSE, DensityRatio
from validation.reports.record import Finding, Report, Row, Verdict

_EVIDENCE = "log marginal likelihood"


class DensityResult(NamedTuple):
    """The density check's report, and its verdict on the posterior apart from the evidence."""

    report: Report
    posterior: Verdict


def judge_constant(
    passed: Report, space: CoordinateMap, measured: DensityRatio, normalized: bool | None
) -> DensityResult:
    """Amend the report on a model whose log ratio is constant."""
    model, log_evidence = space.model.model, space.joint.log_evidence
    best = np.argmin(measured.total_error)
    constant, error = float(measured.log_ratio[best]), float(measured.total_error[best])
    excuse = {None: _why_unnormalised(space), True: None, False: "is declared unnormalised"}
    if not model.observed_RVs and not model.potentials:
        if excuse[normalized] or abs(constant) <= error or _restricts_a_variable(model):
            return DensityResult(passed, Verdict.PASS)
        return DensityResult(_mass_elsewhere(constant), Verdict.FAIL)
    if log_evidence is None:
        note = (
            "The exact answer has no marginal likelihood to compare the constant with, so a "
            "second mode far from the posterior could go unseen."
        )
        return DensityResult(_noted(passed, note), Verdict.PASS)
    report = _against_evidence(passed, constant, error, log_evidence, excuse[normalized])
    return DensityResult(report, Verdict.PASS)


def _against_evidence(
    passed: Report, constant: float, error: float, log_evidence: float, excuse: str | None
) -> Report:
    row = Row(name=_EVIDENCE, exact_mean=log_evidence, sampled_mean=constant)
    report, excess = replace(passed, rows=(row,)), constant - log_evidence
    if abs(excess) <= error < COARSE:
        matches = f"The constant is the exact {_EVIDENCE}, to within {error:.0e}."
        return replace(report, summary=f"{report.summary} {matches}")

    differs = abs(excess) > error
    message = f"The model's {_EVIDENCE} is {constant:.8g}, {excess:+.3g} from the exact one."
    if not differs:
        message = f"Rounding is too coarse to check the {_EVIDENCE}."
    if excuse:
        advice = "so this is no fault, but do not take a marginal likelihood from it"
        return _noted(report, f"{message} The model {excuse}, {advice}.")
    if not differs:
        return replace(report, verdict=Verdict.INCONCLUSIVE, summary=f"{report.summary} {message}")
    return replace(
        report,
        verdict=Verdict.FAIL,
        summary="The model's posterior is right, but its marginal likelihood is not.",
        findings=(Finding(kind=Fault.EVIDENCE, subject=_EVIDENCE, message=message, size=excess),),
        likely_cause=(
            "A normalising constant is wrong, the data were rescaled or summarised, or the prior "
            "differs far from the posterior. If only the posterior matters, pass normalized=False."
        ),
    )


def _mass_elsewhere(constant: float) -> Report:
    """With no data, a normalised model's density must be the exact one, constant and all."""
    share = float(np.exp(constant))
    message = f"Where the exact distribution lies, the model has {share:.8g} times its density."
    return Report(
        check="density",
        verdict=Verdict.FAIL,
        summary="The model's distribution has the right shape here, but not the right mass.",
        findings=(Finding(kind=Fault.SUPPORT, subject="total mass", message=message, size=share),),
        likely_cause="The rest of the model's mass lies far away, as in a second mode.",
    )


def _noted(report: Report, note: str) -> Report:
    return replace(report, notes=(*report.notes, note))


def _why_unnormalised(space: CoordinateMap) -> str | None:
    """What may keep the model's density from integrating to the marginal likelihood."""
    model = space.model.model
    if model.potentials:
        return f"has the Potential {model.potentials[0].name}"
    for variable in model.basic_RVs:
        op = variable.owner.op
        if isinstance(op, FlatRV | HalfFlatRV | ImproperRV):
            return f"gives {variable.name} an improper prior"
        has_own_logp = isinstance(op, CustomSymbolicDistRV) and not op.inline_logprob
        if has_own_logp or isinstance(op, CustomDistRV):
            return f"gives {variable.name} a density of its own making"
    # As when it observes a mean in place of the rows, or the first values of an autoregression.
    expected, size = space.exact.observation_count, space.model.observed_size
    if size and expected not in (None, size):
        return f"observes {size} numbers where the exact answer has {expected}"
    return None


def _restricts_a_variable(model: pm.Model) -> bool:
    """Might a transform, such as `ordered`, cut mass away without making up for it?"""
    return any(
        type(model.rvs_to_transforms[rv]) is not type(_default_transform(rv.owner.op, rv))
        for rv in model.free_RVs
    )
