"""Answers as clinics write them: ticks, present and absent, and words for "not determined"."""

from collections.abc import Iterable

from rascan.core.tables import Table
from rascan.core.tables.cells import YES_NO, folded
from rascan.core.tables.choosing import matching
from rascan.core.tables.table import listed

ANSWERS = {"present": "yes", "x": "yes", "✓": "yes", "✔": "yes", "absent": "no"}
UNTICKED = {"": "no", "-": "no"}

_UNDETERMINED = frozenset(
    {"not determined", "not det.", "not det", "nd", "n.d.", "n.d", "n/d", "undetermined"}
    | {"unknown", "not known", "not done", "not assessed", "not assessable", "pending"}
    | {"unsure", "not sure", "uncertain", "indeterminate", "inconclusive", "equivocal"}
)


def undetermined(unless: Iterable[str] = ()) -> dict[str, str]:
    """Words that mean an empty cell, for `Table.reworded`, unless a user gives one a meaning."""
    return dict.fromkeys(_UNDETERMINED - set(map(folded, unless)), "")


def in_plain_words(
    table: Table, columns: Iterable[str], notes: list[str]
) -> tuple[Table, list[str]]:
    """The table with yes, no and empty cells for those words, and the columns of ticks."""
    ticks, answers, gaps = [], [], []
    for column in columns:
        cells = table.text(column)
        words = set(map(folded, cells.dropna().unique().tolist()))
        known = {ANSWERS.get(word, word) for word in words - _UNDETERMINED}
        if words & _UNDETERMINED:
            gaps.append(column)
        if strays := known - YES_NO.keys():
            few = max(1, len(table) // 100)
            if {"yes", "no"} <= known and matching(table, column, strays).sum() <= few:
                notes.append(
                    f"{column!r} has {listed(sorted(strays))} among its yes and no, so each of its "
                    "spellings is a category of its own. If that is a slip, correct it."
                )
            continue
        if words & ANSWERS.keys():
            answers.append(column)
        if known and all(YES_NO[word] for word in known) and cells.hasnans:
            ticks.append(column)
    if ticks:
        notes.append(f"Only ticks and empty cells in {listed(ticks)}: empty is read as no.")
    table = table.reworded(UNTICKED, ticks).reworded(ANSWERS, answers)
    return table.reworded(undetermined(), gaps), ticks
