"""A reader's declared guideline against the findings that their verdicts depend on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rascan.companions.melanoma.guidelines import Criterion, Guideline
from rascan.companions.melanoma.hiton.blankets import Columns
from rascan.companions.melanoma.models.judgment import Judgment, Role
from rascan.companions.melanoma.reading.readings import Finding, Findings, Kind, Readings
from rascan.companions.melanoma.vocabulary import name_key
from rascan.core.frame import Floats
from rascan.core.stats import Estimate, cohen_kappa, share_interval
from rascan.core.tables.cells import folded

_UNUSED = (Role.REDUNDANT, Role.NO_INFLUENCE)
"""A finding that never varied had no chance to be used, and is not held against a reader."""


@dataclass(frozen=True)
class Adherence:
    """How often the verdict is the one that the score of the reader's own findings calls for."""

    lesions: int
    followed: Estimate
    kappa: Estimate
    positive_against_score: int
    negative_against_score: int


@dataclass(frozen=True)
class Compliance:
    """How a reader's verdicts agree with the guidelines.

    The first four lists are empty for a reader without rules.
    """

    guideline: str
    named_and_used: tuple[str, ...]
    named_but_unused: tuple[str, ...]
    used_but_not_named: tuple[str, ...]
    criteria_unused: tuple[str, ...]
    """Criteria none of whose findings is used, as one criterion may name several."""
    not_recorded: tuple[str, ...]
    """Criteria for which the table has no finding."""
    score: Adherence | None
    score_lacks: tuple[str, ...]
    """Criteria that the table does not hold in the form that the score needs."""


def check_compliance(
    guideline: Guideline, readings: Readings, judgment: Judgment | None
) -> Compliance:
    findings = readings.findings
    criteria = guideline.criteria
    inputs = [(c.title, readings.names(_columns(c, findings))) for c in criteria]
    named = [name for _, names in inputs for name in names]
    named += [f.name for f in findings if guideline.all_assessed and not f.objective]
    used, influences = (judgment.used, judgment.influences) if judgment else ((), {})
    unused = {n for n, found in influences.items() if found.role in _UNUSED}
    points = score_points(guideline, readings)
    lacks = tuple(title for title, earned in points if earned is None)
    return Compliance(
        guideline.name,
        named_and_used=tuple(name for name in used if name in named),
        named_but_unused=tuple(name for name in dict.fromkeys(named) if name in unused),
        used_but_not_named=tuple(name for name in used if name not in named),
        criteria_unused=tuple(
            title
            for title, names in inputs
            if unused.intersection(names) and not set(used).intersection(names)
        ),
        not_recorded=tuple(title for title, names in inputs if not names),
        score=None
        if lacks
        else _adherence(guideline, readings, [p for _, p in points if p is not None]),
        score_lacks=lacks,
    )


def score_points(guideline: Guideline, readings: Readings) -> list[tuple[str, Floats | None]]:
    """Each criterion's points for every lesion: NaN if undetermined, None if it has no input."""
    return [
        (criterion.title, None if units is None else units * criterion.points)
        for criterion in guideline.criterion
        if criterion.points is not None
        for units in [_units(criterion, readings)]
    ]


def _columns(criterion: Criterion, findings: Findings) -> Columns:
    keys = [name_key(finding.name) for finding in findings]
    wanted = dict.fromkeys(map(name_key, criterion.findings))
    return tuple(column for want in wanted for column, key in enumerate(keys) if key == want)


def _units(criterion: Criterion, readings: Readings) -> Floats | None:
    inputs = [
        (readings.findings[column], readings.values[:, column])
        for column in _columns(criterion, readings.findings)
    ]
    if criterion.range:
        low, high = criterion.range
        counts = (v for f, v in inputs if not f.levels and not ((v < low) | (v > high)).any())
        return next(counts, None)
    met = [found for f, v in inputs if (found := _met(criterion, f, v)) is not None]
    if not met:
        return None
    # One finding that is there settles it; otherwise an undetermined one leaves it open.
    return np.where(np.equal(met, 1).any(axis=0), 1.0, np.sum(met, axis=0))


def _met(criterion: Criterion, finding: Finding, values: Floats) -> Floats | None:
    wanted = set(map(folded, criterion.values))
    if criterion.at_least is not None and not finding.levels:
        met = values >= criterion.at_least
    elif levels := [i for i, level in enumerate(finding.levels) if folded(level) in wanted]:
        met = np.isin(values, levels)
    elif finding.kind is Kind.BINARY:
        met = values == 1
    else:
        return None
    return np.where(np.isnan(values), np.nan, met)


def _adherence(
    guideline: Guideline, readings: Readings, points: Sequence[Floats]
) -> Adherence | None:
    if guideline.positive_from is None:
        return None
    total = np.sum(points, axis=0).round(9)
    rows = np.flatnonzero(~np.isnan(total))
    scored = readings.rows(rows)
    called_for, verdicts = total[rows] >= guideline.positive_from, scored.verdicts
    return Adherence(
        lesions=len(verdicts),
        followed=share_interval(called_for == verdicts, scored.patients),
        kappa=cohen_kappa(called_for, verdicts, groups=scored.patients),
        positive_against_score=int((verdicts & ~called_for).sum()),
        negative_against_score=int((~verdicts & called_for).sum()),
    )
