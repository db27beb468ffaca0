"""Support vector machines on findings: tuning an RBF machine, and recursive feature elimination."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.svm import SVC, LinearSVC

from rascan.classify.estimators.kernel import gaussian_kernel
from rascan.classify.estimators.probability import Sigmoid
from rascan.companions.melanoma.hiton.blankets import Columns
from rascan.companions.melanoma.reading.readings import Findings, Readings
from rascan.core.folds import Fold, Rows, stratified_folds
from rascan.core.frame import Floats, Mask
from rascan.core.scaling import Scaling
from rascan.core.stats import roc_auc

GRID = tuple(product((0.1, 1.0), (1.0, 10.0, 100.0)))
"""(gamma × total variance, C), from the smoothest, nearly linear machine to the most flexible."""
INNER_FOLDS = 3
MAX_TUNING_LESIONS = 600
"""Beyond this a sample chooses among the few settings as well as all rows would."""
AUC_TOLERANCE = 0.005
"""A simpler choice is preferred to one that gains no more than this."""
KEPT_PER_ROUND = 0.8


@dataclass(frozen=True, eq=False)
class Encoder:
    """Findings as points, where any two categories of a finding lie 1 apart.

    Grades and measurements get the spread of a yes/no finding that is present half of the time.
    """

    findings: Findings
    columns: Columns
    scaling: Scaling
    sources: Rows
    """The finding behind each coordinate."""

    @classmethod
    def fit(cls, readings: Readings, columns: Columns) -> "Encoder":
        raw, sources, is_number = _expand(readings.findings, readings.values, columns)
        standard = Scaling.of(raw)
        varies = standard.factor > 0
        factor = np.where(is_number | ~varies, standard.factor / 2, np.sqrt(0.5))
        return cls(readings.findings, columns, Scaling(standard.center, factor), sources[varies])

    def points(self, values: Floats) -> Floats:
        raw = _expand(self.findings, values, self.columns)[0]
        return self.scaling(raw)[:, self.scaling.factor > 0]


@dataclass(frozen=True, eq=False)
class Svm:
    encoder: Encoder
    gamma: float
    support: Floats
    weights: Floats
    bias: float
    cut: float
    """The output above which the reader's verdict is most often positive.

    Both verdicts weigh the same in training, so for a lopsided reader this is not zero.
    """

    def output(self, values: Floats) -> Floats:
        kernel = _rbf(self.encoder.points(values), self.support, self.gamma)
        return kernel @ self.weights + self.bias

    def leaning(self, values: Floats) -> Floats:
        """Above zero where the reader is expected to give the positive verdict."""
        return self.output(values) - self.cut


def fit_svm(readings: Readings, columns: Columns) -> Svm:
    """An RBF machine on these findings, with gamma and C chosen by cross-validation."""
    encoder = Encoder.fit(readings, columns)
    points, verdicts = encoder.points(readings.values), readings.verdicts
    # Lesions with the same findings are one point with a weight: the same machine, found sooner.
    patterns, pattern = np.unique(points, axis=0, return_inverse=True)
    variance = float(points.var(axis=0).sum()) or 1.0
    aucs = np.zeros(len(GRID))
    for train, test in _inner_folds(readings):
        for i, (width, cost) in enumerate(GRID):
            machine = _solve(patterns, pattern[train], verdicts[train], width / variance, cost)
            support, weights, _ = machine
            scores = _rbf(points[test], support, width / variance) @ weights
            aucs[i] += roc_auc(verdicts[test], scores.round(9)) / INNER_FOLDS
    width, cost = GRID[_first_good(aucs)]
    support, weights, bias = _solve(patterns, pattern, verdicts, width / variance, cost)
    outputs = (_rbf(patterns, support, width / variance) @ weights + bias)[pattern]
    return Svm(encoder, width / variance, support, weights, bias, _even_odds(verdicts, outputs))


def rfe(readings: Readings, size: int | None = None) -> Columns:
    """SVM-RFE (Guyon et al. 2002): drop the findings that a linear machine weighs least.

    Unless `size` says how many to keep, cross-validation chooses.
    """
    columns = readings.varying()
    if not columns:
        return ()
    encoder = Encoder.fit(readings, columns)
    points, verdicts = encoder.points(readings.values), readings.verdicts
    sizes = [len(columns)]
    while sizes[-1] > (size or 1):
        sizes.append(max(int(sizes[-1] * KEPT_PER_ROUND), size or 1))
    if size is None:
        aucs = np.zeros(len(sizes))
        for train, test in _inner_folds(readings):
            path = _eliminate(points[train], verdicts[train], encoder.sources, sizes)
            aucs += [roc_auc(verdicts[test], (points[test] @ w).round(9)) for _, w in path]
        sizes = sizes[: len(sizes) - _first_good(aucs[::-1] / INNER_FOLDS)]
    *_, (kept, _) = _eliminate(points, verdicts, encoder.sources, sizes)
    return kept


def _expand(findings: Findings, values: Floats, columns: Columns) -> tuple[Floats, Rows, Mask]:
    """A coordinate for each number, category and "not determined"; its finding; its kind."""
    blocks, sources, is_number = [np.empty((len(values), 0))], [], []
    for column in columns:
        finding, value = findings[column], values[:, column, None]
        block = value if finding.ordered else value == np.arange(len(finding.levels))
        blocks += [block, np.isnan(value)]
        sources += [column] * (block.shape[1] + 1)
        is_number += [finding.ordered] * block.shape[1] + [False]
    return np.hstack(blocks), np.array(sources, np.intp), np.array(is_number, bool)


def _rbf(points: Floats, others: Floats, gamma: float) -> Floats:
    """exp(-gamma · d²), as libsvm writes the Gaussian kernel."""
    return gaussian_kernel(points * np.sqrt(2 * gamma), others * np.sqrt(2 * gamma))


def _solve(
    patterns: Floats, pattern: Rows, verdicts: Mask, gamma: float, cost: float
) -> tuple[Floats, Floats, float]:
    """Support vectors, their weights and the bias."""
    keys, counts = np.unique(2 * pattern + verdicts, return_counts=True)
    points, labels = patterns[keys // 2], keys % 2
    weights = counts * _balance(verdicts)[labels]
    machine = SVC(C=cost, kernel="precomputed").fit(_rbf(points, points, gamma), labels, weights)
    return points[machine.support_], machine.dual_coef_[0], float(machine.intercept_[0])


def _eliminate(
    points: Floats, verdicts: Mask, sources: Rows, sizes: list[int]
) -> Iterator[tuple[Columns, Floats]]:
    """The findings left at each size (weightiest first), and every coordinate's weight."""
    ranked = np.unique(sources)
    balance = _balance(verdicts)[verdicts.astype(int)]
    for size in sizes:
        ranked = ranked[:size]
        active = np.isin(sources, ranked)
        weights = np.zeros(len(sources))
        machine = LinearSVC(dual=False, tol=1e-3).fit(points[:, active], verdicts, balance)
        weights[active] = machine.coef_[0]
        importance = np.bincount(sources, weights**2)[ranked].round(9)
        ranked = ranked[np.lexsort((ranked, -importance))]
        yield tuple(ranked.tolist()), weights


