"""Hands one independent part of a model to closedform's quadrature."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Variable, clone_replace
from pytensor.graph.traversal import toposort

import closedform
from closedform import triangular
from closedform.blocks.least_squares import LeastSquaresBlock, Residuals
from closedform.quadrature.hyperpriors import MOST_AXES, MOST_STATES, Hyperprior
from closedform.quadrature.integrand import Hyperparameters
from closedform.quoting import entry_label, listing
from validation.models.graphs.batched import Batched, Point, rewritten
from validation.models.graphs.interpreter import evaluate
from validation.models.solving.axes import axis_for, constants_in
from validation.models.solving.covariances import process_terms
from validation.models.solving.density import ModelDensity, Unknown
from validation.models.solving.dependence import Part
from validation.models.solving.errors import ADVICE, Unsolvable
from validation.models.solving.graphs import descendants, fold, operation
from validation.models.solving.separation import Term, separate
from validation.models.solving.squares import least_squares

MOST_GAUSSIAN = 500
_MOST_DESIGN_ENTRIES = 100_000_000
# By the number of axes: the grid that an easy posterior needs, for each state.
_FEWEST_NODES = (1, 200, 4000, 100_000)
# On one grid, in elementwise operations. That takes about half a minute.
_MOST_WORK = 1.5e10


class Hyperparameter(NamedTuple):
    """An entry of `unknown`, by its place among that variable's."""

    name: str
    unknown: Unknown
    entry: int

    @property
    def place(self) -> int:
        return int(self.unknown.places[self.entry])


class SolvedPart(NamedTuple):
    """A posterior, and for each of its variables the places of its entries in the vector."""

    posterior: Any
    places: dict[str, np.ndarray]
    log_evidence: float
    block: LeastSquaresBlock


def hyperparameters_of(
    density: ModelDensity, part: Part, gaussian: Collection[Variable]
) -> list[Hyperparameter]:
    """The entries that are not Gaussian. Raises `Unsolvable` if the part is too large."""
    found, block = [], 0
    for unknown in density.unknowns:
        entries = np.flatnonzero(np.isin(unknown.places, part.places))
        if unknown.input in gaussian:
            block += len(entries)
            continue
        indices = list(np.ndindex(unknown.input.type.shape))
        for entry in entries.tolist():
            name = entry_label(unknown.rv.name, indices[entry], [None] * unknown.input.ndim)
            found.append(Hyperparameter(name, unknown, entry))
    continuous = [h.unknown.rv.name for h in found if not h.unknown.is_discrete]
    if len(continuous) > MOST_AXES:
        raise Unsolvable(
            f"{len(continuous):,} continuous scalars that depend on each other are not Gaussian "
            f"given the rest, and the limit is {MOST_AXES}: {listing(dict.fromkeys(continuous))}. "
            f"{ADVICE}"
        )
    discrete = [h for h in found if h.unknown.is_discrete]
    if _states(found) > (limit := MOST_STATES[len(continuous)]):
        raise Unsolvable(
            f"{listing(dict.fromkeys(h.unknown.rv.name for h in discrete))} can take more than "
            f"{limit:,} states, the limit beside {len(continuous)} continuous scalars. {ADVICE}"
        )
    if block > MOST_GAUSSIAN:
        names = [x.rv.name for x in density.unknowns if x.input in gaussian]
        raise Unsolvable(
            f"The Gaussian variables {listing(names)} have {block:,} entries, and the limit is "
            f"{MOST_GAUSSIAN}. {ADVICE}"
        )
    return found


def _states(hypers: list[Hyperparameter]) -> int:
    discrete = [h for h in hypers if h.unknown.is_discrete]
    return math.prod(int(h.unknown.high[h.entry] - h.unknown.low[h.entry]) + 1 for h in discrete)


def solve_part(
    density: ModelDensity, part: Part, gaussian: Collection[Variable], tolerance: float
) -> SolvedPart:
    hypers = hyperparameters_of(density, part, gaussian)
    places = {h.name: np.array([h.place]) for h in hypers}
    block = {
        unknown.rv.name: own
        for unknown in density.unknowns
        if unknown.input in gaussian and len(own := np.intersect1d(unknown.places, part.places))
    }
    variables = {name: (len(own), None) for name, own in block.items()}
    if block or part.terms is None:
        solver, work = _Structured(density, part, hypers, block).block(variables)
    else:
        work = 10.0 * density.joined_terms.shape[0]
        factors = partial(_masked_sum, density.joined_terms, density.vector, part, hypers)
        solver = LeastSquaresBlock.of({}, factors, [])
    start = {h.name: density.vector[[h.place]] for h in hypers}
    if not hypers:
        return _gaussian(solver, np.concatenate(list(block.values())), list(block))
    _require_determined(solver, start, list(block))
    most_nodes = _MOST_WORK / work
    if most_nodes < _FEWEST_NODES[sum(not h.unknown.is_discrete for h in hypers)] * _states(hypers):
        raise Unsolvable(
            f"Each value of {listing(h.name for h in hypers)} takes about {work:.0e} operations, "
            f"so their quadrature would take too long. {ADVICE}"
        )
    hints = constants_in(density.terms)
    priors = [
        Hyperprior(h.name, np.arange(h.unknown.low[h.entry], h.unknown.high[h.entry] + 1))
        if h.unknown.is_discrete
        else Hyperprior(h.name, axis_for(h, solver.log_marginal, start, hints))
        for h in hypers
    ]
    posterior = closedform.QuadraturePosterior(solver, priors, tolerance, most_nodes)
    return SolvedPart(posterior, places | block, posterior.improper_log_evidence(), solver)


