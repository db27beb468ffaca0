"""One reader's judgment: how well it can be predicted, from which findings, and by what rules."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from rascan.companions.melanoma.hiton.blankets import Columns
from rascan.companions.melanoma.models.rules import Rule
from rascan.companions.melanoma.models.svm import Svm, fit_svm, rfe
from rascan.companions.melanoma.models.tree import Node, Tree
from rascan.companions.melanoma.reading.readings import Readings
from rascan.core.folds import Fold, Rows, stratified_folds
from rascan.core.frame import Floats
from rascan.core.stats import Estimate, auc_interval, compare_aucs, share_interval

OUTER_FOLDS = 5
RESAMPLES = 40
"""Stability is the share of these draws, each four fifths of the lesions, that choose a finding.

They are drawn without replacement: the copies in a bootstrap sample would pass for evidence.
"""
NOTABLE_AUC_GAP = 0.02


class Method(StrEnum):
    ALL = "all"
    HITON_PC = "HITON-PC"
    HITON_MB = "HITON-MB"
    RFE = "SVM-RFE"
    USED = "used"
    """What the reader goes by: HITON-PC's strongest findings, and any that still add to them."""


class Role(StrEnum):
    USED = "used"
    REDUNDANT = "redundant"
    NO_INFLUENCE = "no influence detected"
    CONSTANT = "constant"


@dataclass(frozen=True)
class Influence:
    role: Role
    redundant_with: tuple[str, ...] = ()


@dataclass(frozen=True)
class Performance:
    auc: Estimate
    """On lesions that took no part in selection, tuning or fitting."""
    findings: tuple[str, ...]
    """As selected on all lesions."""
    stability: Mapping[str, float]


@dataclass(frozen=True)
class Explanation:
    rules: tuple[Rule, ...]
    r_squared: float
    """Of the tree against the SVM, on lesions that neither was fitted to."""
    verdicts_matched: Estimate
    """How often the tree gives the reader's own verdict on such lesions."""
    tree: Node


@dataclass(frozen=True)
class Judgment:
    models: Mapping[Method, Performance]
    influences: Mapping[str, Influence]
    """Empty, with no explanation, if no findings predict the verdicts better than chance."""
    explanation: Explanation | None
    incomplete: bool
    """All findings together predict clearly better than the used ones: weaker ones were missed."""

    @property
    def used(self) -> tuple[str, ...]:
        return self.models[Method.USED].findings if self.explanation else ()


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What the models fitted to one outer fold's training part say about its test part."""

    rows: Rows
    outputs: Mapping[Method, Floats]
    svm_leanings: Floats
    tree_leanings: Floats


@dataclass(frozen=True, eq=False)
class Fitted:
    """What is learnt from all of a reader's lesions."""

    selections: Mapping[Method, Columns]
    stability: Mapping[Method, Mapping[str, float]]
    svm: Svm


def outer_folds(readings: Readings, seed: int = 0) -> list[Fold]:
    """Folds of whole patients, each with its share of both verdicts."""
    return stratified_folds(readings.verdicts, readings.patients, OUTER_FOLDS, seed)


def hold_out(readings: Readings, fold: Fold, methods: Sequence[Method]) -> HeldOut:
    """Select, tune and fit on the training part alone."""
    train, unseen = readings.rows(fold[0]), readings.values[fold[1]]
    selections = {m: tuple(sorted(columns)) for m, columns in _select(train, methods).items()}
    machines = {columns: fit_svm(train, columns) for columns in set(selections.values())}
    reduced = machines[selections[Method.USED]]
    tree = Tree(train, selections[Method.USED], reduced.leaning(train.values))
    outputs = {m: machines[columns].output(unseen).round(9) for m, columns in selections.items()}
    return HeldOut(fold[1], outputs, reduced.leaning(unseen), tree.predict(unseen))


def fit(readings: Readings, methods: Sequence[Method], resamples: int, seed: int = 0) -> Fitted:
    """Select and fit on all lesions, and select again in each resample."""
    selections = _select(readings, methods)
    chosen: dict[Method, Counter[str]] = {m: Counter() for m in methods if m is not Method.ALL}
    for draw in range(1, 1 + resamples // OUTER_FOLDS):
        for rows, _ in outer_folds(readings, seed + draw):
            again = _select(readings.rows(rows), list(chosen), len(selections[Method.RFE]))
            for method, columns in again.items():
                chosen[method].update(readings.names(columns))
    stability = {
        method: {name: count / resamples for name, count in counts.most_common()}
        for method, counts in chosen.items()
    }
    return Fitted(selections, stability, fit_svm(readings, tuple(sorted(selections[Method.USED]))))


def conclude(readings: Readings, fitted: Fitted, folds: Sequence[HeldOut]) -> Judgment:
    tested = readings.rows(np.concatenate([fold.rows for fold in folds]))
    verdicts, patients = tested.verdicts, tested.patients
    outputs = {m: np.concatenate([fold.outputs[m] for fold in folds]) for m in fitted.selections}
    models = {
        method: Performance(
            auc_interval(verdicts, outputs[method], patients),
            readings.names(columns),
            fitted.stability.get(method, {}),
        )
        for method, columns in fitted.selections.items()
    }
    used = fitted.selections[Method.USED]
    gap = models[Method.ALL].auc.value - models[Method.USED].auc.value
    incomplete = (
        models[Method.ALL].auc.low > 0.5
        and gap >= NOTABLE_AUC_GAP
        and compare_aucs(verdicts, outputs[Method.ALL], outputs[Method.USED], patients)[1] < 0.05
    )
    # Among dozens of findings one will often go with a coin toss, in the test folds as much as in
    # the training folds. The machine on all findings selects nothing, and is not fooled by it.
    if not used or not all(models[method].auc.low > 0.5 for method in (Method.ALL, Method.USED)):
        return Judgment(models, {}, None, incomplete)
    svm = np.concatenate([fold.svm_leanings for fold in folds])
    tree = np.concatenate([fold.tree_leanings for fold in folds])
    root, rules = Tree(readings, used, fitted.svm.leaning(readings.values)).describe()
    r_squared = float(1 - np.mean((svm - tree) ** 2) / svm.var())
    matched = share_interval((tree > 0) == verdicts, patients)
    explanation = Explanation(rules, r_squared, matched, root)
    return Judgment(models, _influences(readings, used), explanation, incomplete)


def _select(
    readings: Readings, methods: Sequence[Method], rfe_size: int | None = None
) -> dict[Method, Columns]:
    search, verdict = readings.blanket_search(), len(readings.findings)
    ways: dict[Method, Callable[[], Columns]] = {
        Method.ALL: readings.varying,
        Method.HITON_PC: lambda: search.parents_and_children(verdict),
        Method.HITON_MB: lambda: search.markov_blanket(verdict),
        Method.RFE: lambda: rfe(readings, rfe_size),
        Method.USED: lambda: search.completed(verdict),
    }
    return {method: ways[method]() for method in methods}


def _influences(readings: Readings, used: Columns) -> dict[str, Influence]:
    search, verdict, varying = readings.blanket_search(), len(readings.findings), readings.varying()

    def influence(column: int) -> Influence:
        if column in used or column not in varying:
            return Influence(Role.USED if column in used else Role.CONSTANT)
        separator = search.smallest_separator(verdict, column, used)
        role = Role.REDUNDANT if separator else Role.NO_INFLUENCE
        return Influence(role, readings.names(separator))

    return {finding.name: influence(column) for column, finding in enumerate(readings.findings)}
