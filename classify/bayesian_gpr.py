"""The paper's best method: GP regression on ±1, with a length scale for each feature."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rascan.classify.estimator import Groups
from rascan.classify.gp_base import GaussianProcessRegression, HeldOut, relevance
from rascan.classify.gp_evidence import ArdEvidence, Prior
from rascan.classify.kernel import KernelSum
from rascan.classify.probability import Sigmoid
from rascan.core.frame import Floats

_MOST_STEPS = 200
_CLOSE_ENOUGH = 2e-3
"""Of the log posterior. One standard deviation of one hyperparameter costs 0.5."""
_LONGEST_STEP = 1.5
_LEAST_NOISE = 1e-4
"""Repeated rows with equal labels would otherwise drive the noise to zero, and the fit singular."""


class BayesianGPR(GaussianProcessRegression):
    """GP regression on targets of ±1, with hyperparameters at the maximum of their posterior.

    It has nothing to tune. After `fit`:

    - `relevance_`: each column's share, summing to 1;
    - `length_scales_` (in standard deviations), `signal_variance_` and `noise_variance_`;
    - `log_marginal_likelihood_` at those;
    - `held_out_`: each row's regression output when its patient is left out (the hyperparameters
      stay), on which the probabilities are calibrated.
    """

    def _fit(self, points: Floats, targets: Floats, groups: Groups | None) -> None:
        varies = self.scaling_.factor > 0
        # Constant columns stay out, so that they cannot even change the prior.
        used = varies if varies.any() else ~varies
        logs, evidence = _most_probable(points[:, used], targets)
        self.signal_variance_, self.noise_variance_ = math.exp(logs[0]), float(evidence.noise)
        self.length_scales_ = np.ones(len(used))
        self.length_scales_[used] = np.exp(logs[1:-1])
        self.log_marginal_likelihood_ = evidence.log_likelihood
        self.relevance_ = relevance(self.length_scales_, self.scaling_)
        self.held_out_ = HeldOut(groups).predictions(evidence)
        weights = self.signal_variance_ * evidence.weights
        self.mean_ = KernelSum(self.scaling_, points, self.length_scales_, weights)
        self.sigmoid_ = Sigmoid.fit(self.held_out_, targets)


def _most_probable(points: Floats, targets: Floats) -> tuple[Floats, ArdEvidence]:
    """Newton's method from the prior's mean, in about half the steps that L-BFGS takes."""
    prior = Prior.weak(points.shape[1], signal_variance=math.e, noise_variance=0.3)

    def evaluate(logs: Floats) -> tuple[float, ArdEvidence]:
        evidence = ArdEvidence(logs[:-1], math.exp(logs[-1]) + _LEAST_NOISE, points, targets)
        return evidence.log_likelihood + prior.log_density(logs), evidence

    logs = prior.mean
    height, evidence = evaluate(logs)
    for _ in range(_MOST_STEPS):
        chain_rule = np.ones(len(logs))
        chain_rule[-1] -= _LEAST_NOISE / evidence.noise
        gradient = evidence.gradient() * chain_rule + prior.gradient(logs)
        curvature = evidence.information() * chain_rule * chain_rule[:, None] + prior.precision
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step / 2 < _CLOSE_ENOUGH:
            return logs, evidence
        step /= max(1.0, np.abs(step).max() / _LONGEST_STEP)
        while (trial := evaluate(logs + step))[0] < height + 0.1 * (gradient @ step):
            step /= 2
            if np.abs(step).max() < 1e-6:  # what is left to gain is lost in rounding
                return logs, evidence
        logs, (height, evidence) = logs + step, trial
    warnings.warn(
        f"The hyperparameters were still moving after {_MOST_STEPS} steps.",
        ConvergenceWarning,
        stacklevel=4,
    )
    return logs, evidence
