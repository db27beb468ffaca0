"""From a study to a model."""

import numpy as np

from rascan.classify.change import DEFAULT_FORM, INPUT_NAMES, Form
from rascan.classify.familiarity import reach
from rascan.classify.model import Model
from rascan.classify.repeatability import Repeatability
from rascan.classify.study import Study
from rascan.core.errors import InputError
from rascan.features import FEATURE_VERSION


def fit_model(study: Study, name: str, form: Form = DEFAULT_FORM) -> Model:
    """Fit `BayesianGPR` to the study, with probabilities calibrated on held-out patients."""
    from rascan.classify.bayesian_gpr import BayesianGPR

    improved = np.array(study.improved, dtype=bool)
    if improved.all() or not improved.any():
        raise InputError(
            f"A model needs joints that improved and joints that did not; there are "
            f"{improved.sum()} and {(~improved).sum()}."
        )
    estimator = BayesianGPR().fit(study.inputs(form), improved, groups=study.patients)
    return Model(
        name=name,
        feature_version=FEATURE_VERSION,
        form=form,
        length_unit=study.length_unit,
        simulated=bool(study.simulated),
        patients=tuple(sorted(set(map(str, study.patients)))),
        improved=int(improved.sum()),
        left_out=dict(study.left_out),
        relevance=dict(zip(INPUT_NAMES, estimator.relevance_.tolist(), strict=True)),
        mean=estimator.mean_,
        sigmoid=estimator.sigmoid_,
        reach=reach(estimator.mean_.points),
        repeatability=Repeatability.from_repeats(study.repeats),
        inferred_repeatability=Repeatability.inferred(study.inputs("log"), improved),
    )
