"""CSV that a spreadsheet opens safely and that `read_table` reads back as it was."""

import csv
import io
import numbers
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from rascan.core.files import write_atomically
from rascan.core.tables.cells import guarded


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """None and NaN become empty cells, and no text can become a formula."""
    buffer = io.StringIO(newline="")
    csv.writer(buffer).writerows(map(_cell, row) for row in chain([header], rows))
    return buffer.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = csv_text(header, rows)
    # Excel needs the byte-order mark to see UTF-8; other programs are happier without it.
    write_atomically(Path(path), text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _cell(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    return str(value) if isinstance(value, numbers.Real) else guarded(str(value).strip())
