"""CSV that a spreadsheet opens safely and that `read_table` reads back as it was."""

import csv
import io
import numbers
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import pandas as pd

from rascan.core.files import write_atomically
from rascan.core.tables.cells import guarded

_WRITTEN_AS_THEY_ARE = frozenset((type(None), bool, int, float))
_KEPT_TEXTS = 4096


def csv_text(
    header: Sequence[str], rows: Iterable[Sequence[object]], guard: Callable[[str], str] = guarded
) -> str:
    """The rows as CSV. None and NaN become empty cells, and `guard` defuses formulas."""

    @lru_cache(_KEPT_TEXTS)
    def text_cell(text: str) -> str:
        return guard(text.strip())

    def cell(value: object) -> object:
        if type(value) is str:
            return text_cell(value)
        if value is pd.NA or value != value:
            return None
        return str(value) if isinstance(value, numbers.Real) else text_cell(str(value))

    buffer = io.StringIO(newline="")
    csv.writer(buffer).writerows(
        [v if type(v) in _WRITTEN_AS_THEY_ARE and v == v else cell(v) for v in row]
        for row in chain([header], rows)
    )
    return buffer.getvalue()


def write_csv(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    guard: Callable[[str], str] = guarded,
) -> None:
    text = csv_text(header, rows, guard)
    # Excel needs the byte-order mark to see UTF-8; other programs are happier without it.
    write_atomically(Path(path), text.encode("ascii" if text.isascii() else "utf-8-sig"))
