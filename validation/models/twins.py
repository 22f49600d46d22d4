"""The main job: each model's twin against its exact answer, on real data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph

import closedform
import pymc_models
from validation import datasets
from validation.checks.draws import compare
from validation.checks.options import Seed, as_false_alarm, as_generator
from validation.draws import Draws
from validation.models.check import check
from validation.models.graphs.interpreter import evaluate, seeded
from validation.progress import Progress
from validation.reports.record import Report, Verdict


@dataclass(frozen=True)
class _Case:
    """One call, to be made of both `closedform` and `pymc_models`."""

    name: str
    fit: Callable[[Any], Any]
    # The rows of the design matrix to predict at. The Gaussian has none.
    design: Any = None


def check_twins(
    *,
    false_alarm: float = 0.001,
    draws: int = 1000,
    seed: Seed = None,
    progress: Progress | None = None,
) -> Report:
    """Check every model's PyMC twin against its exact answer, on the data in `datasets`.

    Each twin's density is checked, with its marginal likelihood if the prior is proper. NUTS
    draws are compared with the posterior, and new data drawn by PyMC with the predictive.

    Parameters
    ----------
    false_alarm
        The most often that the whole fails when nothing is wrong.
    draws
        In each of four chains.
    progress
        Called as ``progress(label, done, total)``.

    Returns
    -------
    Report
        With a part for each data set. A part's `rows` give exact beside sampled values.
    """
    cases = list(_cases())
    share = as_false_alarm(false_alarm) / (2 * len(cases))
    parts: list[Report] = []
    for case, rng in zip(cases, as_generator(seed).spawn(len(cases)), strict=True):
        if progress:
            progress(case.name, len(parts), len(cases))
        parts.append(_check_case(case, share, draws, rng))
    if progress:
        progress("done", len(cases), len(cases))

    verdict = Verdict.of_all([part.verdict for part in parts])
    summary = f"All {len(parts)} PyMC twins agree with their exact answers."
    if verdict is not Verdict.PASS:
        names = "; ".join(part.name for part in parts if part.verdict is verdict)
        summary = f"{'Wrong' if verdict is Verdict.FAIL else 'Not settled'}: {names}."
    return Report(
        check="suite",
        name="PyMC twins",
        verdict=verdict,
        summary=summary,
        false_alarm=false_alarm,
        parts=tuple(parts),
    )


def _cases() -> Iterator[_Case]:
    flowers = datasets.iris().set_index("species")
    setosa, virginica = flowers.loc["setosa"], flowers.loc["virginica", "petal_length":]
    petals = closedform.NormalInverseWishart(loc=[4, 1.5], kappa=0.5, scale=[1, 0.25], df=3.5)
    yield _Case("iris, Jeffreys prior", lambda module: module.gaussian(setosa))
    yield _Case("iris, conjugate prior", lambda module: module.gaussian(virginica, prior=petals))

    plant = datasets.design_and_target(datasets.stack_loss(), "stack_loss")
    yield _Case(
        "stack loss, known noise",
        lambda module: module.linear_regression(*plant, prior_variance=400, noise_variance=10),
        plant[0],
    )
    households = datasets.design_and_target(datasets.engel(), "food_expenditure")
    spending = closedform.NormalInverseGamma(variance=[10, 1e-4], shape=2, scale=1e4)
    yield _Case(
        "Engel, conjugate prior",
        lambda module: module.linear_regression_unknown_noise(*households, prior=spending),
        households[0],
    )
    economy = datasets.design_and_target(datasets.longley(), "employed")
    yield _Case(
        "Longley, Jeffreys prior",
        lambda module: module.linear_regression_unknown_noise(*economy),
        economy[0],
    )


def _check_case(case: _Case, false_alarm: float, draws: int, rng: np.random.Generator) -> Report:
    model, exact = case.fit(pymc_models), case.fit(closedform)
    report = check(model, exact, false_alarm=false_alarm, draws=draws, seed=rng, normalized=True)
    density, sampled = report.parts
    parts = [density, replace(sampled, name="posterior")]
    if report.draws is not None:
        predicted = _check_predictive(case, model, exact, report.draws, false_alarm, rng)
        parts.append(replace(predicted, name="predictive"))
        if report and not predicted:
            fault = "are wrong" if predicted.verdict is Verdict.FAIL else "could not be judged"
            summary = f"The model's posterior is right, but its predictive draws {fault}."
            report = replace(report, summary=summary, likely_cause=predicted.likely_cause)
    return replace(
        report,
        name=case.name,
        verdict=Verdict.of_all([part.verdict for part in parts]),
        findings=sum((part.findings for part in parts), ()),
        false_alarm=2 * false_alarm,
        rows=sum((part.rows for part in [*parts[1:], density]), ()),
        parts=tuple(parts),
    )


def _check_predictive(
    case: _Case, model: Any, exact: Any, run: Draws, false_alarm: float, rng: np.random.Generator
) -> Report:
    """Compare some of the rows that the model's observed variable draws afresh."""
    replicas = _replicate(model, run, rng)
    if case.design is None:
        name, new, law, labels = "new x", replicas[:, :, 0], exact.predictive(), exact.columns
    else:
        rows = [0, len(case.design) // 2, len(case.design) - 1]
        name, new, law = "new t", replicas[:, :, rows], exact.predictive(case.design.iloc[rows])
        labels = tuple(f"row {row}" for row in rows)
    predicted = Draws({name: new}, labels={name: (labels,)})
    return compare(predicted, {name: law}, false_alarm=false_alarm)


def _replicate(model: Any, run: Draws, rng: np.random.Generator) -> np.ndarray:
    """What `pm.sample_posterior_predictive` gives, in one pass and with no compilation."""
    [observed] = model.observed_RVs
    likelihood = observed.owner.op
    batches = {rv: pt.constant(run.values[rv.name]) for rv in model.free_RVs}
    replicas = likelihood.rv_op(*vectorize_graph(likelihood.dist_params(observed.owner), batches))
    return evaluate([replicas], seeded([replicas], rng))[0]
