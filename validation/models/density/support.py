"""Finds parts of the exact posterior that the model leaves out, and mass that it adds."""

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from validation.faults import Fault
from validation.models.density.coordinates import CoordinateMap
from validation.models.density.points import Comparison
from validation.models.graphs.interpreter import evaluate
from validation.reports.record import Finding


def support_findings(space: CoordinateMap, comparison: Comparison) -> list[Finding]:
    """Only what is certain. A target that Newton's method merely failed to reach is not."""
    findings = []
    measured = comparison.measured
    missing = "The model gives no density to part of the exact posterior, as at {}."
    if measured.excluded.any() and not np.isfinite(measured.model).any():
        message = (
            "The model's log density is not finite at any point tried. Look for NaN in the data, "
            "an observation that its distribution cannot give, or a negative scale."
        )
        findings.append(Finding(kind=Fault.SUPPORT, subject=space.listed, message=message))
    elif measured.excluded.any():
        findings.append(_finding(missing, space, space.values(measured.points[measured.excluded])))
    elif len(comparison.unreached):
        targets = space.exact.unwhiten(comparison.unreached)
        for name in space.names:
            if (beyond := _beyond_transform(space, name, targets[name])).any():
                values = {n: value[beyond] for n, value in targets.items()}
                findings.append(_finding(missing, space, values, [name]))
    if measured.stray.any():
        stray = "The model has mass where the exact posterior has none, as at {}."
        findings.append(_finding(stray, space, space.values(measured.points[measured.stray])))
    return findings


def _finding(
    words: str, space: CoordinateMap, values: dict, among: list[str] | None = None
) -> Finding:
    where = space.describe(values, among)
    return Finding(
        kind=Fault.SUPPORT, subject=where.rpartition(" = ")[0], message=words.format(where)
    )


def _beyond_transform(space: CoordinateMap, name: str, targets: np.ndarray) -> np.ndarray:
    """Which targets have no image under a free variable's transform, as -1 has none under log."""
    model, variable = space.model.model, space.model.variable(name)
    transform = model.rvs_to_transforms.get(variable)
    unknown = np.zeros(len(targets), dtype=bool)
    if transform is None or not isinstance(variable.type, pt.TensorType):
        return unknown
    value = variable.type()
    image = transform.forward(value, *variable.owner.inputs)
    if set(ancestors([image])) & set(model.basic_RVs):
        return unknown
    images = [evaluate([image], {value: x})[0] for x in space.as_in_model(name, targets)]
    # Only elementwise transforms count: a Cholesky factor can also be NaN through rounding.
    return np.array([x.size == targets[0].size and np.isnan(x).any() for x in images])
