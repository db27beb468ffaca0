"""The Gaussian kernel, and the weighted sum of kernels that a fitted GP comes down to."""

from dataclasses import dataclass

import numpy as np

from rascan.core.frame import Floats

_BLOCK_ROWS = 1024
_FARTHEST = 1e100
"""Where the kernel has long been zero, and squares still do not overflow."""


def squared_distances(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)), between rows."""
    distances: Floats = a @ (-2 * b.T)
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def gaussian_kernel(a: Floats, b: Floats, log_variance: float = 0.0) -> Floats:
    """variance · exp(-d²/2), between rows that are already divided by their length scales."""
    # Two more columns bring the rows' squared lengths into the one matrix product.
    left, right = np.ones((len(a), a.shape[1] + 2)), np.ones((b.shape[1] + 2, len(b)))
    left[:, 2:], right[2:] = a, b.T
    left[:, 0] = log_variance - 0.5 * np.einsum("ij,ij->i", a, a)
    right[1] = -0.5 * np.einsum("ij,ij->i", b, b)
    exponents: Floats = left @ right
    # Denormal numbers would slow every later step a hundredfold.
    exponents.clip(-60, log_variance, out=exponents)
    return np.exp(exponents, out=exponents)


def logistic(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


@dataclass(frozen=True, eq=False)
class Scaling:
    """Brings each column to mean 0 and standard deviation 1, and a constant one to 0."""

    center: Floats
    factor: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Scaling":
        size = np.maximum(np.abs(rows).max(axis=0), 1e-200)
        shrunk = rows / size
        spread = shrunk.std(axis=0)
        # A constant column's standard deviation is rounding error, which must not be blown up.
        varies = spread > 1e-13
        factor = np.divide(1, spread * size, out=np.zeros_like(size), where=varies)
        return cls(shrunk.mean(axis=0) * size, factor)

    def __call__(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((rows - self.center) * self.factor, -_FARTHEST, _FARTHEST)


@dataclass(frozen=True, eq=False)
class KernelSum:
    """f(x) = Σ weight · k(x, point): a GP's posterior mean (the paper's equation 1)."""

    scaling: Scaling
    points: Floats
    """(rows, columns): the training rows, scaled."""
    length_scales: Floats
    """(columns,), in standard deviations."""
    weights: Floats

    def __call__(self, rows: Floats) -> Floats:
        points = self.points / self.length_scales
        rows = self.scaling(rows) / self.length_scales
        values = np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            values[block] = gaussian_kernel(rows[block], points) @ self.weights
        return values

    def mean_gradient(self, row: Floats) -> Floats:
        """The gradient averaged along the line from zero to `row`.

        Its product with `row` shares f(row) - f(0) out among the columns (integrated gradients).
        """
        steps = (np.arange(32) + 0.5) / 32
        path = self.scaling(np.outer(steps, row)) / self.length_scales
        points = self.points / self.length_scales
        pulls = gaussian_kernel(path, points) * self.weights
        gradients = pulls @ points - pulls.sum(axis=1)[:, None] * path
        return np.asarray(gradients.mean(axis=0) * self.scaling.factor / self.length_scales)
