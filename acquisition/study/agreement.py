"""How well the first and the second grades agree, and which differences are still open."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rascan.acquisition.archive.view import View
from rascan.core.frame import Floats
from rascan.core.plain import number_of
from rascan.core.stats import UNDEFINED, Estimate

_GRADES = 4
_APART = np.abs(np.subtract.outer(np.arange(_GRADES), np.arange(_GRADES)))


@dataclass(frozen=True)
class Difference:
    """A joint that two graders have graded differently, and that nobody has settled."""

    subject: str
    visit: str
    joint: str
    first: int | None
    first_by: str | None
    second: int | None
    second_by: str | None


@dataclass(frozen=True)
class Agreement:
    """Two graders' agreement on the grades as they gave them, whatever was settled since."""

    joints: int
    patients: int
    table: list[list[int]]
    """How often the first grade (row) met the second (column)."""
    linear_kappa: Estimate
    quadratic_kappa: Estimate
    differences: list[Difference]

    @property
    def summary(self) -> str:
        if not self.joints:
            return "No joint has been graded twice yet."
        same = sum(row[grade] for grade, row in enumerate(self.table))
        patients = number_of(self.patients, "patient")
        counts = f"The two grades are the same for {same} of {self.joints} joints, in {patients}."
        if math.isnan(self.linear_kappa.value):
            return f"{counts} Kappa needs more than one grade to have been given."
        has_interval = self.linear_kappa.low < self.linear_kappa.high
        return (
            f"{counts} Weighted kappa is {self.linear_kappa:.2f} with linear weights, and "
            f"{self.quadratic_kappa:.2f} with quadratic ones. "
            + ("The intervals are 95%." if has_interval else "These grades give no interval yet.")
        )

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"summary": self.summary}


def agreement(view: View) -> Agreement:
    """Over every scanned joint that has two grades."""
    tables, differences = [], []
    for history in view.histories():
        table = np.zeros((_GRADES, _GRADES))
        for visit in history.visits:
            for joint, each in visit.grading.items():
                if joint in visit.accepted and each.first is not None and each.second is not None:
                    table[each.first, each.second] += 1
                    if each.differs:
                        given = (each.first, each.first_by, each.second, each.second_by)
                        differences.append(Difference(visit.subject, visit.name, joint, *given))
        if table.any():
            tables.append(table)
    by_patient = np.reshape(tables, (-1, _GRADES, _GRADES))
    return Agreement(
        int(by_patient.sum()),
        len(tables),
        by_patient.sum(axis=0).astype(int).tolist(),
        weighted_kappa(by_patient, 1),
        weighted_kappa(by_patient, 2),
        differences,
    )


def weighted_kappa(by_patient: Floats, power: int) -> Estimate:
    """Cohen's kappa of tables (patients, 4, 4), weighted by the grades' distance to this power.

    One patient's joints are not independent, so the interval is a jackknife that leaves out a
    patient at a time. It is taken on Fisher's z, since kappa's spread shrinks toward 1.
    """
    from scipy.special import stdtrit

    whole, count, cost = by_patient.sum(axis=0), len(by_patient), _APART**power
    with np.errstate(divide="ignore", invalid="ignore"):
        kappa = float(_kappa(whole, cost))
        if math.isnan(kappa):
            return UNDEFINED
        if count < 2 or abs(kappa) == 1:
            return Estimate(kappa, math.nan, math.nan)
        error = math.sqrt((count - 1) * np.var(_kappa(whole - by_patient, cost)))
    half = stdtrit(count - 1, 0.975) * error / (1 - kappa**2)
    return Estimate(kappa, *(math.tanh(math.atanh(kappa) + side) for side in (-half, half)))


def _kappa(tables: Floats, cost: Floats) -> Floats:
    by_chance = np.einsum("...i,ij,...j->...", tables.sum(-1), cost, tables.sum(-2))
    return np.asarray(1 - (tables * cost).sum((-2, -1)) * tables.sum((-2, -1)) / by_chance)