def _masked_sum(
    terms: Batched, vector: np.ndarray, part: Part, hypers: list[Hyperparameter], h: Hyperparameters
) -> np.ndarray:
    points = np.tile(vector, (len(h[hypers[0].name]), 1))
    points[:, [x.place for x in hypers]] = np.column_stack([h[x.name] for x in hypers])
    return terms(points)[:, np.r_[part.terms, -1]].sum(axis=1)[None]


def _gaussian(solver: LeastSquaresBlock, places: np.ndarray, names: list[str]) -> SolvedPart:
    """With no hyperparameter, the triangle is itself a regression."""
    none = {"": np.zeros(1)}
    _require_determined(solver, none, names)
    size = len(places)
    z = solver.whiten({"": np.zeros(size + 1)}, np.eye(size, size + 1))[:-1]
    mean = solver.unwhiten(none, np.zeros((size, 1)))[:, 0]
    design = z[:, :-1] - z[:, -1:]
    posterior = closedform.linear_regression(
        design, design @ mean, prior_variance=np.inf, noise_variance=1
    )
    return SolvedPart(posterior, {"w": places}, float(solver.log_marginal(none)[0]), solver)


def _require_determined(solver: LeastSquaresBlock, h: Hyperparameters, names: list[str]) -> None:
    # At the start itself a factor may happen to be zero.
    with np.errstate(all="ignore"):
        shared, grouped, *_ = solver.solve({n: x + 0.1 * (x == 0) for n, x in h.items()})
    upper, along = shared[:, :-1, 0], grouped[0, 1:-1, :, 0].T
    if not np.isfinite(upper).all():
        return
    noise = triangular.FACTOR_NOISE * triangular.norms(np.vstack([upper, along]))
    if (grouped[0, 0] == 0).any() or (len(upper) and triangular.dependent_columns(upper, noise)):
        raise Unsolvable(
            f"The posterior is improper: neither priors nor data determine some combination of "
            f"{listing(names)}. Drop a collinear column, or use a proper prior."
        )


