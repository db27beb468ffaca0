"""How probable a GP's hyperparameters are, given targets of ±1.

Hyperparameters travel as one vector of logarithms, in the order of scikit-learn's
`ConstantKernel * RBF + WhiteKernel`: signal variance, each length scale, noise variance.
"""

import math

import numpy as np
from scipy.linalg import lapack

from rascan.classify.kernel import gaussian_kernel
from rascan.core.frame import Floats


def inverse_and_log_determinant(signal: Floats, noise: float) -> tuple[Floats, float]:
    """Of signal + noise · I."""
    covariance = signal.copy()
    covariance.flat[:: len(signal) + 1] += noise
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse.flat[:: len(signal) + 1] /= 2
    return inverse, log_determinant


def log_evidence(logs: Floats, points: Floats, targets: Floats) -> tuple[float, Floats]:
    """The log marginal likelihood and its gradient (Rasmussen and Williams, 5.8 and 5.9)."""
    scaled = points * np.exp(-logs[1:-1])
    noise = math.exp(logs[-1])
    signal = gaussian_kernel(scaled, scaled)
    signal *= math.exp(logs[0])
    precision, log_determinant = inverse_and_log_determinant(signal, noise)
    weights = precision @ targets
    value = -0.5 * (targets @ weights + log_determinant + len(targets) * math.log(2 * math.pi))
    pull = (np.outer(weights, weights) - precision) * signal
    totals = pull.sum(axis=1)
    gradient = np.empty_like(logs)
    gradient[0] = 0.5 * totals.sum()
    gradient[1:-1] = totals @ scaled**2 - np.einsum("ij,ij->j", scaled, pull @ scaled)
    gradient[-1] = 0.5 * noise * (weights @ weights - precision.trace())
    return float(value), gradient
