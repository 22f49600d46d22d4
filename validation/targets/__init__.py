"""Exact answers in the one form that the checks use, whoever supplied them."""

from validation.targets.alignment import align
from validation.targets.custom import Whitening
from validation.targets.target import Coordinate, Target, as_target

__all__ = ["Coordinate", "Target", "Whitening", "align", "as_target"]
