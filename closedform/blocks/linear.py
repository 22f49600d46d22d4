"""The block of a linear model whose weights are mostly in small, separate groups.

The model is t = F w + Z u + noise. Each group's few effects u touch only that group's rows, and
their prior is N(0, diag τ²). Given σ and τ, this is Lawrence's least-squares problem. Givens
rotations remove the effects, group by group, and a small QR factorisation solves for w. Nothing is
subtracted, so no digits are lost as τ or σ goes to zero.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from closedform import triangular
from closedform.blocks import Prediction
from closedform.distributions.log_gamma import LOG_2PI
from closedform.inputs import Array, Columns
from closedform.priors.scales import Scale
from closedform.quadrature.integrand import Hyperparameters


class Rows(NamedTuple):
    """The data, reduced by rotations. With k effects a group and q shared weights:

    Attributes
    ----------
    grouped
        [Z F t] within each group, upper triangular in Z, shaped (k, k + q + 1, group).
    shared
        [F t] in the directions that no effect touches, shaped (q + 1, q + 1).
    prior
        The prior of w as rows of the same problem. A flat weight has none.
    log_jacobian
        Of dividing each row by a noise sd of its own.
    log_prior_volume
        The sum of the logs of the prior sds, with 1 / √(2π) for a flat one.
    """

    grouped: Array
    shared: Array
    prior: Array
    observation_count: int
    log_jacobian: float
    log_prior_volume: float


class Entries(NamedTuple):
    """The user's variables: x = offset + forward @ [w, u], with u ordered by effect, then group.

    `backward` is the inverse and `log_det` its log determinant, negated. `order` gives each of
    [w, u] the entry of x that its normal is named after.
    """

    variables: Mapping[str, tuple[int, Columns]]
    offset: Array
    forward: Any
    backward: Any
    log_det: float
    order: NDArray[np.intp]


class _Solved(NamedTuple):
    """z = shared @ [w, -1], and for each group z = grouped @ [u / τ, w, -1]."""

    shared: Array
    grouped: Array
    tau: Array
    log_marginal: Array


class LinearBlock(NamedTuple):
    """See `GaussianBlock`."""

    rows: Rows
    entries: Entries
    noise: Scale
    effects: tuple[Scale, ...]
    prior_description: str

    @property
    def variables(self) -> Mapping[str, tuple[int, Columns]]:
        return self.entries.variables

    @property
    def cost(self) -> int:
        return self.rows.grouped.size + 2 * self.rows.shared.size

    @property
    def is_proper(self) -> bool:
        return len(self.rows.prior) == len(self.rows.shared) - 1

    @property
    def observation_count(self) -> int:
        return self.rows.observation_count

    def log_likelihood(self, h: Hyperparameters, x: Array) -> Array:
        k, sigma = len(self.rows.grouped), self.noise.sd(h)
        w, u = self._weights(x)
        grouped = np.einsum("abg,bgn->agn", self.rows.grouped[:, :k], u)
        grouped += np.einsum("abg,bn->agn", self.rows.grouped[:, k:], w)
        squares = (grouped**2).sum(axis=(0, 1)) + ((self.rows.shared @ w) ** 2).sum(axis=0)
        scale = self.observation_count * (np.log(sigma) + LOG_2PI / 2)
        return self.rows.log_jacobian - scale - squares / sigma**2 / 2

    def _weights(self, x: Array) -> tuple[Array, Array]:
        """Return [w, -1], and u shaped (k, group, n)."""
        (k, _, groups), q = self.rows.grouped.shape, len(self.rows.shared) - 1
        w, u = np.split(self.entries.backward @ (x - self.entries.offset[:, None]), [q])
        return np.vstack([w, -np.ones(x.shape[1])]), u.reshape(k, groups, x.shape[1])

    def log_marginal(self, h: Hyperparameters) -> Array:
        return self._solve(h).log_marginal

    def moments(self, h: Hyperparameters) -> Array:
        moments = self._moments_of(self.entries.forward, h)
        moments[0] += self.entries.offset[:, None]
        return moments

    def whiten(self, h: Hyperparameters, x: Array) -> Array:
        shared, grouped, tau, _ = self._solve(h)
        (k, _, groups, n), (w, u) = grouped.shape, self._weights(x)
        z = np.einsum("abgn,bgn->agn", grouped[:, :k], u / tau[:, None])
        z += np.einsum("abgn,bn->agn", grouped[:, k:], w)
        z = np.vstack([np.einsum("abn,bn->an", shared, w), z.reshape(k * groups, n)])
        log_det = _log_det(shared) + _log_det(grouped).sum(axis=0) - groups * np.log(tau).sum(0)
        return np.vstack([z[np.argsort(self.entries.order)], log_det - self.entries.log_det])

    def unwhiten(self, h: Hyperparameters, z: Array) -> Array:
        shared, grouped, tau, _ = self._solve(h)
        (k, _, groups, n), q, z = grouped.shape, len(shared), z[self.entries.order]
        w = triangular.solve(shared[:, :q], (z[:q] + shared[:, q])[:, None])[:, 0]
        known = np.einsum("abgn,bn->agn", grouped[:, k:], np.vstack([w, -np.ones(n)]))
        v = triangular.solve(grouped[:, :k], (z[q:].reshape(k, groups, n) - known)[:, None])[:, 0]
        weights = np.vstack([w, (v * tau[:, None]).reshape(k * groups, n)])
        return self.entries.forward @ weights + self.entries.offset[:, None]

    def prediction(self, design: Any, noise_factors: Array) -> Prediction:
        """For targets ``design @ x``, each with a noise of `noise_factors` times σ."""
        moments = partial(self._predicted_moments, design, noise_factors)
        return Prediction(design.shape[0], moments, partial(self._predict, design, noise_factors))

    def _predicted_moments(self, design: Any, noise_factors: Array, h: Hyperparameters) -> Array:
        mean, sd = self._moments_of(sparse.csr_array(design @ self.entries.forward), h)
        noise = noise_factors[:, None] * self.noise.sd(h)
        return np.array([mean + (design @ self.entries.offset)[:, None], np.hypot(sd, noise)])

    def _predict(
        self, design: Any, noise_factors: Array, rng: np.random.Generator, h: Hyperparameters
    ) -> Array:
        noise = noise_factors[:, None] * self.noise.sd(h)
        x = self.unwhiten(h, rng.standard_normal((len(self.entries.offset), noise.shape[1])))
        return design @ x + noise * rng.standard_normal(noise.shape)

    def _moments_of(self, combinations: Any, h: Hyperparameters) -> Array:
        """The means and sds of ``combinations @ [w, u]``."""
        shared, grouped, tau, _ = self._solve(h)
        (k, _, groups, n), q, size = grouped.shape, len(shared), combinations.shape[0]
        # Each variable is written as loadings on the normals z, and then a mean.
        w = triangular.solve(shared[:, :q], np.hstack([_identities(q, n), shared[:, q:]]))
        given_w = np.einsum("abgn,bcn->acgn", grouped[:, k:-1], -w)
        given_w[:, q] += grouped[:, -1]
        u = triangular.solve(grouped[:, :k], np.hstack([_identities(k, groups, n), given_w]))
        u *= tau[:, None, None]
        through_w = np.vstack([w, u[:, k:].swapaxes(1, 2).reshape(k * groups, q + 1, n)])
        through_w = (combinations @ through_w.reshape(len(through_w), -1)).reshape(size, q + 1, n)
        variance = (through_w[:, :q] ** 2).sum(axis=1)
        parts = [combinations[:, q + a * groups : q + (a + 1) * groups] for a in range(k)]
        for a, b in np.ndindex(k, k):
            variance += (parts[a] * parts[b]) @ (u[a, :k] * u[b, :k]).sum(axis=0)
        return np.array([through_w[:, q], np.sqrt(np.maximum(variance, 0))])

    def _solve(self, h: Hyperparameters) -> _Solved:
        sigma, (k, width, groups) = self.noise.sd(h), self.rows.grouped.shape
        n, q = len(sigma), width - k - 1
        tau = np.reshape([scale.sd(h) for scale in self.effects], (k, n))
        data = self.rows.grouped[..., None] / sigma
        data[:, :k] *= tau[:, None]
        # These start as the prior of u / τ.
        grouped = np.zeros_like(data)
        grouped[range(k), range(k)] = 1
        for column in range(k):
            for row in range(column + 1):
                top, bottom = grouped[column, column:], data[row, column:]
                length = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
                cos, sin = top[0] / length, bottom[0] / length
                top[1:], bottom[1:] = (
                    cos * top[1:] + sin * bottom[1:],
                    cos * bottom[1:] - sin * top[1:],
                )
                top[0] = length
        left = np.empty((n, q + 1 + len(self.rows.prior) + k * groups, q + 1))
        left[:, : q + 1] = self.rows.shared / sigma[:, None, None]
        left[:, q + 1 : q + 1 + len(self.rows.prior)] = self.rows.prior
        left[:, q + 1 + len(self.rows.prior) :] = (
            data[:, k:].transpose(3, 0, 2, 1).reshape(n, k * groups, q + 1)
        )
        upper = np.linalg.qr(left, mode="r").transpose(1, 2, 0)
        shared = upper[:q] * np.sign(upper[range(q), range(q)])[:, None]
        log_volume = -_log_det(shared) - _log_det(grouped).sum(axis=0)
        log_marginal = (
            log_volume - self.rows.observation_count * np.log(sigma) - upper[q, q] ** 2 / 2
        )
        constant = (
            self.rows.log_jacobian
            - self.rows.log_prior_volume
            - self.rows.observation_count / 2 * LOG_2PI
        )
        return _Solved(shared, grouped, tau, log_marginal + constant)


def _log_det(upper: Array) -> Array:
    return np.log(upper[range(len(upper)), range(len(upper))]).sum(axis=0)


def _identities(size: int, *batch: int) -> Array:
    return np.broadcast_to(
        np.eye(size).reshape(size, size, *(1,) * len(batch)), (size, size, *batch)
    )
