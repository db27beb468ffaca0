"""How far readers agree with each other, and with histology."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rascan.companions.melanoma.reading.readings import Kind
from rascan.companions.melanoma.reading.study import Reader, Study
from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.stats import Estimate, cohen_kappa, fleiss_kappa, icc, share_interval


@dataclass(frozen=True)
class PairKappa:
    readers: tuple[str, str]
    lesions: int
    differing: int
    kappa: Estimate


@dataclass(frozen=True)
class Kappas:
    """Unweighted, on the lesions where the finding was determined."""

    fleiss: Estimate
    mean_cohen: float
    pairs: tuple[PairKappa, ...]


@dataclass(frozen=True)
class Agreement:
    verdict: Kappas
    findings: Mapping[str, Kappas]
    """Those that each reader assesses. Objective ones are the same for all."""
    measurements: Mapping[str, Estimate]
    """Kappa would count 6.1 against 6.2 mm as a miss, so measurements get the ICC(1,1)."""


@dataclass(frozen=True)
class Accuracy:
    sensitivity: Estimate
    specificity: Estimate
    positives: int
    negatives: int


def measure_agreement(study: Study) -> Agreement | None:
    """The readers' agreement; None unless some lesion was read by two of them."""
    names, patients = [reader.name for reader in study.readers], _patients(study)

    def ratings(column: int | None) -> Floats:
        table = np.full((len(study.lesions), len(names)), np.nan)
        for i, reader in enumerate(study.readers):
            own = reader.readings
            table[reader.lesions, i] = own.verdicts if column is None else own.values[:, column]
        return table

    verdict = kappas(ratings(None), names, patients)
    if not verdict.pairs:
        return None
    assessed = [(c, finding) for c, finding in enumerate(study.findings) if not finding.objective]
    return Agreement(
        verdict,
        {
            f.name: kappas(ratings(c), names, patients)
            for c, f in assessed
            if f.kind is not Kind.NUMERIC
        },
        {f.name: icc(ratings(c), groups=patients) for c, f in assessed if f.kind is Kind.NUMERIC},
    )


def _patients(study: Study) -> Rows | None:
    """Each lesion's patient, if the table names them."""
    patients = np.full(len(study.lesions), -1)
    for reader in study.readers:
        if reader.readings.patients is None:
            return None
        patients[reader.lesions] = reader.readings.patients
    return patients


def kappas(ratings: Floats, readers: list[str], patients: Rows | None = None) -> Kappas:
    """The readers' agreement.

    `ratings` is (lesions, readers), with NaN where a reader gave none.
    """
    pairs, rated = [], ~np.isnan(ratings)
    for a, b in combinations(range(len(readers)), 2):
        both = rated[:, a] & rated[:, b]
        if lesions := int(both.sum()):
            kappa = cohen_kappa(ratings[:, a], ratings[:, b], groups=patients)
            differing = int((both & (ratings[:, a] != ratings[:, b])).sum())
            pairs.append(PairKappa((readers[a], readers[b]), lesions, differing, kappa))
    defined = [pair.kappa.value for pair in pairs if not np.isnan(pair.kappa.value)]
    return Kappas(fleiss_kappa(ratings, patients), float(np.mean(defined or np.nan)), tuple(pairs))


def measure_accuracy(study: Study, reader: Reader) -> Accuracy | None:
    if study.histology is None:
        return None
    truth = study.histology[reader.lesions]
    found, cleared = (reader.readings.rows(np.flatnonzero(truth == side)) for side in (1, 0))
    return Accuracy(
        share_interval(found.verdicts, found.patients),
        share_interval(~cleared.verdicts, cleared.patients),
        len(found),
        len(cleared),
    )
