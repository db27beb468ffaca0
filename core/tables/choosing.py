"""Choosing a table's rows by their values, and reading a column as a yes or a no."""

import difflib
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from rascan.core.errors import InputError
from rascan.core.frame import Floats
from rascan.core.tables.cells import folded
from rascan.core.tables.table import Table, listed

Mask = NDArray[np.bool_]

_CONDITION = re.compile(r"(?P<column>.+?)\s*(?P<sign>!=|==?)\s*(?P<value>.*)", re.DOTALL)


def matching(table: Table, column: str, values: Iterable[str]) -> Mask:
    """Rows whose cell is one of the values. `*` stands for any text, and "" for an empty cell."""
    cells = table.categories(column)
    found = np.zeros(len(table), bool)
    for value in values:
        if "*" in value:
            pattern = re.sub(r"[\[?]", r"[\g<0>]", folded(value))
            fitting = [text for text in cells.cat.categories if fnmatchcase(folded(text), pattern)]
            found |= cells.isin(fitting).to_numpy()
        elif value:
            found |= table.matches(column, value).to_numpy(bool, na_value=False)
        else:
            found |= cells.isna().to_numpy()
    return found


def values_in(table: Table, column: str, rows: Mask | slice = slice(None)) -> list[str]:
    """The different values of a column, commonest first."""
    counts = table.categories(column)[rows].value_counts()
    return [str(value) for value in counts.index[counts > 0]]


def select_rows(table: Table, conditions: Sequence[str]) -> Table:
    """Apply conditions such as `reading=1` and `reader!=reader 6`.

    A row must meet them all, except that several `=` on one column are alternatives.
    """
    wanted: dict[str, Mask] = {}
    keep = np.ones(len(table), bool)
    for condition in conditions:
        if not (parts := _CONDITION.fullmatch(condition.strip())):
            raise InputError(f"{condition!r} is no condition. Write COLUMN=VALUE or COLUMN!=VALUE.")
        column, value = table.column(parts["column"]), parts["value"]
        found = matching(table, column, [value])
        if value and not found.any():
            raise no_such_value(table, column, value)
        if parts["sign"] == "!=":
            keep &= ~found
        else:
            wanted[column] = wanted.get(column, found) | found
    table = table.where(np.all([keep, *wanted.values()], axis=0))
    if not len(table):
        reason = "that meet all the conditions" if conditions else "below its header"
        raise InputError(f"{table.path} has no rows {reason}.")
    return table


def positive_rows(table: Table, column: str, positive: Sequence[str]) -> Mask:
    """Like `matching`, where any other text will count as negative: so a typo is refused."""
    for value in positive:
        if not matching(table, column, [value]).any():
            raise no_such_value(table, column, value)
    found = matching(table, column, positive)
    cells = table.categories(column)
    meant = [folded(value) for value in values_in(table, column, found)]
    for text, count in cells[~found].value_counts().items():
        if 0 < count <= max(2, found.sum() // 50) and _is_typo(folded(str(text)), meant):
            line = table.lines[(cells == text).to_numpy()][0]
            raise InputError(
                f"{table.path}, line {line}, column {table.column(column)!r}: {text!r} looks like "
                f"a slip for {listed(positive, ' or ')}. Correct it, add it to the positive "
                "values, or leave its rows out with --where."
            )
    return found


def read_outcome(table: Table, column: str, positive: Sequence[str] = ()) -> Floats:
    """1 for a `positive` value, 0 for any other, NaN for none. Yes and no need no `positive`."""
    if positive:
        return np.where(
            table.categories(column).isna(), np.nan, positive_rows(table, column, positive)
        )
    seen = values_in(table, column)
    yes, no = (
        table.matches(column, word).to_numpy(float, na_value=np.nan) for word in ("yes", "no")
    )
    if (yes + no == 0).any():
        raise InputError(
            f"Column {table.column(column)!r} holds {listed(seen)}, not just yes and no. "
            "Name the value that counts as yes with --positive."
        )
    return np.asarray(yes, float)


def no_such_value(table: Table, column: str, value: str) -> InputError:
    values = values_in(table, column)
    return InputError(
        f"No row of {table.path} has {value!r} in column {table.column(column)!r}. "
        + (f"Its values are {listed(values)}." if values else "It is empty.")
    )


def _is_typo(text: str, meant: Sequence[str]) -> bool:
    near = difflib.get_close_matches(text, meant, cutoff=0.85)
    return not re.search(r"\d", text) and any(abs(len(text) - len(word)) < 2 for word in near)