class _Structured:
    """A part's log density, in a scalar input for each hyperparameter and one Gaussian vector."""

    def __init__(
        self,
        density: ModelDensity,
        part: Part,
        hypers: list[Hyperparameter],
        block: dict[str, np.ndarray],
    ) -> None:
        self._hypers, vector = hypers, density.vector
        self._h: Point = {
            pt.scalar(dtype=h.unknown.input.dtype): vector[h.place].astype(h.unknown.input.dtype)
            for h in hypers
        }
        places = np.concatenate([np.zeros(0, int), *block.values()])
        self._x = pt.tensor("x", shape=places.shape, dtype="float64")
        self._start: Point = self._h | {self._x: vector[places]}
        scalars = dict(zip((h.place for h in hypers), self._h, strict=True))
        self._inputs = {
            x.input: self._substitute(x, density.start[x.input], scalars, places)
            for x in density.unknowns
        }
        terms = list(density.terms)
        self._processes = [] if block else process_terms(density, self._inputs, self._h, terms)
        joined = pt.concatenate([term.ravel() for term in terms])
        total = (
            pt.add(*(term.sum() for term in terms))
            if part.terms is None
            else joined[part.terms].sum()
        )
        # A process checks its own covariance, at far less cost than a factorisation.
        conditions = [x for x in density.conditions if not (self._processes and _factorises(x))]
        graphs = clone_replace([total.astype("float64"), *conditions], self._inputs)
        self._logp, *conditions = fold(graphs, self._start).outputs
        # One on the Gaussian variables can only be true, as that a zero-sum vector sums to zero.
        conditions = [x for x in conditions if x not in descendants([x], [self._x])]
        self._bounds = sum((pt.switch(x.all(), 0.0, -np.inf) for x in conditions), pt.zeros(()))

    def _substitute(
        self, unknown: Unknown, start: np.ndarray, scalars: dict[int, Variable], places: np.ndarray
    ) -> Variable:
        own, flat = unknown.places.tolist(), start.ravel()
        if (is_gaussian := np.isin(own, places)).any():
            value = self._x[np.searchsorted(places, own).clip(max=len(places) - 1)]
            value = value if is_gaussian.all() else value * is_gaussian + flat * ~is_gaussian
        elif scalars.keys().isdisjoint(own):
            value = pt.constant(flat)
        else:
            value = pt.stack([scalars.get(place, x) for place, x in zip(own, flat, strict=True)])
        return unknown.input.type.filter_variable(value.reshape(start.shape).astype(start.dtype))

    def block(self, variables: dict[str, tuple[int, None]]) -> tuple[LeastSquaresBlock, float]:
        """With the operations that it takes for each value of the hyperparameters."""
        found = least_squares(self._logp, [self._x], self._start)
        assert found is not None  # It was proved of the whole density.
        factors: dict[tuple[Variable, ...], Variable] = {}
        separated, others = [], []
        for residual in found.residuals:
            if terms := separate(residual, list(self._h), [self._x], self._start):
                separated.append(self._columns(terms, factors))
            else:
                others.append(residual)
        terms = separate(found.rest, list(self._h), [], self._start)
        values = evaluate([term.array for term in terms or ()], {})
        rest = sum(t.factor * x for t, x in zip(terms or (), values, strict=True) if x != 0)
        outputs = pt.stack([*factors.values(), (rest if terms else found.rest) + self._bounds])
        outputs = rewritten(outputs.astype("float64"), include=["canonicalize"])
        work = self._work([outputs]) + (self._x.type.shape[0] + 1) * self._work(others)
        work += sum(5 * len(process.residuals) for process in self._processes)
        names = [h.name for h in self._hypers]
        at = partial(
            _factors, Batched(outputs, self._start), names, self._x.type.shape[0], self._processes
        )
        if not others:
            block = LeastSquaresBlock.of(variables, at, separated)
            return block, work + 20 * block.cost
        rows = Batched(pt.concatenate(others), self._start)
        other_rows = partial(_rows, rows, names, self._x.type.shape[0])
        block = LeastSquaresBlock.of(variables, at, separated, other_rows, rows.shape[0])
        return block, work + 20 * block.cost

    def _columns(self, terms: list[Term], factors: dict[Any, Variable]) -> Residuals:
        size, columns, numbers, entries = self._x.type.shape[0], [], [], []
        for term in terms:
            key = term.atoms
            factors.setdefault(key, term.factor)
            array = Batched(term.array, {self._x: np.zeros(size)})
            if term.is_linear and array.shape[0] * size > _MOST_DESIGN_ENTRIES:
                raise Unsolvable(
                    f"{array.shape[0]:,} rows on {size} Gaussian entries are too many: their "
                    f"product must be under {_MOST_DESIGN_ENTRIES:,}. Use fewer rows."
                )
            values = array(np.eye(size) if term.is_linear else np.zeros((1, size)))
            used = np.flatnonzero(values.any(axis=1))
            columns.append(values[used])
            numbers.append(np.full(len(used), list(factors).index(key)))
            entries.append(used if term.is_linear else used + size)
        return Residuals(np.vstack(columns).T, np.concatenate(numbers), np.concatenate(entries))

    def _work(self, graphs: list[Variable]) -> float:
        outputs, shapes = fold(graphs, self._start)
        powers = {"Cholesky": 1.3, "Solve": 1.3, "SolveTriangular": 2}
        return sum(
            math.prod(shapes[node.outputs[0]]) ** powers.get(operation(node), 1)
            for node in toposort(outputs)
        )


def _factorises(graph: Variable) -> bool:
    return any(operation(node) == "Cholesky" for node in toposort([graph]))


def _points(names: list[str], size: int, h: Hyperparameters) -> np.ndarray:
    count = len(next(iter(h.values())))
    return np.column_stack([*(h[name] for name in names), np.zeros((count, size))])


def _factors(
    function: Batched, names: list[str], size: int, processes: list[Any], h: Hyperparameters
) -> np.ndarray:
    points = _points(names, size, h)
    values = np.array(function(points).T)
    values[-1] += sum(process(points[:, : len(names)]) for process in processes)
    return values


def _rows(function: Batched, names: list[str], size: int, h: Hyperparameters) -> np.ndarray:
    """The coefficients of an affine function are its changes along the axes."""
    steps = np.pad(np.eye(size + 1, size), ((0, 0), (len(names), 0)))
    points = _points(names, size, h)[:, None] + steps
    values = function(points.reshape(-1, points.shape[2])).reshape(
        *points.shape[:2], *function.shape
    )
    return np.concatenate([values[:, :-1] - values[:, -1:], values[:, -1:]], axis=1).mT