def _balance(verdicts: Mask) -> Floats:
    return np.array([0.5 / (~verdicts).mean(), 0.5 / verdicts.mean()])


def _inner_folds(readings: Readings) -> list[Fold]:
    verdicts, rows = readings.verdicts, np.arange(len(readings))
    if len(rows) > MAX_TUNING_LESIONS:
        shuffled = np.random.default_rng(0).permutation(rows)
        # Each verdict keeps its share, but a rare one is not thinned out.
        sides = [shuffled[verdicts[shuffled] == verdict] for verdict in (False, True)]
        share = MAX_TUNING_LESIONS / len(rows)
        rows = np.concatenate([side[: max(60, int(share * len(side)))] for side in sides])
    folds = stratified_folds(verdicts[rows], readings.rows(rows).patients, INNER_FOLDS)
    return [(rows[train], rows[test]) for train, test in folds]


def _first_good(aucs: Floats) -> int:
    return int(np.argmax(aucs >= aucs.max() - AUC_TOLERANCE))


def _even_odds(verdicts: Mask, outputs: Floats) -> float:
    """Where a logistic curve through the verdicts passes one half (Platt 1999).

    Many lesions lie on the margin, with outputs that differ by the solver's tolerance alone. The
    cut that gets most verdicts right could fall among those.
    """
    curve = Sigmoid.fit(outputs, np.where(verdicts, 1.0, -1.0))
    cut = -curve.intercept / curve.slope
    return float(np.clip(cut, outputs.min() - 0.5, outputs.max() + 0.5))
