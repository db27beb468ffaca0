"""Numbers far from all others in their column: typing slips, and codes for "unknown"."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.tables import Table

_CODE_FOR_UNKNOWN = re.compile(r"-?9+[789](\.9+)?|-9")


def stray_numbers(table: Table, frame: pd.DataFrame) -> Iterator[str]:
    """Notes on values far from all others. One that reads like 999 for "unknown" is refused."""
    for name in frame.select_dtypes("number").columns:
        values = frame[name].to_numpy(float)
        strays = _strays(np.unique(values[~np.isnan(values)]))
        if not (stray := np.isin(values, strays)).any():
            continue
        others = f", like {stray.sum() - 1} more" if stray.sum() > 1 else ""
        found = (
            f"{table.path}, line {table.lines[stray][0]}, column {name!r}: {values[stray][0]:g} "
            f"is far from the other values ({np.nanmin(values[~stray]):g} to "
            f"{np.nanmax(values[~stray]):g}){others}."
        )
        if _are_codes(strays):
            raise InputError(f"{found} If it means unknown, empty such cells, or use --exclude.")
        yield f"{found} Check it: one such value can hide the finding's effect."


def _strays(distinct: Floats) -> Floats:
    """Of sorted values, those few that a wide gap parts from the rest. Codes need less of one."""
    if _are_codes(distinct[:1]) and distinct[0] < 0 <= distinct[1]:
        return distinct[:1]
    low, high = np.split(distinct, [np.diff(distinct).argmax() + 1])
    few, rest = sorted((low, high), key=len)
    least_gap = np.ptp(rest) * (2 if _are_codes(few) else 5)
    return few if 0 < least_gap < high[0] - low[-1] else few[:0]


def _are_codes(values: Floats) -> bool:
    return all(_CODE_FOR_UNKNOWN.fullmatch(f"{value:.12g}") for value in values)
