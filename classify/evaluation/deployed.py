"""What only scans can tell: how the station's own verdict does, and how well features repeat."""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np

from rascan.classify.change import INPUT_NAMES, SCALE_INPUTS, Form, as_measured, unit_free
from rascan.classify.evaluation.results import Reliability, VerdictScore
from rascan.classify.evaluation.scoring import Scorer
from rascan.classify.fitting import fit_model
from rascan.classify.repeatability import Repeatability
from rascan.classify.study import Study
from rascan.classify.verdict import Outcome, judge
from rascan.core.folds import Fold
from rascan.core.stats import UNDEFINED, icc


def held_out_verdicts(study: Study, form: Form, fold: Fold) -> list[Outcome]:
    """By the very code that trains a model and judges a scan."""
    train, test = fold
    model = fit_model(study.subset(train), "held-out", form)
    return [judge(study.changes[row], model).outcome for row in test]


def verdict_score(scorer: Scorer, verdicts: Sequence[Sequence[Outcome]]) -> VerdictScore:
    outcomes, improved, share = (
        scorer.splits.gather(verdicts),
        scorer.labels,
        scorer.resampler.share,
    )
    undecided = outcomes == "inconclusive"
    return VerdictScore(
        inconclusive=share(undecided).estimate(),
        error=share((outcomes == "improved") != improved, ~undecided).estimate(),
        sensitivity=share(outcomes == "improved", improved).estimate(),
        specificity=share(outcomes == "not improved", ~improved).estimate(),
        counts={
            grade: {
                outcome: float((outcomes[:, rows] == outcome).sum(axis=1).mean())
                for outcome in get_args(Outcome)
            }
            for grade, rows in (("improved", improved), ("not improved", ~improved))
        },
    )


def reliability(study: Study) -> tuple[Reliability, ...] | None:
    """ICC(1,1) on the scale that the verdict uses; None until there are enough repeat scans."""
    groups = [group for group in study.repeats if len(group) > 1]
    if (repeatability := Repeatability.from_repeats(groups)) is None:
        return None
    scans = np.full((len(INPUT_NAMES), len(groups), max(map(len, groups))), np.nan)
    for number, group in enumerate(groups):
        scans[:, number, : len(group)] = np.transpose([unit_free(as_measured(s)) for s in group])
    limits = repeatability.smallest_detectable()
    rows = []
    for name, values in zip(INPUT_NAMES, scans, strict=True):
        in_percent = name in SCALE_INPUTS
        limit = 100 * math.expm1(min(limits[name], 700)) if in_percent else limits[name]
        unit = "%" if in_percent else "widths" if name == "offset" else ""
        # A circumference that was carried over, not taped anew, agrees with itself perfectly.
        if (np.abs(np.diff(values)) > 0).any():
            rows.append(Reliability(name, icc(values), limit, unit))
        else:
            rows.append(Reliability(name, UNDEFINED, math.nan, unit))
    return tuple(rows)
