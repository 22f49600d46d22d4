"""Proves from its graph that a log density is Gaussian in some variables.

It is, if they enter only through squares of affine functions, which are added up with weights that
do not depend on them. No number is tried, so a kink or a far truncation cannot be missed.
"""

from collections.abc import Collection, Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Variable, clone_replace
from pytensor.graph.traversal import toposort

from validation.models.graphs.interpreter import evaluate
from validation.models.solving.graphs import fold, linearity, operation


class Degree(Enum):
    """How an expression depends on the variables. One that is free of them has no degree."""

    AFFINE = 1
    SUM_OF_SQUARES = 2
    OTHER = 3


def degrees(output: Variable, variables: Collection[Variable]) -> dict[Variable, Degree]:
    """The degree of every part of a folded graph."""
    found = dict.fromkeys(variables, Degree.AFFINE)
    for node in toposort([output]):
        if not (given := {i: found[x] for i, x in enumerate(node.inputs) if x in found}):
            continue
        rule, degree, kinds = linearity(node), Degree.OTHER, set(given.values())
        if operation(node) == "Sqr" and kinds == {Degree.AFFINE}:
            degree = Degree.SUM_OF_SQUARES
        elif rule and set(given) <= set(rule.inputs) and len(kinds) == 1:
            degree = kinds.pop() if rule.kind == "sum" or len(given) == 1 else Degree.OTHER
        found.update(dict.fromkeys(node.outputs, degree))
    return found


def is_sum_of_squares(logp: Variable, variables: Collection[Variable]) -> bool:
    """True also if the variables do not appear."""
    return degrees(logp, variables).get(logp, Degree.SUM_OF_SQUARES) is Degree.SUM_OF_SQUARES


class LeastSquares(NamedTuple):
    """A log density as rest - Σ |residual|² / 2, where only the residuals hold the variables."""

    rest: Variable
    residuals: list[Variable]


def least_squares(
    logp: Variable, variables: Collection[Variable], start: Mapping[Variable, Any]
) -> LeastSquares | None:
    """None unless the folded `logp` is Gaussian in `variables`."""
    if not is_sum_of_squares(logp, variables):
        return None
    squares = [x for x in degrees(logp, variables) if x.owner and operation(x.owner) == "Sqr"]
    shapes = map(np.shape, evaluate(squares, start))
    zeros = {x: np.zeros(shape, x.dtype) for x, shape in zip(squares, shapes, strict=True)}
    blanks = {square: square.type() for square in squares}
    linear = clone_replace(logp, blanks)
    slopes = pt.grad(linear, list(blanks.values())) if squares else []
    at_zero = {blank: blank.type.make_constant(zeros[x]) for x, blank in blanks.items()}
    rest, *weights = fold(clone_replace([linear, *slopes], at_zero), start).outputs
    if any((weight > 0).any() for weight in evaluate(weights, start)):
        return None
    pairs = zip(squares, weights, strict=True)
    residuals = [(x.owner.inputs[0] * pt.sqrt(-2 * w.astype("float64"))).ravel() for x, w in pairs]
    return LeastSquares(rest, residuals)
