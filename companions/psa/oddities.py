"""Cells that would bend a linear score: stray numbers, and categories that hardly occur."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.tables import Table
from rascan.core.tables.table import listed

FEWEST_IN_A_CATEGORY = 3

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


def rare_categories(frame: pd.DataFrame) -> dict[str, list[str]]:
    """By finding, those of too few rows to earn points of their own. Most are typing slips."""
    counts = {name: frame[name].value_counts() for name in frame.select_dtypes("category").columns}
    rare = {name: sorted(n.index[n < FEWEST_IN_A_CATEGORY]) for name, n in counts.items()}
    return {name: levels for name, levels in rare.items() if levels}


def emptied(frame: pd.DataFrame, rare: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    frame = frame.copy()
    for name, levels in rare.items():
        frame[name] = frame[name].cat.remove_categories(levels)
    return frame


def rare_note(rare: Mapping[str, Sequence[str]]) -> Iterator[str]:
    if rare:
        found = "; ".join(f"{listed(levels)} in {name!r}" for name, levels in rare.items())
        yield f"Counted as empty, since fewer than {FEWEST_IN_A_CATEGORY} rows have them: {found}."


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
