"""A model's answers held against the grades, with intervals from resampling patients."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from rascan.classify.evaluation.cases import Cases
from rascan.classify.evaluation.protocols import Splits
from rascan.classify.evaluation.resampling import Resampled, Resampler, percentile_interval
from rascan.classify.evaluation.results import Agreement, Differences, LaserGain, VerdictScore
from rascan.classify.evaluation.scoring import calibration
from rascan.classify.study import Study
from rascan.classify.verdict import Outcome
from rascan.core.folds import Rows
from rascan.core.frame import Floats, Mask
from rascan.core.stats import Z95


class Answers(NamedTuple):
    """A model's held-out answers: each (rows,) for one fold, and (repeats, rows) once gathered."""

    estimates: Floats
    probabilities: Floats
    outcomes: NDArray[np.str_]


class Marker:
    """Every figure meets the same resampled patients, so that differences are paired."""

    def __init__(self, cases: Cases, study: Study, splits: Splits, seed: int) -> None:
        self._cases, self._splits = cases, splits
        self._grades = np.array(study.grade_changes, np.float64)
        self._resampler = Resampler(cases.groups, len(splits.repeats), seed)

    def gather(self, folds: Sequence[Answers]) -> Answers:
        return Answers(*(self._splits.gather(part) for part in zip(*folds, strict=True)))

    def agreement(self, answers: Answers, rows: Rows | None = None) -> Agreement:
        """The figures for all rows, or for these only."""
        labels, everything = self._cases.labels, np.arange(len(self._cases))
        among = np.isin(everything, everything if rows is None else rows)
        return Agreement(
            patients=len(np.unique(self._cases.groups[among])),
            followups=int(among.sum()),
            auc=self._auc(answers, among).estimate(),
            brier=float(np.square(answers.probabilities - labels)[:, among].mean()),
            calibration=calibration(self._resampler, labels, answers.probabilities, among),
            verdict=self._verdicts(answers.outcomes, among),
            differences=self._differences(answers, among) if self._estimates(answers) else None,
        )

    def gain(self, model: Answers, tape: Answers) -> LaserGain:
        among = np.ones(len(self._cases), bool)
        area, p = self._resampler.difference(self._auc(model, among), self._auc(tape, among))
        if not self._estimates(model):
            return LaserGain(area, p, None)
        ours, theirs = (self._error(each, among) for each in (model, tape))
        return LaserGain(area, p, percentile_interval(theirs - ours))

    def pairs(self, answers: Answers) -> Floats | None:
        """(rows, 2): the estimate, as the mean of the repeats, and the graded change."""
        if not self._estimates(answers):
            return None
        return np.column_stack([answers.estimates.mean(axis=0), self._grades])

    def _estimates(self, answers: Answers) -> bool:
        return len(self._grades) > 0 and not np.isnan(answers.estimates).any()

    def _auc(self, answers: Answers, among: Mask) -> Resampled:
        # Far from the threshold, probabilities tie where the estimates still differ.
        scores = np.where(np.isnan(answers.estimates), answers.probabilities, -answers.estimates)
        folds = [
            [rows[among[rows]] for rows in self._splits.ranked_together(repeat)]
            for repeat in range(len(scores))
        ]
        return self._resampler.auc(self._cases.labels, scores, folds)

    def _mean(self, values: Floats, among: Mask) -> Floats:
        """The mean in the study as it was, and then in each resampled one."""
        found = self._resampler.share(values, among)
        return np.append(found.value, found.draws)

    def _error(self, answers: Answers, among: Mask) -> Floats:
        return np.sqrt(self._mean(np.square(answers.estimates - self._grades), among))

    def _differences(self, answers: Answers, among: Mask) -> Differences:
        estimates = answers.estimates
        error, bias = self._error(answers, among), self._mean(estimates - self._grades, among)
        half = Z95 * np.sqrt(np.maximum(error**2 - bias**2, 0))
        size = np.maximum(self._mean(estimates**2, among), 1e-300)
        slope = self._mean(estimates * self._grades, among) / size
        figures = error, slope, bias, bias - half, bias + half
        return Differences(*map(percentile_interval, figures))

    def _verdicts(self, outcomes: NDArray[np.str_], among: Mask) -> VerdictScore:
        share, undecided = self._resampler.share, outcomes == "inconclusive"
        labels = self._cases.labels
        classes = {"improved": among & labels, "not improved": among & ~labels}
        return VerdictScore(
            inconclusive=share(undecided, among).estimate(),
            error=share((outcomes == "improved") != labels, among & ~undecided).estimate(),
            sensitivity=share(outcomes == "improved", classes["improved"]).estimate(),
            specificity=share(outcomes == "not improved", classes["not improved"]).estimate(),
            counts={
                grade: {
                    outcome: float((outcomes[:, rows] == outcome).sum(axis=1).mean())
                    for outcome in get_args(Outcome)
                }
                for grade, rows in classes.items()
            },
        )
