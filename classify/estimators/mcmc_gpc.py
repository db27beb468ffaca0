"""GP classification with a logistic link, fully Bayesian by Markov chain Monte Carlo."""

import warnings

import numpy as np
from scipy.linalg import blas
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from rascan.classify.estimators.base import Groups, TwoClassEstimator
from rascan.classify.estimators.gp_base import relevance
from rascan.classify.estimators.gp_evidence import Prior
from rascan.classify.estimators.kernel import gaussian_kernel
from rascan.classify.estimators.mcmc_chain import Chain, as_regression
from rascan.classify.estimators.mcmc_diagnostics import effective_samples, r_hat
from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.threads import blas_threads_for

CHAINS = 4
R_HAT_LIMIT = 1.05
SIGNAL_VARIANCE = 20.0
"""The prior's median. Latent values are log odds, and these reach ±5 where classes part well."""

_WARM_UP_SWEEPS = 40
_FIRST_SWEEPS = 100
_KEPT_PER_CHAIN = 100
_BLOCK_ROWS = 1024
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


class McmcGPC(TwoClassEstimator):
    """The paper's "GPC". Four chains sample the latent values and the kernel's hyperparameters.

    They run until each of those has an R-hat of at most 1.05 and `min_effective_samples`, or
    warn after `max_sweeps` each. Nothing is held out, so `groups` has no effect. After `fit`:

    - `converged_`, the worst `r_hat_`, the least `effective_samples_`, and `sweeps_` per chain;
    - `draws_`: (chains, sweeps, 1 + columns), logarithms of signal variance and length scales;
    - `relevance_`: each column's share, summing to 1.
    """

    MAX_ROWS = 500

    def __init__(
        self,
        min_effective_samples: int = 200,
        max_sweeps: int = 4000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.min_effective_samples = min_effective_samples
        self.max_sweeps = max_sweeps
        self.random_state = random_state

    def _fit(self, points: Floats, targets: Floats, groups: Groups | None) -> None:
        if self.max_sweeps < 4:
            raise InputError(f"max_sweeps must be at least 4, not {self.max_sweeps}.")
        prior = Prior.weak(points.shape[1], SIGNAL_VARIANCE, noise_variance=None)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        chains = [Chain(points, targets, prior, each) for each in rng.spawn(CHAINS)]
        for chain in chains:
            chain.warm_up(min(_WARM_UP_SWEEPS, self.max_sweeps))
        rows = len(targets)
        states = self._sample(chains, rows)
        self.draws_ = states[..., 2 * rows :].copy()
        self.relevance_ = relevance(np.exp(self.draws_[..., 1:].mean(axis=(0, 1))), self.scaling_)
        kept = states[:, :: -(-self.sweeps_ // _KEPT_PER_CHAIN)].reshape(-1, states.shape[2])
        self._kept_noise, self._kept_logs = kept[:, :rows].copy(), kept[:, 2 * rows :].copy()
        self._points, self._targets = points, targets
        if not self.converged_:
            warnings.warn(
                f"The chains have not converged in {self.sweeps_} sweeps: R-hat is "
                f"{self.r_hat_:.2f}, with {self.effective_samples_:.0f} effective samples. "
                "Raise max_sweeps.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _sample(self, chains: list[Chain], rows: int) -> Floats:
        """(chains, sweeps, each row's noise + each row's latent value + hyperparameters)."""
        histories: list[list[Floats]] = [[] for _ in chains]
        wanted = _FIRST_SWEEPS
        while True:
            self.sweeps_ = min(wanted, self.max_sweeps)
            for chain, history in zip(chains, histories, strict=True):
                while len(history) < self.sweeps_:
                    chain.sweep()
                    history.append(np.concatenate([chain.noise, chain.latent, chain.logs]))
            states = np.array(histories)
            self.r_hat_ = float(r_hat(states[..., rows:]).max())
            self.effective_samples_ = float(effective_samples(states[..., rows:]).min())
            shortfall = self.min_effective_samples / self.effective_samples_
            self.converged_ = self.r_hat_ <= R_HAT_LIMIT and shortfall <= 1
            if self.converged_ or self.sweeps_ == self.max_sweeps:
                return states
            wanted = int(self.sweeps_ * np.clip(shortfall, 1.25, 2))

    def _log_odds(self, rows: Floats) -> Floats:
        points = self.scaling_(rows)
        chances = np.zeros(len(rows))
        with blas_threads_for(len(self._points)):
            for logs, noise in zip(self._kept_logs, self._kept_noise, strict=True):
                chances += self._chances(points, logs, noise)
        chances = np.clip(chances / len(self._kept_logs), 1e-12, 1 - 1e-12)
        return np.log(chances) - np.log1p(-chances)

    def _chances(self, points: Floats, logs: Floats, noise: Floats) -> Floats:
        """One draw's probabilities: the logistic function, averaged over each latent value."""
        regression = as_regression(logs, noise, self._points, self._targets)
        chances = np.empty(len(points))
        for start in range(0, len(points), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            cross = gaussian_kernel(points[block] * np.exp(-logs[1:]), regression.scaled, logs[0])
            explained = blas.dtrsm(1.0, regression.factor, cross.T, lower=True)
            sd = np.sqrt(np.maximum(np.exp(logs[0]) - np.square(explained).sum(axis=0), 0))
            latent = (cross @ regression.weights)[:, None] + sd[:, None] * _NODES
            chances[block] = expit(latent) @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        return chances
