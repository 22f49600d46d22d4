"""Splits a log density into parts that share no entry."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from validation.models.solving.density import ModelDensity
from validation.models.solving.graphs import descendants

_CHUNK_ENTRIES = 2**22


class Part(NamedTuple):
    """Places in the vector, and in the joined terms of the log density. None stands for all."""

    places: np.ndarray
    terms: np.ndarray | None


def independent_parts(density: ModelDensity, is_gaussian: np.ndarray) -> list[Part]:
    """Follow a NaN in each entry to the terms that it reaches.

    Parts that are wholly Gaussian are kept together. Terms that nothing reaches go to the first.
    """
    start = density.vector
    usual = density.joined_terms(start[None])[0, :-1]
    owners, groups = np.full(len(usual), -1), DisjointSet(range(len(start)))

    def link(place: int, is_reached: np.ndarray) -> None:
        for other in np.unique(owners[is_reached & (owners >= 0)]).tolist():
            groups.merge(place, other)
        owners[is_reached] = place

    # A whole number cannot be NaN, and it may choose which other entries a term takes.
    chosen = descendants(density.terms, [x.input for x in density.unknowns if x.is_discrete])
    sizes = [
        np.prod(density.shapes.get(x, np.shape(getattr(x, "data", 0))), dtype=int)
        for x in density.terms
    ]
    for unknown in density.unknowns:
        reached = descendants(density.terms, [unknown.input])
        wholly = np.repeat([term in reached and term in chosen for term in density.terms], sizes)
        for places in np.array_split(
            unknown.places, len(usual) * len(unknown.places) // _CHUNK_ENTRIES + 1
        ):
            points = np.tile(start, (len(places), 1))
            points[range(len(places)), places] *= 1 if unknown.is_discrete else np.nan
            for place, values in zip(
                places.tolist(), density.joined_terms(points)[:, :-1], strict=True
            ):
                link(place, wholly | (values != usual))
        if unknown.transform is not None:
            for place in unknown.places.tolist():
                groups.merge(place, int(unknown.places[0]))
    plain = [min(group) for group in groups.subsets() if is_gaussian[list(group)].all()]
    for place in plain:
        groups.merge(place, plain[0])
    labels = np.array([groups[place] for place in range(len(start))])
    by_term = labels[owners.clip(min=0)]
    return [
        Part(np.flatnonzero(labels == x), np.flatnonzero(by_term == x)) for x in np.unique(labels)
    ]
