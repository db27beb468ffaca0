"""Numbers far from all others in their column: typing slips, and codes for "unknown"."""

import re
import shlex

import numpy as np
import pandas as pd

from rascan.core.errors import InputError
from rascan.core.folds import Rows
from rascan.core.frame import Floats, Mask
from rascan.core.tables.table import Table

_HIGH_CODE = re.compile(r"[789]|9[4-9]|99+\d|9*\.9+|9{3,}\.\d+|(?:7+|8+)[78]|666+|32767|65535")
_LOW_CODE = re.compile(r"-(\d|9+\d|9*\.9+|9{3,}\.\d+|(\d)\2+|100+|3276[78])")
_MOST_CODES = 6


def stray_numbers(table: Table, frame: pd.DataFrame) -> list[str]:
    """Notes on values far from all others. Those that read like 999 for "unknown" are refused."""
    notes, refused, advice = [], [], []
    for name in frame.select_dtypes("number").columns:
        values = frame[name].to_numpy(float)
        stated = [value for value in table.stated(name) if isinstance(value, float)]
        doubted = values[~np.isnan(values) & ~np.isin(values, stated)]
        strays, are_codes = _strays(*np.unique(doubted, return_counts=True))
        if not (stray := np.isin(values, strays)).any():
            continue
        others = f", like {stray.sum() - 1} more" if stray.sum() > 1 else ""
        usual = f"{np.nanmin(values[~stray]):g} to {np.nanmax(values[~stray]):g}"
        found = (
            f"line {table.lines[stray][0]}, column {name!r}: {values[stray][0]:g} is far from the "
            f"other values ({usual}){others}."
        )
        missing = " ".join(f"--missing {shlex.quote(f'{name}={each:.15g}')}" for each in strays[:6])
        if are_codes:
            refused.append((found, "{0}:{1:.15g}={1:.15g}".format(name, values[stray][0])))
            advice.append(missing)
        else:
            notes.append(
                f"{table.path}, {found} Check it: such a value can hide the finding's effect. "
                f"If it means unknown, give {missing}."
            )
    if refused:
        (found, kept), more = refused[0], f" and so on for {len(advice) - 8} more columns"
        raise InputError(
            f"{table.path}, {found} If it means unknown, give {' '.join(advice[:8])}"
            f"{more if advice[8:] else ''}; --missing VALUE holds for all columns. If it is a true "
            f"value, give --recode {shlex.quote(kept)}."
        )
    return notes


def refuse_codes(table: Table, column: str, values: Floats, impossible: Mask) -> None:
    """Refuse those `impossible` values that read like 999 or -99 for "unknown"."""
    for value in np.unique(values[impossible]).tolist():
        text = f"{value:.12g}"
        is_code = abs(value) > 90 and (_HIGH_CODE.fullmatch(text) or _LOW_CODE.fullmatch(text))
        if is_code and value not in table.stated(column):
            raise InputError(
                f"{table.path}, line {table.lines[values == value][0]}, column {column!r}: {text} "
                f"reads like a code. If it means unknown, give --missing "
                f"{shlex.quote(f'{column}={text}')}. If it is a true value, give --recode "
                f"{shlex.quote(f'{column}:{text}={text}')}."
            )


def _strays(distinct: Floats, counts: Rows) -> tuple[Floats, bool]:
    """The sorted values at either end that a gap parts from the rest, and if they are codes.

    A code needs less of a gap than a slip does, and one that comes again and again still less.
    """
    if len(distinct) < 2:
        return distinct[:0], False
    n_low, n_high = _leading(distinct, _LOW_CODE), _leading(distinct[::-1], _HIGH_CODE)
    n_low = n_low or int(distinct[0] == 0 and len(distinct) > 20)
    found: dict[bool, Floats] = {}
    # The most codes come last, and win: 99 and 999 may both be there.
    for low, high in sorted(np.ndindex(n_low + 1, n_high + 1), key=sum)[1:]:
        if len(rest := distinct[low : len(distinct) - high]):
            ends = [
                _doubt(distinct[:low], counts[:low].sum(), rest),
                _doubt(distinct[len(rest) + low :], counts[len(rest) + low :].sum(), rest),
            ]
            if doubt := min(each for each, n in zip(ends, (low, high), strict=True) if n):
                found[doubt == 2] = np.setdiff1d(distinct, rest)
    if found:
        return found[max(found)], max(found)
    low_part, high_part = np.split(distinct, [np.diff(distinct).argmax() + 1])
    few, rest = sorted((low_part, high_part), key=len)
    return few if 0 < 5 * np.ptp(rest) < high_part[0] - low_part[-1] else few[:0], False


def _leading(values: Floats, code: re.Pattern[str]) -> int:
    fits = [bool(code.fullmatch(f"{value:.12g}")) for value in values[:_MOST_CODES]]
    return [*fits, False].index(False)


def _doubt(codes: Floats, count: int, rest: Floats) -> int:
    """0 where these may well be measured, 1 where they are worth a note, 2 where they are codes."""
    if not len(codes):
        return 0
    nearest, span = codes[-1] if codes[0] < rest[0] else codes[0], np.ptp(rest)
    gap = max(rest[0] - nearest, nearest - rest[-1])
    if nearest < 0 <= rest[0]:
        has_fractions = len(rest) >= 10 and (rest % 1).any()
        if nearest <= -7 and (gap > span / 4 or count > 1 or nearest <= -9):
            return 2
        if count > 1 and len(rest) > 2 and (gap > max(1, span / 4) or has_fractions):
            return 2
        return int(len(codes) == 1 and count > 1 and len(rest) > 6)
    if not span:  # of two values, such as 1 and 9, neither need be a code
        return 2 if abs(nearest) > 90 and gap > abs(rest[0]) else 0
    if nearest == 0:
        return int(count > 1 and gap > span / 4)
    is_plain_code = abs(nearest) > 90 or ((count > 1 or len(rest) == 2) and not (rest % 1).any())
    if is_plain_code and (gap > 2 * span or (count > 2 and gap > max(2, 0.7 * span))):
        return 2
    return int(gap > 2 * span or (count > 2 and gap > max(2, 0.15 * span) and abs(nearest) > 8))
