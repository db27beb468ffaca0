"""What changed in one joint between two visits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.features import FEATURE_NAMES

if TYPE_CHECKING:
    from rascan.classify.repeatability import Repeatability

INPUT_NAMES = (*FEATURE_NAMES, "circumference")

SCALE_INPUTS = frozenset({"peak", "curvature", "area", "width", "circumference"})
"""The inputs that have a size and a unit, so that a change in them is best told as a ratio."""

Form = Literal["log", "plain"]
"""`log`: differences of `unit_free` values. `plain`: the paper's differences, as measured."""
FORMS: tuple[Form, ...] = ("log", "plain")
DEFAULT_FORM: Form = "log"

LengthUnit = Literal["mm", "px"]
LENGTH_UNITS: tuple[LengthUnit, ...] = ("mm", "px")

_IS_SCALE = np.array([name in SCALE_INPUTS for name in INPUT_NAMES])
_OFFSET, _WIDTH = INPUT_NAMES.index("offset"), INPUT_NAMES.index("width")


def as_measured(scan: Mapping[str, float]) -> Floats:
    """One scan's inputs in the order of INPUT_NAMES. Only the circumference may be absent: NaN."""
    values = np.array([scan.get(name) for name in INPUT_NAMES], dtype=np.float64)
    for name, value in zip(INPUT_NAMES, values.tolist(), strict=True):
        if math.isnan(value):
            if name != "circumference":
                raise InputError(f"The scan has no value for {name}.")
        elif math.isinf(value) or not _is_possible(name, value):
            raise InputError(f"No scan has a {name} of {value:g}.")
    return values


def _is_possible(name: str, value: float) -> bool:
    if name == "curvature":
        return value != 0
    return value > 0 or name not in SCALE_INPUTS


def unit_free(values: Floats) -> Floats:
    """Logarithms of the scale inputs' sizes, and the offset as a share of the width.

    Differences of these depend on no unit of light or length, nor on how much light a person's
    finger lets through.
    """
    result = values.copy()
    result[_IS_SCALE] = np.log(np.abs(values[_IS_SCALE]))
    result[_OFFSET] /= values[_WIDTH]
    return result


@dataclass(frozen=True)
class InputChange:
    """One line of the table that users see."""

    name: str
    baseline: float
    followup: float
    change: float
    """Follow-up minus baseline; for a scale input, the change of its size in percent."""
    in_percent: bool
    smallest_detectable: float | None
    """In the unit of `change` and in its direction; None until repeatability is measured."""
    detectable: bool | None


@dataclass(frozen=True)
class Change:
    """One joint's inputs at two visits, each keyed by INPUT_NAMES."""

    baseline: Mapping[str, float]
    followup: Mapping[str, float]
    length_unit: LengthUnit = "mm"
    """Of the image features. The circumference is always in mm."""

    def __post_init__(self) -> None:
        self._ends()

    def _ends(self) -> tuple[Floats, Floats]:
        return as_measured(self.baseline), as_measured(self.followup)

    def inputs(self, form: Form = DEFAULT_FORM) -> Floats:
        """Follow-up minus baseline as a classifier sees it, in the order of INPUT_NAMES."""
        if form not in FORMS:
            raise InputError(f"The form of a change is 'log' or 'plain', not {form!r}.")
        before, after = self._ends()
        if math.isnan(before[-1] + after[-1]):
            raise InputError("A verdict needs the joint's circumference at both visits.")
        return unit_free(after) - unit_free(before) if form == "log" else after - before

    def levels(self) -> Floats:
        """What turns a small unit-free difference into a plain one, for this joint."""
        middle = np.mean(self._ends(), axis=0)
        levels = np.where(_IS_SCALE, middle, 1.0)
        levels[_OFFSET] = middle[_WIDTH]
        return levels

    def rows(self, repeatability: "Repeatability | None" = None) -> tuple[InputChange, ...]:
        """Each input that both visits have, beside what repeat scans alone would do to it."""
        before, after = self._ends()
        limits = repeatability.smallest_detectable() if repeatability else {}
        rows = []
        for name, old, new, level in zip(
            INPUT_NAMES, before.tolist(), after.tolist(), self.levels().tolist(), strict=True
        ):
            if math.isnan(old + new):
                continue
            in_percent = name in SCALE_INPUTS
            change = 100 * (abs(new / old) - 1) if in_percent else new - old
            limit = limits.get(name)
            if limit is not None and in_percent:
                limit = 100 * abs(math.expm1(math.copysign(min(limit, 700), change)))
            elif limit is not None:
                limit *= level
            detectable = None if limit is None else abs(change) > limit
            rows.append(InputChange(name, old, new, change, in_percent, limit, detectable))
        return tuple(rows)

    def to_json(self) -> dict[str, float]:
        """Follow-up minus baseline, as measured."""
        return {row.name: row.followup - row.baseline for row in self.rows()}
