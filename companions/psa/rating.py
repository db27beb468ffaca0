"""What a rating's numbers mean: its scale, and which end of it the diagnosis calls ill."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rascan.core.errors import InputError
from rascan.core.folds import Rows
from rascan.core.frame import Floats
from rascan.core.stats import auc_interval
from rascan.core.tables import Table

DELTA_PERCENT = 15
"""The least change in a physician's global assessment that matters, as the paper takes it."""

Direction = Literal["worse", "healthier"]

_USUAL_TOPS = (1.0, 10.0, 100.0)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def __post_init__(self) -> None:
        if not -np.inf < self.low < self.high < np.inf:
            raise InputError(f"A scale runs from a lower to a higher number, not from {self}.")

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def span(self, percent: float) -> float:
        return (self.high - self.low) * percent / 100


def rating_scale(table: Table, column: str, stated: Scale | None, delta: float | None) -> Scale:
    """The stated scale, else 0-1, 0-10 or 0-100, else with a stated delta the ratings' range.

    Every row of the table must have a rating. A typing slip or a code such as 999 is refused,
    since it would change the scale, and with it delta, for everyone.
    """
    rating = np.asarray(table.numbers(column), float)

    def refuse_outside(scale: Scale, remedy: str) -> None:
        if len(rows := np.flatnonzero((rating < scale.low) | (rating > scale.high))):
            others = f", like {len(rows) - 1} more" if len(rows) > 1 else ""
            raise InputError(
                f"{table.path}, line {table.lines[rows[0]]}, column {column!r}: "
                f"{rating[rows[0]]:g} is outside {scale}{others}. Correct such cells, give "
                f"a code for unknown to --missing, or {remedy}."
            )

    if stated:
        refuse_outside(stated, "correct --scale")
        return stated
    bulk_low, bulk_high = np.sort(rating)[[len(rating) // 50 + 1, -(len(rating) // 50 + 2)]]
    top = next((top for top in _USUAL_TOPS if bulk_high <= top), _USUAL_TOPS[-1])
    remedy = "state the rating's scale with --scale LOW HIGH"
    if delta is not None and (rating.min() < 0 or rating.max() > top):
        room = bulk_high - bulk_low
        refuse_outside(Scale(bulk_low - room, bulk_high + room), remedy)
        return Scale(float(rating.min()), float(rating.max()))
    refuse_outside(Scale(0.0, top), remedy)
    return Scale(0.0, top)


def evident_direction(rating: Floats, diagnosis: Floats, patients: Rows) -> Direction | None:
    """Which way the rating runs, if the diagnosis shows it beyond chance."""
    known = ~np.isnan(diagnosis)
    auc = auc_interval(diagnosis[known] == 1, rating[known], patients[known])
    return "worse" if auc.low > 0.5 else "healthier" if auc.high < 0.5 else None
