"""Reports with every field filled in, built by hand."""

import math

from validation.reports.record import Diagnostics, Finding, Report, Resolution, Row, Verdict


def passed(name="iris", rows=None):
    return Report(
        check="draws",
        name=name,
        verdict=Verdict.PASS,
        summary="The draws match the exact answer.",
        false_alarm=0.001,
        resolution=Resolution(shift=0.12, scale=0.085),
        diagnostics=Diagnostics(chains=4, draws=1000, ess=3120.4, rhat=1.0012, divergences=0),
        seconds=0.5,
        rows=tuple(rows or [row("m[length]", 5.843, 0.0675), row("V[length, length]", 0.69, 0.08)]),
    )


def row(name, mean, sd, shift=0.01):
    return Row(
        name=name,
        exact_mean=mean,
        sampled_mean=mean + shift * sd,
        exact_sd=sd,
        sampled_sd=1.02 * sd,
        ess=3120.4,
        rhat=1.0012,
    )


def failed(name="heights", subject="w[height]"):
    finding = Finding(
        kind="scale",
        subject=subject,
        message=f"sd of {subject} is 0.87 of exact (0.84 to 0.90)",
        size=0.87,
        interval=(0.84, 0.9),
        error=0.13,
        p_value=1e-12,
    )
    heavy = Row(name="sigma2", exact_mean=None, sampled_mean=3.5, exact_sd=math.inf, rhat=math.inf)
    return Report(
        check="draws",
        name=name,
        verdict=Verdict.FAIL,
        summary="The draws do not match the exact answer.",
        findings=(finding,),
        likely_cause="The draws are too narrow in every direction.",
        notes=("tau has no exact answer and was left out.",),
        false_alarm=0.001,
        diagnostics=Diagnostics(chains=4, draws=1000, ess=800.0, rhat=1.004),
        rows=(row(subject, 1e6, 1e-3), heavy),
    )


def inconclusive(name="funnel"):
    summary = "There are too few effective draws."
    return Report(
        check="draws", name=name, verdict=Verdict.INCONCLUSIVE, summary=summary, draws_needed=12000
    )


def nested(parts=None, check="suite", name="my sampler"):
    parts = tuple(parts or [passed(), failed(), inconclusive()])
    verdict = Verdict.of_all([part.verdict for part in parts])
    return Report(check=check, name=name, verdict=verdict, summary="Three ran.", parts=parts)
