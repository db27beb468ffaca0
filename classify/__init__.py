"""Change between visits, estimators, evaluation and model files.

Loading a model and judging a change need NumPy only. The estimators bring in SciPy and
scikit-learn, and so are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rascan.classify.change import DEFAULT_FORM, FORMS, INPUT_NAMES, Change, Form, InputChange
from rascan.classify.fitting import fit_model
from rascan.classify.model import Model, demo_model
from rascan.classify.repeatability import Repeatability
from rascan.classify.study import Study
from rascan.classify.verdict import Driver, Verdict, judge

if TYPE_CHECKING:
    from rascan.classify.bayesian_gpr import BayesianGPR
    from rascan.classify.crossval_gpr import CrossvalGPR
    from rascan.classify.gaussian_svm import GaussianSVM
    from rascan.classify.linear import LinearSVM, LogisticGLM
    from rascan.classify.mcmc_gpc import McmcGPC

__all__ = [
    "DEFAULT_FORM",
    "FORMS",
    "INPUT_NAMES",
    "BayesianGPR",
    "Change",
    "CrossvalGPR",
    "Driver",
    "Form",
    "GaussianSVM",
    "InputChange",
    "LinearSVM",
    "LogisticGLM",
    "McmcGPC",
    "Model",
    "Repeatability",
    "Study",
    "Verdict",
    "demo_model",
    "fit_model",
    "judge",
]

_ESTIMATOR_MODULES = {
    "BayesianGPR": "bayesian_gpr",
    "CrossvalGPR": "crossval_gpr",
    "GaussianSVM": "gaussian_svm",
    "LinearSVM": "linear",
    "LogisticGLM": "linear",
    "McmcGPC": "mcmc_gpc",
}


def __getattr__(name: str) -> Any:
    if name not in _ESTIMATOR_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ESTIMATOR_MODULES[name]}"), name)
