"""Other libraries' Gaussian processes, set up as a careful user would."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.preprocessing import StandardScaler


class ScikitLearnArd(ClassifierMixin, BaseEstimator):
    """Our kernel on standardised columns and targets of ±1, at its maximum likelihood."""

    def fit(self, rows, labels):
        self.scaler_ = StandardScaler().fit(rows)
        kernel = ConstantKernel() * RBF(np.ones(rows.shape[1])) + WhiteKernel()
        # It warns whenever a column is found irrelevant.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.gp_ = GaussianProcessRegressor(kernel).fit(
                self.scaler_.transform(rows), 2.0 * labels - 1
            )
        return self

    def predict(self, rows):
        return self.gp_.predict(self.scaler_.transform(rows)) > 0


class GPyArd(ClassifierMixin, BaseEstimator):
    """The same in GPy."""

    def fit(self, rows, labels):
        import GPy

        self.scaler_ = StandardScaler().fit(rows)
        kernel = GPy.kern.RBF(rows.shape[1], ARD=True)
        self.gp_ = GPy.models.GPRegression(
            self.scaler_.transform(rows), 2.0 * labels[:, None] - 1, kernel
        )
        self.gp_.optimize()
        return self

    def predict(self, rows):
        return self.gp_.predict(self.scaler_.transform(rows))[0][:, 0] > 0
