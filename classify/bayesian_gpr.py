"""The paper's best method: GP regression on ±1, with a length scale for each feature."""

import numpy as np
from scipy.optimize import minimize

from rascan.classify.gp_base import GaussianProcessBase, Groups, held_out_predictions
from rascan.classify.gp_evidence import inverse_and_log_determinant, log_evidence
from rascan.classify.kernel import KernelSum, gaussian_kernel
from rascan.classify.probability import Sigmoid
from rascan.core.frame import Floats


class BayesianGPR(GaussianProcessBase):
    """GP regression on targets of ±1, with hyperparameters at the maximum of their posterior."""

    def _fit(self, points: Floats, targets: Floats, groups: Groups | None) -> None:
        columns = points.shape[1]
        mean = np.r_[0.0, np.full(columns, 0.5 * np.log(columns) + 0.3), np.log(0.3)]

        def cost(logs: Floats) -> tuple[float, Floats]:
            value, gradient = log_evidence(logs, points, targets)
            return 0.5 * float((logs - mean) @ (logs - mean)) - value, logs - mean - gradient

        bounds = [(m - 7, m + 7) for m in mean]
        logs = minimize(cost, mean, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x
        self.signal_variance_, self.noise_variance_ = np.exp(logs[[0, -1]])
        self.length_scales_ = np.exp(logs[1:-1])
        relevance = (self.scaling_.factor > 0) / self.length_scales_**2
        self.relevance_ = relevance / (relevance.sum() or 1)
        scaled = points / self.length_scales_
        signal = self.signal_variance_ * gaussian_kernel(scaled, scaled)
        precision, _ = inverse_and_log_determinant(signal, self.noise_variance_)
        weights = self.signal_variance_ * precision @ targets
        self.mean_ = KernelSum(self.scaling_, points, self.length_scales_, weights)
        self.sigmoid_ = Sigmoid.fit(held_out_predictions(precision, targets, groups), targets)

    def _log_odds(self, rows: Floats) -> Floats:
        return self.sigmoid_.log_odds(self.mean_(rows))
