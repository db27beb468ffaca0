"""What changed in one joint between two visits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.features import FEATURE_NAMES

INPUT_NAMES = (*FEATURE_NAMES, "circumference")

SCALE_INPUTS = frozenset({"peak", "curvature", "area", "width", "circumference"})
"""The inputs that have a size and a unit, so that a change in them is best told as a ratio."""

Form = Literal["log", "plain"]
"""`log`: differences of `unit_free` values. `plain`: the paper's differences, as measured."""
FORMS: tuple[Form, ...] = ("log", "plain")
DEFAULT_FORM: Form = "log"

LengthUnit = Literal["mm", "px"]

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
    result[..., _IS_SCALE] = np.log(np.abs(values[..., _IS_SCALE]))
    result[..., _OFFSET] /= values[..., _WIDTH]
    return result


def percent(log_ratio: float) -> float:
    """A scale input's unit-free difference as a change in percent."""
    return 100 * math.expm1(min(log_ratio, 700))


def mean_reading(placements: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """One joint's reading at one visit: each input's mean over the placements that have it."""
    columns = {name: [scan[name] for scan in placements if name in scan] for name in INPUT_NAMES}
    # fsum is exact, so that the order of the placements cannot change the last bit.
    return {name: math.fsum(values) / len(values) for name, values in columns.items() if values}


class Scatter(Protocol):
    """What a change needs to know of repeat scans."""

    def smallest_detectable(self, placements: tuple[int, int]) -> dict[str, float]: ...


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
    placements: tuple[int, int] = (1, 1)
    """How many placements the baseline and the follow-up are each the mean of."""
    wavelength_nm: float | None = None
    ends: Floats = field(init=False, repr=False, compare=False)
    """(2, inputs): the baseline and the follow-up, as measured."""

    def __post_init__(self) -> None:
        if min(self.placements) < 1:
            raise InputError("A reading is the mean of at least one placement.")
        ends = np.array([as_measured(self.baseline), as_measured(self.followup)])
        object.__setattr__(self, "ends", ends)

    def inputs(self, form: Form = DEFAULT_FORM) -> Floats:
        """Follow-up minus baseline as a classifier sees it, in the order of INPUT_NAMES."""
        return np.asarray(Changes.of([self]).inputs(form)[0])

    def levels(self) -> Floats:
        """What turns a small unit-free difference into a plain one, for this joint."""
        middle = np.mean(self.ends, axis=0)
        levels = np.where(_IS_SCALE, middle, 1.0)
        levels[_OFFSET] = middle[_WIDTH]
        return levels

    def rows(self, repeatability: Scatter | None = None) -> tuple[InputChange, ...]:
        """Each input that both visits have, beside what repeat scans alone would do to it."""
        before, after = self.ends
        limits = repeatability.smallest_detectable(self.placements) if repeatability else {}
        levels = dict(zip(INPUT_NAMES, self.levels().tolist(), strict=True)) if limits else {}
        rows = []
        for name, old, new in zip(INPUT_NAMES, before.tolist(), after.tolist(), strict=True):
            if math.isnan(old + new):
                continue
            in_percent = name in SCALE_INPUTS
            change = 100 * (abs(new / old) - 1) if in_percent else new - old
            limit = limits.get(name)
            if limit is not None and in_percent:
                limit = abs(percent(math.copysign(limit, change)))
            elif limit is not None:
                limit *= levels[name]
            detectable = None if limit is None else abs(change) > limit
            rows.append(InputChange(name, old, new, change, in_percent, limit, detectable))
        return tuple(rows)

    def to_json(self) -> dict[str, float]:
        """Follow-up minus baseline, as measured."""
        return {row.name: row.followup - row.baseline for row in self.rows()}


@dataclass(frozen=True, eq=False)
class Changes:
    """Many changes as arrays, for judging them all at once."""

    baseline: Floats
    """(changes, inputs), as measured, in the order of INPUT_NAMES."""
    followup: Floats
    placements: Floats | None = None
    """(changes, 2); None if every reading is one placement."""
    length_unit: LengthUnit | None = "mm"
    """None if the changes differ in it."""
    wavelengths_nm: tuple[float, ...] = ()
    """Those that are known to occur."""

    @classmethod
    def of(cls, changes: Sequence[Change]) -> "Changes":
        ends = np.array([change.ends for change in changes]).reshape(-1, 2, len(INPUT_NAMES))
        units = {change.length_unit for change in changes}
        return cls(
            ends[:, 0],
            ends[:, 1],
            np.array([change.placements for change in changes], np.float64).reshape(-1, 2),
            units.pop() if len(units) == 1 else None,
            tuple(sorted({each.wavelength_nm for each in changes if each.wavelength_nm})),
        )

    def __len__(self) -> int:
        return len(self.baseline)

    def __getitem__(self, row: int) -> Change:
        before, after = (
            dict(zip(INPUT_NAMES, side[row].tolist(), strict=True))
            for side in (self.baseline, self.followup)
        )
        return Change(before, after, self.length_unit or "mm")

    @property
    def scatter_shares(self) -> Floats:
        """Each change's variance from placing, as a share of that with one placement a side."""
        if self.placements is None:
            return np.ones(len(self))
        return np.asarray((1 / self.placements).mean(axis=1))

    def inputs(self, form: Form = DEFAULT_FORM) -> Floats:
        """(changes, inputs): follow-up minus baseline as a model sees it."""
        if form not in FORMS:
            raise InputError(f"The form of a change is 'log' or 'plain', not {form!r}.")
        before, after = self.baseline, self.followup
        if np.isnan(before[:, -1] + after[:, -1]).any():
            raise InputError("A verdict needs the joint's circumference at both visits.")
        with np.errstate(all="ignore"):
            inputs = unit_free(after) - unit_free(before) if form == "log" else after - before
        if not np.isfinite(inputs).all():
            name = INPUT_NAMES[np.argwhere(~np.isfinite(inputs))[0, 1]]
            raise InputError(f"A scan has no usable value for {name}.")
        return inputs
