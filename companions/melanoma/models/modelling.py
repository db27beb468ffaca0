"""Fitting every reader's models, on all cores where that pays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sklearn

from rascan.companions.melanoma.models.judgment import (
    OUTER_FOLDS,
    RESAMPLES,
    Judgment,
    Method,
    conclude,
    fit,
    hold_out,
    outer_folds,
)
from rascan.companions.melanoma.models.svm import Svm
from rascan.companions.melanoma.reading.study import Reader, Study
from rascan.core.parallel import run_all
from rascan.core.progress import Progress, no_progress

MIN_LESIONS = 30
MIN_OF_EACH_VERDICT = OUTER_FOLDS
_CELLS_WORTH_WORKERS = 20_000
"""Lesions × findings × methods. Below this, starting worker processes costs more than it saves."""


@dataclass(frozen=True, eq=False)
class ReaderModel:
    judgment: Judgment
    svm: Svm


def obstacle(study: Study, reader: Reader) -> str | None:
    """Why this reader cannot be modelled, if so."""
    lesions, positives = len(reader.readings), int(reader.readings.verdicts.sum())
    if lesions < MIN_LESIONS:
        return f"too few lesions ({lesions}; a model needs {MIN_LESIONS})"
    if positives in (0, lesions):
        return f"one verdict only (all {lesions} are {study.verdict_names[positives > 0]!r})"
    if (rarer := min(positives, lesions - positives)) < MIN_OF_EACH_VERDICT:
        verdict = study.verdict_names[rarer == positives]
        return f"too few lesions called {verdict!r} ({rarer}; a model needs {MIN_OF_EACH_VERDICT})"
    if (patients := reader.readings.patients) is not None:
        for side, verdict in enumerate(study.verdict_names):
            count = len(np.unique(patients[reader.readings.verdicts == side]))
            if count < MIN_OF_EACH_VERDICT:
                return (
                    f"too few patients with a lesion called {verdict!r} ({count}; a model needs "
                    f"{MIN_OF_EACH_VERDICT})"
                )
    return None if reader.readings.varying() else "the same findings for every lesion"


def model_readers(
    readers: Sequence[Reader],
    *,
    compare_methods: bool,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[str, ReaderModel]:
    """Each reader's model, by name.

    Without `compare_methods`, the same rules come sooner, with no other method or stability.
    """
    methods = tuple(Method) if compare_methods else (Method.ALL, Method.USED)
    tasks: list[Callable[[], Any]] = []
    for readings in (reader.readings for reader in readers):
        tasks.append(partial(fit, readings, methods, RESAMPLES if compare_methods else 0, seed))
        tasks += [
            partial(hold_out, readings, fold, methods) for fold in outer_folds(readings, seed)
        ]
    cells = len(methods) * sum(reader.readings.values.size for reader in readers)
    results = run_all(
        [partial(_unchecked, task) for task in tasks], progress, cells > _CELLS_WORTH_WORKERS
    )
    models = {}
    for i, reader in enumerate(readers):
        fitted, *folds = results[i * (1 + OUTER_FOLDS) : (i + 1) * (1 + OUTER_FOLDS)]
        models[reader.name] = ReaderModel(conclude(reader.readings, fitted, folds), fitted.svm)
    return models


def _unchecked(task: Callable[[], Any]) -> Any:
    """The task's result without scikit-learn's checks, which take longer than fits this small."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return task()
