"""Whether more patients would help: the same test folds, with fewer patients to learn from."""

from collections.abc import Sequence

import numpy as np

from rascan.classify.evaluation.cases import Cases
from rascan.classify.evaluation.protocols import Splits, Tested
from rascan.classify.evaluation.results import LearningCurve, LearningPoint
from rascan.classify.evaluation.scoring import Scorer
from rascan.core.folds import Fold, stratified_folds

_STEPS = 4
_GAIN_WORTH_HAVING = 0.02


def growing_folds(cases: Cases, splits: Splits, seed: int) -> list[list[Fold]]:
    """The folds with one, two, three and all four quarters of their training patients."""
    steps: list[list[Fold]] = [[] for _ in range(_STEPS)]
    for train, test in splits.folds:
        split = stratified_folds(cases.labels[train], cases.groups[train], _STEPS, seed)
        quarters = [train[rows] for _, rows in split]
        for count, step in enumerate(steps, 1):
            step.append((np.sort(np.concatenate(quarters[:count])), test))
    return steps


def learning_curve(
    cases: Cases, scorer: Scorer, steps: Sequence[Sequence[Fold]], fits: Sequence[Sequence[Tested]]
) -> LearningCurve:
    areas = [scorer.auc(step) for step in fits]
    points = tuple(
        LearningPoint(
            float(np.mean([len(np.unique(cases.groups[train])) for train, _ in folds])),
            float(np.mean([len(train) for train, _ in folds])),
            area.estimate(),
        )
        for folds, area in zip(steps, areas, strict=True)
    )
    gain, _ = scorer.resampler.difference(areas[-1], areas[_STEPS // 2 - 1])
    if points[-1].auc.low <= 0.5:
        return LearningCurve(points, gain, "no signal")
    if gain.value < _GAIN_WORTH_HAVING:
        return LearningCurve(points, gain, "level")
    return LearningCurve(points, gain, "rising" if gain.low > 0 else "perhaps rising")
