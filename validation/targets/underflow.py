"""Draws whose storage has lost what a joint map needs, so that only the marginals can judge them.

A simplex is whitened by the ratios of its entries, which are unknown once one is stored as 0.
"""

from dataclasses import replace

from validation.targets.edges import Edge
from validation.targets.target import Target
from validation.targets.whitening import Whitening

# A coarser step is one of printed decimals, over which only a marginal's score is spread.
_FINEST_DECIMAL = 1e-10
# With less probability on an edge, the steps beside it are too narrow for a run to show.
_LEAST_MASS = 1e-4


def without_lost_dependence(target: Target, edges: list[Edge]) -> Target:
    """The target, with marginals in place of each joint law that these edges would distort."""
    lost = {edge.coordinate.variable for edge in edges if _distorts(edge, target)}
    parts: list[Whitening] = []
    for part in target.parts:
        if lost.isdisjoint(part.shapes) or not set(part.shapes) <= set(target.marginals):
            parts.append(part)
            continue
        for name in part.shapes:
            alone = Whitening.of_variable(name, target.marginals[name])
            parts.append(replace(alone, is_entrywise=alone.is_entrywise or name in lost))
    return replace(target, parts=tuple(parts)) if lost else target


def _distorts(edge: Edge, target: Target) -> bool:
    law = target.marginals[edge.coordinate.variable]
    if target.is_simplex(edge.coordinate.variable):
        # A steep density often puts the least draw alone on the edge, with no digit lost.
        return edge.side < 0 and int(edge.draws.sum()) > 1
    return hasattr(law, "entrywise") and edge.step > _FINEST_DECIMAL and edge.mass > _LEAST_MASS
